//! `Object`, strings, the bits of floating-point numbers, and references.

use runtime::threads::monitor;
use runtime::{JavaResult, Object, Thread, heap, known, strings};

natives! {
    "java/lang/Object" {
        "getClass" "()Ljava/lang/Class;" => Object::class,
        "hashCode" "()I" => Object::identity_hash,
        "clone" "()Ljava/lang/Object;" => heap::clone,
        "notify" "()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, 1),
        "notifyAll" "()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, usize::MAX),
    }
    "java/lang/String" {
        "intern" "()Ljava/lang/String;" => strings::intern,
    }
    "java/lang/Float" {
        "floatToRawIntBits" "(F)I" => |value: f32| value.to_bits().cast_signed(),
        "intBitsToFloat" "(I)F" => |bits: i32| f32::from_bits(bits.cast_unsigned()),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" "(D)J" => |value: f64| value.to_bits().cast_signed(),
        "longBitsToDouble" "(J)D" => |bits: i64| f64::from_bits(bits.cast_unsigned()),
    }
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" "()Ljava/lang/ref/Reference;" => heap::take_pending_references,
        "hasReferencePendingList" "()Z" => heap::has_pending_references,
        "waitForReferencePendingList" "()V" => heap::wait_for_pending_references,
        "refersTo0" "(Ljava/lang/Object;)Z" => refers_to,
        "clear0" "()V" => clear_reference,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" "(Ljava/lang/Object;)Z" => refers_to,
    }
}

pub(crate) fn wait(thread: &Thread, this: &Object, millis: i64) -> JavaResult<()> {
    let timeout = super::timeout(thread, millis)?;
    monitor::wait(thread, this, (millis > 0).then_some(timeout))
}

pub(crate) fn clear_reference(reference: &Object) {
    known::REFERENCE_REFERENT.set(reference, None::<&Object>);
}

fn refers_to(reference: &Object, object: Option<&Object>) -> bool {
    known::REFERENCE_REFERENT.get(reference).as_deref() == object
}
