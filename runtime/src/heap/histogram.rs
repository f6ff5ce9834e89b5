//! Counting the heap's objects by class.

use rustc_hash::FxHashMap;

use super::{Object, Unrooted};
use crate::threads::StoppedWorld;
use crate::{ClassId, Thread};

#[derive(Default)]
pub struct Tally {
    pub class: String,
    /// As in `java.base@17`, if it has a name.
    pub module: Option<String>,
    pub objects: usize,
    /// Headers included, and rounded up as references require.
    pub bytes: usize,
}

/// What no collection has freed yet, with the class that takes most bytes first.
pub fn histogram(thread: &Thread) -> Vec<Tally> {
    let mut tallies: Vec<Tally> = thread.stop_the_world(|world| {
        let mut by_class = FxHashMap::<ClassId, Tally>::default();
        for_each_object(world, |object| {
            let tally = by_class.entry(object.class_record().id()).or_default();
            tally.objects += 1;
            tally.bytes += object.size().next_multiple_of(1 << gc::REF_SHIFT);
        });
        by_class
            .into_iter()
            .map(|(class, tally)| Tally {
                class: class.to_string(),
                module: class.module().name_and_version(),
                ..tally
            })
            .collect()
    });
    tallies.sort_by(|one, other| other.bytes.cmp(&one.bytes).then_with(|| one.class.cmp(&other.class)));
    tallies
}

/// Calls `action`, which must not allocate in the heap, with every object that no collection has found dead.
pub fn for_each_object(_: &StoppedWorld, mut action: impl FnMut(&Object)) {
    // SAFETY: the world is stopped, and headers are written with no safepoint after the allocation.
    unsafe { super::memory().for_each_object(|cell| action(Unrooted(cell).object())) }
}
