//! What is known of values at the point being emitted, from what they are and from the checks that they have passed.
//!
//! A check teaches something of a value only if it compares it with a constant. Hoisting relies on that: what makes
//! an invariant operation safe is always an invariant check.

use runtime::{Class, ClassId, Kind};

use super::{Condition, Emitter};
use crate::classes;
use crate::graph::{Known, NodeId, Nulls, Op, Relation, Type, Unary};

impl Emitter {
    pub fn known(&self, node: NodeId) -> Known {
        let learnt = self.facts[node].iter().rev().find(|&&(block, _)| self.is_dominated_by(block));
        learnt.map_or(self.graph[node].known, |&(_, known)| known)
    }

    /// Records something that holds from here on.
    pub fn learn(&mut self, node: NodeId, fact: Known) {
        let block = self.block();
        let old = self.known(node);
        let new = old.and(fact);
        if self.reachable && new != old && !self.graph[node].op.floats() {
            self.facts[node].push((block, new));
        }
    }

    /// Records that the condition holds from here on.
    pub(super) fn assume(&mut self, Condition { node, holds }: Condition) {
        self.learn(node, Known::range(holds.into(), holds.into()));
        match (self.graph[node].op, &self.graph[node].inputs.clone()[..]) {
            (Op::InstanceOf(class, nulls), &[object]) if holds => {
                self.learn(object, Known { non_null: nulls != Nulls::Pass, ..Known::instance(class) });
            }
            (Op::InstanceOf(_, Nulls::Pass), &[object]) => self.learn(object, Known::NON_NULL),
            (Op::Compare(_), &[left, right]) if self.ty(left) == Type::Ref => match self.graph.constant(right) {
                Some(0) if !holds => self.learn(left, Known::NON_NULL),
                Some(_) if holds => self.learn(left, self.known(right)),
                _ => {}
            },
            (Op::Compare(relation), &[left, right]) if self.ty(left) == Type::Int => {
                self.assume_order(relation, holds, left, right);
            }
            _ => {}
        }
    }

    fn assume_order(&mut self, relation: Relation, holds: bool, left: NodeId, right: NodeId) {
        let (lowest, highest) = Known::ANY.bounds();
        let (min, max) = self.known(left).bounds();
        let (right_min, _) = self.known(right).bounds();
        let (value, min, max) = match (relation, holds, self.graph.constant(left), self.graph.constant(right)) {
            (Relation::Equal, true, _, Some(constant)) => (left, constant, constant),
            (Relation::Equal, false, _, Some(constant)) => {
                (left, min + i64::from(min == constant), max - i64::from(max == constant))
            }
            (Relation::Less, true, _, Some(constant)) => (left, lowest, constant - 1),
            (Relation::Less, false, _, Some(constant)) => (left, constant, highest),
            (Relation::Less, true, Some(constant), _) => (right, constant + 1, highest),
            (Relation::Less, false, Some(constant), _) => (right, lowest, constant),
            (Relation::Below, true, _, Some(constant @ 0..)) => (left, 0, constant - 1),
            (Relation::Below, true, Some(constant @ 0..), _) if right_min >= 0 => (right, constant + 1, highest),
            _ => return,
        };
        self.learn(value, Known::range(min, max));
        if self.graph[value].op == Op::ClassOf
            && let Some(class) = self.class_named_by(value)
        {
            self.learn(self.graph[value].inputs[0], Known::exactly(class));
        }
    }

    /// The class whose id `node` is, if that is known. The node must be one that gives a class.
    pub fn class_named_by(&self, node: NodeId) -> Option<ClassId> {
        let known = self.known(node);
        if known.min == known.max { classes::class_with_id(known.min as u32) } else { None }
    }

    /// What holds of the result of a pure operation.
    pub(super) fn infer(&self, op: Op, ty: Type, inputs: &[NodeId]) -> Known {
        match op {
            Op::Binary(op) if ty == Type::Int => self.infer_binary(op, inputs[0], inputs[1]),
            Op::Unary(Unary::ToByte) => Known::of_kind(Kind::Byte),
            Op::Unary(Unary::ToShort) => Known::of_kind(Kind::Short),
            Op::Unary(Unary::BitCount | Unary::LeadingZeros | Unary::TrailingZeros) => Known::range(0, 64),
            Op::Compare(_) | Op::InstanceOf(..) | Op::IsInstance(_) | Op::Overridden(_) => Known::CONDITION,
            Op::Sign(_) => Known::range(-1, 1),
            Op::Select => self.known(inputs[1]).or(self.known(inputs[2])),
            Op::Length => Known::range(0, i32::MAX.into()),
            Op::Mirror => Known::exactly(classes::class_class()),
            _ => Known::ANY,
        }
    }

