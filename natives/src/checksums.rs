//! `CRC32` and `Adler32` over arrays. libzip's use no vector instructions, and take several times as long.

use runtime::{JavaResult, Object, Thread, known};
use zlib_rs::adler32::adler32;
use zlib_rs::crc32::crc32;

natives! {
    "java/util/zip/CRC32" {
        "updateBytes0" "(I[BII)I" =>
            |thread: &Thread, sum: i32, array: Object, start: i32, count: i32| update(thread, crc32, sum, array, start, count),
    }
    "java/util/zip/Adler32" {
        "updateBytes" "(I[BII)I" =>
            |thread: &Thread, sum: i32, array: Object, start: i32, count: i32| update(thread, adler32, sum, array, start, count),
    }
}

fn update(
    thread: &Thread,
    add: fn(u32, &[u8]) -> u32,
    sum: i32,
    array: Object,
    start: i32,
    count: i32,
) -> JavaResult<i32> {
    let bytes = array.bytes().get(start as usize..).and_then(|rest| rest.get(..count as usize));
    let bytes = bytes.ok_or_else(|| thread.throw_plain(&known::ARRAY_INDEX_EXCEPTION))?;
    Ok(add(sum as u32, bytes) as i32)
}
