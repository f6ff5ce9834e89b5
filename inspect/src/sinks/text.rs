//! The trace for people: a line for each step, with events between, indented by the depth of the stack.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use rustc_hash::FxHashMap;

use super::{Cut, Output, Sink};
use crate::printable;
use crate::record::{Line, Record, Scalar, Tlab, Value};

/// Deeper frames are not indented further, but show their depth.
const MAX_INDENT: usize = 12;
const INSTRUCTION_WIDTH: usize = 44;
const LISTED_OBJECTS: usize = 20;

const FRAME: Style = Style::new().bold();
const OPERANDS: Style = AnsiColor::Cyan.on_default();
const QUIET: Style = Style::new().dimmed();
const LINKING: Style = AnsiColor::Magenta.on_default();
const HEAP: Style = AnsiColor::Green.on_default();
const EXCEPTION: Style = AnsiColor::Red.on_default();
const THREADS: Style = AnsiColor::Yellow.on_default();

pub(crate) struct TextTrace {
    output: Output,
    depths: FxHashMap<u32, usize>,
    last_thread: Option<u32>,
}

impl TextTrace {
    pub(crate) fn new(output: Output) -> TextTrace {
        TextTrace { output, depths: FxHashMap::default(), last_thread: None }
    }

    fn print(&mut self, depth: usize, parts: &[(Style, &str)]) -> io::Result<()> {
        let mut line = "  ".repeat(depth.min(MAX_INDENT));
        for &(style, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            let style = if self.output.is_coloured { style } else { Style::new() };
            line += &format!("{style}{}{style:#}", printable(text));
        }
        writeln!(self.output.writer, "{}", line.trim_end())
    }

    fn show(&mut self, thread: u32, record: &Record) -> io::Result<()> {
        let depth = self.depths.entry(thread).or_default();
        let before = *depth;
        match record {
            Record::Push { .. } => *depth += 1,
            Record::Pop { .. } => *depth = depth.saturating_sub(1),
            Record::Thread { action: "ended", .. } => drop(self.depths.remove(&thread)),
            _ => {}
        }
        if self.last_thread.replace(thread) != Some(thread) && !matches!(record, Record::Thread { .. }) {
            self.print(0, &[(THREADS, &format!("== thread {thread}"))])?;
        }
        match record {
            Record::Step { pc, op, operand, stack, locals, .. } => {
                let instruction = format!("{op} {}", operand.as_deref().unwrap_or_default());
                let held = locals.iter().enumerate().filter(|(_, local)| local.value.is_some());
                let locals = held.map(|(slot, local)| match &local.name {
                    Some(name) => format!(" {name}={local}"),
                    None => format!(" local{slot}={local}"),
                });
                let (stack, locals): (Vec<String>, String) =
                    (stack.iter().map(Value::to_string).collect(), locals.collect());
                let pc = format!("{pc:>3}  ");
                let instruction = format!("{instruction:INSTRUCTION_WIDTH$} ");
                let stack = format!("[{}] ", stack.join(", "));
                self.print(before, &[(QUIET, &pc), (Style::new(), &instruction), (OPERANDS, &stack), (QUIET, &locals)])
            }
            Record::Push { class, method, kind, line, .. } => {
                let line = line.map(|line| format!(", at line {line}")).unwrap_or_default();
                let kind = if *kind == "watched" { String::new() } else { format!("  ({kind}{line})") };
                let depth = if before > MAX_INDENT { format!("  (depth {before})") } else { String::new() };
                self.print(before, &[(FRAME, &format!("-> {class}.{method}")), (QUIET, &kind), (QUIET, &depth)])
            }
            Record::Pop { class, method, value, exception } => {
                let name = format!("<- {class}.{}", method.split('(').next().unwrap_or_default());
                let value = value.as_ref().map(|value| format!(" returns {value}")).unwrap_or_default();
                let exception = exception.as_ref().map(|exception| format!(" throws {exception}")).unwrap_or_default();
                self.print(before.saturating_sub(1), &[(FRAME, &name), (OPERANDS, &value), (EXCEPTION, &exception)])
            }
            Record::Thread { action, name, .. } => {
                self.print(0, &[(THREADS, &format!("== thread {thread} \"{name}\" {action}"))])
            }
            _ => sentence(record)
                .map_or(Ok(()), |(style, text)| self.print(before, &[(QUIET, "     . "), (style, &text)])),
        }
    }
}

