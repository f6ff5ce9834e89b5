//! `java.lang.ref`: handing the references that a collection has cleared to the JDK's handler thread, and referents.

use runtime::{Object, heap, known};

natives! {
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
    "java/lang/ref/PhantomReference" [25..] {
        "clear0" "()V" => clear_reference,
    }
    "java/lang/ref/Finalizer" [21..] {
        "isFinalizationEnabled" "()Z" => || true,
        // It feeds only Flight Recorder's statistics.
        "reportComplete" "(Ljava/lang/Object;)V" => || (),
    }
}

fn clear_reference(reference: &Object) {
    known::REFERENCE_REFERENT.set(reference, None::<&Object>);
}

fn refers_to(reference: &Object, object: Option<&Object>) -> bool {
    known::REFERENCE_REFERENT.get(reference).as_deref() == object
}
