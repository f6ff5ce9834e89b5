//! Sending events: from the runtime's notices to the agents' callbacks.

use std::ops::Range;

use natives::jni::{Handle, with_local_frame};
use runtime::threads::{Engine, ThreadKey};
use runtime::tools::Notice;
use runtime::{FieldId, JavaValue, MethodId, MethodTraits, Object, StackFrame, Thread};

use super::Event;
use super::enabling::{self, is_wanted};
use crate::capabilities::Can;
use crate::entry::keeping_exception;
use crate::environment::{Environment, Phase, agents};
use crate::stack::location_of;
use crate::{breakpoints, heap, libraries, threads};

/// The parameters of the callback that has most, after its `jvmtiEnv*`.
const MAX_ARGUMENTS: usize = 9;

/// The flags of a full heap's event.
const OUT_OF_MEMORY: u64 = 1;
const JAVA_HEAP: u64 = 2;

/// An argument of a callback. Each goes in an integer register, even a `jvalue`.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    /// The thread's `JNIEnv*`, and its `jthread`.
    Jni,
    Own,
    Word(u64),
    Object(Option<&'a Object>),
    Method(MethodId),
}

use Argument::{Jni, Method, Own, Word};

impl Argument<'_> {
    fn word(self, thread: &Thread) -> u64 {
        match self {
            Jni => std::ptr::from_ref(thread).expose_provenance() as u64,
            Own => Handle::local(thread, thread.java_object().as_deref()).word(),
            Word(word) => word,
            Argument::Object(object) => Handle::local(thread, object).word(),
            Method(method) => agents().id_of(method) as u64,
        }
    }

    pub(crate) fn pointer<T>(pointer: *const T) -> Self {
        Word(pointer.expose_provenance() as u64)
    }

    fn value(value: Option<&JavaValue>) -> Argument<'_> {
        match value {
            Some(JavaValue::Primitive(slot)) => Word(slot.bits()),
            _ => Argument::Object(value.and_then(JavaValue::object)),
        }
    }

    fn location(frame: StackFrame) -> Self {
        Word(location_of(frame) as u64)
    }
}

impl Event {
    fn comes_in(self, phase: Phase) -> bool {
        use Event::*;
        let may_come_early = matches!(
            self,
            VmStart | ThreadStart | ThreadEnd | ClassFileLoadHook | ClassLoad | ClassPrepare | NativeMethodBind
        );
        phase == Phase::Live || (phase == Phase::Start && may_come_early)
    }

    /// Whether it tells what the thread's innermost frame does.
    fn is_of_running_code(self) -> bool {
        let is_among = |first: Event, last: Event| (first as usize..=last as usize).contains(&(self as usize));
        is_among(Event::Exception, Event::MethodExit) || is_among(Event::MonitorWait, Event::MonitorContendedEntered)
    }
}

impl Environment {
    /// The function to call for `event` on `thread`, if it wants that.
    fn callback(&self, thread: &Thread, event: Event) -> Option<usize> {
        let state = self.state.lock();
        let is_hidden = thread.is_in_transition() && event.is_of_running_code();
        let is_wanted = state.enabled_for(thread.key()).has(event) && event.comes_in(agents().phase());
        state.callbacks.of(event).filter(|_| is_wanted && !is_hidden)
    }

    /// # Safety
    /// `callback` is this environment's for an event whose parameters are `words`.
    unsafe fn call(&self, callback: usize, words: &[u64]) {
        type Widest = unsafe extern "C" fn(&Environment, u64, u64, u64, u64, u64, u64, u64, u64, u64);
        let [a, b, c, d, e, f, g, h, i] =
            std::array::from_fn::<_, MAX_ARGUMENTS, _>(|at| words.get(at).map_or(0, |&it| it));
        // SAFETY: by this function's contract. System V lets a function ignore further arguments.
        unsafe { std::mem::transmute::<usize, Widest>(callback)(self, a, b, c, d, e, f, g, h, i) }
    }

    /// Sends an event, with the `arguments` that the specification gives it, if this environment wants it.
    pub(crate) fn post(&self, thread: &Thread, event: Event, arguments: &[Argument]) {
        let Some(callback) = self.callback(thread, event) else { return };
        let in_callback = || {
            let words: Vec<u64> = arguments.iter().map(|argument| argument.word(thread)).collect();
            // SAFETY: these are the event's arguments.
            thread.in_native_code(|| unsafe { self.call(callback, &words) });
            thread.wait_while_suspended();
        };
        keeping_exception(thread, || {
            thread.pc_register.enter(Engine::Runtime, || with_local_frame(thread, in_callback))
        });
    }
}

