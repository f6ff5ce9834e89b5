//! The installed JDK's tools and classes: those of `JAVA_HOME`, or else of the `java` on `PATH`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

pub fn home() -> PathBuf {
    env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from).unwrap_or_else(|| {
        let path = env::var_os("PATH").unwrap_or_default();
        let java = env::split_paths(&path).find_map(|folder| folder.join("java").canonicalize().ok());
        java.expect("a JDK is on PATH or in JAVA_HOME").ancestors().nth(2).unwrap().to_owned()
    })
}

/// The class files of `java.base`, or of the modules that the regular expression `JDK_MODULES`
/// matches, by their classes' names. A module's descriptor is under `<module>/module-info`.
pub static CLASSES: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let modules = env::var("JDK_MODULES").unwrap_or("java.base".into());
    let mut extract = Command::new(home().join("bin/jimage"));
    extract.args(["extract", "--include", &format!("regex:/({modules})/.*[.]class"), "--dir"]);
    assert!(extract.arg(folder.path()).arg(home().join("lib/modules")).status().unwrap().success());

    let mut classes = BTreeMap::new();
    let mut pending = vec![folder.path().to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            classes.insert(class_name(path.strip_prefix(&folder).unwrap()), fs::read(&path).unwrap());
        }
    }
    assert!(classes.len() > 5000, "the image holds only {} classes", classes.len());
    classes
});

fn class_name(path: &Path) -> String {
    let path = path.to_str().unwrap().strip_suffix(".class").unwrap();
    if path.ends_with("/module-info") { path } else { path.split_once('/').unwrap().1 }.to_owned()
}
