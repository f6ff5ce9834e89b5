//! AES, ChaCha20, and the hashes that authenticate their messages.
//!
//! These read the private fields of the JDK's classes. If a release has other fields, its own code runs.

use runtime::{ClassId, FieldId, Kind};

use super::slices::Slice;
use super::table::{Call, intrinsics};
use crate::cpu;
use crate::graph::{Binary, Helper, NodeId, Nulls, Reason, Relation};
use crate::parse::Parser;

intrinsics! {
    "com/sun/crypto/provider/AESCrypt" {
        "implEncryptBlock" "([BI[BI)V" => aes_block(Helper::EncryptEcb),
        "implDecryptBlock" "([BI[BI)V" => aes_block(Helper::DecryptEcb),
    }
    "com/sun/crypto/provider/ElectronicCodeBook" {
        "implECBEncrypt" "([BII[BI)I" => aes_ecb(Helper::EncryptEcb),
        "implECBDecrypt" "([BII[BI)I" => aes_ecb(Helper::DecryptEcb),
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt" "([BII[BI)I" => aes_cbc(Helper::EncryptCbc),
        "implDecrypt" "([BII[BI)I" => aes_cbc(Helper::DecryptCbc),
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt" "([BII[BI)I" => aes_ctr,
    }
    "com/sun/crypto/provider/GHASH" {
        "processBlocks" "([BII[J[J)V" => ghash,
    }
    "com/sun/crypto/provider/ChaCha20Cipher" [21..] {
        "implChaCha20Block" "([I[B)I" => chacha20,
    }
    "com/sun/crypto/provider/Poly1305" [21..] {
        "processMultipleBlocks" "([BII[J[J)V" => poly1305,
    }
}

const BLOCK_BYTES: i32 = 16;
/// The round keys of a 128-bit key.
const FEWEST_KEY_WORDS: i32 = 44;

/// A field that `class` declares or inherits.
fn field(class: ClassId, name: &str, descriptor: &str) -> Option<FieldId> {
    class.ancestry().find_map(|class| class.declared_field(name.as_bytes(), descriptor.as_bytes()))
}

/// What every helper for AES takes.
struct AesJob {
    /// The target, the source and the round keys.
    slices: Vec<Slice>,
    count: NodeId,
    key_words: NodeId,
}

impl Parser<'_> {
    /// `AESCrypt`'s field for its round keys, if a helper can be used.
    fn round_keys_field(&self, call: Call) -> Option<FieldId> {
        if !cpu::has_aes() || !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        field(call.method.class.loader.find_loaded(b"com/sun/crypto/provider/AESCrypt")?, "K", "[I")
    }

    fn aes_job(&mut self, cipher: NodeId, keys: FieldId, [source, from, count, target, to]: [NodeId; 5]) -> AesJob {
        let keys = self.get_field(cipher, keys);
        let key_words = self.guarded_length(keys);
        let keys = self.first_elements(Kind::Int, keys, FEWEST_KEY_WORDS);
        let slices = vec![Slice::of(Kind::Byte, target, to, count), Slice::of(Kind::Byte, source, from, count), keys];
        AesJob { slices, count, key_words }
    }

    /// For the method of a mode, which may be given any block cipher.
    fn aes_job_of_mode(&mut self, call: Call) -> Option<AesJob> {
        let keys = self.round_keys_field(call)?;
        let embedded = field(call.method.class, "embeddedCipher", "Lcom/sun/crypto/provider/SymmetricCipher;")?;
        let [mode, source, from, count, target, to] = call.unpack();
        let cipher = self.get_field(mode, embedded);
        let is_aes = self.out.instance_of(cipher, keys.class, Nulls::Fail);
        self.guard(is_aes, Reason::Intrinsic);
        Some(self.aes_job(cipher, keys, [source, from, count, target, to]))
    }

    fn block_in(&mut self, holder: NodeId, field: FieldId) -> Slice {
        let array = self.get_field(holder, field);
        self.first_elements(Kind::Byte, array, BLOCK_BYTES)
    }

    fn aes_block(&mut self, call: Call, helper: Helper) -> Option<NodeId> {
        let keys = self.round_keys_field(call)?;
        let [cipher, source, from, target, to] = call.unpack();
        let count = self.out.int(BLOCK_BYTES);
        let job = self.aes_job(cipher, keys, [source, from, count, target, to]);
        Some(self.call_on_slices(helper, &job.slices, &[job.count, job.key_words]))
    }

    fn aes_ecb(&mut self, call: Call, helper: Helper) -> Option<NodeId> {
        let job = self.aes_job_of_mode(call)?;
        self.call_on_slices(helper, &job.slices, &[job.count, job.key_words]);
        Some(job.count)
    }

    fn aes_cbc(&mut self, call: Call, helper: Helper) -> Option<NodeId> {
        let chain = field(call.method.class, "r", "[B")?;
        let mut job = self.aes_job_of_mode(call)?;
        job.slices.push(self.block_in(call.arguments[0], chain));
        self.call_on_slices(helper, &job.slices, &[job.count, job.key_words]);
        // The chain has changed, however new the target is.
        self.had_effect();
        Some(job.count)
    }

    fn aes_ctr(&mut self, call: Call) -> Option<NodeId> {
        let class = call.method.class;
        let counter = field(class, "counter", "[B")?;
        let stream = field(class, "encryptedCounter", "[B")?;
        let used = field(class, "used", "I")?;
        let mode = call.arguments[0];
        let mut job = self.aes_job_of_mode(call)?;
        job.slices.extend([self.block_in(mode, counter), self.block_in(mode, stream)]);
        let used_before = self.get_field(mode, used);
        let used_after = self.call_on_slices(Helper::ApplyCtr, &job.slices, &[job.count, job.key_words, used_before]);
        // The instruction cannot be run again from here, so this store must not ask for a state.
        let access = self.out.graph.field_access(used);
        self.out.store(access, &[mode], used_after, None);
        self.had_effect();
        Some(job.count)
    }

    fn ghash(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [bytes, start, blocks, state, key] = call.unpack();
        let most_blocks = self.out.int(i32::MAX / BLOCK_BYTES);
        let fits = self.out.compare(Relation::Below, blocks, most_blocks);
        self.guard(fits, Reason::Intrinsic);
        let count = self.out.binary_with(Binary::Mul, blocks, BLOCK_BYTES.into());
        let [state, key] = [state, key].map(|words| self.first_elements(Kind::Long, words, 2));
        Some(self.call_on_slices(Helper::Ghash, &[state, key, Slice::of(Kind::Byte, bytes, start, count)], &[count]))
    }

    /// The JDK's code makes one block of the key stream, and lets an intrinsic make up to 16.
    fn chacha20(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [state, stream] = call.unpack();
        let slices = [self.first_elements(Kind::Byte, stream, 1024), self.first_elements(Kind::Int, state, 16)];
        Some(self.call_on_slices(Helper::ChaCha20, &slices, &[]))
    }

    fn poly1305(&mut self, call: Call) -> Option<NodeId> {
        if !self.may_assume(Reason::Intrinsic) {
            return None;
        }
        let [_, bytes, start, count, sum, key] = call.unpack();
        let [sum, key] = [sum, key].map(|limbs| self.first_elements(Kind::Long, limbs, 5));
        Some(self.call_on_slices(Helper::Poly1305, &[sum, key, Slice::of(Kind::Byte, bytes, start, count)], &[count]))
    }
}
