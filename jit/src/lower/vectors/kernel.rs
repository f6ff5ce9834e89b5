//! Making the machine code of a vector loop: a *kernel*.
//!
//! ```text
//! put each array's address in a register, and each invariant in every lane of one
//! while four more vectors fit { the work, four times }
//! while one more fits         { the work }
//! combine the lanes of each reduction
//! ```
//!
//! The work is straight-line code, so a value takes any register that is free, and gives it back after its last use.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::graph::{Binary, Graph, NodeId, Type, VECTOR_BYTES};
use crate::loops::vectorize::{Reduction, VectorLoop, access_of, operands};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Assembler, Condition, Memory, R8, R9, R10, RAX, RCX, RDI, RDX, RSI, RSP, Register, SCRATCH, Size};

pub const WORD_BYTES: usize = 8;
/// It counts the trips that have been made.
pub(super) const TRIP: Register = RAX;
pub(super) const ADDRESS_REGISTERS: [Register; 7] = [RCX, RDX, RSI, RDI, R8, R9, R10];
const COPIES: usize = 4;
/// Past this many nodes the loop's test is too small a part of the work to matter.
const MAX_UNROLLED_WORK: usize = 16;

pub struct Kernel {
    pub code: Vec<u8>,
    /// What its caller must put in each word.
    pub words: Vec<Word>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word {
    /// A multiple of the lanes.
    Trips,
    /// The address that this access has on the first trip.
    Address(NodeId),
    /// The value on the first trip. That of a reduction is replaced by its result.
    Value(NodeId),
    /// The bytes 0 to 7.
    LaneNumbers,
    Lanes,
}

/// `None` if the registers run out.
pub fn make(graph: &Graph, plan: &VectorLoop) -> Option<Kernel> {
    let mut maker = Maker {
        graph,
        plan,
        out: Assembler::default(),
        words: IndexSet::new(),
        free: (0..16).rev().map(Register::float).collect(),
        registers: FxHashMap::default(),
        borrowed: Vec::new(),
        streams: Vec::new(),
        step: None,
    };
    maker.set_up()?;
    if plan.work.len() <= MAX_UNROLLED_WORK {
        maker.repeat_work(COPIES)?;
    }
    maker.repeat_work(1)?;
    for &reduction in &plan.reductions {
        maker.combine_lanes(reduction)?;
    }
    // Upper halves that are left in use would slow down the code that knows nothing of them.
    maker.out.bytes(VZEROUPPER);
    maker.out.bytes(RET);
    Some(Kernel { code: maker.out.finish().bytes, words: maker.words.into_iter().collect() })
}

pub(super) struct Maker<'a> {
    pub graph: &'a Graph,
    pub plan: &'a VectorLoop,
    pub out: Assembler,
    words: IndexSet<Word>,
    free: Vec<Register>,
    pub registers: FxHashMap<NodeId, Register>,
    /// What the current node needs for a moment.
    borrowed: Vec<Register>,
    /// One access for each place that the loop goes through. The first few have their addresses in registers.
    pub streams: Vec<NodeId>,
    /// The number of lanes in each lane, if any index is used as a value.
    step: Option<Register>,
}

