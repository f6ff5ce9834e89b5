//! From items and labels to a `Code` attribute: what is live, where each item goes, and the tables.

use std::collections::HashSet;

use super::code::{Item, Jump};
use super::encode::opcode;
use super::output::{AttributeList, Output, Unwritable, Written};
use super::{CodeBuilder, Label, PoolBuilder, stack_map};
use crate::bytecode::{Format, Instruction, Opcode};
use crate::verify::Shape;

/// A method's body, but for what the verifier will work out.
#[derive(Clone)]
pub(super) struct Assembled {
    /// `max_stack` and `max_locals`, if they are not to be computed.
    pub limits: Option<(u16, u16)>,
    locals_used: usize,
    /// The code's length, the code and the exception table.
    contents: Vec<u8>,
    attributes: AttributeList<'static>,
}

/// For each item, and for the end of the code:
struct Layout {
    is_live: Vec<bool>,
    offsets: Vec<u16>,
}

impl Item {
    fn labels(&self) -> impl Iterator<Item = Label> {
        let (first, cases) = match self {
            Self::Plain { .. } => (None, &[][..]),
            Self::Jump(_, target) => (Some(*target), &[][..]),
            Self::Switch(default, cases) => (Some(*default), &cases[..]),
        };
        first.into_iter().chain(cases.iter().map(|&(_, target)| target))
    }

    /// Whether the next item may run after it, at once or when a subroutine returns.
    fn continues(&self) -> bool {
        matches!(self, Self::Plain { falls_through: true, .. } | Self::Jump(Jump::If(..) | Jump::Jsr, _))
    }

    fn size(&self, offset: usize, is_far: bool) -> usize {
        match self {
            Self::Plain { bytes, .. } => bytes.len(),
            Self::Jump(..) if !is_far => 3,
            Self::Jump(Jump::If(..), _) => 8,
            Self::Jump(..) => 5,
            Self::Switch(_, cases) => {
                4 - offset % 4 + table_span(cases).map_or(8 + 8 * cases.len(), |span| 12 + 4 * span)
            }
        }
    }
}

/// How many keys a `tableswitch` would cover, if it is no longer than a `lookupswitch`.
fn table_span(cases: &[(i32, Label)]) -> Option<usize> {
    let span = (cases.last()?.0.abs_diff(cases.first()?.0) as usize).checked_add(1)?;
    (span < 2 * cases.len()).then_some(span)
}

