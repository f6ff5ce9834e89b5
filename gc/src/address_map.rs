//! The address map: where each of the VM's fixed ranges may lie, and the order in which its places are tried.
//!
//! ```text
//! 0 … 2 GiB     the card table, then the records of the method area    a 32-bit displacement reaches them
//! 2 … 32 GiB    the heaps, then the annexes                            a 32-bit reference, times 8, reaches them
//! ```
//!
//! No place is certain, since a program that embeds the VM may have its own memory anywhere. All else, such as stacks and
//! compiled code, goes where the kernel likes.

use std::ops::Range;

use crate::REF_SHIFT;

/// Every object lies here. So no address below, of a record say, and no 32-bit number below an eighth of the start, such
/// as an offset in a method, can be taken for an object or a reference.
pub const OBJECTS: Range<usize> = 2 << 30..1 << (u32::BITS + REF_SHIFT);
/// The bits of every reference that is not null are at least this.
pub const LOWEST_REFERENCE: u32 = (OBJECTS.start >> REF_SHIFT) as u32;

/// What lies below the objects starts at a multiple of this.
pub const LOW_STEP: usize = 16 << 20;
/// Heaps start and end at multiples of this, so that no two share a huge page or a page of cards.
pub(crate) const HEAP_STEP: usize = 64 << 20;
/// The card table's first choice, which ends below the records' own. A host that is not a PIE may have its heap there.
const CARD_TABLE: usize = 0x3800_0000;

/// Downwards from its first choice and then upwards, which leaves the records the most room in one piece.
pub(crate) fn card_table_starts(bytes: usize) -> impl Iterator<Item = usize> {
    let below = (1..=CARD_TABLE / LOW_STEP).rev().map(|step| step * LOW_STEP);
    below.chain((CARD_TABLE..=OBJECTS.start - bytes).step_by(LOW_STEP))
}

/// From the top downwards. A record's address then fits an id of 31 bits, which machine code can use as it is.
pub fn record_starts(bytes: usize) -> impl Iterator<Item = usize> {
    (1..=(OBJECTS.start - bytes) / LOW_STEP).rev().map(|step| step * LOW_STEP)
}

/// For a heap or an annex, from the bottom upwards.
pub(crate) fn object_starts(bytes: usize) -> impl Iterator<Item = usize> {
    (OBJECTS.start..=OBJECTS.end - bytes).step_by(HEAP_STEP)
}
