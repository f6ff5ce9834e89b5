//! The outline of a class file (JVMS §4.1): its header, and where each member's attributes are.

use std::fmt;

use nom::Parser;

use crate::attribute::{Attributes, Code, Span};
use crate::parse::{self, Parsed, counted, failure, invalid, u2, u4};
use crate::{ClassFlags, ConstantPool, ErrorKind, FieldFlags, JavaStr, MethodFlags, Result, Table};

pub(crate) const MAGIC: u32 = 0xCAFE_BABE;

/// A parsed class file. It borrows the bytes, and decodes constants and attributes when asked.
#[derive(Clone)]
pub struct ClassFile<'a> {
    version: Version,
    pool: ConstantPool<'a>,
    flags: ClassFlags,
    this_class: u16,
    super_class: u16,
    interfaces: Table<'a, u16>,
    fields: Vec<MemberOutline<'a>>,
    methods: Vec<MemberOutline<'a>>,
    attributes: Span<'a>,
}

/// The version of the class file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// 44 more than the Java release: 61 for Java 17.
    pub major: u16,
    /// Since Java 12, either 0 or 65535 for a class that uses preview features.
    pub minor: u16,
}

#[derive(Clone, Copy)]
struct MemberOutline<'a> {
    flags: u16,
    name: u16,
    descriptor: u16,
    attributes: Span<'a>,
}

/// A [`Field`] or a [`Method`].
#[derive(Clone, Copy, Debug)]
pub struct Member<'a, Flags> {
    flags: Flags,
    name: u16,
    descriptor: u16,
    pool: &'a ConstantPool<'a>,
    attributes: Span<'a>,
}

/// A field that a class declares.
pub type Field<'a> = Member<'a, FieldFlags>;
/// A method that a class declares.
pub type Method<'a> = Member<'a, MethodFlags>;

impl<'a> ClassFile<'a> {
    /// Finds the constants, members and attributes of a class, without looking inside them.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        parse::finish(bytes, Self::outline(bytes))
    }

    fn outline(file: &'a [u8]) -> Parsed<'a, Self> {
        if u32::try_from(file.len()).is_err() {
            return invalid(file, "a class file under 4 GiB");
        }
        let (input, version) = Version::parse_header(file)?;
        let (input, pool) = ConstantPool::parse(file, input)?;
        let (input, (flags, this_class, super_class, interfaces, fields, methods, attributes)) = (
            u2("the class's access flags").map(ClassFlags::from),
            u2("the index of this class"),
            u2("the index of the superclass"),
            Table::parse,
            counted("the number of fields", MemberOutline::parse),
            counted("the number of methods", MemberOutline::parse),
            Span::parse,
        )
            .parse(input)?;
        Ok((input, Self { version, pool, flags, this_class, super_class, interfaces, fields, methods, attributes }))
    }

    /// The bytes it was parsed from.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.pool.file
    }

    /// The version of the format.
    #[inline]
    pub fn version(&self) -> Version {
        self.version
    }

    /// The constant pool.
    #[inline]
    pub fn pool(&self) -> &ConstantPool<'a> {
        &self.pool
    }

    /// The access flags.
    #[inline]
    pub fn flags(&self) -> ClassFlags {
        self.flags
    }

    /// The index of the `Class` constant that names this class.
    #[inline]
    pub fn this_class(&self) -> u16 {
        self.this_class
    }

    /// The index of the superclass's `Class` constant. `java/lang/Object` and modules have none.
    #[inline]
    pub fn super_class(&self) -> Option<u16> {
        (self.super_class != 0).then_some(self.super_class)
    }

    /// The name of this class: `java/lang/String`.
    #[inline]
    pub fn name(&self) -> Result<JavaStr<'a>> {
        self.pool.class_name(self.this_class)
    }

    /// The name of the superclass.
    pub fn super_name(&self) -> Result<Option<JavaStr<'a>>> {
        self.super_class().map(|index| self.pool.class_name(index)).transpose()
    }

    /// The indices of the direct superinterfaces' `Class` constants.
    #[inline]
    pub fn interfaces(&self) -> Table<'a, u16> {
        self.interfaces.clone()
    }

    /// The fields, in the file's order.
    #[inline]
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'_>> + Clone {
        self.fields.iter().map(|outline| outline.with(&self.pool))
    }

    /// The methods, in the file's order.
    #[inline]
    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method<'_>> + Clone {
        self.methods.iter().map(|outline| outline.with(&self.pool))
    }

    /// The field at a position in [`fields`](Self::fields).
    #[inline]
    pub fn field(&self, position: usize) -> Option<Field<'_>> {
        self.fields.get(position).map(|outline| outline.with(&self.pool))
    }

    /// The method at a position in [`methods`](Self::methods).
    #[inline]
    pub fn method(&self, position: usize) -> Option<Method<'_>> {
        self.methods.get(position).map(|outline| outline.with(&self.pool))
    }

    /// Where the access flags are in the file: just after the constant pool.
    pub fn flags_offset(&self) -> usize {
        self.interfaces.offset_in(self.bytes()) - 8
    }

    /// The attributes of the class itself.
    #[inline]
    pub fn attributes(&self) -> Attributes<'_> {
        self.attributes.with(&self.pool)
    }
}

