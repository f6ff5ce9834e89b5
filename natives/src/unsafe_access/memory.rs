//! The half of `Unsafe` that reads, writes and allocates memory.
//!
//! Invariant: the Java caller vouches for every address, as `Unsafe`'s contract says. References go through [`Place`],
//! and so through the write barrier; they exist only in the heap, so their base is never null. An address with no base may
//! be in a mapped file, which nobody can keep from being [truncated](runtime::faults).

use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::fence;

use runtime::flags::Flag;
use runtime::footprint::{self, Area};
use runtime::{JavaResult, Kind, Object, Place, Rooted, Thread, Unrooted, Value, heap};

type Base<'a> = Option<&'a Object>;
/// The receiver, which has no state.
pub(super) type Unsafe<'a> = Option<&'a Object>;

natives! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" "(Ljava/lang/Object;J)Z" => |thread: &Thread, this, base, offset| {
            get::<i8>(thread, this, base, offset).map(|byte| byte != 0)
        },
        "getByte" "(Ljava/lang/Object;J)B" => get::<i8>,
        "getChar" "(Ljava/lang/Object;J)C" => get::<u16>,
        "getShort" "(Ljava/lang/Object;J)S" => get::<i16>,
        "getInt" "(Ljava/lang/Object;J)I" => get::<i32>,
        "getLong" "(Ljava/lang/Object;J)J" => get::<i64>,
        "getFloat" "(Ljava/lang/Object;J)F" => get::<f32>,
        "getDouble" "(Ljava/lang/Object;J)D" => get::<f64>,
        "getReference" "(Ljava/lang/Object;J)Ljava/lang/Object;" => get_reference,

        "putBoolean" "(Ljava/lang/Object;JZ)V" => put::<bool>,
        "putByte" "(Ljava/lang/Object;JB)V" => put::<i8>,
        "putChar" "(Ljava/lang/Object;JC)V" => put::<u16>,
        "putShort" "(Ljava/lang/Object;JS)V" => put::<i16>,
        "putInt" "(Ljava/lang/Object;JI)V" => put::<i32>,
        "putLong" "(Ljava/lang/Object;JJ)V" => put::<i64>,
        "putFloat" "(Ljava/lang/Object;JF)V" => put::<f32>,
        "putDouble" "(Ljava/lang/Object;JD)V" => put::<f64>,
        "putReference" "(Ljava/lang/Object;JLjava/lang/Object;)V" =>
            |_: Unsafe, base, offset, value| place(base, offset).set(bare(value)),

        "getBooleanVolatile" "(Ljava/lang/Object;J)Z" => get_volatile::<bool>,
        "getByteVolatile" "(Ljava/lang/Object;J)B" => get_volatile::<i8>,
        "getCharVolatile" "(Ljava/lang/Object;J)C" => get_volatile::<u16>,
        "getShortVolatile" "(Ljava/lang/Object;J)S" => get_volatile::<i16>,
        "getIntVolatile" "(Ljava/lang/Object;J)I" => get_volatile::<i32>,
        "getLongVolatile" "(Ljava/lang/Object;J)J" => get_volatile::<i64>,
        "getFloatVolatile" "(Ljava/lang/Object;J)F" => get_volatile::<f32>,
        "getDoubleVolatile" "(Ljava/lang/Object;J)D" => get_volatile::<f64>,
        "getReferenceVolatile" "(Ljava/lang/Object;J)Ljava/lang/Object;" => get_reference,

        "putBooleanVolatile" "(Ljava/lang/Object;JZ)V" => put_volatile::<bool>,
        "putByteVolatile" "(Ljava/lang/Object;JB)V" => put_volatile::<i8>,
        "putCharVolatile" "(Ljava/lang/Object;JC)V" => put_volatile::<u16>,
        "putShortVolatile" "(Ljava/lang/Object;JS)V" => put_volatile::<i16>,
        "putIntVolatile" "(Ljava/lang/Object;JI)V" => put_volatile::<i32>,
        "putLongVolatile" "(Ljava/lang/Object;JJ)V" => put_volatile::<i64>,
        "putFloatVolatile" "(Ljava/lang/Object;JF)V" => put_volatile::<f32>,
        "putDoubleVolatile" "(Ljava/lang/Object;JD)V" => put_volatile::<f64>,
        "putReferenceVolatile" "(Ljava/lang/Object;JLjava/lang/Object;)V" =>
            |thread: &Thread, this, base, offset, value| put_volatile(thread, this, base, offset, bare(value)),

        "compareAndSetInt" "(Ljava/lang/Object;JII)Z" => compare_and_set::<i32>,
        "compareAndSetLong" "(Ljava/lang/Object;JJJ)Z" => compare_and_set::<i64>,
        "compareAndSetReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            |thread: &Thread, this, base, offset, expected, new| {
                compare_and_set(thread, this, base, offset, bare(expected), bare(new))
            },
        "compareAndExchangeInt" "(Ljava/lang/Object;JII)I" => compare_and_exchange::<i32>,
        "compareAndExchangeLong" "(Ljava/lang/Object;JJJ)J" => compare_and_exchange::<i64>,
        "compareAndExchangeReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
            |thread: &Thread, this, base, offset, expected, new| {
                compare_and_exchange(thread, this, base, offset, bare(expected), bare(new)).map(rooted)
            },

        "fullFence" "()V" => || fence(SeqCst),

        "allocateMemory0" "(J)J" => |thread: &Thread, this, size| reallocate(thread, this, 0, size),
        "reallocateMemory0" "(JJ)J" => reallocate,
        "freeMemory0" "(J)V" => free,
        "setMemory0" "(Ljava/lang/Object;JJB)V" => fill,
        "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => copy,
        "copySwapMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" => copy_swapped,
    }
    "jdk/internal/misc/Unsafe" [17] {
        "loadFence" "()V" => || fence(Acquire),
        "storeFence" "()V" => || fence(Release),
    }
}

