//! What the collector does for a program, where `java` is no guide: ageing, concurrent marking, cleaning and shrinking.

mod support;

use std::path::Path;

use support::{compile, cortado, run};

/// Runs a method of `collector/Loads.java`, checks what it gives, and returns the log of its collections.
fn collections(load: &str, options: &str, result: &str) -> String {
    let classes = compile(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/collector/Loads.java"), &[]);
    let outcome =
        run(cortado().current_dir(&classes).arg("-verbose:gc").args(options.split(' ')).args(["Loads", load]));
    let printed: Vec<&str> = outcome.stdout.lines().filter(|line| !line.contains("[gc]")).collect();
    assert_eq!(printed, [result], "{}", outcome.stderr);
    outcome.stdout
}

#[test]
fn a_backlog_of_finalizers_does_not_fill_the_heap() {
    collections("finalizers", "-Xmx16m", "done");
}

#[test]
fn slow_finalizers_do_not_hold_up_a_program_that_has_room() {
    collections("slowFinalizers", "-Xmx256m", "true");
}

#[test]
fn monitors_that_only_hold_a_hash_do_not_pile_up() {
    collections("hashedUnderLock", "-Xmx256m", "true");
}

#[test]
fn memory_that_the_program_frees_does_not_cause_a_full_collection_each_time() {
    let log = collections("ownMemory", "-XX:MaxDirectMemorySize=64m", "done");
    assert!(log.matches("Pause Full").count() < 150, "{log}");
}

#[test]
fn direct_buffers_are_cleaned_before_they_reach_their_limit() {
    let options = "-XX:+DisableExplicitGC -XX:MaxDirectMemorySize=32m";
    assert!(collections("oldBuffers", &format!("-Xmx12m {options}"), "done").contains("Pause Full"));
    let log = collections("youngBuffers", "-XX:+DisableExplicitGC", "done");
    assert!(log.contains("Pause Young (Native Memory Threshold)"), "{log}");
}

#[test]
fn requests_in_flight_die_young() {
    let log = collections("inFlight", "-XX:StressGC=4096 -Xmx64m", "done");
    let used_after = |line: &str| line.split_once("->")?.1.split_once('M')?.0.parse::<u32>().ok();
    // The requests in flight take two megabytes, and seven young collections come in a row.
    let most = log.lines().filter_map(used_after).max().unwrap();
    assert!(most < 8, "{log}");
}

#[test]
fn nothing_is_lost_while_the_heap_is_marked_concurrently() {
    let log = collections("shuffling", "-XX:+StressConcurrentMark -XX:StressGC=2048 -XX:+VerifyHeap", "true");
    assert!(log.contains("Pause Young (Concurrent Start)") && log.contains("Pause Remark"), "{log}");
}

#[test]
fn an_idle_program_is_shrunk_once() {
    let log = collections("idle", "-Xmx256m", "shrunk");
    assert_eq!(log.matches("(Periodic Collection)").count(), 1, "{log}");
}
