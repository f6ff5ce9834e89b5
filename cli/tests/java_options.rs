//! The options that scripts pass to `java`. Where it can, a test runs both and expects the same.

mod support;

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use runtime::flags::{Access, Flag, Form};
use support::{Outcome, compile_text, cortado, jdk, jdk_tool, run};
use tempfile::TempDir;

/// Prints its arguments, and what those of a known form ask for.
const SHOW: &str = r#"import java.lang.management.ManagementFactory;
public class Show { public static void main(String[] arguments) throws Exception {
    for (String word : arguments) {
        String rest = word.substring(word.indexOf(':') + 1);
        System.out.println(switch (word.split(":")[0]) {
            case "property" -> System.getProperty(rest);
            case "class" -> Class.forName(rest).getClassLoader() == null ? "boot " + Class.forName(rest).getPackage() : "app";
            case "options" -> ManagementFactory.getRuntimeMXBean().getInputArguments();
            case "open" -> Object.class.getModule().isOpen("java.lang", Show.class.getModule());
            case "heap" -> Runtime.getRuntime().maxMemory() >> 20;
            case "processors" -> Runtime.getRuntime().availableProcessors();
            case "files" -> java.nio.file.Files.lines(java.nio.file.Path.of("/proc/self/limits"))
                .filter(line -> line.contains("open files")).findAny().get().split(" +")[3];
            case "fill" -> new long[1 << 24];
            default -> "[" + word + "]";
        });
    } } }"#;

fn show() -> TempDir {
    static CLASS: LazyLock<Vec<u8>> =
        LazyLock::new(|| fs::read(compile_text("Show", SHOW).path().join("Show.class")).unwrap());
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("Show.class"), &*CLASS).unwrap();
    folder
}

/// `line` is split at spaces.
fn launch(mut vm: Command, folder: &TempDir, variables: &[(&str, &str)], line: &str) -> Outcome {
    run(vm.current_dir(folder).envs(variables.iter().copied()).args(line.split(' ')))
}

/// Gives the standard output.
#[track_caller]
fn same_as_java(folder: &TempDir, variables: &[(&str, &str)], line: &str) -> String {
    let ours = launch(cortado(), folder, variables, line);
    assert_eq!(ours, launch(jdk_tool("java"), folder, variables, line));
    ours.stdout
}

#[track_caller]
fn assert_refused(folder: &TempDir, variables: &[(&str, &str)], line: &str, words: &str) {
    let outcome = launch(cortado(), folder, variables, line);
    let complaint = outcome.stderr.lines().last().unwrap_or_default();
    assert!(
        outcome.status == Some(1) && complaint.starts_with("cortado: ") && complaint.contains(words),
        "{outcome:?}"
    );
}

fn write(folder: &TempDir, file: &str, contents: impl AsRef<[u8]>) {
    let path = folder.path().join(file);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, contents)).unwrap();
}

#[track_caller]
fn tool(name: &str, folder: &TempDir, line: &str) {
    assert_eq!(launch(jdk_tool(name), folder, &[], line).status, Some(0));
}

#[test]
fn the_variables_surround_the_command_line() {
    let variables = [
        ("JAVA_TOOL_OPTIONS", "-Da=tool -Db='t t' -Dc=tool -Dd=tool"),
        ("JDK_JAVA_OPTIONS", "-Dc=\"j j\" --add-opens java.base/java.lang=ALL-UNNAMED"),
        ("_JAVA_OPTIONS", "-Dd=last"),
    ];
    let line = "-Da=line -Dd=line -mx64m Show property:a property:b property:c property:d open options";
    assert!(same_as_java(&show(), &variables, line).starts_with("line\nt t\nj j\nlast\ntrue\n[-Da=tool, "));
    for (value, words) in [("-jar", "-jar is not allowed"), ("Other", "Other is not allowed"), ("-Da='", "quote")] {
        assert_refused(&show(), &[("JDK_JAVA_OPTIONS", value)], "Show", words);
    }
}

