//! The half of `Unsafe` that reads, writes and allocates memory.
//!
//! Invariant: the Java caller vouches for every address, as `Unsafe`'s contract says. References go through [`Place`],
//! and so through the write barrier; they exist only in the heap, so their base is never null.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use runtime::footprint::{self, Area};
use runtime::{Object, Place, Value};

type Reference = Option<Object>;
/// The receiver, which has no state.
pub(super) type Unsafe = Option<Object>;

natives! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" "(Ljava/lang/Object;J)Z" => |this, base, offset| get::<i8>(this, base, offset) != 0,
        "getByte" "(Ljava/lang/Object;J)B" => get::<i8>,
        "getChar" "(Ljava/lang/Object;J)C" => get::<u16>,
        "getShort" "(Ljava/lang/Object;J)S" => get::<i16>,
        "getInt" "(Ljava/lang/Object;J)I" => get::<i32>,
        "getLong" "(Ljava/lang/Object;J)J" => get::<i64>,
        "getFloat" "(Ljava/lang/Object;J)F" => get::<f32>,
        "getDouble" "(Ljava/lang/Object;J)D" => get::<f64>,
        "getReference" "(Ljava/lang/Object;J)Ljava/lang/Object;" => get_volatile::<Reference>,

        "putBoolean" "(Ljava/lang/Object;JZ)V" => put::<bool>,
        "putByte" "(Ljava/lang/Object;JB)V" => put::<i8>,
        "putChar" "(Ljava/lang/Object;JC)V" => put::<u16>,
        "putShort" "(Ljava/lang/Object;JS)V" => put::<i16>,
        "putInt" "(Ljava/lang/Object;JI)V" => put::<i32>,
        "putLong" "(Ljava/lang/Object;JJ)V" => put::<i64>,
        "putFloat" "(Ljava/lang/Object;JF)V" => put::<f32>,
        "putDouble" "(Ljava/lang/Object;JD)V" => put::<f64>,
        "putReference" "(Ljava/lang/Object;JLjava/lang/Object;)V" =>
            |_: Unsafe, base, offset, value: Reference| place(base, offset).set(value),

        "getBooleanVolatile" "(Ljava/lang/Object;J)Z" => get_volatile::<bool>,
        "getByteVolatile" "(Ljava/lang/Object;J)B" => get_volatile::<i8>,
        "getCharVolatile" "(Ljava/lang/Object;J)C" => get_volatile::<u16>,
        "getShortVolatile" "(Ljava/lang/Object;J)S" => get_volatile::<i16>,
        "getIntVolatile" "(Ljava/lang/Object;J)I" => get_volatile::<i32>,
        "getLongVolatile" "(Ljava/lang/Object;J)J" => get_volatile::<i64>,
        "getFloatVolatile" "(Ljava/lang/Object;J)F" => get_volatile::<f32>,
        "getDoubleVolatile" "(Ljava/lang/Object;J)D" => get_volatile::<f64>,
        "getReferenceVolatile" "(Ljava/lang/Object;J)Ljava/lang/Object;" => get_volatile::<Reference>,

        "putBooleanVolatile" "(Ljava/lang/Object;JZ)V" => put_volatile::<bool>,
        "putByteVolatile" "(Ljava/lang/Object;JB)V" => put_volatile::<i8>,
        "putCharVolatile" "(Ljava/lang/Object;JC)V" => put_volatile::<u16>,
        "putShortVolatile" "(Ljava/lang/Object;JS)V" => put_volatile::<i16>,
        "putIntVolatile" "(Ljava/lang/Object;JI)V" => put_volatile::<i32>,
        "putLongVolatile" "(Ljava/lang/Object;JJ)V" => put_volatile::<i64>,
        "putFloatVolatile" "(Ljava/lang/Object;JF)V" => put_volatile::<f32>,
        "putDoubleVolatile" "(Ljava/lang/Object;JD)V" => put_volatile::<f64>,
        "putReferenceVolatile" "(Ljava/lang/Object;JLjava/lang/Object;)V" => put_volatile::<Reference>,

        "compareAndSetInt" "(Ljava/lang/Object;JII)Z" => compare_and_set::<i32>,
        "compareAndSetLong" "(Ljava/lang/Object;JJJ)Z" => compare_and_set::<i64>,
        "compareAndSetReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" =>
            compare_and_set::<Reference>,
        "compareAndExchangeInt" "(Ljava/lang/Object;JII)I" => compare_and_exchange::<i32>,
        "compareAndExchangeLong" "(Ljava/lang/Object;JJJ)J" => compare_and_exchange::<i64>,
        "compareAndExchangeReference" "(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" =>
            compare_and_exchange::<Reference>,

        "fullFence" "()V" => || fence(SeqCst),

        "allocateMemory0" "(J)J" => |this, size| reallocate(this, 0, size),
        "reallocateMemory0" "(JJ)J" => reallocate,
        "freeMemory0" "(J)V" => free,
        "setMemory0" "(Ljava/lang/Object;JJB)V" => fill,
        "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => copy,
        "copySwapMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" => copy_swapped,
    }
}