impl Maker<'_> {
    pub fn word(&mut self, word: Word) -> Memory {
        // The return address comes first.
        Memory::at(RSP, ((self.words.insert_full(word).0 + 1) * WORD_BYTES) as i32)
    }

    pub fn borrow(&mut self) -> Option<Register> {
        let register = self.free.pop()?;
        self.borrowed.push(register);
        Some(register)
    }

    fn give_back(&mut self) {
        self.free.append(&mut self.borrowed);
    }

    /// Of a vector of this type.
    pub fn bytes(&self, ty: Type) -> usize {
        self.plan.lanes * self.plan.lane_bytes(ty)
    }

    /// The one of four instructions that is for lanes of this type's size.
    pub fn by_size(&self, ty: Type, opcodes: [Opcode; 4]) -> Opcode {
        opcodes[self.plan.lane_bytes(ty).ilog2() as usize]
    }

    fn set_up(&mut self) -> Option<()> {
        let Maker { graph, plan, .. } = *self;
        self.out.two(XOR, Size::Int, TRIP, TRIP);
        for &Reduction { phi, op, .. } in &plan.reductions {
            let register = self.free.pop()?;
            self.registers.insert(phi, register);
            // A sum must have the value so far in one lane only. Taking it twice changes no other reduction.
            if matches!(op, Binary::Add | Binary::Xor) {
                let word = self.word(Word::Value(phi));
                self.out.vector(if graph[phi].ty.is_wide() { MOVQ } else { MOVD }, 16, register, word);
            } else {
                self.broadcast(register, graph[phi].ty, Word::Value(phi));
            }
        }
        for &id in &plan.work {
            for &operand in operands(graph, id) {
                if !plan.work.contains(&operand) && !self.registers.contains_key(&operand) {
                    self.set_up_operand(operand)?;
                }
            }
            if access_of(graph, id).is_some() && self.stream_of(id).is_none() {
                if let Some(&register) = ADDRESS_REGISTERS.get(self.streams.len()) {
                    let word = self.word(Word::Address(id));
                    self.out.two(MOV, Size::Long, register, word);
                }
                self.streams.push(id);
            }
        }
        Some(())
    }

    fn set_up_operand(&mut self, operand: NodeId) -> Option<()> {
        let register = self.free.pop()?;
        self.registers.insert(operand, register);
        self.broadcast(register, self.graph[operand].ty, Word::Value(operand));
        if !self.plan.indices.contains(&operand) {
            return Some(());
        }
        if self.step.is_none() {
            let step = self.free.pop()?;
            self.broadcast(step, Type::Int, Word::Lanes);
            self.step = Some(step);
        }
        let (numbers, word) = (self.borrow()?, self.word(Word::LaneNumbers));
        self.out.vector(PMOVZXBD, VECTOR_BYTES, numbers, word);
        self.out.three(PADDD, VECTOR_BYTES, register, register, numbers);
        self.give_back();
        Some(())
    }

    fn broadcast(&mut self, register: Register, ty: Type, word: Word) {
        let opcode = self.by_size(ty, [PBROADCASTB, PBROADCASTW, PBROADCASTD, PBROADCASTQ]);
        let word = self.word(word);
        self.out.vector(opcode, VECTOR_BYTES, register, word);
    }

    pub fn stream_of(&self, id: NodeId) -> Option<usize> {
        let place = |id: NodeId| (&self.graph[id].inputs[..2], access_of(self.graph, id));
        self.streams.iter().position(|&other| place(other) == place(id))
    }

    fn repeat_work(&mut self, copies: usize) -> Option<()> {
        let stride = (copies * self.plan.lanes) as i32;
        let trips = self.word(Word::Trips);
        let test = self.out.new_label();
        self.out.jump(test);
        self.out.align(32);
        let body = self.out.here();
        for copy in 0..copies {
            self.do_work(copy * self.plan.lanes)?;
        }
        self.out.with_constant(ADD, Size::Long, TRIP, stride);
        self.out.place(test);
        self.out.two(LEA, Size::Long, SCRATCH, Memory::at(TRIP, stride));
        self.out.two(CMP, Size::Long, SCRATCH, trips);
        self.out.jump_if(Condition::LESS_OR_EQUAL, body);
        Some(())
    }

    /// One vector's worth, so many trips `ahead` of the count.
    fn do_work(&mut self, ahead: usize) -> Option<()> {
        let Maker { graph, plan, .. } = *self;
        for (position, &id) in plan.work.iter().enumerate() {
            // Nothing needs a reduction's old value once it has a new one.
            let gathers_in = plan.reductions.iter().find(|reduction| reduction.next == id);
            let result = match gathers_in {
                Some(reduction) => self.registers[&reduction.phi],
                None => self.free.pop()?,
            };
            self.emit(id, result, ahead)?;
            self.give_back();
            if gathers_in.is_some() {
                self.release_unused(operands(graph, id), position);
            } else {
                self.registers.insert(id, result);
                self.release_unused(&[operands(graph, id), &[id]].concat(), position);
            }
        }
        for index in &plan.indices {
            let register = self.registers[index];
            self.out.three(PADDD, VECTOR_BYTES, register, register, self.step?);
        }
        Some(())
    }

    /// Frees the registers of those `values` that are the work's own, and that it does not use after `position`.
    fn release_unused(&mut self, values: &[NodeId], position: usize) {
        let (done, remaining) = self.plan.work.split_at(position + 1);
        for value in values {
            let is_needed = remaining.iter().any(|&user| operands(self.graph, user).contains(value));
            if !is_needed && done.contains(value) {
                self.free.extend(self.registers.remove(value));
            }
        }
    }

    /// Folds the upper half of the lanes into the lower until one is left, and writes that to its word.
    fn combine_lanes(&mut self, Reduction { phi, op, .. }: Reduction) -> Option<()> {
        const SWAP_PAIRS: u8 = 0b01_00_11_10;
        const SWAP_NEIGHBOURS: u8 = 0b10_11_00_01;
        let ty = self.graph[phi].ty;
        let (all, upper) = (self.registers[&phi], self.borrow()?);
        let opcode = self.opcode_of(op, ty);
        if self.bytes(ty) == VECTOR_BYTES {
            self.out.upper_half(upper, all);
            self.out.three(opcode, 16, all, all, upper);
        }
        let swaps: &[u8] = if ty.is_wide() { &[SWAP_PAIRS] } else { &[SWAP_PAIRS, SWAP_NEIGHBOURS] };
        for &swap in swaps {
            self.out.vector(PSHUFD, 16, upper, all);
            self.out.byte(swap);
            self.out.three(opcode, 16, all, all, upper);
        }
        let word = self.word(Word::Value(phi));
        self.out.vector(MOVQ_STORE, 16, all, word);
        self.give_back();
        Some(())
    }
}
