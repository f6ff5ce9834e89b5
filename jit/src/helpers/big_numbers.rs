//! The helpers for `BigInteger`'s multiplication, in 64-bit limbs where the JDK's Java has 32-bit ones.
//!
//! # Safety
//! As for the [loops over arrays](super::array_loops).

use super::array_loops::elements;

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
    // SAFETY: as the module says.
    unsafe { write_magnitude(product, x_ints as usize + y_ints as usize, &sum) };
}

/// # Safety
/// As the module says.
unsafe fn write_magnitude(target: *mut u32, ints: usize, limbs: &[u64]) {
    for place in 0..ints {
        let int = (limbs[place / 2] >> (place % 2 * 32)) as u32;
        // SAFETY: by this function's contract.
        unsafe { target.add(ints - 1 - place).write(int) };
    }
}

/// Montgomery's product: `x * y / 2^(32 * ints)` modulo `modulus`, whose lowest limb times `inverse` is -1. `ints` is
/// even.
pub(super) unsafe extern "sysv64" fn multiply_modulo(
    product: *mut u32,
    x: *const u32,
    y: *const u32,
    modulus: *const u32,
    ints: u32,
    inverse: u64,
) {
    // SAFETY: as the module says.
    let [x, y, modulus] = [x, y, modulus].map(|start| limbs(unsafe { elements(start, ints) }));
    let y = &y[..];
    let modulus = &modulus[..y.len()];
    let mut top = 0u64;
    let sum = &mut smallvec::SmallVec::<[u64; 64]>::from_elem(0, y.len())[..];
    // Each row adds a multiple of `y`, and the multiple of the modulus that lets it drop its lowest limb.
    for &factor in &x {
        let (lowest, mut carry) = factor.carrying_mul_add(y[0], sum[0], 0);
        let multiple = lowest.wrapping_mul(inverse);
        let (_, mut other_carry) = multiple.carrying_mul_add(modulus[0], lowest, 0);
        for place in 1..y.len() {
            let limb;
            (limb, carry) = factor.carrying_mul_add(y[place], sum[place], carry);
            (sum[place - 1], other_carry) = multiple.carrying_mul_add(modulus[place], limb, other_carry);
        }
        let rest = u128::from(top) + u128::from(carry) + u128::from(other_carry);
        sum[y.len() - 1] = rest as u64;
        top = (rest >> 64) as u64;
    }
    if top > 0 || sum.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &other) in sum.iter_mut().zip(modulus) {
            (*limb, borrow) = limb.borrowing_sub(other, borrow);
        }
    }
    // SAFETY: as the module says.
    unsafe { write_magnitude(product, ints as usize, sum) };
}

/// Adds `factor` times the magnitude at `source` to the one at `target`, and gives the carry.
pub(super) unsafe extern "sysv64" fn multiply_add(target: *mut u32, source: *const u32, ints: u32, factor: u32) -> u32 {
    let mut carry = 0;
    let odd = ints as usize % 2;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_magnitudes_carry_all_the_way() {
        let x = [u32::MAX; 3];
        let y = [u32::MAX; 2];
        let mut product = [7; 5];
        // SAFETY: the lengths are the arrays'.
        unsafe { multiply(product.as_mut_ptr(), x.as_ptr(), y.as_ptr(), 3, 2) };
        assert_eq!(product, [u32::MAX, u32::MAX - 1, u32::MAX, 0, 1]);
        let mut sum = [u32::MAX; 3];
        // SAFETY: as above.
        let carry = unsafe { multiply_add(sum.as_mut_ptr(), x.as_ptr(), 3, u32::MAX) };
        assert_eq!((carry, sum), (u32::MAX, [u32::MAX, u32::MAX, 0]));
    }
}