fn sentence(record: &Record) -> Option<(Style, String)> {
    Some(match record {
        Record::Class { class, state } => (LINKING, format!("class {class} {state}")),
        Record::Link { class, step } => (LINKING, format!("class {class} {step}")),
        Record::Resolve { index, symbolic, direct, .. } => {
            (LINKING, format!("constant {index} resolved: {symbolic} => {direct}"))
        }
        Record::Intern { value, found: true } => (LINKING, format!("already interned: {value}")),
        Record::Intern { value, found: false } => (LINKING, format!("interned {value}")),
        Record::Allocate { value, size, tlab: None } => {
            (HEAP, format!("allocated {value}, {size} bytes, in the shared heap"))
        }
        Record::Allocate { value, size, tlab: Some(Tlab { cell, used, capacity, refilled }) } => {
            let which = if *refilled { "a new" } else { "the" };
            (
                HEAP,
                format!(
                    "allocated {value}, {size} bytes, in {which} TLAB for {cell}-byte cells: {used} of {capacity} used"
                ),
            )
        }
        Record::Write { value, object, class, field, index, overwrites, .. } => {
            let holder = object.as_ref().map(Value::to_string).or(class.as_deref().map(str::to_owned))?;
            let part = field.as_ref().map(|field| format!(".{field}")).or(index.map(|index| format!("[{index}]")))?;
            match overwrites {
                Some(other) => {
                    (EXCEPTION, format!("wrote {holder}{part} = {value}, and lost the update of thread {other}"))
                }
                None => (HEAP, format!("wrote {holder}{part} = {value}")),
            }
        }
        Record::Collect { kind, requested, freed, aged, promoted, moved } => {
            let names = if freed.is_empty() { "none of the objects shown".to_owned() } else { list_objects(freed) };
            let mut text = format!("{kind} collection{} freed {names}", if *requested { ", on request," } else { "" });
            for (label, ids) in [("still young", aged), ("now old", promoted), ("moved", moved)] {
                if let Some(ids) = ids {
                    text += &format!("; {label}: {}", list_objects(ids));
                }
            }
            (HEAP, text)
        }
        Record::Search { class, method, pc, exception, handler } => {
            let outcome = handler.map_or("no handler".to_owned(), |handler| format!("handler at {handler}"));
            (EXCEPTION, format!("{exception} at {pc} of {class}.{}: {outcome}", method.split('(').next()?))
        }
        Record::Monitor { action, object } => (THREADS, format!("monitor of {object}: {action}")),
        Record::Mount { action: "mounted", carrier } => (THREADS, format!("mounted on \"{carrier}\"")),
        Record::Mount { carrier, .. } => (THREADS, format!("unmounted from \"{carrier}\"; its frames are in the heap")),
        Record::Compile { class, method, size, r#loop } => {
            (QUIET, format!("== compiled {}{class}.{method} to {size} bytes", loop_of(*r#loop)))
        }
        Record::Deoptimize { class, method, r#loop } => {
            (QUIET, format!("== deoptimised {}{class}.{method}", loop_of(*r#loop)))
        }
        Record::Begin { skipped: Some(steps), .. } => (QUIET, format!("== ... {steps} steps left out")),
        _ => return None,
    })
}

fn loop_of(pc: Option<u32>) -> String {
    pc.map(|pc| format!("the loop at {pc} of ")).unwrap_or_default()
}

/// `3`, `3L`, `'A'`, `null`, `Number#1` or `"text"#2`.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.value, &self.class) {
            (Some(Scalar::Number(id)), Some(class)) => match &self.text {
                Some(text) if &**class == "java.lang.String" => write!(f, "\"{text}\"#{id}"),
                Some(text) => write!(f, "{}({text})#{id}", short_name(class)),
                None if self.uninitialized.is_some() => write!(f, "new {}#{id}", short_name(class)),
                None => write!(f, "{}#{id}", short_name(class)),
            },
            (Some(Scalar::Number(number)), None) if self.r#type == "boolean" => write!(f, "{}", *number != 0),
            (Some(Scalar::Number(unit)), None) if self.r#type == "char" => match char::from_u32(*unit as u32) {
                Some(character) => write!(f, "'{character}'"),
                None => write!(f, "'\\u{unit:04x}'"),
            },
            (Some(Scalar::Number(pc)), None) if self.r#type == "returnAddress" => write!(f, "@{pc}"),
            (Some(Scalar::Number(number)), None) => write!(f, "{number}"),
            (Some(Scalar::Text(text)), _) if self.r#type == "long" => write!(f, "{text}L"),
            (Some(Scalar::Text(text)), _) if self.r#type == "float" => write!(f, "{text}f"),
            (Some(Scalar::Text(text)), _) => f.write_str(text),
            (Some(Scalar::Null), _) => f.write_str("null"),
            (None, _) => f.write_str("-"),
        }
    }
}

/// `String[]` for `[Ljava.lang.String;`.
fn short_name(class: &str) -> String {
    let name = match classfile::FieldType::parse(class.as_bytes()) {
        Some(array) if class.starts_with('[') => array.to_string(),
        _ => class.to_owned(),
    };
    name.rsplit('.').next().unwrap_or_default().to_owned()
}

impl Sink for TextTrace {
    fn write(&mut self, line: &Line) -> io::Result<bool> {
        if let Some(thread) = line.thread {
            self.show(thread, &line.record)?;
        } else if let Some((style, text)) = sentence(&line.record) {
            self.print(0, &[(style, &text)])?;
        }
        self.output.flush_after(&line.record)
    }

    fn cut(&mut self, why: Cut) -> io::Result<()> {
        self.output.cut(why)
    }

    fn finish(&mut self, _: i32) -> io::Result<()> {
        self.output.writer.flush()
    }
}

fn list_objects(ids: &[u64]) -> String {
    let mut names: Vec<String> = ids.iter().take(LISTED_OBJECTS).map(|id| format!("#{id}")).collect();
    if ids.len() > LISTED_OBJECTS {
        names.push(format!("and {} more", ids.len() - LISTED_OBJECTS));
    }
    names.join(" ")
}
