//! Strings, as UTF-16 and as modified UTF-8.

use classfile::{JavaStr, JavaString};
use runtime::{JavaResult, Object, Reference, Rooted, Thread, known, strings};

use super::entry::{Env, Text};
use super::{Handle, copy_for_c, free};

known! {
    STRING_INDEX_EXCEPTION = "java/lang/StringIndexOutOfBoundsException" {}
}

fn region(thread: &Thread, string: &Object, start: i32, length: i32) -> JavaResult<impl Iterator<Item = u16>> {
    if start < 0 || length < 0 || start as usize + length as usize > strings::utf16(string).len() {
        return Err(thread.throw_plain(&STRING_INDEX_EXCEPTION));
    }
    Ok(strings::utf16_range(string, start as usize..start as usize + length as usize))
}

entries! {
    fn new_string(thread, units: *const u16, length: i32) -> Rooted {
        // SAFETY: JNI requires `length` units there.
        let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
        strings::from_utf16(thread, units.iter().copied())
    }

    fn new_string_utf(thread, text: Option<Text>) -> Reference {
        text.map(|text| strings::from_java_str(thread, JavaStr::new(text))).transpose()
    }

    fn get_string_length(_, string: &Object) -> i32 {
        Ok(strings::utf16(string).len() as i32)
    }

    fn get_string_utf_length(_, string: &Object) -> i32 {
        Ok(i32::try_from(strings::to_java_string(string).as_bytes().len()).unwrap_or(i32::MAX))
    }

    fn get_string_utf_length_as_long(_, string: &Object) -> i64 {
        Ok(strings::to_java_string(string).as_bytes().len() as i64)
    }

    fn get_string_chars(thread, string: &Object, is_copy: *mut u8) -> *mut u8 {
        copy_for_c(thread, &strings::utf16(string).flat_map(u16::to_ne_bytes).collect::<Vec<u8>>(), is_copy)
    }

    fn get_string_utf_chars(thread, string: &Object, is_copy: *mut u8) -> *mut u8 {
        copy_for_c(thread, strings::to_java_string(string).as_bytes(), is_copy)
    }

    fn get_string_region(thread, string: &Object, start: i32, length: i32, buffer: *mut u16) {
        for (index, unit) in region(thread, string, start, length)?.enumerate() {
            // SAFETY: JNI requires room for `length` units.
            unsafe { buffer.add(index).write(unit) };
        }
        Ok(())
    }

    fn get_string_utf_region(thread, string: &Object, start: i32, length: i32, buffer: *mut u8) {
        let mut bytes = JavaString::from_utf16(region(thread, string, start, length)?).into_bytes();
        bytes.push(0);
        if !buffer.is_null() {
            // SAFETY: JNI requires room for the text, and libraries expect HotSpot's terminator after it.
            unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    }
}

pub(super) unsafe extern "C" fn release_string(_: Env, _: Handle, copy: *mut u8) {
    // SAFETY: JNI requires what one of the functions above gave.
    unsafe { free(copy) };
}
