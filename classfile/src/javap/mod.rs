//! Lists a class line for line as JDK 17's `javap` does.
//!
//! ```no_run
//! use classfile::{ClassFile, javap};
//!
//! let bytes = std::fs::read("Hello.class")?;
//! let mut options = javap::Options::default();
//! options.code = true;
//! if let Some(fault) = javap::write(&ClassFile::parse(&bytes)?, options, &mut std::io::stdout())? {
//!     eprintln!("the class is damaged {fault}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The lines about the file itself (its place, date and checksum) are left to the caller.

/// Prints formatted text through a [`Printer`].
macro_rules! put {
    ($printer:expr, $($format:tt)*) => { $printer.out.print(format_args!($($format)*)) };
}

/// Ends the line with formatted text in the column of comments.
macro_rules! comment {
    ($printer:expr, $($format:tt)*) => { $printer.out.comment(format_args!($($format)*)) };
}

mod annotations;
mod attributes;
mod code;
mod constants;
pub(crate) mod decimal;
mod declarations;
pub(crate) mod flags;
mod modules;
mod output;
mod signature;
mod vendor;

use std::cell::OnceCell;
use std::io;

use crate::{ClassFile, Error};
pub(crate) use annotations::target_name;
pub(crate) use code::frame_name;
use constants::Constants;
pub(crate) use constants::{handle_name, kind_name};
use output::Output;

/// What a listing shows. The default is what `javap` shows without options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The least accessible members to show.
    pub access: Access,
    /// `-c`: the instructions and exception tables.
    pub code: bool,
    /// `-l`: the tables of line numbers and local variables.
    pub lines: bool,
    /// `-s`: each member's descriptor.
    pub descriptors: bool,
    /// `-constants`: the values of constant fields.
    pub constants: bool,
    /// `-v`: the constant pool, flags, descriptors and every attribute.
    pub verbose: bool,
    /// `-sysinfo`: indents the first line to go under the caller's lines about the file, as `verbose` does.
    pub file_header: bool,
    /// Escapes the control characters that `javap` prints raw, so that a name cannot drive a terminal.
    pub escape_controls: bool,
}

/// How accessible a member is, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// `-public`
    Public,
    /// `-protected`
    Protected,
    /// `-package`
    #[default]
    Package,
    /// `-private` or `-p`
    Private,
}

/// Writes the listing of `class` to `out`, a line at a time.
///
/// A damaged part does not end the listing: it shows as `???` or as bytes, and the first such fault is returned.
pub fn write(class: &ClassFile<'_>, options: Options, out: &mut dyn io::Write) -> io::Result<Option<Error>> {
    let fault = OnceCell::new();
    let out = Output::new(out, options.escape_controls);
    let mut printer = Printer { class, constants: Constants::new(class, &fault), options, out };
    printer.class();
    printer.out.finish()?;
    Ok(fault.into_inner())
}

/// The state of one listing. Each file of this module adds the methods for one part of a class.
struct Printer<'a> {
    class: &'a ClassFile<'a>,
    constants: Constants<'a>,
    options: Options,
    out: Output<'a>,
}

impl Printer<'_> {
    fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.out.depth += 1;
        print(self);
        self.out.depth -= 1;
    }

    /// Prints each item one level deeper.
    fn rows<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        self.indented(|printer| {
            for item in items {
                print(printer, item);
            }
        });
    }

    /// Prints each item, with `separator` between them.
    fn joined<T>(&mut self, items: impl IntoIterator<Item = T>, separator: &str, mut print: impl FnMut(&mut Self, T)) {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                put!(self, "{separator}");
            }
            print(self, item);
        }
    }

    /// Whether the options ask for a member or inner class with these access flags.
    fn shows(&self, flags: u16) -> bool {
        use crate::ClassFlags as Flags;
        let flags = Flags::from(flags);
        let access = match () {
            () if flags.contains(Flags::PRIVATE) => Access::Private,
            () if flags.contains(Flags::PROTECTED) => Access::Protected,
            () if flags.contains(Flags::PUBLIC) => Access::Public,
            () => Access::Package,
        };
        access <= self.options.access
    }
}
