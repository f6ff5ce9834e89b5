//! What the process keeps of all arenas, for a [saved VM](crate::saved).

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Weak;
use std::sync::atomic::Ordering::Relaxed;

use super::chunks;
use super::freeing::UNLOADABLE_BYTES;
use super::tables::{AnyTable, ENROLLED};

pub(crate) struct SavedArenas {
    start: usize,
    unloadable_bytes: usize,
    /// Those of the engines too, which know the records that they have made.
    tables: Vec<Weak<AnyTable>>,
}

pub(crate) fn save() -> SavedArenas {
    let tables = ENROLLED.lock().clone();
    SavedArenas { start: chunks::addresses().start, unloadable_bytes: UNLOADABLE_BYTES.load(Relaxed), tables }
}

/// The records are in `part` of a file.
pub(crate) fn adopt(saved: SavedArenas, file: &File, part: Range<usize>) -> io::Result<()> {
    chunks::adopt(saved.start, file, part)?;
    UNLOADABLE_BYTES.store(saved.unloadable_bytes, Relaxed);
    ENROLLED.lock().extend(saved.tables);
    Ok(())
}
