//! Which instruction pushed each operand: the data flow behind the message of a `NullPointerException`.
//!
//! Like HotSpot's, the analysis goes through the code in order and stops at the instruction in question.

use classfile::attribute::Code;
use classfile::bytecode::{IfOperands, Instruction, InvokeKind};
use classfile::{Constant, ConstantPool, MethodDescriptor};
use runtime::Kind;
use rustc_hash::FxHashMap;

/// Past this many operands in all states together, the message does without its cause.
const MAX_OPERANDS: usize = 1_000_000;

/// What is known just before an instruction.
#[derive(Clone, Default)]
pub(super) struct State {
    /// For each slot of the operand stack, the offset of the instruction that pushed it, unless paths disagree.
    stack: Vec<Option<u32>>,
    /// Which of the first locals have been stored to.
    written: u64,
}

impl State {
    /// The source of the slot that is `depth` below the top.
    pub(super) fn source(&self, depth: usize) -> Option<u32> {
        *self.stack.iter().rev().nth(depth)?
    }

    pub(super) fn has_written(&self, local: u16) -> bool {
        self.written.checked_shr(local.into()).is_none_or(|bits| bits & 1 != 0)
    }

    fn step(&mut self, pool: &ConstantPool, pc: u32, instruction: Instruction) -> Option<()> {
        if let Instruction::Stack(op) = instruction {
            let (taken, order) = op.effect();
            let taken = self.stack.split_off(self.stack.len().checked_sub(taken)?);
            self.stack.extend(order.iter().map(|&position| taken[position]));
            return Some(());
        }
        if let Instruction::Store { kind, slot } = instruction {
            let mask: u64 = (1 << kind.slots()) - 1;
            self.written |= mask.checked_shl(slot.into()).unwrap_or(0);
        }
        let (popped, pushed) = effect(pool, instruction)?;
        self.stack.truncate(self.stack.len().checked_sub(popped.into())?);
        self.stack.extend(std::iter::repeat_n(Some(pc), pushed.into()));
        Some(())
    }

    fn merge(&mut self, other: &State) {
        self.stack.iter_mut().zip(&other.stack).filter(|(own, other)| own != other).for_each(|(own, _)| *own = None);
    }
}

/// The state before `goal` and before each instruction on the way there, by offset.
pub(super) fn analyze(pool: &ConstantPool, code: &Code, goal: u32) -> Option<FxHashMap<u32, State>> {
    let caught = State { stack: vec![None], written: 0 };
    let mut states: FxHashMap<u32, State> = code.handlers().map(|it| (it.handler, caught.clone())).collect();
    states.insert(0, State::default());
    let mut operands = 0;
    loop {
        let (known_before, mut pc) = (states.len(), 0);
        while let Ok((instruction, length)) = code.bytecode.decode_at(pc) {
            let next = pc + length;
            if let Some(state) = states.get(&pc) {
                if pc == goal {
                    return Some(states);
                }
                let mut after = state.clone();
                after.step(pool, pc, instruction)?;
                for successor in instruction.targets().chain(instruction.falls_through().then_some(next)) {
                    operands += after.stack.len();
                    states.entry(successor).and_modify(|state| state.merge(&after)).or_insert_with(|| after.clone());
                }
            }
            operands += 1;
            pc = (operands < MAX_OPERANDS).then_some(next)?;
        }
        if states.len() == known_before {
            return None;
        }
    }
}

/// How many slots an instruction pops and pushes. A cast does neither, so that it leaves its operand's source.
pub(super) fn effect(pool: &ConstantPool, instruction: Instruction) -> Option<(u16, u16)> {
    use Instruction::*;
    let call = |descriptor: &[u8], receivers: u16| {
        let descriptor = MethodDescriptor::parse(descriptor)?;
        Some((receivers + descriptor.parameter_slots() as u16, descriptor.result().map_or(0, |it| it.kind().slots())))
    };
    Some(match instruction {
        Nop | Increment { .. } | Goto(_) | Ret(_) | Return(_) | CheckCast(_) | Stack(_) => (0, 0),
        Null | IntConstant(_) | FloatConstant(_) | New(_) | Jsr(_) => (0, 1),
        LongConstant(_) | DoubleConstant(_) => (0, 2),
        LoadConstant(index) => match pool.get(index).ok()? {
            Constant::Long(_) | Constant::Double(_) => (0, 2),
            Constant::Dynamic { .. } => {
                (0, Kind::of_descriptor(pool.dynamic(index).ok()?.descriptor.as_bytes()).slots())
            }
            _ => (0, 1),
        },
        Load { kind, .. } => (0, kind.slots()),
        Store { kind, .. } => (kind.slots(), 0),
        ArrayLoad(element) => (2, element.kind().slots()),
        ArrayStore(element) => (2 + element.kind().slots(), 0),
        Binary { op, kind } => (kind.slots() + if op.is_shift() { 1 } else { kind.slots() }, kind.slots()),
        Negate(kind) => (kind.slots(), kind.slots()),
        Convert { from, to } => (from.slots(), to.kind().slots()),
        Compare(comparison) => (2 * comparison.kind().slots(), 1),
        If { operands: IfOperands::Ints | IfOperands::References, .. } => (2, 0),
        If { .. } | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, 0),
        Field { op, index } => {
            let size = Kind::of_descriptor(pool.member_ref(index).ok()?.descriptor.as_bytes()).slots();
            let holders = u16::from(!op.is_static());
            if op.is_put() { (holders + size, 0) } else { (holders, size) }
        }
        Invoke { kind, index } => {
            call(pool.member_ref(index).ok()?.descriptor.as_bytes(), (kind != InvokeKind::Static).into())?
        }
        InvokeDynamic(index) => call(pool.invoke_dynamic(index).ok()?.descriptor.as_bytes(), 0)?,
        NewArray(_) | NewReferenceArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
        NewMultiArray { dimensions, .. } => (dimensions.into(), 1),
    })
}
