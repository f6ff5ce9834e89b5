//! The constant pool (JVMS §4.4). Parsing notes where each constant starts; reading one decodes it.

use std::fmt;

use nom::Parser;

use crate::parse::{self, Parsed, bytes, failure, invalid, offset_in, u1, u2, u4};
use crate::{Error, ErrorKind, JavaStr, Result};

pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELDREF: u8 = 9;
    pub const METHODREF: u8 = 10;
    pub const INTERFACE_METHODREF: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// The constants of one class. Each accessor fails if the index names another kind of constant.
#[derive(Clone)]
pub struct ConstantPool<'a> {
    /// The whole class file.
    pub(crate) file: &'a [u8],
    /// Where each constant's tag is. An unusable index has 0, where the magic number is no tag.
    offsets: Vec<u32>,
}

/// A constant as it is stored: every `u16` but `bootstrap` is the index of another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are those of JVMS §4.4")]
pub enum Constant<'a> {
    Utf8(JavaStr<'a>),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class { name: u16 },
    String { text: u16 },
    Fieldref { class: u16, name_and_type: u16 },
    Methodref { class: u16, name_and_type: u16 },
    InterfaceMethodref { class: u16, name_and_type: u16 },
    NameAndType { name: u16, descriptor: u16 },
    MethodHandle { kind: HandleKind, member: u16 },
    MethodType { descriptor: u16 },
    Dynamic { bootstrap: u16, name_and_type: u16 },
    InvokeDynamic { bootstrap: u16, name_and_type: u16 },
    Module { name: u16 },
    Package { name: u16 },
}

/// What a method handle does (JVMS §5.4.3.5). Its discriminant is its `reference_kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named after the instruction it behaves as")]
pub enum HandleKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

/// Which of the three kinds of constant a [`MemberRef`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberKind {
    /// A `Fieldref`.
    Field,
    /// A `Methodref`.
    Method,
    /// An `InterfaceMethodref`.
    InterfaceMethod,
}

/// A `NameAndType` constant, with its text looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameAndType<'a> {
    /// The member's name.
    pub name: JavaStr<'a>,
    /// Its field or method descriptor.
    pub descriptor: JavaStr<'a>,
}

/// A reference to a field or method, with its text looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberRef<'a> {
    /// Which kind of constant it is.
    pub kind: MemberKind,
    /// The index of the `Class` constant that `class` came from.
    pub class_index: u16,
    /// The class in which the search for the member starts.
    pub class: JavaStr<'a>,
    /// The member's name.
    pub name: JavaStr<'a>,
    /// Its field or method descriptor.
    pub descriptor: JavaStr<'a>,
}

/// A `MethodHandle` constant, with its member looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodHandle<'a> {
    /// What it does with the member.
    pub kind: HandleKind,
    /// The index of the constant that `member` came from.
    pub member_index: u16,
    /// The field or method.
    pub member: MemberRef<'a>,
}

/// A `Dynamic` or `InvokeDynamic` constant, with its text looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DynamicRef<'a> {
    /// A position in the `BootstrapMethods` attribute.
    pub bootstrap: u16,
    /// The name handed to the bootstrap method.
    pub name: JavaStr<'a>,
    /// The constant's field descriptor, or the call site's method descriptor.
    pub descriptor: JavaStr<'a>,
}

impl HandleKind {
    /// The kind with this `reference_kind`.
    pub const fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            1 => Self::GetField,
            2 => Self::GetStatic,
            3 => Self::PutField,
            4 => Self::PutStatic,
            5 => Self::InvokeVirtual,
            6 => Self::InvokeStatic,
            7 => Self::InvokeSpecial,
            8 => Self::NewInvokeSpecial,
            9 => Self::InvokeInterface,
            _ => return None,
        })
    }
}

