//! What compiled code relies on being alive, arranged so that it keeps nothing alive that the interpreter would not.
//!
//! Code has objects in it as constants, and the ids of classes that can be unloaded. Those are its *dependencies*, a
//! class by way of its mirror. While a frame of the code is on a stack, they are roots. Otherwise it holds them weakly,
//! and is withdrawn by the collection that finds one dead. The former target of a call site, or a class that a profile
//! once saw, then costs a compilation and no memory.
//!
//! The address of each constant is fixed, so the code never has to be patched.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use runtime::heap::{Fate, Survivors, WeakList};
use runtime::{Class, Object, Thread, Unrooted, known};
use rustc_hash::FxHashSet;

use super::queue::Queue;
use crate::code::Code;
use crate::code::Sources;
use crate::graph::Graph;

/// The dependencies of `graph`, which `thread` has just compiled and still keeps alive.
pub fn of(thread: &Thread, graph: &Graph, sources: &Sources) -> Box<[Unrooted]> {
    let named: Vec<&Object> = graph.nodes.keys().filter_map(|node| graph.object(node)).collect();
    // SAFETY: they are pinned.
    let pinned = thread.pinned().into_iter().map(|object| unsafe { object.object() });
    let mut dependencies = FxHashSet::default();
    // The compiler reaches each class from an object that it has pinned, by links that keep their target alive. So
    // while these classes live, every id in the code is valid.
    for object in pinned.chain(named.iter().copied()) {
        let class = if known::CLASS.is_class_of(object) { Class::of_mirror(object) } else { object.class() };
        if class.is_collectable() {
            dependencies.insert(class.unrooted_mirror());
        }
    }
    dependencies.extend(named.into_iter().filter(|object| !known::CLASS.is_class_of(object)).map(Object::fix_address));
    // A frame of the code may go on in any of these versions.
    dependencies.extend(sources.methods.iter().filter_map(|method| method.version().anchor()));
    dependencies.into_iter().collect()
}

/// The code that has dependencies.
#[derive(Default)]
pub struct Dependents(Mutex<WeakList<Weak<Code>>>);

impl Dependents {
    pub fn add(&self, code: &Arc<Code>) {
        if !code.dependencies.is_empty() {
            self.0.lock().push(Arc::downgrade(code));
        }
    }

    /// Withdraws the code that has lost a dependency.
    pub fn sweep(&self, queue: &Queue, survivors: &Survivors) {
        let fate = |code: &Weak<Code>| {
            let weakest = code.upgrade().and_then(|code| code.dependencies.iter().map(|&it| survivors.fate(it)).min());
            weakest.unwrap_or(Fate::Dead)
        };
        for broken in self.0.lock().take_dead(survivors, fate).iter().filter_map(Weak::upgrade) {
            queue.withdraw(&broken);
        }
    }
}
