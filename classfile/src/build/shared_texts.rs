//! Refusing a class in which a replaced `Utf8` stood for several things, of which the user can have meant only one.

use hashbrown::HashMap;

use super::output::{Unwritable, Written};
use super::references::{Relinker, Role};
use super::{ClassBuilder, PoolBuilder};
use crate::Constant;

const OWN_MEMBER: &str = "the name of a member of this class";
const OTHER_MEMBER: &str = "the name of a member of another class";
const STRING: &str = "a string";

impl ClassBuilder<'_> {
    pub(super) fn check_replaced_texts(&mut self) -> Written {
        if self.pool.replaced_texts.is_empty() {
            return Ok(());
        }
        let pool = std::mem::replace(&mut self.pool, PoolBuilder::new());
        let mut meanings = meanings_in_pool(&pool, self.this_class);
        let mut note = |index, role| {
            meanings.extend(meaning_of(role).map(|meaning| (index, meaning)));
            index
        };
        Relinker::new(&pool, &mut note).class(self)?;
        self.pool = pool;

        let mut first_meanings: HashMap<u16, Option<&str>> =
            self.pool.replaced_texts.iter().map(|&index| (index, None)).collect();
        for (index, meaning) in meanings {
            if let Some(first) = first_meanings.get_mut(&index).map(|first| *first.get_or_insert(meaning))
                && first != meaning
            {
                let advice = "rename with a Remapper, or replace the constant that refers to it";
                return Err(Unwritable(format!("the replaced text #{index} is both {first} and {meaning}; {advice}")));
            }
        }
        Ok(())
    }
}

fn meaning_of(role: Role) -> Option<&'static str> {
    match role {
        Role::AttributeName => Some("the name of an attribute"),
        Role::Literal => Some(STRING),
        Role::Descriptor | Role::Signature => Some("a type"),
        Role::FieldName { .. } | Role::MethodName { .. } => Some(OWN_MEMBER),
        Role::Element { .. } | Role::EnumConstant { .. } => Some(OTHER_MEMBER),
        _ => None,
    }
}

fn meanings_in_pool(pool: &PoolBuilder, this_class: u16) -> Vec<(u16, &'static str)> {
    let mut meanings = Vec::new();
    for constant in (1..pool.count()).filter_map(|index| pool.get(index)) {
        match constant {
            Constant::String { text } => meanings.push((text, STRING)),
            Constant::Class { name: index } | Constant::MethodType { descriptor: index } => {
                meanings.push((index, "a type"))
            }
            Constant::NameAndType { descriptor, .. } => meanings.push((descriptor, "a type")),
            Constant::Fieldref { class, name_and_type }
            | Constant::Methodref { class, name_and_type }
            | Constant::InterfaceMethodref { class, name_and_type } => {
                if let Some(Constant::NameAndType { name, .. }) = pool.get(name_and_type) {
                    let is_own = pool.class_name(class) == pool.class_name(this_class);
                    meanings.push((name, if is_own { OWN_MEMBER } else { OTHER_MEMBER }));
                }
            }
            _ => {}
        }
    }
    meanings
}
