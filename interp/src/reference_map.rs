//! Which slots of a frame hold references, worked out from the bytecode when the collector first asks.
//!
//! A slot counts if it holds a reference on every path to the instruction: verified code can read no other as one. So
//! what a slot held before it was reused keeps nothing alive.

use classfile::ConstantPool;
use classfile::attribute::{Code, ExceptionHandler};
use classfile::bytecode::{IfOperands, Instruction};
use runtime::{Kind, MethodId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::frame::{Position, STACK_BASE};
use crate::translate::shapes;

/// Visits what may be a reference in the frame at `innermost`, and in those below it in its stretch.
pub(crate) fn scan(innermost: Position, has_passed_arguments: bool, visit: &mut dyn FnMut(u32)) {
    // The arguments of a call in progress are the callee's now.
    let mut callee_start = if has_passed_arguments { innermost.fp.address_of(innermost.ip.a()) } else { usize::MAX };
    for position in innermost.and_callers() {
        let (fp, origin, translation) = (position.fp, position.origin(), position.fp.translation());
        let mut maps = translation.maps.lock();
        let maps = maps.get_or_insert_with(|| Box::new(ReferenceMaps::new(translation.method)));
        let is_elided =
            |slot: i32| (0..16).contains(&(slot - STACK_BASE)) && origin.elided >> (slot - STACK_BASE) & 1 != 0;
        for &slot in maps.slots(translation.method, origin.pc.into()) {
            if fp.address_of(slot) < callee_start && !is_elided(slot) {
                visit(fp.slot(slot).bits() as u32);
            }
        }
        fp.locked().into_iter().for_each(|locked| visit(locked.bits()));
        callee_start = fp.address_of(fp.first_local());
    }
}

pub(crate) struct ReferenceMaps {
    /// The state at the start of each block; `None` if subroutines make that depend on the caller.
    blocks: Option<FxHashMap<u32, State>>,
    answers: FxHashMap<u32, Box<[i32]>>,
}

impl ReferenceMaps {
    fn new(method: MethodId) -> ReferenceMaps {
        ReferenceMaps { blocks: Flow::new(&method).solve(method), answers: FxHashMap::default() }
    }

    /// The slots that may hold references before the instruction at `pc`.
    fn slots(&mut self, method: MethodId, pc: u32) -> &[i32] {
        self.answers.entry(pc).or_insert_with(|| {
            let flow = Flow::new(&method);
            let (locals, stack) = (i32::from(flow.code.max_locals), i32::from(flow.code.max_stack));
            let slot_of = |index: i32| if index < locals { index - locals } else { index - locals + STACK_BASE };
            match &self.blocks {
                None => (0..locals + stack).map(slot_of).collect(),
                Some(blocks) => {
                    let state = flow.state_at(blocks, pc);
                    (0..state.len).filter(|&index| state.get(index)).map(|index| slot_of(index as i32)).collect()
                }
            }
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

    fn solve(&self, method: MethodId) -> Option<FxHashMap<u32, State>> {
        let handlers: Vec<ExceptionHandler> = self.code.handlers().collect();
        let mut starts: FxHashSet<u32> = handlers.iter().flat_map(|handler| [handler.start, handler.handler]).collect();
        for (_, instruction) in self.code.bytecode.instructions().map_while(Result::ok) {
            if matches!(instruction, Instruction::Jsr(_)) {
                return None;
            }
            starts.extend(instruction.targets());
        }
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
        Some(blocks)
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
            Nop | Increment { .. } | Goto(_) | Jsr(_) | Ret(_) | Return(_) | CheckCast(_) | Store { .. } | Stack(_) => {
                (0, Kind::Void)
            }
            Null | New(_) => (0, Kind::Reference),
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
