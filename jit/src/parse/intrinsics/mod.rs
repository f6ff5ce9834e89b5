//! Intrinsics: methods of the JDK for which the compiler has nodes of its own.
//!
//! Each function here gives the result, which is dead for `void`; or `None`, before any effect, to leave the method
//! to be called or inlined.

mod arrays;
mod numbers;
mod reflection;
mod strings;
mod unsafe_access;

use runtime::{Body, Kind, MethodId, MethodTraits, Object};

use super::Parser;
use crate::emit::Emitter;
use crate::graph::{Binary, Graph, Helper, Known, NodeId, Op, Reason, Relation, Type};

/// Whether the method may have an intrinsic.
pub fn is_candidate(method: MethodId) -> bool {
    method.class.loader.is_boot()
        && method.traits.contains(MethodTraits::INTRINSIC_CANDIDATE)
        && method.body() == Body::Native
}

/// Whether it is a native method that is compiled by itself, for calls through a table.
pub fn has_body(method: MethodId) -> bool {
    runtime::known::OBJECT.is(method.class) && method.name() == "hashCode"
}

pub fn native_body(method: MethodId) -> Option<Graph> {
    has_body(method).then(|| {
        let mut out = Emitter::new(Graph::default());
        let object = out.append(Op::Parameter(0), Type::Ref, &[], None);
        let hash = identity_hash(&mut out, object);
        out.finish(Op::Return, &[hash], None);
        out.graph
    })
}

/// It is zero for null.
fn identity_hash(out: &mut Emitter, reference: NodeId) -> NodeId {
    let address = out.pure(Op::Identity, Type::Long, &[reference]);
    let bits = out.binary_with(Binary::Ushr, address, gc::REF_SHIFT.into());
    let product = out.binary_with(Binary::Mul, bits, Object::HASH_MULTIPLIER as i64);
    let hash = out.binary_with(Binary::Ushr, product, 33);
    out.convert(Type::Int, hash)
}

impl Parser<'_> {
    pub(super) fn intrinsic(&mut self, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        if !method.class.loader.is_boot() {
            return None;
        }
        let (class, name) = (method.class.name(), method.name());
        let (class, name) = (std::str::from_utf8(class.as_bytes()).ok()?, std::str::from_utf8(name.as_bytes()).ok()?);
        match (class.strip_prefix("java/lang/").unwrap_or(class), name) {
            ("Integer" | "Long", "valueOf") if arguments.len() == 1 => self.box_integer(method, arguments[0]),
            ("Math" | "StrictMath", _) => self.math(name, arguments).or_else(|| self.library_math(method, arguments)),
            ("Integer" | "Long" | "Float" | "Double", _) if method.is_static() => self.bits(name, method, arguments),
            ("jdk/internal/misc/Unsafe", _) => self.unsafe_method(name, method, arguments),
            ("Class", _) => self.class_method(name, arguments),
            ("Object", "hashCode") | ("System", "identityHashCode") => Some(identity_hash(&mut self.out, arguments[0])),
            ("Object", "<init>") => {
                self.make_finalizable(arguments[0], true);
                Some(self.out.dead())
            }
            ("Object", "getClass") => {
                let class = self.out.class_of(arguments[0]);
                Some(self.out.pure(Op::Mirror, Type::Ref, &[class]))
            }
            ("Object", "clone") => Some(self.clone_object(arguments[0])),
            ("System", "arraycopy") => Some(self.array_copy(arguments)),
            ("reflect/Array", "newArray") => self.new_array_by_mirror(arguments[0], arguments[1]),
            (class @ ("StringUTF16" | "StringLatin1" | "StringCoding"), _) => {
                self.string_method(class, name, method, arguments)
            }
            ("jdk/internal/util/ArraysSupport", "vectorizedMismatch") => self.mismatch(arguments),
            ("java/util/zip/CRC32C", "updateBytes") => self.crc32c(arguments),
            ("sun/security/provider/SHA", "implCompress0") => self.sha(Helper::Sha1, Kind::Int, method, arguments),
            ("sun/security/provider/SHA2", "implCompress0") => self.sha(Helper::Sha256, Kind::Int, method, arguments),
            ("sun/security/provider/SHA5", "implCompress0") => self.sha(Helper::Sha512, Kind::Long, method, arguments),
            ("java/math/BigInteger", _) => self.big_integer(name, arguments),
            // A virtual thread is its own carrier.
            ("Thread", "currentThread" | "currentCarrierThread") => {
                let thread = self.out.pure(Op::CurrentThread, Type::Ref, &[]);
                self.out.learn(thread, Known::instance(method.class));
                Some(thread)
            }
            ("ref/Reference", "reachabilityFence") => {
                self.out.run(Op::KeepAlive, arguments);
                Some(self.out.dead())
            }
            ("ref/Reference" | "ref/PhantomReference", "refersTo0") => {
                let referent = self.get_field(arguments[0], runtime::known::REFERENCE_REFERENT.id());
                Some(self.out.equal(referent, arguments[1]).node)
            }
            ("invoke/MethodHandleImpl", "isCompileConstant") => {
                Some(self.out.int(self.out.graph.constant(arguments[0]).is_some().into()))
            }
            // It only counts for HotSpot's compiler.
            ("invoke/MethodHandleImpl", "profileBoolean") => Some(arguments[0]),
            ("jdk/internal/util/Preconditions" | "String", "checkIndex") => {
                self.check_index_by_guard(arguments[0], arguments[1])
            }
            ("jdk/internal/reflect/Reflection", "getCallerClass") => self.caller_class(),
            ("jdk/internal/reflect/Reflection", "getClassAccessFlags") => self.class_method(name, arguments),
            _ => None,
        }
    }

    fn check_index_by_guard(&mut self, index: NodeId, length: NodeId) -> Option<NodeId> {
        self.may_assume(Reason::Intrinsic).then(|| {
            let is_negative = self.out.is_negative(length);
            self.guard(!is_negative, Reason::Intrinsic);
            let is_inside = self.out.compare(Relation::Below, index, length);
            self.guard(is_inside, Reason::Intrinsic);
            index
        })
    }
}
