//! Finding the installed JDK.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt, fs};

use classfile::ClassFile;
use runtime::release::Release;

use super::Image;

/// Where Linux distributions install their JDKs.
const SYSTEM_FOLDER: &str = "/usr/lib/jvm";
/// Set for a `java` that is being asked for its JDK. If that turns out to be Cortado, it asks no other.
const BEING_ASKED: &str = "CORTADO_FINDING_JDK";

/// An installed JDK, or JRE, that the VM can run on.
#[derive(Clone, Debug)]
pub struct Jdk {
    home: PathBuf,
    /// A home that Cortado has made on it.
    made_home: Option<PathBuf>,
    version: String,
    release: Release,
}

/// Why there is no JDK to run on. It displays as one line that names the cause and the fix.
#[derive(Debug, PartialEq, Eq)]
pub enum JdkError {
    UnsupportedPlatform,
    NotFound,
    /// `origin` is what pointed at `home`.
    NotAJdk {
        home: PathBuf,
        origin: &'static str,
    },
    UnsupportedVersion {
        home: PathBuf,
        version: String,
    },
    OtherProcessor {
        home: PathBuf,
        processor: String,
    },
    Damaged {
        file: PathBuf,
        reason: String,
    },
}

impl Jdk {
    /// The JDK that `JAVA_HOME` names, or else that of the first `java` on `PATH` that leads to one.
    pub fn find() -> Result<Jdk, JdkError> {
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(JdkError::UnsupportedPlatform);
        }
        Jdk::search(env::var_os("JAVA_HOME").as_deref(), &env::var_os("PATH").unwrap_or_default())
    }

    fn search(java_home: Option<&OsStr>, path: &OsStr) -> Result<Jdk, JdkError> {
        if let Some(home) = java_home.filter(|home| !home.is_empty()) {
            return Jdk::examine(Path::new(home), "JAVA_HOME");
        }
        let is_program =
            |file: &PathBuf| file.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
        let programs = env::split_paths(path).map(|folder| folder.join("java")).filter(is_program);
        let mut first = None;
        for java in programs {
            if let Some(home) = home_of(&java) {
                return Jdk::examine(&home, "the `java` on PATH");
            }
            first.get_or_insert(java);
        }
        // Cortado may have been installed in the place of the system's `java`.
        let home = first.ok_or(JdkError::NotFound)?;
        Jdk::of_system().ok_or(JdkError::NotAJdk { home, origin: "the `java` on PATH" })
    }

    /// The distribution's default JDK, or else its newest that is supported.
    fn of_system() -> Option<Jdk> {
        let examine = |home: PathBuf| Jdk::examine(&home, SYSTEM_FOLDER).ok();
        examine(Path::new(SYSTEM_FOLDER).join("default-java")).or_else(|| {
            let installed = fs::read_dir(SYSTEM_FOLDER).ok()?.flatten().filter_map(|entry| examine(entry.path()));
            installed.max_by_key(|jdk| (jdk.release, jdk.home.clone()))
        })
    }

    /// The JDK in `home`. `origin` is what pointed there, for the error.
    pub fn examine(home: &Path, origin: &'static str) -> Result<Jdk, JdkError> {
        if let Some(base) = Jdk::base_of(home) {
            let base = Jdk::examine_installed(&base, origin)?;
            return Ok(Jdk { made_home: home.canonicalize().ok(), ..base });
        }
        Jdk::examine_installed(home, origin)
    }

    /// In a home that Cortado has made, the link to the JDK that it is built on.
    pub const BASE_LINK: &str = "cortado-jdk";

    /// That JDK, if `home` is such a one.
    pub fn base_of(home: &Path) -> Option<PathBuf> {
        home.join(Jdk::BASE_LINK).read_link().ok()
    }

    /// The made home whose `bin` holds `program` or a link that it leads through, and the name that it has there.
    pub fn made_home_of(program: &Path) -> Option<(PathBuf, OsString)> {
        const MOST_LINKS: usize = 40;
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        std::iter::successors(Some(program.to_owned()), follow).take(MOST_LINKS).find_map(|path| {
            let home = path.parent()?.join("..");
            Jdk::base_of(&home)?;
            Some((home.canonicalize().ok()?, path.file_name()?.to_owned()))
        })
    }

    fn examine_installed(home: &Path, origin: &'static str) -> Result<Jdk, JdkError> {
        let not_a_jdk = || JdkError::NotAJdk { home: home.to_owned(), origin };
        let release = fs::read(home.join("release")).unwrap_or_default();
        let release = String::from_utf8_lossy(&release);
        let value = |key: &str| {
            let value = release.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
            value.map(|value| value.trim().trim_matches('"').to_owned())
        };
        let version = value("JAVA_VERSION").or_else(|| version_in_image(home)).ok_or_else(not_a_jdk)?;
        let feature = version.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
        let Some(release) = Release::ALL.into_iter().find(|release| Some(release.feature()) == feature) else {
            return Err(JdkError::UnsupportedVersion { home: home.to_owned(), version });
        };
        if let Some(processor) = value("OS_ARCH").filter(|name| !["x86_64", "amd64"].contains(&name.as_str())) {
            return Err(JdkError::OtherProcessor { home: home.to_owned(), processor });
        }
        let home = home.canonicalize().ok().filter(|home| home.join("lib/modules").is_file()).ok_or_else(not_a_jdk)?;
        Ok(Jdk { home, made_home: None, version, release })
    }

    /// `java.home`: a made home if there is one, so that a program which starts `bin/java` there gets Cortado.
    pub fn java_home(&self) -> &Path {
        self.made_home.as_ref().unwrap_or(&self.home)
    }

    pub fn has_made_home(&self) -> bool {
        self.made_home.is_some()
    }

    pub fn with_made_home(self, home: PathBuf) -> Jdk {
        Jdk { made_home: Some(home), ..self }
    }

    /// Where it is installed, with no symbolic link in that.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// `java.version`, such as `17.0.15`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The first number of the version.
    pub fn feature(&self) -> u32 {
        self.release.feature()
    }

    pub(crate) fn release(&self) -> Release {
        self.release
    }

    /// A file in the JDK's `lib` folder.
    pub fn lib(&self, name: &str) -> PathBuf {
        self.home.join("lib").join(name)
    }
}

