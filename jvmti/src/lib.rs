//! The JVM Tool Interface, on which agents run: the JDK's `libinstrument` and `libjdwp`, and profilers. Internal to Cortado.
//!
//! An agent is a C library. It gets an [`Environment`](environment::Environment), whose first word leads to a
//! [table of functions](functions), and asks for capabilities and events. The runtime knows all agents as one
//! [`Tools`], and this crate does not know which engine runs a frame.
//!
//! | subject | file |
//! | --- | --- |
//! | loading an agent's library | `libraries.rs` |
//! | from C to Rust: arguments, results and memory; the errors | `entry.rs`; `error.rs` |
//! | an agent's state; its capabilities | `environment.rs`; `capabilities.rs` |
//! | turning events on; sending them | `events/enabling.rs`; `events/posting.rs` |
//! | threads; their groups; their monitors; raw monitors | `threads/mod.rs`; `groups.rs`; `monitors.rs`; `raw_monitors.rs` |
//! | stack traces; locals, popping and early return | `stack/traces.rs`; `frames.rs` |
//! | classes; fields and methods; modules and search paths | `classes/mod.rs`; `members.rs`; `modules.rs` |
//! | transforming and redefining classes | `classes/redefinition.rs` |
//! | breakpoints and watched fields | `breakpoints.rs` |
//! | tags; walking the heap | `heap/tags.rs`; `walking.rs` |
//! | properties, clocks and the rest | `system.rs` |

#[macro_use]
mod entry;

mod breakpoints;
mod capabilities;
mod classes;
mod environment;
mod error;
mod events;
mod functions;
mod heap;
mod libraries;
mod stack;
mod system;
mod threads;

use std::ffi::{CStr, OsStr, c_void};

pub use environment::Agents;
use environment::Environment;
pub use libraries::start;
use runtime::linking::Definition;
use runtime::threads::ThreadKey;
use runtime::tools::{Notice, Tools, Transformed};
use runtime::{LoaderId, Thread};

impl Tools for Agents {
    fn notify(&self, thread: &Thread, notice: &Notice) {
        events::posting::notify(thread, notice);
    }

    fn transform(
        &self,
        thread: &Thread,
        loader: LoaderId,
        definition: &Definition,
        bytes: &[u8],
    ) -> Option<Transformed> {
        classes::redefinition::transform_new_class(thread, loader, definition, bytes)
    }

    fn follows(&self, thread: ThreadKey) -> bool {
        events::enabling::is_followed(thread)
    }

    fn environment(&self, version: i32) -> Option<*mut c_void> {
        self.catch_up();
        let create = || std::ptr::from_ref(Environment::create(&functions::FUNCTIONS)).cast_mut().cast();
        system::is_supported(version).then(create)
    }

    fn attach(&self, thread: &Thread, library: &OsStr, is_path: bool, options: &OsStr) -> Result<i32, String> {
        libraries::attach(thread, library, is_path, options)
    }

    fn find_symbol(&self, name: &CStr) -> Option<usize> {
        self.libraries.lock().iter().find_map(|library| library.symbol(name)).map(|address| address.addr().get())
    }

    fn native_prefixes(&self) -> Vec<Vec<u8>> {
        self.in_order_of_transforming().iter().flat_map(|env| env.state.lock().prefixes.clone()).collect()
    }
}