#[test]
fn an_argument_file_is_read_however_it_was_saved() {
    let folder = show();
    let text = "# é\r\n\"-Da=один \\\r\n   二\"\r\nShow property:a @inner\r\n";
    let expected = "один 二\n[@inner]\n[@after]\n";
    write(&folder, "plain", text);
    assert_eq!(same_as_java(&folder, &[], "@plain @after"), expected);
    let marked = format!("\u{feff}{text}");
    for bytes in [marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        write(&folder, "marked", bytes);
        assert_eq!(launch(cortado(), &folder, &[], "@marked @after").stdout, expected);
    }
    assert_eq!(same_as_java(&folder, &[], "-cp @@x:. Show property:java.class.path"), "@x:.\n");
    assert_refused(&folder, &[], "@absent", "argument file absent");
    assert_refused(&folder, &[], "@Show.class", "NUL");
    assert_refused(&folder, &[], "@/dev/zero", "larger than 16 MiB");
    assert_refused(&folder, &[], "--disable-@files @plain", "main class @plain");
}

#[test]
fn jars_come_from_wildcards_and_manifests() {
    let folder = show();
    write(&folder, "lib/notes.txt", "");
    tool("jar", &folder, "cf lib/é.jar Show.class");
    tool("jar", &folder, "cf lib/b.JAR lib/notes.txt");
    let path = same_as_java(&folder, &[], "-cp lib/*:none/*:lib/*.jar Show property:java.class.path");
    assert!(path.contains("lib/é.jar") && path.ends_with(":none/*:lib/*.jar\n"), "{path}");

    let jar_with = |more: &str| {
        write(
            &folder,
            "META-INF/MANIFEST.MF",
            format!("Main-Class: Show\r\nClass-Path: lib/%C3%A9\r\n .jar\r\n{more}\r\n"),
        );
        tool("jar", &folder, "cMf app.jar META-INF");
    };
    jar_with("Add-Opens: java.base/java.lang");
    assert_eq!(
        same_as_java(&folder, &[], "-jar -Da=b app.jar open property:sun.java.command").lines().next(),
        Some("true")
    );

    jar_with("no colon");
    assert_refused(&folder, &[], "-jar app.jar", "invalid header field (line 4)");
    assert_refused(&folder, &[], "-jar Show.class", "cannot read the jar");
}

#[test]
fn a_source_file_runs_and_only_its_own_code_is_traced() {
    let folder = TempDir::new().unwrap();
    let source = "class Hello { public static void main(String[] a) { System.out.print(a[0]); } }";
    write(&folder, "Hello.java", source);
    let traced = launch(cortado(), &folder, &[], "--trace Hello.java one");
    assert_eq!(traced.stdout, "one");
    assert!(traced.stderr.contains("Hello.main") && traced.stderr.lines().count() < 100, "{}", traced.stderr);

    write(&folder, "script", format!("#!/bin/cortado\n{source}"));
    let level = format!("--source {}", jdk().feature());
    assert_eq!(run(cortado().current_dir(&folder).args([&level, "script", "two"])).stdout, "two");
    assert_refused(&folder, &[], "--source 17 -jar script", "cannot go with -jar");
}

#[test]
fn modules_are_run_described_and_patched() {
    let folder = show();
    write(&folder, "app/module-info.java", "module app {}");
    write(
        &folder,
        "app/p/M.java",
        "package p; class M { public static void main(String[] a) { System.out.print(M.class.getModule()); } }",
    );
    tool("javac", &folder, "-d mods/app app/module-info.java app/p/M.java");
    assert_eq!(same_as_java(&folder, &[], "-p mods --enable-native-access=app --module=app/p.M"), "module app");
    assert_eq!(same_as_java(&folder, &[], "-p mods --dry-run -m app/p.M"), "");
    assert!(same_as_java(&folder, &[], "-p mods -d app").contains("contains p"));
    assert!(same_as_java(&folder, &[], "--limit-modules java.sql --list-modules").contains("java.xml@"));

    write(&folder, "base/java/util/Extra.java", "package java.util; class Extra {}");
    tool("javac", &folder, "--patch-module java.base=base -d base base/java/util/Extra.java");
    tool("jar", &folder, "cf boot.jar -C mods/app p");
    let line =
        "-Xshare:off --patch-module java.base=base -Xbootclasspath/a:boot.jar Show class:java.util.Extra class:p.M";
    assert_eq!(same_as_java(&folder, &[], line), "boot package java.util\nboot package p\n");
}

