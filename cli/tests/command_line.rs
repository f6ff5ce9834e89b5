//! The command line as a user meets it: the example, the options, and a message for each mistake.

mod support;

use std::process::Command;

use support::{Outcome, compile, compile_text, cortado, examples, jdk_tool, run};

fn in_examples(arguments: &[&str]) -> Outcome {
    run(cortado().current_dir(examples()).args(arguments))
}

#[track_caller]
fn assert_refused(command: &mut Command, words: &[&str]) {
    let Outcome { status, stdout, stderr } = run(command);
    assert_eq!((status, stdout.as_str(), stderr.lines().count()), (Some(1), "", 1), "{stderr}");
    assert!(stderr.starts_with("cortado: ") && words.iter().all(|word| stderr.contains(word)), "{stderr}");
}

#[test]
fn the_committed_example_behaves_as_its_source_does() {
    let fresh = compile(&examples().join("Test.java"), &[]);
    let expected = Outcome { status: Some(0), stdout: "3\n".to_owned(), stderr: String::new() };
    assert_eq!(run(jdk_tool("java").current_dir(&fresh).arg("Test")), expected);
    assert_eq!(in_examples(&["Test"]), expected);

    let listing =
        |folder| run(cortado().current_dir(folder).args(["--javap", "-c", "-p", "Test.class", "Number.class"])).stdout;
    assert!(listing(examples()).contains("invokevirtual"));
    assert_eq!(listing(examples()), listing(fresh.path().to_owned()));
}

#[test]
fn the_class_path_is_searched_in_order_and_the_option_beats_the_variable() {
    let own = compile_text("Test", "class Test { public static void main(String[] a) { System.out.print(\"own\"); } }");
    let both = std::env::join_paths([".".into(), examples()]).unwrap();
    assert_eq!(run(cortado().current_dir(&own).env("CLASSPATH", &both).arg("Test")).stdout, "own");
    assert_eq!(run(cortado().current_dir("/").env("CLASSPATH", &both).arg("Test")).stdout, "3\n");
    assert_eq!(run(cortado().env("CLASSPATH", own.path()).arg("-cp").arg(examples()).arg("Test")).stdout, "3\n");

    let jar = own.path().join("a b é.jar");
    run(jdk_tool("jar").current_dir(examples()).arg("cf").arg(&jar).args(["Test.class", "Number.class"]));
    assert_eq!(run(cortado().arg("-cp").arg(&jar).arg("Test")).stdout, "3\n");
}

#[test]
fn hotspot_is_not_in_the_process() {
    let source = "import java.nio.file.*; class Maps { public static void main(String[] a) throws Exception {
        System.out.print(Files.readString(Path.of(\"/proc/self/maps\"))); } }";
    let maps = run(cortado().current_dir(compile_text("Maps", source).path()).arg("Maps")).stdout;
    assert!(maps.contains("/libjava.so") && !maps.contains("/libjvm.so"), "{maps}");
}

#[test]
fn each_mistake_gets_one_line_with_its_fix() {
    let cases: [(&[&str], &[&str]); 10] = [
        (&[], &["no class", "--help"]),
        (&["Missing"], &["Missing", "-cp"]),
        (&["Test.class"], &["run Test without .class"]),
        (&["-Xfast", "Test"], &["-Xfast", "--help"]),
        (&["-X\u{1b}[2J", "Test"], &["-X\\u{1b}[2J"]),
        (&["-cp"], &["-cp needs"]),
        (&["-Xmx1.5g", "Test"], &["-Xmx1.5g", "whole number"]),
        (&["-Xmx1k", "Test"], &["heap size"]),
        (&["-Xms64m", "-Xmx32m", "Test"], &["initial heap"]),
        (&["-XX:StressGC=0", "Test"], &["StressGC=0", "from 1 to"]),
    ];
    for (arguments, words) in cases {
        assert_refused(cortado().current_dir(examples()).args(arguments), words);
    }
}

#[test]
fn a_missing_or_unknown_jdk_is_named() {
    let home = tempfile::tempdir().unwrap();
    assert_refused(cortado().env_remove("JAVA_HOME").env("PATH", home.path()).arg("Test"), &["JDK", "JAVA_HOME"]);
    assert_refused(cortado().env("JAVA_HOME", home.path()).arg("Test"), &["JAVA_HOME"]);
    std::fs::create_dir(home.path().join("lib")).unwrap();
    std::fs::write(home.path().join("lib/modules"), "").unwrap();
    std::fs::write(home.path().join("release"), "JAVA_VERSION=\"11.0.2\"\n").unwrap();
    assert_refused(cortado().env("JAVA_HOME", home.path()).arg("Test"), &["11", "17"]);
}

#[test]
fn help_and_version_go_where_java_sends_them() {
    assert!(in_examples(&["--help"]).stdout.starts_with("Usage: cortado"));
    let version = in_examples(&["-version"]);
    assert!(version.stdout.is_empty() && version.stderr.contains(support::jdk().version()), "{version:?}");
    assert_eq!(in_examples(&["--version"]).stdout, version.stderr);
}

#[test]
fn the_verbose_logs_name_classes_and_collections() {
    let classes = in_examples(&["-verbose:class", "Test"]).stdout;
    assert!(classes.lines().next().unwrap().ends_with("[class,load] java.lang.Object source: jrt:/java.base"));
    assert!(classes.contains("[class,load] Number source: file:") && !classes.contains("[gc]"), "{classes}");
    let collections = in_examples(&["-verbose:gc", "-XX:StressGC=64", "Test"]).stdout;
    assert!(collections.contains("[gc] GC(1) Pause ") && !collections.contains("[class,load]"), "{collections}");
}

#[test]
fn a_limit_on_address_space_shrinks_the_heap_or_is_named() {
    let under = |kib: u32| {
        let mut shell = support::command(std::path::Path::new("sh"));
        shell.args(["-c", &format!("ulimit -v {kib}; exec \"$0\" Test"), env!("CARGO_BIN_EXE_cortado")]);
        run(shell.current_dir(examples()))
    };
    assert_eq!(under(4_000_000).stdout, "3\n");
    let refused = under(500_000);
    assert!(refused.status == Some(1) && refused.stderr.contains("cannot reserve address space"), "{refused:?}");
}

#[test]
fn a_crash_is_reported_with_the_java_stack() {
    let source = "public class Crash { public static void main(String[] args) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField(\"theUnsafe\");
        field.setAccessible(true);
        ((sun.misc.Unsafe) field.get(null)).putInt(8, 1);
    } }";
    let outcome = run(cortado().current_dir(compile_text("Crash", source).path()).arg("Crash"));
    let expected = [
        "fatal error: SIGSEGV",
        concat!("Cortado ", env!("CARGO_PKG_VERSION")),
        "at Crash.main([Ljava/lang/String;)V, line 4",
    ];
    assert!(outcome.status.is_none() && expected.iter().all(|text| outcome.stderr.contains(text)), "{outcome:?}");
}
