//! The diagnostic commands: what `jcmd` sends and the `DiagnosticCommand` bean offers.
//!
//! A command's line has its name, and then options, as `-all` or `key=value`, and arguments, in any order.

pub(crate) mod agents;
pub(crate) mod bean;
mod classes;
pub(crate) mod heap;
pub(crate) mod machine;
pub(crate) mod native_memory;
mod table;

use runtime::{Thread, Thrown, exceptions};
use table::COMMANDS;

pub(crate) enum Failure {
    /// With the reason, for the user.
    Refused(String),
    Thrown(Thrown),
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Failure {
        Failure::Thrown(thrown)
    }
}

impl Failure {
    pub(crate) fn describe(self, thread: &Thread) -> String {
        inspect::printable(&match self {
            Failure::Refused(reason) => reason,
            Failure::Thrown(_) => {
                thread.take_exception().map(|thrown| exceptions::describe(&thrown)).unwrap_or_default()
            }
        })
    }
}

type Answer = Result<String, Failure>;

fn refuse<T>(reason: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Refused(reason.into()))
}

/// Comes before a command runs Java code.
fn require_java_thread(thread: &Thread) -> Result<(), Failure> {
    if thread.object().is_none() { refuse("The heap is too full for that.") } else { Ok(()) }
}

struct Command {
    name: &'static str,
    effect: &'static str,
    impact: Impact,
    parameters: &'static [Parameter],
    run: fn(&Thread, &Arguments) -> Answer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Impact {
    /// It only reads, and costs next to nothing.
    Low,
    /// It only reads, but stops the program meanwhile.
    Pausing,
    /// It writes a file, or changes the VM.
    Changing,
}

impl Impact {
    fn describe(self) -> &'static str {
        match self {
            Impact::Low => "Low",
            Impact::Pausing => "High: the program pauses meanwhile.",
            Impact::Changing => "High: it writes a file, or changes the VM.",
        }
    }

    /// The name of the `ManagementPermission` that the bean asks a security manager for.
    fn permission(self) -> &'static str {
        if self == Impact::Changing { "control" } else { "monitor" }
    }
}

struct Parameter {
    name: &'static str,
    form: Form,
    effect: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `name`, or `name=true` or `name=false`.
    Switch,
    /// `name=value`. A name that ends in a dot stands for all that start so.
    Setting,
    /// These two are known by their place.
    Required,
    Optional,
}

impl Parameter {
    fn is_option(&self) -> bool {
        matches!(self.form, Form::Switch | Form::Setting)
    }

    fn type_name(&self) -> &'static str {
        if self.form == Form::Switch { "BOOLEAN" } else { "STRING" }
    }
}

/// Names and their values.
struct Arguments(Vec<(String, String)>);

impl Arguments {
    /// Empty if it is not given.
    fn text(&self, name: &str) -> &str {
        self.0.iter().rfind(|(other, _)| other == name).map_or("", |(_, value)| value)
    }

    fn is_on(&self, name: &str) -> bool {
        self.text(name) == "true"
    }
}

