//! Recognising the counted loops that can run in *strips*: some thousand trips at a time, with a poll between two
//! strips.
//!
//! `passes/strips.rs` chooses among them, and marks its choice by giving the loop's test a state. `lower/strips.rs`
//! lays them out.

use super::counted::Counter;
use crate::graph::{BlockId, Effect, Graph, Loop, NodeId, Op, Order};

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

/// `None` unless the loop has been chosen.
pub fn plan(graph: &Graph, order: &Order, around: &Loop) -> Option<StripLoop> {
    candidate(graph, order, around).filter(|strips| graph[strips.test].state.is_some())
}

pub fn candidate(graph: &Graph, order: &Order, around: &Loop) -> Option<StripLoop> {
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
pub fn polls_of(graph: &Graph, around: &Loop) -> Option<Vec<NodeId>> {
    let poll_in = |&latch: &BlockId| graph[latch].nodes.iter().copied().rfind(|&node| graph[node].op == Op::SparsePoll);
    graph[around.header].predecessors[1..].iter().map(poll_in).collect()
}
