//! The stack trace inside a `Throwable`: an `int[]` of method ids and bytecode offsets, which Java code never reads.

use std::ops::ControlFlow;

use crate::arena::Id;
use crate::vm;
use crate::{JavaResult, Kind, MethodId, MethodTraits, Object, Rooted, StackFrame, Thread, heap, known};

const INTS_PER_FRAME: usize = 2;
/// Marks the first frame's offset when the real innermost frame was hidden.
const BELOW_HIDDEN: i32 = 1 << 30;

/// Above an offset are the low bits of the epoch of its method's version.
const EPOCH_SHIFT: u32 = 16;
const EPOCH_MASK: u32 = (1 << 14) - 1;

/// `Throwable.fillInStackTrace`.
pub fn fill(thread: &Thread, throwable: &Object) -> JavaResult<()> {
    let capture = capture(thread, throwable, vm().options.trace_depth);
    // A class must not be unloaded while a stack trace names it.
    let mut classes: Vec<_> =
        capture.frames.iter().map(|frame| frame.method.class).filter(|it| it.is_collectable()).collect();
    classes.dedup_by_key(|class| class.loader);
    let mut mirrors = None;
    if !classes.is_empty() {
        mirrors = Some(heap::collect_array(thread, known::OBJECT.get(thread)?, classes, |class| Ok(class.mirror()))?);
    }
    capture.store(throwable, &*new_storage(thread, capture.frames.len())?);
    known::THROWABLE_CLASSES.set(throwable, mirrors);
    Ok(())
}

pub(crate) fn new_storage(thread: &Thread, depth: usize) -> JavaResult<Rooted> {
    heap::new_primitive_array(thread, Kind::Int, (depth * INTS_PER_FRAME) as i32)
}

/// Fills in as many frames as fit in the throwable's existing storage, with no allocation in the heap.
pub(crate) fn refill(thread: &Thread, throwable: &Object) {
    if let Some(storage) = known::THROWABLE_BACKTRACE.get(throwable) {
        let mut capture = capture(thread, throwable, vm().options.trace_depth.min(storage.length() / INTS_PER_FRAME));
        capture.frames.retain(|frame| !frame.method.class.is_collectable());
        capture.store(throwable, &storage);
    }
}

/// The frames that were recorded in `throwable`, innermost first. Their classes are [pinned](crate::Class::pin).
pub fn frames(throwable: &Object) -> Vec<StackFrame> {
    let storage = known::THROWABLE_BACKTRACE.get(throwable);
    let depth = known::THROWABLE_DEPTH.get(throwable);
    // SAFETY: these are a live throwable's.
    unsafe { stored_frames(storage.as_deref(), depth) }.collect()
}

/// The same, from a throwable's fields `backtrace` and `depth`.
///
/// # Safety
/// The throwable is alive.
pub unsafe fn stored_frames(storage: Option<&Object>, depth: i32) -> impl Iterator<Item = StackFrame> {
    storage.into_iter().flat_map(move |storage| {
        (0..(depth as usize).min(storage.length() / INTS_PER_FRAME)).filter_map(move |index| {
            let [method, pc] = [0, 1].map(|part| storage.get_element::<i32>(index * INTS_PER_FRAME + part));
            // SAFETY: only `store` writes the array, and the JDK only hands it back.
            let method: MethodId = unsafe { Id::from_bits(method as u32) }?;
            method.class.pin();
            let epoch = pc as u32 >> EPOCH_SHIFT & EPOCH_MASK;
            let is_then = |other: u32| other & EPOCH_MASK == epoch;
            let then = if is_then(method.version().epoch) { Some(method) } else { method.retired_where(is_then) };
            Some(match then {
                Some(method) => StackFrame { method, pc: u32::from(pc as u16) },
                None => StackFrame { method, pc: StackFrame::UNKNOWN_PC },
            })
        })
    })
}

/// The frame in which `throwable` was made, unless stack traces hide it.
pub fn origin(throwable: &Object) -> Option<StackFrame> {
    let storage = known::THROWABLE_BACKTRACE.get(throwable)?;
    // SAFETY: these are a live throwable's.
    let first = unsafe { stored_frames(Some(&storage), known::THROWABLE_DEPTH.get(throwable)) }.next()?;
    (storage.get_element::<i32>(1) & BELOW_HIDDEN == 0).then_some(first)
}

/// Whether a stack trace has such a frame.
pub fn is_shown(frame: &StackFrame) -> bool {
    !frame.method.traits.contains(MethodTraits::HIDDEN) || vm().options.shows_hidden_frames
}

struct Capture {
    frames: Vec<StackFrame>,
    top_is_hidden: bool,
}

fn capture(thread: &Thread, throwable: &Object, max_depth: usize) -> Capture {
    const USUAL_DEPTH: usize = 64;
    let mut capture = Capture { frames: Vec::with_capacity(USUAL_DEPTH), top_is_hidden: false };
    // The frames that are making the throwable come first, in this order, and are left out.
    if max_depth == 0 {
        return capture;
    }
    let mut makers = &[&b"fillInStackTrace"[..], b"<init>"][..];
    thread.walk_stack(|frame| {
        let is_maker =
            |name: &&[u8]| frame.method.name().as_bytes() == *name && throwable.is_instance_of(frame.method.class);
        makers = makers.iter().position(is_maker).map_or(&[], |index| &makers[index..]);
        if !makers.is_empty() {
        } else if !is_shown(&frame) {
            capture.top_is_hidden |= capture.frames.is_empty();
        } else {
            capture.frames.push(frame);
        }
        if capture.frames.len() < max_depth { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    capture
}

impl Capture {
    fn store(&self, throwable: &Object, storage: &Object) {
        let mut ints = Vec::with_capacity(self.frames.len() * INTS_PER_FRAME);
        let has_versions = crate::method_area::epoch() != 0;
        for (index, &StackFrame { mut method, mut pc }) in self.frames.iter().enumerate() {
            if has_versions {
                // A retired method may be freed before the throwable is.
                pc |= (method.unpinned_version().epoch & EPOCH_MASK) << EPOCH_SHIFT;
                method = method.latest();
            }
            let mark = if index == 0 && self.top_is_hidden { BELOW_HIDDEN } else { 0 };
            ints.extend([method.bits() as i32, pc as i32 | mark].map(i32::to_ne_bytes));
        }
        storage.write_bytes(0, ints.as_flattened());
        known::THROWABLE_BACKTRACE.set(throwable, Some(storage));
        known::THROWABLE_DEPTH.set(throwable, self.frames.len() as i32);
    }
}
