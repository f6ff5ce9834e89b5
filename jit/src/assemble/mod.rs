//! Assembling: from the [low-level form](crate::lir), with its registers chosen, to machine code and its tables.
//!
//! ```text
//! the prologue, and the blocks in the order of `layout.rs`
//! the slow paths: a call of a helper, and a jump back
//! the exits:      call deoptimize; leave; ret
//! constants, tables of jumps, and kernels
//! ```
//!
//! Each instruction may use the two scratch registers as it likes. Its output may have the register of one of its inputs,
//! unless it [demands](crate::lir::Output) otherwise, and so is written only once those have been read.

mod allocation;
mod calls;
mod conditions;
mod floats;
mod integers;
mod layout;
mod marks;
mod memory;
mod moves;
mod subtypes;
mod vectors;
mod wide_registers;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use self::conditions::Targets;
use self::layout::Layout;
use self::marks::Mark;
use self::wide_registers::WideRegisters;
use crate::graph::{Graph, Helper, SiteId};
use crate::lir::{Allocation, BlockId, Form, Function, Op, Place, Placed, Step};
use crate::machine::{ExitKind, Exits, HelperCall, Location, MachineCode, Safepoint, Safepoints, WORD_BYTES};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Assembler, Label, Memory, RAX, RBP, RSP, SCRATCH, Section, Size, result_register};

/// A frame is made before the stack is checked, so it must fit well within the room that is kept below the limit.
const MAX_FRAME_BYTES: usize = 16 << 10;
const PAGE_BYTES: usize = 4 << 10;
const LOOP_ALIGNMENT: usize = 32;
/// A cache line.
const KERNEL_ALIGNMENT: usize = 64;

/// The recipes of the exits are left to the caller.
pub fn assemble(
    graph: &Graph,
    function: &Function,
    allocation: &Allocation,
    is_listed: bool,
) -> Result<MachineCode, &'static str> {
    let mut out = Assembler::default();
    let wide_registers = WideRegisters::if_used(function, &mut out);
    let slots = allocation.slot_count + if wide_registers.is_some() { WideRegisters::SLOTS } else { 0 };
    let frame_bytes = ((slots + function.outgoing_words) * WORD_BYTES).next_multiple_of(16);
    if frame_bytes > MAX_FRAME_BYTES {
        return Err("its frame is too large");
    }
    let layout = Layout::new(function, allocation);
    let mut labels = SecondaryMap::new();
    for &block in &layout.blocks {
        labels[block] = Some(out.new_label());
    }
    let mut writer = Writer {
        function,
        allocation,
        layout: &layout,
        out,
        labels,
        following: None,
        unwind: None,
        wide_registers,
        site: None,
        marks: is_listed.then(Vec::new),
        constants: FxHashMap::default(),
        helper_calls: Vec::new(),
        safepoints: Vec::new(),
        exits: Vec::new(),
        locations: Vec::new(),
    };
    writer.mark(None);
    writer.enter_frame(frame_bytes);
    for (position, &block) in layout.blocks.iter().enumerate() {
        if layout.is_aligned(block) {
            writer.out.align(LOOP_ALIGNMENT);
        }
        writer.out.place(writer.label_of(block));
        writer.following = layout.blocks.get(position + 1).map(|&next| writer.label_of(next));
        writer.write_block(block);
    }
    Ok(writer.finish(graph))
}

struct Writer<'a> {
    function: &'a Function,
    allocation: &'a Allocation<'a>,
    layout: &'a Layout,
    out: Assembler,
    labels: SecondaryMap<BlockId, Option<Label>>,
    /// That of the block which comes after the current one, and so needs no jump.
    following: Option<Label>,
    /// Leaves the frame with an exception pending.
    unwind: Option<Label>,
    wide_registers: Option<WideRegisters>,
    /// Of the instruction that is being written.
    site: Option<SiteId>,
    marks: Option<Vec<(Section, Label, Mark)>>,
    /// Floating-point ones, by their bits.
    constants: FxHashMap<i64, Label>,
    /// Each of these two with the end of its call.
    helper_calls: Vec<(Label, Helper)>,
    safepoints: Vec<(Label, Safepoint)>,
    exits: Vec<PendingExit>,
    locations: Vec<Location>,
}

