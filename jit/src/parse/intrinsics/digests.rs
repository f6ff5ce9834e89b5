//! Checksums and message digests.

use runtime::Kind;

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::graph::{Binary, Helper, NodeId, Reason};
use crate::parse::Parser;

intrinsics! {
    "java/util/zip/CRC32C" {
        "updateBytes" "(I[BII)I" => crc32c,
    }
    "sun/security/provider/SHA" {
        "implCompress0" "([BI)V" => sha(Helper::Sha1, Kind::Int, 5),
    }
    "sun/security/provider/SHA2" {
        "implCompress0" "([BI)V" => sha(Helper::Sha256, Kind::Int, 8),
    }
    "sun/security/provider/SHA5" {
        "implCompress0" "([BI)V" => sha(Helper::Sha512, Kind::Long, 8),
    }
}

const BLOCK_WORDS: i32 = 16;

impl Parser<'_> {
    fn crc32c(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [state, array, start, end] = call.unpack();
        let count = self.out.binary(Binary::Sub, end, start);
        Some(self.call_on_slices(Helper::Crc32c, &[Slice::of(Kind::Byte, array, start, count)], &[count, state]))
    }

    /// Takes one block into the digest's state.
    fn sha(&mut self, call: Call, helper: Helper, word: Kind, state_words: i32) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let field = call.method.class.declared_field(b"state", &[b'[', word.letter()])?;
        let [digest, bytes, start] = call.unpack();
        let zero = self.out.int(0);
        let state_words = self.out.int(state_words);
        let block_bytes = self.out.int(BLOCK_WORDS * word.size() as i32);
        let state = Slice::of(word, self.get_field(digest, field), zero, state_words);
        let block = Slice::of(Kind::Byte, bytes, start, block_bytes);
        Some(self.call_on_slices(helper, &[state, block], &[]))
    }
}
