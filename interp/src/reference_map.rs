//! Which slots of a frame hold references, worked out from the bytecode when the collector first asks.
//!
//! A slot counts if it holds a reference on every path to the instruction: verified code can read no other as one. So
//! what a slot held before it was reused keeps nothing alive.
//!
//! In a subroutine, which old compilers made of `finally`, a local's type depends on the `jsr` that has called it. So in
//! a method with subroutines each local has a *shadow*, which holds what `astore` has put in the local, and is zeroed by
//! any other store. The map then has the shadows in place of the locals. A return address counts as a reference, and is
//! told from one by being so small.

use std::ops::ControlFlow;

use classfile::ConstantPool;
use classfile::attribute::Code;
use classfile::bytecode::{Instruction, StackOp};
use gc::address_map::LOWEST_REFERENCE;
use runtime::bytecode::dataflow::{self, Analysis, Solution};
use runtime::{JavaValue, Kind, MethodId, Unrooted, bytecode};
use rustc_hash::FxHashMap;

use crate::frame::{Fp, Position, STACK_BASE};
use crate::translation::TranslationId;

/// Visits the references in consecutive frames, the innermost of which comes first.
pub(crate) fn scan(
    positions: impl Iterator<Item = Position>,
    has_passed_arguments: bool,
    visit: &mut dyn FnMut(Unrooted),
) {
    let mut positions = positions.peekable();
    // The arguments of a call in progress are the callee's now.
    let caller = positions.peek().filter(|_| has_passed_arguments);
    let mut callee_start = caller.map_or(usize::MAX, |caller| caller.fp.address_of(caller.ip.a()));
    for position in positions {
        let fp = position.fp;
        let origin = position.origin();
        let translation = position.fp.translation();
        let is_elided =
            |slot: i32| (0..16).contains(&(slot - STACK_BASE)) && origin.elided >> (slot - STACK_BASE) & 1 != 0;
        with_slots(translation, origin.pc.into(), |slots| {
            for &slot in slots {
                if fp.address_of(slot) < callee_start
                    && !is_elided(slot)
                    && let Some(object) = reference_in(fp, slot)
                {
                    visit(object);
                }
            }
        });
        if let Some(locked) = fp.locked() {
            visit(locked.unrooted());
        }
        callee_start = fp.address_of(fp.first_local());
    }
}

/// The locals and the lowest `depth` operands of a frame that is not in the fused form.
pub(crate) fn values(position: Position, depth: usize) -> (Vec<JavaValue>, Vec<JavaValue>) {
    let fp = position.fp;
    let method = position.method();
    let locals = method.code().map_or(0, |code| i32::from(code.max_locals));
    with_slots(fp.translation(), position.pc(), |slots| {
        // The map has `listed` for `slot`, which is the same slot unless it is a shadow.
        let value = |listed: i32, slot: i32| {
            let is_object = slots.binary_search(&listed).is_ok() && reference_in(fp, listed).is_some();
            if is_object { fp.value(Kind::Reference, listed) } else { JavaValue::Primitive(fp.slot(slot)) }
        };
        let of_locals = (0..locals).map(|local| value(local - locals, fp.first_local() + local));
        (of_locals.collect(), (STACK_BASE..).take(depth).map(|slot| value(slot, slot)).collect())
    })
}

/// Whether the same slots hold references at both offsets.
pub(crate) fn are_alike(translation: TranslationId, first: u32, second: u32) -> bool {
    let expected = with_slots(translation, first, <[i32]>::to_vec);
    with_slots(translation, second, |slots| slots == expected)
}

/// `None` for null, and for a return address.
fn reference_in(fp: Fp, slot: i32) -> Option<Unrooted> {
    fp.get::<Option<Unrooted>>(slot).filter(|object| object.bits() >= LOWEST_REFERENCE)
}

/// Gives `action` the slots that hold references before the instruction at `pc`, in ascending order.
fn with_slots<R>(translation: TranslationId, pc: u32, action: impl FnOnce(&[i32]) -> R) -> R {
    let mut maps = translation.maps.lock();
    let maps = maps.get_or_insert_with(|| Box::new(ReferenceMaps::new(translation.method())));
    action(maps.slots(translation.method(), pc))
}

