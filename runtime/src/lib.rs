//! The state of a running VM, and the rules of the JVMS that do not depend on how code is executed. Internal to Cortado.
//!
//! The five runtime data areas (JVMS §2.5) are the [`heap`], the [`method_area`], and each [`Thread`]'s [`JvmStack`],
//! [`NativeMethodStack`] and [`PcRegister`]. [`linking`] turns class files into classes and symbolic references into
//! direct ones. The interpreter, the compiler and the natives plug in through [`Interpreter`], [`Compiler`] and
//! [`Natives`].

pub mod arch;
mod arena;
pub mod backtrace;
pub mod boxing;
pub mod control_group;
mod crash;
mod engines;
pub mod events;
pub mod exceptions;
pub mod execution;
pub mod faults;
pub mod footprint;
pub mod heap;
mod kind;
pub mod known;
pub mod linking;
pub mod method_area;
pub mod operands;
pub mod os;
pub mod release;
mod slot;
pub mod strings;
pub mod threads;
mod value;
mod vm;

pub use arena::{Arena, ArenaId, AtomicId, Doomed, Id};
pub use engines::*;
pub use exceptions::{JavaResult, Thrown};
pub use heap::{Object, Place, Reference, Rooted, Unrooted};
pub use kind::Kind;
pub use known::{KnownClass, KnownField, KnownMethod};
pub use method_area::{
    Body, Class, ClassId, Field, FieldId, Loader, LoaderId, Method, MethodId, MethodTraits, Module, ModuleId,
};
pub use slot::{Slot, Value};
pub use threads::{JvmStack, NativeMethodStack, PcRegister, StackFrame, Thread, ThreadId};
pub use value::{Assignable, JavaType, JavaValue};
pub use vm::{Options, Setup, Vm, bootstrap, create, enable_exceptions, has_vm, vm};

/// Writes a line to standard error. A closed stream is no reason to stop.
pub fn report(message: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{message}");
}

/// Writes a line of what HotSpot calls the VM's output: to standard output, unless the options say otherwise.
pub fn say(message: std::fmt::Arguments) {
    use std::io::Write;
    match vm().options.output_to_stderr {
        true => report(message),
        false => _ = writeln!(std::io::stdout(), "{message}"),
    }
}

/// Ends the process, for a fault that no Java code could handle.
pub fn fatal(message: std::fmt::Arguments) -> ! {
    report(format_args!("cortado: {message}"));
    os::exit_at_once(1)
}
