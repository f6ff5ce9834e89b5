//! Stack allocation: an object that could not be split, yet dies with its frame, gets a place of its own in that frame.
//!
//! ```text
//! counts = New int[] 4              in the frame at 0
//! Store counts[i & 3], i            harmless, though it keeps the array from being split
//! Call sum(counts)                  harmless if `sum` confines its argument
//! ```
//!
//! Every use of the object, and of each phi that may be it, must be harmless, so nothing that outlives the frame refers
//! to it. No loop may carry it, so it is dead by the time that one makes the next in the same place. States may hold
//! it: deoptimisation copies it to the heap, which is why its address must never be seen.

use indexmap::IndexSet;
use runtime::{ClassId, MethodId, Object};
use rustc_hash::FxHashMap;

use crate::graph::{FramePlace, Graph, Helper, NodeId, Op, Order, Type};

const MAX_OBJECT_BYTES: usize = 1040;
/// The room for an array whose length varies. A longer one goes in the heap.
const VARIABLE_BYTES: usize = 272;
const MAX_FRAME_BYTES: usize = 2048;
/// A frame pays for its room on every call, so what is made on fewer calls stays in the heap.
const OFTEN: f32 = 0.1;

/// Says whether a method keeps from escaping an object of a class, which it is given in a local.
pub type Confines<'a> = &'a dyn Fn(MethodId, u32, ClassId) -> bool;

/// An allocation that is small and frequent enough.
struct Candidate {
    node: NodeId,
    class: ClassId,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Use {
    user: NodeId,
    /// Among its inputs.
    position: usize,
}

/// For each reference.
type Uses = FxHashMap<NodeId, Vec<Use>>;

pub fn place_objects(graph: &mut Graph, order: &Order, confines: Confines) {
    let nodes = || order.blocks.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
    let candidates: Vec<Candidate> = nodes().filter_map(|node| candidate(graph, order, node)).collect();
    if candidates.is_empty() {
        return;
    }
    let mut uses = Uses::default();
    for user in nodes() {
        for (position, &input) in graph[user].inputs.iter().enumerate() {
            if graph[input].ty == Type::Ref {
                uses.entry(input).or_default().push(Use { user, position });
            }
        }
    }
    for Candidate { node, class, bytes } in candidates {
        let offset = graph.frame_bytes();
        if offset + bytes > MAX_FRAME_BYTES {
            continue;
        }
        let Some(aliases) = aliases_of(graph, order, &uses, node) else { continue };
        let mut all: Vec<Use> = aliases.iter().filter_map(|alias| uses.get(alias)).flatten().copied().collect();
        // The calls come last, as only they are dear to judge.
        all.sort_by_key(|it| matches!(graph[it.user].op, Op::Call(_)));
        if all.into_iter().all(|it| is_harmless(graph, it, class, confines)) {
            graph.frame_places.insert(node, FramePlace { offset, bytes });
            graph.frame_references.extend(aliases);
        }
    }
}

/// The nodes whose value may be `object`, unless a loop carries it to its next trip.
fn aliases_of(graph: &Graph, order: &Order, uses: &Uses, object: NodeId) -> Option<IndexSet<NodeId>> {
    let mut aliases = IndexSet::from([object]);
    let mut next = 0;
    while let Some(alias) = aliases.get_index(next) {
        for &Use { user, .. } in uses.get(alias).into_iter().flatten() {
            match graph[user].op {
                Op::Phi if order.loop_headed_by(graph[user].block).is_some() => return None,
                Op::Phi | Op::Select => {
                    aliases.insert(user);
                }
                _ => {}
            }
        }
        next += 1;
    }
    Some(aliases)
}

fn candidate(graph: &Graph, order: &Order, node: NodeId) -> Option<Candidate> {
    let Op::New(class) = graph[node].op else { return None };
    let bytes = match graph[node].inputs.first().map(|&length| graph.constant(length)) {
        None => class.instance_size(),
        Some(None) => VARIABLE_BYTES,
        Some(Some(length)) => Object::ELEMENTS_OFFSET as usize + ((length as u32 as usize) << class.element_shift()),
    };
    let is_often_made = order.frequency[graph[node].block] >= OFTEN;
    if !is_often_made || bytes > MAX_OBJECT_BYTES || class.is_reference_class() {
        return None;
    }
    Some(Candidate { node, class, bytes: bytes.next_multiple_of(FramePlace::UNIT) })
}

/// Whether `user` neither keeps nor shows the identity of its input at `position`, an object of `class`.
fn is_harmless(graph: &Graph, Use { user, position }: Use, class: ClassId, confines: Confines) -> bool {
    let inputs = &graph[user].inputs;
    match graph[user].op {
        Op::Load(_) | Op::Store(_) | Op::CompareAndSwap(_) | Op::Exchange(_) | Op::FetchAdd(_) => position == 0,
        Op::ClassOf | Op::Length | Op::InstanceOf(..) | Op::IsInstance(_) | Op::Compare(_) | Op::Address => true,
        Op::Phi | Op::Select => true,
        Op::Helper(helper) => matches!(helper, Helper::ArrayCopy | Helper::Clone | Helper::NewMultiArray),
        Op::Call(method) if graph.constant(inputs[0]) == Some(method.bits().into()) => {
            let local: u32 = method.argument_kinds()[..position - 1].iter().map(|kind| u32::from(kind.slots())).sum();
            confines(method, local, class)
        }
        _ => false,
    }
}
