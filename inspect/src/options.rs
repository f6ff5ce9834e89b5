//! The command-line options of the trace and the recording.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use runtime::events::Observer;

use crate::destination::{OutputKind, is_same_file};
use crate::sinks::{FirstSteps, JsonLines, LastSteps, Recording, Sink, TextTrace};
use crate::trace::{Selection, Sources, Tracer};

const DEFAULT_RECORD_LIMIT: u64 = 100_000;

#[derive(Default)]
pub struct WatchOptions {
    trace: bool,
    trace_file: Option<PathBuf>,
    json: bool,
    page: Option<PathBuf>,
    record_limit: Option<u64>,
    trace_limit: Option<u64>,
    last_steps: Option<u64>,
    seed: Option<u64>,
    selection: Selection,
    sources: Sources,
}

impl WatchOptions {
    /// Applies `option`, or returns false if it is none of these. An error is one line for the user.
    pub fn set(&mut self, option: &OsStr) -> Result<bool, String> {
        let mut parts = option.as_bytes().splitn(2, |&byte| byte == b'=');
        let name = parts.next().unwrap_or_default();
        let value = parts.next().map(OsStr::from_bytes);
        let needs = |example: &str| format!("{} is not complete; write, for example, {example}", option.display());
        let required = |example: &str| value.filter(|value| !value.is_empty()).ok_or_else(|| needs(example));
        let number = |example: &str| required(example).map(|text| text.to_str().and_then(|it| it.parse::<u64>().ok()));
        let steps = |example: &str| {
            let invalid = || format!("{} needs a whole number of steps above zero", option.display());
            number(example)?.filter(|&steps| steps > 0).ok_or_else(invalid)
        };
        match name {
            b"--trace" if value.is_none() => {}
            b"--trace-file" => self.trace_file = Some(required("--trace-file=trace.txt")?.into()),
            b"--trace-format" => match required("--trace-format=json")?.to_str() {
                Some(format @ ("json" | "text")) => self.json = format == "json",
                _ => return Err(format!("{} names no format; choose text or json", option.display())),
            },
            b"--record" => self.page = Some(required("--record=run.html")?.into()),
            b"--record-limit" => self.record_limit = Some(steps("--record-limit=5000")?),
            b"--trace-limit" => self.trace_limit = Some(steps("--trace-limit=5000")?),
            b"--watch-last" => self.last_steps = Some(steps("--watch-last=5000")?),
            b"--watch-from" => self.selection.start_at(&required("--watch-from='Fib::fib#20'")?.to_string_lossy())?,
            b"--interleave" => {
                let invalid = || format!("{} needs a whole number", option.display());
                self.seed = Some(number("--interleave=1")?.ok_or_else(invalid)?);
            }
            b"--source-path" => self.sources.add_folders(required("--source-path=src")?)?,
            b"--source-encoding" => self.sources.set_encoding(required("--source-encoding=GBK")?)?,
            b"--watch" => self.selection.add(&required("--watch='com.example.*'")?.to_string_lossy())?,
            _ => return Ok(false),
        }
        self.trace |= name.starts_with(b"--trace");
        Ok(true)
    }

    fn check_destinations(&self, inputs: &[&Path]) -> Result<(), String> {
        if let Some(page) = &self.page {
            OutputKind::Page.check(page, inputs)?;
        }
        let Some(trace) = &self.trace_file else { return Ok(()) };
        if self.page.as_ref().is_some_and(|page| is_same_file(page, trace)) {
            return Err(format!("the trace and the page cannot both go to {}", trace.display()));
        }
        OutputKind::Trace.check(trace, inputs)
    }

    /// Refuses an option that would have no effect.
    fn check_combination(&self) -> Result<(), String> {
        let of_the_page =
            [("--record-limit", self.record_limit.is_some()), (self.sources.option(), self.sources.is_set())];
        if let Some((option, _)) = of_the_page.iter().find(|(_, is_set)| *is_set && self.page.is_none()) {
            return Err(format!("{option} does nothing without --record=PAGE"));
        }
        let of_either = [
            ("--watch", self.selection.has_patterns()),
            ("--watch-from", self.selection.begins_late()),
            ("--watch-last", self.last_steps.is_some()),
            ("--interleave", self.seed.is_some()),
        ];
        if let Some((option, _)) = of_either.iter().find(|(_, is_set)| *is_set && self.page.is_none() && !self.trace) {
            return Err(format!("{option} does nothing without --trace or --record=PAGE"));
        }
        if self.last_steps.is_some() && self.record_limit.or(self.trace_limit).is_some() {
            return Err("--watch-last keeps the last steps and a limit the first; choose one".to_owned());
        }
        Ok(())
    }

    fn limited(&self, sink: Box<dyn Sink>, limit: Option<u64>) -> Box<dyn Sink> {
        match (self.last_steps, limit) {
            (Some(steps), _) => Box::new(LastSteps::new(sink, steps)),
            (None, Some(steps)) => Box::new(FirstSteps::new(sink, steps)),
            (None, None) => sink,
        }
    }

    /// The observer that these options ask for, with its files open. None of those may be one of the run's `inputs`.
    /// The program may be a `source_file`.
    pub fn observer(&self, inputs: &[&Path], source_file: Option<&Path>) -> Result<Option<Box<dyn Observer>>, String> {
        self.check_combination()?;
        self.check_destinations(inputs)?;
        let mut sinks = Vec::new();
        if let Some(page) = &self.page {
            sinks.push(self.limited(Box::new(Recording::new(page)?), self.record_limit.or(Some(DEFAULT_RECORD_LIMIT))));
        }
        if self.trace {
            let output = crate::sinks::open(self.trace_file.as_deref())?;
            let trace: Box<dyn Sink> =
                if self.json { Box::new(JsonLines::new(output)) } else { Box::new(TextTrace::new(output)) };
            sinks.push(self.limited(trace, self.trace_limit));
        }
        if sinks.is_empty() {
            return Ok(None);
        }
        let sources = self.sources.with_program(source_file);
        Ok(Some(Box::new(Tracer::new(self.selection.clone(), sources, self.seed, sinks))))
    }
}