impl<'a> Constant<'a> {
    #[inline(always)]
    pub(crate) fn parse(start: &'a [u8]) -> Parsed<'a, Self> {
        let (input, tag) = u1("a constant's tag")(start)?;
        let index = u2("a constant pool index");
        let pair = |make: fn(u16, u16) -> Self| (index, index).map(|(first, second)| make(first, second)).parse(input);
        match tag {
            tag::UTF8 => utf8(input).map(|(rest, text)| (rest, Self::Utf8(text))),
            tag::INTEGER => parse::s4("an int").map(Self::Integer).parse(input),
            tag::FLOAT => u4("a float").map(|bits| Self::Float(f32::from_bits(bits))).parse(input),
            tag::LONG => parse::u8("a long").map(|bits| Self::Long(bits.cast_signed())).parse(input),
            tag::DOUBLE => parse::u8("a double").map(|bits| Self::Double(f64::from_bits(bits))).parse(input),
            tag::CLASS => index.map(|name| Self::Class { name }).parse(input),
            tag::STRING => index.map(|text| Self::String { text }).parse(input),
            tag::FIELDREF => pair(|class, name_and_type| Self::Fieldref { class, name_and_type }),
            tag::METHODREF => pair(|class, name_and_type| Self::Methodref { class, name_and_type }),
            tag::INTERFACE_METHODREF => pair(|class, name_and_type| Self::InterfaceMethodref { class, name_and_type }),
            tag::NAME_AND_TYPE => pair(|name, descriptor| Self::NameAndType { name, descriptor }),
            tag::METHOD_HANDLE => {
                let (rest, (code, member)) = (u1("a method handle's kind"), index).parse(input)?;
                match HandleKind::from_code(code) {
                    Some(kind) => Ok((rest, Self::MethodHandle { kind, member })),
                    None => invalid(input, "a method handle's kind, from 1 to 9"),
                }
            }
            tag::METHOD_TYPE => index.map(|descriptor| Self::MethodType { descriptor }).parse(input),
            tag::DYNAMIC => pair(|bootstrap, name_and_type| Self::Dynamic { bootstrap, name_and_type }),
            tag::INVOKE_DYNAMIC => pair(|bootstrap, name_and_type| Self::InvokeDynamic { bootstrap, name_and_type }),
            tag::MODULE => index.map(|name| Self::Module { name }).parse(input),
            tag::PACKAGE => index.map(|name| Self::Package { name }).parse(input),
            _ => Err(failure(start, ErrorKind::ConstantTag(tag))),
        }
    }
}

#[inline(always)]
fn utf8(input: &[u8]) -> Parsed<'_, JavaStr<'_>> {
    let (input, length) = u2("a Utf8 constant's length")(input)?;
    bytes(length.into(), "a Utf8 constant's text").map(JavaStr::new).parse(input)
}

/// Steps over one constant, and gives its tag.
#[inline(always)]
fn skip_constant(start: &[u8]) -> Parsed<'_, u8> {
    // Sizes by tag, in a table because a branch on the tag is mispredicted at most constants.
    const SIZES: [u8; 21] = [0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2];
    let (input, tag) = u1("a constant's tag")(start)?;
    let Some(&size @ 1..) = SIZES.get(usize::from(tag)) else {
        return Err(failure(start, ErrorKind::ConstantTag(tag)));
    };
    let (_, first) = u2("the rest of a constant")(input)?;
    let text = if tag == tag::UTF8 { usize::from(first) } else { 0 };
    let (rest, _) = bytes(usize::from(size) + text, "the rest of a constant")(input)?;
    Ok((rest, tag))
}

