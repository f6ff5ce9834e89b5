//! Which system properties may differ between the run that saves a boot and a run that resumes it.

/// They differ from run to run, and the boot only keeps their values. So it is given a placeholder for each, and that very
/// string is overwritten when the boot is resumed.
pub(super) const REPLACED: [&str; 8] = [
    "java.class.path",
    "java.library.path",
    "sun.java.command",
    "user.dir",
    "user.home",
    "user.name",
    "os.version",
    TEMPORARY_FOLDER,
];
/// The boot notes whether this one was given, so it has a placeholder only then.
pub const TEMPORARY_FOLDER: &str = "java.io.tmpdir";
pub(super) const PLACEHOLDER: &str = "/cortado-placeholder-";

/// The boot reads no property whose name starts otherwise. That is [checked](super::purity).
const OF_THE_JDK: [&str; 12] =
    ["java.", "jdk.", "sun.", "file.", "user.", "os.", "line.", "path.", "native.", "stdin.", "stdout.", "stderr."];
/// Nor does it read these, which programs are often given.
const UNREAD: [&str; 16] = [
    "java.awt.",
    "java.locale.providers",
    "java.naming.",
    "java.net.",
    "java.rmi.",
    "java.security.egd",
    "java.security.policy",
    "java.util.concurrent.",
    "java.util.logging.",
    "jdk.attach.",
    "jdk.http",
    "jdk.tls.",
    "jdk.virtualThreadScheduler.",
    "sun.java2d.",
    "sun.net.",
    "user.timezone",
];

/// Whether a saved boot suits only the runs that give this property the same value.
pub fn shapes_the_boot(name: &str) -> bool {
    let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    is_among(&OF_THE_JDK) && !is_among(&UNREAD) && !REPLACED.contains(&name)
}
