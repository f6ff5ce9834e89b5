//! Yielding: finding out whether a continuation may leave its carrier, copying its frames, and leaving.
//!
//! Copying may allocate, and so may fail, but moves nothing. Only [`Frozen::leave`] does, and it passes no safepoint.

use super::chunk::{CHUNK, Chunk};
use super::pieces::{self, Contents, Maker, Piece};
use super::{CHUNK_OF, Entry, SCOPE, for_each_lock};
use crate::release::Release;
use crate::threads::monitor::{self, Awaited};
use crate::threads::{Engine, PcRegister, native_stack_size};
use crate::{JavaResult, MethodId, Object, Reference, Stop, Thread, Unrooted, arch, heap, known, vm};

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
    /// A stretch of so many frames makes one piece.
    pub const FEW: usize = 8;

    /// How many frames each piece of a stretch takes, innermost first. A thread that yields at a great depth tends to
    /// do so again before it has returned far, so a long stretch begins with a short piece.
    pub fn piece_lengths(has_few_frames: bool) -> impl Iterator<Item = usize> {
        std::iter::once(if has_few_frames { FrozenFrames::FEW } else { 3 }).chain(std::iter::repeat(16))
    }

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
    fn copy_from(&mut self, thread: &Thread, mut stop: Stop) -> JavaResult<()> {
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

    /// Makes the pieces on top of those that are still frozen, and gives the innermost.
    fn store(&self, thread: &Thread, entry: &Entry) -> JavaResult<Reference> {
        let mut below = entry.chunk().and_then(Chunk::innermost_piece).map(|below| below.object().root());
        let mut totals = entry.frozen.get();
        for (index, (end, &maker)) in self.ends.iter().zip(&self.makers).enumerate().rev() {
            let start = index.checked_sub(1).map_or([0; 3], |previous| self.ends[previous]);
            let contents = Contents {
                maker,
                frames: &self.words[start[0]..end[0]],
                references: &self.references[start[1]..end[1]],
                locks: &self.locks[start[2]..end[2]],
            };
            // SAFETY: the frames are still on the stack, and only a piece is ever spare.
            unsafe {
                let piece = pieces::make(thread, &contents, (below.as_deref(), totals), entry.spare_piece.take())?;
                totals = Piece::new(&piece).totals();
                below = Some(piece);
            }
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
    #[inline]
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
        let has_own_locks = thread.unstructured_locks.borrow().len() > self.unstructured_locks;
        if has_own_locks && (monitors_pin() || self.library_locks.get() > 0) {
            return Some(Pinning::Monitor);
        }
        None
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
    innermost_piece: Reference,
    privileges: Reference,
    unstructured_locks: Reference,
}

impl Frozen {
    /// The thread is in the native method that yields or waits, or else is entering a monitor. This is a safepoint.
    pub(in crate::threads) fn copy(thread: &Thread, stop: Stop) -> JavaResult<Result<Frozen, Pinning>> {
        let Some(entry) = thread.innermost_entry() else { return Ok(Err(Pinning::NativeFrame)) };
        let is_in_native_method = matches!(thread.pc_register.engine(), Engine::Native(_));
        if let Some(pinning) = entry.pinning(thread, thread.pc_register.history().skip(is_in_native_method.into())) {
            return Ok(Err(pinning));
        }
        let mut frames = thread.frozen_frames.take().unwrap_or_default();
        frames.clear();
        let outcome = frames.copy_from(thread, stop).and_then(|()| Frozen::store(thread, entry, &frames));
        thread.frozen_frames.set(Some(frames));
        outcome
    }

    fn store(thread: &Thread, entry: &Entry, frames: &FrozenFrames) -> JavaResult<Result<Frozen, Pinning>> {
        if !frames.locks.is_empty() && monitors_pin() {
            return Ok(Err(Pinning::Monitor));
        }
        // Thawed frames start at the entry, so a recursion that yields on its way would never reach the stack's end.
        if entry.frozen.get().bytes() > native_stack_size(vm().options.stack_size) {
            return Err(thread.throw_stack_overflow());
        }
        if entry.chunk.get().is_none() {
            let chunk = heap::allocate_instance(thread, CHUNK.get(thread)?)?;
            CHUNK_OF.set(entry.continuation, entry.chunk.get_or_init(|| chunk));
        }
        Ok(Ok(Frozen {
            innermost_piece: frames.store(thread, entry)?,
            privileges: save_privileges(thread, entry)?,
            unstructured_locks: save_unstructured_locks(thread, entry)?,
        }))
    }

    /// Returns from the innermost entry. It is no safepoint.
    ///
    /// # Safety
    /// No Java code has run since the copy was made. No Rust frame above the entry has anything to drop.
    pub(in crate::threads) unsafe fn leave(self, thread: &Thread, awaited: Option<Awaited>) -> ! {
        let entry = thread.innermost_entry().expect("its frames have been copied");
        let chunk = entry.chunk().expect("copying has given it one");
        // SAFETY: `pieces::make` has given it.
        chunk.set_innermost_piece(self.innermost_piece.as_deref().map(|piece| unsafe { Piece::new(piece) }));
        chunk.set_parked(true);
        if let Some(privileges) = &self.privileges {
            thread.privileges.borrow_mut().truncate(entry.privileges);
            chunk.set_privileges(Some(privileges));
        }
        if let Some(locks) = &self.unstructured_locks {
            thread.unstructured_locks.borrow_mut().truncate(entry.unstructured_locks);
            chunk.set_unstructured_locks(Some(locks));
        }
        drop(self);
        if let Some(awaited) = awaited {
            awaited.save(chunk.object());
        }
        for_each_lock(chunk, awaited, |lock| monitor::send_away(thread, lock));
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

fn save_unstructured_locks(thread: &Thread, entry: &Entry) -> JavaResult<Reference> {
    if thread.unstructured_locks.borrow().len() <= entry.unstructured_locks {
        return Ok(None);
    }
    let own = thread.unstructured_locks.borrow()[entry.unstructured_locks..].to_vec();
    // SAFETY: the thread's list is their root.
    heap::collect_array(thread, known::OBJECT.get(thread)?, own, |lock| Ok(unsafe { lock.root() })).map(Some)
}

/// `Continuation.doYield`. It returns only if it cannot yield: a continuation that goes on does so in its caller.
///
/// # Safety
/// The caller is that native method, and has nothing to drop.
pub unsafe fn yield_to_carrier(thread: &Thread) -> JavaResult<Pinning> {
    match Frozen::copy(thread, Stop::InCall)? {
        // SAFETY: by this function's contract.
        Ok(frozen) => unsafe { frozen.leave(thread, None) },
        Err(pinning) => Ok(pinning),
    }
}
