//! `-Xlog`: HotSpot's unified logging, for the tags that Cortado has.
//!
//! Each line has a [`Topic`], which is a set of tags, and a level. Each output has the least level that it wants of each
//! topic, and the decorations that it puts before a line.

mod file;
mod lines;
mod options;

use std::io::Write;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use file::LogFile;
pub use lines::Reporter;
pub(crate) use lines::describe_vm;
use natives::state::installation;
pub(crate) use options::Request;
use parking_lot::Mutex;
use runtime::os::{self, clocks};

use crate::VmMonitoring;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topic {
    Collections,
    Generations,
    Metaspace,
    Ages,
    Start,
    Exit,
    Pauses,
    Loading,
    Unloading,
    Compilations,
}

/// In the order of [`Topic`].
const TAGS: [&str; 10] = [
    "gc",
    "gc,heap",
    "gc,metaspace",
    "gc,age",
    "gc,init",
    "gc,heap,exit",
    "safepoint",
    "class,load",
    "class,unload",
    "jit,compilation",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Off,
    Error,
    Warning,
    Info,
    Debug,
    Trace,
}

const LEVELS: [(Level, &str); 6] = [
    (Level::Off, "off"),
    (Level::Error, "error"),
    (Level::Warning, "warning"),
    (Level::Info, "info"),
    (Level::Debug, "debug"),
    (Level::Trace, "trace"),
];

/// Each with its short name, in the order in which a line has them.
const DECORATORS: [(&str, &str); 12] = [
    ("time", "t"),
    ("utctime", "utc"),
    ("uptime", "u"),
    ("timemillis", "tm"),
    ("uptimemillis", "um"),
    ("timenanos", "tn"),
    ("uptimenanos", "un"),
    ("hostname", "hn"),
    ("pid", "p"),
    ("tid", "ti"),
    ("level", "l"),
    ("tags", "tg"),
];

enum Target {
    Stdout,
    Stderr,
    File(LogFile),
}

struct Output {
    /// `stdout`, `stderr` or `file=` and a name.
    name: String,
    target: Target,
    decorators: Vec<&'static str>,
    levels: [Level; TAGS.len()],
    /// Whether its last word on `class+load` had a `*`, which is what the bean calls verbose.
    has_all_of_loading: bool,
}

#[derive(Default)]
pub(crate) struct Log {
    outputs: Mutex<Vec<Output>>,
    /// The most that any output wants of each topic.
    wanted: [AtomicU8; TAGS.len()],
}

pub(crate) fn log() -> &'static Log {
    &VmMonitoring::get().log
}

impl Log {
    pub(crate) fn wants(&self, topic: Topic, level: Level) -> bool {
        self.wanted[topic as usize].load(Relaxed) >= level as u8
    }

    fn write(&self, topic: Topic, level: Level, message: std::fmt::Arguments) {
        if !self.wants(topic, level) {
            return;
        }
        let message = inspect::printable(&message.to_string());
        for output in self.outputs.lock().iter_mut().filter(|output| output.levels[topic as usize] >= level) {
            let mut line: String =
                output.decorators.iter().map(|name| format!("[{}]", decoration(name, topic, level))).collect();
            line += if line.is_empty() { "" } else { " " };
            line = line + &message + "\n";
            // A closed stream is no reason to stop the program.
            match &mut output.target {
                Target::Stdout => _ = std::io::stdout().write_all(line.as_bytes()),
                Target::Stderr => _ = std::io::stderr().write_all(line.as_bytes()),
                Target::File(file) => file.write(&line),
            }
        }
    }

    /// Whether standard output has the lines that `-verbose:gc` or `-verbose:class` asks for.
    pub(crate) fn is_verbose(&self, topic: Topic) -> bool {
        self.outputs.lock().iter().any(|output| {
            let has_topic = output.levels[topic as usize] >= Level::Info;
            matches!(output.target, Target::Stdout)
                && has_topic
                && (topic != Topic::Loading || output.has_all_of_loading)
        })
    }

    pub(crate) fn rotate(&self) {
        for output in self.outputs.lock().iter_mut() {
            if let Target::File(file) = &mut output.target {
                file.rotate();
            }
        }
    }

    /// What can be logged, and what is.
    pub(crate) fn describe(&self) -> String {
        let levels = LEVELS.map(|(_, name)| name).join(", ");
        let decorators = DECORATORS.map(|(name, short)| format!("{name} ({short})")).join(", ");
        let tags = TAGS.map(|tags| tags.replace(',', "+"));
        let mut text = format!("Levels: {levels}\nDecorators: {decorators}\nTag sets: {}\nOutputs:\n", tags.join(", "));
        for Output { name, decorators, levels, .. } in self.outputs.lock().iter() {
            let chosen = tags.iter().zip(levels).filter(|&(_, &level)| level >= Level::Info);
            let chosen: String = chosen.map(|(tags, &level)| format!(",{tags}={}", LEVELS[level as usize].1)).collect();
            text += &format!(" {} all=off{chosen} {}\n", inspect::printable(name), decorators.join(","));
        }
        text
    }
}

fn decoration(name: &str, topic: Topic, level: Level) -> String {
    let uptime = installation().started.elapsed();
    match name {
        "time" => local_time(),
        "utctime" => chrono::Utc::now().format(TIME_FORMAT).to_string(),
        "uptime" => format!("{:.3}s", uptime.as_secs_f64()),
        "timemillis" => format!("{}ms", clocks::current_time_millis()),
        "uptimemillis" => format!("{}ms", uptime.as_millis()),
        "timenanos" => format!("{}ns", clocks::nano_time()),
        "uptimenanos" => format!("{}ns", uptime.as_nanos()),
        "hostname" => host_name().to_owned(),
        "pid" => std::process::id().to_string(),
        "tid" => os::thread_id().to_string(),
        "level" => LEVELS[level as usize].1.to_owned(),
        _ => TAGS[topic as usize].to_owned(),
    }
}

const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";

pub(crate) fn local_time() -> String {
    chrono::Local::now().format(TIME_FORMAT).to_string()
}

fn host_name() -> &'static str {
    static NAME: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    NAME.get_or_init(|| std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default()).trim_end()
}
