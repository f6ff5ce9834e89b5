//! Showing an agent the objects in the heap, and the references between them, while the world is stopped.
//!
//! Its callbacks never get an object, only sizes, values and tags, which they may change.

use std::ffi::c_void;
use std::ops::ControlFlow;
use std::ptr::{null, null_mut};

use natives::jni::Handle;
use runtime::threads::StoppedWorld;
use runtime::{
    Class, ClassId, FieldId, JavaValue, Kind, Object, Reference, Rooted, Thread, Unrooted, heap, known, strings,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::entry::{FromC, Out};
use crate::environment::Environment;
use crate::error::{Error, Result, require};

/// The bits of a filter, each of which leaves objects out.
const TAGGED: i32 = 4;
const UNTAGGED: i32 = 8;
const CLASS_TAGGED: i32 = 0x10;
const CLASS_UNTAGGED: i32 = 0x20;

/// The bits of what a callback returns.
const VISIT_OBJECTS: i32 = 0x100;
const ABORT: i32 = 0x8000;

/// A `jvmtiHeapReferenceKind`.
#[derive(Clone, Copy)]
#[repr(i32)]
enum Via {
    Class = 1,
    Field = 2,
    Element = 3,
    Loader = 4,
    Signers = 5,
    ProtectionDomain = 6,
    Interface = 7,
    StaticField = 8,
    Superclass = 10,
    SystemClass = 22,
    Thread = 26,
    Other = 27,
}

/// A `jvmtiHeapReferenceInfo`, of which only the index of a field or an element is given.
type Info = [i64; 8];
type Data = *const c_void;

/// The start of a `jvmtiHeapCallbacks`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Callbacks {
    object: Option<unsafe extern "C" fn(i64, i64, *mut i64, i32, Data) -> i32>,
    reference: Option<unsafe extern "C" fn(Via, *const Info, i64, i64, i64, *mut i64, *mut i64, i32, Data) -> i32>,
    field: Option<unsafe extern "C" fn(Via, *const Info, i64, *mut i64, u64, i32, Data) -> i32>,
    array: Option<unsafe extern "C" fn(i64, i64, *mut i64, i32, i32, *const u8, Data) -> i32>,
    string: Option<unsafe extern "C" fn(i64, i64, *mut i64, *const u16, i32, Data) -> i32>,
}

pub(super) fn size_of_object(object: &Object) -> i64 {
    if known::CLASS.is_class_of(object) { object.room() as i64 } else { object.size().next_multiple_of(8) as i64 }
}

fn length_of(object: &Object) -> i32 {
    if object.class().is_array() { object.length() as i32 } else { -1 }
}

/// The fields of a class and of its superclasses, each with the index that the specification gives it.
fn indexed_fields(class: ClassId) -> Vec<(FieldId, i32)> {
    let of_interfaces: usize = class.all_interfaces().map(|interface| interface.fields().len()).sum();
    let ancestry: Vec<ClassId> = if class.is_interface() { vec![class] } else { class.ancestry().collect() };
    ancestry.iter().rev().flat_map(|class| class.fields()).zip(of_interfaces as i32..).collect()
}

struct Walk<'a> {
    env: &'a Environment,
    filter: i32,
    class: Option<ClassId>,
    callbacks: Callbacks,
    data: Data,
    fields: FxHashMap<ClassId, Vec<(FieldId, i32)>>,
    /// For following references: the objects that have been queued.
    seen: FxHashSet<Unrooted>,
    pending: Vec<Rooted>,
}

impl<'a> Walk<'a> {
    /// # Safety
    /// `class` is null or a valid handle, and the calling thread is running.
    unsafe fn new(env: &'a Environment, filter: i32, class: Handle, callbacks: Callbacks, data: Data) -> Result<Self> {
        // SAFETY: by this function's contract.
        let class = (class != Handle::NULL).then(|| unsafe { ClassId::from_c(class) }).transpose()?;
        let (fields, seen, pending) = Default::default();
        Ok(Walk { env, filter, class, callbacks, data, fields, seen, pending })
    }

    fn tag(&self, object: &Object) -> i64 {
        self.env.tags.lock().of(object)
    }

    fn class_tag(&self, object: &Object) -> i64 {
        self.tag(&object.class().mirror())
    }

    fn is_shown(&self, object: &Object) -> bool {
        let own = if self.tag(object) == 0 { UNTAGGED } else { TAGGED };
        let of_class = if self.class_tag(object) == 0 { CLASS_UNTAGGED } else { CLASS_TAGGED };
        self.filter & (own | of_class) == 0 && self.class.is_none_or(|class| class == object.class())
    }

    /// Runs a callback with the tag of the object's class, and a place for its own. Gives what that returns.
    fn call(&self, object: &Object, callback: impl FnOnce(i64, &mut i64) -> i32) -> ControlFlow<(), i32> {
        let mut tag = self.tag(object);
        let answer = callback(self.class_tag(object), &mut tag);
        self.env.tags.lock().set(object, tag);
        if answer & ABORT == 0 { ControlFlow::Continue(answer) } else { ControlFlow::Break(()) }
    }

