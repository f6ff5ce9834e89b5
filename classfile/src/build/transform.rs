//! Feeding existing code through a [`Transform`] to a [`CodeBuilder`], with a label for each of its offsets.

use std::ops::Range;

use super::body::Body;
use super::code::{Handler, Place, Rank, Variable};
use super::construction::{Stage, stages};
use super::output::Written;
use super::{CodeBuilder, CodeTarget, Label};
use crate::Kind;
use crate::bytecode::{Bytecode, Instruction};

/// A change to a method's code. Each hook emits code, and by default the code stays as it is.
///
/// Jumps, handlers, line numbers, local variables and type annotations follow their instructions.
pub trait Transform {
    /// Runs once, when the method is called. No jump leads back to it and no original handler covers it. In a
    /// constructor, `this` is not yet constructed.
    fn start(&mut self, _code: &mut CodeBuilder<'_>) {}

    /// Emits what is to stand for one instruction. Jumps to the instruction lead to all of that.
    fn instruction(&mut self, code: &mut CodeBuilder<'_>, instruction: Instruction<'_>) {
        code.emit(instruction);
    }

    /// Runs once when the original code returns, or throws what it does not catch. The result or the exception is on the
    /// stack, and must be left there. No handler of the method covers this code.
    ///
    /// The JVM lets no handler cover a constructor's call of `super(…)` or `this(…)`, so it does not run if that throws.
    fn exit(&mut self, _code: &mut CodeBuilder<'_>, _exit: Exit) {}

    /// Emits code after the last instruction, such as that of a handler for the [original code](CodeBuilder::original_code).
    fn end(&mut self, _code: &mut CodeBuilder<'_>) {}
}

/// How a method ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// With a result of this kind, or with none.
    Return(Option<Kind>),
    /// With an exception.
    Throw,
}

/// A transform that has only the hook for instructions.
pub(super) struct EachInstruction<F>(pub F);

impl<F: FnMut(&mut CodeBuilder<'_>, Instruction<'_>)> Transform for EachInstruction<F> {
    fn instruction(&mut self, code: &mut CodeBuilder<'_>, instruction: Instruction<'_>) {
        self.0(code, instruction);
    }
}

impl<'b> CodeBuilder<'b> {
    /// Runs on a builder that is still empty.
    pub(super) fn transform(
        mut self,
        body: &'b Body<'_>,
        transform: &mut (impl Transform + ?Sized),
    ) -> Written<Body<'static>> {
        let length = body.code.len() as u32;
        self.original_offsets = length;
        self.locals = self.locals.max(body.locals);
        self.bytes.reserve(body.code.len());
        self.blocks.reserve(4 + body.code.len() / 8);
        self.labels.reserve(length as usize + 8);
        self.labels.resize(length as usize + 1, None);
        let entry = self.label();
        self.bind(entry);
        transform.start(&mut self);

        let mut moves =
            if body.moves.is_empty() { Vec::with_capacity(body.code.len() + 1) } else { body.moves.clone() };
        let mut returns = Vec::new();
        let mut instructions = Bytecode::new(&body.code).instructions();
        while let Some(next) = instructions.next() {
            let (pc, instruction) = next?;
            self.labels[pc as usize] = Some(self.here());
            self.original_offset = body.original_offset(pc);
            if body.moves.is_empty() {
                moves.push((pc as u16, pc as u16));
            }
            if let Instruction::Return(kind) = instruction {
                let before = self.here();
                transform.exit(&mut self, Exit::Return(kind));
                returns.extend((self.here() != before).then_some(pc));
            }
            self.original = Some((instruction, &body.code[pc as usize..instructions.pc() as usize]));
            transform.instruction(&mut self, instruction);
        }
        (self.original, self.original_offset) = (None, None);
        self.labels[length as usize] = Some(self.here());
        if body.moves.is_empty() {
            moves.push((length as u16, length as u16));
        }

        transform.end(&mut self);
        self.add_exit_handlers(body, &returns, transform)?;
        let handlers = self.carry_handlers(body, &returns);
        self.carry_debug_tables(body, entry);
        self.carry_annotations(body, &handlers);
        let mut new = self.assemble(moves)?;
        new.former_frames = body.former_frames.to_vec().into();
        // An attribute that is not known may hold offsets.
        if new.code == body.code && new.handlers == body.handlers {
            for (name, contents) in &body.other_attributes.0 {
                if new.other_attributes.0.iter().all(|(other, _)| other != name) {
                    new.other_attributes.0.push((*name, contents.to_vec().into()));
                }
            }
        }
        Ok(new)
    }

    /// One that is not an instruction's is reported as never bound.
    fn exactly(&self, pc: u32) -> Label {
        self.numbered(if pc <= self.original_offsets { pc } else { u32::MAX })
    }

    /// A debugger's table may point into the middle of an instruction, or past the end.
    fn near(&self, pc: u32) -> Label {
        self.numbered(
            (0..=pc.min(self.original_offsets)).rev().find(|&pc| self.labels[pc as usize].is_some()).unwrap_or(0),
        )
    }

    /// Adds a handler for `range`, but for the `returns` in it.
    fn cover(&mut self, range: Range<u32>, returns: &[u32], target: Label, class: u16, rank: Rank) {
        let mut start = range.start;
        let inside =
            returns[returns.partition_point(|&pc| pc < range.start)..].iter().take_while(|&&pc| pc < range.end);
        for &end in inside.chain([&range.end]) {
            if start != end {
                self.handlers.push(Handler { range: self.exactly(start)..self.exactly(end), target, class, rank });
            }
            // Each return instruction is one byte long.
            start = end + 1;
        }
    }

    /// A constructor needs two: a frame either has an unconstructed `this`, or has not.
    fn add_exit_handlers(
        &mut self,
        body: &Body<'_>,
        returns: &[u32],
        transform: &mut (impl Transform + ?Sized),
    ) -> Written {
        let mut handler = |code: &mut Self| {
            let (label, before) = (code.label(), code.here());
            transform.exit(code.bind(label), Exit::Throw);
            (code.here() != before).then(|| {
                code.emit(Instruction::Throw);
                label
            })
        };
        let Some(constructed) = handler(self) else { return Ok(()) };
        if self.method_name() != "<init>" || self.class_name() == "java/lang/Object" {
            self.cover(0..self.original_offsets, returns, constructed, 0, Rank::Last);
            return Ok(());
        }
        let unconstructed = handler(self);
        for (range, stage) in stages(body, self.pool)? {
            let target = if stage == Stage::Constructed { Some(constructed) } else { unconstructed };
            if let Some(target) = target {
                self.cover(range, returns, target, 0, Rank::Last);
            }
        }
        Ok(())
    }

    /// Gives the position that each has among all.
    fn carry_handlers(&mut self, body: &Body<'_>, returns: &[u32]) -> Vec<Option<usize>> {
        let carry = |row: &crate::attribute::ExceptionHandler| {
            let position = self.handlers.len();
            self.cover(row.start..row.end, returns, self.exactly(row.handler), row.catch_type, Rank::Original);
            (self.handlers.len() > position).then_some(position)
        };
        body.handlers.iter().map(carry).collect()
    }

    /// What is added at the start has the first line, and the parameters.
    fn carry_debug_tables(&mut self, body: &Body<'_>, entry: Label) {
        if let Some(rows) = &body.lines {
            let rows = Vec::from_iter(
                rows.iter().map(|row| (if row.start == 0 { entry } else { self.near(row.start) }, row.line)),
            );
            append(&mut self.lines, rows);
        }
        for (which, rows) in body.variables.iter().enumerate() {
            let Some(rows) = rows else { continue };
            let rows = Vec::from_iter(rows.iter().map(|row| {
                let is_parameter = row.start == 0 && usize::from(row.slot) < self.method.argument_slots;
                let range = if is_parameter { entry } else { self.near(row.start) }..self.near(row.start + row.length);
                Variable { range, name: row.name, descriptor: row.descriptor, slot: row.slot }
            }));
            append(&mut self.variables[which], rows);
        }
    }

    fn carry_annotations(&mut self, body: &Body<'_>, handlers: &[Option<usize>]) {
        for (which, annotations) in body.annotations.iter().enumerate() {
            let Some(annotations) = annotations else { continue };
            self.annotations[which].get_or_insert_default();
            for annotation in annotations {
                let instruction = match annotation.target {
                    CodeTarget::Instruction(pc) | CodeTarget::TypeArgument(pc, _) => self.successor_of(body, pc),
                    _ => None,
                };
                let range = |range: &Range<u32>| Some(self.near(range.start)..self.near(range.end));
                let moved = annotation.moved(range, |_| instruction, |position| *handlers.get(position)?);
                self.annotations[which].get_or_insert_default().extend(moved);
            }
        }
    }

    /// Among what has been emitted for the instruction at `pc`: that instruction, or else the first, if there is any.
    fn successor_of(&mut self, body: &Body<'_>, pc: u32) -> Option<Label> {
        let first = self.near(pc);
        let (_, length) = Bytecode::new(&body.code).decode_at(first.index).ok()?;
        let original = &body.code[first.index as usize..][..length as usize];
        let (start, end) = (self.labels[first.index as usize]?, self.labels[(first.index + length) as usize]?);
        let emitted = &self.bytes[start.byte as usize..end.byte as usize];
        let mut offsets = Bytecode::new(emitted).instructions().flatten().map(|(offset, _)| offset);
        let Some(offset) = offsets.find(|&offset| emitted[offset as usize..].starts_with(original)) else {
            return (start != end).then_some(first);
        };
        let byte = start.byte + offset;
        let block = self.blocks.partition_point(|block| block.end <= byte) as u32;
        let label = self.label();
        self.labels[label.index as usize] = Some(Place { block, byte });
        Some(label)
    }
}

fn append<T>(table: &mut Option<Vec<T>>, rows: Vec<T>) {
    match table {
        Some(table) => table.extend(rows),
        None => *table = Some(rows),
    }
}

impl Body<'_> {
    /// Where the instruction at `pc`, or the one that it was emitted for, was in the class file.
    fn original_offset(&self, pc: u32) -> Option<u32> {
        if self.moves.is_empty() {
            return Some(pc);
        }
        let count = self.moves.partition_point(|&(_, now)| u32::from(now) <= pc);
        (1..self.moves.len()).contains(&count).then(|| self.moves[count - 1].0.into())
    }
}
