//! The executable stands in for `libjvm.so`, and lies at a fixed address.

#[path = "../natives/build.rs"]
mod libjvm;

fn main() {
    libjvm::main();
    // A saved boot has the addresses of its functions. This one is far from the low addresses, which the VM needs.
    println!("cargo:rustc-link-arg-bins=-Wl,--no-pie,--image-base=0x500000000000,--build-id");
}