    /// The instance fields of an object or, for a mirror, the static fields of its class.
    fn fields_of(&mut self, object: &Object) -> Vec<(Via, i32, Kind, JavaValue)> {
        let is_mirror = known::CLASS.is_class_of(object);
        let class = if is_mirror { Class::of_mirror(object) } else { object.class() };
        let value = |&(field, index): &(FieldId, i32)| match field.is_static() {
            true if is_mirror && field.class == class => {
                Some((Via::StaticField, index, field.kind, field.get_static()))
            }
            false if !is_mirror => Some((Via::Field, index, field.kind, field.get(object))),
            _ => None,
        };
        self.fields.entry(class).or_insert_with(|| indexed_fields(class)).iter().filter_map(value).collect()
    }

    fn show_primitives(&mut self, object: &Object) -> ControlFlow<()> {
        let (Callbacks { field, array, string, .. }, data, size) = (self.callbacks, self.data, size_of_object(object));
        if let Some(show) = field {
            for (via, index, kind, value) in self.fields_of(object).into_iter().filter(|it| it.2 != Kind::Reference) {
                let (info, bits, letter) = ([index.into(); 8], value.slot().bits(), kind.letter().into());
                // SAFETY: the agent has given it for this.
                self.call(object, |class_tag, tag| unsafe { show(via, &info, class_tag, tag, bits, letter, data) })?;
            }
        }
        let element = object.class().element_kind();
        if let Some(show) = array.filter(|_| !matches!(element, Kind::Void | Kind::Reference)) {
            let (length, letter, start) = (length_of(object), element.letter().into(), object.bytes().as_ptr());
            // SAFETY: the agent has given it for this.
            self.call(object, |class_tag, tag| unsafe { show(class_tag, size, tag, length, letter, start, data) })?;
        }
        if let Some(show) = string.filter(|_| known::STRING.is_class_of(object)) {
            let units: Vec<u16> = strings::utf16(object).collect();
            let (start, length) = (units.as_ptr(), units.len() as i32);
            // SAFETY: the agent has given it for this.
            self.call(object, |class_tag, tag| unsafe { show(class_tag, size, tag, start, length, data) })?;
        }
        ControlFlow::Continue(())
    }

    fn show_object(&mut self, object: &Object) -> ControlFlow<()> {
        if !self.is_shown(object) {
            return ControlFlow::Continue(());
        }
        if let Some(show) = self.callbacks.object {
            let (size, length) = (size_of_object(object), length_of(object));
            // SAFETY: the agent has given it for this.
            self.call(object, |class_tag, tag| unsafe { show(class_tag, size, tag, length, self.data) })?;
        }
        self.show_primitives(object)
    }

    /// A root has no `referrer`.
    fn show_reference(&mut self, via: Via, index: i32, referrer: Option<&Object>, object: &Object) -> ControlFlow<()> {
        if let Some(show) = self.callbacks.reference.filter(|_| self.is_shown(object)) {
            let info = [index.into(); 8];
            let info =
                if matches!(via, Via::Field | Via::Element | Via::StaticField) { &raw const info } else { null() };
            let (size, length) = (size_of_object(object), length_of(object));
            let (mut referrer_tag, of_referrer) = referrer.map_or((0, 0), |it| (self.tag(it), self.class_tag(it)));
            let answer = self.call(object, |class_tag, tag| {
                let tag: *mut i64 = tag;
                let referrer_tag =
                    referrer.map_or(null_mut(), |it| if it == object { tag } else { &raw mut referrer_tag });
                // SAFETY: the agent has given it for this.
                unsafe { show(via, info, class_tag, of_referrer, size, tag, referrer_tag, length, self.data) }
            });
            if let Some(referrer) = referrer.filter(|&referrer| referrer != object) {
                self.env.tags.lock().set(referrer, referrer_tag);
            }
            if answer? & VISIT_OBJECTS == 0 {
                return ControlFlow::Continue(());
            }
        }
        self.queue(object);
        ControlFlow::Continue(())
    }

    fn queue(&mut self, object: &Object) {
        if self.seen.insert(object.unrooted()) {
            self.pending.push(object.root());
        }
    }

