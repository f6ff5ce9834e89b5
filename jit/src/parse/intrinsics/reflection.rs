//! The questions that a `Class` answers, and `Reflection.getCallerClass`.

use runtime::{Class, ClassId, MethodTraits, known};

use crate::classes;
use crate::graph::{Helper, Known, NodeId, Nulls, Op, Type};
use crate::parse::Parser;

impl Parser<'_> {
    pub(super) fn constant_class(&self, mirror: NodeId) -> Option<ClassId> {
        self.out.graph.class_mirrored_by(mirror)
    }

    /// The id of the class for which a mirror, which is not null, stands.
    fn class_in(&mut self, mirror: NodeId) -> NodeId {
        match self.constant_class(mirror) {
            Some(class) => self.out.id(class.bits()),
            None if self.out.graph[mirror].op == Op::Mirror => self.out.graph[mirror].inputs[0],
            None => self.get_field(mirror, known::CLASS_ID.id()),
        }
    }

    pub(super) fn class_method(&mut self, name: &str, arguments: &[NodeId]) -> Option<NodeId> {
        let constant = self.constant_class(*arguments.first()?);
        let answer = match (name, constant) {
            ("isInstance", _) => {
                let class = self.class_in(arguments[0]);
                return Some(self.out.pure(Op::IsInstance(Nulls::Fail), Type::Int, &[arguments[1], class]));
            }
            ("isArray", _) => {
                let class = self.class_in(arguments[0]);
                let component = self.out.pure(Op::Record(Class::COMPONENT_OFFSET as u32), Type::Int, &[class]);
                let is_plain = self.out.is_zero(component);
                return Some(self.out.value_of(!is_plain));
            }
            ("isPrimitive", Some(class)) => class.is_primitive(),
            ("isInterface", Some(class)) => class.is_interface(),
            ("isAssignableFrom", Some(class)) if let Some(other) = self.constant_class(arguments[1]) => {
                other.is_subtype_of(class)
            }
            ("getModifiers", Some(class)) => return Some(self.out.int(class.modifiers().into())),
            ("getClassAccessFlags", Some(class)) => return Some(self.out.int(class.access_flags().into())),
            _ => return self.ask_class(name, arguments),
        };
        Some(self.out.int(answer.into()))
    }

    fn ask_class(&mut self, name: &str, mirrors: &[NodeId]) -> Option<NodeId> {
        let (helper, ty, known) = match name {
            "isPrimitive" => (Helper::IsPrimitive, Type::Int, Known::CONDITION),
            "isInterface" => (Helper::IsInterface, Type::Int, Known::CONDITION),
            "isAssignableFrom" => (Helper::IsAssignable, Type::Int, Known::CONDITION),
            "isHidden" => (Helper::IsHidden, Type::Int, Known::CONDITION),
            "getModifiers" => (Helper::Modifiers, Type::Int, Known::ANY),
            "getClassAccessFlags" => (Helper::AccessFlags, Type::Int, Known::ANY),
            "getSuperclass" => (Helper::Superclass, Type::Ref, Known::instance(classes::class_class())),
            _ => return None,
        };
        mirrors.iter().for_each(|&mirror| self.check_not_null(mirror));
        let classes: Vec<NodeId> = mirrors.iter().rev().map(|&mirror| self.class_in(mirror)).collect();
        let answer = self.out.pure(Op::Helper(helper), ty, &classes);
        self.out.learn(answer, known);
        Some(answer)
    }

    /// It is known if the asking method was inlined into plain code.
    pub(super) fn caller_class(&mut self) -> Option<NodeId> {
        let caller =
            self.callers.last().filter(|_| self.scope.method.traits.contains(MethodTraits::CALLER_SENSITIVE))?.method;
        let is_skipped = caller.traits.intersects(MethodTraits::LAMBDA_FORM | MethodTraits::HIDDEN)
            || [&b"java/lang/reflect/"[..], b"jdk/internal/reflect/"]
                .iter()
                .any(|package| caller.class.name().as_bytes().starts_with(package));
        (!is_skipped).then(|| self.object_constant(&caller.class.mirror()))
    }
}
