//! What each instruction needs of the frame, and does to it (JVMS §4.10.1.9). Where it leads is not known here.

use super::Mismatch;
use super::context::Mode;
use super::error::{Checked, Stop};
use super::method::Body;
use super::types::{Name, Type};
use crate::bytecode::{ElementKind, IfOperands, Instruction};
use crate::{Kind, Primitive, release};

const BAD_LOCAL: &str = "Bad local variable type";

impl Body<'_, '_> {
    pub fn execute(&mut self, instruction: Instruction<'_>) -> Checked {
        use Instruction::*;
        match instruction {
            Nop | Goto(_) => Ok(()),
            Null => self.push(Type::Null),
            IntConstant(_) => self.push(Type::Int),
            LongConstant(_) => self.push(Type::Long),
            FloatConstant(_) => self.push(Type::Float),
            DoubleConstant(_) => self.push(Type::Double),
            LoadConstant(index) => self.constant(index).and_then(|value| self.push(value)),
            Load { kind, slot } => self.load(kind, slot).and_then(|value| self.push(value)),
            Store { kind, slot } => self.pop_into(kind, slot),
            Increment { slot, .. } => self.load(Kind::Int, slot).map(drop),
            ArrayLoad(element) => self.pop_element(element).and_then(|value| self.push(value)),
            ArrayStore(element) => self.pop(Type::of(element.kind())).and_then(|_| self.pop_element(element)).map(drop),
            Stack(op) => self.shuffle(op),
            Binary { op, kind } => self.operate(&[kind, if op.is_shift() { Kind::Int } else { kind }], Type::of(kind)),
            Negate(kind) => self.operate(&[kind], Type::of(kind)),
            Convert { from, to } => self.operate(&[from], Type::of(to.kind())),
            Compare(comparison) => self.operate(&[comparison.kind(); 2], Type::Int),
            If { operands, .. } => self.pop_compared(operands),
            Jsr(_) | Ret(_) if self.context.mode == Mode::Check || self.context.major >= release::JAVA_7 => {
                Err(Stop::refused(format_args!("Bad instruction: subroutines end with version 50")))
            }
            Jsr(target) => self.push(Type::ReturnAddress(target as u16)),
            Ret(_) => Ok(()),
            Switch(switch) => self.switch(switch).and_then(|()| self.pop(Type::Int)).map(drop),
            Return(kind) => self.leave(kind),
            Field { op, index } => self.access_field(op, index),
            Invoke { kind, index } => self.invoke(kind, index),
            InvokeDynamic(index) => self.invoke_dynamic(index),
            New(index) => self.instance_type(index).and_then(|_| self.push(Type::Uninitialized(self.pc as u16))),
            NewArray(element) => self.operate(&[Kind::Int], Type::Reference(1, Name::of(element))),
            NewReferenceArray(index) => self.array_of(index).and_then(|array| self.operate(&[Kind::Int], array)),
            NewMultiArray { index, dimensions } => {
                let array = self.multi_array(index, dimensions)?;
                self.operate(&[Kind::Int; 255][..dimensions.into()], array)
            }
            ArrayLength => {
                self.pop_where("an array", |found| matches!(found, Type::Null | Type::Reference(1.., _)))?;
                self.push(Type::Int)
            }
            Throw => self.pop(Type::THROWABLE).map(drop),
            CheckCast(index) => self.context.class_type(index).and_then(|to| self.operate(&[Kind::Reference], to)),
            InstanceOf(index) => {
                self.context.class_type(index).and_then(|_| self.operate(&[Kind::Reference], Type::Int))
            }
            MonitorEnter | MonitorExit => self.pop_object(),
        }
    }

    #[inline]
    fn operate(&mut self, operands: &[Kind], result: Type) -> Checked {
        for &operand in operands.iter().rev() {
            self.pop(Type::of(operand))?;
        }
        self.push(result)
    }

