//! `jdk.internal.misc.Unsafe`: loads, stores, atomic operations, fences and copies.
//!
//! The JDK builds its other atomic operations, such as those on a `byte`, from these.

use runtime::Kind::{self, *};
use runtime::known;

use super::table::{Call, intrinsics};
use crate::classes;
use crate::graph::Ordering::{self, *};
use crate::graph::{Access, Helper, Known, Location, NodeId, Op, Type};
use crate::parse::Parser;

intrinsics! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" "(Ljava/lang/Object;J)Z" => unsafe_get(Boolean, Plain),
        "getBooleanOpaque" "(Ljava/lang/Object;J)Z" => unsafe_get(Boolean, Ordered),
        "getBooleanAcquire" "(Ljava/lang/Object;J)Z" => unsafe_get(Boolean, Ordered),
        "getBooleanVolatile" "(Ljava/lang/Object;J)Z" => unsafe_get(Boolean, Volatile),
        "getByte" "(Ljava/lang/Object;J)B" => unsafe_get(Byte, Plain),
        "getByteOpaque" "(Ljava/lang/Object;J)B" => unsafe_get(Byte, Ordered),
        "getByteAcquire" "(Ljava/lang/Object;J)B" => unsafe_get(Byte, Ordered),
        "getByteVolatile" "(Ljava/lang/Object;J)B" => unsafe_get(Byte, Volatile),
        "getShort" "(Ljava/lang/Object;J)S" => unsafe_get(Short, Plain),
        "getShortUnaligned" "(Ljava/lang/Object;J)S" => unsafe_get(Short, Plain),
        "getShortOpaque" "(Ljava/lang/Object;J)S" => unsafe_get(Short, Ordered),
        "getShortAcquire" "(Ljava/lang/Object;J)S" => unsafe_get(Short, Ordered),
        "getShortVolatile" "(Ljava/lang/Object;J)S" => unsafe_get(Short, Volatile),
        "getChar" "(Ljava/lang/Object;J)C" => unsafe_get(Char, Plain),
        "getCharUnaligned" "(Ljava/lang/Object;J)C" => unsafe_get(Char, Plain),
        "getCharOpaque" "(Ljava/lang/Object;J)C" => unsafe_get(Char, Ordered),
        "getCharAcquire" "(Ljava/lang/Object;J)C" => unsafe_get(Char, Ordered),
        "getCharVolatile" "(Ljava/lang/Object;J)C" => unsafe_get(Char, Volatile),
        "getInt" "(Ljava/lang/Object;J)I" => unsafe_get(Int, Plain),
        "getIntUnaligned" "(Ljava/lang/Object;J)I" => unsafe_get(Int, Plain),
        "getIntOpaque" "(Ljava/lang/Object;J)I" => unsafe_get(Int, Ordered),
        "getIntAcquire" "(Ljava/lang/Object;J)I" => unsafe_get(Int, Ordered),
        "getIntVolatile" "(Ljava/lang/Object;J)I" => unsafe_get(Int, Volatile),
        "getLong" "(Ljava/lang/Object;J)J" => unsafe_get(Long, Plain),
        "getLongUnaligned" "(Ljava/lang/Object;J)J" => unsafe_get(Long, Plain),
        "getLongOpaque" "(Ljava/lang/Object;J)J" => unsafe_get(Long, Ordered),
        "getLongAcquire" "(Ljava/lang/Object;J)J" => unsafe_get(Long, Ordered),
        "getLongVolatile" "(Ljava/lang/Object;J)J" => unsafe_get(Long, Volatile),
        "getFloat" "(Ljava/lang/Object;J)F" => unsafe_get(Float, Plain),
        "getFloatOpaque" "(Ljava/lang/Object;J)F" => unsafe_get(Float, Ordered),
        "getFloatAcquire" "(Ljava/lang/Object;J)F" => unsafe_get(Float, Ordered),
        "getFloatVolatile" "(Ljava/lang/Object;J)F" => unsafe_get(Float, Volatile),
        "getDouble" "(Ljava/lang/Object;J)D" => unsafe_get(Double, Plain),
        "getDoubleOpaque" "(Ljava/lang/Object;J)D" => unsafe_get(Double, Ordered),
        "getDoubleAcquire" "(Ljava/lang/Object;J)D" => unsafe_get(Double, Ordered),
        "getDoubleVolatile" "(Ljava/lang/Object;J)D" => unsafe_get(Double, Volatile),
        "getReference" "(Ljava/lang/Object;J)Ljava/lang/Object;" => unsafe_get(Reference, Plain),
        "getReferenceOpaque" "(Ljava/lang/Object;J)Ljava/lang/Object;" => unsafe_get(Reference, Ordered),
        "getReferenceAcquire" "(Ljava/lang/Object;J)Ljava/lang/Object;" => unsafe_get(Reference, Ordered),
        "getReferenceVolatile" "(Ljava/lang/Object;J)Ljava/lang/Object;" => unsafe_get(Reference, Volatile),

        "putBoolean" "(Ljava/lang/Object;JZ)V" => unsafe_put(Boolean, Plain),
        "putBooleanOpaque" "(Ljava/lang/Object;JZ)V" => unsafe_put(Boolean, Ordered),
        "putBooleanRelease" "(Ljava/lang/Object;JZ)V" => unsafe_put(Boolean, Ordered),
        "putBooleanVolatile" "(Ljava/lang/Object;JZ)V" => unsafe_put(Boolean, Volatile),
        "putByte" "(Ljava/lang/Object;JB)V" => unsafe_put(Byte, Plain),
        "putByteOpaque" "(Ljava/lang/Object;JB)V" => unsafe_put(Byte, Ordered),
        "putByteRelease" "(Ljava/lang/Object;JB)V" => unsafe_put(Byte, Ordered),
        "putByteVolatile" "(Ljava/lang/Object;JB)V" => unsafe_put(Byte, Volatile),
        "putShort" "(Ljava/lang/Object;JS)V" => unsafe_put(Short, Plain),
        "putShortUnaligned" "(Ljava/lang/Object;JS)V" => unsafe_put(Short, Plain),
        "putShortOpaque" "(Ljava/lang/Object;JS)V" => unsafe_put(Short, Ordered),
        "putShortRelease" "(Ljava/lang/Object;JS)V" => unsafe_put(Short, Ordered),
        "putShortVolatile" "(Ljava/lang/Object;JS)V" => unsafe_put(Short, Volatile),
        "putChar" "(Ljava/lang/Object;JC)V" => unsafe_put(Char, Plain),
        "putCharUnaligned" "(Ljava/lang/Object;JC)V" => unsafe_put(Char, Plain),
        "putCharOpaque" "(Ljava/lang/Object;JC)V" => unsafe_put(Char, Ordered),
        "putCharRelease" "(Ljava/lang/Object;JC)V" => unsafe_put(Char, Ordered),
        "putCharVolatile" "(Ljava/lang/Object;JC)V" => unsafe_put(Char, Volatile),
        "putInt" "(Ljava/lang/Object;JI)V" => unsafe_put(Int, Plain),
        "putIntUnaligned" "(Ljava/lang/Object;JI)V" => unsafe_put(Int, Plain),
        "putIntOpaque" "(Ljava/lang/Object;JI)V" => unsafe_put(Int, Ordered),
        "putIntRelease" "(Ljava/lang/Object;JI)V" => unsafe_put(Int, Ordered),
        "putIntVolatile" "(Ljava/lang/Object;JI)V" => unsafe_put(Int, Volatile),
        "putLong" "(Ljava/lang/Object;JJ)V" => unsafe_put(Long, Plain),
        "putLongUnaligned" "(Ljava/lang/Object;JJ)V" => unsafe_put(Long, Plain),
        "putLongOpaque" "(Ljava/lang/Object;JJ)V" => unsafe_put(Long, Ordered),
        "putLongRelease" "(Ljava/lang/Object;JJ)V" => unsafe_put(Long, Ordered),
        "putLongVolatile" "(Ljava/lang/Object;JJ)V" => unsafe_put(Long, Volatile),
        "putFloat" "(Ljava/lang/Object;JF)V" => unsafe_put(Float, Plain),
        "putFloatOpaque" "(Ljava/lang/Object;JF)V" => unsafe_put(Float, Ordered),
        "putFloatRelease" "(Ljava/lang/Object;JF)V" => unsafe_put(Float, Ordered),
        "putFloatVolatile" "(Ljava/lang/Object;JF)V" => unsafe_put(Float, Volatile),
        "putDouble" "(Ljava/lang/Object;JD)V" => unsafe_put(Double, Plain),
        "putDoubleOpaque" "(Ljava/lang/Object;JD)V" => unsafe_put(Double, Ordered),
        "putDoubleRelease" "(Ljava/lang/Object;JD)V" => unsafe_put(Double, Ordered),
        "putDoubleVolatile" "(Ljava/lang/Object;JD)V" => unsafe_put(Double, Volatile),
        "putReference" "(Ljava/lang/Object;JLjava/lang/Object;)V" => unsafe_put(Reference, Plain),
        "putReferenceOpaque" "(Ljava/lang/Object;JLjava/lang/Object;)V" => unsafe_put(Reference, Ordered),
        "putReferenceRelease" "(Ljava/lang/Object;JLjava/lang/Object;)V" => unsafe_put(Reference, Ordered),
        "putReferenceVolatile" "(Ljava/lang/Object;JLjava/lang/Object;)V" => unsafe_put(Reference, Volatile),

        "compareAndSetInt" "(Ljava/lang/Object;JII)Z" => compare_and_set(Int),
        "weakCompareAndSetInt" "(Ljava/lang/Object;JII)Z" => compare_and_set(Int),
        "weakCompareAndSetIntAcquire" "(Ljava/lang/Object;JII)Z" => compare_and_set(Int),
        "weakCompareAndSetIntRelease" "(Ljava/lang/Object;JII)Z" => compare_and_set(Int),
        "weakCompareAndSetIntPlain" "(Ljava/lang/Object;JII)Z" => compare_and_set(Int),
        "compareAndSetLong" "(Ljava/lang/Object;JJJ)Z" => compare_and_set(Long),
        "weakCompareAndSetLong" "(Ljava/lang/Object;JJJ)Z" => compare_and_set(Long),
        "weakCompareAndSetLongAcquire" "(Ljava/lang/Object;JJJ)Z" => compare_and_set(Long),
        "weakCompareAndSetLongRelease" "(Ljava/lang/Object;JJJ)Z" => compare_and_set(Long),
        "weakCompareAndSetLongPlain" "(Ljava/lang/Object;JJJ)Z" => compare_and_set(Long),
        "compareAndSetReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            compare_and_set(Reference),
        "weakCompareAndSetReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            compare_and_set(Reference),
        "weakCompareAndSetReferenceAcquire" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            compare_and_set(Reference),
        "weakCompareAndSetReferenceRelease" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            compare_and_set(Reference),
        "weakCompareAndSetReferencePlain" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            compare_and_set(Reference),

        "compareAndExchangeInt" "(Ljava/lang/Object;JII)I" => atomic(Int, Op::CompareAndSwap),
        "compareAndExchangeIntAcquire" "(Ljava/lang/Object;JII)I" => atomic(Int, Op::CompareAndSwap),
        "compareAndExchangeIntRelease" "(Ljava/lang/Object;JII)I" => atomic(Int, Op::CompareAndSwap),
        "compareAndExchangeLong" "(Ljava/lang/Object;JJJ)J" => atomic(Long, Op::CompareAndSwap),
        "compareAndExchangeLongAcquire" "(Ljava/lang/Object;JJJ)J" => atomic(Long, Op::CompareAndSwap),
        "compareAndExchangeLongRelease" "(Ljava/lang/Object;JJJ)J" => atomic(Long, Op::CompareAndSwap),
        "compareAndExchangeReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
            atomic(Reference, Op::CompareAndSwap),
        "compareAndExchangeReferenceAcquire"
            "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
            atomic(Reference, Op::CompareAndSwap),
        "compareAndExchangeReferenceRelease"
            "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
            atomic(Reference, Op::CompareAndSwap),

        "getAndSetInt" "(Ljava/lang/Object;JI)I" => atomic(Int, Op::Exchange),
        "getAndSetIntAcquire" "(Ljava/lang/Object;JI)I" => atomic(Int, Op::Exchange),
        "getAndSetIntRelease" "(Ljava/lang/Object;JI)I" => atomic(Int, Op::Exchange),
        "getAndSetLong" "(Ljava/lang/Object;JJ)J" => atomic(Long, Op::Exchange),
        "getAndSetLongAcquire" "(Ljava/lang/Object;JJ)J" => atomic(Long, Op::Exchange),
        "getAndSetLongRelease" "(Ljava/lang/Object;JJ)J" => atomic(Long, Op::Exchange),
        "getAndSetReference" "(Ljava/lang/Object;JLjava/lang/Object;)Ljava/lang/Object;" =>
            atomic(Reference, Op::Exchange),
        "getAndSetReferenceAcquire" "(Ljava/lang/Object;JLjava/lang/Object;)Ljava/lang/Object;" =>
            atomic(Reference, Op::Exchange),
        "getAndSetReferenceRelease" "(Ljava/lang/Object;JLjava/lang/Object;)Ljava/lang/Object;" =>
            atomic(Reference, Op::Exchange),
        "getAndAddInt" "(Ljava/lang/Object;JI)I" => atomic(Int, Op::FetchAdd),
        "getAndAddIntAcquire" "(Ljava/lang/Object;JI)I" => atomic(Int, Op::FetchAdd),
        "getAndAddIntRelease" "(Ljava/lang/Object;JI)I" => atomic(Int, Op::FetchAdd),
        "getAndAddLong" "(Ljava/lang/Object;JJ)J" => atomic(Long, Op::FetchAdd),
        "getAndAddLongAcquire" "(Ljava/lang/Object;JJ)J" => atomic(Long, Op::FetchAdd),
        "getAndAddLongRelease" "(Ljava/lang/Object;JJ)J" => atomic(Long, Op::FetchAdd),

        "loadFence" "()V" => light_fence,
        "storeFence" "()V" => light_fence,
        "storeStoreFence" "()V" => light_fence,
        "fullFence" "()V" => full_fence,
        "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => copy_memory,
        "setMemory0" "(Ljava/lang/Object;JJB)V" => set_memory,
        "allocateInstance" "(Ljava/lang/Class;)Ljava/lang/Object;" => allocate_instance,
    }
}

