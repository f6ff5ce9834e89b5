//! The options of the VM itself, from the launcher and from `JAVA_TOOL_OPTIONS` and `_JAVA_OPTIONS`.

mod agents;
mod compatibility;
mod files;
mod heap_size;
pub mod modules;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use heap_size::HeapSize;
use natives::Launch;
use runtime::flags::{Flag, Flags, Form, Origin, Value, parse_number};

use crate::command_line::Stream;
use crate::sharing::Sharing;
use crate::words;

/// Launchers use these to tell the VM what runs, so a program does not see them among the VM's arguments.
const FROM_LAUNCHER: [&str; 3] = ["-Djava.class.path=", "-Dsun.java.command=", "-Dsun.java.launcher"];

/// Options that are another's in other words.
const SYNONYMS: [(&str, &str); 7] = [
    ("-Xbatch", "-XX:-BackgroundCompilation"),
    ("-Xrs", "-XX:+ReduceSignalUsage"),
    ("-Xnoclassgc", "-XX:-ClassUnloading"),
    ("-noclassgc", "-XX:-ClassUnloading"),
    ("-verbose", "-Xlog:class+load*,class+unload"),
    ("-verbose:class", "-Xlog:class+load*,class+unload"),
    ("-verbose:gc", "-Xlog:gc"),
];

#[derive(Default)]
pub struct Options {
    pub launch: Launch,
    pub flags: Flags,
    /// What follows each `-Xlog`.
    pub logs: Vec<String>,
    /// The file of `-Xloggc`.
    gc_log: Option<String>,
    pub sharing: Sharing,
    pub stats: bool,
    pub interpret_only: bool,
    pub explain: Option<String>,
    pub watch: inspect::WatchOptions,
}

impl Options {
    /// Applies the `given` options between those of the two variables; the last one wins. The error is for the user.
    pub fn read(mut launch: Launch, given: Vec<OsString>, ignore_unknown: bool) -> Result<Options, String> {
        let [first, last] = ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"].map(|name| words::of_variable(name, "Picked up"));
        let arguments = files::expand([first?, given, last?].concat())?;
        launch.file_flags = files::flags(&arguments)?;
        let is_shown =
            |option: &&OsString| !FROM_LAUNCHER.iter().any(|it| option.as_bytes().starts_with(it.as_bytes()));
        launch.vm_arguments.extend(arguments.iter().filter(is_shown).cloned());
        let of_file = launch.file_flags.iter().map(|flag| OsString::from_iter(["-XX:".as_ref(), flag.as_os_str()]));
        let all: Vec<OsString> = of_file.chain(arguments).collect();

        let leniency =
            all.iter().filter_map(|it| switch(it.to_str()?)).rfind(|it| it.0 == "IgnoreUnrecognizedVMOptions");
        let is_lenient = leniency.is_some_and(|(_, is_on)| is_on);
        let mut options = Options { launch, ..Options::default() };
        for option in &all {
            let synonym = SYNONYMS.iter().find(|(short, _)| option == short).map(|(_, long)| OsStr::new(long));
            let text = option.to_string_lossy();
            compatibility::check(&text, is_lenient)?;
            if !options.apply(synonym.unwrap_or(option))?
                && !compatibility::is_accepted(&text)
                && !ignore_unknown
                && !is_lenient
            {
                return Err(format!("unknown option {text}; `cortado --help` lists the options"));
            }
        }
        options.settle()?;
        Ok(options)
    }

