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
//! [Virtual threads](super::mounting) have more to them.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::frames::Edits;
use super::is_debugging;
use super::mounting::VirtualThreads;
use crate::threads::{Engine, JavaThread, StoppedWorld, ThreadKey};
use crate::{MethodId, Object, Thread, Unrooted, vm};

/// A thread that has not come to rest by then is in a long call that has no poll, such as a downcall. It waits at the next.
const PATIENCE: Duration = Duration::from_millis(200);

/// What tools want of one thread.
#[derive(Default)]
pub(super) struct Wishes {
    pub(super) is_suspended: AtomicBool,
    /// Whether a tool wants each of its steps, calls or returns.
    pub(super) is_followed: Cell<bool>,
    pub(super) edits: RefCell<Edits>,
}

#[derive(Default)]
pub(crate) struct Control {
    /// Those of the platform thread, and of the virtual thread that it carries.
    own: Wishes,
    pub(super) of_carried: Wishes,
    /// Whether it is waiting to be resumed.
    is_parked: Cell<bool>,
    pub(super) is_in_transition: Cell<bool>,
    pub(super) defers_rest: Cell<bool>,
    /// While the VM runs Java code to resolve an instruction, that is part of one step.
    hides_steps: Cell<bool>,
    /// The exception that the tools have been told of. It is only compared.
    pub(super) reported: Cell<Option<Unrooted>>,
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
        let outcomes = self.bring_to_rest(|world| targets.iter().map(|it| set_suspended(world, it, true)).collect());
        if targets.iter().any(|target| ThreadKey::of(target) == Some(self.key())) {
            self.wait_while_suspended();
        }
        outcomes
    }

    pub fn resume(&self, targets: &[&Object]) -> Vec<Result<(), Unchanged>> {
        self.wake_after(|world| targets.iter().map(|target| set_suspended(world, target, false)).collect())
    }

    /// Like [`Thread::suspend`], for all virtual threads but those that are `spared`, and for those that start later.
    pub fn suspend_virtual_threads(&self, spared: &[&Object]) {
        self.bring_to_rest(|world| set_all_virtual_suspended(world, true, spared));
        if matches!(self.key(), ThreadKey::Virtual(_)) {
            self.wait_while_suspended();
        }
    }

    pub fn resume_virtual_threads(&self, spared: &[&Object]) {
        self.wake_after(|world| set_all_virtual_suspended(world, false, spared));
    }

    /// Runs `suspend`, and waits until the other threads that it has suspended are at rest.
    fn bring_to_rest<R>(&self, suspend: impl FnOnce(&StoppedWorld) -> R) -> R {
        let mut restless = Vec::new();
        let result = self.stop_the_world(|world| {
            let unsuspended = Vec::from_iter(world.threads().filter(|it| !it.wishes().is_suspended.load(SeqCst)));
            let result = suspend(world);
            let others = unsuspended.into_iter().filter(|other| other.id() != self.id());
            restless.extend(others.filter(|other| !other.urge_to_rest(world)).map(Thread::id));
            result
        });
        let start = Instant::now();
        while !restless.is_empty() && start.elapsed() < PATIENCE {
            self.blocking(|| std::thread::sleep(start.elapsed() / 4));
            self.stop_the_world(|world| {
                restless.retain(|&id| world.thread(id).is_some_and(|other| !other.urge_to_rest(world)));
            });
        }
        result
    }

    fn wake_after<R>(&self, resume: impl FnOnce(&StoppedWorld) -> R) -> R {
        let result = self.stop_the_world(resume);
        let _waiting = vm().tooling.virtual_threads.lock();
        vm().tooling.resumed.notify_all();
        result
    }

    /// Says whether it is at rest, or need not be. Under a debugger, it is told to leave compiled code otherwise.
    fn urge_to_rest(&self, world: &StoppedWorld) -> bool {
        if !self.wishes().is_suspended.load(SeqCst) || self.is_at_rest() {
            return true;
        }
        if let Some(compiler) = vm().compiler.as_ref().filter(|_| is_debugging()) {
            let mut is_innermost = true;
            compiler.deoptimize(world, self, &mut |_| std::mem::take(&mut is_innermost));
        }
        false
    }

    fn is_at_rest(&self) -> bool {
        let is_outside_bytecode = matches!(self.pc_register.engine(), Engine::Runtime | Engine::Native(_));
        self.control.is_parked.get() || self.awaited().is_some() || (is_outside_bytecode && self.must_rest())
    }

    /// What tools want of the thread whose frames are innermost.
    #[inline]
    pub(super) fn wishes(&self) -> &Wishes {
        if self.carried.get().is_some() { &self.control.of_carried } else { &self.control.own }
    }

    /// Whether it is suspended, and may come to rest here.
    pub fn must_rest(&self) -> bool {
        self.wishes().is_suspended.load(SeqCst) && !self.is_in_transition() && !self.control.defers_rest.get()
    }

    /// This is a safepoint if the thread is suspended.
    #[inline]
    pub fn wait_while_suspended(&self) {
        if self.status.is_controlled() && self.must_rest() {
            let is_suspended = &self.wishes().is_suspended;
            self.park_while(|_| is_suspended.load(SeqCst));
        }
    }

    #[cold]
    pub(super) fn park_while(&self, is_suspended: impl Fn(&VirtualThreads) -> bool) {
        let tooling = &vm().tooling;
        while is_suspended(&tooling.virtual_threads.lock()) {
            self.control.is_parked.set(true);
            self.blocking(|| tooling.resumed.wait_while(&mut tooling.virtual_threads.lock(), |all| is_suspended(all)));
            self.control.is_parked.set(false);
        }
    }

    pub(super) fn leave_compiled_code(&self, world: &StoppedWorld) {
        if let Some(compiler) = &vm().compiler {
            compiler.deoptimize(world, self, &mut |_| true);
        }
    }

    pub(crate) fn update_status(&self) {
        let Wishes { is_suspended, is_followed, edits } = self.wishes();
        let is_controlled = is_suspended.load(SeqCst) || is_followed.get() || edits.borrow().has_departure();
        self.status.set_is_controlled(is_controlled);
        if is_controlled {
            self.trip();
        }
    }

    /// Its `java.lang.Thread` has ended.
    pub(crate) fn release_control(&self) {
        self.control.own.is_suspended.store(false, SeqCst);
        self.control.own.is_followed.set(false);
        self.control.own.edits.take();
        self.control.is_in_transition.set(false);
        self.control.reported.set(None);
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
        let is_awaited = |wishes: &Wishes| wishes.edits.borrow().awaits_end_of(method);
        self.is_hooked() || method.is_hooked() || is_awaited(&self.control.own) || is_awaited(&self.control.of_carried)
    }

    /// Whether a compiled frame of `method` that is being thawed must go on in the interpreter.
    pub fn needs_interpreter(&self, method: MethodId) -> bool {
        self.needs_hooks(method) || self.is_repeating_call() || self.wishes().edits.borrow().has_writes()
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

impl<'a> JavaThread<'a> {
    /// What tools want of it, unless it is unmounted.
    pub(super) fn wishes(self) -> Option<&'a Wishes> {
        match self {
            JavaThread::Platform(record) => Some(&record.control.own),
            JavaThread::Mounted(carrier) => Some(&carrier.control.of_carried),
            JavaThread::Unmounted { .. } => None,
        }
    }

    pub fn is_suspended(self) -> bool {
        match self {
            JavaThread::Unmounted { number, .. } => vm().tooling.virtual_threads.lock().is_suspended(number),
            _ => self.wishes().is_some_and(|wishes| wishes.is_suspended.load(SeqCst)),
        }
    }

    /// Brings its record up to date, if it has one.
    fn mark_suspended(self, is_suspended: bool) {
        if let Some((record, wishes)) = self.record().zip(self.wishes()) {
            wishes.is_suspended.store(is_suspended, SeqCst);
            record.update_status();
        }
    }
}

