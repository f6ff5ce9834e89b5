//! Shows each byte of a class file beside its meaning, up to the first fault if there is one.
//!
//! ```
//! let mut dump = Vec::new();
//! let fault = classfile::hexdump::write(&[0xCA, 0xFE, 0xBA, 0xBE, 0, 0, 0], &mut dump)?;
//! assert_eq!(fault.unwrap().offset(), 6);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Text from the file is escaped, so the dump is safe to show on a terminal.

mod code;
mod constants;
mod layout;
mod rows;

use std::io;

use crate::class::MAGIC;
use crate::javap::flags;
use crate::{ClassFile, Constant, Error, ErrorKind};
use layout::Item;

/// How deep annotation values may nest, as for the reader. Showing them recurses.
const MAX_NESTING: u32 = 128;

/// Writes the dump of `file` to `out`, and gives the fault at which it ended, if any.
///
/// A fault is a byte that does not fit the format, or else the first thing that
/// [`ClassFile::check_format`] refuses.
pub fn write(file: &[u8], out: &mut dyn io::Write) -> io::Result<Option<Error>> {
    let run = |broken_rule, out: &mut dyn io::Write| {
        let constants = Vec::new();
        match (Dump { file, at: 0, end: file.len(), depth: 0, nesting: 0, constants, broken_rule, out }).class() {
            Ok(()) => Ok(None),
            Err(Stop::Fault(error)) => Ok(Some(error)),
            Err(Stop::Io(error)) => Err(error),
        }
    };
    let mut broken_rule = ClassFile::parse(file).and_then(|class| class.check_format()).err();
    // The walk points at the very byte, where the format checks know only the item it is in.
    if broken_rule.is_some() && run(None, &mut io::sink())?.is_some() {
        broken_rule = None;
    }
    run(broken_rule, out)
}

/// A walk through a file. Everything before `at` has been shown.
struct Dump<'a, 'out> {
    file: &'a [u8],
    at: usize,
    /// The end of the innermost attribute, or of the file.
    end: usize,
    depth: usize,
    /// How many annotation values the walk is inside.
    nesting: u32,
    /// The constants by index, as far as they can be read.
    constants: Vec<Option<Constant<'a>>>,
    /// A fault to stop at, although the bytes there fit the format.
    broken_rule: Option<Error>,
    out: &'out mut dyn io::Write,
}

enum Stop {
    Fault(Error),
    Io(io::Error),
}

type Walk<T = ()> = Result<T, Stop>;

