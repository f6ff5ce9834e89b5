//! `Math`, and the boxes.

use std::sync::atomic::Ordering::Acquire;

use runtime::Reference;

use super::table::{Call, intrinsics};
use crate::graph::Binary::{Max, Min, MultiplyHigh, RotateLeft};
use crate::graph::Unary::*;
use crate::graph::{Binary, BoxCache, Known, NodeId, Note, Op, Type, Unary};
use crate::parse::Parser;
use crate::{classes, cpu};

intrinsics! {
    "java/lang/Math" | "java/lang/StrictMath" {
        "abs" "(I)I" => unary(Abs),
        "abs" "(J)J" => unary(Abs),
        "abs" "(F)F" => unary(Abs),
        "abs" "(D)D" => unary(Abs),
        "min" "(II)I" => binary(Min),
        "min" "(JJ)J" => binary(Min),
        "min" "(FF)F" => binary(Min),
        "min" "(DD)D" => binary(Min),
        "max" "(II)I" => binary(Max),
        "max" "(JJ)J" => binary(Max),
        "max" "(FF)F" => binary(Max),
        "max" "(DD)D" => binary(Max),
        "multiplyHigh" "(JJ)J" => binary(MultiplyHigh),
        "sqrt" "(D)D" => unary(Sqrt),
        "floor" "(D)D" => round(Floor),
        "ceil" "(D)D" => round(Ceil),
        "rint" "(D)D" => round(Rint),
        "fma" "(FFF)F" => fused_multiply_add,
        "fma" "(DDD)D" => fused_multiply_add,
        "pow" "(DD)D" => power,
    }
    "java/lang/Math" {
        "sin" "(D)D" => library_function,
        "cos" "(D)D" => library_function,
        "tan" "(D)D" => library_function,
        "exp" "(D)D" => library_function,
        "log" "(D)D" => library_function,
        "log10" "(D)D" => library_function,
    }
    // Later releases have these in Java, which is inlined like any other.
    "java/lang/StrictMath" [17] {
        "sin" "(D)D" => library_function,
        "cos" "(D)D" => library_function,
        "tan" "(D)D" => library_function,
        "asin" "(D)D" => library_function,
        "acos" "(D)D" => library_function,
        "atan" "(D)D" => library_function,
        "atan2" "(DD)D" => library_function,
        "sinh" "(D)D" => library_function,
        "cosh" "(D)D" => library_function,
        "tanh" "(D)D" => library_function,
        "log" "(D)D" => library_function,
        "log10" "(D)D" => library_function,
        "log1p" "(D)D" => library_function,
        "expm1" "(D)D" => library_function,
        "IEEEremainder" "(DD)D" => library_function,
    }
    "java/lang/Integer" {
        "bitCount" "(I)I" => count_bits(BitCount),
        "numberOfLeadingZeros" "(I)I" => count_bits(LeadingZeros),
        "numberOfTrailingZeros" "(I)I" => count_bits(TrailingZeros),
        "reverseBytes" "(I)I" => unary(ReverseBytes),
        "rotateLeft" "(II)I" => binary(RotateLeft),
        "rotateRight" "(II)I" => rotate_right,
        "valueOf" "(I)Ljava/lang/Integer;" => box_integer("java/lang/Integer$IntegerCache", "[Ljava/lang/Integer;"),
    }
    "java/lang/Long" {
        "bitCount" "(J)I" => count_bits(BitCount),
        "numberOfLeadingZeros" "(J)I" => count_bits(LeadingZeros),
        "numberOfTrailingZeros" "(J)I" => count_bits(TrailingZeros),
        "reverseBytes" "(J)J" => unary(ReverseBytes),
        "rotateLeft" "(JI)J" => binary(RotateLeft),
        "rotateRight" "(JI)J" => rotate_right,
        "valueOf" "(J)Ljava/lang/Long;" => box_integer("java/lang/Long$LongCache", "[Ljava/lang/Long;"),
    }
    "java/lang/Float" {
        "floatToRawIntBits" "(F)I" => unary(Reinterpret),
        "intBitsToFloat" "(I)F" => unary(Reinterpret),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" "(D)J" => unary(Reinterpret),
        "longBitsToDouble" "(J)D" => unary(Reinterpret),
    }
}

impl Parser<'_> {
    /// The method is just this operation on its arguments.
    fn one_node(&mut self, call: Call, op: Op) -> Option<NodeId> {
        Some(self.out.pure(op, Type::of(call.method.result), call.arguments))
    }

    fn unary(&mut self, call: Call, op: Unary) -> Option<NodeId> {
        self.one_node(call, Op::Unary(op))
    }

    fn binary(&mut self, call: Call, op: Binary) -> Option<NodeId> {
        self.one_node(call, Op::Binary(op))
    }

    fn round(&mut self, call: Call, op: Unary) -> Option<NodeId> {
        if cpu::has_rounding() { self.unary(call, op) } else { None }
    }

    fn count_bits(&mut self, call: Call, op: Unary) -> Option<NodeId> {
        if cpu::has_bit_counts() { self.unary(call, op) } else { None }
    }

    fn fused_multiply_add(&mut self, call: Call) -> Option<NodeId> {
        if cpu::has_multiply_add() { self.one_node(call, Op::MultiplyAdd) } else { None }
    }

    fn rotate_right(&mut self, call: Call) -> Option<NodeId> {
        let [value, count] = call.unpack();
        let count = self.out.unary(Negate, count);
        Some(self.out.binary(RotateLeft, value, count))
    }

    fn power(&mut self, call: Call) -> Option<NodeId> {
        let [base, exponent] = call.unpack();
        if self.out.graph.constant(exponent) == Some(2f64.to_bits() as i64) {
            return Some(self.out.binary(Binary::Mul, base, base));
        }
        self.library_function(call)
    }

    /// The functions behind these native methods use neither JNI nor any state, so they are called as they are.
    fn library_function(&mut self, call: Call) -> Option<NodeId> {
        let address = call.method.library_function.load(Acquire);
        if address == 0 {
            return None;
        }
        let function = self.out.long(address as i64);
        // For the `JNIEnv` and the class.
        let unused = self.out.long(0);
        Some(self.out.pure(Op::Function, Type::Double, &[&[function, unused, unused], call.arguments].concat()))
    }

    /// One node, which escape analysis can remove. The shared boxes are in the field `cache` of the class `holder`.
    fn box_integer(&mut self, call: Call, holder: &str, descriptor: &str) -> Option<NodeId> {
        let [value] = call.unpack();
        let class = call.method.class;
        let holder = class.loader.find_loaded(holder.as_bytes()).filter(|holder| holder.is_initialized())?;
        let cache = holder.declared_field(b"cache", descriptor.as_bytes())?.get_static().get::<Reference>()?;
        let field = classes::instance_fields(class).next()?;
        self.note(Note::Allocates(class));
        let state = self.checkpoint_if_protected();
        let boxed = self.safepoint(
            Op::Box(BoxCache { class, cache: cache.fix_address(), length: cache.length() as u32 }),
            Type::Ref,
            &[value],
            state,
        );
        self.out.graph[boxed].known = Known::exactly(class);
        self.final_values.insert((boxed, field.offset), value);
        Some(boxed)
    }
}
