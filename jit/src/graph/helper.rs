//! The list of *helpers*: the functions that compiled code calls for what it does not do itself.
//!
//! The graph needs only what a row says. The functions are in `helpers/`, where a test checks each one's Rust type
//! against its row.

use runtime::Kind;

use super::{Effect, Location, Type};

/// Hands the list to the macro `$user`. A row is `Name: convention function(parameters) -> result, effect;`.
///
/// An address is a `Long`, and the id of a class an `Int`. The thread is not listed, since the thunk passes it.
macro_rules! with_helpers {
    ($user:ident) => {
        $user! {
            FloatRemainder: Leaf float_remainder(Float, Float) -> Float, Pure;
            DoubleRemainder: Leaf double_remainder(Double, Double) -> Double, Pure;
            IsAssignable: Leaf is_assignable(Int, Int) -> Int, Pure;
            IsHidden: Leaf is_hidden(Int) -> Int, Pure;
            Modifiers: Leaf modifiers(Int) -> Int, Pure;
            AccessFlags: Leaf access_flags(Int) -> Int, Pure;
            Superclass: Leaf superclass(Int) -> Ref, Pure;
            MoveBytes: Leaf move_bytes(Long, Long, Long) -> Void, writes_arrays_of(Kind::Byte);
            MoveChars: Leaf move_bytes(Long, Long, Long) -> Void, writes_arrays_of(Kind::Char);
            MoveOthers: Leaf move_bytes(Long, Long, Long) -> Void, Writes(Location::ANY);
            MoveInts: Leaf move_bytes(Long, Long, Long) -> Void, writes_arrays_of(Kind::Int);
            HasNegatives: Leaf has_negatives(Long, Int) -> Int, Reads;
            CompareBytes: Leaf compare_bytes(Long, Long, Int, Int) -> Int, Reads;
            FindByte: Leaf find_byte(Long, Int, Int, Int) -> Int, Reads;
            FindBytes: Leaf find_bytes(Long, Long, Int, Int, Int) -> Int, Reads;
            InflateToBytes: Leaf inflate(Long, Long, Int) -> Void, writes_arrays_of(Kind::Byte);
            InflateToChars: Leaf inflate(Long, Long, Int) -> Void, writes_arrays_of(Kind::Char);
            Compress: Leaf compress(Long, Long, Int, Int) -> Int, writes_arrays_of(Kind::Byte);
            Multiply: Leaf multiply(Long, Long, Long, Int, Int) -> Void, writes_arrays_of(Kind::Int);
            MultiplyModulo: Leaf multiply_modulo(Long, Long, Long, Long, Int, Long) -> Void, writes_arrays_of(Kind::Int);
            Mismatch: Leaf mismatch(Long, Long, Int, Int) -> Int, Reads;
            MismatchOutside: Leaf mismatch_outside(Long, Long, Int, Int) -> Int, Runs;
            CompareChars: Leaf compare_chars(Long, Long, Int, Int) -> Int, Reads;
            FindChar: Leaf find_char(Long, Int, Int, Int) -> Int, Reads;
            FindChars: Leaf find_chars(Long, Long, Int, Int, Int, Long) -> Int, Reads;
            FindNarrowChars: Leaf find_narrow_chars(Long, Long, Int, Int, Int, Long) -> Int, Reads;
            HashLatin1: Leaf hash_latin1(Long, Int, Int) -> Int, Reads;
            HashBytes: Leaf hash_bytes(Long, Int, Int) -> Int, Reads;
            HashChars: Leaf hash_chars(Long, Int, Int) -> Int, Reads;
            HashInts: Leaf hash_ints(Long, Int, Int) -> Int, Reads;
            MoveReferences: Leaf move_references(Long, Long, Long) -> Void, writes_arrays_of(Kind::Reference);
            MoveOutside: Leaf move_outside(Long, Long, Long) -> Void, Writes(Location::ANY);
            FillOutside: Leaf fill_outside(Long, Long, Int) -> Void, Writes(Location::ANY);
            NanoTime: Leaf nano_time() -> Long, Runs;
            CurrentTimeMillis: Leaf current_time_millis() -> Long, Runs;
            EncodeBase64: Leaf encode_base64(Long, Long, Int, Int) -> Void, writes_arrays_of(Kind::Byte);
            DecodeBase64: Leaf decode_base64(Long, Long, Int, Int, Int) -> Int, writes_arrays_of(Kind::Byte);
            Adler32: Leaf adler32(Long, Int, Int) -> Int, Reads;
            Crc32: Leaf crc32(Long, Int, Int) -> Int, Reads;
            Crc32c: Leaf crc32c(Long, Int, Int) -> Int, Reads;
            Adler32Outside: Leaf adler32_outside(Long, Int, Int) -> Int, Runs;
            Crc32Outside: Leaf crc32_outside(Long, Int, Int) -> Int, Runs;
            Crc32cOutside: Leaf crc32c_outside(Long, Int, Int) -> Int, Runs;
            Md5: Leaf md5(Long, Long) -> Void, writes_arrays_of(Kind::Int);
            Sha1: Leaf sha1(Long, Long) -> Void, writes_arrays_of(Kind::Int);
            Sha256: Leaf sha256(Long, Long) -> Void, writes_arrays_of(Kind::Int);
            Sha512: Leaf sha512(Long, Long) -> Void, writes_arrays_of(Kind::Long);
            Keccak: Leaf keccak(Long) -> Void, writes_arrays_of(Kind::Long);
            Ghash: Leaf ghash(Long, Long, Long, Int) -> Void, writes_arrays_of(Kind::Long);
            Poly1305: Leaf poly1305(Long, Long, Long, Int) -> Void, writes_arrays_of(Kind::Long);
            ChaCha20: Leaf chacha20(Long, Long) -> Int, writes_arrays_of(Kind::Byte);
            EncryptEcb: Leaf encrypt_ecb(Long, Long, Long, Int, Int) -> Void, writes_arrays_of(Kind::Byte);
            DecryptEcb: Leaf decrypt_ecb(Long, Long, Long, Int, Int) -> Void, writes_arrays_of(Kind::Byte);
            EncryptCbc: Leaf encrypt_cbc(Long, Long, Long, Long, Int, Int) -> Void, writes_arrays_of(Kind::Byte);
            DecryptCbc: Leaf decrypt_cbc(Long, Long, Long, Long, Int, Int) -> Void, writes_arrays_of(Kind::Byte);
            ApplyCtr: Leaf apply_ctr(Long, Long, Long, Long, Long, Int, Int, Int) -> Int, writes_arrays_of(Kind::Byte);
            MultiplyAdd: Leaf multiply_add(Long, Long, Int, Int) -> Int, writes_arrays_of(Kind::Int);

            LockUnstructured: Framed lock_unstructured(Ref) -> Void, Writes(Location::ANY);
            UnlockUnstructured: Framed unlock_unstructured(Ref) -> Void, Writes(Location::ANY);
            Initialize: Framed initialize(Int) -> Void, Writes(Location::ANY);
            NewInstance: Framed new_instance(Int) -> Ref, Writes(Location::ANY);
            MakeFinalizable: Framed make_finalizable(Ref) -> Void, Writes(Location::ANY);
            RunContinuation: Framed run_continuation(Ref, Int, Int) -> Void, Writes(Location::ANY);
            // `Continuation.pin` and `unpin`.
            BeginCriticalSection: Framed begin_critical_section() -> Void, Runs;
            EndCriticalSection: Framed end_critical_section() -> Void, Runs;
            NewMultiArray: Framed new_multi_array(Int, Ref) -> Ref, Runs;
            TryNewArray: Framed try_new_array(Ref, Int) -> Ref, Runs;
            Clone: Framed clone(Ref) -> Ref, Runs;
            ArrayCopy: Framed array_copy(Ref, Int, Ref, Int, Int) -> Void, Writes(Location::ANY);
            ThrowNullPointer: Framed throw_null_pointer() -> Void, Runs;
            ThrowArrayIndex: Framed throw_array_index(Int, Int) -> Void, Runs;
            ThrowArrayStore: Framed throw_array_store(Ref) -> Void, Runs;
            ThrowClassCast: Framed throw_class_cast(Ref, Int) -> Void, Runs;
            ThrowDivisionByZero: Framed throw_division_by_zero() -> Void, Runs;
            ThrowNegativeSize: Framed throw_negative_size(Int) -> Void, Runs;

            CallC: Foreign call_c(
                Long, Long, Long, Long, Long, Long, Double, Double, Double, Double, Double, Double, Double, Double, Long
            ) -> Long, Writes(Location::ANY);
            CallCForDouble: Foreign call_c_for_double(
                Long, Long, Long, Long, Long, Long, Double, Double, Double, Double, Double, Double, Double, Double, Long
            ) -> Double, Writes(Location::ANY);

            Deoptimize: Preserving deoptimize() -> Long, Writes(Location::ANY);
            InBulk: Preserving in_bulk(Int) -> Long, Runs;
            Poll: Preserving poll() -> Void, Runs;
            CheckStack: Preserving check_stack() -> Void, Runs;
            Allocate: Preserving allocate(Int) -> Long, Runs;
            AllocateArray: Preserving allocate_array(Int, Int) -> Long, Runs;
            ProvideFrameObjects: Preserving provide_frame_objects() -> Void, Runs;
            Lock: Preserving lock(Long) -> Void, Runs;
            Unlock: Preserving unlock(Long) -> Long, Runs;
            IdentityHash: Preserving identity_hash(Long) -> Long, Pure;
            IsSubtype: Preserving is_subtype(Long, Long) -> Long, Pure;
            Select: Preserving select(Long, Long) -> Long, Pure;
            SampleCall: Preserving sample_call(Ref) -> Void, Runs;
            RollDice: Preserving roll_dice() -> Long, Runs;
        }
    };
}
pub(crate) use with_helpers;

