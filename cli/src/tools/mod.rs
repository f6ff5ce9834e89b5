//! The tools that look at class files without running them: `--javap`, `--verify` and `--hexdump`.
//!
//! A tool goes on after an input that it cannot use. Each such input gets one line on standard error.

mod class_path;
mod jar;
mod javap;
mod source;
mod verify;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::Path;
use std::slice;

const SUCCESS: u8 = 0;
const BAD_INPUT: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Runs the tool that the first argument names, and gives its exit status. Gives nothing if it names none.
pub fn run(arguments: &[OsString]) -> Option<u8> {
    let (flag, rest) = arguments.split_first()?;
    let (tool, usage): (Tool, _) = match flag.to_str()? {
        "--javap" => (javap::run, javap::USAGE),
        "--verify" => (verify::run, verify::USAGE),
        "--hexdump" => (hexdump, HEXDUMP_USAGE),
        _ => return None,
    };
    let mut console = Console { out: BufWriter::with_capacity(1 << 16, io::stdout().lock()), status: SUCCESS };
    let outcome = match tool(&mut Arguments(rest.iter()), &mut console) {
        Err(Stop::Help) => console.out.write_all(usage.as_bytes()).map_err(Stop::Output),
        outcome => outcome,
    };
    match outcome.and_then(|()| Ok(console.out.flush()?)) {
        Err(Stop::Usage(message)) => {
            console.report(format_args!("{message}; see `cortado {} --help`", flag.display()));
            return Some(BAD_USAGE);
        }
        // The reader has seen enough, as `head` does.
        Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
        Err(Stop::Output(error)) => console.fail(format_args!("cannot write the output: {error}")),
        Ok(()) | Err(Stop::Help) => {}
    }
    Some(console.status)
}

type Tool = fn(&mut Arguments<'_>, &mut Console) -> Result<(), Stop>;

/// Why a tool ends before its work is done.
enum Stop {
    Help,
    Usage(String),
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Stop::Output(error)
    }
}

/// Standard output and error, and the exit status so far.
struct Console {
    out: BufWriter<StdoutLock<'static>>,
    status: u8,
}

impl Console {
    /// Writes one line to standard error. It may quote files, so its control characters are escaped.
    fn report(&mut self, message: impl Display) {
        let line = escape_controls(&message.to_string());
        // A failure to flush shows again at the next write, and there is nowhere to report the other.
        let _ = self.out.flush();
        let _ = io::stderr().write_all(format!("cortado: {line}\n").as_bytes());
    }

    fn fail(&mut self, message: impl Display) {
        self.status = BAD_INPUT;
        self.report(message);
    }

    /// The value, or nothing after reporting the error.
    fn check<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.fail(message)).ok()
    }
}

fn escape_controls(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// The arguments after a tool's flag.
struct Arguments<'a>(slice::Iter<'a, OsString>);

impl<'a> Arguments<'a> {
    /// Hands each option to `known`, which says whether it is one of the tool's, and gives the operands.
    fn parse(
        &mut self,
        mut known: impl FnMut(&str, &mut Self) -> Result<bool, Stop>,
    ) -> Result<Vec<&'a OsString>, Stop> {
        let mut operands = Vec::new();
        while let Some(argument) = self.0.next() {
            match &*argument.to_string_lossy() {
                "--" => operands.extend(&mut self.0),
                "--help" | "-help" | "-h" | "-?" => return Err(Stop::Help),
                option if !option.starts_with('-') => operands.push(argument),
                option if known(option, self)? => {}
                option => return Err(Stop::Usage(format!("unknown option {option}"))),
            }
        }
        if operands.is_empty() { Err(Stop::Usage("no class is named".into())) } else { Ok(operands) }
    }

    /// The value of `option` if it is one of `names`: the next argument, or what follows `--name=`.
    fn value(&mut self, option: &str, names: &[&str]) -> Result<Option<OsString>, Stop> {
        match option.split_once('=') {
            Some((name, value)) if name.starts_with("--") && names.contains(&name) => Ok(Some(value.into())),
            _ if !names.contains(&option) => Ok(None),
            _ => self.0.next().cloned().map(Some).ok_or_else(|| Stop::Usage(format!("{option} needs a value"))),
        }
    }
}

const HEXDUMP_USAGE: &str = "\
Usage: cortado --hexdump [-cp PATH] FILE|CLASS

Shows each byte of a class file beside its meaning. A damaged file is shown up to its first fault.
";

fn hexdump(arguments: &mut Arguments<'_>, console: &mut Console) -> Result<(), Stop> {
    let mut path = None;
    let operands = arguments.parse(|option, arguments| {
        path = arguments.value(option, class_path::OPTIONS)?;
        Ok(path.is_some())
    })?;
    let [operand] = operands[..] else {
        return Err(Stop::Usage("--hexdump takes one file or class".into()));
    };
    let file = Path::new(operand);
    let found =
        if file.is_file() { source::Source::file(file) } else { javap::Finder::new(path, None, console).find(operand) };
    if let Some(source) = console.check(found)
        && let Some(fault) = classfile::hexdump::write(&source.bytes, &mut console.out)?
    {
        console.fail(source.damaged(&fault));
    }
    Ok(())
}
