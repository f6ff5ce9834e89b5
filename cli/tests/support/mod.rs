//! Running Cortado and the JDK's own tools from a test.

#![allow(dead_code, reason = "each test binary uses a part")]

mod jdk_tools;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use jdk_tools::*;

pub fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples")
}

pub fn cortado() -> Command {
    command(Path::new(env!("CARGO_BIN_EXE_cortado")))
}

/// The build under test, and the one that users get if `CORTADO_OPTIMISED` names it.
pub fn builds() -> Vec<PathBuf> {
    let mut builds = vec![env!("CARGO_BIN_EXE_cortado").into()];
    builds.extend(std::env::var_os("CORTADO_OPTIMISED").map(PathBuf::from));
    builds
}
