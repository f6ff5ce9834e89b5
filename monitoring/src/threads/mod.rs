//! What each thread is doing, what it waits for and what it holds.

pub(crate) mod bean;
mod deadlocks;
pub(crate) mod dump;
mod locks;
mod snapshot;
