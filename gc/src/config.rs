//! What a heap is asked to be.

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
}

impl Config {
    /// A heap that starts from nothing and may grow to `max_bytes`.
    pub const fn with_max(max_bytes: usize) -> Config {
        Config { max_bytes, initial_bytes: 0, stress_bytes: None, verify: false, marking_threads: None }
    }
}
