//! Keeping the replay's picture of the heap true. Unwatched code changes objects unseen, so a bounded graph of those on
//! show is compared with what was last recorded.

use std::collections::VecDeque;

use runtime::{ClassId, Object};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{self, Contents, Held};
use super::values::Names;
use crate::record::{Record, Value};

const MAX_OBJECTS: usize = 200;
const MAX_CLASSES: usize = 32;
const MAX_STATICS: usize = 64;

#[derive(Default)]
pub(super) struct Snapshots {
    objects: FxHashMap<Object, Contents>,
    /// The classes that were used last come first.
    statics: VecDeque<(ClassId, Option<Vec<Held>>)>,
    /// Whether something may have changed that no step has shown.
    stale: bool,
}

fn values(slots: &[Held], names: &mut Names) -> Vec<Value> {
    slots
        .iter()
        .map(|held| names.value(held.kind, held.value).named(held.field.map(|field| field.name().to_str().into())))
        .collect()
}

impl Snapshots {
    pub(super) fn distrust(&mut self) {
        self.stale = true;
    }

    pub(super) fn distrust_object(&mut self, object: Object) {
        self.objects.remove(&object);
    }

    /// Puts the static fields of `class` on show.
    pub(super) fn use_class(&mut self, class: ClassId) {
        if self.statics.front().is_some_and(|entry| entry.0 == class) || !class.fields().any(|field| field.is_static())
        {
            return;
        }
        let position = self.statics.iter().position(|entry| entry.0 == class);
        self.stale |= position.is_none();
        let entry = position.and_then(|position| self.statics.remove(position)).unwrap_or((class, None));
        self.statics.push_front(entry);
        self.statics.truncate(MAX_CLASSES);
    }

    /// The records that bring what is reached from `roots`, nearest first, up to date.
    pub(super) fn update(&mut self, roots: impl Iterator<Item = Object>, names: &mut Names) -> Vec<Record> {
        let (mut records, thorough) = (Vec::new(), std::mem::take(&mut self.stale));
        let mut pending: VecDeque<Object> = roots.filter(|root| thorough || !self.objects.contains_key(root)).collect();
        for (class, recorded) in self.statics.iter_mut().filter(|_| thorough) {
            let fields = class.fields().filter(|field| field.is_static()).take(MAX_STATICS);
            let current: Vec<Held> = fields.map(|field| Held::in_field(class.mirror(), field)).collect();
            pending.extend(current.iter().filter_map(Held::object));
            if recorded.as_ref() != Some(&current) {
                records.push(Record::Statics { class: names.class(*class), fields: values(&current, names) });
                *recorded = Some(current);
            }
        }
        let mut visited = FxHashSet::default();
        while let Some(object) = pending.pop_front().filter(|_| visited.len() < MAX_OBJECTS) {
            if !thorough && self.objects.contains_key(&object) || !visited.insert(object) {
                continue;
            }
            let current = contents::read(object);
            pending.extend(current.slots.iter().filter_map(Held::object));
            if self.objects.get(&object) != Some(&current) {
                let (id, class, size) = (names.id(object), names.class(object.class()), object.size());
                let Contents { shape, length, .. } = current;
                let (slots, text) = (values(&current.slots, names), current.text.clone());
                records.push(Record::Object { id, class, size, shape, slots, text, length });
                self.objects.insert(object, current);
            }
        }
        records
    }

    /// A dead object's address may come back as another's, so whatever names one is forgotten.
    pub(super) fn forget_dead(&mut self, is_live: &dyn Fn(Object) -> bool) {
        let all_live = |slots: &[Held]| slots.iter().filter_map(Held::object).all(is_live);
        self.objects.retain(|&object, contents| is_live(object) && all_live(&contents.slots));
        self.statics.retain(|(class, _)| !class.is_unloaded());
        for (_, recorded) in &mut self.statics {
            recorded.take_if(|slots| !all_live(slots));
        }
        self.stale = true;
    }
}
