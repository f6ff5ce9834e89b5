//! The framing of HPROF 1.0.2: a header, then records. Objects go in *segments*, which are records of sub-records.
//!
//! Ids have four bytes, as references do, so that a reader computes nearly the sizes that objects really have.

use std::io::{self, Write};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use crate::Kind;

/// A segment is ended once it has this much.
const SEGMENT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) enum Record {
    Text = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

#[derive(Clone, Copy)]
pub(super) enum SubRecord {
    JniGlobalRoot = 0x01,
    FrameRoot = 0x03,
    ClassRoot = 0x05,
    ThreadRoot = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ReferenceArray = 0x22,
    PrimitiveArray = 0x23,
    OtherRoot = 0xff,
}

pub(super) fn type_code(kind: Kind) -> u8 {
    match kind {
        Kind::Reference | Kind::Void => 2,
        Kind::Boolean => 4,
        Kind::Char => 5,
        Kind::Float => 6,
        Kind::Double => 7,
        Kind::Byte => 8,
        Kind::Short => 9,
        Kind::Int => 10,
        Kind::Long => 11,
    }
}

/// After the first error it writes nothing more, and [`Writer::finish`] gives that error.
pub(super) struct Writer<W> {
    output: W,
    outcome: io::Result<u64>,
    segment: Vec<u8>,
    /// Their ids count from 1, and so are not those of objects.
    texts: FxHashMap<Box<[u8]>, u32>,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(output: W) -> Writer<W> {
        let mut writer = Writer { output, outcome: Ok(0), segment: Vec::new(), texts: FxHashMap::default() };
        let millis = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64);
        writer.write(&[&b"JAVA PROFILE 1.0.2\0"[..], &4u32.to_be_bytes(), &millis.to_be_bytes()].concat());
        writer
    }

    pub(super) fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    fn write(&mut self, bytes: &[u8]) {
        if let Ok(written) = self.outcome {
            self.outcome = self.output.write_all(bytes).map(|()| written + bytes.len() as u64);
        }
    }

    fn begin(&mut self, record: Record, length: usize) {
        self.write(&[record as u8, 0, 0, 0, 0]);
        self.write(&(length as u32).to_be_bytes());
    }

    /// Records come before the first sub-record.
    pub(super) fn record(&mut self, record: Record, words: &[u32]) {
        self.begin(record, size_of_val(words));
        words.iter().for_each(|word| self.write(&word.to_be_bytes()));
    }

    /// The id of `text`, which is a record the first time.
    pub(super) fn text(&mut self, text: &[u8]) -> u32 {
        self.texts.get(text).copied().unwrap_or_else(|| {
            let id = self.texts.len() as u32 + 1;
            self.texts.insert(text.into(), id);
            self.begin(Record::Text, size_of_val(&id) + text.len());
            self.write(&id.to_be_bytes());
            self.write(text);
            id
        })
    }

    /// Starts a sub-record with `words`. The rest of it is [added](Writer::add).
    pub(super) fn sub_record(&mut self, tag: SubRecord, words: &[u32]) {
        if self.segment.len() >= SEGMENT_BYTES {
            self.end_segment(0);
        }
        self.segment.push(tag as u8);
        words.iter().for_each(|word| self.add(&word.to_be_bytes()));
    }

    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.segment.extend_from_slice(bytes);
    }

    /// How many elements of `size` bytes fit in a segment, whose length has 32 bits.
    pub(super) fn most_elements(size: usize) -> usize {
        (u32::MAX as usize - 2 * SEGMENT_BYTES) / size
    }

    /// Ends a sub-record with values of `size` bytes each, which are in the machine's byte order.
    pub(super) fn add_elements(&mut self, bytes: &[u8], size: usize) {
        let is_streamed = bytes.len() > SEGMENT_BYTES;
        if is_streamed {
            self.end_segment(bytes.len());
        }
        for piece in bytes.chunks(SEGMENT_BYTES) {
            let start = self.segment.len();
            self.add(piece);
            if cfg!(target_endian = "little") && size > 1 {
                self.segment[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            if is_streamed {
                self.write_buffered();
            }
        }
    }

    /// Writes the segment so far, which is to be followed by `more` bytes.
    fn end_segment(&mut self, more: usize) {
        if !self.segment.is_empty() {
            self.begin(Record::Segment, self.segment.len() + more);
            self.write_buffered();
        }
    }

    fn write_buffered(&mut self) {
        let segment = std::mem::take(&mut self.segment);
        self.write(&segment);
        self.segment = segment;
        self.segment.clear();
    }

    /// Gives the size of the dump.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.end_segment(0);
        self.record(Record::End, &[]);
        self.outcome.and_then(|written| self.output.flush().map(|()| written))
    }
}