/// The JDK that the program `java` is a part of. If it is in none, as a version manager's script is not, it is asked.
fn home_of(java: &Path) -> Option<PathBuf> {
    if let Some((home, _)) = Jdk::made_home_of(java) {
        return Some(home);
    }
    let file = java.canonicalize().ok()?;
    if env::current_exe().is_ok_and(|this| this == file) {
        return None;
    }
    let home = file.ancestors().nth(2)?;
    if home.join("lib/modules").is_file() {
        return Some(home.to_owned());
    }
    if env::var_os(BEING_ASKED).is_some() {
        return None;
    }
    let mut command = Command::new(java);
    // Their options are for the program, and might start an agent or write a file.
    for variable in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    command.args(["-XshowSettings:properties", "-version"]).env(BEING_ASKED, "1").stdin(Stdio::null());
    let settings = command.output().ok()?.stderr;
    let mut lines = settings.split(|&byte| byte == b'\n');
    lines
        .find_map(|line| line.trim_ascii_start().strip_prefix(b"java.home = "))
        .map(|home| OsStr::from_bytes(home).into())
}

/// The version that the class library gives itself. Some distributions leave the `release` file out.
fn version_in_image(home: &Path) -> Option<String> {
    let bytes = Image::open_in(&home.join("lib")).ok()?.read("java.base", b"java/lang/VersionProps.class")?;
    let class = ClassFile::parse(&bytes).ok()?;
    let field = class.fields().find(|field| field.name().is_ok_and(|name| name == "VERSION_NUMBER"))?;
    let constant = field.attributes().constant_value().ok()??;
    Some(class.pool().string(constant).ok()?.to_string())
}

impl fmt::Display for JdkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            JdkError::UnsupportedPlatform => {
                let os = env::consts::OS;
                let processor = env::consts::ARCH;
                return write!(
                    f,
                    "{os} on {processor} is not supported; use Linux on x86-64, in a container if need be"
                );
            }
            JdkError::NotFound => write!(f, "no JDK found, as JAVA_HOME is not set and no `java` is on PATH"),
            JdkError::NotAJdk { home, origin } => write!(f, "{origin} leads to {home:?}, which holds no JDK"),
            JdkError::UnsupportedVersion { home, version } => {
                write!(f, "the JDK in {home:?} is version {}, which is not supported", version.escape_debug())
            }
            JdkError::OtherProcessor { home, processor } => {
                write!(f, "the JDK in {home:?} is built for {}, not x86-64", processor.escape_debug())
            }
            JdkError::Damaged { file, reason } => write!(f, "cannot use {file:?}: {}", reason.escape_debug()),
        }?;
        let [oldest, middle, newest] = Release::ALL.map(Release::feature);
        write!(f, "; install JDK {oldest}, {middle} or {newest} and set JAVA_HOME to its folder")
    }
}

