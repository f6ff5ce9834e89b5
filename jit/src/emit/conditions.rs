//! Conditions, and folding the comparisons that make them.

use std::ops::Not;

use super::{Emitter, Key};
use crate::graph::{Binary, NodeId, Op, Relation, Type, Unary};

/// That `node`, which is 0 or 1, is 1 if `holds` and else 0.
#[derive(Clone, Copy)]
pub struct Condition {
    pub node: NodeId,
    pub holds: bool,
}

impl From<NodeId> for Condition {
    fn from(node: NodeId) -> Condition {
        Condition { node, holds: true }
    }
}

impl Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition { holds: !self.holds, ..self }
    }
}

impl Emitter {
    pub fn compare(&mut self, relation: Relation, left: NodeId, right: NodeId) -> Condition {
        self.pure(Op::Compare(relation), Type::Int, &[left, right]).into()
    }

    pub fn equal(&mut self, left: NodeId, right: NodeId) -> Condition {
        self.compare(Relation::Equal, left, right)
    }

    pub fn less(&mut self, left: NodeId, right: NodeId) -> Condition {
        self.compare(Relation::Less, left, right)
    }

    /// Whether the value is zero or null.
    pub fn is_zero(&mut self, value: NodeId) -> Condition {
        let zero = self.constant(self.ty(value), 0);
        self.equal(value, zero)
    }

    pub fn is_negative(&mut self, value: NodeId) -> Condition {
        let zero = self.constant(self.ty(value), 0);
        self.less(value, zero)
    }

    /// The condition as 0 or 1.
    pub fn value_of(&mut self, condition: Condition) -> NodeId {
        if condition.holds { condition.node } else { self.binary_with(Binary::Xor, condition.node, 1) }
    }

    pub fn select(&mut self, condition: Condition, if_true: NodeId, if_false: NodeId) -> NodeId {
        let Condition { node, holds } = self.reduce(condition);
        let inputs = if holds { [node, if_true, if_false] } else { [node, if_false, if_true] };
        self.pure(Op::Select, self.ty(if_true), &inputs)
    }

    /// The same condition without the negations in its node.
    pub(super) fn reduce(&self, condition: Condition) -> Condition {
        let node = &self.graph[condition.node];
        match node.op {
            Op::Binary(Binary::Xor) if self.graph.constant(node.inputs[1]) == Some(1) => {
                self.reduce(Condition { node: node.inputs[0], holds: !condition.holds })
            }
            _ => condition,
        }
    }

    /// Whether the condition holds, if that is known here.
    pub fn decide(&self, condition: Condition) -> Option<bool> {
        let known = self.known(condition.node);
        if known.min != known.max {
            return None;
        }
        Some((known.min != 0) == condition.holds)
    }

    pub(super) fn fold_select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> Option<NodeId> {
        if if_true == if_false {
            return Some(if_true);
        }
        if let Some(holds) = self.decide(condition.into()) {
            return Some(if holds { if_true } else { if_false });
        }
        match (self.ty(if_true), self.graph.constant(if_true)?, self.graph.constant(if_false)?) {
            (Type::Int, 1, 0) => Some(condition),
            (Type::Int, 0, 1) => Some(self.value_of(!Condition::from(condition))),
            _ => None,
        }
    }

