//! The counters, under the names that the JDK's tools look for. A tick is a nanosecond.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use natives::state::installation;
use runtime::flags::Flag;
use runtime::{heap, method_area, threads, vm};

use super::format::{Counter, Unit};
use crate::management;
use crate::memory::pools::{Collector, Pool};

const PROPERTIES: [&str; 8] = [
    "java.class.path",
    "java.home",
    "java.library.path",
    "java.vm.info",
    "java.vm.name",
    "java.vm.specification.version",
    "java.vm.vendor",
    "java.vm.version",
];

pub(super) fn constants() -> Vec<Counter> {
    let launch = &installation().launch;
    let properties = natives::vm_properties();
    let property = |name: &str| properties.get(OsStr::new(name)).map_or(&[][..], |value| value.as_bytes());
    let can_attach = if Flag::DisableAttachMechanism.is_on() { "00" } else { "10" };
    let mut all = vec![
        Counter::number("sun.os.hrt.frequency", Unit::Hertz, 1_000_000_000),
        Counter::number("sun.rt.createVmBeginTime", Unit::None, management::start_millis() as u64),
        Counter::text("sun.rt.javaCommand", property("sun.java.command")),
        Counter::text("sun.rt.jvmCapabilities", can_attach.as_bytes()),
        Counter::text("java.rt.vmArgs", launch.vm_arguments.join(OsStr::new(" ")).as_bytes()),
        Counter::text("java.rt.vmFlags", launch.file_flags.join(OsStr::new(" ")).as_bytes()),
        Counter::text("java.property.java.version", installation().jdk.version().as_bytes()),
    ];
    all.extend(PROPERTIES.map(|name| Counter::text(format!("java.property.{name}"), property(name))));
    for collector in Collector::ALL {
        all.push(Counter::text(format!("sun.gc.collector.{}.name", collector as usize), collector.name().as_bytes()));
    }
    all
}

/// There are always the same, in the same order. The caller need not be attached.
pub(super) fn variables() -> Vec<Counter> {
    let mut all = Vec::new();
    let mut add = |name: &str, unit, value: usize| all.push(Counter::number(name, unit, value as u64));
    let ticks = |time: Duration| time.as_nanos() as usize;
    add("sun.os.hrt.ticks", Unit::Ticks, ticks(installation().started.elapsed()));

    let census = threads::census();
    add("java.threads.started", Unit::Events, census.started as usize);
    add("java.threads.live", Unit::None, census.live);
    add("java.threads.livePeak", Unit::None, census.peak);
    add("java.threads.daemon", Unit::None, census.daemons);

    let classes = method_area::usage();
    add("java.cls.loadedClasses", Unit::Events, classes.loaded);
    add("java.cls.unloadedClasses", Unit::Events, classes.unloaded);
    add("sun.cls.loadedBytes", Unit::Bytes, classes.bytes + classes.freed_bytes);
    add("sun.cls.unloadedBytes", Unit::Bytes, classes.freed_bytes);
    add("sun.cls.time", Unit::Ticks, ticks(classes.defining));
    // No class comes from an archive.
    add("java.cls.sharedLoadedClasses", Unit::Events, 0);
    add("java.cls.sharedUnloadedClasses", Unit::Events, 0);
    add("sun.cls.sharedLoadedBytes", Unit::Bytes, 0);
    add("sun.cls.sharedUnloadedBytes", Unit::Bytes, 0);

    let compiler = vm().compiler.as_ref().map(|compiler| compiler.totals()).unwrap_or_default();
    add("java.ci.totalTime", Unit::Ticks, ticks(compiler.time));
    add("sun.ci.totalCompiles", Unit::Events, compiler.compiled as usize);
    add("sun.ci.totalBailouts", Unit::Events, compiler.failed as usize);

    let totals = heap::totals();
    for index in 0..Collector::ALL.len() {
        add(&format!("sun.gc.collector.{index}.invocations"), Unit::Events, totals.counts[index] as usize);
        add(&format!("sun.gc.collector.{index}.time"), Unit::Ticks, ticks(totals.pauses[index]));
    }
    add("sun.gc.policy.tenuringThreshold", Unit::None, 1);
    add("sun.gc.policy.maxTenuringThreshold", Unit::None, 1);

    // There is one space of survivors, and classes have no space apart from the rest.
    let (heap, metaspace) = (heap::usage(), Pool::Metaspace.usage());
    let ([new, aged, old], [eden, survivors, tenured]) = (heap.ages(), heap.capacities());
    let areas = [
        ("generation.0", new + aged, eden + survivors, heap.max),
        ("generation.0.space.0", new, eden, heap.max),
        ("generation.0.space.1", aged, survivors, heap.max),
        ("generation.0.space.2", 0, 0, 0),
        ("generation.1", old, tenured, heap.max),
        ("generation.1.space.0", old, tenured, heap.max),
        ("metaspace", metaspace.used, metaspace.used, metaspace.max.unwrap_or(metaspace.used)),
        ("compressedclassspace", 0, 0, 0),
    ];
    for (area, used, capacity, max) in areas {
        for (name, bytes) in [("used", used), ("capacity", capacity), ("minCapacity", 0), ("maxCapacity", max)] {
            add(&format!("sun.gc.{area}.{name}"), Unit::Bytes, bytes);
        }
    }

    let latest = totals.latest.into_iter().flatten().max_by_key(|summary| summary.started);
    all.push(Counter::word("sun.gc.lastCause", latest.map_or("No GC", |summary| summary.cause.name())));
    all
}
