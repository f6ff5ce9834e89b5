//! The helpers for AES in the modes ECB, CBC and CTR, on which the JDK builds the others.
//!
//! They use the processor's instructions, whose time depends on no secret. A crate would expand the key again on each
//! call, which takes longer than a short message does, so these read the round keys that the JDK has made.
//!
//! # Safety
//! As for [`array_loops`](super::array_loops), and the processor [has AES](crate::cpu::has_aes). The target may be the
//! source, or start before it, so each block is read before it is written.

use std::arch::x86_64::*;

use super::array_loops::elements;
use super::wide_ciphers::{self, BATCH_BLOCKS, Batch};

const BLOCK_BYTES: usize = 16;
/// So many blocks go through each round together, since a round takes several cycles and two can start in each.
const BATCH: usize = 8;

type Block = __m128i;

/// As the JDK has them: four big-endian words each. For decrypting, the last comes first.
struct RoundKeys {
    keys: [Block; 15],
    rounds: usize,
}

impl RoundKeys {
    /// # Safety
    /// There are so many words, and at least those of a 128-bit key.
    #[inline]
    #[target_feature(enable = "aes,avx2")]
    unsafe fn read(start: *const u32, words: u32) -> RoundKeys {
        let swap_each_word = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
        let mut keys = [_mm_setzero_si128(); 15];
        // SAFETY: by this function's contract.
        let (stored, _) = unsafe { elements(start, words) }.as_chunks::<4>();
        for (key, words) in keys.iter_mut().zip(stored) {
            // SAFETY: four words are a block.
            *key = _mm_shuffle_epi8(unsafe { _mm_loadu_si128(words.as_ptr().cast()) }, swap_each_word);
        }
        RoundKeys { keys, rounds: stored.len().min(keys.len()) - 1 }
    }

    #[inline]
    #[target_feature(enable = "aes,avx2")]
    fn encrypt<const COUNT: usize>(&self, mut blocks: [Block; COUNT]) -> [Block; COUNT] {
        for block in &mut blocks {
            *block = _mm_xor_si128(*block, self.keys[0]);
        }
        for &key in &self.keys[1..self.rounds] {
            for block in &mut blocks {
                *block = _mm_aesenc_si128(*block, key);
            }
        }
        for block in &mut blocks {
            *block = _mm_aesenclast_si128(*block, self.keys[self.rounds]);
        }
        blocks
    }

    #[inline]
    #[target_feature(enable = "aes,avx2")]
    fn decrypt<const COUNT: usize>(&self, mut blocks: [Block; COUNT]) -> [Block; COUNT] {
        for block in &mut blocks {
            *block = _mm_xor_si128(*block, self.keys[1]);
        }
        for &key in &self.keys[2..=self.rounds] {
            for block in &mut blocks {
                *block = _mm_aesdec_si128(*block, key);
            }
        }
        for block in &mut blocks {
            *block = _mm_aesdeclast_si128(*block, self.keys[0]);
        }
        blocks
    }
}

/// What remains of a source and its target.
struct Message {
    target: *mut u8,
    source: *const u8,
    bytes: usize,
}

impl Message {
    /// # Safety
    /// Both have so many bytes.
    unsafe fn new(target: *mut u8, source: *const u8, bytes: u32) -> Message {
        Message { target, source, bytes: bytes as usize }
    }

    /// Passes as many whole `T`s as there are through `change`. Any bits are a `T`.
    #[inline(always)]
    fn each<T>(&mut self, mut change: impl FnMut(T) -> T) {
        while self.bytes >= size_of::<T>() {
            self.next(&mut change);
        }
    }

    #[inline(always)]
    fn next<T>(&mut self, change: impl FnOnce(T) -> T) {
        self.bytes = self.bytes.checked_sub(size_of::<T>()).expect("the message is long enough");
        // SAFETY: both had so many bytes left.
        unsafe {
            self.target.cast::<T>().write_unaligned(change(self.source.cast::<T>().read_unaligned()));
            self.target = self.target.add(size_of::<T>());
            self.source = self.source.add(size_of::<T>());
        }
    }
}

#[inline(always)]
fn block_of(bytes: [u8; BLOCK_BYTES]) -> Block {
    // SAFETY: any bits are a block.
    unsafe { std::mem::transmute(bytes) }
}

#[inline(always)]
fn bytes_of(block: Block) -> [u8; BLOCK_BYTES] {
    // SAFETY: any bits are bytes.
    unsafe { std::mem::transmute(block) }
}

#[target_feature(enable = "aes,avx2")]
pub(super) unsafe extern "sysv64" fn encrypt_ecb(
    target: *mut u8,
    source: *const u8,
    key: *const u32,
    count: u32,
    key_words: u32,
) {
    // SAFETY: as the module says.
    let (mut message, keys) = unsafe { (Message::new(target, source, count), RoundKeys::read(key, key_words)) };
    message.each(|blocks| keys.encrypt::<BATCH>(blocks));
    message.each(|blocks| keys.encrypt::<1>(blocks));
}