    pub(super) fn fold_compare(&mut self, relation: Relation, left: NodeId, right: NodeId) -> Option<NodeId> {
        if let Some(answer) = self.decide_compare(relation, left, right) {
            return Some(self.int(answer.into()));
        }
        let is_constant = |node| self.graph.constant(node).is_some();
        if relation == Relation::Equal && (is_constant(left), left) > (is_constant(right), right) {
            return Some(self.equal(right, left).node);
        }
        let rewritten = match (self.graph[left].op, self.graph[right].op) {
            (Op::Sign(_) | Op::Select, Op::Const(_)) | (Op::Const(_), Op::Sign(_) | Op::Select) => {
                self.compare_outcomes(relation, left, right)?
            }
            (Op::Mirror, Op::Mirror) => self.equal(self.graph[left].inputs[0], self.graph[right].inputs[0]),
            (Op::Mirror, Op::Const(_)) => {
                let class = self.id(self.graph.class_mirrored_by(right)?.bits());
                self.equal(self.graph[left].inputs[0], class)
            }
            (_, Op::Const(constant)) if relation == Relation::Equal => self.equal_to_constant(left, constant)?,
            _ if self.ty(left) == Type::Long => {
                let (left, right) = (self.as_int(left)?, self.as_int(right)?);
                self.compare(relation, left, right)
            }
            _ => return None,
        };
        Some(self.value_of(rewritten))
    }

    /// The `int` that a `long` was extended from.
    fn as_int(&mut self, value: NodeId) -> Option<NodeId> {
        match self.graph[value].op {
            Op::Const(bits) => Some(self.int(bits.try_into().ok()?)),
            Op::Unary(Unary::Convert) => Some(self.graph[value].inputs[0]).filter(|&from| self.ty(from) == Type::Int),
            _ => None,
        }
    }

    fn equal_to_constant(&mut self, value: NodeId, constant: i64) -> Option<Condition> {
        let node = &self.graph[value];
        if node.ty == Type::Int && node.known.bounds() == (0, 1) {
            return Some(Condition { node: value, holds: constant == 1 });
        }
        match (node.op, &node.inputs[..]) {
            (Op::Binary(Binary::Rem), &[dividend, divisor]) if constant == 0 && !node.ty.is_floating() => {
                let divisor =
                    self.graph.constant(divisor).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
                let low_bits = self.binary_with(Binary::And, dividend, divisor - 1);
                Some(self.is_zero(low_bits))
            }
            _ => None,
        }
    }

    /// Compares a constant with a value that has two or three outcomes, by asking which outcome it is.
    fn compare_outcomes(&mut self, relation: Relation, left: NodeId, right: NodeId) -> Option<Condition> {
        let (value, constant) = if self.graph.constant(right).is_some() { (left, right) } else { (right, left) };
        let holds_for = |this: &Self, outcome| match value == left {
            true => this.decide_compare(relation, outcome, constant),
            false => this.decide_compare(relation, constant, outcome),
        };
        let inputs = self.graph[value].inputs.clone();
        let Op::Sign(for_nan) = self.graph[value].op else {
            let (if_true, if_false) = (holds_for(self, inputs[1])?, holds_for(self, inputs[2])?);
            let node = if if_true == if_false { self.int(1) } else { inputs[0] };
            return Some(Condition { node, holds: if_true });
        };
        let outcomes = [-1, 0, 1].map(|outcome| self.int(outcome));
        let [less, equal, greater] = outcomes.map(|outcome| holds_for(self, outcome) == Some(true));
        // Every relation fails for NaN, so ask for the side that NaN is not on.
        let is_floating = self.ty(inputs[0]).is_floating();
        let (first, second, on_side, beyond) = match for_nan < 0 {
            true => (inputs[1], inputs[0], greater, less),
            false => (inputs[0], inputs[1], less, greater),
        };
        let differs = match (on_side != beyond, equal != beyond) {
            (false, false) => self.int(0).into(),
            (false, true) => self.equal(first, second),
            (true, false) => self.less(first, second),
            (true, true) if is_floating => self.compare(Relation::AtMost, first, second),
            (true, true) => !self.less(second, first),
        };
        Some(if beyond { !differs } else { differs })
    }

