//! Finding the loops whose trips can run several at a time, in 128-bit vectors.
//!
//! Such a loop counts up by one, has no check or branch left in it, and touches elements of one size at the counter
//! plus an invariant. Lowering puts a vector loop before it, and leaves it the last few trips.
//!
//! ```text
//! for (; i <= n - 4; i += 4) a[i..i + 4] = b[i..i + 4] * k;
//! for (; i < n; i++)         a[i] = b[i] * k;
//! ```
//!
//! That is right if no trip reads what another writes. Accesses at one index keep their order within each lane; and
//! where the indices differ, the vector loop runs only if the arrays do too. A sum is gathered in another order, so it
//! must be of integers.

use rustc_hash::FxHashSet;

use super::counted::Counter;
use crate::graph::{Access, Binary, BlockId, Graph, Loop, NodeId, Op, Order, Ordering, Type, Unary};

pub const VECTOR_BYTES: usize = 16;

pub struct VectorLoop {
    pub counter: Counter,
    pub element_bytes: usize,
    /// The nodes that become vector operations, in order. Their other operands are invariant.
    pub work: Vec<NodeId>,
    pub reductions: Vec<Reduction>,
    /// Pairs of arrays that must differ, as one is written while the other is used at another index.
    pub distinct: Vec<[NodeId; 2]>,
}

/// A phi that gathers a value from every trip, as a sum does.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub phi: NodeId,
    /// The node that takes in one trip's value.
    pub next: NodeId,
}

pub fn plan(graph: &Graph, order: &Order, around: &Loop) -> Option<VectorLoop> {
    let &[header, body] = &around.blocks[..] else { return None };
    let is_invariant = |node: NodeId| !order.contains(around, graph[node].block);
    let counter = graph[header].phis.iter().find_map(|&phi| Counter::find(graph, order, around, phi))?;
    if counter.step != 1 || !is_invariant(counter.limit) || graph[header].nodes.len() != 2 {
        return None;
    }
    let is_index = |node: NodeId| is_counter_plus_invariant(graph, node, counter.phi, &is_invariant);
    let (_, nodes) = graph[body].nodes.split_last()?;
    let work: Vec<NodeId> =
        nodes.iter().copied().filter(|&node| !is_index(node) && graph[node].op != Op::SparsePoll).collect();
    let accesses: Vec<(NodeId, Access)> =
        work.iter().filter_map(|&node| Some((node, access_of(graph, node)?))).collect();
    let element_bytes = accesses.first()?.1.kind.size();
    let reductions = find_reductions(graph, header, body, counter.phi)?;

    let mut vectors: FxHashSet<NodeId> = reductions.iter().map(|reduction| reduction.phi).collect();
    for &id in &work {
        let operands = match (access_of(graph, id), &graph[id].inputs[..]) {
            (Some(access), [array, index, stored @ ..]) => {
                let is_element = access.ordering == Ordering::Plain && access.location.is_of_elements();
                let fits = is_element && access.kind.size() == element_bytes && access.kind != runtime::Kind::Reference;
                if !(fits && is_invariant(*array) && is_index(*index)) {
                    return None;
                }
                stored
            }
            (None, operands) if has_lanes(graph, id, element_bytes) => operands,
            _ => return None,
        };
        if !operands.iter().all(|&operand| vectors.contains(&operand) || is_invariant(operand)) {
            return None;
        }
        vectors.insert(id);
    }
    let is_worthwhile = around.trips >= (2 * VECTOR_BYTES / element_bytes) as f32;
    let has_whole_lanes = reductions.is_empty() || element_bytes >= 4;
    if !is_worthwhile || !has_whole_lanes {
        return None;
    }
    let distinct = arrays_to_tell_apart(graph, &accesses)?;
    Some(VectorLoop { counter, element_bytes, work, reductions, distinct })
}

fn access_of(graph: &Graph, node: NodeId) -> Option<Access> {
    match graph[node].op {
        Op::Load(access) | Op::Store(access) => Some(access),
        _ => None,
    }
}

fn is_counter_plus_invariant(
    graph: &Graph,
    node: NodeId,
    counter: NodeId,
    is_invariant: &impl Fn(NodeId) -> bool,
) -> bool {
    let shifts = |moving: NodeId, fixed: NodeId| {
        is_invariant(fixed) && is_counter_plus_invariant(graph, moving, counter, is_invariant)
    };
    match (graph[node].op, &graph[node].inputs[..]) {
        (Op::Binary(Binary::Add), &[left, right]) => shifts(left, right) || shifts(right, left),
        (Op::Binary(Binary::Sub), &[left, right]) => shifts(left, right),
        _ => node == counter,
    }
}

/// Whether the node can be done in lanes of this size. In lanes narrower than `int`, only the low bits are right.
fn has_lanes(graph: &Graph, id: NodeId, bytes: usize) -> bool {
    let node = &graph[id];
    let right = node.inputs.get(1).and_then(|&right| graph.constant(right));
    let is_whole = bytes == if node.ty.is_wide() { 8 } else { 4 };
    match node.op {
        _ if node.ty == Type::Ref || !(is_whole || node.ty == Type::Int && bytes < 4) => false,
        Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor) | Op::Unary(Unary::Negate) => {
            true
        }
        Op::Binary(Binary::Mul) => bytes > 1 && node.ty != Type::Long,
        Op::Binary(Binary::Div) | Op::Unary(Unary::Sqrt) => node.ty.is_floating(),
        Op::Binary(Binary::Shl | Binary::Shr | Binary::Ushr) => is_whole && right.is_some(),
        Op::Binary(Binary::Min | Binary::Max) => is_whole && node.ty == Type::Int,
        Op::Unary(Unary::Abs) => is_whole && node.ty != Type::Long,
        Op::Unary(Unary::ToByte) => bytes == 1,
        Op::Unary(Unary::ToShort) => bytes <= 2,
        _ => false,
    }
}

/// Each phi but the counter must be an integer that nothing in the loop uses but one operation, whose order is free.
fn find_reductions(graph: &Graph, header: BlockId, body: BlockId, counter: NodeId) -> Option<Vec<Reduction>> {
    use Binary::*;
    let users = || graph[body].nodes.iter().chain(&graph[header].phis);
    let uses = |value: NodeId| users().flat_map(|&user| &graph[user].inputs).filter(|&&input| input == value).count();
    let mut reductions = Vec::new();
    for &phi in graph[header].phis.iter().filter(|&&phi| phi != counter) {
        let next = graph[phi].inputs[1];
        let gathers =
            matches!(graph[next].op, Op::Binary(Add | And | Or | Xor | Min | Max)) && graph[next].inputs.contains(&phi);
        if !gathers || graph[phi].ty.is_floating() || uses(phi) != 1 || uses(next) != 1 {
            return None;
        }
        reductions.push(Reduction { phi, next });
    }
    Some(reductions)
}

fn arrays_to_tell_apart(graph: &Graph, accesses: &[(NodeId, Access)]) -> Option<Vec<[NodeId; 2]>> {
    let mut pairs = Vec::new();
    for &(store, written) in accesses.iter().filter(|&&(node, _)| matches!(graph[node].op, Op::Store(_))) {
        for &(other, _) in accesses.iter().filter(|(_, access)| access.location == written.location) {
            let (first, second) = (&graph[store].inputs, &graph[other].inputs);
            if first[1] == second[1] {
                continue;
            }
            // One array at two indices: a trip may need what an earlier one has written.
            if first[0] == second[0] {
                return None;
            }
            pairs.push([first[0], second[0]]);
        }
    }
    pairs.dedup();
    Some(pairs)
}
