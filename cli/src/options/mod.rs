//! The options of the VM itself, from the launcher and from `JAVA_TOOL_OPTIONS` and `_JAVA_OPTIONS`.

mod agents;
mod compatibility;
mod heap_size;
pub mod modules;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use heap_size::HeapSize;
use natives::Launch;

use crate::words;

/// Launchers use these to tell the VM what runs, so a program does not see them among the VM's arguments.
const FROM_LAUNCHER: [&str; 3] = ["-Djava.class.path=", "-Dsun.java.command=", "-Dsun.java.launcher"];

#[derive(Default)]
pub struct Options {
    pub launch: Launch,
    pub heap_size: HeapSize,
    pub stack_size: Option<usize>,
    pub exit_on_out_of_memory: bool,
    pub abort_on_out_of_memory: bool,
    pub output_to_stderr: bool,
    pub out_of_memory_commands: String,
    pub dump_on_out_of_memory: bool,
    pub heap_dump_path: PathBuf,
    pub stats: bool,
    pub keep_file_limit: bool,
    pub interpret_only: bool,
    pub verbose_class: bool,
    pub verbose_gc: bool,
    pub stress_gc_bytes: Option<usize>,
    pub verify_heap: bool,
    pub stress_moving: bool,
    pub stress_marking: bool,
    pub marking_threads: Option<usize>,
    pub pause_goal: Option<Duration>,
    pub contended: runtime::linking::Contended,
    pub watch: inspect::WatchOptions,
    pub jit: jit::Options,
    pub compile_everything: bool,
    pub compile_threshold: Option<u32>,
}

impl Options {
    /// Applies the `given` options between those of the two variables; the last one wins. The error is for the user.
    pub fn read(launch: Launch, given: Vec<OsString>, ignore_unknown: bool) -> Result<Options, String> {
        let [first, last] = ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"].map(|name| words::of_variable(name, "Picked up"));
        let all = [first?, given, last?].concat();
        let leniency =
            all.iter().filter_map(|option| switch(option.to_str()?)).rfind(|s| s.0 == "IgnoreUnrecognizedVMOptions");
        let ignore_unknown = ignore_unknown || leniency.is_some_and(|(_, on)| on);
        let mut options = Options { launch, ..Options::default() };
        for option in all {
            if !options.apply(&option)? && !compatibility::has_no_effect(&option.to_string_lossy())? && !ignore_unknown
            {
                return Err(format!("unknown option {}; `cortado --help` lists the options", option.display()));
            }
            if !FROM_LAUNCHER.iter().any(|prefix| option.as_bytes().starts_with(prefix.as_bytes())) {
                options.launch.vm_arguments.push(option);
            }
        }
        Ok(options)
    }

    /// Applies one option, and says whether it knows it.
    fn apply(&mut self, option: &OsStr) -> Result<bool, String> {
        let launch = &mut self.launch;
        match option.as_bytes() {
            bytes if let Some(path) = bytes.strip_prefix(b"-Djava.class.path=") => launch.class_path = owned(path),
            bytes if let Some(property) = bytes.strip_prefix(b"-D") => {
                let (name, value) = split_at_equals(OsStr::from_bytes(property));
                compatibility::check_property(name, value.unwrap_or_default())?;
                match option_for_reserved(name) {
                    Some(proper) => crate::complain(&format!("-D{} is ignored; use {proper}", name.display())),
                    None => launch.properties.push((name.into(), value.unwrap_or_default().into())),
                }
            }
            bytes if let Some(path) = bytes.strip_prefix(b"-Xbootclasspath/a:") => {
                launch.boot_class_path.push(owned(path))
            }
            bytes if let Some(path) = bytes.strip_prefix(b"-XX:HeapDumpPath=") => {
                self.heap_dump_path = owned(path).into()
            }
            _ if self.watch.set(option)? || agents::apply(launch, option)? => {}
            _ => return Ok(modules::apply(launch, option)? || self.apply_text(&option.to_string_lossy())?),
        }
        Ok(true)
    }

    fn apply_text(&mut self, option: &str) -> Result<bool, String> {
        let (name, target) = option.split_once(':').unwrap_or((option, ""));
        match option {
            "--enable-preview" => self.launch.enable_preview = true,
            "--stats" => self.stats = true,
            "-Xint" => self.interpret_only = true,
            "--explain-jit" => self.jit.explain = Some(String::new()),
            _ if let Some(text) = option.strip_prefix("--explain-jit=") => self.jit.explain = Some(text.to_owned()),
            "-Xbatch" => self.jit.batch = true,
            "-Xmixed" => self.interpret_only = false,
            "-Xrs" => self.launch.leave_signals_alone = true,
            "-verbose" | "-verbose:class" | "-Xlog:class+load" => self.verbose_class = true,
            "-verbose:gc" | "-Xlog:gc" | "-Xlog:gc*" => self.verbose_gc = true,
            "-esa" | "-enablesystemassertions" => self.launch.assertions.system = true,
            "-dsa" | "-disablesystemassertions" => self.launch.assertions.system = false,
            _ if matches!(name, "-ea" | "-enableassertions") => self.launch.assertions.switch(target, true),
            _ if matches!(name, "-da" | "-disableassertions") => self.launch.assertions.switch(target, false),
            _ if let Some((name, on)) = switch(option) => return Ok(self.turn(name, on)),
            _ => return Setting::of(option).map_or(Ok(false), |setting| self.set(setting)),
        }
        Ok(true)
    }

