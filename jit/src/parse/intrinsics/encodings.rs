//! Base64.

use runtime::Kind;

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::cpu;
use crate::graph::{Binary, Helper, NodeId, Reason};
use crate::parse::Parser;

intrinsics! {
    "java/util/Base64$Encoder" {
        "encodeBlock" "([BII[BIZ)V" => encode_base64,
    }
    "java/util/Base64$Decoder" {
        "decodeBlock" "([BII[BIZZ)I" => decode_base64,
    }
}

impl Parser<'_> {
    /// The part of `source` from `start` to `end`, if a helper can be used.
    fn base64_source(&mut self, source: NodeId, start: NodeId, end: NodeId, target: NodeId) -> Option<Slice> {
        if !cpu::has_avx2() || !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let is_in_place = self.out.equal(source, target);
        self.guard(!is_in_place, Reason::Intrinsic);
        Some(Slice::of(Kind::Byte, source, start, self.out.binary(Binary::Sub, end, start)))
    }

    fn encode_base64(&mut self, call: Call) -> Option<NodeId> {
        let [_, source, start, end, target, to, is_url] = call.unpack();
        let bytes = self.base64_source(source, start, end, target)?;
        let spare = self.out.binary_with(Binary::Rem, bytes.count, 3);
        let is_whole = self.out.is_zero(spare);
        self.guard(is_whole, Reason::Intrinsic);
        let groups = self.out.binary_with(Binary::Div, bytes.count, 3);
        // If this wraps around it is negative, and fails the slice's guard.
        let letters = self.out.binary_with(Binary::Mul, groups, 4);
        let text = Slice::of(Kind::Byte, target, to, letters);
        Some(self.call_on_slices(Helper::EncodeBase64, &[text, bytes], &[bytes.count, is_url]))
    }

    fn decode_base64(&mut self, call: Call) -> Option<NodeId> {
        let [_, source, start, end, target, to, is_url, _is_mime] = call.unpack();
        let text = self.base64_source(source, start, end, target)?;
        let length = self.guarded_length(target);
        let room = self.out.binary(Binary::Sub, length, to);
        let bytes = Slice::of(Kind::Byte, target, to, room);
        Some(self.call_on_slices(Helper::DecodeBase64, &[bytes, text], &[text.count, room, is_url]))
    }
}
