//! `cargo xtask spark`: a standalone Spark cluster on loopback, all on Cortado through a made home, must give the results
//! that HotSpot gives, also when an executor is killed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use crate::jdk::Jdk;
use crate::{bench, command};

const PACKAGE: &str = "pyspark==4.0.1";
const PATIENCE: Duration = Duration::from_secs(120);

struct Bench {
    spark: PathBuf,
    folder: PathBuf,
}

/// A master or a worker, with the file of its log. It is stopped when it is dropped.
struct Daemon(Child, PathBuf);

impl Drop for Daemon {
    fn drop(&mut self) {
        // SAFETY: the process has not been waited for, so the id is still its own. A worker then stops its executors.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

impl Daemon {
    fn wait_for(&self, words: &str) -> Result<()> {
        let started = Instant::now();
        while !String::from_utf8_lossy(&fs::read(&self.1)?).contains(words) {
            ensure!(started.elapsed() < PATIENCE, "{:?} never says {words:?}", self.1);
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }
}

pub fn run(args: &[OsString]) -> Result<()> {
    let vm = match args {
        [] => bench::build_vm()?,
        [vm] => vm.into(),
        _ => bail!("spark takes one VM at most"),
    };
    let (jdk, target) = (Jdk::find_or_install()?, command::target_folder()?);
    let packages = target.join(PACKAGE.replace("==", "-"));
    if !packages.exists() {
        command::run(
            Command::new("python3").args(["-m", "pip", "install", "--quiet", PACKAGE, "--target"]).arg(&packages),
        )?;
    }
    // It is kept, for its logs.
    let bench = Bench { spark: packages.join("pyspark"), folder: target.join("spark-check") };
    let _ = fs::remove_dir_all(&bench.folder);
    let (home, classes) = (bench.folder.join("home"), bench.folder.join("classes"));
    command::run(Command::new(vm).env("JAVA_HOME", jdk.home()).arg("--make-home").arg(&home))?;
    let mut javac = Command::new(home.join("bin/javac"));
    javac.args(["-proc:none", "-cp"]).arg(bench.spark.join("jars/*")).arg("-d").arg(&classes);
    command::run(javac.arg(command::workspace_root().join("xtask/src/spark/Sales.java")))?;
    command::run(
        Command::new(home.join("bin/jar")).arg("cf").arg(bench.folder.join("job.jar")).arg("-C").arg(classes).arg("."),
    )?;

    let (expected, _) = bench.submit(jdk.home(), "local[2]", "hotspot", false)?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let address = format!("spark://127.0.0.1:{port}");
    let master = bench.start(&home, "master", "master.Master", &["--port", &port])?;
    master.wait_for("elected leader")?;
    let start_worker = |name| {
        bench.start(&home, name, "worker.Worker", &["--cores", "1", "--memory", "1g", "--work-dir", name, &address])
    };
    let workers = [start_worker("worker-1")?, start_worker("worker-2")?];
    for worker in &workers {
        worker.wait_for("Successfully registered")?;
    }
    for Daemon(process, log) in workers.iter().chain([&master]) {
        ensure!(
            fs::read_link(format!("/proc/{}/exe", process.id()))? == home.join("bin/java"),
            "{log:?} is not from Cortado"
        );
    }

    for (name, kills) in [("calm", false), ("killing", true)] {
        let (results, machines) = bench.submit(&home, &address, name, kills)?;
        ensure!(results == expected, "the {name} job gives\n{results}\nand HotSpot\n{expected}");
        ensure!(machines == "executors on [[Cortado 64-Bit VM]], the driver on Cortado 64-Bit VM", "{machines}");
        let has_lost_one = fs::read_to_string(bench.folder.join(format!("{name}.log")))?.contains("Lost executor");
        ensure!(has_lost_one == kills, "see {name}.log in {:?}: an executor was lost: {has_lost_one}", bench.folder);
        println!("The {name} job gives HotSpot's {} rows.", results.lines().count());
    }
    Ok(())
}

impl Bench {
    /// One of Spark's scripts, with its standard error in `name`.log.
    fn script(&self, script: &str, java_home: &Path, name: &str) -> Result<Command> {
        let mut command = Command::new(self.spark.join("bin").join(script));
        command.current_dir(&self.folder).stderr(File::create(self.folder.join(format!("{name}.log")))?);
        command.env("JAVA_HOME", java_home).env("SPARK_HOME", &self.spark).env("SPARK_LOCAL_IP", "127.0.0.1");
        Ok(command)
    }

    fn start(&self, java_home: &Path, name: &str, class: &str, options: &[&str]) -> Result<Daemon> {
        let mut script = self.script("spark-class", java_home, name)?;
        script.arg(format!("org.apache.spark.deploy.{class}")).args(["--host", "127.0.0.1", "--webui-port", "0"]);
        Ok(Daemon(script.args(options).spawn()?, self.folder.join(format!("{name}.log"))))
    }

    /// The job's rows, and its line on where it has run.
    fn submit(&self, java_home: &Path, master: &str, name: &str, kills: bool) -> Result<(String, String)> {
        let data = self.folder.join(name);
        fs::create_dir(&data)?;
        let mut script = self.script("spark-submit", java_home, name)?;
        script.args(["--master", master, "--conf", "spark.ui.enabled=false", "--class", "Sales", "job.jar"]);
        let output = script.arg(data).args(kills.then_some("kill")).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        match text.trim_end().rsplit_once('\n') {
            Some((rows, machines)) if output.status.success() => Ok((rows.to_owned(), machines.to_owned())),
            _ => bail!("the job has failed; see {name}.log in {:?}", self.folder),
        }
    }
}
