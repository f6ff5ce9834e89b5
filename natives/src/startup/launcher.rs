//! Running a program's `main` method, with `java`'s exit statuses.

use std::ffi::OsString;
use std::fmt::Display;

use runtime::threads::CurrentThread;
use runtime::{Class, JavaResult, JavaValue, Object, Rooted, Thread, backtrace, exceptions, known, vm};

use super::advice::{explain_bad_jar, explain_missing_class, explain_unreadable};
use super::{boot, main_method};
use crate::installation::{Launch, Main, Report};
use crate::jni::platform_text::{platform_string, platform_strings};
use crate::threads::shutdown;

const SUCCESS: i32 = 0;
const FAILURE: i32 = 1;
/// What `LauncherHelper.checkAndLoadMain` is told that it has been given.
const CLASS_MODE: i32 = 1;
const JAR_MODE: i32 = 2;
const MODULE_MODE: i32 = 3;
const SOURCE_MODE: i32 = 4;
/// The module that runs source files.
const COMPILER: &str = "jdk.compiler";

known! {
    VERSION = "java/lang/VersionProps" {
        method PRINT_VERSION = "print" "(Z)V";
    }
    HELPER = "sun/launcher/LauncherHelper" {
        method CHECK_AND_LOAD_MAIN = "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;";
        method SHOW_SETTINGS = "showSettings" "(ZLjava/lang/String;JJJ)V";
        method SHOW_RESOLVED_MODULES = "showResolvedModules" "()V";
        method LIST_MODULES = "listModules" "()V";
        method DESCRIBE_MODULE = "describeModule" "(Ljava/lang/String;)V";
    }
}

/// Boots the JDK on the attached main thread. If it cannot, it has said why.
pub fn start(thread: &Thread) -> bool {
    boot::start(thread).unwrap_or_else(|_| {
        report_failed_boot(thread);
        false
    })
}

/// Boots the JDK on the attached main thread, runs the program, waits for its threads and gives its exit status.
/// The thread is detached by then. A program that calls `System.exit` ends the process instead.
pub fn run(current: CurrentThread, launch: &Launch, after_main: impl FnOnce(&Thread)) -> i32 {
    if !start(&current) {
        // Whoever ends the process waits for each thread that counts as running.
        current.abandon();
        return FAILURE;
    }
    let status = match report_and_run_main(&current, launch) {
        Ok(status) => {
            after_main(&current);
            status
        }
        // The thread reports its exception as it ends.
        Err(_) => FAILURE,
    };
    shutdown::finish(current, status);
    status
}

/// What the JDK's launcher is told to run.
pub(super) struct Command {
    pub(super) main: OsString,
    /// Those of `main`.
    pub(super) arguments: Vec<OsString>,
}

pub(super) fn command(launch: &Launch) -> Option<Command> {
    let mut arguments = launch.arguments.clone();
    let main = match &launch.main {
        Main::None => return None,
        Main::Class(name) | Main::Module(name) => name.clone(),
        Main::Jar(path) => path.into(),
        Main::Source(path) => {
            arguments.insert(0, path.into());
            format!("{COMPILER}/{}", source_launcher().unwrap_or_default()).into()
        }
    };
    Some(Command { main, arguments })
}

/// The class that compiles and runs a source file, if the JDK has a compiler.
fn source_launcher() -> Option<&'static str> {
    let is_there =
        |class: &&str| vm().natives.read_boot_class(class.replace('.', "/").as_bytes(), Some(COMPILER)).is_some();
    ["com.sun.tools.javac.launcher.SourceLauncher", "com.sun.tools.javac.launcher.Main"].into_iter().find(is_there)
}

/// Says whether one of them takes the place of the program.
fn print_reports(thread: &Thread, launch: &Launch) -> JavaResult<bool> {
    let mut reports = launch.reports.clone();
    reports.sort();
    for report in reports {
        match &report {
            Report::Settings(option) => {
                let runtime::Options { heap, stack_size, .. } = vm().options;
                let [initial, max, stack] =
                    [heap.initial_bytes, heap.max_bytes, stack_size].map(|size| (size as i64).into());
                SHOW_SETTINGS
                    .call(thread, &[true.into(), platform_string(thread, option)?.into(), initial, max, stack])?
            }
            Report::ResolvedModules => SHOW_RESOLVED_MODULES.call(thread, &[])?,
            Report::ObservableModules => LIST_MODULES.call(thread, &[])?,
            Report::Module(name) => DESCRIBE_MODULE.call(thread, &[platform_string(thread, name)?.into()])?,
            Report::Version { to_stderr } => PRINT_VERSION.call(thread, &[(*to_stderr).into()])?,
            Report::ModuleFaults => JavaValue::NULL,
        };
        if report.ends_the_run() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn report_failed_boot(thread: &Thread) {
    let thrown = thread.take_exception();
    let cause_of = |error: &Rooted| known::THROWABLE_CAUSE.get(error).filter(|cause| cause != error);
    let causes = std::iter::successors(thrown.clone(), cause_of);
    let reasons = causes.take(8).map(|cause| exceptions::describe(&cause)).collect::<Vec<_>>().join(", caused by ");
    if reasons.contains("OutOfMemoryError: Java heap space") {
        complain("the heap is too small to start the JDK; raise -Xmx");
        return;
    }
    complain(format_args!("the JDK failed to start: {reasons}"));
    let Some(thrown) = thrown else { return };
    for frame in backtrace::frames(&thrown) {
        runtime::report(format_args!("\tat {}.{}", frame.method.class, frame.method.name()));
    }
}

/// Writes one line, with whatever a terminal would act on spelt out.
fn complain(message: impl Display) -> i32 {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    runtime::report(format_args!("cortado: {}", message.to_string().chars().map(escape).collect::<String>()));
    FAILURE
}

fn report_and_run_main(thread: &Thread, launch: &Launch) -> JavaResult<i32> {
    if print_reports(thread, launch)? {
        return Ok(SUCCESS);
    }
    let Some(command) = command(launch) else { return Ok(SUCCESS) };
    let what = platform_string(thread, &command.main)?;
    if let Some(problem) = find_problem(thread, &what, launch) {
        return Ok(complain(problem));
    }
    let mode = match launch.main {
        Main::None | Main::Class(_) => CLASS_MODE,
        Main::Jar(_) => JAR_MODE,
        Main::Module(_) => MODULE_MODE,
        Main::Source(_) => SOURCE_MODE,
    };
    // It reports any other fault of the main class itself, and exits.
    let mirror = CHECK_AND_LOAD_MAIN.call(thread, &[true.into(), mode.into(), what.into()])?;
    let class = Class::of_mirror(thread.non_null(mirror.object())?);
    if launch.dry_run {
        return Ok(SUCCESS);
    }
    class.initialize(thread)?;
    let arguments = platform_strings(thread, &command.arguments)?;
    main_method::call(thread, class, &arguments)?;
    Ok(SUCCESS)
}

/// Why `what`, the class, jar or source file of the launch, cannot be run.
fn find_problem(thread: &Thread, what: &Object, launch: &Launch) -> Option<String> {
    match &launch.main {
        Main::None | Main::Class(_) => explain_missing_class(thread, what, launch),
        Main::Jar(path) => explain_unreadable("jar", path).or_else(|| explain_bad_jar(thread, what)),
        Main::Module(_) => None,
        Main::Source(path) if source_launcher().is_some() => explain_unreadable("source file", path),
        Main::Source(_) => Some(format!("running a source file needs {COMPILER}; set JAVA_HOME to a whole JDK")),
    }
}
