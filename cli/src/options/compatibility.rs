//! HotSpot's options that Cortado does not act on. Those that only tune are accepted, so that scripts work unchanged. One
//! whose absence a program or an operator could notice comes with a warning, or is refused by name.
//!
//! In these lists a `*` at the end stands for any text. `docs/command-line.md` repeats all but the longest.

use std::ffi::OsStr;

use runtime::flags::{Access, Flag};

const ACCEPTED: &str = "-Xmn* -Xverify* -verify -verifyremote -Xfuture -Xcomp -Xdebug --finalization=enabled";

/// The names of the other `-XX:` flags of HotSpot 17, 21 and 25, as its `-XX:+PrintFlagsFinal` lists them.
const ACCEPTED_FLAGS: &str = include_str!("hotspot_flags.txt");

/// Options, and why they have no effect.
const WARNED_OF: [(&str, &str); 7] = [
    (
        "-noverify -Xverify:none -Xverify:all -XX:-BytecodeVerificationRemote -XX:+BytecodeVerificationLocal",
        "all classes but the JDK's own are verified",
    ),
    ("-Xcheck:jni -XX:+CheckJNICalls", "Cortado does not check JNI calls"),
    (
        "-verbose:jni -verbose:module -XX:+Print* -XX:+Trace* -XX:+LogVMOutput -XX:+LogCompilation -XX:+CITime \
         -XX:+SafepointTimeout -XX:+DumpPerfMapAtExit -XX:+PerfDataSaveToFile -XX:PerfDataSaveFile=* \
         -XX:DumpLoadedClassList=* -XX:DiagnoseSyncOnValueBasedClasses=* -XX:+HeapDumpBeforeFullGC \
         -XX:+HeapDumpAfterFullGC",
        "Cortado writes no such report",
    ),
    (
        "-XX:-CompactStrings -XX:-UseCompressedOops -XX:hashCode=* -XX:AllocateHeapAt=*",
        "objects have one form and one place",
    ),
    (
        "-XX:+AbortVMOn* -XX:AbortVMOnException=* -XX:+ShowMessageBoxOnError -XX:+PauseAt* -XX:SelfDestructTimer=*",
        "Cortado does not stop for that",
    ),
    (
        "-splash:* -XX:+UseJVMCICompiler -XX:+EnableJVMCI -XX:+WhiteBoxAPI -XX:+PreserveAllAnnotations \
         -XX:+RelaxAccessControlCheck -XX:+AllowParallelDefineClass -XX:ThreadPriorityPolicy=1",
        "Cortado does not have that",
    ),
    ("--illegal-access=*", "use --add-opens, as on any JDK from 17"),
];

/// Options, and why they cannot be honoured.
const REFUSED: [(&str, &str); 4] = [
    ("-XX:StartFlightRecording*", "Cortado has no Flight Recorder"),
    ("-XX:ArchiveClassesAtExit=* -XX:AOTCacheOutput=*", "Cortado keeps a cache of its own, which -Xshare:dump fills"),
    ("-Xbootclasspath:* -Xbootclasspath/p:*", "use --patch-module or -Xbootclasspath/a"),
    ("--finalization=disabled", "finalizers always run"),
];

fn reason_in(lists: &[(&str, &'static str)], option: &str) -> Option<&'static str> {
    lists.iter().find(|(options, _)| is_listed(option, options)).map(|&(_, reason)| reason)
}

/// Warns of `option` or refuses it, if it is one of those. A launch that `is_lenient` has said that it can do without
/// `-XX:` options that the VM lacks.
pub fn check(option: &str, is_lenient: bool) -> Result<(), String> {
    let is_own = flag_name(option).and_then(Flag::named).is_some_and(|flag| flag.describe().access != Access::Fixed);
    if is_own || option.starts_with("-D") {
        return Ok(());
    }
    let refusal = reason_in(&REFUSED, option);
    if let Some(reason) = refusal.filter(|_| !is_lenient || !option.starts_with("-XX:")) {
        return Err(format!("{option} is not supported; {reason}"));
    }
    if let Some(reason) = refusal.or_else(|| reason_in(&WARNED_OF, option)) {
        crate::complain(&format!("{option} has no effect; {reason}"));
    }
    Ok(())
}

/// Whether an option that Cortado does not act on is one of HotSpot's.
pub fn is_accepted(option: &str) -> bool {
    match flag_name(option) {
        Some(name) => is_listed(name, ACCEPTED_FLAGS),
        None => is_listed(option, ACCEPTED) || reason_in(&WARNED_OF, option).is_some(),
    }
}

fn flag_name(option: &str) -> Option<&str> {
    let setting = || Some(option.strip_prefix("-XX:")?.split_once(['=', ':'])?.0);
    super::switch(option).map(|(name, _)| name).or_else(setting)
}

/// Refuses the folders of jars that JDK 8 searched, as `java` does: their classes would silently be missing.
pub fn check_property(name: &OsStr, value: &OsStr) -> Result<(), String> {
    let instead = match name.to_str() {
        _ if value.is_empty() || value == "\"\"" => return Ok(()),
        Some("java.ext.dirs") => "-cp",
        Some("java.endorsed.dirs") => "--upgrade-module-path",
        _ => return Ok(()),
    };
    Err(format!("-D{}={} is not supported; use {instead}", name.display(), value.display()))
}

fn is_listed(text: &str, list: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(text == entry, |prefix| text.starts_with(prefix)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_each_of_them() {
        let manual = include_str!("../../../docs/command-line.md");
        let lists = REFUSED.iter().chain(&WARNED_OF).map(|(options, _)| *options).chain([ACCEPTED]);
        let missing: Vec<_> = lists
            .flat_map(|list| list.split_ascii_whitespace())
            .filter(|entry| !manual.contains(&format!("`{entry}`")))
            .collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
