//! What a heap dump says: the classes, the threads with their stacks, the roots, and every object.
//!
//! An object's id is its reference, and a class's is that of its mirror.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::hprof::{Record, SubRecord, Writer, type_code};
use crate::heap::histogram::for_each_object;
use crate::heap::{Object, Unrooted, collection};
use crate::threads::StoppedWorld;
use crate::{Body, Class, ClassId, FieldId, Kind, StackFrame, Thread, known, vm};

/// The number of the trace with no frames, at which everything claims to have been allocated. Threads' traces follow.
const NO_TRACE: u32 = 1;
const UNKNOWN_FRAME: u32 = u32::MAX;
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -3;

/// Gives the size of the dump.
pub(super) fn write(world: &StoppedWorld, output: impl Write) -> io::Result<u64> {
    let mut dump = Dump { out: Writer::new(output), classes: FxHashMap::default(), frame_count: 0 };
    dump.out.record(Record::Trace, &[NO_TRACE, 0, 0]);
    let mut classes = Vec::new();
    for_each_object(world, |object| classes.extend(mirrored_class(object)));
    classes.iter().for_each(|&class| dump.introduce(class));
    let threads = world.threads().filter_map(|thread| Some((thread, thread.object.get()?)));
    let threads: Vec<_> = (1..).zip(threads).collect();
    threads.iter().for_each(|&(number, (thread, _))| dump.stack(number, thread));

    classes.iter().for_each(|&class| dump.class(class));
    for (number, (thread, object)) in threads {
        dump.thread_roots(world, number, thread, object);
    }
    dump.global_roots();
    for_each_object(world, |object| dump.object(object));
    dump.out.finish()
}

/// A primitive type is no class to HPROF, and its mirror is dumped as an instance.
fn mirrored_class(object: &Object) -> Option<ClassId> {
    known::CLASS.is_class_of(object).then(|| Class::mirrored_by(object).id()).filter(|class| !class.is_primitive())
}

fn id(object: Option<crate::Rooted>) -> u32 {
    object.map_or(0, |object| object.unrooted().bits())
}

fn own_instance_fields(class: ClassId) -> impl Iterator<Item = FieldId> + Clone {
    class.all_fields().filter(|field| !field.is_static())
}

/// The static fields, and then the references of the mirror itself, which would otherwise seem to hold nothing.
fn statics(class: ClassId) -> impl Iterator<Item = (Vec<u8>, FieldId)> + Clone {
    let mirror = class.mirror();
    let class_class = mirror.class();
    let is_set = move |field: &FieldId| field.get(&mirror).object().is_some();
    let own = own_instance_fields(class_class).filter(is_set);
    let declared = class.fields().filter(|field| field.is_static());
    (declared.map(|field| (field.name().as_bytes().to_vec(), field)))
        .chain(own.map(|field| ([b"<", field.name().as_bytes(), b">"].concat(), field)))
}

struct Dump<W> {
    out: Writer<W>,
    classes: FxHashMap<ClassId, Known>,
    frame_count: u32,
}

struct Known {
    number: u32,
    /// The offset and kind of each field of an instance, the class's own first.
    fields: Vec<(u32, Kind)>,
}

impl<W: Write> Dump<W> {
    /// Writes the records that the class's sub-record will refer to.
    fn introduce(&mut self, class: ClassId) {
        let (number, name) = (self.classes.len() as u32 + 1, self.out.text(class.name().as_bytes()));
        self.out.record(Record::LoadClass, &[number, class.unrooted_mirror().bits(), NO_TRACE, name]);
        statics(class).for_each(|(name, _)| _ = self.out.text(&name));
        own_instance_fields(class).for_each(|field| _ = self.out.text(field.name().as_bytes()));
        let fields = class.ancestry().flat_map(own_instance_fields).map(|field| (field.offset, field.kind));
        self.classes.insert(class, Known { number, fields: fields.collect() });
    }

    fn stack(&mut self, number: u32, thread: &Thread) {
        let first = self.frame_count + 1;
        thread.walk_unpinned(|StackFrame { method, pc }| {
            let file = method.source_file().map_or(&b"Unknown Source"[..], |file| file.as_bytes());
            let [name, descriptor, file] =
                [method.name().as_bytes(), method.descriptor().as_bytes(), file].map(|text| self.out.text(text));
            let line = match method.body() {
                Body::Native => NATIVE_LINE,
                _ => method.line_number(pc).map_or(UNKNOWN_LINE, i32::from),
            };
            self.frame_count += 1;
            let class = self.classes[&method.class].number;
            self.out.record(Record::Frame, &[self.frame_count, name, descriptor, file, class, line as u32]);
            ControlFlow::Continue(())
        });
        let head = [NO_TRACE + number, number, self.frame_count + 1 - first];
        self.out.record(Record::Trace, &head.into_iter().chain(first..=self.frame_count).collect::<Vec<_>>());
    }

