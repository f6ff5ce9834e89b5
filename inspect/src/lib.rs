//! Turns the runtime's events into what people read. Internal to Cortado.
//!
//! Nothing here can change a run's result.

#![deny(unsafe_code)]

mod destination;
mod options;
mod page;
mod record;
mod sinks;
mod stats;
mod text;
mod trace;

pub use options::WatchOptions;
pub use stats::{Stats, area_title, memory_map};
pub use text::printable;
