//! What happens around a program's `main`: finding its class, signals from outside, and the end of the process.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use support::{compile_text, cortado, jdk_tool, run};

#[test]
fn a_main_class_that_cannot_be_loaded_is_explained() {
    let source = "package p; class App extends Base { public static void main(String[] a) {} } class Base {}";
    let classes = compile_text("App", source);
    let complaint = |arguments: &[&str]| {
        let outcome = run(cortado().current_dir(&classes).args(arguments));
        assert_eq!((outcome.status, outcome.stderr.lines().count()), (Some(1), 1), "{outcome:?}");
        outcome.stderr
    };
    assert!(complaint(&["-cp", "p", "App"]).contains("holds p.App; run that name"));
    assert!(complaint(&["Absent.java"]).contains("no source file Absent.java"));
    assert!(complaint(&["app.jar"]).contains("put -jar before it"));
    assert!(complaint(&["-jar", "app.jar"]).contains("cannot open the jar \"app.jar\""));
    assert!(complaint(&["A\u{1b}[2J\n"]).contains("A\\u{1b}[2J\\n in the class path \".\""));
    std::fs::remove_file(classes.path().join("p/Base.class")).unwrap();
    assert!(complaint(&["p.App"]).contains("needs p.Base"));
}

#[test]
fn a_jar_names_its_main_class_and_is_the_class_path() {
    let source = "class App { public static void main(String[] a) {
        System.out.print(System.getProperty(\"java.class.path\") + a[0]); } }";
    let classes = compile_text("App", source);
    run(jdk_tool("jar").current_dir(&classes).args(["cfe", "app.jar", "App", "App.class"]));
    assert_eq!(run(cortado().current_dir(&classes).args(["-cp", "x", "-jar", "app.jar", "é"])).stdout, "app.jaré");
}

#[test]
fn sigquit_dumps_the_threads_and_sigterm_runs_the_hooks() {
    let source = "class Spin { static volatile boolean spins; public static synchronized void main(String[] a) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println(\"hook\")));
        Thread holder = new Thread(() -> {
            synchronized (a) { synchronized (\"\") { while (true) java.util.concurrent.locks.LockSupport.park(); } } });
        holder.start();
        while (holder.getState() != Thread.State.WAITING) Thread.yield();
        new Thread(() -> { while (!spins) Thread.yield(); System.out.println(\"ready\"); }).start();
        spins = true;
        while (true) {} } }";
    let classes = compile_text("Spin", source);
    let mut child = cortado().current_dir(&classes).arg("Spin").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let signal = |name: &str| run(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", child.id())));
    assert_eq!(lines.next().unwrap(), "ready");
    signal("QUIT");
    assert!(lines.nth(1).unwrap().starts_with("Full thread dump"));
    signal("TERM");
    let rest = lines.collect::<Vec<String>>().join("\n");
    assert!(
        rest.contains("\"main\" #") && rest.contains("]\n   java.lang.Thread.State: RUNNABLE\n\tat Spin.main"),
        "{rest}"
    );
    assert!(rest.contains("\tat Spin.main(Spin.java:") && rest.ends_with("hook"), "{rest}");
    let locked = |method: &str| -> Vec<&str> {
        let below = rest.lines().skip_while(|line| !line.contains(method)).skip(1);
        below.map_while(|line| Some(line.strip_prefix("\t- locked <0x")?.split_once("> ")?.1)).collect()
    };
    assert_eq!(locked("Spin.main"), ["(a java.lang.Class for Spin)"], "{rest}");
    assert_eq!(locked("Spin.lambda"), ["(a java.lang.String)", "(a [Ljava.lang.String;)"], "{rest}");
    assert_eq!(child.wait().unwrap().code(), Some(143));
}
