//! The bulk of a message under TLS's two ciphers, four blocks to a register, for processors that have AVX-512.
//!
//! The crates use such registers only when the whole program is built for them. Nothing here branches on a secret.

use std::arch::x86_64::*;
use std::mem::transmute;

/// Four blocks of 16 bytes.
type Quad = __m512i;
/// What goes through each step together, since a step takes several cycles.
pub(super) type Batch = [Quad; 4];
pub(super) const BATCH_BLOCKS: u64 = 16;

pub(super) fn are_supported() -> bool {
    is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("vaes") && is_x86_feature_detected!("vpclmulqdq")
}

#[inline]
fn quad_of(blocks: [u128; 4]) -> Quad {
    // SAFETY: any bits are a vector.
    unsafe { transmute(blocks) }
}

#[inline]
fn blocks_of(quad: Quad) -> [u128; 4] {
    // SAFETY: any bits are numbers.
    unsafe { transmute(quad) }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn reverse_blocks(quad: Quad) -> Quad {
    _mm512_shuffle_epi8(quad, quad_of([0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f; 4]))
}

/// Adds AES's key stream from the counter `first` on, whose low 64 bits do not wrap around within the batch.
#[inline]
#[target_feature(enable = "avx512bw,vaes")]
pub(super) fn add_aes_stream(keys: &[__m128i], first: u128, mut batch: Batch) -> Batch {
    let [first_key, middle_keys @ .., last_key] = keys else { unreachable!("AES has several rounds") };
    let first = _mm512_broadcast_i32x4(_mm_set_epi64x((first >> 64) as i64, first as i64));
    let mut stream = batch;
    for (quad, ahead) in stream.iter_mut().zip([0, 4, 8, 12]) {
        let counters = _mm512_add_epi64(first, quad_of([ahead, ahead + 1, ahead + 2, ahead + 3]));
        *quad = _mm512_xor_si512(reverse_blocks(counters), _mm512_broadcast_i32x4(*first_key));
    }
    for &key in middle_keys {
        for quad in &mut stream {
            *quad = _mm512_aesenc_epi128(*quad, _mm512_broadcast_i32x4(key));
        }
    }
    for (text, quad) in batch.iter_mut().zip(stream) {
        *text = _mm512_xor_si512(*text, _mm512_aesenclast_epi128(quad, _mm512_broadcast_i32x4(*last_key)));
    }
    batch
}

/// POLYVAL's modulus without its highest term. GHASH is POLYVAL with each block reversed (RFC 8452, appendix A).
const MODULUS: u128 = 0xc2 << 120 | 1;

/// The sums of the products of the pairs, block by block, under one Montgomery reduction.
#[inline]
#[target_feature(enable = "avx512bw,vpclmulqdq")]
fn sum_of_products<const COUNT: usize>(left: [Quad; COUNT], right: [Quad; COUNT]) -> Quad {
    let [mut low, mut middle, mut high] = [_mm512_setzero_si512(); 3];
    for (left, right) in left.into_iter().zip(right) {
        low = _mm512_xor_si512(low, _mm512_clmulepi64_epi128::<0x00>(left, right));
        middle = _mm512_xor_si512(middle, _mm512_clmulepi64_epi128::<0x01>(left, right));
        middle = _mm512_xor_si512(middle, _mm512_clmulepi64_epi128::<0x10>(left, right));
        high = _mm512_xor_si512(high, _mm512_clmulepi64_epi128::<0x11>(left, right));
    }
    let fold = |lower: Quad, upper: Quad| {
        let multiple = _mm512_clmulepi64_epi128::<0x10>(lower, quad_of([MODULUS; 4]));
        _mm512_xor_si512(_mm512_xor_si512(upper, multiple), _mm512_shuffle_epi32::<_MM_PERM_BADC>(lower))
    };
    fold(fold(low, middle), high)
}

/// The first block of a batch is multiplied by the key's 16th power, and the last by the key.
#[target_feature(enable = "avx512bw,vpclmulqdq")]
pub(super) fn ghash(mut state: u128, key: u128, batches: &[[u8; size_of::<Batch>()]]) -> u128 {
    let key = key << 1 ^ MODULUS & (key >> 127).wrapping_neg();
    let multiply = |left: [u128; 4], right: [u128; 4]| blocks_of(sum_of_products([quad_of(left)], [quad_of(right)]));
    let [square, ..] = multiply([key; 4], [key; 4]);
    let [fourth, cube, ..] = multiply([square; 4], [square, key, 0, 0]);
    let mut powers = [quad_of([fourth, cube, square, key]); 4];
    for place in (0..3).rev() {
        powers[place] = sum_of_products([powers[place + 1]], [quad_of([fourth; 4])]);
    }
    for &bytes in batches {
        // SAFETY: any bits are vectors.
        let mut batch: Batch = unsafe { transmute(bytes) };
        for quad in &mut batch {
            *quad = reverse_blocks(*quad);
        }
        batch[0] = _mm512_xor_si512(batch[0], quad_of([state, 0, 0, 0]));
        let [first, second, third, last] = blocks_of(sum_of_products(batch, powers));
        state = first ^ second ^ third ^ last;
    }
    state
}

/// Sixteen blocks of ChaCha20's key stream (RFC 8439). A register has one row of the state, for each of four blocks.
#[target_feature(enable = "avx512bw")]
pub(super) fn chacha20(stream: &mut [[u8; 64]; 16], state: &[u32; 16]) {
    const DOUBLE_ROUNDS: usize = 10;
    // SAFETY: any bits are numbers.
    let rows: [u128; 4] = unsafe { transmute(*state) };
    let mut initial = [rows.map(|row| quad_of([row; 4])); 4];
    for (rows, ahead) in initial.iter_mut().zip([0, 4, 8, 12]) {
        rows[3] = _mm512_add_epi32(rows[3], quad_of([ahead, ahead + 1, ahead + 2, ahead + 3]));
    }
    let mut mixed = initial;
    for _ in 0..DOUBLE_ROUNDS {
        for rows in &mut mixed {
            mix_columns::<_MM_PERM_ADCB, _MM_PERM_CBAD>(rows);
        }
        for rows in &mut mixed {
            mix_columns::<_MM_PERM_CBAD, _MM_PERM_ADCB>(rows);
        }
    }
    for ((blocks, mixed), initial) in stream.as_chunks_mut::<4>().0.iter_mut().zip(mixed).zip(initial) {
        for row in 0..4 {
            for (block, part) in blocks.iter_mut().zip(blocks_of(_mm512_add_epi32(mixed[row], initial[row]))) {
                block[16 * row..][..16].copy_from_slice(&part.to_le_bytes());
            }
        }
    }
}

/// Four quarter rounds. The rows are then turned, so that the diagonals become the columns, or the other way round.
#[inline]
#[target_feature(enable = "avx512bw")]
fn mix_columns<const SECOND: i32, const FOURTH: i32>(rows: &mut Batch) {
    let [mut a, mut b, mut c, mut d] = *rows;
    a = _mm512_add_epi32(a, b);
    d = _mm512_rol_epi32::<16>(_mm512_xor_si512(d, a));
    c = _mm512_add_epi32(c, d);
    b = _mm512_rol_epi32::<12>(_mm512_xor_si512(b, c));
    a = _mm512_add_epi32(a, b);
    d = _mm512_rol_epi32::<8>(_mm512_xor_si512(d, a));
    c = _mm512_add_epi32(c, d);
    b = _mm512_rol_epi32::<7>(_mm512_xor_si512(b, c));
    *rows = [
        a,
        _mm512_shuffle_epi32::<SECOND>(b),
        _mm512_shuffle_epi32::<_MM_PERM_BADC>(c),
        _mm512_shuffle_epi32::<FOURTH>(d),
    ];
}
