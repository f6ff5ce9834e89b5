//! The AVX2 instructions for each node of a [kernel](super::kernel)'s work.

use runtime::Kind;

use super::kernel::{ADDRESS_REGISTERS, Maker, TRIP, Word};
use crate::graph::{Access, Binary, Graph, NodeId, Op, Relation, Type, Unary, VECTOR_BYTES};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Memory, Register, SCRATCH, Size};

impl Maker<'_> {
    /// The register with a node's value. That of a comparison is 0 or 1, where its own register has a mask.
    fn value(&mut self, id: NodeId) -> Option<Register> {
        let register = self.registers[&id];
        if !matches!(self.graph[id].op, Op::Compare(_)) || !self.plan.work.contains(&id) {
            return Some(register);
        }
        let number = self.borrow()?;
        self.shift(Binary::Ushr, Type::Int, number, register, 31);
        Some(number)
    }

    /// `result` is the register of none of the node's operands, unless the node is a reduction's.
    pub fn emit(&mut self, id: NodeId, result: Register, ahead: usize) -> Option<()> {
        let node = &self.graph[id];
        let inputs = &node.inputs[..];
        let bytes = self.bytes(node.ty);
        match node.op {
            Op::Load(access) => {
                let opcode = match access.kind {
                    kind if kind.size() == self.plan.lane_bytes(node.ty) => MOVDQU,
                    Kind::Byte => PMOVSXBD,
                    Kind::Short => PMOVSXWD,
                    Kind::Char => PMOVZXWD,
                    _ => PMOVZXBD,
                };
                let element = self.element(id, access, ahead)?;
                self.out.vector(opcode, bytes, result, element);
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
                self.out.three(PBLENDVB, bytes, result, if_false, if_true);
                self.out.byte(self.registers[&inputs[0]].number() << 4);
            }
            Op::MultiplyAdd => {
                let [a, b, c] = [0, 1, 2].map(|position| self.registers[&inputs[position]]);
                self.out.vector(MOVDQU, bytes, result, a);
                self.out.three(FMADD213PS.wide_if(node.ty.is_wide()), bytes, result, b, c);
            }
            op => unreachable!("{op:?} has no lanes"),
        }
        Some(())
    }

    fn element(&mut self, id: NodeId, access: Access, ahead: usize) -> Option<Memory> {
        let stream = self.stream_of(id)?;
        let base = ADDRESS_REGISTERS.get(stream).copied().unwrap_or(SCRATCH);
        if base == SCRATCH {
            let word = self.word(Word::Address(self.streams[stream]));
            self.out.two(MOV, Size::Long, base, word);
        }
        let bytes = access.kind.size();
        Some(Memory::at(base, (ahead * bytes) as i32).indexed(TRIP, bytes.ilog2() as u8))
    }

    /// The value has been narrowed to the element's kind, so packing it saturates nothing.
    fn store(&mut self, id: NodeId, access: Access, packed: Register, ahead: usize) -> Option<()> {
        let stored = self.graph[id].inputs[2];
        let mut value = self.value(stored)?;
        let ty = self.graph[stored].ty;
        if access.kind.size() < self.plan.lane_bytes(ty) {
            self.out.upper_half(packed, value);
            self.out.three(if access.kind == Kind::Char { PACKUSDW } else { PACKSSDW }, 16, packed, value, packed);
            if access.kind.size() == 1 {
                self.out.three(PACKSSWB, 16, packed, packed, packed);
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
        self.out.vector(opcode, bytes, value, element);
        Some(())
    }

    fn shift(&mut self, op: Binary, ty: Type, result: Register, value: Register, count: u8) {
        let opcode = match (op, ty.is_wide()) {
            (Binary::Shl, false) => PSLLD,
            (Binary::Shl, true) => PSLLQ,
            (Binary::Shr, _) => PSRAD,
            (_, false) => PSRLD,
            (_, true) => PSRLQ,
        };
        self.out.shift_lanes(opcode, self.bytes(ty), result, value, count);
    }

    /// For an operation that is one instruction.
    pub fn opcode_of(&self, op: Binary, ty: Type) -> Opcode {
        match op {
            Binary::Add if ty.is_floating() => ADDPS.double_if(ty.is_wide()),
            Binary::Sub if ty.is_floating() => SUBPS.double_if(ty.is_wide()),
            Binary::Mul if ty.is_floating() => MULPS.double_if(ty.is_wide()),
            Binary::Div => DIVPS.double_if(ty.is_wide()),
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
            Binary::Shl | Binary::Shr | Binary::Ushr => self.shift(op, ty, result, left, count?),
            Binary::RotateLeft => {
                let wrapped = self.borrow()?;
                self.shift(Binary::Ushr, ty, wrapped, left, bits - count?);
                self.shift(Binary::Shl, ty, result, left, count?);
                self.out.three(POR, self.bytes(ty), result, result, wrapped);
            }
            Binary::Mul if ty == Type::Long && !inputs.iter().all(|&input| is_extended_int(graph, input)) => {
                self.multiply_longs(result, left, self.registers[&inputs[1]])?;
            }
            _ => {
                let right = self.value(inputs[1])?;
                self.out.three(self.opcode_of(op, ty), self.bytes(ty), result, left, right);
            }
        }
        Some(())
    }

    /// From the products of their halves.
    fn multiply_longs(&mut self, result: Register, left: Register, right: Register) -> Option<()> {
        let crossed = self.borrow()?;
        for (product, high, low) in [(crossed, left, right), (result, right, left)] {
            self.shift(Binary::Ushr, Type::Long, product, high, 32);
            self.out.three(PMULUDQ, VECTOR_BYTES, product, product, low);
        }
        self.out.three(PADDQ, VECTOR_BYTES, crossed, crossed, result);
        self.shift(Binary::Shl, Type::Long, crossed, crossed, 32);
        self.out.three(PMULUDQ, VECTOR_BYTES, result, left, right);
        self.out.three(PADDQ, VECTOR_BYTES, result, result, crossed);
        Some(())
    }

    fn unary(&mut self, op: Unary, [from, ty]: [Type; 2], result: Register, value: Register) {
        let bytes = self.bytes(ty);
        let lane_bits = 8 * self.plan.lane_bytes(ty) as u8;
        match op {
            Unary::Negate | Unary::Abs if ty.is_floating() => {
                // All ones, shifted to be the sign bit or all but that.
                self.out.three(PCMPEQD, bytes, result, result, result);
                let (direction, count, opcode) =
                    if op == Unary::Abs { (Binary::Ushr, 1, PAND) } else { (Binary::Shl, lane_bits - 1, PXOR) };
                self.shift(direction, ty, result, result, count);
                self.out.three(opcode, bytes, result, result, value);
            }
            Unary::Negate => {
                self.out.three(PXOR, bytes, result, result, result);
                self.out.three(self.opcode_of(Binary::Sub, ty), bytes, result, result, value);
            }
            Unary::Abs => self.out.vector(PABSD, bytes, result, value),
            Unary::Sqrt => self.out.vector(SQRTPS.double_if(ty.is_wide()), bytes, result, value),
            Unary::Rint | Unary::Floor | Unary::Ceil => {
                self.out.vector(if ty.is_wide() { ROUNDPD } else { ROUNDPS }, bytes, result, value);
                self.out.byte(match op {
                    Unary::Rint => 0,
                    Unary::Floor => 1,
                    _ => 2,
                });
            }
            Unary::ToByte | Unary::ToShort if lane_bits == 32 => {
                let unused = if op == Unary::ToByte { 24 } else { 16 };
                self.shift(Binary::Shl, ty, result, value, unused);
                self.shift(Binary::Shr, ty, result, result, unused);
            }
            Unary::ToByte | Unary::ToShort | Unary::Reinterpret => self.out.vector(MOVDQU, bytes, result, value),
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
            (Type::Double, _) => CVTPS2PD.double_if(true),
            _ => {
                // The low halves of the `long`s are gathered within each half of the register, and then across.
                self.out.vector(PSHUFD, bytes, result, value);
                self.out.byte(EVEN_ONES_FIRST);
                self.out.vector(PERMQ.wide_if(true), bytes, result, result);
                return self.out.byte(EVEN_ONES_FIRST);
            }
        };
        self.out.vector(opcode, bytes, result, value);
    }

    fn compare(&mut self, relation: Relation, ty: Type, mask: Register, left: Register, right: Register) {
        let bytes = self.bytes(ty);
        if ty.is_floating() {
            self.out.three(CMPPS.double_if(ty.is_wide()), bytes, mask, left, right);
            return self.out.byte(relation.predicate());
        }
        let [equal, greater] = if ty.is_wide() { [PCMPEQQ, PCMPGTQ] } else { [PCMPEQD, PCMPGTD] };
        self.out.three(if relation == Relation::Equal { equal } else { greater }, bytes, mask, right, left);
    }
}

fn is_extended_int(graph: &Graph, value: NodeId) -> bool {
    match graph[value].op {
        Op::Const(bits) => i32::try_from(bits).is_ok(),
        Op::Unary(Unary::Convert) => graph[graph[value].inputs[0]].ty == Type::Int,
        _ => false,
    }
}
