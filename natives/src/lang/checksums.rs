//! `CRC32` and `Adler32`. libzip's use no vector instructions, and take several times as long.

use runtime::{JavaResult, Object, Thread, known};
use zlib_rs::adler32::adler32;
use zlib_rs::crc32::crc32;

natives! {
    "java/util/zip/CRC32" {
        "updateBytes0" "(I[BII)I" =>
            |thread: &Thread, sum: i32, array: &Object, start: i32, count: i32| update(thread, crc32, sum, array, start, count),
        "updateByteBuffer0" "(IJII)I" =>
            |thread: &Thread, sum: i32, address: i64, start: i32, count: i32| update_direct(thread, crc32, sum, address, start, count),
    }
    "java/util/zip/Adler32" {
        "updateBytes" "(I[BII)I" =>
            |thread: &Thread, sum: i32, array: &Object, start: i32, count: i32| update(thread, adler32, sum, array, start, count),
        "updateByteBuffer" "(IJII)I" =>
            |thread: &Thread, sum: i32, address: i64, start: i32, count: i32| update_direct(thread, adler32, sum, address, start, count),
    }
}

fn update(
    thread: &Thread,
    add: fn(u32, &[u8]) -> u32,
    sum: i32,
    array: &Object,
    start: i32,
    count: i32,
) -> JavaResult<i32> {
    let bytes = array.bytes().get(start as usize..).and_then(|rest| rest.get(..count as usize));
    let bytes = bytes.ok_or_else(|| thread.throw_plain(&known::ARRAY_INDEX_EXCEPTION))?;
    Ok(thread.in_bulk(bytes.len(), || add(sum as u32, bytes)) as i32)
}

fn update_direct(
    thread: &Thread,
    add: fn(u32, &[u8]) -> u32,
    sum: i32,
    address: i64,
    start: i32,
    count: i32,
) -> JavaResult<i32> {
    let first = (address + i64::from(start)) as *const u8;
    let count = count as usize;
    // SAFETY: the JDK passes what remains of a direct buffer, and a checksum can be abandoned.
    unsafe { thread.access_in_bulk(count, || add(sum as u32, std::slice::from_raw_parts(first, count)) as i32) }
}
