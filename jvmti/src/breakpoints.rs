//! Breakpoints and watched fields, and the methods that must be [hooked](runtime::tools::hook) for them.
//!
//! A method is hooked while it has a breakpoint, or an instruction that names a field as a watched one is named.

use classfile::bytecode::Instruction;
use runtime::tools::{self, Needs};
use runtime::{Body, ClassId, FieldId, HoldsIds, MethodId, Thread, UnloadedRecords, method_area};
use rustc_hash::FxHashSet;

use crate::capabilities::Can;
use crate::environment::{Environment, agents};
use crate::error::{Error, Result, require};

#[derive(Default)]
pub(crate) struct Watches {
    pub(crate) breakpoints: FxHashSet<(MethodId, u32)>,
    /// Each with whether it is watched for writes, rather than reads.
    pub(crate) fields: FxHashSet<(FieldId, bool)>,
}

impl Watches {
    pub(crate) fn is_empty(&self) -> bool {
        self.breakpoints.is_empty() && self.fields.is_empty()
    }
}

// SAFETY: it holds only these ids.
unsafe impl HoldsIds for Watches {
    fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.breakpoints.retain(|&(method, _)| !unloaded.has(method));
        self.fields.retain(|&(field, _)| !unloaded.has(field));
    }
}

/// Whether the method, or a copy of it that is still running, may use one of `fields`.
fn names_any(method: MethodId, fields: &[(FieldId, bool)]) -> bool {
    method.with_retired().into_iter().any(|method| {
        let Some(code) = method.code() else { return false };
        code.bytecode.instructions().flatten().any(|(_, instruction)| {
            let Instruction::Field { op, index } = instruction else { return false };
            let Ok(named) = method.file().pool().member_ref(index) else { return false };
            let is_named = |field: FieldId| field.name() == named.name && field.descriptor() == named.descriptor;
            fields.iter().any(|&(field, is_write)| is_write == op.is_put() && is_named(field))
        })
    })
}

fn update_hooks(thread: &Thread, methods: impl IntoIterator<Item = MethodId>) {
    let _alone = thread.lock(&agents().updating);
    let mut with_breakpoints = FxHashSet::default();
    let mut fields = Vec::new();
    for env in agents().environments() {
        let watches = env.watches.lock();
        with_breakpoints.extend(watches.breakpoints.iter().map(|&(method, _)| method));
        fields.extend(&watches.fields);
    }
    tools::set_need(Needs::FIELDS, !fields.is_empty());
    let mut newly_hooked = Vec::new();
    for method in methods.into_iter().filter(|method| method.body() == Body::Bytecode) {
        if !with_breakpoints.contains(&method) && (fields.is_empty() || !names_any(method, &fields)) {
            tools::unhook(method);
        } else if !method.is_hooked() {
            newly_hooked.push(method);
        }
    }
    if !newly_hooked.is_empty() {
        tools::hook(thread, &newly_hooked);
    }
}

pub(crate) fn update_all_hooks(thread: &Thread) {
    update_hooks(thread, method_area::all_classes().into_iter().flat_map(|class| class.methods()));
}

/// The class is new.
pub(crate) fn hook_field_users(thread: &Thread, class: ClassId) {
    if tools::needs(Needs::FIELDS) {
        update_hooks(thread, class.methods());
    }
}

/// The class has been redefined, so the offsets of its breakpoints mean nothing.
pub(crate) fn clear_in(thread: &Thread, class: ClassId) {
    if tools::is_debugging() {
        for env in agents().environments() {
            env.watches.lock().breakpoints.retain(|(method, _)| method.class != class);
        }
        update_hooks(thread, class.methods());
    }
}

fn instruction_at(method: MethodId, location: i64) -> Result<(MethodId, u32)> {
    let code = method.code().filter(|_| !method.is_retired()).ok_or(Error::InvalidLocation)?;
    let mut offsets = code.bytecode.instructions().flatten().map(|(pc, _)| pc);
    Ok((method, offsets.find(|&pc| i64::from(pc) == location).ok_or(Error::InvalidLocation)?))
}

fn watch(env: &Environment, thread: &Thread, field: FieldId, is_write: bool, is_on: bool) -> Result {
    env.needs(if is_write { Can::FIELD_MODIFICATION_EVENTS } else { Can::FIELD_ACCESS_EVENTS })?;
    match is_on {
        true => require(env.watches.lock().fields.insert((field, is_write)), Error::Duplicate)?,
        false => require(env.watches.lock().fields.remove(&(field, is_write)), Error::NotFound)?,
    }
    update_all_hooks(thread);
    Ok(())
}

in_vm! {
    [BREAKPOINT_EVENTS] fn set_breakpoint(env, thread, method: MethodId, location: i64) {
        let breakpoint = instruction_at(method, location)?;
        require(env.watches.lock().breakpoints.insert(breakpoint), Error::Duplicate)?;
        update_hooks(thread, [method]);
        Ok(())
    }

    [BREAKPOINT_EVENTS] fn clear_breakpoint(env, thread, method: MethodId, location: i64) {
        let breakpoint = instruction_at(method, location)?;
        require(env.watches.lock().breakpoints.remove(&breakpoint), Error::NotFound)?;
        update_hooks(thread, [method]);
        Ok(())
    }

    fn set_field_access_watch(env, thread, _class: ClassId, field: FieldId) {
        watch(env, thread, field, false, true)
    }

    fn clear_field_access_watch(env, thread, _class: ClassId, field: FieldId) {
        watch(env, thread, field, false, false)
    }

    fn set_field_modification_watch(env, thread, _class: ClassId, field: FieldId) {
        watch(env, thread, field, true, true)
    }

    fn clear_field_modification_watch(env, thread, _class: ClassId, field: FieldId) {
        watch(env, thread, field, true, false)
    }
}
