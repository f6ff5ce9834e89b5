//! `java.lang.String`s: making and reading them, and the one weak table of interned ones (JVMS §5.1).
//!
//! A string holds Latin-1 bytes if it can, and otherwise UTF-16 in the machine's byte order. So two strings are equal
//! exactly when their coders and bytes are.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use classfile::{JavaStr, JavaString};
use hashbrown::HashTable;

use crate::events::{self, Event};
use crate::heap::{Fate, Survivors};
use crate::{ClassId, JavaResult, Object, Reference, Rooted, Thread, Unrooted, heap, known, vm};

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

known! {
    STRING = "java/lang/String" {
        field STRING_HASH: i32 = "hash";
    }
}

pub fn new(thread: &Thread, text: &str) -> JavaResult<Rooted> {
    if text.is_ascii() { make(thread, LATIN1, text.as_bytes()) } else { from_utf16(thread, text.encode_utf16()) }
}

/// From the modified UTF-8 of class files and JNI.
pub fn from_java_str(thread: &Thread, text: JavaStr) -> JavaResult<Rooted> {
    if text.as_bytes().is_ascii() { make(thread, LATIN1, text.as_bytes()) } else { from_utf16(thread, text.utf16()) }
}

pub fn from_utf16(thread: &Thread, units: impl Iterator<Item = u16> + Clone) -> JavaResult<Rooted> {
    match units.clone().map(u8::try_from).collect::<Result<Vec<u8>, _>>() {
        Ok(latin1) => make(thread, LATIN1, &latin1),
        Err(_) => make(thread, UTF16, &units.flat_map(u16::to_ne_bytes).collect::<Vec<u8>>()),
    }
}

fn make(thread: &Thread, coder: i8, bytes: &[u8]) -> JavaResult<Rooted> {
    let value = heap::new_byte_array(thread, bytes)?;
    let string = heap::allocate_instance(thread, known::STRING.get(thread)?)?;
    known::STRING_VALUE.set(&string, Some(value));
    known::STRING_CODER.set(&string, coder);
    Ok(string)
}

/// Makes `string` equal to `other`, wherever it is held. It must be neither interned nor a key in a table.
pub fn overwrite(string: &Object, other: &Object) {
    let (coder, value) = contents(other);
    known::STRING_VALUE.set(string, value);
    known::STRING_CODER.set(string, coder);
    STRING_HASH.set(string, 0);
}

/// A string that is being constructed has no value yet, and counts as empty. A debugger shows such strings.
fn contents(string: &Object) -> (i8, Reference) {
    (known::STRING_CODER.get(string), known::STRING_VALUE.get(string))
}

fn bytes_of(value: &Reference) -> &[u8] {
    value.as_ref().map_or(&[], |value| value.bytes())
}

/// The string's `char`s.
pub fn utf16(string: &Object) -> impl ExactSizeIterator<Item = u16> + Clone + use<> {
    let (coder, value) = contents(string);
    units(coder, 0..bytes_of(&value).len() >> coder, value)
}

/// Some of the string's `char`s. Panics past its end.
pub fn utf16_range(string: &Object, range: Range<usize>) -> impl ExactSizeIterator<Item = u16> + Clone + use<> {
    let (coder, value) = contents(string);
    units(coder, range, value)
}

fn units(coder: i8, range: Range<usize>, value: Reference) -> impl ExactSizeIterator<Item = u16> + Clone {
    range.map(move |index| match (coder, bytes_of(&value)) {
        (LATIN1, bytes) => bytes[index].into(),
        (_, bytes) => u16::from_ne_bytes([bytes[2 * index], bytes[2 * index + 1]]),
    })
}

