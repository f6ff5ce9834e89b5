//! Lowering what compiled code tells the rest of the VM: its exits, and what must stay alive at its safepoints.
//!
//! An exit has a list of values, and a *recipe* for each Java frame that says which of them goes in each slot. A state
//! that is inlined in another adds its own values to that one's list, so the recipes are shared.
//!
//! ```text
//! the values:   v7, v3                      the caller's, and then the callee's
//! the recipes:  Shop.total at 12, locals [value 0, constant 100]
//!               Item.price at 4,  locals [value 0], stack [value 1]
//! ```
//!
//! A reference is live while any instruction or exit has a use for it. It also counts as used wherever something that
//! depends on its object is: an address inside it, or its class. The reference is then *behind* that value.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::Lowering;
use crate::graph::{Binary, Graph, Node, NodeId, Op, Order, Reason, StateId, Type, VECTOR_WORDS};
use crate::history::Blame;
use crate::lir::{self, Exit, Form, Safepoint, Test, Value};
use crate::machine::{ConditionRecipe, ExitKind, FrameRecipe, ObjectRecipe, Origin};

pub(super) type Behind = SecondaryMap<NodeId, SmallVec<[NodeId; 2]>>;

pub(super) fn references_behind(graph: &Graph, order: &Order) -> Behind {
    let mut behind = Behind::new();
    for &id in order.blocks.iter().flat_map(|&block| &graph[block].nodes) {
        let node = &graph[id];
        if !is_derived(node) {
            continue;
        }
        let mut references = SmallVec::<[NodeId; 2]>::new();
        for &input in node.inputs.iter().filter(|&&input| !graph[input].op.floats()) {
            references.extend_from_slice(&behind[input]);
            // A condition's own inputs are read where it is used.
            if graph[input].ty == Type::Ref && !node.op.is_deferred() {
                references.push(input);
            }
        }
        if !references.is_empty() {
            references.sort_unstable();
            references.dedup();
            behind[id] = references;
        }
    }
    behind
}

fn is_derived(node: &Node) -> bool {
    node.op.is_deferred()
        || matches!(node.op, Op::Address | Op::ClassOf | Op::Record(_) | Op::SelectMethod(_))
        || (node.op, node.ty) == (Op::Binary(Binary::Add), Type::Long)
}

#[derive(Clone)]
pub(super) struct LoweredState {
    recipe: u32,
    values: Rc<[Value]>,
}

/// A list of values that is being made, with the conditions that deoptimisation is to work out from them.
struct Listing {
    values: Vec<Value>,
    conditions: Vec<ConditionRecipe>,
}

impl Listing {
    fn index_of(&mut self, value: Value) -> u32 {
        let index = self.values.iter().position(|&other| other == value).unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        });
        index as u32
    }

    fn words_of(&mut self, vector: Value) -> impl Iterator<Item = Origin> + use<> {
        if !self.values.contains(&vector) {
            self.values.extend([vector; VECTOR_WORDS]);
        }
        (self.index_of(vector)..).take(VECTOR_WORDS).map(Origin::Word)
    }
}

