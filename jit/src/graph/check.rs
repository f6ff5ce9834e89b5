//! The graph's checker: its invariants, for debug builds and `CORTADO_VERIFY_JIT`.

use std::sync::LazyLock;

use cranelift_entity::EntitySet;

use super::{BlockId, Graph, NodeId, Op, Order, Type};

/// Whether graphs are checked.
static VERIFIES: LazyLock<bool> =
    LazyLock::new(|| cfg!(debug_assertions) || std::env::var_os("CORTADO_VERIFY_JIT").is_some());

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

impl Graph {
    /// If graphs are checked, panics at the first invariant that the step before has broken.
    pub fn verify(&self, order: &Order, step: &str) {
        if *VERIFIES && let Err(fault) = self.check(order) {
            panic!("after {step}, {fault}");
        }
    }

    fn check(&self, order: &Order) -> Result<(), String> {
        let mut defined = EntitySet::new();
        for &block in &order.blocks {
            self.check_edges(block, order)?;
            for &phi in &self[block].phis {
                defined.insert(phi);
            }
            for &id in &self[block].nodes {
                let node = &self[id];
                ensure!(node.block == block && !node.op.floats() && node.op != Op::Phi, "{id} is misplaced in {block}");
                let frames = node.state.into_iter().flat_map(|state| self.frames(state));
                for &input in
                    node.inputs.iter().chain(&node.monitors).chain(frames.flat_map(|frame| &self[frame].values))
                {
                    ensure!(self.reaches(input, block, &defined), "{id} uses {input}, which does not dominate it");
                }
                if matches!(node.op, Op::Compare(_) | Op::Sign(_)) {
                    ensure!(self[node.inputs[0]].ty == self[node.inputs[1]].ty, "{id} compares two types");
                }
                if let Op::Helper(helper) = node.op {
                    let types = node.inputs.iter().map(|&input| &self[input].ty);
                    ensure!(
                        types.eq(helper.parameters()) && node.ty == helper.result(),
                        "{id} does not fit {helper:?}"
                    );
                }
                ensure!(defined.insert(id), "{id} is listed twice");
            }
        }
        for (block, &phi) in order.blocks.iter().flat_map(|&block| self[block].phis.iter().map(move |phi| (block, phi)))
        {
            ensure!(self[phi].inputs.len() == self[block].predecessors.len(), "{phi} lacks an input for an edge");
            for (&input, &from) in self[phi].inputs.iter().zip(&self[block].predecessors) {
                ensure!(self.reaches(input, from, &defined), "{phi} takes {input}, which does not dominate its edge");
                ensure!([self[phi].ty, Type::Void].contains(&self[input].ty), "{phi} takes {input} of another type");
            }
        }
        Ok(())
    }

    fn reaches(&self, value: NodeId, user: BlockId, defined: &EntitySet<NodeId>) -> bool {
        match self[value].op.floats() {
            true => self[value].inputs.iter().all(|&input| self.reaches(input, user, defined)),
            false => defined.contains(value) && self.dominates(self[value].block, user),
        }
    }

    fn check_edges(&self, block: BlockId, order: &Order) -> Result<(), String> {
        let exit = self.exit(block).op;
        let successors = &self[block].successors;
        let fits = match exit {
            Op::Jump => successors.len() == 1,
            Op::Branch => successors.len() == 2,
            Op::Switch => !successors.is_empty(),
            _ => successors.is_empty() && matches!(exit, Op::Return | Op::Deoptimize(_)),
        };
        ensure!(fits, "{block} ends in {exit:?} with {} successors", successors.len());
        for &next in successors {
            ensure!(self[next].predecessors.contains(&block), "the edge from {block} to {next} goes one way");
            ensure!(exit == Op::Jump || self[next].predecessors.len() == 1, "a branch of {block} leads to a merge");
        }
        if let Some(around) = order.loop_headed_by(block) {
            let is_inside = |&from: &BlockId| order.contains(around, from);
            let predecessors = &self[block].predecessors;
            ensure!(!is_inside(&predecessors[0]) && predecessors[1..].iter().all(is_inside), "{block} has two entries");
        }
        Ok(())
    }
}