pub(crate) fn post(thread: &Thread, event: Event, arguments: &[Argument]) {
    post_where(thread, event, arguments, |_| true);
}

fn post_where(thread: &Thread, event: Event, arguments: &[Argument], is_concerned: impl Fn(&Environment) -> bool) {
    if is_wanted(event) {
        for env in agents().environments().into_iter().filter(|env| is_concerned(env)) {
            env.post(thread, event, arguments);
        }
    }
}

/// The thread stays running, since it has stopped the world.
fn post_in_pause(thread: &Thread, event: Event) {
    for env in agents().environments() {
        if let Some(callback) = env.callback(thread, event) {
            // SAFETY: these events have no arguments.
            unsafe { env.call(callback, &[]) };
        }
    }
}

pub(crate) fn notify(thread: &Thread, notice: &Notice) {
    let object = |object| Argument::Object(Some(object));
    match *notice {
        Notice::Started => {
            agents().enter(Phase::Start);
            post(thread, Event::VmStart, &[Jni]);
        }
        Notice::Initialized => {
            agents().enter(Phase::Live);
            enabling::apply(Some(thread));
            post(thread, Event::VmInit, &[Jni, Own]);
        }
        Notice::Dying => die(thread),
        Notice::DumpRequested => post(thread, Event::DataDumpRequest, &[]),
        Notice::ThreadStarted => start_thread(thread),
        Notice::ThreadEnding => post_of_thread(thread, Event::ThreadEnd, Event::VirtualThreadEnd),
        Notice::ThreadGone => forget_thread(thread),
        Notice::Interrupted(target) => threads::raw_monitors::interrupt(target),
        Notice::ClassLoaded(class) => {
            breakpoints::hook_field_users(thread, class);
            post(thread, Event::ClassLoad, &[Jni, Own, Argument::Object(class_object(class).as_deref())]);
        }
        Notice::ClassPrepared(class) => {
            post(thread, Event::ClassPrepare, &[Jni, Own, Argument::Object(class_object(class).as_deref())]);
        }
        Notice::Step(at) => step(thread, at),
        Notice::FieldUsed { at, field, object, value } => use_field(thread, at, field, object, value),
        Notice::MethodEntered(method) | Notice::MethodLeaving { method, .. }
            if method.traits.contains(MethodTraits::MOUNT_TRANSITION) => {}
        Notice::MethodEntered(method) => post(thread, Event::MethodEntry, &[Jni, Own, Method(method)]),
        Notice::MethodLeaving { method, result } => {
            post(
                thread,
                Event::MethodExit,
                &[Jni, Own, Method(method), Word(result.is_none().into()), Argument::value(result)],
            );
        }
        Notice::FrameEnding { method, is_throwing } => {
            let height = thread.java_thread().frame_count() - 1;
            let arguments = [Jni, Own, Method(method), Word(is_throwing.into())];
            post_where(thread, Event::FramePop, &arguments, |env| env.take_frame_pop(thread.key(), height));
        }
        Notice::Thrown { at, exception, catcher } => {
            let [method, pc] = catcher.map_or([Word(0); 2], |at| [Method(at.method), Argument::location(at)]);
            let arguments = [Jni, Own, Method(at.method), Argument::location(at), object(exception), method, pc];
            post(thread, Event::Exception, &arguments);
        }
        Notice::Caught { at, exception } => {
            post(
                thread,
                Event::ExceptionCatch,
                &[Jni, Own, Method(at.method), Argument::location(at), object(exception)],
            );
        }
        Notice::Waiting { object: lock, timeout } => {
            let millis = timeout.map_or(0, |timeout| timeout.as_millis() as u64);
            post(thread, Event::MonitorWait, &[Jni, Own, object(lock), Word(millis)]);
        }
        Notice::Waited { object: lock, has_timed_out } => {
            post(thread, Event::MonitorWaited, &[Jni, Own, object(lock), Word(has_timed_out.into())]);
        }
        Notice::Contending(lock) => post(thread, Event::MonitorContendedEnter, &[Jni, Own, object(lock)]),
        Notice::Contended(lock) => post(thread, Event::MonitorContendedEntered, &[Jni, Own, object(lock)]),
        Notice::Binding { method, function } => {
            for env in agents().environments() {
                let [present, place] = [Word(function.get() as u64), Argument::pointer(function.as_ptr())];
                env.post(thread, Event::NativeMethodBind, &[Jni, Own, Method(method), present, place]);
            }
        }
        Notice::Exhausted(message) => {
            let flags = if message.contains("heap") { OUT_OF_MEMORY | JAVA_HEAP } else { OUT_OF_MEMORY };
            let text = [message.as_bytes(), b"\0"].concat();
            post(thread, Event::ResourceExhausted, &[Jni, Word(flags), Word(0), Argument::pointer(text.as_ptr())]);
        }
        Notice::CollectionStarted => post_in_pause(thread, Event::GarbageCollectionStart),
        Notice::Swept(ref survivors) => heap::tags::sweep(survivors),
        Notice::CollectionFinished => post_in_pause(thread, Event::GarbageCollectionFinish),
        Notice::Compiled { method, ref addresses } => {
            agents().environments().into_iter().for_each(|env| announce_code(env, thread, method, addresses));
        }
        Notice::CodeFreed { method_bits, address } => {
            post(thread, Event::CompiledMethodUnload, &[Word(method_bits.into()), Word(address as u64)]);
        }
    }
}

