//! Fields and array elements, and folding those that are constant.

use classfile::FieldType;
use classfile::bytecode::FieldOp;
use runtime::{Class, FieldId, Kind, MethodTraits, Object, Slot, known, linking};

use super::Parser;
use crate::graph::{Access, Binary, Helper, Known, Location, NodeId, Nulls, Op, Ordering, Reason, Relation, Type};

/// Their code is written for a compiler that folds their final fields, as HotSpot's does.
const TRUSTED_PACKAGES: [&str; 5] =
    ["java/lang/invoke/", "sun/invoke/", "jdk/internal/foreign/", "jdk/incubator/vector/", "jdk/internal/vm/vector/"];

/// Whether the JDK never changes this final field once its object or class is in use, by any means.
fn is_constant(field: FieldId) -> bool {
    let class = field.class.name();
    let name = field.name();
    let in_package = |package: &[u8]| class.as_bytes().starts_with(package);
    match field.class.loader.is_boot() {
        _ if !field.is_assigned_once() => false,
        true if class == "java/lang/System" => !(name == "in" || name == "out" || name == "err"),
        true if TRUSTED_PACKAGES.iter().any(|package| in_package(package.as_bytes()))
            || class == "java/lang/String" =>
        {
            true
        }
        true if in_package(b"java/util/concurrent/atomic/") && class.as_bytes().ends_with(b"UpdaterImpl") => true,
        _ => field.is_trusted_final() || runtime::boxing::wrapped_kind(field.class).is_some(),
    }
}

fn is_call_site_target(field: FieldId) -> bool {
    field.name() == "target" && field.class.name() == "java/lang/invoke/CallSite"
}

