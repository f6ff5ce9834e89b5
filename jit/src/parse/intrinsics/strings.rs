//! The loops over the bytes of strings.

use classfile::bytecode::Instruction;
use runtime::{Kind, MethodId};

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::cpu;
use crate::graph::{Access, Binary, Helper, Known, NodeId, Reason, Relation, Type};
use crate::parse::Parser;

intrinsics! {
    "java/lang/StringLatin1" {
        "equals" "([B[B)Z" => equal_bytes,
        "compareTo" "([B[B)I" => compare_bytes,
        "indexOfChar" "([BIII)I" => find_element(Kind::Byte, Helper::FindByte),
        "indexOf" "([BI[BII)I" => find_bytes,
        "inflate" "([BI[BII)V" => inflate(Kind::Byte, Helper::InflateToBytes),
        "inflate" "([BI[CII)V" => inflate(Kind::Char, Helper::InflateToChars),
    }
    "java/lang/StringUTF16" {
        "getChar" "([BI)C" => get_char,
        "putChar" "([BII)V" => put_char,
        "compareValues" "([B[BII)I" => compare_chars,
        "indexOfUnsafe" "([BI[BII)I" => find_chars(Kind::Char, Helper::FindChars),
        "indexOfLatin1Unsafe" "([BI[BII)I" => find_chars(Kind::Byte, Helper::FindNarrowChars),
        "getChars" "([BII[CI)V" => get_chars,
        "compress" "([BI[BII)I" => compress(Kind::Byte),
        "compress" "([CI[BII)I" => compress(Kind::Char),
    }
    "java/lang/StringUTF16" [17..=21] {
        "indexOfCharUnsafe" "([BIII)I" => find_element(Kind::Char, Helper::FindChar),
    }
    "java/lang/StringUTF16" [25..] {
        "indexOfChar" "([BIII)I" => find_element(Kind::Char, Helper::FindChar),
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray" "([CI[BII)I" => encode(Kind::Char, LAST_LATIN1),
    }
    "java/lang/StringCoding" {
        "hasNegatives" "([BII)Z" => has_negatives,
        "implEncodeISOArray" "([BI[BII)I" => encode(Kind::Byte, LAST_LATIN1),
        "implEncodeAsciiArray" "([CI[BII)I" => encode(Kind::Char, LAST_ASCII),
    }
    "java/lang/StringCoding" [21..] {
        "countPositives" "([BII)I" => count_positives,
    }
}

const LAST_ASCII: i32 = 0x7f;
const LAST_LATIN1: i32 = 0xff;

/// A `char` in a `byte[]`.
fn char_in_bytes() -> Access {
    Access { kind: Kind::Char, ..Access::element(Kind::Byte) }
}

fn bytes(array: NodeId, start: NodeId, count: NodeId) -> Slice {
    Slice::of(Kind::Byte, array, start, count)
}

/// `char`s in an array whose own elements are of the kind `stored`.
fn chars(stored: Kind, array: NodeId, start: NodeId, count: NodeId) -> Slice {
    Slice { array, stored, kind: Kind::Char, start, count }
}

/// Whether a `compress` method has the assignment `len = 0` in it. The updates of one release differ in that.
fn fails_with_zero(method: MethodId) -> bool {
    let sets_length = |instruction| matches!(instruction, Ok((_, Instruction::Store { slot: 4, .. })));
    method.code().is_some_and(|code| code.bytecode.instructions().any(sets_length))
}

impl Parser<'_> {
    fn get_char(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, index] = call.unpack();
        self.guard_char_index(array, index);
        Some(self.out.load(char_in_bytes(), &[array, index], Known::ANY))
    }

    fn put_char(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, index, value] = call.unpack();
        self.guard_char_index(array, index);
        let value = self.out.narrow(Kind::Char, value);
        self.store(char_in_bytes(), &[array, index], value);
        Some(self.out.dead())
    }

    fn guard_char_index(&mut self, array: NodeId, index: NodeId) {
        let bytes = self.guarded_length(array);
        let length = self.out.binary_with(Binary::Shr, bytes, 1);
        let is_inside = self.out.compare(Relation::Below, index, length);
        self.guard(is_inside, Reason::Intrinsic);
    }

    fn has_negatives(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, start, count] = call.unpack();
        let answer = self.call_on_slices(Helper::HasNegatives, &[bytes(array, start, count)], &[count]);
        self.out.graph[answer].known = Known::CONDITION;
        Some(answer)
    }

    /// Where there are negatives it may answer too low, and so says zero.
    fn count_positives(&mut self, call: Call) -> Option<NodeId> {
        let [_, _, count] = call.unpack();
        let has_negatives = self.has_negatives(call)?;
        let mask = self.out.binary_with(Binary::Add, has_negatives, -1);
        Some(self.out.binary(Binary::And, count, mask))
    }

    fn equal_bytes(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [first, second] = call.unpack();
        let zero = self.out.int(0);
        let [first, second] = [first, second].map(|array| bytes(array, zero, self.guarded_length(array)));
        let are_as_long = self.out.equal(first.count, second.count);
        let by_helper = |this: &mut Self| {
            let order = this.call_on_slices(Helper::CompareBytes, &[first, second], &[first.count, zero]);
            this.out.is_zero(order).node
        };
        // If one is a constant, so is all that follows from its length.
        let count = if self.out.graph.constant(first.count).is_some() { first.count } else { second.count };
        let compare = |this: &mut Self| {
            let last = this.out.binary_with(Binary::Add, count, -1);
            let word = this.out.int(size_of::<u64>() as i32);
            let is_short = this.out.compare(Relation::Below, last, word);
            let in_one_word = |this: &mut Self| this.have_equal_start(first.array, second.array, count);
            this.either(is_short, 0.5, in_one_word, by_helper).unwrap_or(zero)
        };
        Some(self.either(are_as_long, 0.6, compare, |_| zero).unwrap_or(zero))
    }

    /// Compares from one to eight bytes. An array ends on a word, so each has the whole of its first.
    fn have_equal_start(&mut self, first: NodeId, second: NodeId, count: NodeId) -> NodeId {
        // A load that is wider than a recent store has to wait for it.
        let exact = [Kind::Byte, Kind::Char, Kind::Int]
            .into_iter()
            .find(|kind| self.out.graph.constant(count) == Some(kind.size() as i64));
        let word = Access { kind: exact.unwrap_or(Kind::Long), ..Access::element(Kind::Byte) };
        let zero = self.out.int(0);
        let [first, second] = [first, second].map(|array| self.out.load(word, &[array, zero], Known::ANY));
        if exact.is_some() {
            return self.out.equal(first, second).node;
        }
        let differences = self.out.binary(Binary::Xor, first, second);
        // A shift counts modulo 64.
        let spare_bits = self.out.binary_with(Binary::Mul, count, -8);
        let relevant = self.out.binary(Binary::Shl, differences, spare_bits);
        self.out.is_zero(relevant).node
    }

    fn compare_bytes(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [first, second] = call.unpack();
        let zero = self.out.int(0);
        let [first, second] = [first, second].map(|array| bytes(array, zero, self.guarded_length(array)));
        let count = self.out.binary(Binary::Min, first.count, second.count);
        let tie = self.out.binary(Binary::Sub, first.count, second.count);
        Some(self.call_on_slices(Helper::CompareBytes, &[first, second], &[count, tie]))
    }

    fn compare_chars(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [first, second, first_length, second_length] = call.unpack();
        let zero = self.out.int(0);
        let count = self.out.binary(Binary::Min, first_length, second_length);
        let tie = self.out.binary(Binary::Sub, first_length, second_length);
        let slices = [first, second].map(|array| chars(Kind::Byte, array, zero, count));
        Some(self.call_on_slices(Helper::CompareChars, &slices, &[count, tie]))
    }

    /// Searches a `byte[]` whose characters are of this `kind`.
    fn find_element(&mut self, call: Call, kind: Kind, helper: Helper) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, wanted, start, end] = call.unpack();
        let limit = self.out.int(1 << (8 * kind.size()));
        let fits = self.out.compare(Relation::Below, wanted, limit);
        self.guard(fits, Reason::Intrinsic);
        let count = self.count_between(start, end);
        let slice = Slice { array, stored: Kind::Byte, kind, start, count };
        Some(self.call_on_slices(helper, &[slice], &[count, wanted, start]))
    }

    fn find_bytes(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, end, wanted, length, start] = call.unpack();
        let zero = self.out.int(0);
        let count = self.count_between(start, end);
        let slices = [bytes(array, start, count), bytes(wanted, zero, length)];
        Some(self.call_on_slices(Helper::FindBytes, &slices, &[count, length, start]))
    }

    /// Searches `char`s for a string whose characters are of this `kind`.
    fn find_chars(&mut self, call: Call, kind: Kind, helper: Helper) -> Option<NodeId> {
        if !cpu::has_avx2() || !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [array, end, wanted, length, start] = call.unpack();
        let is_empty = self.out.is_zero(length);
        self.guard(!is_empty, Reason::Intrinsic);
        let zero = self.out.int(0);
        let count = self.count_between(start, end);
        let [places, longest] = [count, length].map(|factor| self.out.convert(Type::Long, factor));
        let work = self.out.binary(Binary::Mul, places, longest);
        let wanted = Slice { array: wanted, stored: Kind::Byte, kind, start: zero, count: length };
        Some(self.call_on_slices(
            helper,
            &[chars(Kind::Byte, array, start, count), wanted],
            &[count, length, start, work],
        ))
    }

    fn get_chars(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [source, start, end, target, to] = call.unpack();
        let count = self.count_between(start, end);
        let slices = [chars(Kind::Char, target, to, count), chars(Kind::Byte, source, start, count)];
        let bytes = self.bytes_in(count, Kind::Char);
        Some(self.call_on_slices(Helper::MoveChars, &slices, &[bytes]))
    }

    fn count_between(&mut self, start: NodeId, end: NodeId) -> NodeId {
        let last = self.out.binary(Binary::Max, start, end);
        self.out.binary(Binary::Sub, last, start)
    }

    /// Widens bytes to `char`s, in an array of the kind `stored`.
    fn inflate(&mut self, call: Call, stored: Kind, helper: Helper) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [source, from, target, to, count] = call.unpack();
        let slices = [chars(stored, target, to, count), bytes(source, from, count)];
        Some(self.call_on_slices(helper, &slices, &[count]))
    }

    /// Narrows the `char`s in an array of the kind `stored` until one is above `highest`, and says how far it got.
    fn encode(&mut self, call: Call, stored: Kind, highest: i32) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [source, from, target, to, count] = call.unpack();
        let highest = self.out.int(highest);
        let slices = [bytes(target, to, count), chars(stored, source, from, count)];
        Some(self.call_on_slices(Helper::Compress, &slices, &[count, highest]))
    }

    fn compress(&mut self, call: Call, stored: Kind) -> Option<NodeId> {
        let [_, _, _, _, count] = call.unpack();
        let copied = self.encode(call, stored, LAST_LATIN1)?;
        if !fails_with_zero(call.method) {
            return Some(copied);
        }
        let is_all = self.out.equal(copied, count);
        let zero = self.out.int(0);
        Some(self.out.select(is_all, count, zero))
    }
}
