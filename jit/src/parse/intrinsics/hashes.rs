//! The hash codes of strings and arrays.

use runtime::Kind;

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::cpu;
use crate::graph::{Binary, Helper, NodeId, Reason};
use crate::parse::Parser;

intrinsics! {
    "java/lang/StringLatin1" [17] {
        "hashCode" "([B)I" => hash_string(Kind::Byte, Helper::HashLatin1),
    }
    "java/lang/StringUTF16" [17] {
        "hashCode" "([B)I" => hash_string(Kind::Char, Helper::HashChars),
    }
    "jdk/internal/util/ArraysSupport" [21..] {
        "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" => hash_elements,
    }
}

/// The codes of `newarray`, by which the JDK names the elements. It uses the first for bytes that have no sign.
const T_BOOLEAN: i64 = 4;
const T_CHAR: i64 = 5;
const T_BYTE: i64 = 8;
const T_INT: i64 = 10;

impl Parser<'_> {
    fn hash_string(&mut self, call: Call, kind: Kind, helper: Helper) -> Option<NodeId> {
        if !cpu::has_avx2() || !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array] = call.unpack();
        let bytes = self.guarded_length(array);
        let count = self.out.binary_with(Binary::Div, bytes, kind.size() as i64);
        let zero = self.out.int(0);
        let slice = Slice { array, stored: Kind::Byte, kind, start: zero, count };
        Some(self.call_on_slices(helper, &[slice], &[count, zero]))
    }

    fn hash_elements(&mut self, call: Call) -> Option<NodeId> {
        if !cpu::has_avx2() || !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, start, count, first, code] = call.unpack();
        let stored = self.out.known(array).class?.component?.kind();
        let (kind, helper) = match (self.out.graph.constant(code)?, stored) {
            (T_BOOLEAN, Kind::Byte) => (Kind::Byte, Helper::HashLatin1),
            (T_CHAR, Kind::Byte | Kind::Char) => (Kind::Char, Helper::HashChars),
            (T_BYTE, Kind::Byte) => (Kind::Byte, Helper::HashBytes),
            (T_INT, Kind::Int) => (Kind::Int, Helper::HashInts),
            _ => return None,
        };
        Some(self.call_on_slices(helper, &[Slice { array, stored, kind, start, count }], &[count, first]))
    }
}
