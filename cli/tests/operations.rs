//! What an operator does: makes a home, points the JDK's tools at a process, and reads its logs.

mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use support::{command, compile_text, cortado, jdk, jdk_tool, run, run_with_input};
use tempfile::TempDir;

/// It ends when its input does.
const SHOP: &str = r#"import java.util.concurrent.locks.*;
public class Shop {
    static class Ticket {}
    static final Ticket[] TICKETS = new Ticket[1234];
    static int price(int item) { return item * 3; }
    static int total(int items) { return price(items) + new int[] {items}[0]; }
    static Thread start(String name, Runnable body) { Thread it = new Thread(body, name); it.setDaemon(true); it.start(); return it; }

    public static void main(String[] arguments) throws Exception {
        java.util.Arrays.setAll(TICKETS, i -> new Ticket());
        for (int i = 0; i < 5000; i++) total(i);
        var lock = new ReentrantLock();
        var both = new java.util.concurrent.Phaser(2);
        Thread left = start("left\u001b", () -> { synchronized (TICKETS) { both.arriveAndAwaitAdvance(); lock.lock(); } });
        Thread right = start("right", () -> { lock.lock(); both.arriveAndAwaitAdvance(); synchronized (TICKETS) {} });
        while (!lock.hasQueuedThread(left) || left.getState() != Thread.State.WAITING || right.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        System.gc();
        System.out.println("open");
        System.in.read();
    }
}"#;

struct Shop {
    process: Child,
    folder: TempDir,
}

impl Shop {
    fn open(options: &[&str]) -> Shop {
        let folder = compile_text("Shop", SHOP);
        let mut vm = cortado();
        vm.current_dir(&folder)
            .args(options)
            .args(["Shop", "an argument"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = vm.spawn().unwrap();
        assert_eq!(BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "open");
        Shop { process, folder }
    }

    /// In `line`, which is split at spaces, `PID` is the process's id.
    fn ask(&self, mut tool: Command, line: &str) -> String {
        let line = line.replace("PID", &self.process.id().to_string());
        let outcome = run(tool.current_dir(&self.folder).arg("-J-XX:TieredStopAtLevel=1").args(line.split(' ')));
        outcome.stdout + &outcome.stderr
    }

    #[track_caller]
    fn expect(&self, tool: &str, line: &str, parts: &[&str]) {
        let answer = self.ask(jdk_tool(tool), line);
        for part in parts {
            assert!(answer.contains(&part.replace("PID", &self.process.id().to_string())), "no {part:?} in\n{answer}");
        }
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}

#[test]
fn the_tools_of_the_jdk_report_on_a_process() {
    let shop = Shop::open(&["-Xmx64m", "-Dcolour=green"]);
    shop.expect("jps", "-m -v", &["PID Shop an argument -Xmx64m -Dcolour=green\n"]);
    let deadlock = ["Found one Java-level deadlock", "which is held by \"left\\u{1b}\"", "Found 1 deadlock."];
    shop.expect("jstack", "-l PID", &[&deadlock[..], &[" cpu=", " nid=", "synchronizers:\n\t- <0x"]].concat());
    shop.expect("jmap", "-histo:live PID", &[" 1234           9872  Shop$Ticket\n"]);
    shop.expect("jinfo", "PID", &["colour=green", "-XX:MaxHeapSize=67108864", "java_command: Shop an argument"]);
    shop.expect("jinfo", "-flag +HeapDumpOnOutOfMemoryError PID", &[]);
    shop.expect("jinfo", "-flag HeapDumpOnOutOfMemoryError PID", &["-XX:+HeapDumpOnOutOfMemoryError"]);
    shop.expect("jcmd", "PID VM.set_flag MaxHeapSize 1g", &["cannot be changed"]);

    let columns = |option: &str| -> Vec<(String, f64)> {
        let table = shop.ask(jdk_tool("jstat"), &format!("{option} PID"));
        let [names, values] = table.lines().collect::<Vec<_>>()[..] else { panic!("{table}") };
        names
            .split_whitespace()
            .map(str::to_owned)
            .zip(values.split_whitespace().map(|it| it.parse().unwrap_or(0.0)))
            .collect()
    };
    let all = [columns("-gc"), columns("-class")].concat();
    for name in ["OU", "FGC", "MU", "Loaded", "Time"] {
        assert!(all.iter().any(|column| column.0 == name && column.1 > 0.0), "{name} in {all:?}");
    }

    let counters =
        Path::new("/tmp").read_dir().unwrap().map(|entry| entry.unwrap().path().join(shop.process.id().to_string()));
    let counters: Vec<PathBuf> =
        counters.filter(|it| it.to_string_lossy().contains("hsperfdata_") && it.exists()).collect();
    drop(shop);
    assert!(counters.len() == 1 && !counters[0].exists(), "{counters:?}");
}

#[test]
fn jcmd_has_its_commands() {
    let shop = Shop::open(&["-Xbatch", "-XX:CompileThreshold=1000"]);
    let script = "Compiler.explain Shop.total\nCompiler.codelist\nVM.memory_map\nVM.native_memory baseline\nVM.native_memory summary.diff\n\
                  VM.classloaders show-classes\n\
                  VM.classloader_stats\nGC.heap_info\nGC.finalizer_info\nVM.info\nManagementAgent.start_local\n\
                  ManagementAgent.status\nGC.heap_dump -gz=1 heap.gz\nGC.heap_dump heap.gz\n\
                  VM.log what=gc output=late.log decorators=none\nGC.run\nhelp GC.run\nJFR.start";
    fs::write(shop.folder.path().join("script"), script).unwrap();
    let parts = [
        "inlined Shop.price",
        "Shop.total(I)I [0x",
        "JVM stack: main",
        "Total: reserved=",
        "+-- \"app\", ",
        "      Shop$Ticket\n",
        "<boot class loader>",
        "tenured generation",
        "Agent: enabled",
        "Heap dump file created",
        "Unable to create heap.gz: File exists",
        "Syntax : GC.run",
        "Cortado has no Flight Recorder",
    ];
    shop.expect("jcmd", "PID -f script", &parts);
    let read = |name| fs::read(shop.folder.path().join(name)).unwrap();
    assert!(String::from_utf8(read("late.log")).unwrap().contains(") Pause Full (System.gc())"));
    let mut start = [0; 12];
    std::io::Read::read_exact(&mut flate2::read::GzDecoder::new(&read("heap.gz")[..]), &mut start).unwrap();
    assert_eq!(&start, b"JAVA PROFILE");
}

#[test]
fn a_log_is_rotated_and_an_earlier_one_is_kept() {
    let source = "class Churn { public static void main(String[] a) { for (int i = 0; i < 30; i++) System.gc(); } }";
    let folder = compile_text("Churn", source);
    let churn = |option| run(cortado().current_dir(&folder).args([option, "Churn"]));
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap_or_default();

    fs::write(folder.path().join("a:b.log"), "earlier").unwrap();
    assert_eq!(churn("-Xloggc:a:b.log").stdout, "");
    assert_eq!((read("a:b.log.0").as_str(), read("a:b.log").lines().count()), ("earlier", 30));

    let warned = churn("-Xlog:gc*,safepoint,promotion*=trace:file=gc.log:tags,pid:filecount=3,filesize=1k");
    assert_eq!(warned.stderr, "cortado: -Xlog: Cortado logs nothing for promotion*=trace\n");
    let files = ["gc.log.0", "gc.log.1", "gc.log.2", "gc.log", "gc.log.3"].map(read);
    assert!(files[..3].iter().all(|text| (1024..1300).contains(&text.len())) && files[4].is_empty(), "{files:?}");
    for part in [
        "][gc] GC(29) Pause Full (System.gc())",
        "][gc,heap] GC(29) Tenured: ",
        "][safepoint] Safepoint ",
        "][gc,heap,exit] Heap",
    ] {
        assert!(files.concat().contains(part), "no {part} in {files:?}");
    }
    let refused = churn("-Xlog:gc:missing/gc.log");
    assert!(refused.status == Some(1) && refused.stderr.contains("cannot write missing/gc.log"), "{refused:?}");
}

#[test]
fn every_tool_of_a_made_home_runs_on_cortado() {
    let folder = TempDir::new().unwrap();
    let home = folder.path().canonicalize().unwrap().join("a home");
    for _ in 0..2 {
        assert_eq!(run(cortado().arg("--make-home").arg(&home)).status, Some(0));
    }
    let tool = |name: &str| {
        let mut tool = command(&home.join("bin").join(name));
        tool.current_dir(&folder).env("JAVA_HOME", "/");
        tool
    };
    for entry in jdk().home().join("bin").read_dir().unwrap() {
        assert_eq!(home.join("bin").join(entry.unwrap().file_name()).canonicalize().unwrap(), home.join("bin/java"));
    }
    let version = run(tool("java").arg("-version")).stderr;
    assert!(version.starts_with("openjdk version") && version.contains("\nCortado 64-Bit VM"), "{version}");

    let source =
        r#"class Home { public static void main(String[] a) { System.out.print(System.getProperty("java.home")); } }"#;
    fs::write(folder.path().join("Home.java"), source).unwrap();
    assert!(run(tool("javac").args(["-J--stats", "Home.java"])).stderr.contains("resident in all"));
    assert_eq!(run(tool("java").arg("Home")).stdout, home.to_str().unwrap());

    let snippet = "System.out.println(System.getProperty(\"java.vm.name\"))\n/exit\n";
    let preferences = format!("-J-Djava.util.prefs.userRoot={}", folder.path().display());
    assert!(run_with_input(tool("jshell").args([&preferences, "-"]), snippet).stdout.contains("Cortado 64-Bit VM"));
}

#[test]
fn a_home_takes_the_place_of_nothing_else() {
    let folder = TempDir::new().unwrap();
    let make = |home: &Path| run(cortado().arg("--make-home").arg(home));
    assert_eq!(make(folder.path()).status, Some(0));
    let notes = folder.path().join("bin/notes.txt");
    fs::write(&notes, "mine").unwrap();
    for home in [folder.path(), &folder.path().join("bin"), &notes] {
        let refused = make(home);
        assert!(refused.status == Some(1) && refused.stderr.contains("is no part of a home"), "{refused:?}");
    }
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    assert!(make(&jdk().home().join("new")).stderr.contains("is inside the JDK"));
}

#[test]
fn a_child_that_is_started_from_java_home_runs_on_cortado() {
    let source = r#"class Parent { public static void main(String[] a) throws Exception {
        new ProcessBuilder("sh", "-c", "\"$0\"/bin/java -version", System.getProperty("java.home")).inheritIO().start().waitFor(); } }"#;
    let folder = compile_text("Parent", source);
    let outcome = run(cortado().current_dir(&folder).env("XDG_STATE_HOME", folder.path().join("state")).arg("Parent"));
    assert!(outcome.stderr.contains("\nCortado 64-Bit VM"), "{outcome:?}");
}
