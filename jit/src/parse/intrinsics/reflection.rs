//! The questions that a `Class` answers, and `Reflection.getCallerClass`.

use classfile::ClassFlags;
use runtime::{Class, ClassId, Kind, MethodTraits, known};

use super::table::{Call, intrinsics};
use crate::classes;
use crate::graph::{Binary, Helper, Known, NodeId, Nulls, Op, Type};
use crate::parse::Parser;

intrinsics! {
    "java/lang/Class" {
        "isInstance" "(Ljava/lang/Object;)Z" => is_instance,
        "isArray" "()Z" => is_array,
        "isAssignableFrom" "(Ljava/lang/Class;)Z" => is_assignable_from,
        "isPrimitive" "()Z" => is_primitive,
        "isInterface" "()Z" => is_interface,
        "getModifiers" "()I" => fold_or_ask(|class| class.modifiers().into(), Helper::Modifiers, Known::ANY),
        "isHidden" "()Z" => ask(Helper::IsHidden, Known::CONDITION),
        "getSuperclass" "()Ljava/lang/Class;" => ask(Helper::Superclass, Known::instance(classes::class_class())),
    }
    "jdk/internal/reflect/Reflection" {
        "getCallerClass" "()Ljava/lang/Class;" => caller_class,
        "getClassAccessFlags" "(Ljava/lang/Class;)I" =>
            fold_or_ask(|class| class.access_flags().into(), Helper::AccessFlags, Known::ANY),
    }
}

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

    fn is_instance(&mut self, call: Call) -> Option<NodeId> {
        let [mirror, object] = call.unpack();
        let class = self.class_in(mirror);
        Some(self.out.pure(Op::IsInstance(Nulls::Fail), Type::Int, &[object, class]))
    }

    fn is_array(&mut self, call: Call) -> Option<NodeId> {
        let [mirror] = call.unpack();
        let class = self.class_in(mirror);
        let component = self.out.pure(Op::Record(Class::COMPONENT_OFFSET as u32), Type::Int, &[class]);
        let is_plain = self.out.is_zero(component);
        Some(self.out.value_of(!is_plain))
    }

    fn is_primitive(&mut self, call: Call) -> Option<NodeId> {
        let [mirror] = call.unpack();
        let kind = match self.constant_class(mirror) {
            Some(class) => self.out.int(class.kind() as i32),
            None => self.bits_of_class(mirror, Class::KIND_OFFSET, 0xff),
        };
        let reference = self.out.int(Kind::Reference as i32);
        let is_reference = self.out.equal(kind, reference);
        Some(self.out.value_of(!is_reference))
    }

    fn is_interface(&mut self, call: Call) -> Option<NodeId> {
        let [mirror] = call.unpack();
        if let Some(class) = self.constant_class(mirror) {
            return Some(self.out.int(class.is_interface().into()));
        }
        let flag = self.bits_of_class(mirror, Class::FLAGS_OFFSET, ClassFlags::INTERFACE.bits());
        let is_clear = self.out.is_zero(flag);
        Some(self.out.value_of(!is_clear))
    }

    fn bits_of_class(&mut self, mirror: NodeId, offset: usize, mask: u16) -> NodeId {
        let class = self.class_in(mirror);
        let word = self.out.pure(Op::Record(offset as u32), Type::Int, &[class]);
        self.out.binary_with(Binary::And, word, mask.into())
    }

    fn is_assignable_from(&mut self, call: Call) -> Option<NodeId> {
        match call.unpack().map(|mirror| self.constant_class(mirror)) {
            [Some(to), Some(from)] => Some(self.out.int(from.is_subtype_of(to).into())),
            _ => self.ask(call, Helper::IsAssignable, Known::CONDITION),
        }
    }

    /// `answer` gives for a constant class what `helper` gives for any.
    fn fold_or_ask(&mut self, call: Call, answer: fn(ClassId) -> i32, helper: Helper, known: Known) -> Option<NodeId> {
        let [mirror] = call.unpack();
        match self.constant_class(mirror) {
            Some(class) => Some(self.out.int(answer(class))),
            None => self.ask(call, helper, known),
        }
    }

    /// All the arguments are mirrors. The helper takes their classes, the last first, and `known` holds of its answer.
    fn ask(&mut self, call: Call, helper: Helper, known: Known) -> Option<NodeId> {
        for &mirror in call.arguments {
            self.check_not_null(mirror);
        }
        let classes: Vec<NodeId> = call.arguments.iter().rev().map(|&mirror| self.class_in(mirror)).collect();
        let answer = self.out.pure(Op::Helper(helper), helper.result(), &classes);
        self.out.learn(answer, known);
        Some(answer)
    }

    /// It is known if the asking method was inlined into plain code.
    fn caller_class(&mut self, _: Call) -> Option<NodeId> {
        if !self.scope.method.traits.contains(MethodTraits::CALLER_SENSITIVE) {
            return None;
        }
        let caller = self.callers.last()?.method;
        let is_in = |package: &[u8]| caller.class.name().as_bytes().starts_with(package);
        let is_reflection = is_in(b"java/lang/reflect/") || is_in(b"jdk/internal/reflect/");
        if is_reflection || caller.traits.intersects(MethodTraits::LAMBDA_FORM | MethodTraits::HIDDEN) {
            return None;
        }
        Some(self.object_constant(&caller.class.mirror()))
    }
}
