//! Throwing, examining and clearing the pending exception.

use classfile::JavaStr;
use runtime::{ClassId, JavaResult, JavaValue, Object, Rooted, Thread, execution, known, strings};

use super::entry::{Env, Status, Text};
use super::{Handle, OK};
use crate::reflection::calls::instantiate;

known! {
    THROWABLE = "java/lang/Throwable" {
        method PRINT_STACK_TRACE = "printStackTrace" "()V";
    }
}

fn construct(thread: &Thread, class: ClassId, message: Option<&[u8]>) -> JavaResult<Rooted> {
    let message = message.map(|text| strings::from_java_str(thread, JavaStr::new(text))).transpose()?;
    let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
    let missing = || thread.throw(&known::NO_SUCH_METHOD_ERROR, format_args!("{class}.<init>{descriptor}"));
    let constructor = class.declared_method(b"<init>", descriptor.as_bytes()).ok_or_else(missing)?;
    let throwable = instantiate(thread, class)?;
    let arguments: Vec<JavaValue> = [throwable.clone()].into_iter().chain(message).map(JavaValue::from).collect();
    execution::call(thread, constructor, &arguments).map(|_| throwable)
}

entries! {
    fn throw(thread, throwable: &Object) -> Status {
        thread.throw_object(throwable);
        Ok(OK)
    }

    fn throw_new(thread, class: ClassId, message: Option<Text>) -> Status {
        let throwable = construct(thread, class, message)?;
        thread.throw_object(&throwable);
        Ok(OK)
    }

    fn fatal_error(_, message: Option<Text>) {
        runtime::report(format_args!("FATAL ERROR in native method: {}", JavaStr::new(message.unwrap_or_default())));
        std::process::abort()
    }
}

// The rest are not `entries!`, which hide the pending exception from their bodies.

pub(super) unsafe extern "C" fn exception_check(env: Env) -> u8 {
    // SAFETY: native code passes its own `JNIEnv`. Only this thread writes the word, so it may read it at any time.
    unsafe { env.thread() }.check_exception().is_err().into()
}

pub(super) unsafe extern "C" fn exception_occurred(env: Env) -> Handle {
    // SAFETY: native code passes its own `JNIEnv`.
    let thread = unsafe { env.thread() };
    if thread.check_exception().is_ok() {
        return Handle::NULL;
    }
    thread.running(|| Handle::local(thread, thread.pending_exception().as_deref()))
}

pub(super) unsafe extern "C" fn exception_clear(env: Env) {
    // SAFETY: native code passes its own `JNIEnv`.
    let thread = unsafe { env.thread() };
    thread.running(|| drop(thread.take_exception()));
}

pub(super) unsafe extern "C" fn exception_describe(env: Env) {
    // SAFETY: native code passes its own `JNIEnv`.
    let thread = unsafe { env.thread() };
    thread.running(|| {
        let Some(throwable) = thread.take_exception() else { return };
        let name = thread.object().and_then(|object| known::THREAD_NAME.get(&object));
        let name = name.map(|name| strings::to_rust(&name)).unwrap_or_default();
        // A closed stream, or an exception while printing, is no reason to stop.
        let heading = format!("Exception in thread \"{name}\" ");
        let _ = std::io::Write::write_all(&mut std::io::stderr(), heading.as_bytes());
        let _ = PRINT_STACK_TRACE.call(thread, &[throwable.into()]);
        thread.take_exception();
    });
}
