//! What each instruction does to the depth of the operand stack, for analyses that follow values through it.

use classfile::bytecode::{IfOperands, Instruction, InvokeKind};
use classfile::{Constant, ConstantPool, MethodDescriptor};

use crate::Kind;

/// How many slots an instruction pops and pushes. A cast does neither, so that it leaves its operand's source.
pub fn effect(pool: &ConstantPool, instruction: Instruction) -> Option<(u16, u16)> {
    use Instruction::*;
    let call = |descriptor: &[u8], receivers: u16| {
        let descriptor = MethodDescriptor::parse(descriptor)?;
        Some((receivers + descriptor.parameter_slots() as u16, descriptor.result().map_or(0, |it| it.kind().slots())))
    };
    Some(match instruction {
        Nop | Increment { .. } | Goto(_) | Ret(_) | Return(_) | CheckCast(_) | Stack(_) => (0, 0),
        Null | IntConstant(_) | FloatConstant(_) | New(_) | Jsr(_) => (0, 1),
        LongConstant(_) | DoubleConstant(_) => (0, 2),
        LoadConstant(index) => match pool.get(index).ok()? {
            Constant::Long(_) | Constant::Double(_) => (0, 2),
            Constant::Dynamic { .. } => {
                (0, Kind::of_descriptor(pool.dynamic(index).ok()?.descriptor.as_bytes()).slots())
            }
            _ => (0, 1),
        },
        Load { kind, .. } => (0, kind.slots()),
        Store { kind, .. } => (kind.slots(), 0),
        ArrayLoad(element) => (2, element.kind().slots()),
        ArrayStore(element) => (2 + element.kind().slots(), 0),
        Binary { op, kind } => (kind.slots() + if op.is_shift() { 1 } else { kind.slots() }, kind.slots()),
        Negate(kind) => (kind.slots(), kind.slots()),
        Convert { from, to } => (from.slots(), to.kind().slots()),
        Compare(comparison) => (2 * comparison.kind().slots(), 1),
        If { operands: IfOperands::Ints | IfOperands::References, .. } => (2, 0),
        If { .. } | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, 0),
        Field { op, index } => {
            let size = Kind::of_descriptor(pool.member_ref(index).ok()?.descriptor.as_bytes()).slots();
            let holders = u16::from(!op.is_static());
            if op.is_put() { (holders + size, 0) } else { (holders, size) }
        }
        Invoke { kind, index } => {
            call(pool.member_ref(index).ok()?.descriptor.as_bytes(), (kind != InvokeKind::Static).into())?
        }
        InvokeDynamic(index) => call(pool.invoke_dynamic(index).ok()?.descriptor.as_bytes(), 0)?,
        NewArray(_) | NewReferenceArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
        NewMultiArray { dimensions, .. } => (dimensions.into(), 1),
    })
}
