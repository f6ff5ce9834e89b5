//! Feeds any bytes to the parser, the format checks, the verifier and the builder.
//!
//!     cd classfile && cargo fuzz run --sanitizer none class FOLDER_OF_CLASS_FILES

#![no_main]

#[path = "../tests/support/decode.rs"]
mod decode;
#[path = "../tests/support/exercise.rs"]
mod exercise;
#[path = "../tests/support/jdk.rs"]
mod jdk;

use std::cell::RefCell;

use classfile::verify::ClassPath;

type Find = fn(&str) -> Option<Vec<u8>>;

thread_local! {
    static CLASS_PATH: RefCell<ClassPath<Find>> = RefCell::new(ClassPath::new(|name| jdk::CLASSES.get(name).cloned()));
}

libfuzzer_sys::fuzz_target!(init: { std::sync::LazyLock::force(&jdk::CLASSES); }, |bytes: &[u8]| {
    CLASS_PATH.with_borrow_mut(|class_path| exercise::exercise(bytes, class_path));
});
