//! The lock word in an object's header, and the fat lock that it is inflated to.
//!
//! Most locks are never contended, so a lock starts *thin*: it is just its owner's id in the word. A thread that has to
//! sleep on it *inflates* it, by moving the owner and the count into a [`FatLock`]. The word is one of:
//!
//! - zero: unlocked;
//! - thin: the owner's id, plus twice the number of times that it has entered again;
//! - inflated: the id of a [`FatLock`], plus one;
//! - hashed: unlocked, with the object's identity hash, plus the top bit, which no id has.
//!
//! The word has no room for an owner beside a hash. So an object that needs both is inflated, and its fat lock has the hash.
//!
//! With thread A's id at `0x4100` and a spare fat lock at `0x7000`:
//!
//! ```text
//!                         word      fat lock
//! A enters                0x4100
//! A enters again          0x4102
//! B tires of spinning     0x7001    owned by A, entered again once; B sleeps on it
//! A leaves twice          0x7001    free; B wakes and takes it
//! ```
//!
//! # Why it is correct
//!
//! B inflates the lock on A's behalf, while A runs on and may leave it at any moment. So every change of the word is a
//! compare-and-swap, even the owner's. B fills in the fat lock while nobody else can see it, and swaps it in only if the
//! word is still what it copied. If A's swap comes first, B's fails, and B empties the fat lock and looks again. If B's
//! comes first, A's fails, and A finds the fat lock, which says just what the thin word said.
//!
//! An inflated word is turned back only [while the world is stopped](crate::threads::monitor), so a thread that has read one
//! may go on using that fat lock. `tests/protocols` tries the interleavings.

use std::ops::Deref;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::{AtomicU32, AtomicU64, Condvar, Mutex};

pub const INFLATED: u32 = 1;
pub const HASHED: u32 = 1 << 31;
pub const REENTRY: u32 = 2;
/// An owner's id has none of these bits. No fat lock's id lies that close above one, so a word that differs from an
/// owner's id by less than the mask is that owner's thin lock.
pub const REENTRY_MASK: u32 = 256 - REENTRY;

pub enum State {
    Unlocked,
    Thin { owner: u32, reentries: u32 },
    Inflated(u32),
    Hashed(u32),
}

impl State {
    #[inline]
    fn of(word: u32) -> State {
        if word & HASHED != 0 {
            State::Hashed(word - HASHED)
        } else if word & INFLATED != 0 {
            State::Inflated(word - INFLATED)
        } else if word == 0 {
            State::Unlocked
        } else {
            State::Thin { owner: word & !REENTRY_MASK, reentries: (word & REENTRY_MASK) / REENTRY }
        }
    }
}

#[derive(Clone, Copy)]
pub struct LockWord<'a>(pub &'a AtomicU32);

impl LockWord<'_> {
    #[inline]
    pub fn state(self) -> State {
        State::of(self.0.load(Acquire))
    }

    #[inline]
    pub fn try_enter(self, me: u32) -> bool {
        self.replace(0, me)
    }

    #[inline]
    pub fn try_exit(self, me: u32) -> bool {
        self.replace(me, 0)
    }

    /// Enters the lock while it is thin, or returns false if that takes a fat one. While another thread holds it,
    /// `pause` says whether to look again.
    #[inline]
    pub fn enter_thin(self, me: u32, mut pause: impl FnMut() -> bool) -> bool {
        loop {
            let word = self.0.load(Acquire);
            let entered = match State::of(word) {
                State::Unlocked => self.try_enter(me),
                State::Thin { owner, .. } if owner == me && word & REENTRY_MASK != REENTRY_MASK => {
                    self.replace(word, word + REENTRY)
                }
                State::Thin { owner, .. } if owner != me && pause() => false,
                _ => return false,
            };
            if entered {
                return true;
            }
        }
    }

    /// Leaves the lock once, or returns false if `me` does not own it.
    #[inline]
    pub fn release(self, me: u32, release_fat: impl FnOnce(u32) -> bool) -> bool {
        loop {
            let word = self.0.load(Acquire);
            match State::of(word) {
                State::Thin { owner, reentries } if owner == me => {
                    if self.replace(word, if reentries == 0 { 0 } else { word - REENTRY }) {
                        return true;
                    }
                }
                State::Inflated(id) => return release_fat(id),
                _ => return false,
            }
        }
    }

    /// Gives the lock to another owner, with all its entries, if it is that of `from`.
    pub fn hand_over(self, from: u32, to: u32, hand_over_fat: impl FnOnce(u32)) {
        loop {
            let word = self.0.load(Acquire);
            match State::of(word) {
                State::Thin { owner, .. } if owner == from && !self.replace(word, word - from + to) => {}
                State::Inflated(id) => return hand_over_fat(id),
                _ => return,
            }
        }
    }

    /// Moves the lock into `spare`, which is free and has `id`. If it is inflated already, the error is that id.
    pub fn inflate(self, spare: &FatLock, id: u32) -> Result<(), u32> {
        loop {
            let word = self.0.load(Acquire);
            let (thin, hash) = match State::of(word) {
                State::Inflated(other) => return Err(other),
                State::Hashed(hash) => (0, hash),
                State::Thin { .. } | State::Unlocked => (word, 0),
            };
            spare.word.store(thin, Relaxed);
            spare.hash.store(hash, Relaxed);
            if self.replace(word, id + INFLATED) {
                return Ok(());
            }
            spare.word.store(0, Relaxed);
        }
    }

    /// Undoes [`LockWord::inflate`], when `lock` is free and no thread can be using it.
    pub fn deflate(self, lock: &FatLock) {
        let hash = lock.hash.load(Relaxed);
        self.0.store(if hash == 0 { 0 } else { hash + HASHED }, Relaxed);
    }

    /// The object's hash. If it has none yet it gets what `draw` gives, which is neither zero nor has the top bit.
    #[inline]
    pub fn hash<L: Deref<Target = FatLock>>(self, draw: impl Fn() -> u32, inflate: impl FnOnce() -> L) -> u32 {
        loop {
            match self.state() {
                State::Hashed(hash) => return hash,
                State::Unlocked => _ = self.replace(0, draw() + HASHED),
                State::Thin { .. } | State::Inflated(_) => break,
            }
        }
        let lock = inflate();
        if lock.hash.load(Relaxed) == 0 {
            let _ = lock.hash.compare_exchange(0, draw(), Relaxed, Relaxed);
        }
        lock.hash.load(Relaxed)
    }

    #[inline]
    fn replace(self, old: u32, new: u32) -> bool {
        self.0.compare_exchange(old, new, AcqRel, Acquire).is_ok()
    }
}

