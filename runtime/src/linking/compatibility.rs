//! Comparing two class files of one class: whether the second may replace the first, and which methods it changes.

use crate::MethodId;
use crate::flags::Flag;
use classfile::MethodFlags;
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

/// Compares all but the methods. Both have passed the format checks.
pub(super) fn compare_classes(old: &ClassFile, new: &ClassFile) -> Result<(), Refusal> {
    require(old.name() == new.name(), Refusal::Name)?;
    require(supertypes(old) == supertypes(new), Refusal::Hierarchy)?;
    require(old.flags() | ClassFlags::SUPER == new.flags() | ClassFlags::SUPER, Refusal::ClassModifiers)?;
    for attribute in ["NestHost", "NestMembers", "Record", "PermittedSubclasses"] {
        let [old, new] = [old, new].map(|file| names_in(file.attributes(), attribute));
        require(old == new, Refusal::ClassAttribute)?;
    }
    let [old_fields, new_fields] =
        [old, new].map(|file| Vec::from_iter(file.fields().map(|it| (it.flags(), it.name(), it.descriptor()))));
    require(old_fields == new_fields, Refusal::Fields)
}

/// Where a new class file has its methods.
pub(super) struct Matches {
    /// For each of the earlier ones, unless it lacks that.
    pub positions: Vec<Option<u16>>,
    /// For each that is new.
    pub additions: Vec<u16>,
}

/// `earlier` are the methods of the class, in the order of their indices. Those for which `is_present` holds are in its file.
pub(super) fn match_methods(
    earlier: impl Iterator<Item = MethodId>,
    is_present: impl Fn(MethodId) -> bool,
    new: &ClassFile,
) -> Result<Matches, Refusal> {
    let key = |method: &classfile::Method| {
        Some((method.name().ok()?.as_bytes().to_vec(), method.descriptor().ok()?.as_bytes().to_vec()))
    };
    let mut unmatched: FxHashMap<_, _> =
        new.methods().zip(0..).filter_map(|(it, position)| Some((key(&it)?, (position, it.flags())))).collect();
    let mut positions = Vec::new();
    let mut deletes_needed_method = false;
    for method in earlier {
        let key = (method.name().as_bytes().to_vec(), method.descriptor().as_bytes().to_vec());
        match unmatched.get(&key) {
            Some(&(position, flags)) if flags == method.flags || method.name() == "<clinit>" => {
                unmatched.remove(&key);
                positions.push(Some(position));
            }
            Some(_) if is_present(method) => return Err(Refusal::MethodModifiers),
            _ => {
                deletes_needed_method |= is_present(method) && !may_come_and_go(method.flags);
                positions.push(None);
            }
        }
    }
    require(unmatched.values().all(|&(_, flags)| may_come_and_go(flags)), Refusal::MethodAdded)?;
    require(!deletes_needed_method, Refusal::MethodDeleted)?;
    require(positions.len() + unmatched.len() <= u16::MAX.into(), Refusal::MethodAdded)?;
    let mut additions: Vec<u16> = unmatched.into_values().map(|(position, _)| position).collect();
    additions.sort_unstable();
    Ok(Matches { positions, additions })
}

/// No table of virtual methods has such a one.
fn may_come_and_go(flags: MethodFlags) -> bool {
    Flag::AllowRedefinitionToAddDeleteMethods.is_on()
        && flags.contains(MethodFlags::PRIVATE)
        && flags.intersects(MethodFlags::STATIC | MethodFlags::FINAL)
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
            let signature =
                |attribute| if let model::Attribute::Signature(text) = attribute { Some(text) } else { None };
            let texts = |it: model::RecordComponent| {
                [it.name, it.descriptor].into_iter().chain(it.attributes.into_iter().find_map(signature))
            };
            components.into_iter().flat_map(texts).collect()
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
