//! Finding the loops whose trips can run several at a time, in AVX2's 256-bit vectors.
//!
//! Such a loop counts up by one, has no check or branch left in it, and touches elements at the counter plus an
//! invariant. Lowering puts a vector loop before it, and leaves it the last few trips.
//!
//! ```text
//! for (; i <= n - 8; i += 8) a[i..i + 8] = b[i..i + 8] * k;
//! for (; i < n; i++)         a[i] = b[i] * k;
//! ```
//!
//! That is right if no trip reads what another writes. Accesses at one index keep their order within each lane; and
//! where the indices differ, the vector loop runs only if the arrays do too. A sum is gathered in another order, so it
//! must be of integers.
//!
//! The widest value decides how many *lanes* there are, and a narrower one fills half a register. Bytes and shorts are
//! widened to `int`s as they are loaded, unless the whole loop needs only their own bits.

use runtime::Kind;
use rustc_hash::FxHashSet;

use super::counted::Counter;
use crate::cpu;
use crate::graph::{
    Access, Binary, BlockId, Graph, Loop, NodeId, Op, Order, Ordering, Relation, Type, Unary, VECTOR_BYTES,
};

/// Entering the vector loop costs about as much as so many trips.
const MIN_TRIPS: usize = 16;

pub struct VectorLoop {
    pub counter: Counter,
    pub lanes: usize,
    /// The size of the lane of an `int`. In one of less than four bytes, only the low bits are right.
    pub int_bytes: usize,
    /// The nodes that become vector operations, in order.
    pub work: Vec<NodeId>,
    /// The operands of those that are the counter plus an invariant. All others from outside the work are invariant.
    pub indices: FxHashSet<NodeId>,
    pub reductions: Vec<Reduction>,
    /// The other phis, each with the constant that a trip adds to it. Nothing in the loop uses them but its states.
    pub followers: Vec<(NodeId, i64)>,
    /// Pairs of arrays that must differ, as one is written while the other is used at another index.
    pub distinct: Vec<[NodeId; 2]>,
}

/// A phi that gathers a value from every trip, as a sum does.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub phi: NodeId,
    /// Its value for the next trip.
    pub next: NodeId,
    /// What combines the lanes in the end.
    pub op: Binary,
}

impl VectorLoop {
    pub fn lane_bytes(&self, ty: Type) -> usize {
        match ty {
            Type::Int => self.int_bytes,
            Type::Float => 4,
            _ => 8,
        }
    }
}

pub fn plan(graph: &Graph, order: &Order, around: &Loop) -> Option<VectorLoop> {
    let &[header, body] = &around.blocks[..] else { return None };
    let is_invariant = |node: NodeId| !order.contains(around, graph[node].block);
    let counter = graph[header].phis.iter().find_map(|&phi| Counter::find(graph, order, around, phi))?;
    if !cpu::has_avx2() || counter.step != 1 || !is_invariant(counter.limit) || graph[header].nodes.len() != 2 {
        return None;
    }
    let (reductions, followers) = classify_phis(graph, header, body, counter.phi)?;
    let is_index = |node: NodeId| is_counter_plus_invariant(graph, node, counter.phi, &is_invariant);
    let is_follower = |node: NodeId| followers.iter().any(|&(phi, _)| graph[phi].inputs[1] == node);
    let (_, nodes) = graph[body].nodes.split_last()?;
    let mut work = nodes.to_vec();
    work.retain(|&node| !is_index(node) && !is_follower(node) && graph[node].op != Op::SparsePoll);

    let mut accesses = Vec::new();
    let mut indices = FxHashSet::default();
    let mut vectors: FxHashSet<NodeId> = reductions.iter().map(|reduction| reduction.phi).collect();
    for &id in &work {
        if let Some(access) = access_of(graph, id) {
            let is_element = access.ordering == Ordering::Plain && access.location.is_of_elements();
            let &[array, index, ..] = &graph[id].inputs[..] else { return None };
            if !is_element || access.kind == Kind::Reference || !is_invariant(array) || !is_index(index) {
                return None;
            }
            accesses.push((id, access));
        } else if !has_whole_lanes(graph, id) {
            return None;
        }
        for (position, &operand) in operands(graph, id).iter().enumerate() {
            if is_index(operand) {
                indices.insert(operand);
            } else if !is_invariant(operand) && !vectors.contains(&operand) {
                return None;
            }
            if vectors.contains(&operand) && !mask_fits(graph, id, position, operand) {
                return None;
            }
        }
        if graph[id].op == Op::Select && !vectors.contains(&graph[id].inputs[0]) {
            return None;
        }
        vectors.insert(id);
    }

    let element_bytes = accesses.first()?.1.kind.size();
    let is_narrow = element_bytes < 4
        && reductions.is_empty()
        && indices.is_empty()
        && work.iter().all(|&id| has_narrow_lanes(graph, id, element_bytes));
    let int_bytes = if is_narrow { element_bytes } else { 4 };
    let is_wide = |&value: &NodeId| graph[value].ty.is_wide();
    let has_wide_value = work.iter().any(|id| is_wide(id) || operands(graph, *id).iter().any(is_wide));
    let widest = if has_wide_value { 8 } else { int_bytes };
    let lanes = VECTOR_BYTES / widest;
    if around.trips < MIN_TRIPS.max(lanes) as f32 {
        return None;
    }
    let distinct = arrays_to_tell_apart(graph, &accesses)?;
    Some(VectorLoop { counter, lanes, int_bytes, work, indices, reductions, followers, distinct })
}

