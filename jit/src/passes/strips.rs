//! Choosing the counted loops that run in [strips](crate::loops::strips), and giving each a state for the poll between
//! two.
//!
//! That poll is made at the loop's header. The polls in the graph are on the back edges, and their states have the
//! values for the next trip. Those are what the header's phis then take, so the state at the header is found by
//! renaming:
//!
//! ```text
//! header: i = Phi 0 next        Branch i < n  [a, i]       <- made here
//! body:   next = Add i 1        SparsePoll    [a, next]
//! ```
//!
//! It is right once a trip has been made, as one has by the end of a strip. A loop whose states have a value that
//! neither has a phi nor is invariant keeps its polls.

use crate::graph::{Graph, Loop, NodeId, Op, Order, State, StateId};
use crate::loops::strips::{StripLoop, candidate, polls_of};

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
