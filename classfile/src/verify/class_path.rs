//! A [`Hierarchy`] for tools, which reads class files as they are needed.

use std::fmt;

use hashbrown::{HashMap, HashSet};

use super::Hierarchy;
use crate::{ClassFile, ClassFlags, Error, FieldFlags, JavaStr, JavaString, MethodFlags, NameAndType};

/// A [`Hierarchy`] over a function that finds a class file by its class's name: `java/lang/String`.
///
/// It remembers what it has read, so use one for many classes.
pub struct ClassPath<F> {
    find: F,
    outlines: Outlines,
}

/// The classes that have been read.
#[derive(Default)]
pub(crate) struct Outlines {
    classes: Vec<Outline>,
    by_name: HashMap<Vec<u8>, LoadedClass>,
}

/// Gives the class file of the class with a name, if there is one.
type Find<'f> = &'f mut dyn FnMut(&str) -> Result<Option<Vec<u8>>, LoadError>;

/// A class that a [`ClassPath`] has read. It means nothing to any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoadedClass(usize);

/// Why a [`ClassPath`] could not load the named class.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// There is no file for it, or the file holds another class.
    NotFound(String),
    /// Its file is damaged.
    Malformed(String, Error),
    /// It is its own supertype.
    Circular(String),
    /// Its file could not be read, for this reason.
    Unreadable(String, String),
}

struct Outline {
    name: JavaString,
    superclass: Option<JavaString>,
    is_interface: bool,
    /// For each member, by its name and descriptor, whether it is protected.
    members: HashMap<Vec<u8>, bool>,
}

/// No name contains a semicolon.
fn member_key(name: JavaStr<'_>, descriptor: JavaStr<'_>) -> Vec<u8> {
    [name.as_bytes(), b";", descriptor.as_bytes()].concat()
}

impl Outline {
    /// The outline of a class, and the names of its direct supertypes.
    fn read(bytes: &[u8]) -> Result<(Self, Vec<JavaString>), Error> {
        let class = ClassFile::parse(bytes)?;
        let fields = class.fields().map(|f| (f.name(), f.descriptor(), f.flags().contains(FieldFlags::PROTECTED)));
        let methods = class.methods().map(|m| (m.name(), m.descriptor(), m.flags().contains(MethodFlags::PROTECTED)));
        let members = fields.chain(methods).map(|(name, descriptor, flag)| Ok((member_key(name?, descriptor?), flag)));
        let outline = Self {
            name: class.name()?.into(),
            superclass: class.super_name()?.map(JavaString::from),
            is_interface: class.flags().contains(ClassFlags::INTERFACE),
            members: members.collect::<Result<_, Error>>()?,
        };
        let supertypes = class.interfaces().chain(class.super_class());
        let names = supertypes.map(|index| class.pool().class_name(index).map(JavaString::from));
        Ok((outline, names.collect::<Result<_, _>>()?))
    }
}

fn read(name: &JavaString, find: Find<'_>) -> Result<(Outline, Vec<JavaString>), LoadError> {
    let text = name.to_string();
    // A name comes from a class file, and `find` may well make a path of it.
    let is_legal = !text.contains('.') && !text.split('/').any(str::is_empty);
    if !is_legal {
        return Err(LoadError::NotFound(text));
    }
    match find(&text)?.map(|bytes| Outline::read(&bytes)) {
        Some(Ok(read)) if read.0.name == *name => Ok(read),
        Some(Err(error)) => Err(LoadError::Malformed(text, error)),
        _ => Err(LoadError::NotFound(text)),
    }
}

impl Outlines {
    pub fn load(&mut self, name: JavaStr<'_>, find: Find<'_>) -> Result<LoadedClass, LoadError> {
        if let Some(&class) = self.by_name.get(name.as_bytes()) {
            return Ok(class);
        }
        // Each class here waits for its remaining supertypes, of which the next entry is one.
        let mut waiting = vec![read(&name.into(), find)?];
        let mut started: HashSet<JavaString> = HashSet::from_iter([name.into()]);
        while let Some((outline, mut supertypes)) = waiting.pop() {
            let Some(next) = supertypes.pop() else {
                self.by_name.insert(outline.name.as_bytes().to_vec(), LoadedClass(self.classes.len()));
                self.classes.push(outline);
                continue;
            };
            waiting.push((outline, supertypes));
            if !self.by_name.contains_key(next.as_bytes()) {
                if !started.insert(next.clone()) {
                    return Err(LoadError::Circular(next.to_string()));
                }
                waiting.push(read(&next, find)?);
            }
        }
        Ok(self.by_name[name.as_bytes()])
    }

    pub fn name(&self, class: &LoadedClass) -> JavaString {
        self.classes[class.0].name.clone()
    }

    pub fn superclass(&self, class: &LoadedClass) -> Option<LoadedClass> {
        self.by_name.get(self.classes[class.0].superclass.as_ref()?.as_bytes()).copied()
    }

    pub fn is_interface(&self, class: &LoadedClass) -> bool {
        self.classes[class.0].is_interface
    }

    pub fn is_protected(&self, class: &LoadedClass, member: NameAndType<'_>) -> Option<bool> {
        self.classes[class.0].members.get(&member_key(member.name, member.descriptor)).copied()
    }
}

impl<F: FnMut(&str) -> Option<Vec<u8>>> ClassPath<F> {
    /// A hierarchy that calls `find` for each class that it needs.
    pub fn new(find: F) -> Self {
        Self { find, outlines: Outlines::default() }
    }
}

impl<F: FnMut(&str) -> Option<Vec<u8>>> Hierarchy for ClassPath<F> {
    type Class = LoadedClass;
    type Error = LoadError;

    fn load(&mut self, name: JavaStr<'_>) -> Result<LoadedClass, LoadError> {
        self.outlines.load(name, &mut |name| Ok((self.find)(name)))
    }

    fn name(&self, class: &LoadedClass) -> JavaString {
        self.outlines.name(class)
    }

    fn superclass(&self, class: &LoadedClass) -> Option<LoadedClass> {
        self.outlines.superclass(class)
    }

    fn is_interface(&self, class: &LoadedClass) -> bool {
        self.outlines.is_interface(class)
    }

    fn is_protected(&self, class: &LoadedClass, member: NameAndType<'_>) -> Option<bool> {
        self.outlines.is_protected(class, member)
    }
}

impl<F> fmt::Debug for ClassPath<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassPath").field("loaded", &self.outlines.classes.len()).finish_non_exhaustive()
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound(name) => write!(f, "cannot find class {name}"),
            Self::Malformed(name, error) => write!(f, "class {name} is damaged {error}"),
            Self::Unreadable(name, reason) => write!(f, "cannot read class {name}: {reason}"),
            Self::Circular(name) => write!(f, "class {name} is its own supertype"),
        }
    }
}

impl std::error::Error for LoadError {}
