//! `StackTraceElement`s: of a throwable, of another thread, and of one frame.

use classfile::{JavaString, MethodFlags};
use runtime::flags::Flag;
use runtime::threads::{self, StoppedWorld};
use runtime::vm;
use runtime::{JavaResult, Object, Reference, Rooted, StackFrame, Thread, backtrace, heap, known, strings};

use super::null_message;
use crate::reflection::class;

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

known! {
    ELEMENT = "java/lang/StackTraceElement" {
        field ELEMENT_CLASS: Reference = "declaringClassObject";
        field ELEMENT_LOADER_NAME: Reference = "classLoaderName";
        field ELEMENT_MODULE_NAME: Reference = "moduleName";
        field ELEMENT_MODULE_VERSION: Reference = "moduleVersion";
        field ELEMENT_CLASS_NAME: Reference = "declaringClass";
        field ELEMENT_METHOD_NAME: Reference = "methodName";
        field ELEMENT_FILE_NAME: Reference = "fileName";
        field ELEMENT_LINE: i32 = "lineNumber";
    }
}

natives! {
    "java/lang/Throwable" {
        "fillInStackTrace" "(I)Ljava/lang/Throwable;" =>
            |thread: &Thread, this| backtrace::fill(thread, this).map(|()| this),
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" "()Ljava/lang/String;" => null_pointer_message,
    }
    "java/lang/Thread" {
        "dumpThreads" "([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;" => dump_threads,
    }
    "java/lang/Thread" [21..] {
        "getStackTrace0" "()Ljava/lang/Object;" => trace_of,
    }
    "java/lang/StackTraceElement" [17] {
        "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V" =>
            |thread: &Thread, elements, throwable| describe_all(thread, elements, backtrace::frames(throwable).into_iter()),
    }
    "java/lang/StackTraceElement" [21..] {
        "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V" =>
            |thread: &Thread, elements, storage, depth| {
                // SAFETY: the JDK passes the fields of a throwable that it holds locked.
                describe_all(thread, elements, unsafe { backtrace::stored_frames(storage, depth) })
            },
    }
}

fn null_pointer_message(thread: &Thread, exception: &Object) -> JavaResult<Reference> {
    if !Flag::ShowCodeDetailsInExceptionMessages.is_on() {
        return Ok(None);
    }
    let message = backtrace::origin(exception).and_then(null_message::describe);
    message.map(|text| strings::new(thread, &text)).transpose()
}

/// Fills in `element`.
pub(super) fn describe(thread: &Thread, element: &Object, StackFrame { method, pc }: StackFrame) -> JavaResult<()> {
    let class = method.class;
    let module = method.class.module();
    ELEMENT_CLASS.set(element, Some(class.mirror()));
    ELEMENT_LOADER_NAME.set(element, class.loader.object().and_then(|loader| known::LOADER_NAME.get(&loader)));
    ELEMENT_MODULE_NAME.set(element, module.object().and_then(|module| known::MODULE_NAME.get(&module)));
    if let Some(version) = module.definition().and_then(|definition| definition.version.as_deref()) {
        let version = JavaString::from(version);
        ELEMENT_MODULE_VERSION.set(element, Some(strings::intern_java_str(thread, version.as_java_str())?));
    }
    ELEMENT_CLASS_NAME.set(element, Some(class::name(thread, class)?));
    ELEMENT_METHOD_NAME.set(element, Some(strings::intern_java_str(thread, method.name())?));
    let file = method.source_file().filter(|_| pc != StackFrame::UNKNOWN_PC);
    ELEMENT_FILE_NAME.set(element, file.map(|name| strings::intern_java_str(thread, name)).transpose()?);
    let missing = if method.flags.contains(MethodFlags::NATIVE) { NATIVE_LINE } else { UNKNOWN_LINE };
    ELEMENT_LINE.set(element, method.line_number(pc).map_or(missing, i32::from));
    Ok(())
}

/// Fills in the array `elements`.
fn describe_all(thread: &Thread, elements: &Object, frames: impl Iterator<Item = StackFrame>) -> JavaResult<()> {
    for (element, frame) in elements.elements::<Reference>().zip(frames) {
        let element = thread.non_null(element)?;
        describe(thread, &element, frame)?;
    }
    Ok(())
}

/// A `StackTraceElement[]`.
pub fn trace_elements(thread: &Thread, frames: &[StackFrame]) -> JavaResult<Rooted> {
    let class = ELEMENT.initialized(thread)?;
    heap::collect_array(thread, class, frames, |&frame| {
        let element = heap::allocate_instance(thread, class)?;
        describe(thread, &element, frame).map(|()| element)
    })
}

/// The stack trace of a `java.lang.Thread`, or null if it is not alive.
fn trace_of(thread: &Thread, target: &Object) -> JavaResult<Reference> {
    let frames = thread.stop_the_world(|world| frames_if_alive(world, target));
    frames.map(|frames| visible_elements(thread, frames)).transpose()
}

/// A virtual thread that is not alive has none, since the JDK would take null for "try again".
fn frames_if_alive(world: &StoppedWorld, target: &Object) -> Option<Vec<StackFrame>> {
    match world.java_thread(target) {
        Some(alive) => Some(alive.frames()),
        None if threads::is_virtual(target) => Some(Vec::new()),
        None => None,
    }
}

/// A `StackTraceElement[]` of those `frames` that a throwable would record.
pub fn visible_elements(thread: &Thread, mut frames: Vec<StackFrame>) -> JavaResult<Rooted> {
    frames.retain(backtrace::is_shown);
    let depth = vm().flags.number(Flag::MaxJavaStackTraceDepth) as usize;
    if depth > 0 {
        frames.truncate(depth);
    }
    trace_elements(thread, &frames)
}

/// A thread that is not alive gets null.
fn dump_threads(thread: &Thread, targets: &Object) -> JavaResult<Rooted> {
    let trace_class = ELEMENT.get(thread)?.array_class(thread)?;
    let stacks: Vec<_> = thread.stop_the_world(|world| {
        targets
            .elements::<Reference>()
            .map(|target| target.and_then(|target| frames_if_alive(world, &target)))
            .collect()
    });
    heap::collect_array(thread, trace_class, stacks, |stack| stack.map(|it| trace_elements(thread, &it)).transpose())
}
