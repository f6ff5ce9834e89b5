//! The loops of `BigInteger`'s multiplication.

use runtime::Kind;
use runtime::method_area::primitive_class;

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::graph::{Binary, Helper, NodeId, Reason};
use crate::parse::Parser;

intrinsics! {
    "java/math/BigInteger" {
        "implMultiplyToLen" "([II[II[I)[I" => multiply_to_length,
        "implSquareToLen" "([II[II)[I" => square_to_length,
        "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => montgomery_product,
        "implMontgomerySquare" "([I[IIJ[I)[I" => montgomery_product,
        "implMulAdd" "([I[IIII)I" => multiply_and_add,
    }
}

impl Parser<'_> {
    /// The first `count` elements of an `int[]`.
    fn magnitude(&mut self, array: NodeId, count: NodeId) -> Slice {
        Slice::of(Kind::Int, array, self.out.int(0), count)
    }

    fn multiply_to_length(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [x, x_ints, y, y_ints, product] = call.unpack();
        let (x, y) = (self.magnitude(x, x_ints), self.magnitude(y, y_ints));
        self.multiply_magnitudes(x, y, product)
    }

    fn square_to_length(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [x, x_ints, product, length] = call.unpack();
        let x = self.magnitude(x, x_ints);
        let doubled = self.out.binary_with(Binary::Shl, x_ints, 1);
        let is_exact = self.out.equal(length, doubled);
        self.guard(is_exact, Reason::Intrinsic);
        self.multiply_magnitudes(x, x, product)
    }

    /// The product goes in `given`, or in a new array if that is null or too short.
    fn multiply_magnitudes(&mut self, x: Slice, y: Slice, given: NodeId) -> Option<NodeId> {
        let count = self.out.binary(Binary::Add, x.count, y.count);
        let is_null = self.out.is_zero(given);
        let room = self.either(is_null, 0.5, |this| this.out.int(-1), |this| this.out.length(given))?;
        let is_short = self.out.less(room, count);
        let make = |this: &mut Self| this.new_array_of(primitive_class(Kind::Int), count).unwrap_or(given);
        let product = self.either(is_short, 0.5, make, |_| given)?;
        let slices = [self.magnitude(product, count), x, y];
        self.call_on_slices(Helper::Multiply, &slices, &[x.count, y.count]);
        Some(product)
    }

    fn montgomery_product(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [x, y, modulus, count, inverse, product] = match *call.arguments {
            [x, modulus, count, inverse, product] => [x, x, modulus, count, inverse, product],
            _ => call.unpack(),
        };
        // The JDK has checked that the count is even and positive.
        let slices = [product, x, y, modulus].map(|array| self.magnitude(array, count));
        self.call_on_slices(Helper::MultiplyModulo, &slices, &[count, inverse]);
        Some(product)
    }

    fn multiply_and_add(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [sum, source, from_end, count, factor] = call.unpack();
        let source = self.magnitude(source, count);
        let length = self.guarded_length(sum);
        let end = self.out.binary(Binary::Sub, length, from_end);
        let start = self.out.binary(Binary::Sub, end, count);
        let slices = [Slice::of(Kind::Int, sum, start, count), source];
        Some(self.call_on_slices(Helper::MultiplyAdd, &slices, &[count, factor]))
    }
}
