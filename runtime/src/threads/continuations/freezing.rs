//! Yielding: finding out whether a continuation may leave its carrier, copying its frames, and leaving.
//!
//! Copying may allocate, and so may fail, but changes nothing. Only [`Frozen::leave`] does, and it passes no safepoint.

use super::pieces::{self, Contents, Maker};
use super::{CHUNK_OF, Entry, INNERMOST_PIECE, IS_PARKED, PRIVILEGES, SCOPE, chunk_for};
use crate::release::Release;
use crate::threads::monitor::{self, Awaited};
use crate::threads::{Engine, PcRegister, native_stack_size};
use crate::{JavaResult, MethodId, Object, Reference, Rooted, Stop, Thread, Unrooted, arch, heap, known, vm};

/// Why a continuation cannot leave its carrier, by the JDK's numbers.
#[derive(Clone, Copy)]
pub enum Pinning {
    CriticalSection = 2,
    NativeFrame = 3,
    Monitor = 4,
}

/// What the engines copy frames into, innermost first. A thread keeps one, so that a yield allocates only in the heap.
#[derive(Default)]
pub struct FrozenFrames {
    pub words: Vec<u64>,
    /// All that the words refer to, and whatever else must live for them to run.
    pub references: Vec<Unrooted>,
    /// What they have locked, each with the depth of its frame in the piece.
    pub locks: Vec<(Unrooted, usize)>,
    /// The lengths of the three at the end of each piece.
    ends: Vec<[usize; 3]>,
    makers: Vec<Maker>,
}

impl FrozenFrames {
    /// So many frames make a piece. Fewer would make more arrays, and more would be copied in vain by each yield.
    pub const FRAMES_PER_PIECE: usize = 8;

    pub fn end_piece(&mut self) {
        self.ends.push([self.words.len(), self.references.len(), self.locks.len()]);
    }

    fn clear(&mut self) {
        self.words.clear();
        self.references.clear();
        self.locks.clear();
        self.ends.clear();
        self.makers.clear();
    }

    /// Copies the frames that are above the innermost entry, which no native frame pins.
    fn copy_from(&mut self, thread: &Thread) -> JavaResult<()> {
        let mut stop = Stop::AtLock;
        for stretch in thread.pc_register.history().take_while(|stretch| stretch.entry().is_none()) {
            let (frame, pc) = (stretch.frame(), stretch.pc());
            // SAFETY: each engine gets back the position that it recorded, and the thread is the caller.
            let maker = unsafe {
                match (stretch.engine(), &vm().compiler) {
                    (Engine::Native(method), _) if is_privileged(method) => {
                        self.end_piece();
                        Maker::Privileged(method)
                    }
                    (Engine::Interpreter, _) if frame != 0 => {
                        vm().interpreter.freeze(frame, pc, stop, self);
                        Maker::Interpreter
                    }
                    (Engine::Compiled, Some(compiler)) if frame != 0 => {
                        compiler.freeze(thread, frame, stop, self)?;
                        Maker::Compiler
                    }
                    _ => Maker::Interpreter,
                }
            };
            self.makers.resize(self.ends.len(), maker);
            stop = Stop::InCall;
        }
        Ok(())
    }

    /// Makes the pieces on top of `below`, and gives the innermost.
    fn store(&self, thread: &Thread, mut below: Reference) -> JavaResult<Reference> {
        for (index, (end, &maker)) in self.ends.iter().zip(&self.makers).enumerate().rev() {
            let start = index.checked_sub(1).map_or([0; 3], |previous| self.ends[previous]);
            let contents = Contents {
                maker,
                frames: &self.words[start[0]..end[0]],
                references: &self.references[start[1]..end[1]],
                locks: &self.locks[start[2]..end[2]],
            };
            // SAFETY: the frames are still on the stack.
            below = Some(unsafe { pieces::make(thread, &contents, below.as_deref()) }?);
        }
        Ok(below)
    }
}

/// HotSpot has this method as bytecode, so it must not pin. It passes its call on as the engines do.
fn is_privileged(method: MethodId) -> bool {
    method.name() == "executePrivileged" && method.class.name() == "java/security/AccessController"
}

impl Entry<'_> {
    /// `stretches` are those above it, but for the native method that is asking. The monitors of frames are left out.
    fn pinning<'a>(&self, thread: &Thread, stretches: impl Iterator<Item = &'a PcRegister>) -> Option<Pinning> {
        if self.critical_sections.get() > 0 {
            return Some(Pinning::CriticalSection);
        }
        for stretch in stretches.take_while(|stretch| stretch.entry().is_none()) {
            match stretch.engine() {
                Engine::Runtime => return Some(Pinning::NativeFrame),
                Engine::Native(method) if !is_privileged(method) => return Some(Pinning::NativeFrame),
                _ => {}
            }
        }
        (thread.unstructured_locks.borrow().len() > self.unstructured_locks).then_some(Pinning::Monitor)
    }

    }

/// From JDK 24 a continuation takes its monitors along.
fn monitors_pin() -> bool {
    vm().release < Release::Jdk25
}

