//! Raw monitors: an agent's own locks, which have no object and work on any thread in any phase.
//!
//! A thread stays in native code while it waits for one. If it is suspended meanwhile, it does not keep the monitor, since
//! the debugger that is to resume it may need that.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use runtime::{Thread, ThreadId, known};

use crate::entry::{FromC, Out};
use crate::environment::agents;
use crate::error::{Error, Result, require};

#[derive(Default)]
pub(crate) struct RawMonitor {
    state: Mutex<State>,
    released: Condvar,
    woken: Condvar,
}

#[derive(Default)]
struct State {
    /// The OS thread that holds it, and how often that has entered.
    owner: Option<libc::pthread_t>,
    entries: usize,
    /// The flags of those that wait to be notified, longest first.
    waiting: Vec<Arc<AtomicBool>>,
}

/// The threads of the VM that are in `RawMonitorWait`, each with its flag, so that an interrupt can wake them.
#[derive(Default)]
pub(crate) struct Sleepers(Mutex<Vec<Sleeper>>);

type Sleeper = (ThreadId, Arc<RawMonitor>, Arc<AtomicBool>);

impl FromC for Arc<RawMonitor> {
    type Raw = *const RawMonitor;

    unsafe fn from_c(raw: *const RawMonitor) -> Result<Self> {
        require(!raw.is_null(), Error::InvalidMonitor)?;
        // SAFETY: it came from `create_raw_monitor`, and has not been destroyed.
        unsafe {
            Arc::increment_strong_count(raw);
            Ok(Arc::from_raw(raw))
        }
    }
}

fn caller() -> Option<libc::pthread_t> {
    // SAFETY: it has no precondition.
    Some(unsafe { libc::pthread_self() })
}

/// The calling thread, if it is attached and is in native code.
fn in_native_code() -> Option<runtime::threads::CurrentThread> {
    Thread::current().filter(|thread| !thread.is_running())
}

impl RawMonitor {
    fn owned(&self) -> Result<MutexGuard<'_, State>> {
        Some(self.state.lock()).filter(|state| state.owner == caller()).ok_or(Error::NotMonitorOwner)
    }

    fn enter(&self, entries: usize) {
        let mut state = self.state.lock();
        while state.owner != caller() {
            if state.owner.is_some() {
                self.released.wait(&mut state);
            } else if let Some(thread) = in_native_code().filter(|thread| thread.must_rest()) {
                // It may have been woken in the place of another.
                self.released.notify_one();
                MutexGuard::unlocked(&mut state, || thread.running(|| thread.wait_while_suspended()));
            } else {
                state.owner = caller();
            }
        }
        state.entries += entries;
    }

    fn release(&self, state: &mut State, entries: usize) {
        state.entries -= entries;
        if state.entries == 0 {
            state.owner = None;
            self.released.notify_one();
        }
    }

    fn wait(&self, is_woken: &Arc<AtomicBool>, timeout: Option<Duration>) -> Result {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut state = self.owned()?;
        let entries = state.entries;
        state.waiting.push(is_woken.clone());
        self.release(&mut state, entries);
        while !is_woken.load(SeqCst) {
            match deadline {
                Some(deadline) if self.woken.wait_until(&mut state, deadline).timed_out() => break,
                Some(_) => {}
                None => self.woken.wait(&mut state),
            }
        }
        state.waiting.retain(|other| !Arc::ptr_eq(other, is_woken));
        drop(state);
        self.enter(entries);
        Ok(())
    }

    fn notify(&self, count: usize) -> Result {
        let mut state = self.owned()?;
        let count = count.min(state.waiting.len());
        state.waiting.drain(..count).for_each(|is_woken| is_woken.store(true, SeqCst));
        self.woken.notify_all();
        Ok(())
    }
}

pub(crate) fn interrupt(target: ThreadId) {
    for (_, monitor, is_woken) in agents().sleepers.0.lock().iter().filter(|(id, ..)| *id == target) {
        let _waiting = monitor.state.lock();
        is_woken.store(true, SeqCst);
        monitor.woken.notify_all();
    }
}

/// Fails if the thread's flag is set, and clears that.
fn check_interrupt(thread: &Thread) -> Result {
    let clear = |object: runtime::Rooted| known::THREAD_INTERRUPTED.compare_and_set(&object, true, false);
    require(!thread.running(|| thread.object().is_some_and(clear)), Error::Interrupt)
}

anywhere! {
    fn create_raw_monitor(_, _name: &CStr, result: Out<*const RawMonitor>) {
        result.set(Arc::into_raw(Arc::default()))
    }

    fn destroy_raw_monitor(_, monitor: Arc<RawMonitor>) {
        let owner = monitor.state.lock().owner;
        require(owner.is_none() || owner == caller(), Error::NotMonitorOwner)?;
        // SAFETY: this gives up the agent's own count, which it does not use again.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&monitor)) };
        Ok(())
    }

    fn raw_monitor_enter(_, monitor: Arc<RawMonitor>) {
        monitor.enter(1);
        Ok(())
    }

    fn raw_monitor_exit(_, monitor: Arc<RawMonitor>) {
        monitor.release(&mut *monitor.owned()?, 1);
        Ok(())
    }

    fn raw_monitor_wait(_, monitor: Arc<RawMonitor>, millis: i64) {
        let timeout = (millis > 0).then(|| Duration::from_millis(millis as u64));
        let is_woken = Arc::default();
        let Some(thread) = in_native_code() else { return monitor.wait(&is_woken, timeout) };
        let sleepers = &agents().sleepers.0;
        sleepers.lock().push((thread.id(), monitor.clone(), is_woken.clone()));
        let outcome = check_interrupt(&thread).and_then(|()| monitor.wait(&is_woken, timeout));
        sleepers.lock().retain(|(id, ..)| *id != thread.id());
        outcome.and_then(|()| check_interrupt(&thread))
    }

    fn raw_monitor_notify(_, monitor: Arc<RawMonitor>) {
        monitor.notify(1)
    }

    fn raw_monitor_notify_all(_, monitor: Arc<RawMonitor>) {
        monitor.notify(usize::MAX)
    }
}
