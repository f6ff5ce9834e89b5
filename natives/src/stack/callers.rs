//! Who is calling: the questions that caller-sensitive methods ask of the stack.

use std::ops::ControlFlow;

use classfile::MethodFlags;
use runtime::{ClassId, JavaResult, KnownClass, MethodId, MethodTraits, Reference, Rooted, Thread, known};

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
    let found = thread.find_in_stack(|frame| {
        depth += 1;
        match depth {
            1 => None,
            2 => (!frame.method.traits.contains(MethodTraits::CALLER_SENSITIVE)).then_some(Err(())),
            _ => (!is_go_between(frame.method)).then_some(Ok(frame.method.class)),
        }
    });
    found
        .transpose()
        .map_err(|()| thread.throw(&known::INTERNAL_ERROR, "CallerSensitive annotation expected at frame 1"))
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
        Some(frame.method.class.loader).filter(|loader| !loader.is_privileged() && !is_accessor)?.object()
    })
}
