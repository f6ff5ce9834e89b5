//! A module's declaration: in Java's syntax, and as the tables that a verbose listing shows.

use super::{Printer, flags};
use crate::Table;
use crate::attribute::{Module, PackageAccess};

const OPEN: flags::Words = &[(0x0020, "open")];
const REQUIRES_MODIFIERS: flags::Words = &[(0x0040, "static"), (0x0020, "transitive")];

impl<'a> Printer<'a> {
    pub(super) fn module_name(&mut self, module: &Module<'a>) {
        let name = self.constants.dotted(self.constants.pool.module_name(module.name));
        put!(self, "{}module {name}", flags::each(module.flags, OPEN, "", " "));
        if module.version != 0 {
            put!(self, "@{}", self.constants.utf8(module.version));
        }
    }

    pub(super) fn directives(&mut self, module: &Module<'a>) {
        let constants = self.constants;
        let module_name = |index| constants.raw(constants.pool.module_name(index)).into_owned();
        for row in module.requires.clone() {
            let modifiers = flags::each(row.flags, REQUIRES_MODIFIERS, "", " ");
            put!(self, "requires {modifiers}{};\n", module_name(row.module));
        }
        for (keyword, rows) in [("exports", &module.exports), ("opens", &module.opens)] {
            for row in rows.clone() {
                put!(self, "{keyword} {}", constants.dotted(constants.pool.package_name(row.package)));
                self.end_directive("to", row.to, module_name);
            }
        }
        for service in module.uses.clone() {
            put!(self, "uses {};\n", constants.class(service));
        }
        for row in module.provides.clone() {
            put!(self, "provides  {}", constants.class(row.service));
            self.end_directive("with", row.with, |index| constants.class(index));
        }
    }

    fn end_directive(&mut self, keyword: &str, list: Table<'a, u16>, name: impl Fn(u16) -> String) {
        if !list.is_empty() {
            put!(self, " {keyword}\n");
            self.indented(|p| p.joined(list, ",\n", |p, index| put!(p, "{}", name(index))));
        }
        put!(self, ";\n");
    }

    pub(super) fn module(&mut self, module: &Module<'a>) {
        self.flagged(module.name, module.flags, flags::MODULE, "");
        self.reference(module.version);
        self.counted("requires", module.requires.clone(), |p, row| {
            p.flagged(row.module, row.flags, flags::REQUIRES, "");
            p.reference(row.version);
        });
        self.counted("exports", module.exports.clone(), Self::package_access);
        self.counted("opens", module.opens.clone(), Self::package_access);
        self.counted("uses", module.uses.clone(), Self::reference);
        self.counted("provides", module.provides.clone(), |p, row| {
            put!(p, "#{}", row.service);
            comment!(p, "{} with ... {}", p.constants.value(row.service), row.with.len());
            p.continued("with", row.with);
        });
    }

    fn counted<T>(&mut self, name: &str, rows: impl ExactSizeIterator<Item = T>, row: impl FnMut(&mut Self, T)) {
        put!(self, "{}", rows.len());
        comment!(self, "{name}");
        self.rows(rows, row);
    }

    fn flagged(&mut self, index: u16, bits: u16, words: flags::Words, suffix: &str) {
        put!(self, "#{index},{bits:x}");
        comment!(self, "{}{}{suffix}", self.constants.value(index), flags::each(bits, words, " ", ""));
    }

    fn package_access(&mut self, row: PackageAccess<'a>) {
        let suffix = if row.to.is_empty() { String::new() } else { format!(" to ... {}", row.to.len()) };
        self.flagged(row.package, row.flags, flags::PACKAGE, &suffix);
        self.continued("to", row.to);
    }

    fn continued(&mut self, keyword: &str, list: Table<'a, u16>) {
        self.rows(list, |p, index| {
            put!(p, "#{index}");
            comment!(p, "... {keyword} {}", p.constants.value(index));
        });
    }
}