impl Parser<'_> {
    pub(super) fn parse_field(&mut self, op: FieldOp, index: u16) -> Option<()> {
        let field = self.resolved(linking::resolve_field(self.thread, self.scope.method, index, op))?;
        let value = if op.is_put() { Some(self.pop()) } else { None };
        let holder = if op.is_static() {
            self.initialize(field.class);
            self.object_constant(&field.class.mirror())
        } else {
            self.pop()
        };
        self.check_not_null(holder);
        match value {
            Some(value) => self.put_field(holder, field, value),
            None => {
                let value = self.get_field(holder, field);
                self.push(value);
            }
        }
        Some(())
    }

    pub(super) fn get_field(&mut self, holder: NodeId, field: FieldId) -> NodeId {
        if let Some(value) =
            self.out.graph.object(holder).map(Object::root).and_then(|object| self.fold_field(&object, field))
        {
            return value;
        }
        if let Some(&value) = self.final_values.get(&(holder, field.offset)) {
            return value;
        }
        let mut access = self.out.graph.field_access(field);
        // The VM changes these behind the program's back.
        if is_call_site_target(field) || known::REFERENCE.is(field.class) {
            access.ordering = Ordering::Ordered;
        }
        // Closing a shared scope waits only for the accesses in progress, so each must read the scope's state afresh.
        // What has no location of its own is neither reused nor moved out of a loop.
        if !field.is_final() && self.scopes().any(|scope| scope.method.traits.contains(MethodTraits::SCOPED)) {
            access.location = Location::ANY;
        }
        let declared =
            FieldType::parse(field.descriptor().as_bytes()).map_or(Known::ANY, |ty| self.declared(field.class, ty));
        let value = self.out.load(access, &[holder], declared);
        // Failures are not held against this instruction, which all call sites share.
        if self.speculates
            && is_call_site_target(field)
            && let Some(call_site) = self.out.graph.object(holder)
            && call_site.is_instance_of(field.class)
        {
            let target = self.value_constant(Kind::Reference, &field.get(call_site));
            let is_same = self.out.equal(value, target);
            self.guard(is_same, Reason::Unresolved);
            return target;
        }
        value
    }

    fn fold_field(&mut self, holder: &Object, field: FieldId) -> Option<NodeId> {
        let is_ready =
            if field.is_static() { field.class.is_initialized() } else { holder.is_instance_of(field.class) };
        let is_component_type = known::CLASS.is(field.class) && field.name() == "componentType";
        let is_constant = is_component_type || is_constant(field) && !is_call_site_target(field);
        if !is_ready || !(is_constant || field.stable) {
            return None;
        }
        let value = if field.is_static() { field.get_static() } else { field.get(holder) };
        // A stable field is constant only once it has been set.
        if !is_constant && value.slot() == Slot::ZERO {
            return None;
        }
        let node = self.value_constant(field.kind, &value);
        let dimensions = field.descriptor().as_bytes().iter().take_while(|&&letter| letter == b'[').count();
        if field.stable && dimensions > 0 {
            self.stable_arrays.insert(node, dimensions as u8);
        }
        Some(node)
    }

    pub(super) fn put_field(&mut self, holder: NodeId, field: FieldId, value: NodeId) {
        let access = self.out.graph.field_access(field);
        let value = self.out.narrow(field.kind, value);
        // A store in the block that made the object dominates all that follows.
        let is_initial =
            matches!(self.out.graph[holder].op, Op::New(_)) && self.out.graph[holder].block == self.out.block();
        if is_initial && is_constant(field) && !is_call_site_target(field) {
            self.final_values.insert((holder, field.offset), value);
        } else {
            self.final_values.remove(&(holder, field.offset));
        }
        self.store(access, &[holder], value);
    }

    pub(super) fn store(&mut self, access: Access, address: &[NodeId], value: NodeId) {
        let state = self.checkpoint_if_protected();
        self.out.store(access, address, value, state);
        self.stored_into(address[0]);
    }

    fn check_index(&mut self, array: NodeId, index: NodeId) {
        self.check_not_null(array);
        let length = self.out.length(array);
        let is_inside = self.out.compare(Relation::Below, index, length);
        self.check(is_inside, Helper::ThrowArrayIndex, &[index, length]);
    }

    pub(super) fn parse_array_load(&mut self, kind: Kind) -> NodeId {
        let index = self.pop();
        let array = self.pop();
        self.check_index(array, index);
        if let Some(value) = self.fold_element(kind, array, index) {
            return value;
        }
        let component = self.out.known(array).class.and_then(|class| class.component);
        let declared = match component {
            Some(class) if class.is_primitive() => Known::of_kind(class.kind()),
            Some(class) => Known::instance(class),
            None => Known::ANY,
        };
        self.out.load(Access::element(kind), &[array, index], declared)
    }

    fn fold_element(&mut self, kind: Kind, array: NodeId, index: NodeId) -> Option<NodeId> {
        let dimensions = *self.stable_arrays.get(&array)?;
        let object = self.out.graph.object(array)?;
        let index = usize::try_from(self.out.graph.constant(index)?).ok().filter(|&index| index < object.length())?;
        let value = object.element(index);
        if value.slot() == Slot::ZERO {
            return None;
        }
        let node = self.value_constant(kind, &value);
        if dimensions > 1 {
            self.stable_arrays.insert(node, dimensions - 1);
        }
        Some(node)
    }

    pub(super) fn parse_array_store(&mut self, kind: Kind) {
        let value = self.pop();
        let index = self.pop();
        let array = self.pop();
        self.check_index(array, index);
        let value = match kind {
            Kind::Byte => self.narrow_for_byte_array(array, value),
            _ => self.out.narrow(kind, value),
        };
        let source = &self.out.graph[value];
        if kind == Kind::Reference && !(source.op == Op::Load(Access::element(kind)) && source.inputs[0] == array) {
            let class = self.out.class_of(array);
            let component = self.out.pure(Op::Record(Class::COMPONENT_OFFSET as u32), Type::Int, &[class]);
            let fits = self.out.pure(Op::IsInstance(Nulls::Pass), Type::Int, &[value, component]);
            self.check(fits.into(), Helper::ThrowArrayStore, &[value]);
        }
        self.store(Access::element(kind), &[array, index], value);
    }

    /// `bastore` serves `boolean[]` too, for which it keeps one bit.
    fn narrow_for_byte_array(&mut self, array: NodeId, value: NodeId) -> NodeId {
        let known = self.out.known(value);
        match self.out.known(array).class.filter(|class| class.is_array()) {
            _ if known.min >= 0 && known.max <= 1 => value,
            Some(class) => self.out.narrow(class.element_kind(), value),
            None => {
                let Some(booleans) = runtime::method_area::primitive_class(Kind::Boolean).existing_array_class() else {
                    self.deoptimize(Reason::Unresolved);
                    return value;
                };
                let is_boolean = self.out.has_class(array, booleans);
                let one = self.out.int(1);
                let all = self.out.int(-1);
                let mask = self.out.select(is_boolean, one, all);
                let masked = self.out.binary(Binary::And, value, mask);
                self.out.narrow(Kind::Byte, masked)
            }
        }
    }
}
