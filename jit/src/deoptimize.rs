//! Deoptimisation: rebuilding interpreter frames, and the objects that were never made, from what a compiled frame holds.
//!
//! An exit is just a call of [`deoptimize`], through a stub that saves every register. Its return address leads to the
//! locations of its values, and to a recipe for each Java frame, which says what goes in each slot:
//!
//! ```text
//! the values:   17 in rcx | 0x7a10 in slot 2
//! the recipes:  Shop.total at 12, locals [the address in value 1, object 0]
//!               Item.price at 4,  locals [object 0], stack [value 0, constant 100]      inlined
//!               object 0 is an Item with [value 0], locked once
//! ```
//!
//! The interpreter runs those frames to their end, on top of the compiled one, which then returns their result as its
//! own. So its caller never knows. Code that was entered at a loop hands the frames back to the interpreter that
//! entered it.
//!
//! The values are no roots, so all that they name is pinned before anything is allocated. And it cannot fail, even in a
//! full heap: the frames hold locks and have `finally` blocks to run, so they must go on.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use runtime::events::{self, Deoptimization, RebuiltView};
use runtime::threads::monitor;
use runtime::tools::{self, Needs};
use runtime::{
    JavaValue, Kind, Object, RebuiltFrame, Resumption, Rooted, Slot, StackFrame, Thread, Unrooted, heap, vm,
};
use rustc_hash::FxHashMap;

use crate::code::{Code, FrameLink, chosen_frames};
use crate::graph::{BoxCache, FrameLayout, Reason, Species, VECTOR_WORDS};
use crate::history::Blame;
use crate::machine::{Exit, ExitKind, FrameRecipe, Location, ObjectRecipe, Origin};
use crate::state::{Jit, engine, report};
use crate::{classes, explain};

/// Finishes the calling compiled frame's work in the interpreter, and returns its result.
///
/// # Safety
/// That frame has taken an exit.
pub unsafe extern "sysv64" fn deoptimize(thread: &Thread) -> u64 {
    let engine = engine();
    let cache = engine.cache().expect("compiled code is running");
    let stub = thread.pc_register.frame();
    // SAFETY: the stub has recorded its own frame.
    let link = unsafe { FrameLink::at(stub) };
    let code = cache.find(link.return_address).expect("compiled code has called");
    let (exit, locations) = code.exits.at((link.return_address - code.addresses.start) as u32);
    // SAFETY: each location is a word of the frame or of the stub's. It may be read whole, though half is all that counts.
    let read = |location: &Location| unsafe { (location.address(link.caller, stub) as *const u64).read_volatile() };
    let rebuilder = Rebuilder::new(&code.exits.frames, locations.iter().map(read).collect());
    // An exit is no safepoint, so from here on stack walks start at the frame's caller.
    // SAFETY: that one is stopped in its call.
    unsafe { thread.pc_register.record(link.caller, link.return_address) };
    let (result_kind, is_loop) = (code.target.method.result, code.target.loop_pc.is_some());
    // SAFETY: the frame has just been hidden.
    let was_chosen = unsafe { chosen_frames::acknowledge(cache, thread) };
    // SAFETY: by this function's contract. The frames that come back keep their own classes alive.
    let (frames, how) = unsafe { thread.with_pins(|| rebuild(thread, &code, exit, rebuilder, was_chosen)) };
    // The PC register keeps the code from here on, and a yield drops nothing.
    drop(code);
    // SAFETY: the frames are those of the exit's bytecodes, and no safepoint has come since their objects had roots.
    let result = unsafe {
        if is_loop {
            thread.set_loop_frames(frames, how);
            Slot::ZERO
        } else {
            vm().interpreter.resume(thread, frames, how).unwrap_or_default()
        }
    };

    result.bits_for_register(result_kind)
}

