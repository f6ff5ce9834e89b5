//! Who is calling: the questions that caller-sensitive methods ask of the stack.

use std::ops::ControlFlow;

use classfile::MethodFlags;
use runtime::{ClassId, JavaResult, KnownClass, MethodId, MethodTraits, Reference, Rooted, StackFrame, Thread, known};

use crate::reflection::{class_array, members};

known! {
    METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl" {}
    CONSTRUCTOR_ACCESSOR = "jdk/internal/reflect/ConstructorAccessorImpl" {}
}

natives! {
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" "()Ljava/lang/Class;" => caller_class,
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" "()Ljava/lang/ClassLoader;" => latest_user_defined_loader,
    }
    // JDK 25 has no security manager.
    "java/lang/SecurityManager" [17..=21] {
        "getClassContext" "()[Ljava/lang/Class;" => class_context,
    }
}

fn is_in(method: MethodId, family: &KnownClass) -> bool {
    family.if_loaded().is_some_and(|class| method.class.is_subtype_of(class))
}

/// Whether the method only passes on a call that was made by reflection or through a method handle.
fn is_go_between(method: MethodId) -> bool {
    method.traits.contains(MethodTraits::LAMBDA_FORM)
        || members::METHOD.is(method.class) && method.name() == "invoke"
        || is_in(method, &METHOD_ACCESSOR)
}

/// The class that has called the caller of `getCallerClass`.
fn caller_class(thread: &Thread) -> JavaResult<Option<ClassId>> {
    let mut depth = 0;
    let mut asker_is_sensitive = true;
    let mut caller = None;
    thread.walk_stack(|StackFrame { method, .. }| {
        match depth {
            // `getCallerClass` itself.
            0 => {}
            1 => asker_is_sensitive = method.traits.contains(MethodTraits::CALLER_SENSITIVE),
            _ if is_go_between(method) => {}
            _ => caller = Some(method.class),
        }
        depth += 1;
        if asker_is_sensitive && caller.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    if !asker_is_sensitive {
        return Err(thread.throw(&known::INTERNAL_ERROR, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(caller)
}

fn class_context(thread: &Thread) -> JavaResult<Rooted> {
    let mut classes = Vec::new();
    thread.walk_stack(|frame| {
        if !is_go_between(frame.method) && !frame.method.flags.contains(MethodFlags::NATIVE) {
            classes.push(frame.method.class);
        }
        ControlFlow::Continue(())
    });
    class_array(thread, &classes)
}

fn latest_user_defined_loader(thread: &Thread) -> Reference {
    thread.find_in_stack(|frame| {
        let is_accessor = is_in(frame.method, &METHOD_ACCESSOR) || is_in(frame.method, &CONSTRUCTOR_ACCESSOR);
        let loader = frame.method.class.loader;
        if is_accessor || loader.is_privileged() { None } else { loader.object() }
    })
}
