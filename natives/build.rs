//! Makes this package's executables stand in for `libjvm.so`, which the JDK's libraries are linked against.
//!
//! Link arguments reach only the package that asks for them, so `jit`, `monitoring` and `cli` use this script too.

pub fn main() {
    println!("cargo:rerun-if-changed=Cargo.toml");
    println!("cargo:rustc-link-arg=-Wl,-soname,libjvm.so");
    for pattern in ["JVM_*", "JNI_*", "jio_*"] {
        println!("cargo:rustc-link-arg=-Wl,--export-dynamic-symbol={pattern}");
    }
}
