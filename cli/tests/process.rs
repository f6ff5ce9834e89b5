//! Cortado as a process among others: what it inherits, what the system limits, and the files that it writes.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use support::{Outcome, command, compile, compile_library, compile_text, cortado, jdk, run};
use tempfile::TempDir;

const CORTADO: &str = env!("CARGO_BIN_EXE_cortado");

/// The class `Main`, whose `main` has this body.
fn program(body: &str) -> TempDir {
    let source = format!(
        "import java.nio.file.*; import java.util.*;
        class Main {{ static native int touch(); public static void main(String[] a) throws Exception {{ {body} }} }}"
    );
    compile_text("Main", &source)
}

/// Builds `libnative.so` in `folder`.
fn library(folder: &Path, source: &str) -> std::path::PathBuf {
    fs::write(folder.join("native.c"), source).unwrap();
    compile_library(&folder.join("native.c"), folder);
    folder.join("libnative.so")
}

/// Cortado, started by a shell after the command `first`.
fn after(first: &str) -> Command {
    let mut shell = command(Path::new("sh"));
    shell.args(["-c", &format!("{first} \"$@\""), "sh", CORTADO]);
    shell
}

#[track_caller]
fn assert_prints(outcome: Outcome, expected: &str) {
    assert_eq!((outcome.status, outcome.stdout.trim_end()), (Some(0), expected), "{outcome:?}");
}

#[test]
fn an_output_replaces_nothing_but_an_earlier_one() {
    let folder = program(r#"System.out.println("ran");"#);
    let launch = |words: &[&str]| run(cortado().current_dir(&folder).args(words));
    fs::write(folder.path().join("notes.txt"), "my notes").unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    std::os::unix::fs::symlink("Main.class", folder.path().join("link")).unwrap();
    for _ in 0..2 {
        assert_prints(launch(&["--record=run.html", "--trace-file=empty", "Main"]), "ran");
        assert_prints(launch(&["--trace-format=json", "--trace-file=trace", "Main"]), "ran");
    }
    assert_prints(launch(&["--trace-file=/dev/null", "Main"]), "ran");

    let contents = || {
        ["Main.java", "Main.class", "notes.txt", "run.html", "trace"]
            .map(|it| fs::read(folder.path().join(it)).unwrap())
    };
    let before = contents();
    for (words, reason) in [
        (&["--record=Main.java", "Main.java"][..], "named like a part of a program"),
        (&["--trace-file=Other.class", "Main"], "named like a part of a program"),
        (&["--trace-file=link", "Main"], "other than an earlier trace"),
        (&["--trace-file=run.html", "Main"], "other than an earlier trace"),
        (&["--record=notes.txt", "Main"], "other than an earlier page"),
        (&["--trace-file=trace", "Main", "./trace"], "given to read"),
        (&["--record=new", "--trace-file=./new", "Main"], "cannot both go"),
    ] {
        let outcome = launch(words);
        assert!(
            outcome.status == Some(1) && outcome.stdout.is_empty() && outcome.stderr.contains(reason),
            "{outcome:?}"
        );
    }
    assert!(before == contents());
}

#[test]
fn the_properties_of_the_vm_itself_cannot_be_set() {
    let folder = program(
        r#"System.out.println(String.class.getDeclaredField("value").trySetAccessible());
        System.out.println(java.nio.ByteBuffer.allocateDirect(5000).capacity() + " " + new java.util.zip.Deflater().getAdler());
        for (String name : a) System.out.println(System.getProperty(name));"#,
    );
    let names = ["java.vm.vendor", "jdk.boot.class.path.append", "sun.boot.library.path", "jdk.module.pathfinder"];
    let mut vm = cortado();
    vm.current_dir(&folder)
        .args(["-Djdk.module.addopens.0=java.base/java.lang=ALL-UNNAMED", "-Dsun.nio.MaxDirectMemorySize=1"]);
    let outcome = run(vm.args(names.map(|name| format!("-D{name}=/set"))).arg("Main").args(names));
    assert!(
        outcome.stderr.starts_with("cortado: -Djdk.module.addopens.0 is ignored; use --add-opens\n"),
        "{outcome:?}"
    );
    assert_prints(outcome, &format!("false\n5000 1\nCortado\nnull\n{}/lib:/set\n/set", jdk().home().display()));
}

#[test]
fn a_truncated_mapped_file_throws_at_the_access() {
    let folder = compile(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/process/Truncated.java"), &[]);
    for mode in ["-Xint", "-Xbatch"] {
        let outcome = run(after("exec env --block-signal=BUS").current_dir(&folder).args([mode, "Truncated"]));
        assert_prints(outcome, "14 of 14 failed; the rest of the file holds 0");
    }
}

#[test]
fn a_blocked_sigterm_still_runs_the_hooks() {
    let folder = program(
        r#"Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
        Thread.sleep(30_000);"#,
    );
    let outcome = run(after("exec env --block-signal=TERM").current_dir(&folder).arg("Main"));
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(143), "hook\n"), "{outcome:?}");
}

