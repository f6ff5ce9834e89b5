//! Lowering safepoints: copying the [roots](super::roots) to their slots, and describing each call for its record.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self, SourceLoc};

use super::Lowering;
use crate::graph::{NodeId, SiteId};
use crate::machine::{HeldMonitor, Locked, RootSlot, Safepoint};

/// Where in the program a safepoint is.
#[derive(Clone, Copy)]
pub(super) struct Position {
    site: SiteId,
    monitors: Option<NodeId>,
}

impl Position {
    pub(super) fn of(node: &crate::graph::Node) -> Option<Position> {
        Some(Position { site: node.site.expect("a safepoint has a site"), monitors: node.monitors })
    }
}

impl Lowering<'_> {
    /// `node` has just been defined.
    pub(super) fn root_if_written_once(&mut self, node: NodeId) {
        if let Some(home) = self.roots.home(node).filter(|home| home.is_written_once) {
            self.write_root(node, home.slot);
        }
    }

    fn write_root(&mut self, reference: NodeId, slot: usize) {
        let value = self.held(reference);
        self.write_word(slot, value);
    }

    /// Emits a call that is the current node's safepoint. Its source location is the number of its description.
    pub(super) fn safepoint(&mut self, position: Position, call: impl FnOnce(&mut Self) -> ir::Inst) -> ir::Inst {
        let live = self.roots.live_at(self.current).to_vec();
        for &reference in &live {
            if let Some(home) = self.roots.home(reference).filter(|home| !home.is_written_once) {
                self.write_root(reference, home.slot);
            }
        }
        let roots = live.iter().filter_map(|&reference| self.root_slot(reference)).collect();
        let monitors = position.monitors.map_or(Vec::new(), |monitors| self.held_monitors(monitors, &live));
        self.cursor.set_srcloc(SourceLoc::new(self.safepoints.len() as u32));
        self.safepoints.push(Safepoint { site: position.site, roots, monitors });
        let call = call(self);
        self.cursor.set_srcloc(SourceLoc::default());
        // The collector may have made it old.
        self.fresh = None;
        call
    }

    fn root_slot(&self, reference: NodeId) -> Option<RootSlot> {
        Some(RootSlot { index: self.roots.home(reference)?.slot as u16, is_address: self.is_wide(reference) })
    }

    /// An object that was never made is left out.
    fn held_monitors(&self, monitors: NodeId, live: &[NodeId]) -> Vec<HeldMonitor> {
        let (pairs, _) = self.graph[monitors].inputs.as_chunks();
        let describe = |&[object, depth]: &[NodeId; 2]| {
            let object = match self.graph.object(object) {
                Some(constant) => Locked::Constant(constant.unrooted()),
                None if live.contains(&object) => Locked::InSlot(self.root_slot(object)?),
                None => return None,
            };
            Some(HeldMonitor { object, depth: self.graph.constant(depth)? as u8 })
        };
        pairs.iter().filter_map(describe).collect()
    }
}
