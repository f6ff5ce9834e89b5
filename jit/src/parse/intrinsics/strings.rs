//! The loops over the bytes of strings.

use runtime::{Kind, MethodId};

use super::arrays::Slice;
use crate::graph::{Access, Binary, Helper, Known, NodeId, Reason, Relation, Type};
use crate::parse::Parser;

fn bytes(array: NodeId, start: NodeId, count: NodeId) -> Slice {
    Slice { array, stored: Kind::Byte, kind: Kind::Byte, start, count }
}

/// `char`s in the array that is parameter `index` of `method`, which may be a `byte[]`.
fn chars(method: MethodId, index: usize, array: NodeId, start: NodeId, count: NodeId) -> Slice {
    let component = method.signature().parameters().nth(index).and_then(|array| array.component());
    Slice { array, stored: component.map_or(Kind::Byte, Kind::from), kind: Kind::Char, start, count }
}

impl Parser<'_> {
    /// The address of a `char` in a `byte[]`.
    fn char_in_bytes(&mut self, array: NodeId, index: NodeId) -> (Access, [NodeId; 2]) {
        let bytes = self.guarded_length(array);
        let length = self.out.binary_with(Binary::Shr, bytes, 1);
        let is_inside = self.out.compare(Relation::Below, index, length);
        self.guard(is_inside, Reason::Intrinsic);
        (Access { kind: Kind::Char, ..Access::element(Kind::Byte) }, [array, index])
    }

    pub(super) fn string_method(
        &mut self,
        class: &str,
        name: &str,
        method: MethodId,
        arguments: &[NodeId],
    ) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let zero = self.out.int(0);
        Some(match (class, name, arguments) {
            ("StringUTF16", "getChar", &[array, index]) => {
                let (access, address) = self.char_in_bytes(array, index);
                self.out.load(access, &address, Known::ANY)
            }
            ("StringUTF16", "putChar", &[array, index, value]) => {
                let ((access, address), value) = (self.char_in_bytes(array, index), self.out.narrow(Kind::Char, value));
                self.store(access, &address, value);
                self.out.dead()
            }
            // JDK 21's callers ask this instead. Where there are negatives, it may answer too low.
            ("StringCoding", "countPositives", &[_, _, count]) => {
                let has_negatives = self.string_method(class, "hasNegatives", method, arguments)?;
                let mask = self.out.binary_with(Binary::Add, has_negatives, -1);
                self.out.binary(Binary::And, count, mask)
            }
            ("StringCoding", "hasNegatives", &[array, start, count]) => {
                let answer =
                    self.call_on_slices(Helper::HasNegatives, Type::Int, &[bytes(array, start, count)], &[count]);
                self.out.graph[answer].known = Known::CONDITION;
                answer
            }
            ("StringLatin1", "equals", &[first, second]) => self.equal_bytes(first, second),
            ("StringLatin1", "compareTo", &[first, second]) => {
                let [a, b] = [first, second].map(|array| self.guarded_length(array));
                let (count, tie) = (self.out.binary(Binary::Min, a, b), self.out.binary(Binary::Sub, a, b));
                self.call_on_slices(
                    Helper::CompareBytes,
                    Type::Int,
                    &[bytes(first, zero, a), bytes(second, zero, b)],
                    &[count, tie],
                )
            }
            ("StringUTF16", "compareValues", &[first, second, a, b]) => {
                let (count, tie) = (self.out.binary(Binary::Min, a, b), self.out.binary(Binary::Sub, a, b));
                let slices = [first, second].map(|array| chars(method, 0, array, zero, count));
                self.call_on_slices(Helper::CompareChars, Type::Int, &slices, &[count, tie])
            }
            ("StringUTF16", "indexOfCharUnsafe", &[array, wanted, start, end]) => {
                let limit = self.out.int(0x1_0000);
                let is_char = self.out.compare(Relation::Below, wanted, limit);
                self.guard(is_char, Reason::Intrinsic);
                let count = self.count_between(start, end);
                let slice = chars(method, 0, array, start, count);
                self.call_on_slices(Helper::FindChar, Type::Int, &[slice], &[count, wanted, start])
            }
            ("StringLatin1", "indexOfChar", &[array, wanted, start, end]) => {
                let limit = self.out.int(0x100);
                let is_latin1 = self.out.compare(Relation::Below, wanted, limit);
                self.guard(is_latin1, Reason::Intrinsic);
                let count = self.count_between(start, end);
                self.call_on_slices(Helper::FindByte, Type::Int, &[bytes(array, start, count)], &[count, wanted, start])
            }
            ("StringLatin1", "indexOf", &[array, end, wanted, length, start]) => {
                let count = self.count_between(start, end);
                let slices = [bytes(array, start, count), bytes(wanted, zero, length)];
                self.call_on_slices(Helper::FindBytes, Type::Int, &slices, &[count, length, start])
            }
            ("StringLatin1", "inflate", &[source, from, target, to, count]) => {
                let slices = [chars(method, 2, target, to, count), bytes(source, from, count)];
                let helper =
                    if slices[0].stored == Kind::Char { Helper::InflateToChars } else { Helper::InflateToBytes };
                self.call_on_slices(helper, Type::Void, &slices, &[count])
            }
            (_, "compress" | "implEncodeISOArray" | "implEncodeAsciiArray", &[source, from, target, to, count]) => {
                let highest = self.out.int(if name == "implEncodeAsciiArray" { 0x7f } else { 0xff });
                let slices = [bytes(target, to, count), chars(method, 0, source, from, count)];
                let copied = self.call_on_slices(Helper::Compress, Type::Int, &slices, &[count, highest]);
                // Later releases have `compress` say how far it got, as the others do.
                let is_all = self.out.equal(copied, count);
                if name == "compress" && self.fails_with_zero(method) {
                    self.out.select(is_all, count, zero)
                } else {
                    copied
                }
            }
            _ => return None,
        })
    }

    /// Whether a `compress` method has the assignment `len = 0` in it.
    fn fails_with_zero(&self, method: MethodId) -> bool {
        use classfile::bytecode::Instruction;
        let sets_length = |instruction| matches!(instruction, Ok((_, Instruction::Store { slot: 4, .. })));
        method.code().is_some_and(|code| code.bytecode.instructions().any(sets_length))
    }

    fn count_between(&mut self, start: NodeId, end: NodeId) -> NodeId {
        let last = self.out.binary(Binary::Max, start, end);
        self.out.binary(Binary::Sub, last, start)
    }

    fn equal_bytes(&mut self, first: NodeId, second: NodeId) -> NodeId {
        let ([count, other], zero) = ([first, second].map(|array| self.guarded_length(array)), self.out.int(0));
        let are_as_long = self.out.equal(count, other);
        let compare = |this: &mut Self| {
            let slices = [bytes(first, zero, count), bytes(second, zero, other)];
            let order = this.call_on_slices(Helper::CompareBytes, Type::Int, &slices, &[count, zero]);
            this.out.is_zero(order).node
        };
        self.either(are_as_long, 0.6, compare, |_| zero).unwrap_or(zero)
    }
}
