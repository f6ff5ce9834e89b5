//! `-Xshare:dump`: the process that saves a boot.

use std::fs::File;

use natives::{Jdk, Purity};
use runtime::Thread;
use runtime::events::Observer;

use super::ahead::Plan;
use super::file;
use crate::{Folder, Key};

const LONGEST_SECONDS: u32 = 300;
const LOCK: &str = "lock";
/// Each process that is saving any boot has a share of this lock.
pub(super) const BUSY: &str = "saving.lock";
/// The mark of an attempt that has failed.
pub(super) const REFUSED: &str = "refused";

pub struct Saver {
    folder: Folder,
    key: Key,
    purity: Purity,
    plan: Plan,
    /// A share of [`BUSY`], and the lock of this boot.
    _locks: [File; 2],
}

impl Saver {
    /// Comes before the VM is made, and waits for any other process that is saving the same boot. It gives `None` if the
    /// boot is there by then. The error is for the user.
    pub fn begin(folder: Folder, key: Key, jdk: &Jdk) -> Result<Option<Saver>, String> {
        let cannot_write = |error| folder.cannot_write(error);
        let busy = folder.touch(BUSY).map_err(cannot_write)?;
        let own = folder.touch(&key.file_name(LOCK)).map_err(cannot_write)?;
        busy.lock_shared().and_then(|()| own.lock()).map_err(cannot_write)?;
        if file::find(&folder, &key).is_some() {
            return Ok(None);
        }
        // SAFETY: it has no precondition. Nobody may be waiting for this process, so it must end by itself.
        unsafe { libc::alarm(LONGEST_SECONDS) };
        let plan = Plan::make(&folder, jdk).inspect_err(|_| refuse(&folder, &key)).map_err(cannot_write)?;
        runtime::saved::gather_allocations().map_err(|error| format!("cannot reserve address space: {error}"))?;
        Ok(Some(Saver { folder, key, purity: Purity::default(), plan, _locks: [busy, own] }))
    }

    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(self.purity.clone())
    }

    /// Boots the JDK on the attached main thread, and writes the file. The error is for the user.
    ///
    /// # Safety
    /// The VM was made after [`Saver::begin`], with [the observer](Saver::observer), and is not used afterwards.
    pub unsafe fn save(self, thread: &Thread) -> Result<(), String> {
        let Saver { folder, key, purity, plan, _locks } = self;
        // SAFETY: by this function's contract.
        let memory = unsafe { natives::boot_and_freeze(thread, &purity, |thread| plan.carry_out(thread)) };
        let saved = memory
            .map_err(|reason| format!("this boot cannot be saved: {reason}"))
            .and_then(|memory| file::write(&folder, &key, &memory).map_err(|error| folder.cannot_write(error)));
        match saved {
            Ok(()) => folder.remove(&key.file_name(REFUSED)),
            Err(_) => refuse(&folder, &key),
        }
        folder.trim();
        saved
    }
}

fn refuse(folder: &Folder, key: &Key) {
    let _ = folder.write(&key.file_name(REFUSED), |_| Ok(()));
}
