//! `Object`, strings, and the bits of floating-point numbers.

use runtime::{Object, heap, strings};

natives! {
    "java/lang/Object" {
        "getClass" "()Ljava/lang/Class;" => Object::class,
        "hashCode" "()I" => Object::identity_hash,
        "clone" "()Ljava/lang/Object;" => heap::clone,
    }
    "java/lang/String" {
        "intern" "()Ljava/lang/String;" => strings::intern,
    }
    "java/lang/Float" {
        "floatToRawIntBits" "(F)I" => |value: f32| value.to_bits().cast_signed(),
        "intBitsToFloat" "(I)F" => |bits: i32| f32::from_bits(bits.cast_unsigned()),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" "(D)J" => |value: f64| value.to_bits().cast_signed(),
        "longBitsToDouble" "(J)D" => |bits: i64| f64::from_bits(bits.cast_unsigned()),
    }
    "java/lang/StringUTF16" [17..=21] {
        "isBigEndian" "()Z" => || cfg!(target_endian = "big"),
    }
}
