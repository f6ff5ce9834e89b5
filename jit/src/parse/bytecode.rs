//! A copy of a method's instructions, and the locals that are live at each.
//!
//! Liveness runs backwards, so it does without the runtime's dataflow solver, which runs forwards.

use std::ops::Range;

use classfile::attribute::ExceptionHandler;
use classfile::bytecode::{self, Instruction};
use runtime::bytecode::LocalKinds;
use runtime::tools::is_debugging;
use runtime::{Kind, MethodId};

/// The liveness table may have this many words. A larger method stays interpreted.
const MAX_LIVENESS_WORDS: usize = 1 << 18;

pub struct Bytecode {
    bytes: Box<[u8]>,
    steps: Vec<Step>,
    /// The offsets that the instructions may jump to.
    targets: Vec<u32>,
    pub enters_monitors: bool,
    pub handlers: Vec<ExceptionHandler>,
    pub max_locals: usize,
    pub max_stack: usize,
    /// The index of the instruction at each offset.
    indices: Vec<u16>,
    /// For each instruction, the set of locals that may be read before they are next written.
    live: Vec<u64>,
    words: usize,
    /// Only under a debugger.
    kinds: Option<LocalKinds>,
}

/// What the analyses keep asking of one instruction.
struct Step {
    pc: u32,
    local: LocalUse,
    falls_through: bool,
    /// Its part of [`Bytecode::targets`].
    targets: Range<u32>,
}

#[derive(Clone, Copy)]
enum LocalUse {
    None,
    Reads(u16),
    Increments(u16),
    Overwrites(u16),
}

impl LocalUse {
    fn of(instruction: Instruction) -> LocalUse {
        match instruction {
            Instruction::Load { slot, .. } => LocalUse::Reads(slot),
            Instruction::Increment { slot, .. } => LocalUse::Increments(slot),
            Instruction::Store { slot, .. } => LocalUse::Overwrites(slot),
            _ => LocalUse::None,
        }
    }
}

