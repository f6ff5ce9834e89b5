//! Keeping alive the objects that compiled code names, without keeping any class from being unloaded.
//!
//! One class, the code's *keeper*, holds them. That is the method's own, unless it is permanent and the code has inlined
//! or names a class that is not. Then that class is the keeper: running the code keeps it alive, and its death
//! withdraws the code.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use runtime::threads::StoppedWorld;
use runtime::{ClassId, JavaResult, Object, Thread};
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::graph::Graph;
use crate::queue::Queue;
use crate::world::class_mirrored_by;

#[derive(Default)]
pub struct Keepers {
    /// What each class has been made to keep alive. Only the compiler's thread takes this lock.
    kept: Mutex<FxHashSet<(ClassId, Object)>>,
    /// The code whose keeper is not its own class.
    lodgers: Mutex<Vec<(Weak<Code>, ClassId)>>,
}

impl Keepers {
    /// Gives the constants of `graph`, which is for a method of `own`, to a keeper, and returns that.
    pub fn keep_constants(&self, thread: &Thread, own: ClassId, graph: &Graph) -> JavaResult<ClassId> {
        let mut named: Vec<Object> = graph.nodes.keys().filter_map(|node| graph.object(node)).collect();
        named.extend(&graph.retained);
        named.retain(|&object| class_mirrored_by(object).is_none_or(|class| class != own && class.is_collectable()));
        if named.is_empty() {
            return Ok(own);
        }
        let inlined = graph.sites.values().map(|site| site.method.class);
        let of_objects = named.iter().map(|&object| class_mirrored_by(object).unwrap_or(object.class()));
        let mut candidates = [own].into_iter().chain(inlined).chain(of_objects);
        let keeper = candidates.find(|class| class.is_collectable() && class.pin(thread)).unwrap_or(own);
        let mut kept = self.kept.lock();
        let mut new = named.into_iter().filter(|&object| kept.insert((keeper, object)));
        new.try_for_each(|object| keeper.keep_alive(thread, object)).map(|()| keeper)
    }

    pub fn note(&self, code: &Arc<Code>, keeper: ClassId) {
        if keeper != code.target.method.class {
            self.lodgers.lock().push((Arc::downgrade(code), keeper));
        }
    }

    /// The other keepers of the code that some thread is in.
    pub fn in_use(&self, world: &StoppedWorld) -> Vec<ClassId> {
        let lodgers = self.lodgers.lock();
        let mut ranges: Vec<_> =
            lodgers.iter().filter_map(|(code, keeper)| Some((code.upgrade()?.addresses.clone(), *keeper))).collect();
        if ranges.is_empty() {
            return Vec::new();
        }
        ranges.sort_unstable_by_key(|(addresses, _)| addresses.start);
        // A return address is never the first of its code.
        let keeper_at = |word: usize| {
            let (addresses, keeper) = ranges[..ranges.partition_point(|(it, _)| it.start < word)].last()?;
            addresses.contains(&word).then_some(*keeper)
        };
        world.stack_words().filter_map(keeper_at).collect()
    }

    /// Withdraws the code whose keeper has been unloaded.
    pub fn evict(&self, queue: &Queue) {
        let mut lodgers = self.lodgers.lock();
        let gone = lodgers.extract_if(.., |(code, keeper)| keeper.is_unloaded() || code.strong_count() == 0);
        gone.filter_map(|(code, _)| code.upgrade()).for_each(|code| queue.withdraw(&code));
    }
}
