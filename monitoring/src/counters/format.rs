//! The form of the counters' file, in version 2.0: a prologue, and then an entry for each counter with its name and value.

pub(super) const FILE_BYTES: usize = 32 << 10;
pub(super) const PROLOGUE_BYTES: usize = 32;
const HEADER_BYTES: usize = 20;

/// HotSpot cuts a text off here too.
const LONGEST_TEXT: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Unit {
    None = 1,
    Bytes = 2,
    Ticks = 3,
    Events = 4,
    Text = 5,
    Hertz = 6,
}

pub(super) struct Counter {
    name: String,
    unit: Unit,
    is_constant: bool,
    value: Vec<u8>,
}

impl Counter {
    pub(super) fn number(name: impl Into<String>, unit: Unit, value: u64) -> Counter {
        Counter { name: name.into(), unit, is_constant: false, value: value.to_le_bytes().into() }
    }

    pub(super) fn text(name: impl Into<String>, text: &[u8]) -> Counter {
        let value = [&text[..text.len().min(LONGEST_TEXT)], b"\0"].concat();
        Counter { name: name.into(), unit: Unit::Text, is_constant: true, value }
    }

    /// A text that may change, and so always has the same room.
    pub(super) fn word(name: &str, word: &str) -> Counter {
        let mut counter = Counter { is_constant: false, ..Counter::text(name, word.as_bytes()) };
        counter.value.resize(80, 0);
        counter
    }

    fn entry(&self) -> Vec<u8> {
        let value_offset = (HEADER_BYTES + self.name.len() + 1).next_multiple_of(8);
        let length = (value_offset + self.value.len()).next_multiple_of(8);
        let (letter, elements) = if matches!(self.unit, Unit::Text) { (b'B', self.value.len()) } else { (b'J', 0) };
        let is_supported = self.name.starts_with("java.");
        let variability = if self.is_constant { 1 } else { 3 };

        let mut entry = Vec::with_capacity(length);
        entry.extend([length, HEADER_BYTES, elements].into_iter().flat_map(|word| (word as u32).to_le_bytes()));
        entry.extend([letter, is_supported.into(), self.unit as u8, variability]);
        entry.extend((value_offset as u32).to_le_bytes());
        entry.extend(self.name.as_bytes());
        entry.resize(value_offset, 0);
        entry.extend(&self.value);
        entry.resize(length, 0);
        entry
    }
}

/// The start of the file, with as many of the counters as fit.
pub(super) fn encode<'a>(counters: impl Iterator<Item = &'a Counter>) -> Vec<u8> {
    let mut entries = Vec::new();
    let (mut count, mut overflow) = (0_u32, 0_u32);
    for entry in counters.map(Counter::entry) {
        if PROLOGUE_BYTES + entries.len() + entry.len() > FILE_BYTES {
            overflow += entry.len() as u32;
        } else {
            entries.extend(entry);
            count += 1;
        }
    }
    let [is_little_endian, major, minor, is_ready] = [1, 2, 0, 1];
    let mut file = vec![0xca, 0xfe, 0xc0, 0xc0, is_little_endian, major, minor, is_ready];
    file.extend([(PROLOGUE_BYTES + entries.len()) as u32, overflow].map(u32::to_le_bytes).as_flattened());
    // Readers take any change here for a change of the entries.
    file.extend(u64::from(count).to_le_bytes());
    file.extend([PROLOGUE_BYTES as u32, count].map(u32::to_le_bytes).as_flattened());
    file.extend(entries);
    file
}
