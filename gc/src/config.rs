//! What a heap is asked to be.

use std::time::Duration;

/// How to set up a [`Heap`].
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The heap never holds more memory than this (`-Xmx`).
    pub max_bytes: usize,
    /// The heap may grow to this with no full collection, and does not shrink below it (`-Xms`).
    pub initial_bytes: usize,
    /// Asks for a collection whenever this much has been allocated (`-XX:StressGC`).
    pub stress_bytes: Option<usize>,
    /// Checks the heap before and after each collection, and panics if it is broken (`-XX:+VerifyHeap`).
    pub verify: bool,
    /// How many threads share a long marking (`-XX:ParallelGCThreads`). By default, as many as there are idle processors.
    pub marking_threads: Option<usize>,
    /// What a young pause of a large heap should stay under (`-XX:MaxGCPauseMillis`).
    pub pause_goal: Duration,
    /// Makes every collection a full one that moves all that it can (`-XX:+StressCompaction`).
    pub stress_moving: bool,
    /// Marks concurrently, again and again, however small the heap is (`-XX:+StressConcurrentMark`).
    pub stress_marking: bool,
}

impl Config {
    /// A heap that starts from nothing and may grow to `max_bytes`.
    pub const fn with_max(max_bytes: usize) -> Config {
        Config {
            max_bytes,
            initial_bytes: 0,
            stress_bytes: None,
            verify: false,
            marking_threads: None,
            pause_goal: Duration::from_millis(10),
            stress_moving: false,
            stress_marking: false,
        }
    }
}