pub(crate) struct ReferenceMaps {
    solution: Solution<State>,
    has_subroutines: bool,
    answers: FxHashMap<u32, Box<[i32]>>,
}

impl ReferenceMaps {
    fn new(method: MethodId) -> ReferenceMaps {
        let (code, mut analysis) = References::of(&method);
        let slots = usize::from(code.max_locals) + usize::from(code.max_stack);
        let mut entry = State { bits: smallvec::smallvec![0; slots / 64 + 1], len: 0 };
        for &kind in method.argument_kinds() {
            entry.push_value(kind);
        }
        entry.len = analysis.locals;
        let solution = dataflow::solve(&code, &mut analysis, entry).expect("the code has been verified");
        let mut instructions = code.bytecode.instructions().map_while(Result::ok);
        let has_subroutines = instructions.any(|(_, instruction)| matches!(instruction, Instruction::Jsr(_)));
        ReferenceMaps { solution, has_subroutines, answers: FxHashMap::default() }
    }

    fn slots(&mut self, method: MethodId, pc: u32) -> &[i32] {
        self.answers.entry(pc).or_insert_with(|| {
            let (code, mut analysis) = References::of(&method);
            let state = self.solution.before(&code, &mut analysis, pc).expect("a frame is where a path leads");
            let locals = analysis.locals;
            let of_locals = (0..locals).filter(|&local| self.has_subroutines || state.get(local));
            let operands = (0..state.len - locals).filter(|&position| state.get(locals + position));
            let of_locals = of_locals.map(|local| local as i32 - locals as i32);
            of_locals.chain(operands.map(|position| STACK_BASE + position as i32)).collect()
        })
    }
}

/// A bit for each local and then each operand: whether it is a reference.
#[derive(Clone)]
struct State {
    bits: smallvec::SmallVec<[u64; 2]>,
    len: usize,
}

impl State {
    fn get(&self, index: usize) -> bool {
        self.bits[index / 64] >> (index % 64) & 1 != 0
    }

    fn set(&mut self, index: usize, is_reference: bool) {
        let word = &mut self.bits[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(is_reference) << (index % 64);
    }

    fn push(&mut self, is_reference: bool) {
        self.set(self.len, is_reference);
        self.len += 1;
    }

    fn push_value(&mut self, kind: Kind) {
        for _ in 0..kind.slots() {
            self.push(kind == Kind::Reference);
        }
    }

    /// `dup`, `swap` and their like.
    fn shuffle(&mut self, op: StackOp) {
        let (popped, pushed) = op.effect();
        self.len -= popped;
        let old: [bool; 4] = std::array::from_fn(|index| index < popped && self.get(self.len + index));
        for &index in pushed {
            self.push(old[index]);
        }
    }
}

/// The analysis.
struct References<'a> {
    pool: &'a ConstantPool<'a>,
    locals: usize,
}

impl References<'_> {
    fn of(method: &MethodId) -> (Code<'_>, References<'_>) {
        let code = method.code().expect("an interpreted method has code");
        let locals = code.max_locals.into();
        (code, References { pool: method.file().pool(), locals })
    }
}

impl Analysis for References<'_> {
    type State = State;

    fn step(&mut self, state: &mut State, _: u32, instruction: Instruction) -> ControlFlow<()> {
        let Some(effect) = bytecode::effect(self.pool, instruction) else { return ControlFlow::Break(()) };
        state.len -= usize::from(effect.popped);
        state.push_value(effect.pushed);
        match instruction {
            Instruction::Store { kind, slot } => {
                for half in 0..kind.slots() {
                    state.set(usize::from(slot + half), Kind::from(kind) == Kind::Reference);
                }
            }
            Instruction::Stack(op) => state.shuffle(op),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// A slot stays a reference only if it is one on both paths.
    fn merge(&self, state: &mut State, other: &State) -> bool {
        let mut has_changed = false;
        for (word, other) in state.bits.iter_mut().zip(&other.bits) {
            has_changed |= *word & !other != 0;
            *word &= other;
        }
        has_changed
    }

    fn catch(&self, state: &State) -> State {
        let mut caught = State { len: self.locals, ..state.clone() };
        caught.push(true);
        caught
    }

    /// `ret` checks that the subroutine has left the stack so, and the locals have shadows.
    fn after_subroutine(&self, state: &State) -> Option<State> {
        Some(state.clone())
    }
}
