//! The helpers for checksums, message digests and GCM's hash. Each is a crate's function, on the JDK's own state.
//!
//! # Safety
//! As for [`array_loops`](super::array_loops).

use std::slice;

use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::array_loops::elements;
use super::wide_ciphers;

pub(super) unsafe extern "sysv64" fn adler32(start: *const u8, count: u32, sum: u32) -> u32 {
    // SAFETY: as the module says.
    zlib_rs::adler32::adler32(sum, unsafe { elements(start, count) })
}

pub(super) unsafe extern "sysv64" fn crc32(start: *const u8, count: u32, sum: u32) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(sum);
    // SAFETY: as the module says.
    hasher.update(unsafe { elements(start, count) });
    hasher.finalize()
}

pub(super) unsafe extern "sysv64" fn crc32c(start: *const u8, count: u32, state: u32) -> u32 {
    // SAFETY: as the module says.
    !crc32c::crc32c_append(!state, unsafe { elements(start, count) })
}

pub(super) unsafe extern "sysv64" fn md5(state: &mut [u32; 4], block: &[u8; 64]) {
    md5::block_api::compress(state, slice::from_ref(block));
}

pub(super) unsafe extern "sysv64" fn sha1(state: &mut [u32; 5], block: &[u8; 64]) {
    sha1::block_api::compress(state, slice::from_ref(block));
}

pub(super) unsafe extern "sysv64" fn sha256(state: &mut [u32; 8], block: &[u8; 64]) {
    sha2::block_api::compress256(state, slice::from_ref(block));
}

pub(super) unsafe extern "sysv64" fn sha512(state: &mut [u64; 8], block: &[u8; 128]) {
    sha2::block_api::compress512(state, slice::from_ref(block));
}

/// SHA-3's permutation.
pub(super) unsafe extern "sysv64" fn keccak(state: &mut [u64; 25]) {
    keccak::Keccak::new().with_f1600(|permute| permute(state));
}

/// Takes in the whole blocks among `count` bytes. The JDK holds a block as two big-endian words.
pub(super) unsafe extern "sysv64" fn ghash(state: &mut [u64; 2], key: &[u64; 2], start: *const u8, count: u32) {
    let join = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    // SAFETY: as the module says.
    let mut bytes = unsafe { elements(start, count) };
    let (mut sum, key) = (join(*state), join(*key));
    if let (batches @ [_, ..], rest) = bytes.as_chunks()
        && wide_ciphers::are_supported()
    {
        // SAFETY: the processor has the instructions.
        sum = unsafe { wide_ciphers::ghash(sum, key, batches) };
        bytes = rest;
    }
    if let Some((first, rest)) = bytes.as_chunks::<16>().0.split_first() {
        let mut hash = GHash::new(&key.to_be_bytes().into());
        // The crate starts from zero, and each step begins by adding its block to the state.
        hash.update(&[(sum ^ u128::from_be_bytes(*first)).to_be_bytes().into()]);
        hash.update_padded(rest.as_flattened());
        sum = u128::from_be_bytes(hash.finalize().into());
    }
    *state = [(sum >> 64) as u64, sum as u64];
}
