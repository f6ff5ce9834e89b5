//! The command line, which follows `java`'s: options, then what to run, then the program's own arguments.
//!
//! Only the launcher's options are understood here. The VM's are passed on, spelt as `java` would pass them to it.

mod arguments;
pub mod class_path;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use arguments::{Arguments, VARIABLE};
use natives::{Launch, Main, Report};

use crate::options::{modules, owned, split_at_equals};

#[derive(Default)]
pub struct Request {
    /// What to run. The VM's options have yet to be applied to it.
    pub launch: Launch,
    pub vm_options: Vec<OsString>,
    pub help: Option<Stream>,
    pub version: Option<Stream>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    /// `java` answers an option with two dashes on standard output, and its older spelling on standard error.
    fn answering(option: &str) -> Stream {
        if option.starts_with("--") { Stream::Output } else { Stream::Error }
    }

    pub fn write(self, text: &str) {
        // A reader that has gone away has seen enough.
        let _ = match self {
            Stream::Output => std::io::stdout().write_all(text.as_bytes()),
            Stream::Error => std::io::stderr().write_all(text.as_bytes()),
        };
    }
}

/// The error is one line for the user.
pub fn parse(arguments: Vec<OsString>) -> Result<Request, String> {
    let vm_options = Vec::from_iter(std::env::var_os("CLASSPATH").as_deref().map(class_path::option));
    parse_from(Arguments::new(arguments)?, Request { vm_options, ..Request::default() })
}

/// The same for one of the JDK's tools, to whose launcher the variables and argument files of `java` mean nothing.
pub fn parse_for_tool(arguments: Vec<OsString>) -> Result<Request, String> {
    parse_from(Arguments::only(arguments), Request::default())
}

fn parse_from(arguments: Arguments, request: Request) -> Result<Request, String> {
    let mut parser = Parser { arguments, request, mode: Mode::Unknown };
    while let Some(argument) = parser.arguments.take()? {
        let in_variable = parser.arguments.in_variable;
        let mode = parser.mode;
        let next =
            if argument.as_bytes().starts_with(b"-") { parser.apply(&argument)? } else { Next::Run(argument.clone()) };
        if in_variable && (next != Next::Option || parser.mode == Mode::Jar && mode != Mode::Jar) {
            return Err(format!("{} is not allowed in {VARIABLE}; put it on the command line", argument.display()));
        }
        match next {
            Next::Option => {}
            Next::Stop => return Ok(parser.request),
            Next::Run(what) => return Ok(parser.run(what)),
        }
    }
    match parser.mode {
        Mode::Jar => Err("-jar needs a jar file after it".to_owned()),
        _ if parser.request.launch.reports.iter().any(Report::ends_the_run) => Ok(parser.request),
        _ if parser.request.vm_options.iter().any(|option| option == "-Xshare:dump") => Ok(parser.request),
        _ => Err("no class to run; try `cortado Main`, or `cortado --help` for the options".to_owned()),
    }
}

struct Parser {
    arguments: Arguments,
    request: Request,
    mode: Mode,
}

/// What the first argument that is not an option names.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// A class or a source file.
    Unknown,
    Jar,
    Module,
    Source,
}

#[derive(PartialEq)]
enum Next {
    Option,
    Stop,
    Run(OsString),
}

