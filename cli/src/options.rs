//! The command line, which follows `java`'s: options, then the main class, then the program's own arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use natives::{Launch, Main};

use crate::module_options;

pub enum Command {
    Run(Box<Options>),
    Help { to_stdout: bool },
    Version { to_stdout: bool },
}

#[derive(Default)]
pub struct Options {
    pub launch: Launch,
    pub max_heap: Option<usize>,
    pub initial_heap: Option<usize>,
    pub stack_size: Option<usize>,
    pub interpret_only: bool,
    pub verbose_class: bool,
    pub verbose_gc: bool,
    pub watch: inspect::WatchOptions,
    pub stress_gc_bytes: Option<usize>,
    pub verify_heap: bool,
    pub jit: jit::Options,
    pub compile_threshold: Option<u32>,
}

/// The error is one line for the user.
pub fn parse(arguments: Vec<OsString>) -> Result<Command, String> {
    let mut options = Options::default();
    options.launch.class_path = std::env::var_os("CLASSPATH").unwrap_or_default();
    let mut arguments = arguments.into_iter();
    let mut main: fn(OsString) -> Main = Main::Class;
    while let Some(argument) = arguments.next() {
        match argument.as_bytes() {
            b"--help" | b"-help" | b"-h" | b"-?" => return Ok(Command::Help { to_stdout: argument == "--help" }),
            b"--version" | b"-version" => return Ok(Command::Version { to_stdout: argument == "--version" }),
            b"-jar" => main = |jar| Main::Jar(jar.into()),
            b"-m" | b"--module" => main = Main::Module,
            b"-cp" | b"-classpath" | b"--class-path" => {
                let missing = || format!("{} needs a class path after it", argument.display());
                options.launch.class_path = arguments.next().ok_or_else(missing)?;
            }
            bytes if let Some(path) = bytes.strip_prefix(b"--class-path=") => options.launch.class_path = owned(path),
            _ if module_options::apply(&mut options.launch, &argument, &mut arguments)? => {}
            [b'-', ..] => {
                options.set(&argument)?;
                options.launch.vm_arguments.push(argument);
            }
            _ => {
                options.launch.main = main(argument);
                options.launch.arguments = arguments.collect();
                return Ok(Command::Run(Box::new(options)));
            }
        }
    }
    Err(match main(OsString::new()) {
        Main::Jar(_) => "-jar needs a jar file after it".to_owned(),
        Main::Module(_) => "-m needs a module after it".to_owned(),
        Main::Class(_) => "no class to run; try `cortado Main`, or `cortado --help` for the options".to_owned(),
    })
}

fn owned(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

impl Options {
    /// Applies one option of the VM itself.
    fn set(&mut self, option: &OsStr) -> Result<(), String> {
        if self.watch.set(option)? {
            return Ok(());
        }
        if let Some(property) = option.as_bytes().strip_prefix(b"-D") {
            let mut parts = property.splitn(2, |&byte| byte == b'=').map(owned);
            self.launch.properties.push((parts.next().unwrap_or_default(), parts.next().unwrap_or_default()));
            return Ok(());
        }
        let option = &*option.to_string_lossy();
        let size = |prefix: &str| {
            let invalid =
                || format!("{option} has no valid size; write a whole number with k, m or g, as in {prefix}64m");
            parse_size(&option[prefix.len()..]).ok_or_else(invalid)
        };
        let (name, target) = option.split_once(':').unwrap_or((option, ""));
        match option {
            "-Xint" => self.interpret_only = true,
            "--explain-jit" => self.jit.explain = Some(String::new()),
            _ if let Some(text) = option.strip_prefix("--explain-jit=") => self.jit.explain = Some(text.to_owned()),
            "-Xbatch" => self.jit.batch = true,
            "-Xmixed" => self.interpret_only = false,
            "-verbose" | "-verbose:class" => self.verbose_class = true,
            "-verbose:gc" => self.verbose_gc = true,
            "-esa" | "-enablesystemassertions" => self.launch.assertions.system = true,
            "-dsa" | "-disablesystemassertions" => self.launch.assertions.system = false,
            _ if matches!(name, "-ea" | "-enableassertions") => self.launch.assertions.switch(target, true),
            _ if matches!(name, "-da" | "-disableassertions") => self.launch.assertions.switch(target, false),
            _ if option.starts_with("-Xmx") => self.max_heap = Some(size("-Xmx")?),
            _ if option.starts_with("-Xms") => self.initial_heap = Some(size("-Xms")?),
            _ if option.starts_with("-Xss") => self.stack_size = Some(size("-Xss")?).filter(|&bytes| bytes > 0),
            _ if option.starts_with("-XX:MaxDirectMemorySize=") => {
                self.launch.max_direct_memory = Some(size("-XX:MaxDirectMemorySize=")?);
            }
            _ if option.starts_with("-XX:ReservedCodeCacheSize=") => {
                self.jit.code_cache_bytes = size("-XX:ReservedCodeCacheSize=")?;
            }
            _ if let Some(calls) = option.strip_prefix("-XX:CompileThreshold=") => {
                let calls = calls.parse().ok().filter(|&calls| calls > 0);
                self.compile_threshold =
                    Some(calls.ok_or_else(|| format!("{option} needs a number of calls above zero"))?);
            }
            _ if let Some(pattern) = option.strip_prefix("-XX:PrintGraph=") => {
                self.jit.print_graph = Some(pattern.to_owned());
            }
            _ if let Some(count) = option.strip_prefix("-XX:StressGC=") => {
                let bytes = count.parse::<usize>().ok().filter(|&kib| kib > 0).and_then(|kib| kib.checked_mul(1024));
                self.stress_gc_bytes = Some(bytes.ok_or_else(|| format!("{option} needs a number of KiB above zero"))?);
            }
            _ => {
                *self
                    .switch(option)
                    .ok_or_else(|| format!("unknown option {option}; `cortado --help` lists the options"))? =
                    option.starts_with("-XX:+")
            }
        }
        Ok(())
    }

    /// What `-XX:+Name` turns on and `-XX:-Name` off.
    fn switch(&mut self, option: &str) -> Option<&mut bool> {
        match option.strip_prefix("-XX:")?.strip_prefix(['+', '-'])? {
            "VerifyHeap" => Some(&mut self.verify_heap),
            "StressJit" => Some(&mut self.jit.stress_jit),
            "StressDeopt" => Some(&mut self.jit.stress_deopt),
            "DoEscapeAnalysis" => Some(&mut self.jit.escape_analysis),
            "PrintCompilation" => Some(&mut self.jit.print_compilation),
            "PerfMap" => Some(&mut self.jit.perf_map),
            _ => None,
        }
    }
}

fn parse_size(text: &str) -> Option<usize> {
    let unit = ["k", "m", "g", "t"].iter().position(|unit| text.to_ascii_lowercase().ends_with(unit));
    let digits = &text[..text.len() - usize::from(unit.is_some())];
    let number: usize = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    number.checked_mul(1 << (10 * unit.map_or(0, |index| index + 1)))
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

    #[test]
    fn what_follows_the_main_class_is_the_programs() {
        let words = ["-Da=b=c", "-cp", "x y", "Main", "-Xint", "--help"];
        let Ok(Command::Run(options)) = parse(words.map(OsString::from).into()) else { panic!("it should run") };
        assert_eq!(options.launch.properties, [("a".into(), "b=c".into())]);
        assert_eq!((options.launch.class_path, options.launch.main), ("x y".into(), Main::Class("Main".into())));
        assert_eq!(options.launch.arguments, ["-Xint", "--help"]);
        assert!(!options.interpret_only);
    }
}