impl Lowering<'_> {
    pub(super) fn keep_what_is_behind(&mut self, id: NodeId) {
        let node = &self.graph[id];
        if !is_derived(node) {
            let behind: SmallVec<[NodeId; 4]> = node.inputs.iter().flat_map(|&it| &self.behind[it]).copied().collect();
            self.keep_alive(&behind);
        }
    }

    pub(super) fn keep_alive(&mut self, references: &[NodeId]) {
        if !references.is_empty() {
            let kept = references.iter().filter_map(|&reference| self.values[reference]).collect();
            self.push(lir::Op::KeepAlive, &[]).kept = kept;
        }
    }

    /// Makes the latest instruction the safepoint of node `id`.
    pub(super) fn make_safepoint(&mut self, id: NodeId) {
        let graph = self.graph;
        let node = &graph[id];
        let mut kept = SmallVec::<[NodeId; 4]>::new();
        for &input in &node.inputs {
            // A callee takes care of its arguments, but for one that lies in this frame.
            if !matches!(node.op, Op::Call(_)) || graph.frame_references.contains(&input) {
                kept.extend_from_slice(&self.behind[input]);
                kept.extend(Some(input).filter(|&input| graph[input].ty == Type::Ref));
            }
        }
        let mut monitors = Vec::new();
        let (locks, _) = node.monitors.map_or(&[][..], |monitors| &graph[monitors].inputs).as_chunks();
        // An object that was never made is left out.
        for &[object, depth] in locks.iter().filter(|&&[object, _]| !matches!(graph[object].op, Op::VirtualRef(_))) {
            kept.push(object);
            monitors.push((self.input(object), graph.constant(depth).expect("a depth is constant") as u8));
        }
        self.latest().kept = kept.into_iter().filter_map(|reference| self.values[reference]).collect();
        let site = node.site.expect("a safepoint has a site");
        self.latest().safepoint = Some(Box::new(Safepoint { site, monitors }));
        // The collector may make it old.
        self.fresh = None;
    }

    pub(super) fn guard(&mut self, holds: bool, reason: Reason, node: &Node) {
        let state = node.state.expect("a guard has a state");
        // Those states are right only if the guard has really failed.
        if self.probes.fails_guards && !self.graph[state].layout.thrown && reason != Reason::Fault {
            let exit = self.exit_with(ExitKind::Stress, node);
            self.push(lir::Op::Guard(Test::Dice, false), &[]).exit = Some(exit);
        }
        let exit = self.exit(reason, node);
        let (test, inputs) = self.test(node.inputs[0]);
        self.push(lir::Op::Guard(test, holds), &inputs).exit = Some(exit);
    }

    pub(super) fn exit(&mut self, reason: Reason, node: &Node) -> Box<Exit> {
        let site = self.graph[node.site.expect("what deoptimises has a site")];
        self.exit_with(ExitKind::Guard(Blame { method: site.method, pc: site.pc, reason }), node)
    }

    pub(super) fn exit_from_poll(&mut self, node: &Node) -> Box<Exit> {
        self.exit_with(ExitKind::Poll, node)
    }

    pub(super) fn exit_after_call(&mut self, next_pc: Option<u32>, node: &Node) -> Box<Exit> {
        let mut exit = self.exit_with(ExitKind::AfterCall { next_pc, result: None }, node);
        if let Some(&result) = node.inputs.first() {
            let mut listing = Listing { values: exit.values.to_vec(), conditions: Vec::new() };
            exit.record = ExitKind::AfterCall { next_pc, result: Some(self.origin(result, &mut listing)) };
            exit.values = listing.values.into();
        }
        exit
    }

    fn exit_with(&mut self, record: ExitKind, node: &Node) -> Box<Exit> {
        let LoweredState { recipe, values } = self.lower_state(node.state.expect("what deoptimises has a state"));
        self.exit_values += values.len();
        Box::new(Exit { record, recipe, values })
    }

    fn lower_state(&mut self, id: StateId) -> LoweredState {
        if let Some(lowered) = self.states.get(&id) {
            return lowered.clone();
        }
        let graph = self.graph;
        let state = &graph[id];
        let caller = state.caller.map(|caller| self.lower_state(caller));
        let inherited = caller.as_ref().map_or(Vec::new(), |caller| caller.values.to_vec());
        let mut listing = Listing { values: inherited, conditions: Vec::new() };
        let (slots, described) = state.values.split_at(state.layout.slots());
        let slots = self.origins(slots, &mut listing);
        let mut objects = Vec::new();
        for &object in described {
            let Op::Virtual { number, class, locks, cache, species } = graph[object].op else {
                unreachable!("it is no object")
            };
            let contents = self.origins(&graph[object].inputs, &mut listing);
            objects.push(ObjectRecipe { number, class, locks, cache, species, contents });
        }
        let lowered = LoweredState { recipe: self.function.recipes.len() as u32, values: listing.values.into() };
        self.function.recipes.push(FrameRecipe {
            caller: caller.map(|caller| caller.recipe),
            layout: state.layout,
            slots,
            objects: objects.into(),
            conditions: listing.conditions.into(),
        });
        self.states.insert(id, lowered.clone());
        lowered
    }

    fn origins(&self, nodes: &[NodeId], listing: &mut Listing) -> Box<[Origin]> {
        let mut origins = Vec::with_capacity(nodes.len());
        for &node in nodes {
            match self.values[node] {
                Some(vector) if self.graph[node].ty == Type::Vector => origins.extend(listing.words_of(vector)),
                _ => origins.push(self.origin(node, listing)),
            }
        }
        origins.into()
    }

    fn origin(&self, id: NodeId, listing: &mut Listing) -> Origin {
        let node = &self.graph[id];
        match node.op {
            Op::Const(_) if node.ty == Type::Void => return Origin::Unused,
            Op::Const(bits) if node.ty == Type::Ref => return Origin::Fixed(bits as u32),
            Op::Const(bits) => {
                return Origin::constant(if node.ty.is_wide() { bits as u64 } else { (bits as u32).into() });
            }
            Op::VirtualRef(number) => return Origin::Object(number),
            op if op.is_deferred() => {
                for reference in self.behind[id].iter().filter_map(|&reference| self.values[reference]) {
                    listing.index_of(reference);
                }
                let operands = self.origins(&node.inputs, listing);
                listing.conditions.push(ConditionRecipe { op, ty: self.graph[node.inputs[0]].ty, operands });
                let recipe = self.function.recipes.len() as u32;
                return Origin::Condition { recipe, index: listing.conditions.len() as u32 - 1 };
            }
            _ => {}
        }
        let value = self.values[id].expect("a state's values come before it");
        let index = listing.index_of(value);
        match self.function.form(value) {
            Form::Long | Form::Double => Origin::Word(index),
            Form::Int | Form::Float => Origin::HalfWord(index),
            Form::Reference => Origin::Reference(index),
            Form::Address if self.graph.frame_references.contains(&id) => Origin::InFrame(index),
            Form::Address => Origin::Address(index),
            Form::Vector => unreachable!("a vector has an origin for each word"),
        }
    }
}
