//! The helpers for ChaCha20 and its authenticator, Poly1305 (RFC 8439). Neither branches on a secret.
//!
//! # Safety
//! As for [`array_loops`](super::array_loops).

use chacha20::cipher::array::Array;
use chacha20::cipher::{KeyIvInit, StreamCipherCore};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, R20};

use super::array_loops::elements;
use super::{wide_ciphers, wide_poly1305};

const STREAM_BLOCKS: usize = 16;

/// Writes the key stream from the state's counter on, and gives its length. It stops where the counter wraps around.
pub(super) unsafe extern "sysv64" fn chacha20(stream: &mut [[u8; 64]; STREAM_BLOCKS], state: &[u32; 16]) -> u32 {
    let count = STREAM_BLOCKS.min((u32::MAX - state[12]) as usize + 1);
    if count == STREAM_BLOCKS && wide_ciphers::are_supported() {
        // SAFETY: the processor has the instructions.
        unsafe { wide_ciphers::chacha20(stream, state) };
        return size_of_val(stream) as u32;
    }
    let bytes = state.map(u32::to_le_bytes);
    let (key, counter, nonce) = (bytes[4..12].as_flattened(), state[12], bytes[13..].as_flattened());
    let mut cipher = ChaChaCore::<R20, Ietf>::new_from_slices(key, nonce).expect("those are the sizes");
    cipher.set_block_pos(counter);
    let blocks = &mut stream[..count];
    cipher.write_keystream_blocks(Array::cast_slice_from_core_mut(blocks));
    size_of_val(blocks) as u32
}

/// The JDK's form of a number modulo 2¹³⁰ - 5: the sum of each limb times 2²⁶ to the power of its place. A limb may be
/// negative, or a bit or two too long.
type Limbs = [i64; 5];

const LIMB_BITS: usize = 26;
const LIMB_MASK: i64 = (1 << LIMB_BITS) - 1;
const MODULUS: Limbs = [LIMB_MASK - 4, LIMB_MASK, LIMB_MASK, LIMB_MASK, LIMB_MASK];

/// For each whole block among `count` bytes, `sum = (sum + block) * key`. No crate can start from a given sum.
pub(super) unsafe extern "sysv64" fn poly1305(sum: &mut Limbs, key: &Limbs, start: *const u8, count: u32) {
    // The key is below 2¹²⁴, and the two lowest bits of its upper word are zero.
    let key = low_bits(key);
    let (key_low, key_high) = (key & u128::from(u64::MAX), key >> 64);
    // 2¹³⁰ is 5, so `key_high` times 2¹²⁸ is this.
    let key_wrapped = u128::from((key_high + (key_high >> 2)) as u64);
    let (mut low, mut top) = unpack(*sum);
    // SAFETY: as the module says.
    let mut bytes = unsafe { elements(start, count) };
    if let ([first, others @ ..], rest) = bytes.as_chunks()
        && !others.is_empty()
        && wide_poly1305::is_supported()
    {
        // SAFETY: the processor has the instructions.
        (low, top) = unsafe { wide_poly1305::absorb((low, top), key, first, others) };
        bytes = rest;
    }
    for block in bytes.as_chunks::<16>().0 {
        let (added, carry) = low.overflowing_add(u128::from_le_bytes(*block));
        // A block has a one above its last byte.
        let words = [added as u64, (added >> 64) as u64, top + u64::from(carry) + 1];
        let first = u128::from(words[0]) * key_low + u128::from(words[1]) * key_wrapped;
        let second = u128::from(words[0]) * key_high
            + u128::from(words[1]) * key_low
            + u128::from(words[2] * key_wrapped as u64)
            + (first >> 64);
        let third = words[2] * key_low as u64 + (second >> 64) as u64;
        let five_times_excess = u128::from(third & !3) + u128::from(third >> 2);
        let (reduced, carry) = (second << 64 | u128::from(first as u64)).overflowing_add(five_times_excess);
        low = reduced;
        top = (third & 3) + u64::from(carry);
    }
    *sum = std::array::from_fn(|place| (low >> (place * LIMB_BITS)) as i64 & LIMB_MASK);
    sum[4] += (top << (128 - 4 * LIMB_BITS)) as i64;
}

/// The number modulo 2¹²⁸.
fn low_bits(limbs: &Limbs) -> u128 {
    limbs.iter().rev().fold(0, |bits: u128, &limb| (bits << LIMB_BITS).wrapping_add(limb as u128))
}

/// An equivalent number that is neither negative nor much over 2¹³⁰: its low 128 bits, and the rest.
fn unpack(mut limbs: Limbs) -> (u128, u64) {
    for (limb, modulus) in limbs.iter_mut().zip(MODULUS) {
        *limb += 8 * modulus;
    }
    limbs[0] += 5 * (limbs[4] >> LIMB_BITS);
    limbs[4] &= LIMB_MASK;
    for place in 0..4 {
        limbs[place + 1] += limbs[place] >> LIMB_BITS;
        limbs[place] &= LIMB_MASK;
    }
    (low_bits(&limbs), limbs[4] as u64 >> (128 - 4 * LIMB_BITS))
}
