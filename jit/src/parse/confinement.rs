//! Whether a method lets one of its arguments escape. It reads every path of the bytecode, and believes no profile.

use classfile::bytecode::{FieldOp, Instruction};
use runtime::linking::{self, Call};
use runtime::{Body, ClassId, MethodId, Thread};
use rustc_hash::FxHashSet;

use super::bytecode::Bytecode;

/// How many instructions are looked at for one object, in all the methods that get it.
const PATIENCE: usize = 2000;

/// The places that may hold the object, a bit for each slot.
#[derive(Clone, Copy, PartialEq)]
struct Holders {
    locals: u64,
    /// The top is the lowest bit.
    stack: u64,
}

/// Follows one object, whose class is known, through the methods that it is given to.
pub struct Confinement<'a> {
    thread: &'a Thread,
    class: ClassId,
    /// Each method with its locals that start with the object. A recursive call adds nothing to learn.
    seen: FxHashSet<(MethodId, u64)>,
    patience: usize,
}

impl<'a> Confinement<'a> {
    pub fn new(thread: &'a Thread, class: ClassId) -> Confinement<'a> {
        Confinement { thread, class, seen: FxHashSet::default(), patience: PATIENCE }
    }

    /// `Some` if `method`, with the object in the set `locals`, never stores, returns, throws, locks or hashes it.
    pub fn holds_in(&mut self, method: MethodId, locals: u64) -> Option<()> {
        if method.body() != Body::Bytecode {
            let is = |class: &str, name: &str| method.class.name() == class && method.name() == name;
            return (is("java/lang/System", "arraycopy") || is("java/lang/Object", "getClass")).then_some(());
        }
        let locks_it = method.is_synchronized() && !method.is_static() && locals & 1 != 0;
        (!locks_it && !method.is_watched()).then_some(())?;
        if !self.seen.insert((method, locals)) {
            return Some(());
        }
        let code = Bytecode::new(method).ok().filter(|code| code.max_locals.max(code.max_stack) < 64)?;
        let mut before = vec![None::<Holders>; code.instruction_count()];
        let mut pending = vec![(0, Holders { locals, stack: 0 })];
        while let Some((index, arriving)) = pending.pop() {
            let old = before[index].unwrap_or(arriving);
            let holders = Holders { locals: old.locals | arriving.locals, stack: old.stack | arriving.stack };
            if before[index].replace(holders) == Some(holders) || holders.locals | holders.stack == 0 {
                continue;
            }
            self.patience = self.patience.checked_sub(1)?;
            let after = self.step(method, code.instruction(index), holders)?;
            pending.extend(code.successors(index).map(|next| (next, after)));
            pending.extend(code.catchers(index).map(|handler| (handler, Holders { stack: 0, ..holders })));
        }
        Some(())
    }

    fn step(&mut self, method: MethodId, instruction: Instruction, before: Holders) -> Option<Holders> {
        let Holders { mut locals, stack } = before;
        let effect = runtime::bytecode::effect(method.class.file()?.pool(), instruction)?;
        let (popped, pushed) = (effect.popped, effect.pushed.slots());
        let (taken, mut after) = (stack & !(u64::MAX << popped), stack >> popped << pushed);
        match instruction {
            Instruction::Load { slot, .. } => after |= locals >> slot & 1,
            Instruction::Store { slot, .. } => locals = locals & !(!(u64::MAX << popped) << slot) | taken << slot,
            Instruction::Stack(op) => {
                let (count, order) = op.effect();
                after = order.iter().fold(stack >> count, |bits, source| bits << 1 | stack >> (count - 1 - source) & 1);
            }
            Instruction::Return(Some(_)) if stack & 1 != 0 => return None,
            _ if taken == 0 => {}
            Instruction::ArrayLoad(_) | Instruction::ArrayLength | Instruction::InstanceOf(_) => {}
            Instruction::If { .. } | Instruction::Field { op: FieldOp::GetField, .. } => {}
            Instruction::ArrayStore(_) | Instruction::Field { op: FieldOp::PutField, .. } if taken & 1 == 0 => {}
            Instruction::Invoke { kind, index } => {
                let arguments = taken.reverse_bits() >> (64 - popped);
                let callee = match linking::resolve_call(self.thread, method.class, index, kind).ok()? {
                    Call::Static(callee) | Call::Direct(callee) | Call::FromInterface(callee) => callee,
                    Call::Virtual(callee) if callee.is_statically_bound() => callee,
                    // Only when the object is the receiver does it matter what runs.
                    Call::Virtual(callee) | Call::Interface { method: callee, .. } if arguments == 1 => {
                        self.class.is_subtype_of(callee.class).then_some(())?;
                        linking::select(self.thread, self.class, callee).ok()?
                    }
                    _ => return None,
                };
                self.holds_in(callee, arguments)?;
            }
            _ => return None,
        }
        Some(Holders { locals, stack: after })
    }
}
