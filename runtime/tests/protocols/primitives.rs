//! parking_lot's interfaces on loom's primitives.

use loom::sync;

#[derive(Default)]
pub struct Mutex<T>(sync::Mutex<T>);

/// Empty only while its thread waits.
pub struct Guard<'a, T>(Option<sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    pub fn lock(&self) -> Guard<'_, T> {
        Guard(self.0.lock().ok())
    }
}

impl<T> std::ops::Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> std::ops::DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar(sync::Condvar);

impl Condvar {
    pub fn wait_while<T>(&self, guard: &mut Guard<T>, condition: impl Fn(&mut T) -> bool) {
        while condition(guard) {
            guard.0 = self.0.wait(guard.0.take().unwrap()).ok();
        }
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[derive(Default)]
pub struct Latch {
    is_locked: Mutex<bool>,
    freed: Condvar,
}

impl Latch {
    pub fn lock(&self) {
        let mut is_locked = self.is_locked.lock();
        self.freed.wait_while(&mut is_locked, |is_locked| *is_locked);
        *is_locked = true;
    }

    pub fn try_lock(&self) -> bool {
        !std::mem::replace(&mut self.is_locked.lock(), true)
    }

    pub fn is_locked(&self) -> bool {
        *self.is_locked.lock()
    }

    pub fn unlock(&self) {
        assert!(std::mem::take(&mut *self.is_locked.lock()), "the latch was not locked");
        self.freed.notify_one();
    }
}
