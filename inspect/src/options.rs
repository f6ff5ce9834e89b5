//! The command-line options of the trace and the recording.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use runtime::events::Observer;

use crate::destination::{OutputKind, is_same_file};
use crate::sinks::{JsonLines, Recording, Sink, TextTrace};
use crate::trace::{Selection, Tracer};

const DEFAULT_RECORD_LIMIT: u64 = 100_000;

#[derive(Default)]
pub struct WatchOptions {
    trace: bool,
    trace_file: Option<PathBuf>,
    json: bool,
    page: Option<PathBuf>,
    record_limit: Option<u64>,
    selection: Selection,
}

impl WatchOptions {
    /// Applies `option`, or returns false if it is none of these. An error is one line for the user.
    pub fn set(&mut self, option: &OsStr) -> Result<bool, String> {
        let mut parts = option.as_bytes().splitn(2, |&byte| byte == b'=');
        let name = parts.next().unwrap_or_default();
        let value = parts.next().map(OsStr::from_bytes);
        let needs = |example: &str| format!("{} is not complete; write, for example, {example}", option.display());
        let required = |example: &str| value.filter(|value| !value.is_empty()).ok_or_else(|| needs(example));
        match name {
            b"--trace" if value.is_none() => {}
            b"--trace-file" => self.trace_file = Some(required("--trace-file=trace.txt")?.into()),
            b"--trace-format" => match required("--trace-format=json")?.to_str() {
                Some(format @ ("json" | "text")) => self.json = format == "json",
                _ => return Err(format!("{} names no format; choose text or json", option.display())),
            },
            b"--record" => self.page = Some(required("--record=run.html")?.into()),
            b"--record-limit" => {
                let steps = required("--record-limit=5000")?.to_str().and_then(|text| text.parse().ok());
                let invalid = || format!("{} needs a whole number of steps above zero", option.display());
                self.record_limit = Some(steps.filter(|&steps| steps > 0).ok_or_else(invalid)?);
            }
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

    /// The observer that these options ask for, with its files open. None of those may be one of the run's `inputs`.
    pub fn observer(&self, inputs: &[&Path]) -> Result<Option<Box<dyn Observer>>, String> {
        self.check_destinations(inputs)?;
        let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
        match (&self.page, self.record_limit) {
            (Some(page), limit) => sinks.push(Box::new(Recording::new(page, limit.unwrap_or(DEFAULT_RECORD_LIMIT))?)),
            (None, Some(_)) => return Err("--record-limit does nothing without --record=PAGE".to_owned()),
            (None, None) => {}
        }
        if self.trace {
            let output = crate::sinks::open(self.trace_file.as_deref())?;
            sinks.push(if self.json { Box::new(JsonLines::new(output)) } else { Box::new(TextTrace::new(output)) });
        }
        match (sinks.is_empty(), self.selection.is_default()) {
            (true, true) => Ok(None),
            (true, false) => Err("--watch does nothing without --trace or --record=PAGE".to_owned()),
            (false, _) => Ok(Some(Box::new(Tracer::new(self.selection.clone(), sinks)))),
        }
    }
}