/// `Continuation.isPinned0`: what would keep the caller from yielding as far as the continuation of `scope`.
pub fn pinning(thread: &Thread, scope: Option<&Object>) -> Option<Pinning> {
    // Each continuation's frames begin under a native method: this one, or the `enterSpecial` of the next.
    let mut stretches = thread.pc_register.history();
    loop {
        let own: Vec<&PcRegister> = stretches.by_ref().skip(1).take_while(|it| it.entry().is_none()).collect();
        let entry = own.last()?.history().find_map(PcRegister::entry)?;
        let mut has_locks = false;
        own.iter().for_each(|stretch| stretch.walk_locks(&mut |_, locks| has_locks |= !locks.is_empty()));
        let of_monitors = (has_locks && monitors_pin()).then_some(Pinning::Monitor);
        let found = entry.pinning(thread, own.into_iter()).or(of_monitors);
        if found.is_some() || SCOPE.get(entry.continuation).as_deref() == scope {
            return found;
        }
    }
}

/// A copy of the innermost continuation's frames, with which it can leave its carrier.
pub(in crate::threads) struct Frozen {
    chunk: Rooted,
    innermost_piece: Reference,
    privileges: Reference,
}

impl Frozen {
    /// The thread is in the native method that yields or waits, or else is at a `monitorenter`. This is a safepoint.
    pub(in crate::threads) fn copy(thread: &Thread) -> JavaResult<Result<Frozen, Pinning>> {
        let Some(entry) = thread.innermost_entry() else { return Ok(Err(Pinning::NativeFrame)) };
        let is_in_native_method = matches!(thread.pc_register.engine(), Engine::Native(_));
        if let Some(pinning) = entry.pinning(thread, thread.pc_register.history().skip(is_in_native_method.into())) {
            return Ok(Err(pinning));
        }
        let mut frames = thread.frozen_frames.take();
        frames.clear();
        let outcome = frames.copy_from(thread).and_then(|()| Frozen::store(thread, entry, &frames));
        thread.frozen_frames.set(frames);
        outcome
    }

    fn store(thread: &Thread, entry: &Entry, frames: &FrozenFrames) -> JavaResult<Result<Frozen, Pinning>> {
        if !frames.locks.is_empty() && monitors_pin() {
            return Ok(Err(Pinning::Monitor));
        }
        // Thawed frames start at the entry, so a recursion that yields on its way would never reach the stack's end.
        let below = entry.innermost_piece();
        if below.is_some_and(|below| below.bytes_here_and_below() > native_stack_size(vm().options.stack_size)) {
            return Err(thread.throw_stack_overflow());
        }
        Ok(Ok(Frozen {
            innermost_piece: frames.store(thread, below.map(|below| below.object().root()))?,
            chunk: chunk_for(thread, entry.continuation)?,
            privileges: save_privileges(thread, entry)?,
        }))
    }

    /// Returns from the innermost entry. It is no safepoint.
    ///
    /// # Safety
    /// No Java code has run since the copy was made. No Rust frame above the entry has anything to drop.
    pub(in crate::threads) unsafe fn leave(self, thread: &Thread, awaited: Option<Awaited>) -> ! {
        let entry = thread.innermost_entry().expect("its frames have been copied");
        let Frozen { chunk, innermost_piece, privileges } = self;
        CHUNK_OF.set(entry.continuation, &chunk);
        INNERMOST_PIECE.set(&chunk, innermost_piece);
        IS_PARKED.set(&chunk, 1);
        if privileges.is_some() {
            thread.privileges.borrow_mut().truncate(entry.privileges);
        }
        PRIVILEGES.set(&chunk, privileges);
        if let Some(awaited) = awaited {
            awaited.save(&chunk);
        }
        drop(chunk);
        for lock in entry.locks_except(awaited) {
            monitor::send_away(thread, lock);
        }
        // SAFETY: the frames above the entry end here, by this function's contract.
        unsafe {
            if let Some(compiler) = &vm().compiler {
                compiler.abandon_frames(thread, std::ptr::from_ref(entry).addr());
            }
            arch::abandon_now(&entry.exit)
        }
    }
}

/// The context and the caller of each `doPrivileged` that is in progress in the continuation, if any is.
fn save_privileges(thread: &Thread, entry: &Entry) -> JavaResult<Reference> {
    if thread.privileges.borrow().len() == entry.privileges {
        return Ok(None);
    }
    let own = thread.privileges.borrow()[entry.privileges..].to_vec();
    let pairs: Vec<_> = own.into_iter().flat_map(|it| [it.context, it.caller.map(|class| class.mirror())]).collect();
    heap::collect_array(thread, known::OBJECT.get(thread)?, pairs, Ok).map(Some)
}

/// `Continuation.doYield`. It returns only if it cannot yield: a continuation that goes on does so in its caller.
///
/// # Safety
/// The caller is that native method, and has nothing to drop.
pub unsafe fn yield_to_carrier(thread: &Thread) -> JavaResult<Pinning> {
    match Frozen::copy(thread)? {
        // SAFETY: by this function's contract.
        Ok(frozen) => unsafe { frozen.leave(thread, None) },
        Err(pinning) => Ok(pinning),
    }
}
