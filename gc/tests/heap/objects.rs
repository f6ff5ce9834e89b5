//! A toy layout: a 32-bit [`Kind`], a 32-bit count of slots, the slots, then plain data.
//!
//! These functions take only objects that are alive and that no other thread is using.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gc::{ObjectModel, Ref, Strength, Visitor};

pub const HEADER_BYTES: usize = 8;

/// How an object holds the target of its first slot. The other slots are strong.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Kind {
    Record = 1,
    /// Reported as one run of slots.
    Array,
    /// The first slot is reported as an implicit edge, like that to a class, and never changes.
    Instance,
    KeptSoft,
    StaleSoft,
    Weak,
    Final,
    Phantom,
}

impl Kind {
    pub fn strength(self) -> Option<Strength> {
        match self {
            Kind::Record | Kind::Array | Kind::Instance => None,
            Kind::KeptSoft | Kind::StaleSoft => Some(Strength::Soft),
            Kind::Weak => Some(Strength::Weak),
            Kind::Final => Some(Strength::Final),
            Kind::Phantom => Some(Strength::Phantom),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub kind: Kind,
    pub slots: usize,
    pub data_bytes: usize,
}

impl Shape {
    pub const fn record(slots: usize, data_bytes: usize) -> Shape {
        Shape { kind: Kind::Record, slots, data_bytes }
    }

    pub const fn bytes(self) -> usize {
        HEADER_BYTES + self.slots * size_of::<Ref>() + self.data_bytes
    }

    /// Checks that `cell` is zeroed, and makes it an object whose data is all `fill`.
    pub fn initialise(self, cell: Ref, fill: u8) {
        assert!(all_bytes_are(cell.address(), self.bytes(), 0), "{cell:?} is not zeroed");
        set_kind(cell, self.kind);
        write(cell.address() + 4, self.slots as u32);
        // SAFETY: the data lies in the cell.
        unsafe { (slot_address(cell, self.slots) as *mut u8).write_bytes(fill, self.data_bytes) };
    }

    pub fn is_intact(self, object: Ref, fill: u8) -> bool {
        read::<[u32; 2]>(object.address()) == [self.kind as u32, self.slots as u32]
            && all_bytes_are(slot_address(object, self.slots), self.data_bytes, fill)
    }
}

pub fn set_kind(object: Ref, kind: Kind) {
    write(object.address(), kind);
}

pub fn load(object: Ref, slot: usize) -> Option<Ref> {
    read(slot_address(object, slot))
}

pub fn store(object: Ref, slot: usize, target: Option<Ref>) {
    store_without_barrier(object, slot, target);
    // SAFETY: the slot is in a heap.
    unsafe { gc::write_barrier(slot_address(object, slot)) };
}

pub fn store_without_barrier(object: Ref, slot: usize, target: Option<Ref>) {
    // SAFETY: the slot is in a live object. The collector may be reading it.
    unsafe { AtomicU32::from_ptr(slot_address(object, slot) as *mut u32) }.store(target.map_or(0, Ref::bits), Relaxed);
}

/// Stores `target` in all of `slots`, as a copy of an array would.
pub fn fill(object: Ref, slots: std::ops::Range<usize>, target: Option<Ref>) {
    slots.clone().for_each(|slot| store_without_barrier(object, slot, target));
    // SAFETY: the slots are in a heap.
    unsafe { gc::write_barrier_range(slot_address(object, slots.start), slots.len() * size_of::<Ref>()) };
}

pub struct Layout;

// SAFETY: the header counts the slots, and only objects of the same heap are stored in them.
unsafe impl ObjectModel for Layout {
    fn scan(&self, object: Ref, visitor: &mut impl Visitor) {
        let (kind, count) = (read::<Kind>(object.address()), read::<u32>(object.address() + 4) as usize);
        if kind == Kind::Array {
            return visitor.slots(slot_address(object, 0), count);
        }
        for slot in 0..count {
            match (slot, kind.strength()) {
                (0, Some(strength)) => visitor.referent(slot_address(object, 0), strength),
                (0, None) if kind == Kind::Instance => load(object, 0).into_iter().for_each(|to| visitor.implicit(to)),
                _ => visitor.slot(slot_address(object, slot)),
            }
        }
    }

    fn keeps_soft_referent(&self, reference: Ref) -> bool {
        read::<Kind>(reference.address()) == Kind::KeptSoft
    }
}

fn slot_address(object: Ref, slot: usize) -> usize {
    object.address() + HEADER_BYTES + slot * size_of::<Ref>()
}

fn all_bytes_are(address: usize, count: usize, value: u8) -> bool {
    // SAFETY: the bytes lie in one cell.
    let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, count) };
    // Comparing slices is much faster than a loop in a build that is hardly optimised.
    bytes.is_empty() || bytes[0] == value && bytes[1..] == bytes[..count - 1]
}

fn read<T: Copy>(address: usize) -> T {
    // SAFETY: the address is that of a field of this type, in a live object.
    unsafe { (address as *const T).read() }
}

fn write<T: Copy>(address: usize, value: T) {
    // SAFETY: as in `read`.
    unsafe { (address as *mut T).write(value) }
}
