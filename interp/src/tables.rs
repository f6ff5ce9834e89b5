//! What the translator makes beside cells: the tables that lead from them back to the bytecode.

use std::sync::atomic::AtomicBool;

use crate::cell::Cell;

#[derive(Default)]
pub(crate) struct Tables {
    /// One for each cell.
    pub origins: Box<[Origin]>,
    pub catches: Box<[Catch]>,
    /// Where control can arrive other than by a jump, in the order of their offsets.
    pub entries: Box<[Entry]>,
    pub probes: Box<[Probe]>,
}

/// The bytecode that a cell stands for.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub pc: u16,
    /// A bit for each position of the operand stack whose value is not in its slot, having been fused away.
    pub elided: u16,
}

/// A row of the exception table.
pub(crate) struct Catch {
    pub range: std::ops::Range<u32>,
    pub pc: u32,
    pub class_index: u16,
    pub entered: AtomicBool,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub pc: u16,
    pub depth: u16,
    pub cell: u32,
}

/// What the translator hands over.
pub(crate) struct Draft {
    pub cells: Vec<Cell>,
    /// Words to fill in once the cells have an address, each counted from the first cell.
    pub words: Vec<(usize, Word)>,
    pub tables: Tables,
    /// The locals, and their [shadows](crate::reference_map) if they have any.
    pub local_slots: usize,
    pub max_stack: usize,
}

pub(crate) enum Word {
    Value(u32),
    AddressOf(u32),
}

/// An instruction that has counters.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub cell: u32,
    pub sort: ProbeSort,
}

#[derive(Clone, Copy)]
pub(crate) enum ProbeSort {
    /// Word 0 of the data cell counts falling through, and word 1 jumping. An `inverted` instruction jumps when its
    /// bytecode would not.
    Branch {
        inverted: bool,
    },
    Switch,
    Site,
}
