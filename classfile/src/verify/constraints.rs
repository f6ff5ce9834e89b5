//! The static constraints on code (JVMS §4.9.1): those that hold whatever the types are.

use super::context::Mode;
use super::error::{Checked, Stop};
use super::method::{Body, Handler};
use super::types::Type;
use crate::bytecode::{Instruction, Opcode, Switch};
use crate::release;

bitflags::bitflags! {
    /// What is at an offset in the code.
    #[derive(Clone, Copy)]
    pub(super) struct Marks: u8 {
        const INSTRUCTION = 1;
        /// A jump or a handler leads here.
        const TARGET = 2;
        /// A handler's range starts here.
        const TRY_START = 4;
    }
}

impl Body<'_, '_> {
    pub fn is_instruction(&self, pc: u32) -> bool {
        self.marks.get(pc as usize).is_some_and(|marks| marks.contains(Marks::INSTRUCTION))
    }

    pub fn length(&self) -> u32 {
        self.code.bytecode.as_bytes().len() as u32
    }

    pub fn static_constraints(&mut self) -> Checked {
        self.marks = vec![Marks::empty(); self.length() as usize + 1];
        let mut jumps = Vec::new();
        let mut instructions = self.code.bytecode.instructions();
        while let Some(next) = {
            self.pc = instructions.pc();
            instructions.next()
        } {
            let (pc, instruction) = next.map_err(|error| bad_instruction(&error))?;
            self.marks[pc as usize] = Marks::INSTRUCTION;
            for target in instruction.targets() {
                jumps.push((pc, target));
            }
        }
        self.exception_table()?;
        if self.context.mode == Mode::Check {
            self.variable_ranges()?;
        }
        for (pc, target) in jumps {
            self.pc = pc;
            require!(self.is_instruction(target), "Illegal target of jump or branch");
            self.marks[target as usize] |= Marks::TARGET;
        }
        if self.context.mode != Mode::Infer {
            return Ok(());
        }
        // Inference never comes to dead code, but these constraints hold there too. The builder leaves no dead code.
        for (pc, instruction) in self.code.bytecode.instructions().flatten() {
            self.pc = pc;
            self.operands(instruction)?;
        }
        Ok(())
    }

    /// Checks that a range of code is made of whole instructions.
    fn range(&self, table: &str, start: u32, end: u32) -> Checked {
        if !self.is_instruction(start) {
            return Err(self.malformed(format!("Illegal {table} start_pc {start}")));
        }
        if !self.is_instruction(end) && end != self.length() {
            return Err(self.malformed(format!("Illegal {table} end_pc {end}")));
        }
        Ok(())
    }

    fn exception_table(&mut self) -> Checked {
        for row in self.code.handlers() {
            self.range("exception table", row.start, row.end)?;
            if !self.is_instruction(row.handler) || (row.handler == 0 && self.context.mode == Mode::Infer) {
                return Err(self.malformed(format!("Illegal exception table handler_pc {}", row.handler)));
            }
            self.pc = row.handler;
            let caught = if row.catch_type == 0 { Type::THROWABLE } else { self.context.class_type(row.catch_type)? };
            if !self.context.fits(caught, Type::THROWABLE)? {
                let reason = format!("Catch type is not a subclass of Throwable in exception handler {}", row.handler);
                return Err(self.context.mismatch(reason, Type::THROWABLE, caught));
            }
            self.marks[row.start as usize] |= Marks::TRY_START;
            self.marks[row.handler as usize] |= Marks::TARGET;
            self.handlers.push(Handler { start: row.start, end: row.end, target: row.handler, caught });
        }
        Ok(())
    }

    fn variable_ranges(&self) -> Checked {
        let rows = self.code.local_variables()?;
        rows.iter().try_for_each(|row| self.range("local variable table", row.start, row.start + row.length))
    }

