//! Translating bytecode into cells, block by block. Code that nothing reaches is left out.
//!
//! Most bytecodes only move values to and from the operand stack, whose depth at each offset is fixed (JVMS §4.10). So the
//! translator runs the method on a stack of [`Operand`]s, which say where each value *is*, and emits a cell only when
//! something is computed:
//!
//! ```text
//! bytecode    operands            cells
//! iload_1     local1
//! iload_2     local1, local2
//! iadd        stack0              stack0 = local1 + local2
//! istore_3                        the same cell, changed to: local3 = local1 + local2
//! ```
//!
//! An operand that stands for a local or a constant is *elided*. To *settle* it is to emit the copy into its own slot
//! after all. That is done before the local is overwritten, before a call takes it as an argument, and at the end of a
//! block, so each cell reads the value that the bytecode would have read. Each cell's [`Origin`] tells the collector
//! which slots were left unwritten.
//!
//! Invariant: between blocks, every operand is in its own slot. Every cycle passes through a back edge, which polls.
//!
//! Nothing here needs a running VM. `tests/translations` shows the cells of small methods.

#[cfg(test)]
mod golden;
mod instructions;
#[cfg(test)]
mod listing;
mod operands;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use classfile::ConstantPool;
use classfile::attribute::Code;
use classfile::bytecode::Instruction;
use runtime::Kind;

use self::operands::Operand;
use crate::cell::{C_WORD, CELL_WORDS, Cell, Handler};
use crate::frame::STACK_BASE;
use crate::handlers::hooked;
use crate::handlers::{branches, calls, moves, watched};
use crate::tables::{Catch, Draft, Entry, Origin, Probe, ProbeSort, Tables, Word};

const VERIFIED: &str = "the code has been verified";

/// Room above the operands for a call's appendix, or a value in the middle of a swap.
const SPARE_SLOTS: usize = 1;
/// An operand's slot must fit in 16 bits.
pub(crate) const MAX_STACK: usize = i16::MAX as usize - STACK_BASE as usize - SPARE_SLOTS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Loads, constants and stores are folded into the instructions that use or feed them.
    Fused,
    /// The fused form, but around each instruction that may call out the frame is just as the JVMS describes it. It takes the
    /// place of that form under a debugger, since there a frame can change to the hooked one.
    Settled,
    /// Each bytecode has cells of its own, and before each the frame is just as the JVMS describes it.
    Plain,
    /// The plain form, with instructions that report each step.
    Watched,
    /// The plain form, with [hooks](crate::handlers::hooked) for a debugger.
    Hooked,
}

/// All that a method's translation depends on.
pub(crate) struct Source<'a> {
    pub code: Code<'a>,
    pub pool: &'a ConstantPool<'a>,
    pub result: Kind,
    pub is_synchronized: bool,
    /// Whether it is `Object`'s constructor.
    pub is_root_constructor: bool,
    /// Whether its cells count for a compiler.
    pub profiling: bool,
    /// If so, the turns after which a loop is hot.
    pub hot_loops: u32,
    /// Whether a frame must be able to tell from its cell which entry it is at.
    pub is_debugging: bool,
}

/// What is known of the bytecode at one offset.
#[derive(Clone, Copy, Default)]
struct Label {
    starts_block: bool,
    /// The depth of the operand stack there, once control is known to reach it.
    depth: Option<u16>,
    cell: Option<u32>,
}

struct Translator<'a> {
    source: Source<'a>,
    form: Form,
    /// Whether each local has a [shadow](crate::reference_map).
    has_subroutines: bool,
    labels: Vec<Label>,
    pending: BinaryHeap<Reverse<u32>>,
    cells: Vec<Cell>,
    origins: Vec<Origin>,
    words: Vec<(usize, Word)>,
    /// Words that are to hold the address of the block at an offset.
    jumps: Vec<(usize, u32)>,
    entries: Vec<u32>,
    probes: Vec<Probe>,
    /// The bytecode that is being translated, and the operands that were elided when it began.
    origin: Origin,
    /// The offset of the bytecode after it.
    next_pc: u32,
    stack: Vec<Operand>,
    /// A bit for each of the lowest operands that is not in its slot. No higher one ever is.
    elided: u16,
    max_stack: usize,
    /// The last cell, if it computed the top operand and could as well write it elsewhere.
    producer: Option<usize>,
}

