//! Java values as the trace shows them, with a small number for each object that lasts as long as the object.

use std::fmt::{Debug, UpperExp};

use runtime::heap::{Fate, Survivors};
use runtime::{Class, ClassId, JavaValue, Kind, Object, Slot, Unrooted, boxing, known, strings};
use rustc_hash::FxHashMap;

use super::contents::{integer_field, object_field};
use crate::record::{Scalar, Text, Value};

const MAX_TEXT: usize = 100;

#[derive(Default)]
pub(super) struct Names {
    /// It keeps no object alive: see [`Names::follow`].
    objects: FxHashMap<Unrooted, Name>,
    last_id: u64,
    classes: FxHashMap<ClassId, Text>,
}

#[derive(Clone, Copy)]
struct Name {
    id: u64,
    /// Whether the trace has said that the object is old.
    is_old: bool,
}

/// The numbers of the objects that a collection has done something to, in order.
#[derive(Default)]
pub(super) struct Fates {
    pub freed: Vec<u64>,
    pub aged: Vec<u64>,
    pub promoted: Vec<u64>,
    pub moved: Vec<u64>,
}

impl Names {
    pub(super) fn class(&mut self, class: ClassId) -> Text {
        self.classes.entry(class).or_insert_with(|| class.to_string().into()).clone()
    }

    pub(super) fn is_known(&self, object: &Object) -> bool {
        self.objects.contains_key(&object.unrooted())
    }

    /// The number of an object that has one.
    pub(super) fn find(&self, object: Unrooted) -> Option<u64> {
        self.objects.get(&object).map(|name| name.id)
    }

    pub(super) fn all(&self) -> impl ExactSizeIterator<Item = (Unrooted, u64)> {
        self.objects.iter().map(|(&object, name)| (object, name.id))
    }

    pub(super) fn id(&mut self, object: &Object) -> u64 {
        let name = self.objects.entry(object.unrooted()).or_insert_with(|| {
            self.last_id += 1;
            Name { id: self.last_id, is_old: false }
        });
        name.id
    }

    pub(super) fn object(&mut self, object: &Object) -> Value {
        let id = Scalar::Number(self.id(object) as i64);
        Value { class: Some(self.class(object.class())), text: word(object), ..Value::new("reference", Some(id)) }
    }

    pub(super) fn value(&mut self, kind: Kind, value: &JavaValue) -> Value {
        value.object().map_or_else(|| Value::plain(kind, value.slot()), |object| self.object(object))
    }

    /// Call it after each collection, so that an object keeps its number wherever it is moved.
    pub(super) fn follow(&mut self, survivors: &Survivors) -> Fates {
        let mut named: Vec<(Unrooted, Name)> = self.objects.drain().collect();
        named.sort_unstable_by_key(|(_, name)| name.id);
        let mut fates = Fates::default();
        for (object, Name { id, is_old: was_old }) in named {
            let Some(survivor) = survivors.find(object) else {
                fates.freed.push(id);
                continue;
            };
            let is_old = survivors.fate(object) == Fate::Old;
            if !is_old {
                fates.aged.push(id);
            } else if !was_old {
                fates.promoted.push(id);
            }
            if survivor != object {
                fates.moved.push(id);
            }
            self.objects.insert(survivor, Name { id, is_old });
        }
        fates
    }
}

impl Value {
    /// A primitive, or null.
    pub(super) fn plain(kind: Kind, slot: Slot) -> Value {
        let scalar = match kind {
            Kind::Reference => Scalar::Null,
            Kind::Long | Kind::Float | Kind::Double => Scalar::Text(primitive(kind, slot)),
            _ => Scalar::Number(slot.get::<i32>().into()),
        };
        Value::new(if kind == Kind::Reference { "reference" } else { kind.name() }, Some(scalar))
    }

    pub(super) fn uninitialized(self) -> Value {
        Value { uninitialized: Some(true), text: None, ..self }
    }
}

fn primitive(kind: Kind, slot: Slot) -> String {
    match kind {
        Kind::Boolean => slot.get::<bool>().to_string(),
        Kind::Char => shortened([slot.get::<u16>()].into_iter()),
        Kind::Long => slot.get::<i64>().to_string(),
        Kind::Float => floating(slot.get::<f32>()),
        Kind::Double => floating(slot.get::<f64>()),
        _ => slot.get::<i32>().to_string(),
    }
}

/// As Java's `toString` lays a number out.
pub(super) fn floating<T: Copy + Debug + UpperExp + Into<f64>>(value: T) -> String {
    match value.into().abs() {
        size if size.is_nan() || size == 0.0 || (1e-3..1e7).contains(&size) => format!("{value:?}"),
        size if size.is_infinite() => format!("{value:?}").replace("inf", "Infinity"),
        _ => Some(format!("{value:E}"))
            .map(|text| if text.contains('.') { text } else { text.replace('E', ".0E") })
            .unwrap_or_default(),
    }
}

pub(super) fn shortened(units: impl Iterator<Item = u16>) -> String {
    let mut characters = char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER));
    let start: String = characters.by_ref().take(MAX_TEXT).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// The text of a string whose constructor has run.
pub(super) fn string(object: &Object) -> Option<String> {
    let is_whole = known::STRING.is(object.class()) && known::STRING_VALUE.get(object).is_some();
    is_whole.then(|| shortened(strings::utf16(object)))
}

/// The text of an object that reads as a word: a string or a builder of one, a box, an enum constant or a class.
pub(super) fn word(object: &Object) -> Option<String> {
    let class = object.class();
    let extends = |name: &str| class.ancestry().any(|ancestor| ancestor.name() == name);
    if extends("java/lang/Enum") {
        return string(&*object_field(object, "java/lang/Enum", "name")?);
    }
    if !class.loader.is_boot() {
        return None;
    }
    if known::CLASS.is(class) {
        return Some(Class::of_mirror(object).to_string());
    }
    string(object).or_else(|| boxing::unwrap(object).map(|(kind, value)| primitive(kind, value))).or_else(|| {
        const BUILDER: &str = "java/lang/AbstractStringBuilder";
        let array = object_field(object, BUILDER, "value")?;
        let count = integer_field(object, BUILDER, "count")?;
        let width = 1 << integer_field(object, BUILDER, "coder")?.min(1);
        let units = array.bytes().chunks_exact(width).take(count);
        Some(shortened(
            units.map(|unit| if let [low, high] = *unit { u16::from_ne_bytes([low, high]) } else { unit[0].into() }),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_in_java() {
        let doubles = [0.0, -0.0, 1.5, 1e7, -1.25e-4, f64::NAN, f64::NEG_INFINITY].map(floating);
        assert_eq!(doubles, ["0.0", "-0.0", "1.5", "1.0E7", "-1.25E-4", "NaN", "-Infinity"]);
        assert_eq!(floating(0.1f32), "0.1");
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(shortened("😀".repeat(101).encode_utf16()), "😀".repeat(100) + "…");
        assert_eq!(shortened([0x61, 0xd800].into_iter()), "a\u{fffd}");
    }
}