#[inline(always)]
fn pointer<T>(base: Base, offset: i64) -> *mut T {
    base.map_or(0, Object::address).wrapping_add(offset as usize) as *mut T
}

#[inline(always)]
fn place(base: Base, offset: i64) -> Place {
    // SAFETY: by the module's invariant; an atomic access must also be aligned.
    unsafe { Place::at(pointer::<u8>(base, offset).addr()) }
}

#[inline(always)]
fn bare(reference: Option<&Object>) -> Option<Unrooted> {
    reference.map(Object::unrooted)
}

#[inline(always)]
fn rooted(just_read: Option<Unrooted>) -> Option<Rooted> {
    // SAFETY: by the module's invariant it was in a reference field, and no safepoint has come since.
    just_read.map(|object| unsafe { object.root() })
}

fn get_reference(_: Unsafe, base: Base, offset: i64) -> Option<Rooted> {
    rooted(place(base, offset).load(Kind::Reference, SeqCst).get())
}

/// Runs `action`, which makes one access from `base`.
#[inline(always)]
fn access<R>(thread: &Thread, base: Base, action: impl FnOnce() -> R + Copy) -> JavaResult<R> {
    match base {
        Some(_) => Ok(action()),
        // SAFETY: one access takes no lock, and what is `Copy` has nothing to drop.
        None => unsafe { thread.access_mapped(action) },
    }
}

/// `T` is a number. A plain access need not be aligned.
#[inline(always)]
fn get<T>(thread: &Thread, _: Unsafe, base: Base, offset: i64) -> JavaResult<T> {
    // SAFETY: by the module's invariant, and any bits are a number.
    access(thread, base, || unsafe { pointer::<T>(base, offset).read_unaligned() })
}

/// `T` is a primitive.
#[inline(always)]
fn put<T: Copy>(thread: &Thread, _: Unsafe, base: Base, offset: i64, value: T) -> JavaResult<()> {
    // SAFETY: by the module's invariant.
    access(thread, base, || unsafe { pointer::<T>(base, offset).write_unaligned(value) })
}

#[inline(always)]
fn get_volatile<T: Value>(thread: &Thread, _: Unsafe, base: Base, offset: i64) -> JavaResult<T> {
    access(thread, base, || place(base, offset).load(T::KIND, SeqCst).get())
}

