//! The half of `Unsafe` that knows of classes and their layouts, and the system's load. `park` is in `threads`.

use runtime::{ClassId, JavaResult, Object, Thread, known, strings};

use super::memory::Unsafe;
use crate::reflection::{calls, loading, members};

natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" "()V" => || (),
        "objectFieldOffset0" "(Ljava/lang/reflect/Field;)J" =>
            |thread: &Thread, _: Unsafe, field| field_offset(thread, field, false),
        "objectFieldOffset1" "(Ljava/lang/Class;Ljava/lang/String;)J" => named_field_offset,
        "staticFieldOffset0" "(Ljava/lang/reflect/Field;)J" =>
            |thread: &Thread, _: Unsafe, field| field_offset(thread, field, true),
        "staticFieldBase0" "(Ljava/lang/reflect/Field;)Ljava/lang/Object;" => |thread: &Thread, _: Unsafe, field| {
            field_offset(thread, field, true).map(|_| members::field_of(field).class)
        },
        "arrayBaseOffset0" "(Ljava/lang/Class;)I" =>
            |thread: &Thread, this, class| element_size(thread, this, class).map(|_| Object::ELEMENTS_OFFSET as i32),
        "arrayIndexScale0" "(Ljava/lang/Class;)I" => element_size,
        "shouldBeInitialized0" "(Ljava/lang/Class;)Z" => |_: Unsafe, class: ClassId| !class.is_initialized(),
        "ensureClassInitialized0" "(Ljava/lang/Class;)V" =>
            |thread: &Thread, _: Unsafe, class: ClassId| class.initialize(thread),
        "allocateInstance" "(Ljava/lang/Class;)Ljava/lang/Object;" =>
            |thread: &Thread, _: Unsafe, class| calls::instantiate(thread, class),
        "defineClass0"
            "(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;" =>
            |thread: &Thread, _: Unsafe, name, bytes, start, length, loader, domain| {
                loading::define_from_array(thread, loader, name, bytes, start, length, domain, None)
            },
        "throwException" "(Ljava/lang/Throwable;)V" =>
            |thread: &Thread, _: Unsafe, throwable| -> JavaResult<()> { Err(thread.throw_object(throwable)) },
        "getLoadAverage0" "([DI)I" => load_averages,
    }
}

fn field_offset(thread: &Thread, field: &Object, is_static: bool) -> JavaResult<i64> {
    let field = members::field_of(field);
    if field.is_static() != is_static {
        return Err(thread.throw_plain(&known::ILLEGAL_ARGUMENT_EXCEPTION));
    }
    Ok(field.offset.into())
}

fn named_field_offset(thread: &Thread, _: Unsafe, class: ClassId, name: &Object) -> JavaResult<i64> {
    let name = strings::to_java_string(name);
    let field = class.fields().find(|field| field.name() == name.as_java_str());
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, name))
}

fn element_size(thread: &Thread, _: Unsafe, class: ClassId) -> JavaResult<i32> {
    if !class.is_array() {
        return Err(thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, format_args!("{class} is not an array class")));
    }
    Ok(class.element_kind().size() as i32)
}

fn load_averages(_: Unsafe, array: &Object, count: i32) -> i32 {
    let mut averages = [0.0; 3];
    // SAFETY: the count is within the local array.
    let count = unsafe { libc::getloadavg(averages.as_mut_ptr(), count.clamp(0, 3)) };
    for (index, &average) in averages[..count.max(0) as usize].iter().enumerate() {
        array.set_element(index, average);
    }
    count
}
