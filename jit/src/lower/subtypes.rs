//! Lowering type tests and the selection of interface methods, as [`Supertypes`] lays them out.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use runtime::method_area::{Secondary, Supertypes};
use runtime::{Class, ClassId, MethodId, Object};

use super::Lowering;
use super::branches::Targets;
use super::safepoints::Position;
use crate::graph::{Helper, Node, NodeId, Nulls, Type};

impl Lowering<'_> {
    /// Deals with null, and gives the class of any other reference.
    fn class_unless_null(&mut self, reference: NodeId, nulls: Nulls, targets: Targets) -> Value {
        let address = self.address(reference);
        match nulls {
            Nulls::Pass => self.leave_if_zero(address, targets.if_true),
            Nulls::Fail => self.leave_if_zero(address, targets.if_false),
            Nulls::Absent => {}
        }
        self.load_id(address, Object::CLASS_OFFSET as usize)
    }

    /// Loads a 32-bit id or address, extended to 64 bits.
    fn load_id(&mut self, address: Value, offset: usize) -> Value {
        self.ins().uload32(super::TRUSTED, address, offset as i32)
    }

    pub(super) fn test_instance(&mut self, reference: NodeId, class: ClassId, nulls: Nulls, targets: Targets) {
        let actual = self.class_unless_null(reference, nulls, targets);
        let wanted = self.constant(Type::Long, class.bits().into());
        if crate::classes::has_no_subtypes(class) {
            return self.branch_by(IntCC::Equal, actual, wanted, targets);
        }
        if let Some(depth) = class.display_index() {
            let displayed = self.load_id(actual, Supertypes::DISPLAY_OFFSET + depth * size_of::<ClassId>());
            return self.branch_by(IntCC::Equal, displayed, wanted, targets);
        }
        if class.is_array() {
            let slow = self.new_cold_block();
            self.branch_by(IntCC::Equal, actual, wanted, Targets { if_false: slow, true_is_likely: true, ..targets });
            return self.ask_runtime(slow, actual, wanted, targets);
        }
        let filter = self.load_at(types::I64, actual, Supertypes::FILTER_OFFSET);
        let bit = class.filter_bit();
        let masked = self.ins().band_imm_u(filter, bit as i64);
        self.leave_if_zero(masked, targets.if_false);
        self.find_secondary(actual, wanted, targets.if_false);
        self.jump(targets.if_true, &[]);
    }

    pub(super) fn test_instance_of_any(&mut self, reference: NodeId, class: NodeId, nulls: Nulls, targets: Targets) {
        let actual = self.class_unless_null(reference, nulls, targets);
        let wanted = self.address(class);
        let depth = self.load_id(wanted, Supertypes::DEPTH_OFFSET);
        let offset = self.ins().ishl_imm_u(depth, i64::from(size_of::<ClassId>().ilog2()));
        let entry = self.ins().iadd(actual, offset);
        let displayed = self.load_id(entry, Supertypes::DISPLAY_OFFSET);
        let secondary = self.new_cold_block();
        let slow = self.new_cold_block();
        self.branch_by(
            IntCC::Equal,
            displayed,
            wanted,
            Targets { if_false: secondary, true_is_likely: true, ..targets },
        );
        self.switch_to(secondary);
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        self.leave_if(IntCC::Equal, actual, wanted, targets.if_true);
        let component = self.load_id(wanted, Class::COMPONENT_OFFSET);
        self.leave_unless_zero(component, slow);
        self.find_secondary(actual, wanted, targets.if_false);
        self.jump(targets.if_true, &[]);
        self.is_cold = was_cold;
        self.ask_runtime(slow, actual, wanted, targets);
    }

    fn ask_runtime(&mut self, slow: ir::Block, actual: Value, wanted: Value, targets: Targets) {
        self.switch_to(slow);
        let answer = self.ask_preserving(Helper::IsSubtype, &[actual, wanted], None);
        self.ins().brif(answer, targets.if_true, &[], targets.if_false, &[]);
    }

    /// Goes on with the address of the [`Secondary`] of `class` for `wanted`, or else to `missing`.
    fn find_secondary(&mut self, class: Value, wanted: Value, missing: ir::Block) -> Value {
        let first = self.load_id(class, Supertypes::SECONDARIES_OFFSET);
        let (search, entry) = self.new_block_with(types::I64);
        let found = self.new_block();
        let other = self.new_block();
        self.jump(search, &[first]);
        self.switch_to(search);
        let listed = self.load_id(entry, Secondary::CLASS_OFFSET);
        self.branch_by(IntCC::Equal, listed, wanted, Targets { if_true: found, if_false: other, true_is_likely: true });
        self.switch_to(other);
        let next = self.ins().iadd_imm_u(entry, size_of::<Secondary>() as i64);
        self.ins().brif(listed, search, &[next.into()], missing, &[]);
        self.switch_to(found);
        entry
    }

    pub(super) fn select_method(&mut self, method: MethodId, node: &Node) -> Value {
        let class = self.address(node.inputs[0]);
        let interface = self.constant(Type::Long, method.class.bits().into());
        let slow = self.new_cold_block();
        let (done, selected) = self.new_block_with(types::I32);
        let entry = self.find_secondary(class, interface, slow);
        let methods = self.load_id(entry, Secondary::METHODS_OFFSET);
        let slot = method.slot().expect("only a method with a slot is searched for") as usize;
        let tabled = self.load_at(types::I32, methods, slot * size_of::<MethodId>());
        self.leave_if_zero(tabled, slow);
        self.jump(done, &[tabled]);
        self.switch_to(slow);
        let method = self.constant(Type::Long, method.bits().into());
        let answer = self.ask_preserving(Helper::Select, &[class, method], Position::of(node));
        let answer = self.ins().ireduce(types::I32, answer);
        self.jump(done, &[answer]);
        self.switch_to(done);
        selected
    }
}
