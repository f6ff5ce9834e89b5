//! Removing range checks from counted loops, and thinning out their polls.
//!
//! ```text
//! for (i = 0; i < n; i++) {             Guard 0 + 1 >= 0
//!     Guard i + 1 below length          Guard (n - 1) + 1 < length
//!     … a[i + 1] …                      for (i = 0; i < n; i++) { … a[i + 1] … }
//! }
//! ```
//!
//! A linear function of the counter only rises or only falls, so a check against an invariant bound holds on every trip
//! if it holds for the counter's first and last values. The sums are made in 64 bits, where they cannot wrap around,
//! and one more guard sees that the counter does not. If any fails, the interpreter runs the loop, and throws on the
//! right trip.

use super::MayAssume;
use super::hoist::{guard_before_loop, may_guard_before};
use crate::graph::{Binary, BlockId, Effect, Graph, Loop, NodeId, Op, Order, Relation, Type, Unary};
use crate::loops::counted::{Counter, TRIPS_BETWEEN_POLLS};

/// A loop that makes fewer trips would gain less than the checks before it cost.
const MIN_TRIPS: f32 = 4.0;
/// A check that runs on fewer trips may well fail for the first or last.
const OFTEN: f32 = 0.4;

pub fn remove_from_counted_loops(graph: &mut Graph, order: &Order, may_assume: MayAssume) {
    for around in &order.loops {
        let mut counters = graph[around.header].phis.iter().filter_map(|&phi| Counter::find(graph, order, around, phi));
        let Some(counter) = counters.find(|counter| !order.contains(around, graph[counter.limit].block)) else {
            continue;
        };
        let preheader = graph[around.header].predecessors[0];
        let may_guard = may_guard_before(graph, preheader, may_assume);
        let cannot_wrap = counter.cannot_wrap(graph);
        let mut entry = LoopEntry { graph, order, around, preheader, counter };
        if may_guard && !cannot_wrap {
            entry.rule_out_wrapping();
        }
        if may_guard && around.trips >= MIN_TRIPS {
            entry.move_checks();
        }
        // A loop that synchronises may be waiting for a thread that wants to collect.
        if (may_guard || cannot_wrap) && !around.has_inner_loop && around.writes != u64::MAX {
            thin_out_polls(graph, around, counter);
        }
    }
}

