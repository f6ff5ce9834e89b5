//! The opcodes that are used, by the names of Intel's manual. An instruction that has a register and an operand writes the
//! register, unless its name says `STORE`.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode {
    /// The prefix that is part of it, or zero.
    pub(super) prefix: u8,
    /// 1 for the opcodes after `0F`, 2 for `0F 38` and 3 for `0F 3A`.
    pub(super) map: u8,
    pub(super) byte: u8,
    /// What an instruction with one operand has in the place of a register.
    pub(super) digit: u8,
    /// The `W` bit of a VEX prefix.
    pub(super) is_wide: bool,
}

impl Opcode {
    /// The form for 64-bit values of an instruction that is encoded with VEX.
    pub const fn wide_if(self, is_wide: bool) -> Opcode {
        Opcode { is_wide, ..self }
    }

    /// For a scalar instruction on floating-point registers: whether its VEX form has a middle operand.
    pub(super) fn reads_its_register(self) -> bool {
        self.map == ROUNDSS.map || self.byte == CVTSI2SS.byte || (SQRTSS.byte..=MAXSS.byte).contains(&self.byte)
    }

    /// The form for `double`s of an instruction for `float`s.
    pub const fn double_if(self, is_double: bool) -> Opcode {
        match self.prefix {
            0 if is_double => Opcode { prefix: 0x66, ..self },
            0xf3 if is_double => Opcode { prefix: 0xf2, ..self },
            _ => self,
        }
    }
}

macro_rules! opcodes {
    ($($prefix:literal, $map:literal: $($name:ident $byte:literal $(/ $digit:literal)?),*;)*) => {$($(
        pub const $name: Opcode =
            Opcode { prefix: $prefix, map: $map, byte: $byte, digit: 0 $(+ $digit)?, is_wide: false };
    )*)*};
}