    fn show_references_of(&mut self, object: &Object) -> ControlFlow<()> {
        let class = object.class();
        let mut edges: Vec<(Via, i32, Reference)> = Vec::new();
        if known::CLASS.is_class_of(object) {
            let mirrored = Class::of_mirror(object);
            let superclass = mirrored.superclass.filter(|&it| !mirrored.is_interface() && !known::OBJECT.is(it));
            edges.push((Via::Superclass, 0, superclass.map(|superclass| superclass.mirror())));
            edges.push((Via::Loader, 0, mirrored.loader.object()));
            edges.push((Via::ProtectionDomain, 0, known::CLASS_PROTECTION_DOMAIN.get(object)));
            edges.push((Via::Signers, 0, known::CLASS_SIGNERS.get(object)));
            edges.extend(mirrored.interfaces().iter().map(|interface| (Via::Interface, 0, Some(interface.mirror()))));
        } else {
            edges.push((Via::Class, 0, Some(class.mirror())));
        }
        let references = self.fields_of(object).into_iter().filter(|it| it.2 == Kind::Reference);
        edges.extend(references.map(|(via, index, _, value)| (via, index, value.get())));
        let length = if class.element_kind() == Kind::Reference { object.length() } else { 0 };
        let elements = (0..length).map(|index| (Via::Element, index as i32, object.get_element(index)));
        for (via, index, target) in edges.into_iter().chain(elements) {
            if let Some(target) = target {
                self.show_reference(via, index, Some(object), &target)?;
            }
        }
        // What a mirror's own fields and the VM's hold, such as the constants of a class, has no kind of reference.
        let all = class.ancestry().flat_map(|class| class.all_fields());
        let unlisted = all.filter(|field| known::CLASS.is(class) || field.declaration().is_none());
        for field in unlisted.filter(|field| field.kind == Kind::Reference && !field.is_static()) {
            if let Some(target) = field.get(object).object().filter(|target| !self.seen.contains(&target.unrooted())) {
                self.show_reference(Via::Other, 0, None, target)?;
            }
        }
        if self.is_shown(object) { self.show_primitives(object) } else { ControlFlow::Continue(()) }
    }

    fn follow(&mut self, world: &StoppedWorld, start: Option<&Object>) -> ControlFlow<()> {
        let mut roots = Vec::new();
        match start {
            Some(start) => self.queue(start),
            None => heap::for_each_root(world, |_, root| roots.push(root.root())),
        }
        for root in roots {
            let via = match known::CLASS.is_class_of(&root) {
                true if !Class::of_mirror(&root).is_collectable() => Via::SystemClass,
                false if known::THREAD.has_instance(&root) && Thread::of(&root).is_some() => Via::Thread,
                _ => Via::Other,
            };
            self.show_reference(via, 0, None, &root)?;
        }
        while let Some(object) = self.pending.pop() {
            self.show_references_of(&object)?;
        }
        ControlFlow::Continue(())
    }
}

fn for_each_object(thread: &Thread, mut visit: impl FnMut(&Object) -> ControlFlow<()>) {
    let mut goes_on = true;
    thread.stop_the_world(|world| {
        heap::for_each_object(world, |object| goes_on = goes_on && visit(object).is_continue())
    });
}

/// The first version's way: it shows the instances of `class` and its subclasses, with or without tags as `filter` says.
fn iterate_as_of_old(
    env: &Environment,
    thread: &Thread,
    class: Option<ClassId>,
    filter: i32,
    show: Data,
    data: Data,
) -> Result {
    const WITH_TAG: i32 = 1;
    const WITHOUT_TAG: i32 = 2;
    require((1..=3).contains(&filter), Error::IllegalArgument)?;
    require(!show.is_null(), Error::NullPointer)?;
    // SAFETY: the agent has passed a `jvmtiHeapObjectCallback`.
    let show = unsafe { std::mem::transmute::<Data, unsafe extern "C" fn(i64, i64, *mut i64, Data) -> i32>(show) };
    let callbacks = Callbacks { object: None, reference: None, field: None, array: None, string: None };
    // SAFETY: null is no handle.
    let walk = unsafe { Walk::new(env, 0, Handle::NULL, callbacks, data) }?;
    for_each_object(thread, |object| {
        let sort = if walk.tag(object) == 0 { WITHOUT_TAG } else { WITH_TAG };
        if filter & sort == 0 || class.is_some_and(|class| !object.is_instance_of(class)) {
            return ControlFlow::Continue(());
        }
        // SAFETY: the agent has given it for this.
        match walk.call(object, |class_tag, tag| unsafe { show(class_tag, size_of_object(object), tag, data) })? {
            0 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    });
    Ok(())
}

in_vm! {
    [TAG_OBJECTS] fn iterate_through_heap(env, thread, filter: i32, class: Handle, callbacks: Out<Callbacks>, data: Data) {
        // SAFETY: the specification requires that of the arguments.
        let mut walk = unsafe { Walk::new(env, filter, class, callbacks.get(), data) }?;
        for_each_object(thread, |object| walk.show_object(object));
        Ok(())
    }

    [TAG_OBJECTS]
    fn follow_references(env, thread, filter: i32, class: Handle, start: Reference, callbacks: Out<Callbacks>, data: Data) {
        // SAFETY: the specification requires that of the arguments.
        let mut walk = unsafe { Walk::new(env, filter, class, callbacks.get(), data) }?;
        let _ = thread.stop_the_world(|world| walk.follow(world, start.as_deref()));
        Ok(())
    }

    [TAG_OBJECTS] fn iterate_over_heap(env, thread, filter: i32, show: Data, data: Data) {
        iterate_as_of_old(env, thread, None, filter, show, data)
    }

    [TAG_OBJECTS] fn iterate_over_instances_of_class(env, thread, class: ClassId, filter: i32, show: Data, data: Data) {
        iterate_as_of_old(env, thread, Some(class), filter, show, data)
    }
}
