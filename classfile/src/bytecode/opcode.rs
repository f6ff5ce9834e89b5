//! The one table of opcodes. It yields [`Opcode`], its descriptions, and the decoder.

use std::fmt;

use super::BinaryOp::*;
use super::Condition::*;
use super::FieldOp::*;
use super::IfOperands::*;
use super::Instruction::*;
use super::InvokeKind::*;
use super::operands::Operands;
use super::{Comparison, Condition, ElementKind, IfOperands, Instruction, StackOp};
use crate::Kind::*;
use crate::Primitive;
use crate::parse::{Parsed, invalid, u1};

/// The layout of the bytes that follow an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Nothing.
    None,
    /// A signed byte.
    Byte,
    /// A signed two-byte value.
    Short,
    /// A one-byte slot.
    Local,
    /// A one-byte slot and a signed byte.
    Increment,
    /// A one-byte constant pool index.
    NarrowConstant,
    /// A two-byte constant pool index.
    Constant,
    /// A constant pool index, a count of argument slots, and a zero.
    Interface,
    /// A constant pool index and two zeros.
    Dynamic,
    /// A constant pool index and a count of dimensions.
    MultiArray,
    /// The code of a primitive type.
    ArrayType,
    /// A two-byte distance.
    Branch,
    /// A four-byte distance.
    FarBranch,
    /// Padding, a default, the lowest and highest keys, and a distance for each key.
    TableSwitch,
    /// Padding, a default, a count, and pairs of a key and a distance.
    LookupSwitch,
    /// Another opcode, with operands twice their usual size.
    Wide,
}

macro_rules! opcodes {
    ($($code:literal $name:ident $mnemonic:literal $format:ident($operands:pat) => $meaning:expr, $doc:literal;)*) => {
        /// The first byte of an instruction. It displays as its mnemonic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Opcode { $(#[doc = $doc] $name = $code,)* }

        impl Opcode {
            /// Every opcode, in the order of their codes.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The opcode that this byte stands for.
            #[inline]
            pub const fn from_code(code: u8) -> Option<Self> {
                match code { $($code => Some(Self::$name),)* _ => None }
            }

            /// Its name in the JVMS: `iload_0`.
            pub const fn mnemonic(self) -> &'static str {
                match self { $(Self::$name => $mnemonic,)* }
            }

            /// The layout of its operands.
            #[inline]
            pub const fn format(self) -> Format {
                match self { $(Self::$name => Format::$format,)* }
            }

            /// What it does, in one sentence.
            pub const fn description(self) -> &'static str {
                match self { $(Self::$name => $doc,)* }
            }
        }

        /// Parses the instruction that `start` begins with, which lies at `pc` in its method.
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(super) fn decode(start: &[u8], pc: u32) -> Parsed<'_, Instruction<'_>> {
            let (input, code) = u1("an opcode")(start)?;
            match code {
                $($code => {
                    let (rest, $operands) = Operands { pc }.$format(input)?;
                    Ok((rest, $meaning))
                })*
                _ => invalid(start, "an opcode"),
            }
        }
    };
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}

#[inline(always)]
fn branch(condition: Condition, operands: IfOperands, target: u32) -> Instruction<'static> {
    If { condition, operands, target }
}

