//! Doing to a virtual object, while compiling, what a node would do to the real one.

use std::rc::Rc;

use runtime::{ClassId, Kind};

use super::{Escape, Number, Shape, Status};
use crate::classes;
use crate::graph::{Access, BoxCache, NodeId, Op, Relation, Type};

const MAX_ELEMENTS: i64 = 16;
const MAX_FIELDS: usize = 48;

pub(super) enum Outcome {
    /// The node is replaced by this.
    Value(NodeId),
    /// The node has had its effect, and has no value.
    Done,
    /// The node stays, and its inputs escape.
    MustRun,
}

impl Escape<'_> {
    /// `inputs` are the new graph's.
    pub(super) fn simulate(&mut self, node: NodeId, inputs: &[NodeId]) -> Outcome {
        match self.copier.old[node].op {
            Op::New(class) => self.begin_object(node.as_u32(), class, inputs.first().copied()),
            Op::Box(cache) => self.begin_box(node.as_u32(), cache, inputs[0]),
            Op::BoxVector(species) => {
                let shape = Shape { species: Some(species), ..Shape::new(species.class, Vec::new()) };
                self.begin_with_value(node.as_u32(), shape, inputs[0])
            }
            Op::Compare(Relation::Equal) => self.compare(inputs[0], inputs[1]),
            op => match inputs.first().and_then(|&first| self.virtual_number(first)) {
                Some(number) => self.simulate_on(number, op, inputs),
                None => Outcome::MustRun,
            },
        }
    }

    /// The first input is the virtual object `number`.
    fn simulate_on(&mut self, number: Number, op: Op, inputs: &[NodeId]) -> Outcome {
        match op {
            Op::Load(access) => {
                let Some(slot) = self.slot(number, access, inputs) else { return Outcome::MustRun };
                Outcome::Value(self.virtual_object(number).values[slot])
            }
            Op::UnboxVector(species) if self.shapes[&number].species == Some(species) => {
                Outcome::Value(self.virtual_object(number).values[0])
            }
            // Someone else might see these happen.
            Op::Store(_) | Op::Lock | Op::Unlock if self.shapes[&number].may_be_shared() => Outcome::MustRun,
            Op::Store(access) => {
                let (&value, address) = inputs.split_last().expect("a store has a value");
                let Some(slot) = self.slot(number, access, address) else { return Outcome::MustRun };
                Rc::make_mut(&mut self.virtual_object(number).values)[slot] = value;
                Outcome::Done
            }
            Op::Lock | Op::Unlock => {
                let object = self.virtual_object(number);
                let change = if op == Op::Lock { 1 } else { -1 };
                let Some(locks) = object.locks.checked_add_signed(change) else { return Outcome::MustRun };
                object.locks = locks;
                Outcome::Done
            }
            Op::KeepAlive => Outcome::Done,
            Op::Length => Outcome::Value(self.copier.out.int(self.shapes[&number].slots.len() as i32)),
            // The reference has an exact class, so the emitter folds these.
            Op::ClassOf | Op::InstanceOf(..) => Outcome::Value(self.copier.out.pure(op, Type::Int, inputs)),
            _ => Outcome::MustRun,
        }
    }

    fn compare(&mut self, left: NodeId, right: NodeId) -> Outcome {
        let numbers = [left, right].map(|side| self.virtual_number(side));
        let may_be_shared = numbers.iter().flatten().any(|number| self.shapes[number].may_be_shared());
        // The emitter puts a constant on the right. Missing a null on the left costs at worst an allocation.
        let is_null_test = self.copier.out.graph.constant(right) == Some(0);
        if numbers == [None, None] || may_be_shared && !is_null_test {
            return Outcome::MustRun;
        }
        Outcome::Value(self.copier.out.int((numbers[0] == numbers[1]).into()))
    }

    fn begin_object(&mut self, number: Number, class: ClassId, length: Option<NodeId>) -> Outcome {
        let slots = match length.map(|length| self.copier.out.graph.constant(length)) {
            None => self.field_slots(class),
            Some(Some(length @ 0..=MAX_ELEMENTS)) => element_slots(class.element_kind(), length as u32),
            Some(_) => return Outcome::MustRun,
        };
        self.begin_virtual(number, Shape::new(class, slots))
    }

    fn begin_box(&mut self, number: Number, cache: BoxCache, value: NodeId) -> Outcome {
        let slots = self.field_slots(cache.class);
        self.begin_with_value(number, Shape { cache: Some(cache), ..Shape::new(cache.class, slots) }, value)
    }

    fn begin_with_value(&mut self, number: Number, shape: Shape, value: NodeId) -> Outcome {
        let outcome = self.begin_virtual(number, shape);
        if let Outcome::Value(_) = outcome {
            self.virtual_object(number).values = Rc::new(vec![value]);
        }
        outcome
    }

    /// The object starts with zero in every slot.
    fn begin_virtual(&mut self, number: Number, shape: Shape) -> Outcome {
        // The collector must see a `Reference`, to clear it.
        let is_unfit = shape.slots.len() > MAX_FIELDS || shape.class.is_reference_class();
        if is_unfit || self.restrictions.never_virtual.contains(&number) {
            return Outcome::MustRun;
        }
        let zeros = shape.slots.iter().map(|slot| self.copier.out.constant(Type::of(slot.kind), 0)).collect();
        self.shapes.insert(number, Rc::new(shape));
        self.objects.insert(number, Status::unlocked(zeros));
        Outcome::Value(self.reference(number))
    }

    pub(super) fn field_slots(&mut self, class: ClassId) -> Vec<Access> {
        classes::instance_fields(class).map(|field| self.copier.out.graph.field_access(field)).collect()
    }

    /// Which of the object's slots an access is to, if that is plain to see. `address` is a base and perhaps an index.
    fn slot(&self, number: Number, access: Access, address: &[NodeId]) -> Option<usize> {
        let graph = &self.copier.out.graph;
        let mut offset = i64::from(access.offset);
        if let Some(&index) = address.get(1) {
            // An `int` index counts elements. A `long` one, as from `Unsafe`, counts bytes already.
            let scale = if graph[index].ty == Type::Int { access.kind.size() as i64 } else { 1 };
            offset = graph.constant(index)?.checked_mul(scale)?.checked_add(offset)?;
        }
        // `baload` and `bastore` serve `boolean[]` too.
        let is_alike = |kind| kind == access.kind || kind == Kind::Boolean && access.kind == Kind::Byte;
        self.shapes[&number].slots.iter().position(|slot| i64::from(slot.offset) == offset && is_alike(slot.kind))
    }
}

fn element_slots(kind: Kind, length: u32) -> Vec<Access> {
    let first = Access::element(kind);
    (0..length).map(|index| Access { offset: first.offset + index * kind.size() as u32, ..first }).collect()
}
