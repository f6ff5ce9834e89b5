//! Noticing what the program prints and reads: the native calls on the first three file descriptors.

use runtime::{JavaValue, MethodId};

use super::contents::{integer_field, object_field};

const STREAM: &str = "java/io/FileOutputStream";
const INPUT_STREAM: &str = "java/io/FileInputStream";

/// The stream, 0 for standard output and 1 for standard error, and the bytes that this native call writes to it.
pub(super) fn written(method: MethodId, arguments: &[JavaValue]) -> Option<(usize, Vec<u8>)> {
    let stream = descriptor_of(method, STREAM, arguments)?.checked_sub(1).filter(|&stream| stream < 2)?;
    let bytes = match (method.name().as_bytes(), arguments) {
        (b"write", [_, byte, _]) => vec![byte.slot().get::<i32>() as u8],
        (b"writeBytes", [_, array, start, count, _]) => {
            let [start, count] = [start, count].map(|value| usize::try_from(value.slot().get::<i32>()).ok());
            array.object()?.bytes().get(start?..)?.get(..count?)?.to_vec()
        }
        _ => return None,
    };
    Some((stream, bytes))
}

/// The bytes that this native call, which has returned `result`, has read from standard input.
pub(super) fn read(method: MethodId, arguments: &[JavaValue], result: i32) -> Option<Vec<u8>> {
    if descriptor_of(method, INPUT_STREAM, arguments)? != 0 {
        return None;
    }
    match (method.name().as_bytes(), arguments) {
        (b"read0", _) => Some(vec![result.try_into().ok()?]),
        (b"readBytes", [_, array, start, _]) => {
            let start = usize::try_from(start.slot().get::<i32>()).ok()?;
            Some(array.object()?.bytes().get(start..)?.get(..result.try_into().ok()?)?.to_vec())
        }
        _ => None,
    }
}

/// The file descriptor of the receiver, if the method is one of the class `stream`.
fn descriptor_of(method: MethodId, stream: &str, arguments: &[JavaValue]) -> Option<usize> {
    if method.class.name() != stream || method.is_static() {
        return None;
    }
    integer_field(&*object_field(arguments[0].object()?, stream, "fd")?, "java/io/FileDescriptor", "fd")
}

/// Takes the text out of `bytes`, and leaves a character whose end has yet to be written.
pub(super) fn take_text(bytes: &mut Vec<u8>) -> String {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let unfinished = if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) { tail.len() } else { 0 };
    let rest = bytes.split_off(bytes.len() - unfinished);
    String::from_utf8_lossy(&std::mem::replace(bytes, rest)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_may_be_split_between_writes() {
        let mut bytes = b"a\xff\xe4\xb8".to_vec();
        assert_eq!(take_text(&mut bytes), "a\u{fffd}");
        bytes.push(0xad);
        assert_eq!((take_text(&mut bytes), bytes), ("中".to_owned(), Vec::new()));
    }
}
