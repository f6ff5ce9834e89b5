//! When the VM is watching, and which classes and methods are watched then.
//!
//! ```text
//! booting ──► waiting for a call ──► watching ──► stopped
//! ```
//!
//! A run may skip either of the middle two. While it waits, only the awaited methods are kept from the compiler.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Event, emit};
use crate::{Class, ClassId, Method, Thread, heap, known, vm};

pub(crate) const BOOTING: u8 = 0;
const WAITING: u8 = 1;
const WATCHING: u8 = 2;
const STOPPED: u8 = 3;

/// The JDK has booted.
pub fn start_watching() {
    let next = match vm().observers.iter().find(|observer| observer.is_watcher()) {
        Some(watcher) if watcher.begins_late() => WAITING,
        Some(_) => WATCHING,
        None => STOPPED,
    };
    let _ = vm().watch.compare_exchange(BOOTING, next, Relaxed, Relaxed);
}

/// Whether the run is traced or recorded.
pub fn has_watcher() -> bool {
    vm().observers.iter().any(|observer| observer.is_watcher())
}

/// Lets watched methods run like any other from here on.
pub fn stop_watching() {
    vm().watch.store(STOPPED, Relaxed);
}

pub fn is_booting() -> bool {
    vm().watch.load(Relaxed) == BOOTING
}

#[inline]
pub fn is_waiting() -> bool {
    vm().watch.load(SeqCst) == WAITING
}

#[inline]
pub fn is_watching() -> bool {
    vm().watch.load(Relaxed) == WATCHING
}

/// An awaited method is about to run. This is a safepoint.
pub fn note_awaited_call(thread: &Thread) {
    if !vm().observers.iter().any(|observer| observer.begins_now()) {
        return;
    }
    thread.stop_the_world(|world| {
        if vm().watch.compare_exchange(WAITING, WATCHING, SeqCst, SeqCst).is_err() {
            return;
        }
        // Any code may have inlined what is now watched.
        if let Some(compiler) = &vm().compiler {
            compiler.withdraw_all();
        }
        heap::for_each_object(world, |object| {
            if known::CLASS.is_class_of(object) {
                for watched in Class::mirrored_by(object).methods().filter(|it| it.is_watched()) {
                    watched.countdown.store(0, Relaxed);
                }
            }
        });
        emit(thread, &Event::Began);
    });
}

impl Class {
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watched.load(Relaxed) && vm().watch.load(Relaxed) != STOPPED
    }
}

impl Method {
    /// A watched method is never compiled, inlined or replaced by an intrinsic.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watched.load(Relaxed)
            && match vm().watch.load(Relaxed) {
                WAITING => self.awaited.load(Relaxed),
                state => state != STOPPED,
            }
    }
}

/// Asks the observers about a class that no other thread has seen.
pub(crate) fn choose_watched(class: ClassId) {
    for observer in vm().observers.iter().filter(|observer| observer.watches(class, None)) {
        class.watched.store(true, Relaxed);
        for method in class.methods() {
            if method.code().is_some() && observer.watches(class, Some(method)) {
                method.watched.store(true, Relaxed);
                method.awaited.store(observer.awaits(method), Relaxed);
            }
        }
    }
}

/// Undoes that, for a VM that is to be saved.
pub fn forget_watched(class: ClassId) {
    class.watched.store(false, Relaxed);
    class.methods().for_each(|method| method.watched.store(false, Relaxed));
}
