//! The machine code for calls, for the checks that come with them, and for exits.

use runtime::threads::{BULK_BYTES, CompiledState};
use runtime::tools::is_debugging;
use runtime::{Method, Thread, Unrooted};
use smallvec::SmallVec;

use super::{PendingExit, Writer};
use crate::graph::{Convention, Helper, IfThrown, VECTOR_WORDS};
use crate::lir::Op;
use crate::lir::{Callee, Form, Input, Move, Place, Placed, Value};
use crate::machine::{HeldMonitor, Locked, Root, Safepoint, WORD_BYTES};
use crate::machine::{Location, View};
use crate::x86_64::opcodes::*;
use crate::x86_64::{
    Argument, Arguments, Condition, INTEGER_ARGUMENTS, Label, Memory, RAX, RSP, SCRATCH, Size, THREAD,
};

pub(super) fn in_thread(offset: usize) -> Memory {
    Memory::at(THREAD, offset as i32)
}

impl Writer<'_> {
    pub(super) fn call(&mut self, callee: Callee, it: &Placed) {
        self.pass_arguments(it);
        self.clear_upper_halves();
        match callee {
            Callee::Method => {
                self.out.one(CALL, Size::Int, Memory::at(INTEGER_ARGUMENTS[0], Method::ENTRY_OFFSET as i32));
                let end = self.out.here();
                return self.note_safepoint(end, it);
            }
            Callee::Helper(helper, 0) => self.call_helper_for(helper, it),
            Callee::Helper(helper, sizes) => self.call_sized_leaf(helper, sizes, it),
            Callee::Function(address) => {
                self.out.load_constant(RAX, address);
                self.out.one(CALL, Size::Int, RAX);
            }
            Callee::Kernel(number) => {
                let kernel = self.kernel(number);
                self.out.call(kernel);
            }
        }
        // A function that is not ours may leave anything in the upper half.
        if it.instruction.output.is_some() && matches!(self.output_form(it), Form::Int | Form::Reference) {
            self.out.two(MOV, Size::Int, RAX, RAX);
        }
    }

    pub(super) fn count_call(&mut self, it: &Placed) {
        let [is_due, done] = self.new_labels();
        self.out.with_constant(SUB, Size::Int, in_thread(CompiledState::CALLS_BEFORE_SAMPLE_OFFSET), 1);
        self.out.jump_if(Condition::BELOW, is_due);
        self.out.place(done);
        self.out_of_line(is_due, |this| {
            let form = this.input_form(it, 0);
            this.load(form, SCRATCH, it.inputs[0]);
            if form == Form::Address {
                this.out.shift(SHR, Size::Long, SCRATCH, gc::REF_SHIFT as u8);
            }
            this.call_helper_for(Helper::SampleCall, it);
            this.out.jump(done);
        });
    }

    fn pass_arguments(&mut self, it: &Placed) {
        let mut arguments = Arguments::default();
        let mut moves = SmallVec::<[Move; 8]>::new();
        for (position, &from) in it.inputs.iter().enumerate() {
            let form = self.input_form(it, position);
            match arguments.next(form.is_floating()) {
                Argument::Register(register) => moves.push(Move { form, from, to: Place::Register(register) }),
                Argument::Stack(word) => self.store(form, Memory::at(RSP, (word * WORD_BYTES) as i32), from),
            }
        }
        self.shuffle(&moves);
    }

    /// Calls a leaf as it is, unless one of its `sizes` is so large that a pause would have to wait for it.
    fn call_sized_leaf(&mut self, helper: Helper, sizes: u8, it: &Placed) {
        let [in_bulk, done] = self.new_labels();
        for position in (0..INTEGER_ARGUMENTS.len()).filter(|position| sizes & 1 << position != 0) {
            self.out.with_constant(CMP, Size::Long, INTEGER_ARGUMENTS[position], BULK_BYTES as i32);
            self.out.jump_if(Condition::ABOVE, in_bulk);
        }
        self.call_helper(helper);
        self.out.place(done);
        self.out_of_line(in_bulk, |this| {
            this.out.load_constant(SCRATCH, helper.number().into());
            this.call_helper_for(Helper::InBulk, it);
            this.out.two(MOV, Size::Long, RAX, SCRATCH);
            this.out.jump(done);
        });
    }

    /// Gives the end of the call.
    pub(super) fn call_helper(&mut self, helper: Helper) -> Label {
        let wide_registers = self.wide_registers.filter(|_| helper.convention() == Convention::Preserving);
        if let Some(routines) = wide_registers {
            self.out.call(routines.save);
        }
        let end = self.out.go_outside(true);
        self.helper_calls.push((end, helper));
        if let Some(routines) = wide_registers {
            self.out.call(routines.restore);
        }
        end
    }

    /// The call is the instruction's safepoint, if it has one.
    pub(super) fn call_helper_for(&mut self, helper: Helper, it: &Placed) {
        let end = self.call_helper(helper);
        self.note_safepoint(end, it);
    }

    /// For a helper that preserves the registers. The argument is an `int` or an id.
    pub(super) fn pass_second_argument(&mut self, argument: Place) {
        self.store(Form::Long, in_thread(Thread::SCRATCH_OFFSET), argument);
    }

    /// Describes the call that returns to `end`, if the instruction is a safepoint.
    pub(super) fn note_safepoint(&mut self, end: Label, it: &Placed) {
        let Some(safepoint) = &it.instruction.safepoint else { return };
        let root = |&(value, place): &(Value, Place)| Root {
            location: self.location(place),
            is_address: self.function.form(value) == Form::Address,
        };
        let monitor = |&(object, depth): &(Input, u8)| {
            let object = match object {
                Input::Constant(_, bits) => Locked::Constant(Unrooted::from_bits(bits as u32)?),
                _ => Locked::Held(root(it.roots.iter().find(|(value, _)| Some(*value) == object.value())?)),
            };
            Some(HeldMonitor { object, depth })
        };
        let roots = it.roots.iter().map(root).collect();
        let monitors = safepoint.monitors.iter().filter_map(monitor).collect();
        // The exit of any other instruction may have an earlier state.
        let is_exact = matches!(it.instruction.op, Op::Call(_) | Op::Lock | Op::Poll);
        let exit = it.instruction.exit.as_ref().filter(|_| is_exact && is_debugging());
        let view = exit.map(|exit| View { recipe: exit.recipe, locations: self.locations_of_exit(it).into() });
        self.safepoints.push((end, Safepoint { site: safepoint.site, roots, monitors, view }));
    }

    pub(super) fn unwind_label(&mut self) -> Label {
        *self.unwind.get_or_insert_with(|| self.out.new_label())
    }

    pub(super) fn unwind_if_thrown(&mut self) {
        let unwind = self.unwind_label();
        self.out.with_constant(CMP, Size::Int, in_thread(Thread::EXCEPTION_OFFSET), 0);
        self.out.jump_if(Condition::NOT_EQUAL, unwind);
    }

    pub(super) fn check_stack(&mut self, it: &Placed) {
        let [is_low, done] = self.new_labels();
        self.out.two(CMP, Size::Long, RSP, in_thread(Thread::STACK_LIMIT_OFFSET));
        self.out.jump_if(Condition::BELOW, is_low);
        self.out.place(done);
        self.out_of_line(is_low, |this| {
            this.call_helper_for(Helper::CheckStack, it);
            this.unwind_if_thrown();
            this.out.jump(done);
        });
    }

    pub(super) fn after_call(&mut self, if_thrown: IfThrown, it: &Placed) {
        let exit = self.exit(it, if_thrown == IfThrown::Unwind);
        if if_thrown == IfThrown::Continue {
            self.out.with_constant(CMP, Size::Int, in_thread(CompiledState::MUST_LEAVE_OFFSET), 0);
            self.out.jump_if(Condition::NOT_EQUAL, exit);
        } else {
            self.leave_if_thrown_or_chosen(exit);
        }
    }

    /// One load covers the pending exception and `must_leave`.
    fn leave_if_thrown_or_chosen(&mut self, exit: Label) {
        self.out.with_constant(CMP, Size::Long, in_thread(Thread::EXCEPTION_OFFSET), 0);
        self.out.jump_if(Condition::NOT_EQUAL, exit);
    }

    pub(super) fn poll(&mut self, it: &Placed) {
        let [is_wanted, done] = self.new_labels();
        self.out.two(MOVZX_BYTE, Size::Int, SCRATCH, in_thread(Thread::POLL_OFFSET));
        self.out.two(OR, Size::Int, SCRATCH, in_thread(CompiledState::MUST_LEAVE_OFFSET));
        self.out.jump_if(Condition::NOT_EQUAL, is_wanted);
        self.out.place(done);
        self.out_of_line(is_wanted, |this| {
            this.call_helper_for(Helper::Poll, it);
            let exit = this.exit(it, false);
            this.leave_if_thrown_or_chosen(exit);
            this.out.jump(done);
        });
    }

    /// The label of the instruction's exit.
    pub(super) fn exit(&mut self, it: &Placed, may_unwind: bool) -> Label {
        let exit = it.instruction.exit.as_ref().expect("the instruction has an exit");
        let label = self.out.new_label();
        let first_location = self.locations.len() as u32;
        self.locations.extend(self.locations_of_exit(it));
        self.exits.push(PendingExit { label, frame: exit.recipe, first_location, kind: exit.record, may_unwind });
        label
    }

    fn locations_of_exit(&self, it: &Placed) -> Vec<Location> {
        let values = it.instruction.exit.iter().flat_map(|exit| exit.values.iter());
        let mut locations = Vec::with_capacity(it.exit.len());
        let mut vector_words = 0;
        for (&value, &place) in values.zip(&it.exit) {
            if self.function.form(value) == Form::Vector {
                locations.push(self.location_of_word(place, vector_words % VECTOR_WORDS));
                vector_words += 1;
            } else {
                locations.push(self.location(place));
            }
        }
        locations
    }

    /// Gives each with the end of its call.
    pub(super) fn write_exits(&mut self) -> Vec<(Label, PendingExit)> {
        let mut unwind_or_deoptimize = None;
        if self.exits.iter().any(|exit| exit.may_unwind) {
            let unwinds = self.out.new_label();
            unwind_or_deoptimize = Some(self.out.here());
            self.out.with_constant(CMP, Size::Int, in_thread(CompiledState::MUST_LEAVE_OFFSET), 0);
            self.out.skip_if(Condition::EQUAL, unwinds);
            let end = self.out.go_outside(false);
            self.helper_calls.push((end, Helper::Deoptimize));
            self.out.place(unwinds);
            self.load(Form::Int, RAX, Place::Constant(0));
            self.move_frame_top(SUB);
            self.out.bytes(RET);
        }
        let mut written = Vec::new();
        for exit in std::mem::take(&mut self.exits) {
            self.out.place(exit.label);
            if let Some(routines) = self.wide_registers {
                self.out.call(routines.save);
            }
            match unwind_or_deoptimize.filter(|_| exit.may_unwind) {
                Some(routine) => self.out.call(routine),
                None => self.helper_calls.push((self.out.go_outside(true), Helper::Deoptimize)),
            }
            written.push((self.out.here(), exit));
            self.out.bytes(LEAVE);
            self.out.bytes(RET);
        }
        written
    }
}
