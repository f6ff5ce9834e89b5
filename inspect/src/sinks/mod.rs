//! Where the lines of a trace go: to text for people, to JSON Lines, or into a page.

mod limits;
mod recording;
mod text;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
pub(crate) use limits::{FirstSteps, LastSteps};
pub(crate) use recording::Recording;
pub(crate) use text::TextTrace;

use crate::record::{Line, Record};

pub(crate) trait Sink: Send {
    /// Returns false once it has [cut](Sink::cut) itself.
    fn write(&mut self, line: &Line) -> io::Result<bool>;

    /// No more steps come, though the program runs on. A recording still gets the lines that [outlast](Record::outlasts_steps) them.
    fn cut(&mut self, why: Cut) -> io::Result<()>;

    /// The program is ending with `status`.
    fn finish(&mut self, status: i32) -> io::Result<()>;

    /// Whether it wants the lines that are [for the replay](Record::is_for_replay).
    fn is_replay(&self) -> bool {
        false
    }

    /// What it writes, for a message.
    fn name(&self) -> String {
        "the trace".to_owned()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    /// With the number of steps.
    Limit(u64),
    /// The call that watching began with has ended.
    Returned,
    /// A thread has ended with an exception.
    Uncaught,
}

pub(crate) struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    is_coloured: bool,
}

/// The file at `path`, or else standard error.
pub(crate) fn open(path: Option<&Path>) -> Result<Output, String> {
    let writer: Box<dyn Write + Send> = match path {
        Some(path) => Box::new(
            File::create(path).map_err(|error| format!("cannot write the trace to {}: {error}", path.display()))?,
        ),
        None => Box::new(io::stderr()),
    };
    let is_coloured = path.is_none() && AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    Ok(Output { writer: BufWriter::with_capacity(1 << 16, writer), is_coloured })
}

impl Output {
    fn cut(&mut self, why: Cut) -> io::Result<()> {
        self.writer.flush()?;
        if let Cut::Limit(steps) = why {
            runtime::report(format_args!(
                "cortado: the trace stopped after {steps} steps (--trace-limit); the program runs on"
            ));
        }
        Ok(())
    }

    /// Catches up before the program prints, or goes where it may wait.
    fn flush_after(&mut self, record: &Record) -> io::Result<bool> {
        match record {
            Record::Push { kind: "unwatched" | "native", .. }
            | Record::Output { .. }
            | Record::Monitor { .. }
            | Record::Thread { .. } => self.writer.flush()?,
            _ => {}
        }
        Ok(true)
    }
}

fn write_json(writer: &mut impl Write, line: &Line) -> io::Result<()> {
    serde_json::to_writer(&mut *writer, line)?;
    writer.write_all(b"\n")
}

pub(crate) struct JsonLines(Output);

impl JsonLines {
    pub(crate) fn new(output: Output) -> JsonLines {
        JsonLines(output)
    }
}

impl Sink for JsonLines {
    fn write(&mut self, line: &Line) -> io::Result<bool> {
        write_json(&mut self.0.writer, line)?;
        self.0.flush_after(&line.record)
    }

    fn cut(&mut self, why: Cut) -> io::Result<()> {
        self.0.cut(why)
    }

    fn finish(&mut self, _: i32) -> io::Result<()> {
        self.0.writer.flush()
    }
}
