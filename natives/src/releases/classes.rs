//! The natives of `Class`, reflection and the access controller that some releases lack.

use runtime::{Class, ClassId, JavaResult, Object, Reference, Thread, heap, known, vm};

use crate::reflection::calls;
use crate::reflection::class::protection_domain;
use crate::stack::callers;

natives! {
    // JDK 25 reads these from fields of the mirror.
    "java/lang/Class" [17, 21] {
        "isInterface" "()Z" => |class: ClassId| class.is_interface(),
        "isArray" "()Z" => |class: ClassId| class.is_array(),
        "isPrimitive" "()Z" => |class: ClassId| class.is_primitive(),
        "getModifiers" "()I" => |class: ClassId| i32::from(class.modifiers()),
        "getSigners" "()[Ljava/lang/Object;" => signers,
        "setSigners" "([Ljava/lang/Object;)V" => set_signers,
        "getProtectionDomain0" "()Ljava/security/ProtectionDomain;" => protection_domain,
    }
    "java/lang/Class" [21, 25] {
        "getClassAccessFlagsRaw0" "()I" => |class: ClassId| i32::from(class.access_flags()),
        "getClassFileVersion0" "()I" => class_file_version,
    }

    "jdk/internal/reflect/NativeMethodAccessorImpl" [17, 21] {
        "invoke0" "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => calls::invoke,
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" [17, 21] {
        "newInstance0" "(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;" => calls::construct,
    }
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" [21, 25] {
        "invoke0" "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => calls::invoke,
    }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" [21, 25] {
        "newInstance0" "(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;" => calls::construct,
    }
    "java/lang/invoke/MethodHandleNatives" [17] {
        // The VM keeps nothing in the context.
        "clearCallSiteContext" "(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V" => || (),
    }

    // JDK 25 has no security manager.
    "java/lang/SecurityManager" [17, 21] {
        "getClassContext" "()[Ljava/lang/Class;" => callers::class_context,
    }
    "java/security/AccessController" [17, 21] {
        "getProtectionDomain" "(Ljava/lang/Class;)Ljava/security/ProtectionDomain;" => protection_domain,
        "getStackAccessControlContext" "()Ljava/security/AccessControlContext;" => callers::stack_context,
        "getInheritedAccessControlContext" "()Ljava/security/AccessControlContext;" => callers::inherited_context,
        "executePrivileged"
            "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)\
             Ljava/lang/Object;" => callers::run_action,
        "executePrivileged"
            "(Ljava/security/PrivilegedExceptionAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)\
             Ljava/lang/Object;" => callers::run_exception_action,
    }
}

fn signers(thread: &Thread, mirror: &Object) -> JavaResult<Reference> {
    known::CLASS_SIGNERS.get(mirror).map(|signers| heap::clone(thread, &signers)).transpose()
}

fn set_signers(mirror: &Object, signers: Option<&Object>) {
    if Class::of_mirror(mirror).file().is_some() {
        known::CLASS_SIGNERS.set(mirror, signers);
    }
}

/// The minor version above the major one. A primitive type has the newest.
fn class_file_version(class: ClassId) -> i32 {
    let newest = vm().release.class_file_version().into();
    class.file().map_or(newest, |file| i32::from(file.version().minor) << 16 | i32::from(file.version().major))
}
