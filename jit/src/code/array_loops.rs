//! The helpers that loop over arrays, where wider registers or words beat the JDK's Java.
//!
//! # Safety
//! Each takes addresses that compiled code has checked to have as many elements of an array after them as it is told.
//! A Java thread that writes those meanwhile makes the result unspecified, and nothing's safety rests on that.

use std::slice;

/// # Safety
/// As the module says.
unsafe fn elements<'a, T>(start: *const T, count: u32) -> &'a [T] {
    // SAFETY: by this function's contract.
    unsafe { slice::from_raw_parts(start, count as usize) }
}

pub(super) unsafe extern "sysv64" fn move_bytes(target: *mut u8, source: *const u8, count: usize) {
    // SAFETY: as the module says.
    unsafe { std::ptr::copy(source, target, count) }
}

pub(super) unsafe extern "sysv64" fn has_negatives(start: *const u8, count: u32) -> u32 {
    // SAFETY: as the module says.
    (!unsafe { elements(start, count) }.is_ascii()).into()
}

/// The difference between the first bytes that differ, or else `tie`.
pub(super) unsafe extern "sysv64" fn compare_bytes(first: *const u8, second: *const u8, count: u32, tie: i32) -> i32 {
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
    // SAFETY: as the module says.
    (0..count as usize).for_each(|index| unsafe { target.add(index).write(source.add(index).read().into()) });
}

/// Copies the `char`s before the first that is above `highest`, and says how many there were.
pub(super) unsafe extern "sysv64" fn compress(target: *mut u8, source: *const u16, count: u32, highest: u32) -> u32 {
    // SAFETY: as the module says.
    let chars = unsafe { elements(source, count) };
    let fits = |char: u16| u32::from(char) <= highest;
    let all_fit = fits(chars.iter().fold(0, |bits, char| bits | char));
    let copied = if all_fit { chars.len() } else { chars.iter().take_while(|&&char| fits(char)).count() };
    // SAFETY: as the module says.
    (0..copied).for_each(|index| unsafe { target.add(index).write(source.add(index).read() as u8) });
    copied as u32
}

/// The 64-bit limbs, lowest first, of a `BigInteger`'s magnitude, whose highest `int` is first.
fn limbs(magnitude: &[u32]) -> smallvec::SmallVec<[u64; 64]> {
    magnitude.rchunks(2).map(|ints| ints.iter().fold(0, |limb, &int| limb << 32 | u64::from(int))).collect()
}

/// `product` has as many `int`s as both factors.
pub(super) unsafe extern "sysv64" fn multiply(
    product: *mut u32,
    x: *const u32,
    y: *const u32,
    x_ints: u32,
    y_ints: u32,
) {
    // SAFETY: as the module says.
    let (x, y) = unsafe { (limbs(elements(x, x_ints)), limbs(elements(y, y_ints))) };
    let (short, long) = if x.len() < y.len() { (x, y) } else { (y, x) };
    let mut sum = smallvec::SmallVec::<[u64; 128]>::from_elem(0, short.len() + long.len());
    for (row, &factor) in short.iter().enumerate() {
        let mut carry = 0;
        for (limb, &other) in sum[row..].iter_mut().zip(&long) {
            (*limb, carry) = factor.carrying_mul_add(other, *limb, carry);
        }
        sum[row + long.len()] = carry;
    }
    let ints = x_ints as usize + y_ints as usize;
    // SAFETY: as the module says.
    (0..ints)
        .for_each(|place| unsafe { product.add(ints - 1 - place).write((sum[place / 2] >> (place % 2 * 32)) as u32) });
}

/// Adds `factor` times the magnitude at `source` to the one at `target`, and gives the carry.
pub(super) unsafe extern "sysv64" fn multiply_add(target: *mut u32, source: *const u32, ints: u32, factor: u32) -> u32 {
    let (mut carry, odd) = (0, ints as usize % 2);
    // SAFETY: as the module says. Two `int`s make a limb once they are swapped.
    unsafe {
        for place in (0..ints as usize / 2).rev().map(|limb| odd + 2 * limb) {
            let [old, other] = [target.cast_const(), source]
                .map(|start| start.add(place).cast::<u64>().read_unaligned().rotate_left(32));
            let sum;
            (sum, carry) = other.carrying_mul_add(factor.into(), old, carry);
            target.add(place).cast::<u64>().write_unaligned(sum.rotate_left(32));
        }
        if odd == 1 {
            let (sum, carry) = source.read().carrying_mul_add(factor, target.read(), carry as u32);
            target.write(sum);
            return carry;
        }
    }
    carry as u32
}

pub(super) unsafe extern "sysv64" fn sha256(state: &mut [u32; 8], block: &[u8; 64]) {
    sha2::block_api::compress256(state, slice::from_ref(block));
}

pub(super) unsafe extern "sysv64" fn sha512(state: &mut [u64; 8], block: &[u8; 128]) {
    sha2::block_api::compress512(state, slice::from_ref(block));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_magnitudes_carry_all_the_way() {
        let (x, y, mut product) = ([u32::MAX; 3], [u32::MAX; 2], [7; 5]);
        // SAFETY: the lengths are the arrays'.
        unsafe { multiply(product.as_mut_ptr(), x.as_ptr(), y.as_ptr(), 3, 2) };
        assert_eq!(product, [u32::MAX, u32::MAX - 1, u32::MAX, 0, 1]);
        let mut sum = [u32::MAX; 3];
        // SAFETY: as above.
        let carry = unsafe { multiply_add(sum.as_mut_ptr(), x.as_ptr(), 3, u32::MAX) };
        assert_eq!((carry, sum), (u32::MAX, [u32::MAX, u32::MAX, 0]));
    }
}