impl std::error::Error for JdkError {}

#[cfg(test)]
mod tests {
    use super::*;

    fn fake_jdk(release: &str) -> tempfile::TempDir {
        let home = tempfile::tempdir().unwrap();
        for folder in ["bin", "lib"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        for (file, text) in [("release", release), ("lib/modules", ""), ("bin/java", "")] {
            fs::write(home.path().join(file), text).unwrap();
        }
        fs::set_permissions(home.path().join("bin/java"), fs::Permissions::from_mode(0o755)).unwrap();
        home
    }

    #[test]
    fn java_home_wins_over_the_path() {
        let first = fake_jdk("JAVA_VERSION=\"17.0.1\"\r\n");
        let second = fake_jdk("JAVA_VERSION=\"17-ea\"");
        let path = second.path().join("bin");
        assert_eq!(Jdk::search(Some(first.path().as_os_str()), path.as_os_str()).unwrap().version(), "17.0.1");
        assert_eq!(Jdk::search(Some(OsStr::new("")), path.as_os_str()).unwrap().version(), "17-ea");
    }

    #[test]
    fn a_link_on_the_path_is_followed() {
        let home = fake_jdk("JAVA_VERSION=\"17\"");
        let links = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(home.path().join("bin/java"), links.path().join("java")).unwrap();
        assert_eq!(Jdk::search(None, links.path().as_os_str()).unwrap().home(), home.path().canonicalize().unwrap());
    }

    #[test]
    fn a_script_on_the_path_is_asked_which_jdk_it_chooses() {
        let chosen = fake_jdk("JAVA_VERSION=\"21.0.1\"");
        let other = fake_jdk("JAVA_VERSION=\"17.0.1\"");
        let version_with = |script: String| {
            let shims = tempfile::tempdir().unwrap();
            // Written by another process, as no process may have a program open for writing while it is started.
            let write = r#"printf '#!/bin/sh\n%s\n' "$1" > java && chmod +x java"#;
            assert!(
                Command::new("sh").args(["-c", write, "sh", &script]).current_dir(&shims).status().unwrap().success()
            );
            let path = env::join_paths([shims.path(), &other.path().join("bin")]).unwrap();
            Jdk::search(None, &path).unwrap().version().to_owned()
        };
        assert_eq!(version_with(format!("echo '    java.home = {}' >&2", chosen.path().display())), "21.0.1");
        assert_eq!(version_with("echo 'no version is set' >&2; exit 1".to_owned()), "17.0.1");
    }

    #[test]
    fn the_release_file_may_be_missing() {
        let real = Jdk::find().unwrap();
        let home = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(real.home().join("lib"), home.path().join("lib")).unwrap();
        assert_eq!(Jdk::examine(home.path(), "JAVA_HOME").unwrap().version(), real.version());
    }

    #[test]
    fn each_refusal_is_one_line_with_cause_and_fix() {
        let refusal = |release| Jdk::examine(fake_jdk(release).path(), "JAVA_HOME").unwrap_err().to_string();
        for (message, cause) in [
            (refusal("JAVA_VERSION=\"1.8.0_402\""), "is version 1.8.0_402"),
            (refusal("JAVA_VERSION=\"24.0.2\""), "is version 24.0.2"),
            (refusal("JAVA_VERSION=\"170\""), "is version 170"),
            (refusal("JAVA_VERSION=\"17\"\nOS_ARCH=\"aarch64\""), "built for aarch64"),
            (refusal("JAVA_VERSION_DATE=\"17\""), "holds no JDK"),
            (Jdk::search(Some(OsStr::new("/no\nwhere")), OsStr::new("")).unwrap_err().to_string(), "holds no JDK"),
            (Jdk::search(None, OsStr::new("/nowhere")).unwrap_err().to_string(), "no JDK found"),
        ] {
            assert!(
                message.contains(cause) && message.contains("install JDK 17, 21 or 25") && !message.contains('\n'),
                "{message}"
            );
        }
    }
}