/// Those of the bases that may be null, and so stand for a mapped file. A reference is always in the heap.
fn doubtful_bases(kind: Kind, base: &NodeId) -> &[NodeId] {
    if kind == Reference { &[] } else { std::slice::from_ref(base) }
}

impl Parser<'_> {
    fn unsafe_get(&mut self, call: Call, kind: Kind, ordering: Ordering) -> Option<NodeId> {
        let [_, base, offset] = call.unpack();
        let (mut access, address) = self.locate(Access::raw(kind, 0, ordering), base, offset);
        if kind == Boolean {
            access.kind = Byte;
        }
        let value = self.access_from(doubtful_bases(kind, &base), |this| this.out.load(access, &address, Known::ANY));
        if kind != Boolean {
            return Some(value);
        }
        // Any byte but zero is true.
        let is_false = self.out.is_zero(value);
        Some(self.out.value_of(!is_false))
    }

    fn unsafe_put(&mut self, call: Call, kind: Kind, ordering: Ordering) -> Option<NodeId> {
        let [_, base, offset, value] = call.unpack();
        let (mut access, address) = self.locate(Access::raw(kind, 0, ordering), base, offset);
        if self.out.graph.constant(base) == Some(0) {
            access.location = Location::OUTSIDE;
        }
        let value = self.out.narrow(kind, value);
        self.access_from(doubtful_bases(kind, &base), |this| this.store(access, &address, value));
        Some(self.out.dead())
    }

    /// Gives what was there. On x86 a weaker ordering would be no cheaper.
    fn atomic(&mut self, call: Call, kind: Kind, op: fn(Access) -> Op) -> Option<NodeId> {
        let inputs = &call.arguments[1..];
        let (base, offset) = (inputs[0], inputs[1]);
        let access = Access::raw(kind, 0, Volatile);
        // Only so that a field's remembered value is dropped.
        self.locate(access, base, offset);
        let state = self.checkpoint_if_protected();
        let emit = |this: &mut Self| this.out.append(op(access), Type::of(kind), inputs, state);
        let old = self.access_from(doubtful_bases(kind, &base), emit);
        self.had_effect();
        Some(old)
    }

    fn compare_and_set(&mut self, call: Call, kind: Kind) -> Option<NodeId> {
        let [_, _, _, expected, _] = call.unpack();
        let old = self.atomic(call, kind, Op::CompareAndSwap)?;
        Some(self.out.equal(old, expected).node)
    }

    fn light_fence(&mut self, _: Call) -> Option<NodeId> {
        self.out.run(Op::Fence { full: false }, &[]);
        Some(self.out.dead())
    }

    fn full_fence(&mut self, _: Call) -> Option<NodeId> {
        self.out.run(Op::Fence { full: true }, &[]);
        Some(self.out.dead())
    }

    /// Java code has checked that neither base holds references.
    fn copy_memory(&mut self, call: Call) -> Option<NodeId> {
        let [_, source, source_offset, target, target_offset, bytes] = call.unpack();
        let bases = [source, target];
        let helper = if self.may_be_outside_heap(&bases) { Helper::MoveOutside } else { Helper::MoveOthers };
        self.checkpoint_if_protected();
        let inputs = [self.unsafe_address(target, target_offset), self.unsafe_address(source, source_offset), bytes];
        Some(self.write_memory(helper, &bases, &inputs))
    }

    fn set_memory(&mut self, call: Call) -> Option<NodeId> {
        let [_, base, offset, bytes, value] = call.unpack();
        self.checkpoint_if_protected();
        let inputs = [self.unsafe_address(base, offset), bytes, value];
        Some(self.write_memory(Helper::FillOutside, &[base], &inputs))
    }

    fn write_memory(&mut self, helper: Helper, bases: &[NodeId], inputs: &[NodeId]) -> NodeId {
        self.access_from(bases, |this| this.safepoint(Op::Helper(helper), Type::Void, inputs, None));
        self.had_effect();
        self.out.dead()
    }

    fn allocate_instance(&mut self, call: Call) -> Option<NodeId> {
        let [_, mirror] = call.unpack();
        let class = self.constant_class(mirror)?;
        if !class.is_initialized() || !class.is_instantiable() || class.is_array() || known::CLASS.is(class) {
            return None;
        }
        Some(self.new_instance(class))
    }

    /// The access and its address: as one to a field, if that is what it is. Such a field is no longer taken to be
    /// final.
    fn locate(&mut self, access: Access, base: NodeId, offset: NodeId) -> (Access, Vec<NodeId>) {
        let known = self.out.known(base);
        if let Some(class) = known.class
            && known.non_null
            && let Some(offset) = self.out.graph.constant(offset)
            && let Some(field) = classes::instance_fields(class)
                .find(|field| i64::from(field.offset) == offset && field.kind == access.kind)
        {
            self.final_values.remove(&(base, field.offset));
            return (Access { ordering: access.ordering, ..self.out.graph.field_access(field) }, vec![base]);
        }
        (access, vec![base, offset])
    }
}
