//! What a tool that has attached can ask for. Most of it is also a [command](crate::commands) of `jcmd`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use runtime::flags::{Flag, Origin};
use runtime::heap::DumpOptions;
use runtime::{Thread, vm};

use crate::commands::{self, Failure, agents, heap, machine};
use crate::threads::dump;

/// The error is for the tool's user.
pub(super) fn perform(thread: &Thread, operation: &[u8], arguments: &[Vec<u8>; 3]) -> Result<Vec<u8>, String> {
    let [first, second, third] = arguments.each_ref().map(|bytes| OsStr::from_bytes(bytes));
    let text = first.to_string_lossy();
    let answer = match operation {
        b"properties" => machine::serialized(thread, &machine::SYSTEM_PROPERTIES),
        b"agentProperties" => machine::serialized(thread, &machine::AGENT_PROPERTIES),
        b"load" => agents::load(thread, first, second == "true", third),
        b"datadump" => agents::request_data_dump(thread),
        b"threaddump" => Ok(dump::text(thread, text.contains('l'))),
        b"inspectheap" => inspect_heap(thread, first != "-all", second),
        b"dumpheap" => heap::gzip_level(&third.to_string_lossy()).map(|gzip_level| {
            heap::dump(thread, first, DumpOptions { live_only: second != "-all", gzip_level, replaces: false })
        }),
        b"printflag" => Ok(match Flag::named(&text) {
            Some(flag) => vm().flags.as_option(flag) + "\n",
            None => format!("no such flag '{text}'\n"),
        }),
        b"setflag" => {
            crate::flags::set(&text, second, Origin::Attach).map(|()| String::new()).map_err(Failure::Refused)
        }
        b"jcmd" => commands::run(thread, &text),
        // A newer tool asks for the protocol's version first, and takes these very words to mean the first.
        _ => return Err(format!("Operation {} not recognized!", String::from_utf8_lossy(operation))),
    };
    answer.map(String::into_bytes).map_err(|failure| failure.describe(thread))
}

fn inspect_heap(thread: &Thread, live_only: bool, file: &OsStr) -> Result<String, Failure> {
    let histogram = heap::histogram(thread, live_only);
    if file.is_empty() {
        return Ok(histogram);
    }
    let written = thread.blocking(|| std::fs::write(file, histogram));
    written.map_err(|error| Failure::Refused(format!("cannot write {file:?}: {}", runtime::os::describe(&error))))?;
    Ok(format!("Heap inspection file created: {}\n", file.display()))
}
