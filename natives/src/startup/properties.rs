//! What the VM tells the JDK of itself and of its command line: the system properties, and its own arguments.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use runtime::flags::Flag;
use runtime::{JavaResult, Rooted, Thread, vm};
use runtime::{Object, strings};

use super::launcher::{self, Command};
use crate::installation::{Installation, Jdk, Launch, Main};
use crate::jni::platform_text::platform_string;
use crate::jni::platform_text::platform_strings;
use crate::state::installation;
use crate::state::state;

/// Where JNI libraries are installed, on Debian's kin and on Red Hat's.
const SYSTEM_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
    /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";

runtime::known! {
    PROPERTIES = "java/util/Properties" {
        method PUT = "put" "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
    }
}

natives! {
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" "()[Ljava/lang/String;" => |thread: &Thread| {
            platform_strings(thread, &properties().names_and_values)
        },
    }
    "jdk/internal/vm/VMSupport" {
        "initAgentProperties" "(Ljava/util/Properties;)Ljava/util/Properties;" => describe_to_agents,
    }

    "jdk/internal/misc/VM" {
        "getRuntimeArguments" "()[Ljava/lang/String;" => runtime_arguments,
    }
}

/// The JDK's launcher of source files keeps the names of locals only for a debugger, which it looks for here. A watcher wants
/// those names too, so that one caller is told of a debugger.
fn runtime_arguments(thread: &Thread) -> JavaResult<Rooted> {
    let mut arguments = installation().launch.vm_arguments.clone();
    let caller = thread.find_in_stack(|frame| frame.method.code().map(|_| frame.method.class));
    let is_launcher = caller.is_some_and(|class| class.name().as_bytes().starts_with(b"com/sun/tools/javac/launcher/"));
    if is_launcher && (runtime::events::is_watching() || runtime::events::is_waiting()) {
        arguments.push("-Xrunjdwp:".into());
    }
    platform_strings(thread, &arguments)
}

/// Fills in the properties that a tool which attaches can ask for, and to which agents add their addresses.
fn describe_to_agents(thread: &Thread, table: &Object) -> JavaResult<Rooted> {
    let command = vm_property("sun.java.command".as_ref()).unwrap_or_default();
    let arguments = installation().launch.vm_arguments.join(OsStr::new(" "));
    for (name, value) in [
        ("sun.java.command", command),
        ("sun.jvm.flags", installation().launch.file_flags.join(OsStr::new(" "))),
        ("sun.jvm.args", arguments),
    ] {
        PUT.call(thread, &[table.into(), strings::new(thread, name)?.into(), platform_string(thread, &value)?.into()])?;
    }
    Ok(table.root())
}

/// The properties that the VM gives the JDK.
pub fn vm_properties() -> BTreeMap<OsString, OsString> {
    properties().names_and_values.as_chunks().0.iter().map(|[name, value]| (name.clone(), value.clone())).collect()
}

pub fn vm_property(name: &OsStr) -> Option<OsString> {
    vm_properties().remove(name)
}

/// It counts only before the JDK boots.
pub fn set_vm_property(name: &OsStr, value: &OsStr) {
    state().agent_properties.lock().push((name.into(), value.into()));
}

/// The JDK takes them in one array, and keeps the last of a name.
#[derive(Default)]
struct Properties {
    names_and_values: Vec<OsString>,
}

impl Properties {
    fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.names_and_values.extend([name.into(), value.into()]);
    }
}

fn properties() -> Properties {
    let Installation { jdk, launch, .. } = installation();
    let mut properties = Properties::default();

    // `-D` may replace these.
    properties.set("java.home", jdk.java_home());
    properties.set("java.library.path", library_path());
    properties.set("java.class.path", &launch.class_path);

    // It only adds to this one, in which the JDK finds its own libraries.
    let mut boot_library_path = jdk.home().join("lib").into_os_string();
    for (name, value) in &launch.properties {
        if name == "sun.boot.library.path" {
            boot_library_path.push(":");
            boot_library_path.push(value);
        } else {
            properties.set(name, value);
        }
    }
    properties.set("sun.boot.library.path", boot_library_path);

    // It has no say in the rest.
    describe_vm(&mut properties, jdk);
    describe_launch(&mut properties, launch);
    for (name, value) in state().agent_properties.lock().iter() {
        properties.set(name, value);
    }
    properties
}

fn library_path() -> OsString {
    let Some(mut path) = std::env::var_os("LD_LIBRARY_PATH") else { return SYSTEM_LIBRARY_PATH.into() };
    path.push(":");
    path.push(SYSTEM_LIBRARY_PATH);
    path
}

fn describe_vm(properties: &mut Properties, jdk: &Jdk) {
    let compiles = vm().compiler.is_some();
    properties.set("java.vm.name", "Cortado 64-Bit VM");
    properties.set("java.vm.vendor", "Cortado");
    properties.set("java.vm.version", env!("CARGO_PKG_VERSION"));
    properties.set("java.vm.info", if compiles { "mixed mode" } else { "interpreted mode" });
    properties.set("java.vm.specification.name", "Java Virtual Machine Specification");
    properties.set("java.vm.specification.vendor", "Oracle Corporation");
    properties.set("java.vm.specification.version", jdk.feature().to_string());
    properties.set("jdk.debug", "release");
    if compiles {
        properties.set("sun.management.compiler", "Cortado JIT");
    }
}

fn describe_launch(properties: &mut Properties, launch: &Launch) {
    if let Some(Command { main, arguments }) = launcher::command(launch) {
        let words = [vec![main], arguments].concat();
        properties.set("sun.java.command", words.join(OsStr::new(" ")));
        properties.set("sun.java.launcher", "SUN_STANDARD");
    }
    if !launch.boot_class_path.is_empty() {
        properties.set("jdk.boot.class.path.append", launch.boot_class_path.join(OsStr::new(":")));
    }
    match &launch.main {
        Main::None | Main::Class(_) | Main::Source(_) => {}
        Main::Jar(path) => properties.set("java.class.path", path),
        Main::Module(name) => {
            let module = name.as_bytes().split(|&byte| byte == b'/').next().unwrap_or_default();
            properties.set("jdk.module.main", OsStr::from_bytes(module));
        }
    }
    if let Some(size) = vm().flags.given_size(Flag::MaxDirectMemorySize) {
        properties.set("sun.nio.MaxDirectMemorySize", size.to_string());
    }
    if let Some(most) = vm().flags.given_size(Flag::AutoBoxCacheMax) {
        properties.set("java.lang.Integer.IntegerCache.high", most.to_string());
    }
}
