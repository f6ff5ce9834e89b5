//! Whether a method *confines* one of its arguments: on no path stores, returns, throws, locks or hashes it, nor passes
//! it to a method that does. Such an object can stay in its caller's frame.
//!
//! A [dataflow analysis](dataflow) follows the slots that may hold the object. Given it in local 1:
//!
//! ```text
//! aload_1       locals {1}      stack {top}
//! astore_2      locals {1, 2}   stack {}
//! aload_2       locals {1, 2}   stack {top}
//! getfield x    locals {1, 2}   stack {}       confined so far, where `putstatic` would have let it escape
//! ```
//!
//! No guard backs the answer, so it reads every path and believes no profile. The sets only ever have too many slots,
//! and an instruction that is not known to be harmless lets the object escape.

use std::ops::ControlFlow;

use classfile::bytecode::{FieldOp, Instruction, InvokeKind, StackOp};
use runtime::bytecode::dataflow::{self, Analysis};
use runtime::linking::{self, Call};
use runtime::tools::{self, Needs};
use runtime::{Body, ClassId, MethodId, Thread};
use rustc_hash::FxHashSet;

/// How many instructions are looked at for one object, in all the methods that get it.
const BUDGET: usize = 2000;

/// Whether `method` confines an object of just this `class`, which it is given in `local`. If so, it gives the methods
/// whose code that rests on.
pub fn confines(thread: &Thread, method: MethodId, local: u32, class: ClassId) -> Option<Vec<MethodId>> {
    // An agent may change those while one of them has the object.
    if local >= SlotSet::CAPACITY || (tools::needs(Needs::REDEFINITION) && method.body() == Body::Bytecode) {
        return None;
    }
    let mut search = Search { thread, class, seen: FxHashSet::default(), budget: BUDGET };
    search.is_confined_in(method, SlotSet::only(local)).then(|| search.seen.into_iter().map(|(it, _)| it).collect())
}

/// Follows one object through the methods that it is given to.
struct Search<'a> {
    thread: &'a Thread,
    class: ClassId,
    /// Each method with its locals that start with the object. A recursive call adds nothing to learn.
    seen: FxHashSet<(MethodId, SlotSet)>,
    budget: usize,
}

impl Search<'_> {
    fn is_confined_in(&mut self, method: MethodId, locals: SlotSet) -> bool {
        if method.body() != Body::Bytecode {
            let is = |class: &str, name: &str| method.class.name() == class && method.name() == name;
            return is("java/lang/System", "arraycopy") || is("java/lang/Object", "getClass");
        }
        let locks_it = method.is_synchronized() && !method.is_static() && locals.contains(0);
        if locks_it || method.must_be_interpreted() {
            return false;
        }
        if !self.seen.insert((method, locals)) {
            return true;
        }
        let Some(code) = method.code() else { return false };
        if u32::from(code.max_locals.max(code.max_stack)) >= SlotSet::CAPACITY {
            return false;
        }
        let entry = Holders { locals, stack: SlotSet::EMPTY };
        dataflow::solve(&code, &mut InMethod { search: self, method }, entry).is_some()
    }
}

/// The slots of a frame that may hold the object.
#[derive(Clone, Copy, PartialEq)]
struct Holders {
    locals: SlotSet,
    /// Counted from the top.
    stack: SlotSet,
}

/// The analysis of one method, which gives up where the object escapes.
struct InMethod<'a, 'thread> {
    search: &'a mut Search<'thread>,
    method: MethodId,
}

const ESCAPES: ControlFlow<()> = ControlFlow::Break(());
const CONFINED: ControlFlow<()> = ControlFlow::Continue(());

impl Analysis for InMethod<'_, '_> {
    type State = Holders;

    fn step(&mut self, Holders { locals, stack }: &mut Holders, _: u32, instruction: Instruction) -> ControlFlow<()> {
        if matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)) {
            return ESCAPES;
        }
        if locals.is_empty() && stack.is_empty() {
            return CONFINED;
        }
        if self.search.budget == 0 {
            return ESCAPES;
        }
        self.search.budget -= 1;

        let Some(effect) = runtime::bytecode::effect(self.method.file().pool(), instruction) else { return ESCAPES };
        let popped = u32::from(effect.popped);
        let operands = stack.pop(popped);
        stack.push_clear(effect.pushed.slots().into());
        match instruction {
            Instruction::Load { slot, .. } if locals.contains(slot.into()) => stack.set(0, true),
            Instruction::Store { slot, .. } => {
                for half in 0..popped {
                    locals.set(u32::from(slot) + half, operands.contains(half));
                }
            }
            Instruction::Stack(op) => stack.shuffle(op),
            // Its effect leaves the result on the stack.
            Instruction::Return(Some(_)) if stack.contains(0) => return ESCAPES,
            _ if operands.is_empty() || self.is_harmless(instruction, operands, popped) => {}
            _ => return ESCAPES,
        }
        CONFINED
    }

    fn merge(&self, holders: &mut Holders, other: &Holders) -> bool {
        let before = *holders;
        *holders = Holders { locals: before.locals.union(other.locals), stack: before.stack.union(other.stack) };
        *holders != before
    }

    fn catch(&self, holders: &Holders) -> Holders {
        Holders { locals: holders.locals, stack: SlotSet::EMPTY }
    }
}

