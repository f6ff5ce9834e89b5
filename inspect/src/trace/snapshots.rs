//! Keeping the replay's picture of the heap true. Unwatched code changes objects unseen, so a bounded graph of those on
//! show is compared with what was last recorded.

use std::collections::VecDeque;

use runtime::heap::Survivors;
use runtime::{ClassId, FieldId, Kind, Object, Rooted, Slot, Unrooted, known};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{self, Contents, Held};
use super::values::Names;
use crate::record::{Field, Memory, Record, Shape, Value};

const MAX_OBJECTS: usize = 200;
const MAX_CLASSES: usize = 32;
const MAX_STATICS: usize = 64;
const MAX_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Snapshots {
    objects: FxHashMap<Unrooted, Recorded>,
    /// The classes that were used last come first.
    statics: VecDeque<(ClassId, Option<Bits>)>,
    /// The classes whose layouts the replay has.
    laid_out: FxHashSet<ClassId>,
    /// Whether something may have changed that no step has shown.
    stale: bool,
}

/// [`Contents`] as they were last shown, with no root.
#[derive(PartialEq)]
struct Recorded {
    shape: Shape,
    text: Option<String>,
    length: Option<usize>,
    slots: Bits,
    bytes: Vec<u8>,
}

#[derive(PartialEq)]
struct Bits(Vec<(Option<FieldId>, Kind, Slot)>);

impl Bits {
    fn of(slots: &[Held]) -> Bits {
        Bits(slots.iter().map(|held| (held.field, held.kind, held.value.slot())).collect())
    }

    /// Gives the references their new addresses. Returns false if one has died.
    fn follow(&mut self, survivors: &Survivors) -> bool {
        for (_, _, slot) in self.0.iter_mut().filter(|(_, kind, _)| *kind == Kind::Reference) {
            let Some(object) = slot.get() else { continue };
            let Some(survivor) = survivors.find(object) else { return false };
            *slot = survivor.into();
        }
        true
    }
}

fn values(slots: &[Held], names: &mut Names) -> Vec<Value> {
    let label = |field: FieldId| match is_hidden_among(field, slots.iter().filter_map(|held| held.field)) {
        true => format!("{}.{}", simple_name(field.class), field.name()).into(),
        false => field.name().to_str().into(),
    };
    slots.iter().map(|held| names.value(held.kind, &held.value).named(held.field.map(label))).collect()
}

/// Whether another of `fields` has its name.
pub(super) fn is_hidden_among(field: FieldId, mut fields: impl Iterator<Item = FieldId>) -> bool {
    fields.any(|other| other != field && other.name() == field.name())
}

pub(super) fn simple_name(class: ClassId) -> String {
    class.to_string().rsplit(['.', '$']).next().unwrap_or_default().to_owned()
}

pub(super) fn instance_fields(class: ClassId) -> impl Iterator<Item = FieldId> {
    class.ancestry().flat_map(|owner| owner.all_fields()).filter(|field| !field.is_static())
}

fn memory(object: &Object, bytes: &[u8]) -> Memory {
    let bytes = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).filter_map(|it| char::from_digit(it.into(), 16));
    Memory { address: format!("{:x}", object.address()), size: object.room(), bytes: bytes.collect() }
}

fn layout(class: ClassId, names: &mut Names) -> Record {
    let describe = |field: FieldId| Field {
        name: field.name().to_string(),
        class: names.class(field.class),
        r#type: if field.kind == Kind::Reference { "reference" } else { field.kind.name() },
        offset: field.offset,
        size: field.kind.size(),
    };
    let fields = instance_fields(class).map(describe).collect();
    Record::Layout { class: names.class(class), id: class.bits(), fields }
}

impl Snapshots {
    pub(super) fn distrust(&mut self) {
        self.stale = true;
    }

    pub(super) fn distrust_object(&mut self, object: &Object) {
        self.objects.remove(&object.unrooted());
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
    pub(super) fn update(&mut self, roots: impl Iterator<Item = Rooted>, names: &mut Names) -> Vec<Record> {
        let mut records = Vec::new();
        let thorough = std::mem::take(&mut self.stale);
        let mut pending: VecDeque<Rooted> =
            roots.filter(|root| thorough || !self.objects.contains_key(&root.unrooted())).collect();
        if thorough {
            for (class, recorded) in &mut self.statics {
                let fields = class.fields().filter(|field| field.is_static()).take(MAX_STATICS);
                let current: Vec<Held> = fields.map(Held::in_static).collect();
                pending.extend(current.iter().filter_map(Held::object));
                if recorded.as_ref() != Some(&Bits::of(&current)) {
                    records.push(Record::Statics { class: names.class(*class), fields: values(&current, names) });
                    *recorded = Some(Bits::of(&current));
                }
            }
        }
        let mut visited = FxHashSet::default();
        while visited.len() < MAX_OBJECTS
            && let Some(object) = pending.pop_front()
        {
            if !thorough && self.objects.contains_key(&object.unrooted()) || !visited.insert(object.unrooted()) {
                continue;
            }
            let contents = contents::read(&object);
            pending.extend(contents.fields.iter().chain(&contents.slots).filter_map(Held::object));
            self.record(&object, contents, names, &mut records);
        }
        records
    }

    /// Adds the object's record, if it has changed.
    fn record(&mut self, object: &Object, contents: Contents, names: &mut Names, records: &mut Vec<Record>) {
        let Contents { shape, text, length, slots, fields } = contents;
        let mut bits = Bits::of(&slots);
        bits.0.extend(Bits::of(&fields).0);
        let current = Recorded { shape, text: text.clone(), length, slots: bits, bytes: object.raw_bytes(MAX_BYTES) };
        if self.objects.get(&object.unrooted()) == Some(&current) {
            return;
        }
        let class = object.class();
        if self.laid_out.insert(class) {
            records.push(layout(class, names));
        }
        let array = if known::STRING.is(class) { known::STRING_VALUE.get(object) } else { None };
        records.push(Record::Object {
            id: names.id(object),
            class: names.class(class),
            shape,
            slots: values(&slots, names),
            old: object.is_old(),
            memory: memory(object, &current.bytes),
            fields: if fields.is_empty() { None } else { Some(values(&fields, names)) },
            array: array.map(|array| memory(&array, &array.raw_bytes(MAX_BYTES))),
            text,
            length,
        });
        self.objects.insert(object.unrooted(), current);
    }

    /// The classes whose static fields are on show.
    pub(super) fn classes(&self) -> impl Iterator<Item = ClassId> {
        self.statics.iter().map(|&(class, _)| class)
    }

    /// A dead object's address may come back as another's, so whatever names one is forgotten.
    pub(super) fn follow(&mut self, survivors: &Survivors) {
        for (object, mut contents) in std::mem::take(&mut self.objects) {
            if let Some(survivor) = survivors.find(object)
                && contents.slots.follow(survivors)
            {
                self.objects.insert(survivor, contents);
            }
        }
        self.statics.retain(|(class, _)| !class.is_unloaded());
        for (_, recorded) in &mut self.statics {
            recorded.take_if(|slots| !slots.follow(survivors));
        }
        self.stale = true;
    }
}
