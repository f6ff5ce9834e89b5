//! Turning events on and off, and telling the runtime what it must do for those that are on.

use std::sync::atomic::Ordering::SeqCst;

use natives::jni::Handle;
use runtime::threads::ThreadKey;
use runtime::tools::{self, Needs};
use runtime::{Thread, vm};

use super::{Callbacks, Event, EventSet, posting};
use crate::capabilities::Can;
use crate::entry::{FromC, Target, array, with_thread_if_live};
use crate::environment::{Environment, agents};
use crate::error::{Error, Result, require};

/// For these, a thread runs all its code in the interpreter.
const FOLLOWING: [Event; 3] = [Event::SingleStep, Event::MethodEntry, Event::MethodExit];

/// These cannot be asked for of one thread.
const GLOBAL: [Event; 10] = [
    Event::VmInit,
    Event::VmStart,
    Event::VmDeath,
    Event::ThreadStart,
    Event::VirtualThreadStart,
    Event::CompiledMethodLoad,
    Event::CompiledMethodUnload,
    Event::DynamicCodeGenerated,
    Event::DataDumpRequest,
    Event::ObjectFree,
];

/// Whether any environment may want `event` of any thread.
pub(crate) fn is_wanted(event: Event) -> bool {
    EventSet(agents().wanted.load(SeqCst)).has(event)
}

/// Brings the runtime up to date with what the environments want. Before the JDK boots, there is no `thread`.
pub(crate) fn apply(thread: Option<&Thread>) {
    let _alone = thread.map(|thread| thread.lock(&agents().updating));
    let before = EventSet(agents().wanted.load(SeqCst));
    let mut wanted = EventSet::default();
    for env in agents().environments() {
        let state = env.state.lock();
        wanted = state.threads.values().fold(wanted | state.enabled, |all, own| all | own.enabled);
    }
    agents().wanted.store(wanted.0, SeqCst);
    tools::set_need(Needs::CLASS_FILES, wanted.has(Event::ClassFileLoadHook));
    // It stays on, since a debugger asks again for each step, and each change costs all the compiled code.
    if wanted.has_any(&[Event::Exception, Event::ExceptionCatch]) && !tools::needs(Needs::EXCEPTIONS) {
        tools::set_need(Needs::EXCEPTIONS, true);
        thread.inspect(|thread| tools::recompile_all(thread));
    }
    if let Some(thread) = thread.filter(|_| (before | wanted).has_any(&FOLLOWING)) {
        thread.stop_the_world(|world| world.threads().for_each(|other| tools::update_following(world, other)));
    }
}

/// The calling thread has started. A virtual one has been seen to when it was mounted.
pub(super) fn follow_if_wanted(thread: &Thread) {
    if matches!(thread.key(), ThreadKey::Platform(_)) && is_followed(thread.key()) {
        thread.stop_the_world(|world| tools::update_following(world, thread));
    }
}

pub(crate) fn is_followed(thread: ThreadKey) -> bool {
    let is_wanted = |env: &&Environment| env.state.lock().enabled_for(thread).has_any(&FOLLOWING);
    EventSet(agents().wanted.load(SeqCst)).has_any(&FOLLOWING) && agents().environments().iter().any(is_wanted)
}

fn enable_for_one(env: &Environment, thread: &Thread, target: &Target, event: Event, is_on: bool) -> Result {
    require(!GLOBAL.contains(&event), Error::IllegalArgument)?;
    target.examine(thread, |target| {
        let mut state = env.state.lock();
        let own = state.threads.entry(target.key()).or_default();
        own.enabled.set(event, is_on);
        // A frame whose end is awaited stays in the interpreter, so that must not outlast the step that it was for.
        if event == Event::FramePop && !is_on {
            drop(state);
            crate::stack::frames::cancel_frame_pops(env, target);
        }
        Ok(())
    })
}

anywhere! {
    fn set_event_notification_mode(env, mode: i32, number: i32, target: Handle) {
        let event = Event::numbered(number).ok_or(Error::InvalidEventType)?;
        require(mode == 0 || mode == 1, Error::IllegalArgument)?;
        let is_on = mode == 1;
        if is_on {
            env.needs(event.capability())?;
        }
        with_thread_if_live(|thread| {
            match thread {
                _ if target == Handle::NULL => env.state.lock().enabled.set(event, is_on),
                // SAFETY: the handle is valid, and the thread is running.
                Some(thread) => enable_for_one(env, thread, &unsafe { Target::from_c(target) }?, event, is_on)?,
                None => return Err(Error::InvalidThread),
            }
            apply(thread);
            Ok(())
        })
    }

    fn set_event_callbacks(env, given: *const usize, bytes: i32) {
        let mut callbacks = Callbacks::default();
        if !given.is_null() {
            // SAFETY: the agent's structure is that long.
            let given = unsafe { array(given, bytes.div_euclid(size_of::<usize>() as i32)) }?;
            callbacks.0.iter_mut().zip(given).for_each(|(callback, &address)| *callback = address);
        }
        env.state.lock().callbacks = callbacks;
        Ok(())
    }
}

in_vm! {
    fn generate_events(env, thread, number: i32) {
        match Event::numbered(number) {
            Some(Event::CompiledMethodLoad) => {
                env.needs(Can::COMPILED_METHOD_LOAD_EVENTS)?;
                for (method, addresses) in vm().compiler.iter().flat_map(|compiler| compiler.installed_code()) {
                    posting::announce_code(env, thread, method, &addresses);
                }
                Ok(())
            }
            // The interpreter and the helpers are in the executable, and have symbols there.
            Some(Event::DynamicCodeGenerated) => Ok(()),
            _ => Err(Error::IllegalArgument),
        }
    }
}
