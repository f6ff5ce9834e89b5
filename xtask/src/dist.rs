//! `cargo xtask dist`: the executable and `libjvm.so` in `target/dist/`, and an archive of that folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command;

pub fn run() -> Result<()> {
    command::run(command::cargo("build").args(["--locked", "--release", "--package", "cli", "--package", "libjvm"]))?;
    let target = command::target_folder()?;
    let name = format!("cortado-{}-linux-x86_64", env!("CARGO_PKG_VERSION"));
    pack(&target, &name)?;
    println!("Wrote {0}/dist/ and {0}/{name}.tar.gz", target.display());
    Ok(())
}

/// The archive unpacks to a folder called `name`.
fn pack(target: &Path, name: &str) -> Result<()> {
    let (built, root, dist) = (target.join("release"), command::workspace_root(), target.join("dist"));
    // A VM that is running from the old files keeps them; writing over them would change its code.
    if dist.exists() {
        fs::remove_dir_all(&dist).with_context(|| format!("cannot clear {dist:?}"))?;
    }
    for (from, file, to) in [
        (&*built, "cortado", "bin"),
        (&built, "libjvm.so", "lib"),
        (root, "LICENSE-APACHE", ""),
        (root, "LICENSE-MIT", ""),
    ] {
        let (from, folder) = (from.join(file), dist.join(to));
        let copied = fs::create_dir_all(&folder).and_then(|()| fs::copy(&from, folder.join(file)));
        copied.with_context(|| format!("cannot copy {from:?} to {folder:?}"))?;
    }
    let mut tar = Command::new("tar");
    tar.current_dir(target).args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0"]);
    command::run(tar.args([&format!("--file={name}.tar.gz"), &format!("--transform=s/^dist/{name}/"), "dist"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_archive_holds_one_folder_with_both_binaries_and_nothing_stale() {
        let target = tempfile::tempdir().unwrap();
        for file in ["release/cortado", "release/libjvm.so", "dist/stale"].map(|file| target.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        }
        pack(target.path(), "c-1").unwrap();
        let listing = Command::new("tar").arg("-tf").arg(target.path().join("c-1.tar.gz")).output().unwrap().stdout;
        let files: Vec<_> = str::from_utf8(&listing).unwrap().lines().filter(|line| !line.ends_with('/')).collect();
        assert_eq!(files, ["c-1/LICENSE-APACHE", "c-1/LICENSE-MIT", "c-1/bin/cortado", "c-1/lib/libjvm.so"]);
    }
}
