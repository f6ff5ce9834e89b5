//! Which slots of a frame hold references, worked out from the bytecode when the collector first asks.
//!
//! A slot counts if it holds a reference on every path to the instruction: verified code can read no other as one. So
//! what a slot held before it was reused keeps nothing alive.
//!
//! In a subroutine, which old compilers made of `finally`, a local's type depends on the `jsr` that has called it. So in
//! a method with subroutines each local has a *shadow*, which holds what `astore` has put in the local, and is zeroed by
//! any other store. The map then has the shadows in place of the locals. A return address counts as a reference, and is
//! told from one by being so small.

use classfile::ConstantPool;
use classfile::attribute::{Code, ExceptionHandler};
use classfile::bytecode::{IfOperands, Instruction};
use gc::address_map::LOWEST_REFERENCE;
use runtime::{JavaValue, Kind, MethodId, Unrooted};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::frame::{Fp, Position, STACK_BASE};
use crate::translate::shapes;
use crate::translation::TranslationId;

/// Visits the references in the frame at `innermost`, and in those below it in its stretch.
pub(crate) fn scan(innermost: Position, has_passed_arguments: bool, visit: &mut dyn FnMut(Unrooted)) {
    // The arguments of a call in progress are the callee's now.
    let mut callee_start = if has_passed_arguments { innermost.fp.address_of(innermost.ip.a()) } else { usize::MAX };
    for position in innermost.and_callers() {
        let (fp, origin, translation) = (position.fp, position.origin(), position.fp.translation());
        let is_elided =
            |slot: i32| (0..16).contains(&(slot - STACK_BASE)) && origin.elided >> (slot - STACK_BASE) & 1 != 0;
        with_slots(translation, origin.pc.into(), |slots| {
            let present = slots.iter().filter(|&&slot| fp.address_of(slot) < callee_start && !is_elided(slot));
            present.filter_map(|&slot| reference_in(fp, slot)).for_each(&mut *visit);
        });
        fp.locked().into_iter().for_each(|locked| visit(locked.unrooted()));
        callee_start = fp.address_of(fp.first_local());
    }
}

/// The locals and the lowest `depth` operands of a frame that is not in the fused form.
pub(crate) fn values(position: Position, depth: usize) -> (Vec<JavaValue>, Vec<JavaValue>) {
    let (fp, method) = (position.fp, position.method());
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
    let maps = maps.get_or_insert_with(|| Box::new(ReferenceMaps::new(translation.method)));
    action(maps.slots(translation.method, pc))
}

pub(crate) struct ReferenceMaps {
    /// The state at the start of each block.
    blocks: FxHashMap<u32, State>,
    has_subroutines: bool,
    answers: FxHashMap<u32, Box<[i32]>>,
}

impl ReferenceMaps {
    fn new(method: MethodId) -> ReferenceMaps {
        let flow = Flow::new(&method);
        let has_subroutines = flow.instructions().any(|instruction| matches!(instruction, Instruction::Jsr(_)));
        ReferenceMaps { blocks: flow.solve(method), has_subroutines, answers: FxHashMap::default() }
    }

