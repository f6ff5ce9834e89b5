//! What an instruction with a symbolic reference does to the operand stack, which its descriptor tells.

use classfile::bytecode::{Instruction, InvokeKind};
use classfile::{Constant, ConstantPool, MethodDescriptor};
use runtime::Kind;

const VERIFIED: &str = "the code has been verified";

pub(crate) fn field_kind(pool: &ConstantPool, index: u16) -> Kind {
    Kind::of_descriptor(pool.member_ref(index).expect(VERIFIED).descriptor.as_bytes())
}

pub(crate) fn constant_kind(pool: &ConstantPool, index: u16) -> Kind {
    match pool.get(index).expect(VERIFIED) {
        Constant::Integer(_) => Kind::Int,
        Constant::Float(_) => Kind::Float,
        Constant::Long(_) => Kind::Long,
        Constant::Double(_) => Kind::Double,
        Constant::Dynamic { .. } => Kind::of_descriptor(pool.dynamic(index).expect(VERIFIED).descriptor.as_bytes()),
        _ => Kind::Reference,
    }
}

/// The slots that an invoke instruction pops, and its result.
pub(crate) fn call_shape(pool: &ConstantPool, instruction: Instruction) -> (u16, Kind) {
    let (descriptor, has_receiver) = match instruction {
        Instruction::Invoke { kind, index } => {
            (pool.member_ref(index).expect(VERIFIED).descriptor, kind != InvokeKind::Static)
        }
        Instruction::InvokeDynamic(index) => (pool.invoke_dynamic(index).expect(VERIFIED).descriptor, false),
        _ => unreachable!("{instruction:?} is no call"),
    };
    let descriptor = MethodDescriptor::parse(descriptor.as_bytes()).expect(VERIFIED);
    (descriptor.parameter_slots() as u16 + u16::from(has_receiver), descriptor.result().map_or(Kind::Void, Kind::from))
}
