//! Finding the JDK whose class library the VM runs and whose `javac` and `java` the tests use.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{command, install};

/// The feature releases that the VM runs on.
const SUPPORTED: &[&str] = &["17", "21", "25"];
/// The one whose `javap` and whose wording the whole test suite compares with, and which is installed.
const REFERENCE: &[&str] = &["17"];
/// Where the packages of Linux distributions put their JDKs.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/lib/jvm", "/usr/lib64/jvm"];

/// A full JDK of a supported version.
#[derive(Debug)]
pub struct Jdk {
    home: PathBuf,
    /// Its release, such as 17.
    feature: u32,
}

impl Jdk {
    /// `JAVA_HOME`'s JDK, else that of the `java` on `PATH`, else the system's, which is installed if need be.
    pub fn find_or_install() -> Result<Jdk> {
        Jdk::obtain(SUPPORTED)
    }

    /// The same, but one on which every test can run.
    pub fn for_all_tests() -> Result<Jdk> {
        Jdk::obtain(REFERENCE)
    }

    fn obtain(versions: &[&str]) -> Result<Jdk> {
        if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            let advice =
                || format!("set JAVA_HOME to a JDK {}, or unset it to have one installed", versions.join(" or "));
            return Jdk::at(Path::new(&home), versions).with_context(advice);
        }
        let on_path = command::find_on_path("java").and_then(|java| Jdk::of_launcher(&java, versions));
        let packaged = || SYSTEM_FOLDERS.iter().find_map(|folder| Jdk::among(Path::new(folder), versions));
        if let Some(jdk) = on_path.or_else(packaged) {
            return Ok(jdk);
        }
        install::JDK.install()?;
        packaged().context("a JDK 17 was installed, but not under /usr/lib/jvm: set JAVA_HOME to its folder")
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn feature(&self) -> u32 {
        self.feature
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }

    fn at(home: &Path, versions: &[&str]) -> Result<Jdk> {
        let release = fs::read_to_string(home.join("release")).with_context(|| format!("{home:?} is not a JDK"))?;
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="));
        let version = version.with_context(|| format!("{home:?} does not state its version"))?.trim_matches('"');
        let feature = version.split(['.', '-']).next().filter(|feature| versions.contains(feature));
        let feature = feature.with_context(|| format!("{home:?} is Java {version:?}"))?.parse()?;
        // Tests run in other working directories.
        let jdk = Jdk { home: std::path::absolute(home)?, feature };
        ensure!(jdk.tool("javac").is_file(), "{home:?} is a runtime with no javac");
        Ok(jdk)
    }

    fn of_launcher(java: &Path, versions: &[&str]) -> Option<Jdk> {
        Jdk::at(java.canonicalize().ok()?.parent()?.parent()?, versions).ok()
    }

    fn among(folder: &Path, versions: &[&str]) -> Option<Jdk> {
        fs::read_dir(folder).ok()?.flatten().find_map(|entry| Jdk::at(&entry.path(), versions).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fake_jdk(home: PathBuf, version: &str, tools: &[&str]) -> PathBuf {
        fs::create_dir_all(home.join("bin")).unwrap();
        fs::write(home.join("release"), format!("IMPLEMENTOR=\"Test\"\nJAVA_VERSION=\"{version}\"\n")).unwrap();
        tools.iter().for_each(|tool| fs::write(home.join("bin").join(tool), "").unwrap());
        home
    }

    #[test]
    fn only_a_full_jdk_of_a_wanted_version_is_accepted() {
        let folder = tempfile::tempdir().unwrap();
        let complaint = |home: &Path| Jdk::at(home, REFERENCE).unwrap_err().to_string();
        assert!(complaint(folder.path()).ends_with("is not a JDK"));
        let newer = fake_jdk(folder.path().join("newer"), "21.0.2", &["java", "javac"]);
        assert!(complaint(&newer).ends_with("is Java \"21.0.2\""));
        assert!(Jdk::at(&newer, SUPPORTED).is_ok());
        let runtime = fake_jdk(folder.path().join("runtime"), "17.0.15", &["java"]);
        assert!(complaint(&runtime).ends_with("no javac"));
        assert!(Jdk::among(folder.path(), REFERENCE).is_none());

        let full = fake_jdk(folder.path().join("full"), "17", &["java", "javac"]);
        assert_eq!(Jdk::among(folder.path(), REFERENCE).unwrap().home(), full);
    }

    #[test]
    fn a_linked_launcher_leads_to_its_jdk() {
        let folder = tempfile::tempdir().unwrap();
        let home = fake_jdk(folder.path().join("jdk"), "17.0.1", &["java", "javac"]);
        let link = folder.path().join("java");
        std::os::unix::fs::symlink(home.join("bin/java"), &link).unwrap();
        assert_eq!(Jdk::of_launcher(&link, REFERENCE).unwrap().home(), home.canonicalize().unwrap());
    }
}
