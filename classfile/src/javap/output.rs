//! Lays text out in lines: indented, with comments in a column, and with no spaces at their ends.

use std::{fmt, io, iter};

const INDENT: usize = 2;
const COMMENT_COLUMN: usize = 40;

/// A writer of lines. It keeps the first error for [`finish`](Self::finish), and drops all text after it.
pub(super) struct Output<'a> {
    sink: &'a mut dyn io::Write,
    status: io::Result<()>,
    line: String,
    escape_controls: bool,
    /// How many levels the lines that start from now on are indented.
    pub depth: usize,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn io::Write, escape_controls: bool) -> Self {
        Self { sink, status: Ok(()), line: String::new(), escape_controls, depth: 0 }
    }

    pub fn print(&mut self, text: fmt::Arguments<'_>) {
        if self.status.is_ok() {
            fmt::Write::write_fmt(self, text).expect("nothing that a listing displays can fail");
        }
    }

    pub fn comment(&mut self, text: fmt::Arguments<'_>) {
        // Spaces that end the text so far do not count towards the column.
        let column = width(self.line.trim_end_matches(' '));
        self.spaces((self.depth * INDENT + COMMENT_COLUMN).saturating_sub(column).max(1));
        self.print(format_args!("// {text}\n"));
    }

    pub fn finish(self) -> io::Result<()> {
        self.status
    }

    fn spaces(&mut self, count: usize) {
        self.line.extend(iter::repeat_n(' ', count));
    }

    fn append(&mut self, text: &str) {
        if self.line.is_empty() && !text.is_empty() {
            self.spaces(self.depth * INDENT);
        }
        if !self.escape_controls {
            return self.line.push_str(text);
        }
        for c in text.chars() {
            match c.is_control() {
                true => self.line.push_str(&format!("\\u{:04x}", u32::from(c))),
                false => self.line.push(c),
            }
        }
    }

    fn end_line(&mut self) {
        self.line.truncate(self.line.trim_end_matches(' ').len());
        self.line.push('\n');
        if self.status.is_ok() {
            self.status = self.sink.write_all(self.line.as_bytes());
        }
        self.line.clear();
    }
}

impl fmt::Write for Output<'_> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some(end) = text.bytes().position(|byte| byte == b'\n') {
            self.append(&text[..end]);
            self.end_line();
            text = &text[end + 1..];
        }
        self.append(text);
        Ok(())
    }
}

/// How many columns Java counts for `text`: one for each UTF-16 unit.
fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The spaces that widen `text` to `columns`.
pub(super) fn padding(text: &str, columns: usize) -> String {
    " ".repeat(columns.saturating_sub(width(text)))
}
