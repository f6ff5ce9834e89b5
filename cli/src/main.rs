//! The `cortado` executable.

fn main() {
    runtime::events::exit(cli::run(std::env::args_os().skip(1).collect()))
}

/// A library that can call this is already running in the process's one VM, so it gets `JNI_EEXIST`.
#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    -5
}
