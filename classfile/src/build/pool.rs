//! A constant pool that grows, and holds each new constant once.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::output::{Output, Unwritable, Written};
use crate::bytecode::InvokeKind;
use crate::parse::offset_in;
use crate::pool::tag;
use crate::{ClassFile, Constant, JavaStr, JavaString, MemberKind, MemberRef};

const ROOM_FOR_NEW_CONSTANTS: usize = 256;

/// The constants of a class that is being built. Adding one gives its index, or that of an equal one.
#[derive(Clone)]
pub struct PoolBuilder {
    /// The constants as they are stored, and those that have been replaced.
    bytes: Vec<u8>,
    /// Where each is in `bytes`. An unusable index has none of them.
    entries: Vec<Range<usize>>,
    /// The first `indexed` entries by their bytes, filled in only once a constant is added.
    indices: HashTable<u16>,
    indexed: usize,
    hasher: DefaultHashBuilder,
    /// What [`name`](Self::name) has given.
    attribute_names: Vec<u16>,
    /// Each bootstrap method's handle, then its arguments.
    pub(super) bootstraps: Vec<Vec<u16>>,
    bootstrap_positions: HashMap<Vec<u16>, u16>,
    has_new_bootstraps: bool,
    /// The new `Methodref`s whose class might turn out to be an interface, each with how it is called.
    pub(super) calls: Vec<(u16, InvokeKind)>,
    pub(super) replaced_texts: Vec<u16>,
    /// The first mistake made anywhere in the class, since every part of the builder can reach its pool.
    mistake: Option<Unwritable>,
}

impl PoolBuilder {
    pub(super) fn new() -> Self {
        Self {
            bytes: Vec::new(),
            entries: vec![Range::default()],
            indices: HashTable::new(),
            indexed: 1,
            hasher: DefaultHashBuilder::default(),
            attribute_names: Vec::new(),
            bootstraps: Vec::new(),
            bootstrap_positions: HashMap::new(),
            has_new_bootstraps: false,
            calls: Vec::new(),
            replaced_texts: Vec::new(),
            mistake: None,
        }
    }

    pub(super) fn copy(class: &ClassFile<'_>) -> Self {
        let (pool, bytes) = (class.pool(), &class.bytes()[..class.flags_offset()]);
        let rows = class.attributes().bootstrap_methods().ok().flatten().unwrap_or_default();
        let bootstraps: Vec<Vec<u16>> =
            rows.map(|row| [row.method].into_iter().chain(row.arguments).collect()).collect();
        let entry = |index| match pool.stored(index) {
            [] => 0..0,
            stored => offset_in(bytes, stored)..offset_in(bytes, stored) + stored.len(),
        };
        let mut own_bytes = Vec::with_capacity(bytes.len() + ROOM_FOR_NEW_CONSTANTS);
        own_bytes.extend_from_slice(bytes);
        Self {
            bytes: own_bytes,
            entries: (0..pool.count()).map(entry).collect(),
            bootstrap_positions: bootstraps.iter().cloned().zip(0..=u16::MAX).collect(),
            bootstraps,
            ..Self::new()
        }
    }

    /// One more than the highest index.
    pub(super) fn count(&self) -> u16 {
        self.entries.len() as u16
    }

    pub(super) fn check(&self) -> Written {
        self.mistake.clone().map_or(Ok(()), Err)
    }

    fn stored(&self, index: u16) -> &[u8] {
        self.entries.get(usize::from(index)).map_or(&[], |entry| &self.bytes[entry.clone()])
    }

    /// Remembers a mistake for `finish` to report.
    pub(super) fn fail(&mut self, mistake: impl fmt::Display) {
        self.mistake.get_or_insert_with(|| Unwritable(mistake.to_string()));
    }