impl<'a> ConstantPool<'a> {
    pub(crate) fn parse(file: &'a [u8], start: &'a [u8]) -> Parsed<'a, Self> {
        let (mut input, count) = u2("the size of the constant pool")(start)?;
        let count = usize::from(count);
        let mut offsets = Vec::with_capacity(count.min(input.len() / 3));
        offsets.push(0);
        while offsets.len() < count {
            offsets.push(offset_in(file, input) as u32);
            let (rest, tag) = skip_constant(input)?;
            if matches!(tag, tag::LONG | tag::DOUBLE) {
                offsets.push(0);
            }
            input = rest;
        }
        if offsets.len() != count {
            return invalid(start, "a constant pool size that covers its constants");
        }
        Ok((input, Self { file, offsets }))
    }

    /// One more than the highest index: the file's `constant_pool_count`.
    #[inline]
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// The indices that hold a constant: not 0, nor the one after a `Long` or `Double`.
    #[inline]
    pub fn indices(&self) -> impl Iterator<Item = u16> {
        self.offsets.iter().enumerate().filter(|&(_, &offset)| offset != 0).map(|(index, _)| index as u16)
    }

    /// The file from a constant's tag on.
    #[inline]
    fn entry(&self, index: u16) -> &'a [u8] {
        let offset = self.offsets.get(usize::from(index)).copied().unwrap_or(0);
        self.file.get(offset as usize..).unwrap_or_default()
    }

    /// The tag of the constant at `index`, or a byte that is no tag.
    #[inline]
    pub fn tag(&self, index: u16) -> u8 {
        self.entry(index).first().copied().unwrap_or(0)
    }

    /// The bytes that store the constant at `index`, of which an unusable index has none.
    pub(crate) fn stored(&self, index: u16) -> &'a [u8] {
        let entry = self.entry(index);
        skip_constant(entry).map_or(&[], |(rest, _)| &entry[..entry.len() - rest.len()])
    }

    /// Where the constant at `index` is in the file, or else where the pool's size is.
    pub(crate) fn offset_of(&self, index: u16) -> usize {
        const COUNT_OFFSET: usize = 8;
        offset_in(self.file, self.entry(index)).max(COUNT_OFFSET)
    }

    #[cold]
    fn mismatch(&self, index: u16, expected: &'static str) -> Error {
        Error::new(self.offset_of(index), ErrorKind::ConstantIndex { index, expected })
    }

    /// The constant at `index`, whatever its kind.
    #[inline]
    pub fn get(&self, index: u16) -> Result<Constant<'a>> {
        match self.entry(index) {
            [0xCA, ..] => Err(self.mismatch(index, "any")),
            entry => Constant::parse(entry).map(|(_, constant)| constant).map_err(|at| parse::locate(self.file, at)),
        }
    }

    /// The text of a `Utf8` constant.
    #[inline]
    pub fn utf8(&self, index: u16) -> Result<JavaStr<'a>> {
        if let [tag::UTF8, high, low, rest @ ..] = self.entry(index)
            && let Some(text) = rest.get(..u16::from_be_bytes([*high, *low]).into())
        {
            return Ok(JavaStr::new(text));
        }
        Err(self.mismatch(index, "Utf8"))
    }

    /// The text of a constant that holds only the index of a `Utf8`.
    #[inline]
    fn text_of(&self, index: u16, tag: u8, expected: &'static str) -> Result<JavaStr<'a>> {
        match *self.entry(index) {
            [found, high, low, ..] if found == tag => self.utf8(u16::from_be_bytes([high, low])),
            _ => Err(self.mismatch(index, expected)),
        }
    }

    /// The tag of a constant and the two indices it holds, if it is of a kind that holds two.
    #[inline]
    fn pair(&self, index: u16) -> (u8, u16, u16) {
        match *self.entry(index) {
            [tag, a, b, c, d, ..] => (tag, u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])),
            _ => (0, 0, 0),
        }
    }

    /// The name in a `Class` constant: `java/lang/String` or `[I`.
    #[inline]
    pub fn class_name(&self, index: u16) -> Result<JavaStr<'a>> {
        self.text_of(index, tag::CLASS, "Class")
    }

    /// The text of a `String` constant.
    #[inline]
    pub fn string(&self, index: u16) -> Result<JavaStr<'a>> {
        self.text_of(index, tag::STRING, "String")
    }

    /// The descriptor in a `MethodType` constant.
    pub fn method_type(&self, index: u16) -> Result<JavaStr<'a>> {
        self.text_of(index, tag::METHOD_TYPE, "MethodType")
    }

    /// The name in a `Module` constant.
    pub fn module_name(&self, index: u16) -> Result<JavaStr<'a>> {
        self.text_of(index, tag::MODULE, "Module")
    }

    /// The name in a `Package` constant.
    pub fn package_name(&self, index: u16) -> Result<JavaStr<'a>> {
        self.text_of(index, tag::PACKAGE, "Package")
    }

    /// A `NameAndType` constant.
    #[inline]
    pub fn name_and_type(&self, index: u16) -> Result<NameAndType<'a>> {
        match self.pair(index) {
            (tag::NAME_AND_TYPE, name, descriptor) => {
                Ok(NameAndType { name: self.utf8(name)?, descriptor: self.utf8(descriptor)? })
            }
            _ => Err(self.mismatch(index, "NameAndType")),
        }
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` constant.
    #[inline]
    pub fn member_ref(&self, index: u16) -> Result<MemberRef<'a>> {
        let (tag, class_index, name_and_type) = self.pair(index);
        let kind = match tag {
            tag::FIELDREF => MemberKind::Field,
            tag::METHODREF => MemberKind::Method,
            tag::INTERFACE_METHODREF => MemberKind::InterfaceMethod,
            _ => return Err(self.mismatch(index, "Fieldref, Methodref or InterfaceMethodref")),
        };
        let NameAndType { name, descriptor } = self.name_and_type(name_and_type)?;
        Ok(MemberRef { kind, class_index, class: self.class_name(class_index)?, name, descriptor })
    }

    /// A `MethodHandle` constant.
    pub fn method_handle(&self, index: u16) -> Result<MethodHandle<'a>> {
        match self.get(index)? {
            Constant::MethodHandle { kind, member } => {
                Ok(MethodHandle { kind, member_index: member, member: self.member_ref(member)? })
            }
            _ => Err(self.mismatch(index, "MethodHandle")),
        }
    }

    /// A `Dynamic` constant.
    pub fn dynamic(&self, index: u16) -> Result<DynamicRef<'a>> {
        self.dynamic_ref(index, tag::DYNAMIC, "Dynamic")
    }

    /// An `InvokeDynamic` constant.
    pub fn invoke_dynamic(&self, index: u16) -> Result<DynamicRef<'a>> {
        self.dynamic_ref(index, tag::INVOKE_DYNAMIC, "InvokeDynamic")
    }

    fn dynamic_ref(&self, index: u16, tag: u8, expected: &'static str) -> Result<DynamicRef<'a>> {
        let (found, bootstrap, name_and_type) = self.pair(index);
        if found != tag {
            return Err(self.mismatch(index, expected));
        }
        let NameAndType { name, descriptor } = self.name_and_type(name_and_type)?;
        Ok(DynamicRef { bootstrap, name, descriptor })
    }
}

impl fmt::Debug for ConstantPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConstantPool").field("count", &self.count()).finish_non_exhaustive()
    }
}
