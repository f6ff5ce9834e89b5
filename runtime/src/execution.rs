//! Calling a method from Rust, whichever engine runs it.

use smallvec::SmallVec;

use crate::arch::{self, DynamicCall, IncomingCall};
use crate::events::{self, Event};
use crate::method_area::Body;
use crate::threads::{Engine, monitor};
use crate::{JavaResult, Kind, MethodId, Object, Slot, Thread, Thrown, heap, known, linking, vm};

type Slots = SmallVec<[Slot; 16]>;

/// Calls exactly `method`, whose class is initialised if it is static. `slots` are its first locals: the receiver,
/// which is not null, and then the parameters, of which a `long` or `double` takes two.
pub fn invoke(thread: &Thread, method: MethodId, slots: &[Slot]) -> JavaResult<Slot> {
    if thread.is_passive() {
        return Err(Thrown::silent());
    }
    thread.holds_nothing.set(false);
    // SAFETY: the collector is shown the caller's frames.
    thread.pc_register.call_from_rust(|| unsafe { pass_on(thread, method, slots) })
}

/// [`invoke`] for an engine, which passes on the call of an invoke instruction.
///
/// # Safety
/// The collector may disregard the Rust frames between the engine and here, so they use no reference afterwards.
pub unsafe fn pass_on(thread: &Thread, method: MethodId, slots: &[Slot]) -> JavaResult<Slot> {
    debug_assert_eq!(slots.len(), usize::from(method.argument_slots), "arguments of {method}");
    // The check may collect, and `slots` may be in Rust's heap, so only a copy on the stack is safe.
    with_slots_on_stack(slots, || thread.check_native_stack_for(method))?;
    match method.body() {
        Body::Bytecode => match method.compiled_code() {
            Some(code) if method.has_few_narrow_integers() => call_compiled_quickly(thread, method, code, slots),
            Some(code) => call_compiled(thread, method, code, slots),
            None => vm().interpreter.run(thread, method, slots),
        },
        Body::Native => call_native(thread, method, slots),
        Body::Abstract => Err(thread.throw(
            &known::ABSTRACT_METHOD_ERROR,
            format_args!("Missing implementation of resolved method 'abstract {}'", method.external_name()),
        )),
        Body::Adapter(adapter) => {
            let target = adapter.target(thread, slots)?;
            // SAFETY: by this function's contract.
            unsafe { pass_on(thread, target, &slots[..target.argument_slots.into()]) }
        }
    }
}

/// Runs `action` while the collector can see `slots`, wherever they are.
#[inline]
pub fn with_slots_on_stack<R>(slots: &[Slot], action: impl FnOnce() -> R) -> R {
    #[cold]
    #[inline(never)]
    fn copied<R>(slots: &[Slot], action: impl FnOnce() -> R) -> R {
        let mut copy = [Slot::ZERO; 256];
        copy[..slots.len()].copy_from_slice(slots);
        let result = action();
        std::hint::black_box(&copy);
        result
    }
    // Shorter lists are in an interpreter frame or inline in a `Slots`.
    if slots.len() <= 16 { action() } else { copied(slots, action) }
}

/// Like [`invoke`], but with one argument for each parameter, a `long` or `double` too.
pub fn call(thread: &Thread, method: MethodId, arguments: &[Slot]) -> JavaResult<Slot> {
    if arguments.len() == usize::from(method.argument_slots) && arguments.len() <= 16 {
        return invoke(thread, method, &Slots::from_slice(arguments));
    }
    let mut arguments = arguments.iter();
    invoke(thread, method, &lay_out(method, |_| *arguments.next().expect("an argument for each parameter")))
}

/// Like [`call`], but as the invoke instructions do it: a static method's class is initialised first, and for any
/// other the receiver is checked for null and selects the method.
pub fn call_virtual(thread: &Thread, method: MethodId, arguments: &[Slot]) -> JavaResult<Slot> {
    if method.is_static() {
        method.class.initialize(thread)?;
        return call(thread, method, arguments);
    }
    let receiver = thread.non_null(arguments[0].get())?;
    call(thread, linking::select(thread, receiver.class(), method)?, arguments)
}

/// `new`: initialises the constructor's class, allocates an instance and runs the constructor on it.
pub fn construct(thread: &Thread, constructor: MethodId, arguments: &[Slot]) -> JavaResult<Object> {
    let object = heap::new_instance(thread, constructor.class)?;
    let arguments: Slots = [object.into()].into_iter().chain(arguments.iter().copied()).collect();
    call(thread, constructor, &arguments).map(|_| object)
}

#[inline]
fn lay_out(method: MethodId, mut next: impl FnMut(Kind) -> Slot) -> Slots {
    let mut slots = Slots::new();
    for &kind in method.argument_kinds() {
        slots.push(next(kind));
        if kind.slots() == 2 {
            slots.push(Slot::ZERO);
        }
    }
    slots
}

