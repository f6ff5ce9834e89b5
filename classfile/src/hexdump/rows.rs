//! The lines of a dump: an offset, some bytes and their meaning, and under a fault the pointer at it.

use std::fmt::{self, Write};

use super::{Dump, Stop, Walk};
use crate::{Error, ErrorKind};

const BYTES_PER_LINE: usize = 8;
const OFFSET_WIDTH: usize = 8;
/// The deepest indentation, past which nesting no longer widens the lines.
const MAX_DEPTH: usize = 24;

impl Dump<'_, '_> {
    /// Shows the next `length` bytes, with `meaning` beside the first line of them.
    pub(super) fn row(&mut self, length: usize, meaning: fmt::Arguments<'_>) -> Walk {
        let end = self.at + length;
        let mut meaning = Some(meaning);
        while self.at < end {
            let start = self.at;
            let count = BYTES_PER_LINE.min(end - self.at);
            self.line(count, meaning.take().unwrap_or(format_args!("")))?;
            if let Some(error) = self.broken_rule.take_if(|error| error.offset() < self.at) {
                let column = error.offset().saturating_sub(start);
                return Err(self.point(column, count - column, error));
            }
        }
        Ok(())
    }

    /// Shows the rest of an attribute that has no structure, with the characters that its bytes are in ASCII.
    pub(super) fn text(&mut self, name: &str) -> Walk {
        self.rest().chunks(BYTES_PER_LINE).try_for_each(|bytes| {
            let ascii = bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' });
            self.row(bytes.len(), format_args!("{name}: |{}|", String::from_iter(ascii)))
        })
    }

    /// Shows the first line of the `length` bytes at fault, and points at them.
    pub(super) fn fault(&mut self, length: usize, name: &str, kind: ErrorKind) -> Stop {
        let error = Error::new(self.at, kind);
        let count = length.min(BYTES_PER_LINE).min(self.rest().len());
        match self.line(count, format_args!("{name}")) {
            Ok(()) => self.point(0, count, error),
            Err(stop) => stop,
        }
    }

    /// Underlines `count` bytes of the last line, from the one in `column`.
    pub(super) fn point(&mut self, column: usize, count: usize, error: Error) -> Stop {
        let margin = OFFSET_WIDTH + 2 + 3 * column;
        let carets = "^^ ".repeat(count.max(1));
        let offset = error.offset();
        let message = escape(&error.message());
        match writeln!(self.out, "{:margin$}{carets}fault at offset {offset} ({offset:#x}): {message}", "") {
            Ok(()) => Stop::Fault(error),
            Err(error) => Stop::Io(error),
        }
    }

    fn line(&mut self, count: usize, meaning: fmt::Arguments<'_>) -> Walk {
        let mut line = format!("{:0OFFSET_WIDTH$x} ", self.at);
        let padding = 3 * (BYTES_PER_LINE - count) + 2 + 2 * self.depth.min(MAX_DEPTH);
        self.rest()[..count]
            .iter()
            .try_for_each(|byte| write!(line, " {byte:02X}"))
            .and_then(|()| write!(line, "{:padding$}{meaning}", ""))
            .expect("a string takes any text");
        self.at += count;
        writeln!(self.out, "{}", line.trim_end_matches(' ')).map_err(Stop::Io)
    }
}

/// Escapes whatever does not print as itself.
pub(super) fn escape(text: &str) -> String {
    text.escape_debug().to_string().replace("\\'", "'")
}
