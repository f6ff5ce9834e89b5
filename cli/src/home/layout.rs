//! Writing the files of a made home. It appears whole, or not at all.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use natives::Jdk;

use super::tools;

/// The only files of a home that are not links, and the only folders.
const COPIES: [&str; 2] = ["bin/java", "lib/server/libjvm.so"];
const FOLDERS: [&str; 3] = ["bin", "lib", "lib/server"];

/// How a home has the VM.
pub enum Executable<'a> {
    Linked(&'a Path),
    /// Scripts follow the links from `bin/java` to find its home, so that must be a file.
    Copied {
        this: &'a Path,
        library: Option<&'a Path>,
    },
}

/// Something in `folder` that making a home there would destroy.
pub fn find_stranger(folder: &Path) -> io::Result<Option<PathBuf>> {
    if !folder.try_exists()? {
        return Ok(None);
    }
    if !folder.is_dir() {
        return Ok(Some(folder.to_owned()));
    }
    let base = Jdk::base_of(folder);
    for entry in walkdir::WalkDir::new(folder).min_depth(1) {
        let entry = entry?;
        let is_among = |names: &[&str]| names.iter().any(|name| entry.path() == folder.join(name));
        let is_ours = base.as_ref().is_some_and(|base| match entry.path().read_link() {
            Ok(target) => target.starts_with(base) || target == Path::new("java"),
            Err(_) => is_among(if entry.file_type().is_dir() { &FOLDERS } else { &COPIES }),
        });
        if !is_ours {
            return Ok(Some(entry.into_path()));
        }
    }
    Ok(None)
}

/// Makes `home`, or replaces it. It has no [stranger](find_stranger).
pub fn build(home: &Path, jdk: &Jdk, executable: Executable) -> io::Result<()> {
    let [draft, former] =
        ["new", "old"].map(|role| home.with_added_extension(format!("{role}-{}", std::process::id())));
    fs::create_dir_all(home.parent().unwrap_or(home))?;
    fs::create_dir(&draft)?;
    let built = fill(&draft, jdk.home(), &executable).and_then(|()| {
        let replaces = matches!(executable, Executable::Copied { .. }) && Jdk::base_of(home).is_some();
        if !replaces {
            return fs::rename(&draft, home);
        }
        fs::rename(home, &former)?;
        fs::rename(&draft, home).inspect_err(|_| _ = fs::rename(&former, home))?;
        fs::remove_dir_all(&former)
    });
    built.inspect_err(|_| _ = fs::remove_dir_all(&draft))
}

fn fill(home: &Path, jdk: &Path, executable: &Executable) -> io::Result<()> {
    symlink(jdk, home.join(Jdk::BASE_LINK))?;
    fs::create_dir(home.join("bin"))?;
    match *executable {
        Executable::Linked(this) => symlink(this, home.join("bin/java"))?,
        Executable::Copied { this, library } => {
            fs::copy(this, home.join("bin/java"))?;
            // A program that loads HotSpot from here would silently not run on Cortado.
            fs::create_dir_all(home.join("lib/server"))?;
            link_the_rest(&home.join("lib"), &jdk.join("lib"))?;
            if let Some(library) = library {
                fs::copy(library, home.join("lib/server/libjvm.so"))?;
            }
        }
    }
    for tool in tools::names().filter(|name| jdk.join("bin").join(name).exists()) {
        symlink("java", home.join("bin").join(tool))?;
    }
    link_the_rest(&home.join("bin"), &jdk.join("bin"))?;
    link_the_rest(home, jdk)
}

/// Gives `folder` a link to each entry of `original` that it lacks.
fn link_the_rest(folder: &Path, original: &Path) -> io::Result<()> {
    // A trimmed runtime may have no `bin`.
    for entry in original.read_dir().into_iter().flatten() {
        let (entry, link) = entry.map(|entry| (entry.path(), folder.join(entry.file_name())))?;
        if link.symlink_metadata().is_err() {
            symlink(entry, link)?;
        }
    }
    Ok(())
}