/// `None` if the operand stack is deeper than [`MAX_STACK`].
pub(crate) fn translate(source: Source, form: Form) -> Option<Draft> {
    let length = source.code.bytecode.as_bytes().len();
    let mut translator = Translator {
        form,
        has_subroutines: false,
        labels: vec![Label::default(); length + 1],
        pending: BinaryHeap::new(),
        cells: Vec::with_capacity(length),
        origins: Vec::with_capacity(length),
        words: Vec::new(),
        jumps: Vec::new(),
        entries: Vec::new(),
        probes: Vec::new(),
        origin: Origin { pc: 0, elided: 0 },
        next_pc: 0,
        stack: Vec::with_capacity(source.code.max_stack.into()),
        elided: 0,
        max_stack: 1,
        producer: None,
        source,
    };
    translator.find_blocks();
    if translator.has_subroutines {
        translator.emit(moves::begin_shadows, 0, 0, translator.shadow_slot(0));
    }
    translator.emit_if_watched(watched::begin, 0);
    if translator.source.is_synchronized {
        translator.emit(calls::lock_method, 0, 0, 0);
    }
    if form == Form::Hooked {
        translator.emit(hooked::begin, 0, 0, 0);
    }
    if translator.source.is_root_constructor {
        translator.emit(crate::handlers::objects::make_finalizable, 0, 0, translator.local_slot(0));
    }
    translator.reach(0, 0);
    while let Some(Reverse(start)) = translator.pending.pop() {
        translator.translate_from(start);
    }
    if translator.max_stack > MAX_STACK {
        return None;
    }
    Some(translator.finish())
}

/// Whether the instruction may run Java code, or wait, and then go on.
fn may_call_out(instruction: Instruction) -> bool {
    use Instruction::*;
    match instruction {
        Field { op, .. } => op.is_static(),
        Invoke { .. } | InvokeDynamic(_) | LoadConstant(_) | CheckCast(_) | InstanceOf(_) | MonitorEnter => true,
        New(_) | NewArray(_) | NewReferenceArray(_) | NewMultiArray { .. } => true,
        _ => false,
    }
}

impl<'a> Translator<'a> {
    fn find_blocks(&mut self) {
        for (_, instruction) in self.source.code.bytecode.instructions().map_while(Result::ok) {
            for target in instruction.targets() {
                self.labels[target as usize].starts_block = true;
            }
            self.has_subroutines |= matches!(instruction, Instruction::Jsr(_));
        }
        for handler in self.source.code.handlers() {
            self.enter_later(handler.handler, 1);
        }
    }

    fn decode(&self, pc: u32) -> (Instruction<'a>, u32) {
        self.source.code.bytecode.decode_at(pc).expect(VERIFIED)
    }

    /// Notes that control can arrive at `pc` with `depth` operands.
    fn reach(&mut self, pc: u32, depth: usize) {
        let label = &mut self.labels[pc as usize];
        label.starts_block = true;
        if label.depth.is_none() {
            label.depth = Some(depth as u16);
            self.pending.push(Reverse(pc));
        }
    }

    /// Like [`Translator::reach`], for an offset that is looked up at run time.
    fn enter_later(&mut self, pc: u32, depth: usize) {
        self.reach(pc, depth);
        self.entries.push(pc);
    }

    /// Translates the block at `pc`, and those that it falls into.
    fn translate_from(&mut self, mut pc: u32) {
        let Label { depth: Some(depth), cell: None, .. } = self.labels[pc as usize] else { return };
        self.reset_stack(depth.into());
        let mut follows_call_out = false;
        loop {
            let (instruction, length) = self.decode(pc);
            let is_exact = match self.form {
                Form::Fused => false,
                Form::Settled => {
                    std::mem::replace(&mut follows_call_out, may_call_out(instruction)) || follows_call_out
                }
                Form::Plain | Form::Watched | Form::Hooked => true,
            };
            if self.labels[pc as usize].starts_block || is_exact {
                self.settle_from(0);
                self.producer = None;
                self.origin = Origin { pc: pc as u16, elided: 0 };
                if self.labels[pc as usize].cell.is_some() {
                    return self.emit_jump(branches::goto, 0, 0, pc);
                }
                let latest_entry = self.entries.last().and_then(|&entry| self.labels[entry as usize].cell);
                if self.source.is_debugging && latest_entry == Some(self.cells.len() as u32) {
                    self.emit(moves::nothing, 0, 0, 0);
                }
                let depth = Some(self.stack.len() as u16);
                let cell = Some(self.cells.len() as u32);
                self.labels[pc as usize] = Label { starts_block: true, depth, cell };
                if matches!(self.form, Form::Settled | Form::Plain | Form::Hooked) {
                    self.entries.push(pc);
                }
                if self.form == Form::Hooked {
                    self.emit(hooked::step, 0, self.stack.len() as i16, 0);
                }
                self.emit_if_watched(watched::step, self.stack.len() as i16);
            }
            self.origin = Origin { pc: pc as u16, elided: self.elided };
            self.next_pc = pc + length;
            let last = self.instruction(instruction);
            if !last.falls_through() {
                return;
            }
            pc = self.next_pc;
        }
    }

