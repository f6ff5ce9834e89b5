//! Poly1305 on eight blocks at a time, for processors with AVX-512's 52-bit multiplication. Nothing branches on a secret.
//!
//! Each lane sums every eighth block, with the key's eighth power. At the end the first lane is multiplied by that power
//! once more, the next by the seventh, and so on, and all are added up.

use std::arch::x86_64::*;

pub(super) const BATCH_BYTES: usize = 8 * 16;

/// Eight numbers modulo 2¹³⁰ - 5, in limbs of 44, 44 and 42 bits. A limb may be a bit or two too long.
type Numbers = [__m512i; 3];
const LIMB_MASK: u64 = (1 << 44) - 1;
const TOP_MASK: u64 = (1 << 42) - 1;

pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("avx512ifma")
}

/// The sum is given, and comes back, as its low 128 bits and the few above them.
#[target_feature(enable = "avx512ifma")]
pub(super) fn absorb(
    (low, top): (u128, u64),
    key: u128,
    first: &[u8; BATCH_BYTES],
    rest: &[[u8; BATCH_BYTES]],
) -> (u128, u64) {
    let [zero, one, key] = [0, 1, key].map(|number| splat(number, 0));
    let square = multiply(key, key);
    let fourth = multiply(square, square);
    let eighth = multiply(fourth, fourth);
    let mut sums = add(choose(0b1, splat(low, top), zero), blocks(first));
    for batch in rest {
        sums = add(multiply(sums, eighth), blocks(batch));
    }
    let powers = multiply(choose(0b0101_0101, square, key), choose(0b0011_0011, square, one));
    let sums = multiply(sums, multiply(powers, choose(0b0000_1111, fourth, one)));

    let [mut first, mut second, mut third] = sums.map(|limbs| _mm512_reduce_add_epi64(limbs) as u64);
    first += 5 * (third >> 42);
    second += first >> 44;
    third = (third & TOP_MASK) + (second >> 44);
    (u128::from(first & LIMB_MASK) | u128::from(second & LIMB_MASK) << 44 | u128::from(third) << 88, third >> 40)
}

#[inline]
#[target_feature(enable = "avx512ifma")]
fn word(bits: u64) -> __m512i {
    _mm512_set1_epi64(bits as i64)
}

#[inline]
#[target_feature(enable = "avx512ifma")]
fn splat(low: u128, top: u64) -> Numbers {
    [word(low as u64 & LIMB_MASK), word((low >> 44) as u64 & LIMB_MASK), word((low >> 88) as u64 + (top << 40))]
}

/// `lanes` has a bit for each that is to come from `chosen`.
#[inline]
#[target_feature(enable = "avx512ifma")]
fn choose(lanes: u8, chosen: Numbers, others: Numbers) -> Numbers {
    [0, 1, 2].map(|limb| _mm512_mask_blend_epi64(lanes, others[limb], chosen[limb]))
}

#[inline]
#[target_feature(enable = "avx512ifma")]
fn add(left: Numbers, right: Numbers) -> Numbers {
    [_mm512_add_epi64(left[0], right[0]), _mm512_add_epi64(left[1], right[1]), _mm512_add_epi64(left[2], right[2])]
}

/// A block has a one above its last byte.
#[inline]
#[target_feature(enable = "avx512ifma")]
fn blocks(batch: &[u8; BATCH_BYTES]) -> Numbers {
    // SAFETY: any bits are vectors.
    let [first, second]: [__m512i; 2] = unsafe { std::mem::transmute(*batch) };
    let low = _mm512_permutex2var_epi64(first, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), second);
    let high = _mm512_permutex2var_epi64(first, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), second);
    let middle = _mm512_or_si512(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<20>(high));
    let top = _mm512_or_si512(_mm512_srli_epi64::<24>(high), word(1 << 40));
    [_mm512_and_si512(low, word(LIMB_MASK)), _mm512_and_si512(middle, word(LIMB_MASK)), top]
}

#[inline]
#[target_feature(enable = "avx512ifma")]
fn multiply(left: Numbers, right: Numbers) -> Numbers {
    // 2¹³² is 20, so that is what the products past the last limb are worth.
    let wrapped = |limb: usize| _mm512_madd52lo_epu64(word(0), right[limb], word(20));
    // The low 52 bits of the sum of the products, and the rest.
    let column = |factors: Numbers| {
        let (mut low, mut high) = (word(0), word(0));
        for (limb, factor) in left.into_iter().zip(factors) {
            low = _mm512_madd52lo_epu64(low, limb, factor);
            high = _mm512_madd52hi_epu64(high, limb, factor);
        }
        (low, high)
    };
    let (first, first_high) = column([right[0], wrapped(2), wrapped(1)]);
    let (second, second_high) = column([right[1], right[0], wrapped(2)]);
    let (third, third_high) = column([right[2], right[1], right[0]]);

    let carry = |low, high| _mm512_add_epi64(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<8>(high));
    let second = _mm512_add_epi64(second, carry(first, first_high));
    let third = _mm512_add_epi64(third, carry(second, second_high));
    let excess = _mm512_add_epi64(_mm512_srli_epi64::<42>(third), _mm512_slli_epi64::<10>(third_high));
    let five_times_excess = _mm512_add_epi64(excess, _mm512_slli_epi64::<2>(excess));
    let first = _mm512_add_epi64(_mm512_and_si512(first, word(LIMB_MASK)), five_times_excess);
    let second = _mm512_add_epi64(_mm512_and_si512(second, word(LIMB_MASK)), _mm512_srli_epi64::<44>(first));
    [_mm512_and_si512(first, word(LIMB_MASK)), second, _mm512_and_si512(third, word(TOP_MASK))]
}
