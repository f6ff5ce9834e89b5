//! `System.arraycopy`, with HotSpot's checks and messages.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::Object;
use crate::threads::BULK_BYTES;
use crate::{ClassId, JavaResult, Kind, Thread, Thrown, Unrooted, known};

/// Copies `count` elements, as if through a temporary array. Panics unless `target` can hold all that `source`
/// can, and the ranges are within bounds.
#[inline]
pub fn copy_elements(source: &Object, from: usize, target: &Object, to: usize, count: usize) {
    let class = target.class_record();
    assert!(source.is_instance_of(class.id()));
    assert!(from + count <= source.length() && to + count <= target.length());
    let shift = class.element_shift();
    let (source, target) = (element_address(source, from, shift), element_address(target, to, shift));
    if class.element_kind() != Kind::Reference {
        // SAFETY: both ranges were checked.
        return unsafe { std::ptr::copy(source as *const u8, target as *mut u8, count << shift) };
    }
    Thread::assert_running();
    // SAFETY: both ranges were checked. On x86-64 `memmove` does not tear an aligned word unless it falls back to
    // `rep movsb`, which it does only for long ranges; those are copied in short pieces.
    unsafe {
        if count < LONG_COPY {
            std::ptr::copy(source as *const u32, target as *mut u32, count);
        } else {
            copy_in_pieces(source as *const u32, target as *mut u32, count);
        }
        gc::write_barrier_range(target, count << shift);
    }
}

#[inline]
fn element_address(array: &Object, index: usize, shift: u8) -> usize {
    array.address() + Object::ELEMENTS_OFFSET as usize + (index << shift)
}

/// glibc's threshold for `rep movsb` is at least 2 KiB.
const LONG_COPY: usize = 2048 / size_of::<u32>();

/// # Safety
/// As [`std::ptr::copy`].
#[inline(never)]
unsafe fn copy_in_pieces(source: *const u32, target: *mut u32, count: usize) {
    const PIECE: usize = LONG_COPY / 2;
    // SAFETY: each piece is within the ranges, and they are taken in an order that reads before it overwrites.
    let copy = |start: usize| unsafe { std::ptr::copy(source.add(start), target.add(start), PIECE.min(count - start)) };
    let starts = (0..count).step_by(PIECE);
    if target.cast_const() <= source { starts.for_each(copy) } else { starts.rev().for_each(copy) }
}

/// [`copy_elements`], during which the world can stop if it takes long.
#[inline]
pub(super) fn copy_interruptibly(
    thread: &Thread,
    source: &Object,
    from: usize,
    target: &Object,
    to: usize,
    count: usize,
) {
    if count << target.class_record().element_shift() <= BULK_BYTES {
        copy_elements(source, from, target, to, count);
    } else {
        copy_many(thread, source, from, target, to, count);
    }
}

#[cold]
fn copy_many(thread: &Thread, source: &Object, from: usize, target: &Object, to: usize, count: usize) {
    const PIECE: usize = BULK_BYTES / size_of::<u32>();
    if target.class_record().element_kind() != Kind::Reference {
        return thread.blocking(|| copy_elements(source, from, target, to, count));
    }
    // The collector must not meet a reference whose card is still clean, so it gets its turn between pieces.
    let pieces = count.div_ceil(PIECE);
    for number in 0..pieces {
        let start = PIECE * if to <= from { number } else { pieces - 1 - number };
        copy_elements(source, from + start, target, to + start, PIECE.min(count - start));
        thread.poll();
    }
}

/// Whether a copy plainly needs no exception and no check of each element.
#[inline]
fn is_plain(source: &Object, from: i32, target: &Object, to: i32, count: i32) -> bool {
    let fits = |array: &Object, start: i32| start as usize + count as usize <= array.length();
    let (source_class, target_class) = (source.class_record(), target.class_record());
    target_class.is_array()
        && source_class.is_evidently_subtype_of(target_class.id())
        && (from | to | count) >= 0
        && fits(source, from)
        && fits(target, to)
}

