//! `--stats`: where the process's memory is when it ends, and what the allocator and the collector have done.

use std::fmt::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use runtime::events::{Event, Observer};
use runtime::footprint::{self, Area, Region};
use runtime::{Thread, heap, method_area, strings};

use crate::printable;

const CLASSES_LISTED: usize = 20;

#[derive(Default)]
pub struct Stats {
    is_done: AtomicBool,
}

impl Observer for Stats {
    fn observe(&self, _: &Thread, _: &Event) {}

    fn reads_footprint(&self) -> bool {
        true
    }

    fn finish(&self, _: i32) {
        if let Some(thread) = Thread::current()
            && !self.is_done.swap(true, Relaxed)
        {
            let mut text = String::new();
            let _ = write_map(&mut text, footprint::regions())
                .and_then(|()| write_activity(&mut text))
                .and_then(|()| write_histogram(&mut text, &thread));
            runtime::report(format_args!("{}", text.trim_end()));
        }
    }
}

/// The word for an area in a recording, and its title.
pub(crate) fn names(area: Area) -> (&'static str, &'static str) {
    match area {
        Area::YoungObjects => ("young", "heap: young"),
        Area::OldObjects => ("old", "heap: old"),
        Area::FreeHeap => ("free", "heap: free"),
        Area::CollectorTable => ("collector", "collector"),
        Area::MethodArea => ("methods", "method area"),
        Area::InternedStrings => ("interned", "table of interned strings"),
        Area::CodeCache => ("code", "code cache"),
        Area::JvmStack => ("jvm-stack", "JVM stack"),
        Area::NativeStack => ("native-stack", "native method stack"),
        Area::DirectBuffers => ("direct", "direct buffers"),
        Area::File => ("file", "file"),
        Area::SmallFiles => ("files", "other files"),
        Area::Other => ("other", "the rest: malloc and other anonymous memory"),
    }
}

pub fn area_title(area: Area) -> &'static str {
    names(area).1
}

pub(crate) fn addresses(region: &Region) -> String {
    format!("{:012x}-{:012x}", region.addresses.start, region.addresses.end)
}

/// The same map, and the same figures of the heap, while the program runs. This is a safepoint.
pub fn memory_map(thread: &Thread) -> String {
    let mut text = String::new();
    let _ = write_map(&mut text, footprint::regions_on_demand(thread)).and_then(|()| write_activity(&mut text));
    text
}

fn write_map(text: &mut String, regions: std::io::Result<Vec<Region>>) -> fmt::Result {
    let regions = match regions {
        Ok(regions) => regions,
        Err(error) => return writeln!(text, "Memory: cannot read the process's mappings from /proc: {error}"),
    };
    writeln!(text, "Memory\n{:>10}  {:25}  area", "KiB", "addresses")?;
    for region in &regions {
        write!(text, "{:>10}  {}  {}", region.resident_kib, addresses(region), names(region.area).1)?;
        if let Some(name) = &region.name {
            write!(text, ": {}", printable(name))?;
        }
        if region.pieces > 1 && region.area != Area::File {
            write!(text, " (in {} pieces)", region.pieces)?;
        }
        writeln!(text)?;
    }
    let total: usize = regions.iter().map(|region| region.resident_kib).sum();
    writeln!(text, "{total:>10}  {:25}  resident in all", "")
}

fn write_activity(text: &mut String) -> fmt::Result {
    let gc::Allocations { refills, refill_bytes, wasted_bytes, large_objects, large_bytes } = heap::allocations();
    let share = 100.0 * wasted_bytes as f64 / refill_bytes.max(1) as f64;
    let classes = method_area::usage();
    let [refill_kib, wasted_kib, large_kib] = [refill_bytes, wasted_bytes, large_bytes].map(|bytes| bytes >> 10);
    writeln!(text, "\nAllocation")?;
    writeln!(text, "  TLAB refills: {refills}, of {refill_kib} KiB; wasted: {wasted_kib} KiB ({share:.1}%)")?;
    writeln!(text, "  large objects: {large_objects}, of {large_kib} KiB")?;
    writeln!(text, "  classes: {} loaded, {} unloaded", classes.loaded, classes.unloaded)?;
    writeln!(text, "  interned strings: {}", strings::interned_count())?;

    let totals = heap::totals();
    let millis = |pause: Duration| pause.as_secs_f64() * 1e3;
    writeln!(
        text,
        "\nCollections\n{:>10}  {:>10}  {:>10}  {:>10}  kind",
        "count", "total ms", "mean ms", "longest ms"
    )?;
    for (index, kind) in ["young", "full"].into_iter().enumerate() {
        let count = totals.counts[index];
        let total = millis(totals.pauses[index]);
        let longest = millis(totals.longest[index]);
        writeln!(text, "{count:>10}  {total:>10.2}  {:>10.2}  {longest:>10.2}  {kind}", total / count.max(1) as f64)?;
    }
    let heap::Totals { remarks, moved_objects, .. } = totals;
    let [aged_kib, promoted_kib, moved_kib] =
        [totals.aged_bytes, totals.promoted_bytes, totals.moved_bytes].map(|bytes| bytes >> 10);
    writeln!(text, "  full ones that only ended concurrent marking: {remarks}")?;
    writeln!(text, "  survivors of young ones: {aged_kib} KiB stayed young, {promoted_kib} KiB became old")?;
    writeln!(text, "  objects moved: {moved_objects}, of {moved_kib} KiB")
}

fn write_histogram(text: &mut String, thread: &Thread) -> fmt::Result {
    let tallies = heap::histogram(thread);
    writeln!(text, "\nObjects, garbage included\n{:>10}  {:>10}  class", "objects", "bytes")?;
    let mut row = |tallies: &[heap::Tally], title: &str| {
        let (objects, bytes) = tallies.iter().fold((0, 0), |sum, tally| (sum.0 + tally.objects, sum.1 + tally.bytes));
        writeln!(text, "{objects:>10}  {bytes:>10}  {}", printable(title))
    };
    let (listed, others) = tallies.split_at(CLASSES_LISTED.min(tallies.len()));
    for tally in listed {
        row(std::slice::from_ref(tally), &tally.class)?;
    }
    row(others, &format!("{} other classes", others.len()))?;
    row(&tallies, "in all")
}
