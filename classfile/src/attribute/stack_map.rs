//! The `StackMapTable` as it is stored (JVMS §4.7.4): each frame is a change to the one before.

use nom::Parser;

use crate::parse::{self, Parsed, invalid, offset_in, u1, u2};
use crate::table::Row;
use crate::{ConstantPool, Error, ErrorKind, Result, Table};

/// An iterator over the frames of a `StackMapTable`. It ends after the first error.
#[derive(Clone, Debug)]
pub struct StackMapFrames<'a> {
    pool: &'a ConstantPool<'a>,
    rest: &'a [u8],
    count: u16,
}

/// One stored frame.
#[derive(Clone, Debug)]
pub struct StackMapFrame<'a> {
    /// The byte that says how it is encoded.
    pub frame_type: u8,
    /// The first frame's offset in the code. For the others, the distance from the last, less one.
    pub offset_delta: u16,
    /// How it differs from the frame before.
    pub change: FrameChange<'a>,
}

/// How a frame differs from the one before. A `long` or `double` counts as one entry.
#[derive(Clone, Debug)]
pub enum FrameChange<'a> {
    /// The same locals, and an empty stack.
    Same,
    /// The same locals, and this value on the stack.
    SameWithStack(VerificationType),
    /// This many locals fewer, and an empty stack.
    Chop(u8),
    /// These locals more, and an empty stack.
    Append(Table<'a, VerificationType>),
    /// Everything anew.
    Full {
        /// The locals, from slot 0.
        locals: Table<'a, VerificationType>,
        /// The stack, from its bottom.
        stack: Table<'a, VerificationType>,
    },
}

/// The type of a value in a stored frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VerificationType {
    /// Nothing usable.
    Top,
    /// An `int` or a narrower type.
    Integer,
    /// A `float`.
    Float,
    /// A `double`.
    Double,
    /// A `long`.
    Long,
    /// The null reference.
    Null,
    /// A constructor's `this`, before it has called another constructor.
    UninitializedThis,
    /// An instance of this `Class` constant.
    Object(u16),
    /// What the `new` at this offset made, before its constructor has run.
    Uninitialized(u16),
}

impl<'a> StackMapFrames<'a> {
    #[inline]
    pub(super) fn parse(pool: &'a ConstantPool<'a>, input: &'a [u8]) -> Parsed<'a, Self> {
        let (rest, count) = u2("the number of frames")(input)?;
        Ok((&[], Self { pool, rest, count }))
    }
}

impl<'a> Iterator for StackMapFrames<'a> {
    type Item = Result<StackMapFrame<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let input = std::mem::take(&mut self.rest);
        let Some(count) = std::mem::take(&mut self.count).checked_sub(1) else {
            if input.is_empty() {
                return None;
            }
            return Some(Err(Error::new(offset_in(self.pool.file, input), ErrorKind::ExtraBytes)));
        };
        Some(match StackMapFrame::parse(input) {
            Ok((rest, frame)) => {
                self.rest = rest;
                self.count = count;
                Ok(frame)
            }
            Err(failure) => Err(parse::locate(self.pool.file, failure)),
        })
    }
}

impl<'a> StackMapFrame<'a> {
    #[inline]
    pub(crate) fn parse(start: &'a [u8]) -> Parsed<'a, Self> {
        let (input, frame_type) = u1("a frame's type")(start)?;
        let (input, offset_delta) = match frame_type {
            0..=127 => (input, u16::from(frame_type % 64)),
            128..=246 => return invalid(start, "a frame type that is not reserved"),
            247.. => u2("a frame's offset")(input)?,
        };
        let (input, change) = match frame_type {
            0..=63 | 251 => (input, FrameChange::Same),
            64..=247 => VerificationType::parse.map(FrameChange::SameWithStack).parse(input)?,
            248..=250 => (input, FrameChange::Chop(251 - frame_type)),
            252..=254 => {
                let (input, locals) = Table::parse_rows(input, u16::from(frame_type - 251))?;
                (input, FrameChange::Append(locals))
            }
            255 => {
                (Table::parse, Table::parse).map(|(locals, stack)| FrameChange::Full { locals, stack }).parse(input)?
            }
        };
        Ok((input, Self { frame_type, offset_delta, change }))
    }
}

impl<'a> Row<'a> for VerificationType {
    const SIZE: Option<usize> = None;
    const WHAT: &'static str = "a list of verification types";

    #[inline]
    fn parse(start: &'a [u8]) -> Parsed<'a, Self> {
        let (input, tag) = u1("a verification type")(start)?;
        match tag {
            0 => Ok((input, Self::Top)),
            1 => Ok((input, Self::Integer)),
            2 => Ok((input, Self::Float)),
            3 => Ok((input, Self::Double)),
            4 => Ok((input, Self::Long)),
            5 => Ok((input, Self::Null)),
            6 => Ok((input, Self::UninitializedThis)),
            7 => u2("a class's index").map(Self::Object).parse(input),
            8 => u2("the offset of a new instruction").map(Self::Uninitialized).parse(input),
            _ => invalid(start, "a verification type, from 0 to 8"),
        }
    }
}
