//! A method's body: its instructions, exception table and stack map frames.

use super::Printer;
use super::constants::UNKNOWN;
use crate::attribute::{Code, FrameChange, StackMapFrame, VerificationType};
use crate::bytecode::{Format, Instruction, Opcode, Switch};
use crate::parse::offset_in;
use crate::{Error, Method, MethodDescriptor, MethodFlags};

/// How many levels the cases of a switch are indented, which puts them under its mnemonic.
const SWITCH_DEPTH: usize = 3;

impl<'a> Printer<'a> {
    pub(super) fn code(&mut self, code: &Code<'a>, method: Option<Method<'a>>) {
        let arguments = method.and_then(|method| {
            let descriptor = MethodDescriptor::parse(method.descriptor().ok()?.as_bytes())?;
            Some(descriptor.parameters().count() + usize::from(!method.flags().contains(MethodFlags::STATIC)))
        });
        let arguments = arguments.map_or(UNKNOWN.into(), |count| count.to_string());
        put!(self, "Code:\n");
        self.indented(|p| {
            put!(p, "stack={}, locals={}, args_size={arguments}\n", code.max_stack, code.max_locals);
            p.instructions_and_handlers(code);
            p.attributes(code.attributes(), None);
        });
    }

    pub(super) fn instructions_and_handlers(&mut self, code: &Code<'a>) {
        let bytes = code.bytecode.as_bytes();
        let mut pc = 0;
        while let Some(rest @ [first, ..]) = bytes.get(pc as usize..) {
            put!(self, "{pc:4}: ");
            match code.bytecode.decode_at(pc) {
                Ok((instruction, length)) => {
                    self.instruction(instruction, rest);
                    pc += length;
                }
                Err(error) => {
                    let offset = offset_in(self.class.bytes(), bytes) + error.offset();
                    self.constants.check::<()>(Err(Error::new(offset, error.kind())));
                    if let Some(opcode) = Opcode::from_code(*first) {
                        put!(self, "{opcode:13} {UNKNOWN}\n");
                        break;
                    }
                    put!(self, "bytecode {first}\n");
                    pc += 1;
                }
            }
        }

        if !code.handlers().is_empty() {
            put!(self, "Exception table:\n   from    to  target type\n");
        }
        self.rows(code.handlers(), |p, row| {
            put!(p, " {:5} {:5} {:5}   ", row.start, row.end, row.handler);
            match row.catch_type {
                0 => put!(p, "any\n"),
                class => put!(p, "Class {}\n", p.constants.value(class)),
            }
        });
    }

    /// Prints an instruction, which was decoded from the start of `bytes`.
    fn instruction(&mut self, instruction: Instruction<'a>, bytes: &[u8]) {
        let opcode_at = |position: usize| Opcode::from_code(bytes[position]).expect("it was decoded");
        let opcode = opcode_at(0);
        match opcode.format() {
            Format::None => return put!(self, "{opcode}\n"),
            Format::Wide => put!(self, "{:13} ", format!("{}_w", opcode_at(1))),
            _ => put!(self, "{opcode:13} "),
        }
        if let Some(index) = instruction.constant() {
            put!(self, "#{index}");
            if matches!(opcode.format(), Format::Interface | Format::Dynamic | Format::MultiArray) {
                put!(self, ",  {}", bytes[3]);
            }
            return comment!(self, "{}", self.constants.operand(index));
        }
        match instruction {
            Instruction::IntConstant(value) => put!(self, "{value}"),
            Instruction::Load { slot, .. } | Instruction::Store { slot, .. } | Instruction::Ret(slot) => {
                put!(self, "{slot}");
            }
            Instruction::Increment { slot, amount } => put!(self, "{slot}, {amount}"),
            Instruction::NewArray(primitive) => put!(self, " {}", primitive.name()),
            Instruction::Switch(switch) => self.switch(switch),
            branch => {
                for target in branch.targets() {
                    put!(self, "{}", target.cast_signed());
                }
            }
        }
        put!(self, "\n");
    }

    fn switch(&mut self, switch: Switch<'a>) {
        match (switch.low(), switch.cases().last()) {
            (Some(low), Some((high, _))) => put!(self, "{{ // {low} to {high}\n"),
            _ => put!(self, "{{ // {}\n", switch.cases().len()),
        }
        self.out.depth += SWITCH_DEPTH;
        for (key, target) in switch.cases() {
            put!(self, "{key:12}: {}\n", target.cast_signed());
        }
        put!(self, "{:>12}: {}\n}}", "default", switch.default_target().cast_signed());
        self.out.depth -= SWITCH_DEPTH;
    }

    pub(super) fn stack_map(&mut self, frames: Vec<StackMapFrame<'a>>) {
        put!(self, "StackMapTable: number_of_entries = {}\n", frames.len());
        self.rows(frames, |p, StackMapFrame { frame_type, offset_delta, change }| {
            put!(p, "frame_type = {frame_type} /* {} */\n", frame_name(frame_type));
            if frame_type > 127 {
                put!(p, "  offset_delta = {offset_delta}\n");
            }
            match change {
                FrameChange::Same | FrameChange::Chop(_) => {}
                FrameChange::SameWithStack(item) => p.frame_types("stack", [item]),
                FrameChange::Append(locals) => p.frame_types("locals", locals),
                FrameChange::Full { locals, stack } => {
                    p.frame_types("locals", locals);
                    p.frame_types("stack", stack);
                }
            }
        });
    }

    pub(super) fn frame_types(&mut self, name: &str, types: impl IntoIterator<Item = VerificationType>) {
        let mut types = types.into_iter().peekable();
        let space = if types.peek().is_some() { " " } else { "" };
        put!(self, "  {name} = [{space}");
        self.joined(types, ", ", |p, item| match item {
            VerificationType::Top => put!(p, "top"),
            VerificationType::Integer => put!(p, "int"),
            VerificationType::Float => put!(p, "float"),
            VerificationType::Double => put!(p, "double"),
            VerificationType::Long => put!(p, "long"),
            VerificationType::Null => put!(p, "null"),
            VerificationType::UninitializedThis => put!(p, "this"),
            VerificationType::Object(index) => put!(p, "{}", p.constants.operand(index)),
            VerificationType::Uninitialized(offset) => put!(p, "uninitialized {offset}"),
        });
        put!(self, "{space}]\n");
    }
}

/// The name of a way to encode a frame.
pub(crate) fn frame_name(frame_type: u8) -> &'static str {
    match frame_type {
        0..=63 => "same",
        64..=127 => "same_locals_1_stack_item",
        128..=246 => "reserved",
        247 => "same_locals_1_stack_item_frame_extended",
        248..=250 => "chop",
        251 => "same_frame_extended",
        252..=254 => "append",
        255 => "full_frame",
    }
}
