//! Reading a call of `VectorSupport`, through which the Vector API does all its work.
//!
//! The descriptors change with each release, but all have one form, so these intrinsics are found by name:
//!
//! ```text
//! binaryOp(VECTOR_OP_ADD, Float256Vector.class, Float256Mask.class, float.class, 8, v1, v2, mask, javaCode)
//!          an operator?   the class             a mask's class?     the lanes       the operands
//! ```

use classfile::{FieldType, JavaStr};
use runtime::{ClassId, Kind, MethodId};

use super::table::Call;
use crate::classes;
use crate::graph::{Known, Lanes, NodeId, Note, Nulls, Op, Reason, Species, Type, VECTOR_BYTES};
use crate::parse::Parser;

const SMALLEST_BYTES: usize = 8;

pub(super) fn is_vector_support(method: MethodId) -> bool {
    method.class.name() == "jdk/internal/vm/vector/VectorSupport" && method.class.loader.is_boot()
}

fn descends_from(class: ClassId, name: &str) -> bool {
    class.loader.is_boot() && class.ancestry().any(|ancestor| ancestor.name() == name)
}

fn is_mask_class(class: ClassId) -> bool {
    descends_from(class, "jdk/internal/vm/vector/VectorSupport$VectorMask")
}

/// Whether its instances are vectors or masks.
pub fn is_vector_class(class: ClassId) -> bool {
    is_mask_class(class) || descends_from(class, "jdk/internal/vm/vector/VectorSupport$Vector")
}

/// A call whose first arguments are all constant.
pub(super) struct VectorCall {
    support: ClassId,
    /// Its number, if the method takes one.
    pub operator: Option<i64>,
    pub species: Species,
    pub mask_species: Option<Species>,
    /// What follows the number of lanes, but for the Java code and for any `boolean`, which is only a hint.
    pub operands: Vec<NodeId>,
}

impl VectorCall {
    /// The rest of the name of the constant, with this prefix, that is the operator's number. Those differ by release.
    pub fn operator_name(&self, prefix: &str) -> Option<String> {
        let is_it = |field: &runtime::FieldId| {
            field.is_static()
                && field.kind == Kind::Int
                && Some(field.get_static().slot().get::<i32>().into()) == self.operator
        };
        let mut names = self.support.all_fields().filter(is_it).map(|field| field.name().to_string());
        names.find_map(|name| name.strip_prefix(prefix).map(str::to_owned))
    }

    pub fn lanes(&self) -> Lanes {
        self.species.lanes
    }
}

impl Parser<'_> {
    pub(super) fn read_vector_call(&self, Call { method, arguments }: Call) -> Option<VectorCall> {
        let types: Vec<FieldType> = method.signature().parameters().collect();
        let is_class = |ty: &FieldType| *ty == FieldType::Object(JavaStr::new(b"java/lang/Class"));
        let first = types.iter().position(is_class)?;
        let after = first + types[first..].iter().position(|ty| !is_class(ty))?;
        let (&element, classes) = arguments[first..after].split_last()?;
        let count = arguments[after];
        let kinds = method.argument_kinds();
        let operands = (after + 1..arguments.len() - 1).filter(|&position| kinds[position] != Kind::Boolean);
        Some(VectorCall {
            support: method.class,
            operator: if first == 0 { None } else { Some(self.out.graph.constant(arguments[0])?) },
            species: self.species_of(*classes.first()?, element, count)?,
            mask_species: classes.get(1).and_then(|&class| self.species_of(class, element, count)),
            operands: operands.map(|position| arguments[position]).collect(),
        })
    }

    /// `None` unless all three are constant, and stand for a vector that fits in a register.
    pub(super) fn species_of(&self, class: NodeId, element: NodeId, count: NodeId) -> Option<Species> {
        let class = self.constant_class(class)?;
        let kind = self.constant_class(element)?.kind();
        let lanes = Lanes { kind, count: self.out.graph.constant(count)?.try_into().ok()? };
        let species = Species { class, lanes, is_mask: is_mask_class(class) };
        let is_plain = is_vector_class(class) && class.is_initialized() && classes::instance_fields(class).count() == 1;
        let fits = (SMALLEST_BYTES..=VECTOR_BYTES).contains(&lanes.bytes()) && kind != Kind::Reference;
        if is_plain && fits && species.payload_class().is_some() { Some(species) } else { None }
    }

    pub(super) fn unbox_vector(&mut self, species: Species, object: NodeId) -> NodeId {
        let fits = self.out.instance_of(object, species.class, Nulls::Fail);
        self.guard(fits, Reason::Intrinsic);
        self.out.pure(Op::UnboxVector(species), Type::Vector, &[object])
    }

    pub(super) fn box_vector(&mut self, species: Species, vector: NodeId) -> NodeId {
        self.note(Note::Allocates(species.class));
        let state = self.checkpoint_if_protected();
        let object = self.safepoint(Op::BoxVector(species), Type::Ref, &[vector], state);
        self.out.graph[object].known = Known::exactly(species.class);
        object
    }

    /// The first operands, as vectors.
    pub(super) fn vector_operands<const COUNT: usize>(&mut self, call: &VectorCall) -> [NodeId; COUNT] {
        std::array::from_fn(|position| self.unbox_vector(call.species, call.operands[position]))
    }

    /// The mask at this position, if the release passes one and it is not null. The outer `None` if that is not known.
    pub(super) fn mask_operand(&mut self, call: &VectorCall, position: usize) -> Option<Option<NodeId>> {
        match call.operands.get(position) {
            Some(&mask) if self.out.graph.constant(mask) != Some(0) => {
                Some(Some(self.unbox_vector(call.mask_species?, mask)))
            }
            _ => Some(None),
        }
    }
}
