//! Writing a `StackMapTable` (JVMS §4.7.4), each frame in the shortest form that fits it.

use super::output::{Output, Written};
use crate::attribute::VerificationType;
use crate::verify::{Shape, StoredFrame};

const SAME_WITH_STACK: u8 = 64;
const SAME_WITH_STACK_EXTENDED: u8 = 247;
/// The forms that drop or add up to three locals are numbered outwards from this one.
const SAME_EXTENDED: u8 = 251;
const FULL: u8 = 255;

pub(super) fn encode(shape: &Shape) -> Written<Vec<u8>> {
    let mut out = Vec::new();
    out.count(shape.frames.len(), "frames")?;
    let mut before = &shape.entry;
    let mut next_offset = 0;
    for StoredFrame { offset, locals, stack } in &shape.frames {
        let delta = (offset - next_offset) as u16;
        let growth = locals.len() as isize - before.len() as isize;
        let shares_start = locals.starts_with(before) || before.starts_with(locals);
        let (frame_type, listed) = match (growth, stack.len()) {
            (0, 0) if shares_start && delta < 64 => (delta as u8, &[][..]),
            (0, 1) if shares_start && delta < 64 => (SAME_WITH_STACK + delta as u8, &stack[..]),
            (0, 1) if shares_start => (SAME_WITH_STACK_EXTENDED, &stack[..]),
            (-3..=3, 0) if shares_start => {
                (SAME_EXTENDED.wrapping_add_signed(growth as i8), locals.get(before.len()..).unwrap_or_default())
            }
            _ => (FULL, &[][..]),
        };
        out.push(frame_type);
        if frame_type >= SAME_WITH_STACK_EXTENDED {
            out.shorts([delta]);
        }
        write_types(&mut out, listed);
        if frame_type == FULL {
            for list in [locals, stack] {
                out.count(list.len(), "values in a frame")?;
                write_types(&mut out, list);
            }
        }
        before = locals;
        next_offset = offset + 1;
    }
    Ok(out)
}

fn write_types(out: &mut Vec<u8>, types: &[VerificationType]) {
    for &stored in types {
        let (tag, operand) = match stored {
            VerificationType::Top => (0, None),
            VerificationType::Integer => (1, None),
            VerificationType::Float => (2, None),
            VerificationType::Double => (3, None),
            VerificationType::Long => (4, None),
            VerificationType::Null => (5, None),
            VerificationType::UninitializedThis => (6, None),
            VerificationType::Object(class) => (7, Some(class)),
            VerificationType::Uninitialized(offset) => (8, Some(offset)),
        };
        out.push(tag);
        out.shorts(operand);
    }
}
