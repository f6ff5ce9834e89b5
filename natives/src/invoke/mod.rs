//! The VM's side of `java.lang.invoke`: resolving `MemberName`s, and changing the targets of call sites.
//!
//! How a resolved member is then called is the linker's business: see [`runtime::linking::Adapter`].

pub(crate) mod member_name;
mod resolution;

use std::sync::atomic::Ordering::SeqCst;

use runtime::{JavaResult, Object, Reference, Rooted, Thread, known};

known! {
    CALL_SITE = "java/lang/invoke/CallSite" {
        field CALL_SITE_TARGET: Reference = "target";
    }
}

natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives" "()V" => || (),
        "init" "(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V" => member_name::from_reflection,
        "expand" "(Ljava/lang/invoke/MemberName;)V" => member_name::expand,
        "resolve" "(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;" =>
            resolution::resolve,
        "objectFieldOffset" "(Ljava/lang/invoke/MemberName;)J" => field_offset,
        "staticFieldOffset" "(Ljava/lang/invoke/MemberName;)J" => field_offset,
        "staticFieldBase" "(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" =>
            |thread: &Thread, member| member_name::field(thread, member).map(|field| field.class),
        "setCallSiteTargetNormal" "(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => set_target,
        "setCallSiteTargetVolatile" "(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => set_target,
        // The JDK asks these two only with its assertions on. The VM offers no constants to compare.
        "getNamedCon" "(I[Ljava/lang/Object;)I" => || 0,
        "getMemberVMInfo" "(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" => member_name::index_and_target,
    }
    "java/lang/invoke/MethodHandleNatives" [17] {
        // The VM keeps nothing in the context.
        "clearCallSiteContext" "(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V" => || (),
    }
    // An instruction never gets to these: the linker gives it a method of its own descriptor.
    "java/lang/invoke/MethodHandle" {
        "invoke" "([Ljava/lang/Object;)Ljava/lang/Object;" => |thread: &Thread| refuse_reflection(thread, "invoke"),
        "invokeExact" "([Ljava/lang/Object;)Ljava/lang/Object;" =>
            |thread: &Thread| refuse_reflection(thread, "invokeExact"),
    }
}

fn field_offset(thread: &Thread, member: &Object) -> JavaResult<i64> {
    member_name::field(thread, member).map(|field| field.offset.into())
}

fn set_target(site: &Object, target: Option<&Object>) {
    CALL_SITE_TARGET.set(site, target);
    std::sync::atomic::fence(SeqCst);
}

fn refuse_reflection(thread: &Thread, name: &str) -> JavaResult<Rooted> {
    let message = format_args!("MethodHandle.{name} cannot be invoked reflectively");
    Err(thread.throw(&known::UNSUPPORTED_OPERATION_EXCEPTION, message))
}
