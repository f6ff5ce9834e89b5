//! Copying a member from another class, with all the constants that it uses.

use super::member::Draft;
use super::output::{Unwritable, Written};
use super::references::{Relinker, Role, parts};
use super::{ClassBuilder, FieldBuilder, MemberBuilder, MethodBuilder, PoolBuilder};
use crate::bytecode::{Instruction, Opcode};
use crate::{ClassFile, Member};

/// Dynamic constants may be arguments of one another.
const MAX_DEPTH: u32 = 256;

struct Importer<'i> {
    from: &'i PoolBuilder,
    /// By their old indices: the new ones, or 0.
    imported: Vec<u16>,
}

impl<'i> Importer<'i> {
    fn new(from: &'i PoolBuilder) -> Self {
        Self { from, imported: vec![0; from.count().into()] }
    }

    fn import(&mut self, index: u16, to: &mut PoolBuilder) -> u16 {
        self.try_import(index, to, 0).unwrap_or_else(|| {
            to.fail(format_args!("constant #{index} of a copied member is missing, or nests over {MAX_DEPTH} deep"));
            0
        })
    }

    fn try_import(&mut self, index: u16, to: &mut PoolBuilder, depth: u32) -> Option<u16> {
        let mut constant = self.from.get(index).filter(|_| depth < MAX_DEPTH)?;
        if self.imported[usize::from(index)] == 0 {
            let (indices, bootstrap) = parts(&mut constant);
            for part in indices {
                *part = self.try_import(*part, to, depth + 1)?;
            }
            if let Some(position) = bootstrap {
                let row = self.from.bootstraps.get(usize::from(*position))?;
                let row: Vec<u16> =
                    row.iter().map(|&part| self.try_import(part, to, depth + 1)).collect::<Option<_>>()?;
                *position = to.bootstrap_method(row[0], &row[1..]);
            }
            self.imported[usize::from(index)] = to.add(constant);
        }
        Some(self.imported[usize::from(index)])
    }

    /// The operands of `ldc` are left as they are, since the new ones may need another instruction.
    fn member<Flags: Copy + Into<u16>>(
        &mut self,
        member: Option<Member<'_, Flags>>,
        to: &mut PoolBuilder,
    ) -> Written<Draft<'static>> {
        let member = member.ok_or_else(|| Unwritable("the member to be copied is not there".into()))?;
        let mut draft = Draft::new(member.flags().into(), member.name_index(), member.descriptor_index());
        draft.attributes.0.extend(member.attributes().map(|it| (it.name_index(), it.bytes().to_vec().into())));
        let from = self.from;
        let mut change = |index, role| if role == Role::NarrowConstant { index } else { self.import(index, to) };
        let mut relinker = Relinker::new(from, &mut change);
        relinker.member(&mut draft, Role::Text)?;
        match relinker.unknown {
            Some(name) => Err(Unwritable(format!(
                "a member cannot be copied with the attribute {name}, which may refer to its pool"
            ))),
            None => Ok(draft),
        }
    }
}

impl<'a> ClassBuilder<'a> {
    /// Adds a copy of the field at a position in another class.
    pub fn copy_field(&mut self, from: &ClassFile<'_>, position: usize) -> FieldBuilder<'_, 'a> {
        let draft = Importer::new(&PoolBuilder::copy(from)).member(from.field(position), &mut self.pool);
        let draft = self.or_blank(draft);
        MemberBuilder::new(&mut self.pool, self.fields.push_mut(draft), self.this_class)
    }

    /// Adds a copy of the method at a position in another class.
    ///
    /// It still refers to that class's fields and methods, its lambdas among them. To make those this class's, first
    /// [rename](super::Renames::rename_class) the other class to this one.
    pub fn copy_method(&mut self, from: &ClassFile<'_>, position: usize) -> MethodBuilder<'_, 'a> {
        let from_pool = PoolBuilder::copy(from);
        let mut importer = Importer::new(&from_pool);
        let draft = importer.member(from.method(position), &mut self.pool);
        let draft = self.or_blank(draft);
        let mut method = MethodBuilder::new(&mut self.pool, self.methods.push_mut(draft), self.this_class);
        method.rewrite_code(|code, instruction| {
            match (instruction, code.original) {
                (Instruction::LoadConstant(index), Some((_, bytes))) if bytes[0] == Opcode::Ldc as u8 => {
                    let index = importer.import(index, code.pool);
                    code.emit(Instruction::LoadConstant(index))
                }
                _ => code.emit(instruction),
            };
        });
        method
    }

    fn or_blank(&mut self, draft: Written<Draft<'static>>) -> Draft<'static> {
        draft.unwrap_or_else(|mistake| {
            self.pool.fail(mistake.0);
            Draft::new(0, 0, 0)
        })
    }
}
