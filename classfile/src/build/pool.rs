//! A constant pool that grows, and holds each new constant once.

use std::collections::HashMap;
use std::fmt;

use super::output::{Output, Unwritable, Written};
use crate::pool::tag;
use crate::{ClassFile, Constant, JavaStr, JavaString, MemberKind};

/// The constants of a class that is being built. Adding one gives its index, or that of an equal one.
#[derive(Clone)]
pub struct PoolBuilder {
    /// Each constant as it is stored. An unusable index has no bytes.
    entries: Vec<Vec<u8>>,
    /// The index of each of the first `indexed` entries, filled in only once a constant is added.
    indices: HashMap<Vec<u8>, u16>,
    indexed: usize,
    /// Each bootstrap method's handle, then its arguments.
    bootstraps: Vec<Vec<u16>>,
    bootstrap_positions: HashMap<Vec<u16>, u16>,
    has_new_bootstraps: bool,
    /// The first mistake made anywhere in the class, since every part of the builder can reach its pool.
    mistake: Option<Unwritable>,
}

impl PoolBuilder {
    pub(super) fn new() -> Self {
        Self {
            entries: vec![Vec::new()],
            indices: HashMap::new(),
            indexed: 1,
            bootstraps: Vec::new(),
            bootstrap_positions: HashMap::new(),
            has_new_bootstraps: false,
            mistake: None,
        }
    }

    pub(super) fn copy(class: &ClassFile<'_>) -> Self {
        let pool = class.pool();
        let rows = class.attributes().bootstrap_methods().ok().flatten().unwrap_or_default();
        let bootstraps: Vec<Vec<u16>> =
            rows.map(|row| [row.method].into_iter().chain(row.arguments).collect()).collect();
        Self {
            entries: (0..pool.count()).map(|index| pool.stored(index).to_vec()).collect(),
            bootstrap_positions: bootstraps.iter().cloned().zip(0..=u16::MAX).collect(),
            bootstraps,
            ..Self::new()
        }
    }

    /// Remembers a mistake for `finish` to report.
    pub(super) fn fail(&mut self, mistake: impl fmt::Display) {
        self.mistake.get_or_insert_with(|| Unwritable(mistake.to_string()));
    }

    /// The constant at `index`.
    pub fn get(&self, index: u16) -> Option<Constant<'_>> {
        Some(Constant::parse(self.entries.get(usize::from(index))?).ok()?.1)
    }

    /// The text of a `Utf8` constant, or none at all for another.
    pub(super) fn text(&self, index: u16) -> JavaStr<'_> {
        if let Some(Constant::Utf8(text)) = self.get(index) { text } else { JavaStr::default() }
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
        for (index, entry) in self.entries.iter().enumerate().skip(self.indexed) {
            self.indices.entry(entry.clone()).or_insert(index as u16);
        }
        self.indexed = self.entries.len();
        let entry = self.encode(constant);
        if let Some(&index) = self.indices.get(&entry) {
            return index;
        }
        let index = self.entries.len();
        let count = self.entries.len() + 1 + usize::from(is_wide(&entry));
        if count > u16::MAX.into() {
            self.fail("the constant pool needs more than 65534 entries");
            return 0;
        }
        self.entries.push(entry);
        self.entries.resize(count, Vec::new());
        index as u16
    }

    /// Changes the constant at `index`, and so everything that refers to it. A `Long` or `Double`,
    /// which takes two indices, can be exchanged only with another.
    pub fn replace(&mut self, index: u16, constant: Constant<'_>) {
        let new = self.encode(constant);
        match self.entries.get_mut(usize::from(index)) {
            Some(old) if !old.is_empty() && is_wide(old) == is_wide(&new) => {
                if self.indices.get(old) == Some(&index) {
                    self.indices.remove(old);
                }
                self.indices.entry(new.clone()).or_insert(index);
                *old = new;
            }
            _ => self.fail(format_args!("constant #{index} cannot be replaced by {constant:?}")),
        }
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

    pub(super) fn write(&self, out: &mut Vec<u8>) -> Written {
        self.mistake.clone().map_or(Ok(()), Err)?;
        out.count(self.entries.len(), "constants")?;
        for entry in &self.entries {
            out.extend_from_slice(entry);
        }
        Ok(())
    }

    fn encode(&mut self, constant: Constant<'_>) -> Vec<u8> {
        let raw = |tag: u8, bytes: &[u8]| [&[tag], bytes].concat();
        let one = |tag: u8, index: u16| raw(tag, &index.to_be_bytes());
        let two =
            |tag: u8, first: u16, second: u16| raw(tag, &(u32::from(first) << 16 | u32::from(second)).to_be_bytes());
        match constant {
            Constant::Utf8(text) => {
                let mut entry = vec![tag::UTF8];
                match entry.count(text.as_bytes().len(), "bytes of text in one constant") {
                    Ok(()) => entry.extend(text.as_bytes()),
                    Err(mistake) => self.fail(mistake.0),
                }
                entry
            }
            Constant::Integer(value) => raw(tag::INTEGER, &value.to_be_bytes()),
            Constant::Float(value) => raw(tag::FLOAT, &value.to_be_bytes()),
            Constant::Long(value) => raw(tag::LONG, &value.to_be_bytes()),
            Constant::Double(value) => raw(tag::DOUBLE, &value.to_be_bytes()),
            Constant::Class { name } => one(tag::CLASS, name),
            Constant::String { text } => one(tag::STRING, text),
            Constant::Fieldref { class, name_and_type } => two(tag::FIELDREF, class, name_and_type),
            Constant::Methodref { class, name_and_type } => two(tag::METHODREF, class, name_and_type),
            Constant::InterfaceMethodref { class, name_and_type } => {
                two(tag::INTERFACE_METHODREF, class, name_and_type)
            }
            Constant::NameAndType { name, descriptor } => two(tag::NAME_AND_TYPE, name, descriptor),
            Constant::MethodHandle { kind, member } => [vec![tag::METHOD_HANDLE], one(kind as u8, member)].concat(),
            Constant::MethodType { descriptor } => one(tag::METHOD_TYPE, descriptor),
            Constant::Dynamic { bootstrap, name_and_type } => two(tag::DYNAMIC, bootstrap, name_and_type),
            Constant::InvokeDynamic { bootstrap, name_and_type } => two(tag::INVOKE_DYNAMIC, bootstrap, name_and_type),
            Constant::Module { name } => one(tag::MODULE, name),
            Constant::Package { name } => one(tag::PACKAGE, name),
        }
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
