//! Reading a watched frame: the verifier says what type each slot has, and the class file what each local is called.

use std::convert::Infallible;
use std::ops::Range;

use classfile::verify::{Hierarchy, MethodTypes, SlotType, method_types};
use classfile::{JavaStr, JavaString, NameAndType};
use runtime::events::FrameView;
use runtime::{Kind, MethodId, Object, Rooted};

use super::listing;
use super::values::Names;
use crate::record::{Instruction, Record, Text, Value};

/// What every step of a method needs, worked out once.
pub(super) struct MethodView {
    pub class: Text,
    pub name: Text,
    instructions: Vec<Instruction>,
    /// `None` for code that the verifier would refuse, whose slots then go unshown.
    types: Option<MethodTypes>,
    variables: Vec<Variable>,
}

struct Variable {
    slot: usize,
    range: Range<u32>,
    name: Text,
    kind: Kind,
}

impl MethodView {
    pub(super) fn new(method: MethodId, class: Text) -> MethodView {
        let file = method.file();
        let declared = method.code().and_then(|code| code.local_variables().ok()).unwrap_or_default();
        let variables = declared.iter().filter_map(|variable| {
            Some(Variable {
                slot: variable.slot.into(),
                range: variable.start..variable.start + variable.length,
                name: file.pool().utf8(variable.name).ok()?.to_str().into(),
                kind: Kind::of_descriptor(file.pool().utf8(variable.descriptor).ok()?.as_bytes()),
            })
        });
        MethodView {
            class,
            name: listing::method_name(method).into(),
            instructions: listing::instructions(method),
            types: method_types(file, method.index.into(), &mut Trusting).ok().flatten(),
            variables: variables.collect(),
        }
    }

    /// The locals and the operands before the instruction at `pc`. `describe` makes the value of one that has this kind.
    pub(super) fn slots<'a, S>(
        &self,
        pc: u32,
        [locals, stack]: [&'a [S]; 2],
        mut describe: impl FnMut(Kind, &'a S) -> Value,
    ) -> [Vec<Value>; 2] {
        let Some(types) = self.types.as_ref().and_then(|types| types.at(pc)) else { return Default::default() };
        let mut read = |slot_type: &SlotType, slot: &'a S, declared: Option<Kind>| match slot_type {
            SlotType::Top => Value::new("unset", None),
            SlotType::SecondHalf => Value::new("half", None),
            SlotType::ReturnAddress(_) => Value { r#type: "returnAddress", ..describe(Kind::Int, slot) },
            SlotType::Int => describe(declared.filter(|kind| kind.widened() == Kind::Int).unwrap_or(Kind::Int), slot),
            SlotType::Float => describe(Kind::Float, slot),
            SlotType::Long => describe(Kind::Long, slot),
            SlotType::Double => describe(Kind::Double, slot),
            SlotType::Uninitialized(_) | SlotType::UninitializedThis => describe(Kind::Reference, slot).uninitialized(),
            _ => describe(Kind::Reference, slot),
        };
        let in_scope: Vec<&Variable> = self.variables.iter().filter(|it| it.range.contains(&pc)).collect();
        let mut named = Vec::new();
        for (index, (slot_type, slot)) in types.locals().zip(locals).enumerate() {
            let variable = in_scope.iter().find(|variable| variable.slot == index);
            named.push(read(slot_type, slot, variable.map(|it| it.kind)).named(variable.map(|it| it.name.clone())));
        }
        let operands = types.stack().zip(stack).filter(|(slot_type, _)| **slot_type != SlotType::SecondHalf);
        [named, operands.map(|(slot_type, slot)| read(slot_type, slot, None)).collect()]
    }

    /// The step that `frame` is about to take. The objects in it are added to `objects`.
    pub(super) fn step(&self, frame: &FrameView, names: &mut Names, objects: &mut Vec<Rooted>) -> Record {
        let [locals, stack] = self.slots(frame.pc, [&frame.locals, &frame.stack], |kind, slot| {
            objects.extend(slot.object().map(Object::root));
            names.value(kind, slot)
        });
        let index = self.instructions.partition_point(|instruction| instruction.pc < frame.pc);
        let Instruction { pc, op, operand, line, .. } = self.instructions[index].clone();
        Record::Step { class: self.class.clone(), method: self.name.clone(), pc, op, stack, locals, operand, line }
    }
}

/// A hierarchy in which every class is an interface, and so accepts any reference. With it the verifier types the slots of
/// code that has passed already, and loads nothing that the program would not.
struct Trusting;

const OBJECT: &str = "java/lang/Object";

impl Hierarchy for Trusting {
    type Class = JavaString;
    type Error = Infallible;

    fn load(&mut self, name: JavaStr) -> Result<JavaString, Infallible> {
        Ok(name.into())
    }

    fn name(&self, class: &JavaString) -> JavaString {
        class.clone()
    }

    fn superclass(&self, class: &JavaString) -> Option<JavaString> {
        self.is_interface(class).then(|| OBJECT.into())
    }

    fn is_interface(&self, class: &JavaString) -> bool {
        class.as_java_str() != OBJECT
    }

    fn is_protected(&self, _: &JavaString, _: NameAndType) -> Option<bool> {
        Some(false)
    }
}
