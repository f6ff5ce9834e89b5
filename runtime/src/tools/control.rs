//! Suspending a thread, and following its steps.
//!
//! Either makes the thread *controlled*: a bit in its status sends each poll and each call down its slow path. There it
//! finds what is wanted of it. Another thread changes that only while the world is stopped.
//!
//! A suspended thread is *at rest* where it cannot run another instruction without looking first:
//!
//! | it is | it waits |
//! | --- | --- |
//! | in a native method, or in a tool's callback | when it next enters the VM, or returns |
//! | asleep, or waiting for a monitor | when it wakes, and without the monitor |
//! | running bytecode | at its next poll or, under a debugger, at the next hook: it is *hooked* until then |
//!
//! It never waits in the middle of the VM's own work, where it might hold a lock that the VM needs.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::frames::Edits;
use super::is_debugging;
use crate::threads::{Engine, StoppedWorld};
use crate::{MethodId, Object, Thread, Unrooted, vm};

/// A thread that has not come to rest by then is in a long call that has no poll, such as a downcall. It waits at the next.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Control {
    is_suspended: AtomicBool,
    /// Whether it is waiting to be resumed.
    is_parked: Cell<bool>,
    /// Whether a tool wants each of its steps, calls or returns.
    is_followed: Cell<bool>,
    /// While the VM runs Java code to resolve an instruction, that is part of one step.
    hides_steps: Cell<bool>,
    /// The exception that the tools have been told of. It is only compared.
    pub(super) reported: Cell<Option<Unrooted>>,
    pub(super) edits: RefCell<Edits>,
    /// The modules of the classes that agents have changed while this thread was loading another.
    pub(super) changed_modules: RefCell<Vec<crate::Rooted>>,
}

/// Why a thread has not been suspended or resumed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unchanged {
    NotAlive,
    /// It is in that state already.
    Already,
}

impl Thread {
    /// Suspends the threads of `targets`, and returns once they run no more bytecode. If the caller is among them, it
    /// returns once it has been resumed.
    pub fn suspend(&self, targets: &[&Object]) -> Vec<Result<(), Unchanged>> {
        let mut are_at_rest = false;
        let outcomes = self.stop_the_world(|world| {
            let outcomes = targets.iter().map(|target| set_suspended(world, target, true)).collect();
            are_at_rest = self.urge_to_rest(world, targets);
            outcomes
        });
        let start = Instant::now();
        while !are_at_rest && start.elapsed() < PATIENCE {
            self.blocking(|| std::thread::sleep(start.elapsed() / 4));
            are_at_rest = self.stop_the_world(|world| self.urge_to_rest(world, targets));
        }
        if targets.iter().any(|target| Thread::of(target) == Some(self.id())) {
            self.wait_while_suspended();
        }
        outcomes
    }

    pub fn resume(&self, targets: &[&Object]) -> Vec<Result<(), Unchanged>> {
        let outcomes = self.stop_the_world(|world| targets.iter().map(|it| set_suspended(world, it, false)).collect());
        let _waiting = vm().tooling.suspension.lock();
        vm().tooling.resumed.notify_all();
        outcomes
    }

    /// Says whether all are at rest. Under a debugger, those in compiled code are told to leave it.
    fn urge_to_rest(&self, world: &StoppedWorld, targets: &[&Object]) -> bool {
        let others = targets.iter().filter_map(|target| world.thread_of(target)).filter(|it| it.id() != self.id());
        let mut are_at_rest = true;
        for restless in others.filter(|other| other.is_suspended() && !other.is_at_rest()) {
            are_at_rest = false;
            if let Some(compiler) = vm().compiler.as_ref().filter(|_| is_debugging()) {
                let mut is_innermost = true;
                compiler.deoptimize(world, restless, &mut |_| std::mem::take(&mut is_innermost));
            }
        }
        are_at_rest
    }

    fn is_at_rest(&self) -> bool {
        let is_outside_bytecode = matches!(self.pc_register.engine(), Engine::Runtime | Engine::Native(_));
        is_outside_bytecode || self.control.is_parked.get() || self.awaited().is_some()
    }

    pub fn is_suspended(&self) -> bool {
        self.control.is_suspended.load(SeqCst)
    }

    /// This is a safepoint if the thread is suspended.
    #[inline]
    pub fn wait_while_suspended(&self) {
        if self.status.is_controlled() {
            self.park_while_suspended();
        }
    }

    #[cold]
    fn park_while_suspended(&self) {
        while self.is_suspended() {
            self.control.is_parked.set(true);
            let is_suspended = &self.control.is_suspended;
            let tooling = &vm().tooling;
            self.blocking(|| {
                tooling.resumed.wait_while(&mut tooling.suspension.lock(), |()| is_suspended.load(SeqCst))
            });
            self.control.is_parked.set(false);
        }
    }

    /// Gives all of its frames hooks, or lets them drop those.
    pub fn follow(&self, world: &StoppedWorld, is_followed: bool) {
        if self.control.is_followed.replace(is_followed) != is_followed {
            self.update_status();
            if is_followed {
                self.leave_compiled_code(world);
            }
        }
    }

    pub(super) fn leave_compiled_code(&self, world: &StoppedWorld) {
        if let Some(compiler) = &vm().compiler {
            compiler.deoptimize(world, self, &mut |_| true);
        }
    }

    pub(super) fn update_status(&self) {
        let Control { is_followed, edits, .. } = &self.control;
        let is_controlled = self.is_suspended() || is_followed.get() || edits.borrow().has_departure();
        self.status.set_is_controlled(is_controlled);
        if is_controlled {
            self.trip();
        }
    }

    /// Its `java.lang.Thread` has ended.
    pub(crate) fn release_control(&self) {
        self.control.is_suspended.store(false, SeqCst);
        self.control.is_followed.set(false);
        self.control.reported.set(None);
        self.control.edits.take();
        self.control.changed_modules.take();
        self.update_status();
    }

    /// Whether all that it runs must have hooks.
    #[inline]
    pub fn is_hooked(&self) -> bool {
        self.status.is_controlled() && is_debugging()
    }

    /// Whether its frames of `method` must have hooks.
    pub fn needs_hooks(&self, method: MethodId) -> bool {
        self.is_hooked() || method.is_hooked() || self.control.edits.borrow().awaits_end_of(method)
    }

    /// Gives hooks to those of its interpreted frames that need them. The thread is stopped, or is the caller.
    pub(super) fn add_hooks(&self) {
        let interpreted = self.pc_register.history().filter(|register| register.engine() == Engine::Interpreter);
        for register in interpreted.filter(|register| register.frame() != 0) {
            // SAFETY: the interpreter gets back the position that it recorded, and only a debugger asks for hooks.
            unsafe { vm().interpreter.add_hooks(self, register.frame(), register.pc()) };
        }
    }

    /// Whether a tool that steps through the thread is to hear of the present step.
    pub fn shows_steps(&self) -> bool {
        !self.control.hides_steps.get()
    }

    /// Runs `action`, whose Java code is no step of its own.
    pub fn as_one_step<R>(&self, action: impl FnOnce() -> R) -> R {
        let was_hidden = self.control.hides_steps.replace(true);
        let result = action();
        self.control.hides_steps.set(was_hidden);
        result
    }
}

fn set_suspended(world: &StoppedWorld, target: &Object, is_suspended: bool) -> Result<(), Unchanged> {
    let target = world.thread_of(target).ok_or(Unchanged::NotAlive)?;
    if target.control.is_suspended.swap(is_suspended, SeqCst) == is_suspended {
        return Err(Unchanged::Already);
    }
    target.update_status();
    Ok(())
}
