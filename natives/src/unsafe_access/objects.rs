//! The half of `Unsafe` that knows of classes, layouts and threads, and the closing of shared memory scopes.

use std::time::Duration;

use runtime::{ClassId, JavaResult, MethodTraits, Object, Thread, ThreadId, known, strings};

use super::memory::Unsafe;
use crate::host;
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
        "park" "(ZJ)V" => park,
        "unpark" "(Ljava/lang/Object;)V" => unpark,
        "getLoadAverage0" "([DI)I" => load_averages,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" "()V" => || (),
    }
}

fn field_offset(thread: &Thread, field: &Object, is_static: bool) -> JavaResult<i64> {
    let field = Some(members::field_of(field)).filter(|field| field.is_static() == is_static);
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw_plain(&known::ILLEGAL_ARGUMENT_EXCEPTION))
}

fn named_field_offset(thread: &Thread, _: Unsafe, class: ClassId, name: &Object) -> JavaResult<i64> {
    let name = strings::to_java_string(name);
    let field = class.fields().find(|field| field.name() == name.as_java_str());
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw(&known::INTERNAL_ERROR, name))
}

fn element_size(thread: &Thread, _: Unsafe, class: ClassId) -> JavaResult<i32> {
    let size = class.is_array().then(|| class.element_kind().size() as i32);
    size.ok_or_else(|| thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, format_args!("{class} is not an array class")))
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, with zero for no limit.
fn park(thread: &Thread, _: Unsafe, is_absolute: bool, time: i64) {
    let amount = time.max(0) as u64;
    let timeout = match is_absolute {
        true => Some(Duration::from_millis(amount).saturating_sub(host::since_epoch())),
        false => (time != 0).then(|| Duration::from_nanos(amount)),
    };
    thread.park(timeout);
}

fn unpark(_: Unsafe, target: Option<&Object>) {
    if let Some(target) = target.filter(|&target| known::THREAD.has_instance(target)).and_then(Thread::of) {
        target.unpark();
    }
}

fn load_averages(_: Unsafe, array: &Object, count: i32) -> i32 {
    let mut averages = [0.0; 3];
    // SAFETY: the count is within the local array.
    let count = unsafe { libc::getloadavg(averages.as_mut_ptr(), count.clamp(0, 3)) };
    averages.into_iter().take(count.max(0) as usize).enumerate().for_each(|(index, it)| array.set_element(index, it));
    count
}

/// The scope already refuses new accesses, since each reads its state afresh. So those in progress are over once each
/// thread has been seen outside one. A thread that does little but copy in bulk may never be seen there; for it, the
/// end of a copy is the end of that access.
pub(crate) fn close_scope(thread: &Thread) -> bool {
    let mut accessing: Vec<(ThreadId, u64)> = thread.stop_the_world(|world| {
        let others = world.threads().filter(|other| other.id() != thread.id() && is_in_scoped_access(other));
        others.map(|other| (other.id(), other.bulk_operations())).collect()
    });
    while !accessing.is_empty() {
        thread.blocking(std::thread::yield_now);
        thread.stop_the_world(|world| {
            accessing.retain(|&(other, operations)| {
                world
                    .thread(other)
                    .is_some_and(|other| other.bulk_operations() == operations && is_in_scoped_access(other))
            });
        });
    }
    true
}

fn is_in_scoped_access(thread: &Thread) -> bool {
    thread.find_in_stack(|frame| frame.method.traits.contains(MethodTraits::SCOPED).then_some(())).is_some()
}
