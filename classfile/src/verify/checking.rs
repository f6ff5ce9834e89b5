//! Verification by type checking (JVMS §4.10.1): one pass, with the frames of the `StackMapTable` taken as given.

use std::fmt;
use std::rc::Rc;

use super::error::{Checked, Stop};
use super::frame::Frame;
use super::method::Body;
use super::types::Type;
use crate::Table;
use crate::attribute::{FrameChange, VerificationType};
use crate::bytecode::Opcode;

const BAD_TABLE: &str = "StackMapTable format error";

/// The stored frames and their offsets, which ascend.
type StackMap = Vec<(u32, Frame)>;

impl Body<'_, '_> {
    pub fn check(&mut self) -> Checked {
        let map = self.stack_map()?;
        let mut upcoming = map.iter().peekable();
        let mut is_reached = true;
        for (pc, instruction) in self.code.bytecode.instructions().flatten() {
            self.pc = pc;
            if let Some((_, stored)) = upcoming.next_if(|(offset, _)| *offset == pc) {
                if is_reached {
                    self.fit_frame(stored, None, format_args!("Instruction type does not match stack map"))?;
                }
                self.adopt(stored)?;
            } else {
                require!(is_reached, "Expecting a stack map frame");
            }
            self.run(instruction, |body, handler| {
                let target = handler.target;
                let reason = format_args!("Stack map does not match the one at exception handler {target}");
                body.fit_frame(stored_at(&map, target, "exception handler")?, Some(handler.caught), reason)
            })?;
            for target in instruction.targets() {
                let reason = format_args!("Inconsistent stackmap frames at branch target {target}");
                self.fit_frame(stored_at(&map, target, "branch target")?, None, reason)?;
            }
            is_reached = instruction.falls_through();
        }
        require!(!is_reached, "Control flow falls through code end");
        Ok(())
    }

    /// Checks that the current frame fits a stored one, with only `caught` on its stack if there is that.
    fn fit_frame(&mut self, stored: &Frame, caught: Option<Type>, reason: fmt::Arguments<'_>) -> Checked {
        let context = &mut *self.context;
        let frame = &self.frame;
        let stack = if caught.is_some() { caught.as_slice() } else { &frame.stack };
        let depth = stack.len();
        let stored_depth = stored.stack.len();
        require!(depth == stored_depth, "{reason}: the stack has {depth} slots, not {stored_depth}");
        let locals = if Rc::ptr_eq(&frame.locals, &stored.locals) { &[] } else { &stored.locals[..] };
        context.spend(1 + locals.len() + depth)?;
        for (slot, &expected) in locals.iter().enumerate() {
            if !context.fits(frame.local(slot), expected)? {
                return Err(context.mismatch(format_args!("{reason}, in local {slot}"), expected, frame.local(slot)));
            }
        }
        for (slot, (&found, &expected)) in stack.iter().zip(&stored.stack).enumerate() {
            if !context.fits(found, expected)? {
                return Err(context.mismatch(format_args!("{reason}, in stack slot {slot}"), expected, found));
            }
        }
        require!(stored.is_unconstructed || !frame.is_unconstructed, "{reason}: this is not yet constructed");
        Ok(())
    }

    fn bad_table(&mut self, fault: impl fmt::Display) -> Stop {
        self.context.has_unreadable_table = true;
        self.malformed(format!("{BAD_TABLE}: {fault}"))
    }

    fn stack_map(&mut self) -> Checked<StackMap> {
        let mut map = StackMap::new();
        let attributes = self.code.attributes();
        if attributes.get("StackMapTable").is_none_or(|table| table.bytes().is_empty()) {
            return Ok(map);
        }
        let frames = attributes.stack_map_table().map_err(|error| self.bad_table(error.kind()))?;
        for stored in frames.into_iter().flatten() {
            let stored = stored.map_err(|error| self.bad_table(error.kind()))?;
            let (next_offset, before) = map.last().map_or((0, &self.frame), |(offset, frame)| (offset + 1, frame));
            let frame = Frame { locals: before.locals.clone(), stack: Vec::new(), ..*before };
            let frame = self.apply(stored.change, frame)?;
            let offset = next_offset + u32::from(stored.offset_delta);
            require!(self.is_instruction(offset), "StackMapTable error: bad offset {offset}");
            map.push((offset, frame));
        }
        Ok(map)
    }

    /// The frame that a change makes of the locals of the one before.
    fn apply(&mut self, change: FrameChange<'_>, mut frame: Frame) -> Checked<Frame> {
        let changes_locals = !matches!(change, FrameChange::Same | FrameChange::SameWithStack(_));
        match change {
            FrameChange::Same => {}
            FrameChange::SameWithStack(value) => frame.stack.extend(self.stored_type(value)?.slots()),
            FrameChange::Chop(count) => {
                let locals = Rc::make_mut(&mut frame.locals);
                for _ in 0..count {
                    if locals.pop().ok_or_else(|| self.bad_table("bad chop"))? == Type::Half {
                        locals.pop();
                    }
                }
                frame.is_unconstructed = false;
            }
            FrameChange::Append(more) => self.append(more, Rc::make_mut(&mut frame.locals))?,
            FrameChange::Full { locals, stack } => {
                frame = Frame::default();
                self.append(locals, Rc::make_mut(&mut frame.locals))?;
                self.append(stack, &mut frame.stack)?;
            }
        }
        if frame.locals.len() > self.code.max_locals.into() || frame.stack.len() > self.code.max_stack.into() {
            // The table can be read, so version 50 still gets its second chance: a tool may have left it stale.
            return Err(self.malformed(format!("{BAD_TABLE}: bad type array size")));
        }
        let locals = if changes_locals { &frame.locals[..] } else { &[] };
        self.keep(locals.len() + frame.stack.len())?;
        frame.is_unconstructed |= locals.contains(&Type::UninitializedThis);
        Ok(frame)
    }

    fn append(&mut self, types: Table<'_, VerificationType>, slots: &mut Vec<Type>) -> Checked {
        for stored in types {
            slots.extend(self.stored_type(stored)?.slots());
        }
        Ok(())
    }

    fn stored_type(&mut self, stored: VerificationType) -> Checked<Type> {
        Ok(match stored {
            VerificationType::Top => Type::Top,
            VerificationType::Integer => Type::Int,
            VerificationType::Float => Type::Float,
            VerificationType::Double => Type::Double,
            VerificationType::Long => Type::Long,
            VerificationType::Null => Type::Null,
            VerificationType::UninitializedThis => Type::UninitializedThis,
            VerificationType::Object(index) => {
                self.context.class_type(index).map_err(|_| self.bad_table("bad class index"))?
            }
            VerificationType::Uninitialized(offset) => {
                let pc = u32::from(offset);
                if !self.is_instruction(pc) || self.code.bytecode.opcode_at(pc) != Some(Opcode::New) {
                    return Err(self.malformed(format!("{BAD_TABLE}: bad offset for Uninitialized")));
                }
                Type::Uninitialized(offset)
            }
        })
    }
}

fn stored_at<'m>(map: &'m StackMap, target: u32, what: &str) -> Checked<&'m Frame> {
    match map.binary_search_by_key(&target, |(offset, _)| *offset) {
        Ok(position) => Ok(&map[position].1),
        Err(_) => Err(Stop::refused(format_args!("Expecting a stackmap frame at {what} {target}"))),
    }
}
