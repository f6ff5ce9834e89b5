//! Choosing the counted loops that run in [strips](crate::lower), and giving each a state for the poll between two.
//!
//! That poll is made at the loop's header. The polls in the graph are on the back edges, and their states have the values
//! for the next trip. Those are what the header's phis then take, so the state at the header is found by renaming:
//!
//! ```text
//! header: i = Phi 0 next        Branch i < n  [a, i]       <- made here
//! body:   next = Add i 1        SparsePoll    [a, next]
//! ```
//!
//! It is right once a trip has been made, as one has by the end of a strip. A loop whose states have a value that
//! neither has a phi nor is invariant keeps its polls.

use super::counted::Counter;
use crate::graph::{BlockId, Effect, Graph, Loop, NodeId, Op, Order, State, StateId};

/// For a loop that usually makes fewer trips, a poll on each is cheaper than beginning a strip.
const MIN_TRIPS: f32 = 4.0;

#[derive(Clone, Copy)]
pub struct StripLoop {
    pub counter: Counter,
    /// The branch on the counter, which has the state.
    pub test: NodeId,
    /// One of the polls that the strips replace.
    pub poll: NodeId,
}

/// Moves the states of each such loop's polls to its test.
pub fn choose(graph: &mut Graph, order: &Order) {
    for around in &order.loops {
        let Some(StripLoop { test, .. }) = candidate(graph, order, around) else { continue };
        let Some(polls) = polls_of(graph, around) else { continue };
        let Some(states) = polls.iter().map(|&poll| graph[poll].state).collect::<Option<Vec<_>>>() else { continue };
        let Some(state) = (Header { graph, order, around }).state(&states) else { continue };
        graph[test].state = Some(state);
        for poll in polls {
            graph[poll].state = None;
        }
    }
}

/// `None` unless the loop has been chosen.
pub fn plan(graph: &Graph, order: &Order, around: &Loop) -> Option<StripLoop> {
    candidate(graph, order, around).filter(|strips| graph[strips.test].state.is_some())
}

fn candidate(graph: &Graph, order: &Order, around: &Loop) -> Option<StripLoop> {
    if around.has_inner_loop || around.trips < MIN_TRIPS {
        return None;
    }
    let poll = polls_of(graph, around)?[0];
    let mut counters = graph[around.header].phis.iter().filter_map(|&phi| Counter::find(graph, order, around, phi));
    let counter = counters.find(|counter| !order.contains(around, graph[counter.limit].block))?;
    // What comes before the test runs twice for the first trip of a strip.
    let before_test = around.blocks.iter().filter(|&&block| !graph.dominates(counter.body, block));
    let mut effects = before_test.flat_map(|&block| &graph[block].nodes).map(|&node| graph[node].op.effect());
    if counter.step == 0 || effects.any(|effect| matches!(effect, Effect::Writes(_))) {
        return None;
    }
    let test = *graph[graph[counter.body].predecessors[0]].nodes.last()?;
    Some(StripLoop { counter, test, poll })
}

/// The sparse poll of each back edge.
fn polls_of(graph: &Graph, around: &Loop) -> Option<Vec<NodeId>> {
    let poll_in = |&latch: &BlockId| graph[latch].nodes.iter().copied().rfind(|&node| graph[node].op == Op::SparsePoll);
    graph[around.header].predecessors[1..].iter().map(poll_in).collect()
}

/// Each function here takes one thing for each back edge, and gives what stands for them all at the header.
struct Header<'a> {
    graph: &'a mut Graph,
    order: &'a Order,
    around: &'a Loop,
}

impl Header<'_> {
    fn state(&mut self, states: &[StateId]) -> Option<StateId> {
        let layout = self.graph[states[0]].layout;
        if states.iter().any(|&state| self.graph[state].layout != layout) {
            return None;
        }
        let callers: Option<Vec<StateId>> = states.iter().map(|&state| self.graph[state].caller).collect();
        let caller = match callers {
            Some(callers) => Some(self.state(&callers)?),
            None => None,
        };
        let values = self.values(states.iter().map(|&state| self.graph[state].values.clone()).collect())?;
        let state = State { caller, layout, values };
        // One that is the same all through the loop goes on sharing its machine code.
        Some(if state == self.graph[states[0]] { states[0] } else { self.graph.states.push(state) })
    }

    fn values(&mut self, lists: Vec<Vec<NodeId>>) -> Option<Vec<NodeId>> {
        let count = lists[0].len();
        if lists.iter().any(|list| list.len() != count) {
            return None;
        }
        (0..count).map(|index| self.value(&lists.iter().map(|list| list[index]).collect::<Vec<_>>())).collect()
    }

    fn value(&mut self, values: &[NodeId]) -> Option<NodeId> {
        let graph = &*self.graph;
        let first = &graph[values[0]];
        if let (op @ Op::Virtual { .. }, ty) = (first.op, first.ty) {
            if values.iter().any(|&value| graph[value].op != op) {
                return None;
            }
            let contents = self.values(values.iter().map(|&value| graph[value].inputs.to_vec()).collect())?;
            return Some(self.graph.add(Graph::ENTRY, op, ty, &contents));
        }
        if values.iter().all(|&value| value == values[0]) && !self.order.contains(self.around, first.block) {
            return Some(values[0]);
        }
        graph[self.around.header].phis.iter().copied().find(|&phi| graph[phi].inputs[1..] == *values)
    }
}