impl fmt::Debug for ClassFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassFile").field("name", &self.name()).field("version", &self.version).finish_non_exhaustive()
    }
}

impl Version {
    /// The magic number and the version after it.
    pub(crate) fn parse_header(file: &[u8]) -> Parsed<'_, Self> {
        let (input, magic) = u4("the magic number")(file)?;
        if magic != MAGIC {
            return Err(failure(file, ErrorKind::Magic(magic)));
        }
        (u2("the minor version"), u2("the major version")).map(|(minor, major)| Self { major, minor }).parse(input)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl<'a> MemberOutline<'a> {
    #[inline]
    fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        (u2("a member's access flags"), u2("a member's name"), u2("a member's descriptor"), Span::parse)
            .map(|(flags, name, descriptor, attributes)| Self { flags, name, descriptor, attributes })
            .parse(input)
    }

    #[inline]
    fn with<Flags: From<u16>>(self, pool: &'a ConstantPool<'a>) -> Member<'a, Flags> {
        let Self { flags, name, descriptor, attributes } = self;
        Member { flags: flags.into(), name, descriptor, pool, attributes }
    }
}

impl<'a, Flags: Copy> Member<'a, Flags> {
    /// The access flags.
    #[inline]
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> Result<JavaStr<'a>> {
        self.pool.utf8(self.name)
    }

    /// The field or method descriptor.
    #[inline]
    pub fn descriptor(&self) -> Result<JavaStr<'a>> {
        self.pool.utf8(self.descriptor)
    }

    /// The index of the name's `Utf8` constant.
    #[inline]
    pub fn name_index(&self) -> u16 {
        self.name
    }

    /// The index of the descriptor's `Utf8` constant.
    #[inline]
    pub fn descriptor_index(&self) -> u16 {
        self.descriptor
    }

    /// Where it starts in the file.
    pub(crate) fn offset(&self) -> usize {
        parse::offset_in(self.pool.file, self.attributes.0) - 8
    }

    /// The attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        self.attributes.with(self.pool)
    }
}

impl<'a> Method<'a> {
    /// The flags that count. A class initialiser is static, and no more, whatever it says (JVMS §4.6).
    pub(crate) fn effective_flags(&self) -> MethodFlags {
        if self.name().is_ok_and(|name| name == "<clinit>") { MethodFlags::STATIC } else { self.flags }
    }

    /// The body, which abstract and native methods lack.
    #[inline]
    pub fn code(&self) -> Result<Option<Code<'a>>> {
        self.attributes().code()
    }
}
