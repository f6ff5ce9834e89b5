//! Telling the replay who holds each lock. The owner is read from the lock itself, so unwatched code cannot mislead it.

use std::collections::VecDeque;

use runtime::heap::GlobalRoot;
use runtime::threads::{ThreadKey, monitor};
use runtime::{Object, Reference};

use super::contents::object_field;
use super::{State, threads};
use crate::record::Record;

/// Of the locks that are free.
const MAX_POLLED: usize = 64;

/// The locks that are read at each step: those that are held, and the latest of `java.util.concurrent`'s.
#[derive(Default)]
pub(super) struct Locks(VecDeque<Polled>);

struct Polled {
    object: GlobalRoot,
    owner: Option<ThreadKey>,
}

const EXPLICIT_LOCKS: [&str; 2] =
    ["java/util/concurrent/locks/ReentrantLock", "java/util/concurrent/locks/ReentrantReadWriteLock$WriteLock"];

/// It may be one whose constructor has yet to run.
fn is_explicit_lock(object: &Object) -> bool {
    object.class().ancestry().any(|class| EXPLICIT_LOCKS.iter().any(|&name| class.name() == name))
}

/// What holds the state of an explicit lock.
fn synchronizer(object: &Object) -> Option<runtime::Rooted> {
    EXPLICIT_LOCKS.iter().find_map(|owner| object_field(object, owner, "sync"))
}

/// The `java.lang.Thread` that holds it.
fn owner(object: &Object) -> Reference {
    if let Some(record) = monitor::owner(object) {
        return record.java_object();
    }
    let class = "java/util/concurrent/locks/AbstractOwnableSynchronizer";
    object_field(&*synchronizer(object)?, class, "exclusiveOwnerThread")
}

impl Locks {
    /// Polls the object from here on, if it is locked or is made to be.
    pub(super) fn consider(&mut self, object: &Object) {
        let is_lock = monitor::owner(object).is_some() || is_explicit_lock(object);
        if !is_lock || self.0.iter().any(|polled| polled.object.unrooted() == Some(object.unrooted())) {
            return;
        }
        if self.0.len() >= MAX_POLLED
            && let Some(free) = self.0.iter().position(|polled| polled.owner.is_none())
        {
            self.0.remove(free);
        }
        self.0.push_back(Polled { object: GlobalRoot::weak(object), owner: None });
    }
}

impl State {
    /// Reports each lock whose owner has changed.
    pub(super) fn poll_locks(&mut self) {
        let mut locks = std::mem::take(&mut self.locks);
        locks.0.retain_mut(|polled| {
            let Some(object) = polled.object.get() else { return false };
            // Such a lock does not say whose it is, but it is still that thread's which had it last.
            if monitor::is_held_by_unmounted(&object) {
                return true;
            }
            // A thread says that it waits just before it lets go.
            let is_waiting = |thread: &ThreadKey| {
                self.threads
                    .get(thread)
                    .is_some_and(|view| view.waits_on.is_some() && view.waits_on == self.names.find(object.unrooted()))
            };
            let thread = owner(&object);
            let owner = thread.as_deref().and_then(ThreadKey::of).filter(|thread| !is_waiting(thread));
            if owner != polled.owner {
                polled.owner = owner;
                // Its lock word has changed.
                self.snapshots.distrust_object(&object);
                let by = owner.and_then(|owner| self.threads.get(&owner)).map(|view| view.number);
                let name = owner.map(|_| threads::name_of(thread.as_deref()));
                let record = Record::Lock { object: self.names.object(&object), owner: name, by };
                self.announce(record);
                self.update_snapshots([object.clone()].into_iter());
            }
            owner.is_some() || is_explicit_lock(&object)
        });
        self.locks = locks;
    }
}
