//! Running a program's `main` method, with `java`'s exit statuses.

use std::fmt::Display;
use std::fs::File;

use runtime::{Class, JavaResult, Loader, Object, Thread, exceptions, known, linking, strings};

use crate::properties::{platform_string, platform_strings};
use crate::{Launch, Main, boot, releases};

const SUCCESS: i32 = 0;
const FAILURE: i32 = 1;

known! {
    HELPER = "sun/launcher/LauncherHelper" {
        method CHECK_AND_LOAD_MAIN = "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;";
    }
    CLASS_LOADER = "java/lang/ClassLoader" {
        field SYSTEM_LOADER: Option<Object> = "scl";
    }
}

/// Boots the JDK on the attached main thread, runs the program, waits for its threads and gives its exit status.
/// The thread is detached by then. A program that calls `System.exit` ends the process instead.
pub fn run(thread: &Thread, launch: &Launch) -> i32 {
    match boot::start(thread) {
        Ok(true) => {}
        Ok(false) => return FAILURE,
        Err(_) => return report_failed_boot(thread),
    }
    let status = run_main(thread, launch).unwrap_or(FAILURE);
    boot::finish(thread);
    // A library's thread-local destructors may call JNI as this thread exits, and must find it detached.
    thread.take_exception();
    thread.end();
    thread.detach();
    status
}

/// The loader of the application's classes, or `None` while the JDK boots.
pub(crate) fn system_loader() -> Option<Object> {
    SYSTEM_LOADER.get_static()
}

fn report_failed_boot(thread: &Thread) -> i32 {
    let thrown = thread.take_exception();
    let causes =
        std::iter::successors(thrown, |&error| known::THROWABLE_CAUSE.get(error).filter(|&cause| cause != error));
    let reasons = causes.take(8).map(exceptions::describe).collect::<Vec<_>>().join(", caused by ");
    if reasons.contains("OutOfMemoryError: Java heap space") {
        return complain("the heap is too small to start the JDK; raise -Xmx");
    }
    let status = complain(format_args!("the JDK failed to start: {reasons}"));
    for frame in thrown.into_iter().flat_map(runtime::backtrace::frames) {
        runtime::report(format_args!("\tat {}.{}", frame.method.class, frame.method.name()));
    }
    status
}

/// Writes one line, with whatever a terminal would act on spelt out.
fn complain(message: impl Display) -> i32 {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    runtime::report(format_args!("cortado: {}", message.to_string().chars().map(escape).collect::<String>()));
    FAILURE
}

fn run_main(thread: &Thread, launch: &Launch) -> JavaResult<i32> {
    let what = platform_string(thread, launch.main.text())?;
    let (mode, problem): (i32, _) = match &launch.main {
        Main::Class(_) => (1, explain_missing_class(thread, what, launch)),
        Main::Jar(path) => (2, File::open(path).err().map(|error| format!("cannot open the jar {path:?}: {error}"))),
        Main::Module(_) => (3, None),
    };
    if let Some(problem) = problem {
        return Ok(complain(problem));
    }
    // It reports any other fault of the main class itself, and exits.
    let mirror = CHECK_AND_LOAD_MAIN.call(thread, &[true.into(), mode.into(), what.into()])?;
    let class = Class::of_mirror(thread.non_null(mirror.get())?);
    class.initialize(thread)?;
    releases::main_method::call(thread, class, platform_strings(thread, &launch.arguments)?).map(|()| SUCCESS)
}

/// Why the main class cannot be found and what to do about it, if that is so.
fn explain_missing_class(thread: &Thread, typed: Object, launch: &Launch) -> Option<String> {
    let found = linking::find_class(thread, Loader::of(system_loader()), &strings::to_internal_name(typed));
    let error = thread.take_exception();
    let name = strings::to_rust(typed);
    if let Some(error) = error.filter(|&error| known::NO_CLASS_DEF_FOUND_ERROR.has_instance(error)) {
        let message = known::THROWABLE_MESSAGE.get(error).map(strings::to_rust).unwrap_or_default().replace('/', ".");
        return Some(explain_unloadable(&name, &message));
    }
    let is_missing =
        matches!(found, Ok(None)) || error.is_some_and(|e| known::CLASS_NOT_FOUND_EXCEPTION.has_instance(e));
    is_missing.then(|| advise(&name, &launch.class_path.to_string_lossy()))
}

/// `message` is that of a `NoClassDefFoundError`.
fn explain_unloadable(name: &str, message: &str) -> String {
    match message.strip_suffix(')').and_then(|rest| rest.split_once(" (wrong name: ")) {
        Some((first, second)) => {
            let actual = if first == name.replace('/', ".") { second } else { first };
            format!("the class file for {name} holds {actual}; run that name, with the folder above its package in -cp")
        }
        None => {
            format!("the main class {name} needs {message}, which was not found; add it to the class path with -cp")
        }
    }
}

fn advise(name: &str, class_path: &str) -> String {
    // The JDK takes an empty class path for the working directory.
    let class_path = if class_path.is_empty() { "." } else { class_path };
    match name.rsplit_once('.') {
        Some((stem, "class")) => {
            format!("{name} is a file, not a class name; run {} without .class", stem.trim_start_matches("./"))
        }
        Some((stem, "java")) => format!("{name} is a source file; compile it with javac, then run {stem}"),
        Some((_, "jar")) => format!("{name} is not a class name; to run a jar, put -jar before it"),
        _ => {
            format!("cannot find the main class {name} in the class path \"{class_path}\"; check the name, or set -cp")
        }
    }
}