/// An unpaired surrogate becomes U+FFFD.
pub fn to_rust(string: &Object) -> String {
    char::decode_utf16(utf16(string)).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// In modified UTF-8, which loses nothing.
pub fn to_java_string(string: &Object) -> JavaString {
    JavaString::from_utf16(utf16(string))
}

/// The internal form of a class's binary name: slashes for dots.
pub fn to_internal_name(string: &Object) -> Vec<u8> {
    JavaString::from_utf16(utf16(string).map(|unit| if unit == b'.'.into() { b'/'.into() } else { unit })).into_bytes()
}

/// `String.intern`.
pub fn intern(string: &Object) -> Rooted {
    let (string, found) = find_or_add(string);
    if events::is_watching()
        && let Some(thread) = Thread::current()
    {
        events::report(&thread, || Event::Interned { string: &string, found, constant: None });
    }
    string
}

/// The interned string, and whether it was there already.
fn find_or_add(string: &Object) -> (Rooted, bool) {
    let (coder, value) = contents(string);
    let mut table = vm().interned.lock();
    match table.find(coder, bytes_of(&value)) {
        Some(earlier) => (earlier, true),
        None => (table.insert(string), false),
    }
}

/// The interned string of a name.
pub fn intern_java_str(thread: &Thread, text: JavaStr) -> JavaResult<Rooted> {
    find_or_make(thread, text).map(|(string, _)| string)
}

/// The string of the constant at `index` of `class`.
pub(crate) fn intern_constant(thread: &Thread, class: ClassId, index: u16, text: JavaStr) -> JavaResult<Rooted> {
    let (string, found) = find_or_make(thread, text)?;
    events::report_of(thread, &class, || Event::Interned { string: &string, found, constant: Some((class, index)) });
    Ok(string)
}

fn find_or_make(thread: &Thread, text: JavaStr) -> JavaResult<(Rooted, bool)> {
    if text.as_bytes().is_ascii()
        && let Some(string) = vm().interned.lock().find(LATIN1, text.as_bytes())
    {
        return Ok((string, true));
    }
    Ok(find_or_add(&*from_java_str(thread, text)?))
}

pub fn interned_count() -> usize {
    vm().interned.lock().strings.len()
}

/// The table wants entropy in both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[derive(Default)]
pub(crate) struct InternTable {
    strings: HashTable<(Unrooted, u32)>,
    /// The entries whose strings may be young: all that a young collection can find dead.
    recent: Vec<(Unrooted, u32)>,
    /// Parsers intern the names in their input, so whoever writes that must not be able to make them collide.
    hasher: RandomState,
}

impl InternTable {
    fn hash(&self, bytes: &[u8]) -> u32 {
        self.hasher.hash_one(bytes) as u32
    }

    fn find(&self, coder: i8, bytes: &[u8]) -> Reference {
        let hash = self.hash(bytes);
        let equal = |(other_coder, other): (i8, Reference)| other_coder == coder && bytes_of(&other) == bytes;
        // SAFETY: each collection sweeps the dead strings out of the table.
        let root = |entry: &(Unrooted, u32)| unsafe { entry.0.root() };
        self.strings.find(spread(hash), |entry| entry.1 == hash && equal(contents(&root(entry)))).map(root)
    }

    fn insert(&mut self, string: &Object) -> Rooted {
        let hash = self.hash(bytes_of(&contents(string).1));
        self.strings.insert_unique(spread(hash), (string.unrooted(), hash), |entry| spread(entry.1));
        self.recent.push((string.unrooted(), hash));
        string.root()
    }

    /// From its first entry to its last.
    pub(crate) fn addresses(&self) -> Option<Range<usize>> {
        let entries = self.strings.iter().map(|entry| std::ptr::from_ref(entry).addr());
        Some(entries.clone().min()?..entries.max()? + size_of::<(Unrooted, u32)>())
    }

    pub(crate) fn sweep(&mut self, survivors: &Survivors) {
        if survivors.includes_old() {
            self.recent.clear();
            self.strings.retain(|(string, _)| survivors.find(*string).map(|survivor| *string = survivor).is_some());
        }
        self.recent.retain(|&(string, hash)| {
            let fate = survivors.fate(string);
            if fate == Fate::Dead
                && let Ok(entry) = self.strings.find_entry(spread(hash), |entry| entry.0 == string)
            {
                entry.remove();
            }
            fate == Fate::Young
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_table_hashes_differently() {
        let hashes = |table: InternTable| [&b""[..], b"name", b"another name"].map(|text| table.hash(text));
        assert_ne!(hashes(InternTable::default()), hashes(InternTable::default()));
    }
}
