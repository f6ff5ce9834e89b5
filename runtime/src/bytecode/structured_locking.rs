//! Telling whether a method leaves every monitor that it enters (JVMS §2.11.10).
//!
//! A lock word names its owner by the id of a thread's record, and records are reused. So a thread must hold no monitor
//! when it ends, yet listing each one that it takes would slow every `synchronized` block. Instead, a method is *proven*
//! to leave its monitors, as what compilers make of such a block does:
//!
//! ```text
//! dup; astore N; monitorenter;  …the block…  aload N; monitorexit
//! any exception:  astore M; aload N; monitorexit; aload M; athrow
//! ```
//!
//! The proof follows every path with the stack of the locals whose objects are locked. No path may assign one of those,
//! unlock another than the latest, or leave the method with any. Only the monitors of other methods
//! [are listed](crate::threads::monitor::enter_unstructured).

use std::sync::atomic::Ordering::Relaxed;

use classfile::attribute::Code;
use classfile::bytecode::{Instruction, StackOp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Method;

/// The locals that hold locked objects, innermost last.
type Locks = smallvec::SmallVec<[u16; 4]>;

/// Deeper nesting is not worth a proof, whose cost would grow with the square of it.
const MAX_DEPTH: usize = 32;

/// What a method's record says of its locking.
const UNKNOWN: u8 = 0;
const NO_LOCKS: u8 = 1;
const PROVEN: u8 = 2;
const UNPROVEN: u8 = 3;

/// What the proof has found: for each instruction, the locals that hold the locked objects.
#[derive(Default)]
pub struct LockedLocals(FxHashMap<u32, Locks>);

impl LockedLocals {
    /// Before the instruction at `pc`, the latest first.
    pub fn at(&self, pc: u32) -> impl Iterator<Item = usize> {
        self.0.get(&pc).into_iter().flatten().rev().map(|&local| local.into())
    }
}

impl Method {
    /// It is worked out afresh, and is empty unless the method [has structured locks](Method::has_structured_locks).
    pub fn locked_locals(&self) -> LockedLocals {
        self.code().and_then(|code| prove(&code)).unwrap_or_default()
    }

    /// Whether the method is certain to leave each monitor that its own `monitorenter` instructions have entered.
    #[inline]
    pub fn has_structured_locks(&self) -> bool {
        self.locking() != UNPROVEN
    }

    /// Whether [`Method::locked_locals`] has any.
    #[inline]
    pub fn has_locked_locals(&self) -> bool {
        self.locking() == PROVEN
    }

    #[inline]
    fn locking(&self) -> u8 {
        if self.structured_locks.load(Relaxed) == UNKNOWN {
            let verdict = match self.code().and_then(|code| prove(&code)) {
                None => UNPROVEN,
                Some(locals) if locals.0.is_empty() => NO_LOCKS,
                Some(_) => PROVEN,
            };
            self.structured_locks.store(verdict, Relaxed);
        }
        self.structured_locks.load(Relaxed)
    }
}

fn prove(code: &Code) -> Option<LockedLocals> {
    let instructions: Vec<(u32, Instruction)> = code.bytecode.instructions().collect::<Result<_, _>>().ok()?;
    let is_locking = |(_, instruction): &(u32, Instruction)| {
        matches!(instruction, Instruction::MonitorEnter | Instruction::MonitorExit)
    };
    if !instructions.iter().any(is_locking) {
        return Some(LockedLocals::default());
    }
    let handlers: Vec<_> = code.handlers().collect();
    let mut targets: FxHashSet<u32> = instructions.iter().flat_map(|(_, instruction)| instruction.targets()).collect();
    targets.extend(handlers.iter().map(|row| row.handler));

    let mut seen = FxHashMap::<u32, Locks>::default();
    let mut pending = vec![(0, Locks::new())];
    while let Some((pc, mut locks)) = pending.pop() {
        if let Some(earlier) = seen.get(&pc) {
            require(*earlier == locks)?;
            continue;
        }
        seen.insert(pc, locks.clone());
        let index = instructions.binary_search_by_key(&pc, |&(pc, _)| pc).ok()?;
        let instruction = instructions[index].1;
        if may_throw(instruction) {
            let mut is_caught = false;
            for row in handlers.iter().filter(|row| (row.start..row.end).contains(&pc)) {
                pending.push((row.handler, locks.clone()));
                is_caught = row.catch_type == 0;
                if is_caught {
                    break;
                }
            }
            require(is_caught || locks.is_empty())?;
        }
        match instruction {
            Instruction::MonitorEnter if locks.len() == MAX_DEPTH => return None,
            Instruction::MonitorEnter => locks.push(operand_local(&instructions[..=index], &targets)?),
            Instruction::MonitorExit => require(locks.pop()? == operand_local(&instructions[..=index], &targets)?)?,
            Instruction::Store { slot, kind } => {
                let width = crate::Kind::from(kind).slots();
                require(!locks.iter().any(|&local| local >= slot && local - slot < width))?;
            }
            Instruction::Return(_) => require(locks.is_empty())?,
            Instruction::Jsr(_) | Instruction::Ret(_) => return None,
            _ => {}
        }
        pending.extend(instruction.targets().map(|target| (target, locks.clone())));
        if !matches!(
            instruction,
            Instruction::Goto(_) | Instruction::Switch(_) | Instruction::Return(_) | Instruction::Throw
        ) {
            pending.push((instructions.get(index + 1)?.0, locks));
        }
    }
    Some(LockedLocals(seen))
}

fn require(condition: bool) -> Option<()> {
    if condition { Some(()) } else { None }
}

/// The local that holds the operand of the last of `instructions`, if the ones just before it make that plain.
fn operand_local(instructions: &[(u32, Instruction)], targets: &FxHashSet<u32>) -> Option<u16> {
    match *instructions {
        [.., (_, Instruction::Load { slot, .. }), (pc, _)] if !targets.contains(&pc) => Some(slot),
        [.., (_, Instruction::Stack(StackOp::Dup)), (store_pc, Instruction::Store { slot, .. }), (pc, _)]
            if !targets.contains(&store_pc) && !targets.contains(&pc) =>
        {
            Some(slot)
        }
        _ => None,
    }
}

/// Compilers may leave these outside the handler's range. A `monitorexit` that matches its entry cannot fail.
fn may_throw(instruction: Instruction) -> bool {
    use Instruction::*;
    !matches!(instruction, Nop | Null | IntConstant(_) | Load { .. } | Store { .. } | Stack(_) | MonitorExit)
}
