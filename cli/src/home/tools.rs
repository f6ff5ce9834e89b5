//! The JDK's tools. Each is a launcher for one class, and so is this executable under its name.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::command_line::class_path;
use crate::options::owned;
use crate::words;

const ALL_MODULES: &str = "--add-modules=ALL-DEFAULT";

/// Each with its main class, and the VM's options for it.
const TOOLS: &[(&str, &str, &[&str])] = &[
    ("jar", "jdk.jartool/sun.tools.jar.Main", &[]),
    ("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", &[]),
    ("javac", "jdk.compiler/com.sun.tools.javac.Main", &[ALL_MODULES]),
    ("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", &[ALL_MODULES]),
    ("javap", "jdk.jdeps/com.sun.tools.javap.Main", &[]),
    ("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd", &[]),
    (
        "jconsole",
        "jdk.jconsole/sun.tools.jconsole.JConsole",
        &[
            ALL_MODULES,
            "--add-opens=java.base/java.io=jdk.jconsole",
            "-Djconsole.showOutputViewer",
            "-Djdk.attach.allowAttachSelf=true",
        ],
    ),
    ("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY", &[]),
    ("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", &[]),
    ("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", &[]),
    ("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main", &[]),
    ("jhsdb", "jdk.hotspot.agent/sun.jvm.hotspot.SALauncher", &[]),
    ("jimage", "jdk.jlink/jdk.tools.jimage.Main", &[]),
    ("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo", &[]),
    ("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main", &[ALL_MODULES]),
    ("jmap", "jdk.jcmd/sun.tools.jmap.JMap", &[]),
    ("jmod", "jdk.jlink/jdk.tools.jmod.Main", &[]),
    ("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main", &[]),
    ("jpackage", "jdk.jpackage/jdk.jpackage.main.Main", &[]),
    ("jps", "jdk.jcmd/sun.tools.jps.Jps", &[]),
    ("jrunscript", "java.scripting/com.sun.tools.script.shell.Main", &[ALL_MODULES]),
    ("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider", &[]),
    ("jstack", "jdk.jcmd/sun.tools.jstack.JStack", &[]),
    ("jstat", "jdk.jcmd/sun.tools.jstat.Jstat", &[]),
    ("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd", &[]),
    ("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer", &[]),
    ("keytool", "java.base/sun.security.tools.keytool.Main", &[]),
    ("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl", &[]),
    ("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", &[]),
];

/// The others read an `@FILE` themselves, or take none.
const TAKE_FILES: [&str; 3] = ["jimage", "jlink", "jmod"];
const TAKE_CLASS_PATHS: [&str; 7] = ["javac", "javadoc", "javap", "jdeprscan", "jdeps", "jshell", "serialver"];

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|&(name, ..)| name)
}

/// The command line of `java` that does what the tool `name` does with `typed`, unless there is no such tool.
pub fn command_line(home: &Path, name: &OsStr, typed: &[OsString]) -> Result<Option<Vec<OsString>>, String> {
    let Some(&(name, main, options)) = TOOLS.iter().find(|(other, ..)| name == *other) else { return Ok(None) };
    let property = |name: &str, value: &OsStr| OsString::from_iter([name.as_ref(), value]);
    let mut line: Vec<OsString> = options.iter().map(OsString::from).collect();
    line.extend(std::env::var_os("CLASSPATH").map(|path| property("-Denv.class.path=", &class_path::expand(&path))));
    line.push(property("-Dapplication.home=", home.as_ref()));

    let mut arguments: Vec<OsString> = Vec::new();
    for word in typed {
        let follows_class_path =
            arguments.last().is_some_and(|last| last == "-cp" || last == "-classpath" || last == "--class-path");
        match word.as_bytes() {
            b"-J" => return Err("-J needs an option of the VM right after it, as in -J-Xmx1g".to_owned()),
            [b'-', b'J', option @ ..] => line.push(owned(option)),
            [b'@', b'@', ..] if TAKE_FILES.contains(&name) => arguments.push(owned(&word.as_bytes()[1..])),
            [b'@', path @ ..] if TAKE_FILES.contains(&name) => arguments.extend(words::of_file(owned(path).as_ref())?),
            _ if !TAKE_CLASS_PATHS.contains(&name) => arguments.push(word.clone()),
            _ if follows_class_path => arguments.push(class_path::expand(word)),
            bytes => arguments.push(match bytes.strip_prefix(b"--class-path=") {
                Some(path) => property("--class-path=", &class_path::expand(&owned(path))),
                None => word.clone(),
            }),
        }
    }
    line.extend(["-m", main].map(OsString::from));
    line.extend(arguments);
    Ok(Some(line))
}
