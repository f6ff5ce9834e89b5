//! The tracer's lines about the method area: a class changing state, and a constant turning from symbolic to direct.

use runtime::events::Target;
use runtime::method_area::ClassState;
use runtime::{ClassId, Kind, MethodId};

use super::{State, listing};
use crate::record::Record;

pub(super) fn state_name(state: ClassState) -> &'static str {
    match state {
        ClassState::Loaded => "loaded",
        ClassState::Linked => "linked",
        ClassState::Initializing => "initializing",
        ClassState::Initialized => "initialized",
        ClassState::Erroneous => "failed",
    }
}

fn how_to_call(method: MethodId) -> String {
    let slot = if method.is_statically_bound() { None } else { method.slot() };
    match slot {
        Some(slot) if method.class.is_interface() => format!("slot {slot} of the itable for {}", method.class),
        Some(slot) => format!("vtable slot {slot}"),
        None => format!("the code of {}.{}", method.class, method.name()),
    }
}

impl State {
    /// Gives the replay the class's definition, if it lacks it.
    pub(super) fn define(&mut self, class: ClassId, location: Option<&str>) {
        if self.is_recording()
            && self.defined.insert(class)
            && let Some(record) = listing::definition(class, location)
        {
            self.emit(record);
        }
    }

    pub(super) fn change_class(&mut self, class: ClassId, state: &'static str, location: Option<&str>) {
        self.define(class, location);
        if class.state() > ClassState::Linked {
            self.snapshots.use_class(class);
        }
        let class = self.names.class(class);
        self.emit(Record::Class { class, state });
    }

    pub(super) fn resolve(&mut self, class: ClassId, index: u16, target: &Target) {
        self.define(class, None);
        let value = if let Target::Value(kind, value) = target { Some(self.names.value(*kind, value)) } else { None };
        let direct = match target {
            Target::Class(class) => format!("the loaded class {class}"),
            Target::Field(field) if field.is_static() => {
                format!("offset {} in the class {}", field.offset, field.class)
            }
            Target::Field(field) => format!("offset {}", field.offset),
            Target::Method(method) => how_to_call(*method),
            Target::CallSite => "a linked call site".to_owned(),
            Target::Value(Kind::Reference, _) => value.iter().map(|value| format!("the object {value}")).collect(),
            Target::Value(..) => value.iter().map(ToString::to_string).collect(),
        };
        let symbolic = class.file().map(|file| listing::constant(file.pool(), index)).unwrap_or_default();
        let class = self.names.class(class);
        self.emit(Record::Resolve { class, index, symbolic, direct, value });
    }
}
