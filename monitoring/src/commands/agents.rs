//! The commands that start agents: JVMTI's, the debugger's, and the JDK's for JMX.

use std::ffi::{CStr, OsStr, OsString, c_char};

use natives::jni::{Handle, with_local_frame};
use runtime::flags::Flag;
use runtime::tools::{self, Notice};
use runtime::{JavaResult, JavaValue, Thread, execution, known, linking, strings, vm};

use super::{Answer, Arguments, Failure, refuse, require_java_thread};

known! {
    MODULES = "jdk/internal/module/Modules" {
        method LOAD_MODULE = "loadModule" "(Ljava/lang/String;)Ljava/lang/Module;";
    }
}

fn load_module(thread: &Thread, name: &str) -> JavaResult<()> {
    LOAD_MODULE.call(thread, &[strings::new(thread, name)?.into()]).map(drop)
}

pub(crate) fn load(thread: &Thread, library: &OsStr, is_path: bool, options: &OsStr) -> Answer {
    if !Flag::EnableDynamicAgentLoading.is_on() {
        return refuse("No agent may be loaded, since the VM was launched with -XX:-EnableDynamicAgentLoading.");
    }
    require_java_thread(thread)?;
    if library == "instrument" {
        load_module(thread, "java.instrument")?;
    }
    let code = vm().tools.attach(thread, library, is_path, options).map_err(Failure::Refused)?;
    Ok(format!("return code: {code}\n"))
}

pub(super) fn load_as_told(thread: &Thread, given: &Arguments) -> Answer {
    match (given.text("library"), given.text("value")) {
        (jar, "") if jar.ends_with(".jar") => load(thread, "instrument".as_ref(), false, jar.as_ref()),
        (jar, options) if jar.ends_with(".jar") => {
            load(thread, "instrument".as_ref(), false, &OsString::from(format!("{jar}={options}")))
        }
        (library, options) => load(thread, library.as_ref(), true, options.as_ref()),
    }
}

pub(crate) fn request_data_dump(thread: &Thread) -> Answer {
    tools::notify(thread, || Notice::DumpRequested);
    Ok(String::new())
}

/// The words are HotSpot's, which tools look for.
pub(super) fn start_debugging(thread: &Thread, _: &Arguments) -> Answer {
    type Start =
        unsafe extern "C" fn(&Thread, Handle, &mut *const c_char, &mut *const c_char, &mut u8) -> *const c_char;
    require_java_thread(thread)?;
    let Some(address) = vm().tools.find_symbol(c"debugInit_startDebuggingViaCommand") else {
        return Ok("Debugging has not been started: Could not find jdwp agent.\n".to_owned());
    };
    let (mut transport, mut place, mut is_first) = (std::ptr::null(), std::ptr::null(), 0);
    let error = with_local_frame(thread, || {
        let own = Handle::local(thread, thread.object().as_deref());
        // SAFETY: that is the function's type in the JDK's `debugInit.c`.
        thread.in_native_code(|| unsafe {
            std::mem::transmute::<usize, Start>(address)(thread, own, &mut transport, &mut place, &mut is_first)
        })
    });
    // SAFETY: each is null, or a terminated text that the agent keeps.
    let text = |text: *const c_char| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    if let Some(error) = text(error) {
        return Ok(format!("Debugging has not been started: {error}\n"));
    }
    let state = if is_first != 0 { "has been started" } else { "is already active" };
    let [transport, place] = [transport, place].map(|it| text(it).unwrap_or_default());
    Ok(format!("Debugging {state}.\nTransport : {transport}\nAddress : {place}\n"))
}

/// From `jmxremote.port=1` to the properties that the JDK's agent takes.
pub(super) fn start_remote(thread: &Thread, given: &Arguments) -> Answer {
    let settings = Vec::from_iter(given.0.iter().map(|(name, value)| format!("com.sun.management.{name}={value}")));
    manage(thread, "startRemoteManagementAgent", "(Ljava/lang/String;)V", Some(&settings.join(",")))
}

/// [`call_management_agent`] for a command.
pub(super) fn manage(thread: &Thread, name: &str, descriptor: &str, argument: Option<&str>) -> Answer {
    require_java_thread(thread)?;
    load_module(thread, "jdk.management.agent")?;
    let result = call_management_agent(thread, name, descriptor, argument)?;
    Ok(result.object().map(strings::to_rust).unwrap_or_default())
}

/// Calls a static method of the JDK's JMX agent, whose module is there.
pub(crate) fn call_management_agent(
    thread: &Thread,
    name: &str,
    descriptor: &str,
    argument: Option<&str>,
) -> JavaResult<JavaValue> {
    let agent = linking::load_class(thread, natives::system_loader(), b"jdk/internal/agent/Agent")?;
    let kind = classfile::MemberKind::Method;
    let method = linking::find_method(thread, None, kind, agent, name.as_bytes(), descriptor.as_bytes())?;
    let argument = argument.map(|text| strings::new(thread, text)).transpose()?;
    execution::call_virtual(thread, method, argument.map(Into::into).as_slice())
}
