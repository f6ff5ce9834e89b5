//! What is in an object, as the replay shows it: the fields of the user's classes and a few of the JDK's, and the elements of
//! arrays and of the JDK's common collections. It runs no Java code, and bears with an object that is half built or changing.

use runtime::{ClassId, FieldId, JavaValue, Kind, Object, Reference, Rooted, known};

use super::values::{string, word};
use crate::record::Shape;

const MAX_ELEMENTS: usize = 32;
/// Of views of collections.
const MAX_NESTING: usize = 3;
const MAX_FIELDS: usize = 64;
/// How far to look for the first entries of a sparse table.
const MAX_BUCKETS: usize = 1024;

pub(super) struct Contents {
    pub shape: Shape,
    pub text: Option<String>,
    pub length: Option<usize>,
    pub slots: Vec<Held>,
    /// Those that a collection has besides its elements.
    pub fields: Vec<Held>,
}

pub(super) struct Held {
    pub field: Option<FieldId>,
    pub kind: Kind,
    pub value: JavaValue,
}

impl Held {
    pub(super) fn in_field(holder: &Object, field: FieldId) -> Held {
        Held { field: Some(field), kind: field.kind, value: field.get(holder) }
    }

    pub(super) fn in_static(field: FieldId) -> Held {
        Held { field: Some(field), kind: field.kind, value: field.get_static() }
    }

    pub(super) fn object(&self) -> Reference {
        self.value.object().map(Object::root)
    }
}

fn field(object: &Object, owner: &str, name: &str) -> Option<Held> {
    let owner = object.class().ancestry().find(|class| class.loader.is_boot() && class.name() == owner)?;
    owner.fields().find(|field| field.name() == name && !field.is_static()).map(|field| Held::in_field(object, field))
}

/// The reference in a field that the JDK's class `owner` declares, if `object` is one of those.
pub(super) fn object_field(object: &Object, owner: &str, name: &str) -> Reference {
    field(object, owner, name)?.object()
}

pub(super) fn integer_field(object: &Object, owner: &str, name: &str) -> Option<usize> {
    field(object, owner, name).filter(|held| held.kind.widened() == Kind::Int)?.value.get::<i32>().try_into().ok()
}

pub(super) fn read(object: &Object) -> Contents {
    let class = object.class();
    if class.is_array() {
        let kind = class.element_kind();
        let indices = 0..object.length().min(MAX_ELEMENTS);
        let slots = indices.map(|index| Held { field: None, kind, value: object.element(index) }).collect();
        return Contents { shape: Shape::Array, text: None, length: Some(object.length()), slots, fields: Vec::new() };
    }
    let fields = shown_fields(object);
    if let Some(contents) = collection(object, 0) {
        return Contents { fields, ..contents };
    }
    let text = word(object).or_else(|| {
        let detail = [(known::THROWABLE.name(), "detailMessage"), (known::THREAD.name(), "name")];
        detail.into_iter().find_map(|(owner, name)| string(&*object_field(object, owner, name)?))
    });
    let is_opaque = fields.is_empty() && !class.ancestry().any(shows_all_fields);
    let shape = if is_opaque { Shape::Opaque } else { Shape::Fields };
    Contents { shape, text, length: None, slots: fields, fields: Vec::new() }
}

fn shows_all_fields(class: ClassId) -> bool {
    class.is_watched() || !class.loader.is_privileged()
}

/// Those of its superclasses come first.
fn shown_fields(object: &Object) -> Vec<Held> {
    let mut owners: Vec<ClassId> = object.class().ancestry().collect();
    owners.reverse();
    let fields = owners.iter().flat_map(|class| class.fields()).filter(|field| !field.is_static());
    let shown = fields.filter(|&field| shows_all_fields(field.class) || is_telling(object, field));
    shown.take(MAX_FIELDS).map(|field| Held::in_field(object, field)).collect()
}

