//! What earlier runs have worked out, kept in the user's cache folder so that later ones start faster. Internal to Cortado.
//!
//! Invariant: no run depends on it. A file that is missing, stale, damaged or not the user's own is passed over, and one that
//! cannot be written is not.
//!
//! | subject | file |
//! | --- | --- |
//! | the folder: who may have written it, writing a file whole, its size | `folder.rs` |
//! | which runs a file suits | `key.rs` |
//! | the file of a [saved boot](runtime::saved); saving one | `boot/file.rs`; `boot/saving.rs` |
//! | the work that is done ahead in a saved boot | `boot/ahead.rs`, `boot/WarmUp.java` |
//! | having a boot saved once a run has ended | `boot/background.rs` |
//! | what a program's earlier runs have found out | `experience.rs` |

pub mod boot;
mod experience;
mod folder;
mod key;

pub use experience::ExperienceFile;
pub use folder::Folder;
pub use key::{Key, KeyBuilder};
