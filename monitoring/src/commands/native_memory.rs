//! `VM.native_memory`: the map of the process by area, and how it has changed since a baseline.
//!
//! Nothing has to be tracked for it, so what HotSpot's form calls committed is here what is resident.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use runtime::footprint::{self, Area};
use runtime::{Thread, os};

use super::{Answer, Arguments, Failure, refuse};
use crate::VmMonitoring;

/// In KiB.
#[derive(Clone, Default)]
struct Sizes {
    reserved: i64,
    resident: BTreeMap<Area, i64>,
}

#[derive(Default)]
pub(crate) struct Baseline(Mutex<Option<Sizes>>);

fn measure(thread: &Thread) -> Result<Sizes, Failure> {
    let problem = |error| Failure::Refused(format!("cannot read the mappings from /proc: {}", os::describe(&error)));
    let mut sizes = Sizes { reserved: footprint::mapped_kib().map_err(problem)? as i64, ..Sizes::default() };
    for region in footprint::regions_on_demand(thread).map_err(problem)? {
        *sizes.resident.entry(region.area).or_default() += region.resident_kib as i64;
    }
    Ok(sizes)
}

pub(super) fn report(thread: &Thread, given: &Arguments) -> Answer {
    let (now, baseline) = (measure(thread)?, &VmMonitoring::get().baseline.0);
    let before = match given.text("mode") {
        "" | "summary" | "detail" => None,
        "summary.diff" | "detail.diff" => match baseline.lock().clone() {
            None => return refuse("There is no baseline yet; `VM.native_memory baseline` takes one."),
            before => before,
        },
        "baseline" => {
            *baseline.lock() = Some(now);
            return Ok("Baseline taken\n".to_owned());
        }
        other => return refuse(format!("VM.native_memory has no mode {other}; see `help VM.native_memory`.")),
    };
    let figure = |of: &dyn Fn(&Sizes) -> i64| match &before {
        Some(before) => format!("{}KB {:+}KB", of(&now), of(&now) - of(before)),
        None => format!("{}KB", of(&now)),
    };
    let (reserved, committed) = (figure(&|it| it.reserved), figure(&|it| it.resident.values().sum()));
    let mut text = format!("Total: reserved={reserved}, committed={committed}\n\n");
    for &area in now.resident.keys() {
        let committed = figure(&|it| it.resident.get(&area).copied().unwrap_or(0));
        text += &format!("- {:>45} (committed={committed})\n", inspect::area_title(area));
    }
    Ok(text)
}
