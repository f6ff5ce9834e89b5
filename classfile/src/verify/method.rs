//! The state of one method's verification, and what checking and inference both do with it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::VerifyError;
use super::constraints::Marks;
use super::context::{Context, Mode};
use super::error::{Checked, Stop};
use super::former::Former;
use super::frame::Frame;
use super::types::{Name, Type};
use crate::attribute::Code;
use crate::bytecode::Instruction;
use crate::{Error, Method, MethodFlags};

const MAX_KEPT_SLOTS: usize = 1 << 24;
/// Room for so many saves most frames from growing.
const USUAL_SLOTS: usize = 8;

pub(super) struct Body<'c, 'a> {
    pub context: &'c mut Context<'a>,
    pub method: Method<'a>,
    pub code: Code<'a>,
    /// The instruction being looked at.
    pub pc: u32,
    pub frame: Frame,
    pub result: Option<Type>,
    /// What is known of each offset in the code, and of its end.
    pub marks: Vec<Marks>,
    pub handlers: Vec<Handler>,
    /// Whether the handlers that cover `pc` have already been shown the locals as they are now.
    pub handlers_are_current: bool,
    /// Whether the instruction at `pc` calls a constructor on `this`, which counts only once it returns.
    pub constructs_this: bool,
    pub deepest: usize,
    /// The frame before each instruction, if they are wanted.
    pub record: Option<BTreeMap<u32, Frame>>,
    /// The frames that the code had before it was transformed.
    pub former: Former<'c>,
    kept_slots: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub caught: Type,
}

impl<'c, 'a> Body<'c, 'a> {
    /// Starts on a method, if it has code.
    pub fn new(context: &'c mut Context<'a>, method: Method<'a>) -> Checked<Option<Self>> {
        Ok(method.code()?.map(|code| Self {
            context,
            method,
            code,
            pc: 0,
            frame: Frame::default(),
            result: None,
            marks: Vec::new(),
            handlers: Vec::new(),
            handlers_are_current: false,
            constructs_this: false,
            deepest: 0,
            record: None,
            former: Former::default(),
            kept_slots: 0,
        }))
    }

    pub fn verify(&mut self) -> Checked {
        let outcome = self.enter().and_then(|()| match self.context.mode {
            Mode::Check => self.check(),
            _ => self.infer().map(drop),
        });
        outcome.map_err(|stop| self.locate(stop))
    }

    /// Checks the static constraints, and sets up the frame that the method starts with.
    pub fn enter(&mut self) -> Checked {
        let signature = self.context.signature(self.method.descriptor_index())?;
        let is_unconstructed = self.method.name()? == "<init>" && self.context.this != Name::OBJECT;
        let receiver = if is_unconstructed { Type::UninitializedThis } else { self.context.this_type() };
        let receiver = (!self.method.effective_flags().contains(MethodFlags::STATIC)).then_some(receiver);
        let mut locals = Vec::with_capacity(signature.slots + USUAL_SLOTS);
        for value in receiver.iter().chain(&signature.parameters) {
            locals.extend(value.slots());
        }
        self.frame = Frame { locals: Rc::new(locals), stack: Vec::with_capacity(USUAL_SLOTS), is_unconstructed };
        self.result = signature.result;
        self.static_constraints()?;
        self.pc = 0;
        Ok(())
    }

    /// Runs one instruction on the frame, and shows each handler that covers it what it may start with.
    pub fn run(
        &mut self,
        instruction: Instruction<'_>,
        mut reach_handler: impl FnMut(&mut Self, Handler) -> Checked,
    ) -> Checked {
        self.record_frame()?;
        if self.marks[self.pc as usize].contains(Marks::TRY_START) {
            self.handlers_are_current = false;
        }
        self.show_handlers(&mut reach_handler)?;
        self.execute(instruction)?;
        // A store cannot fail once it has happened, but a constructor can.
        if matches!(instruction, Instruction::Invoke { .. }) {
            self.show_handlers(&mut reach_handler)?;
            if std::mem::take(&mut self.constructs_this) {
                self.frame.is_unconstructed = false;
            }
        }
        Ok(())
    }

    #[inline]
    fn show_handlers(&mut self, reach_handler: &mut impl FnMut(&mut Self, Handler) -> Checked) -> Checked {
        if !std::mem::replace(&mut self.handlers_are_current, true) {
            self.context.spend(self.handlers.len())?;
            for position in 0..self.handlers.len() {
                let handler = self.handlers[position];
                if (handler.start..handler.end).contains(&self.pc) {
                    reach_handler(self, handler)?;
                }
            }
        }
        Ok(())
    }

    /// Continues from another frame.
    pub fn adopt(&mut self, frame: &Frame) -> Checked {
        self.frame.locals = frame.locals.clone();
        self.frame.stack.clone_from(&frame.stack);
        self.frame.is_unconstructed = frame.is_unconstructed;
        self.handlers_are_current = false;
        self.context.spend(frame.stack.len())?;
        self.note_depth()
    }

    /// Accounts for slots that stay in memory until the method is done.
    pub fn keep(&mut self, slots: usize) -> Checked {
        self.kept_slots += slots;
        require!(self.kept_slots <= MAX_KEPT_SLOTS, "Method is too complex to verify: its frames take too much memory");
        self.context.spend(slots)
    }

    #[inline]
    fn record_frame(&mut self) -> Checked {
        let Some(record) = &mut self.record else { return Ok(()) };
        let before = record.range(..self.pc).next_back();
        let is_shared = before.is_some_and(|(_, frame)| Rc::ptr_eq(&frame.locals, &self.frame.locals));
        let slots = if is_shared { self.frame.stack.len() } else { self.frame.size() };
        record.insert(self.pc, self.frame.clone());
        self.keep(slots)
    }

    /// A fault that HotSpot finds while verifying, but reports as `ClassFormatError`.
    #[cold]
    pub fn malformed(&self, message: String) -> Stop {
        Error::illegal(self.method.offset(), message).into()
    }

    /// Adds to an error where it happened.
    pub fn locate(&self, mut stop: Stop) -> Stop {
        if let VerifyError::Code(error) = &mut *stop.0 {
            let (name, descriptor) = (self.method.name(), self.method.descriptor());
            error.class = self.context.names.text(self.context.this).to_string();
            error.method = format!("{}{}", name.unwrap_or_default(), descriptor.unwrap_or_default());
            error.offset = self.pc;
            error.opcode = self.code.bytecode.opcode_at(self.pc);
        }
        stop
    }
}