    fn slots(&mut self, method: MethodId, pc: u32) -> &[i32] {
        self.answers.entry(pc).or_insert_with(|| {
            let flow = Flow::new(&method);
            let (locals, state) = (i32::from(flow.code.max_locals), flow.state_at(&self.blocks, pc));
            let slot_of = |index: i32| if index < locals { index - locals } else { index - locals + STACK_BASE };
            let is_listed = |&index: &i32| self.has_subroutines && index < locals || state.get(index as usize);
            (0..state.len as i32).filter(is_listed).map(slot_of).collect()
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
        (0..kind.slots()).for_each(|_| self.push(kind == Kind::Reference));
    }

    /// Keeps only what `other` also has, and tells whether that lost anything.
    fn meet(&mut self, other: &State) -> bool {
        let before = self.bits.clone();
        self.bits.iter_mut().zip(&other.bits).for_each(|(word, other)| *word &= other);
        self.bits != before
    }
}

struct Flow<'a> {
    code: Code<'a>,
    pool: &'a ConstantPool<'a>,
}

impl<'a> Flow<'a> {
    fn new(method: &'a MethodId) -> Flow<'a> {
        let (code, file) = method.code().zip(method.class.file()).expect("an interpreted method has code");
        Flow { code, pool: file.pool() }
    }

    fn decode(&self, pc: u32) -> (Instruction<'a>, u32) {
        self.code.bytecode.decode_at(pc).expect("the code has been verified")
    }

    fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> {
        self.code.bytecode.instructions().map_while(Result::ok).map(|(_, instruction)| instruction)
    }

    fn solve(&self, method: MethodId) -> FxHashMap<u32, State> {
        let handlers: Vec<ExceptionHandler> = self.code.handlers().collect();
        let mut starts: FxHashSet<u32> = handlers.iter().flat_map(|handler| [handler.start, handler.handler]).collect();
        self.instructions().for_each(|instruction| starts.extend(instruction.targets()));
        let locals = usize::from(self.code.max_locals);
        let mut entry =
            State { bits: smallvec::smallvec![0; (locals + usize::from(self.code.max_stack)) / 64 + 1], len: 0 };
        method.argument_kinds().iter().for_each(|&kind| entry.push_value(kind));
        entry.len = locals;

        let mut blocks = FxHashMap::from_iter([(0, entry)]);
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(mut pc) = pending.pop_first() {
            let mut state = blocks[&pc].clone();
            let mut reach = |target: u32, state: &State| {
                let is_new = !blocks.contains_key(&target);
                if blocks.entry(target).or_insert_with(|| state.clone()).meet(state) || is_new {
                    pending.insert(target);
                }
            };
            let mut locals_changed = true;
            loop {
                for handler in handlers.iter().filter(|it| locals_changed && (it.start..it.end).contains(&pc)) {
                    let mut caught = State { len: locals, ..state.clone() };
                    caught.push(true);
                    reach(handler.handler, &caught);
                }
                let (instruction, length) = self.decode(pc);
                if matches!(instruction, Instruction::Jsr(_)) {
                    // `ret` checks that the subroutine has left the stack so.
                    reach(pc + length, &state);
                }
                self.step(&mut state, instruction);
                locals_changed = matches!(instruction, Instruction::Store { .. });
                instruction.targets().for_each(|target| reach(target, &state));
                pc += length;
                if !instruction.falls_through() {
                    break;
                }
                if starts.contains(&pc) {
                    reach(pc, &state);
                    break;
                }
            }
        }
        blocks
    }

    fn state_at(&self, blocks: &FxHashMap<u32, State>, target: u32) -> State {
        let mut pc = blocks.keys().copied().filter(|&start| start <= target).max().unwrap_or(0);
        let mut state = blocks[&pc].clone();
        while pc < target {
            let (instruction, length) = self.decode(pc);
            self.step(&mut state, instruction);
            pc += length;
        }
        state
    }

    fn step(&self, state: &mut State, instruction: Instruction) {
        match instruction {
            Instruction::Store { kind, slot } => {
                state.len -= usize::from(kind.slots());
                (0..kind.slots())
                    .for_each(|half| state.set(usize::from(slot + half), Kind::from(kind) == Kind::Reference));
            }
            Instruction::Stack(op) => {
                let (popped, pushed) = op.effect();
                state.len -= popped;
                let old: [bool; 4] = std::array::from_fn(|index| index < popped && state.get(state.len + index));
                pushed.iter().for_each(|&index| state.push(old[index]));
            }
            _ => {
                let (popped, pushed) = self.effect(instruction);
                state.len -= usize::from(popped);
                state.push_value(pushed);
            }
        }
    }

    /// How many slots the instruction pops, and what it then pushes.
    fn effect(&self, instruction: Instruction) -> (u16, Kind) {
        use Instruction::*;
        match instruction {
            Nop | Increment { .. } | Goto(_) | Ret(_) | Return(_) | CheckCast(_) | Store { .. } | Stack(_) => {
                (0, Kind::Void)
            }
            Null | New(_) | Jsr(_) => (0, Kind::Reference),
            IntConstant(_) | FloatConstant(_) => (0, Kind::Int),
            LongConstant(_) | DoubleConstant(_) => (0, Kind::Long),
            LoadConstant(index) => (0, shapes::constant_kind(self.pool, index)),
            Load { kind, .. } => (0, kind.into()),
            ArrayLoad(element) => (2, element.into()),
            ArrayStore(element) => (2 + element.kind().slots(), Kind::Void),
            Binary { op, kind } => (kind.slots() + if op.is_shift() { 1 } else { kind.slots() }, kind.into()),
            Negate(kind) => (kind.slots(), kind.into()),
            Convert { from, to } => (from.slots(), to.into()),
            Compare(comparison) => (2 * comparison.kind().slots(), Kind::Int),
            If { operands: IfOperands::Ints | IfOperands::References, .. } => (2, Kind::Void),
            If { .. } | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, Kind::Void),
            Field { op, index } => {
                let (kind, holder) = (shapes::field_kind(self.pool, index), u16::from(!op.is_static()));
                if op.is_put() { (holder + kind.slots(), Kind::Void) } else { (holder, kind) }
            }
            Invoke { .. } | InvokeDynamic(_) => shapes::call_shape(self.pool, instruction),
            NewArray(_) | NewReferenceArray(_) => (1, Kind::Reference),
            NewMultiArray { dimensions, .. } => (dimensions.into(), Kind::Reference),
            ArrayLength | InstanceOf(_) => (1, Kind::Int),
        }
    }
}
