//! Stack allocation: an object that could not be split, yet dies with its frame, gets a place of its own in that frame.
//!
//! No loop may carry it, so it is dead by the time that one makes the next in the same place. States may hold it:
//! deoptimisation copies it to the heap, which is why its address must never be seen.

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

/// Says whether a method keeps from escaping an object of a class, which is in a set of its first locals.
pub type Confines<'a> = &'a dyn Fn(MethodId, u64, ClassId) -> bool;

/// For each reference, the nodes that take it, with its position among their inputs.
type Uses = FxHashMap<NodeId, Vec<(NodeId, usize)>>;

pub fn place_objects(graph: &mut Graph, order: &Order, confines: Confines) {
    let nodes = || order.blocks.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
    let is_often_made = |&node: &NodeId| order.frequency[graph[node].block] >= OFTEN;
    let candidates: Vec<_> =
        nodes().filter(is_often_made).filter_map(|node| Some((node, room_for(graph, node)?))).collect();
    let mut uses = Uses::default();
    for user in nodes().filter(|_| !candidates.is_empty()) {
        let inputs = graph[user].inputs.iter().enumerate().filter(|&(_, &input)| graph[input].ty == Type::Ref);
        inputs.for_each(|(position, &input)| uses.entry(input).or_default().push((user, position)));
    }
    for (node, (class, bytes)) in candidates {
        let offset = graph.frame_bytes();
        let Some(aliases) = aliases_of(graph, order, &uses, node).filter(|_| offset + bytes <= MAX_FRAME_BYTES) else {
            continue;
        };
        let mut all: Vec<_> = aliases.iter().filter_map(|alias| uses.get(alias)).flatten().copied().collect();
        // The calls come last, as only they are dear to judge.
        all.sort_by_key(|&(user, _)| matches!(graph[user].op, Op::Call(_)));
        if all.into_iter().all(|(user, position)| is_harmless(graph, user, position, class, confines)) {
            graph.frame_places.insert(node, FramePlace { offset, bytes });
            graph.frame_references.extend(aliases);
        }
    }
}

/// The nodes whose value may be `object`, unless a loop carries it to its next trip.
fn aliases_of(graph: &Graph, order: &Order, uses: &Uses, object: NodeId) -> Option<IndexSet<NodeId>> {
    let (mut aliases, mut next) = (IndexSet::from([object]), 0);
    while let Some(alias) = aliases.get_index(next) {
        for &(user, _) in uses.get(alias).into_iter().flatten() {
            match graph[user].op {
                Op::Phi if order.loop_headed_by(graph[user].block).is_some() => return None,
                Op::Phi | Op::Select => _ = aliases.insert(user),
                _ => {}
            }
        }
        next += 1;
    }
    Some(aliases)
}

fn room_for(graph: &Graph, node: NodeId) -> Option<(ClassId, usize)> {
    let Op::New(class) = graph[node].op else { return None };
    let bytes = match graph[node].inputs.first().map(|&length| graph.constant(length)) {
        None => class.instance_size(),
        Some(None) => VARIABLE_BYTES,
        Some(Some(length)) => Object::ELEMENTS_OFFSET as usize + ((length as u32 as usize) << class.element_shift()),
    };
    (bytes <= MAX_OBJECT_BYTES && !class.is_reference_class())
        .then(|| (class, bytes.next_multiple_of(FramePlace::UNIT)))
}

/// Whether `user` neither keeps nor shows the identity of its input at `position`, an object of `class`.
fn is_harmless(graph: &Graph, user: NodeId, position: usize, class: ClassId, confines: Confines) -> bool {
    let inputs = &graph[user].inputs;
    match graph[user].op {
        Op::Load(_) | Op::Store(_) | Op::CompareAndSwap(_) | Op::Exchange(_) | Op::FetchAdd(_) => position == 0,
        Op::ClassOf | Op::Length | Op::InstanceOf(..) | Op::IsInstance(_) | Op::Compare(_) | Op::Address => true,
        Op::Phi | Op::Select => true,
        Op::Helper(helper) => matches!(helper, Helper::ArrayCopy | Helper::Clone | Helper::NewMultiArray),
        Op::Call(method) if graph.constant(inputs[0]) == Some(method.bits().into()) => {
            let local: u32 = method.argument_kinds()[..position - 1].iter().map(|kind| u32::from(kind.slots())).sum();
            1u64.checked_shl(local).is_some_and(|locals| confines(method, locals, class))
        }
        _ => false,
    }
}
