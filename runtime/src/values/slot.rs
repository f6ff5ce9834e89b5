//! A Java value as it lies in a frame: 64 untyped bits.

use crate::{Kind, Unrooted};

/// One local variable, operand or argument.
///
/// A 32-bit value fills the low half, and `boolean`, `byte`, `char` and `short` are widened to `int`. A `long` or
/// `double` is whole in the first of the two slots that the JVMS gives it. A slot is no root by itself: safe code has
/// [`JavaValue`](crate::JavaValue).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Slot(u64);

impl Slot {
    /// Zero, `false`, `null` and the result of a `void` method.
    pub const ZERO: Slot = Slot(0);

    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Slot {
        Slot(bits)
    }

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// The value of type `kind` that is in the low bits of `bits`.
    #[inline]
    pub fn narrowed(kind: Kind, bits: u64) -> Slot {
        match kind {
            Kind::Void => Slot::ZERO,
            Kind::Boolean => (bits as u8 != 0).into(),
            Kind::Byte => (bits as i8).into(),
            Kind::Char => (bits as u16).into(),
            Kind::Short => (bits as i16).into(),
            Kind::Int | Kind::Float | Kind::Reference => (bits as i32).into(),
            Kind::Long | Kind::Double => Slot(bits),
        }
    }

    /// As compiled code wants a value of type `kind`: with the upper half zero, unless that is part of it.
    #[inline(always)]
    pub fn bits_for_register(self, kind: Kind) -> u64 {
        if kind.slots() == 2 { self.0 } else { (self.0 as u32).into() }
    }

    /// Reads the slot as a `T`.
    #[inline(always)]
    pub fn get<T: Value>(self) -> T {
        T::from_slot(self)
    }
}

/// A Rust type that stands for a Java one, in a slot or in a [`Place`](crate::Place).
pub trait Value: Copy + Into<Slot> {
    const KIND: Kind;

    fn from_slot(slot: Slot) -> Self;
}

macro_rules! values {
    ($($type:ty, $kind:ident, |$value:ident| $to_bits:expr, |$bits:ident| $from_bits:expr;)*) => {$(
        impl From<$type> for Slot {
            #[inline(always)]
            fn from($value: $type) -> Slot {
                Slot(u64::from($to_bits))
            }
        }

        impl Value for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn from_slot(Slot($bits): Slot) -> $type {
                $from_bits
            }
        }
    )*};
}

values! {
    bool, Boolean, |value| value, |bits| bits as u8 != 0;
    i8, Byte, |value| value as u32, |bits| bits as i8;
    u16, Char, |value| value, |bits| bits as u16;
    i16, Short, |value| value as u32, |bits| bits as i16;
    i32, Int, |value| value as u32, |bits| bits as i32;
    i64, Long, |value| value as u64, |bits| bits as i64;
    f32, Float, |value| value.to_bits(), |bits| f32::from_bits(bits as u32);
    f64, Double, |value| value.to_bits(), |bits| f64::from_bits(bits);
    Option<Unrooted>, Reference, |value| value.map_or(0, Unrooted::bits), |bits| Unrooted::from_bits(bits as u32);
}

impl From<Unrooted> for Slot {
    #[inline(always)]
    fn from(object: Unrooted) -> Slot {
        Some(object).into()
    }
}

impl From<()> for Slot {
    #[inline(always)]
    fn from((): ()) -> Slot {
        Slot::ZERO
    }
}
