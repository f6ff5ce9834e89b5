//! Controlling virtual threads, which change their carriers.
//!
//! What tools want of a mounted one is in its carrier's record, where the engines look, beside what they want of the
//! carrier itself. When it unmounts, that goes into a table. Neither move passes a safepoint, and tools look only while the
//! world is stopped, so they find it in exactly one of the two places.
//!
//! A suspended thread is not mounted: its carrier waits first. A suspended carrier stops only once it has none to carry.
//!
//! Around each move the JDK runs Java code of its own, which is a *transition*. Tools hear nothing of it, and a thread does
//! not come to rest in it.

use std::sync::atomic::Ordering::SeqCst;

use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::Edits;
use super::{Needs, Notice, needs, notify};
use crate::threads::{NUMBER, ThreadKey};
use crate::{Object, Thread, vm};

/// Each thread is known by its number.
#[derive(Default)]
pub(super) struct VirtualThreads {
    /// It holds of those that have yet to start too.
    are_all_suspended: bool,
    /// The threads of which the opposite holds.
    exceptions: FxHashSet<i64>,
    /// Those of the threads that are unmounted.
    pub(super) edits: FxHashMap<i64, Edits>,
}

impl VirtualThreads {
    pub(super) fn is_suspended(&self, number: i64) -> bool {
        self.are_all_suspended != self.exceptions.contains(&number)
    }

    pub(super) fn set_suspended(&mut self, number: i64, is_suspended: bool) {
        if is_suspended == self.are_all_suspended {
            self.exceptions.remove(&number);
        } else {
            self.exceptions.insert(number);
        }
    }

    /// Those that are `spared` stay as they are.
    pub(super) fn set_all_suspended(&mut self, is_suspended: bool, spared: &[&Object]) {
        let numbers = spared.iter().map(|thread| NUMBER.get(thread));
        self.exceptions = numbers.filter(|&number| self.is_suspended(number) != is_suspended).collect();
        self.are_all_suspended = is_suspended;
    }
}

impl Thread {
    /// The JDK has made a virtual thread the current one, whose frames are about to come. This is a safepoint only while that
    /// is suspended.
    #[cold]
    pub(crate) fn take_control_of_current(&self) {
        let number = NUMBER.get(&self.current_object().expect("it is a virtual thread"));
        self.park_while(|threads| threads.is_suspended(number));
        let wishes = &self.control.of_carried;
        wishes.edits.replace(vm().tooling.virtual_threads.lock().edits.remove(&number).unwrap_or_default());
        wishes.is_followed.set(vm().tools.follows(ThreadKey::Virtual(number)));
    }

    /// The frames of the thread that it has carried are gone. This is a safepoint only while the carrier is suspended.
    #[cold]
    pub(crate) fn give_up_control_of_carried(&self, has_ended: bool) {
        let ThreadKey::Virtual(number) = self.key() else { return };
        let wishes = &self.control.of_carried;
        let edits = wishes.edits.take();
        wishes.is_followed.set(false);
        wishes.is_suspended.store(false, SeqCst);
        if has_ended {
            notify(self, || Notice::ThreadGone);
            vm().tooling.virtual_threads.lock().exceptions.remove(&number);
        } else if !edits.is_empty() {
            vm().tooling.virtual_threads.lock().edits.insert(number, edits);
        }
        self.carried.set(None);
        // The JDK does not know beforehand that a thread leaves for a monitor.
        self.set_in_transition(true);
        self.update_status();
        self.park_while(|_| self.wishes().is_suspended.load(SeqCst));
    }

    /// Whether the JDK is mounting or unmounting a virtual thread.
    pub fn is_in_transition(&self) -> bool {
        self.control.is_in_transition.get()
    }

    #[inline]
    pub fn set_in_transition(&self, is_in_transition: bool) {
        self.control.is_in_transition.set(is_in_transition && needs(Needs::TRANSITIONS));
    }

    /// Keeps the thread from coming to rest, while it holds a lock that a debugger's own calls would need.
    pub fn set_defers_rest(&self, defers_rest: bool) {
        self.control.defers_rest.set(defers_rest && needs(Needs::TRANSITIONS));
    }

    /// The virtual thread that it carries is about to run its task.
    pub fn report_virtual_start(&self) {
        self.set_in_transition(false);
        if needs(Needs::TRANSITIONS) {
            notify(self, || Notice::ThreadStarted);
        }
    }

    /// That task has ended.
    pub fn report_virtual_end(&self) {
        if needs(Needs::TRANSITIONS) {
            notify(self, || Notice::ThreadEnding);
        }
        self.set_in_transition(true);
    }
}