    /// Checks the operands of an instruction without running it.
    fn operands(&mut self, instruction: Instruction<'_>) -> Checked {
        match instruction {
            Instruction::Load { kind, slot } | Instruction::Store { kind, slot } => self.slots(slot, kind.slots()),
            Instruction::Increment { slot, .. } | Instruction::Ret(slot) => self.slots(slot, 1),
            Instruction::Switch(switch) => self.switch(switch),
            Instruction::LoadConstant(index) => self.constant(index).map(drop),
            Instruction::Field { index, .. } => self.field(index).map(drop),
            Instruction::Invoke { kind, index } => self.callee(kind, index).map(drop),
            Instruction::InvokeDynamic(index) => self.call_site(index).map(drop),
            Instruction::New(index) => self.instance_type(index).map(drop),
            Instruction::NewReferenceArray(index) => self.array_of(index).map(drop),
            Instruction::NewMultiArray { index, dimensions } => self.multi_array(index, dimensions).map(drop),
            Instruction::CheckCast(index) | Instruction::InstanceOf(index) => self.context.class_type(index).map(drop),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn slots(&self, first: u16, count: u16) -> Checked {
        require!(u32::from(first) + u32::from(count) <= self.code.max_locals.into(), "Illegal local variable number");
        Ok(())
    }

    /// The bytes of the code from just after the opcode.
    pub fn operand_bytes(&self) -> &[u8] {
        &self.code.bytecode.as_bytes()[self.pc as usize + 1..]
    }

    pub fn switch(&mut self, switch: Switch<'_>) -> Checked {
        self.context.spend(switch.cases().len())?;
        let padding = &self.operand_bytes()[..3 - self.pc as usize % 4];
        let is_padded = self.context.major >= release::JAVA_7 || padding.iter().all(|&byte| byte == 0);
        require!(is_padded, "Nonzero padding byte in lookupswitch or tableswitch");
        require!(switch.cases().is_sorted_by(|low, high| low.0 < high.0), "Bad lookupswitch instruction");
        Ok(())
    }

    /// The type that an `ldc` pushes.
    pub fn constant(&mut self, index: u16) -> Checked<Type> {
        use crate::Constant::*;
        let context = &mut *self.context;
        let mut class = |name: &'static str| Type::Reference(0, context.names.intern(name.as_bytes()));
        let value = match context.pool.get(index) {
            Ok(Integer(_)) => Type::Int,
            Ok(Float(_)) => Type::Float,
            Ok(Long(_)) => Type::Long,
            Ok(Double(_)) => Type::Double,
            Ok(String { .. }) => class("java/lang/String"),
            Ok(Class { .. }) if context.major >= release::JAVA_5 => class("java/lang/Class"),
            Ok(MethodType { .. }) => class("java/lang/invoke/MethodType"),
            Ok(MethodHandle { .. }) => class("java/lang/invoke/MethodHandle"),
            Ok(Dynamic { name_and_type, .. }) => context.field_type(context.name_and_descriptor(name_and_type)?.1)?,
            _ => return Err(context.wrong_constant(index)),
        };
        if value.is_wide() != (self.code.bytecode.opcode_at(self.pc) == Some(Opcode::Ldc2W)) {
            return Err(context.wrong_constant(index));
        }
        Ok(value)
    }

    /// The class that a `new` names.
    pub fn instance_type(&mut self, index: u16) -> Checked<Type> {
        match self.context.class_type(index)? {
            class @ Type::Reference(0, _) => Ok(class),
            array => Err(self.context.unexpected("Illegal new instruction", "a class", array)),
        }
    }

    /// The type that an `anewarray` pushes.
    pub fn array_of(&mut self, index: u16) -> Checked<Type> {
        match self.context.class_type(index)? {
            Type::Reference(depth @ ..=254, element) => Ok(Type::Reference(depth + 1, element)),
            _ => Err(Stop::refused(format_args!("Illegal anewarray instruction, array has more than 255 dimensions"))),
        }
    }

    /// The type that a `multianewarray` pushes.
    pub fn multi_array(&mut self, index: u16, dimensions: u8) -> Checked<Type> {
        let array = self.context.class_type(index)?;
        let has_enough = matches!(array, Type::Reference(depth, _) if (1..=depth).contains(&dimensions));
        require!(has_enough, "Illegal dimension in multianewarray instruction: {dimensions}");
        Ok(array)
    }
}

#[cold]
fn bad_instruction(error: &crate::Error) -> Stop {
    Stop::refused(format_args!("Bad instruction: {}", error.kind()))
}