struct PendingExit {
    label: Label,
    frame: u32,
    first_location: u32,
    kind: ExitKind,
    /// Whether it only unwinds, unless the frame has been chosen to deoptimise.
    may_unwind: bool,
}

impl Writer<'_> {
    fn label_of(&self, block: BlockId) -> Label {
        self.labels[self.layout.destination(block)].expect("a block that does something is laid out")
    }

    fn enter_frame(&mut self, bytes: usize) {
        self.out.bytes(PUSH_RBP);
        self.out.two(MOV, Size::Long, RBP, RSP);
        if bytes > 0 {
            self.out.with_constant(SUB, Size::Long, RSP, bytes as i32);
        }
        // A frame of several pages touches each in turn, so that it cannot jump the guard below a stack.
        for depth in (PAGE_BYTES..=bytes).step_by(PAGE_BYTES) {
            self.out.two(MOV, Size::Int, SCRATCH, Memory::at(RBP, -(depth as i32)));
        }
        self.move_frame_top(ADD);
    }

    fn leave_frame(&mut self) {
        self.move_frame_top(SUB);
        self.clear_upper_halves();
        self.out.bytes(LEAVE);
        self.out.bytes(RET);
    }

    fn write_block(&mut self, block: BlockId) {
        for step in self.allocation.steps_of(block) {
            match step {
                Step::Run(placed) => self.write(placed, block),
                Step::Move(it) => self.write_move(*it),
                &Step::Save { value, register, .. } => self.save(value, register),
                Step::Shuffle(moves) => self.shuffle(moves),
            }
        }
    }

    fn write(&mut self, it: &Placed, block: BlockId) {
        self.site = it.instruction.site;
        self.mark(None);
        match it.instruction.op {
            Op::Copy => self.copy(it),
            Op::StackParameter(word) => {
                // The link to the caller lies between.
                let place = Memory::at(RBP, ((2 + word) * WORD_BYTES) as i32);
                self.load_from(self.output_form(it), it.output, place.into());
            }
            Op::Binary(op) if it.output.is_floating() => self.float_binary(op, it),
            Op::Binary(op) => self.binary(op, it),
            Op::ShiftByCl(op) => self.shift_by_cl(op, it),
            Op::Divide { .. } => self.divide(it),
            Op::Unary(op) if it.output.is_floating() || self.input_form(it, 0).is_floating() => {
                self.float_unary(op, it)
            }
            Op::Unary(op) => self.unary(op, it),
            Op::Sign(for_nan) => self.sign(for_nan, it),
            Op::MultiplyAdd => self.multiply_add(it),
            Op::Vector(op, lanes) => self.vector(op, lanes, it),
            Op::LoadVector(lanes, address) => self.load_vector(lanes, address, it),
            Op::StoreVector(lanes, address) => self.store_vector(lanes, address, it),
            Op::SetIf(test) => self.set_if(test, it),
            Op::Select(test) => self.select(test, it),
            Op::AddressOf(address) => {
                let memory = self.memory(address, it);
                self.out.two(LEA, Size::Long, it.output, memory);
            }
            Op::Load(kind, address) => self.load_field(kind, address, it),
            Op::Store(kind, address) => self.store_field(kind, address, it),
            Op::Exchange(kind, address) => self.exchange(kind, address, it),
            Op::FetchAdd(address) => self.fetch_add(address, it),
            Op::CompareAndSwap(address) => self.compare_and_swap(address, it),
            Op::DirtyCard(address) => self.dirty_card(address, it),
            Op::Fence => self.fence(),
            Op::Pause => self.out.bytes(PAUSE),
            Op::Allocate(new) => self.allocate(new, it),
            Op::Lock | Op::Unlock => self.change_lock(it),
            Op::IdentityHash(nulls) => self.identity_hash(nulls, it),
            Op::SelectMethod(method) => self.select_method(method, it),
            Op::CountCall => self.count_call(it),
            Op::Call(callee) => self.call(callee, it),
            Op::AfterCall(if_thrown) => self.after_call(if_thrown, it),
            Op::UnwindIfThrown => self.unwind_if_thrown(),
            Op::CheckStack => self.check_stack(it),
            Op::Poll => self.poll(it),
            Op::KeepAlive => {}
            Op::Guard(test, holds) => self.guard(test, holds, it),
            Op::Jump => self.jump(block),
            Op::Branch(test) => {
                let [if_true, if_false] = [0, 1].map(|arm| self.function.blocks[block].successors[arm]);
                let true_is_likely =
                    self.function.blocks[if_true].frequency >= self.function.blocks[if_false].frequency;
                let (if_true, if_false) = (self.label_of(if_true), self.label_of(if_false));
                self.branch(test, it, Targets { if_true, if_false, true_is_likely, following: self.following });
            }
            Op::Switch => self.switch(it, block),
            Op::Return => self.write_return(it),
            Op::Deoptimize => {
                let exit = self.exit(it, false);
                self.out.jump(exit);
            }
        }
    }

    fn jump(&mut self, block: BlockId) {
        let target = self.function.blocks[block].successors[0];
        if self.following == Some(self.label_of(target)) {
            return;
        }
        if self.layout.is_repeated_after(target, block) {
            return self.write_block(target);
        }
        self.out.jump(self.label_of(target));
    }

    fn write_return(&mut self, it: &Placed) {
        match it.inputs.first() {
            Some(&result) => {
                let form = self.input_form(it, 0);
                self.load(form, result_register(form.is_floating()), result);
            }
            // An exception may be pending, and the caller must not be left with a stray reference.
            None => self.load(Form::Int, RAX, Place::Constant(0)),
        }
        self.leave_frame();
    }

    /// Writes code that the usual path does not pass through.
    fn out_of_line(&mut self, start: Label, write: impl FnOnce(&mut Self)) {
        self.out.section = Section::Rare;
        self.out.place(start);
        self.mark(Some("slow path"));
        write(self);
        self.out.section = Section::Main;
    }

    fn new_labels<const COUNT: usize>(&mut self) -> [Label; COUNT] {
        [(); COUNT].map(|()| self.out.new_label())
    }

    fn output_form(&self, it: &Placed) -> Form {
        self.function.form(it.instruction.output.expect("the instruction has an output"))
    }

    fn input_form(&self, it: &Placed, position: usize) -> Form {
        self.function.form_of(it.instruction.inputs[position])
    }

    /// Writes data that lies after all the code.
    fn data(&mut self, alignment: usize, write: impl FnOnce(&mut Assembler, Label)) -> Label {
        let section = std::mem::replace(&mut self.out.section, Section::Data);
        self.out.align(alignment);
        let label = self.out.here();
        write(&mut self.out, label);
        self.out.section = section;
        label
    }

    fn kernel(&mut self, number: usize) -> Label {
        let code = &self.function.kernels[number];
        self.out.section = Section::Data;
        self.out.align(KERNEL_ALIGNMENT);
        let start = self.out.here();
        self.mark(Some("vector loop"));
        self.out.bytes(code);
        self.add_mark(Mark::End);
        self.out.section = Section::Main;
        start
    }

    fn finish(mut self, graph: &Graph) -> MachineCode {
        self.add_mark(Mark::End);
        self.out.section = Section::Rare;
        self.site = None;
        self.mark(Some("exits"));
        if let Some(unwind) = self.unwind {
            self.out.place(unwind);
            self.load(Form::Int, RAX, Place::Constant(0));
            self.leave_frame();
        }
        let exits = self.write_exits();
        self.write_wide_routines();
        self.add_mark(Mark::End);
        let done = self.out.finish();
        let offset_of = |label: Label| done.offset_of(label) as u32;
        let helper_call = |&(end, helper): &(Label, Helper)| HelperCall {
            offset: offset_of(end) - size_of::<i32>() as u32,
            helper: helper.number(),
        };
        let exit = |(end, PendingExit { frame, first_location, kind, .. })| crate::machine::Exit {
            offset: offset_of(end),
            frame,
            first_location,
            kind,
        };
        MachineCode {
            helper_calls: self.helper_calls.iter().map(helper_call).collect(),
            safepoints: Safepoints::new(graph, self.safepoints.iter().map(|(end, it)| (offset_of(*end), it))),
            exits: Exits {
                exits: exits.into_iter().map(exit).collect(),
                locations: self.locations.into(),
                frame_bytes: self.function.object_bytes,
                ..Exits::default()
            },
            stretches: marks::stretches(self.marks.unwrap_or_default(), &done),
            bytes: done.bytes,
        }
    }
}
