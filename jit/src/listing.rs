//! What a compilation has made, for people: the text of `-XX:+PrintAssembly`, and the replay's view of the compiler.

use std::fmt::Write;

use runtime::events::{CodeLine, CodeListing};
use runtime::{Thread, vm};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand};

use crate::explain;
use crate::graph::{Graph, Helper, Order};
use crate::machine::MachineCode;
use crate::target::Target;

pub fn list(
    thread: &Thread,
    target: Target,
    graph: &Graph,
    order: &Order,
    machine: &MachineCode,
    is_tuned: bool,
) -> CodeListing {
    let profile = vm().interpreter.profile(thread, target.method).unwrap_or_default();
    let branches = profile.branches.iter().map(|(&pc, it)| (pc, it.taken.saturating_add(it.not_taken)));
    let mut counts: Vec<_> = branches.chain(profile.sites.iter().map(|(&pc, it)| (pc, it.count))).collect();
    counts.sort_unstable();
    let nodes = graph.lines(false).into_iter().map(|(text, site)| CodeLine { text, origin: graph.origin(site) });
    CodeListing {
        is_tuned,
        calls: profile.invocations,
        counts,
        decisions: explain::decisions(graph, order),
        graph: nodes.collect(),
        machine: disassemble(graph, machine),
    }
}

pub fn disassemble(graph: &Graph, machine: &MachineCode) -> Vec<CodeLine> {
    let mut lines = Vec::new();
    let mut last_title = None;
    for stretch in machine.stretches.iter().filter(|stretch| !stretch.offsets.is_empty()) {
        if let Some(title) = stretch.title.filter(|&title| last_title.replace(title) != Some(title)) {
            lines.push(CodeLine { text: format!("{title}:"), origin: Vec::new() });
        }
        let mut offset = stretch.offsets.start;
        while offset < stretch.offsets.end
            && let Ok(instruction) = InstDecoder::default().decode_slice(&machine.bytes[offset..])
        {
            let end = offset + instruction.len().to_const() as usize;
            if instruction.opcode() != Opcode::NOP {
                let text = format!("{offset:4x}  {}", spell(&instruction, end, machine));
                lines.push(CodeLine { text, origin: graph.origin(stretch.site) });
            }
            offset = end;
        }
    }
    lines
}

/// A jump or a call names its target: an offset in the code, or a helper.
fn spell(instruction: &Instruction, end: usize, machine: &MachineCode) -> String {
    let opcode = instruction.opcode();
    if !(opcode.is_jcc() || matches!(opcode, Opcode::JMP | Opcode::CALL)) {
        return instruction.to_string();
    }
    let helper = machine.helper_calls.iter().find(|call| call.offset as usize + size_of::<i32>() == end);
    match (instruction.operand(0), helper) {
        (_, Some(call)) => format!("{opcode} {:?}", Helper::ALL[call.helper as usize]),
        (Operand::ImmediateI8 { imm }, _) => format!("{opcode} {:x}", end.wrapping_add_signed(imm.into())),
        (Operand::ImmediateI32 { imm }, _) => format!("{opcode} {:x}", end.wrapping_add_signed(imm as isize)),
        _ => instruction.to_string(),
    }
}

/// With a comment wherever the source line changes.
pub fn assembly(target: Target, lines: &[CodeLine]) -> String {
    let mut text = format!("machine code of {}", explain::title(target));
    let mut last_place = None;
    for line in lines {
        let place = line
            .origin
            .first()
            .map(|at| format!("{} of {}", explain::line(at.method, at.pc), explain::name(at.method)));
        let _ = match &place {
            Some(new) if place != last_place => write!(text, "\n  {:<56}; {new}", line.text),
            _ => write!(text, "\n  {}", line.text),
        };
        last_place = place;
    }
    text
}
