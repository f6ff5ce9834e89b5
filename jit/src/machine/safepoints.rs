//! The record of each safepoint in compiled code: its *stack map*, and its place in the source.
//!
//! A safepoint is a call during which the stack may be looked at: of a method, or of a helper that polls, allocates,
//! locks or throws. Its return address leads to a record of the Java frames that the machine frame stands for, the
//! slots and registers that hold live references, and the monitors that it holds. A stack trace, a thread dump and a
//! collection each read their part of it.

use std::ops::Range;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::SecondaryMap;
use runtime::{StackFrame, Unrooted};

use super::Location;
use crate::graph::{Graph, SiteId};

/// Where a reference, or null, is.
#[derive(Clone, Copy)]
pub struct Root {
    pub location: Location,
    /// Whether it is held as the address. Else the low half of its word is the 32-bit form.
    pub is_address: bool,
}

#[derive(Clone, Copy)]
pub enum Locked {
    Held(Root),
    Constant(Unrooted),
}

#[derive(Clone, Copy)]
pub struct HeldMonitor {
    pub object: Locked,
    /// How deeply the method that has entered it is inlined.
    pub depth: u8,
}

/// What the assembler says of one safepoint.
pub struct Safepoint {
    pub site: SiteId,
    pub roots: Vec<Root>,
    /// The latest first.
    pub monitors: Vec<HeldMonitor>,
    pub view: Option<View>,
}

/// Where a debugger finds the locals: the recipe of the innermost frame, and the locations of its values, as in an exit.
#[derive(Clone)]
pub struct View {
    pub recipe: u32,
    pub locations: Box<[Location]>,
}

/// The safepoints of one compilation, packed.
pub struct Safepoints {
    /// By offset.
    records: Box<[Record]>,
    positions: Box<[Position]>,
    roots: Box<[Root]>,
    monitors: Box<[HeldMonitor]>,
    /// Each with the offset of its record.
    views: Box<[(u32, View)]>,
    /// The indexes of records that have been asked for, by a hash of their offsets. The same few tend to be.
    recent: [AtomicU16; 8],
}

/// A place in the source, which all the safepoints that are inlined there share.
struct Position {
    frame: StackFrame,
    /// The index of the call's position, if the method was inlined.
    caller: Option<u32>,
    /// How many Java frames there are up to here.
    depth: u32,
}

pub struct Record {
    /// Of the return address.
    offset: u32,
    position: u32,
    roots: Range<u32>,
    monitors: Range<u32>,
}

impl Safepoints {
    /// Each safepoint comes with the offset of its return address.
    pub fn new<'a>(graph: &Graph, all: impl Iterator<Item = (u32, &'a Safepoint)>) -> Safepoints {
        let mut positions: Vec<Position> = Vec::new();
        let mut numbers = SecondaryMap::<SiteId, Option<u32>>::new();
        let mut records = Vec::new();
        let mut roots = Vec::new();
        let mut monitors = Vec::new();
        let mut views = Vec::new();
        for (offset, safepoint) in all {
            let chain: Vec<SiteId> = std::iter::successors(Some(safepoint.site), |&site| graph[site].caller).collect();
            let mut position = None;
            for site in chain.into_iter().rev() {
                position = Some(*numbers[site].get_or_insert_with(|| {
                    let frame = StackFrame { method: graph[site].method, pc: graph[site].pc };
                    let depth = position.map_or(1, |caller: u32| positions[caller as usize].depth + 1);
                    positions.push(Position { frame, caller: position, depth });
                    positions.len() as u32 - 1
                }));
            }
            let position = position.expect("the chain has the site itself");
            let roots = append(&mut roots, &safepoint.roots);
            let monitors = append(&mut monitors, &safepoint.monitors);
            records.push(Record { offset, position, roots, monitors });
            views.extend(safepoint.view.clone().map(|view| (offset, view)));
        }
        records.sort_unstable_by_key(|record| record.offset);
        Safepoints {
            records: records.into(),
            positions: positions.into(),
            roots: roots.into(),
            monitors: monitors.into(),
            views: views.into(),
            recent: Default::default(),
        }
    }

    /// The record of the call that returns to `offset`.
    #[inline]
    pub fn at(&self, offset: u32) -> &Record {
        let recent = &self.recent[(offset ^ offset >> 3 ^ offset >> 6) as usize % self.recent.len()];
        if let Some(record) = self.records.get(usize::from(recent.load(Relaxed))).filter(|it| it.offset == offset) {
            return record;
        }
        let index =
            self.records.binary_search_by_key(&offset, |record| record.offset).expect("the call is a safepoint");
        recent.store(index as u16, Relaxed);
        &self.records[index]
    }

    /// Innermost first.
    pub fn java_frames(&self, record: &Record) -> impl Iterator<Item = StackFrame> {
        let position = |index: u32| &self.positions[index as usize];
        let innermost = position(record.position);
        std::iter::successors(Some(innermost), move |callee| callee.caller.map(position)).map(|position| position.frame)
    }

    /// How many [Java frames](Safepoints::java_frames) there are.
    pub fn depth(&self, record: &Record) -> usize {
        self.positions[record.position as usize].depth as usize
    }

    pub fn view(&self, record: &Record) -> Option<&View> {
        self.views.iter().find(|(offset, _)| *offset == record.offset).map(|(_, view)| view)
    }

    pub fn roots(&self, record: &Record) -> &[Root] {
        part(&self.roots, &record.roots)
    }

    pub fn monitors(&self, record: &Record) -> &[HeldMonitor] {
        part(&self.monitors, &record.monitors)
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
