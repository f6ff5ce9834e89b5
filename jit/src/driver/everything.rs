//! `-XX:+CompileEverything`: a test of the compiler on every method that the boot loader has loaded.

use std::collections::BTreeMap;

use classfile::bytecode::Instruction;
use runtime::{Body, MethodId, Thread, linking, vm};

use super::compilation::STOP_SPECULATING;
use crate::state::{engine, report};
use crate::target::Target;

/// Reports how many methods compile, and why the rest do not. None of the code is ever run.
pub fn compile_everything(thread: &Thread) {
    let classes = vm().boot_loader().loaded_classes().into_iter().filter(|class| class.is_initialized());
    let methods: Vec<MethodId> = classes
        .flat_map(|class| class.methods().collect::<Vec<_>>())
        .filter(|method| method.body() == Body::Bytecode)
        .collect();
    for &method in &methods {
        resolve_all(thread, method);
    }
    thread.set_passive(true);
    let mut refusals = BTreeMap::<String, Vec<MethodId>>::new();
    for &method in &methods {
        let target = Target { method, loop_pc: None };
        // SAFETY: the code is thrown away.
        let code = unsafe { thread.with_pins(|| engine().translate(thread, target, STOP_SPECULATING, 0)) };
        if let Err(reason) = code {
            refusals.entry(reason).or_default().push(method);
        }
    }
    thread.set_passive(false);
    let refused: usize = refusals.values().map(Vec::len).sum();
    report(&format!("compiled {} of {} methods", methods.len() - refused, methods.len()));
    for (reason, methods) in refusals {
        report(&format!("{} not, such as {}: {reason}", methods.len(), methods[0]));
    }
}

/// The compiler stops at what is not resolved, and resolves for itself only what needs no Java code or allocation.
fn resolve_all(thread: &Thread, method: MethodId) {
    for (pc, instruction) in method.code().iter().flat_map(|code| code.bytecode.instructions()).flatten() {
        let _ = match instruction {
            Instruction::LoadConstant(index) => linking::resolve_constant(thread, method.version(), index).map(drop),
            Instruction::Invoke { kind, index } => {
                linking::resolve_call(thread, method.version(), index, kind).map(drop)
            }
            Instruction::InvokeDynamic(index) => linking::resolve_call_site(thread, method, pc, index).map(drop),
            Instruction::NewReferenceArray(index) => linking::resolve_class(thread, method.version(), index)
                .and_then(|class| class.array_class(thread))
                .map(drop),
            _ => Ok(()),
        };
        thread.take_exception();
    }
}