/// The interpreter's frames, outermost first.
fn rebuild(
    thread: &Thread,
    code: &Arc<Code>,
    exit: &Exit,
    mut rebuilder: Rebuilder,
    was_chosen: bool,
) -> (Vec<RebuiltFrame>, Resumption) {
    let engine = engine();
    let recipe = |index: u32| &code.exits.frames[index as usize];
    let recipes: Vec<_> = std::iter::successors(Some(recipe(exit.frame)), |frame| frame.caller.map(recipe)).collect();
    // An allocation that failed will be tried again.
    let may_have_thrown = recipes[0].layout.thrown || matches!(exit.kind, ExitKind::Poll | ExitKind::AfterCall { .. });
    let pending = thread.take_exception();
    let thrown = if may_have_thrown { pending } else { None };
    let (next_pc, result) = match exit.kind {
        ExitKind::AfterCall { next_pc, result } if thrown.is_none() && !thread.is_repeating_call() => (next_pc, result),
        _ => (None, None),
    };
    thread.forget_fault();
    let held = origins(&recipes).chain(result).filter_map(|origin| rebuilder.existing_object(origin));
    for object in held.chain(code.dependencies.iter().copied()) {
        // SAFETY: it was alive at the frame's last safepoint, or has been made since.
        unsafe { object.object() }.pin();
    }
    let is_first_failure = code.penalty.load(Relaxed) == 0;
    let blame = note_exit(engine, code, exit.kind, &recipes, was_chosen);
    rebuilder.move_objects(thread, &recipes, code.exits.frame_bytes);
    rebuilder.make_objects(thread, &recipes[0].objects);
    let has_made_objects = !(rebuilder.moved.is_empty() && rebuilder.objects.is_empty());
    if has_made_objects && heap::is_overdrawn() {
        engine.queue.condemn(code);
    }
    // SAFETY: the frame is the innermost, and its objects have been moved.
    unsafe { thread.frame_objects.release(code.exits.frame_bytes) };
    if let Some(blame) = blame {
        let is_shown = is_first_failure && events::is_code_shown(code.target.method);
        engine.announce_failure(thread, code.target, is_shown.then(|| rebuilder.describe(blame, &recipes)).as_ref());
    }
    let mut frames: Vec<_> = recipes.iter().rev().map(|recipe| rebuilder.frame(recipe)).collect();
    for frame in &mut frames {
        frame.method = code.as_compiled(frame.method);
    }
    let innermost = frames.last_mut().expect("an exit has a frame");
    innermost.pc = next_pc.unwrap_or(innermost.pc);
    if let Some(result) = result {
        innermost.stack.push(rebuilder.value(result));
        // A `long` or `double` takes two slots.
        if matches!(result, Origin::Word(_)) {
            innermost.stack.push(Slot::ZERO);
        }
    }
    let Some(exception) = thrown else { return (frames, Resumption::Execute) };
    thread.throw_object(&exception);
    (frames, Resumption::Thrown)
}

/// Counts the exit against the code if that is at fault, and then says which guard is to blame.
fn note_exit(
    engine: &Jit,
    code: &Arc<Code>,
    kind: ExitKind,
    recipes: &[&FrameRecipe],
    was_chosen: bool,
) -> Option<Blame> {
    let FrameLayout { method, pc, .. } = recipes[0].layout;
    let log_request = |place| {
        engine.log(format_args!("deoptimised {}: on request, {place} in {method} at {pc}", code.target));
        None
    };
    let blame = match kind {
        ExitKind::Stress => return None,
        ExitKind::Poll => return log_request("at a poll"),
        ExitKind::AfterCall { .. } if was_chosen => return log_request("after a call"),
        ExitKind::AfterCall { .. } => Blame { method, pc, reason: Reason::Exception },
        ExitKind::Guard(blame) => blame,
    };
    // For a debugger, the code is meant to leave whenever something throws.
    if blame.reason == Reason::Exception && tools::needs(Needs::EXCEPTIONS) {
        return None;
    }
    engine.history.note_deoptimized(recipes.iter().map(|recipe| recipe.layout.method));
    note_failure(engine, code, blame);
    Some(blame)
}

/// Reports a failure, and has the next compilation do without what has failed.
fn note_failure(engine: &Jit, code: &Arc<Code>, blame: Blame) {
    let target = code.target;
    let Blame { method, pc, reason } = blame;
    engine.log(format_args!("deoptimised {target}: {reason:?} in {method} at {pc}"));
    if code.penalty.load(Relaxed) == 0 && engine.explains(target) {
        report(&explain::deoptimization(target, method, pc, reason));
    }
    engine.history.note_failure(blame);
    engine.queue.penalize(code, engine.options.stress_jit);
}

