//! Stack allocation: an object that could not be split, yet dies with its frame, gets a place of its own in that frame.
//!
//! No phi may take it, so it is dead by the time that a loop makes the next in the same place. States may hold it:
//! deoptimisation copies it to the heap, which is why its address must never be seen.

use runtime::{ClassId, MethodId, Object};

use crate::code::Helper;
use crate::graph::{FramePlace, Graph, NodeId, Op, Order};

const MAX_OBJECT_BYTES: usize = 1040;
/// The room for an array whose length varies. A longer one goes in the heap.
const VARIABLE_BYTES: usize = 272;
const MAX_FRAME_BYTES: usize = 2048;
/// A frame pays for its room on every call, so what is made on fewer calls stays in the heap.
const OFTEN: f32 = 0.1;

/// Says whether a method keeps from escaping an object of a class, which is in a set of its first locals.
pub type Confines<'a> = &'a dyn Fn(MethodId, u64, ClassId) -> bool;

pub fn place_objects(graph: &mut Graph, order: &Order, confines: Confines) {
    let nodes = || order.blocks.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
    let is_often_made = |&node: &NodeId| order.frequency[graph[node].block] >= OFTEN;
    let mut candidates: indexmap::IndexMap<NodeId, (ClassId, usize)> =
        nodes().filter(is_often_made).filter_map(|node| Some((node, room_for(graph, node)?))).collect();
    if candidates.is_empty() {
        return;
    }
    // The calls come last, as only they are dear to judge.
    for user in nodes().filter(|&user| !is_call(graph, user)).chain(nodes().filter(|&user| is_call(graph, user))) {
        for (position, &input) in graph[user].inputs.iter().enumerate() {
            if candidates.get(&input).is_some_and(|&(class, _)| !is_harmless(graph, user, position, class, confines)) {
                candidates.shift_remove(&input);
            }
        }
    }
    for (node, (_, bytes)) in candidates {
        let offset = graph.frame_bytes();
        if offset + bytes <= MAX_FRAME_BYTES {
            graph.frame_places.insert(node, FramePlace { offset, bytes });
        }
    }
}

fn is_call(graph: &Graph, node: NodeId) -> bool {
    matches!(graph[node].op, Op::Call(_))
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
        Op::Helper(helper) => matches!(helper, Helper::ArrayCopy | Helper::Clone | Helper::NewMultiArray),
        Op::Call(method) if graph.constant(inputs[0]) == Some(method.bits().into()) => {
            let local: u32 = method.argument_kinds()[..position - 1].iter().map(|kind| u32::from(kind.slots())).sum();
            1u64.checked_shl(local).is_some_and(|locals| confines(method, locals, class))
        }
        _ => false,
    }
}