impl CodeBuilder<'_> {
    pub(super) fn assemble(mut self) -> Written<Assembled> {
        self.mistake.take().map_or(Ok(()), |mistake| Err(Unwritable(mistake)))?;
        let handlers = self.handlers.iter().flat_map(|(range, handler, _)| [range.start, range.end, *handler]);
        let variables = self.variables.iter().flat_map(|variable| [variable.range.start, variable.range.end]);
        let mut used = self.items.iter().flat_map(Item::labels).chain(handlers).chain(variables);
        if used.any(|label| self.labels.get(label.0 as usize).copied().flatten().is_none()) {
            return Err(Unwritable("a label is used, but never bound".into()));
        }
        drop(used);
        let layout = self.lay_out(self.live_items())?;
        let mut contents = self.code(&layout)?;
        let mut handlers = Vec::new();
        for (range, handler, class) in &self.handlers {
            let [start, end, handler] = [range.start, range.end, *handler].map(|label| self.offset(&layout, label));
            if start != end {
                handlers.push([start, end, handler, *class]);
            }
        }
        contents.table(&handlers, "exception handlers")?;
        let mut locals_used = self.debug_tables(&layout)?;
        for (item, is_live) in self.items.iter().zip(&layout.is_live) {
            if let (Item::Plain { locals_needed, .. }, true) = (item, is_live) {
                locals_used = locals_used.max(*locals_needed);
            }
        }
        Ok(Assembled { limits: self.limits, locals_used, contents, attributes: self.attributes })
    }

    fn position(&self, label: Label) -> usize {
        self.labels[label.0 as usize].unwrap_or(self.items.len())
    }

    fn offset(&self, layout: &Layout, label: Label) -> u16 {
        layout.offsets[self.position(label)]
    }

    /// Dead code would need frames that nothing determines, so it is left out.
    fn live_items(&self) -> Vec<bool> {
        let mut is_live = vec![self.limits.is_some(); self.items.len() + 1];
        let mut waiting: Vec<_> = self.handlers.iter().collect();
        let mut pending = vec![0];
        while let Some(start) = pending.pop() {
            let mut end = start;
            while let Some(item) = self.items.get(end)
                && !is_live[end]
            {
                is_live[end] = true;
                end += 1;
                pending.extend(item.labels().map(|label| self.position(label)));
                if !item.continues() {
                    break;
                }
            }
            if start < end {
                let covers = |range: &std::ops::Range<Label>| {
                    self.position(range.start).max(start) < self.position(range.end).min(end)
                };
                let reached = waiting.extract_if(.., |(range, ..)| covers(range));
                pending.extend(reached.map(|(_, handler, _)| self.position(*handler)));
            }
        }
        is_live
    }

    /// Starts with every jump near, and widens those that do not reach until all do.
    fn lay_out(&self, is_live: Vec<bool>) -> Written<Layout> {
        let mut is_far = vec![false; self.items.len()];
        let mut layout = Layout { offsets: vec![0; is_live.len()], is_live };
        loop {
            for (position, item) in self.items.iter().enumerate() {
                let offset = usize::from(layout.offsets[position]);
                let size = if layout.is_live[position] { item.size(offset, is_far[position]) } else { 0 };
                let end = u16::try_from(offset + size);
                layout.offsets[position + 1] =
                    end.map_err(|_| Unwritable("the code is over 65535 bytes long".into()))?;
            }
            let mut is_settled = true;
            for (position, item) in self.items.iter().enumerate() {
                if let Item::Jump(_, target) = *item
                    && i16::try_from(self.distance(&layout, position, target)).is_err()
                {
                    is_settled &= std::mem::replace(&mut is_far[position], true);
                }
            }
            if is_settled {
                return Ok(layout);
            }
        }
    }

    fn distance(&self, layout: &Layout, from: usize, target: Label) -> i32 {
        i32::from(self.offset(layout, target)) - i32::from(layout.offsets[from])
    }

    /// The length of the code, and the code.
    fn code(&self, layout: &Layout) -> Written<Vec<u8>> {
        let mut out = u32::from(layout.offsets[self.items.len()]).to_be_bytes().to_vec();
        for (position, item) in self.items.iter().enumerate().filter(|&(position, _)| layout.is_live[position]) {
            let distance = |target| self.distance(layout, position, target);
            match item {
                Item::Plain { bytes, .. } => out.extend_from_slice(&self.bytes[bytes.clone()]),
                Item::Jump(jump, target) => {
                    let is_far = layout.offsets[position + 1] - layout.offsets[position] > 3;
                    write_jump(&mut out, *jump, distance(*target), is_far)?;
                }
                Item::Switch(default, cases) => write_switch(&mut out, cases, *default, distance),
            }
        }
        Ok(out)
    }

    /// Adds the tables of lines and variables, and gives the number of locals that they need.
    fn debug_tables(&mut self, layout: &Layout) -> Written<usize> {
        let mut locals_used = 0;
        let length = layout.offsets[self.items.len()];
        let live_lines = self.lines.iter().filter(|(label, _)| layout.is_live[self.position(*label)]);
        let lines = live_lines.map(|&(label, line)| [self.offset(layout, label), line]).filter(|row| row[0] < length);
        self.add_table("LineNumberTable", &lines.collect::<Vec<_>>())?;

        for (name, is_generic) in [("LocalVariableTable", false), ("LocalVariableTypeTable", true)] {
            let mut rows = Vec::new();
            let mut seen = HashSet::new();
            for variable in self.variables.iter().filter(|variable| variable.is_generic == is_generic) {
                let [start, end] = [variable.range.start, variable.range.end].map(|label| self.offset(layout, label));
                // Ranges that differed only in dead code are now the same, which the format forbids.
                if start < length && seen.insert((start, end, variable.name, variable.slot)) {
                    rows.push([start, end.wrapping_sub(start), variable.name, variable.descriptor, variable.slot]);
                    let is_wide = matches!(self.pool.text(variable.descriptor).as_bytes(), b"J" | b"D");
                    locals_used = locals_used.max(usize::from(variable.slot) + 1 + usize::from(is_wide));
                }
            }
            self.add_table(name, &rows)?;
        }
        Ok(locals_used)
    }

    fn add_table<const WIDTH: usize>(&mut self, name: &str, rows: &[[u16; WIDTH]]) -> Written {
        if !rows.is_empty() {
            let mut contents = Vec::new();
            contents.table(rows, &format!("rows of a {name}"))?;
            self.set_attribute(name, contents);
        }
        Ok(())
    }
}

