//! Comparing two class files of one class: whether the second may replace the first, and which methods it changes.

use classfile::attribute::{Attributes, Code};
use classfile::bytecode::Instruction;
use classfile::{ClassFile, ClassFlags, Constant, JavaStr, JavaString, model};
use rustc_hash::FxHashMap;

/// Why a class cannot be redefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is an array class, a primitive type or hidden.
    Unmodifiable,
    /// The class itself cannot be linked.
    Unlinked,
    Version,
    Format,
    Name,
    Hierarchy,
    ClassModifiers,
    /// Its nest, its record components or its permitted subclasses differ.
    ClassAttribute,
    Fields,
    MethodAdded,
    MethodDeleted,
    MethodModifiers,
    Verification,
    OutOfMemory,
    /// A call that has been lent an object on its caller's stack does not end.
    Busy,
}

fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Gives the position in `new` of each method of `old`. Both have passed the format checks.
pub(super) fn match_members(old: &ClassFile, new: &ClassFile) -> Result<Vec<u16>, Refusal> {
    require(old.name() == new.name(), Refusal::Name)?;
    require(supertypes(old) == supertypes(new), Refusal::Hierarchy)?;
    require(old.flags() | ClassFlags::SUPER == new.flags() | ClassFlags::SUPER, Refusal::ClassModifiers)?;
    for attribute in ["NestHost", "NestMembers", "Record", "PermittedSubclasses"] {
        let [old, new] = [old, new].map(|file| names_in(file.attributes(), attribute));
        require(old == new, Refusal::ClassAttribute)?;
    }
    let [old_fields, new_fields] =
        [old, new].map(|file| Vec::from_iter(file.fields().map(|it| (it.flags(), it.name(), it.descriptor()))));
    require(old_fields == new_fields, Refusal::Fields)?;

    let mut unmatched: FxHashMap<_, _> = new
        .methods()
        .enumerate()
        .map(|(position, it)| ((it.name().ok(), it.descriptor().ok()), (position, it)))
        .collect();
    let matches: Vec<_> = old.methods().map(|it| unmatched.remove(&(it.name().ok(), it.descriptor().ok()))).collect();
    require(unmatched.is_empty(), Refusal::MethodAdded)?;
    let mut positions = Vec::new();
    for (method, found) in old.methods().zip(matches) {
        let (position, namesake) = found.ok_or(Refusal::MethodDeleted)?;
        let is_initializer = method.name().is_ok_and(|name| name == "<clinit>");
        require(is_initializer || method.flags() == namesake.flags(), Refusal::MethodModifiers)?;
        positions.push(position as u16);
    }
    Ok(positions)
}

fn supertypes<'a>(file: &ClassFile<'a>) -> Vec<Option<JavaStr<'a>>> {
    file.super_class().into_iter().chain(file.interfaces()).map(|index| file.pool().class_name(index).ok()).collect()
}

/// The classes or the record components that an attribute lists. The order of classes means nothing.
fn names_in(attributes: Attributes, name: &str) -> Option<Vec<JavaString>> {
    Some(match model::Attribute::read(&attributes.get(name)?).ok()?? {
        model::Attribute::NestHost(host) => vec![host],
        model::Attribute::NestMembers(mut classes) | model::Attribute::PermittedSubclasses(mut classes) => {
            classes.sort_by(|one, other| one.as_bytes().cmp(other.as_bytes()));
            classes
        }
        model::Attribute::Record(components) => {
            components.into_iter().flat_map(|it| [it.name, it.descriptor]).collect()
        }
        _ => return None,
    })
}

/// Two files, whose constants are compared by what they mean.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a>(pub &'a ClassFile<'a>, pub &'a ClassFile<'a>);