#[test]
fn a_preview_class_needs_its_option() {
    let folder = show();
    let mut class = fs::read(folder.path().join("Show.class")).unwrap();
    class[4..6].fill(0xFF);
    write(&folder, "Show.class", class);
    assert_eq!(same_as_java(&folder, &[], "--enable-preview Show ran"), "[ran]\n");
    assert!(launch(cortado(), &folder, &[], "Show").stderr.contains("Try running with '--enable-preview'"));
}

#[test]
fn flags_are_honoured_accepted_or_refused() {
    let folder = show();
    let line = "-server -XX:+UseG1GC -Xshare:auto -XX:MaxGCPauseMillis=50 -XX:MaxRAM=1g -XX:MaxRAMPercentage=50.0 \
        -XX:ActiveProcessorCount=5 -XX:NoSuchFlag=1 -XX:+IgnoreUnrecognizedVMOptions Show heap processors";
    assert_eq!(same_as_java(&folder, &[], line), "512\n5\n");
    assert!(
        same_as_java(&folder, &[], "-Xmx32m -XX:+ExitOnOutOfMemoryError Show fill").starts_with("Terminating due to")
    );

    let line = "-Xmx32m -XX:OnOutOfMemoryError=echo\t%p\t>id;echo\tran -XX:+CrashOnOutOfMemoryError Show fill";
    let crashed = run(under_limit("-c 0").current_dir(&folder).args(line.split(' ')));
    assert!(crashed.stdout.contains("\"...\nran\nAborting due to java.lang.OutOfMemoryError"), "{}", crashed.stdout);
    assert!(fs::read_to_string(folder.path().join("id")).unwrap().trim().parse::<u32>().is_ok());
    let moved =
        launch(cortado(), &folder, &[], "-Xmx32m -XX:+ExitOnOutOfMemoryError -XX:+DisplayVMOutputToStderr Show fill");
    assert!(moved.stdout.is_empty() && moved.stderr.starts_with("Terminating due to"), "{moved:?}");
    assert_eq!(launch(cortado(), &folder, &[], "-XX:MaxRAM=1g -XX:MaxRAMFraction=8 Show heap").stdout, "128\n");
    assert_refused(&folder, &[], "-Djava.ext.dirs=lib Show", "-Djava.ext.dirs=lib is not supported");

    let settings = launch(cortado(), &folder, &[], "-Xmx64m -XshowSettings:vm -version").stderr;
    assert!(settings.contains("Max. Heap Size: 64.00M") && settings.contains("\nopenjdk version"), "{settings}");
    let both = launch(cortado(), &folder, &[], "--show-version Show ran").stdout;
    assert!(both.starts_with("openjdk version") && both.ends_with("[ran]\n"), "{both}");

    assert_refused(&folder, &[], "-XX:StartFlightRecording -version", "-XX:StartFlightRecording is not supported");
    assert_refused(&folder, &[], "-XX:+IgnoreUnrecognizedVMOptions --finalization=disabled Show", "is not supported");
    assert_refused(&folder, &[], "-XX:MaxRAMPercentage=101 Show", "from 0 to 100");
    assert_refused(&folder, &[], "--add-opens -Xint Show", "--add-opens needs a value");
    assert_refused(&folder, &[], "--patch-module java.base Show", "MODULE=PATH");
}

#[test]
fn an_option_without_effect_is_named_if_anyone_could_tell() {
    let complaints = |line: &str| {
        let outcome = launch(cortado(), &show(), &[], &format!("{line} Show ran"));
        assert_eq!(outcome.stdout, "[ran]\n");
        outcome.stderr
    };
    let harmless = "-XX:ReplayDataFile=replay.log -XX:+UnlockExperimentalVMOptions -XX:+TrustFinalNonStaticFields \
                    -XX:FlightRecorderOptions=stackdepth=256 -XX:+FlightRecorder -XX:-PrintTieredEvents -XX:+CompactStrings";
    assert_eq!(complaints(harmless), "");
    for option in ["-XX:-CompactStrings", "-XX:+PrintTieredEvents", "-Xcheck:jni", "-XX:StartFlightRecording:disk=true"]
    {
        let said = complaints(&format!("-XX:+IgnoreUnrecognizedVMOptions {option}"));
        assert!(said.starts_with(&format!("cortado: {option} has no effect; ")), "{said}");
    }
    assert_refused(&show(), &[], "-XX:+TrustFinalNonStaticFeilds Show", "unknown option");
}

