//! Text in modified UTF-8 (JVMS §4.4.7): NUL takes two bytes, and each surrogate takes three.

use std::borrow::Cow;
use std::fmt;

const REPLACEMENT: u16 = 0xFFFD;

/// Borrowed modified UTF-8. It is compared as bytes, and malformed bytes decode to U+FFFD.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JavaStr<'a>(&'a [u8]);

/// Owned modified UTF-8, encoded from a `&str` or from UTF-16.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JavaString(Vec<u8>);

impl<'a> JavaStr<'a> {
    /// Wraps bytes that are already encoded.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The encoded bytes.
    #[inline]
    pub const fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The UTF-16 units, as a `java.lang.String` holds them.
    #[inline]
    pub fn utf16(self) -> impl Iterator<Item = u16> + Clone + 'a {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (unit, length) = first_unit(rest).unwrap_or((REPLACEMENT, 1));
            rest = rest.get(length..)?;
            Some(unit)
        })
    }

    /// The text as Rust's, with U+FFFD for each unpaired surrogate. It rarely has to be copied.
    #[inline]
    pub fn to_str(self) -> Cow<'a, str> {
        match str::from_utf8(self.0) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => char::decode_utf16(self.utf16()).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
        }
    }
}

/// The first UTF-16 unit of `bytes` and its encoded length, if it is well formed.
#[inline]
pub(crate) fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let low = |byte: u8, bits: u32| u16::from(byte) & ((1 << bits) - 1);
    match *bytes {
        [a @ 0x01..=0x7F, ..] => Some((a.into(), 1)),
        [a @ 0xC0..=0xDF, b @ 0x80..=0xBF, ..] => Some((low(a, 5) << 6 | low(b, 6), 2)),
        [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ..] => {
            Some((low(a, 4) << 12 | low(b, 6) << 6 | low(c, 6), 3))
        }
        _ => None,
    }
}

impl JavaString {
    /// Encodes UTF-16 units, paired or not.
    pub fn from_utf16(units: impl IntoIterator<Item = u16>) -> Self {
        let units = units.into_iter();
        let mut bytes = Vec::with_capacity(units.size_hint().0);
        let tail = |bits: u16| 0x80 | (bits & 0x3F) as u8;
        for unit in units {
            match unit {
                0x01..=0x7F => bytes.push(unit as u8),
                0 | 0x80..=0x7FF => bytes.extend([0xC0 | (unit >> 6) as u8, tail(unit)]),
                _ => bytes.extend([0xE0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
            }
        }
        Self(bytes)
    }

    /// Borrows the text.
    pub fn as_java_str(&self) -> JavaStr<'_> {
        JavaStr(&self.0)
    }

    /// The encoded bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Gives up the encoded bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl From<&str> for JavaString {
    fn from(text: &str) -> Self {
        // The two encodings differ only in NUL and the supplementary characters.
        if text.bytes().any(|byte| byte == 0 || byte >= 0xF0) {
            return Self::from_utf16(text.encode_utf16());
        }
        Self(text.as_bytes().to_vec())
    }
}

impl From<String> for JavaString {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&JavaString> for JavaString {
    fn from(text: &JavaString) -> Self {
        text.clone()
    }
}

impl From<JavaStr<'_>> for JavaString {
    fn from(text: JavaStr<'_>) -> Self {
        Self(text.0.to_vec())
    }
}

impl AsRef<[u8]> for JavaStr<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}

impl PartialEq<&str> for JavaStr<'_> {
    #[inline]
    fn eq(&self, text: &&str) -> bool {
        // The two encodings differ only in NUL and the supplementary characters, where ours is longer.
        let differs = |byte: u8| byte == 0 || byte >= 0xF0;
        if text.bytes().any(differs) { self.utf16().eq(text.encode_utf16()) } else { self.0 == text.as_bytes() }
    }
}

impl fmt::Display for JavaStr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str())
    }
}

impl fmt::Debug for JavaStr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_str(), f)
    }
}

impl fmt::Display for JavaString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.as_java_str(), f)
    }
}

impl fmt::Debug for JavaString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.as_java_str(), f)
    }
}
