//! Finding and running other programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The arguments with which cargo selects the optimised VM.
pub const RELEASE_VM: [&str; 5] = ["--release", "--package", "cli", "--bin", "cortado"];

pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

pub fn target_folder() -> Result<PathBuf> {
    // This program is <target>/<profile>/xtask, wherever the user keeps <target>.
    Ok(env::current_exe()?.ancestors().nth(2).context("cannot find cargo's target folder")?.to_owned())
}

/// The cargo that built this program, aimed at the workspace but left in the user's working directory.
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg(subcommand).arg("--manifest-path").arg(workspace_root().join("Cargo.toml"));
    cargo
}

pub fn find_on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// Runs `command` to its end, which must be a success.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