fn thin_out_polls(graph: &mut Graph, around: &Loop, counter: Counter) {
    let nodes: Vec<NodeId> = around.blocks.iter().flat_map(|&block| &graph[block].nodes).copied().collect();
    // Such a helper may go through a whole array, so that one trip is long enough.
    let is_long = |&node: &NodeId| matches!(graph[node].op, Op::Helper(helper) if helper.effect() != Effect::Pure);
    if nodes.iter().any(is_long) {
        return;
    }
    if counter.most_trips(graph) <= TRIPS_BETWEEN_POLLS {
        for &block in &around.blocks {
            remove_nodes(graph, block, |graph, node| graph[node].op == Op::Poll);
        }
        return;
    }
    for node in nodes {
        if graph[node].op == Op::Poll {
            graph[node].op = Op::SparsePoll;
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
    /// Each is applied in turn, starting from the counter.
    steps: Vec<Step>,
}

struct Step {
    op: Binary,
    invariant: NodeId,
    /// Whether that is the left operand.
    swapped: bool,
}

impl Linear {
    /// Whether it falls as the counter rises.
    fn is_falling(&self) -> bool {
        self.steps.iter().filter(|step| step.op == Binary::Sub && step.swapped).count() % 2 == 1
    }
}

/// A guard that `floor <= value < ceiling`. The bounds are `long`s.
struct RangeCheck {
    value: Linear,
    floor: NodeId,
    ceiling: NodeId,
}

impl LoopEntry<'_> {
    fn add(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.graph.add_before_exit(self.preheader, op, ty, inputs)
    }

    fn widen(&mut self, value: NodeId) -> NodeId {
        if self.graph[value].ty == Type::Long {
            return value;
        }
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
        let is_long = self.graph[node].ty == Type::Long;
        let is_extended = is_long && self.graph[node].op == Op::Unary(Unary::Convert);
        if node == self.counter.phi || is_extended && self.graph[node].inputs[0] == self.counter.phi {
            return Some(Linear { steps: Vec::new() });
        }
        let (Op::Binary(op), &[left, right]) = (self.graph[node].op, &self.graph[node].inputs[..]) else { return None };
        let is_scaling = op == Binary::Shl && self.graph.constant(right).is_some_and(|count| count <= 4);
        let (inner, other, swapped) = if self.is_invariant(right) { (left, right, false) } else { (right, left, true) };
        if !(matches!(op, Binary::Add | Binary::Sub) || is_scaling) || !self.is_invariant(other) {
            return None;
        }
        // Any other `long` could make the sums wrap around.
        if is_long && self.graph.constant(other).is_none_or(|constant| i32::try_from(constant).is_err()) {
            return None;
        }
        let mut linear = self.linear(inner).filter(|linear| linear.steps.len() < 3)?;
        linear.steps.push(Step { op, invariant: other, swapped });
        Some(linear)
    }

    fn evaluate(&mut self, linear: &Linear, counter: NodeId) -> NodeId {
        let mut value = counter;
        for &Step { op, invariant, swapped } in &linear.steps {
            let other = if op == Binary::Shl { invariant } else { self.widen(invariant) };
            let operands = if swapped { [other, value] } else { [value, other] };
            value = self.add(Op::Binary(op), Type::Long, &operands);
        }
        value
    }

    fn long(&mut self, value: i64) -> NodeId {
        self.add(Op::Const(value), Type::Long, &[])
    }

    /// The counter's lowest and highest values as `long`s. If the loop makes no trip, they are the wrong way round,
    /// and then the checks seldom fail.
    fn extremes(&mut self) -> [NodeId; 2] {
        let Counter { first, limit, step, inclusive, .. } = self.counter;
        let first = self.widen(first);
        let limit = self.widen(limit);
        let back = self.long(if inclusive { 0 } else { (-step.signum()).into() });
        let mut last = self.add(Op::Binary(Binary::Add), Type::Long, &[limit, back]);
        if step.unsigned_abs() > 1 {
            let distance = self.add(Op::Binary(Binary::Sub), Type::Long, &[last, first]);
            let size = step.unsigned_abs();
            let (op, operand) =
                if step > 0 && size.is_power_of_two() { (Binary::And, size - 1) } else { (Binary::Rem, size) };
            let operand = self.long(operand.into());
            let excess = self.add(Op::Binary(op), Type::Long, &[distance, operand]);
            last = self.add(Op::Binary(Binary::Sub), Type::Long, &[last, excess]);
        }
        if step > 0 { [first, last] } else { [last, first] }
    }

    fn move_checks(&mut self) {
        let order = self.order;
        let body = self.counter.body;
        let mut extremes = None;
        for &block in &self.around.blocks {
            if !self.graph.dominates(body, block) || order.frequency[block] < OFTEN * order.frequency[body] {
                continue;
            }
            let mut moved = Vec::new();
            for guard in self.graph[block].nodes.clone() {
                let Some(RangeCheck { value, floor, ceiling }) = self.movable_check(guard) else { continue };
                let mut ends = extremes.get_or_insert_with(|| self.extremes()).map(|end| self.evaluate(&value, end));
                if value.is_falling() {
                    ends.reverse();
                }
                let is_low = self.less(ends[0], floor);
                let is_within = self.less(ends[1], ceiling);
                self.require(is_low, false);
                self.require(is_within, true);
                moved.push(guard);
            }
            remove_nodes(self.graph, block, |_, node| moved.contains(&node));
        }
    }

    fn movable_check(&mut self, guard: NodeId) -> Option<RangeCheck> {
        let Op::Guard(holds, _) = self.graph[guard].op else { return None };
        let condition = &self.graph[self.graph[guard].inputs[0]];
        let (Op::Compare(relation), &[left, right]) = (condition.op, &condition.inputs[..]) else { return None };
        let on_left = self.is_invariant(right);
        let (value, bound) = if on_left { (left, right) } else { (right, left) };
        // One past a `long` bound might wrap around.
        if !self.is_invariant(bound) || self.graph[bound].ty == Type::Long && !on_left {
            return None;
        }
        let linear = self.linear(value)?;
        let wide = self.widen(bound);
        let beyond = self.long((!on_left).into());
        let threshold = self.add(Op::Binary(Binary::Add), Type::Long, &[wide, beyond]);
        let [floor, ceiling] = match relation {
            Relation::Below if holds && on_left => [self.long(0), threshold],
            Relation::Less if holds == on_left => [self.long(i32::MIN.into()), threshold],
            Relation::Less => [threshold, self.long(i64::from(i32::MAX) + 1)],
            _ => return None,
        };
        Some(RangeCheck { value: linear, floor, ceiling })
    }
}