#[test]
fn a_preloaded_library_keeps_its_fault_handler_but_not_its_float_mode() {
    let folder =
        program(r#"System.load(a[0]); System.out.println(touch() + " " + (Double.MIN_NORMAL / (a.length + 1) > 0));"#);
    let source = "#include <jni.h>
        #include <signal.h>
        #include <sys/mman.h>
        #include <xmmintrin.h>
        static volatile char *page;
        static void on_fault(int signal, siginfo_t *info, void *context) { mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE); }
        __attribute__((constructor)) static void start(void) {
            page = mmap(0, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            sigaction(SIGSEGV, &(struct sigaction) { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO }, 0);
            _mm_setcsr(_mm_getcsr() | 0x8040);
        }
        JNIEXPORT jint Java_Main_touch(JNIEnv *env, jclass c) { page[0] = 7; return page[0] + page[4096]; }";
    let library = library(folder.path(), source);
    assert_prints(run(cortado().current_dir(&folder).env("LD_PRELOAD", &library).arg("Main").arg(&library)), "7 true");
}

/// That is what `ulimit -d` limits, and what `mlockall` makes resident.
#[test]
fn what_is_only_reserved_is_not_writable() {
    let folder = program(
        r#"long sum = 0, writable = 0;
        for (int i = 0; i < 100_000; i++) sum += i % 3;
        for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
            String[] words = line.split("[- ]", 3);
            if (words[2].startsWith("rw")) writable += Long.parseUnsignedLong(words[1], 16) - Long.parseUnsignedLong(words[0], 16);
        }
        System.out.println(writable < 100 << 20 ? "little" : writable);
        var kept = new ArrayList<byte[]>();
        try { while (true) kept.add(new byte[32 << 20]); } catch (OutOfMemoryError e) { kept.clear(); System.out.println("full"); }"#,
    );
    let outcome = run(after("ulimit -d 300000; exec").current_dir(&folder).args(["-Xmx8g", "-Xbatch", "Main"]));
    assert_prints(outcome, "little\nfull");
}

#[test]
fn running_out_of_mappings_makes_starting_a_thread_throw() {
    let folder = program(
        r#"var maps = new ArrayList<Object>();
        try (var file = java.nio.channels.FileChannel.open(Path.of("Main.class"))) {
            int limit = Integer.parseInt(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).get(0));
            while (maps.size() < Math.min(limit, 70_000) - 2000) maps.add(file.map(java.nio.channels.FileChannel.MapMode.READ_ONLY, 0, 1));
        }
        int started = 0;
        try {
            for (; started < 1000; started++) {
                Thread thread = new Thread(() -> { while (true) java.util.concurrent.locks.LockSupport.park(); });
                thread.setDaemon(true);
                thread.start();
            }
        } catch (OutOfMemoryError e) {
            System.err.println(e);
        }
        System.out.println(started > 500 && !maps.isEmpty());"#,
    );
    assert_prints(run(cortado().current_dir(&folder).arg("Main")), "true");
}

#[test]
fn the_processor_count_follows_the_affinity() {
    let folder = program(
        r#"Runtime.getRuntime().availableProcessors();
        String status = Files.readString(Path.of("/proc/self/status")), pid = "" + ProcessHandle.current().pid();
        String first = status.split("Cpus_allowed_list:\\s*")[1].split("\\D")[0];
        new ProcessBuilder("taskset", "--all-tasks", "--pid", "--cpu-list", first, pid).start().waitFor();
        System.out.println(Runtime.getRuntime().availableProcessors());"#,
    );
    assert_prints(run(cortado().current_dir(&folder).arg("Main")), "1");
}

#[test]
fn the_first_java_on_the_path_may_be_cortado_itself() {
    let folder = program(r#"System.out.println(System.getProperty("sun.boot.library.path"));"#);
    std::os::unix::fs::symlink(CORTADO, folder.path().join("java")).unwrap();
    let path = std::env::join_paths([folder.path(), &jdk().home().join("bin")]).unwrap();
    let mut java = command(&folder.path().join("java"));
    java.current_dir(&folder).env_remove("JAVA_HOME").env("PATH", path);
    assert_prints(run(java.arg("Main")), jdk().home().join("lib").to_str().unwrap());
}
