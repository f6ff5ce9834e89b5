//! Deoptimisation: rebuilding interpreter frames, and the objects that were never made, from what an exit wrote.
//!
//! It cannot fail, even in a full heap. The frames hold locks and have `finally` blocks to run, so they must go on.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use runtime::threads::monitor;
use runtime::{ClassId, Kind, Object, RebuiltFrame, Resumption, Slot, Thread, heap, vm};
use rustc_hash::FxHashMap;

use super::{Blame, Code, FrameLink, chosen_frames};
use crate::graph::{BoxCache, FrameLayout, Reason};
use crate::{Engine, world};

#[derive(Default)]
pub struct Exits {
    pub exits: Vec<Exit>,
    pub frames: Vec<FrameRecipe>,
    /// The word in which an exit leaves its number.
    pub number_word: u32,
    /// The room that the frame has for objects, which deoptimisation gives back.
    pub frame_bytes: usize,
}

pub struct Exit {
    /// The index of the innermost frame.
    pub frame: u32,
    pub kind: ExitKind,
}

impl Exit {
    /// A bit of the exit's number, for a call whose exception only unwinds the frame.
    pub const UNWINDS: u32 = 1 << 31;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ExitKind {
    /// The blame is unknown when several guards share the exit.
    Guard(Option<Blame>),
    /// A guard that has not really failed.
    Stress,
    Poll,
    /// See [`Op::AfterCall`](crate::graph::Op::AfterCall).
    AfterCall {
        next_pc: Option<u32>,
        result: Option<Origin>,
    },
}

pub struct FrameRecipe {
    pub caller: Option<u32>,
    pub layout: FrameLayout,
    pub slots: Box<[Origin]>,
    pub objects: Box<[ObjectRecipe]>,
}

pub struct ObjectRecipe {
    pub number: u32,
    pub class: ClassId,
    pub locks: u16,
    /// The boxes that are shared, if it is a box.
    pub cache: Option<Object>,
    /// The elements, or the [fields](world::instance_fields) and perhaps, unless that is null, the object itself.
    pub contents: Box<[Origin]>,
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The low half, and the high.
    Constant([u32; 2]),
    /// One of the frame's [words](crate::lower), or its low half.
    Word(u32),
    HalfWord(u32),
    /// The reference in the low half, or that to the address in the word.
    Reference(u32),
    Address(u32),
    /// Like an address, but the object may be on the stack.
    InFrame(u32),
    /// The object with this number among the innermost frame's.
    Object(u32),
}

impl Origin {
    pub fn constant(bits: u64) -> Origin {
        Origin::Constant([bits as u32, (bits >> 32) as u32])
    }
}

/// Finishes the calling compiled frame's work in the interpreter, and returns its result.
///
/// # Safety
/// `words` are those of that frame, which has taken an exit.
pub(super) unsafe extern "sysv64" fn deoptimize(thread: &Thread, words: *const u64) -> u64 {
    let engine = crate::engine();
    let cache = engine.cache().expect("compiled code is running");
    // SAFETY: the stub has recorded its own frame.
    let link = unsafe { FrameLink::at(thread.pc_register.frame.get()) };
    let code = cache.find(link.return_address).expect("compiled code has called");
    // An exit is no safepoint, so from here on stack walks start at the frame's caller.
    thread.pc_register.frame.set(link.caller);
    code.hidden_frames.fetch_add(1, Relaxed);
    // SAFETY: the frame has just been hidden.
    let was_chosen = unsafe { chosen_frames::acknowledge(cache, thread) };
    let rebuilder = Rebuilder { words, objects: FxHashMap::default(), moved: FxHashMap::default() };
    let (frames, how) = rebuild(thread, &code, rebuilder, was_chosen);
    let result = if code.target.loop_pc.is_some() {
        thread.loop_frames.set(Some((frames, how)));
        Slot::ZERO
    } else {
        vm().interpreter.resume(thread, frames, how).unwrap_or_default()
    };
    // No safepoint comes between here and the frame's return.
    code.hidden_frames.fetch_sub(1, Relaxed);
    result.bits()
}

/// The interpreter's frames, outermost first.
fn rebuild(
    thread: &Thread,
    code: &Arc<Code>,
    mut rebuilder: Rebuilder,
    was_chosen: bool,
) -> (Vec<RebuiltFrame>, Resumption) {
    let engine = crate::engine();
    let number = rebuilder.value(Origin::HalfWord(code.exits.number_word)).bits() as u32 & !Exit::UNWINDS;
    let exit = &code.exits.exits[number as usize];
    let recipe = |index: u32| &code.exits.frames[index as usize];
    let recipes: Vec<_> = std::iter::successors(Some(recipe(exit.frame)), |frame| frame.caller.map(recipe)).collect();
    // An allocation that failed will be tried again.
    let may_have_thrown = recipes[0].layout.thrown || matches!(exit.kind, ExitKind::Poll | ExitKind::AfterCall { .. });
    let thrown = thread.take_exception().filter(|_| may_have_thrown);
    let (next_pc, result) = match exit.kind {
        ExitKind::AfterCall { next_pc, result } if thrown.is_none() => (next_pc, result),
        _ => (None, None),
    };
    thread.forget_fault();
    thread.with_local_roots(|| {
        let held = origins(&recipes).chain(result).filter_map(|origin| rebuilder.existing_object(origin));
        for object in held.chain(code.dependencies.iter().copied()).chain(thrown) {
            thread.keep(object);
        }
        note_exit(engine, thread, code, exit.kind, &recipes, was_chosen);
        rebuilder.move_objects(thread, &recipes, code.exits.frame_bytes);
        rebuilder.make_objects(thread, &recipes[0].objects);
    });
    let has_made_objects = !(rebuilder.moved.is_empty() && rebuilder.objects.is_empty());
    if has_made_objects && heap::is_overdrawn() {
        engine.queue.condemn(code);
    }
    thread.frame_objects.release(code.exits.frame_bytes);
    let mut frames: Vec<_> = recipes.iter().rev().map(|recipe| rebuilder.frame(recipe)).collect();
    let innermost = frames.last_mut().expect("an exit has a frame");
    innermost.pc = next_pc.unwrap_or(innermost.pc);
    if let Some(result) = result {
        innermost.stack.push(rebuilder.value(result));
        // A `long` or `double` takes two slots.
        if matches!(result, Origin::Word(_)) {
            innermost.stack.push(Slot::ZERO);
        }
    }
    let how =
        thrown.map(|exception| thread.throw_object(exception)).map_or(Resumption::Execute, |_| Resumption::Thrown);
    (frames, how)
}

/// Counts the exit against the code, if that is at fault.
fn note_exit(
    engine: &Engine,
    thread: &Thread,
    code: &Arc<Code>,
    kind: ExitKind,
    recipes: &[&FrameRecipe],
    was_chosen: bool,
) {
    let at @ FrameLayout { method, pc, .. } = recipes[0].layout;
    let log_request =
        |place| engine.log(format_args!("deoptimised {}: on request, {place} in {method} at {pc}", code.target));
    let blame = match kind {
        ExitKind::Stress => return,
        ExitKind::Poll => return log_request("at a poll"),
        ExitKind::AfterCall { .. } if was_chosen => return log_request("after a call"),
        ExitKind::AfterCall { .. } => Some(Blame { method, pc, reason: Reason::Exception }),
        ExitKind::Guard(blame) => blame,
    };
    engine.history.note_deoptimized(recipes.iter().map(|recipe| recipe.layout.method));
    engine.announce(thread, code.target, None);
    engine.note_deoptimization(code, blame, at);
}

/// Of every value in `frames`, which are innermost first.
fn origins(frames: &[&FrameRecipe]) -> impl Iterator<Item = Origin> {
    let contents = frames[0].objects.iter().flat_map(|object| &object.contents);
    frames.iter().flat_map(|frame| &frame.slots).chain(contents).copied()
}

/// Invariant: each origin that it is given names one of `words` that has been written.
struct Rebuilder {
    words: *const u64,
    objects: FxHashMap<u32, Object>,
    /// What has become of each object that may have been on the stack.
    moved: FxHashMap<Object, Object>,
}

impl Rebuilder {
    fn value(&self, origin: Origin) -> Slot {
        // SAFETY: by the invariant. Only the low half of a word for a 32-bit value is written, and only that is read.
        Slot::from_bits(unsafe {
            match origin {
                Origin::Constant([low, high]) => u64::from(high) << 32 | u64::from(low),
                Origin::Word(index) => self.words.add(index as usize).read(),
                Origin::HalfWord(index) | Origin::Reference(index) => {
                    self.words.add(index as usize).cast::<u32>().read().into()
                }
                Origin::Address(index) => self.words.add(index as usize).read() >> gc::REF_SHIFT,
                Origin::InFrame(index) => {
                    let object = self.value(Origin::Address(index)).get::<Option<Object>>();
                    object.and_then(|object| self.moved.get(&object)).map_or(0, |moved| moved.bits().into())
                }
                Origin::Object(number) => self.objects.get(&number).map_or(0, |object| object.bits().into()),
            }
        })
    }

