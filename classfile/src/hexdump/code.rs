//! A method's instructions, one to a line, and its stack map frames.

use super::layout::{self, VERIFICATION_TYPE};
use super::{Dump, Walk};
use crate::ErrorKind;
use crate::bytecode::{Bytecode, Format, Instruction, Opcode, Switch};
use crate::javap::frame_name;

impl Dump<'_, '_> {
    pub(super) fn code(&mut self) -> Walk {
        let length = self.number(4, "code_length")?;
        self.within(length, "the rest of the code", |dump| {
            let code = Bytecode::new(dump.rest());
            let start = dump.at;
            dump.indented(|dump| {
                while !dump.rest().is_empty() {
                    dump.instruction(code, (dump.at - start) as u32)?;
                }
                Ok(())
            })
        })
    }

    fn instruction(&mut self, code: Bytecode<'_>, pc: u32) -> Walk {
        let Some(opcode) = code.opcode_at(pc) else {
            return Err(self.fault(1, &format!("{pc}:"), ErrorKind::Invalid("an opcode")));
        };
        let mut label = format!("{pc}: {opcode}");
        let (instruction, length) = match code.decode_at(pc) {
            Ok((instruction, length)) => (instruction, length as usize),
            Err(error) => return self.bad_operand(&label, error.offset() - pc as usize, 1, error.kind()),
        };
        if opcode == Opcode::Wide
            && let Some(widened) = code.opcode_at(pc + 1)
        {
            label += &format!(" {widened}");
        }
        if let Some(index) = instruction.constant() {
            let kinds = match instruction {
                Instruction::LoadConstant(_) => layout::LOADABLE,
                Instruction::Field { .. } => "Fieldref",
                Instruction::Invoke { .. } => "Methodref or InterfaceMethodref",
                Instruction::InvokeDynamic(_) => "InvokeDynamic",
                _ => "Class",
            };
            match self.reference(index, kinds) {
                Ok(constant) => label += &format!(" {constant}"),
                Err(kind) => return self.bad_operand(&label, 1, (length - 1).min(2), kind),
            }
        }
        let operands = match instruction {
            _ if opcode.format() == Format::None => String::new(),
            Instruction::Switch(switch) => return self.switch(&label, switch, length),
            Instruction::IntConstant(value) => format!(" {value}"),
            Instruction::Increment { slot, amount } => format!(" {slot} by {amount}"),
            Instruction::Ret(slot) | Instruction::Store { slot, .. } | Instruction::Load { slot, .. } => {
                format!(" {slot}")
            }
            Instruction::NewArray(primitive) => format!(" {}", primitive.name()),
            Instruction::NewMultiArray { dimensions, .. } => format!(", dimensions: {dimensions}"),
            other => other.targets().map(|target| format!(" {}", target.cast_signed())).collect(),
        };
        self.row(length, format_args!("{label}{operands}"))
    }

    /// Shows the `good` bytes of an instruction, and points at the `bad` ones after them.
    fn bad_operand(&mut self, label: &str, good: usize, bad: usize, kind: ErrorKind) -> Walk {
        self.row(good, format_args!("{label}"))?;
        Err(self.fault(bad, "  operand", kind))
    }

    fn switch(&mut self, label: &str, switch: Switch<'_>, length: usize) -> Walk {
        let (header, case) = if switch.low().is_some() { (8, 4) } else { (4, 8) };
        let count = switch.cases().len();
        self.row(1, format_args!("{label}"))?;
        self.row(length - 1 - 4 - header - count * case, format_args!("  padding"))?;
        self.row(4, format_args!("  default: {}", switch.default_target().cast_signed()))?;
        match switch.low() {
            Some(low) => self.row(header, format_args!("  low: {low}, high: {}", i64::from(low) + count as i64 - 1)),
            None => self.row(header, format_args!("  npairs: {count}")),
        }?;
        switch.cases().try_for_each(|(key, to)| self.row(case, format_args!("  case {key}: {}", to.cast_signed())))
    }

    pub(super) fn frame(&mut self) -> Walk {
        let frame_type = self.peek(1, "frame_type")? as u8;
        if (128..247).contains(&frame_type) {
            return Err(self.fault(1, "frame_type", ErrorKind::Invalid("a frame type that is not reserved")));
        }
        self.row(1, format_args!("frame_type: {frame_type} ({})", frame_name(frame_type)))?;
        self.indented(|dump| {
            if frame_type > 127 {
                dump.number(2, "offset_delta")?;
            }
            match frame_type {
                64..=247 => dump.item(&VERIFICATION_TYPE),
                252..=254 => (251..frame_type).try_for_each(|_| dump.item(&VERIFICATION_TYPE)),
                255 => dump.items(layout::FULL_FRAME),
                _ => Ok(()),
            }
        })
    }
}