/// Whether a field of one of the JDK's classes says what the object stands for.
fn is_telling(object: &Object, field: FieldId) -> bool {
    let owner = field.class.name().as_bytes();
    let holds_another = || field.get(object).object().is_some_and(|held| held != object);
    match field.name().as_bytes() {
        b"value" => {
            owner.starts_with(b"java/util/concurrent/atomic/Atomic") || owner.starts_with(b"java/util/Optional")
        }
        b"referent" => owner == b"java/lang/ref/Reference",
        // A throwable with no cause has itself there.
        b"cause" => owner == b"java/lang/Throwable" && holds_another(),
        // An iterator or a view leads to its collection.
        b"comparator" | b"this$0" => owner.starts_with(b"java/util/") && holds_another(),
        _ => false,
    }
}

type Items = Vec<Reference>;

/// The elements of an array of references.
fn elements(array: Option<Rooted>) -> impl Iterator<Item = Reference> {
    let array = array.filter(|array| array.class().element_kind() == Kind::Reference);
    array.into_iter().flat_map(|array| (0..array.length()).map(move |index| array.get_element(index)))
}

/// The nodes of a linked structure, each of the JDK's class `node`.
fn chain(first: Option<Rooted>, node: &'static str, link: &'static str) -> impl Iterator<Item = Rooted> {
    std::iter::successors(first, move |current| object_field(current, node, link)).take(MAX_ELEMENTS)
}

fn entries(nodes: impl Iterator<Item = Rooted>, node: &str, names: [&str; 2]) -> Items {
    nodes.take(MAX_ELEMENTS).flat_map(|entry| names.map(|name| object_field(&entry, node, name))).collect()
}

fn collection(object: &Object, nesting: usize) -> Option<Contents> {
    let mut owners = object.class().ancestry().filter(|class| class.loader.is_boot());
    let (shape, length, items) = owners.find_map(|owner| {
        let owner = str::from_utf8(owner.name().as_bytes()).ok()?.to_owned();
        let list = list(object, &owner, nesting).map(|(length, items)| (Shape::List, length, items));
        list.or_else(|| map(object, &owner, nesting).map(|(length, items)| (Shape::Map, length, items)))
    })?;
    let slots = items.into_iter().map(|item| Held { field: None, kind: Kind::Reference, value: item.into() });
    Some(Contents { shape, text: None, length: Some(length), slots: slots.collect(), fields: Vec::new() })
}

fn list(object: &Object, owner: &str, nesting: usize) -> Option<(usize, Items)> {
    let reference = |name| object_field(object, owner, name);
    let integer = |name| integer_field(object, owner, name);
    let prefix = |array, length: usize| Some((length, elements(array).take(length.min(MAX_ELEMENTS)).collect()));
    let whole = |array: Option<Rooted>| prefix(array.clone(), array?.length());
    let keys = |name| {
        let (length, entries) = backing(reference(name), Shape::Map, nesting)?;
        Some((length, entries.into_iter().step_by(2).collect()))
    };
    match owner.strip_prefix("java/util/")? {
        "ArrayList" => prefix(reference("elementData"), integer("size")?),
        "Vector" => prefix(reference("elementData"), integer("elementCount")?),
        "PriorityQueue" => prefix(reference("queue"), integer("size")?),
        "Arrays$ArrayList" => whole(reference("a")),
        "ImmutableCollections$ListN" => whole(reference("elements")),
        "concurrent/CopyOnWriteArrayList" => whole(reference("array")),
        "ImmutableCollections$List12" | "ImmutableCollections$Set12" => {
            // A lone element is followed by a marker, which is a plain `Object` that the JDK keeps.
            let items: Items = [reference("e0"), reference("e1").filter(|second| !is_empty_marker(second))]
                .into_iter()
                .filter(Option::is_some)
                .collect();
            Some((items.len(), items))
        }
        "LinkedList" => {
            const NODE: &str = "java/util/LinkedList$Node";
            Some((
                integer("size")?,
                chain(reference("first"), NODE, "next").map(|node| object_field(&node, NODE, "item")).collect(),
            ))
        }
        "ArrayDeque" => {
            let ring = reference("elements")?;
            let head = integer("head")?;
            let length = (integer("tail")? + ring.length()).checked_sub(head)?.checked_rem(ring.length())?;
            Some((
                length,
                (0..length.min(MAX_ELEMENTS)).map(|index| ring.get_element((head + index) % ring.length())).collect(),
            ))
        }
        "ImmutableCollections$SetN" => {
            let items = elements(reference("elements")).filter(Option::is_some).take(MAX_ELEMENTS).collect();
            Some((integer("size")?, items))
        }
        "Collections$UnmodifiableCollection" | "Collections$SynchronizedCollection" => {
            backing(reference("c"), Shape::List, nesting)
        }
        "HashSet" => keys("map"),
        "TreeSet" => keys("m"),
        _ => None,
    }
}