/// In a fat lock's word: leaving it takes more than a swap, since a thread may be asleep on it or entries are counted
/// elsewhere. By itself, with no owner, it says that the lock is kept for a thread that has slept.
const SLOW: u32 = 1;
/// A thread that has woken this often, only to find the lock taken again, is starving.
const PATIENCE: u32 = if cfg!(test) { 1 } else { 16 };

/// A reentrant lock on which a thread can sleep.
///
/// Its word is a thin one, with [`SLOW`] besides, so entering and leaving are the same swaps until somebody sleeps. A
/// sleeper sets that bit, and the owner that finds it wakes one; both hold the mutex, so no wake-up is lost. The bit is
/// then clear, so the threads that are running pay nothing more for those that still sleep. The one that was woken answers
/// for them, by setting it again when it enters or goes back to sleep.
#[derive(Default)]
pub struct FatLock {
    pub word: AtomicU32,
    /// The entries that the word has no room for. Only the owner uses it.
    more_entries: AtomicU64,
    /// How many contenders are starving. While any is, a newcomer cannot overtake the sleepers.
    starving: Mutex<u32>,
    freed: Condvar,
    /// The object's identity hash, or zero.
    pub hash: AtomicU32,
}

impl FatLock {
    /// Zero if there is none.
    pub fn owner(&self) -> u32 {
        self.word.load(Relaxed) & !(REENTRY_MASK | SLOW)
    }

    pub fn is_locked(&self) -> bool {
        self.word.load(Relaxed) != 0
    }

    pub fn try_enter(&self, me: u32) -> bool {
        if self.owner() == me {
            self.restore(self.more_entries.load(Relaxed) + 1);
            return true;
        }
        !self.is_locked() && self.replace(0, me)
    }

    /// Sleeps until the lock, which `me` does not own, is free.
    pub fn enter(&self, me: u32) {
        let mut starving = self.starving.lock();
        let mut wakings = 0;
        loop {
            let word = self.word.load(Relaxed);
            let is_free = word == 0 || word == SLOW && wakings > 0;
            if !self.replace(word, if is_free { me | SLOW } else { word | SLOW }) {
                continue;
            }
            if is_free {
                break;
            }
            self.freed.wait(&mut starving);
            wakings += 1;
            if wakings == PATIENCE {
                *starving += 1;
            }
        }
        if wakings >= PATIENCE {
            *starving -= 1;
        }
    }

    /// Takes the lock if it is free. Either way it is [marked](FatLock::mark), for a contender that waits elsewhere.
    pub fn enter_or_mark(&self, me: u32) -> bool {
        loop {
            let word = self.word.load(Relaxed);
            if self.replace(word, if word == 0 { me | SLOW } else { word | SLOW }) {
                return word == 0;
            }
        }
    }

    /// For the owner: has its release call `wake`.
    pub fn mark(&self) {
        self.word.fetch_or(SLOW, Relaxed);
    }

    /// See [`LockWord::hand_over`].
    pub fn hand_over(&self, from: u32, to: u32) {
        while self.owner() == from {
            let word = self.word.load(Relaxed);
            self.replace(word, word - from + to);
        }
    }

    /// Frees the lock, on its owner's behalf, and returns the count for [`FatLock::restore`].
    pub fn release_all(&self, wake: impl FnOnce()) -> u64 {
        let reentries = u64::from((self.word.load(Relaxed) & REENTRY_MASK) / REENTRY);
        let more_entries = self.more_entries.swap(0, Relaxed);
        self.unlock(wake);
        reentries + more_entries
    }

    /// For the owner, who has entered once.
    pub fn restore(&self, reentries: u64) {
        if reentries > 0 {
            self.more_entries.store(reentries, Relaxed);
            self.mark();
        }
    }

    pub fn release(&self, me: u32, wake: impl FnOnce()) -> bool {
        if self.owner() != me {
            return false;
        }
        let more_entries = self.more_entries.load(Relaxed);
        if self.word.load(Relaxed) & REENTRY_MASK != 0 {
            self.word.fetch_sub(REENTRY, Relaxed);
        } else if more_entries > 0 {
            self.more_entries.store(more_entries - 1, Relaxed);
        } else {
            self.unlock(wake);
        }
        true
    }

    fn unlock(&self, wake: impl FnOnce()) {
        let word = self.word.load(Relaxed);
        if word & SLOW == 0 && self.replace(word, 0) {
            return;
        }
        let starving = self.starving.lock();
        self.word.store(if *starving > 0 { SLOW } else { 0 }, Release);
        drop(starving);
        self.freed.notify_one();
        wake();
    }

    fn replace(&self, old: u32, new: u32) -> bool {
        self.word.compare_exchange(old, new, AcqRel, Relaxed).is_ok()
    }
}
