//! Checksums and message digests.

use runtime::Kind;

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::graph::{Binary, Helper, NodeId, Op, Reason, Type};
use crate::parse::Parser;

intrinsics! {
    "java/util/zip/Adler32" {
        "updateBytes" "(I[BII)I" => checksum(Helper::Adler32, Extent::Count),
        "updateByteBuffer" "(IJII)I" => direct_checksum(Helper::Adler32Outside, Extent::Count),
    }
    "java/util/zip/CRC32" {
        "updateBytes0" "(I[BII)I" => checksum(Helper::Crc32, Extent::Count),
        "updateByteBuffer0" "(IJII)I" => direct_checksum(Helper::Crc32Outside, Extent::Count),
    }
    "java/util/zip/CRC32C" {
        "updateBytes" "(I[BII)I" => checksum(Helper::Crc32c, Extent::End),
        "updateDirectByteBuffer" "(IJII)I" => direct_checksum(Helper::Crc32cOutside, Extent::End),
    }
    "sun/security/provider/MD5" {
        "implCompress0" "([BI)V" => digest(Helper::Md5, Kind::Int, 4),
    }
    // Late updates of the older releases have it too.
    "sun/security/provider/SHA3" [25..] {
        "keccak" "([J)V" => keccak,
    }
    "sun/security/provider/SHA" {
        "implCompress0" "([BI)V" => digest(Helper::Sha1, Kind::Int, 5),
    }
    "sun/security/provider/SHA2" {
        "implCompress0" "([BI)V" => digest(Helper::Sha256, Kind::Int, 8),
    }
    "sun/security/provider/SHA5" {
        "implCompress0" "([BI)V" => digest(Helper::Sha512, Kind::Long, 8),
    }
}

const BLOCK_WORDS: i32 = 16;

/// What a checksum's last argument is.
#[derive(Clone, Copy)]
enum Extent {
    Count,
    End,
}

impl Parser<'_> {
    fn checksum(&mut self, call: Call, helper: Helper, extent: Extent) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [sum, array, start, last] = call.unpack();
        let count = self.count_of(extent, start, last);
        Some(self.call_on_slices(helper, &[Slice::of(Kind::Byte, array, start, count)], &[count, sum]))
    }

    /// The JDK passes what remains of a direct buffer.
    fn direct_checksum(&mut self, call: Call, helper: Helper, extent: Extent) -> Option<NodeId> {
        let [sum, address, start, last] = call.unpack();
        let offset = self.bytes_in(start, Kind::Byte);
        let inputs = [self.out.binary(Binary::Add, address, offset), self.count_of(extent, start, last), sum];
        let no_base = self.out.null();
        Some(self.access_from(&[no_base], |this| this.safepoint(Op::Helper(helper), Type::Int, &inputs, None)))
    }

    fn count_of(&mut self, extent: Extent, start: NodeId, last: NodeId) -> NodeId {
        match extent {
            Extent::Count => last,
            Extent::End => self.out.binary(Binary::Sub, last, start),
        }
    }

    fn keccak(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [state] = call.unpack();
        let lanes = self.first_elements(Kind::Long, state, 25);
        Some(self.call_on_slices(Helper::Keccak, &[lanes], &[]))
    }

    /// Takes one block into the digest's state.
    fn digest(&mut self, call: Call, helper: Helper, word: Kind, state_words: i32) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let field = call.method.class.declared_field(b"state", &[b'[', word.letter()])?;
        let [digest, bytes, start] = call.unpack();
        let block_bytes = self.out.int(BLOCK_WORDS * word.size() as i32);
        let state = self.get_field(digest, field);
        let state = self.first_elements(word, state, state_words);
        let block = Slice::of(Kind::Byte, bytes, start, block_bytes);
        Some(self.call_on_slices(helper, &[state, block], &[]))
    }
}