/// The contents of the collection that another is a view of.
fn backing(inner: Reference, shape: Shape, nesting: usize) -> Option<(usize, Items)> {
    if nesting == MAX_NESTING {
        return None;
    }
    let contents = collection(&*inner?, nesting + 1).filter(|contents| contents.shape == shape)?;
    Some((contents.length?, contents.slots.iter().map(Held::object).collect()))
}

/// A `ConcurrentHashMap` spreads its count over cells, under contention.
fn concurrent_size(map: &Object, owner: &str) -> Option<usize> {
    const CELL: &str = "java/util/concurrent/ConcurrentHashMap$CounterCell";
    let cells = elements(object_field(map, owner, "counterCells")).flatten();
    let counts = cells.filter_map(|cell| field(&cell, CELL, "value")).chain(field(map, owner, "baseCount"));
    counts.map(|count| count.value.get::<i64>()).sum::<i64>().try_into().ok()
}

fn is_empty_marker(object: &Object) -> bool {
    let holder = runtime::vm().boot_loader().find_loaded(b"java/util/ImmutableCollections");
    let marker = holder.and_then(|holder| holder.declared_field(b"EMPTY", b"Ljava/lang/Object;"));
    marker.is_some_and(|marker| marker.get_static().object() == Some(object))
}

fn map(object: &Object, owner: &str, nesting: usize) -> Option<(usize, Items)> {
    const HASH_MAP: &str = "java/util/HashMap";
    const HASH_NODE: &str = "java/util/HashMap$Node";
    const TREE_NODE: &str = "java/util/TreeMap$Entry";
    let reference = |name| object_field(object, owner, name);
    let in_buckets =
        |node| elements(reference("table")).take(MAX_BUCKETS).flat_map(move |first| chain(first, node, "next"));
    match owner.strip_prefix("java/util/")? {
        "LinkedHashMap" => {
            let nodes = chain(reference("head"), "java/util/LinkedHashMap$Entry", "after");
            Some((integer_field(object, HASH_MAP, "size")?, entries(nodes, HASH_NODE, ["key", "value"])))
        }
        "HashMap" => {
            Some((integer_field(object, owner, "size")?, entries(in_buckets(HASH_NODE), HASH_NODE, ["key", "value"])))
        }
        "TreeMap" => {
            let mut pending: Vec<Rooted> = chain(reference("root"), TREE_NODE, "left").collect();
            let in_order = std::iter::from_fn(|| {
                let node = pending.pop()?;
                pending.extend(chain(object_field(&node, TREE_NODE, "right"), TREE_NODE, "left"));
                Some(node)
            });
            Some((integer_field(object, owner, "size")?, entries(in_order, TREE_NODE, ["key", "value"])))
        }
        "concurrent/ConcurrentHashMap" => {
            const NODE: &str = "java/util/concurrent/ConcurrentHashMap$Node";
            // A bucket that has become a tree starts with a node of no key, which has the chain.
            let heads = elements(reference("table")).take(MAX_BUCKETS).flatten();
            let heads = heads.map(|head| {
                object_field(&head, "java/util/concurrent/ConcurrentHashMap$TreeBin", "first").or(Some(head))
            });
            let nodes =
                heads.flat_map(|head| chain(head, NODE, "next")).filter(|it| object_field(it, NODE, "key").is_some());
            Some((concurrent_size(object, owner)?, entries(nodes, NODE, ["key", "val"])))
        }
        "Collections$UnmodifiableMap" | "Collections$SynchronizedMap" => backing(reference("m"), Shape::Map, nesting),
        "ImmutableCollections$Map1" => Some((1, vec![reference("k0"), reference("v0")])),
        "ImmutableCollections$MapN" => {
            let items = elements(reference("table")).filter(Option::is_some).take(2 * MAX_ELEMENTS).collect();
            Some((integer_field(object, owner, "size")?, items))
        }
        _ => None,
    }
}
