//! What the assembler writes is read back by a disassembler that is not ours.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::InstDecoder;

use super::opcodes::*;
use super::*;

const NAMES: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

fn text(write: impl FnOnce(&mut Assembler)) -> String {
    let mut out = Assembler::default();
    write(&mut out);
    let bytes = out.finish().bytes;
    let instruction = InstDecoder::default().decode_slice(&bytes).unwrap();
    assert_eq!(instruction.len().to_const() as usize, bytes.len(), "{instruction}");
    instruction.to_string()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_registers_and_displacement_are_encoded(
        result in 0..16u8,
        base in 0..16u8,
        index in proptest::option::of((0..16u8).prop_filter("rsp is no index", |&index| index != 4)),
        displacement in prop_oneof![Just(0), 1..200, 200..i32::MAX],
    ) {
        let memory = Memory { index: index.map(Register), shift: if index.is_some() { 2 } else { 0 }, ..Memory::at(Register(base), displacement) };
        let name = |number: u8| NAMES[usize::from(number)];
        let scaled = index.map_or(String::new(), |index| format!(" + {} * 4", name(index)));
        let distance = if displacement == 0 { String::new() } else { format!(" + {displacement:#x}") };
        let place = format!("[{}{scaled}{distance}]", name(base));
        prop_assert_eq!(
            text(|out| out.two(MOV, Size::Long, Register(result), memory)),
            format!("mov {}, qword {place}", name(result))
        );
        prop_assert_eq!(
            text(|out| out.three(PADDD, 32, Register::float(result), Register::float(base), memory)),
            format!("vpaddd ymm{result}, ymm{base}, ymmword {place}")
        );
    }
}

#[test]
fn the_other_forms_are_encoded() {
    assert_eq!(text(|out| out.two(MOV_STORE_BYTE, Size::Byte, RSI, Memory::at(RAX, 0))), "mov byte [rax], sil");
    assert_eq!(text(|out| out.two(MOV, Size::Int, RAX, Memory::scaled(R9, 3, 12))), "mov eax, dword [r9 * 8 + 0xc]");
    assert_eq!(text(|out| out.with_constant(CMP, Size::Int, R8, 300)), "cmp r8d, 0x12c");
    assert_eq!(text(|out| out.store_constant(Size::Short, Memory::at(RDX, 2), 7)), "mov word [rdx + 0x2], 0x7");
    assert_eq!(text(|out| out.load_constant(R10, 1 << 40)), "mov r10, 0x10000000000");
    assert_eq!(text(|out| out.three(SARX.wide_if(true), 16, RAX, R8, RDX)), "sarx rax, rdx, r8");
    assert_eq!(text(|out| out.two(CVTSI2SS.double_if(true), Size::Long, FLOAT_SCRATCH, RDI)), "cvtsi2sd xmm15, rdi");
}
