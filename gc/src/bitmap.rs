//! A large, sparse array of bits, searched a word at a time.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, iter, slice};

use crate::arch;
use crate::mapping::{Access, Mapping};
use crate::os::{self, PAGE_BYTES};

const WORD_BITS: usize = u64::BITS as usize;
/// Beyond this, random access is much faster with huge pages, and one of them is little in comparison.
const SMALL_PAGES_BYTES: usize = 1 << 20;

/// Starts clear. Any thread may read it; updates are not atomic, so writers must take turns.
pub(crate) struct Bitmap(Mapping);

impl Bitmap {
    /// Only the bits that have been [committed](Bitmap::commit) may be changed.
    pub(crate) fn new(bits: usize) -> io::Result<Bitmap> {
        let mapping = Mapping::anywhere(bits.div_ceil(WORD_BITS) * size_of::<u64>(), Access::Read)?;
        mapping.prefer_huge_pages(SMALL_PAGES_BYTES..usize::MAX);
        Ok(Bitmap(mapping))
    }

    /// Lets the first `bits` be changed.
    pub(crate) fn commit(&self, bits: usize) -> io::Result<()> {
        let start = self.0.addresses().start;
        self.0.commit(start..start + bits.div_ceil(WORD_BITS) * size_of::<u64>()).map(drop)
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> &[AtomicU64] {
        let Range { start, end } = self.0.addresses();
        // SAFETY: the mapping is page-aligned, zero-initialised, and reached only through these atomics.
        unsafe { slice::from_raw_parts(start as *const AtomicU64, (end - start) / size_of::<u64>()) }
    }

    #[inline]
    pub(crate) fn get(&self, bit: usize) -> bool {
        self.words()[bit / WORD_BITS].load(Relaxed) >> (bit % WORD_BITS) & 1 != 0
    }

    /// The first of `bits` that equals `value`, or `bits.end`.
    #[inline]
    pub(crate) fn find(&self, bits: Range<usize>, value: bool) -> usize {
        let flip = if value { 0 } else { u64::MAX };
        let mut bit = bits.start;
        while bit < bits.end {
            let matches = (self.words()[bit / WORD_BITS].load(Relaxed) ^ flip) >> (bit % WORD_BITS);
            if matches != 0 {
                return bits.end.min(bit + matches.trailing_zeros() as usize);
            }
            bit = (bit + 1).next_multiple_of(WORD_BITS);
        }
        bits.end
    }

    /// The longest runs of `bits` that equal `value`, in order.
    pub(crate) fn runs(&self, mut bits: Range<usize>, value: bool) -> impl Iterator<Item = Range<usize>> {
        iter::from_fn(move || {
            let start = self.find(bits.clone(), value);
            bits.start = self.find(start..bits.end, !value);
            (start < bits.end).then_some(start..bits.start)
        })
    }

    /// Calls `action` with each of `bits` that is set.
    #[inline(always)]
    pub(crate) fn for_each_set(&self, bits: Range<usize>, mut action: impl FnMut(usize)) {
        let mut from = bits.start;
        while from < bits.end {
            let to = bits.end.min((from + 1).next_multiple_of(WORD_BITS));
            let mut rest = self.words()[from / WORD_BITS].load(Relaxed) >> (from % WORD_BITS);
            rest &= u64::MAX >> (WORD_BITS - (to - from));
            while rest != 0 {
                action(from + rest.trailing_zeros() as usize);
                rest &= rest - 1;
            }
            from = to;
        }
    }

    pub(crate) fn count(&self, bits: Range<usize>) -> usize {
        // Most blocks die whole, and finding no bit is much cheaper than counting.
        let (mut any, mut count) = (0, 0);
        self.for_each_word(bits.clone(), |word, mask| any |= word.load(Relaxed) & mask);
        if any != 0 {
            arch::with_bit_counts(|| {
                self.for_each_word(bits, |word, mask| count += (word.load(Relaxed) & mask).count_ones() as usize)
            });
        }
        count
    }

    pub(crate) fn fill(&self, bits: Range<usize>, value: bool) {
        let pattern = if value { u64::MAX } else { 0 };
        self.for_each_word(bits, |word, mask| word.store(word.load(Relaxed) & !mask | pattern & mask, Relaxed));
    }

    /// Clears the first `bits`, and gives their memory back. Nobody else reads or writes meanwhile.
    pub(crate) fn reset(&self, bits: usize) {
        let Range { start, end } = self.0.addresses();
        let used = bits.div_ceil(u8::BITS as usize).next_multiple_of(PAGE_BYTES);
        // SAFETY: the mapping is reached only through atomics, for which zero is as good as any value.
        unsafe { self.0.discard(start..end.min(start + used)) };
    }

    /// Gives back the whole pages among `bits`, which are clear.
    pub(crate) fn release(&self, bits: Range<usize>) {
        let (start, per_byte) = (self.0.addresses().start, u8::BITS as usize);
        if let Some(pages) = os::whole_pages(start + bits.start.div_ceil(per_byte)..start + bits.end / per_byte) {
            // SAFETY: as in `reset`.
            unsafe { self.0.discard(pages) };
        }
    }

    /// Replaces each word of `bits`, here and in `other`, with what `change` makes of the two. The range is whole words.
    #[inline(always)]
    pub(crate) fn combine(&self, other: &Bitmap, bits: Range<usize>, change: impl Fn(u64, u64) -> [u64; 2]) {
        debug_assert!(bits.start.is_multiple_of(WORD_BITS) && bits.end.is_multiple_of(WORD_BITS));
        let words = bits.start / WORD_BITS..bits.end / WORD_BITS;
        for (ours, theirs) in self.words()[words.clone()].iter().zip(&other.words()[words]) {
            let [new_ours, new_theirs] = change(ours.load(Relaxed), theirs.load(Relaxed));
            ours.store(new_ours, Relaxed);
            theirs.store(new_theirs, Relaxed);
        }
    }

    /// Calls `action` with each word that `bits` touches and the mask of the bits that it covers there.
    #[inline(always)]
    fn for_each_word(&self, bits: Range<usize>, mut action: impl FnMut(&AtomicU64, u64)) {
        if bits.is_empty() {
            return;
        }
        let head = u64::MAX << (bits.start % WORD_BITS);
        let tail = u64::MAX >> (bits.end.wrapping_neg() % WORD_BITS);
        match &self.words()[bits.start / WORD_BITS..bits.end.div_ceil(WORD_BITS)] {
            [] => {}
            [only] => action(only, head & tail),
            [first, middle @ .., last] => {
                action(first, head);
                for word in middle {
                    action(word, u64::MAX);
                }
                action(last, tail);
            }
        }
    }
}