/// Of every value in `frames`, which are innermost first.
fn origins(frames: &[&FrameRecipe]) -> impl Iterator<Item = Origin> {
    let contents = frames[0].objects.iter().flat_map(|object| &object.contents);
    let operands = frames.iter().flat_map(|frame| &frame.conditions).flat_map(|condition| &condition.operands);
    frames.iter().flat_map(|frame| &frame.slots).chain(contents).chain(operands).copied()
}

/// Invariant: the objects that its words name have been pinned before any is made.
struct Rebuilder<'a> {
    recipes: &'a [FrameRecipe],
    /// The exit's values.
    words: Vec<u64>,
    objects: FxHashMap<u32, Rooted>,
    /// What has become of each object that may have been on the stack.
    moved: FxHashMap<Unrooted, Rooted>,
}

impl<'a> Rebuilder<'a> {
    fn new(recipes: &'a [FrameRecipe], words: Vec<u64>) -> Rebuilder<'a> {
        Rebuilder { recipes, words, objects: FxHashMap::default(), moved: FxHashMap::default() }
    }

    fn value(&self, origin: Origin) -> Slot {
        match origin {
            Origin::InFrame(index) => {
                let object = self.value(Origin::Address(index)).get::<Option<Unrooted>>();
                object.and_then(|object| self.moved.get(&object)).map(|moved| moved.unrooted()).into()
            }
            Origin::Object(number) => self.objects.get(&number).map(|object| object.unrooted()).into(),
            Origin::Condition { recipe, index } => {
                let condition = &self.recipes[recipe as usize].conditions[index as usize];
                let operands: Vec<Slot> = condition.operands.iter().map(|&operand| self.value(operand)).collect();
                // SAFETY: by the invariant, or else they have been made here.
                unsafe { condition.holds(&operands) }.into()
            }
            _ => origin.plain_value(self.recipes, &self.words).unwrap_or_default(),
        }
    }

    /// The object that a value names, unless it has yet to be made.
    fn existing_object(&self, origin: Origin) -> Option<Unrooted> {
        match origin {
            Origin::Reference(_) | Origin::Address(_) => self.value(origin).get(),
            Origin::InFrame(index) => self.value(Origin::Address(index)).get(),
            _ => None,
        }
    }

    fn object(&self, origin: Origin) -> Option<&Object> {
        // SAFETY: by the invariant, or else it is one that has been made here.
        self.value(origin).get::<Option<Unrooted>>().map(|object| unsafe { object.object() })
    }

    /// The object itself, if it exists on the path that has led to the exit.
    fn original(&self, recipe: &ObjectRecipe) -> Option<&Object> {
        if recipe.class.is_array() {
            return None;
        }
        let fields =
            if recipe.species.is_some() { VECTOR_WORDS } else { classes::instance_fields(recipe.class).count() };
        self.object(*recipe.contents.get(fields)?)
    }

    fn shared_box(&self, recipe: &ObjectRecipe) -> Option<Rooted> {
        // SAFETY: a class of the boot loader keeps it in a final field.
        let cache = unsafe { recipe.cache?.object() };
        let value = self.value(recipe.contents[0]);
        let is_long = runtime::boxing::wrapped_kind(recipe.class)? == Kind::Long;
        let value = if is_long { value.get() } else { i64::from(value.get::<i32>()) };
        let index = usize::try_from(value.checked_sub(BoxCache::LOWEST)?).ok()?;
        if index < cache.length() { cache.element(index).get() } else { None }
    }

    fn move_objects(&mut self, thread: &Thread, frames: &[&FrameRecipe], bytes: usize) {
        for origin in origins(frames) {
            if let Origin::InFrame(index) = origin
                && let Some(object) = self.object(Origin::Address(index))
                && !self.moved.contains_key(&object.unrooted())
            {
                let moved = thread.frame_objects.move_to_heap(thread, object, bytes);
                self.moved.insert(object.unrooted(), moved);
            }
        }
    }

    /// All are made before any is filled, since they may refer to each other.
    fn make_objects(&mut self, thread: &Thread, recipes: &[ObjectRecipe]) {
        for recipe in recipes {
            let existing = self.original(recipe).map(Object::root).or_else(|| self.shared_box(recipe));
            let length = recipe.class.is_array().then_some(recipe.contents.len() as u32);
            // SAFETY: the program has made such an object, as far as it can tell.
            let object = existing.unwrap_or_else(|| unsafe { heap::materialize(thread, recipe.class, length) });
            self.objects.insert(recipe.number, object);
        }
        for recipe in recipes.iter().filter(|recipe| self.original(recipe).is_none()) {
            let object = &self.objects[&recipe.number];
            match recipe.species {
                Some(species) => self.fill_vector(thread, object, species, recipe),
                None => self.fill(object, recipe),
            }
            for _ in 0..recipe.locks {
                monitor::enter(thread, object);
            }
        }
    }

    fn fill(&self, object: &Object, recipe: &ObjectRecipe) {
        let values = recipe.contents.iter().map(|&origin| self.value(origin));
        // SAFETY: the object is of the recipe's class, and the values are what the program has stored there.
        unsafe {
            if recipe.class.is_array() {
                let kind = recipe.class.element_kind();
                for (index, value) in values.enumerate() {
                    object.element_place(kind, index).expect("it has that length").store(kind, value, Release);
                }
            } else {
                for (field, value) in classes::instance_fields(recipe.class).zip(values) {
                    object.field(field.offset).store(field.kind, value, Release);
                }
            }
        }
    }

    fn fill_vector(&self, thread: &Thread, object: &Object, species: Species, recipe: &ObjectRecipe) {
        let Species { lanes, is_mask, .. } = species;
        let class = species.payload_class().expect("the parser has seen to that");
        let kind = species.payload_kind();
        // SAFETY: the program has made such an array as far as it can tell, with these lanes, and has put it in that field.
        unsafe {
            let payload = heap::materialize(thread, class, Some(lanes.count.into()));
            for index in 0..usize::from(lanes.count) {
                let start = index * lanes.bits() as usize;
                let word = self.value(recipe.contents[start / 64]).bits() >> (start % 64);
                let lane = Slot::from_bits(if is_mask { word & 1 } else { word });
                payload.element_place(kind, index).expect("it has that length").store(kind, lane, Release);
            }
            object.field(species.payload().offset).store(Kind::Reference, Some(payload.unrooted()).into(), Release);
        }
    }

    /// For an observer, once the objects have been made.
    fn describe(&self, Blame { method, pc, reason }: Blame, recipes: &[&FrameRecipe]) -> Deoptimization {
        let value = |&origin: &Origin| match origin {
            Origin::Unused => None,
            Origin::Constant(_) | Origin::Word(_) | Origin::HalfWord(_) | Origin::Condition { .. } => {
                Some(JavaValue::Primitive(self.value(origin)))
            }
            _ => Some(JavaValue::Reference(self.object(origin).map(Object::root))),
        };
        let view = |FrameRecipe { layout, slots, .. }: &FrameRecipe| {
            let (locals, rest) = slots.split_at(layout.locals.into());
            RebuiltView {
                at: StackFrame { method: layout.method, pc: layout.pc },
                locals: locals.iter().map(value).collect(),
                stack: rest[..layout.stack.into()].iter().map(value).collect(),
            }
        };
        let frames = recipes.iter().copied().map(view).collect();
        Deoptimization { guard: StackFrame { method, pc }, reason: explain::why(reason), frames }
    }

    fn frame(&self, FrameRecipe { layout, slots, .. }: &FrameRecipe) -> RebuiltFrame {
        let mut values = slots.iter().map(|&origin| self.value(origin));
        let locals = values.by_ref().take(layout.locals.into()).collect();
        let stack = values.by_ref().take(layout.stack.into()).collect();
        RebuiltFrame { method: layout.method, pc: layout.pc, locals, stack, locked: values.next().and_then(Slot::get) }
    }
}