/// Each argument of `method` with its kind, the receiver first.
#[inline]
pub fn arguments<'a>(method: &'a MethodId, slots: &'a [Slot]) -> impl Iterator<Item = (Kind, Slot)> + 'a {
    method.argument_kinds().iter().scan(0, |index, &kind| {
        let slot = slots[*index];
        *index += usize::from(kind.slots());
        Some((kind, slot))
    })
}

/// For a method that [`has_few_narrow_integers`](crate::Method::has_few_narrow_integers), whose slots are its arguments.
#[inline(always)]
fn call_compiled_quickly(thread: &Thread, method: MethodId, code: usize, slots: &[Slot]) -> JavaResult<Slot> {
    let words = std::array::from_fn(|index| slots.get(index).map_or(0, |slot| slot.bits()));
    // SAFETY: the code is the method's, and these are its parameters.
    let returned =
        thread.pc_register.enter(Engine::Compiled, || unsafe { arch::call_with_words(thread, method, code, words) });
    thread.check_exception().map(|()| returned.slot(method.result))
}

/// Not inlined: its buffer would be in the frames of all other calls.
#[inline(never)]
fn call_compiled(thread: &Thread, method: MethodId, code: usize, slots: &[Slot]) -> JavaResult<Slot> {
    let mut call = DynamicCall::default();
    call.push_word(method.bits().into());
    arguments(&method, slots).for_each(|(kind, slot)| call.push(kind, slot));
    // SAFETY: the code is the method's, and these are its parameters.
    unsafe { enter_compiled(thread, method, code, &call) }
}

/// Runs the code that [`Compiler::loop_is_hot`](crate::Compiler::loop_is_hot) gave for `method`.
///
/// # Safety
/// `locals` are those of a frame of the method that is at that loop header, and holds `locked`.
pub unsafe fn enter_loop(
    thread: &Thread,
    method: MethodId,
    code: usize,
    locals: *const Slot,
    locked: Option<Object>,
) -> JavaResult<Slot> {
    let mut call = DynamicCall::default();
    for word in [method.bits().into(), locals.expose_provenance() as u64, Slot::from(locked).bits()] {
        call.push_word(word);
    }
    // SAFETY: these are the parameters of an on-stack replacement.
    unsafe { enter_compiled(thread, method, code, &call) }
}

/// # Safety
/// `code` is compiled code of `method` that takes the arguments in `call`.
#[inline]
unsafe fn enter_compiled(thread: &Thread, method: MethodId, code: usize, call: &DynamicCall) -> JavaResult<Slot> {
    // SAFETY: by this function's contract.
    let returned = thread.pc_register.enter(Engine::Compiled, || unsafe { call.call(thread, code) });
    thread.check_exception().map(|()| returned.slot(method.result))
}

/// Runs a method for a compiled caller, which finds any exception pending.
///
/// # Safety
/// `incoming` holds the method's parameters.
pub(crate) unsafe fn invoke_for_compiled_code(thread: &Thread, method: MethodId, mut incoming: IncomingCall) -> Slot {
    // SAFETY: by this function's contract.
    let mut next = |kind| unsafe { incoming.next(kind) };
    if method.has_few_narrow_integers() {
        let mut slots = [Slot::ZERO; arch::WORD_PARAMETERS];
        let slots = &mut slots[..method.argument_slots.into()];
        slots.fill_with(|| next(Kind::Int));
        // SAFETY: only the result is used afterwards.
        return unsafe { pass_on(thread, method, slots) }.unwrap_or_default();
    }
    invoke_with_any_arguments(thread, method, next)
}

/// Not inlined: a recursion through both engines would have its buffer on the stack for each level.
#[inline(never)]
fn invoke_with_any_arguments(thread: &Thread, method: MethodId, next: impl FnMut(Kind) -> Slot) -> Slot {
    let slots = lay_out(method, next);
    // SAFETY: only the result is used afterwards.
    unsafe { pass_on(thread, method, &slots) }.unwrap_or_default()
}

#[inline(never)]
fn call_native(thread: &Thread, method: MethodId, slots: &[Slot]) -> JavaResult<Slot> {
    with_slots_on_stack(slots, || {
        thread.pc_register.enter(Engine::Native(method), || {
            let function = method.native_function(thread, method)?;
            events::report(thread, || Event::NativeCalled { method, arguments: slots });
            let Some(locked) = method.object_to_lock(slots) else { return function(thread, method, slots) };
            monitor::enter(thread, locked);
            let result = function(thread, method, slots);
            monitor::exit(thread, locked).and(result)
        })
    })
}
