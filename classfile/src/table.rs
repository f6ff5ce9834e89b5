//! Counted lists that stay in the class file's bytes and are decoded as they are iterated.

use std::fmt;
use std::marker::PhantomData;

use crate::parse::{Parsed, bytes, u2};

/// What a [`Table`] can hold. It cannot be named outside this crate, which seals it.
pub trait Row<'a>: Sized {
    /// The size of every row in bytes, if they all have the same.
    const SIZE: Option<usize>;
    /// What the table is called in errors.
    const WHAT: &'static str;

    fn parse(input: &'a [u8]) -> Parsed<'a, Self>;
}

/// An iterator over a list in the class file. Its bounds are already checked, so it cannot fail.
pub struct Table<'a, T> {
    bytes: &'a [u8],
    count: u16,
    row: PhantomData<fn() -> T>,
}

impl<'a, T: Row<'a>> Table<'a, T> {
    /// A two-byte count, then the rows.
    #[inline]
    pub(crate) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, count) = u2(T::WHAT)(input)?;
        Self::parse_rows(input, count)
    }

    #[inline]
    pub(crate) fn parse_rows(input: &'a [u8], count: u16) -> Parsed<'a, Self> {
        let length = match T::SIZE {
            Some(size) => size * usize::from(count),
            None => input.len() - (0..count).try_fold(input, |rest, _| T::parse(rest).map(|(rest, _)| rest))?.len(),
        };
        let (rest, bytes) = bytes(length, T::WHAT)(input)?;
        Ok((rest, Self { bytes, count, row: PhantomData }))
    }

    /// Where the next row is in `file`.
    pub(crate) fn offset_in(&self, file: &[u8]) -> usize {
        crate::parse::offset_in(file, self.bytes)
    }

    /// Whether no rows are left.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl<'a, T: Row<'a>> Iterator for Table<'a, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.count = self.count.checked_sub(1)?;
        let (rest, row) = T::parse(self.bytes).ok()?;
        self.bytes = rest;
        Some(row)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count.into(), Some(self.count.into()))
    }
}

impl<'a, T: Row<'a>> ExactSizeIterator for Table<'a, T> {}

impl<T> Clone for Table<'_, T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Self { bytes: &[], count: 0, row: PhantomData }
    }
}

impl<'a, T: Row<'a> + fmt::Debug> fmt::Debug for Table<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl<'a> Row<'a> for u16 {
    const SIZE: Option<usize> = Some(2);
    const WHAT: &'static str = "a list of constant pool indices";

    #[inline]
    fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        u2("a constant pool index")(input)
    }
}

/// Declares rows whose every field takes two bytes in the file.
macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident in $what:literal { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl<'a> $crate::table::Row<'a> for $name {
            const SIZE: Option<usize> = Some(2 * [$(stringify!($field)),*].len());
            const WHAT: &'static str = $what;

            #[inline]
            fn parse(input: &'a [u8]) -> $crate::parse::Parsed<'a, Self> {
                $(let (input, $field) = $crate::parse::u2($what)(input)?;)*
                Ok((input, Self { $($field: $field.into(),)* }))
            }
        }
    )*};
}
pub(crate) use rows;
