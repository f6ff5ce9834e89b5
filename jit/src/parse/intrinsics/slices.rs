//! Handing parts of arrays to helpers, which take addresses and check nothing.

use runtime::{Kind, Object};

use crate::graph::{Binary, Effect, Helper, NodeId, Op, Reason, Type};
use crate::parse::Parser;

/// Some elements of an array, of which `array` may be a `byte[]` whatever `kind` is.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub array: NodeId,
    /// The kinds of the array's own elements, and of those that `start` and `count` count.
    pub stored: Kind,
    pub kind: Kind,
    pub start: NodeId,
    pub count: NodeId,
}

impl Slice {
    /// Of an array whose own elements are of this kind.
    pub fn of(kind: Kind, array: NodeId, start: NodeId, count: NodeId) -> Slice {
        Slice { array, stored: kind, kind, start, count }
    }
}

fn shift(kind: Kind) -> i64 {
    kind.size().ilog2().into()
}

impl Parser<'_> {
    pub(super) fn guarded_length(&mut self, array: NodeId) -> NodeId {
        let is_null = self.out.is_zero(array);
        self.guard(!is_null, Reason::Intrinsic);
        self.out.length(array)
    }

    /// The first `count` elements of an array.
    pub(super) fn first_elements(&mut self, kind: Kind, array: NodeId, count: i32) -> Slice {
        Slice::of(kind, array, self.out.int(0), self.out.int(count))
    }

    /// Guards that the slice lies in its array, and gives its address.
    fn address_of(&mut self, Slice { array, stored, kind, start, count }: Slice) -> NodeId {
        let length = self.guarded_length(array);
        let length = self.out.binary_with(Binary::Shr, length, shift(kind) - shift(stored));
        // None of these is negative if the slice fits, and the last cannot wrap around unless an earlier one is.
        let room = self.out.binary(Binary::Sub, length, start);
        let spare = self.out.binary(Binary::Sub, room, count);
        let doubtful: Vec<_> =
            [start, count, room, spare].into_iter().filter(|&value| self.out.known(value).min < 0).collect();
        if let Some(signs) = doubtful.into_iter().reduce(|signs, value| self.out.binary(Binary::Or, signs, value)) {
            let is_outside = self.out.is_negative(signs);
            self.guard(!is_outside, Reason::Intrinsic);
        }
        self.element_address(array, start, kind)
    }

    pub(super) fn element_address(&mut self, array: NodeId, start: NodeId, kind: Kind) -> NodeId {
        let base = self.out.pure(Op::Address, Type::Long, &[array]);
        let offset = self.bytes_in(start, kind);
        let start = self.out.binary(Binary::Add, base, offset);
        self.out.binary_with(Binary::Add, start, Object::ELEMENTS_OFFSET.into())
    }

    /// The address that a base and an offset of `Unsafe`'s stand for.
    pub(super) fn unsafe_address(&mut self, base: NodeId, offset: NodeId) -> NodeId {
        let start = self.out.pure(Op::Address, Type::Long, &[base]);
        self.out.binary(Binary::Add, start, offset)
    }

    pub(super) fn bytes_in(&mut self, count: NodeId, kind: Kind) -> NodeId {
        let count = self.out.convert(Type::Long, count);
        self.out.binary_with(Binary::Shl, count, shift(kind))
    }

    /// Calls a helper that takes the addresses of `slices`, and then `rest`. Only the first slice may be written.
    pub(super) fn call_on_slices(&mut self, helper: Helper, slices: &[Slice], rest: &[NodeId]) -> NodeId {
        self.checkpoint_if_protected();
        let mut inputs: Vec<NodeId> = slices.iter().map(|&slice| self.address_of(slice)).collect();
        inputs.extend(rest);
        let result = self.safepoint(Op::Helper(helper), helper.result(), &inputs, None);
        if matches!(helper.effect(), Effect::Writes(_)) {
            self.stored_into(slices[0].array);
        }
        if helper.result() == Type::Void { self.out.dead() } else { result }
    }
}
