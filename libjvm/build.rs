//! The JDK's libraries ask for `libjvm.so` by that name, and take whichever loaded library answers to it.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rustc-link-arg-cdylib=-Wl,-soname,libjvm.so");
}
