//! The nom parsers that all others are made of. Each is told what it reads, so its failure can say.
//!
//! Invariant: every input is a slice of one class file, so a failure's address gives its offset.

use nom::Parser;

use crate::{Error, ErrorKind, Result};

/// A failure that does not know its offset yet. Public only because sealed traits name it.
#[derive(Debug)]
pub struct Failure(Box<(usize, ErrorKind)>);

pub type Parsed<'a, T> = nom::IResult<&'a [u8], T, Failure>;

impl nom::error::ParseError<&[u8]> for Failure {
    fn from_error_kind(input: &[u8], _: nom::error::ErrorKind) -> Self {
        Self(Box::new((input.as_ptr().addr(), ErrorKind::Invalid("well-formed data"))))
    }

    fn append(_: &[u8], _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

#[cold]
pub fn failure(at: &[u8], kind: ErrorKind) -> nom::Err<Failure> {
    nom::Err::Error(Failure(Box::new((at.as_ptr().addr(), kind))))
}

#[inline]
pub fn invalid<'a, T>(at: &[u8], expected: &'static str) -> Parsed<'a, T> {
    Err(failure(at, ErrorKind::Invalid(expected)))
}

/// Where `part`, a slice of `whole`, starts.
#[inline]
pub fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr())
}

#[cold]
pub fn locate(whole: &[u8], failure: nom::Err<Failure>) -> Error {
    match failure {
        nom::Err::Error(Failure(at)) | nom::Err::Failure(Failure(at)) => {
            Error::new(at.0.wrapping_sub(whole.as_ptr().addr()), at.1)
        }
        nom::Err::Incomplete(_) => Error::new(whole.len(), ErrorKind::Truncated("more data")),
    }
}

/// Ends a parse of part of `whole` that must have used up its input.
#[inline]
pub fn finish<T>(whole: &[u8], parsed: Parsed<'_, T>) -> Result<T> {
    match parsed {
        Ok(([], value)) => Ok(value),
        Ok((rest, _)) => Err(Error::new(offset_in(whole, rest), ErrorKind::ExtraBytes)),
        Err(failure) => Err(locate(whole, failure)),
    }
}

macro_rules! numbers {
    ($($name:ident: $type:ty),*) => {$(
        #[inline(always)]
        pub fn $name<'a>(what: &'static str) -> impl Fn(&'a [u8]) -> Parsed<'a, $type> + Copy {
            #[inline(always)]
            move |input| match input.split_first_chunk() {
                Some((bytes, rest)) => Ok((rest, <$type>::from_be_bytes(*bytes))),
                None => Err(failure(input, ErrorKind::Truncated(what))),
            }
        }
    )*};
}
numbers!(u1: u8, u2: u16, u4: u32, u8: u64, s1: i8, s2: i16, s4: i32);

#[inline(always)]
pub fn bytes<'a>(length: usize, what: &'static str) -> impl Fn(&'a [u8]) -> Parsed<'a, &'a [u8]> {
    #[inline(always)]
    move |input| match input.split_at_checked(length) {
        Some((taken, rest)) => Ok((rest, taken)),
        None => Err(failure(input, ErrorKind::Truncated(what))),
    }
}

/// A two-byte count and that many items. Room is reserved only for as many as the input could hold.
#[inline]
pub fn counted<'a, T>(
    what: &'static str,
    mut item: impl Parser<&'a [u8], Output = T, Error = Failure>,
) -> impl FnMut(&'a [u8]) -> Parsed<'a, Vec<T>> {
    move |input| {
        let (mut input, count) = u2(what)(input)?;
        let mut items = Vec::with_capacity(usize::from(count).min(input.len() / size_of::<T>().max(1)));
        for _ in 0..count {
            let (rest, value) = item.parse(input)?;
            items.push(value);
            input = rest;
        }
        Ok((input, items))
    }
}