    #[inline]
    fn load(&mut self, kind: Kind, slot: u16) -> Checked<Type> {
        self.slots(slot, kind.slots())?;
        match (kind, self.frame.local(slot.into())) {
            (Kind::Reference, found) if found.is_reference() => Ok(found),
            (Kind::Reference, Type::Unjoined(missing)) => Err(self.context.lacks(missing)),
            (Kind::Reference, found) => Err(self.context.unexpected(BAD_LOCAL, "a reference", found)),
            (_, found) if found == Type::of(kind) => Ok(found),
            (_, found) => Err(self.context.mismatch(BAD_LOCAL, Type::of(kind), found)),
        }
    }

    fn pop_into(&mut self, kind: Kind, slot: u16) -> Checked {
        let value = match kind {
            Kind::Reference => {
                self.pop_where("a reference", |found| found.is_reference() || matches!(found, Type::ReturnAddress(_)))?
            }
            _ => self.pop(Type::of(kind))?,
        };
        self.slots(slot, kind.slots())?;
        self.store(slot, value)
    }

    /// Pops an object to compare or to lock. Only since Java 6 may it be one that is not yet constructed.
    fn pop_object(&mut self) -> Checked {
        if self.context.mode == Mode::Infer { self.pop(Type::OBJECT) } else { self.pop_reference() }.map(drop)
    }

    fn pop_compared(&mut self, operands: IfOperands) -> Checked {
        match operands {
            IfOperands::IntAndZero => self.pop(Type::Int).map(drop),
            IfOperands::Ints => self.pop(Type::Int).and_then(|_| self.pop(Type::Int)).map(drop),
            IfOperands::ReferenceAndNull => self.pop_reference().map(drop),
            IfOperands::References => self.pop_object().and_then(|()| self.pop_object()),
        }
    }

    /// Pops an index and an array, and gives the type of its elements.
    fn pop_element(&mut self, element: ElementKind) -> Checked<Type> {
        self.pop(Type::Int)?;
        let primitive = match element {
            ElementKind::Reference => return self.pop_reference_array(),
            ElementKind::Byte if self.frame.stack.last() == Some(&Type::Reference(1, Name::of(Primitive::Boolean))) => {
                Primitive::Boolean
            }
            ElementKind::Byte => Primitive::Byte,
            ElementKind::Char => Primitive::Char,
            ElementKind::Short => Primitive::Short,
            ElementKind::Int => Primitive::Int,
            ElementKind::Long => Primitive::Long,
            ElementKind::Float => Primitive::Float,
            ElementKind::Double => Primitive::Double,
        };
        self.pop(Type::Reference(1, Name::of(primitive)))?;
        Ok(Type::of(element.kind()))
    }

    fn pop_reference_array(&mut self) -> Checked<Type> {
        match self.pop(Type::Reference(1, Name::OBJECT))? {
            Type::Null => Ok(Type::Null),
            Type::Reference(depth @ 1.., element) if depth > 1 || element.primitive().is_none() => {
                Ok(Type::Reference(depth - 1, element))
            }
            found => Err(self.context.unexpected(super::frame::BAD_OPERAND, "an array of references", found)),
        }
    }

    fn leave(&mut self, kind: Option<Kind>) -> Checked {
        let found = match kind {
            Some(Kind::Reference) => Some(self.pop_reference()?),
            Some(kind) => Some(self.pop(Type::of(kind))?),
            None => None,
        };
        match (self.result, found) {
            (Some(expected), Some(found)) if self.context.fits(found, expected)? => Ok(()),
            (Some(expected), Some(found)) => Err(self.context.mismatch("Bad return type", expected, found)),
            (None, Some(found)) => Err(self.context.unexpected("Method does not expect a return value", "void", found)),
            (Some(expected), None) => {
                let mismatch =
                    Mismatch { expected: self.context.names.spell(expected).to_string(), found: "void".into() };
                Err(Stop::code("Method expects a return value".into(), Some(mismatch)))
            }
            (None, None) => {
                require!(!self.frame.is_unconstructed, "Constructor must call super() or this() before return");
                Ok(())
            }
        }
    }
}