impl InMethod<'_, '_> {
    /// `operands` are those that may be the object, of the `popped` slots that the instruction takes.
    fn is_harmless(&mut self, instruction: Instruction, operands: SlotSet, popped: u32) -> bool {
        match instruction {
            Instruction::ArrayLoad(_) | Instruction::ArrayLength | Instruction::InstanceOf(_) => true,
            Instruction::If { .. } | Instruction::Field { op: FieldOp::GetField, .. } => true,
            // It may be stored into, but not stored.
            Instruction::ArrayStore(_) | Instruction::Field { op: FieldOp::PutField, .. } => !operands.contains(0),
            Instruction::Invoke { kind, index } => {
                // The deepest operand becomes the callee's first local.
                let arguments = operands.reversed(popped);
                self.callee(kind, index, arguments).is_some_and(|callee| self.search.is_confined_in(callee, arguments))
            }
            _ => false,
        }
    }

    /// The method that a call gives the object to, if there is no doubt.
    fn callee(&self, kind: InvokeKind, index: u16, arguments: SlotSet) -> Option<MethodId> {
        let Search { thread, class, .. } = *self.search;
        match linking::resolve_call(thread, self.method.version(), index, kind).ok()? {
            Call::Static(callee) | Call::Direct(callee) | Call::FromInterface(callee) => Some(callee),
            Call::Virtual(callee) if callee.is_statically_bound() => Some(callee),
            // The receiver alone may be the object, and only when it is does it matter what runs.
            Call::Virtual(callee) | Call::Interface { method: callee, .. }
                if arguments == SlotSet::only(0) && class.is_subtype_of(callee.class) =>
            {
                linking::select(thread, class, callee).ok()
            }
            _ => None,
        }
    }
}

/// Some of a frame's locals, or of its operand slots, whose top is then slot 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct SlotSet(u64);

impl SlotSet {
    const EMPTY: SlotSet = SlotSet(0);
    const CAPACITY: u32 = u64::BITS;

    fn only(slot: u32) -> SlotSet {
        SlotSet(1 << slot)
    }

    fn is_empty(self) -> bool {
        self == SlotSet::EMPTY
    }

    fn contains(self, slot: u32) -> bool {
        self.0 & 1 << slot != 0
    }

    fn set(&mut self, slot: u32, is_member: bool) {
        if is_member {
            self.0 |= 1 << slot;
        } else {
            self.0 &= !(1 << slot);
        }
    }

    fn union(self, other: SlotSet) -> SlotSet {
        SlotSet(self.0 | other.0)
    }

    /// Takes off the top `count` slots, and gives them.
    fn pop(&mut self, count: u32) -> SlotSet {
        let top = SlotSet(self.0 & ((1 << count) - 1));
        self.0 >>= count;
        top
    }

    /// Pushes slots that are not members.
    fn push_clear(&mut self, count: u32) {
        self.0 <<= count;
    }

    fn shuffle(&mut self, op: StackOp) {
        let (count, pushed) = op.effect();
        let from_deepest = self.pop(count as u32).reversed(count as u32);
        for &source in pushed {
            self.push_clear(1);
            self.set(0, from_deepest.contains(source as u32));
        }
    }

    /// The first `count` slots, counted from their other end. There is at least one.
    fn reversed(self, count: u32) -> SlotSet {
        SlotSet(self.0.reverse_bits() >> (SlotSet::CAPACITY - count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stack_instructions_move_the_object_with_its_slot() {
        for (op, before, after) in [
            (StackOp::Pop, 0b11, 0b1),
            (StackOp::Dup, 0b01, 0b011),
            (StackOp::Swap, 0b101, 0b110),
            (StackOp::DupX1, 0b01, 0b101),
            (StackOp::DupX1, 0b10, 0b010),
        ] {
            let mut stack = SlotSet(before);
            stack.shuffle(op);
            assert_eq!(stack, SlotSet(after), "{op:?} of {before:b}");
        }
    }
}