    /// The object that a value names, unless it has yet to be made.
    fn existing_object(&self, origin: Origin) -> Option<Object> {
        match origin {
            Origin::Reference(_) | Origin::Address(_) => self.value(origin).get(),
            Origin::InFrame(index) => self.value(Origin::Address(index)).get(),
            _ => None,
        }
    }

    fn original(&self, recipe: &ObjectRecipe) -> Option<Object> {
        let last = recipe.contents.get(world::instance_fields(recipe.class).count());
        self.value(*last.filter(|_| !recipe.class.is_array())?).get()
    }

    fn shared_box(&self, recipe: &ObjectRecipe) -> Option<Object> {
        let (cache, value) = (recipe.cache?, self.value(recipe.contents[0]));
        let value = if runtime::boxing::wrapped_kind(recipe.class)? == Kind::Long {
            value.get()
        } else {
            i64::from(value.get::<i32>())
        };
        cache.element(Kind::Reference, usize::try_from(value.checked_sub(BoxCache::LOWEST)?).ok()?)?.get()
    }

    fn move_objects(&mut self, thread: &Thread, frames: &[&FrameRecipe], bytes: usize) {
        for origin in origins(frames) {
            if let Origin::InFrame(index) = origin
                && let Some(object) = self.value(Origin::Address(index)).get::<Option<Object>>()
                && !self.moved.contains_key(&object)
            {
                self.moved.insert(object, thread.keep(thread.frame_objects.move_to_heap(thread, object, bytes)));
            }
        }
    }

