//! The helpers that loop over arrays, where wider registers or words beat the JDK's Java.
//!
//! # Safety
//! Each takes addresses that compiled code has checked to have as many elements of an array after them as it is told.
//! A Java thread that writes those meanwhile makes the result unspecified, and nothing's safety rests on that.

use std::slice;

/// # Safety
/// As the module says.
pub(super) unsafe fn elements<'a, T>(start: *const T, count: u32) -> &'a [T] {
    // SAFETY: by this function's contract.
    unsafe { slice::from_raw_parts(start, count as usize) }
}

pub(super) unsafe extern "sysv64" fn move_bytes(target: *mut u8, source: *const u8, count: usize) {
    // SAFETY: as the module says.
    unsafe {
        // Most copies are short, and `memmove` would take longer to reach than they take.
        match count {
            16..=32 => move_ends::<u128>(target, source, count),
            8..16 => move_ends::<u64>(target, source, count),
            _ => std::ptr::copy(source, target, count),
        }
    }
}

/// # Safety
/// Both have `count` bytes, which are those of one to two `T`s.
#[inline(always)]
unsafe fn move_ends<T>(target: *mut u8, source: *const u8, count: usize) {
    let last = count - size_of::<T>();
    // SAFETY: by this function's contract.
    unsafe {
        let (start, end) = (source.cast::<T>().read_unaligned(), source.add(last).cast::<T>().read_unaligned());
        target.cast::<T>().write_unaligned(start);
        target.add(last).cast::<T>().write_unaligned(end);
    }
}

/// The copy is short, so `memmove` tears no reference: see `runtime::heap::copy_elements`.
pub(super) unsafe extern "sysv64" fn move_references(target: *mut u8, source: *const u8, bytes: usize) {
    // SAFETY: as the module says, and the target can hold all that the source can.
    unsafe {
        std::ptr::copy(source, target, bytes);
        gc::write_barrier_range(target.addr(), bytes);
    }
}

pub(super) unsafe extern "sysv64" fn has_negatives(start: *const u8, count: u32) -> u32 {
    // SAFETY: as the module says.
    (!unsafe { elements(start, count) }.is_ascii()).into()
}

/// How many elements are equal before the first that differ. Whole runs are compared in vector registers.
#[inline]
fn common_prefix<T: Copy + Eq>(first: &[T], second: &[T]) -> usize {
    let runs = first.as_chunks::<32>().0.iter().zip(second.as_chunks::<32>().0);
    let equal = 32 * runs.take_while(|(a, b)| a.iter().zip(*b).fold(true, |same, (a, b)| same & (a == b))).count();
    equal + first[equal..].iter().zip(&second[equal..]).take_while(|(a, b)| a == b).count()
}

/// The index of the first elements that differ, which take `1 << shift` bytes each, or else -1.
pub(super) unsafe extern "sysv64" fn mismatch(first: *const u8, second: *const u8, count: u32, shift: u32) -> i32 {
    let bytes = (count as usize) << shift;
    // SAFETY: the JDK has checked the ranges, as it must for `Unsafe`.
    let equal = unsafe { common_prefix(slice::from_raw_parts(first, bytes), slice::from_raw_parts(second, bytes)) };
    if equal < bytes { (equal >> shift) as i32 } else { -1 }
}

/// Like [`compare_bytes`].
pub(super) unsafe extern "sysv64" fn compare_chars(first: *const u16, second: *const u16, count: u32, tie: i32) -> i32 {
    // SAFETY: as the module says.
    let (first, second) = unsafe { (elements(first, count), elements(second, count)) };
    let at = common_prefix(first, second);
    first.get(at).map_or(tie, |&char| i32::from(char) - i32::from(second[at]))
}

pub(super) unsafe extern "sysv64" fn find_char(start: *const u16, count: u32, wanted: i32, origin: i32) -> i32 {
    // SAFETY: as the module says.
    let chars = unsafe { elements(start, count) };
    let wanted = wanted as u16;
    let lacks = |run: &&[u16; 16]| run.iter().fold(true, |lacks, &char| lacks & (char != wanted));
    let passed = 16 * chars.as_chunks().0.iter().take_while(lacks).count();
    chars[passed..].iter().position(|&char| char == wanted).map_or(-1, |index| origin + (passed + index) as i32)
}

/// The difference between the first bytes that differ, or else `tie`.
pub(super) unsafe extern "sysv64" fn compare_bytes(first: *const u8, second: *const u8, count: u32, tie: i32) -> i32 {
    if count >= 64 {
        // SAFETY: as the module says.
        let (first, second) = unsafe { (elements(first, count), elements(second, count)) };
        let at = common_prefix(first, second);
        return first.get(at).map_or(tie, |&byte| i32::from(byte) - i32::from(second[at]));
    }
    // Strings that are ordered mostly differ early, which `memcmp` is slow to say. An array ends on a word.
    for offset in (0..count as usize).step_by(size_of::<u64>()) {
        // SAFETY: as the module says; both start at the first element, which is aligned.
        let [a, b] = [first, second].map(|start| unsafe { start.add(offset).cast::<u64>().read() });
        if a != b {
            let place = (a ^ b).trailing_zeros() as usize / 8;
            let difference = i32::from(a.to_le_bytes()[place]) - i32::from(b.to_le_bytes()[place]);
            return if offset + place < count as usize { difference } else { tie };
        }
    }
    tie
}

pub(super) unsafe extern "sysv64" fn find_byte(start: *const u8, count: u32, wanted: i32, origin: i32) -> i32 {
    // SAFETY: as the module says.
    memchr::memchr(wanted as u8, unsafe { elements(start, count) }).map_or(-1, |index| origin + index as i32)
}

pub(super) unsafe extern "sysv64" fn find_bytes(
    start: *const u8,
    wanted: *const u8,
    count: u32,
    length: u32,
    origin: i32,
) -> i32 {
    // SAFETY: as the module says.
    let found = unsafe { memchr::memmem::find(elements(start, count), elements(wanted, length)) };
    found.map_or(-1, |index| origin + index as i32)
}

pub(super) unsafe extern "sysv64" fn inflate(target: *mut u16, source: *const u8, count: u32) {
    for index in 0..count as usize {
        // SAFETY: as the module says.
        unsafe { target.add(index).write(source.add(index).read().into()) };
    }
}

/// Copies the `char`s before the first that is above `highest`, and says how many there were.
pub(super) unsafe extern "sysv64" fn compress(target: *mut u8, source: *const u16, count: u32, highest: u32) -> u32 {
    // SAFETY: as the module says.
    let chars = unsafe { elements(source, count) };
    let fits = |char: u16| u32::from(char) <= highest;
    let all_fit = fits(chars.iter().fold(0, |bits, char| bits | char));
    let copied = if all_fit { chars.len() } else { chars.iter().take_while(|&&char| fits(char)).count() };
    for index in 0..copied {
        // SAFETY: as the module says.
        unsafe { target.add(index).write(source.add(index).read() as u8) };
    }
    copied as u32
}
