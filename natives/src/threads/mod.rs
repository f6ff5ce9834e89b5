//! `java.lang.Thread`, from the first thread to the last. A thread's stack is read in `stack`.

pub mod attaching;
pub mod lifecycle;
pub(crate) mod shutdown;
pub mod virtual_threads;
pub(crate) mod waiting;
