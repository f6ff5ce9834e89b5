//! Removing range checks and polls from counted loops.
//!
//! A check of `counter + offset` against an invariant bound holds on every trip if it holds for the first and the last
//! value of the counter, so it is made for those two before the loop. The sums are made in 64 bits.

use super::MayHoist;
use super::counted::Counter;
use super::hoist::{guard_before_loop, may_guard_before};
use crate::graph::{Binary, BlockId, Graph, Loop, NodeId, Op, Order, Relation, Type, Unary};

/// A loop that makes fewer trips would gain less than the checks before it cost.
const MIN_TRIPS: f32 = 4.0;
/// A check that runs on fewer trips may well fail for the first or last.
const OFTEN: f32 = 0.4;

pub fn remove_from_counted_loops(graph: &mut Graph, order: &Order, may_hoist: MayHoist) {
    for around in &order.loops {
        let mut counters = graph[around.header].phis.iter().filter_map(|&phi| Counter::find(graph, order, around, phi));
        let Some(counter) = counters.find(|counter| !order.contains(around, graph[counter.limit].block)) else {
            continue;
        };
        let preheader = graph[around.header].predecessors[0];
        let may_guard = may_guard_before(graph, preheader, may_hoist);
        let cannot_wrap = counter.cannot_wrap(graph);
        let mut entry = LoopEntry { graph, order, around, preheader, counter };
        if may_guard && !cannot_wrap {
            entry.rule_out_wrapping();
        }
        if may_guard && around.trips >= MIN_TRIPS {
            entry.move_checks();
        }
        // Such a loop ends within seconds. One that synchronises may be waiting for a thread that wants to collect.
        if (may_guard || cannot_wrap) && !around.has_inner_loop && around.writes != u64::MAX {
            around
                .blocks
                .iter()
                .for_each(|&block| remove_nodes(graph, block, |graph, node| graph[node].op == Op::Poll));
        }
    }
}

fn remove_nodes(graph: &mut Graph, block: BlockId, goes: impl Fn(&Graph, NodeId) -> bool) {
    graph[block].nodes = graph[block].nodes.iter().copied().filter(|&node| !goes(graph, node)).collect();
}

struct LoopEntry<'a> {
    graph: &'a mut Graph,
    order: &'a Order,
    around: &'a Loop,
    preheader: BlockId,
    counter: Counter,
}

/// `counter + offset`, `counter - offset` or `offset - counter`, with constants added.
struct Linear {
    /// Each is applied in turn, with the value so far on the left unless it says so.
    steps: Vec<(Binary, NodeId, bool)>,
}

