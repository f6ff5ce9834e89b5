//! Making arrays, and reaching their elements.

use std::ops::Range;

use runtime::{ClassId, JavaResult, Object, Reference, Rooted, Thread, Value, heap, known};

use super::{Env, Handle, copy_for_c, free};

/// The modes of `Release<Type>ArrayElements`, besides zero.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

/// The bytes of `length` elements from `start`.
fn region(thread: &Thread, array: &Object, start: i32, length: i32) -> JavaResult<Range<usize>> {
    let end = i64::from(start) + i64::from(length);
    let size = array.length();
    if length < 0 {
        return Err(thread.throw(&known::ARRAY_INDEX_EXCEPTION, format_args!("Length {length} is negative")));
    }
    if start < 0 || end > size as i64 {
        let message = format_args!("Array region {start}..{end} out of bounds for length {size}");
        return Err(thread.throw(&known::ARRAY_INDEX_EXCEPTION, message));
    }
    let shift = array.class().element_shift();
    Ok((start as usize) << shift..(end as usize) << shift)
}

fn checked_index(thread: &Thread, array: &Object, index: i32) -> JavaResult<usize> {
    usize::try_from(index)
        .ok()
        .filter(|&at| at < array.length())
        .ok_or_else(|| thread.throw_array_index(index, array.length()))
}

fn check_store(thread: &Thread, array: &Object, index: usize, value: &Object) -> JavaResult<()> {
    if let Some(component) = array.class().component
        && !value.is_instance_of(component)
    {
        let message = format_args!("type mismatch: can not store {} to {component}[{index}]", value.class());
        return Err(thread.throw(&known::ARRAY_STORE_EXCEPTION, message));
    }
    Ok(())
}

entries! {
    [Any] fn get_array_length(_, array: &Object) -> i32 {
        Ok(array.length() as i32)
    }

    fn new_object_array(thread, length: i32, component: ClassId, initial: Option<&Object>) -> Rooted {
        let array = heap::new_array_of(thread, component, length)?;
        if let Some(initial) = initial {
            check_store(thread, &array, 0, initial)?;
            for index in 0..array.length() {
                array.set_element(index, initial);
            }
        }
        Ok(array)
    }

    fn get_object_array_element(thread, array: &Object, index: i32) -> Reference {
        Ok(array.get_element(checked_index(thread, array, index)?))
    }

    fn set_object_array_element(thread, array: &Object, index: i32, value: Option<&Object>) {
        let index = checked_index(thread, array, index)?;
        if let Some(value) = value {
            check_store(thread, array, index, value)?;
        }
        array.set_element(index, value);
        Ok(())
    }

    fn new_primitive_array<T: Value>(thread, length: i32) -> Rooted {
        heap::new_primitive_array(thread, T::KIND, length)
    }

    // A copy, as in HotSpot: libraries count on `JNI_ABORT` discarding what they wrote.
    fn get_array_elements(thread, array: &Object, is_copy: *mut u8) -> *mut u8 {
        copy_for_c(thread, array.bytes(), is_copy)
    }

    fn release_array_elements(_, array: &Object, elements: *mut u8, mode: i32) {
        // SAFETY: JNI requires the copy that was made of this array, and its last use unless the mode is `COMMIT`.
        unsafe {
            if mode != ABORT {
                array.write_bytes(0, std::slice::from_raw_parts(elements, array.bytes().len()));
            }
            if mode != COMMIT {
                free(elements);
            }
        }
        Ok(())
    }

    fn get_array_region(thread, array: &Object, start: i32, length: i32, buffer: *mut u8) {
        let bytes = &array.bytes()[region(thread, array, start, length)?];
        // SAFETY: JNI requires room for `length` elements.
        unsafe { buffer.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn set_array_region(thread, array: &Object, start: i32, length: i32, buffer: *const u8) {
        let range = region(thread, array, start, length)?;
        if !range.is_empty() {
            // SAFETY: JNI requires `length` elements there.
            array.write_bytes(range.start, unsafe { std::slice::from_raw_parts(buffer, range.len()) });
        }
        Ok(())
    }

    [Any] fn get_primitive_array_critical(thread, array: &Object, is_copy: *mut u8) -> *mut u8 {
        thread.enter_critical_region(array);
        // SAFETY: it is null or a `jboolean`.
        if let Some(flag) = unsafe { is_copy.as_mut() } {
            *flag = 0;
        }
        Ok((array.address() + Object::ELEMENTS_OFFSET as usize) as *mut u8)
    }
}

pub(super) unsafe extern "C" fn release_primitive_array_critical(env: Env, _: Handle) {
    // SAFETY: C code passes its own thread's `JNIEnv`.
    unsafe { env.thread() }.leave_critical_region();
}