#[inline(always)]
fn put_volatile<T: Value>(thread: &Thread, _: Unsafe, base: Base, offset: i64, value: T) -> JavaResult<()> {
    access(thread, base, || place(base, offset).store(T::KIND, value.into(), SeqCst))
}

#[inline(always)]
fn compare_and_exchange<T: Value>(
    thread: &Thread,
    _: Unsafe,
    base: Base,
    offset: i64,
    expected: T,
    new: T,
) -> JavaResult<T> {
    access(thread, base, || place(base, offset).compare_exchange(T::KIND, expected.into(), new.into()).get())
}

#[inline(always)]
fn compare_and_set<T: Value + PartialEq>(
    thread: &Thread,
    this: Unsafe,
    base: Base,
    offset: i64,
    expected: T,
    new: T,
) -> JavaResult<bool> {
    Ok(compare_and_exchange(thread, this, base, offset, expected, new)? == expected)
}

/// Zero means that there is no memory.
fn reallocate(thread: &Thread, _: Unsafe, address: i64, size: i64) -> i64 {
    let limit = runtime::vm().flags.given_size(Flag::MaxDirectMemorySize).unwrap_or(heap::usage().max);
    heap::make_native_room(thread, size as usize, limit);
    let earlier_bytes = usable_bytes(address as usize);
    footprint::release(address as usize);
    // SAFETY: by the module's invariant, the address is zero or came from here.
    let start = unsafe { libc::realloc(address as *mut c_void, size as usize) }.expose_provenance();
    footprint::claim(Area::DirectBuffers, start..start + size as usize);
    if start != 0 {
        heap::note_native_release(earlier_bytes);
        heap::note_native_allocation(usable_bytes(start));
    }
    start as i64
}

fn usable_bytes(address: usize) -> usize {
    // SAFETY: by the module's invariant, the address is zero or came from `reallocate`.
    unsafe { libc::malloc_usable_size(address as *mut c_void) }
}

fn free(_: Unsafe, address: i64) {
    heap::note_native_release(usable_bytes(address as usize));
    footprint::release(address as usize);
    // SAFETY: by the module's invariant, the address came from `reallocate`.
    unsafe { libc::free(address as *mut c_void) }
}

fn fill(thread: &Thread, _: Unsafe, base: Base, offset: i64, size: i64, value: i8) -> JavaResult<()> {
    let start = pointer::<u8>(base, offset);
    let size = size as usize;
    // SAFETY: by the module's invariant, and a fill can be abandoned.
    unsafe { thread.access_in_bulk(size, || start.write_bytes(value as u8, size)) }
}

fn copy(
    thread: &Thread,
    this: Unsafe,
    from: Base,
    from_offset: i64,
    to: Base,
    to_offset: i64,
    size: i64,
) -> JavaResult<()> {
    copy_swapped(thread, this, from, from_offset, to, to_offset, size, 1)
}

/// Copies elements of `width` bytes, reversing the bytes of each.
#[allow(clippy::too_many_arguments, reason = "they are the Java method's")]
#[inline(always)]
fn copy_swapped(
    thread: &Thread,
    _: Unsafe,
    from: Base,
    from_offset: i64,
    to: Base,
    to_offset: i64,
    size: i64,
    width: i64,
) -> JavaResult<()> {
    let source = pointer::<u8>(from, from_offset);
    let target = pointer::<u8>(to, to_offset);
    let size = size as usize;
    // SAFETY: by the module's invariant, and a copy can be abandoned. Java code has checked that neither base holds
    // references.
    unsafe {
        thread.access_in_bulk(size, || {
            source.copy_to(target, size);
            match width {
                2 => change_each(target, size, u16::swap_bytes),
                4 => change_each(target, size, u32::swap_bytes),
                8 => change_each(target, size, u64::swap_bytes),
                _ => {}
            }
        })
    }
}

/// # Safety
/// `size` bytes from `start` can be written, and any bits are a `T`.
unsafe fn change_each<T>(start: *mut u8, size: usize, change: impl Fn(T) -> T) {
    for index in 0..size / size_of::<T>() {
        // SAFETY: by this function's contract.
        unsafe {
            let element = start.cast::<T>().add(index);
            element.write_unaligned(change(element.read_unaligned()));
        }
    }
}
