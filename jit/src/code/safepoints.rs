//! The record of each safepoint in compiled code, and the one walker of compiled frames, which reads them.
//!
//! A safepoint is a call during which the stack may be looked at: of a method, or of a helper that polls, allocates,
//! locks or throws. Its return address leads to a record of the Java frames that the machine frame stands for, the slots
//! of the frame that hold live references, and the monitors that it holds. A stack trace, a thread dump and a collection
//! each read their part of it.
//!
//! Objects never move, so no slot is written here, and the code itself goes on with the copy in its register.

use std::ops::{ControlFlow, Range};

use cranelift_codegen::entity::SecondaryMap;
use runtime::threads::{FrameVisitor, LocksVisitor};
use runtime::{StackFrame, Thread, Unrooted};

use super::{Code, CodeCache, FrameLink};
use crate::graph::{Graph, SiteId};

/// The size of a [`RootSlot`].
pub const ROOT_BYTES: usize = 8;

/// A place in the frame that holds a reference, or null.
#[derive(Clone, Copy)]
pub struct RootSlot {
    pub index: u16,
    /// Whether it holds the address. Else its low half holds the 32-bit form.
    pub is_address: bool,
}

#[derive(Clone, Copy)]
pub enum Locked {
    InSlot(RootSlot),
    Constant(Unrooted),
}

#[derive(Clone, Copy)]
pub struct HeldMonitor {
    pub object: Locked,
    /// How deeply the method that has entered it is inlined.
    pub depth: u8,
}

/// What lowering says of one safepoint.
pub struct Safepoint {
    pub site: SiteId,
    pub roots: Vec<RootSlot>,
    /// The latest first.
    pub monitors: Vec<HeldMonitor>,
}

/// The safepoints of one compilation, packed.
pub struct Safepoints {
    /// By offset.
    records: Box<[Record]>,
    /// Each with that of its caller, if it was inlined.
    positions: Box<[(StackFrame, Option<u32>)]>,
    roots: Box<[RootSlot]>,
    monitors: Box<[HeldMonitor]>,
    /// How far the first slot lies below the frame pointer.
    slots_below: usize,
}

struct Record {
    /// Of the return address.
    offset: u32,
    position: u32,
    roots: Range<u32>,
    monitors: Range<u32>,
}

impl Safepoints {
    /// Each safepoint comes with the offset of its return address.
    pub fn new<'a>(graph: &Graph, all: impl Iterator<Item = (u32, &'a Safepoint)>, slots_below: usize) -> Safepoints {
        let (mut positions, mut numbers) = (Vec::new(), SecondaryMap::<SiteId, Option<u32>>::new());
        let (mut records, mut roots, mut monitors) = (Vec::new(), Vec::new(), Vec::new());
        for (offset, safepoint) in all {
            let chain: Vec<SiteId> = std::iter::successors(Some(safepoint.site), |&site| graph[site].caller).collect();
            let mut position = None;
            for site in chain.into_iter().rev() {
                position = Some(*numbers[site].get_or_insert_with(|| {
                    positions.push((StackFrame { method: graph[site].method, pc: graph[site].pc }, position));
                    positions.len() as u32 - 1
                }));
            }
            let position = position.expect("the chain has the site itself");
            let (roots, monitors) = (append(&mut roots, &safepoint.roots), append(&mut monitors, &safepoint.monitors));
            records.push(Record { offset, position, roots, monitors });
        }
        records.sort_unstable_by_key(|record| record.offset);
        Safepoints {
            records: records.into(),
            positions: positions.into(),
            roots: roots.into(),
            monitors: monitors.into(),
            slots_below,
        }
    }
}

fn append<T: Copy>(all: &mut Vec<T>, some: &[T]) -> Range<u32> {
    let start = all.len() as u32;
    all.extend(some);
    start..all.len() as u32
}

fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

/// A machine frame that is stopped at a safepoint.
pub struct CompiledFrame<'a> {
    code: &'a Code,
    record: &'a Record,
    pointer: usize,
    /// The frame pointer of what it has called.
    callee: usize,
}

/// The frames of one stretch of compiled code, innermost first.
///
/// # Safety
/// As for [`runtime::Compiler::walk`], for as long as the frames are used.
pub unsafe fn frames(cache: &CodeCache, mut callee: usize) -> impl Iterator<Item = CompiledFrame<'_>> {
    std::iter::from_fn(move || {
        // SAFETY: the first frame is by this function's contract, and each other is that of compiled code.
        let link = unsafe { FrameLink::at(callee) };
        // SAFETY: likewise.
        let code = unsafe { cache.caller(link.return_address) }?;
        let (records, offset) = (&code.safepoints.records, (link.return_address - code.addresses.start) as u32);
        let index = records.binary_search_by_key(&offset, |record| record.offset).expect("the call is a safepoint");
        let frame = CompiledFrame { code, record: &records[index], pointer: link.caller, callee };
        callee = link.caller;
        Some(frame)
    })
}

/// All the compiled frames of a thread, innermost first.
///
/// # Safety
/// The thread is the caller's own, or is stopped, for as long as the frames are used.
pub(super) unsafe fn frames_of<'a>(
    cache: &'a CodeCache,
    thread: &'a Thread,
) -> impl Iterator<Item = CompiledFrame<'a>> {
    // SAFETY: by this function's contract.
    thread.compiled_stretches().flat_map(|stretch| unsafe { frames(cache, stretch) })
}

impl<'a> CompiledFrame<'a> {
    pub fn code(&self) -> &'a Code {
        self.code
    }

    pub(super) fn pointer(&self) -> usize {
        self.pointer
    }

    pub(super) fn callee(&self) -> usize {
        self.callee
    }

    /// The Java frames that it stands for, innermost first.
    pub(super) fn java_frames(&self) -> impl Iterator<Item = StackFrame> {
        let positions = &self.code.safepoints.positions;
        let numbers = std::iter::successors(Some(self.record.position), |&number| positions[number as usize].1);
        numbers.map(|number| positions[number as usize].0)
    }

    pub fn walk(&self, visit: FrameVisitor) -> ControlFlow<()> {
        self.java_frames().try_for_each(visit)
    }

    pub fn walk_locks(&self, visit: LocksVisitor) {
        let monitors = part(&self.code.safepoints.monitors, &self.record.monitors);
        let depths = (0..self.java_frames().count()).rev();
        for (frame, depth) in self.java_frames().zip(depths) {
            let own = monitors.iter().filter(|monitor| usize::from(monitor.depth) == depth);
            let objects = own.filter_map(|monitor| match monitor.object {
                Locked::InSlot(slot) => self.read(slot),
                Locked::Constant(object) => Some(object),
            });
            visit(frame, &objects.collect::<Vec<_>>());
        }
    }

    /// The live references.
    pub fn roots(&self) -> impl Iterator<Item = Unrooted> {
        part(&self.code.safepoints.roots, &self.record.roots).iter().filter_map(|&slot| self.read(slot))
    }

    fn read(&self, slot: RootSlot) -> Option<Unrooted> {
        let address = self.pointer - self.code.safepoints.slots_below + usize::from(slot.index) * ROOT_BYTES;
        // SAFETY: the code has written the slots of its record before it made the call.
        Unrooted::from_bits(unsafe {
            match slot.is_address {
                true => ((address as *const usize).read() >> gc::REF_SHIFT) as u32,
                false => (address as *const u32).read(),
            }
        })
    }
}
