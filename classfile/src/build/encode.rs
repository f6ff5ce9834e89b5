//! The shortest bytes for an instruction. Opcodes are found by decoding the one table of them.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::CodeBuilder;
use super::output::Output;
use crate::bytecode::{Bytecode, Format, Instruction, InvokeKind, Opcode};
use crate::{Constant, MethodDescriptor};

/// The opcode of a format that means `blank` when all its operands are zero.
pub(super) fn opcode(format: Format, blank: Instruction<'_>) -> Option<u8> {
    type Meanings = HashMap<Format, Vec<(Opcode, Instruction<'static>)>>;
    static ZEROED: LazyLock<Vec<[u8; 5]>> =
        LazyLock::new(|| Opcode::ALL.iter().map(|&opcode| [opcode as u8, 0, 0, 0, 0]).collect());
    static MEANINGS: LazyLock<Meanings> = LazyLock::new(|| {
        let mut meanings = Meanings::new();
        for (&opcode, bytes) in Opcode::ALL.iter().zip(ZEROED.iter()) {
            if let Ok((meaning, _)) = Bytecode::new(bytes).decode_at(0) {
                meanings.entry(opcode.format()).or_default().push((opcode, meaning));
            }
        }
        meanings
    });
    let found = MEANINGS.get(&format)?.iter().find(|(_, meaning)| *meaning == blank);
    found.map(|&(opcode, _)| opcode as u8)
}

impl CodeBuilder<'_> {
    /// Appends an instruction that does not jump, unless the JVM has none such.
    #[inline]
    pub(super) fn encode(&mut self, instruction: Instruction<'_>) -> Option<()> {
        use Instruction::*;
        match instruction {
            // These equal the zeros that have opcodes, but are not the same.
            FloatConstant(value) if value.is_sign_negative() => self.constant(Constant::Float(value)),
            DoubleConstant(value) if value.is_sign_negative() => self.constant(Constant::Double(value)),
            _ if let Some((_, bytes)) = self.original.filter(|(original, _)| *original == instruction) => {
                // Too few to be worth a call of `memcpy`.
                bytes.iter().for_each(|&byte| self.bytes.push(byte));
            }
            _ => return self.encode_anew(instruction),
        }
        Some(())
    }

    fn encode_anew(&mut self, instruction: Instruction<'_>) -> Option<()> {
        use Instruction::*;
        match instruction {
            _ if let Some(opcode) = opcode(Format::None, instruction) => self.bytes.push(opcode),
            IntConstant(value) => match (i8::try_from(value), i16::try_from(value)) {
                (Ok(byte), _) => self.bytes.extend([Opcode::Bipush as u8, byte as u8]),
                (_, Ok(short)) => self.indexed(Opcode::Sipush as u8, short as u16),
                _ => self.constant(Constant::Integer(value)),
            },
            LongConstant(value) => self.constant(Constant::Long(value)),
            FloatConstant(value) => self.constant(Constant::Float(value)),
            DoubleConstant(value) => self.constant(Constant::Double(value)),
            LoadConstant(index) => self.load_constant(index),
            Load { kind, slot } => self.local(opcode(Format::Local, Load { kind, slot: 0 })?, slot),
            Store { kind, slot } => self.local(opcode(Format::Local, Store { kind, slot: 0 })?, slot),
            Ret(slot) => self.local(Opcode::Ret as u8, slot),
            Increment { slot, amount } => match (u8::try_from(slot), i8::try_from(amount)) {
                (Ok(slot), Ok(amount)) => self.bytes.extend([Opcode::Iinc as u8, slot, amount as u8]),
                _ => {
                    self.bytes.extend([Opcode::Wide as u8, Opcode::Iinc as u8]);
                    self.bytes.shorts([slot, amount as u16]);
                }
            },
            Field { op, index } => self.indexed(opcode(Format::Constant, Field { op, index: 0 })?, index),
            Invoke { kind: InvokeKind::Interface, index } => {
                let slots = MethodDescriptor::parse(self.pool.descriptor(index).as_bytes())?.parameter_slots();
                self.indexed(Opcode::Invokeinterface as u8, index);
                self.bytes.extend([u8::try_from(slots + 1).ok()?, 0]);
            }
            Invoke { kind, index } => self.indexed(opcode(Format::Constant, Invoke { kind, index: 0 })?, index),
            InvokeDynamic(index) => {
                self.indexed(Opcode::Invokedynamic as u8, index);
                self.bytes.extend([0, 0]);
            }
            New(index) => self.indexed(Opcode::New as u8, index),
            NewArray(element) => self.bytes.extend([Opcode::Newarray as u8, element as u8]),
            NewReferenceArray(index) => self.indexed(Opcode::Anewarray as u8, index),
            NewMultiArray { index, dimensions } => {
                self.indexed(Opcode::Multianewarray as u8, index);
                self.bytes.push(dimensions);
            }
            CheckCast(index) => self.indexed(Opcode::Checkcast as u8, index),
            InstanceOf(index) => self.indexed(Opcode::Instanceof as u8, index),
            _ => return None,
        }
        Some(())
    }

    fn indexed(&mut self, opcode: u8, index: u16) {
        self.bytes.push(opcode);
        self.bytes.shorts([index]);
    }

    fn local(&mut self, opcode: u8, slot: u16) {
        match u8::try_from(slot) {
            Ok(slot) => self.bytes.extend([opcode, slot]),
            Err(_) => {
                self.bytes.push(Opcode::Wide as u8);
                self.indexed(opcode, slot);
            }
        }
    }

    fn constant(&mut self, constant: Constant<'_>) {
        let index = self.pool.add(constant);
        self.load_constant(index);
    }

    fn load_constant(&mut self, index: u16) {
        let is_wide = matches!(self.pool.get(index), Some(Constant::Long(_) | Constant::Double(_)))
            || matches!(self.pool.descriptor(index).as_bytes(), b"J" | b"D");
        match u8::try_from(index) {
            _ if is_wide => self.indexed(Opcode::Ldc2W as u8, index),
            Ok(index) => self.bytes.extend([Opcode::Ldc as u8, index]),
            Err(_) => self.indexed(Opcode::LdcW as u8, index),
        }
    }
}
