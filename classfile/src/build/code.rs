//! A method's code as it is emitted: instructions, and labels in the place of offsets.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::body::CodeAnnotation;
use super::output::AttributeList;
use super::{CodeTarget, PoolBuilder};
use crate::bytecode::{Condition, FieldOp, IfOperands, Instruction, InvokeKind};
use crate::{JavaStr, JavaString, Kind, MemberKind, MethodFlags, model};

/// The code of one method.
///
/// The builder picks each new instruction's shortest encoding, widens the jumps that need it, leaves
/// out code that nothing leads to, and computes `max_stack`, `max_locals` and the `StackMapTable`.
pub struct CodeBuilder<'b> {
    pub(super) pool: &'b mut PoolBuilder,
    pub(super) method: Declaration,
    /// Tells its labels from those of all other code.
    id: u32,
    /// The encodings of the instructions that do not jump.
    pub(super) bytes: Vec<u8>,
    /// All but the last, which is still open.
    pub(super) blocks: Vec<Block>,
    pub(super) labels: Vec<Option<Place>>,
    /// The labels below this number stand for the offsets of the code that is being transformed, and the next for its end.
    pub(super) original_offsets: u32,
    /// The instruction that is being transformed, and its encoding.
    pub(super) original: Option<(Instruction<'b>, &'b [u8])>,
    pub(super) original_offset: Option<u32>,
    pub(super) locals: usize,
    pub(super) handlers: Vec<Handler>,
    pub(super) lines: Option<Vec<(Label, u16)>>,
    /// With descriptors, and with generic signatures.
    pub(super) variables: [Option<Vec<Variable>>; 2],
    /// The visible, and the invisible.
    pub(super) annotations: [Option<Vec<CodeAnnotation<Label>>>; 2],
    pub(super) attributes: AttributeList<'static>,
    pub(super) limits: Option<(u16, u16)>,
    pub(super) mistake: Option<String>,
}

/// A place in the code of the [`CodeBuilder`] that made it. Any other refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    builder: u32,
    pub(super) index: u32,
}

/// The method that code belongs to.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    pub class: u16,
    pub flags: MethodFlags,
    pub name: u16,
    pub descriptor: u16,
    /// With the receiver's.
    pub argument_slots: usize,
}

/// The bytes from the end of the block before up to `end`, and then a way out.
pub(super) struct Block {
    pub end: u32,
    pub exit: BlockExit,
}

pub(super) enum BlockExit {
    /// Its last instruction returns or throws, or the code ends.
    Stop,
    Jump(Jump, Label),
    /// The default, and the cases in the order of their keys.
    Switch(Label, Vec<(i32, Label)>),
}

#[derive(Clone, Copy)]
pub(super) enum Jump {
    Goto,
    Jsr,
    If(Condition, IfOperands),
}

/// Places compare in the order of the code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub block: u32,
    /// A position in all the bytes.
    pub byte: u32,
}

pub(super) struct Handler {
    pub range: Range<Label>,
    pub target: Label,
    pub class: u16,
    pub rank: Rank,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rank {
    Added,
    Last,
    Original,
}

pub(super) struct Variable {
    pub range: Range<Label>,
    pub name: u16,
    pub descriptor: u16,
    pub slot: u16,
}

impl<'b> CodeBuilder<'b> {
    pub(super) fn new(pool: &'b mut PoolBuilder, method: Declaration) -> Self {
        static BUILDERS: AtomicU32 = AtomicU32::new(0);
        Self {
            pool,
            method,
            id: BUILDERS.fetch_add(1, Ordering::Relaxed),
            bytes: Vec::new(),
            blocks: Vec::new(),
            labels: Vec::new(),
            original_offsets: 0,
            original: None,
            original_offset: None,
            locals: method.argument_slots,
            handlers: Vec::new(),
            lines: None,
            variables: [None, None],
            annotations: [None, None],
            attributes: AttributeList::default(),
            limits: None,
            mistake: None,
        }
    }

    pub(super) fn fail(&mut self, mistake: impl fmt::Display) -> &mut Self {
        self.mistake.get_or_insert_with(|| mistake.to_string());
        self
    }

    pub(super) fn end_block(&mut self, exit: BlockExit) -> &mut Self {
        self.blocks.push(Block { end: self.bytes.len() as u32, exit });
        self
    }

    pub(super) fn here(&self) -> Place {
        Place { block: self.blocks.len() as u32, byte: self.bytes.len() as u32 }
    }

    pub(super) fn numbered(&self, index: u32) -> Label {
        Label { builder: self.id, index }
    }

    pub(super) fn owns(&self, label: Label) -> bool {
        label.builder == self.id
    }

    /// The constant pool.
    pub fn pool(&mut self) -> &mut PoolBuilder {
        self.pool
    }

    /// The name of the class that the method is in.
    pub fn class_name(&self) -> JavaStr<'_> {
        self.pool.class_name(self.method.class).unwrap_or_default()
    }

