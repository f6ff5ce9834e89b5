//! The machine code for type tests and the selection of interface methods, as [`Supertypes`] lays them out.

use runtime::method_area::{Secondary, Supertypes};
use runtime::{Class, ClassId, MethodId, Object};

use super::Writer;
use super::conditions::Targets;
use super::moves::register;
use crate::classes;
use crate::graph::{Helper, Nulls};
use crate::lir::{Form, Place, Placed};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Condition, Label, Memory, Register, SCRATCH, Size};

fn id(bits: u32) -> Place {
    Place::Constant(bits.into())
}

impl Writer<'_> {
    /// Deals with null, and gives the place of any other reference's class.
    fn class_unless_null(&mut self, nulls: Nulls, it: &Placed, targets: Targets) -> Memory {
        if nulls != Nulls::Absent {
            let reference = register(it.inputs[0]);
            self.out.two(TEST, self.input_form(it, 0).size(), reference, reference);
            self.out.jump_if(Condition::EQUAL, if nulls == Nulls::Pass { targets.if_true } else { targets.if_false });
        }
        self.in_first(it, Object::CLASS_OFFSET as i32)
    }

    pub(super) fn test_instance(&mut self, class: ClassId, nulls: Nulls, it: &Placed, targets: Targets) {
        let actual = self.class_unless_null(nulls, it, targets);
        let wanted = class.bits() as i32;
        if classes::has_no_subtypes(class) {
            self.out.with_constant(CMP, Size::Int, actual, wanted);
            return self.branch_by(Condition::EQUAL, targets);
        }
        self.out.two(MOV, Size::Int, SCRATCH, actual);
        if let Some(depth) = class.display_index() {
            let displayed = Memory::at(SCRATCH, (Supertypes::DISPLAY_OFFSET + depth * size_of::<ClassId>()) as i32);
            self.out.with_constant(CMP, Size::Int, displayed, wanted);
            return self.branch_by(Condition::EQUAL, targets);
        }
        if class.is_array() {
            let slow = self.out.new_label();
            self.out.with_constant(CMP, Size::Int, SCRATCH, wanted);
            self.branch_by(Condition::EQUAL, Targets { if_false: slow, ..targets });
            return self.out_of_line(slow, |this| this.ask_runtime(id(class.bits()), targets));
        }
        let bit = class.filter_bit().ilog2() as usize;
        self.out.one(TEST_CONSTANT_BYTE, Size::Int, Memory::at(SCRATCH, (Supertypes::FILTER_OFFSET + bit / 8) as i32));
        self.out.byte(1 << (bit % 8));
        self.out.jump_if(Condition::EQUAL, targets.if_false);
        self.find_secondary(SCRATCH, id(class.bits()), targets.if_false);
        if targets.following != Some(targets.if_true) {
            self.out.jump(targets.if_true);
        }
    }

    pub(super) fn test_instance_of_any(&mut self, nulls: Nulls, it: &Placed, targets: Targets) {
        let actual = self.class_unless_null(nulls, it, targets);
        let wanted = register(it.inputs[1]);
        let [secondary, slow] = self.new_labels();
        self.out.two(MOV, Size::Int, SCRATCH, actual);
        self.out.two(MOV, Size::Int, it.temporary, Memory::at(wanted, Supertypes::DEPTH_OFFSET as i32));
        let display = Memory::at(SCRATCH, Supertypes::DISPLAY_OFFSET as i32);
        self.out.two(CMP, Size::Int, wanted, display.indexed(it.temporary, size_of::<ClassId>().ilog2() as u8));
        self.branch_by(Condition::EQUAL, Targets { if_false: secondary, ..targets });
        self.out_of_line(secondary, |this| {
            this.out.two(CMP, Size::Int, SCRATCH, wanted);
            this.out.jump_if(Condition::EQUAL, targets.if_true);
            this.out.with_constant(CMP, Size::Int, Memory::at(wanted, Class::COMPONENT_OFFSET as i32), 0);
            this.out.skip_if(Condition::NOT_EQUAL, slow);
            this.find_secondary(SCRATCH, Place::Register(wanted), targets.if_false);
            this.out.jump(targets.if_true);
            this.out.place(slow);
            this.ask_runtime(Place::Register(wanted), targets);
        });
    }

    /// The object's class is in the scratch register.
    fn ask_runtime(&mut self, wanted: Place, targets: Targets) {
        self.pass_second_argument(wanted);
        self.call_helper(Helper::IsSubtype);
        self.out.two(TEST, Size::Int, SCRATCH, SCRATCH);
        self.branch_by(Condition::NOT_EQUAL, Targets { following: None, ..targets });
    }

    /// Goes on with the scratch register just past the [`Secondary`] of `class` for `wanted`, or else to `missing`.
    fn find_secondary(&mut self, class: Register, wanted: Place, missing: Label) {
        const STRIDE: i32 = size_of::<Secondary>() as i32;
        let listed = Memory::at(SCRATCH, Secondary::CLASS_OFFSET as i32 - STRIDE);
        self.out.two(MOV, Size::Int, SCRATCH, Memory::at(class, Supertypes::SECONDARIES_OFFSET as i32));
        let search = self.out.here();
        self.out.with_constant(ADD, Size::Long, SCRATCH, STRIDE);
        self.out.with_constant(CMP, Size::Int, listed, 0);
        self.out.jump_if(Condition::EQUAL, missing);
        match wanted {
            Place::Constant(wanted) => self.out.with_constant(CMP, Size::Int, listed, wanted as i32),
            _ => self.out.two(CMP, Size::Int, register(wanted), listed),
        }
        self.out.jump_if(Condition::NOT_EQUAL, search);
    }

    pub(super) fn select_method(&mut self, method: MethodId, it: &Placed) {
        let class = register(it.inputs[0]);
        let [slow, done] = self.new_labels();
        let slot = method.slot().expect("only a method with a slot is searched for") as usize;
        self.find_secondary(class, id(method.class.bits()), slow);
        let methods = Memory::at(SCRATCH, Secondary::METHODS_OFFSET as i32 - size_of::<Secondary>() as i32);
        self.out.two(MOV, Size::Int, SCRATCH, methods);
        self.out.two(MOV, Size::Int, it.output, Memory::at(SCRATCH, (slot * size_of::<MethodId>()) as i32));
        self.out.two(TEST, Size::Int, it.output, it.output);
        self.out.jump_if(Condition::EQUAL, slow);
        self.out.place(done);
        self.out_of_line(slow, |this| {
            this.pass_second_argument(id(method.bits()));
            this.load(Form::Int, SCRATCH, Place::Register(class));
            this.call_helper_for(Helper::Select, it);
            this.out.two(MOV, Size::Int, it.output, SCRATCH);
            this.out.jump(done);
        });
    }
}
