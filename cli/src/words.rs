//! Splitting an argument file or an environment variable into words, by `java`'s rules for each.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

const LARGEST_FILE: u64 = 16 << 20;

/// The words of a variable that is set. `notice` starts the line that tells the user of it.
pub fn of_variable(name: &str, notice: &str) -> Result<Vec<OsString>, String> {
    let Some(value) = std::env::var_os(name) else { return Ok(Vec::new()) };
    runtime::report(format_args!("{notice} {name}: {}", inspect::printable(&value.to_string_lossy())));
    split_plain(value.as_encoded_bytes()).ok_or_else(|| format!("{name} has a quote that is not closed"))
}

/// Splits at white space outside quotes. Gives nothing if a quote is left open.
pub fn split_plain(text: &[u8]) -> Option<Vec<OsString>> {
    let mut words = Words::default();
    let mut open_quote = None;
    for &byte in text {
        match (open_quote, byte) {
            (None, b'"' | b'\'') => open_quote = words.open_quote(byte),
            (None, _) if byte.is_ascii_whitespace() => words.end_word(),
            _ if open_quote == Some(byte) => open_quote = None,
            _ => words.push(byte),
        }
    }
    open_quote.is_none().then(|| words.finish())
}

pub fn of_file(path: &Path) -> Result<Vec<OsString>, String> {
    Ok(split_file(&read(path)?))
}

/// The words of a `-XX:VMOptionsFile`, which is written as a variable is.
pub fn of_options_file(path: &Path) -> Result<Vec<OsString>, String> {
    split_plain(&read(path)?).ok_or_else(|| format!("{} has a quote that is not closed", path.display()))
}

/// A byte-order mark says how the file is encoded; without one, its bytes are used as they are.
fn read(path: &Path) -> Result<Vec<u8>, String> {
    let problem = |cause: &dyn std::fmt::Display| format!("cannot read the argument file {}: {cause}", path.display());
    let mut text = Vec::new();
    let decoded = |file| DecodeReaderBytesBuilder::new().build(file);
    File::open(path)
        .and_then(|file| decoded(file).take(LARGEST_FILE + 1).read_to_end(&mut text))
        .map_err(|error| problem(&error))?;
    if text.len() as u64 > LARGEST_FILE {
        return Err(problem(&format_args!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    if text.contains(&0) {
        return Err(problem(&"it holds a NUL byte; save it as UTF-8 text"));
    }
    Ok(text)
}

/// Unlike a variable, a file has comments, escapes inside quotes, and quotes that end with their line.
fn split_file(text: &[u8]) -> Vec<OsString> {
    let mut words = Words::default();
    let mut open_quote = None;
    let mut bytes = text.iter().copied().peekable();
    let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
    while let Some(byte) = bytes.next() {
        match (open_quote, byte) {
            _ if ends_line(&byte) => {
                open_quote = None;
                words.end_word();
            }
            (None, b'#') => {
                // `java` drops a word that runs into a comment.
                words.current = None;
                while bytes.next_if(|byte| !ends_line(byte)).is_some() {}
            }
            (None, b'"' | b'\'') => open_quote = words.open_quote(byte),
            (None, _) if byte.is_ascii_whitespace() => words.end_word(),
            (Some(_), b'\\') => match bytes.next() {
                Some(b'\n' | b'\r') | None => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
                Some(escaped) => words.push(unescape(escaped)),
            },
            _ if open_quote == Some(byte) => open_quote = None,
            _ => words.push(byte),
        }
    }
    words.finish()
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        _ => letter,
    }
}

#[derive(Default)]
struct Words {
    done: Vec<OsString>,
    current: Option<Vec<u8>>,
}

impl Words {
    fn push(&mut self, byte: u8) {
        self.current.get_or_insert_default().push(byte);
    }

    /// A quote starts a word, even if that stays empty.
    fn open_quote(&mut self, quote: u8) -> Option<u8> {
        self.current.get_or_insert_default();
        Some(quote)
    }

    fn end_word(&mut self) {
        self.done.extend(self.current.take().map(OsString::from_vec));
    }

    fn finish(mut self) -> Vec<OsString> {
        self.end_word();
        self.done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_has_quotes_and_no_escapes() {
        assert_eq!(split_plain(br#" -Da="b c"'"' '' \n#x "#).unwrap(), ["-Da=b c\"", "", "\\n#x"]);
        assert_eq!(split_plain(b"-Da='b"), None);
    }

    #[test]
    fn a_file_has_comments_escapes_and_continued_lines() {
        let cases: [(&str, &[&str]); 7] = [
            ("a\tb\r\n\r\nc\rd", &["a", "b", "c", "d"]),
            ("# none\r\na # 'none\nb#none\n'#'", &["a", "#"]),
            (r#"c:\new "c:\\new\t\"" 'a"b'"#, &["c:\\new", "c:\\new\t\"", "a\"b"]),
            ("\"one:\\\r\n    two\\\n  \\ three\"", &["one:two three"]),
            ("'open to the end\nof line", &["open to the end", "of", "line"]),
            ("-D\"имя\"='値 é' \"\" x", &["-Dимя=値 é", "", "x"]),
            ("", &[]),
        ];
        for (text, words) in cases {
            assert_eq!(split_file(text.as_bytes()), words, "{text:?}");
        }
    }
}