pub fn access_of(graph: &Graph, node: NodeId) -> Option<Access> {
    match graph[node].op {
        Op::Load(access) | Op::Store(access) => Some(access),
        _ => None,
    }
}

/// The inputs of a node of the work that are needed as vectors.
pub fn operands(graph: &Graph, id: NodeId) -> &[NodeId] {
    let inputs = &graph[id].inputs;
    match graph[id].op {
        Op::Load(_) | Op::Store(_) => &inputs[2..],
        Op::Binary(Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft) => &inputs[..1],
        _ => inputs,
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

/// Whether AVX2 can do what the node does, in lanes that hold all of each value.
fn has_whole_lanes(graph: &Graph, id: NodeId) -> bool {
    use Binary::*;
    let node = &graph[id];
    let Some(from) = node.inputs.first().map(|&input| graph[input].ty) else { return false };
    let has_constant_count = node.inputs.get(1).is_some_and(|&count| graph.constant(count).is_some());
    match node.op {
        _ if node.ty == Type::Ref || from == Type::Ref => false,
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select | Op::MultiplyAdd => true,
        Op::Binary(Div) => node.ty.is_floating(),
        Op::Binary(Shl | Ushr | RotateLeft) => has_constant_count,
        Op::Binary(Shr) => has_constant_count && node.ty == Type::Int,
        Op::Binary(Min | Max) => node.ty == Type::Int,
        Op::Compare(relation) => relation != Relation::Below,
        Op::Unary(Unary::Negate | Unary::Sqrt | Unary::ToByte | Unary::ToShort | Unary::Reinterpret) => true,
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Rint) => true,
        Op::Unary(Unary::Abs) => node.ty != Type::Long,
        // The processor's conversions to an integer do not saturate, and it has none from a `long`.
        Op::Unary(Unary::Convert) => from == Type::Int || from.is_floating() == node.ty.is_floating(),
        _ => false,
    }
}

/// Whether the low bits of the node's value depend only on the low bits of its operands.
fn has_narrow_lanes(graph: &Graph, id: NodeId, bytes: usize) -> bool {
    match graph[id].op {
        Op::Load(access) | Op::Store(access) => access.kind.size() == bytes,
        _ if graph[id].ty != Type::Int => false,
        Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor) => true,
        Op::Binary(Binary::Mul) => bytes == 2,
        Op::Unary(Unary::Negate | Unary::ToShort) => true,
        Op::Unary(Unary::ToByte) => bytes == 1,
        _ => false,
    }
}

/// A comparison gives a *mask*, with lanes as wide as what it compares. It can choose between values of that width, or be
/// taken as the number 0 or 1 if that is an `int`'s.
fn mask_fits(graph: &Graph, user: NodeId, position: usize, operand: NodeId) -> bool {
    let is_choice = graph[user].op == Op::Select && position == 0;
    if !matches!(graph[operand].op, Op::Compare(_)) {
        return !is_choice;
    }
    graph[graph[operand].inputs[0]].ty.is_wide() == (is_choice && graph[user].ty.is_wide())
}

type Followers = Vec<(NodeId, i64)>;

/// Each phi but the counter must be an integer that only a chain of operations uses, whose order is free.
fn classify_phis(
    graph: &Graph,
    header: BlockId,
    body: BlockId,
    counter: NodeId,
) -> Option<(Vec<Reduction>, Followers)> {
    use Binary::*;
    let only_user = |value: NodeId| {
        let nodes = graph[header].nodes.iter().chain(&graph[body].nodes).chain(&graph[header].phis);
        let mut uses =
            nodes.flat_map(|&user| graph[user].inputs.iter().filter(move |&&it| it == value).map(move |_| user));
        uses.next().filter(|_| uses.next().is_none())
    };
    let mut reductions = Vec::new();
    let mut followers = Vec::new();
    for &phi in graph[header].phis.iter().filter(|&&phi| phi != counter) {
        let next = graph[phi].inputs[1];
        let mut gathering = None;
        let mut link = phi;
        while link != next {
            let user = only_user(link)?;
            let op = match graph[user].op {
                Op::Binary(Sub) if graph[user].inputs[0] == link => Add,
                Op::Binary(op @ (Add | And | Or | Xor | Min | Max)) => op,
                _ => return None,
            };
            if gathering.replace(op).is_some_and(|earlier| earlier != op) {
                return None;
            }
            link = user;
        }
        let op = gathering?;
        if graph[phi].ty.is_floating() || only_user(next)? != phi {
            return None;
        }
        let is_step = graph[next].op == Op::Binary(Add) && graph[next].inputs[0] == phi;
        match graph.constant(graph[next].inputs[1]) {
            Some(step) if is_step => followers.push((phi, step)),
            _ => reductions.push(Reduction { phi, next, op }),
        }
    }
    Some((reductions, followers))
}

fn arrays_to_tell_apart(graph: &Graph, accesses: &[(NodeId, Access)]) -> Option<Vec<[NodeId; 2]>> {
    let mut pairs = Vec::new();
    for &(store, written) in accesses.iter().filter(|&&(node, _)| matches!(graph[node].op, Op::Store(_))) {
        for &(other, access) in accesses.iter().filter(|(_, access)| access.location == written.location) {
            let (first, second) = (&graph[store].inputs, &graph[other].inputs);
            // A `byte[]` may be read as `char`s too.
            if first[1] == second[1] && access.kind.size() == written.kind.size() {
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
