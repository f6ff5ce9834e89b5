//! The executable stands in for `libjvm.so`.

#[path = "../natives/build.rs"]
mod libjvm;

fn main() {
    libjvm::main();
}
