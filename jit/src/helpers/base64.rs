//! The helpers for the inner loops of `java.util.Base64`. They leave padding and line breaks to the JDK.
//!
//! # Safety
//! As for [`array_loops`](super::array_loops). The source and the target are in different arrays, and the processor has
//! AVX2.

use std::slice;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;

use super::array_loops::elements;

static STANDARD: LazyLock<Simd> = LazyLock::new(|| Simd::standard(NO_PAD));
static URL_SAFE: LazyLock<Simd> = LazyLock::new(|| Simd::url_safe(NO_PAD));

fn engine(is_url: u32) -> &'static Simd {
    if is_url == 0 { &STANDARD } else { &URL_SAFE }
}

/// `count` is a multiple of three.
pub(super) unsafe extern "sysv64" fn encode_base64(target: *mut u8, source: *const u8, count: u32, is_url: u32) {
    // SAFETY: as the module says.
    let (bytes, text) = unsafe { (elements(source, count), slice::from_raw_parts_mut(target, count as usize / 3 * 4)) };
    engine(is_url).encode_slice(bytes, text).expect("there are four letters for every three bytes");
}

/// Decodes groups of four letters until one has something else in it, or `room` is used up. Gives the bytes written.
#[target_feature(enable = "avx2")]
pub(super) unsafe extern "sysv64" fn decode_base64(
    target: *mut u8,
    source: *const u8,
    count: u32,
    room: u32,
    is_url: u32,
) -> u32 {
    // SAFETY: as the module says.
    let text = unsafe { elements(source, count) };
    let groups = (count_letters(text, is_url) / 4).min(room as usize / 3);
    // SAFETY: as the module says.
    let bytes = unsafe { slice::from_raw_parts_mut(target, groups * 3) };
    // It fails only if another thread has changed the text.
    engine(is_url).decode_slice(&text[..groups * 4], bytes).unwrap_or(0) as u32
}

/// How many bytes come before the first that is not in the alphabet.
#[inline]
#[target_feature(enable = "avx2")]
fn count_letters(text: &[u8], is_url: u32) -> usize {
    const RUN: usize = 64;
    let [first_sign, second_sign] = if is_url == 0 { *b"+/" } else { *b"-_" };
    // With no branch in it, a whole run is tested in vector registers.
    let is_letter = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26) | byte.is_ascii_digit() | (byte == first_sign) | (byte == second_sign)
    };
    let mut passed = 0;
    for run in text.as_chunks::<RUN>().0 {
        if !run.iter().fold(true, |all, &byte| all & is_letter(byte)) {
            break;
        }
        passed += RUN;
    }
    passed + text[passed..].iter().take_while(|&&byte| is_letter(byte)).count()
}