    fn decide_compare(&self, relation: Relation, left: NodeId, right: NodeId) -> Option<bool> {
        let ty = self.ty(left);
        if ty.is_floating() {
            let (left, right) = (self.real(left)?, self.real(right)?);
            return Some(relation != Relation::Equal && left < right || relation != Relation::Less && left == right);
        }
        match (self.graph.constant(left), self.graph.constant(right), relation) {
            _ if left == right => Some(relation == Relation::Equal),
            (Some(left), Some(right), Relation::Equal) => Some(left == right),
            (Some(left), Some(right), Relation::Less) => Some(left < right),
            (Some(left), Some(right), _) => Some((left as u64) < right as u64),
            _ if ty == Type::Ref && self.are_distinct(left, right) => Some(false),
            _ if ty == Type::Ref => None,
            _ if ty == Type::Int => self.decide_by_ranges(relation, left, right),
            (.., Relation::Less) => {
                let ((a, b), (c, d)) = (self.long_bounds(left)?, self.long_bounds(right)?);
                if b < c || a >= d { Some(b < c) } else { None }
            }
            _ => None,
        }
    }

    /// The range of a `long` that is made of `int`s.
    fn long_bounds(&self, value: NodeId) -> Option<(i64, i64)> {
        match (self.graph[value].op, &self.graph[value].inputs[..]) {
            (Op::Const(bits), _) => Some((bits, bits)),
            (Op::Unary(Unary::Convert), &[from]) if self.ty(from) == Type::Int => Some(self.known(from).bounds()),
            (Op::Binary(Binary::Add), &[left, right]) if self.graph[left].op == Op::Unary(Unary::Convert) => {
                let (min, max) = self.long_bounds(left)?;
                let offset = self.graph.constant(right)?;
                min.checked_add(offset).zip(max.checked_add(offset))
            }
            _ => None,
        }
    }

    fn are_distinct(&self, left: NodeId, right: NodeId) -> bool {
        let differ = |first: NodeId, second: NodeId| {
            let known = self.known(first);
            let other = self.known(second);
            let is_new = |node: NodeId| matches!(self.graph[node].op, Op::New(_));
            let excluded =
                known.exact_class().zip(other.class).is_some_and(|(exact, class)| !exact.is_subtype_of(class));
            known.non_null && (self.graph.constant(second) == Some(0) || excluded)
                || is_new(first) && (is_new(second) || matches!(self.graph[second].op, Op::Const(_) | Op::Parameter(_)))
        };
        differ(left, right) || differ(right, left)
    }

    fn decide_by_ranges(&self, relation: Relation, left: NodeId, right: NodeId) -> Option<bool> {
        let ((a, b), (c, d)) = (self.known(left).bounds(), self.known(right).bounds());
        match relation {
            Relation::Equal if b < c || d < a => Some(false),
            Relation::Equal if a == b && c == d => Some(true),
            Relation::Equal => None,
            Relation::Below if (a < 0 || c < 0) && self.is_reduced_modulo(left, right) => Some(true),
            Relation::Below if a < 0 || c < 0 => None,
            _ if b < c => Some(true),
            _ if a >= d => Some(false),
            Relation::Below if self.is_reduced_modulo(left, right) => Some(true),
            Relation::Below => self.recall(Relation::Less, left, right),
            _ if c >= 0 && self.recall(Relation::Below, left, right) == Some(true) => Some(true),
            _ if self.recall(Relation::Less, right, left) == Some(true) => Some(false),
            _ => None,
        }
    }

    /// The outcome of a comparison that has been made already.
    fn recall(&self, relation: Relation, left: NodeId, right: NodeId) -> Option<bool> {
        let earlier = self.available(&Key::new(Op::Compare(relation), Type::Int, &[left, right]))?;
        self.decide(earlier.into())
    }

    /// Whether `index` is `x & (length - 1)` for a length that is positive, as in a hash table.
    fn is_reduced_modulo(&self, index: NodeId, length: NodeId) -> bool {
        let is_mask = |&mask: &NodeId| {
            let mask = &self.graph[mask];
            mask.op == Op::Binary(Binary::Add)
                && mask.inputs[0] == length
                && self.graph.constant(mask.inputs[1]) == Some(-1)
        };
        let index = &self.graph[index];
        index.op == Op::Binary(Binary::And) && self.known(length).min > 0 && index.inputs.iter().any(is_mask)
    }
}
