//! Who is calling: the questions that caller-sensitive methods and the access controller ask of the stack.

use std::ops::ControlFlow;

use classfile::MethodFlags;
use runtime::threads::Privilege;
use runtime::{
    ClassId, JavaResult, JavaValue, KnownClass, KnownMethod, MethodId, MethodTraits, Object, Reference, Rooted, Thread,
    heap, known,
};

use crate::reflection::class::protection_domain;
use crate::reflection::{class_array, members};

known! {
    METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl" {}
    CONSTRUCTOR_ACCESSOR = "jdk/internal/reflect/ConstructorAccessorImpl" {}
    PROTECTION_DOMAIN = "java/security/ProtectionDomain" {}
    THREAD = "java/lang/Thread" {
        field INHERITED_CONTEXT: Reference = "inheritedAccessControlContext";
    }
    CONTEXT = "java/security/AccessControlContext" {
        field CONTEXT_DOMAINS: Reference = "context";
        field CONTEXT_IS_PRIVILEGED: bool = "isPrivileged";
        field CONTEXT_IS_AUTHORIZED: bool = "isAuthorized";
        field CONTEXT_PRIVILEGED: Reference = "privilegedContext";
    }
    ACCESS_CONTROLLER = "java/security/AccessController" {
        method CHECK_CONTEXT = "checkContext"
            "(Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/security/AccessControlContext;";
    }
    ACTION = "java/security/PrivilegedAction" {
        method RUN_ACTION = "run" "()Ljava/lang/Object;";
    }
    EXCEPTION_ACTION = "java/security/PrivilegedExceptionAction" {
        method RUN_EXCEPTION_ACTION = "run" "()Ljava/lang/Object;";
    }
}

natives! {
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" "()Ljava/lang/Class;" => caller_class,
    }
    "jdk/internal/misc/VM" {
        "latestUserDefinedLoader0" "()Ljava/lang/ClassLoader;" => latest_user_defined_loader,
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

pub(crate) fn class_context(thread: &Thread) -> JavaResult<Rooted> {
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

/// `executePrivileged`. HotSpot reads the context and the caller from that method's locals. The VM runs it itself
/// instead, so that no engine has to show its locals.
fn execute_privileged(
    thread: &Thread,
    run: &KnownMethod,
    action: Option<&Object>,
    context: Option<&Object>,
    caller: Option<ClassId>,
) -> JavaResult<Reference> {
    let index = thread.privileges.borrow().len();
    thread.privileges.borrow_mut().push(Privilege { context: context.map(Object::root), caller });
    let check_and_run = || {
        if context.is_some() {
            let checked = CHECK_CONTEXT.call(thread, &[context.into(), caller.map(|caller| caller.mirror()).into()])?;
            thread.privileges.borrow_mut()[index].context = checked.get();
        }
        run.call(thread, &[action.into()])
    };
    let result = check_and_run();
    thread.privileges.borrow_mut().pop();
    result.map(JavaValue::get)
}

pub(crate) fn run_action(
    thread: &Thread,
    action: Option<&Object>,
    context: Option<&Object>,
    caller: Option<ClassId>,
) -> JavaResult<Reference> {
    execute_privileged(thread, &RUN_ACTION, action, context, caller)
}

pub(crate) fn run_exception_action(
    thread: &Thread,
    action: Option<&Object>,
    context: Option<&Object>,
    caller: Option<ClassId>,
) -> JavaResult<Reference> {
    execute_privileged(thread, &RUN_EXCEPTION_ACTION, action, context, caller)
}

pub(crate) fn inherited_context(thread: &Thread) -> Reference {
    INHERITED_CONTEXT.get(&*thread.object()?)
}

/// The protection domains on the stack, up to the innermost `doPrivileged`. Null means that all is permitted.
pub(crate) fn stack_context(thread: &Thread) -> JavaResult<Reference> {
    let mut domains: Vec<Rooted> = Vec::new();
    let privilege = thread.find_in_stack(|frame| {
        let is_boundary = ACCESS_CONTROLLER.is(frame.method.class) && frame.method.name() == "executePrivileged";
        let privilege = is_boundary.then(|| thread.privileges.borrow().last().cloned()).flatten();
        let domain = privilege.as_ref().map_or(Some(frame.method.class), |it| it.caller).and_then(protection_domain);
        domains.extend(domain.filter(|domain| domains.last() != Some(domain)));
        privilege
    });
    if domains.is_empty() && privilege.as_ref().is_some_and(|privilege| privilege.context.is_none()) {
        return Ok(None);
    }
    let context = heap::new_instance(thread, CONTEXT.get(thread)?)?;
    if !domains.is_empty() {
        CONTEXT_DOMAINS.set(&context, Some(heap::collect_array(thread, PROTECTION_DOMAIN.get(thread)?, domains, Ok)?));
    }
    CONTEXT_IS_PRIVILEGED.set(&context, privilege.is_some());
    CONTEXT_PRIVILEGED.set(&context, privilege.and_then(|privilege| privilege.context));
    CONTEXT_IS_AUTHORIZED.set(&context, true);
    Ok(Some(context))
}
