//! Noticing what the program prints: the native calls that write to the first two file descriptors.

use runtime::{JavaValue, MethodId};

use super::contents::{integer_field, object_field};

const STREAM: &str = "java/io/FileOutputStream";

/// The stream, 0 for standard output and 1 for standard error, and the bytes that this native call writes to it.
pub(super) fn written(method: MethodId, arguments: &[JavaValue]) -> Option<(usize, Vec<u8>)> {
    if method.class.name() != STREAM || method.is_static() {
        return None;
    }
    let descriptor = object_field(arguments[0].object()?, STREAM, "fd")?;
    let stream =
        integer_field(&descriptor, "java/io/FileDescriptor", "fd")?.checked_sub(1).filter(|&stream| stream < 2)?;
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
