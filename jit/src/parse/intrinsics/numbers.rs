//! `Math`, and the bit operations of the boxes.

use std::sync::atomic::Ordering::Acquire;

use runtime::{Kind, MethodId, Reference};

use crate::graph::{Binary, BoxCache, Known, NodeId, Note, Op, Type, Unary};
use crate::parse::Parser;
use crate::{classes, cpu};

impl Parser<'_> {
    pub(super) fn math(&mut self, name: &str, arguments: &[NodeId]) -> Option<NodeId> {
        let op = match name {
            "sqrt" => Op::Unary(Unary::Sqrt),
            "abs" => Op::Unary(Unary::Abs),
            "floor" if cpu::has_rounding() => Op::Unary(Unary::Floor),
            "ceil" if cpu::has_rounding() => Op::Unary(Unary::Ceil),
            "rint" if cpu::has_rounding() => Op::Unary(Unary::Rint),
            "fma" if cpu::has_multiply_add() => Op::MultiplyAdd,
            "pow" if self.out.graph.constant(arguments[1]) == Some(2f64.to_bits() as i64) => {
                return Some(self.out.binary(Binary::Mul, arguments[0], arguments[0]));
            }
            "min" => Op::Binary(Binary::Min),
            "max" => Op::Binary(Binary::Max),
            "multiplyHigh" => Op::Binary(Binary::MultiplyHigh),
            _ => return None,
        };
        Some(self.out.pure(op, self.out.ty(arguments[0]), arguments))
    }

    /// The functions behind these native methods use neither JNI nor any state, so they are called as they are.
    pub(super) fn library_math(&mut self, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        let function = Some(method.library_function.load(Acquire)).filter(|&function| function != 0)?;
        let (function, unused) = (self.out.long(function as i64), self.out.long(0));
        Some(self.out.pure(Op::Function, Type::Double, &[&[function, unused, unused], arguments].concat()))
    }

    /// `Integer.valueOf` and `Long.valueOf`, as one node that escape analysis can remove.
    pub(super) fn box_integer(&mut self, method: MethodId, value: NodeId) -> Option<NodeId> {
        let (class, kind) = (method.class, method.argument_kinds()[0]);
        let (holder, descriptor) = match kind {
            Kind::Int => ("java/lang/Integer$IntegerCache", "[Ljava/lang/Integer;"),
            Kind::Long => ("java/lang/Long$LongCache", "[Ljava/lang/Long;"),
            _ => return None,
        };
        let holder = class.loader.find_loaded(holder.as_bytes()).filter(|holder| holder.is_initialized())?;
        let cache = holder.declared_field(b"cache", descriptor.as_bytes())?.get_static().get::<Reference>()?;
        let field = classes::instance_fields(class).next()?;
        self.note(Note::Allocates(class));
        let state = self.checkpoint_if_protected();
        let boxed = self.safepoint(
            Op::Box(BoxCache { class, cache: cache.unrooted(), length: cache.length() as u32 }),
            Type::Ref,
            &[value],
            state,
        );
        self.out.graph[boxed].known = Known::exactly(class);
        self.final_values.insert((boxed, field.offset), value);
        Some(boxed)
    }

    pub(super) fn bits(&mut self, name: &str, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        let op = match name {
            "bitCount" => Unary::BitCount,
            "numberOfLeadingZeros" => Unary::LeadingZeros,
            "numberOfTrailingZeros" => Unary::TrailingZeros,
            "reverseBytes" => Unary::ReverseBytes,
            "floatToRawIntBits" | "intBitsToFloat" | "doubleToRawLongBits" | "longBitsToDouble" => Unary::Reinterpret,
            "rotateLeft" => return Some(self.out.binary(Binary::RotateLeft, arguments[0], arguments[1])),
            "rotateRight" => {
                let count = self.out.unary(Unary::Negate, arguments[1]);
                return Some(self.out.binary(Binary::RotateLeft, arguments[0], count));
            }
            _ => return None,
        };
        Some(self.out.pure(Op::Unary(op), Type::of(method.result), arguments))
    }
}