opcodes! {
    0, 0: ADD 0x03, OR 0x0b, AND 0x23, SUB 0x2b, XOR 0x33, CMP 0x3b, CMP_REVERSED 0x39, TEST 0x85, LEA 0x8d, MOVSXD 0x63, SUB_BYTE 0x2a;
    0, 0: MOV 0x8b, MOV_STORE 0x89, MOV_STORE_BYTE 0x88, XCHG 0x87, XCHG_BYTE 0x86, IMUL_BY 0x69;
    0, 0: MOV_CONSTANT 0xc7, MOV_CONSTANT_BYTE 0xc6, CMP_CONSTANT_BYTE 0x80 / 7, TEST_CONSTANT_BYTE 0xf6;
    0, 0: ROL 0xc1, SHL 0xc1 / 4, SHR 0xc1 / 5, SAR 0xc1 / 7;
    0, 0: ROL_BY_CL 0xd3, SHL_BY_CL 0xd3 / 4, SHR_BY_CL 0xd3 / 5, SAR_BY_CL 0xd3 / 7;
    0, 0: NEG 0xf7 / 3, IMUL_WIDENING 0xf7 / 5, IDIV 0xf7 / 7, CALL 0xff / 2, JMP 0xff / 4;
    0, 1: IMUL 0xaf, MOVZX_BYTE 0xb6, MOVZX_SHORT 0xb7, MOVSX_BYTE 0xbe, MOVSX_SHORT 0xbf, CMPXCHG 0xb1, XADD 0xc1;
    0xf3, 1: POPCNT 0xb8, TZCNT 0xbc, LZCNT 0xbd;
    0x66, 2: SHLX 0xf7;
    0xf2, 2: SHRX 0xf7;
    0xf3, 2: SARX 0xf7;

    0xf3, 1: MOVSS 0x10, MOVSS_STORE 0x11, CVTSI2SS 0x2a, CVTTSS2SI 0x2c, SQRTSS 0x51, ADDSS 0x58, MULSS 0x59;
    0xf3, 1: CVTSS2SD 0x5a, SUBSS 0x5c, MINSS 0x5d, DIVSS 0x5e, MAXSS 0x5f;
    0, 1: MOVUPS_STORE 0x11, MOVAPS 0x28, UCOMISS 0x2e, ANDPS 0x54, ORPS 0x56, XORPS 0x57;
    0x66, 1: MOVD 0x6e, MOVD_STORE 0x7e;
    0x66, 2: FMADD213SS 0xa9, FMADD231SS 0xb9;
    0x66, 3: ROUNDSS 0x0a, ROUNDSD 0x0b;

    0, 1: SQRTPS 0x51, ADDPS 0x58, MULPS 0x59, CVTPS2PD 0x5a, CVTDQ2PS 0x5b, SUBPS 0x5c, DIVPS 0x5e, CMPPS 0xc2;
    0x66, 1: PADDB 0xfc, PADDW 0xfd, PADDD 0xfe, PADDQ 0xd4, PSUBB 0xf8, PSUBW 0xf9, PSUBD 0xfa, PSUBQ 0xfb;
    0x66, 1: PAND 0xdb, POR 0xeb, PXOR 0xef, PMULLW 0xd5, PMULUDQ 0xf4, PCMPEQD 0x76, PCMPGTD 0x66;
    0x66, 1: PSRLD 0x72 / 2, PSRAD 0x72 / 4, PSLLD 0x72 / 6, PSRLQ 0x73 / 2, PSLLQ 0x73 / 6;
    0x66, 1: PACKSSWB 0x63, PACKSSDW 0x6b, PSHUFD 0x70, MOVQ_STORE 0xd6;
    0xf3, 1: MOVDQU 0x6f, MOVDQU_STORE 0x7f, MOVQ 0x7e, CVTDQ2PD 0xe6;
    0x66, 2: PMULLD 0x40, PMULDQ 0x28, PMINSD 0x39, PMAXSD 0x3d, PABSD 0x1e, PCMPEQQ 0x29, PCMPGTQ 0x37, PACKUSDW 0x2b;
    0x66, 2: PMOVSXBD 0x21, PMOVSXWD 0x23, PMOVSXDQ 0x25, PMOVZXBD 0x31, PMOVZXWD 0x33, FMADD213PS 0xa8;
    0x66, 2: PBROADCASTB 0x78, PBROADCASTW 0x79, PBROADCASTD 0x58, PBROADCASTQ 0x59;
    0x66, 3: PERMQ 0x00, ROUNDPS 0x08, ROUNDPD 0x09, EXTRACTI128 0x39, PBLENDVB 0x4c;

    0, 1: MOVMSKPS 0x50, MINPS 0x5d, SHUFPS 0xc6;
    0xf3, 1: CVTTPS2DQ 0x5b;
    0x66, 1: PCMPEQB 0x74, PCMPEQW 0x75, PCMPGTB 0x64, PCMPGTW 0x65, PMINSW 0xea, PMAXSW 0xee, PACKUSWB 0x67;
    0x66, 1: PSRLW 0x71 / 2, PSRAW 0x71 / 4, PSLLW 0x71 / 6, PSRLDQ 0x73 / 3, PMOVMSKB 0xd7;
    0x66, 1: PSRLW_BY 0xd1, PSRLD_BY 0xd2, PSRLQ_BY 0xd3, PSRAW_BY 0xe1, PSRAD_BY 0xe2;
    0x66, 1: PSLLW_BY 0xf1, PSLLD_BY 0xf2, PSLLQ_BY 0xf3;
    0x66, 2: PMINSB 0x38, PMAXSB 0x3c, PSRLVD 0x45, PSRAVD 0x46, PSLLVD 0x47, FMADD231PS 0xb8;
    0x66, 2: PMOVSXBW 0x20, PMOVSXBQ 0x22, PMOVSXWQ 0x24, PMOVZXBW 0x30, PMOVZXBQ 0x32, PMOVZXWQ 0x34, PMOVZXDQ 0x35;
    0x66, 2: PMASKMOVD 0x8c, PMASKMOVD_STORE 0x8e;
}

/// Whole instructions, and a prefix.
pub const PUSH_RBP: &[u8] = &[0x55];
pub const LEAVE: &[u8] = &[0xc9];
pub const RET: &[u8] = &[0xc3];
pub const PAUSE: &[u8] = &[0xf3, 0x90];
pub const CDQ: &[u8] = &[0x99];
pub const CQO: &[u8] = &[0x48, 0x99];
pub const VZEROUPPER: &[u8] = &[0xc5, 0xf8, 0x77];
pub const LOCK: &[u8] = &[0xf0];
