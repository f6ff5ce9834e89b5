//! Keeping a program's text from driving the terminal.

/// `text` with each control character spelt out, so that it stays on one line and starts no escape sequence.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe
}
