//! Writing numbers, counts and lists of attributes.

use std::borrow::Cow;

use nom::Parser;

use super::PoolBuilder;
use crate::attribute::{Attributes, name_and_bytes};
use crate::parse::{self, counted};

/// Why something cannot be written, in words.
#[derive(Clone, Debug)]
pub(super) struct Unwritable(pub String);

impl From<crate::Error> for Unwritable {
    fn from(error: crate::Error) -> Self {
        Self(error.to_string())
    }
}

pub(super) type Written<T = ()> = Result<T, Unwritable>;

pub(super) trait Output {
    fn shorts(&mut self, values: impl IntoIterator<Item = u16>);
    /// Writes the two-byte count of a list of `what`.
    fn count(&mut self, count: usize, what: &str) -> Written;
    /// Writes a count, and rows of two-byte numbers.
    fn table<const WIDTH: usize>(&mut self, rows: &[[u16; WIDTH]], what: &str) -> Written {
        self.count(rows.len(), what)?;
        self.shorts(rows.iter().flatten().copied());
        Ok(())
    }
}

impl Output for Vec<u8> {
    fn shorts(&mut self, values: impl IntoIterator<Item = u16>) {
        for value in values {
            self.extend_from_slice(&value.to_be_bytes());
        }
    }

    fn count(&mut self, count: usize, what: &str) -> Written {
        self.shorts([count.try_into().map_err(|_| Unwritable(format!("{count} {what} are more than 65535")))?]);
        Ok(())
    }
}

/// Attributes, each as the index of its name and its contents.
#[derive(Clone, Default)]
pub(super) struct AttributeList<'a>(pub Vec<(u16, Cow<'a, [u8]>)>);

impl<'a> AttributeList<'a> {
    pub fn copy(attributes: Attributes<'a>) -> Self {
        Self(attributes.map(|attribute| (attribute.name_index(), attribute.bytes().into())).collect())
    }

    /// Reads a count and that many attributes, which must be all of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Written<Self> {
        let attribute = name_and_bytes.map(|(name, contents)| (name, contents.into()));
        Ok(Self(parse::finish(bytes, counted("the number of attributes", attribute)(bytes))?))
    }

    pub fn position(&self, pool: &PoolBuilder, name: &str) -> Option<usize> {
        self.0.iter().position(|(index, _)| pool.text(*index) == name)
    }

    pub fn get(&self, pool: &PoolBuilder, name: &str) -> Option<&Cow<'a, [u8]>> {
        Some(&self.0[self.position(pool, name)?].1)
    }

    /// Adds an attribute in the place of the first that has its name, or else at the end.
    pub fn set(&mut self, pool: &mut PoolBuilder, name: &str, contents: Vec<u8>) {
        let first = self.position(pool, name);
        self.remove(pool, name);
        self.0.insert(first.unwrap_or(self.0.len()), (pool.utf8(name), contents.into()));
    }

    pub fn remove(&mut self, pool: &PoolBuilder, name: &str) {
        self.0.retain(|(index, _)| pool.text(*index) != name);
    }

    pub fn write(&self, out: &mut Vec<u8>) -> Written {
        out.count(self.0.len(), "attributes")?;
        for (name, contents) in &self.0 {
            write_attribute(out, *name, contents)?;
        }
        Ok(())
    }
}

pub(super) fn write_attribute(out: &mut Vec<u8>, name: u16, contents: &[u8]) -> Written {
    let length = u32::try_from(contents.len()).map_err(|_| Unwritable("an attribute is over 4 GiB".into()))?;
    out.shorts([name]);
    out.extend(length.to_be_bytes());
    out.extend_from_slice(contents);
    Ok(())
}
