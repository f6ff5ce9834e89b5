//! Unrolling: a short counted loop gets another before it, which makes several of its trips for each test.
//!
//! ```text
//! while (i < n - 3) { body; i++; body; i++; body; i++; body; i++; poll }
//! while (i < n) { body; i++ }
//! ```
//!
//! If `i < n - 3`, the three tests that are left out would all have passed. Each copy of a guard has the state of its
//! own trip. The loop itself is left the last few trips, so its exit and what follows stay as they are, and it needs no
//! poll.

use super::copy::Copier;
use super::dead_code;
use crate::graph::{Binary, BlockId, Graph, Loop, NodeId, Op, Order};
use crate::loops::counted::Counter;
use crate::loops::vectorize;

const COPIES: i64 = 4;
/// Past this many nodes the test is too small a part of a trip to matter.
const MAX_BODY: usize = 16;
const MIN_TRIPS: f32 = 24.0;
const MAX_STEP: u32 = 1 << 10;

/// A loop that is to be unrolled.
struct Chosen<'a> {
    around: &'a Loop,
    counter: Counter,
    /// It moves to the unrolled loop.
    poll: Option<NodeId>,
}

/// `None` if no loop is worth it.
pub fn unroll_short_loops(graph: &mut Graph, order: &Order) -> Option<Graph> {
    dead_code::remove(graph, order);
    let mut chosen = Vec::new();
    for around in &order.loops {
        if let Some(counter) = counter_if_worthwhile(graph, order, around) {
            chosen.push(Chosen { around, counter, poll: take_poll(graph, counter.body) });
        }
    }
    if chosen.is_empty() {
        return None;
    }
    let mut copier = Copier::new(graph, order);
    for &block in &order.blocks {
        if let Some(&Chosen { around, counter, poll }) = chosen.iter().find(|chosen| chosen.around.header == block) {
            run_most_trips(&mut copier, around, counter, poll);
        }
        copier.copy_block(block);
    }
    Some(copier.out.graph)
}

/// Removes the poll from a loop's body.
fn take_poll(graph: &mut Graph, body: BlockId) -> Option<NodeId> {
    let index = graph[body].nodes.iter().position(|&node| matches!(graph[node].op, Op::SparsePoll | Op::Poll))?;
    Some(graph[body].nodes.remove(index))
}

fn counter_if_worthwhile(graph: &Graph, order: &Order, around: &Loop) -> Option<Counter> {
    let &[header, body] = &around.blocks[..] else { return None };
    // Such a loop polls on every trip, but unrolling lets it take its lock less often.
    let locks = graph[body].nodes.iter().any(|&node| graph[node].op == Op::Lock);
    let is_slow = |&node: &NodeId| match graph[node].op {
        Op::Poll => !locks,
        op => matches!(op, Op::New(_) | Op::Box(_) | Op::Function | Op::Binary(Binary::Div | Binary::Rem)),
    };
    let size =
        graph[body].nodes.iter().filter(|&&node| !matches!(graph[node].op, Op::SparsePoll | Op::HasFaulted)).count();
    let is_short = graph[header].nodes.len() == 2 && size <= MAX_BODY;
    if !is_short || around.has_call || around.trips < MIN_TRIPS || graph[body].nodes.iter().any(is_slow) {
        return None;
    }
    let counter = graph[header].phis.iter().find_map(|&phi| Counter::find(graph, order, around, phi))?;
    let is_plain = !order.contains(around, graph[counter.limit].block) && counter.step.unsigned_abs() <= MAX_STEP;
    if !is_plain || vectorize::plan(graph, order, around).is_some() {
        return None;
    }
    Some(counter)
}

/// Emits the unrolled loop on the edge into `around`.
fn run_most_trips(copier: &mut Copier, around: &Loop, counter: Counter, poll: Option<NodeId>) {
    let old = copier.old;
    let header = around.header;
    let edges = std::mem::take(&mut copier.incoming[header]);
    let Some(mut values) = copier.out.merge(edges) else { return };
    // The limit from which all the copies may run. Where that would wrap around, none does.
    let reach = (COPIES - 1) * i64::from(counter.step);
    let limit = copier.value(counter.limit);
    let (clamp, end) = if counter.step > 0 { (Binary::Max, i32::MIN) } else { (Binary::Min, i32::MAX) };
    let clamped = copier.out.binary_with(clamp, limit, i64::from(end) + reach);
    let limit = copier.out.binary_with(Binary::Sub, clamped, reach);

    copier.begin_loop(header, &mut values, None, &[]);
    let unrolled = copier.headers.remove(&header).expect("the loop has just begun");
    copier.define_phis(header, &values);
    let count = copier.value(counter.phi);
    let goes_on = if counter.step > 0 { copier.out.less(count, limit) } else { copier.out.less(limit, count) };
    let [inside, outside] = copier.out.branch(goes_on, 1.0 - COPIES as f32 / around.trips);
    if let Some(inside) = inside {
        copier.out.enter(inside);
        let mut last = values.clone();
        for _ in 0..COPIES {
            last = copy_trip(copier, header, counter.body, &last);
        }
        if let Some(poll) = poll {
            copier.copy_node(poll);
        }
        copier.out.repeat_loop(&unrolled, &last, None);
    }
    if let Some(outside) = outside {
        copier.out.enter(outside);
        copier.out.site = old.exit(old[header].predecessors[0]).site;
        copier.incoming[header].extend(copier.out.leave(values, None));
    }
    copier.forget_states();
}

/// Gives the values for the next trip.
fn copy_trip(copier: &mut Copier, header: BlockId, body: BlockId, values: &[NodeId]) -> Vec<NodeId> {
    let old = copier.old;
    copier.forget_states();
    copier.define_phis(header, values);
    for &node in old[header].nodes[..1].iter().chain(&old[body].nodes).filter(|&&node| old[node].op != Op::Jump) {
        copier.copy_node(node);
    }
    copier.phi_inputs(body)
}
