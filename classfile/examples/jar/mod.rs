//! Copying a jar through a function, for the examples that change one.

use std::error::Error;
use std::fs;
use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Gives a file's new name and contents.
type Change<'c> = &'c dyn Fn(&str, Vec<u8>) -> Result<(String, Vec<u8>)>;

/// Of archives within archives, in which some libraries keep their resources.
const MAX_DEPTH: u32 = 4;

/// Nothing is written unless each file has been changed.
pub fn rewrite(input: &str, output: &str, change: impl Fn(&str, Vec<u8>) -> Result<(String, Vec<u8>)>) -> Result<()> {
    let bytes = fs::read(input).map_err(|error| format!("{input}: {error}"))?;
    Ok(fs::write(output, archive(bytes, &change, 0)?)?)
}

fn archive(bytes: Vec<u8>, change: Change<'_>, depth: u32) -> Result<Vec<u8>> {
    let mut jar = ZipArchive::new(Cursor::new(bytes))?;
    let mut out = ZipWriter::new(Cursor::new(Vec::new()));
    for position in 0..jar.len() {
        let (mut file, mut bytes) = (jar.by_index(position)?, Vec::new());
        let name = file.name()?.into_owned();
        // A signature does not hold for changed classes.
        let is_signature =
            name.starts_with("META-INF/") && [".SF", ".RSA", ".DSA", ".EC"].iter().any(|end| name.ends_with(end));
        if file.is_file() && !is_signature {
            file.read_to_end(&mut bytes)?;
            if depth < MAX_DEPTH && (name.ends_with(".zip") || name.ends_with(".jar")) {
                bytes = archive(bytes, change, depth + 1).map_err(|error| format!("{name}: {error}"))?;
            }
            let (new_name, bytes) = change(&name, bytes).map_err(|error| format!("{name}: {error}"))?;
            // Clojure, for one, compares the times of a class and of its source.
            out.start_file(
                new_name,
                SimpleFileOptions::default().last_modified_time(file.last_modified().unwrap_or_default()),
            )?;
            out.write_all(&bytes)?;
        }
    }
    Ok(out.finish()?.into_inner())
}
