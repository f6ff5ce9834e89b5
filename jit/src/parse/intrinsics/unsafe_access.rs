//! `jdk.internal.misc.Unsafe`: loads, stores, atomic operations and fences.

use runtime::{Kind, MethodId};

use crate::graph::{Access, Known, NodeId, Op, Ordering, Type};
use crate::parse::Parser;

const KINDS: [(&str, Kind); 9] = [
    ("Int", Kind::Int),
    ("Long", Kind::Long),
    ("Reference", Kind::Reference),
    ("Byte", Kind::Byte),
    ("Short", Kind::Short),
    ("Char", Kind::Char),
    ("Float", Kind::Float),
    ("Double", Kind::Double),
    ("Boolean", Kind::Boolean),
];

/// Splits `getIntAcquire` into `get`, `int` and `Acquire`.
fn split(name: &str) -> Option<(&str, Kind, &str)> {
    KINDS.iter().find_map(|&(word, kind)| name.split_once(word).map(|(verb, mode)| (verb, kind, mode)))
}

impl Parser<'_> {
    pub(super) fn unsafe_method(&mut self, name: &str, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        match name {
            "loadFence" | "storeFence" | "storeStoreFence" | "fullFence" => {
                self.out.run(Op::Fence { full: name == "fullFence" }, &[]);
                return Some(self.out.dead());
            }
            "allocateInstance" => {
                let class = self
                    .constant_class(arguments[1])
                    .filter(|class| class.is_initialized() && class.is_instantiable())?;
                return (!class.is_array() && !runtime::known::CLASS.is(class)).then(|| self.new_instance(class));
            }
            _ => {}
        }
        let (verb, kind, mode) = split(name)?;
        let [_, base, offset, operands @ ..] = arguments else { return None };
        if self.out.ty(*base) != Type::Ref || self.out.ty(*offset) != Type::Long {
            return None;
        }
        let ordering = match mode {
            "" | "Plain" | "Unaligned" => Ordering::Plain,
            "Acquire" | "Release" | "Opaque" => Ordering::Ordered,
            "Volatile" => Ordering::Volatile,
            _ => return None,
        };
        let is_atomic = matches!(kind, Kind::Int | Kind::Long | Kind::Reference);
        let (access, address) = self.locate(Access::raw(kind, 0, ordering), *base, *offset);
        // A reference is always in the heap.
        let bases = if kind == Kind::Reference { &[] } else { std::slice::from_ref(base) };
        let op = match (verb, operands) {
            ("get", []) if kind == Kind::Boolean => {
                let access = Access { kind: Kind::Byte, ..access };
                let byte = self.access_from(bases, |this| this.out.load(access, &address, Known::ANY));
                let is_false = self.out.is_zero(byte);
                return Some(self.out.value_of(!is_false));
            }
            ("get", []) => return Some(self.access_from(bases, |this| this.out.load(access, &address, Known::ANY))),
            ("put", &[value]) => {
                let value = self.out.narrow(kind, value);
                self.access_from(bases, |this| this.store(access, &address, value));
                return Some(self.out.dead());
            }
            ("compareAndSet" | "weakCompareAndSet" | "compareAndExchange", [_, _]) if is_atomic => Op::CompareAndSwap,
            ("getAndSet", [_]) if is_atomic => Op::Exchange,
            ("getAndAdd", [_]) if is_atomic => Op::FetchAdd,
            _ => return None,
        };
        let (op, state) = (op(Access::raw(kind, 0, Ordering::Volatile)), self.checkpoint_if_protected());
        let old = self.access_from(bases, |this| this.out.append(op, Type::of(kind), &arguments[1..], state));
        self.had_effect();
        Some(if method.result == Kind::Boolean { self.out.equal(old, operands[0]).node } else { old })
    }

    /// The access as one to a field, if that is what it is.
    fn locate(&mut self, access: Access, base: NodeId, offset: NodeId) -> (Access, Vec<NodeId>) {
        let known = self.out.known(base);
        let field =
            known.class.filter(|_| known.non_null).zip(self.out.graph.constant(offset)).and_then(|(class, offset)| {
                crate::classes::instance_fields(class)
                    .find(|field| i64::from(field.offset) == offset && field.kind == access.kind)
            });
        match field {
            Some(field) => {
                self.final_values.remove(&(base, field.offset));
                (Access { ordering: access.ordering, ..self.out.graph.field_access(field) }, vec![base])
            }
            None => (access, vec![base, offset]),
        }
    }
}