/// How a helper is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// As it is. It is no safepoint.
    Leaf,
    /// With the thread before at most five integer arguments, and with the stack ready to be walked.
    Framed,
    /// Likewise, but every argument register is the helper's, and the thread follows the one argument on the stack.
    Foreign,
    /// Likewise, but with every register saved where a walk can find it. The first argument and the result are in the
    /// scratch register, and any second one is in the thread's scratch word.
    Preserving,
}

macro_rules! declare_helpers {
    ($($name:ident: $convention:ident $function:ident($($parameter:ident),*) -> $result:ident, $effect:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Helper { $($name,)* }

        impl Helper {
            /// In the order of their numbers.
            pub const ALL: &[Helper] = &[$(Helper::$name,)*];

            pub fn convention(self) -> Convention {
                match self { $(Helper::$name => Convention::$convention,)* }
            }

            pub fn parameters(self) -> &'static [Type] {
                match self { $(Helper::$name => &[$(Type::$parameter),*],)* }
            }

            pub fn result(self) -> Type {
                match self { $(Helper::$name => Type::$result,)* }
            }

            pub fn effect(self) -> Effect {
                use Effect::*;
                match self { $(Helper::$name => $effect,)* }
            }
        }
    };
}

with_helpers!(declare_helpers);

fn writes_arrays_of(kind: Kind) -> Effect {
    Effect::Writes(Location::elements(kind))
}

impl Helper {
    pub fn number(self) -> u32 {
        self as u32
    }

    /// The positions of the arguments that say how many elements a leaf goes through. If one of them is large, it is
    /// called through [`Helper::InBulk`].
    pub fn size_arguments(self) -> &'static [usize] {
        use Helper::*;
        match self {
            HasNegatives | FindByte | FindChar | FillOutside | HashLatin1 | HashBytes | HashChars | HashInts => &[1],
            Adler32 | Crc32 | Crc32c | Adler32Outside | Crc32Outside | Crc32cOutside => &[1],
            MoveBytes | MoveChars | MoveOthers | MoveInts | MoveOutside | CompareBytes | CompareChars | FindBytes => {
                &[2]
            }
            InflateToBytes | InflateToChars | Compress | Mismatch | MismatchOutside | MultiplyAdd => &[2],
            EncodeBase64 | DecodeBase64 => &[2],
            Ghash | Poly1305 | EncryptEcb | DecryptEcb => &[3],
            Multiply => &[3, 4],
            EncryptCbc | DecryptCbc => &[4],
            FindChars | FindNarrowChars | ApplyCtr => &[5],
            _ => &[],
        }
    }
}