#[test]
fn the_vm_reads_its_own_files_of_options() {
    let folder = show();
    write(&folder, "options", "-Xmx64m\r\n'-Da=b c'\r\n");
    write(&folder, "flags", "ActiveProcessorCount=7\n+UseG1GC\n");
    let line = "-Xmx32m -XX:VMOptionsFile=options -XX:Flags=flags Show heap property:a processors";
    assert_eq!(same_as_java(&folder, &[], line), "64\nb c\n7\n");
    write(&folder, "options", "-XX:VMOptionsFile=options");
    assert_refused(&folder, &[], line, "may not name another");
}

#[test]
fn the_final_flags_are_printed_as_scripts_read_them() {
    let row = |vm| {
        let listing = launch(vm, &show(), &[], "-Xmx64m -XX:+PrintFlagsFinal -version").stdout;
        let row = listing.lines().find(|line| line.contains(" MaxHeapSize ")).unwrap();
        row.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(row(cortado()), row(jdk_tool("java")));
}

#[test]
fn a_crash_leaves_its_report_and_runs_its_commands() {
    let folder = show();
    let line = "-Xmx32m -XX:+CrashOnOutOfMemoryError -XX:-CreateCoredumpOnCrash -XX:ErrorFile=crash%p.log \
                -XX:OnError=cat\tcrash%p.log Show fill";
    let crashed = launch(cortado(), &folder, &[], line);
    assert_eq!(crashed.status, Some(1));
    let report = crashed.stdout.split_once("\"...\n").unwrap().1;
    assert!(report.contains("fatal error: java.lang.OutOfMemoryError") && report.contains("at Show.main"), "{report}");
    assert_eq!(report, crashed.stderr);
}

/// `BLESS=1` writes it.
#[test]
fn the_manual_has_the_table_of_flags() {
    let mut table = String::new();
    let rows: Vec<_> = Flag::all().map(Flag::describe).collect();
    for topic in rows.chunk_by(|one, next| one.topic == next.topic) {
        table += &format!("\n## {}\n\n| Flag | Value | Effect |\n| --- | --- | --- |\n", topic[0].topic);
        for row in topic {
            let value = match row.form {
                Form::Switch(is_on) => if is_on { "on" } else { "off" }.to_owned(),
                Form::Number(number, ..) if number > 0 && number != i64::MAX => number.to_string(),
                Form::Percent(percent) => percent.to_string(),
                _ => String::new(),
            };
            let mark = if row.access == Access::Live { " †" } else { "" };
            table += &format!("| `{}`{mark} | {value} | {} |\n", row.name, row.effect);
        }
    }
    let path = support::examples().join("../docs/flags.md");
    let manual = fs::read_to_string(&path).unwrap();
    let expected = manual.split("\n## ").next().unwrap().to_owned() + &table;
    if std::env::var_os("BLESS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert_eq!(manual, expected);
}

/// `cortado`, started by a shell that has run `ulimit -S` with the given words.
fn under_limit(limit: &str) -> Command {
    let (ours, mut shell) = (cortado(), Command::new("sh"));
    shell.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", &format!("ulimit -S {limit} && \"$@\""), "sh"]).arg(ours.get_program());
    shell
}

#[test]
fn the_limit_on_open_files_is_raised() {
    let folder = show();
    let hard_limit = run(Command::new("sh").args(["-c", "ulimit -H -n"])).stdout;
    assert_eq!(launch(under_limit("-n 100"), &folder, &[], "Show files").stdout, hard_limit);
    assert_eq!(launch(under_limit("-n 100"), &folder, &[], "-XX:-MaxFDLimit Show files").stdout, "100\n");
}
