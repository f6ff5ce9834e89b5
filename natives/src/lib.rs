//! The VM's side of the installed JDK: finding it, booting it, JNI, and the native methods that it leaves to the VM.
//!
//! A native method is found in a [`natives!`] table if the VM implements it, and otherwise in a library, which is called
//! through JNI. Nothing here knows which engine runs a method.
//!
//! # Layers
//!
//! A module uses only those below it. What differs between the JDK's releases lies beside what it differs from.
//!
//! | module | subject |
//! | --- | --- |
//! | `linker` | the list of all tables, and [`runtime::Natives`] |
//! | `startup` | booting the JDK, saving and resuming that, its system properties, and finding and calling `main` |
//! | `exports` | the `JVM_*` and `jio_*` functions that the JDK's libraries import |
//! | `foreign` | `java.lang.foreign`: downcalls and upcalls |
//! | `jni` | calling a library's native methods, and the functions that they call back |
//! | `unsafe_access` | `Unsafe`, and shared memory scopes |
//! | `stack` | all that reads a thread's stack |
//! | `invoke` | method handles |
//! | `reflection` | classes, their members, their loaders and modules |
//! | `signals` | POSIX signals |
//! | `threads` | starting, attaching, waiting and ending |
//! | `lang` | the small natives that need none of the above |
//! | `host` | the machine's clocks and processors |
//! | `state` | what the natives keep, which they reach through the VM |
//! | `table` | the [`natives!`] macro |
//! | `installation` | the JDK's files, and the options of the launch |
//! | `arch` | calling conventions |
//!
//! # Where a native method is
//!
//! The first row that fits holds it. One that no row fits, such as `FileOutputStream.writeBytes`, is the JDK's own C code.
//!
//! | native methods | file |
//! | --- | --- |
//! | the management beans', `ThreadSnapshot`'s and `Perf`'s | the `monitoring` crate |
//! | `wait`, `notify`, `holdsLock`, `sleep`, `yield`, `park`, `interrupt` | `threads/waiting.rs` |
//! | stack traces, of a `Throwable` or a `Thread`; a `NullPointerException`'s message | `stack/traces.rs` |
//! | `StackWalker`'s batches; what is asked of one `StackFrameInfo` | `stack/walker.rs`; `frame_info.rs` |
//! | `getCallerClass` and other questions of who is calling; `AccessController` | `stack/callers.rs`; `access_control.rs` |
//! | virtual threads, carriers, scoped values; the rest of `Thread` | `threads/virtual_threads.rs`; `lifecycle.rs` |
//! | `Class.forName`, `ClassLoader`; `Module`, `BootLoader` | `reflection/loading.rs`; `modules.rs` |
//! | a class's fields, methods and record components; its inner classes, nest and permitted subclasses | `reflection/members.rs`; `nesting.rs` |
//! | `Method.invoke`, `Constructor.newInstance`; `Array`; `ConstantPool`; assertion status | `reflection/calls.rs`; `arrays.rs`; `constant_pool.rs`; `assertions.rs` |
//! | the rest of `Class` and `Reflection` | `reflection/class.rs` |
//! | `MethodHandle`, `MethodHandleNatives` | `invoke/mod.rs` |
//! | `Unsafe`'s accesses, fences and allocation; the rest of it; `ScopedMemoryAccess` | `unsafe_access/memory.rs`; `objects.rs`; `scopes.rs` |
//! | `jdk.internal.foreign` | `foreign/mod.rs` |
//! | `Signal` | `signals.rs` |
//! | the VM's properties and arguments | `startup/properties.rs` |
//! | `Object`, `String`, `Float`, `Double`; `java.lang.ref` | `lang/object.rs`; `references.rs` |
//! | `Shutdown` | `threads/shutdown.rs` |
//! | `System`, `Runtime`; `Math`, `StrictMath`; `CRC32`, `Adler32` | `lang/system.rs`; `math.rs`; `checksums.rs` |
//! | what the VM supports: `VM`, `CDS`, previews, vectors, containers | `lang/internals.rs` |

#[macro_use]
mod arch;
#[macro_use]
pub mod table;
#[macro_use]
pub mod jni;

pub mod exports;
mod foreign;
pub mod host;
mod installation;
mod invoke;
pub mod lang;
mod linker;
mod reflection;
mod signals;
pub mod stack;
mod startup;
pub mod state;
pub mod threads;
mod unsafe_access;

pub use installation::{Agent, Assertions, Image, Installation, Jdk, JdkError, Launch, Library, Main, Report, is_jar};
pub use linker::TABLES;
pub use reflection::loading::system_loader;
pub use startup::launcher::{run, start};
pub use startup::properties::{set_vm_property, vm_properties, vm_property};
pub use startup::purity::Purity;
pub use startup::saving::boot_and_freeze;
pub use startup::variable::{TEMPORARY_FOLDER, shapes_the_boot};
pub use state::{JdkNatives, Monitoring};