impl Bytecode {
    /// The error says why the method cannot be compiled.
    pub fn new(method: MethodId) -> Result<Bytecode, &'static str> {
        let code = method.code().ok_or("it has no code")?;
        let mut steps = Vec::new();
        let mut targets = Vec::new();
        let mut enters_monitors = false;
        for decoded in code.bytecode.instructions() {
            let (pc, instruction) = decoded.or(Err("its code is malformed"))?;
            let first_target = targets.len() as u32;
            match instruction {
                Instruction::Jsr(_) | Instruction::Ret(_) => return Err("it uses jsr"),
                Instruction::If { .. } | Instruction::Goto(_) | Instruction::Switch(_) => {
                    targets.extend(instruction.targets())
                }
                Instruction::MonitorEnter => enters_monitors = true,
                _ => {}
            }
            let local = LocalUse::of(instruction);
            let falls_through = instruction.falls_through();
            steps.push(Step { pc, local, falls_through, targets: first_target..targets.len() as u32 });
        }
        let max_locals = usize::from(code.max_locals);
        let max_stack = usize::from(code.max_stack);
        let words = max_locals.div_ceil(64);
        let handlers = code.handlers().collect::<Vec<_>>();
        if steps.len() * (words + handlers.len() / 16) > MAX_LIVENESS_WORDS {
            return Err("it is too large");
        }
        let mut indices = vec![0; code.bytecode.as_bytes().len()];
        for (index, step) in steps.iter().enumerate() {
            indices[step.pc as usize] = index as u16;
        }
        let bytes = code.bytecode.as_bytes().into();
        let live = vec![0; steps.len() * words];
        let mut bytecode = Bytecode {
            bytes,
            steps,
            targets,
            enters_monitors,
            handlers,
            max_locals,
            max_stack,
            indices,
            live,
            words,
            kinds: None,
        };
        if is_debugging() {
            bytecode.keep_all_locals(method).ok_or("its locals cannot be followed")?;
        } else {
            while bytecode.propagate_liveness() {}
        }
        Ok(bytecode)
    }

    pub fn instruction_count(&self) -> usize {
        self.steps.len()
    }

    pub fn instruction(&self, index: usize) -> Instruction<'_> {
        bytecode::Bytecode::new(&self.bytes).decode_at(self.pc_of(index)).expect("it has been decoded before").0
    }

    /// Whether the instruction may go anywhere but to the next one, exceptions aside.
    pub fn ends_block(&self, index: usize) -> bool {
        !self.steps[index].falls_through || !self.steps[index].targets.is_empty()
    }

    /// The local that the instruction changes.
    pub fn assigned_local(&self, index: usize) -> Option<usize> {
        match self.steps[index].local {
            LocalUse::Increments(slot) | LocalUse::Overwrites(slot) => Some(slot.into()),
            LocalUse::None | LocalUse::Reads(_) => None,
        }
    }

    pub fn pc_of(&self, index: usize) -> u32 {
        self.steps[index].pc
    }

    pub fn index_of(&self, pc: u32) -> usize {
        self.indices[pc as usize].into()
    }

    /// In the order in which they are tried.
    pub fn handlers_at(&self, pc: u32) -> impl Iterator<Item = &ExceptionHandler> {
        self.handlers.iter().filter(move |handler| (handler.start..handler.end).contains(&pc))
    }

    /// The instructions that may run next, handlers aside.
    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let step = &self.steps[index];
        let next = (step.falls_through && index + 1 < self.steps.len()).then_some(index + 1);
        let targets = &self.targets[step.targets.start as usize..step.targets.end as usize];
        targets.iter().map(|&target| self.index_of(target)).chain(next)
    }

    pub fn catchers(&self, index: usize) -> impl Iterator<Item = usize> {
        self.handlers_at(self.pc_of(index)).map(|handler| self.index_of(handler.handler))
    }

    pub fn is_live(&self, index: usize, local: usize) -> bool {
        self.live[index * self.words + local / 64] >> (local % 64) & 1 != 0
    }

    /// A debugger may read any local that has a value.
    fn keep_all_locals(&mut self, method: MethodId) -> Option<()> {
        let kinds = LocalKinds::of(method)?;
        for (index, step) in self.steps.iter().enumerate() {
            for (local, _) in
                kinds.before(step.pc).iter().flatten().enumerate().filter(|(_, kind)| **kind != Kind::Void)
            {
                self.live[index * self.words + local / 64] |= 1 << (local % 64);
            }
        }
        self.kinds = Some(kinds);
        Some(())
    }

    /// Goes backwards over the code once, and says whether anything changed.
    fn propagate_liveness(&mut self) -> bool {
        let mut changed = false;
        let mut set = vec![0; self.words];
        let row = |index: usize, words: usize| -> Range<usize> { index * words..(index + 1) * words };
        for index in (0..self.steps.len()).rev() {
            let include = |set: &mut [u64], other| {
                for (word, theirs) in set.iter_mut().zip(&self.live[row(other, self.words)]) {
                    *word |= theirs;
                }
            };
            set.fill(0);
            for next in self.successors(index) {
                include(&mut set, next);
            }
            match self.steps[index].local {
                LocalUse::Overwrites(slot) => set[usize::from(slot / 64)] &= !(1 << (slot % 64)),
                LocalUse::Reads(slot) | LocalUse::Increments(slot) => set[usize::from(slot / 64)] |= 1 << (slot % 64),
                LocalUse::None => {}
            }
            for handler in self.catchers(index) {
                include(&mut set, handler);
            }
            let stored = &mut self.live[row(index, self.words)];
            changed |= *stored != set[..];
            stored.copy_from_slice(&set);
        }
        changed
    }

    /// The kind of a local that is live at `start`, as the next instruction to read it has it.
    pub fn kind_of_local(&self, start: usize, local: usize) -> Kind {
        if let Some(kinds) = self.kinds.as_ref().and_then(|kinds| kinds.before(self.pc_of(start))) {
            return kinds[local];
        }
        let mut pending = vec![start];
        let mut seen = vec![false; self.steps.len()];
        while let Some(index) = pending.pop() {
            if !self.is_live(index, local) || std::mem::replace(&mut seen[index], true) {
                continue;
            }
            match self.instruction(index) {
                Instruction::Load { kind, slot } if usize::from(slot) == local => return kind.into(),
                Instruction::Increment { slot, .. } if usize::from(slot) == local => return Kind::Int,
                Instruction::Store { slot, .. } if usize::from(slot) == local => {}
                _ => pending.extend(self.successors(index)),
            }
            pending.extend(self.catchers(index));
        }
        unreachable!("something reads a live local")
    }
}
