//! The AVX2 instructions for the Vector API's [operations](VectorOp).

use runtime::Kind;

use super::Writer;
use super::moves::register;
use crate::graph::{Binary, Lanes, Relation, VECTOR_BYTES, VectorOp};
use crate::lir::{Address, Form, Place, Placed};
use crate::x86_64::opcodes::*;
use crate::x86_64::{FLOAT_SCRATCH, Operand, Register};

const HALF_BYTES: usize = VECTOR_BYTES / 2;

/// Of the register.
fn width(lanes: Lanes) -> usize {
    lanes.bytes().max(HALF_BYTES)
}

/// The one of those for lanes of 1, 2, 4 and 8 bytes. Where there is none, a row repeats a neighbour.
fn by_size(kind: Kind, opcodes: [Opcode; 4]) -> Opcode {
    opcodes[kind.size().ilog2() as usize]
}

/// For an operation that is one instruction.
fn binary_opcode(op: Binary, lanes: Lanes) -> Opcode {
    let is_wide = lanes.kind.size() == 8;
    match op {
        Binary::Add if lanes.is_floating() => ADDPS.double_if(is_wide),
        Binary::Sub if lanes.is_floating() => SUBPS.double_if(is_wide),
        Binary::Mul if lanes.is_floating() => MULPS.double_if(is_wide),
        Binary::Min if lanes.is_floating() => MINPS.double_if(is_wide),
        Binary::Div => DIVPS.double_if(is_wide),
        Binary::Add => by_size(lanes.kind, [PADDB, PADDW, PADDD, PADDQ]),
        Binary::Sub => by_size(lanes.kind, [PSUBB, PSUBW, PSUBD, PSUBQ]),
        Binary::Mul => by_size(lanes.kind, [PMULLW, PMULLW, PMULLD, PMULLD]),
        Binary::Min => by_size(lanes.kind, [PMINSB, PMINSW, PMINSD, PMINSD]),
        Binary::Max => by_size(lanes.kind, [PMAXSB, PMAXSW, PMAXSD, PMAXSD]),
        Binary::And => PAND,
        Binary::Or => POR,
        Binary::Xor => PXOR,
        Binary::Shl => PSLLVD.wide_if(is_wide),
        Binary::Shr => PSRAVD,
        Binary::Ushr => PSRLVD.wide_if(is_wide),
        op => unreachable!("{op:?} has no lanes"),
    }
}

fn extending_opcode(from: Kind, to: Kind, is_signed: bool) -> Opcode {
    let [signed, unsigned] = match (from.size(), to.size()) {
        (1, 2) => [PMOVSXBW, PMOVZXBW],
        (1, 4) => [PMOVSXBD, PMOVZXBD],
        (1, _) => [PMOVSXBQ, PMOVZXBQ],
        (2, 4) => [PMOVSXWD, PMOVZXWD],
        (2, _) => [PMOVSXWQ, PMOVZXWQ],
        _ => [PMOVSXDQ, PMOVZXDQ],
    };
    if is_signed { signed } else { unsigned }
}

