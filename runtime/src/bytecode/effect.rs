//! What each instruction does to the operand stack.

use classfile::bytecode::{IfOperands, Instruction, InvokeKind};
use classfile::{Constant, ConstantPool, MethodDescriptor};

use crate::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// In slots, of which a `long` or `double` takes two.
    pub popped: u16,
    /// `Void` if it pushes nothing. A return address counts as a reference, as it does for `astore`.
    pub pushed: Kind,
}

/// `None` if the instruction names a constant of the wrong sort, which verified code does not.
///
/// `checkcast` and the returns leave their operand where it is. `dup`, `swap` and their like have no effect here either,
/// since they move values of any kind: see [`StackOp::effect`](classfile::bytecode::StackOp::effect).
pub fn effect(pool: &ConstantPool, instruction: Instruction) -> Option<Effect> {
    use Instruction::*;
    let (popped, pushed) = match instruction {
        Nop | Increment { .. } | Goto(_) | Ret(_) | Return(_) | CheckCast(_) | Stack(_) => (0, Kind::Void),
        Null | New(_) | Jsr(_) => (0, Kind::Reference),
        IntConstant(_) => (0, Kind::Int),
        FloatConstant(_) => (0, Kind::Float),
        LongConstant(_) => (0, Kind::Long),
        DoubleConstant(_) => (0, Kind::Double),
        LoadConstant(index) => (0, constant_kind(pool, index)?),
        Load { kind, .. } => (0, kind.into()),
        Store { kind, .. } => (kind.slots(), Kind::Void),
        ArrayLoad(element) => (2, element.into()),
        ArrayStore(element) => (2 + element.kind().slots(), Kind::Void),
        Binary { op, kind } if op.is_shift() => (kind.slots() + 1, kind.into()),
        Binary { kind, .. } => (2 * kind.slots(), kind.into()),
        Negate(kind) => (kind.slots(), kind.into()),
        Convert { from, to } => (from.slots(), to.into()),
        Compare(comparison) => (2 * comparison.kind().slots(), Kind::Int),
        If { operands: IfOperands::Ints | IfOperands::References, .. } => (2, Kind::Void),
        If { .. } | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, Kind::Void),
        Field { op, index } => {
            let kind = field_kind(pool, index)?;
            let holders = u16::from(!op.is_static());
            if op.is_put() { (holders + kind.slots(), Kind::Void) } else { (holders, kind) }
        }
        Invoke { kind, index } => {
            return call_effect(pool.member_ref(index).ok()?.descriptor.as_bytes(), kind != InvokeKind::Static);
        }
        InvokeDynamic(index) => return call_effect(pool.invoke_dynamic(index).ok()?.descriptor.as_bytes(), false),
        NewArray(_) | NewReferenceArray(_) => (1, Kind::Reference),
        NewMultiArray { dimensions, .. } => (dimensions.into(), Kind::Reference),
        ArrayLength | InstanceOf(_) => (1, Kind::Int),
    };
    Some(Effect { popped, pushed })
}

fn call_effect(descriptor: &[u8], has_receiver: bool) -> Option<Effect> {
    let descriptor = MethodDescriptor::parse(descriptor)?;
    let popped = descriptor.parameter_slots() as u16 + u16::from(has_receiver);
    Some(Effect { popped, pushed: descriptor.result().map_or(Kind::Void, Kind::from) })
}

/// Of the field that the constant at `index` names.
pub fn field_kind(pool: &ConstantPool, index: u16) -> Option<Kind> {
    Some(Kind::of_descriptor(pool.member_ref(index).ok()?.descriptor.as_bytes()))
}

/// Of what `ldc` pushes for the constant at `index`.
pub fn constant_kind(pool: &ConstantPool, index: u16) -> Option<Kind> {
    Some(match pool.get(index).ok()? {
        Constant::Integer(_) => Kind::Int,
        Constant::Float(_) => Kind::Float,
        Constant::Long(_) => Kind::Long,
        Constant::Double(_) => Kind::Double,
        Constant::Dynamic { .. } => Kind::of_descriptor(pool.dynamic(index).ok()?.descriptor.as_bytes()),
        _ => Kind::Reference,
    })
}
