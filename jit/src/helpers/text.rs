//! The helpers that hash strings and arrays, and that search a string of `char`s for another.
//!
//! # Safety
//! As for [`array_loops`](super::array_loops), and the processor has AVX2.

use std::arch::x86_64::*;

use super::array_loops::elements;

/// For each element, `hash = 31 * hash + element`, in so many `LANES` for as long as there are enough. Gives the rest.
///
/// Lane 0 sums elements 0, `LANES`, 2 `LANES` and so on, and is weighted once at the end.
#[inline(always)]
fn hash_in_lanes<'a, T: Copy + Into<i32>, const LANES: usize>(hash: &mut i32, elements: &'a [T]) -> &'a [T] {
    let (runs, rest) = elements.as_chunks::<LANES>();
    if runs.is_empty() {
        return rest;
    }
    let stride = 31i32.wrapping_pow(LANES as u32);
    let mut sums = [0i32; LANES];
    for run in runs {
        *hash = hash.wrapping_mul(stride);
        for (sum, &element) in sums.iter_mut().zip(run) {
            *sum = sum.wrapping_mul(stride).wrapping_add(element.into());
        }
    }
    for (sum, weight) in sums.into_iter().zip(const { weights::<LANES>() }) {
        *hash = hash.wrapping_add(sum.wrapping_mul(weight));
    }
    rest
}

/// The powers of 31, down to 1.
const fn weights<const LANES: usize>() -> [i32; LANES] {
    let mut weights = [1i32; LANES];
    let mut lane = LANES - 1;
    while lane > 0 {
        weights[lane - 1] = weights[lane].wrapping_mul(31);
        lane -= 1;
    }
    weights
}

macro_rules! define_hashes {
    ($($name:ident: $element:ty;)*) => {$(
        #[target_feature(enable = "avx2")]
        pub(super) unsafe extern "sysv64" fn $name(start: *const $element, count: u32, mut hash: i32) -> i32 {
            // SAFETY: as the module says.
            let rest = hash_in_lanes::<_, 32>(&mut hash, unsafe { elements(start, count) });
            let rest = hash_in_lanes::<_, 8>(&mut hash, rest);
            rest.iter().fold(hash, |hash, &element| hash.wrapping_mul(31).wrapping_add(element.into()))
        }
    )*};
}

define_hashes! {
    hash_latin1: u8;
    hash_bytes: i8;
    hash_chars: u16;
    hash_ints: i32;
}

/// Where `wanted`, which is not empty, first stands in `text`. Only the places that have its first and its last `char`
/// are compared, and those are found 16 at a time.
#[inline]
#[target_feature(enable = "avx2")]
fn find<T: Copy + Into<u16>>(text: &[u16], wanted: &[T]) -> Option<usize> {
    const LANES: usize = 16;
    let last = wanted.len().checked_sub(1)?;
    let places = text.len().checked_sub(last)?;
    let is_at = |place: usize| text[place..].iter().zip(wanted).all(|(&char, &other)| char == other.into());
    let agree = |run: &[u16; LANES], char: T| {
        // SAFETY: a run is a vector.
        _mm256_cmpeq_epi16(unsafe { _mm256_loadu_si256(run.as_ptr().cast()) }, _mm256_set1_epi16(char.into() as i16))
    };
    let mut passed = 0;
    for (starts, ends) in text[..places].as_chunks().0.iter().zip(text[last..].as_chunks().0) {
        let both = _mm256_and_si256(agree(starts, wanted[0]), agree(ends, wanted[last]));
        // The mask has two bits for each lane.
        let mut candidates = _mm256_movemask_epi8(both) as u32 & 0x5555_5555;
        while candidates != 0 {
            let place = passed + candidates.trailing_zeros() as usize / 2;
            if is_at(place) {
                return Some(place);
            }
            candidates &= candidates - 1;
        }
        passed += LANES;
    }
    (passed..places).find(|&place| is_at(place))
}

macro_rules! define_searches {
    ($($name:ident: $wanted:ty;)*) => {$(
        /// The last argument is the most work that it can take, and is only for [`in_bulk`](super::in_bulk)'s sake.
        #[target_feature(enable = "avx2")]
        pub(super) unsafe extern "sysv64" fn $name(
            start: *const u16,
            wanted: *const $wanted,
            count: u32,
            length: u32,
            origin: i32,
            _: u64,
        ) -> i32 {
            // SAFETY: as the module says.
            let found = unsafe { find(elements(start, count), elements(wanted, length)) };
            found.map_or(-1, |index| origin + index as i32)
        }
    )*};
}

define_searches! {
    find_chars: u16;
    find_narrow_chars: u8;
}