fn write_jump(out: &mut Vec<u8>, jump: Jump, distance: i32, is_far: bool) -> Written {
    let blank = match jump {
        Jump::Goto => Instruction::Goto(0),
        Jump::Jsr => Instruction::Jsr(0),
        // No condition has a far form, so the opposite one steps over a far `goto`.
        Jump::If(condition, operands) if is_far => {
            write_jump(out, Jump::If(condition.negated(), operands), 8, false)?;
            return write_jump(out, Jump::Goto, distance - 3, true);
        }
        Jump::If(condition, operands) => Instruction::If { condition, operands, target: 0 },
    };
    let opcode = opcode(if is_far { Format::FarBranch } else { Format::Branch }, blank);
    out.push(opcode.ok_or_else(|| Unwritable("references can be compared only for equality".into()))?);
    out.extend(&distance.to_be_bytes()[if is_far { 0 } else { 2 }..]);
    Ok(())
}

/// `out` holds the code so far after four other bytes, so its length gives the padding.
fn write_switch(out: &mut Vec<u8>, cases: &[(i32, Label)], default: Label, distance: impl Fn(Label) -> i32) {
    let span = table_span(cases);
    out.push(if span.is_some() { Opcode::Tableswitch } else { Opcode::Lookupswitch } as u8);
    out.resize(out.len().next_multiple_of(4), 0);
    let mut words = vec![distance(default)];
    if let Some(span) = span {
        let low = cases[0].0;
        words.extend([low, cases[cases.len() - 1].0]);
        words.resize(3 + span, distance(default));
        for &(key, target) in cases.iter() {
            words[3 + key.abs_diff(low) as usize] = distance(target);
        }
    } else {
        words.push(cases.len() as i32);
        words.extend(cases.iter().flat_map(|&(key, target)| [key, distance(target)]));
    }
    out.extend(words.into_iter().flat_map(i32::to_be_bytes));
}

impl Assembled {
    /// The contents of the `Code` attribute of a method whose arguments take so many slots.
    pub fn write(&self, pool: &mut PoolBuilder, arguments: usize, shape: Option<Shape>) -> Written<Vec<u8>> {
        let mut out = Vec::new();
        if let Some((max_stack, max_locals)) = self.limits {
            out.shorts([max_stack, max_locals]);
        } else {
            out.shorts([shape.as_ref().map_or(u16::MAX, |shape| shape.max_stack)]);
            out.count(self.locals_used.max(arguments), "local variables")?;
        }
        out.extend_from_slice(&self.contents);
        let mut attributes = self.attributes.clone();
        if let Some(shape) = shape.filter(|shape| !shape.frames.is_empty()) {
            attributes.set(pool, "StackMapTable", stack_map::encode(&shape)?);
        }
        attributes.write(&mut out)?;
        Ok(out)
    }
}
