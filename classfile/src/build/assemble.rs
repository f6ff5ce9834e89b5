//! From blocks and labels to a [`Body`]: what is live, where each block goes, and the tables.

use std::ops::Range;

use hashbrown::HashSet;

use super::body::Body;
use super::code::{Block, BlockExit, Handler, Jump, Place, Rank};
use super::encode::opcode;
use super::output::{Unwritable, Written};
use super::{CodeBuilder, CodeTarget, Label};
use crate::attribute::{ExceptionHandler, LineNumber, LocalVariable};
use crate::bytecode::{Format, Instruction, Opcode};

/// So many are compared faster than they are hashed.
const FEW_VARIABLES: usize = 32;

/// What becomes of one block.
#[derive(Clone, Copy, Default)]
struct Fate {
    /// The first of its bytes that something leads to.
    live_from: Option<u32>,
    is_far: bool,
    offset: u32,
}

impl BlockExit {
    fn labels(&self) -> impl Iterator<Item = Label> {
        let (first, cases) = match self {
            Self::Stop => (None, &[][..]),
            Self::Jump(_, target) => (Some(*target), &[][..]),
            Self::Switch(default, cases) => (Some(*default), &cases[..]),
        };
        first.into_iter().chain(cases.iter().map(|&(_, target)| target))
    }

    /// Whether the next block may run after it, at once or when a subroutine returns.
    fn continues(&self) -> bool {
        matches!(self, Self::Jump(Jump::If(..) | Jump::Jsr, _))
    }

