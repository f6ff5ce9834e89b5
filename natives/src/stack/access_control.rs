//! `AccessController`, up to JDK 21: which protection domains are on the stack, and `doPrivileged`, which cuts it short.

use runtime::threads::Privilege;
use runtime::{
    ClassId, JavaResult, JavaValue, Kind, KnownMethod, Object, Reference, Rooted, Thread, execution, heap, known,
};

use crate::reflection::class::protection_domain;

known! {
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
    "java/security/AccessController" [17..=21] {
        "getProtectionDomain" "(Ljava/lang/Class;)Ljava/security/ProtectionDomain;" => protection_domain,
        "getStackAccessControlContext" "()Ljava/security/AccessControlContext;" => stack_context,
        "getInheritedAccessControlContext" "()Ljava/security/AccessControlContext;" => inherited_context,
        "executePrivileged"
            "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)\
             Ljava/lang/Object;" => run_action,
        "executePrivileged"
            "(Ljava/security/PrivilegedExceptionAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)\
             Ljava/lang/Object;" => run_exception_action,
    }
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
        let method = execution::dispatch(thread, run.id(thread)?, action)?;
        // Nothing here has to be dropped, so a virtual thread may yield in the action.
        // SAFETY: the action is the method's receiver, and this native method's arguments keep it alive.
        unsafe { execution::pass_on(thread, method, &[action.map(Object::unrooted).into()]) }
    };
    let result = check_and_run();
    thread.privileges.borrow_mut().pop();
    // SAFETY: no safepoint has come since the action has returned it.
    result.map(|result| unsafe { JavaValue::from_slot(Kind::Reference, result) }.get())
}

fn run_action(
    thread: &Thread,
    action: Option<&Object>,
    context: Option<&Object>,
    caller: Option<ClassId>,
) -> JavaResult<Reference> {
    execute_privileged(thread, &RUN_ACTION, action, context, caller)
}

fn run_exception_action(
    thread: &Thread,
    action: Option<&Object>,
    context: Option<&Object>,
    caller: Option<ClassId>,
) -> JavaResult<Reference> {
    execute_privileged(thread, &RUN_EXCEPTION_ACTION, action, context, caller)
}

fn inherited_context(thread: &Thread) -> Reference {
    let current = thread.current_object()?;
    INHERITED_CONTEXT.get(&current)
}

/// The protection domains on the stack, up to the innermost `doPrivileged`. Null means that all is permitted.
fn stack_context(thread: &Thread) -> JavaResult<Reference> {
    let mut domains: Vec<Rooted> = Vec::new();
    let privilege = thread.find_in_stack(|frame| {
        let is_boundary = ACCESS_CONTROLLER.is(frame.method.class) && frame.method.name() == "executePrivileged";
        let privilege = if is_boundary { thread.privileges.borrow().last().cloned() } else { None };
        // The boundary stands for whoever called `doPrivileged`.
        let class = match &privilege {
            Some(privilege) => privilege.caller,
            None => Some(frame.method.class),
        };
        if let Some(domain) = class.and_then(protection_domain)
            && domains.last() != Some(&domain)
        {
            domains.push(domain);
        }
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
