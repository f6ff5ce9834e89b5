//! What each thread is doing, what it waits for and what it holds.

pub(crate) mod bean;
mod deadlocks;
pub(crate) mod dump;
pub(crate) mod java_snapshot;
mod locks;
mod snapshot;