#[inline(always)]
fn pointer<T>(base: Reference, offset: i64) -> *mut T {
    base.map_or(0, Object::address).wrapping_add(offset as usize) as *mut T
}

#[inline(always)]
fn place(base: Reference, offset: i64) -> Place {
    // SAFETY: by the module's invariant; an atomic access must also be aligned.
    unsafe { Place::at(pointer::<u8>(base, offset).addr()) }
}

/// `T` is a number. A plain access need not be aligned.
#[inline(always)]
fn get<T>(_: Unsafe, base: Reference, offset: i64) -> T {
    // SAFETY: by the module's invariant, and any bits are a number.
    unsafe { pointer::<T>(base, offset).read_unaligned() }
}

/// `T` is a primitive.
#[inline(always)]
fn put<T>(_: Unsafe, base: Reference, offset: i64, value: T) {
    // SAFETY: by the module's invariant.
    unsafe { pointer::<T>(base, offset).write_unaligned(value) }
}

#[inline(always)]
fn get_volatile<T: Value>(_: Unsafe, base: Reference, offset: i64) -> T {
    place(base, offset).load(T::KIND, SeqCst).get()
}

#[inline(always)]
fn put_volatile<T: Value>(_: Unsafe, base: Reference, offset: i64, value: T) {
    place(base, offset).store(T::KIND, value.into(), SeqCst);
}

#[inline(always)]
fn compare_and_exchange<T: Value>(_: Unsafe, base: Reference, offset: i64, expected: T, new: T) -> T {
    place(base, offset).compare_exchange(T::KIND, expected.into(), new.into()).get()
}

#[inline(always)]
fn compare_and_set<T: Value + PartialEq>(this: Unsafe, base: Reference, offset: i64, expected: T, new: T) -> bool {
    compare_and_exchange(this, base, offset, expected, new) == expected
}

/// Zero means that there is no memory.
fn reallocate(_: Unsafe, address: i64, size: i64) -> i64 {
    footprint::release(address as usize);
    // SAFETY: by the module's invariant, the address is zero or came from here.
    let start = unsafe { libc::realloc(address as *mut c_void, size as usize) }.expose_provenance();
    footprint::claim(Area::DirectBuffers, start..start + size as usize);
    start as i64
}

fn free(_: Unsafe, address: i64) {
    footprint::release(address as usize);
    // SAFETY: by the module's invariant, the address came from `reallocate`.
    unsafe { libc::free(address as *mut c_void) }
}

fn fill(_: Unsafe, base: Reference, offset: i64, size: i64, value: i8) {
    // SAFETY: by the module's invariant.
    unsafe { pointer::<u8>(base, offset).write_bytes(value as u8, size as usize) }
}

fn copy(_: Unsafe, from: Reference, from_offset: i64, to: Reference, to_offset: i64, size: i64) {
    // SAFETY: by the module's invariant. Java code has checked that neither base holds references.
    unsafe { pointer::<u8>(from, from_offset).copy_to(pointer(to, to_offset), size as usize) }
}

/// Copies elements of `width` bytes, reversing the bytes of each.
fn copy_swapped(this: Unsafe, from: Reference, from_offset: i64, to: Reference, to_offset: i64, size: i64, width: i64) {
    copy(this, from, from_offset, to, to_offset, size);
    let offsets = (to_offset..to_offset + size).step_by(width as usize);
    match width {
        2 => offsets.for_each(|at| put(this, to, at, get::<u16>(this, to, at).swap_bytes())),
        4 => offsets.for_each(|at| put(this, to, at, get::<u32>(this, to, at).swap_bytes())),
        _ => offsets.for_each(|at| put(this, to, at, get::<u64>(this, to, at).swap_bytes())),
    }
}
