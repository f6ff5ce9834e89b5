//! What the VM reads of a `java.lang.Thread` that each release keeps in another place.

use crate::release::Release::*;
use crate::{Assignable, JavaType, KnownField, Object, Reference, Rooted, known, vm};

/// A [`ThreadStatus`](super::ThreadStatus), or zero before the thread has been started.
pub static STATUS: ThreadField<i32> = ThreadField::new("threadStatus");
pub static DAEMON: ThreadField<bool> = ThreadField::new("daemon");
pub static PRIORITY: ThreadField<i32> = ThreadField::new("priority");
pub static GROUP: ThreadField<Reference> = ThreadField::new("group");
pub(super) static STACK_SIZE: ThreadField<i64> = ThreadField::new("stackSize");

known! {
    pub THREAD = "java/lang/Thread" {
        field NUMBER: i64 = "tid";
        field HOLDER: Reference = "holder";
        // It is a carrier's. A continuation saves it when it yields.
        field SCOPED_VALUE_CACHE: Reference = "vmScopedValueCache";
    }
    FIELD_HOLDER = "java/lang/Thread$FieldHolder" {}
}

/// A field of a `java.lang.Thread`, which from JDK 21 is in its `holder`.
///
/// A thread that is attaching has no holder until its constructor has run. Meanwhile it reads as zero, and ignores writes.
pub struct ThreadField<T> {
    own: KnownField<T>,
    held: KnownField<T>,
}

impl<T: JavaType + Assignable<T> + Default> ThreadField<T> {
    const fn new(name: &'static str) -> ThreadField<T> {
        ThreadField { own: KnownField::new(&THREAD, name), held: KnownField::new(&FIELD_HOLDER, name) }
    }

    fn locate(&self, thread: &Object) -> Option<(&KnownField<T>, Rooted)> {
        match vm().release {
            Jdk17 => Some((&self.own, thread.root())),
            Jdk21 | Jdk25 => HOLDER.get(thread).map(|holder| (&self.held, holder)),
        }
    }

    pub fn get(&self, thread: &Object) -> T {
        self.locate(thread).map_or_else(T::default, |(field, object)| field.get(&object))
    }

    pub fn set(&self, thread: &Object, value: T) {
        if let Some((field, object)) = self.locate(thread) {
            field.set(&object, value);
        }
    }
}
