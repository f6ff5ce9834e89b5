//! Loading an agent's library, and calling it when it starts and when the VM ends.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use natives::jni::{JavaVm, with_local_frame};
use natives::state::installation;
use natives::{Agent, Library};
use runtime::flags::Flag;
use runtime::release::Release;
use runtime::{Thread, vm};

use crate::environment::{Phase, agents};
use crate::events::enabling;

type Start = unsafe extern "C" fn(JavaVm, *const c_char, *const c_void) -> i32;

/// Starts the agents of the command line, before the JDK boots. The error is for the user.
pub fn start(all: &[Agent]) -> Result<(), String> {
    for agent in all {
        let (library, start) = open(&agent.library, agent.is_path, c"Agent_OnLoad")?;
        if call(start, agent.options.as_deref()) != 0 {
            return Err(format!("the agent library {} has failed to start", agent.library.display()));
        }
        agents().libraries.lock().push(library);
    }
    agents().enter(Phase::Primordial);
    Ok(())
}

pub(crate) fn attach(thread: &Thread, name: &OsStr, is_path: bool, options: &OsStr) -> Result<i32, String> {
    let (library, start) = thread.blocking(|| open(name, is_path, c"Agent_OnAttach"))?;
    // The library of Java agents has a warning of its own.
    if vm().release >= Release::Jdk21 && !vm().flags.is_given(Flag::EnableDynamicAgentLoading) && name != "instrument" {
        runtime::report(format_args!("WARNING: A JVM TI agent has been loaded dynamically ({name:?})"));
    }
    let code = with_local_frame(thread, || thread.in_native_code(|| call(start, Some(options))));
    thread.take_exception();
    if code == 0 {
        agents().libraries.lock().push(library);
    }
    enabling::apply(Some(thread));
    Ok(code)
}

/// A name is looked for among the JDK's libraries, and then where the system looks.
fn open(name: &OsStr, is_path: bool, function: &CStr) -> Result<(Library, Start), String> {
    let file: OsString = ["lib".as_ref(), name, ".so".as_ref()].into_iter().collect();
    let of_jdk = installation().jdk.home().join("lib").join(&file);
    let path = match is_path {
        true => Path::new(name),
        false if of_jdk.exists() => &of_jdk,
        false => Path::new(&file),
    };
    let failure = |reason| format!("Could not find agent library {}: {reason}", name.display());
    let library = Library::open(path).map_err(failure)?;
    // SAFETY: the specification gives both functions this type.
    let start = unsafe { library.function(function) };
    Ok((library, start.map_err(|reason| format!("the library {} is no agent: {reason}", name.display()))?))
}

fn call(start: Start, options: Option<&OsStr>) -> i32 {
    // Agents keep the text, and write into it.
    let options = options.and_then(|options| CString::new(options.as_bytes()).ok()).map(CString::into_raw);
    // SAFETY: running the agent is what the user has asked for.
    unsafe { start(JavaVm::get(), options.unwrap_or_default(), std::ptr::null()) }
}

pub(crate) fn unload_all(thread: &Thread) {
    let libraries = agents().libraries.lock().clone();
    for library in libraries {
        // SAFETY: the specification gives it this type.
        if let Ok(unload) = unsafe { library.function::<unsafe extern "C" fn(JavaVm)>(c"Agent_OnUnload") } {
            // SAFETY: it is called once, at the end.
            thread.in_native_code(|| unsafe { unload(JavaVm::get()) });
        }
    }
}