/// Gives hooks to all the frames of the threads of `record` that [tools follow](super::Tools::follows), and lets the others drop theirs.
pub fn update_following(world: &StoppedWorld, record: &Thread) {
    // The VM's own threads have no object, and run no Java code.
    if record.object().is_none() {
        return;
    }
    for thread in [JavaThread::Platform(record), record.java_thread()] {
        let is_followed = vm().tools.follows(thread.key());
        if thread.wishes().is_some_and(|wishes| wishes.is_followed.replace(is_followed) != is_followed) {
            record.update_status();
            if is_followed {
                record.leave_compiled_code(world);
            }
        }
    }
}

fn set_suspended(world: &StoppedWorld, target: &Object, is_suspended: bool) -> Result<(), Unchanged> {
    let target = world.java_thread(target).ok_or(Unchanged::NotAlive)?;
    if target.is_suspended() == is_suspended {
        return Err(Unchanged::Already);
    }
    if let ThreadKey::Virtual(number) = target.key() {
        vm().tooling.virtual_threads.lock().set_suspended(number, is_suspended);
    }
    target.mark_suspended(is_suspended);
    Ok(())
}

fn set_all_virtual_suspended(world: &StoppedWorld, is_suspended: bool, spared: &[&Object]) {
    let mut all = vm().tooling.virtual_threads.lock();
    all.set_all_suspended(is_suspended, spared);
    for record in world.threads() {
        if let ThreadKey::Virtual(number) = record.key() {
            record.java_thread().mark_suspended(all.is_suspended(number));
        }
    }
}