opcodes! {
    0x00 Nop "nop" None(()) => Nop, "Do nothing.";
    0x01 AconstNull "aconst_null" None(()) => Null, "Push null.";
    0x02 IconstM1 "iconst_m1" None(()) => IntConstant(-1), "Push the int -1.";
    0x03 Iconst0 "iconst_0" None(()) => IntConstant(0), "Push the int 0.";
    0x04 Iconst1 "iconst_1" None(()) => IntConstant(1), "Push the int 1.";
    0x05 Iconst2 "iconst_2" None(()) => IntConstant(2), "Push the int 2.";
    0x06 Iconst3 "iconst_3" None(()) => IntConstant(3), "Push the int 3.";
    0x07 Iconst4 "iconst_4" None(()) => IntConstant(4), "Push the int 4.";
    0x08 Iconst5 "iconst_5" None(()) => IntConstant(5), "Push the int 5.";
    0x09 Lconst0 "lconst_0" None(()) => LongConstant(0), "Push the long 0.";
    0x0A Lconst1 "lconst_1" None(()) => LongConstant(1), "Push the long 1.";
    0x0B Fconst0 "fconst_0" None(()) => FloatConstant(0.0), "Push the float 0.";
    0x0C Fconst1 "fconst_1" None(()) => FloatConstant(1.0), "Push the float 1.";
    0x0D Fconst2 "fconst_2" None(()) => FloatConstant(2.0), "Push the float 2.";
    0x0E Dconst0 "dconst_0" None(()) => DoubleConstant(0.0), "Push the double 0.";
    0x0F Dconst1 "dconst_1" None(()) => DoubleConstant(1.0), "Push the double 1.";
    0x10 Bipush "bipush" Byte(value) => IntConstant(value), "Push an int that fits in one byte.";
    0x11 Sipush "sipush" Short(value) => IntConstant(value), "Push an int that fits in two bytes.";
    0x12 Ldc "ldc" NarrowConstant(index) => LoadConstant(index), "Push one of the first 255 constants.";
    0x13 LdcW "ldc_w" Constant(index) => LoadConstant(index), "Push a constant.";
    0x14 Ldc2W "ldc2_w" Constant(index) => LoadConstant(index), "Push a long or double constant.";
    0x15 Iload "iload" Local(slot) => Load { kind: Int, slot }, "Push the int in a local.";
    0x16 Lload "lload" Local(slot) => Load { kind: Long, slot }, "Push the long in a local.";
    0x17 Fload "fload" Local(slot) => Load { kind: Float, slot }, "Push the float in a local.";
    0x18 Dload "dload" Local(slot) => Load { kind: Double, slot }, "Push the double in a local.";
    0x19 Aload "aload" Local(slot) => Load { kind: Reference, slot }, "Push the reference in a local.";
    0x1A Iload0 "iload_0" None(()) => Load { kind: Int, slot: 0 }, "Push the int in local 0.";
    0x1B Iload1 "iload_1" None(()) => Load { kind: Int, slot: 1 }, "Push the int in local 1.";
    0x1C Iload2 "iload_2" None(()) => Load { kind: Int, slot: 2 }, "Push the int in local 2.";
    0x1D Iload3 "iload_3" None(()) => Load { kind: Int, slot: 3 }, "Push the int in local 3.";
    0x1E Lload0 "lload_0" None(()) => Load { kind: Long, slot: 0 }, "Push the long in local 0.";
    0x1F Lload1 "lload_1" None(()) => Load { kind: Long, slot: 1 }, "Push the long in local 1.";
    0x20 Lload2 "lload_2" None(()) => Load { kind: Long, slot: 2 }, "Push the long in local 2.";
    0x21 Lload3 "lload_3" None(()) => Load { kind: Long, slot: 3 }, "Push the long in local 3.";
    0x22 Fload0 "fload_0" None(()) => Load { kind: Float, slot: 0 }, "Push the float in local 0.";
    0x23 Fload1 "fload_1" None(()) => Load { kind: Float, slot: 1 }, "Push the float in local 1.";
    0x24 Fload2 "fload_2" None(()) => Load { kind: Float, slot: 2 }, "Push the float in local 2.";
    0x25 Fload3 "fload_3" None(()) => Load { kind: Float, slot: 3 }, "Push the float in local 3.";
    0x26 Dload0 "dload_0" None(()) => Load { kind: Double, slot: 0 }, "Push the double in local 0.";
    0x27 Dload1 "dload_1" None(()) => Load { kind: Double, slot: 1 }, "Push the double in local 1.";
    0x28 Dload2 "dload_2" None(()) => Load { kind: Double, slot: 2 }, "Push the double in local 2.";
    0x29 Dload3 "dload_3" None(()) => Load { kind: Double, slot: 3 }, "Push the double in local 3.";
    0x2A Aload0 "aload_0" None(()) => Load { kind: Reference, slot: 0 }, "Push the reference in local 0.";
    0x2B Aload1 "aload_1" None(()) => Load { kind: Reference, slot: 1 }, "Push the reference in local 1.";
    0x2C Aload2 "aload_2" None(()) => Load { kind: Reference, slot: 2 }, "Push the reference in local 2.";
    0x2D Aload3 "aload_3" None(()) => Load { kind: Reference, slot: 3 }, "Push the reference in local 3.";
    0x2E Iaload "iaload" None(()) => ArrayLoad(ElementKind::Int), "Read an int from an array.";
    0x2F Laload "laload" None(()) => ArrayLoad(ElementKind::Long), "Read a long from an array.";
    0x30 Faload "faload" None(()) => ArrayLoad(ElementKind::Float), "Read a float from an array.";
    0x31 Daload "daload" None(()) => ArrayLoad(ElementKind::Double), "Read a double from an array.";
    0x32 Aaload "aaload" None(()) => ArrayLoad(ElementKind::Reference), "Read a reference from an array.";
    0x33 Baload "baload" None(()) => ArrayLoad(ElementKind::Byte), "Read a byte or boolean from an array.";
    0x34 Caload "caload" None(()) => ArrayLoad(ElementKind::Char), "Read a char from an array.";
    0x35 Saload "saload" None(()) => ArrayLoad(ElementKind::Short), "Read a short from an array.";
    0x36 Istore "istore" Local(slot) => Store { kind: Int, slot }, "Pop an int into a local.";
    0x37 Lstore "lstore" Local(slot) => Store { kind: Long, slot }, "Pop a long into a local.";
    0x38 Fstore "fstore" Local(slot) => Store { kind: Float, slot }, "Pop a float into a local.";
    0x39 Dstore "dstore" Local(slot) => Store { kind: Double, slot }, "Pop a double into a local.";
    0x3A Astore "astore" Local(slot) => Store { kind: Reference, slot }, "Pop a reference into a local.";
    0x3B Istore0 "istore_0" None(()) => Store { kind: Int, slot: 0 }, "Pop an int into local 0.";
    0x3C Istore1 "istore_1" None(()) => Store { kind: Int, slot: 1 }, "Pop an int into local 1.";
    0x3D Istore2 "istore_2" None(()) => Store { kind: Int, slot: 2 }, "Pop an int into local 2.";
    0x3E Istore3 "istore_3" None(()) => Store { kind: Int, slot: 3 }, "Pop an int into local 3.";
    0x3F Lstore0 "lstore_0" None(()) => Store { kind: Long, slot: 0 }, "Pop a long into local 0.";
    0x40 Lstore1 "lstore_1" None(()) => Store { kind: Long, slot: 1 }, "Pop a long into local 1.";
    0x41 Lstore2 "lstore_2" None(()) => Store { kind: Long, slot: 2 }, "Pop a long into local 2.";
    0x42 Lstore3 "lstore_3" None(()) => Store { kind: Long, slot: 3 }, "Pop a long into local 3.";
    0x43 Fstore0 "fstore_0" None(()) => Store { kind: Float, slot: 0 }, "Pop a float into local 0.";
    0x44 Fstore1 "fstore_1" None(()) => Store { kind: Float, slot: 1 }, "Pop a float into local 1.";
    0x45 Fstore2 "fstore_2" None(()) => Store { kind: Float, slot: 2 }, "Pop a float into local 2.";
    0x46 Fstore3 "fstore_3" None(()) => Store { kind: Float, slot: 3 }, "Pop a float into local 3.";
    0x47 Dstore0 "dstore_0" None(()) => Store { kind: Double, slot: 0 }, "Pop a double into local 0.";
    0x48 Dstore1 "dstore_1" None(()) => Store { kind: Double, slot: 1 }, "Pop a double into local 1.";
    0x49 Dstore2 "dstore_2" None(()) => Store { kind: Double, slot: 2 }, "Pop a double into local 2.";
    0x4A Dstore3 "dstore_3" None(()) => Store { kind: Double, slot: 3 }, "Pop a double into local 3.";
    0x4B Astore0 "astore_0" None(()) => Store { kind: Reference, slot: 0 }, "Pop a reference into local 0.";
    0x4C Astore1 "astore_1" None(()) => Store { kind: Reference, slot: 1 }, "Pop a reference into local 1.";
    0x4D Astore2 "astore_2" None(()) => Store { kind: Reference, slot: 2 }, "Pop a reference into local 2.";
    0x4E Astore3 "astore_3" None(()) => Store { kind: Reference, slot: 3 }, "Pop a reference into local 3.";
    0x4F Iastore "iastore" None(()) => ArrayStore(ElementKind::Int), "Write an int to an array.";
    0x50 Lastore "lastore" None(()) => ArrayStore(ElementKind::Long), "Write a long to an array.";
    0x51 Fastore "fastore" None(()) => ArrayStore(ElementKind::Float), "Write a float to an array.";
    0x52 Dastore "dastore" None(()) => ArrayStore(ElementKind::Double), "Write a double to an array.";
    0x53 Aastore "aastore" None(()) => ArrayStore(ElementKind::Reference), "Write a reference to an array.";
    0x54 Bastore "bastore" None(()) => ArrayStore(ElementKind::Byte), "Write a byte or boolean to an array.";
    0x55 Castore "castore" None(()) => ArrayStore(ElementKind::Char), "Write a char to an array.";
    0x56 Sastore "sastore" None(()) => ArrayStore(ElementKind::Short), "Write a short to an array.";
    0x57 Pop "pop" None(()) => Stack(StackOp::Pop), "Drop the top slot.";
    0x58 Pop2 "pop2" None(()) => Stack(StackOp::Pop2), "Drop the top two slots.";
    0x59 Dup "dup" None(()) => Stack(StackOp::Dup), "Copy the top slot.";
    0x5A DupX1 "dup_x1" None(()) => Stack(StackOp::DupX1), "Copy the top slot to beneath the next one.";
    0x5B DupX2 "dup_x2" None(()) => Stack(StackOp::DupX2), "Copy the top slot to beneath the next two.";
    0x5C Dup2 "dup2" None(()) => Stack(StackOp::Dup2), "Copy the top two slots.";
    0x5D Dup2X1 "dup2_x1" None(()) => Stack(StackOp::Dup2X1), "Copy the top two slots to beneath the next one.";
    0x5E Dup2X2 "dup2_x2" None(()) => Stack(StackOp::Dup2X2), "Copy the top two slots to beneath the next two.";
    0x5F Swap "swap" None(()) => Stack(StackOp::Swap), "Swap the top two slots.";
    0x60 Iadd "iadd" None(()) => Binary { op: Add, kind: Int }, "Add two ints.";
    0x61 Ladd "ladd" None(()) => Binary { op: Add, kind: Long }, "Add two longs.";
    0x62 Fadd "fadd" None(()) => Binary { op: Add, kind: Float }, "Add two floats.";
    0x63 Dadd "dadd" None(()) => Binary { op: Add, kind: Double }, "Add two doubles.";
    0x64 Isub "isub" None(()) => Binary { op: Sub, kind: Int }, "Subtract one int from another.";
    0x65 Lsub "lsub" None(()) => Binary { op: Sub, kind: Long }, "Subtract one long from another.";
    0x66 Fsub "fsub" None(()) => Binary { op: Sub, kind: Float }, "Subtract one float from another.";
    0x67 Dsub "dsub" None(()) => Binary { op: Sub, kind: Double }, "Subtract one double from another.";
    0x68 Imul "imul" None(()) => Binary { op: Mul, kind: Int }, "Multiply two ints.";
    0x69 Lmul "lmul" None(()) => Binary { op: Mul, kind: Long }, "Multiply two longs.";
    0x6A Fmul "fmul" None(()) => Binary { op: Mul, kind: Float }, "Multiply two floats.";
    0x6B Dmul "dmul" None(()) => Binary { op: Mul, kind: Double }, "Multiply two doubles.";
    0x6C Idiv "idiv" None(()) => Binary { op: Div, kind: Int }, "Divide one int by another.";
    0x6D Ldiv "ldiv" None(()) => Binary { op: Div, kind: Long }, "Divide one long by another.";
    0x6E Fdiv "fdiv" None(()) => Binary { op: Div, kind: Float }, "Divide one float by another.";
    0x6F Ddiv "ddiv" None(()) => Binary { op: Div, kind: Double }, "Divide one double by another.";
    0x70 Irem "irem" None(()) => Binary { op: Rem, kind: Int }, "Take the remainder of dividing two ints.";
    0x71 Lrem "lrem" None(()) => Binary { op: Rem, kind: Long }, "Take the remainder of dividing two longs.";
    0x72 Frem "frem" None(()) => Binary { op: Rem, kind: Float }, "Take the remainder of dividing two floats.";
    0x73 Drem "drem" None(()) => Binary { op: Rem, kind: Double }, "Take the remainder of dividing two doubles.";
    0x74 Ineg "ineg" None(()) => Negate(Int), "Negate an int.";
    0x75 Lneg "lneg" None(()) => Negate(Long), "Negate a long.";
    0x76 Fneg "fneg" None(()) => Negate(Float), "Negate a float.";
    0x77 Dneg "dneg" None(()) => Negate(Double), "Negate a double.";
    0x78 Ishl "ishl" None(()) => Binary { op: Shl, kind: Int }, "Shift an int left.";
    0x79 Lshl "lshl" None(()) => Binary { op: Shl, kind: Long }, "Shift a long left.";
    0x7A Ishr "ishr" None(()) => Binary { op: Shr, kind: Int }, "Shift an int right, keeping its sign.";
    0x7B Lshr "lshr" None(()) => Binary { op: Shr, kind: Long }, "Shift a long right, keeping its sign.";
    0x7C Iushr "iushr" None(()) => Binary { op: Ushr, kind: Int }, "Shift an int right, filling with zeros.";
    0x7D Lushr "lushr" None(()) => Binary { op: Ushr, kind: Long }, "Shift a long right, filling with zeros.";
    0x7E Iand "iand" None(()) => Binary { op: And, kind: Int }, "Take the bitwise and of two ints.";
    0x7F Land "land" None(()) => Binary { op: And, kind: Long }, "Take the bitwise and of two longs.";
    0x80 Ior "ior" None(()) => Binary { op: Or, kind: Int }, "Take the bitwise or of two ints.";
    0x81 Lor "lor" None(()) => Binary { op: Or, kind: Long }, "Take the bitwise or of two longs.";
    0x82 Ixor "ixor" None(()) => Binary { op: Xor, kind: Int }, "Take the exclusive or of two ints.";
    0x83 Lxor "lxor" None(()) => Binary { op: Xor, kind: Long }, "Take the exclusive or of two longs.";
    0x84 Iinc "iinc" Increment((slot, amount)) => Increment { slot, amount }, "Add a constant to an int local.";
    0x85 I2l "i2l" None(()) => Convert { from: Int, to: Primitive::Long }, "Convert an int to a long.";
    0x86 I2f "i2f" None(()) => Convert { from: Int, to: Primitive::Float }, "Convert an int to a float.";
    0x87 I2d "i2d" None(()) => Convert { from: Int, to: Primitive::Double }, "Convert an int to a double.";
    0x88 L2i "l2i" None(()) => Convert { from: Long, to: Primitive::Int }, "Convert a long to an int.";
    0x89 L2f "l2f" None(()) => Convert { from: Long, to: Primitive::Float }, "Convert a long to a float.";
    0x8A L2d "l2d" None(()) => Convert { from: Long, to: Primitive::Double }, "Convert a long to a double.";
    0x8B F2i "f2i" None(()) => Convert { from: Float, to: Primitive::Int }, "Convert a float to an int.";
    0x8C F2l "f2l" None(()) => Convert { from: Float, to: Primitive::Long }, "Convert a float to a long.";
    0x8D F2d "f2d" None(()) => Convert { from: Float, to: Primitive::Double }, "Convert a float to a double.";
    0x8E D2i "d2i" None(()) => Convert { from: Double, to: Primitive::Int }, "Convert a double to an int.";
    0x8F D2l "d2l" None(()) => Convert { from: Double, to: Primitive::Long }, "Convert a double to a long.";
    0x90 D2f "d2f" None(()) => Convert { from: Double, to: Primitive::Float }, "Convert a double to a float.";
    0x91 I2b "i2b" None(()) => Convert { from: Int, to: Primitive::Byte }, "Convert an int to a byte.";
    0x92 I2c "i2c" None(()) => Convert { from: Int, to: Primitive::Char }, "Convert an int to a char.";
    0x93 I2s "i2s" None(()) => Convert { from: Int, to: Primitive::Short }, "Convert an int to a short.";
    0x94 Lcmp "lcmp" None(()) => Compare(Comparison::Long), "Compare two longs, giving -1, 0 or 1.";
    0x95 Fcmpl "fcmpl" None(()) => Compare(Comparison::FloatLess), "Compare two floats; NaN gives -1.";
    0x96 Fcmpg "fcmpg" None(()) => Compare(Comparison::FloatGreater), "Compare two floats; NaN gives 1.";
    0x97 Dcmpl "dcmpl" None(()) => Compare(Comparison::DoubleLess), "Compare two doubles; NaN gives -1.";
    0x98 Dcmpg "dcmpg" None(()) => Compare(Comparison::DoubleGreater), "Compare two doubles; NaN gives 1.";
    0x99 Ifeq "ifeq" Branch(target) => branch(Eq, IntAndZero, target), "Jump if an int is equal to zero.";
    0x9A Ifne "ifne" Branch(target) => branch(Ne, IntAndZero, target), "Jump if an int is not equal to zero.";
    0x9B Iflt "iflt" Branch(target) => branch(Lt, IntAndZero, target), "Jump if an int is less than zero.";
    0x9C Ifge "ifge" Branch(target) => branch(Ge, IntAndZero, target), "Jump if an int is at least zero.";
    0x9D Ifgt "ifgt" Branch(target) => branch(Gt, IntAndZero, target), "Jump if an int is greater than zero.";
    0x9E Ifle "ifle" Branch(target) => branch(Le, IntAndZero, target), "Jump if an int is at most zero.";
    0x9F IfIcmpeq "if_icmpeq" Branch(target) => branch(Eq, Ints, target), "Jump if one int is equal to another.";
    0xA0 IfIcmpne "if_icmpne" Branch(target) => branch(Ne, Ints, target), "Jump if one int is not equal to another.";
    0xA1 IfIcmplt "if_icmplt" Branch(target) => branch(Lt, Ints, target), "Jump if one int is less than another.";
    0xA2 IfIcmpge "if_icmpge" Branch(target) => branch(Ge, Ints, target), "Jump if one int is at least another.";
    0xA3 IfIcmpgt "if_icmpgt" Branch(target) => branch(Gt, Ints, target), "Jump if one int is greater than another.";
    0xA4 IfIcmple "if_icmple" Branch(target) => branch(Le, Ints, target), "Jump if one int is at most another.";
    0xA5 IfAcmpeq "if_acmpeq" Branch(target) => branch(Eq, References, target), "Jump if two references are the same.";
    0xA6 IfAcmpne "if_acmpne" Branch(target) => branch(Ne, References, target), "Jump if two references differ.";
    0xA7 Goto "goto" Branch(target) => Goto(target), "Jump.";
    0xA8 Jsr "jsr" Branch(target) => Jsr(target), "Push a return address and jump to a subroutine.";
    0xA9 Ret "ret" Local(slot) => Ret(slot), "Jump to the return address in a local.";
    0xAA Tableswitch "tableswitch" TableSwitch(table) => Switch(table), "Jump by indexing a table with an int.";
    0xAB Lookupswitch "lookupswitch" LookupSwitch(table) => Switch(table), "Jump by searching a table for an int.";
    0xAC Ireturn "ireturn" None(()) => Return(Some(Int)), "Return an int.";
    0xAD Lreturn "lreturn" None(()) => Return(Some(Long)), "Return a long.";
    0xAE Freturn "freturn" None(()) => Return(Some(Float)), "Return a float.";
    0xAF Dreturn "dreturn" None(()) => Return(Some(Double)), "Return a double.";
    0xB0 Areturn "areturn" None(()) => Return(Some(Reference)), "Return a reference.";
    0xB1 Return "return" None(()) => Return(None), "Return nothing.";
    0xB2 Getstatic "getstatic" Constant(index) => Field { op: GetStatic, index }, "Read a static field.";
    0xB3 Putstatic "putstatic" Constant(index) => Field { op: PutStatic, index }, "Write a static field.";
    0xB4 Getfield "getfield" Constant(index) => Field { op: GetField, index }, "Read an object's field.";
    0xB5 Putfield "putfield" Constant(index) => Field { op: PutField, index }, "Write an object's field.";
    0xB6 Invokevirtual "invokevirtual" Constant(index) => Invoke { kind: Virtual, index }, "Call the method that the receiver's class selects.";
    0xB7 Invokespecial "invokespecial" Constant(index) => Invoke { kind: Special, index }, "Call a constructor, or a private or super method.";
    0xB8 Invokestatic "invokestatic" Constant(index) => Invoke { kind: Static, index }, "Call a static method.";
    0xB9 Invokeinterface "invokeinterface" Interface(index) => Invoke { kind: Interface, index }, "Call an interface method.";
    0xBA Invokedynamic "invokedynamic" Dynamic(index) => InvokeDynamic(index), "Call what a bootstrap method links.";
    0xBB New "new" Constant(index) => New(index), "Allocate an object, without constructing it.";
    0xBC Newarray "newarray" ArrayType(element) => NewArray(element), "Allocate an array of primitives.";
    0xBD Anewarray "anewarray" Constant(index) => NewReferenceArray(index), "Allocate an array of references.";
    0xBE Arraylength "arraylength" None(()) => ArrayLength, "Take an array's length.";
    0xBF Athrow "athrow" None(()) => Throw, "Throw an exception.";
    0xC0 Checkcast "checkcast" Constant(index) => CheckCast(index), "Throw unless a reference is null or of a type.";
    0xC1 Instanceof "instanceof" Constant(index) => InstanceOf(index), "Test whether an object is of a type.";
    0xC2 Monitorenter "monitorenter" None(()) => MonitorEnter, "Lock an object.";
    0xC3 Monitorexit "monitorexit" None(()) => MonitorExit, "Unlock an object.";
    0xC4 Wide "wide" Wide(widened) => widened, "Give the next opcode two-byte operands.";
    0xC5 Multianewarray "multianewarray" MultiArray((index, dimensions)) => NewMultiArray { index, dimensions }, "Allocate an array of arrays.";
    0xC6 Ifnull "ifnull" Branch(target) => branch(Eq, ReferenceAndNull, target), "Jump if a reference is null.";
    0xC7 Ifnonnull "ifnonnull" Branch(target) => branch(Ne, ReferenceAndNull, target), "Jump if a reference is not null.";
    0xC8 GotoW "goto_w" FarBranch(target) => Goto(target), "Jump far.";
    0xC9 JsrW "jsr_w" FarBranch(target) => Jsr(target), "Push a return address and jump far to a subroutine.";
}
