//! The instructions that use fields and methods, with the rules for constructors and protected members.

use std::rc::Rc;

use super::context::{Mode, Signature};
use super::error::{Checked, Stop};
use super::frame::BAD_OPERAND;
use super::method::Body;
use super::types::{Name, Type};
use crate::bytecode::{FieldOp, Instruction, InvokeKind};
use crate::pool::tag;
use crate::{Constant, NameAndType, release};

/// A field or method that an instruction names.
#[derive(Clone, Copy)]
pub(super) struct Named<'a> {
    holder: Type,
    member: NameAndType<'a>,
    descriptor: u16,
}

impl<'a> Body<'_, 'a> {
    fn named(&mut self, index: u16, is_allowed: impl Fn(u8) -> bool) -> Checked<Named<'a>> {
        let context = &mut *self.context;
        match context.pool.get(index) {
            Ok(
                Constant::Fieldref { class, name_and_type }
                | Constant::Methodref { class, name_and_type }
                | Constant::InterfaceMethodref { class, name_and_type },
            ) if is_allowed(context.pool.tag(index)) => {
                let (name, descriptor) = context.name_and_descriptor(name_and_type)?;
                let member = NameAndType { name, descriptor: context.pool.utf8(descriptor)? };
                Ok(Named { holder: context.class_type(class)?, member, descriptor })
            }
            _ => Err(context.wrong_constant(index)),
        }
    }

    pub fn field(&mut self, index: u16) -> Checked<Named<'a>> {
        self.named(index, |found| found == tag::FIELDREF)
    }

    pub fn access_field(&mut self, op: FieldOp, index: u16) -> Checked {
        let field = self.field(index)?;
        let value = self.context.field_type(field.descriptor)?;
        if op.is_put() {
            self.pop(value)?;
        }
        if !op.is_static() {
            let is_class = matches!(field.holder, Type::Reference(0, _)) || self.context.mode != Mode::Check;
            require!(is_class, "Expecting reference to class at constant pool index {index}");
            // A constructor may set its class's own fields before it calls another.
            if op.is_put() && self.frame.stack.last() == Some(&Type::UninitializedThis) && self.declares(field)? {
                return self.pop_any().map(drop);
            }
            let object = self.pop(field.holder)?;
            self.protected_access(field, object)?;
        }
        if op.is_put() { Ok(()) } else { self.push(value) }
    }

    fn declares(&mut self, field: Named<'_>) -> Checked<bool> {
        let class = self.context.class;
        let NameAndType { name, descriptor } = field.member;
        let length = name.as_bytes().len() + descriptor.as_bytes().len();
        self.context.spend(class.fields().len() * (1 + length / 64))?;
        Ok(field.holder == self.context.this_type()
            && class.fields().any(|own| own.name() == Ok(name) && own.descriptor() == Ok(descriptor)))
    }

    fn protected_access(&mut self, named: Named<'_>, object: Type) -> Checked {
        let this = self.context.this_type();
        // Arrays have a public `clone`, which compilers used to name as `Object`'s.
        let clones_array =
            named.holder == Type::OBJECT && matches!(object, Type::Reference(1.., _)) && named.member.name == "clone";
        if object == this
            || clones_array
            || !self.context.is_protected_elsewhere(named.holder, named.member)?
            || self.context.may_reach_protected_through(object)?
        {
            return Ok(());
        }
        let opcode = self.code.bytecode.opcode_at(self.pc).map_or("", |opcode| opcode.mnemonic());
        Err(self.context.mismatch(format_args!("Bad access to protected data in {opcode}"), this, object))
    }

    /// The method that an instruction calls, if it may call it so.
    pub fn callee(&mut self, kind: InvokeKind, index: u16) -> Checked<(Named<'a>, Rc<Signature>)> {
        let has_default_methods = self.context.major >= release::JAVA_8;
        let callee = self.named(index, |found| match (kind, found) {
            (InvokeKind::Interface, _) => found == tag::INTERFACE_METHODREF,
            (InvokeKind::Special | InvokeKind::Static, tag::INTERFACE_METHODREF) => has_default_methods,
            _ => found == tag::METHODREF,
        })?;
        let signature = self.context.signature(callee.descriptor)?;
        if kind == InvokeKind::Interface {
            let count = self.operand_bytes()[2];
            let zero = self.operand_bytes()[3];
            require!(usize::from(count) == signature.slots + 1, "Inconsistent args count operand in invokeinterface");
            require!(zero == 0, "Fourth operand byte of invokeinterface must be zero");
        }
        let name = callee.member.name;
        let is_constructor = kind == InvokeKind::Special && name == "<init>";
        require!(is_constructor || !name.as_bytes().starts_with(b"<"), "Illegal call to internal method");
        if kind == InvokeKind::Special && !is_constructor && self.context.is_strict() {
            self.special_holder(callee.holder, self.context.pool.tag(index) == tag::INTERFACE_METHODREF)?;
        }
        Ok((callee, signature))
    }

    /// Checks that `invokespecial` names this class or one of the supertypes that it may.
    fn special_holder(&mut self, holder: Type, is_interface: bool) -> Checked {
        let context = &mut *self.context;
        let this = context.this_type();
        if holder == this || context.parent.is_some_and(|parent| holder == Type::Reference(0, parent)) {
            return Ok(());
        }
        let is_supertype = if context.mode == Mode::Infer {
            matches!(holder, Type::Reference(0, name) if context.is_named_like_a_superclass(name)?)
        } else {
            context.spend(context.class.interfaces().len())?;
            for interface in context.class.interfaces() {
                if context.class_type(interface)? == holder {
                    return Ok(());
                }
            }
            context.fits(this, holder)?
        };
        if !is_supertype {
            let reason = "Bad invokespecial instruction: current class isn't assignable to reference class";
            return Err(context.mismatch(reason, holder, this));
        }
        require!(
            !is_interface,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface"
        );
        Ok(())
    }

    fn pop_arguments(&mut self, signature: &Signature) -> Checked {
        self.context.spend(signature.slots)?;
        for &parameter in signature.parameters.iter().rev() {
            self.pop(parameter)?;
        }
        Ok(())
    }

    pub fn invoke(&mut self, kind: InvokeKind, index: u16) -> Checked {
        let (callee, signature) = self.callee(kind, index)?;
        self.pop_arguments(&signature)?;
        match kind {
            InvokeKind::Static => {}
            InvokeKind::Special if callee.member.name == "<init>" => self.construct(callee)?,
            InvokeKind::Special => drop(self.pop(self.context.this_type())?),
            InvokeKind::Interface => drop(self.pop(callee.holder)?),
            InvokeKind::Virtual => {
                let object = self.pop(callee.holder)?;
                self.protected_access(callee, object)?;
            }
        }
        signature.result.map_or(Ok(()), |result| self.push(result))
    }

    fn construct(&mut self, constructor: Named<'_>) -> Checked {
        let this = self.context.this_type();
        let holder = constructor.holder;
        let object = self.pop_any()?;
        let constructed = match object {
            Type::UninitializedThis => {
                let parent = Type::Reference(0, self.context.parent.unwrap_or(Name::OBJECT));
                if holder != this && holder != parent {
                    return Err(self.context.mismatch("Bad <init> method call", parent, holder));
                }
                self.constructs_this = true;
                this
            }
            Type::Uninitialized(offset) => {
                let Ok((Instruction::New(index), _)) = self.code.bytecode.decode_at(offset.into()) else {
                    return Err(Stop::refused(format_args!("Expecting new instruction")));
                };
                let class = self.context.class_type(index)?;
                if class != holder {
                    return Err(self.context.mismatch("Call to wrong <init> method", class, holder));
                }
                if self.context.is_protected_elsewhere(holder, constructor.member)? {
                    return Err(self.context.mismatch("Bad access to protected <init> method", this, class));
                }
                class
            }
            _ => return Err(self.context.unexpected(BAD_OPERAND, "an uninitialized object", object)),
        };
        self.replace(|slot| slot == object, constructed)
    }

    /// The type of the call site that an `invokedynamic` names.
    pub fn call_site(&mut self, index: u16) -> Checked<Rc<Signature>> {
        let Ok(Constant::InvokeDynamic { name_and_type, .. }) = self.context.pool.get(index) else {
            return Err(self.context.wrong_constant(index));
        };
        let (name, descriptor) = self.context.name_and_descriptor(name_and_type)?;
        require!(self.operand_bytes()[2..4] == [0, 0], "Third and fourth operand bytes of invokedynamic must be zero");
        require!(!name.as_bytes().starts_with(b"<"), "Illegal call to internal method");
        self.context.signature(descriptor)
    }

    pub fn invoke_dynamic(&mut self, index: u16) -> Checked {
        let signature = self.call_site(index)?;
        self.pop_arguments(&signature)?;
        signature.result.map_or(Ok(()), |result| self.push(result))
    }
}