    /// Works out what follows from several options, and prints the flags if that is asked for.
    fn settle(&mut self) -> Result<(), String> {
        let flags = &self.flags;
        let (max, initial) = HeapSize::of(flags).choose(!flags.is_on(Flag::UseContainerSupport));
        for (flag, bytes) in [(Flag::MaxHeapSize, max), (Flag::InitialHeapSize, initial)] {
            if !flags.is_given(flag) {
                flags.set(flag, Value::Number(bytes as i64), Origin::Ergonomic);
            }
        }
        if flags.number(Flag::ContendedPaddingWidth) % 8 != 0 {
            return Err(format!("{} needs a multiple of 8", flags.as_option(Flag::ContendedPaddingWidth)));
        }
        let tags = if flags.is_on(Flag::PrintGCDetails) { "gc*" } else { "gc" };
        match &self.gc_log {
            Some(file) => self.logs.push(format!(":{tags}:file=\"{file}\"")),
            None if flags.is_on(Flag::PrintGC) || flags.is_on(Flag::PrintGCDetails) => {
                self.logs.push(format!(":{tags}"))
            }
            None => {}
        }
        if self.launch.properties.iter().any(|(name, _)| name.as_bytes().starts_with(b"com.sun.management")) {
            flags.set(Flag::ManagementServer, Value::Switch(true), Origin::CommandLine);
        }
        if flags.is_on(Flag::ManagementServer) {
            modules::apply(&mut self.launch, "--add-modules=jdk.management.agent".as_ref())?;
        }
        if flags.is_on(Flag::PrintCommandLineFlags) {
            Stream::Output.write(&(flags.summary() + "\n"));
        }
        if flags.is_on(Flag::PrintFlagsFinal) {
            Stream::Output.write(&(flags.listing() + "\n"));
        }
        Ok(())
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
            bytes if let Some(setting) = bytes.strip_prefix(b"-XX:") => return self.apply_flag(option, setting),
            _ if self.watch.set(option)? || agents::apply(launch, option)? => {}
            _ => return Ok(modules::apply(launch, option)? || self.apply_text(&option.to_string_lossy())?),
        }
        Ok(true)
    }

    fn apply_text(&mut self, option: &str) -> Result<bool, String> {
        let (name, target) = option.split_once(':').unwrap_or((option, ""));
        let size = |text: &str| {
            let bytes = parse_number(text).filter(|&bytes| bytes >= 0);
            bytes.ok_or_else(|| format!("{option} needs a whole number with k, m or g, as in {}64m", &option[..4]))
        };
        let set = |flag, number| self.flags.set(flag, Value::Number(number), Origin::CommandLine);
        match option {
            "--enable-preview" => self.launch.enable_preview = true,
            "--stats" => self.stats = true,
            "-Xshare:auto" | "-Xshare:on" => self.sharing = Sharing::Auto,
            "-Xshare:off" => self.sharing = Sharing::Off,
            "-Xshare:dump" => self.sharing = Sharing::Dump,
            "-Xint" => self.interpret_only = true,
            "-Xmixed" => self.interpret_only = false,
            "--explain-jit" => self.explain = Some(String::new()),
            _ if let Some(text) = option.strip_prefix("--explain-jit=") => self.explain = Some(text.to_owned()),
            "-esa" | "-enablesystemassertions" => self.launch.assertions.system = true,
            "-dsa" | "-disablesystemassertions" => self.launch.assertions.system = false,
            _ if matches!(name, "-ea" | "-enableassertions") => self.launch.assertions.switch(target, true),
            _ if matches!(name, "-da" | "-disableassertions") => self.launch.assertions.switch(target, false),
            _ if name == "-Xloggc" => self.gc_log = Some(target.to_owned()),
            _ if name == "-Xlog" => self.logs.push(option[name.len()..].to_owned()),
            _ if let Some(text) = option.strip_prefix("-Xmx") => set(Flag::MaxHeapSize, size(text)?),
            _ if let Some(text) = option.strip_prefix("-Xms") => set(Flag::InitialHeapSize, size(text)?),
            _ if let Some(text) = option.strip_prefix("-Xss") => {
                set(Flag::ThreadStackSize, size(text)?.saturating_add(1023) / 1024)
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `setting` is what follows `-XX:` in `option`.
    fn apply_flag(&mut self, option: &OsStr, setting: &[u8]) -> Result<bool, String> {
        let needs = |what: &str| format!("{} needs {what}", option.display());
        let (flag, value) = match (option.to_str().and_then(switch), split_at_equals(OsStr::from_bytes(setting))) {
            (Some((name, is_on)), _) => match Flag::named(name) {
                Some(flag) if matches!(flag.describe().form, Form::Switch(_)) => (flag, Value::Switch(is_on)),
                _ => return Ok(false),
            },
            (None, (name, Some(text))) => {
                let name = name.to_string_lossy();
                let percentage =
                    name.strip_suffix("RAMFraction").and_then(|it| Flag::named(&format!("{it}RAMPercentage")));
                match (Flag::named(&name), percentage) {
                    (Some(flag), _) => (flag, flag.parse(text).map_err(|what| needs(&what))?),
                    (None, Some(flag)) => {
                        let parts = text.to_str().and_then(parse_number).filter(|&parts| parts > 0);
                        (flag, Value::Percent(100.0 / parts.ok_or_else(|| needs("a whole number above zero"))? as f64))
                    }
                    (None, None) => return Ok(name == "Flags"),
                }
            }
            (None, (_, None)) => return Ok(false),
        };
        self.flags.set(flag, value, Origin::CommandLine);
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

pub fn owned(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// What precedes the first `=`, and what follows it.
pub fn split_at_equals(text: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}
