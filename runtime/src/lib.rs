//! The state of a running VM, and the rules of the JVMS that do not depend on how code is executed. Internal to Cortado.
//!
//! The five runtime data areas (JVMS §2.5) are the [`heap`], the [`method_area`], and each [`Thread`]'s [`JvmStack`],
//! [`NativeMethodStack`] and [`PcRegister`]. [`linking`] turns class files into classes and symbolic references into
//! direct ones. The interpreter, the compiler and the natives plug in through [`Interpreter`], [`Compiler`] and
//! [`Natives`].
//!
//! | folder | subject |
//! | --- | --- |
//! | `values` | Java's values in Rust: kinds, slots, boxes and strings |
//! | `heap` | objects, roots and collections |
//! | `method_area`, `arena` | classes and their members, and the memory that they lie in |
//! | `linking` | loading, linking, resolving and initialising |
//! | `execution` | calling a method in any engine, exceptions and their stack traces |
//! | `threads` | threads, their stacks, monitors, safepoints and continuations |
//! | `tools` | what agents and debuggers are told, and how they control a thread |
//! | `saved` | saving a VM that has booted, and making a later one out of that |
//! | `experience` | what earlier runs of the same program have found out |
//! | `bytecode` | analyses that the engines share |
//! | `flags` | the table of `-XX:` options |
//! | `jdk` | the JDK's releases, and the classes of it that the VM names |
//! | `os`, `arch` | signals, limits and the process; calling conventions |

pub mod arch;
mod arena;
pub mod bytecode;
pub mod events;
pub mod execution;
pub mod experience;
pub mod flags;
pub mod heap;
mod jdk;
pub mod linking;
pub mod method_area;
pub mod os;
pub mod saved;
pub mod threads;
pub mod tools;
mod values;
mod vm;

pub use arena::{Arena, ArenaId, AtomicId, HoldsIds, Id, IdTable, Outlasting, UnloadedRecords};
pub use exceptions::{JavaResult, Thrown};
pub use execution::engines::*;
pub use execution::{backtrace, exceptions};
pub use heap::{Object, Place, Reference, Rooted, Unrooted};
pub use jdk::{known, release};
pub use known::{KnownClass, KnownField, KnownMethod};
pub use method_area::{
    Body, Class, ClassId, Field, FieldId, Loader, LoaderId, Method, MethodId, MethodTraits, Module, ModuleId, Version,
    VersionId,
};
pub use os::{control_group, faults, footprint};
pub use threads::{JvmStack, NativeMethodStack, PcRegister, StackFrame, Thread, ThreadId};
pub use values::{Assignable, JavaType, JavaValue, Kind, Slot, Value, boxing, strings};
pub use vm::{Failure, Options, Setup, Vm, bootstrap, create, enable_exceptions, has_vm, vm};

/// Writes a line to standard error. A closed stream is no reason to stop.
pub fn report(message: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{message}");
}

/// Writes a line of what HotSpot calls the VM's output: to standard output, unless the options say otherwise.
pub fn say(message: std::fmt::Arguments) {
    use std::io::Write;
    match flags::Flag::DisplayVMOutputToStderr.is_on() {
        true => report(message),
        false => _ = writeln!(std::io::stdout(), "{message}"),
    }
}

/// Ends the process, for a fault that no Java code could handle.
pub fn fatal(message: std::fmt::Arguments) -> ! {
    report(format_args!("cortado: {message}"));
    os::exit_at_once(1)
}