    /// The method's name.
    pub fn method_name(&self) -> JavaStr<'_> {
        self.pool.text(self.method.name)
    }

    /// The method's descriptor.
    pub fn method_descriptor(&self) -> JavaStr<'_> {
        self.pool.text(self.method.descriptor)
    }

    /// The method's access flags.
    pub fn method_flags(&self) -> MethodFlags {
        self.method.flags
    }

    /// The offset that the instruction being [transformed](super::Transform) had in the class file, whatever
    /// transforms came before. What an earlier one has added has that of the instruction that it was added for, if any.
    pub fn original_offset(&self) -> Option<u32> {
        self.original_offset
    }

    /// The range of the code that is being transformed, without what is added at its start and its end.
    pub fn original_code(&self) -> Range<Label> {
        self.numbered(0)..self.numbered(self.original_offsets)
    }

    /// A slot that no parameter, no code that is being transformed and no instruction so far uses.
    pub fn fresh_local(&mut self, kind: Kind) -> u16 {
        let slot = self.locals;
        self.locals += usize::from(kind.slots());
        // Too many are reported when the code is written.
        slot as u16
    }

    /// Adds an instruction. A number too large for an opcode of its own goes in the constant pool.
    ///
    /// The target of a jump is an offset in the code that is being
    /// [transformed](super::MemberBuilder::transform_code). New jumps take a [`Label`] instead.
    #[inline]
    pub fn emit(&mut self, instruction: Instruction<'_>) -> &mut Self {
        match instruction {
            Instruction::Goto(target) => self.jump_to_offset(Jump::Goto, target),
            Instruction::Jsr(target) => self.jump_to_offset(Jump::Jsr, target),
            Instruction::If { condition, operands, target } => {
                self.jump_to_offset(Jump::If(condition, operands), target)
            }
            Instruction::Switch(switch) => {
                let cases: Vec<_> = switch.cases().map(|(key, target)| (key, self.label_of_target(target))).collect();
                let default = self.label_of_target(switch.default_target());
                self.switch(cases, default)
            }
            _ => {
                if self.encode(instruction).is_none() {
                    return self.fail(format_args!("there is no instruction {instruction:?}"));
                }
                self.locals = self.locals.max(locals_needed(instruction));
                if instruction.falls_through() { self } else { self.end_block(BlockExit::Stop) }
            }
        }
    }

    fn jump_to_offset(&mut self, jump: Jump, target: u32) -> &mut Self {
        let target = self.label_of_target(target);
        self.end_block(BlockExit::Jump(jump, target))
    }

    fn label_of_target(&mut self, target: u32) -> Label {
        if target >= self.original_offsets {
            self.fail(format_args!("a jump to offset {target} has no original instruction to go to"));
        }
        self.numbered(target)
    }

    /// Adds an instruction that names a class: `code.emit_class(Instruction::New, "java/lang/Object")`.
    pub fn emit_class(
        &mut self,
        instruction: fn(u16) -> Instruction<'static>,
        name: impl Into<JavaString>,
    ) -> &mut Self {
        let index = self.pool.class(name);
        self.emit(instruction(index))
    }

    /// Pushes a string.
    pub fn string(&mut self, text: impl Into<JavaString>) -> &mut Self {
        let index = self.pool.string(text);
        self.emit(Instruction::LoadConstant(index))
    }

    /// Reads or writes a field.
    pub fn field(
        &mut self,
        op: FieldOp,
        class: impl Into<JavaString>,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> &mut Self {
        let index = self.pool.member(MemberKind::Field, class, name, descriptor);
        self.emit(Instruction::Field { op, index })
    }

    /// Calls a method.
    ///
    /// A static, private or `super` call must say whether `class` is an interface. `finish` finds that out from its
    /// hierarchy, from the class being built, or from a list of the JDK's interfaces. For any other interface, use
    /// [`invoke_in_interface`](Self::invoke_in_interface).
    pub fn invoke(
        &mut self,
        kind: InvokeKind,
        class: impl Into<JavaString>,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> &mut Self {
        if kind == InvokeKind::Interface {
            return self.invoke_in_interface(kind, class, name, descriptor);
        }
        let first_new = self.pool.count();
        let index = self.pool.member(MemberKind::Method, class, name, descriptor);
        if index >= first_new {
            self.pool.calls.push((index, kind));
        }
        self.emit(Instruction::Invoke { kind, index })
    }

    /// Calls a method of what is known to be an interface.
    pub fn invoke_in_interface(
        &mut self,
        kind: InvokeKind,
        interface: impl Into<JavaString>,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> &mut Self {
        let index = self.pool.member(MemberKind::InterfaceMethod, interface, name, descriptor);
        self.emit(Instruction::Invoke { kind, index })
    }

    /// Makes a label, to be bound once, before or after it is used.
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        self.numbered(self.labels.len() as u32 - 1)
    }

    /// Binds a label to the next instruction.
    pub fn bind(&mut self, label: Label) -> &mut Self {
        let (here, is_own) = (self.here(), self.owns(label));
        match self.labels.get_mut(label.index as usize) {
            Some(place @ None) if is_own => *place = Some(here),
            _ => return self.fail("a label is bound twice, or belongs to other code"),
        }
        self
    }

    /// Jumps.
    pub fn goto(&mut self, target: Label) -> &mut Self {
        self.end_block(BlockExit::Jump(Jump::Goto, target))
    }

    /// Calls a subroutine, which classes may do up to version 50.
    pub fn jsr(&mut self, target: Label) -> &mut Self {
        self.end_block(BlockExit::Jump(Jump::Jsr, target))
    }

    /// Pops the operands, and jumps if the condition holds between them.
    pub fn branch(&mut self, condition: Condition, operands: IfOperands, target: Label) -> &mut Self {
        self.end_block(BlockExit::Jump(Jump::If(condition, operands), target))
    }

    /// Pops an `int` and jumps by it, with whichever of the two switch instructions is shorter.
    pub fn switch(&mut self, cases: impl IntoIterator<Item = (i32, Label)>, default: Label) -> &mut Self {
        let mut cases: Vec<_> = cases.into_iter().collect();
        cases.sort_by_key(|&(key, _)| key);
        match cases.array_windows().find(|[first, second]| first.0 == second.0) {
            Some([(key, _), _]) => self.fail(format_args!("a switch has two cases for {key}")),
            None => self.end_block(BlockExit::Switch(default, cases)),
        }
    }

    /// Sends the exceptions of a class, or all, that a range of code throws to a handler.
    ///
    /// Handlers are tried in the order in which they are added. In transformed code they nest as `try` statements do:
    /// one comes after the original handlers whose ranges it surrounds, and before the others.
    pub fn catch(&mut self, range: Range<Label>, class: Option<&str>, handler: Label) -> &mut Self {
        self.add_handler(range, class, handler, Rank::Added)
    }

    /// As [`catch`](Self::catch), but it is tried after all those and all the original handlers.
    pub fn catch_last(&mut self, range: Range<Label>, class: Option<&str>, handler: Label) -> &mut Self {
        self.add_handler(range, class, handler, Rank::Last)
    }

    fn add_handler(&mut self, range: Range<Label>, class: Option<&str>, target: Label, rank: Rank) -> &mut Self {
        let class = class.map_or(0, |name| self.pool.class(name));
        self.handlers.push(Handler { range, target, class, rank });
        self
    }

    /// Says that the code from here on comes from this line of the source file.
    pub fn line(&mut self, line: u16) -> &mut Self {
        let here = self.label();
        self.lines.get_or_insert_default().push((here, line));
        self.bind(here)
    }

    /// Names a local variable, for debuggers, in a range of code.
    pub fn variable(
        &mut self,
        range: Range<Label>,
        slot: u16,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> &mut Self {
        self.add_variable(0, range, slot, [name.into(), descriptor.into()])
    }

    /// Gives a [variable](Self::variable) its generic signature too.
    pub fn variable_signature(
        &mut self,
        range: Range<Label>,
        slot: u16,
        name: impl Into<JavaString>,
        signature: impl Into<JavaString>,
    ) -> &mut Self {
        self.add_variable(1, range, slot, [name.into(), signature.into()])
    }

    fn add_variable(&mut self, table: usize, range: Range<Label>, slot: u16, texts: [JavaString; 2]) -> &mut Self {
        let [name, descriptor] = texts.map(|text| self.pool.utf8(text));
        self.variables[table].get_or_insert_default().push(Variable { range, name, descriptor, slot });
        self
    }

    /// Annotates a use of a type in the code.
    pub fn annotate(
        &mut self,
        retention: model::Retention,
        annotation: &model::TypeAnnotation<CodeTarget>,
    ) -> &mut Self {
        match CodeAnnotation::new(annotation, self.pool) {
            Ok(annotation) => self.annotations[retention as usize].get_or_insert_default().push(annotation),
            Err(mistake) => return self.fail(mistake.0),
        }
        self
    }

    /// Adds an attribute of the code with these contents, or replaces the one of that name.
    pub fn set_attribute(&mut self, name: &str, contents: Vec<u8>) -> &mut Self {
        self.attributes.set(self.pool, name, contents);
        self
    }

    /// Takes the code on trust, with these limits: nothing is left out, checked or computed. It is
    /// for code that is meant not to verify, or that brings its own `StackMapTable`.
    pub fn assume_limits(&mut self, max_stack: u16, max_locals: u16) -> &mut Self {
        self.limits = Some((max_stack, max_locals));
        self
    }
}

fn locals_needed(instruction: Instruction<'_>) -> usize {
    match instruction {
        Instruction::Load { kind, slot } | Instruction::Store { kind, slot } => {
            usize::from(slot) + usize::from(kind.slots())
        }
        Instruction::Increment { slot, .. } | Instruction::Ret(slot) => usize::from(slot) + 1,
        _ => 0,
    }
}

impl fmt::Debug for CodeBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeBuilder").field("method", &self.method_name()).finish_non_exhaustive()
    }
}
