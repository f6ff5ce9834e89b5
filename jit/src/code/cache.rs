//! The code cache: shared memory that is mapped twice, so that no address is both writable and executable.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use gc::{Access, CodeMapping, Mapping, RangeAllocator};
use parking_lot::{Mutex, RwLock};
use runtime::Thread;
use runtime::footprint::{self, Area};
use rustc_hash::FxHashSet;

use super::frames::frames_of;
use super::{Code, Provenance};
use crate::machine::{HelperCall, MachineCode};

/// A cache line, so that a method's speed does not depend on where it lands.
const ALIGNMENT: usize = 64;
/// A call reaches the helpers' thunks with a 32-bit distance.
const MAX_BYTES: usize = 1 << 30;
const MIN_BYTES: usize = 16 << 10;
/// The cache is only reserved at first, and is committed in steps of this.
const COMMIT_BYTES: usize = 1 << 20;

/// A few instructions that lead to a helper, which may itself be too far away for a call.
pub type Thunk = [u8; 32];

/// It starts with a thunk for each helper.
pub struct CodeCache {
    memory: CodeMapping,
    free: Mutex<RangeAllocator>,
    /// By start address.
    codes: RwLock<BTreeMap<usize, Arc<Code>>>,
    /// For each cache line, the address of the record in `codes` that has it, so that a stack walk takes no lock.
    owners: Mapping,
    /// How many bytes of each view can be used.
    committed: Mutex<usize>,
}

impl CodeCache {
    /// `thunks` are in the order of the helpers' numbers.
    pub fn new(bytes: usize, thunks: &[Thunk]) -> io::Result<CodeCache> {
        let bytes = bytes.clamp(MIN_BYTES, MAX_BYTES).next_multiple_of(MIN_BYTES);
        let memory = CodeMapping::new(bytes)?;
        footprint::claim(Area::CodeCache, memory.addresses());
        footprint::claim(Area::CodeCache, memory.writable_addresses());
        let start = memory.addresses().start;
        let thunks = thunks.as_flattened();
        let free = RangeAllocator::new(start + thunks.len().next_multiple_of(ALIGNMENT)..start + bytes - ALIGNMENT);
        let owners = Mapping::anywhere(bytes / ALIGNMENT * size_of::<AtomicUsize>(), Access::Read)?;
        let cache =
            CodeCache { memory, free: Mutex::new(free), codes: RwLock::default(), owners, committed: Mutex::new(0) };
        cache.commit(start + thunks.len())?;
        // SAFETY: no other thread knows the cache.
        unsafe { cache.memory.write(start, thunks) };
        Ok(cache)
    }

    /// Makes the cache usable up to the address `end`. A line more is, since decoding an instruction reads ahead.
    fn commit(&self, end: usize) -> io::Result<()> {
        let bytes = (end - self.memory.addresses().start + ALIGNMENT)
            .next_multiple_of(COMMIT_BYTES)
            .min(self.memory.addresses().len());
        let mut committed = self.committed.lock();
        if bytes <= *committed {
            return Ok(());
        }
        self.memory.commit(bytes)?;
        let owners = self.owners.addresses().start;
        self.owners.commit(owners..owners + bytes / ALIGNMENT * size_of::<AtomicUsize>())?;
        *committed = bytes;
        Ok(())
    }

    /// Those of the committed lines can be written.
    fn owners(&self) -> &[AtomicUsize] {
        // SAFETY: the mapping is this long, starts zeroed, and is reached only through these atomics.
        unsafe {
            std::slice::from_raw_parts(
                self.owners.addresses().start as *const _,
                self.memory.addresses().len() / ALIGNMENT,
            )
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.memory.addresses().contains(&address)
    }

    /// The bytes that hold code, that can be used at once, and that are reserved.
    pub fn sizes(&self) -> [usize; 3] {
        [self.free.lock().taken(), *self.committed.lock(), self.memory.addresses().len()]
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.free.lock().has_room(bytes)
    }

    /// `None` if the cache is full.
    pub fn add(&self, mut machine: MachineCode, provenance: Provenance) -> Option<Arc<Code>> {
        let size = machine.bytes.len().next_multiple_of(ALIGNMENT);
        let start = self.free.lock().take(size)?.start;
        if self.commit(start + size).is_err() {
            self.free.lock().give_back(start..start + size);
            return None;
        }
        for &HelperCall { offset, helper } in &machine.helper_calls {
            let field = offset as usize..offset as usize + size_of::<i32>();
            let thunk = self.memory.addresses().start + helper as usize * size_of::<Thunk>();
            let distance = thunk.wrapping_sub(start + field.end) as i32;
            machine.bytes[field].copy_from_slice(&distance.to_le_bytes());
        }
        // SAFETY: the range has just been taken and committed.
        unsafe { self.memory.write(start, &machine.bytes) };
        let code = Arc::new(Code::new(start, machine, provenance));
        let lines = &self.owners()[(start - self.memory.addresses().start) / ALIGNMENT..][..size / ALIGNMENT];
        for owner in lines {
            owner.store(Arc::as_ptr(&code).expose_provenance(), Release);
        }
        self.codes.write().insert(start, code.clone());
        Some(code)
    }

    /// Like [`CodeCache::find`], but quicker.
    ///
    /// # Safety
    /// The address is that of a call in progress, which goes on for as long as the answer is used.
    pub unsafe fn caller(&self, return_address: usize) -> Option<&Code> {
        let owner = self.owners().get(return_address.wrapping_sub(self.memory.addresses().start) / ALIGNMENT)?;
        // SAFETY: a sweep frees no code that a stack holds.
        unsafe { (owner.load(Acquire) as *const Code).as_ref() }
    }

    /// The code that an address leads into.
    pub fn find(&self, return_address: usize) -> Option<Arc<Code>> {
        if !self.contains(return_address) {
            return None;
        }
        self.codes.read().range(..=return_address).next_back().map(|(_, code)| code.clone())
    }

    /// In use or not.
    pub fn all(&self) -> Vec<Arc<Code>> {
        self.codes.read().values().cloned().collect()
    }

    /// Frees the code that can no longer be called, by what `is_current` says, and that has no frame. It gives that code.
    pub fn sweep(&self, thread: &Thread, is_current: impl Fn(&Arc<Code>) -> bool) -> Vec<Arc<Code>> {
        let withdrawn: Vec<_> = self.all().into_iter().filter(|code| !is_current(code)).collect();
        if withdrawn.is_empty() {
            return withdrawn;
        }
        // No safepoint comes between reading an entry point and calling it.
        let dead = thread.stop_the_world(|world| {
            let unfrozen = withdrawn.iter().filter(|code| code.anchor().is_none());
            let mut dead: FxHashSet<usize> = unfrozen.map(|code| code.addresses.start).collect();
            for code in world.threads().flat_map(Thread::hidden_return_addresses).filter_map(|it| self.find(it)) {
                dead.remove(&code.addresses.start);
            }
            // SAFETY: the world is stopped.
            for frame in world.threads().flat_map(|thread| unsafe { frames_of(self, thread) }) {
                dead.remove(&frame.code().addresses.start);
            }
            dead
        });
        let mut free = self.free.lock();
        let mut codes = self.codes.write();
        let freed: Vec<_> = dead.iter().filter_map(|start| codes.remove(start)).collect();
        for code in &freed {
            free.give_back(code.addresses.start..code.addresses.end.next_multiple_of(ALIGNMENT));
        }
        freed
    }
}