    /// The next bytecode, if it may be fused with this one.
    fn peek(&self) -> Option<(Instruction<'a>, u32)> {
        if !matches!(self.form, Form::Fused | Form::Settled) || self.labels[self.next_pc as usize].starts_block {
            return None;
        }
        Some(self.decode(self.next_pc))
    }

    /// Moves on to the bytecode that [`Translator::peek`] gave, whose origin the fused instruction takes.
    fn absorb(&mut self, length: u32) {
        self.origin.pc = self.next_pc as u16;
        self.next_pc += length;
    }

    fn emit(&mut self, handler: Handler, a: i16, b: i16, c: i32) {
        self.cells.push(Cell::new(handler, a, b, c));
        // An operand that has been put in its slot since the bytecode began is one that the collector must see.
        let popped = u16::MAX.checked_shl(self.stack.len() as u32).unwrap_or(0);
        self.origins.push(Origin { elided: self.origin.elided & (self.elided | popped), ..self.origin });
        self.producer = None;
    }

    fn emit_if_watched(&mut self, handler: Handler, b: i16) {
        if self.form == Form::Watched {
            self.emit(handler, 0, b, 0);
        }
    }

    fn unless_watched(&self, usual: Handler, watched: Handler) -> Handler {
        if self.form == Form::Watched { watched } else { usual }
    }

    /// Adds zeroed data cells with room for `words` to the last instruction, and returns the index of the first word.
    fn emit_data(&mut self, words: usize) -> usize {
        let first = self.cells.len() * CELL_WORDS;
        let origin = self.origins[self.origins.len() - 1];
        self.cells.resize(self.cells.len() + words.div_ceil(CELL_WORDS), Cell::default());
        self.origins.resize(self.cells.len(), origin);
        first
    }

    /// Lists the last instruction as one that has counters.
    fn probe(&mut self, sort: ProbeSort) {
        // With no compiler a site still remembers classes, which must be found when they are freed.
        if self.source.profiling || matches!(sort, ProbeSort::Site) {
            self.probes.push(Probe { cell: self.cells.len() as u32 - 1, sort });
        }
    }

    /// Emits an instruction whose `c` is the address of the block at `target`.
    fn emit_jump(&mut self, handler: Handler, a: i16, b: i16, target: u32) {
        self.link(self.cells.len() * CELL_WORDS + C_WORD, target);
        self.emit(handler, a, b, 0);
    }

    fn link(&mut self, word: usize, target: u32) {
        self.reach(target, self.stack.len());
        self.jumps.push((word, target));
    }

    fn finish(mut self) -> Draft {
        let label = |pc: u32| self.labels[pc as usize];
        let cell = |pc: u32| label(pc).cell.expect("what was reached has been translated");
        self.words.extend(self.jumps.iter().map(|&(word, pc)| (word, Word::AddressOf(cell(pc)))));
        self.entries.sort_unstable();
        self.entries.dedup();
        let entry = |&pc: &u32| Entry { pc: pc as u16, depth: label(pc).depth.unwrap_or(0), cell: cell(pc) };
        let catches = self.source.code.handlers().map(|row| Catch {
            range: row.start..row.end,
            pc: row.handler,
            class_index: row.catch_type,
            entered: false.into(),
        });
        let tables = Tables {
            origins: self.origins.as_slice().into(),
            catches: catches.collect(),
            entries: self.entries.iter().map(entry).collect(),
            probes: self.probes.as_slice().into(),
        };
        let local_slots = self.local_slot(0).unsigned_abs() as usize;
        let max_stack = self.max_stack + SPARE_SLOTS;
        Draft { cells: self.cells, words: self.words, tables, local_slots, max_stack }
    }
}
