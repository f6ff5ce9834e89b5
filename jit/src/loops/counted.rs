//! Recognising a loop's counter: an `int` that moves by a constant step towards a limit, and is tested on every trip.

use crate::graph::{Binary, BlockId, Graph, Known, Loop, NodeId, Op, Order, Relation, Type};

/// So many trips of a loop with no call in it take some microseconds.
pub const TRIPS_BETWEEN_POLLS: i64 = 8192;

#[derive(Clone, Copy)]
pub struct Counter {
    pub phi: NodeId,
    pub first: NodeId,
    pub step: i32,
    /// It need not be invariant.
    pub limit: NodeId,
    /// Whether the loop goes on when the counter equals the limit.
    pub inclusive: bool,
    /// The counter has passed its test in the blocks that this dominates.
    pub body: BlockId,
}

/// The constant that every trip adds to a loop's phi, if it is an integer that changes in no other way.
pub fn step_of(graph: &Graph, phi: NodeId) -> Option<i32> {
    let [_, next, rest @ ..] = &graph[phi].inputs[..] else { return None };
    let update = &graph[*next];
    if graph[phi].ty.is_floating() || update.op != Op::Binary(Binary::Add) || update.inputs[0] != phi {
        return None;
    }
    if rest.iter().any(|other| other != next) {
        return None;
    }
    graph.constant(update.inputs[1])?.try_into().ok()
}

impl Counter {
    pub fn find(graph: &Graph, order: &Order, around: &Loop, phi: NodeId) -> Option<Counter> {
        if graph[phi].ty == Type::Int { Counter::find_of_any_width(graph, order, around, phi) } else { None }
    }

    /// It may be a `long`, for which none of the ranges below holds.
    pub fn find_of_any_width(graph: &Graph, order: &Order, around: &Loop, phi: NodeId) -> Option<Counter> {
        let step = step_of(graph, phi)?;
        let first = graph[phi].inputs[0];
        let latches = graph[around.header].predecessors[1..].iter().copied();
        let last = latches.reduce(|first, second| graph.common_dominator(first, second));
        let on_every_trip = std::iter::successors(last, |&block| graph[block].dominator);
        for body in on_every_trip.take_while(|&block| block != around.header) {
            let &[test] = &graph[body].predecessors[..] else { continue };
            let exit = graph.exit(test);
            let arms = &graph[test].successors;
            if exit.op != Op::Branch || arms.iter().all(|&arm| order.contains(around, arm)) {
                continue;
            }
            let condition = &graph[exit.inputs[0]];
            // Going up, the loop goes on if `counter < limit`, or unless `limit < counter`.
            let inclusive = arms[0] != body;
            let side = usize::from(inclusive == (step > 0));
            if condition.op == Op::Compare(Relation::Less) && condition.inputs[side] == phi {
                return Some(Counter { phi, first, step, limit: condition.inputs[1 - side], inclusive, body });
            }
        }
        None
    }

    /// The furthest limit at which the last step does not overflow.
    pub fn furthest_limit(&self) -> i64 {
        let end = if self.step > 0 { i32::MAX } else { i32::MIN };
        i64::from(end) - i64::from(self.step) + if self.inclusive { 0 } else { i64::from(self.step.signum()) }
    }

    pub fn cannot_wrap(&self, graph: &Graph) -> bool {
        let (min, max) = graph[self.limit].known.bounds();
        if self.step > 0 { max <= self.furthest_limit() } else { min >= self.furthest_limit() }
    }

    /// For a counter that cannot wrap around.
    pub fn most_trips(&self, graph: &Graph) -> i64 {
        let (lowest_first, highest_first) = graph[self.first].known.bounds();
        let (lowest_limit, highest_limit) = graph[self.limit].known.bounds();
        let distance = if self.step > 0 { highest_limit - lowest_first } else { highest_first - lowest_limit };
        distance.checked_div(i64::from(self.step).abs()).map_or(i64::MAX, |trips| trips + 1)
    }

    /// The range of a counter that cannot wrap around.
    pub fn range(&self, first: Known) -> Known {
        if self.step > 0 { Known { min: first.min, ..Known::ANY } } else { Known { max: first.max, ..Known::ANY } }
    }
}