    fn thread_roots(&mut self, world: &StoppedWorld, number: u32, thread: &Thread, object: Unrooted) {
        self.out.sub_record(SubRecord::ThreadRoot, &[object.bits(), number, NO_TRACE + number]);
        let mut roots = indexmap::IndexSet::<Unrooted>::new();
        collection::thread_roots(world, thread, true, &mut |root| _ = roots.insert(root));
        for root in roots {
            self.out.sub_record(SubRecord::FrameRoot, &[root.bits(), number, UNKNOWN_FRAME]);
        }
    }

    fn global_roots(&mut self) {
        let roots = vm().heap.roots.lock();
        for &object in &roots.permanent {
            // SAFETY: it is a root.
            let is_class = mirrored_class(unsafe { object.object() }).is_some();
            let tag = if is_class { SubRecord::ClassRoot } else { SubRecord::OtherRoot };
            self.out.sub_record(tag, &[object.bits()]);
        }
        roots.strong().for_each(|object| self.out.sub_record(SubRecord::JniGlobalRoot, &[object.bits(), 0]));
        vm().heap.pending.head().iter().for_each(|head| self.out.sub_record(SubRecord::OtherRoot, &[head.bits()]));
    }

    fn class(&mut self, class: ClassId) {
        let mirror = class.mirror();
        let superclass = id(class.superclass.map(|superclass| superclass.mirror()));
        let [loader, signers, domain] =
            [class.loader.object(), known::CLASS_SIGNERS.get(&mirror), known::CLASS_PROTECTION_DOMAIN.get(&mirror)]
                .map(id);
        let size = self.classes[&class].fields.iter().map(|(_, kind)| kind.size() as u32).sum();
        let words = [class.unrooted_mirror().bits(), NO_TRACE, superclass, loader, signers, domain, 0, 0, size];
        self.out.sub_record(SubRecord::Class, &words);
        let constant_count = 0u16;
        self.out.add(&constant_count.to_be_bytes());

        let statics = statics(class).take(u16::MAX.into());
        self.out.add(&(statics.clone().count() as u16).to_be_bytes());
        for (name, field) in statics {
            self.describe_field(&name, field.kind);
            add_value(&mut self.out, &mirror, field.offset, field.kind);
        }
        self.out.add(&(own_instance_fields(class).count() as u16).to_be_bytes());
        own_instance_fields(class).for_each(|field| self.describe_field(field.name().as_bytes(), field.kind));
    }

    fn describe_field(&mut self, name: &[u8], kind: Kind) {
        let name = self.out.text(name);
        self.out.add(&name.to_be_bytes());
        self.out.add(&[type_code(kind)]);
    }

    fn object(&mut self, object: &Object) {
        let class = object.class_record().id();
        if self.out.has_failed() || mirrored_class(object).is_some() {
            return;
        }
        if class.is_array() {
            return self.array(object);
        }
        let fields = &self.classes[&class].fields;
        let size = fields.iter().map(|(_, kind)| kind.size() as u32).sum();
        self.out.sub_record(
            SubRecord::Instance,
            &[object.unrooted().bits(), NO_TRACE, class.unrooted_mirror().bits(), size],
        );
        fields.iter().for_each(|&(offset, kind)| add_value(&mut self.out, object, offset, kind));
    }

    fn array(&mut self, array: &Object) {
        let (class, kind) = (array.class_record(), array.class_record().element_kind());
        let length = array.length().min(Writer::<W>::most_elements(kind.size()));
        if length < array.length() {
            let whole = array.length();
            crate::report(format_args!("cortado: HPROF can hold only {length} of the {whole} elements of a {class}"));
        }
        if kind == Kind::Reference {
            let words = [array.unrooted().bits(), NO_TRACE, length as u32, class.unrooted_mirror().bits()];
            self.out.sub_record(SubRecord::ReferenceArray, &words);
        } else {
            self.out.sub_record(SubRecord::PrimitiveArray, &[array.unrooted().bits(), NO_TRACE, length as u32]);
            self.out.add(&[type_code(kind)]);
        }
        self.out.add_elements(&array.bytes()[..length * kind.size()], kind.size());
    }
}

fn add_value(out: &mut Writer<impl Write>, holder: &Object, offset: u32, kind: Kind) {
    // SAFETY: the offset and the kind are those of one of its fields, which is only read.
    let bytes = unsafe { holder.field(offset) }.load(kind, Relaxed).bits().to_be_bytes();
    out.add(&bytes[bytes.len() - kind.size()..]);
}