    fn make_objects(&mut self, thread: &Thread, recipes: &[ObjectRecipe]) {
        for recipe @ ObjectRecipe { number, class, contents, .. } in recipes {
            let object = match self.original(recipe).or_else(|| self.shared_box(recipe)) {
                Some(shared) => shared,
                None => heap::materialize(thread, *class, class.is_array().then_some(contents.len() as u32)),
            };
            self.objects.insert(*number, thread.keep(object));
        }
        for ObjectRecipe { number, class, locks, contents, .. } in
            recipes.iter().filter(|it| self.original(it).is_none())
        {
            let (object, element) = (self.objects[number], class.element_kind());
            let elements =
                (0..contents.len()).filter(|_| class.is_array()).filter_map(|index| object.element(element, index));
            let fields = world::instance_fields(*class).map(|field| (object.field(field.offset), field.kind));
            for ((place, kind), &origin) in elements.map(|place| (place, element)).chain(fields).zip(contents) {
                place.store(kind, self.value(origin), Release);
            }
            (0..*locks).for_each(|_| monitor::enter(thread, object));
        }
    }

    fn frame(&self, FrameRecipe { layout, slots, .. }: &FrameRecipe) -> RebuiltFrame {
        let mut values = slots.iter().map(|&origin| self.value(origin));
        let locals = values.by_ref().take(layout.locals.into()).collect();
        let stack = values.by_ref().take(layout.stack.into()).collect();
        RebuiltFrame { method: layout.method, pc: layout.pc, locals, stack, locked: values.next().and_then(Slot::get) }
    }
}
