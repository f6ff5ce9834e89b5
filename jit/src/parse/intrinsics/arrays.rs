//! Making, copying and comparing arrays, and checking indices.

use runtime::{ClassId, Kind};

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::graph::{Binary, Helper, Known, NodeId, Nulls, Op, Reason, Relation, Type};
use crate::parse::Parser;

intrinsics! {
    "java/lang/Object" {
        "clone" "()Ljava/lang/Object;" => clone_object,
    }
    "java/lang/System" {
        "arraycopy" "(Ljava/lang/Object;ILjava/lang/Object;II)V" => array_copy,
    }
    "java/lang/reflect/Array" {
        "newArray" "(Ljava/lang/Class;I)Ljava/lang/Object;" => new_array_by_mirror,
    }
    "jdk/internal/util/ArraysSupport" {
        "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => mismatch,
    }
    "jdk/internal/util/Preconditions" {
        "checkIndex" "(IILjava/util/function/BiFunction;)I" => check_index_by_guard,
        "checkIndex" "(JJLjava/util/function/BiFunction;)J" => check_index_by_guard,
    }
    "java/lang/String" {
        "checkIndex" "(II)V" => check_index_by_guard,
    }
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
    fn clone_object(&mut self, call: Call) -> Option<NodeId> {
        let [original] = call.unpack();
        let Some(component) = self.out.known(original).exact_class().and_then(|class| class.component) else {
            return Some(self.clone_by_helper(original));
        };
        let kind = component.kind();
        let length = self.out.length(original);
        let zero = self.out.int(0);
        // References may tear in a long copy of bytes. A new array needs no write barrier.
        let longest = self.out.int(if component.is_primitive() { i32::MAX } else { SHORT_COPY });
        let is_long = self.out.less(longest, length);
        let copy = |this: &mut Self| {
            let copy = this.new_array_of(component, length).unwrap_or(original);
            let [target, source] = [copy, original].map(|array| this.element_address(array, zero, kind));
            let bytes = this.bytes_in(length, kind);
            this.safepoint(Op::Helper(mover(kind)), Type::Void, &[target, source, bytes], None);
            copy
        };
        Some(self.either(is_long, 0.01, |this| this.clone_by_helper(original), copy).unwrap_or(original))
    }

    fn clone_by_helper(&mut self, original: NodeId) -> NodeId {
        let copy = self.call_out(Helper::Clone, &[original]);
        self.out.graph[copy].known = self.out.known(original).and(Known::NON_NULL);
        copy
    }

    fn new_array_by_mirror(&mut self, call: Call) -> Option<NodeId> {
        let [mirror, length] = call.unpack();
        if let Some(component) = self.constant_class(mirror) {
            component.existing_array_class()?;
            return self.new_array_of(component, length);
        }
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        // Whatever is amiss, the native method says so.
        let array = self.safepoint(Op::Helper(Helper::TryNewArray), Type::Ref, &[mirror, length], None);
        let has_failed = self.out.is_zero(array);
        self.guard(!has_failed, Reason::Intrinsic);
        Some(array)
    }

    fn array_copy(&mut self, call: Call) -> Option<NodeId> {
        let [source, from, target, to, count] = call.unpack();
        let class = match self.array_class(source).or(self.array_class(target)) {
            Some(class) if self.may_assume(Reason::Intrinsic) => class,
            _ => return Some(self.copy_by_helper(call)),
        };
        if class.element_kind() == Kind::Reference {
            return Some(self.copy_references(call));
        }
        for array in [source, target] {
            let fits = self.out.instance_of(array, class, Nulls::Pass);
            self.guard(fits, Reason::Intrinsic);
        }
        let kind = class.element_kind();
        let slices = [Slice::of(kind, target, to, count), Slice::of(kind, source, from, count)];
        let bytes = self.bytes_in(count, kind);
        Some(self.call_on_slices(mover(kind), &slices, &[bytes]))
    }

    /// One of the arrays is known to hold references. A short copy between two of one class needs no more checks.
    fn copy_references(&mut self, call: Call) -> NodeId {
        let [source, from, target, to, count] = call.unpack();
        let [source_class, target_class] = [source, target].map(|array| {
            let is_null = self.out.is_zero(array);
            self.guard(!is_null, Reason::Intrinsic);
            self.out.class_of(array)
        });
        let exact_target = self.out.known(target).exact_class();
        let is_evident = self.array_class(source).zip(exact_target).is_some_and(|(held, to)| held.is_subtype_of(to));
        let fits = if is_evident { self.out.int(1) } else { self.out.equal(source_class, target_class).node };
        let limit = self.out.int(SHORT_COPY);
        let is_short = self.out.compare(Relation::Below, count, limit);
        let is_simple = self.out.binary(Binary::And, fits, is_short.node);
        let copy = |this: &mut Self| {
            let slices =
                [Slice::of(Kind::Reference, target, to, count), Slice::of(Kind::Reference, source, from, count)];
            let bytes = this.bytes_in(count, Kind::Reference);
            this.call_on_slices(Helper::MoveReferences, &slices, &[bytes])
        };
        self.either(is_simple.into(), 0.95, copy, |this| this.copy_by_helper(call));
        self.out.dead()
    }

    fn copy_by_helper(&mut self, call: Call) -> NodeId {
        self.call_out(Helper::ArrayCopy, call.arguments);
        self.out.dead()
    }

    fn array_class(&self, array: NodeId) -> Option<ClassId> {
        self.out.known(array).class.filter(|class| class.is_array())
    }

    /// Its arrays and offsets are as for `Unsafe`.
    fn mismatch(&mut self, call: Call) -> Option<NodeId> {
        let [first, first_offset, second, second_offset, count, shift] = call.unpack();
        self.checkpoint_if_protected();
        let bases = [first, second];
        let helper = if self.may_be_outside_heap(&bases) { Helper::MismatchOutside } else { Helper::Mismatch };
        let inputs =
            [self.unsafe_address(first, first_offset), self.unsafe_address(second, second_offset), count, shift];
        Some(self.access_from(&bases, |this| this.safepoint(Op::Helper(helper), Type::Int, &inputs, None)))
    }

    /// Makes the check as one of an array's index is made, so that the same passes can remove it.
    fn check_index_by_guard(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let (index, length) = (call.arguments[0], call.arguments[1]);
        let is_negative = self.out.is_negative(length);
        self.guard(!is_negative, Reason::Intrinsic);
        let is_inside = self.out.compare(Relation::Below, index, length);
        self.guard(is_inside, Reason::Intrinsic);
        Some(index)
    }
}
