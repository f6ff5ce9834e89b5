//! What a tool that has attached can ask for. An error is for its user.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use natives::state::installation;
use runtime::{JavaResult, KnownMethod, Reference, Thread, exceptions, execution, known, linking, strings, vm};

use crate::threads::dump;

known! {
    SUPPORT = "jdk/internal/vm/VMSupport" {
        method SYSTEM_PROPERTIES = "serializePropertiesToByteArray" "()[B";
        method AGENT_PROPERTIES = "serializeAgentPropertiesToByteArray" "()[B";
    }
    MODULES = "jdk/internal/module/Modules" {
        method LOAD_MODULE = "loadModule" "(Ljava/lang/String;)Ljava/lang/Module;";
    }
}

pub(super) fn perform(thread: &Thread, command: &[u8], arguments: &[Vec<u8>; 3]) -> Result<Vec<u8>, String> {
    match command {
        b"properties" => serialized(thread, &SYSTEM_PROPERTIES),
        b"agentProperties" => serialized(thread, &AGENT_PROPERTIES),
        b"threaddump" => Ok(dump::text(thread).into_bytes()),
        b"load" => load_agent(thread, arguments),
        b"jcmd" => diagnostic_command(thread, &String::from_utf8_lossy(&arguments[0])).map(|()| Vec::new()),
        // A newer tool asks this first, and takes these very words to mean the first version of the protocol.
        _ => Err(format!("Operation {} not recognized!", String::from_utf8_lossy(command))),
    }
}

fn described<T>(thread: &Thread, result: JavaResult<T>) -> Result<T, String> {
    result.map_err(|_| thread.take_exception().map(|thrown| exceptions::describe(&thrown)).unwrap_or_default())
}

fn serialized(thread: &Thread, method: &KnownMethod) -> Result<Vec<u8>, String> {
    let bytes: Reference = described(thread, method.call(thread, &[]))?.get();
    Ok(bytes.map(|bytes| bytes.bytes().to_vec()).unwrap_or_default())
}

fn load_module(thread: &Thread, name: &str) -> JavaResult<()> {
    LOAD_MODULE.call(thread, &[strings::new(thread, name)?.into()]).map(drop)
}

fn load_agent(thread: &Thread, [library, is_path, options]: &[Vec<u8>; 3]) -> Result<Vec<u8>, String> {
    if installation().launch.allows_late_agents == Some(false) {
        return Err(
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.".into()
        );
    }
    if library == b"instrument" {
        described(thread, load_module(thread, "java.instrument"))?;
    }
    let code = vm().tools.attach(thread, OsStr::from_bytes(library), is_path == b"true", OsStr::from_bytes(options))?;
    Ok(format!("return code: {code}\n").into_bytes())
}

/// Only those that `VirtualMachine` itself sends.
fn diagnostic_command(thread: &Thread, line: &str) -> Result<(), String> {
    let (name, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    let outcome = match name {
        "ManagementAgent.start_local" => call_management_agent(thread, "startLocalManagementAgent", None),
        "ManagementAgent.stop" => call_management_agent(thread, "stopRemoteManagementAgent", None),
        "ManagementAgent.start" => call_management_agent(thread, "startRemoteManagementAgent", Some(&settings(rest)?)),
        _ => return Err(format!("Cortado does not support the diagnostic command {name}")),
    };
    described(thread, outcome)
}

/// From `jmxremote.port=1 config.file='a b'` to the properties that the JDK's agent takes.
fn settings(arguments: &str) -> Result<String, String> {
    let words = shlex::split(arguments).ok_or("A quotation in the arguments is not closed.")?;
    Ok(Vec::from_iter(words.iter().map(|setting| format!("com.sun.management.{setting}"))).join(","))
}

fn call_management_agent(thread: &Thread, name: &str, argument: Option<&str>) -> JavaResult<()> {
    load_module(thread, "jdk.management.agent")?;
    let agent = linking::load_class(thread, natives::system_loader(), b"jdk/internal/agent/Agent")?;
    let descriptor: &[u8] = if argument.is_some() { b"(Ljava/lang/String;)V" } else { b"()V" };
    let method = linking::find_method(thread, None, classfile::MemberKind::Method, agent, name.as_bytes(), descriptor)?;
    let argument = argument.map(|text| strings::new(thread, text)).transpose()?;
    execution::call_virtual(thread, method, argument.map(Into::into).as_slice()).map(drop)
}
