//! A set of objects: a bit for each granule of the heap, set only at the first granule of an object.
//!
//! [`Tables`](crate::tables::Tables) says what the heap's three sets mean.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::bitmap::Bitmap;
use crate::reference::{GRANULE, Ref};

/// How much of the heap one word of marks covers.
pub(crate) const WORD_SPAN: usize = GRANULE * u64::BITS as usize;

pub(crate) struct Marks {
    bits: Bitmap,
    heap_start: usize,
}

impl Marks {
    pub(crate) fn new(heap: Range<usize>) -> io::Result<Marks> {
        Ok(Marks { bits: Bitmap::new(heap.len() / GRANULE)?, heap_start: heap.start })
    }

    /// Makes room to mark the objects below the address `end`.
    pub(crate) fn commit(&self, end: usize) -> io::Result<()> {
        self.bits.commit(self.bit(end))
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        let words = self.bits.words().as_ptr_range();
        words.start.addr()..words.end.addr()
    }

    #[inline]
    pub(crate) fn is_marked(&self, address: usize) -> bool {
        self.bits.get(self.bit(address))
    }

    /// The words with the marks of all objects below the address `end`.
    pub(crate) fn words_below(&self, end: usize) -> &[AtomicU64] {
        &self.bits.words()[..self.bit(end).div_ceil(u64::BITS as usize)]
    }

    #[inline]
    pub(crate) fn prefetch(&self, address: usize) {
        crate::arch::prefetch(self.addresses().start + self.bit(address) / u8::BITS as usize);
    }

    /// The address of the first marked object that starts in `range`, or `range.end`.
    #[inline]
    pub(crate) fn next(&self, range: Range<usize>) -> usize {
        self.heap_start + self.bits.find(self.bit_range(range), true) * GRANULE
    }

    /// Calls `action` with each marked object that starts in `range`.
    #[inline(always)]
    pub(crate) fn for_each_object(&self, range: Range<usize>, mut action: impl FnMut(Ref)) {
        self.bits.for_each_set(self.bit_range(range), |bit| action(Ref::to_cell(self.heap_start + bit * GRANULE)));
    }

    pub(crate) fn count(&self, range: Range<usize>) -> usize {
        self.bits.count(self.bit_range(range))
    }

    pub(crate) fn clear(&self, range: Range<usize>) {
        self.bits.fill(self.bit_range(range), false);
    }

    /// Clears all marks below the address `end`, and gives their memory back.
    pub(crate) fn reset(&self, end: usize) {
        self.bits.reset(self.bit(end));
    }

    /// Gives back the memory for the marks of `range`, where none is set.
    pub(crate) fn release(&self, range: Range<usize>) {
        self.bits.release(self.bit_range(range));
    }

    /// Changes the marks of `range`, here and in `other`, 64 at a time. Its ends are multiples of [`WORD_SPAN`].
    #[inline(always)]
    pub(crate) fn combine(&self, other: &Marks, range: Range<usize>, change: impl Fn(u64, u64) -> [u64; 2]) {
        self.bits.combine(&other.bits, self.bit_range(range), change);
    }

    /// The marks below the address `end`, as they are now.
    pub(crate) fn copy(&self, end: usize) -> FrozenMarks {
        let words = &self.bits.words()[..self.bit(end).div_ceil(u64::BITS as usize)];
        FrozenMarks { words: words.iter().map(|word| word.load(Relaxed)).collect(), heap_start: self.heap_start }
    }

    #[inline]
    pub(crate) fn setter(&self) -> MarkSetter<'_> {
        MarkSetter { words: self.bits.words(), first: Ref::to_cell(self.heap_start).bits() }
    }

    #[inline]
    fn bit(&self, address: usize) -> usize {
        (address - self.heap_start) / GRANULE
    }

    #[inline]
    fn bit_range(&self, range: Range<usize>) -> Range<usize> {
        self.bit(range.start)..self.bit(range.end)
    }
}

pub(crate) struct FrozenMarks {
    words: Vec<u64>,
    heap_start: usize,
}

impl FrozenMarks {
    pub(crate) fn is_marked(&self, address: usize) -> bool {
        let offset = address - self.heap_start;
        self.words[offset / WORD_SPAN] >> (offset % WORD_SPAN / GRANULE) & 1 != 0
    }
}

/// The marks in a form that the tracing loop can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct MarkSetter<'a> {
    words: &'a [AtomicU64],
    first: u32,
}

impl<'a> MarkSetter<'a> {
    #[inline(always)]
    pub(crate) fn is_marked(self, object: Ref) -> bool {
        let (word, mask) = self.locate(object);
        word.load(Relaxed) & mask != 0
    }

    /// Marks `object`, and tells whether that is news. Other threads may be marking too.
    #[inline(always)]
    pub(crate) fn mark_atomically(self, object: Ref) -> bool {
        let (word, mask) = self.locate(object);
        word.load(Relaxed) & mask == 0 && word.fetch_or(mask, Relaxed) & mask == 0
    }

    /// The same, for a thread that marks alone.
    #[inline(always)]
    pub(crate) fn mark(self, object: Ref) -> bool {
        let (word, mask) = self.locate(object);
        let before = word.load(Relaxed);
        let is_new = before & mask == 0;
        if is_new {
            word.store(before | mask, Relaxed);
        }
        is_new
    }

    #[inline(always)]
    fn locate(self, object: Ref) -> (&'a AtomicU64, u64) {
        let bit = object.bits().wrapping_sub(self.first);
        let Some(word) = self.words.get((bit / u64::BITS) as usize) else { outside_heap(object) };
        (word, 1 << (bit % u64::BITS))
    }
}

#[cold]
fn outside_heap(object: Ref) -> ! {
    panic!("the collector met {object:?}, which is outside the heap")
}
