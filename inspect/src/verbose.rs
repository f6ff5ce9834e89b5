//! `-verbose:class` and `-verbose:gc`, on standard output and in the form of HotSpot's log.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use gc::CollectionKind;
use runtime::Thread;
use runtime::events::{Event, Observer};

use crate::printable;

pub struct VerboseLog {
    classes: bool,
    collections: bool,
    started: Instant,
    collection_count: AtomicU64,
}

impl VerboseLog {
    pub fn new(classes: bool, collections: bool) -> VerboseLog {
        VerboseLog { classes, collections, started: Instant::now(), collection_count: AtomicU64::new(0) }
    }

    fn write(&self, tags: &str, message: std::fmt::Arguments) {
        let uptime = self.started.elapsed().as_secs_f64();
        let message = printable(&message.to_string());
        // A closed stream is no reason to stop the program.
        let _ = writeln!(std::io::stdout(), "[{uptime:.3}s][info][{tags}] {message}");
    }
}

impl Observer for VerboseLog {
    fn observe(&self, _: &Thread, event: &Event) {
        match *event {
            Event::ClassLoaded { class, source } if self.classes => {
                self.write("class,load", format_args!("{class} source: {}", source.unwrap_or("__JVM_DefineClass__")));
            }
            Event::Collected { cause, collection, pause, .. } if self.collections => {
                let number = self.collection_count.fetch_add(1, Ordering::Relaxed);
                let kind = if collection.kind >= CollectionKind::Full { CollectionKind::Full } else { collection.kind };
                let cause = cause.name();
                let [before, after, committed] =
                    [collection.used_before, collection.used_after, collection.committed].map(|bytes| bytes >> 20);
                let millis = pause.as_secs_f64() * 1e3;
                self.write(
                    "gc",
                    format_args!("GC({number}) Pause {kind} ({cause}) {before}M->{after}M({committed}M) {millis:.3}ms"),
                );
            }
            _ => {}
        }
    }
}