impl Writer<'_> {
    pub(super) fn vector(&mut self, op: VectorOp, lanes: Lanes, it: &Placed) {
        let input = |position: usize| register(it.inputs[position]);
        let (result, bytes, is_wide) = (it.output, width(lanes), lanes.kind.size() == 8);
        match op {
            VectorOp::Splat => {
                self.out.vector(MOVD.wide_if(is_wide), HALF_BYTES, result, input(0));
                let broadcast = by_size(lanes.kind, [PBROADCASTB, PBROADCASTW, PBROADCASTD, PBROADCASTQ]);
                self.out.vector(broadcast, bytes, result, result);
            }
            VectorOp::Indices => {
                let indices = self.data(VECTOR_BYTES, |out, _| {
                    for index in 0..VECTOR_BYTES / lanes.kind.size() {
                        out.bytes(&index.to_le_bytes()[..lanes.kind.size()]);
                    }
                });
                self.out.vector(MOVDQU, bytes, result, Operand::Data(indices));
            }
            VectorOp::Binary(op) => self.out.three(binary_opcode(op, lanes), bytes, result, input(0), input(1)),
            VectorOp::MultiplyHalves => self.out.three(PMULUDQ, bytes, result, input(0), input(1)),
            VectorOp::Shift(op) => self.shift_lanes(op, lanes, it),
            VectorOp::Sqrt => self.out.vector(SQRTPS.double_if(is_wide), bytes, result, input(0)),
            VectorOp::MultiplyAdd => {
                self.fuse([FMADD231PS, FMADD213PS].map(|opcode| opcode.wide_if(is_wide)), bytes, it)
            }
            VectorOp::Compare(relation) => self.compare_lanes(relation, lanes, result, input(0), input(1)),
            VectorOp::Blend => {
                self.out.three(PBLENDVB, bytes, result, input(2), input(1));
                self.out.byte(input(0).number() << 4);
            }
            VectorOp::Extend { from, is_signed } => {
                self.out.vector(extending_opcode(from, lanes.kind, is_signed), bytes, result, input(0))
            }
            VectorOp::Pack => self.pack(lanes.kind, result, input(0)),
            VectorOp::Convert { from } => {
                let opcode = match (from, lanes.kind) {
                    (Kind::Int, Kind::Float) => CVTDQ2PS,
                    (Kind::Int, _) => CVTDQ2PD,
                    (_, Kind::Int) => CVTTPS2DQ,
                    _ => CVTPS2PD.double_if(from == Kind::Double),
                };
                self.out.vector(opcode, bytes.max(width(lanes.of(from))), result, input(0));
            }
            VectorOp::Skip(skipped) if usize::from(skipped) == HALF_BYTES => self.out.upper_half(result, input(0)),
            VectorOp::Skip(skipped) => self.out.shift_lanes(PSRLDQ, HALF_BYTES, result, input(0), skipped),
            VectorOp::First => self.out.vector(MOVD_STORE.wide_if(is_wide), HALF_BYTES, input(0), result),
            VectorOp::Signs => match lanes.kind.size() {
                1 => self.out.vector(PMOVMSKB, bytes, result, input(0)),
                2 => {
                    self.out.upper_half(FLOAT_SCRATCH, input(0));
                    self.out.three(PACKSSWB, HALF_BYTES, FLOAT_SCRATCH, input(0), FLOAT_SCRATCH);
                    self.out.vector(PMOVMSKB, HALF_BYTES, result, FLOAT_SCRATCH);
                }
                _ => self.out.vector(MOVMSKPS.double_if(is_wide), bytes, result, input(0)),
            },
        }
    }

    fn shift_lanes(&mut self, op: Binary, lanes: Lanes, it: &Placed) {
        let [by_constant, by_register] = match op {
            Binary::Shl => [[PSLLW, PSLLW, PSLLD, PSLLQ], [PSLLW_BY, PSLLW_BY, PSLLD_BY, PSLLQ_BY]],
            Binary::Shr => [[PSRAW, PSRAW, PSRAD, PSRAD], [PSRAW_BY, PSRAW_BY, PSRAD_BY, PSRAD_BY]],
            _ => [[PSRLW, PSRLW, PSRLD, PSRLQ], [PSRLW_BY, PSRLW_BY, PSRLD_BY, PSRLQ_BY]],
        }
        .map(|opcodes| by_size(lanes.kind, opcodes));
        let vector = register(it.inputs[0]);
        if let Place::Constant(count) = it.inputs[1] {
            return self.out.shift_lanes(by_constant, width(lanes), it.output, vector, count as u8);
        }
        self.out.vector(MOVD, HALF_BYTES, FLOAT_SCRATCH, register(it.inputs[1]));
        self.out.three(by_register, width(lanes), it.output, vector, FLOAT_SCRATCH);
    }

    fn compare_lanes(&mut self, relation: Relation, lanes: Lanes, mask: Register, left: Register, right: Register) {
        if lanes.is_floating() {
            self.out.three(CMPPS.double_if(lanes.kind == Kind::Double), width(lanes), mask, left, right);
            return self.out.byte(relation.predicate());
        }
        let opcodes = match relation {
            Relation::Equal => [PCMPEQB, PCMPEQW, PCMPEQD, PCMPEQQ],
            _ => [PCMPGTB, PCMPGTW, PCMPGTD, PCMPGTQ],
        };
        self.out.three(by_size(lanes.kind, opcodes), width(lanes), mask, right, left);
    }

    fn pack(&mut self, kind: Kind, result: Register, vector: Register) {
        const EVEN_ONES: u8 = 0b1000_1000;
        self.out.upper_half(FLOAT_SCRATCH, vector);
        self.out.three(by_size(kind, [PACKUSWB, PACKUSDW, SHUFPS, SHUFPS]), HALF_BYTES, result, vector, FLOAT_SCRATCH);
        if kind == Kind::Int {
            self.out.byte(EVEN_ONES);
        }
    }

    /// The vectors that follow the inputs of an address.
    fn vector_inputs(&self, it: &Placed) -> Vec<Register> {
        let positions = (0..it.inputs.len()).filter(|&position| self.input_form(it, position) == Form::Vector);
        positions.map(|position| register(it.inputs[position])).collect()
    }

    pub(super) fn load_vector(&mut self, lanes: Lanes, address: Address, it: &Placed) {
        let memory = self.memory(address, it);
        match self.vector_inputs(it)[..] {
            [mask] => self.out.three(PMASKMOVD, width(lanes), it.output, mask, memory),
            _ => {
                self.out.vector(if lanes.bytes() < HALF_BYTES { MOVQ } else { MOVDQU }, width(lanes), it.output, memory)
            }
        }
    }

    pub(super) fn store_vector(&mut self, lanes: Lanes, address: Address, it: &Placed) {
        let memory = self.memory(address, it);
        let opcode = if lanes.bytes() < HALF_BYTES { MOVQ_STORE } else { MOVDQU_STORE };
        match self.vector_inputs(it)[..] {
            [mask, vector] => self.out.three(PMASKMOVD_STORE, width(lanes), vector, mask, memory),
            [vector] => self.out.vector(opcode, width(lanes), vector, memory),
            _ => unreachable!("a store has a vector"),
        }
    }
}
