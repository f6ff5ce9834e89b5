//! Intrinsics: methods of the JDK for which the compiler has nodes of its own.
//!
//! Each is one row of an [`intrinsics!`](table::intrinsics) table, beside the function that expands it. `Math.abs(x)`
//! becomes one node, and `StringLatin1.indexOfChar` some guards and the call of a helper. When such a method is compiled
//! by itself, it is compiled as its intrinsic, so that interpreted callers gain too.
//!
//! An intrinsic need handle only the usual arguments. For the rest a guard fails before anything has happened, and the
//! interpreter runs the JDK's own code, which throws what it should. The next compilation then does without the
//! intrinsic at that call, which is why each that has a guard first asks whether it may assume [`Reason::Intrinsic`].
//!
//! [`Reason::Intrinsic`]: crate::graph::Reason::Intrinsic

mod arrays;
mod big_numbers;
mod ciphers;
mod digests;
mod downcalls;
mod encodings;
mod hashes;
mod numbers;
mod objects;
mod reflection;
mod slices;
mod strings;
mod table;
mod threads;
mod unsafe_access;
mod vector_calls;
mod vectors;

pub use objects::{has_body, native_body};
use runtime::{Body, MethodId, MethodTraits};
use table::{Call, Table};
pub use vector_calls::is_vector_class;

use super::Parser;
use crate::graph::NodeId;

static TABLES: &[Table] = &[
    arrays::INTRINSICS,
    big_numbers::INTRINSICS,
    ciphers::INTRINSICS,
    digests::INTRINSICS,
    encodings::INTRINSICS,
    hashes::INTRINSICS,
    numbers::INTRINSICS,
    objects::INTRINSICS,
    reflection::INTRINSICS,
    strings::INTRINSICS,
    threads::INTRINSICS,
    unsafe_access::INTRINSICS,
];

/// Whether it is a native method that the JDK expects to have an intrinsic, and so is as good as inlined.
pub fn is_candidate(method: MethodId) -> bool {
    method.class.loader.is_boot()
        && method.traits.contains(MethodTraits::INTRINSIC_CANDIDATE)
        && method.body() == Body::Native
}

impl Parser<'_> {
    /// The call's result, unless the method is to be called or inlined.
    pub(super) fn intrinsic(&mut self, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        // An agent's code may do more than the JDK's.
        if method.must_be_interpreted() || method.has_changed() {
            return None;
        }
        let result = self.expand(method, arguments)?;
        self.replaced.push(method);
        Some(result)
    }

    fn expand(&mut self, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        let call = Call { method, arguments };
        if downcalls::is_link_to_native(method) {
            return self.downcall(call);
        }
        if vector_calls::is_vector_support(method) {
            return self.vector_intrinsic(call);
        }
        (table::find(method)?.expand)(self, call)
    }
}
