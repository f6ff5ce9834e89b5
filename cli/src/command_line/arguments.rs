//! The launcher's arguments in the order in which they count: `JDK_JAVA_OPTIONS`, then the command line, with each
//! `@file` replaced by its words when it is reached.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::options::owned;
use crate::words;

pub const VARIABLE: &str = "JDK_JAVA_OPTIONS";

pub struct Arguments {
    /// The rest of the file that is being read. A file cannot name another.
    from_file: VecDeque<OsString>,
    from_variable: VecDeque<OsString>,
    typed: VecDeque<OsString>,
    pub expands_files: bool,
    /// Whether the latest argument came from the variable, or from a file that it names.
    pub in_variable: bool,
}

impl Arguments {
    pub fn new(typed: Vec<OsString>) -> Result<Arguments, String> {
        let from_variable = words::of_variable(VARIABLE, "NOTE: Picked up")?.into();
        Ok(Arguments { from_variable, expands_files: true, ..Arguments::only(typed) })
    }

    pub fn only(typed: Vec<OsString>) -> Arguments {
        let (from_file, from_variable) = Default::default();
        Arguments { from_file, from_variable, typed: typed.into(), expands_files: false, in_variable: false }
    }

    pub fn take(&mut self) -> Result<Option<OsString>, String> {
        while self.from_file.is_empty() {
            self.in_variable = !self.from_variable.is_empty();
            let Some(word) = self.from_variable.pop_front().or_else(|| self.typed.pop_front()) else { break };
            self.from_file = match word.as_bytes() {
                _ if !self.expands_files => vec![word],
                [b'@', escaped @ ..] if escaped.starts_with(b"@") => vec![owned(escaped)],
                [b'@', path @ ..] if !path.is_empty() => words::of_file(owned(path).as_ref())?,
                // Linux passes all that follows the program in a `#!` line as one argument.
                line if line.starts_with(b"--source") => words::split_plain(line).unwrap_or(vec![word]),
                _ => vec![word],
            }
            .into();
        }
        Ok(self.from_file.pop_front())
    }

    /// The program's own arguments, in which `@` means nothing.
    pub fn rest(self) -> Vec<OsString> {
        self.from_file.into_iter().chain(self.typed).collect()
    }
}
