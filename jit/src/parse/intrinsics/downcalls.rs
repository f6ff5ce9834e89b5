//! Calls of C functions through `java.lang.foreign`.
//!
//! The JDK breaks the arguments into primitives, and passes them to `MethodHandle.linkToNative` with an entry point that
//! says where each goes. If that is a constant and they all go in registers, compiled code puts them there itself.

use runtime::{Body, ForeignPlace, Kind, MethodId, known, vm};

use super::table::Call;
use crate::graph::{Binary, Helper, NodeId, Op, Type, Unary};
use crate::parse::Parser;
use crate::x86_64::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};

/// It takes any descriptor, so no table can list it.
pub(super) fn is_link_to_native(method: MethodId) -> bool {
    method.body() == Body::Native && known::METHOD_HANDLE.is(method.class) && method.name() == "linkToNative"
}

impl Parser<'_> {
    pub(super) fn downcall(&mut self, call: Call) -> Option<NodeId> {
        let (&entry_point, arguments) = call.arguments.split_last()?;
        let downcall = vm().natives.simple_downcall(self.out.graph.object(entry_point)?)?;
        // A reference is an array on the heap, which C is to get an address in.
        if arguments.iter().any(|&argument| self.out.ty(argument) == Type::Ref) {
            return None;
        }
        let mut integers = [self.out.long(0); INTEGER_ARGUMENTS.len()];
        let mut floats = [self.out.constant(Type::Double, 0); FLOAT_ARGUMENTS as usize];
        let mut function = None;
        for (&place, &argument) in downcall.arguments.iter().zip(arguments) {
            match place {
                ForeignPlace::Function => function = Some(argument),
                ForeignPlace::Integer(number) => integers[number] = self.in_register(Type::Long, argument),
                ForeignPlace::Float(number) => floats[number] = self.in_register(Type::Double, argument),
                ForeignPlace::FloatCount => {}
            }
        }
        let inputs = [&integers[..], &floats, &[function?]].concat();
        let helper = if downcall.returns_in_float_register { Helper::CallCForDouble } else { Helper::CallC };
        // The function may use JNI, and so may throw.
        let register = self.call_out(helper, &inputs);
        Some(self.out_of_register(call.method.result, register))
    }

    /// The bits of `value` as those of a whole register, which is a `long` or a `double`.
    fn in_register(&mut self, register: Type, value: NodeId) -> NodeId {
        let word = match self.out.ty(value) {
            Type::Int => self.out.convert(Type::Long, value),
            Type::Float => {
                let bits = self.reinterpret(Type::Int, value);
                self.out.convert(Type::Long, bits)
            }
            _ => value,
        };
        self.reinterpret(register, word)
    }

    fn out_of_register(&mut self, kind: Kind, register: NodeId) -> NodeId {
        let ty = Type::of(kind);
        if kind == Kind::Void {
            return self.out.dead();
        }
        if ty.is_wide() {
            return self.reinterpret(ty, register);
        }
        let word = self.reinterpret(Type::Long, register);
        let bits = self.out.convert(Type::Int, word);
        match kind {
            Kind::Float => self.reinterpret(ty, bits),
            Kind::Boolean => {
                let byte = self.out.binary_with(Binary::And, bits, 0xff);
                let is_false = self.out.is_zero(byte);
                self.out.value_of(!is_false)
            }
            _ => self.out.narrow(kind, bits),
        }
    }

    fn reinterpret(&mut self, ty: Type, value: NodeId) -> NodeId {
        if self.out.ty(value) == ty { value } else { self.out.pure(Op::Unary(Unary::Reinterpret), ty, &[value]) }
    }
}
