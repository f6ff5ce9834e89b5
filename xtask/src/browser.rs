//! Testing and measuring the replay page in headless Chromium, with the tools that this needs set up first.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::jdk::Jdk;
use crate::{command, install};

const CHROMIUM_NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const OLDEST_NODE: u32 = 20;

pub fn run(args: &[OsString]) -> Result<()> {
    let is_bench = match args {
        [] => false,
        [option] if option == "--bench" => true,
        _ => bail!("the only option of `browser` is --bench"),
    };
    let jdk = Jdk::find_or_install()?;
    // The selection of `cargo xtask test`, so that nothing is built twice.
    command::run(command::cargo("test").args(["--workspace", "--no-run"]))?;
    run_script(if is_bench { "bench" } else { "test" }, &jdk)
}

/// Runs a script of the browser tests' `package.json` on the VM that `cargo test` has built.
pub fn run_script(script: &str, jdk: &Jdk) -> Result<()> {
    let vm = env::current_exe()?.with_file_name("cortado");
    let chromium = find_or_install_chromium()?;
    find_or_install_node()?;
    let npm = || {
        let mut npm = Command::new("npm");
        npm.current_dir(command::workspace_root().join("inspect/browser-tests"));
        npm
    };
    command::run(npm().args(["ci", "--include=dev", "--prefer-offline", "--no-audit", "--no-fund"]))?;
    command::run(npm().args(["run", script]).env("CORTADO", vm).env("CHROMIUM", chromium).env("JAVA_HOME", jdk.home()))
}

fn find_or_install_chromium() -> Result<PathBuf> {
    if let Some(path) = env::var_os("CHROMIUM").filter(|path| !path.is_empty()) {
        return Ok(std::path::absolute(path)?);
    }
    let find = || CHROMIUM_NAMES.into_iter().find_map(command::find_on_path);
    if find().is_none() {
        install::CHROMIUM.install()?;
    }
    find().context("Chromium was installed, but is not on PATH: set CHROMIUM to its program")
}

fn find_or_install_node() -> Result<()> {
    if ["node", "npm"].into_iter().any(|program| command::find_on_path(program).is_none()) {
        install::NODE.install()?;
    }
    let output = Command::new("node").arg("--version").output().context("cannot start node")?;
    let version = String::from_utf8_lossy(&output.stdout);
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(major >= Some(OLDEST_NODE), "Node.js {} is too old: {}", version.trim(), install::NODE.by_hand);
    Ok(())
}
