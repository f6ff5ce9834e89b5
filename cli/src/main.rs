//! The `cortado` executable.
//!
//! It does without Rust's start-up code. That would put a `SIGSEGV` handler of its own between the VM's and a preloaded
//! library's, and map a signal stack for each thread, aborting the process if it cannot.

#![no_main]

#[global_allocator]
static ALLOCATOR: runtime::saved::Allocator = runtime::saved::Allocator;

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    runtime::os::prepare_process();
    runtime::events::exit(cli::run(std::env::args_os().skip(1).collect()))
}

/// A library that can call this is already running in the process's one VM, so it gets `JNI_EEXIST`.
#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    -5
}