impl<'a> Dump<'a, '_> {
    fn class(&mut self) -> Walk {
        let magic = self.peek(4, "the magic number")?;
        if magic != MAGIC {
            return Err(self.fault(4, "magic", ErrorKind::Magic(magic)));
        }
        self.row(4, format_args!("magic: 0xCAFEBABE"))?;
        self.number(2, "minor_version")?;
        let major = self.peek(2, "major_version")?;
        let release = match major {
            45..=48 => format!(" (Java 1.{})", major - 44),
            49.. => format!(" (Java {})", major - 44),
            _ => String::new(),
        };
        self.row(2, format_args!("major_version: {major}{release}"))?;
        self.constant_pool()?;
        self.items(layout::CLASS)?;
        self.finish()?;
        match self.broken_rule.take() {
            Some(error) => Err(self.point(0, 0, error)),
            None => Ok(()),
        }
    }

    /// The bytes that are left of the innermost attribute, or of the file.
    fn rest(&self) -> &'a [u8] {
        &self.file[self.at..self.end]
    }

    fn finish(&mut self) -> Walk {
        match self.rest() {
            [] => Ok(()),
            extra => Err(self.fault(extra.len(), "left over", ErrorKind::ExtraBytes)),
        }
    }

    /// Stops unless there are `length` more bytes.
    fn need(&mut self, length: usize, what: &'static str) -> Walk<&'a [u8]> {
        self.rest().get(..length).ok_or_else(|| self.fault(self.rest().len(), "cut short", ErrorKind::Truncated(what)))
    }

    /// The next number, which is yet to be shown.
    fn peek(&mut self, width: usize, what: &'static str) -> Walk<u32> {
        self.need(width, what).map(big_endian)
    }

    fn number(&mut self, width: usize, name: &'static str) -> Walk<u32> {
        let value = self.peek(width, name)?;
        self.row(width, format_args!("{name}: {value}")).map(|()| value)
    }

    fn indented(&mut self, walk: impl FnOnce(&mut Self) -> Walk) -> Walk {
        self.depth += 1;
        walk(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Walks the next `length` bytes, which must all be used, or as many of them as there are.
    fn within(&mut self, length: u32, what: &'static str, walk: impl FnOnce(&mut Self) -> Walk) -> Walk {
        let outer_end = self.end;
        let stated_end = self.at.saturating_add(length as usize);
        self.end = stated_end.min(outer_end);
        walk(self)?;
        if stated_end > outer_end {
            return Err(self.fault(self.rest().len(), "cut short", ErrorKind::Truncated(what)));
        }
        self.finish()?;
        self.end = outer_end;
        Ok(())
    }

    fn items(&mut self, items: &[Item]) -> Walk {
        items.iter().try_for_each(|item| self.item(item))
    }

    fn item(&mut self, item: &Item) -> Walk {
        match *item {
            Item::Field(field) => {
                let value = self.peek(field.width(), field.name())?;
                match self.describe(field, value) {
                    Ok(meaning) => self.row(field.width(), format_args!("{meaning}")),
                    Err(kind) => Err(self.fault(field.width(), field.name(), kind)),
                }
            }
            Item::Row(fields) => {
                let mut rest = self.rest();
                let meanings = fields.iter().map(|&field| {
                    let bytes = rest.split_off(..field.width())?;
                    self.describe(field, big_endian(bytes)).ok()
                });
                match meanings.collect::<Option<Vec<_>>>() {
                    Some(meanings) => self.row(self.rest().len() - rest.len(), format_args!("{}", meanings.join(", "))),
                    // One field to a line, to come to the one at fault.
                    None => fields.iter().try_for_each(|&field| self.item(&Item::Field(field))),
                }
            }
            Item::List(width, name, items) => {
                let count = self.number(width, name)?;
                self.indented(|dump| (0..count).try_for_each(|_| dump.items(items)))
            }
            Item::Under(items) => self.indented(|dump| dump.items(items)),
            Item::Attributes(known) => {
                let count = self.number(2, "attributes_count")?;
                self.indented(|dump| (0..count).try_for_each(|_| dump.attribute(known)))
            }
            Item::Special(walk) => walk(self),
        }
    }

    fn describe(&self, field: layout::Field, value: u32) -> Result<String, ErrorKind> {
        use layout::Field::*;
        let name = field.name();
        let short = value as u16;
        Ok(match field {
            Number(..) => format!("{name}: {value}"),
            Flags(_, words) => format!("{name}: {value:#06x} {}", flags::list(short, words)).trim_end().to_owned(),
            OptionalIndex(..) if value == 0 => format!("{name}: none"),
            Index(_, kinds) | OptionalIndex(_, kinds) => format!("{name}: {}", self.reference(short, kinds)?),
        })
    }

    fn attribute(&mut self, known: layout::Known) -> Walk {
        let index = self.peek(2, "attribute_name")? as u16;
        self.item(&Item::Field(layout::Field::Index("attribute_name", "Utf8")))?;
        let layout = self.utf8(index).and_then(|name| known.iter().copied().flatten().find(|row| name == row.0));
        self.indented(|dump| {
            let length = dump.number(4, "attribute_length")?;
            dump.within(length, "the rest of the attribute", |dump| match layout {
                Some((_, items)) => dump.items(items),
                None => dump.text("info"),
            })
        })
    }

    fn element_value(&mut self) -> Walk {
        if self.nesting > MAX_NESTING {
            return Err(self.fault(1, "tag", ErrorKind::Invalid("annotation values nested at most 128 deep")));
        }
        self.nesting += 1;
        self.tagged("an element value's tag", layout::element_value)?;
        self.nesting -= 1;
        Ok(())
    }

    /// A byte that says which layout follows it.
    fn tagged(&mut self, what: &'static str, layout: fn(u8) -> Option<layout::Variant>) -> Walk {
        let tag = self.peek(1, what)? as u8;
        let Some((name, items)) = layout(tag) else { return Err(self.fault(1, "tag", ErrorKind::Invalid(what))) };
        self.row(1, format_args!("{name}"))?;
        self.indented(|dump| dump.items(items))
    }
}

fn big_endian(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u32::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::ClassBuilder;
    use crate::bytecode::Instruction;
    use crate::{MethodFlags, Version};

    /// A class whose last bytes are `ldc`, its index, `pop`, `return` and three empty counts.
    fn class() -> Vec<u8> {
        let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, "A");
        class.add_method(MethodFlags::STATIC, "run", "()V").set_code(|code| {
            code.string("\u{1b}[2J").emit(Instruction::Stack(crate::bytecode::StackOp::Pop));
            code.emit(Instruction::Return(None));
        });
        class.finish().unwrap()
    }

    fn dump(file: &[u8]) -> (String, Option<usize>) {
        let mut text = Vec::new();
        let fault = write(file, &mut text).unwrap();
        (String::from_utf8(text).unwrap(), fault.map(|error| error.offset()))
    }

    #[test]
    fn an_instruction_shows_its_constant_escaped() {
        let (text, fault) = dump(&class());
        assert!(text.starts_with("00000000  CA FE BA BE ") && fault.is_none());
        assert!(text.lines().any(|line| line.contains("0: ldc #") && line.ends_with(r#""\u{1b}[2J""#)), "{text}");
    }

    #[test]
    fn the_pointer_is_under_the_byte_at_fault() {
        let end = class().len();
        let name = class().iter().position(|&byte| byte == b'A').unwrap();
        for (place, byte, cause) in [
            (name - 3, 0x63, "a constant's tag, found 99"),
            (end - 9, 0xEE, "expected #238 to be a constant of kind Integer"),
            (end - 8, 0xFE, "expected an opcode"),
        ] {
            let mut file = class();
            file[place] = byte;
            let (text, fault) = dump(&file);
            let [.., shown, pointer] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
            assert_eq!(shown[pointer.find('^').unwrap()..][..2], format!("{byte:02X}"));
            assert!(pointer.contains(cause) && fault == Some(place), "{text}");
        }
    }

    #[test]
    fn a_broken_rule_ends_the_dump_though_the_bytes_fit() {
        let mut file = class();
        let descriptor = file.windows(3).position(|bytes| bytes == b"()V").unwrap();
        file[descriptor + 2] = b'Q';
        let (text, fault) = dump(&file);
        assert!(fault.is_some() && text.lines().last().unwrap().contains("()Q") && !text.contains("ldc"), "{text}");
    }

    #[test]
    fn every_cut_is_a_fault() {
        let file = class();
        for length in 0..file.len() {
            assert!(dump(&file[..length]).1.is_some_and(|offset| offset <= length));
        }
    }
}
