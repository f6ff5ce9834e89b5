//! The tracer's lines about the method area: a class changing state, and a constant turning from symbolic to direct.

use runtime::events::Target;
use runtime::method_area::ClassState;
use runtime::{ClassId, Kind, MethodId};

use super::sources::Unreadable;
use super::{State, listing};
use crate::printable;
use crate::record::{Dispatch, Record};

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
    /// Notes where a class came from. Its definition may be wanted much later, by when its id may be another's.
    pub(super) fn locate(&mut self, class: ClassId, location: Option<&str>) {
        if let Some(location) = location.filter(|_| self.has_page()) {
            self.locations.insert(class.to_string(), location.to_owned());
        }
    }

    /// Gives the replay the class's definition, if it lacks it.
    pub(super) fn define(&mut self, class: ClassId) {
        let name = class.to_string();
        if !self.has_page() || self.defined.contains(&name) {
            return;
        }
        let location = self.locations.get(&name).map(String::as_str);
        let version = class.original();
        let read = version.source_file().map_or(Ok(None), |file| self.sources.read(class, &file.to_str(), location));
        let (source, unreadable) = match read {
            Ok(source) => (source, None),
            Err(Unreadable::TooLarge) => (None, Some("size")),
            Err(Unreadable::Encoding(path, encoding)) => {
                let path = printable(&path.to_string_lossy());
                let advice = "name its encoding, as in --source-encoding=GBK";
                self.complaints.insert(format!("the page lacks {path}, which is not in {encoding}; {advice}"));
                (None, Some("encoding"))
            }
        };
        self.defined.insert(name);
        if let Some(record) = listing::definition(class, source, unreadable) {
            self.announce(record);
        }
    }

    pub(super) fn link(&mut self, class: ClassId, step: &'static str) {
        self.define(class);
        let class = self.names.class(class);
        self.emit(Record::Link { class, step });
    }

    /// How the receiver's class has selected the method that is about to be called, unless nothing could override that.
    pub(super) fn dispatch(&mut self, resolved: MethodId, receiver: ClassId) -> Option<Dispatch> {
        let slot = resolved.slot().filter(|_| !resolved.is_statically_bound())?;
        let interface = if resolved.class.is_interface() { Some(self.names.class(resolved.class)) } else { None };
        let class = self.names.class(receiver);
        if self.is_recording() && interface.is_none() && self.vtables.insert(receiver) {
            let methods = (0..).map_while(|slot| receiver.virtual_method(slot));
            let methods = methods.map(|method| format!("{}.{}", method.class, listing::method_name(method))).collect();
            self.announce(Record::Vtable { class: class.clone(), methods });
        }
        Some(Dispatch { receiver: class, slot, interface })
    }

    pub(super) fn change_class(&mut self, class: ClassId, state: &'static str) {
        self.define(class);
        if class.state() > ClassState::Linked {
            self.snapshots.use_class(class);
        }
        let class = self.names.class(class);
        self.emit(Record::Class { class, state });
    }

    pub(super) fn resolve(&mut self, class: ClassId, index: u16, target: &Target) {
        self.define(class);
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