    /// Applies `-XX:+Name` or `-XX:-Name`.
    fn turn(&mut self, name: &str, on: bool) -> bool {
        match name {
            "CompileEverything" => self.compile_everything = on,
            "CrashOnOutOfMemoryError" => self.abort_on_out_of_memory = on,
            "DisableAttachMechanism" => self.launch.refuses_attach = on,
            "EnableDynamicAgentLoading" => self.launch.allows_late_agents = Some(on),
            "DisableExplicitGC" => self.launch.ignore_explicit_gc = on,
            "DisplayVMOutputToStderr" => self.output_to_stderr = on,
            "ExitOnOutOfMemoryError" => self.exit_on_out_of_memory = on,
            "HeapDumpOnOutOfMemoryError" => self.dump_on_out_of_memory = on,
            "IgnoreUnrecognizedVMOptions" => {}
            "MaxFDLimit" => self.keep_file_limit = !on,
            "ReduceSignalUsage" => self.launch.leave_signals_alone = on,
            "PrintGC" | "PrintGCDetails" => self.verbose_gc = on,
            "ShowCodeDetailsInExceptionMessages" => self.launch.plain_null_messages = !on,
            "UseContainerSupport" => self.launch.ignore_container = !on,
            "VerifyHeap" => self.verify_heap = on,
            "StressCompaction" => self.stress_moving = on,
            "StressConcurrentMark" => self.stress_marking = on,
            "EnableContended" => self.contended.is_enabled = on,
            "RestrictContended" => self.contended.is_restricted = on,
            "StressJit" => self.jit.stress_jit = on,
            "StressDeopt" => self.jit.stress_deopt = on,
            "StressAsyncDeopt" => self.jit.stress_async_deopt = on,
            "DoEscapeAnalysis" => self.jit.escape_analysis = on,
            "OmitStackTraceInFastThrow" => self.jit.omits_traces = on,
            "PrintCompilation" => self.jit.print_compilation = on,
            "PrintAssembly" => self.jit.print_assembly = on,
            "PerfMap" => self.jit.perf_map = on,
            _ => return false,
        }
        true
    }

