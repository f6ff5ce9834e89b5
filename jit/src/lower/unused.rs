//! Removing the instructions whose values have all been folded into their users, as `i + 1` is into an address.

use cranelift_entity::EntitySet;

use crate::lir::{Function, Op, Value};

pub(super) fn remove(function: &mut Function) {
    let mut used = EntitySet::<Value>::with_capacity(function.values.len());
    // Going backwards meets each use before its definition. A jump's inputs count as used, whatever their phis are.
    for &block in function.order.iter().rev() {
        let instructions = &mut function.blocks[block].instructions;
        for instruction in instructions.iter_mut().rev() {
            if instruction.op.is_pure() && !instruction.output.is_some_and(|output| used.contains(output)) {
                instruction.op = Op::KeepAlive;
                continue;
            }
            for value in instruction.read().chain(instruction.held()) {
                used.insert(value);
            }
        }
        instructions.retain(|instruction| !matches!(instruction.op, Op::KeepAlive) || !instruction.kept.is_empty());
    }
}