#[target_feature(enable = "aes,avx2")]
pub(super) unsafe extern "sysv64" fn decrypt_ecb(
    target: *mut u8,
    source: *const u8,
    key: *const u32,
    count: u32,
    key_words: u32,
) {
    // SAFETY: as the module says.
    let (mut message, keys) = unsafe { (Message::new(target, source, count), RoundKeys::read(key, key_words)) };
    message.each(|blocks| keys.decrypt::<BATCH>(blocks));
    message.each(|blocks| keys.decrypt::<1>(blocks));
}

/// `chain` is the last block of cipher text so far.
#[target_feature(enable = "aes,avx2")]
pub(super) unsafe extern "sysv64" fn encrypt_cbc(
    target: *mut u8,
    source: *const u8,
    key: *const u32,
    chain: &mut [u8; BLOCK_BYTES],
    count: u32,
    key_words: u32,
) {
    // SAFETY: as the module says.
    let (mut message, keys) = unsafe { (Message::new(target, source, count), RoundKeys::read(key, key_words)) };
    let mut previous = block_of(*chain);
    message.each(|plain| {
        [previous] = keys.encrypt([_mm_xor_si128(plain, previous)]);
        previous
    });
    *chain = bytes_of(previous);
}

#[target_feature(enable = "aes,avx2")]
pub(super) unsafe extern "sysv64" fn decrypt_cbc(
    target: *mut u8,
    source: *const u8,
    key: *const u32,
    chain: &mut [u8; BLOCK_BYTES],
    count: u32,
    key_words: u32,
) {
    // SAFETY: as the module says.
    let (mut message, keys) = unsafe { (Message::new(target, source, count), RoundKeys::read(key, key_words)) };
    let mut previous = block_of(*chain);
    message.each(|blocks| unchain::<BATCH>(&keys, blocks, &mut previous));
    message.each(|blocks| unchain::<1>(&keys, blocks, &mut previous));
    *chain = bytes_of(previous);
}

#[inline]
#[target_feature(enable = "aes,avx2")]
fn unchain<const COUNT: usize>(keys: &RoundKeys, cipher_text: [Block; COUNT], previous: &mut Block) -> [Block; COUNT] {
    let mut plain = keys.decrypt(cipher_text);
    for (block, encrypted) in plain.iter_mut().zip(cipher_text) {
        *block = _mm_xor_si128(*block, *previous);
        *previous = encrypted;
    }
    plain
}

/// `stream` is the latest block of the key stream, of which so many bytes are `used`. Gives how many are afterwards.
#[target_feature(enable = "aes,avx2")]
pub(super) unsafe extern "sysv64" fn apply_ctr(
    target: *mut u8,
    source: *const u8,
    key: *const u32,
    counter: &mut [u8; BLOCK_BYTES],
    stream: &mut [u8; BLOCK_BYTES],
    count: u32,
    key_words: u32,
    used: u32,
) -> u32 {
    // SAFETY: as the module says.
    let (mut message, keys) = unsafe { (Message::new(target, source, count), RoundKeys::read(key, key_words)) };
    let mut next = u128::from_be_bytes(*counter);
    let mut used = use_up(&mut message, stream, used as usize);
    if message.bytes >= size_of::<Batch>() && wide_ciphers::are_supported() {
        // SAFETY: the processor has the instructions.
        unsafe { add_wide_stream(&keys, &mut message, &mut next) };
    }
    message.each(|blocks| add_stream::<BATCH>(&keys, blocks, &mut next));
    message.each(|blocks| add_stream::<1>(&keys, blocks, &mut next));
    if message.bytes > 0 {
        let [last] = add_stream(&keys, [_mm_setzero_si128()], &mut next);
        *stream = bytes_of(last);
        used = use_up(&mut message, stream, 0);
    }
    *counter = next.to_be_bytes();
    used as u32
}

#[target_feature(enable = "avx512bw,vaes")]
fn add_wide_stream(keys: &RoundKeys, message: &mut Message, next: &mut u128) {
    while message.bytes >= size_of::<Batch>() && (*next as u64).checked_add(BATCH_BLOCKS).is_some() {
        message.next(|batch| wide_ciphers::add_aes_stream(&keys.keys[..=keys.rounds], *next, batch));
        *next += u128::from(BATCH_BLOCKS);
    }
}

#[inline(always)]
fn use_up(message: &mut Message, stream: &[u8; BLOCK_BYTES], mut used: usize) -> usize {
    while used < BLOCK_BYTES && message.bytes > 0 {
        message.next(|byte: u8| byte ^ stream[used]);
        used += 1;
    }
    used
}

#[inline]
#[target_feature(enable = "aes,avx2")]
fn add_stream<const COUNT: usize>(keys: &RoundKeys, mut blocks: [Block; COUNT], next: &mut u128) -> [Block; COUNT] {
    let mut counters = [_mm_setzero_si128(); COUNT];
    for counter in &mut counters {
        *counter = block_of(next.to_be_bytes());
        *next = next.wrapping_add(1);
    }
    for (block, stream) in blocks.iter_mut().zip(keys.encrypt(counters)) {
        *block = _mm_xor_si128(*block, stream);
    }
    blocks
}
