//! The format checks of a method's body (JVMS §4.7.3) and of its tables for debuggers.

use hashbrown::HashSet;

use super::Checker;
use super::attributes::Place;
use crate::attribute::{Code, Contents, LocalVariable};
use crate::pool::tag;
use crate::{Result, release};

/// What makes two rows describe the same variable.
fn key(variable: &LocalVariable) -> (u32, u32, u16, u16) {
    (variable.start, variable.length, variable.name, variable.slot)
}

impl Checker<'_> {
    pub(super) fn code(&mut self, code: &Code<'_>) -> Result<()> {
        let length = code.bytecode.as_bytes().len() as u32;
        require!(self, (1..=0xFFFF).contains(&length), "Invalid method Code length {length}");
        for row in code.handlers() {
            require!(self, row.start < row.end && row.end <= length, "Illegal exception table range");
            require!(self, row.handler < length, "Illegal exception table handler");
            let is_class = self.is_absent_or(row.catch_type, tag::CLASS);
            require!(self, is_class, "Catch type in exception table has bad constant type");
        }

        let mut variables = Vec::new();
        let mut generic = Vec::new();
        self.attributes(code.attributes(), Place::CODE, |checker, contents| {
            match contents {
                Contents::LineNumberTable(mut rows) => {
                    require!(checker, rows.all(|row| row.start < length), "Invalid pc in LineNumberTable");
                }
                Contents::LocalVariableTable(rows) => {
                    for row in rows.clone() {
                        checker.variable(code, &row, false)?;
                    }
                    variables.extend(rows);
                }
                Contents::LocalVariableTypeTable(rows) => {
                    for row in rows.clone() {
                        checker.variable(code, &row, true)?;
                    }
                    generic.extend(rows);
                }
                _ => {}
            }
            Ok(())
        })?;
        if self.major >= release::JAVA_5 && !variables.is_empty() {
            self.distinct_variables(variables, &generic)?;
        }
        Ok(())
    }

    fn variable(&mut self, code: &Code<'_>, row: &LocalVariable, is_generic: bool) -> Result<()> {
        let table = if is_generic { "LocalVariableTypeTable" } else { "LocalVariableTable" };
        let LocalVariable { start, length, name, descriptor, slot } = *row;
        let code_length = code.bytecode.as_bytes().len() as u32;
        require!(self, start < code_length, "Invalid pc {start} in {table}");
        require!(self, start + length <= code_length, "Invalid length {length} in {table}");
        require!(self, self.is(name, tag::UTF8), "Name index {name} in {table} has bad constant type");
        require!(self, self.is(descriptor, tag::UTF8), "Signature index {descriptor} in {table} has bad constant type");
        if is_generic {
            self.legal_field_name(name)?;
        } else {
            self.legal_field(name, descriptor)?;
        }
        let is_wide = !is_generic && matches!(self.pool.utf8(descriptor)?.as_bytes(), b"J" | b"D");
        require!(self, slot.saturating_add(is_wide.into()) < code.max_locals, "Invalid index {slot} in {table}");
        Ok(())
    }

    fn distinct_variables(&self, mut variables: Vec<LocalVariable>, generic: &[LocalVariable]) -> Result<()> {
        let name = |row: &LocalVariable| self.pool.utf8(row.name);
        variables.sort_unstable_by_key(key);
        for [row, next] in variables.array_windows() {
            require!(self, key(row) != key(next), "Duplicated LocalVariableTable attribute entry '{}'", name(row)?);
        }
        let mut seen = HashSet::new();
        for row in generic {
            let is_declared = variables.binary_search_by_key(&key(row), key).is_ok();
            require!(self, is_declared, "LVTT entry for '{}' does not match any LVT entry", name(row)?);
            require!(self, seen.insert(key(row)), "Duplicated LocalVariableTypeTable attribute entry '{}'", name(row)?);
        }
        Ok(())
    }
}
