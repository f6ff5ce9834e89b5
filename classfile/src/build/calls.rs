//! Finding out which new calls go to interfaces. A VM refuses a `Methodref` that names one, but only when the call runs.

use hashbrown::HashSet;

use super::ClassBuilder;
use super::output::{Unwritable, Written};
use crate::bytecode::InvokeKind;
use crate::verify::Hierarchy;
use crate::{ClassFlags, Constant, JavaStr, JavaString, MemberKind};

/// The public interfaces of JDK 17, 21 and 25 that have static methods, one on each line.
const JDK_INTERFACES: &str = include_str!("jdk_interfaces.txt");

impl ClassBuilder<'_> {
    pub(super) fn settle_calls(&mut self, hierarchy: &mut impl Hierarchy) -> Written {
        let calls = std::mem::take(&mut self.pool.calls);
        let evident = if calls.is_empty() { HashSet::new() } else { self.evident_interfaces() };
        for (index, kind) in calls {
            let Some((Constant::Methodref { class, name_and_type }, callee)) =
                self.pool.get(index).zip(self.pool.member_ref(index))
            else {
                continue;
            };
            let is_interface = if self.pool.class_name(self.this_class) == Some(callee.class) {
                self.flags.contains(ClassFlags::INTERFACE)
            } else if callee.class.as_bytes().starts_with(b"[") {
                false
            } else if let Ok(loaded) = hierarchy.load(callee.class) {
                hierarchy.is_interface(&loaded)
            } else {
                evident.contains(&JavaString::from(callee.class)) || is_jdk_interface(callee.class)
            };
            if is_interface && kind == InvokeKind::Virtual {
                let (class, name) = (callee.class, callee.name);
                return Err(Unwritable(format!(
                    "{class} is an interface, so {name} is called with InvokeKind::Interface"
                )));
            }
            if is_interface {
                self.pool.replace(index, Constant::InterfaceMethodref { class, name_and_type });
            }
        }
        Ok(())
    }

    /// Those that the class implements, or calls as interfaces.
    fn evident_interfaces(&self) -> HashSet<JavaString> {
        let members = (1..self.pool.count()).filter_map(|index| self.pool.member_ref(index));
        let called = members.filter(|member| member.kind == MemberKind::InterfaceMethod).map(|member| member.class);
        self.interfaces
            .iter()
            .filter_map(|&index| self.pool.class_name(index))
            .chain(called)
            .map(JavaString::from)
            .collect()
    }
}

fn is_jdk_interface(name: JavaStr<'_>) -> bool {
    JDK_INTERFACES.lines().any(|line| line.as_bytes() == name.as_bytes())
}
