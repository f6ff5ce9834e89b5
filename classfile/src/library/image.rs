//! A JDK's `lib/modules`, in version 1 of the format that `jlink` writes, as on a little-endian machine.
//!
//! ```text
//! header | a hash table | each file's offset among the locations | locations | strings | the files
//! ```
//!
//! A *location* is a list of numbers, each after a byte that has its kind and its width.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::ZlibDecoder;

use super::read_limited;

const MAGIC: u32 = 0xCAFE_DADA;
const HEADER_BYTES: usize = 28;
/// Before a compressed file: a magic number, two sizes, the method's name, its settings and a flag.
const COMPRESSION_HEADER_BYTES: usize = 29;
const METHOD_NAME_AT: usize = 20;

/// The kinds of number in a location. The first three are offsets among the strings.
const PARENT: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

pub(super) struct Image {
    file: File,
    strings: Vec<u8>,
    /// Where the files start.
    data: u64,
    classes: HashMap<String, [u64; 8]>,
}

fn damaged() -> io::Error {
    io::Error::other("it is not a JDK's module image, or is damaged")
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn string(strings: &[u8], offset: u64) -> Option<&str> {
    CStr::from_bytes_until_nul(strings.get(offset.try_into().ok()?..)?).ok()?.to_str().ok()
}

fn location(mut bytes: &[u8]) -> Option<[u64; 8]> {
    let mut numbers = [0; 8];
    while let [first @ 8..=u8::MAX, rest @ ..] = bytes {
        let (number, rest) = rest.split_at_checked(usize::from(first & 7) + 1)?;
        *numbers.get_mut(usize::from(first >> 3))? = number.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        bytes = rest;
    }
    Some(numbers)
}

/// The next `count` bytes, for which no room is taken unless they are there.
fn read_exactly(file: &mut File, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.take(count).read_to_end(&mut bytes)? as u64 == count { Ok(bytes) } else { Err(damaged()) }
}

impl Image {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let header = read_exactly(&mut file, HEADER_BYTES as u64)?;
        let [magic, version, _, _, files, locations, strings] =
            std::array::from_fn(|at| word(&header, 4 * at).unwrap_or(0));
        if magic != MAGIC || version >> 16 != 1 {
            return Err(damaged());
        }
        file.seek_relative(4 * i64::from(files))?;
        let offsets = read_exactly(&mut file, 4 * u64::from(files))?;
        let locations = read_exactly(&mut file, locations.into())?;
        let strings = read_exactly(&mut file, strings.into())?;

        let mut classes = HashMap::new();
        for &offset in offsets.as_chunks().0 {
            let numbers =
                locations.get(u32::from_le_bytes(offset) as usize..).and_then(location).ok_or_else(damaged)?;
            if let [Some(package), Some(name), Some("class")] =
                [PARENT, BASE, EXTENSION].map(|kind| string(&strings, numbers[kind]))
            {
                classes.insert(format!("{package}/{name}"), numbers);
            }
        }
        Ok(Self { data: file.stream_position()?, file, strings, classes })
    }

    pub fn read(&mut self, name: &str) -> Option<io::Result<Vec<u8>>> {
        self.classes.get(name).copied().map(|location| self.contents(location))
    }

    fn contents(&mut self, location: [u64; 8]) -> io::Result<Vec<u8>> {
        self.file.seek(SeekFrom::Start(self.data.saturating_add(location[OFFSET])))?;
        if location[COMPRESSED_SIZE] == 0 {
            return read_exactly(&mut self.file, location[SIZE]);
        }
        let stored = read_exactly(&mut self.file, location[COMPRESSED_SIZE])?;
        match word(&stored, METHOD_NAME_AT).and_then(|name| string(&self.strings, name.into())).ok_or_else(damaged)? {
            "zip" => read_limited(ZlibDecoder::new(stored.get(COMPRESSION_HEADER_BYTES..).ok_or_else(damaged)?)),
            method => Err(io::Error::other(format!("it is compressed by {method:?}, and only \"zip\" can be read"))),
        }
    }
}
