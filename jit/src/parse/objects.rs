//! Initialising classes, making objects, and testing their types.

use runtime::method_area::{ClassState, primitive_class};
use runtime::{Class, ClassId, Kind, SiteProfile, linking};

use super::Parser;
use crate::graph::{Access, Binary, Helper, Known, NodeId, Note, Nulls, Op, Ordering, Reason, Type, Unary};

impl Parser<'_> {
    /// Makes sure that the class is initialised, or is being initialised by the running thread.
    pub(super) fn initialize(&mut self, class: ClassId) {
        // Whoever called a static method has made sure of its class.
        if class.is_initialized() || self.scopes().any(|scope| scope.method.is_static() && scope.method.class == class)
        {
            return;
        }
        if class.state() != ClassState::Initializing && self.may_assume(Reason::Unresolved) {
            return self.deoptimize(Reason::Unresolved);
        }
        let id = self.out.id(class.bits());
        let record = self.out.pure(Op::Unary(Unary::Convert), Type::Long, &[id]);
        let state = self.out.load(
            Access::raw(Kind::Byte, Class::STATE_OFFSET as u32, Ordering::Ordered),
            &[record],
            Known::ANY,
        );
        let initialized = self.out.int(ClassState::Initialized as i32);
        let is_done = self.out.equal(state, initialized);
        self.either(is_done, 0.9, |this| this.out.dead(), |this| this.call_initializer(id));
    }

    pub(super) fn parse_new(&mut self, index: u16) -> Option<NodeId> {
        let class = self.resolved(linking::resolve_class(self.thread, self.scope.method.version(), index))?;
        Some(self.new_instance(class))
    }

    pub(super) fn new_instance(&mut self, class: ClassId) -> NodeId {
        if !class.is_instantiable() {
            let id = self.out.id(class.bits());
            let object = self.call_out(Helper::NewInstance, &[id]);
            self.out.learn(object, Known::exactly(class));
            return object;
        }
        self.initialize(class);
        self.allocate(class, None)
    }

    /// `Object`'s constructor. Only `at_call` can a guard leave the work to the interpreter, which then makes the call.
    pub(super) fn make_finalizable(&mut self, object: NodeId, at_call: bool) {
        let known = self.out.known(object);
        if known.exact && known.class.is_some_and(|class| !class.has_finalizer) {
            return;
        }
        let class = self.out.class_of(object);
        let record = self.out.pure(Op::Unary(Unary::Convert), Type::Long, &[class]);
        let access = Access::raw(Kind::Byte, Class::FINALIZER_OFFSET as u32, Ordering::Plain);
        let has_finalizer = self.out.load(access, &[record], Known::ANY);
        let has_none = self.out.is_zero(has_finalizer);
        if at_call && !known.exact && self.may_assume(Reason::Class) {
            return self.guard(has_none, Reason::Class);
        }
        let register = |this: &mut Self| this.call_out(Helper::MakeFinalizable, &[object]);
        self.either(has_none, 0.99, |this| this.out.dead(), register);
    }

    fn allocate(&mut self, class: ClassId, length: Option<NodeId>) -> NodeId {
        self.note(Note::Allocates(class));
        let state = self.checkpoint_if_protected();
        let object = self.safepoint(Op::New(class), Type::Ref, length.as_slice(), state);
        self.out.graph[object].known = Known::exactly(class);
        object
    }

    pub(super) fn new_array_of(&mut self, component: ClassId, length: NodeId) -> Option<NodeId> {
        let class = self.resolved(component.array_class(self.thread))?;
        let is_negative = self.out.is_negative(length);
        self.check(!is_negative, Helper::ThrowNegativeSize, &[length]);
        Some(self.allocate(class, Some(length)))
    }

    pub(super) fn parse_new_multi_array(&mut self, index: u16, dimensions: u8) -> Option<NodeId> {
        let class = self.resolved(linking::resolve_class(self.thread, self.scope.method.version(), index))?;
        let lengths = self.pop_many(dimensions.into());
        if let [rows, columns] = lengths[..] {
            return self.new_grid(class, rows, columns);
        }
        let count = self.out.int(dimensions.into());
        let list = self.new_array_of(primitive_class(Kind::Int), count)?;
        for (place, length) in lengths.into_iter().enumerate() {
            let place = self.out.int(place as i32);
            self.store(Access::element(Kind::Int), &[list, place], length);
        }
        let id = self.out.id(class.bits());
        let array = self.call_out(Helper::NewMultiArray, &[id, list]);
        self.out.graph[array].known = Known::exactly(class);
        Some(array)
    }

    /// An array of arrays, made by a loop. That needs no poll, since it allocates.
    fn new_grid(&mut self, class: ClassId, rows: NodeId, columns: NodeId) -> Option<NodeId> {
        const GOES_ON: f32 = 0.8;
        let row_class = class.component?;
        for length in [rows, columns] {
            let is_negative = self.out.is_negative(length);
            self.check(!is_negative, Helper::ThrowNegativeSize, &[length]);
        }
        // All that the loop changes is new, so this serves throughout.
        let state = self.checkpoint();
        let grid = self.allocate(class, Some(rows));
        if !self.out.is_reachable() {
            return None;
        }
        let element = Access::element(Kind::Reference);
        let mut index = [self.out.int(0)];
        let header = self.out.begin_loop(&mut index, |_| Some(Known::ANY), element.location.mask(), Some(state));
        let goes_on = self.out.less(index[0], rows);
        let [inside, outside] = self.branch(goes_on, GOES_ON);
        if self.enter(inside) {
            let row = self.allocate(row_class, Some(columns));
            self.store(element, &[grid, index[0]], row);
            let next = self.out.binary_with(Binary::Add, index[0], 1);
            self.out.repeat_loop(&header, &[next], Some(state));
        }
        self.enter(outside);
        Some(grid)
    }

    /// What the current instruction has met.
    pub(super) fn site_profile(&self) -> Option<&SiteProfile> {
        self.scope.source.profile.sites.get(&self.scope.pc).filter(|profile| profile.count > 0)
    }

    /// The class that a type test names, with guards for what the profile says of `reference`. If the class is not
    /// resolved, only null has come here.
    fn prepare_type_test(&mut self, reference: NodeId, index: u16, nulls: Nulls) -> Option<ClassId> {
        let is_null = self.out.is_zero(reference);
        let Ok(class) = linking::resolve_class(self.thread, self.scope.method.version(), index) else {
            self.guard(is_null, Reason::Unresolved);
            return None;
        };
        let known = self.out.known(reference);
        let is_evident = known.exact || known.class.is_some_and(|actual| actual.is_subtype_of(class));
        let Some(profile) = self.site_profile().filter(|profile| !profile.saw_null && !is_evident) else {
            return Some(class);
        };
        let only = match profile.classes[..] {
            [(only, _)] if profile.other_classes == 0 => Some(only),
            _ => None,
        };
        if self.may_assume(Reason::Null) {
            self.guard(!is_null, Reason::Null);
            // A test for a class in the display is cheap as it is.
            let helps =
                |only: &ClassId| class.display_index().is_none() && (nulls == Nulls::Fail || only.is_subtype_of(class));
            if let Some(only) = only.filter(|only| helps(only) && self.may_assume(Reason::Class)) {
                let is_same = self.out.has_class(reference, only);
                self.guard(is_same, Reason::Class);
            }
        }
        Some(class)
    }

    pub(super) fn parse_check_cast(&mut self, index: u16) -> NodeId {
        let reference = self.pop();
        if let Some(class) = self.prepare_type_test(reference, index, Nulls::Pass) {
            let fits = self.out.instance_of(reference, class, Nulls::Pass);
            let id = self.out.id(class.bits());
            self.check(fits, Helper::ThrowClassCast, &[reference, id]);
        }
        reference
    }

    pub(super) fn parse_instance_of(&mut self, index: u16) -> NodeId {
        let reference = self.pop();
        match self.prepare_type_test(reference, index, Nulls::Fail) {
            Some(class) => self.out.instance_of(reference, class, Nulls::Fail).node,
            None => self.out.int(0),
        }
    }
}