impl LoopEntry<'_> {
    fn add(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        let node = self.graph.add(if op.floats() { Graph::ENTRY } else { self.preheader }, op, ty, inputs);
        if !op.floats() {
            self.graph.insert_before_exit(self.preheader, node);
        }
        node
    }

    fn widen(&mut self, value: NodeId) -> NodeId {
        self.add(Op::Unary(Unary::Convert), Type::Long, &[value])
    }

    fn less(&mut self, left: NodeId, right: NodeId) -> NodeId {
        self.add(Op::Compare(Relation::Less), Type::Int, &[left, right])
    }

    fn require(&mut self, condition: NodeId, holds: bool) {
        let guard = self.graph.add(self.preheader, Op::Jump, Type::Void, &[condition]);
        guard_before_loop(self.graph, self.preheader, guard, holds);
    }

    fn rule_out_wrapping(&mut self) {
        let Counter { limit, step, .. } = self.counter;
        let furthest = self.add(Op::Const(self.counter.furthest_limit()), Type::Int, &[]);
        let beyond = if step > 0 { self.less(furthest, limit) } else { self.less(limit, furthest) };
        self.require(beyond, false);
    }

    fn is_invariant(&self, node: NodeId) -> bool {
        !self.order.contains(self.around, self.graph[node].block)
    }

    fn linear(&self, node: NodeId) -> Option<Linear> {
        if node == self.counter.phi {
            return Some(Linear { steps: Vec::new() });
        }
        let (Op::Binary(op), &[left, right]) = (self.graph[node].op, &self.graph[node].inputs[..]) else { return None };
        let is_scaling = op == Binary::Shl && self.graph.constant(right).is_some_and(|count| count <= 4);
        let (inner, other, swapped) = if self.is_invariant(right) { (left, right, false) } else { (right, left, true) };
        if !(matches!(op, Binary::Add | Binary::Sub) || is_scaling) || !self.is_invariant(other) {
            return None;
        }
        let mut linear = self.linear(inner).filter(|linear| linear.steps.len() < 3)?;
        linear.steps.push((op, other, swapped));
        Some(linear)
    }

    fn evaluate(&mut self, linear: &Linear, counter: NodeId) -> NodeId {
        linear.steps.iter().fold(counter, |value, &(op, other, swapped)| {
            let other = if op == Binary::Shl { other } else { self.widen(other) };
            self.add(Op::Binary(op), Type::Long, &if swapped { [other, value] } else { [value, other] })
        })
    }

    /// The counter's first and last values as `long`s, and whether there are none.
    fn extremes(&mut self) -> ([NodeId; 2], NodeId) {
        let Counter { first, limit, step, inclusive, .. } = self.counter;
        let (first, limit) = (self.widen(first), self.widen(limit));
        let back = self.add(Op::Const(if inclusive { 0 } else { (-step.signum()).into() }), Type::Long, &[]);
        let mut last = self.add(Op::Binary(Binary::Add), Type::Long, &[limit, back]);
        let is_empty = if step > 0 { self.less(last, first) } else { self.less(first, last) };
        if step.unsigned_abs() > 1 {
            let step = self.add(Op::Const(step.into()), Type::Long, &[]);
            let distance = self.add(Op::Binary(Binary::Sub), Type::Long, &[last, first]);
            let excess = self.add(Op::Binary(Binary::Rem), Type::Long, &[distance, step]);
            last = self.add(Op::Binary(Binary::Sub), Type::Long, &[last, excess]);
        }
        ([first, last], is_empty)
    }

    fn move_checks(&mut self) {
        let (order, body) = (self.order, self.counter.body);
        let mut extremes = None;
        for &block in &self.around.blocks {
            if !self.graph.dominates(body, block) || order.frequency[block] < OFTEN * order.frequency[body] {
                continue;
            }
            let mut moved = Vec::new();
            for guard in self.graph[block].nodes.clone() {
                let Some((linear, failure)) = self.movable_check(guard) else { continue };
                let (ends, is_empty) = *extremes.get_or_insert_with(|| self.extremes());
                let [first, last] = ends.map(|end| {
                    let value = self.evaluate(&linear, end);
                    self.passes(failure, value)
                });
                let both = self.add(Op::Binary(Binary::And), Type::Int, &[first, last]);
                let holds = self.add(Op::Binary(Binary::Or), Type::Int, &[both, is_empty]);
                self.require(holds, true);
                moved.push(guard);
            }
            remove_nodes(self.graph, block, |_, node| moved.contains(&node));
        }
    }

    fn movable_check(&self, guard: NodeId) -> Option<(Linear, Check)> {
        let Op::Guard(holds, _) = self.graph[guard].op else { return None };
        let condition = &self.graph[self.graph[guard].inputs[0]];
        let (Op::Compare(relation), &[left, right]) = (condition.op, &condition.inputs[..]) else { return None };
        let on_left = self.is_invariant(right);
        let (value, bound) = if on_left { (left, right) } else { (right, left) };
        let linear = self.linear(value).filter(|_| self.is_invariant(bound))?;
        match relation {
            Relation::Below if holds && on_left && self.graph[bound].known.min >= 0 => {
                Some((linear, Check::Index(bound)))
            }
            Relation::Less => Some((linear, Check::Order { bound, on_left, holds })),
            _ => None,
        }
    }

    /// Whether `value`, a `long`, passes the check.
    fn passes(&mut self, check: Check, value: NodeId) -> NodeId {
        match check {
            Check::Index(length) => {
                let length = self.widen(length);
                self.add(Op::Compare(Relation::Below), Type::Int, &[value, length])
            }
            Check::Order { bound, on_left, holds } => {
                let narrowed = self.add(Op::Unary(Unary::Convert), Type::Int, &[value]);
                let extended = self.widen(narrowed);
                let fits = self.add(Op::Compare(Relation::Equal), Type::Int, &[extended, value]);
                let is_less = if on_left { self.less(narrowed, bound) } else { self.less(bound, narrowed) };
                let flip = self.add(Op::Const((!holds).into()), Type::Int, &[]);
                let passes = self.add(Op::Binary(Binary::Xor), Type::Int, &[is_less, flip]);
                self.add(Op::Binary(Binary::And), Type::Int, &[passes, fits])
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Check {
    /// The value is not negative, and is less than this.
    Index(NodeId),
    /// `value < bound`, or the other way round, holds or fails.
    Order { bound: NodeId, on_left: bool, holds: bool },
}
