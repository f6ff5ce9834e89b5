//! `libjvm.so` under the JDK's own launchers, and in a C program.

#[path = "../../cli/tests/support/jdk_tools.rs"]
mod jdk_tools;

use std::path::{Path, PathBuf};
use std::process::Command;

use jdk_tools::{Outcome, compile_text, jdk, jdk_tool, run};

/// Cargo builds the library beside this test.
fn library_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn option() -> String {
    format!("-XXaltjvm={}", library_folder().display())
}

#[test]
fn java_runs_a_program_on_cortado() {
    let source = r#"class App { public static void main(String[] a) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        System.out.println(System.getProperty("java.vm.vendor") + " " + System.getProperty("sun.java.command"));
        System.out.println(Runtime.getRuntime().maxMemory() >> 20);
        try { deeper(); } catch (StackOverflowError e) { throw new IllegalStateException(a[0]); } }
        static void deeper() { deeper(); } }"#;
    let classes = compile_text("App", source);
    // The JDK is the launcher's own, whatever the variable says.
    let java =
        run(jdk_tool("java").current_dir(&classes).env("JAVA_HOME", "/").args([&option(), "-Xmx64m", "App", "é"]));
    assert_eq!((java.status, java.stdout.as_str()), (Some(1), "Cortado App é\n64\nhook\n"), "{java:?}");
    assert!(java.stderr.starts_with("Exception in thread \"main\" java.lang.IllegalStateException: é"), "{java:?}");

    let refused = run(jdk_tool("java").args([&option(), "-Xshare:dump", "-version"]));
    assert!(refused.status == Some(1) && refused.stderr.starts_with("cortado: -Xshare:dump is not"), "{refused:?}");
    let version = run(jdk_tool("java").env("JDK_ALTERNATE_VM", library_folder()).arg("-version"));
    assert!(version.stderr.contains("\nCortado 64-Bit VM"), "{version:?}");
}

#[test]
fn javap_prints_the_same_on_cortado() {
    let arguments = ["-c", "java.lang.Number"];
    let ours = run(jdk_tool("javap").arg(format!("-J{}", option())).args(arguments));
    assert!(ours.stdout.contains("intValue"), "{ours:?}");
    assert_eq!(ours, run(jdk_tool("javap").args(arguments)));
}

#[test]
fn a_c_program_creates_uses_and_destroys_the_vm() {
    let source = r#"class Guest {
        static void greet(int n) {
            System.gc();
            System.out.println(System.getProperty("word") + " " + n + " " + Thread.currentThread().getName());
        }
        static void linger(int millis) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
            new Thread(() -> {
                java.util.concurrent.locks.LockSupport.parkNanos(millis * 1_000_000L);
                System.out.println("last thread");
            }).start();
            Thread daemon = new Thread(() -> { while (true) Thread.yield(); });
            daemon.setDaemon(true);
            daemon.start();
        } }"#;
    let folder = compile_text("Guest", source);
    let (include, program) = (jdk().home().join("include"), folder.path().join("embedder"));
    let mut cc = Command::new("cc");
    cc.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/embedder.c")).arg("-o").arg(&program);
    cc.arg("-I").arg(&include).arg("-I").arg(include.join("linux")).arg("-L").arg(library_folder());
    let built = run(cc.args(["-ljvm", "-pthread"]));
    assert_eq!(built.status, Some(0), "{}", built.stderr);

    let embed = |arguments: &[&str]| {
        run(jdk_tools::command(&program).current_dir(&folder).env("LD_LIBRARY_PATH", library_folder()).args(arguments))
    };
    let outcome = |status, end: &str| Outcome {
        status: Some(status),
        stdout: format!(
            "before: 0\nstrict: -1\nlenient: 0\nagain: -5\nrunning: 1\nhello 1 main\nhello 2 visitor\n{end}"
        ),
        stderr: "cortado: unknown option -Xunknown; `cortado --help` lists the options\n".to_owned(),
    };
    assert_eq!(embed(&[]), outcome(0, "last thread\nhook\ndestroy: 0\nafter: 0, attach: -1\n"));
    assert_eq!(embed(&["exit"]), outcome(7, "exit hook 7\n"));
}

/// Such a program's own heap starts at a random low address, where the VM would like to have its tables.
#[test]
fn a_host_that_is_not_a_pie_can_have_much_of_the_low_addresses() {
    let source = r#"#include <dlfcn.h>
        #include <jni.h>
        #include <sys/mman.h>
        int main(int count, char **words) {
            for (long at = 0x01000000; at < 0x50000000; at += 0x01000000)
                mmap((void *) at, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
            jint (*create)(JavaVM **, void **, void *) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_GLOBAL), "JNI_CreateJavaVM");
            JavaVMOption option = { "-XX:StressGC=256" };
            JavaVM *vm;
            void *env;
            return create(&vm, &env, &(JavaVMInitArgs) { JNI_VERSION_1_8, 1, &option });
        }"#;
    let (folder, include) = (tempfile::tempdir().unwrap(), jdk().home().join("include"));
    std::fs::write(folder.path().join("host.c"), source).unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(&folder).args(["-no-pie", "-o", "host", "host.c", "-ldl", "-I"]).arg(&include);
    let built = run(cc.arg("-I").arg(include.join("linux")));
    assert_eq!(built.status, Some(0), "{built:?}");
    let outcome = run(jdk_tools::command(&folder.path().join("host")).arg(library_folder().join("libjvm.so")));
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
}
