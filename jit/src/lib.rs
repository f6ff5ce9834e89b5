//! The compiler. Internal to Cortado.
//!
//! A background thread takes hot methods from a queue, and passes each through six stages. Every speculation is a
//! guard in the code itself, so nothing ever has to patch it. Nothing here knows the interpreter's insides.
//!
//! ```text
//! bytecode --parse--> graph --passes--> graph --lower--> low-level form
//!          --registers--> placed instructions --assemble--> machine code and its tables --code--> the code cache
//! ```
//!
//! # Layers
//!
//! A module uses only those below it. No stage uses another: they meet through the data in `graph`, `lir` and
//! `machine`.
//!
//! | module | subject |
//! | --- | --- |
//! | `driver` | the compiler's thread, one compilation from end to end, and [`runtime::Compiler`] |
//! | `helpers` | the functions that compiled code calls |
//! | `deoptimize` | rebuilding interpreter frames from a compiled one |
//! | `state` | what outlasts a compilation: the options, the queue, and what code depends on |
//! | `listing` | the graph and the machine code, line by line, for `-XX:+PrintAssembly` and the replay |
//! | `explain` | the text of `--explain-jit` |
//! | `code` | the sixth stage: the code cache, and the frames of installed code, on a stack or frozen |
//! | `assemble` | the fifth: writing machine code |
//! | `registers` | the fourth: register allocation |
//! | `lower` | the third: choosing instructions |
//! | `passes` | the second: the optimiser |
//! | `parse` | the first: from bytecode and its profile to a graph |
//! | `lir` | the low-level form, before and after its registers are chosen |
//! | `machine` | what assembling gives: machine code, stack maps, and recipes for deoptimisation |
//! | `emit` | building a graph, and simplifying each node on its way in |
//! | `loops` | analyses of loops |
//! | `history` | which speculations have failed, and the samples of calls |
//! | `graph` | the SSA graph, and the list of helpers |
//! | `x86_64` | registers, and the encoding of instructions |
//! | `target`, `classes`, `cpu` | what is compiled; lasting facts about classes; the processor's features |
//!
//! # Where an optimisation is
//!
//! | optimisation | file |
//! | --- | --- |
//! | devirtualisation; inlining; intrinsics | `parse/calls.rs`; `inlining.rs`; `intrinsics/` |
//! | pruning untaken branches, jump threading; folding constant fields | `parse/control.rs`; `fields.rs` |
//! | constant folding; value numbering | `emit/arithmetic.rs`, `conditions.rs`; `mod.rs` |
//! | check elimination; load elimination | `emit/facts.rs`; `memory.rs` |
//! | the order of the passes; simplifying a whole graph again | `passes/mod.rs`; `copy.rs` |
//! | escape analysis, scalar replacement, lock elision | `passes/escape/` |
//! | stack allocation; whether a callee lets an argument escape | `passes/stack.rs`; `parse/confinement.rs` |
//! | loop-invariant code motion; range-check elimination, and thinning out polls | `passes/hoist.rs`; `range_checks.rs` |
//! | peeling and unswitching; carrying a field in a register | `passes/peel_and_unswitch.rs`; `carry_fields.rs` |
//! | the Vector API | `parse/intrinsics/vectors.rs`, `emit/vectors.rs`, `assemble/vectors.rs` |
//! | removing empty loops; unrolling; dead-code elimination | `passes/empty_loops.rs`; `unroll.rs`; `dead_code.rs` |
//! | strip mining: which loops can, which do, and how | `loops/strips.rs`, `passes/strips.rs`, `lower/strips.rs` |
//! | vectorisation: which loops, and how | `loops/vectorize.rs`, `lower/vectors/` |
//! | lock coarsening; one `int` counter for each loop | `passes/coarsen_locks.rs`; `counters.rs` |
//! | tuning: sampling calls, keeping the samples, and using them | `helpers/sampling.rs`, `history/calls.rs`, `parse/inlining.rs` |
//! | laying out blocks; inline allocation and type tests | `assemble/layout.rs`; `allocation.rs`, `subtypes.rs` |

mod assemble;
mod classes;
mod code;
mod cpu;
mod deoptimize;
mod driver;
mod emit;
mod explain;
mod graph;
mod helpers;
mod history;
mod lir;
mod listing;
mod loops;
mod lower;
mod machine;
mod parse;
mod passes;
mod registers;
mod state;
mod target;
mod x86_64;

pub use driver::compile_everything;
pub use state::{Jit, Options};