    /// The constant at `index`.
    pub fn get(&self, index: u16) -> Option<Constant<'_>> {
        Some(Constant::parse(self.stored(index)).ok()?.1)
    }

    /// The text of a `Utf8` constant, or none at all for another.
    pub(super) fn text(&self, index: u16) -> JavaStr<'_> {
        if let [tag::UTF8, _, _, text @ ..] = self.stored(index) { JavaStr::new(text) } else { JavaStr::default() }
    }

    /// The name in the `Class` constant at `index`.
    pub fn class_name(&self, index: u16) -> Option<JavaStr<'_>> {
        if let Constant::Class { name } = self.get(index)? { Some(self.text(name)) } else { None }
    }

    /// The field or method that the constant at `index` refers to.
    pub fn member_ref(&self, index: u16) -> Option<MemberRef<'_>> {
        let (kind, class_index, name_and_type) = match self.get(index)? {
            Constant::Fieldref { class, name_and_type } => (MemberKind::Field, class, name_and_type),
            Constant::Methodref { class, name_and_type } => (MemberKind::Method, class, name_and_type),
            Constant::InterfaceMethodref { class, name_and_type } => {
                (MemberKind::InterfaceMethod, class, name_and_type)
            }
            _ => return None,
        };
        let Constant::NameAndType { name, descriptor } = self.get(name_and_type)? else { return None };
        let (class, name, descriptor) = (self.class_name(class_index)?, self.text(name), self.text(descriptor));
        Some(MemberRef { kind, class_index, class, name, descriptor })
    }

    /// The descriptor of the member or dynamic constant at `index`.
    pub(super) fn descriptor(&self, index: u16) -> JavaStr<'_> {
        if let Some(Constant::InterfaceMethodref { name_and_type, .. } | Constant::Dynamic { name_and_type, .. }) =
            self.get(index)
            && let Some(Constant::NameAndType { descriptor, .. }) = self.get(name_and_type)
        {
            return self.text(descriptor);
        }
        JavaStr::default()
    }

    /// Adds a constant of any kind.
    pub fn add(&mut self, constant: Constant<'_>) -> u16 {
        self.index_entries();
        let entry = self.encode(constant);
        let stored = &self.bytes[entry.clone()];
        if let Some(&index) = self.indices.find(self.hasher.hash_one(stored), |&index| self.stored(index) == stored) {
            self.bytes.truncate(entry.start);
            return index;
        }
        self.push(entry)
    }

    /// Adds a constant even if there is an equal one.
    pub(super) fn append(&mut self, constant: Constant<'_>) -> u16 {
        let entry = self.encode(constant);
        self.push(entry)
    }

    fn push(&mut self, entry: Range<usize>) -> u16 {
        let index = self.entries.len();
        let count = index + 1 + usize::from(is_wide(&self.bytes[entry.clone()]));
        if count > u16::MAX.into() {
            self.fail("the constant pool needs more than 65534 entries");
            return 0;
        }
        self.entries.push(entry);
        self.entries.resize(count, 0..0);
        index as u16
    }

    fn index_entries(&mut self) {
        let Self { bytes, entries, indices, hasher, .. } = self;
        let hash = |&index: &u16| hasher.hash_one(&bytes[entries[usize::from(index)].clone()]);
        indices.reserve(entries.len() - self.indexed, hash);
        for index in self.indexed as u16..entries.len() as u16 {
            let stored = &bytes[entries[usize::from(index)].clone()];
            let is_equal = |&other: &u16| &bytes[entries[usize::from(other)].clone()] == stored;
            indices.entry(hash(&index), is_equal, hash).or_insert(index);
        }
        self.indexed = entries.len();
    }

    /// Changes the constant at `index`, and so everything that refers to it. A `Long` or `Double`,
    /// which takes two indices, can be exchanged only with another.
    ///
    /// A class stores each text once, so the `Utf8` with a field's name may also be a string, or the name of another
    /// class's method. `finish` refuses the class if a replaced one stood for several such things. Rename with a
    /// [`Remapper`](super::Remapper) instead.
    pub fn replace(&mut self, index: u16, constant: Constant<'_>) {
        if matches!(self.get(index), Some(old @ Constant::Utf8(_)) if old != constant) {
            self.replaced_texts.push(index);
        }
        let new = self.encode(constant);
        let old = self.stored(index);
        if old.is_empty() || is_wide(old) != is_wide(&self.bytes[new.clone()]) {
            return self.fail(format_args!("constant #{index} cannot be replaced by {constant:?}"));
        }
        if let Ok(entry) = self.indices.find_entry(self.hasher.hash_one(old), |&other| other == index) {
            entry.remove();
        }
        self.entries[usize::from(index)] = new;
        if usize::from(index) < self.indexed {
            let Self { bytes, entries, indices, hasher, .. } = self;
            let hash = |&index: &u16| hasher.hash_one(&bytes[entries[usize::from(index)].clone()]);
            indices.insert_unique(hash(&index), index, hash);
        }
    }

    /// Adds a `Utf8` constant for a name that is ASCII.
    ///
    /// These few are searched for, so that a class to which nothing is added is never indexed.
    pub(super) fn name(&mut self, name: &'static str) -> u16 {
        if let Some(&index) = self.attribute_names.iter().find(|&&index| self.text(index) == name) {
            return index;
        }
        let has_length = |index: &u16| self.entries[usize::from(*index)].len() == 3 + name.len();
        let found = (1..self.count()).filter(has_length).find(|&index| self.text(index) == name);
        let index = found.unwrap_or_else(|| self.add(Constant::Utf8(JavaStr::new(name.as_bytes()))));
        self.attribute_names.push(index);
        index
    }

    /// Adds a `Utf8` constant.
    pub fn utf8(&mut self, text: impl Into<JavaString>) -> u16 {
        self.add(Constant::Utf8(text.into().as_java_str()))
    }

    /// Adds a `Class` constant for a name like `java/lang/String` or `[I`.
    pub fn class(&mut self, name: impl Into<JavaString>) -> u16 {
        let name = self.utf8(name);
        self.add(Constant::Class { name })
    }

    /// Adds a `String` constant.
    pub fn string(&mut self, text: impl Into<JavaString>) -> u16 {
        let text = self.utf8(text);
        self.add(Constant::String { text })
    }

    /// Adds a `NameAndType` constant.
    pub fn name_and_type(&mut self, name: impl Into<JavaString>, descriptor: impl Into<JavaString>) -> u16 {
        let (name, descriptor) = (self.utf8(name), self.utf8(descriptor));
        self.add(Constant::NameAndType { name, descriptor })
    }

    /// Adds a reference to a field or method.
    pub fn member(
        &mut self,
        kind: MemberKind,
        class: impl Into<JavaString>,
        name: impl Into<JavaString>,
        descriptor: impl Into<JavaString>,
    ) -> u16 {
        let class = self.class(class);
        let name_and_type = self.name_and_type(name, descriptor);
        self.add(match kind {
            MemberKind::Field => Constant::Fieldref { class, name_and_type },
            MemberKind::Method => Constant::Methodref { class, name_and_type },
            MemberKind::InterfaceMethod => Constant::InterfaceMethodref { class, name_and_type },
        })
    }

    /// Adds a `MethodHandle` constant and its arguments to the `BootstrapMethods` attribute, and
    /// gives the position there that a `Dynamic` or `InvokeDynamic` constant needs.
    pub fn bootstrap_method(&mut self, handle: u16, arguments: &[u16]) -> u16 {
        *self.bootstrap_positions.entry([&[handle], arguments].concat()).or_insert_with_key(|row| {
            self.has_new_bootstraps = true;
            self.bootstraps.push(row.clone());
            (self.bootstraps.len() - 1) as u16
        })
    }

    /// The contents of `BootstrapMethods`, if they have changed.
    pub(super) fn new_bootstrap_table(&self) -> Written<Option<Vec<u8>>> {
        if !self.has_new_bootstraps {
            return Ok(None);
        }
        let mut out = Vec::new();
        out.count(self.bootstraps.len(), "bootstrap methods")?;
        for row in &self.bootstraps {
            out.shorts([row[0]]);
            out.table(row[1..].as_chunks::<1>().0, "bootstrap arguments")?;
        }
        Ok(Some(out))
    }

    /// Gives the bootstrap methods other rows. No more can then be added.
    pub(super) fn set_bootstraps(&mut self, rows: Vec<Vec<u16>>) {
        self.has_new_bootstraps = !rows.is_empty();
        self.bootstraps = rows;
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) -> Written {
        self.check()?;
        out.count(self.entries.len(), "constants")?;
        // Most entries lie one after another, and are copied together.
        let mut run = 0..0;
        for entry in self.entries.iter().filter(|entry| !entry.is_empty()) {
            if entry.start != run.end {
                out.extend_from_slice(&self.bytes[run]);
                run = entry.clone();
            }
            run.end = entry.end;
        }
        out.extend_from_slice(&self.bytes[run]);
        Ok(())
    }

    /// Stores a constant at the end of `bytes`.
    fn encode(&mut self, constant: Constant<'_>) -> Range<usize> {
        let start = self.bytes.len();
        let mut raw = |tag: u8, bytes: &[u8]| {
            self.bytes.push(tag);
            self.bytes.extend_from_slice(bytes);
        };
        let two = |first: u16, second: u16| (u32::from(first) << 16 | u32::from(second)).to_be_bytes();
        match constant {
            Constant::Utf8(text) => {
                self.bytes.push(tag::UTF8);
                match self.bytes.count(text.as_bytes().len(), "bytes of text in one constant") {
                    Ok(()) => self.bytes.extend_from_slice(text.as_bytes()),
                    Err(mistake) => self.fail(mistake.0),
                }
            }
            Constant::Integer(value) => raw(tag::INTEGER, &value.to_be_bytes()),
            Constant::Float(value) => raw(tag::FLOAT, &value.to_be_bytes()),
            Constant::Long(value) => raw(tag::LONG, &value.to_be_bytes()),
            Constant::Double(value) => raw(tag::DOUBLE, &value.to_be_bytes()),
            Constant::Class { name } => raw(tag::CLASS, &name.to_be_bytes()),
            Constant::String { text } => raw(tag::STRING, &text.to_be_bytes()),
            Constant::Fieldref { class, name_and_type } => raw(tag::FIELDREF, &two(class, name_and_type)),
            Constant::Methodref { class, name_and_type } => raw(tag::METHODREF, &two(class, name_and_type)),
            Constant::InterfaceMethodref { class, name_and_type } => {
                raw(tag::INTERFACE_METHODREF, &two(class, name_and_type))
            }
            Constant::NameAndType { name, descriptor } => raw(tag::NAME_AND_TYPE, &two(name, descriptor)),
            Constant::MethodHandle { kind, member } => raw(tag::METHOD_HANDLE, &two(kind as u16, member)[1..]),
            Constant::MethodType { descriptor } => raw(tag::METHOD_TYPE, &descriptor.to_be_bytes()),
            Constant::Dynamic { bootstrap, name_and_type } => raw(tag::DYNAMIC, &two(bootstrap, name_and_type)),
            Constant::InvokeDynamic { bootstrap, name_and_type } => {
                raw(tag::INVOKE_DYNAMIC, &two(bootstrap, name_and_type))
            }
            Constant::Module { name } => raw(tag::MODULE, &name.to_be_bytes()),
            Constant::Package { name } => raw(tag::PACKAGE, &name.to_be_bytes()),
        }
        start..self.bytes.len()
    }
}

fn is_wide(entry: &[u8]) -> bool {
    matches!(entry, [tag::LONG | tag::DOUBLE, ..])
}

impl fmt::Debug for PoolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolBuilder").field("count", &self.entries.len()).finish_non_exhaustive()
    }
}
