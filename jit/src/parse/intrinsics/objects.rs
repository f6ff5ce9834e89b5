//! `Object`, `System` and `Reference`, and the hints that the JDK gives to a compiler.

use runtime::{MethodId, known};

use super::table::{Call, intrinsics};
use crate::emit::Emitter;
use crate::graph::{Graph, Helper, NodeId, Nulls, Op, Type};
use crate::parse::Parser;

intrinsics! {
    "java/lang/Object" {
        "<init>" "()V" => construct_object,
        "getClass" "()Ljava/lang/Class;" => get_class,
        "hashCode" "()I" => hash_code,
    }
    "java/lang/System" {
        "identityHashCode" "(Ljava/lang/Object;)I" => identity_hash_code,
        "nanoTime" "()J" => read_clock(Helper::NanoTime),
        "currentTimeMillis" "()J" => read_clock(Helper::CurrentTimeMillis),
    }
    "java/lang/ref/Reference" {
        "reachabilityFence" "(Ljava/lang/Object;)V" => reachability_fence,
    }
    "java/lang/ref/Reference" | "java/lang/ref/PhantomReference" {
        "refersTo0" "(Ljava/lang/Object;)Z" => refers_to,
    }
    "java/lang/invoke/MethodHandleImpl" {
        "isCompileConstant" "(Ljava/lang/Object;)Z" => is_compile_constant,
        "profileBoolean" "(Z[I)Z" => profile_boolean,
    }
}

impl Parser<'_> {
    fn construct_object(&mut self, call: Call) -> Option<NodeId> {
        let [object] = call.unpack();
        self.make_finalizable(object, true);
        Some(self.out.dead())
    }

    fn get_class(&mut self, call: Call) -> Option<NodeId> {
        let [object] = call.unpack();
        let class = self.out.class_of(object);
        Some(self.out.pure(Op::Mirror, Type::Ref, &[class]))
    }

    fn hash_code(&mut self, call: Call) -> Option<NodeId> {
        let [object] = call.unpack();
        Some(identity_hash(&mut self.out, object, Nulls::Absent))
    }

    fn identity_hash_code(&mut self, call: Call) -> Option<NodeId> {
        let [reference] = call.unpack();
        Some(identity_hash(&mut self.out, reference, Nulls::Pass))
    }

    fn read_clock(&mut self, _: Call, helper: Helper) -> Option<NodeId> {
        Some(self.out.append(Op::Helper(helper), Type::Long, &[], None))
    }

    fn reachability_fence(&mut self, call: Call) -> Option<NodeId> {
        self.out.run(Op::KeepAlive, call.arguments);
        Some(self.out.dead())
    }

    fn refers_to(&mut self, call: Call) -> Option<NodeId> {
        let [reference, object] = call.unpack();
        let referent = self.get_field(reference, known::REFERENCE_REFERENT.id());
        Some(self.out.equal(referent, object).node)
    }

    fn is_compile_constant(&mut self, call: Call) -> Option<NodeId> {
        let [value] = call.unpack();
        Some(self.out.int(self.out.graph.constant(value).is_some().into()))
    }

    /// Its counters are only for HotSpot's compiler.
    fn profile_boolean(&mut self, call: Call) -> Option<NodeId> {
        let [value, _counters] = call.unpack();
        Some(value)
    }
}

/// Whether it is a native method that is compiled by itself, for calls through a table.
pub fn has_body(method: MethodId) -> bool {
    known::OBJECT.is(method.class) && method.name() == "hashCode"
}

pub fn native_body(method: MethodId) -> Option<Graph> {
    if !has_body(method) {
        return None;
    }
    let mut out = Emitter::new(Graph::default());
    let object = out.append(Op::Parameter(0), Type::Ref, &[], None);
    let hash = identity_hash(&mut out, object, Nulls::Absent);
    out.finish(Op::Return, &[hash], None);
    Some(out.graph)
}

fn identity_hash(out: &mut Emitter, reference: NodeId, nulls: Nulls) -> NodeId {
    if let Some(object) = out.graph.object(reference) {
        return out.int(object.identity_hash());
    }
    out.pure(Op::IdentityHash(nulls), Type::Int, &[reference])
}