    fn size(&self, offset: usize, is_far: bool) -> usize {
        match self {
            Self::Stop => 0,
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
    /// `moves` pairs numbers with offsets of the code that was transformed. The body has the new offsets in their place.
    pub(super) fn assemble(mut self, mut moves: Vec<(u16, u16)>) -> Written<Body<'static>> {
        self.mistake.take().map_or(Ok(()), |mistake| Err(Unwritable(mistake)))?;
        self.check_labels()?;
        self.end_block(BlockExit::Stop);
        let mut fates = self.find_live_code();
        self.lay_out(&mut fates)?;
        let code = self.code(&fates)?;
        let length = code.len() as u32;
        let offset = |label| self.offset(&fates, label);
        let live_offset = |label| Some(offset(label)).filter(|&offset| offset < length && self.is_live(&fates, label));

        let mut order = self.handler_order();
        order.retain(|&position| {
            offset(self.handlers[position].range.start) != offset(self.handlers[position].range.end)
        });
        let handlers = order.iter().map(|&position| {
            let Handler { range, target, class, .. } = &self.handlers[position];
            ExceptionHandler {
                start: offset(range.start),
                end: offset(range.end),
                handler: offset(*target),
                catch_type: *class,
            }
        });
        let lines = self.lines.as_ref().map(|lines| {
            let mut rows = Vec::with_capacity(lines.len());
            rows.extend(
                lines.iter().filter_map(|&(label, line)| Some(LineNumber { start: live_offset(label)?, line })),
            );
            rows
        });
        let range =
            |range: &Range<Label>| Some(offset(range.start)..offset(range.end)).filter(|range| range.start < length);
        let annotations = self.annotations.each_ref().map(|annotations| {
            let handler = |added| order.iter().position(|&position| position == added);
            Some(annotations.as_ref()?.iter().filter_map(|it| it.moved(range, live_offset, handler)).collect())
        });
        let variables = [0, 1].map(|which| self.variable_rows(which, range));
        let slots =
            |row: &LocalVariable| if matches!(self.pool.text(row.descriptor).as_bytes(), b"J" | b"D") { 2 } else { 1 };
        let named_locals = variables.iter().flatten().flatten().map(|row| usize::from(row.slot) + slots(row)).max();
        for (_, place) in &mut moves {
            *place = offset(self.numbered((*place).into())) as u16;
        }
        Ok(Body {
            limits: self.limits,
            locals: self.locals.max(named_locals.unwrap_or(0)),
            code: code.into(),
            handlers: handlers.collect(),
            lines,
            variables,
            annotations,
            has_subroutines: self
                .blocks
                .iter()
                .zip(&fates)
                .any(|(block, fate)| fate.live_from.is_some() && matches!(block.exit, BlockExit::Jump(Jump::Jsr, _))),
            other_attributes: self.attributes,
            former_frames: Default::default(),
            moves,
        })
    }

    fn check_labels(&self) -> Written {
        let mut used = Vec::new();
        for annotation in self.annotations.iter().flatten().flatten() {
            match annotation.target {
                CodeTarget::LocalVariable(ref ranges) => {
                    used.extend(ranges.iter().flat_map(|(it, _)| [it.start, it.end]))
                }
                CodeTarget::Instruction(label) | CodeTarget::TypeArgument(label, _) => used.push(label),
                CodeTarget::Catch(position) if position < self.handlers.len() => {}
                CodeTarget::Catch(position) => {
                    return Err(Unwritable(format!("there is no handler {position} to annotate")));
                }
            }
        }
        let jumps = self.blocks.iter().flat_map(|block| block.exit.labels());
        let handlers = self.handlers.iter().flat_map(|it| [it.range.start, it.range.end, it.target]);
        let variables = self.variables.iter().flatten().flatten().flat_map(|it| [it.range.start, it.range.end]);
        jumps.chain(handlers).chain(variables).chain(used).try_for_each(|label| {
            if !self.owns(label) {
                return Err(Unwritable("a label belongs to other code".into()));
            }
            match self.labels.get(label.index as usize) {
                Some(Some(_)) => Ok(()),
                _ => Err(Unwritable("a label is used, but never bound".into())),
            }
        })
    }

    /// Labels are checked to be bound before they come here.
    fn place(&self, label: Label) -> Place {
        self.labels[label.index as usize].unwrap_or(Place { block: 0, byte: 0 })
    }

    fn is_live(&self, fates: &[Fate], label: Label) -> bool {
        let Place { block, byte } = self.place(label);
        fates[block as usize].live_from.is_some_and(|first| first <= byte)
    }

    /// That of the next live instruction.
    fn offset(&self, fates: &[Fate], label: Label) -> u32 {
        let Place { block, byte } = self.place(label);
        let Fate { live_from, offset, .. } = fates[block as usize];
        offset + byte.saturating_sub(live_from.unwrap_or(byte))
    }

    /// Dead code would need frames that nothing determines, so it is left out.
    fn find_live_code(&self) -> Vec<Fate> {
        let mut fates = vec![Fate::default(); self.blocks.len()];
        if self.limits.is_some() {
            for (fate, start) in fates.iter_mut().zip([0].into_iter().chain(self.blocks.iter().map(|block| block.end)))
            {
                fate.live_from = Some(start);
            }
            return fates;
        }
        let mut waiting: Vec<_> = self.handlers.iter().collect();
        let mut pending = Vec::with_capacity(self.blocks.len());
        pending.push(Place { block: 0, byte: 0 });
        while let Some(start) = pending.pop() {
            let (Block { end, exit }, fate) = (&self.blocks[start.block as usize], &mut fates[start.block as usize]);
            let after = Place { block: start.block + 1, byte: *end };
            match fate.live_from {
                Some(first) if first <= start.byte => continue,
                Some(_) => {}
                None => pending
                    .extend(exit.labels().map(|label| self.place(label)).chain(exit.continues().then_some(after))),
            }
            fate.live_from = Some(start.byte);
            let covers =
                |it: &mut &Handler| self.place(it.range.start).max(start) < self.place(it.range.end).min(after);
            pending.extend(waiting.extract_if(.., covers).map(|handler| self.place(handler.target)));
        }
        fates
    }

    /// Starts with every jump near, and widens those that do not reach until all do.
    fn lay_out(&self, fates: &mut [Fate]) -> Written {
        loop {
            let mut offset = 0;
            for (block, fate) in self.blocks.iter().zip(&mut *fates) {
                fate.offset = offset as u32;
                if let Some(first) = fate.live_from {
                    offset += (block.end - first) as usize;
                    offset += block.exit.size(offset, fate.is_far);
                }
                if offset > u16::MAX.into() {
                    return Err(Unwritable("the code is over 65535 bytes long".into()));
                }
            }
            if offset <= i16::MAX as usize {
                return Ok(());
            }
            let mut is_settled = true;
            for (position, block) in self.blocks.iter().enumerate() {
                if let (BlockExit::Jump(_, target), Some(first)) = (&block.exit, fates[position].live_from) {
                    let from = fates[position].offset + block.end - first;
                    if i16::try_from(self.offset(fates, *target) as i32 - from as i32).is_err() {
                        is_settled &= std::mem::replace(&mut fates[position].is_far, true);
                    }
                }
            }
            if is_settled {
                return Ok(());
            }
        }
    }

    fn code(&self, fates: &[Fate]) -> Written<Vec<u8>> {
        let mut out = Vec::with_capacity(self.bytes.len() + 3 * self.blocks.len());
        for (block, fate) in self.blocks.iter().zip(fates) {
            let Some(first) = fate.live_from else { continue };
            out.extend_from_slice(&self.bytes[first as usize..block.end as usize]);
            let from = out.len() as i32;
            let distance = |target| self.offset(fates, target) as i32 - from;
            match &block.exit {
                BlockExit::Stop => {}
                BlockExit::Jump(jump, target) => write_jump(&mut out, *jump, distance(*target), fate.is_far)?,
                BlockExit::Switch(default, cases) => write_switch(&mut out, cases, *default, distance),
            }
        }
        Ok(out)
    }

    /// The positions of the handlers, in the order in which they are to be tried.
    fn handler_order(&self) -> Vec<usize> {
        let extent = |handler: &Handler| (self.place(handler.range.start), self.place(handler.range.end));
        let first_original =
            self.handlers.iter().position(|it| it.rank == Rank::Original).unwrap_or(self.handlers.len());
        let surrounds =
            |outer: (Place, Place), inner: (Place, Place)| outer != inner && outer.0 <= inner.0 && inner.1 <= outer.1;
        let mut order: Vec<usize> = (0..self.handlers.len()).collect();
        order.sort_by_cached_key(|&position| match &self.handlers[position] {
            Handler { rank: Rank::Original, .. } => 2 * position + 1,
            Handler { rank: Rank::Last, .. } => usize::MAX,
            added => {
                let is_inside = |it: &Handler| it.rank == Rank::Original && surrounds(extent(added), extent(it));
                2 * (first_original
                    + self.handlers[first_original..].iter().rposition(is_inside).map_or(0, |last| last + 1))
            }
        });
        order
    }

    fn variable_rows(
        &self,
        which: usize,
        range: impl Fn(&Range<Label>) -> Option<Range<u32>>,
    ) -> Option<Vec<LocalVariable>> {
        let variables = self.variables[which].as_ref()?;
        let mut seen = HashSet::new();
        let mut rows: Vec<LocalVariable> = Vec::with_capacity(variables.len());
        for variable in variables {
            let Some(Range { start, end }) = range(&variable.range) else { continue };
            let (length, name, descriptor, slot) =
                (end.wrapping_sub(start), variable.name, variable.descriptor, variable.slot);
            // Ranges that differed only in dead code are now the same, which the format forbids.
            let is_new = if variables.len() <= FEW_VARIABLES {
                !rows.iter().any(|row| (row.slot, row.name, row.start, row.length) == (slot, name, start, length))
            } else {
                seen.insert((start, end, name, slot))
            };
            if is_new {
                rows.push(LocalVariable { start, length, name, descriptor, slot });
            }
        }
        Some(rows)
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

/// `out` holds the code so far, so its length gives the padding.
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
