//! Copying and making arrays, and the loops over the bytes of strings.

use runtime::{Kind, Object};

use crate::code::Helper;
use crate::graph::{Access, Binary, Known, NodeId, Op, Reason, Relation, Type};
use crate::parse::Parser;

/// Some elements of an array, of which `array` may be a `byte[]` whatever `kind` is.
#[derive(Clone, Copy)]
struct Slice {
    array: NodeId,
    /// The kinds of the array's own elements, and of those that `start` and `count` count.
    stored: Kind,
    kind: Kind,
    start: NodeId,
    count: NodeId,
}

fn shift(kind: Kind) -> i64 {
    kind.size().ilog2().into()
}

impl Parser<'_> {
    pub(super) fn clone_object(&mut self, original: NodeId) -> NodeId {
        let copy = self.call_out(Op::Helper(Helper::Clone), Type::Ref, &[original]);
        self.out.graph[copy].known = self.out.known(original).and(Known::NON_NULL);
        copy
    }

    pub(super) fn new_array_by_mirror(&mut self, mirror: NodeId, length: NodeId) -> Option<NodeId> {
        if let Some(component) = self.constant_class(mirror) {
            return component.existing_array_class().and_then(|_| self.new_array_of(component, length));
        }
        // Whatever is amiss, the native method says so.
        let array = self
            .may_assume(Reason::Intrinsic)
            .then(|| self.out.append(Op::Helper(Helper::TryNewArray), Type::Ref, &[mirror, length], None))?;
        let has_failed = self.out.is_zero(array);
        self.guard(!has_failed, Reason::Intrinsic);
        Some(array)
    }

    /// Guards that the slice lies in its array, and gives its address.
    fn address_of(&mut self, Slice { array, stored, kind, start, count }: Slice) -> NodeId {
        let is_null = self.out.is_zero(array);
        self.guard(!is_null, Reason::Intrinsic);
        let length = self.out.length(array);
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
        let (base, offset) = (self.out.pure(Op::Address, Type::Long, &[array]), self.bytes_in(start, kind));
        let start = self.out.binary(Binary::Add, base, offset);
        self.out.binary_with(Binary::Add, start, Object::ELEMENTS_OFFSET.into())
    }

    fn bytes_in(&mut self, count: NodeId, kind: Kind) -> NodeId {
        let count = self.out.convert(Type::Long, count);
        self.out.binary_with(Binary::Shl, count, shift(kind))
    }

    /// Calls a helper that takes the addresses of `slices`, and then `rest`.
    fn call_on_slices(&mut self, helper: Helper, ty: Type, slices: &[Slice], rest: &[NodeId]) -> NodeId {
        self.checkpoint_if_protected();
        let mut inputs: Vec<NodeId> = slices.iter().map(|&slice| self.address_of(slice)).collect();
        inputs.extend(rest);
        let result = self.out.append(Op::Helper(helper), ty, &inputs, None);
        if matches!(helper.effect(), crate::graph::Effect::Writes(_)) {
            self.stored_into(slices[0].array);
        }
        if ty == Type::Void { self.out.dead() } else { result }
    }

    pub(super) fn array_copy(&mut self, arguments: &[NodeId]) -> NodeId {
        let &[source, from, target, to, count] = arguments else { unreachable!("arraycopy takes five arguments") };
        let primitives = |array| {
            self.out
                .known(array)
                .class
                .filter(|class| class.component.is_some_and(|component| component.is_primitive()))
        };
        let Some(class) = primitives(source).or(primitives(target)).filter(|_| self.may_assume(Reason::Intrinsic))
        else {
            self.call_out(Op::Helper(Helper::ArrayCopy), Type::Void, arguments);
            return self.out.dead();
        };
        for array in [source, target] {
            let fits = self.out.instance_of(array, class, crate::graph::Nulls::Pass);
            self.guard(fits, Reason::Intrinsic);
        }
        let kind = class.element_kind();
        let slices =
            [(target, to), (source, from)].map(|(array, start)| Slice { array, stored: kind, kind, start, count });
        let bytes = self.bytes_in(count, kind);
        let helper = match kind {
            Kind::Byte | Kind::Boolean => Helper::MoveBytes,
            Kind::Char => Helper::MoveChars,
            _ => Helper::MoveOthers,
        };
        self.call_on_slices(helper, Type::Void, &slices, &[bytes])
    }

    /// The address of a `char` in a `byte[]`.
    fn char_in_bytes(&mut self, array: NodeId, index: NodeId) -> (Access, [NodeId; 2]) {
        let is_null = self.out.is_zero(array);
        self.guard(!is_null, Reason::Intrinsic);
        let bytes = self.out.length(array);
        let length = self.out.binary_with(Binary::Shr, bytes, 1);
        let is_inside = self.out.compare(Relation::Below, index, length);
        self.guard(is_inside, Reason::Intrinsic);
        (Access { kind: Kind::Char, ..Access::element(Kind::Byte) }, [array, index])
    }

    pub(super) fn string_method(&mut self, class: &str, name: &str, arguments: &[NodeId]) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let bytes = |array, start, count| Slice { array, stored: Kind::Byte, kind: Kind::Byte, start, count };
        let is_utf16 = class.ends_with("UTF16");
        Some(match (name, arguments) {
            ("getChar", &[array, index]) if is_utf16 => {
                let (access, address) = self.char_in_bytes(array, index);
                self.out.load(access, &address, Known::ANY)
            }
            ("putChar", &[array, index, value]) if is_utf16 => {
                let ((access, address), value) = (self.char_in_bytes(array, index), self.out.narrow(Kind::Char, value));
                self.store(access, &address, value);
                self.out.dead()
            }
            // JDK 21's callers ask this instead. Where there are negatives, it may answer too low.
            ("countPositives", &[_, _, count]) => {
                let has_negatives = self.string_method(class, "hasNegatives", arguments)?;
                let mask = self.out.binary_with(Binary::Add, has_negatives, -1);
                self.out.binary(Binary::And, count, mask)
            }
            ("hasNegatives", &[array, start, count]) => {
                let answer =
                    self.call_on_slices(Helper::HasNegatives, Type::Int, &[bytes(array, start, count)], &[count]);
                self.out.graph[answer].known = Known::CONDITION;
                answer
            }
            _ => return None,
        })
    }
}
