//! The graph's checker: its invariants, for debug builds and `CORTADO_VERIFY_JIT`.

use cranelift_codegen::entity::EntitySet;

use super::{BlockId, Graph, NodeId, Op, Order, Type};

impl Graph {
    /// Panics at the first invariant that is broken.
    pub fn check(&self, order: &Order) {
        let mut defined = EntitySet::new();
        for &block in &order.blocks {
            self.check_edges(block, order);
            self[block].phis.iter().for_each(|&phi| _ = defined.insert(phi));
            for &id in &self[block].nodes {
                let node = &self[id];
                assert!(node.block == block && !node.op.floats() && node.op != Op::Phi, "{id} is misplaced in {block}");
                let frames = node.state.into_iter().flat_map(|state| self.frames(state));
                for &input in
                    node.inputs.iter().chain(&node.monitors).chain(frames.flat_map(|frame| &self[frame].values))
                {
                    assert!(self.reaches(input, block, &defined), "{id} uses {input}, which does not dominate it");
                }
                if matches!(node.op, Op::Compare(_) | Op::Sign(_)) {
                    assert!(self[node.inputs[0]].ty == self[node.inputs[1]].ty, "{id} compares two types");
                }
                assert!(defined.insert(id), "{id} is listed twice");
            }
        }
        for (block, &phi) in order.blocks.iter().flat_map(|&block| self[block].phis.iter().map(move |phi| (block, phi)))
        {
            assert!(self[phi].inputs.len() == self[block].predecessors.len(), "{phi} lacks an input for an edge");
            for (&input, &from) in self[phi].inputs.iter().zip(&self[block].predecessors) {
                assert!(self.reaches(input, from, &defined), "{phi} takes {input}, which does not dominate its edge");
                assert!([self[phi].ty, Type::Void].contains(&self[input].ty), "{phi} takes {input} of another type");
            }
        }
    }

    fn reaches(&self, value: NodeId, user: BlockId, defined: &EntitySet<NodeId>) -> bool {
        match self[value].op.floats() {
            true => self[value].inputs.iter().all(|&input| self.reaches(input, user, defined)),
            false => defined.contains(value) && self.dominates(self[value].block, user),
        }
    }

    fn check_edges(&self, block: BlockId, order: &Order) {
        let (exit, successors) = (self.exit(block).op, &self[block].successors);
        let fits = match exit {
            Op::Jump => successors.len() == 1,
            Op::Branch => successors.len() == 2,
            Op::Switch => !successors.is_empty(),
            _ => successors.is_empty() && matches!(exit, Op::Return | Op::Deoptimize(_)),
        };
        assert!(fits, "{block} ends in {exit:?} with {} successors", successors.len());
        for &next in successors {
            assert!(self[next].predecessors.contains(&block), "the edge from {block} to {next} goes one way");
            assert!(exit == Op::Jump || self[next].predecessors.len() == 1, "a branch of {block} leads to a merge");
        }
        if let Some(around) = order.loop_headed_by(block) {
            let is_inside = |&from: &BlockId| order.contains(around, from);
            let predecessors = &self[block].predecessors;
            assert!(!is_inside(&predecessors[0]) && predecessors[1..].iter().all(is_inside), "{block} has two entries");
        }
    }
}
