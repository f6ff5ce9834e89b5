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
use runtime::Kind;
use rustc_hash::FxHashMap;

use super::x86_64::*;
use crate::graph::{Access, Binary, Graph, NodeId, Op, Relation, Type, Unary};
use crate::loops::vectorize::{Reduction, VECTOR_BYTES, VectorLoop, access_of, operands};

pub const WORD_BYTES: usize = 8;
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
        free: (0..16).rev().map(Register).collect(),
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
    Some(Kernel { code: maker.out.finish(), words: maker.words.into_iter().collect() })
}

struct Maker<'a> {
    graph: &'a Graph,
    plan: &'a VectorLoop,
    out: Assembler,
    words: IndexSet<Word>,
    free: Vec<Register>,
    registers: FxHashMap<NodeId, Register>,
    /// What the current node needs for a moment.
    borrowed: Vec<Register>,
    /// One access for each place that the loop goes through. The first few have their addresses in registers.
    streams: Vec<NodeId>,
    /// The number of lanes in each lane, if any index is used as a value.
    step: Option<Register>,
}

impl Maker<'_> {
    fn offset_of(&mut self, word: Word) -> usize {
        self.words.insert_full(word).0 * WORD_BYTES
    }

    fn word(&mut self, word: Word) -> Operand {
        Operand::Word(self.offset_of(word))
    }

    fn borrow(&mut self) -> Option<Register> {
        let register = self.free.pop()?;
        self.borrowed.push(register);
        Some(register)
    }

    fn give_back(&mut self) {
        self.free.append(&mut self.borrowed);
    }

    /// Of a vector of this type.
    fn bytes(&self, ty: Type) -> usize {
        self.plan.lanes * self.plan.lane_bytes(ty)
    }

    /// The one of four instructions that is for lanes of this type's size.
    fn by_size(&self, ty: Type, opcodes: [Opcode; 4]) -> Opcode {
        opcodes[self.plan.lane_bytes(ty).ilog2() as usize]
    }

    fn set_up(&mut self) -> Option<()> {
        let Maker { graph, plan, .. } = *self;
        self.out.begin();
        for &Reduction { phi, op, .. } in &plan.reductions {
            let register = self.free.pop()?;
            self.registers.insert(phi, register);
            // A sum must have the value so far in one lane only. Taking it twice changes no other reduction.
            if matches!(op, Binary::Add | Binary::Xor) {
                let word = self.word(Word::Value(phi));
                self.out.vex(if graph[phi].ty.is_wide() { MOVQ_LOAD } else { MOVD_LOAD }, 16, register, NONE, word);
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
                    let offset = self.offset_of(Word::Address(id));
                    self.out.load_word(register, offset);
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
        self.out.vex(PMOVZXBD, VECTOR_BYTES, numbers, NONE, word);
        self.out.vex(PADDD, VECTOR_BYTES, register, register, numbers);
        self.give_back();
        Some(())
    }

    fn broadcast(&mut self, register: Register, ty: Type, word: Word) {
        let opcode = self.by_size(ty, [PBROADCASTB, PBROADCASTW, PBROADCASTD, PBROADCASTQ]);
        let word = self.word(word);
        self.out.vex(opcode, VECTOR_BYTES, register, NONE, word);
    }

    fn stream_of(&self, id: NodeId) -> Option<usize> {
        let place = |id: NodeId| (&self.graph[id].inputs[..2], access_of(self.graph, id));
        self.streams.iter().position(|&other| place(other) == place(id))
    }

    fn repeat_work(&mut self, copies: usize) -> Option<()> {
        let start = self.out.begin_loop();
        for copy in 0..copies {
            self.do_work(copy * self.plan.lanes)?;
        }
        let trips = self.offset_of(Word::Trips);
        self.out.end_loop(start, copies * self.plan.lanes, trips);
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
            self.out.vex(PADDD, VECTOR_BYTES, register, register, self.step?);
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

    /// The register with a node's value. That of a comparison is 0 or 1, where its own register has a mask.
    fn value(&mut self, id: NodeId) -> Option<Register> {
        let register = self.registers[&id];
        if !matches!(self.graph[id].op, Op::Compare(_)) || !self.plan.work.contains(&id) {
            return Some(register);
        }
        let number = self.borrow()?;
        self.shift(RIGHT, Type::Int, number, register, 31);
        Some(number)
    }

    /// `result` is the register of none of the node's operands, unless the node is a reduction's.
    fn emit(&mut self, id: NodeId, result: Register, ahead: usize) -> Option<()> {
        let node = &self.graph[id];
        let inputs = &node.inputs[..];
        let bytes = self.bytes(node.ty);
        match node.op {
            Op::Load(access) => {
                let opcode = match access.kind {
                    kind if kind.size() == self.plan.lane_bytes(node.ty) => MOVDQU_LOAD,
                    Kind::Byte => PMOVSXBD,
                    Kind::Short => PMOVSXWD,
                    Kind::Char => PMOVZXWD,
                    _ => PMOVZXBD,
                };
                let element = self.element(id, access, ahead)?;
                self.out.vex(opcode, bytes, result, NONE, element);
            }
            Op::Store(access) => self.store(id, access, result, ahead)?,
            Op::Binary(op) => self.binary(op, id, result)?,
            Op::Unary(op) => {
                let value = self.value(inputs[0])?;
                self.unary(op, [self.graph[inputs[0]].ty, node.ty], result, value);
            }
            Op::Compare(relation) => {
                let (left, right) = (self.value(inputs[0])?, self.value(inputs[1])?);
                self.compare(relation, self.graph[inputs[0]].ty, result, left, right);
            }
            Op::Select => {
                let (if_true, if_false) = (self.value(inputs[1])?, self.value(inputs[2])?);
                self.out.vex(PBLENDVB, bytes, result, if_false, if_true);
                self.out.immediate(self.registers[&inputs[0]].0 << 4);
            }
            Op::MultiplyAdd => {
                let [a, b, c] = [0, 1, 2].map(|position| self.registers[&inputs[position]]);
                self.out.vex(MOVDQU_LOAD, bytes, result, NONE, a);
                self.out.vex(if node.ty.is_wide() { FMADD213PD } else { FMADD213PS }, bytes, result, b, c);
            }
            op => unreachable!("{op:?} has no lanes"),
        }
        Some(())
    }

    fn element(&mut self, id: NodeId, access: Access, ahead: usize) -> Option<Operand> {
        let stream = self.stream_of(id)?;
        let base = ADDRESS_REGISTERS.get(stream).copied().unwrap_or(SPARE_REGISTER);
        if base == SPARE_REGISTER {
            let offset = self.offset_of(Word::Address(self.streams[stream]));
            self.out.load_word(base, offset);
        }
        Some(Operand::Element { base, bytes: access.kind.size(), ahead })
    }

    /// The value has been narrowed to the element's kind, so packing it saturates nothing.
    fn store(&mut self, id: NodeId, access: Access, packed: Register, ahead: usize) -> Option<()> {
        let stored = self.graph[id].inputs[2];
        let mut value = self.value(stored)?;
        let ty = self.graph[stored].ty;
        if access.kind.size() < self.plan.lane_bytes(ty) {
            self.upper_half(packed, value);
            self.out.vex(if access.kind == Kind::Char { PACKUSDW } else { PACKSSDW }, 16, packed, value, packed);
            if access.kind.size() == 1 {
                self.out.vex(PACKSSWB, 16, packed, packed, packed);
            }
            value = packed;
        }
        let bytes = self.plan.lanes * access.kind.size();
        let opcode = match bytes {
            4 => MOVD_STORE,
            8 => MOVQ_STORE,
            _ => MOVDQU_STORE,
        };
        let element = self.element(id, access, ahead)?;
        self.out.vex(opcode, bytes, value, NONE, element);
        Some(())
    }

    fn upper_half(&mut self, result: Register, value: Register) {
        self.out.vex(EXTRACTI128, VECTOR_BYTES, value, NONE, result);
        self.out.immediate(1);
    }

    fn shift(&mut self, direction: Register, ty: Type, result: Register, value: Register, count: u8) {
        self.out.vex(if ty.is_wide() { SHIFT_Q } else { SHIFT_D }, self.bytes(ty), direction, result, value);
        self.out.immediate(count);
    }

    /// For an operation that is one instruction.
    fn opcode_of(&self, op: Binary, ty: Type) -> Opcode {
        let floating = |single, double| if ty.is_wide() { double } else { single };
        match op {
            Binary::Add if ty.is_floating() => floating(ADDPS, ADDPD),
            Binary::Sub if ty.is_floating() => floating(SUBPS, SUBPD),
            Binary::Mul if ty.is_floating() => floating(MULPS, MULPD),
            Binary::Div => floating(DIVPS, DIVPD),
            Binary::Add => self.by_size(ty, [PADDB, PADDW, PADDD, PADDQ]),
            Binary::Sub => self.by_size(ty, [PSUBB, PSUBW, PSUBD, PSUBQ]),
            // There is none for bytes, and that for `long`s takes only their low halves.
            Binary::Mul => self.by_size(ty, [PMULLW, PMULLW, PMULLD, PMULDQ]),
            Binary::And => PAND,
            Binary::Or => POR,
            Binary::Xor => PXOR,
            Binary::Min => PMINSD,
            Binary::Max => PMAXSD,
            op => unreachable!("{op:?} has no lanes"),
        }
    }

    fn binary(&mut self, op: Binary, id: NodeId, result: Register) -> Option<()> {
        let graph = self.graph;
        let (ty, inputs) = (graph[id].ty, &graph[id].inputs);
        let left = self.value(inputs[0])?;
        let bits = 8 * self.plan.lane_bytes(ty) as u8;
        let count = graph.constant(inputs[1]).map(|count| count as u8 % bits);
        match op {
            Binary::Shl => self.shift(LEFT, ty, result, left, count?),
            Binary::Shr => self.shift(RIGHT_SIGNED, ty, result, left, count?),
            Binary::Ushr => self.shift(RIGHT, ty, result, left, count?),
            Binary::RotateLeft => {
                let wrapped = self.borrow()?;
                self.shift(RIGHT, ty, wrapped, left, bits - count?);
                self.shift(LEFT, ty, result, left, count?);
                self.out.vex(POR, self.bytes(ty), result, result, wrapped);
            }
            Binary::Mul if ty == Type::Long && !inputs.iter().all(|&input| is_extended_int(graph, input)) => {
                self.multiply_longs(result, left, self.registers[&inputs[1]])?;
            }
            _ => {
                let right = self.value(inputs[1])?;
                self.out.vex(self.opcode_of(op, ty), self.bytes(ty), result, left, right);
            }
        }
        Some(())
    }

    /// From the products of their halves.
    fn multiply_longs(&mut self, result: Register, left: Register, right: Register) -> Option<()> {
        let crossed = self.borrow()?;
        for (product, high, low) in [(crossed, left, right), (result, right, left)] {
            self.shift(RIGHT, Type::Long, product, high, 32);
            self.out.vex(PMULUDQ, VECTOR_BYTES, product, product, low);
        }
        self.out.vex(PADDQ, VECTOR_BYTES, crossed, crossed, result);
        self.shift(LEFT, Type::Long, crossed, crossed, 32);
        self.out.vex(PMULUDQ, VECTOR_BYTES, result, left, right);
        self.out.vex(PADDQ, VECTOR_BYTES, result, result, crossed);
        Some(())
    }

    fn unary(&mut self, op: Unary, [from, ty]: [Type; 2], result: Register, value: Register) {
        let bytes = self.bytes(ty);
        let lane_bits = 8 * self.plan.lane_bytes(ty) as u8;
        match op {
            Unary::Negate | Unary::Abs if ty.is_floating() => {
                // All ones, shifted to be the sign bit or all but that.
                self.out.vex(PCMPEQD, bytes, result, result, result);
                let (direction, count, opcode) =
                    if op == Unary::Abs { (RIGHT, 1, PAND) } else { (LEFT, lane_bits - 1, PXOR) };
                self.shift(direction, ty, result, result, count);
                self.out.vex(opcode, bytes, result, result, value);
            }
            Unary::Negate => {
                self.out.vex(PXOR, bytes, result, result, result);
                self.out.vex(self.opcode_of(Binary::Sub, ty), bytes, result, result, value);
            }
            Unary::Abs => self.out.vex(PABSD, bytes, result, NONE, value),
            Unary::Sqrt => self.out.vex(if ty.is_wide() { SQRTPD } else { SQRTPS }, bytes, result, NONE, value),
            Unary::Rint | Unary::Floor | Unary::Ceil => {
                self.out.vex(if ty.is_wide() { ROUNDPD } else { ROUNDPS }, bytes, result, NONE, value);
                self.out.immediate(match op {
                    Unary::Rint => 0,
                    Unary::Floor => 1,
                    _ => 2,
                });
            }
            Unary::ToByte | Unary::ToShort if lane_bits == 32 => {
                let unused = if op == Unary::ToByte { 24 } else { 16 };
                self.shift(LEFT, ty, result, value, unused);
                self.shift(RIGHT_SIGNED, ty, result, result, unused);
            }
            Unary::ToByte | Unary::ToShort | Unary::Reinterpret => {
                self.out.vex(MOVDQU_LOAD, bytes, result, NONE, value)
            }
            Unary::Convert => self.convert(from, ty, result, value),
            op => unreachable!("{op:?} has no lanes"),
        }
    }

    fn convert(&mut self, from: Type, to: Type, result: Register, value: Register) {
        const EVEN_ONES_FIRST: u8 = 0b1000;
        let bytes = self.bytes(from).max(self.bytes(to));
        let opcode = match (from, to) {
            (Type::Int, Type::Long) => PMOVSXDQ,
            (Type::Int, Type::Float) => CVTDQ2PS,
            (Type::Int, _) => CVTDQ2PD,
            (Type::Float, _) => CVTPS2PD,
            (Type::Double, _) => CVTPD2PS,
            _ => {
                // The low halves of the `long`s are gathered within each half of the register, and then across.
                self.out.vex(PSHUFD, bytes, result, NONE, value);
                self.out.immediate(EVEN_ONES_FIRST);
                self.out.vex(PERMQ, bytes, result, NONE, result);
                return self.out.immediate(EVEN_ONES_FIRST);
            }
        };
        self.out.vex(opcode, bytes, result, NONE, value);
    }

    fn compare(&mut self, relation: Relation, ty: Type, mask: Register, left: Register, right: Register) {
        let bytes = self.bytes(ty);
        if ty.is_floating() {
            self.out.vex(if ty.is_wide() { CMPPD } else { CMPPS }, bytes, mask, left, right);
            return self.out.immediate(match relation {
                Relation::Equal => 0,
                Relation::Less => 1,
                Relation::AtMost | Relation::Below => 2,
            });
        }
        let [equal, greater] = if ty.is_wide() { [PCMPEQQ, PCMPGTQ] } else { [PCMPEQD, PCMPGTD] };
        self.out.vex(if relation == Relation::Equal { equal } else { greater }, bytes, mask, right, left);
    }

    /// Folds the upper half of the lanes into the lower until one is left, and writes that to its word.
    fn combine_lanes(&mut self, Reduction { phi, op, .. }: Reduction) -> Option<()> {
        const SWAP_PAIRS: u8 = 0b01_00_11_10;
        const SWAP_NEIGHBOURS: u8 = 0b10_11_00_01;
        let ty = self.graph[phi].ty;
        let (all, upper) = (self.registers[&phi], self.borrow()?);
        let opcode = self.opcode_of(op, ty);
        if self.bytes(ty) == VECTOR_BYTES {
            self.upper_half(upper, all);
            self.out.vex(opcode, 16, all, all, upper);
        }
        let swaps: &[u8] = if ty.is_wide() { &[SWAP_PAIRS] } else { &[SWAP_PAIRS, SWAP_NEIGHBOURS] };
        for &swap in swaps {
            self.out.vex(PSHUFD, 16, upper, NONE, all);
            self.out.immediate(swap);
            self.out.vex(opcode, 16, all, all, upper);
        }
        let word = self.word(Word::Value(phi));
        self.out.vex(MOVQ_STORE, 16, all, NONE, word);
        self.give_back();
        Some(())
    }
}

fn is_extended_int(graph: &Graph, value: NodeId) -> bool {
    match graph[value].op {
        Op::Const(bits) => i32::try_from(bits).is_ok(),
        Op::Unary(Unary::Convert) => graph[graph[value].inputs[0]].ty == Type::Int,
        _ => false,
    }
}
