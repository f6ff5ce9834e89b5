//! A method's code as it is emitted: instructions, and labels in the place of offsets.

use std::fmt;
use std::ops::Range;

use super::PoolBuilder;
use super::output::AttributeList;
use crate::bytecode::{Condition, FieldOp, IfOperands, Instruction, InvokeKind};
use crate::{JavaString, MemberKind};

/// The code of one method.
///
/// The builder picks each instruction's shortest encoding, widens the jumps that need it, leaves
/// out code that nothing leads to, and computes `max_stack`, `max_locals` and the `StackMapTable`.
pub struct CodeBuilder<'b> {
    pub(super) pool: &'b mut PoolBuilder,
    pub(super) items: Vec<Item>,
    /// The encodings of the items that do not jump.
    pub(super) bytes: Vec<u8>,
    /// For each label, the position of the item that it is bound before.
    pub(super) labels: Vec<Option<usize>>,
    /// The labels below this number stand for the offsets of the code that is being rewritten.
    pub(super) original_offsets: u32,
    pub(super) handlers: Vec<(Range<Label>, Label, u16)>,
    pub(super) lines: Vec<(Label, u16)>,
    pub(super) variables: Vec<Variable>,
    pub(super) attributes: AttributeList<'static>,
    pub(super) limits: Option<(u16, u16)>,
    pub(super) mistake: Option<String>,
}

/// A place in the code of the [`CodeBuilder`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(super) u32);

pub(super) enum Item {
    Plain {
        bytes: Range<usize>,
        falls_through: bool,
        locals_needed: usize,
    },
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

pub(super) struct Variable {
    pub range: Range<Label>,
    pub name: u16,
    pub descriptor: u16,
    pub slot: u16,
    /// Whether it belongs in the `LocalVariableTypeTable`.
    pub is_generic: bool,
}

impl<'b> CodeBuilder<'b> {
    pub(super) fn new(pool: &'b mut PoolBuilder) -> Self {
        Self {
            pool,
            items: Vec::new(),
            bytes: Vec::new(),
            labels: Vec::new(),
            original_offsets: 0,
            handlers: Vec::new(),
            lines: Vec::new(),
            variables: Vec::new(),
            attributes: AttributeList::default(),
            limits: None,
            mistake: None,
        }
    }

    pub(super) fn fail(&mut self, mistake: impl fmt::Display) -> &mut Self {
        self.mistake.get_or_insert_with(|| mistake.to_string());
        self
    }

    fn push(&mut self, item: Item) -> &mut Self {
        self.items.push(item);
        self
    }

    /// The constant pool.
    pub fn pool(&mut self) -> &mut PoolBuilder {
        self.pool
    }

    /// Adds an instruction. A number too large for an opcode of its own goes in the constant pool.
    ///
    /// The target of a jump is an offset in the code that is being
    /// [rewritten](super::MemberBuilder::rewrite_code). New jumps take a [`Label`] instead.
    pub fn emit(&mut self, instruction: Instruction<'_>) -> &mut Self {
        if let Some(target) = instruction.targets().find(|&target| target >= self.original_offsets) {
            return self.fail(format_args!("a jump to offset {target} has no original instruction to go to"));
        }
        match instruction {
            Instruction::Goto(target) => self.goto(Label(target)),
            Instruction::Jsr(target) => self.jsr(Label(target)),
            Instruction::If { condition, operands, target } => self.branch(condition, operands, Label(target)),
            Instruction::Switch(switch) => {
                self.switch(switch.cases().map(|(key, target)| (key, Label(target))), Label(switch.default_target()))
            }
            _ => {
                let start = self.bytes.len();
                if self.encode(instruction).is_none() {
                    return self.fail(format_args!("there is no instruction {instruction:?}"));
                }
                let bytes = start..self.bytes.len();
                let falls_through = instruction.falls_through();
                self.push(Item::Plain { bytes, falls_through, locals_needed: locals_needed(instruction) })
            }
        }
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

    /// Calls a method. To call an interface's static, private or `super` method, add an
    /// [interface member](PoolBuilder::member) and [emit](Self::emit) the call.
    pub fn invoke(
        &mut self,
        kind: InvokeKind,
        class: impl Into<JavaString>,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> &mut Self {
        let member = if kind == InvokeKind::Interface { MemberKind::InterfaceMethod } else { MemberKind::Method };
        let index = self.pool.member(member, class, name, descriptor);
        self.emit(Instruction::Invoke { kind, index })
    }

    /// Makes a label, to be bound once, before or after it is used.
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    /// Binds a label to the next instruction.
    pub fn bind(&mut self, label: Label) -> &mut Self {
        match self.labels.get_mut(label.0 as usize) {
            Some(position @ None) => *position = Some(self.items.len()),
            _ => return self.fail("a label is bound twice, or belongs to other code"),
        }
        self
    }

    /// Jumps.
    pub fn goto(&mut self, target: Label) -> &mut Self {
        self.push(Item::Jump(Jump::Goto, target))
    }

    /// Calls a subroutine, which classes may do up to version 50.
    pub fn jsr(&mut self, target: Label) -> &mut Self {
        self.push(Item::Jump(Jump::Jsr, target))
    }

    /// Pops the operands, and jumps if the condition holds between them.
    pub fn branch(&mut self, condition: Condition, operands: IfOperands, target: Label) -> &mut Self {
        self.push(Item::Jump(Jump::If(condition, operands), target))
    }

    /// Pops an `int` and jumps by it, with whichever of the two switch instructions is shorter.
    pub fn switch(&mut self, cases: impl IntoIterator<Item = (i32, Label)>, default: Label) -> &mut Self {
        let mut cases: Vec<_> = cases.into_iter().collect();
        cases.sort_by_key(|&(key, _)| key);
        match cases.array_windows().find(|[first, second]| first.0 == second.0) {
            Some([(key, _), _]) => self.fail(format_args!("a switch has two cases for {key}")),
            None => self.push(Item::Switch(default, cases)),
        }
    }

    /// Sends the exceptions of a class, or all, that a range of code throws to a handler. Handlers
    /// are tried in the order in which they are added, and those of rewritten code come last.
    pub fn catch(&mut self, range: Range<Label>, class: Option<&str>, handler: Label) -> &mut Self {
        let class = class.map_or(0, |name| self.pool.class(name));
        self.handlers.push((range, handler, class));
        self
    }

    /// Says that the code from here on comes from this line of the source file.
    pub fn line(&mut self, line: u16) -> &mut Self {
        let here = self.label();
        self.lines.push((here, line));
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
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        self.variables.push(Variable { range, name, descriptor, slot, is_generic: false });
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
        f.debug_struct("CodeBuilder").field("instructions", &self.items.len()).finish_non_exhaustive()
    }
}
