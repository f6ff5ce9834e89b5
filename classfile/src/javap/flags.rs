//! The words for access flags, in the order in which a listing gives them.

use std::fmt;

/// Each flag's bit and its word.
pub(crate) type Words = &'static [(u16, &'static str)];

const PUBLIC: (u16, &str) = (0x0001, "ACC_PUBLIC");
const PRIVATE: (u16, &str) = (0x0002, "ACC_PRIVATE");
const PROTECTED: (u16, &str) = (0x0004, "ACC_PROTECTED");
const STATIC: (u16, &str) = (0x0008, "ACC_STATIC");
const FINAL: (u16, &str) = (0x0010, "ACC_FINAL");
const INTERFACE: (u16, &str) = (0x0200, "ACC_INTERFACE");
const ABSTRACT: (u16, &str) = (0x0400, "ACC_ABSTRACT");
const SYNTHETIC: (u16, &str) = (0x1000, "ACC_SYNTHETIC");
const ANNOTATION: (u16, &str) = (0x2000, "ACC_ANNOTATION");
const ENUM: (u16, &str) = (0x4000, "ACC_ENUM");
const MANDATED: (u16, &str) = (0x8000, "ACC_MANDATED");

pub(crate) const CLASS: Words =
    &[PUBLIC, FINAL, (0x0020, "ACC_SUPER"), INTERFACE, ABSTRACT, SYNTHETIC, ANNOTATION, ENUM, (0x8000, "ACC_MODULE")];
pub(crate) const INNER_CLASS: Words =
    &[PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, INTERFACE, ABSTRACT, SYNTHETIC, ANNOTATION, ENUM];
pub(crate) const FIELD: Words =
    &[PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, (0x0040, "ACC_VOLATILE"), (0x0080, "ACC_TRANSIENT"), SYNTHETIC, ENUM];
pub(crate) const METHOD: Words = &[
    PUBLIC,
    PRIVATE,
    PROTECTED,
    STATIC,
    FINAL,
    (0x0020, "ACC_SYNCHRONIZED"),
    (0x0040, "ACC_BRIDGE"),
    (0x0080, "ACC_VARARGS"),
    (0x0100, "ACC_NATIVE"),
    ABSTRACT,
    (0x0800, "ACC_STRICT"),
    SYNTHETIC,
];
pub(crate) const PARAMETER: Words = &[FINAL, SYNTHETIC, MANDATED];
pub(crate) const MODULE: Words = &[(0x0020, "ACC_OPEN"), MANDATED, SYNTHETIC];
pub(crate) const REQUIRES: Words = &[(0x0020, "ACC_TRANSITIVE"), (0x0040, "ACC_STATIC_PHASE"), SYNTHETIC, MANDATED];
pub(crate) const PACKAGE: Words = &[MANDATED, SYNTHETIC];

/// Java's modifiers. A bit means the same wherever it is one, so a mask picks those of a kind of declaration.
const MODIFIERS: Words = &[
    (0x0001, "public"),
    (0x0002, "private"),
    (0x0004, "protected"),
    (0x0008, "static"),
    (0x0010, "final"),
    (0x0020, "synchronized"),
    (0x0040, "volatile"),
    (0x0080, "transient"),
    (0x0100, "native"),
    (0x0400, "abstract"),
    (0x0800, "strictfp"),
];
pub(super) const CLASS_MODIFIERS: u16 = 0x0411;
pub(super) const INNER_CLASS_MODIFIERS: u16 = 0x041F;
pub(super) const FIELD_MODIFIERS: u16 = 0x00DF;
pub(super) const METHOD_MODIFIERS: u16 = 0x0D3F;

/// The word of each flag that is set, between `before` and `after`.
pub(super) fn each(flags: u16, words: Words, before: &'static str, after: &'static str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        words.iter().filter(|(bit, _)| flags & bit != 0).try_for_each(|(_, word)| write!(f, "{before}{word}{after}"))
    })
}

/// The modifiers among `flags`, each followed by a space.
pub(super) fn modifiers(flags: u16) -> impl fmt::Display {
    each(flags, MODIFIERS, "", " ")
}

/// As [`modifiers`], without the `abstract` that every interface has.
pub(super) fn class_modifiers(flags: u16, mask: u16) -> impl fmt::Display {
    let implied = if flags & INTERFACE.0 != 0 { ABSTRACT.0 } else { 0 };
    modifiers(flags & mask & !implied)
}

/// The names of the flags that are set, then the bits that have no name, with commas between.
pub(crate) fn list(flags: u16, words: Words) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut unnamed = flags;
        let mut separator = "";
        for (bit, word) in words.iter().filter(|(bit, _)| flags & bit != 0) {
            write!(f, "{}{word}", std::mem::replace(&mut separator, ", "))?;
            unnamed &= !bit;
        }
        let mut bits = (0..u16::BITS).rev().map(|shift| 1 << shift).filter(|bit| unnamed & bit != 0);
        bits.try_for_each(|bit: u16| write!(f, "{}{bit:#x}", std::mem::replace(&mut separator, ", ")))
    })
}
