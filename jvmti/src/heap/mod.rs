//! Objects, as an agent sees them.

pub(crate) mod tags;
pub(crate) mod walking;

use runtime::{Rooted, heap};

use crate::entry::Out;

in_vm! {
    fn get_object_size(_, _, object: Rooted, result: Out<i64>) {
        result.set(walking::size_of_object(&object))
    }

    fn get_object_hash_code(_, _, object: Rooted, result: Out<i32>) {
        result.set(object.identity_hash())
    }

    fn force_garbage_collection(_, thread) {
        heap::collect(thread);
        Ok(())
    }
}
