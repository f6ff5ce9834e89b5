//! The file of a saved boot: a page with a header, and then the sections of the VM's memory.
//!
//! Reading all of it for its checksum would take as long as the rest of a start. So the first run to do that leaves a note
//! of the file's [identity], which any later change to the file makes worthless.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, SystemTime};

use runtime::saved::{Memory, SECTION_COUNT, SavedVm};

use crate::key::identity;
use crate::{Folder, Key};

const HEADER_BYTES: usize = 4096;
const KEY_BYTES: usize = size_of::<Key>();
/// After the key come these words: the root, and each section's length. The file ends with a checksum of all else.
const HEADER_WORDS: usize = 1 + SECTION_COUNT;
const CHECKSUM_BYTES: usize = size_of::<u32>();
const BOOT: &str = "boot";
const CHECKED: &str = "checked";

pub(super) fn write(folder: &Folder, key: &Key, memory: &Memory) -> io::Result<()> {
    let mut header = key.0.to_vec();
    header.extend([memory.root].into_iter().chain(memory.sections.map(<[u8]>::len)).flat_map(usize::to_le_bytes));
    header.resize(HEADER_BYTES, 0);
    folder.write(&key.file_name(BOOT), |file| {
        let mut checksum = crc32fast::Hasher::new();
        let mut copy = [0; 64 << 10];
        for part in [&header[..]].into_iter().chain(memory.sections).flat_map(|section| section.chunks(64 << 10)) {
            // Rust's free blocks are among the sections, and are in use meanwhile.
            let copy = &mut copy[..part.len()];
            copy.copy_from_slice(part);
            checksum.update(copy);
            file.write_all(copy)?;
        }
        file.write_all(&checksum.finalize().to_le_bytes())?;
        // After a power cut, the file must not have its name and its times without its contents.
        file.sync_all()
    })
}

/// The boot that has been saved under `key`, if it is whole.
pub fn find(folder: &Folder, key: &Key) -> Option<SavedVm> {
    let (file, metadata) = folder.open(&key.file_name(BOOT))?;
    let mut header = [0; KEY_BYTES + HEADER_WORDS * size_of::<usize>()];
    file.read_exact_at(&mut header, 0).ok()?;
    if header[..KEY_BYTES] != key.0 || !is_whole(folder, key, &file, &metadata) {
        return None;
    }
    let mut words = header[KEY_BYTES..].as_chunks().0.iter().map(|&word| usize::from_le_bytes(word));
    let root = words.next()?;
    let mut end = HEADER_BYTES;
    let sections = std::array::from_fn(|_| {
        let start = end;
        end += words.next().expect("the header has each length");
        start..end
    });
    Some(SavedVm { file, sections, root })
}

pub fn discard(folder: &Folder, key: &Key) {
    folder.remove(&key.file_name(BOOT));
}

fn is_whole(folder: &Folder, key: &Key, file: &File, metadata: &Metadata) -> bool {
    let (name, identity) = (key.file_name(CHECKED), identity(metadata));
    let mut note = [0; 128];
    let length = folder.open(&name).and_then(|(mut file, _)| file.read(&mut note).ok()).unwrap_or(0);
    if note[..length] == *identity.as_bytes() {
        return true;
    }
    // This is asked first, so that a change during the reading gets a later time.
    let has_settled = has_settled(metadata);
    if !has_right_checksum(file, metadata.len()).unwrap_or(false) {
        return false;
    }
    if has_settled {
        let _ = folder.write(&name, |file| file.write_all(identity.as_bytes()));
    }
    true
}

/// Whether the file system's clock has moved on since the file last changed. Some count in whole seconds, or in two.
fn has_settled(metadata: &Metadata) -> bool {
    let tick = if metadata.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    changed.elapsed().is_ok_and(|age| age > tick)
}

fn has_right_checksum(mut file: &File, length: u64) -> io::Result<bool> {
    let mut checksum = crc32fast::Hasher::new();
    let mut body = file.take(length.saturating_sub(CHECKSUM_BYTES as u64));
    let mut buffer = vec![0; 64 << 10];
    loop {
        match body.read(&mut buffer)? {
            0 => break,
            count => checksum.update(&buffer[..count]),
        }
    }
    let mut expected = [0; CHECKSUM_BYTES];
    file.read_exact(&mut expected)?;
    Ok(checksum.finalize().to_le_bytes() == expected)
}
