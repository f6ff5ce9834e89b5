//! Running the `classfile` crate's timer and shader over real jars. Their classes must verify on `java`, the shader must
//! agree with ASM, and the applications must print what they did before.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::command;
use crate::jdk::Jdk;

const JARS: &str = "/usr/share/java";
const PACKAGES: &str = "libasm-java libguava-testlib-java libh2-java libclojure-java scala-library kotlin";

struct Subject {
    jar: &'static str,
    /// The one that is moved.
    package: &'static str,
    /// Its folder in `examples/applications`, the other jars that it needs, and its command line.
    application: Option<(&'static str, &'static [&'static str], &'static [&'static str])>,
}

const SUBJECTS: [Subject; 5] = [
    Subject {
        jar: "guava.jar",
        package: "com.google.common",
        application: Some((
            "guava-testlib",
            &["guava-testlib.jar", "junit4.jar", "hamcrest.jar"],
            &["CollectionSuites", "ArrayList", "HashSet"],
        )),
    },
    Subject { jar: "h2.jar", package: "org.h2", application: Some(("h2", &[], &["Shop", "3000"])) },
    // Clojure's scripts name its other classes.
    Subject {
        jar: "clojure-1.11.jar",
        package: "clojure.asm",
        application: Some(("clojure", &["spec.alpha.jar", "core.specs.alpha.jar"], &["clojure.main", "work.clj", "1"])),
    },
    Subject { jar: "scala-library.jar", package: "scala", application: None },
    Subject { jar: "kotlin-stdlib.jar", package: "kotlin", application: None },
];

struct Bench {
    jdk: Jdk,
    folder: tempfile::TempDir,
    /// ASM, and the classes beside this file.
    helpers: Vec<PathBuf>,
}

pub fn run(args: &[OsString]) -> Result<()> {
    ensure!(args.len() <= 1, "transform-jars takes one jar at most");
    command::run(command::cargo("build").args([
        "--release",
        "--package=classfile",
        "--example=timer",
        "--example=shade",
    ]))?;
    let (jdk, folder) = (Jdk::find_or_install()?, tempfile::tempdir()?);
    let bench = Bench { helpers: vec![installed("asm-all.jar")?, folder.path().join("helpers")], jdk, folder };
    bench.compile(&command::workspace_root().join("xtask/src/jars"), &bench.helpers, &bench.helpers[1])?;
    for subject in SUBJECTS {
        let jar = match args.first() {
            Some(given) if subject.package == "kotlin" => std::path::absolute(given)?,
            _ => installed(subject.jar)?,
        };
        println!("{}:", subject.jar);
        bench.check(&subject, jar)?;
    }
    Ok(())
}

fn installed(jar: &str) -> Result<PathBuf> {
    let path = Path::new(JARS).join(jar);
    ensure!(path.exists(), "{path:?} is missing: run `apt-get install {PACKAGES}`");
    Ok(path)
}

impl Bench {
    fn check(&self, subject: &Subject, jar: PathBuf) -> Result<()> {
        let moved = format!("shaded.{}", subject.package);
        let timed = self.transform("timer", &jar, &[])?;
        let shaded = self.transform("shade", &jar, &[subject.package, &moved])?;
        let mut check = self.java(&[])?;
        command::run(check.arg("CheckJars").args([&jar, &timed, &shaded]).args([subject.package, &moved]))?;

        let Some((name, others, arguments)) = subject.application else { return Ok(()) };
        let sources = command::workspace_root().join("examples/applications").join(name);
        let mut jars: Vec<PathBuf> = others.iter().map(|other| installed(other)).collect::<Result<_>>()?;
        let (classes, own_jar) = (self.folder.path().join(name), self.folder.path().join(format!("{name}-own.jar")));
        self.compile(&sources, &[&jars[..], std::slice::from_ref(&jar)].concat(), &classes)?;
        command::run(Command::new(self.jdk.tool("jar")).arg("cf").arg(&own_jar).arg("-C").arg(&classes).arg("."))?;
        jars.push(own_jar);
        let shade = |other: &PathBuf| self.transform("shade", other, &[subject.package, &moved]);
        let shaded_jars: Vec<PathBuf> = jars.iter().map(shade).collect::<Result<_>>()?;

        let expected = self.output(&sources, jar, &jars, arguments)?;
        ensure!(self.output(&sources, timed, &jars, arguments)? == expected, "{name} prints something else when timed");
        ensure!(
            self.output(&sources, shaded, &shaded_jars, arguments)? == expected,
            "{name} prints something else when shaded"
        );
        println!("  {name} prints the same when timed and when shaded");
        Ok(())
    }

    fn transform(&self, example: &str, jar: &Path, arguments: &[&str]) -> Result<PathBuf> {
        let output = self.folder.path().join(format!("{example}-{}", jar.file_name().unwrap_or_default().display()));
        let program = command::target_folder()?.join("release/examples").join(example);
        command::run(Command::new(program).arg(jar).arg(&output).args(arguments))?;
        Ok(output)
    }

    fn compile(&self, sources: &Path, class_path: &[PathBuf], classes: &Path) -> Result<()> {
        std::fs::create_dir_all(classes)?;
        let files = sources.read_dir()?.flatten().map(|file| file.path());
        let files: Vec<PathBuf> = files.filter(|file| file.extension().is_some_and(|it| it == "java")).collect();
        if files.is_empty() {
            return Ok(());
        }
        command::run(
            Command::new(self.jdk.tool("javac"))
                .arg("-cp")
                .arg(env::join_paths(class_path)?)
                .arg("-d")
                .arg(classes)
                .args(files),
        )
    }

    fn java(&self, jars: &[PathBuf]) -> Result<Command> {
        let mut java = Command::new(self.jdk.tool("java"));
        java.arg("-cp").arg(env::join_paths(jars.iter().chain(&self.helpers))?);
        Ok(java)
    }

    /// It runs in a copy of the folder `files`.
    fn output(&self, files: &Path, jar: PathBuf, others: &[PathBuf], arguments: &[&str]) -> Result<Vec<u8>> {
        let copy = tempfile::tempdir()?;
        for file in files.read_dir()?.flatten() {
            std::fs::copy(file.path(), copy.path().join(file.file_name()))?;
        }
        let output = self.java(&[&[jar], others].concat())?.args(arguments).current_dir(&copy).output()?;
        ensure!(output.status.success(), "{} failed: {}", arguments[0], String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }
}
