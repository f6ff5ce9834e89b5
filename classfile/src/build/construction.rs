//! Which parts of a constructor run before it has called `super(…)` or `this(…)`, and which after.
//!
//! That call looks like any other of a constructor. But on each path, every other one follows a `new` of its own.

use std::ops::Range;

use super::PoolBuilder;
use super::body::Body;
use super::output::Written;
use crate::bytecode::{Bytecode, Instruction, InvokeKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Unconstructed,
    Constructed,
}

/// The ranges of the code by their stages. The call itself is in none, and neither is dead code.
pub(super) fn stages(body: &Body<'_>, pool: &PoolBuilder) -> Written<Vec<(Range<u32>, Stage)>> {
    let code = Bytecode::new(&body.code);
    let mut is_seen = vec![false; body.code.len()];
    let mut found = Vec::new();
    // Each offset has the number of new objects that await their constructors there, or `None` once `this` is constructed.
    let mut pending = vec![(0, Some(0_u32))];
    while let Some((pc, waiting)) = pending.pop() {
        if is_seen.get_mut(pc as usize).is_none_or(|is_seen| std::mem::replace(is_seen, true)) {
            continue;
        }
        let (instruction, length) = code.decode_at(pc)?;
        let after = match instruction {
            Instruction::New(_) => waiting.map(|count| count + 1),
            Instruction::Invoke { kind: InvokeKind::Special, index }
                if pool.member_ref(index).is_some_and(|callee| callee.name == "<init>") =>
            {
                waiting.and_then(|count| count.checked_sub(1))
            }
            _ => waiting,
        };
        match (waiting, after) {
            (None, _) => found.push((pc..pc + length, Stage::Constructed)),
            (Some(_), Some(_)) => found.push((pc..pc + length, Stage::Unconstructed)),
            (Some(_), None) => {}
        }
        pending.extend(body.handlers.iter().filter(|row| row.start == pc).map(|row| (row.handler, waiting)));
        pending.extend(instruction.targets().map(|target| (target, after)));
        if instruction.falls_through() || matches!(instruction, Instruction::Jsr(_)) {
            pending.push((pc + length, after));
        }
    }
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(next, next_stage), (range, stage)| {
        let continues = range.end == next.start && stage == next_stage;
        if continues {
            range.end = next.end;
        }
        continues
    });
    Ok(found)
}