impl Parser {
    fn apply(&mut self, argument: &OsStr) -> Result<Next, String> {
        let (name, attached) =
            if argument.as_bytes().starts_with(b"--") { split_at_equals(argument) } else { (argument, None) };
        let name = &*name.to_string_lossy();
        let Parser { arguments, request, .. } = self;
        let mut value = |what: &str| {
            let next = if attached.is_some() { attached.map(OsStr::to_owned) } else { arguments.take()? };
            let is_value = |word: &OsString| attached.is_some() || !word.as_bytes().starts_with(b"-");
            next.filter(is_value).ok_or_else(|| format!("{name} needs {what} after it"))
        };
        let joined = |prefix: &str, value: OsString| owned(&[prefix.as_bytes(), value.as_bytes()].concat());
        match name {
            "-cp" | "-classpath" | "--class-path" => {
                request.vm_options.push(class_path::option(&value("a class path")?))
            }
            "-p" => request.vm_options.push(joined("--module-path=", value("a module path")?)),
            _ if modules::takes_value(name) => request.vm_options.push(joined(&format!("{name}="), value("a value")?)),
            "-d" | "--describe-module" => request.launch.reports.push(Report::Module(value("a module")?)),
            "-m" | "--module" => {
                let module = value("a module")?;
                return self.enter(Mode::Module).map(|()| Next::Run(module));
            }
            "--source" => {
                request.vm_options.push(joined("-Djdk.internal.javac.source=", value("a Java version")?));
                self.enter(Mode::Source)?;
            }
            "-jar" => self.enter(Mode::Jar)?,
            _ => return Ok(self.apply_switch(argument)),
        }
        Ok(Next::Option)
    }

    /// Applies an option that takes no value, or passes it on to the VM.
    fn apply_switch(&mut self, argument: &OsStr) -> Next {
        let Request { launch, vm_options, help, version } = &mut self.request;
        let option = &*argument.to_string_lossy();
        match option {
            "--help" | "-help" | "-h" | "-?" | "-X" | "--help-extra" => {
                *help = Some(Stream::answering(option));
                return Next::Stop;
            }
            "--version" | "-version" | "--full-version" | "-fullversion" => {
                *version = Some(Stream::answering(option));
                return Next::Stop;
            }
            "--show-version" | "-showversion" => *version = Some(Stream::answering(option)),
            "--disable-@files" => self.arguments.expands_files = false,
            "--dry-run" => launch.dry_run = true,
            "--list-modules" => launch.reports.push(Report::ObservableModules),
            "--show-resolved-modules" => launch.reports.push(Report::ResolvedModules),
            "--validate-modules" => {
                vm_options.push("-Djdk.module.validation=true".into());
                launch.reports.push(Report::ModuleFaults);
            }
            "--show-module-resolution" => vm_options.push("-Djdk.module.showModuleResolution=true".into()),
            "-Xdiag" => vm_options.push("-Dsun.java.launcher.diag=true".into()),
            "-verbosegc" => vm_options.push("-verbose:gc".into()),
            "-server" | "-client" => {}
            _ if option.starts_with("-XXaltjvm=") => {}
            _ if option.split(':').next() == Some("-XshowSettings") => {
                launch.reports.push(Report::Settings(argument.into()))
            }
            _ if ["-mx", "-ms", "-ss"].iter().any(|old| option.starts_with(old)) => {
                vm_options.push(format!("-X{}", &option[1..]).into())
            }
            _ => vm_options.push(argument.into()),
        }
        Next::Option
    }

    fn enter(&mut self, mode: Mode) -> Result<(), String> {
        if self.mode != Mode::Unknown && (self.mode == Mode::Source) != (mode == Mode::Source) {
            return Err("--source runs a source file, so it cannot go with -jar or -m".to_owned());
        }
        self.mode = mode;
        Ok(())
    }

    fn run(mut self, what: OsString) -> Request {
        let Request { launch, vm_options, .. } = &mut self.request;
        let is_source_file = what.as_bytes().ends_with(b".java") && Path::new(&what).exists();
        if self.mode == Mode::Unknown
            && !vm_options.iter().any(|option| option.as_bytes().starts_with(b"-Djava.class.path="))
        {
            vm_options.push(class_path::option(".".as_ref()));
        }
        launch.arguments = self.arguments.rest();
        launch.main = match self.mode {
            Mode::Jar => Main::Jar(what.into()),
            Mode::Module => Main::Module(what),
            Mode::Unknown if !is_source_file => Main::Class(what),
            Mode::Unknown | Mode::Source => {
                vm_options.push("--add-modules=ALL-DEFAULT".into());
                Main::Source(what.into())
            }
        };
        self.request
    }
}
