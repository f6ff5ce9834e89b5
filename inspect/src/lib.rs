//! Turns the runtime's events into what people read. Internal to Cortado.
//!
//! Nothing here can change a run's result.

mod text;
mod verbose;

pub use text::printable;
pub use verbose::VerboseLog;