pub fn arraycopy(
    thread: &Thread,
    source: Option<&Object>,
    from: i32,
    target: Option<&Object>,
    to: i32,
    count: i32,
) -> JavaResult<()> {
    let (source, target) = (thread.non_null(source)?, thread.non_null(target)?);
    if is_plain(source, from, target, to, count) {
        copy_interruptibly(thread, source, from as usize, target, to as usize, count as usize);
        return Ok(());
    }
    let (held, wanted) = (component(thread, source, "source")?, component(thread, target, "destination")?);
    if held.kind() != wanted.kind() {
        let (held, wanted) = (describe(held), describe(wanted));
        return Err(mismatch(thread, format_args!("type mismatch: can not copy {held}[] into {wanted}[]")));
    }
    if let Some(fault) = bounds_fault(held, [("source", source, from), ("destination", target, to)], count) {
        return Err(thread.throw(&known::ARRAY_INDEX_EXCEPTION, format_args!("arraycopy: {fault}")));
    }
    let (from, to, count) = (from as usize, to as usize, count as usize);
    if held.is_subtype_of(wanted) {
        copy_interruptibly(thread, source, from, target, to, count);
        return Ok(());
    }
    if copy_instances(thread, source, from, target, to, count) {
        return Ok(());
    }
    Err(match wanted.is_subtype_of(held) {
        true => mismatch(
            thread,
            format_args!(
                "element type mismatch: can not cast one of the elements of {held}[] to the type of the destination \
                 array, {wanted}"
            ),
        ),
        false => mismatch(thread, format_args!("type mismatch: can not copy {held}[] into {wanted}[]")),
    })
}

/// Copies references between two arrays until one does not fit its new place, and says whether all did.
fn copy_instances(thread: &Thread, source: &Object, from: usize, target: &Object, to: usize, count: usize) -> bool {
    const PIECE: usize = 128;
    let wanted = target.class().component.expect("it is an array");
    let shift = target.class_record().element_shift();
    assert!(from + count <= source.length() && to + count <= target.length());
    for start in (0..count).step_by(PIECE) {
        let length = PIECE.min(count - start);
        // SAFETY: the ranges were checked, and no safepoint comes between reading a reference and dirtying its new card.
        // Each is read just once, since another thread may change it.
        let copied = unsafe {
            let [held, places] =
                [element_address(source, from + start, shift), element_address(target, to + start, shift)]
                    .map(|address| std::slice::from_raw_parts(address as *const AtomicU32, length));
            let mut copied = 0;
            for (element, place) in held.iter().zip(places) {
                let bits = element.load(Relaxed);
                if Unrooted::from_bits(bits).is_some_and(|element| !element.object().is_instance_of(wanted)) {
                    break;
                }
                place.store(bits, Relaxed);
                copied += 1;
            }
            gc::write_barrier_range(places.as_ptr().addr(), size_of_val(places));
            copied
        };
        if copied < length {
            return false;
        }
        thread.poll();
    }
    true
}

fn component(thread: &Thread, array: &Object, role: &str) -> JavaResult<ClassId> {
    let class = array.class();
    class.component.ok_or_else(|| mismatch(thread, format_args!("{role} type {class} is not an array")))
}

fn describe(component: ClassId) -> &'static str {
    if component.is_primitive() { component.kind().name() } else { "object array" }
}

fn mismatch(thread: &Thread, detail: std::fmt::Arguments) -> Thrown {
    thread.throw(&known::ARRAY_STORE_EXCEPTION, format_args!("arraycopy: {detail}"))
}

fn bounds_fault(component: ClassId, sides: [(&str, &Object, i32); 2], count: i32) -> Option<String> {
    let outside = |prefix: &str, &(role, array, _): &(&str, &Object, i32), index: i64| {
        format!("{prefix}{role} index {index} out of bounds for {}[{}]", describe(component), array.length())
    };
    if let Some(side) = sides.iter().find(|side| side.2 < 0) {
        return Some(outside("", side, side.2.into()));
    }
    if count < 0 {
        return Some(format!("length {count} is negative"));
    }
    let end = |side: &(&str, &Object, i32)| i64::from(side.2) + i64::from(count);
    sides.iter().find(|side| end(side) > side.1.length() as i64).map(|side| outside("last ", side, end(side)))
}