    pub fn class_of(&mut self, object: NodeId) -> NodeId {
        self.pure(Op::ClassOf, Type::Int, &[object])
    }

    pub fn length(&mut self, array: NodeId) -> NodeId {
        self.pure(Op::Length, Type::Int, &[array])
    }

    /// Whether an object, which is not null, is of just this class.
    pub fn has_class(&mut self, object: NodeId, class: ClassId) -> Condition {
        let actual = self.class_of(object);
        let expected = self.id(class.bits());
        self.equal(actual, expected)
    }

    pub fn instance_of(&mut self, object: NodeId, class: ClassId, nulls: Nulls) -> Condition {
        self.pure(Op::InstanceOf(class, nulls), Type::Int, &[object]).into()
    }

    /// Folds the questions about objects and classes.
    pub(super) fn fold_query(&mut self, op: Op, inputs: &[NodeId]) -> Option<NodeId> {
        let &first = inputs.first()?;
        match op {
            Op::ClassOf => self.known(first).exact_class().map(|class| self.id(class.bits())),
            Op::Length => match self.graph[first].op {
                Op::New(_) => self.graph[first].inputs.first().copied(),
                _ if self.graph.class_of_object(first)?.is_array() => {
                    let length = self.graph.object(first)?.length();
                    Some(self.int(length as i32))
                }
                _ => None,
            },
            Op::Mirror => {
                self.class_named_by(first).map(|class| self.constant(Type::Ref, class.unrooted_mirror().bits().into()))
            }
            Op::UnboxVector(species) if self.graph[first].op == Op::BoxVector(species) => {
                Some(self.graph[first].inputs[0])
            }
            Op::InstanceOf(class, nulls) => self.fold_instance_of(first, class, nulls),
            Op::IsInstance(nulls) if self.graph.constant(first) == Some(0) => {
                Some(self.int((nulls == Nulls::Pass).into()))
            }
            Op::IsInstance(nulls) => match self.class_named_by(inputs[1]) {
                Some(class) => Some(self.instance_of(first, class, nulls).node),
                None if nulls != Nulls::Absent && self.known(first).non_null => {
                    Some(self.pure(Op::IsInstance(Nulls::Absent), Type::Int, inputs))
                }
                None => None,
            },
            Op::Record(offset) if offset as usize == Class::COMPONENT_OFFSET => {
                let class = self.class_named_by(first)?;
                Some(self.id(class.component.map_or(0, ClassId::bits)))
            }
            _ => None,
        }
    }

    fn fold_instance_of(&mut self, object: NodeId, class: ClassId, nulls: Nulls) -> Option<NodeId> {
        if self.graph.constant(object) == Some(0) {
            return Some(self.int((nulls == Nulls::Pass).into()));
        }
        let known = self.known(object);
        let for_objects = match known.class {
            _ if classes::is_object_class(class) => Some(true),
            Some(actual) if actual.is_subtype_of(class) => Some(true),
            Some(actual) if known.exact || classes::are_disjoint(actual, class) => Some(false),
            _ => None,
        };
        let condition = match (for_objects, if known.non_null { Nulls::Absent } else { nulls }) {
            (Some(answer), Nulls::Absent)
            | (Some(answer @ true), Nulls::Pass)
            | (Some(answer @ false), Nulls::Fail) => self.int(answer.into()).into(),
            (Some(true), Nulls::Fail) => !self.is_zero(object),
            (Some(false), Nulls::Pass) => self.is_zero(object),
            (None, Nulls::Absent) if classes::has_no_subtypes(class) => self.has_class(object, class),
            (None, Nulls::Absent) if nulls != Nulls::Absent => self.instance_of(object, class, Nulls::Absent),
            (None, _) => return None,
        };
        Some(self.value_of(condition))
    }
}