    fn set(&mut self, setting: Setting) -> Result<bool, String> {
        let heap = &mut self.heap_size;
        match setting.name {
            "-Xmx" | "-XX:MaxHeapSize=" => heap.max = Some(setting.size()?),
            "-Xms" | "-XX:InitialHeapSize=" => heap.initial = Some(setting.size()?),
            "-XX:MaxRAM=" => heap.memory = Some(setting.size()?),
            "-XX:MaxRAMPercentage=" => heap.max_percent = Some(setting.percentage()?),
            "-XX:MinRAMPercentage=" => heap.small_max_percent = Some(setting.percentage()?),
            "-XX:InitialRAMPercentage=" => heap.initial_percent = Some(setting.percentage()?),
            "-XX:MaxRAMFraction=" => heap.max_percent = Some(setting.fraction()?),
            "-XX:MinRAMFraction=" => heap.small_max_percent = Some(setting.fraction()?),
            "-XX:InitialRAMFraction=" => heap.initial_percent = Some(setting.fraction()?),
            "-XX:OnOutOfMemoryError=" if self.out_of_memory_commands.is_empty() => {
                self.out_of_memory_commands = setting.value.to_owned()
            }
            "-XX:OnOutOfMemoryError=" => self.out_of_memory_commands += &format!(";{}", setting.value),
            "-Xss" => self.stack_size = Some(setting.size()?).filter(|&bytes| bytes > 0),
            "-XX:ThreadStackSize=" => {
                self.stack_size = Some(setting.size()?.saturating_mul(1024)).filter(|&bytes| bytes > 0)
            }
            "-XX:MaxDirectMemorySize=" => self.launch.max_direct_memory = Some(setting.size()?),
            "-XX:ActiveProcessorCount=" => {
                let count: i32 = setting.value.parse().map_err(|_| setting.needs("a whole number"))?;
                self.launch.processors = Some(count).filter(|&count| count > 0);
            }
            "-XX:ParallelGCThreads=" => {
                let count: u8 = setting.value.parse().map_err(|_| setting.needs("a number of threads up to 255"))?;
                self.marking_threads = Some(count.into()).filter(|&count| count > 0);
            }
            "-XX:MaxGCPauseMillis=" => {
                let millis = setting.value.parse::<u32>().ok().filter(|&millis| millis > 0);
                let millis = millis.ok_or_else(|| setting.needs("a number of milliseconds above zero"))?;
                self.pause_goal = Some(Duration::from_millis(millis.into()));
            }
            "-XX:ContendedPaddingWidth=" => {
                let bytes = setting.value.parse::<u32>().ok().filter(|bytes| *bytes <= 8192 && bytes.is_multiple_of(8));
                self.contended.padding = bytes.ok_or_else(|| setting.needs("a multiple of 8, up to 8192"))?;
            }
            "-XX:ReservedCodeCacheSize=" => self.jit.code_cache_bytes = setting.size()?,
            "-XX:FailCompilation=" => self.jit.fail_on = Some(setting.value.to_owned()),
            "-XX:PrintGraph=" => self.jit.print_graph = Some(setting.value.to_owned()),
            "-XX:CompileThreshold=" => self.compile_threshold = Some(setting.calls()?),
            "-XX:TuneThreshold=" => self.jit.tune_threshold = setting.calls()?,
            "-XX:StressGC=" => {
                let bytes =
                    setting.value.parse::<usize>().ok().filter(|&kib| kib > 0).and_then(|kib| kib.checked_mul(1024));
                self.stress_gc_bytes = Some(bytes.ok_or_else(|| setting.needs("a number of KiB above zero"))?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// If the property `name` is how the VM passes an option on to the JDK, that option. `-D` cannot set such a property,
/// so whoever may only add properties cannot open a module.
fn option_for_reserved(name: &OsStr) -> Option<&'static str> {
    match name.to_str()? {
        "jdk.boot.class.path.append" => Some("-Xbootclasspath/a"),
        "sun.nio.MaxDirectMemorySize" => Some("-XX:MaxDirectMemorySize"),
        name => modules::option_for(name),
    }
}

/// The name in `-XX:+Name` or `-XX:-Name`, and whether that turns it on.
fn switch(option: &str) -> Option<(&str, bool)> {
    Some((option.strip_prefix("-XX:")?.strip_prefix(['+', '-'])?, option.starts_with("-XX:+")))
}

/// An option with a value, such as `-Xmx1g` or `-XX:MaxRAM=1g`. The name is all that precedes the value.
#[derive(Clone, Copy)]
struct Setting<'a> {
    name: &'a str,
    value: &'a str,
}

impl Setting<'_> {
    fn of(option: &str) -> Option<Setting<'_>> {
        let length = if option.starts_with("-XX:") { option.find('=')? + 1 } else { "-Xmx".len() };
        option.split_at_checked(length).map(|(name, value)| Setting { name, value })
    }

    fn needs(self, what: &str) -> String {
        format!("{}{} needs {what}", self.name, self.value)
    }

    fn size(self) -> Result<usize, String> {
        parse_size(self.value)
            .ok_or_else(|| self.needs(&format!("a whole number with k, m or g, as in {}64m", self.name)))
    }

    fn calls(self) -> Result<u32, String> {
        self.value.parse().ok().filter(|&calls| calls > 0).ok_or_else(|| self.needs("a number of calls above zero"))
    }

    fn percentage(self) -> Result<f64, String> {
        let number = self.value.parse().ok().filter(|number| (0.0..=100.0).contains(number));
        number.ok_or_else(|| self.needs("a number from 0 to 100, such as 62.5"))
    }

    /// The value is a denominator, and the result a percentage.
    fn fraction(self) -> Result<f64, String> {
        let parts = self.value.parse::<u32>().ok().filter(|&parts| parts > 0);
        parts.map(|parts| 100.0 / f64::from(parts)).ok_or_else(|| self.needs("a whole number above zero"))
    }
}

fn parse_size(text: &str) -> Option<usize> {
    let unit = ["k", "m", "g", "t"].iter().position(|unit| text.to_ascii_lowercase().ends_with(unit));
    let digits = &text[..text.len() - usize::from(unit.is_some())];
    if digits.starts_with('+') {
        return None;
    }
    let number: usize = digits.parse().ok()?;
    number.checked_mul(1 << (10 * unit.map_or(0, |index| index + 1)))
}

pub fn owned(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// What precedes the first `=`, and what follows it.
pub fn split_at_equals(text: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_a_unit_in_either_case() {
        assert_eq!(
            ["0", "512", "2k", "3M", "1g", "1T"].map(parse_size),
            [0, 512, 2 << 10, 3 << 20, 1 << 30, 1 << 40].map(Some)
        );
        assert_eq!(["", "m", "1.5g", "-1", "+1", "1mb", "99999999999t", "１m"].map(parse_size), [None; 8]);
    }
}
