//! `jdk.internal.perf.Perf`: the JDK's own counters, and reading those of another process, as its tools do.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use memmap2::{MmapOptions, MmapRaw};
use natives::natives;
use natives::state::installation;
use parking_lot::Mutex;
use runtime::{JavaResult, JavaValue, Kind, Object, Rooted, Thread, heap, known, os, strings};

use super::FOLDER_PREFIX;
use super::format::Counter;
use crate::VmMonitoring;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// The files that Java code has buffers over. Like a mapping, this is the process's.
static MAPPED: Mutex<Vec<MmapRaw>> = Mutex::new(Vec::new());

known! {
    BYTE_BUFFER = "java/nio/ByteBuffer" {
        method WRAP = "wrap" "([B)Ljava/nio/ByteBuffer;";
    }
    BUFFER = "java/nio/Buffer" {
        field ADDRESS: i64 = "address";
    }
}

natives! {
    "jdk/internal/perf/Perf" {
        "registerNatives" "()V" => || (),
        "createLong" "(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => long_counter,
        "createByteArray" "(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;" => byte_counter,
        "highResCounter" "()J" => || installation().started.elapsed().as_nanos() as i64,
        "highResFrequency" "()J" => || NANOS_PER_SECOND,
        "detach" "(Ljava/nio/ByteBuffer;)V" =>
            |_: &Object, buffer: &Object| MAPPED.lock().retain(|mapping| mapping.as_ptr().addr() as i64 != ADDRESS.get(buffer)),
    }
    "jdk/internal/perf/Perf" [17] {
        "attach" "(Ljava/lang/String;II)Ljava/nio/ByteBuffer;" =>
            |thread: &Thread, _: &Object, _user: Option<&Object>, process: i32| attach(thread, process),
    }
    "jdk/internal/perf/Perf" [21..] {
        "attach0" "(I)Ljava/nio/ByteBuffer;" => |thread: &Thread, _: &Object, process: i32| attach(thread, process),
    }
}

/// It stays private to the process.
fn long_counter(
    thread: &Thread,
    _: &Object,
    _name: &Object,
    _variability: i32,
    _units: i32,
    value: i64,
) -> JavaResult<JavaValue> {
    WRAP.call(thread, &[heap::new_byte_array(thread, &value.to_ne_bytes())?.into()])
}

/// The JDK never changes one, so tools get a copy.
fn byte_counter(
    thread: &Thread,
    _: &Object,
    name: &Object,
    _: i32,
    _: i32,
    value: &Object,
    size: i32,
) -> JavaResult<JavaValue> {
    let counter = Counter::text(strings::to_rust(name), value.bytes());
    thread.blocking(|| VmMonitoring::get().counters.add(counter));
    let array = heap::new_primitive_array(thread, Kind::Byte, size)?;
    array.write_bytes(0, &value.bytes()[..value.length().min(array.length())]);
    WRAP.call(thread, &[array.into()])
}

/// Zero is this process.
fn attach(thread: &Thread, process: i32) -> JavaResult<Rooted> {
    let refuse = |reason: &str| thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, reason);
    let process = if process == 0 { std::process::id() as i32 } else { process };
    let path = thread.blocking(|| file_of(process)).ok_or_else(|| refuse("Process not found"))?;
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW).open(path);
    // The mapping is private, since the buffer can be written to. Pages that it has not written to follow the file.
    // SAFETY: only Java code reads it, which gets an error if the file is cut short.
    let mapping = file.and_then(|file| unsafe { MmapOptions::new().map_copy(&file) }).map(MmapRaw::from);
    let mapping = mapping.map_err(|error| refuse(&os::describe(&error)))?;
    let size = i32::try_from(mapping.len()).ok().filter(|&size| size > 0).ok_or_else(|| refuse("Invalid size"))?;
    let buffer = natives::jni::direct_buffer(thread, mapping.as_ptr().expose_provenance() as i64, size)?;
    MAPPED.lock().push(mapping);
    Ok(buffer)
}

/// A process in a container has a `/tmp` and an id of its own.
fn file_of(process: i32) -> Option<PathBuf> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let inner_id =
        status.lines().find(|line| line.starts_with("NSpid:")).and_then(|line| line.split_whitespace().last());
    let places =
        [(format!("/proc/{process}/root/tmp"), inner_id?.to_owned()), ("/tmp".to_owned(), process.to_string())];
    places.iter().find_map(|(temporary, name)| newest_file(Path::new(temporary), name))
}

/// Any user's, in a folder that no other could have put it in.
fn newest_file(temporary: &Path, name: &str) -> Option<PathBuf> {
    let folders = fs::read_dir(temporary).ok()?.flatten().filter(|entry| {
        let is_private = || entry.metadata().is_ok_and(|found| found.is_dir() && found.mode() & 0o022 == 0);
        entry.file_name().as_bytes().starts_with(FOLDER_PREFIX.as_bytes()) && is_private()
    });
    let files = folders.map(|folder| folder.path().join(name));
    let dated = files.filter_map(|file| Some((file.symlink_metadata().ok().filter(|it| it.is_file())?.ctime(), file)));
    dated.max().map(|(_, file)| file)
}
