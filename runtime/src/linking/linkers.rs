//! The JDK's methods that link a call site or a dynamic constant, whose parameters differ between releases.

use crate::release::Release::Jdk17;
use crate::{JavaResult, JavaValue, KnownMethod, Thread, known, vm};

known! {
    METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {
        method LINK_INDEXED_CALL_SITE = "linkCallSite"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
             [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        method LINK_CALL_SITE = "linkCallSite"
            "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
             [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        method LINK_INDEXED_CONSTANT = "linkDynamicConstant"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)\
             Ljava/lang/Object;";
        method LINK_CONSTANT = "linkDynamicConstant"
            "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)\
             Ljava/lang/Object;";
    }
}

/// `MethodHandleNatives.linkCallSite`. The second of the `arguments` is the constant's index, which only JDK 17 takes.
pub(super) fn link_call_site(thread: &Thread, arguments: &[JavaValue]) -> JavaResult<JavaValue> {
    call_linker(thread, &LINK_INDEXED_CALL_SITE, &LINK_CALL_SITE, arguments)
}

/// `MethodHandleNatives.linkDynamicConstant`, with arguments as for [`link_call_site`].
pub(super) fn link_dynamic_constant(thread: &Thread, arguments: &[JavaValue]) -> JavaResult<JavaValue> {
    call_linker(thread, &LINK_INDEXED_CONSTANT, &LINK_CONSTANT, arguments)
}

fn call_linker(
    thread: &Thread,
    indexed: &KnownMethod,
    plain: &KnownMethod,
    arguments: &[JavaValue],
) -> JavaResult<JavaValue> {
    if vm().release == Jdk17 {
        return indexed.call(thread, arguments);
    }
    let mut rest = arguments.to_vec();
    rest.remove(1);
    plain.call(thread, &rest)
}