impl Command {
    fn named(name: &str) -> Result<&'static Command, Failure> {
        match COMMANDS.iter().find(|command| command.name == name) {
            Some(command) => Ok(command),
            None if name.starts_with("JFR.") => {
                refuse(format!("{name} is not supported; Cortado has no Flight Recorder."))
            }
            None => refuse(format!("Cortado has no diagnostic command {name}; `help` lists those that it has.")),
        }
    }

    fn read(&self, words: &[String]) -> Result<Arguments, Failure> {
        let mut placed = self.parameters.iter().filter(|parameter| !parameter.is_option());
        let mut given = Vec::new();
        for word in words {
            let (key, value) = word.split_once('=').map_or((&**word, None), |(key, value)| (key, Some(value)));
            let is_named = |it: &&Parameter| {
                it.is_option() && (it.name == key || it.name.ends_with('.') && key.starts_with(it.name))
            };
            let (name, value) = match (self.parameters.iter().find(is_named).map(|option| option.form), value) {
                (Some(Form::Switch), None) => (key, "true"),
                (Some(Form::Switch), Some(value @ ("true" | "false"))) => (key, value),
                (Some(Form::Switch), Some(_)) => return refuse(format!("{key} is true or false.")),
                (Some(_), Some(value)) => (key, value),
                (Some(_), None) => return refuse(format!("{key} needs a value after `=`.")),
                (None, _) => match placed.next().filter(|next| !word.starts_with('-') || next.name == "value") {
                    Some(next) => (next.name, &**word),
                    None => return refuse(format!("{0} takes no argument {word}; see `help {0}`.", self.name)),
                },
            };
            given.push((name.to_owned(), value.to_owned()));
        }
        match placed.find(|parameter| parameter.form == Form::Required) {
            Some(missing) => refuse(format!("{} needs the argument <{}>.", self.name, missing.name)),
            None => Ok(Arguments(given)),
        }
    }

    fn help(&self) -> String {
        let mut syntax = self.name.to_owned();
        let mut details = String::new();
        for Parameter { name, form, effect } in self.parameters {
            syntax += &match form {
                Form::Switch => format!(" [{name}]"),
                Form::Setting => format!(" [{name}=<value>]"),
                Form::Required => format!(" <{name}>"),
                Form::Optional => format!(" [<{name}>]"),
            };
            details += &format!("\t{name} : {effect}\n");
        }
        format!("{}\n{}\n\nImpact: {}\n\nSyntax : {syntax}\n{details}", self.name, self.effect, self.impact.describe())
    }
}

pub(crate) fn run(thread: &Thread, line: &str) -> Answer {
    let Some(words) = shlex::split(line) else { return refuse("A quotation in the command is not closed.") };
    let Some((name, words)) = words.split_first() else { return Ok(String::new()) };
    let command = Command::named(name)?;
    (command.run)(thread, &command.read(words)?)
}

fn help(_: &Thread, arguments: &Arguments) -> Answer {
    if arguments.is_on("-all") {
        return Ok(COMMANDS.iter().map(|command| format!("{}\n\t{}\n\n", command.name, command.effect)).collect());
    }
    if !arguments.text("command").is_empty() {
        return Ok(Command::named(arguments.text("command"))?.help());
    }
    let names: String = COMMANDS.iter().map(|command| format!("{}\n", command.name)).collect();
    Ok(format!("The following commands are available:\n{names}\n`help <command>` tells more of one.\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_or_its_fault_is_named() {
        let read = |line: &str| {
            let words = shlex::split(line).unwrap();
            match Command::named(&words[0]).and_then(|command| command.read(&words[1..])) {
                Ok(Arguments(given)) => format!("{given:?}"),
                Err(Failure::Refused(reason)) => reason,
                Err(Failure::Thrown(_)) => unreachable!(),
            }
        };
        assert_eq!(
            read("GC.heap_dump 'a b=c' -all -gz=1"),
            r#"[("filename", "a b=c"), ("-all", "true"), ("-gz", "1")]"#
        );
        assert_eq!(read("GC.heap_dump -all"), "GC.heap_dump needs the argument <filename>.");
        assert_eq!(read("GC.heap_dump -al a"), "GC.heap_dump takes no argument -al; see `help GC.heap_dump`.");
        assert_eq!(read("GC.heap_dump a -all=yes"), "-all is true or false.");
        assert!(read("JFR.start").contains("no Flight Recorder"));
    }

    #[test]
    fn the_manual_lists_each_command() {
        let manual = include_str!("../../../docs/operations.md");
        let missing =
            Vec::from_iter(COMMANDS.iter().map(|it| it.name).filter(|name| !manual.contains(&format!("`{name}`"))));
        assert!(missing.is_empty(), "{missing:?}");
    }
}
