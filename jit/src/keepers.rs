//! What compiled code needs alive, arranged so that it keeps no class from being unloaded.
//!
//! Code *depends* on each class that can be unloaded and that the compiler came across. Running the code keeps those
//! alive, and the death of any withdraws it. One of them, the *keeper*, holds the other objects that the code names:
//! the method's own class, unless that is permanent.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use runtime::threads::StoppedWorld;
use runtime::{ClassId, Doomed, JavaResult, Object, Thread};
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::graph::Graph;
use crate::queue::Queue;
use crate::world::class_mirrored_by;

#[derive(Default)]
pub struct Keepers {
    /// What each class has been made to keep alive.
    kept: Mutex<FxHashSet<(ClassId, Object)>>,
    /// The code that has dependencies, by start address.
    dependents: Mutex<BTreeMap<usize, Dependent>>,
}

struct Dependent {
    code: Weak<Code>,
    end: usize,
    classes: Box<[ClassId]>,
}

fn class_behind(object: Object) -> ClassId {
    class_mirrored_by(object).unwrap_or(object.class())
}

impl Keepers {
    /// Gives the constants of `graph`, which is for a method of `own`, to a keeper, and returns its dependencies.
    pub fn keep_constants(&self, thread: &Thread, own: ClassId, graph: &Graph) -> JavaResult<Box<[ClassId]>> {
        let named: Vec<Object> = graph.nodes.keys().filter_map(|node| graph.object(node)).collect();
        // The compiler reaches each class from one that it has pinned or from an object that it has kept, by links that
        // keep their target alive. So while these live, every id in the code is valid.
        let met = thread.local_roots.borrow().iter().chain(&named).map(|&object| class_behind(object)).collect();
        let mut classes: FxHashSet<ClassId> = met;
        classes.retain(|class| class.is_collectable());

        let inlined = graph.sites.values().map(|site| site.method.class);
        // The boot loader's lambda forms are shared, and would outlive the class whose objects they kept.
        let others = inlined.chain(named.iter().map(|&object| class_behind(object))).filter(|it| !it.loader.is_boot());
        let mut candidates = [own].into_iter().chain(others);
        let keeper = candidates.find(|class| class.is_collectable() && class.pin(thread)).unwrap_or(own);
        classes.extend(keeper.is_collectable().then_some(keeper));
        for object in named.into_iter().filter(|&object| class_mirrored_by(object).is_none()) {
            // The lock must be free while the heap may be collected.
            if !self.kept.lock().contains(&(keeper, object)) {
                keeper.keep_alive(thread, object)?;
                self.kept.lock().insert((keeper, object));
            }
        }
        Ok(classes.into_iter().collect())
    }

    pub fn note(&self, code: &Arc<Code>, classes: Box<[ClassId]>) {
        let mut dependents = self.dependents.lock();
        // Code that used to lie here would hide this from a search.
        dependents.extract_if(code.addresses.clone(), |_, _| true).for_each(drop);
        if !classes.is_empty() {
            let dependent = Dependent { code: Arc::downgrade(code), end: code.addresses.end, classes };
            dependents.insert(code.addresses.start, dependent);
        }
    }

    /// The dependencies of the code that some thread is in.
    pub fn in_use(&self, world: &StoppedWorld) -> Vec<ClassId> {
        let dependents = self.dependents.lock();
        let Some((&lowest, _)) = dependents.first_key_value() else { return Vec::new() };
        // A return address is never the first of its code.
        let found = world.stack_words().filter(|&word| word > lowest).filter_map(|word| {
            dependents.range(..word).next_back().filter(|(_, it)| word < it.end && it.code.strong_count() > 0)
        });
        found.flat_map(|(_, dependent)| &dependent.classes).copied().collect()
    }

    /// Withdraws the code that depends on a class which has been unloaded.
    pub fn evict(&self, queue: &Queue) {
        let mut dependents = self.dependents.lock();
        let gone = dependents.extract_if(.., |_, dependent| dependent.classes.iter().any(|class| class.is_unloaded()));
        gone.filter_map(|(_, dependent)| dependent.code.upgrade()).for_each(|code| queue.withdraw(&code));
    }

    pub fn forget(&self, doomed: &Doomed) {
        self.kept.lock().retain(|&(keeper, _)| !doomed.has(keeper));
    }
}