impl Pair<'_> {
    /// A dynamic constant may be among its own arguments.
    const MAX_NESTING: usize = 8;

    /// Whether the two differ at most in how they number their constants.
    pub(super) fn is_same_code(self, old: &Code, new: &Code) -> bool {
        let outline = |code: &Code| (code.max_locals, code.bytecode.as_bytes().len(), code.handlers().len());
        let mut handlers = old.handlers().zip(new.handlers());
        let mut instructions = old.bytecode.instructions().flatten().zip(new.bytecode.instructions().flatten());
        outline(old) == outline(new)
            && handlers.all(|(old, new)| {
                (old.start, old.end, old.handler) == (new.start, new.end, new.handler)
                    && self.is_same_constant(old.catch_type, new.catch_type, 0)
            })
            && instructions.all(|((old_pc, old), (new_pc, new))| old_pc == new_pc && self.is_same_instruction(old, new))
    }

    fn is_same_instruction(self, old: Instruction, new: Instruction) -> bool {
        match (split_constant(old), split_constant(new)) {
            ((Instruction::Switch(old), _), (Instruction::Switch(new), _)) => {
                old.default_target() == new.default_target() && old.cases().eq(new.cases())
            }
            ((old, old_index), (new, new_index)) => old == new && self.is_same_constant(old_index, new_index, 0),
        }
    }

    fn is_same_constant(self, old: u16, new: u16, nesting: usize) -> bool {
        use Constant::*;
        let same = |old, new| nesting < Self::MAX_NESTING && self.is_same_constant(old, new, nesting + 1);
        let (old_pool, new_pool) = (self.0.pool(), self.1.pool());
        let (Ok(old_constant), Ok(new_constant)) = (old_pool.get(old), new_pool.get(new)) else {
            return old == 0 && new == 0;
        };
        match (old_constant, new_constant) {
            (Class { name: old }, Class { name: new })
            | (String { text: old }, String { text: new })
            | (MethodType { descriptor: old }, MethodType { descriptor: new }) => same(old, new),
            (Float(old), Float(new)) => old.to_bits() == new.to_bits(),
            (Double(old), Double(new)) => old.to_bits() == new.to_bits(),
            (Fieldref { class: a, name_and_type: b }, Fieldref { class: c, name_and_type: d })
            | (Methodref { class: a, name_and_type: b }, Methodref { class: c, name_and_type: d })
            | (InterfaceMethodref { class: a, name_and_type: b }, InterfaceMethodref { class: c, name_and_type: d })
            | (NameAndType { name: a, descriptor: b }, NameAndType { name: c, descriptor: d }) => {
                same(a, c) && same(b, d)
            }
            (MethodHandle { kind: a, member: b }, MethodHandle { kind: c, member: d }) => a == c && same(b, d),
            (Dynamic { bootstrap: a, name_and_type: b }, Dynamic { bootstrap: c, name_and_type: d })
            | (InvokeDynamic { bootstrap: a, name_and_type: b }, InvokeDynamic { bootstrap: c, name_and_type: d }) => {
                let (old, new) = (bootstrap_constants(self.0, a), bootstrap_constants(self.1, c));
                same(b, d) && old.len() == new.len() && old.into_iter().zip(new).all(|(old, new)| same(old, new))
            }
            (old, new) => old == new,
        }
    }
}

/// The handle of a bootstrap method, and its arguments.
fn bootstrap_constants(file: &ClassFile, position: u16) -> Vec<u16> {
    let row = file.attributes().bootstrap_methods().ok().flatten().and_then(|mut rows| rows.nth(position.into()));
    row.into_iter().flat_map(|row| [row.method].into_iter().chain(row.arguments)).collect()
}

/// The instruction with zero for its constant, and that constant's index or else zero.
fn split_constant(mut instruction: Instruction) -> (Instruction, u16) {
    use Instruction::*;
    let index = match &mut instruction {
        LoadConstant(index) | InvokeDynamic(index) | New(index) | NewReferenceArray(index) => std::mem::take(index),
        CheckCast(index) | InstanceOf(index) => std::mem::take(index),
        Field { index, .. } | Invoke { index, .. } | NewMultiArray { index, .. } => std::mem::take(index),
        _ => 0,
    };
    (instruction, index)
}
