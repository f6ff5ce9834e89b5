//! What is logged, in the words of HotSpot's Serial collector, which log analysers know.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use gc::CollectionKind;
use natives::state::installation;
use runtime::events::{CollectionCause, Event, Observer};
use runtime::{Class, Thread, heap, vm};

use super::Level::{Debug, Info};
use super::{Topic, log};
use crate::{VmMonitoring, commands};

/// Writes the log, and clears up at the end.
#[derive(Default)]
pub struct Reporter {
    /// When the latest pause ended, in nanoseconds from the start.
    resumed: AtomicU64,
    has_finished: AtomicBool,
}

impl Observer for Reporter {
    fn observe(&self, _: &Thread, event: &Event) {
        match *event {
            Event::ClassLoaded { class, source } => log().write(
                Topic::Loading,
                Info,
                format_args!("{class} source: {}", source.unwrap_or("__JVM_DefineClass__")),
            ),
            Event::Collected { cause, collection, .. } => describe_collection(cause, collection),
            Event::Compiled { method, loop_pc, bytes, .. } => {
                let entry = if loop_pc.is_some() { ", from a loop" } else { "" };
                log().write(Topic::Compilations, Debug, format_args!("{method}{entry} ({bytes} bytes)"));
            }
            _ => {}
        }
    }

    fn note_pause(&self, asked: Instant, arrival: Duration) {
        if !log().wants(Topic::Pauses, Info) {
            return;
        }
        let [start, total, arrival] =
            [asked - installation().started, asked.elapsed(), arrival].map(|it| it.as_nanos() as u64);
        let (since, stopped) = (start.saturating_sub(self.resumed.swap(start + total, Relaxed)), total - arrival);
        log().write(
            Topic::Pauses,
            Info,
            format_args!(
                "Safepoint \"Pause\", Time since last: {since} ns, Reaching safepoint: {arrival} ns, \
                 At safepoint: {stopped} ns, Total: {total} ns"
            ),
        );
    }

    fn note_unloading(&self, class: &Class) {
        log().write(Topic::Unloading, Info, format_args!("unloading class {class}"));
    }

    fn finish(&self, _: i32) {
        if !self.has_finished.swap(true, Relaxed) && log().wants(Topic::Exit, Info) {
            for line in ["Heap"].into_iter().chain(commands::heap::summary().lines()) {
                log().write(Topic::Exit, Info, format_args!("{line}"));
            }
        }
        VmMonitoring::get().finish();
    }
}

fn describe_collection(cause: CollectionCause, collection: &gc::Collection) {
    let totals = heap::totals();
    let Some(summary) = totals.latest[usize::from(collection.kind.frees_old())] else { return };
    let number = totals.counts.iter().sum::<u64>() - 1;
    let write =
        |topic, level, line: std::fmt::Arguments| log().write(topic, level, format_args!("GC({number}) {line}"));

    let [aged, promoted] = [collection.aged_bytes, collection.promoted_bytes];
    write(Topic::Ages, Debug, format_args!("Survivors: {aged} bytes stay young, {promoted} bytes become old"));
    if log().wants(Topic::Generations, Info) {
        let sides = [summary.before, summary.after];
        let change = |ages: std::ops::Range<usize>| {
            let kib = |sizes: [usize; 3]| sizes[ages.clone()].iter().sum::<usize>() >> 10;
            sides.map(|side| format!("{}K({}K)", kib(side.ages()), kib(side.capacities()))).join("->")
        };
        write(
            Topic::Generations,
            Info,
            format_args!("DefNew: {} Eden: {} From: {}", change(0..2), change(0..1), change(1..2)),
        );
        write(Topic::Generations, Info, format_args!("Tenured: {}", change(2..3)));
    }
    write(Topic::Metaspace, Info, format_args!("Metaspace: {}K", summary.method_area.of_programs >> 10));

    let kind = collection.kind.min(CollectionKind::Full);
    let [before, after, committed] =
        [collection.used_before, collection.used_after, collection.committed].map(|it| it >> 20);
    let (cause, millis) = (cause.name(), summary.pause.as_secs_f64() * 1e3);
    write(
        Topic::Collections,
        Info,
        format_args!("Pause {kind} ({cause}) {before}M->{after}M({committed}M) {millis:.3}ms"),
    );
}

/// The JDK has booted.
pub(crate) fn describe_vm() {
    if !log().wants(Topic::Start, Info) {
        return;
    }
    let heap = vm().options.heap;
    let lines = [
        format!("Version: {} (Cortado {})", installation().jdk.version(), env!("CARGO_PKG_VERSION")),
        format!("CPUs: {} available", natives::host::processor_count()),
        format!("Memory: {}M", runtime::os::physical_memory() >> 20),
        format!("Heap Initial Capacity: {}M", heap.initial_bytes >> 20),
        format!("Heap Max Capacity: {}M", heap.max_bytes >> 20),
    ];
    for line in lines {
        log().write(Topic::Start, Info, format_args!("{line}"));
    }
}
