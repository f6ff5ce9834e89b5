//! The commands about the heap.

use std::ffi::OsStr;

use inspect::printable;
use runtime::heap::{self, DumpOptions};
use runtime::{Reference, Thread, known, strings};

use super::{Answer, Arguments, Failure, refuse, require_java_thread};
use crate::memory::pools::Pool;

known! {
    SYSTEM = "java/lang/System" {
        method RUN_FINALIZATION = "runFinalization" "()V";
    }
    HISTOGRAM = "java/lang/ref/FinalizerHistogram" {
        method AWAITING = "getFinalizerHistogram" "()[Ljava/lang/ref/FinalizerHistogram$Entry;";
    }
    ENTRY = "java/lang/ref/FinalizerHistogram$Entry" {
        field ENTRY_COUNT: i32 = "instanceCount";
        field ENTRY_CLASS: Reference = "className";
    }
}

pub(crate) fn summary() -> String {
    let usage = heap::usage();
    let [total, used, max] = [usage.committed, usage.used, usage.max].map(|bytes| bytes >> 10);
    let mut text = format!(" heap  total {total}K, used {used}K, max {max}K\n");
    for (name, age) in ["eden space", "survivor space", "tenured generation"].into_iter().zip(0..) {
        text += &format!("  {name:18} total {}K, used {}K\n", usage.capacities()[age] >> 10, usage.ages()[age] >> 10);
    }
    let [of_programs, rest] = [Pool::Metaspace, Pool::OtherMethodArea].map(|pool| pool.usage().used >> 10);
    text + &format!(" Metaspace  used {of_programs}K, and {rest}K in the rest of the method area\n")
}

/// In HotSpot's columns.
pub(crate) fn histogram(thread: &Thread, live_only: bool) -> String {
    if live_only {
        heap::collect(thread);
    }
    let tallies = heap::histogram(thread);
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    for (rank, heap::Tally { class, module, objects, bytes }) in (1..).zip(&tallies) {
        let module = module.as_ref().map(|module| format!(" ({module})")).unwrap_or_default();
        text += &format!("{rank:4}: {objects:13} {bytes:14}  {}\n", printable(&format!("{class}{module}")));
    }
    let (objects, bytes) = tallies.iter().fold((0, 0), |sum, tally| (sum.0 + tally.objects, sum.1 + tally.bytes));
    text + &format!("Total {objects:13} {bytes:14}\n")
}

/// Zero if `text` is empty.
pub(crate) fn gzip_level(text: &str) -> Result<u32, Failure> {
    match text.parse() {
        _ if text.is_empty() => Ok(0),
        Ok(level @ 1..=9) => Ok(level),
        _ => refuse(format!("The level of compression is from 1 to 9, not {text}.")),
    }
}

pub(crate) fn dump(thread: &Thread, file: &OsStr, options: DumpOptions) -> String {
    let mut text = String::new();
    heap::dump_and_tell(thread, file, options, |line| text += &(printable(&line) + "\n"));
    text
}

pub(super) fn dump_as_told(thread: &Thread, given: &Arguments) -> Answer {
    let gzip_level = gzip_level(given.text("-gz"))?;
    let options = DumpOptions { live_only: !given.is_on("-all"), gzip_level, replaces: given.is_on("-overwrite") };
    Ok(dump(thread, given.text("filename").as_ref(), options))
}

pub(super) fn collect(thread: &Thread, _: &Arguments) -> Answer {
    heap::collect(thread);
    Ok(String::new())
}

pub(super) fn run_finalization(thread: &Thread, _: &Arguments) -> Answer {
    require_java_thread(thread)?;
    RUN_FINALIZATION.call(thread, &[])?;
    Ok(String::new())
}

pub(super) fn finalizer_info(thread: &Thread, _: &Arguments) -> Answer {
    require_java_thread(thread)?;
    let entries: Reference = AWAITING.call(thread, &[])?.get();
    let mut rows = String::new();
    for entry in entries.iter().flat_map(|entries| entries.elements::<Reference>()).flatten() {
        let class = ENTRY_CLASS.get(&entry).map(|name| strings::to_rust(&name)).unwrap_or_default();
        rows += &format!("{:10}  {}\n", ENTRY_COUNT.get(&entry), printable(&class));
    }
    Ok(if rows.is_empty() {
        "No object awaits its finalizer.\n".to_owned()
    } else {
        format!("#instances  class name\n{rows}")
    })
}
