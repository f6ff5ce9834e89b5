//! A module's declaration (JVMS §4.7.25).

use nom::Parser;

use crate::Table;
use crate::parse::{Parsed, u2};
use crate::table::{Row, rows};

/// What `module-info.java` declares.
#[derive(Clone, Debug)]
pub struct Module<'a> {
    /// Its `Module` constant.
    pub name: u16,
    /// 0x0020 for open, 0x1000 for synthetic, 0x8000 for mandated.
    pub flags: u16,
    /// The `Utf8` with its version, or 0.
    pub version: u16,
    /// The modules it depends on.
    pub requires: Table<'a, Requires>,
    /// The packages it exports.
    pub exports: Table<'a, PackageAccess<'a>>,
    /// The packages it opens to reflection.
    pub opens: Table<'a, PackageAccess<'a>>,
    /// The `Class` constants of the services it uses.
    pub uses: Table<'a, u16>,
    /// The services it implements.
    pub provides: Table<'a, Provides<'a>>,
}

rows! {
    /// A dependence on another module.
    Requires in "a table of required modules" {
        /// Its `Module` constant.
        module: u16,
        /// 0x0020 for transitive, 0x0040 for static, 0x1000 for synthetic, 0x8000 for mandated.
        flags: u16,
        /// The `Utf8` with the version it was compiled against, or 0.
        version: u16,
    }
}

/// A package that is exported or opened.
#[derive(Clone, Debug)]
pub struct PackageAccess<'a> {
    /// Its `Package` constant.
    pub package: u16,
    /// 0x1000 for synthetic, 0x8000 for mandated.
    pub flags: u16,
    /// The `Module` constants of those that get access. If there are none, all do.
    pub to: Table<'a, u16>,
}

/// A service that a module implements.
#[derive(Clone, Debug)]
pub struct Provides<'a> {
    /// The service's `Class` constant.
    pub service: u16,
    /// The `Class` constants of its implementations.
    pub with: Table<'a, u16>,
}

impl<'a> Module<'a> {
    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Box<Self>> {
        let header = (u2("the module's name"), u2("the module's flags"), u2("the module's version"));
        (header, Table::parse, Table::parse, Table::parse, Table::parse, Table::parse)
            .map(|((name, flags, version), requires, exports, opens, uses, provides)| {
                Box::new(Self { name, flags, version, requires, exports, opens, uses, provides })
            })
            .parse(input)
    }
}

impl<'a> Row<'a> for PackageAccess<'a> {
    const SIZE: Option<usize> = None;
    const WHAT: &'static str = "a table of packages";

    fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        (u2("a package"), u2("a package's flags"), Table::parse)
            .map(|(package, flags, to)| Self { package, flags, to })
            .parse(input)
    }
}

impl<'a> Row<'a> for Provides<'a> {
    const SIZE: Option<usize> = None;
    const WHAT: &'static str = "a table of services";

    fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        (u2("a service"), Table::parse).map(|(service, with)| Self { service, with }).parse(input)
    }
}
