//! The file of a program's [experience](runtime::experience): its key, its bytes, and a checksum of both.
//!
//! The key only chooses what is likely to be of use. All that is in the file holds for any program.

use std::io::{Read, Write};

use natives::Main;
use runtime::Thread;
use runtime::events::{Event, Observer};
use runtime::experience::{self, Experience};

use crate::key::KeyBuilder;
use crate::{Folder, Key};

const ENDING: &str = "runs";

/// As an observer, it writes the file when the run ends.
pub struct ExperienceFile {
    folder: Folder,
    key: Key,
}

impl ExperienceFile {
    pub fn of(folder: Folder, mut key: KeyBuilder, main: &Main) -> Option<ExperienceFile> {
        match main {
            Main::None => return None,
            Main::Class(name) | Main::Module(name) => key.add(name),
            Main::Jar(path) => key.add(path.file_name()),
            // Most of such a run is the compiler's.
            Main::Source(_) => {}
        }
        Some(ExperienceFile { folder, key: key.finish() })
    }

    pub fn read(&self) -> Option<Experience> {
        let mut bytes = Vec::new();
        self.folder.open(&self.key.file_name(ENDING))?.0.read_to_end(&mut bytes).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        if crc32fast::hash(body).to_le_bytes() != *checksum {
            return None;
        }
        Experience::from_bytes(body.strip_prefix(&self.key.0)?)
    }
}

impl Observer for ExperienceFile {
    fn observe(&self, _: &Thread, _: &Event) {}

    fn finish(&self, _: i32) {
        let Some(bytes) = experience::bytes_worth_keeping() else { return };
        let mut body = [&self.key.0[..], &bytes].concat();
        body.extend(crc32fast::hash(&body).to_le_bytes());
        if self.folder.write(&self.key.file_name(ENDING), |file| file.write_all(&body)).is_ok() {
            self.folder.trim();
        }
    }
}
