//! Feeding existing code to a [`CodeBuilder`], with a label for each of its offsets.

use super::code::Variable;
use super::{CodeBuilder, Label};
use crate::Result;
use crate::attribute::{Code, Contents};
use crate::bytecode::Instruction;

impl CodeBuilder<'_> {
    /// Runs on a builder that is still empty.
    pub(super) fn rewrite(
        &mut self,
        original: &Code<'_>,
        mut transform: impl FnMut(&mut CodeBuilder<'_>, Instruction<'_>),
    ) -> Result<()> {
        let length = original.bytecode.as_bytes().len() as u32;
        self.original_offsets = length;
        self.labels.resize(length as usize + 1, None);
        for next in original.bytecode.instructions() {
            let (pc, instruction) = next?;
            self.bind(Label(pc));
            transform(self, instruction);
        }
        self.bind(Label(length));

        // A debugger's table may point into the middle of an instruction, or past the end.
        let labels = self.labels.clone();
        let near = |pc: u32| Label((0..=pc.min(length)).rev().find(|&pc| labels[pc as usize].is_some()).unwrap_or(0));
        let exact = |pc: u32| Label(if pc <= length { pc } else { u32::MAX });
        for row in original.handlers() {
            self.handlers.push((exact(row.start)..exact(row.end), exact(row.handler), row.catch_type));
        }
        self.lines.extend(original.line_numbers()?.into_iter().map(|row| (near(row.start), row.line)));
        for attribute in original.attributes() {
            let (rows, is_generic) = match attribute.decode() {
                Ok(Contents::LocalVariableTable(rows)) => (rows, false),
                Ok(Contents::LocalVariableTypeTable(rows)) => (rows, true),
                _ => continue,
            };
            self.variables.extend(rows.map(|row| Variable {
                range: near(row.start)..near(row.start + row.length),
                name: row.name,
                descriptor: row.descriptor,
                slot: row.slot,
                is_generic,
            }));
        }
        Ok(())
    }
}