/// The first classes have no mirror yet.
fn class_object(class: runtime::ClassId) -> runtime::Reference {
    (agents().phase() != Phase::Primordial).then(|| class.mirror())
}

pub(super) fn announce_code(env: &Environment, thread: &Thread, method: MethodId, addresses: &Range<usize>) {
    let [size, start] = [addresses.len(), addresses.start].map(|word| Word(word as u64));
    // It has no map of locations, and no record of what was inlined.
    env.post(thread, Event::CompiledMethodLoad, &[Method(method), size, start, Word(0), Word(0), Word(0)]);
}

fn die(thread: &Thread) {
    if thread.object().is_some() {
        post_of_thread(thread, Event::ThreadEnd, Event::VirtualThreadEnd);
    }
    post(thread, Event::VmDeath, &[Jni]);
    if agents().enter(Phase::Dead) {
        libraries::unload_all(thread);
    }
}

fn start_thread(thread: &Thread) {
    post_of_thread(thread, Event::ThreadStart, Event::VirtualThreadStart);
    enabling::follow_if_wanted(thread);
}

fn post_of_thread(thread: &Thread, usual: Event, of_virtual: Event) {
    match thread.key() {
        ThreadKey::Virtual(_) => {
            post_where(thread, of_virtual, &[Jni, Own], |env| env.can(Can::SUPPORT_VIRTUAL_THREADS))
        }
        ThreadKey::Platform(_) => post(thread, usual, &[Jni, Own]),
    }
}

/// Its key may be another thread's later.
fn forget_thread(thread: &Thread) {
    for env in agents().environments() {
        env.state.lock().threads.remove(&thread.key());
    }
}

fn step(thread: &Thread, at: StackFrame) {
    let arguments = [Jni, Own, Method(at.method), Argument::location(at)];
    if thread.is_hooked() && thread.shows_steps() {
        post(thread, Event::SingleStep, &arguments);
    }
    if at.method.is_hooked() && !at.method.is_obsolete() {
        let breakpoint = (at.method.latest(), at.pc);
        post_where(thread, Event::Breakpoint, &arguments, |env| env.watches.lock().breakpoints.contains(&breakpoint));
    }
}

fn use_field(thread: &Thread, at: StackFrame, field: FieldId, object: Option<&Object>, value: Option<&JavaValue>) {
    let class = field.class.mirror();
    let arguments = [
        Jni,
        Own,
        Method(at.method),
        Argument::location(at),
        Argument::Object(Some(&class)),
        Argument::Object(object),
        Word(field.bits().into()),
        Word(field.kind.letter().into()),
        Argument::value(value),
    ];
    let event = if value.is_some() { Event::FieldModification } else { Event::FieldAccess };
    post_where(thread, event, &arguments, |env| env.watches.lock().fields.contains(&(field, value.is_some())));
}
