//! What the VM tells the JDK of itself and of its command line: the system properties, and its own arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use runtime::{Thread, vm};

use super::launcher;
use crate::installation::Main;
use crate::jni::platform_text::{platform_strings, vm_arguments};
use crate::state::installation;

/// Where JNI libraries are installed, on Debian's kin and on Red Hat's.
const SYSTEM_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
    /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";

natives! {
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" "()[Ljava/lang/String;" => |thread: &Thread| {
            platform_strings(thread, &properties().into_iter().flat_map(<[_; 2]>::from).collect::<Vec<_>>())
        },
    }
    "jdk/internal/misc/VM" {
        "getRuntimeArguments" "()[Ljava/lang/String;" => vm_arguments,
    }
}

/// Names and values. The JDK keeps the last of a name.
fn properties() -> Vec<(OsString, OsString)> {
    let (jdk, launch) = (&installation().jdk, &installation().launch);
    let join =
        |parts: &mut dyn Iterator<Item = &OsStr>, separator| parts.collect::<Vec<_>>().join(OsStr::new(separator));
    let inherited = std::env::var_os("LD_LIBRARY_PATH");
    let library_path = join(&mut inherited.as_deref().into_iter().chain([SYSTEM_LIBRARY_PATH.as_ref()]), ":");
    let compiles = vm().compiler.is_some();

    // `-D` may replace these.
    let defaults: Vec<(&str, OsString)> = vec![
        ("java.home", jdk.home().into()),
        ("java.library.path", library_path),
        ("java.class.path", launch.class_path.clone()),
    ];
    // It adds to this one, in which the JDK finds its own libraries.
    let (own_libraries, mut chosen) = (jdk.home().join("lib"), launch.properties.clone());
    let added: Vec<_> = chosen.extract_if(.., |(name, _)| name == "sun.boot.library.path").collect();
    let mut folders = [own_libraries.as_os_str()].into_iter().chain(added.iter().map(|(_, path)| path.as_os_str()));
    let mut fixed: Vec<(&str, OsString)> = vec![
        ("sun.boot.library.path", join(&mut folders, ":")),
        ("java.vm.name", "Cortado 64-Bit VM".into()),
        ("java.vm.vendor", "Cortado".into()),
        ("java.vm.version", env!("CARGO_PKG_VERSION").into()),
        ("java.vm.info", if compiles { "mixed mode" } else { "interpreted mode" }.into()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", jdk.feature().to_string().into()),
        ("jdk.debug", "release".into()),
    ];
    if let Some((main, arguments)) = launcher::command(launch) {
        let command = join(&mut [&main].into_iter().chain(&arguments).map(AsRef::as_ref), " ");
        fixed.extend([("sun.java.command", command), ("sun.java.launcher", "SUN_STANDARD".into())]);
    }
    if !launch.boot_class_path.is_empty() {
        fixed.push(("jdk.boot.class.path.append", launch.boot_class_path.join(OsStr::new(":"))));
    }
    fixed.extend(compiles.then(|| ("sun.management.compiler", "Cortado JIT".into())));
    let main = match &launch.main {
        Main::None | Main::Class(_) | Main::Source(_) => None,
        Main::Jar(path) => Some(("java.class.path", path.into())),
        Main::Module(name) => name
            .as_bytes()
            .split(|&byte| byte == b'/')
            .next()
            .map(|name| ("jdk.module.main", OsStr::from_bytes(name).into())),
    };
    let direct_memory = launch.max_direct_memory.map(|size| ("sun.nio.MaxDirectMemorySize", size.to_string().into()));
    fixed.extend(main.into_iter().chain(direct_memory));
    let owned = |(name, value): (&str, OsString)| (name.into(), value);
    defaults.into_iter().map(owned).chain(chosen).chain(fixed.into_iter().map(owned)).collect()
}
