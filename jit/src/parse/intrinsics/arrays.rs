//! Copying and making arrays, and handing parts of them to helpers.

use runtime::method_area::primitive_class;
use runtime::{Kind, MethodId, Object};

use crate::graph::{Binary, Helper, Known, NodeId, Op, Reason, Type};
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

fn shift(kind: Kind) -> i64 {
    kind.size().ilog2().into()
}

/// In elements. The C library copies so few a word or more at a time.
const SHORT_COPY: i32 = 256;

fn mover(kind: Kind) -> Helper {
    match kind {
        Kind::Byte | Kind::Boolean => Helper::MoveBytes,
        Kind::Char => Helper::MoveChars,
        Kind::Int => Helper::MoveInts,
        _ => Helper::MoveOthers,
    }
}

impl Parser<'_> {
    pub(super) fn clone_object(&mut self, original: NodeId) -> NodeId {
        let Some(component) = self.out.known(original).exact_class().and_then(|class| class.component) else {
            return self.clone_by_helper(original);
        };
        // References may tear in a long copy of bytes. A new array needs no write barrier.
        let (length, longest) =
            (self.out.length(original), if component.is_primitive() { i32::MAX } else { SHORT_COPY });
        let (zero, longest, kind) = (self.out.int(0), self.out.int(longest), component.kind());
        let is_long = self.out.less(longest, length);
        let copy = |this: &mut Self| {
            let copy = this.new_array_of(component, length).unwrap_or(original);
            let [target, source] = [copy, original].map(|array| this.element_address(array, zero, kind));
            let bytes = this.bytes_in(length, kind);
            this.safepoint(Op::Helper(mover(kind)), Type::Void, &[target, source, bytes], None);
            copy
        };
        self.either(is_long, 0.01, |this| this.clone_by_helper(original), copy).unwrap_or(original)
    }

    fn clone_by_helper(&mut self, original: NodeId) -> NodeId {
        let copy = self.call_out(Helper::Clone, &[original]);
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
            .then(|| self.safepoint(Op::Helper(Helper::TryNewArray), Type::Ref, &[mirror, length], None))?;
        let has_failed = self.out.is_zero(array);
        self.guard(!has_failed, Reason::Intrinsic);
        Some(array)
    }

    pub(super) fn guarded_length(&mut self, array: NodeId) -> NodeId {
        let is_null = self.out.is_zero(array);
        self.guard(!is_null, Reason::Intrinsic);
        self.out.length(array)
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

    fn element_address(&mut self, array: NodeId, start: NodeId, kind: Kind) -> NodeId {
        let (base, offset) = (self.out.pure(Op::Address, Type::Long, &[array]), self.bytes_in(start, kind));
        let start = self.out.binary(Binary::Add, base, offset);
        self.out.binary_with(Binary::Add, start, Object::ELEMENTS_OFFSET.into())
    }

    fn bytes_in(&mut self, count: NodeId, kind: Kind) -> NodeId {
        let count = self.out.convert(Type::Long, count);
        self.out.binary_with(Binary::Shl, count, shift(kind))
    }

    /// Calls a helper that takes the addresses of `slices`, and then `rest`.
    pub(super) fn call_on_slices(&mut self, helper: Helper, ty: Type, slices: &[Slice], rest: &[NodeId]) -> NodeId {
        self.checkpoint_if_protected();
        let mut inputs: Vec<NodeId> = slices.iter().map(|&slice| self.address_of(slice)).collect();
        inputs.extend(rest);
        let result = self.safepoint(Op::Helper(helper), ty, &inputs, None);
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
            self.call_out(Helper::ArrayCopy, arguments);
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
        self.call_on_slices(mover(kind), Type::Void, &slices, &[bytes])
    }

    /// `ArraysSupport.vectorizedMismatch`, whose arrays and offsets are as for `Unsafe`.
    pub(super) fn mismatch(&mut self, arguments: &[NodeId]) -> Option<NodeId> {
        let &[first, first_offset, second, second_offset, count, shift] = arguments else { return None };
        self.checkpoint_if_protected();
        let bases = [first, second];
        let helper = if self.may_be_outside_heap(&bases) { Helper::MismatchOutside } else { Helper::Mismatch };
        let [first, second] = [(first, first_offset), (second, second_offset)].map(|(array, offset)| {
            let base = self.out.pure(Op::Address, Type::Long, &[array]);
            self.out.binary(Binary::Add, base, offset)
        });
        let inputs = [first, second, count, shift];
        Some(self.access_from(&bases, |this| this.safepoint(Op::Helper(helper), Type::Int, &inputs, None)))
    }

    pub(super) fn crc32c(&mut self, arguments: &[NodeId]) -> Option<NodeId> {
        let &[state, array, start, end] = arguments else { return None };
        self.may_assume(Reason::Intrinsic).then(|| {
            let count = self.out.binary(Binary::Sub, end, start);
            let bytes = Slice { array, stored: Kind::Byte, kind: Kind::Byte, start, count };
            self.call_on_slices(Helper::Crc32c, Type::Int, &[bytes], &[count, state])
        })
    }

    /// One block of a digest, which is sixteen words, into its state.
    pub(super) fn sha(&mut self, helper: Helper, word: Kind, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        let field = method
            .class
            .declared_field(b"state", &[b'[', word.letter()])
            .filter(|_| self.may_assume(Reason::Intrinsic))?;
        let &[digest, bytes, start] = arguments else { return None };
        let [zero, words, count] =
            [0, if helper == Helper::Sha1 { 5 } else { 8 }, 16 * word.size() as i32].map(|value| self.out.int(value));
        let state = Slice { array: self.get_field(digest, field), stored: word, kind: word, start: zero, count: words };
        let block = Slice { array: bytes, stored: Kind::Byte, kind: Kind::Byte, start, count };
        Some(self.call_on_slices(helper, Type::Void, &[state, block], &[]))
    }

    /// The loops of `BigInteger`'s multiplication.
    pub(super) fn big_integer(&mut self, name: &str, arguments: &[NodeId]) -> Option<NodeId> {
        let (kind, zero) = (Kind::Int, self.out.int(0));
        let ints = |array, start, count| Slice { array, stored: kind, kind, start, count };
        let (x, x_ints, y, y_ints, given) = match (name, arguments) {
            _ if !self.may_assume(Reason::Intrinsic) => return None,
            ("implMultiplyToLen", &[x, x_ints, y, y_ints, product]) => (x, x_ints, y, y_ints, product),
            ("implSquareToLen", &[x, x_ints, product, length]) => {
                let doubled = self.out.binary_with(Binary::Shl, x_ints, 1);
                let is_exact = self.out.equal(length, doubled);
                self.guard(is_exact, Reason::Intrinsic);
                (x, x_ints, x, x_ints, product)
            }
            ("implMontgomeryMultiply", &[x, y, modulus, count, inverse, product])
            | ("implMontgomerySquare", &[x @ y, modulus, count, inverse, product]) => {
                // The JDK has checked that the count is even and positive.
                let slices = [product, x, y, modulus].map(|array| ints(array, zero, count));
                self.call_on_slices(Helper::MultiplyModulo, Type::Void, &slices, &[count, inverse]);
                return Some(product);
            }
            ("implMulAdd", &[sum, source, after, count, factor]) => {
                let length = self.guarded_length(sum);
                let start =
                    [after, count].into_iter().fold(length, |rest, part| self.out.binary(Binary::Sub, rest, part));
                let slices = [ints(sum, start, count), ints(source, zero, count)];
                return Some(self.call_on_slices(Helper::MultiplyAdd, Type::Int, &slices, &[count, factor]));
            }
            _ => return None,
        };
        let (count, is_null) = (self.out.binary(Binary::Add, x_ints, y_ints), self.out.is_zero(given));
        let room = self.either(is_null, 0.5, |this| this.out.int(-1), |this| this.out.length(given))?;
        let is_short = self.out.less(room, count);
        let make = |this: &mut Self| this.new_array_of(primitive_class(kind), count).unwrap_or(given);
        let product = self.either(is_short, 0.5, make, |_| given)?;
        let slices = [ints(product, zero, count), ints(x, zero, x_ints), ints(y, zero, y_ints)];
        self.call_on_slices(Helper::Multiply, Type::Void, &slices, &[x_ints, y_ints]);
        Some(product)
    }
}
