//! Giving each loop one `int` counter, in terms of which its other counters are written.
//!
//! The passes that follow know only such a counter. So a loop that counts in a `long` gets an `int` beside it, and an
//! index that moves in step with the counter becomes the counter plus an invariant:
//!
//! ```text
//! for (long i = 0; i < n; i++)          Guard n fits in an int
//!     b[j++] = a[(int) i];              for (int k = 0; k < (int) n; k++, i++, j++)
//!                                           b[k + first_j] = a[k];
//! ```
//!
//! The old counters stay for the states and for what follows the loop, and go if nothing needs them. Sums of `int`s wrap
//! around alike in both forms. The new counter never does, since it is stepped only once it has passed its test.

use super::MayAssume;
use super::hoist::{guard_before_loop, may_guard_before};
use crate::graph::{Binary, BlockId, Graph, Loop, NodeId, Op, Order, Relation, Type, Unary};
use crate::loops::counted::{Counter, step_of};

/// A loop that makes fewer trips gains nothing from the later passes.
const MIN_TRIPS: f32 = 4.0;

/// Says whether any loop has changed.
pub fn unify(graph: &mut Graph, order: &Order, may_assume: MayAssume) -> bool {
    let mut has_changed = false;
    for around in order.loops.iter().filter(|around| around.trips >= MIN_TRIPS) {
        let preheader = graph[around.header].predecessors[0];
        let phis = graph[around.header].phis.clone();
        let mut counters = phis.iter().filter_map(|&phi| Counter::find_of_any_width(graph, order, around, phi));
        let Some(mut counter) = counters.find(|counter| !order.contains(around, graph[counter.limit].block)) else {
            continue;
        };
        let is_long = graph[counter.phi].ty == Type::Long;
        if is_long && !may_guard_before(graph, preheader, may_assume) {
            continue;
        }
        let mut rewriter = Rewriter { graph, around, preheader, body: counter.body };
        if is_long {
            counter = rewriter.add_int_counter(counter);
            has_changed = true;
        }
        for phi in phis {
            let is_in_step = step_of(rewriter.graph, phi) == Some(counter.step);
            if phi != counter.phi && rewriter.graph[phi].ty == Type::Int && is_in_step {
                rewriter.follow(phi, counter);
                has_changed = true;
            }
        }
    }
    has_changed
}

struct Rewriter<'a> {
    graph: &'a mut Graph,
    around: &'a Loop,
    preheader: BlockId,
    body: BlockId,
}

impl Rewriter<'_> {
    fn before_loop(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.graph.add_before_exit(self.preheader, op, ty, inputs)
    }

    /// Adds a node that is first in the body, or else directly `after` one that is there.
    fn in_body(&mut self, after: Option<NodeId>, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let node = self.graph.add(self.body, op, ty, inputs);
        let nodes = &mut self.graph[self.body].nodes;
        let place = nodes.iter().position(|&other| Some(other) == after).map_or(0, |place| place + 1);
        nodes.insert(place, node);
        node
    }

    fn require(&mut self, relation: Relation, operands: [NodeId; 2], holds: bool) {
        let condition = self.before_loop(Op::Compare(relation), Type::Int, &operands);
        let guard = self.graph.add(self.preheader, Op::Jump, Type::Void, &[condition]);
        guard_before_loop(self.graph, self.preheader, guard, holds);
    }

    /// The `int` that a `long` is guarded to equal.
    fn narrow(&mut self, value: NodeId) -> NodeId {
        let narrow = self.before_loop(Op::Unary(Unary::Convert), Type::Int, &[value]);
        let extended = self.before_loop(Op::Unary(Unary::Convert), Type::Long, &[narrow]);
        self.require(Relation::Equal, [extended, value], true);
        narrow
    }

    fn add_int_counter(&mut self, long: Counter) -> Counter {
        let header = self.around.header;
        let first = self.narrow(long.first);
        let limit = self.narrow(long.limit);
        let furthest = self.before_loop(Op::Const(long.furthest_limit()), Type::Int, &[]);
        self.require(Relation::Less, if long.step > 0 { [furthest, limit] } else { [limit, furthest] }, false);

        let phi = self.graph.add(header, Op::Phi, Type::Int, &[first]);
        self.graph[header].phis.push(phi);
        let step = self.before_loop(Op::Const(long.step.into()), Type::Int, &[]);
        let next = self.in_body(None, Op::Binary(Binary::Add), Type::Int, &[phi, step]);
        let edges = self.graph[header].predecessors.len();
        self.graph[phi].inputs.resize(edges, next);

        let test = self.graph.exit(self.graph[self.body].predecessors[0]).inputs[0];
        for input in &mut self.graph[test].inputs {
            *input = if *input == long.phi { phi } else { limit };
        }
        let extended = self.in_body(None, Op::Unary(Unary::Convert), Type::Long, &[phi]);
        self.replace(long.phi, extended);
        Counter { phi, first, limit, ..long }
    }

    fn follow(&mut self, phi: NodeId, counter: Counter) {
        let first = self.graph[phi].inputs[0];
        let distance = self.before_loop(Op::Binary(Binary::Sub), Type::Int, &[first, counter.first]);
        let value = self.in_body(None, Op::Binary(Binary::Add), Type::Int, &[counter.phi, distance]);
        self.replace(phi, value);
    }

    /// Makes the body's nodes use `value`, which is one of them, for a counter, and its like for that counter's next value.
    fn replace(&mut self, phi: NodeId, value: NodeId) {
        let next = self.graph[phi].inputs[1];
        let inputs = [value, self.graph[next].inputs[1]];
        let next_value = self.in_body(Some(value), Op::Binary(Binary::Add), self.graph[phi].ty, &inputs);
        for &block in &self.around.blocks {
            if !self.graph.dominates(self.body, block) {
                continue;
            }
            for user in self.graph[block].nodes.clone().into_iter().filter(|&user| user != next) {
                for input in &mut self.graph[user].inputs {
                    if *input == phi {
                        *input = value;
                    } else if *input == next {
                        *input = next_value;
                    }
                }
            }
        }
    }
}
