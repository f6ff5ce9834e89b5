//! Making the records of the method area, and the mirrors: for a class file, an array class and a primitive type.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use classfile::attribute::Attributes;
use classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags};

use super::{Hidden, injection, layout, vtables};
use crate::arena::IdSlice;
use crate::heap::AtomicObject;
use crate::method_area::{ClassState, PackageId, Role, STATICS_OFFSET, Supertypes, Version, java_base};
use crate::{
    ArenaId, AtomicId, Body, Class, ClassId, Field, JavaResult, Kind, LoaderId, Method, MethodTraits, Reference, Thread,
};
use crate::{heap, known, vm};

const MAX_DIMENSIONS: usize = 255;

/// A class file whose supertypes have been loaded.
pub(super) struct Blueprint<'a> {
    pub loader: LoaderId,
    pub arena: ArenaId,
    pub package: PackageId,
    pub name: &'a [u8],
    pub bytes: IdSlice<u8>,
    /// Parsed from `bytes`.
    pub file: ClassFile<'static>,
    pub superclass: Option<ClassId>,
    pub interfaces: Vec<ClassId>,
    pub levels: u16,
    pub hidden: Option<Hidden>,
    /// What a retransformation starts from, if that is not the file.
    pub initial_bytes: Option<&'a [u8]>,
}

/// A class with no members, in the state in which array classes and primitive types start.
fn blank(id: ClassId, arena: ArenaId, package: PackageId, name: &[u8], supertypes: Supertypes) -> Class {
    let loader = package.module().loader;
    Class {
        supertypes,
        layout: layout::empty(),
        mirror: AtomicObject::default(),
        state: AtomicU8::new(ClassState::Initialized as u8),
        collectable: false,
        hidden: false,
        has_finalizer: false,
        levels: 0,
        component: None,
        array: AtomicId::none(),
        id,
        superclass: None,
        loader,
        arena,
        package,
        flags: ClassFlags::PUBLIC | ClassFlags::FINAL | ClassFlags::ABSTRACT,
        modifiers: OnceLock::new(),

        kind: Kind::Reference,
        has_subclass: AtomicBool::new(false),
        watched: AtomicBool::new(false),
        nest_host: AtomicId::none(),
        initializer: AtomicU32::new(0),
        known_file: OnceLock::new(),
        vtable: IdSlice::default(),
        name: arena.add_bytes(name),
        interfaces: IdSlice::default(),
        fields: IdSlice::default(),
        methods: IdSlice::default(),
        method_hashes: IdSlice::default(),
        original: None,
        latest: AtomicId::none(),
    }
}

pub(super) fn from_class_file(thread: &Thread, blueprint: Blueprint) -> JavaResult<ClassId> {
    // The members name their class, whose id depends on how many of them are virtual; until then they name none.
    let members = blueprint.methods(ClassId::DANGLING).zip(blueprint.fields(ClassId::DANGLING));
    let (mut methods, mut fields) =
        members.ok_or_else(|| thread.throw(&known::CLASS_FORMAT_ERROR, "a member is malformed"))?;
    let vtable = vtables::plan(&blueprint, &mut methods);
    let layout = layout::lay_out(&blueprint, &mut fields);
    let has_finalizer = blueprint.has_finalizer(&methods);

    let Blueprint {
        arena: arena_id, package, name, file, superclass, interfaces, levels, hidden, initial_bytes, ..
    } = blueprint;
    let arena = &*arena_id;
    let mut flags = file.flags();
    let is_interface = flags.contains(ClassFlags::INTERFACE);
    // Old compilers left this out.
    flags.set(ClassFlags::ABSTRACT, is_interface || flags.contains(ClassFlags::ABSTRACT));
    let role = Role { primary: !is_interface, concrete: !flags.contains(ClassFlags::ABSTRACT) };
    let class = arena.add_with_ids(vtable.length, |id, table| Class {
        layout,
        state: AtomicU8::new(ClassState::Loaded as u8),
        collectable: arena.is_unloadable(),
        hidden: hidden.is_some(),
        has_finalizer,
        levels,
        superclass,
        flags,
        has_subclass: AtomicBool::new(is_interface),
        vtable: table,
        method_hashes: arena.add_all(methods.iter().map(|method| method.hash)),
        methods: arena.add_all(methods.into_iter().map(|mut method| {
            method.class = id;
            method
        })),
        fields: arena.add_all(fields.into_iter().map(|field| Field { class: id, ..field })),
        interfaces: arena.add_all(interfaces.iter().copied()),
        original: Some(arena.add(Version::new(id, arena_id, file, initial_bytes))),
        ..blank(
            id,
            arena_id,
            package,
            &full_name(name, hidden),
            Supertypes::new(arena, id, superclass, &interfaces, role),
        )
    });
    vtable.fill(class);
    if let Some(hidden) = hidden {
        class.nest_host.set(hidden.nest_host.unwrap_or(class));
    }
    class.latest.set(class.original());
    for method in class.methods() {
        method.version.set(class.original());
    }
    Ok(class)
}

fn full_name(name: &[u8], hidden: Option<Hidden>) -> Vec<u8> {
    // It is made to look like the address that HotSpot puts there.
    let next = || 0x8_0000_0000 + 0x400 * vm().linker.hidden_classes.fetch_add(1, Relaxed);
    let suffix = hidden.map(|_| format!("+{:#018x}", next()));
    [name, suffix.unwrap_or_default().as_bytes()].concat()
}

impl Blueprint<'_> {
    /// The internal annotations in `attributes`, if this class may use them.
    fn annotations<'a>(&self, privileged: bool, attributes: Attributes<'a>) -> impl Iterator<Item = &'a [u8]> {
        let types = if privileged { attributes.visible_annotation_types().ok() } else { None };
        types.into_iter().flatten().map(|descriptor| descriptor.as_bytes())
    }

    pub(super) fn is_privileged(&self) -> bool {
        self.loader.is_privileged() || self.hidden.is_some_and(|hidden| hidden.privileged)
    }

    fn methods(&self, class: ClassId) -> Option<Vec<Method>> {
        let privileged = self.is_privileged();
        let handle_class = self.loader.is_boot()
            && [known::METHOD_HANDLE.name(), known::VAR_HANDLE.name()].iter().any(|name| name.as_bytes() == self.name);
        let is_here = |(owner, _): &&(&str, &str)| owner.as_bytes() == self.name && self.loader.is_boot();
        let replaced: Vec<_> = known::REPLACED_METHODS.iter().filter(is_here).collect();
        let mut methods = Vec::with_capacity(self.file.methods().len());
        for (index, declared) in self.file.methods().enumerate() {
            let [name, descriptor] =
                [declared.name().ok()?, declared.descriptor().ok()?].map(|text| self.bytes.part(text.as_bytes()));
            // The flags of an initialiser are ignored, and old compilers even left out `static`.
            let flags = if *name == *b"<clinit>" { MethodFlags::STATIC } else { declared.flags() };
            let mut method = Method::new(&self.arena, class, flags, name, descriptor)?;
            method.index = index as u16;
            method.traits = self.annotations(privileged, declared.attributes()).map(method_trait).collect();
            if self.hidden.is_some() {
                method.traits |= MethodTraits::HIDDEN;
            }
            if handle_class && flags.contains(MethodFlags::NATIVE | MethodFlags::VARARGS) {
                method.traits |= MethodTraits::POLYMORPHIC;
            }
            if replaced.iter().any(|(_, name)| method.name() == *name) {
                method.body.set(Body::Native);
            }
            methods.push(method);
        }
        Some(methods)
    }

    fn fields(&self, class: ClassId) -> Option<Vec<Field>> {
        let privileged = self.is_privileged();
        let field = |index: usize, flags, stable, name, descriptor: IdSlice<u8>| {
            let kind = Kind::of_descriptor(&descriptor);
            Field { class, offset: 0, kind, stable, flags, index: index as u16, name, descriptor }
        };
        let mut fields = Vec::with_capacity(self.file.fields().len());
        for declared in self.file.fields() {
            let [name, descriptor] =
                [declared.name().ok()?, declared.descriptor().ok()?].map(|text| self.bytes.part(text.as_bytes()));
            let mut annotations = self.annotations(privileged, declared.attributes());
            let stable = annotations.any(|annotation| annotation == b"Ljdk/internal/vm/annotation/Stable;");
            fields.push(field(fields.len(), declared.flags(), stable, name, descriptor));
        }
        let injected = if self.loader.is_boot() { injection::fields(self.name) } else { &[] };
        for &(name, descriptor) in injected {
            let [name, descriptor] = [name, descriptor].map(|text| self.arena.add_bytes(text.as_bytes()));
            fields.push(field(fields.len(), FieldFlags::PRIVATE, false, name, descriptor));
        }
        Some(fields)
    }

    fn has_finalizer(&self, methods: &[Method]) -> bool {
        const JUST_RETURN: &[u8] = &[0xb1];
        let is_finalizer =
            |method: &&Method| method.name() == "finalize" && method.descriptor() == "()V" && !method.is_static();
        match methods.iter().find(is_finalizer).and_then(|method| self.file.method(method.index.into())) {
            Some(declared) => declared.code().ok().flatten().is_none_or(|code| code.bytecode.as_bytes() != JUST_RETURN),
            None => self.superclass.is_some_and(|superclass| superclass.has_finalizer),
        }
    }
}

fn method_trait(annotation: &[u8]) -> MethodTraits {
    match annotation {
        b"Ljdk/internal/vm/annotation/Hidden;" => MethodTraits::HIDDEN,
        b"Ljdk/internal/reflect/CallerSensitive;" => MethodTraits::CALLER_SENSITIVE,
        b"Ljdk/internal/vm/annotation/ForceInline;" => MethodTraits::FORCE_INLINE,
        b"Ljdk/internal/vm/annotation/DontInline;" => MethodTraits::DONT_INLINE,
        b"Ljava/lang/invoke/LambdaForm$Compiled;" => MethodTraits::LAMBDA_FORM,
        b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => MethodTraits::INTRINSIC_CANDIDATE,
        b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => MethodTraits::SCOPED,
        b"Ljdk/internal/vm/annotation/ChangesCurrentThread;" => MethodTraits::CHANGES_CURRENT_THREAD,
        b"Ljdk/internal/vm/annotation/JvmtiMountTransition;" => MethodTraits::MOUNT_TRANSITION,
        _ => MethodTraits::empty(),
    }
}

impl Class {
    /// The class of arrays of this class, which is made on first use. This class is not `void`.
    #[inline]
    pub fn array_class(&self, thread: &Thread) -> JavaResult<ClassId> {
        self.array.get().map_or_else(|| self.make_array_class(thread), Ok)
    }

    #[cold]
    fn make_array_class(&self, thread: &Thread) -> JavaResult<ClassId> {
        let name = match self.kind {
            Kind::Reference if self.is_array() => [b"[", &*self.name].concat(),
            Kind::Reference => [b"[L", &*self.name, b";"].concat(),
            kind => vec![b'[', kind.letter()],
        };
        if name.iter().take_while(|&&byte| byte == b'[').count() > MAX_DIMENSIONS {
            return Err(thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, "an array type has at most 255 dimensions"));
        }
        let object = known::OBJECT.get(thread)?;
        let interfaces = [known::CLONEABLE.get(thread)?, known::SERIALIZABLE.get(thread)?];
        let primary = self.is_primitive() || self.id == object;
        let parent = if primary { object } else { object.array_class(thread)? };
        let arena = &self.arena;
        let supertypes = |id| Supertypes::new(arena, id, Some(parent), &interfaces, Role { primary, concrete: false });
        let array = arena.add_with_ids(object.vtable.len(), |id, vtable| Class {
            layout: layout::of_array(self.kind()),
            collectable: self.collectable,
            component: Some(self.id),
            superclass: Some(object),
            flags: self.flags & ClassFlags::PUBLIC | ClassFlags::FINAL | ClassFlags::ABSTRACT,
            has_subclass: AtomicBool::new(!self.is_primitive()),
            vtable,
            interfaces: arena.add_all(interfaces.into_iter()),
            ..blank(id, self.arena, self.package, &name, supertypes(id))
        });
        vtables::inherit(array);
        if let Some(mirror) = make_mirror(thread, array)?
            && self.collectable
        {
            self.keep_alive(thread, &mirror)?;
        }
        let first = self.array.set_if_none(array);
        if first == array {
            vm().method_area.classes.lock().0.push(array);
        }
        Ok(first)
    }
}

/// Makes the class's `java.lang.Class`, unless that class has yet to be loaded itself.
pub(super) fn make_mirror(thread: &Thread, class: ClassId) -> JavaResult<Reference> {
    let method_area = &vm().method_area;
    let Some(&class_class) = method_area.class_class.get() else { return Ok(None) };
    let mirror = &heap::allocate(thread, class_class, class.layout.mirror_size as usize, None)?;
    known::CLASS_ID.set(mirror, class.bits() as i32);
    known::CLASS_CLASS_LOADER.set(mirror, class.loader.object());
    known::CLASS_COMPONENT_TYPE.set(mirror, class.component.map(|component| component.mirror()));
    injection::complete_mirror(mirror, class);
    class.mirror.set(Some(mirror.fix_address()));
    method_area.metaspace_bytes.fetch_add(class.metaspace_bytes(), Relaxed);
    match class.collectable {
        true => method_area.unloading.lock().add_class(class),
        false => _ = heap::keep_for_ever(mirror),
    }
    let mut early_classes = thread.lock(&method_area.early_classes);
    known::CLASS_MODULE.set(mirror, class.module().object());
    if class.module() == java_base() && java_base().object().is_none() {
        early_classes.push(class);
    }
    Ok(Some(mirror.clone()))
}

/// Gives mirrors to the classes that were loaded on the way to `java.lang.Class`, and makes the primitive types.
pub(crate) fn start_making_mirrors(thread: &Thread) -> JavaResult<()> {
    let class_class = known::CLASS.get(thread)?;
    let boot_loader = vm().boot_loader();
    assert!(class_class.instance_size() <= STATICS_OFFSET as usize);
    vm().method_area.class_class.get_or_init(|| class_class);
    let mut classes = boot_loader.loaded_classes();
    for kind in Kind::PRIMITIVES {
        let arena = &boot_loader.arena;
        let role = Role { primary: true, concrete: false };
        let class = arena.add_with_tail(0, |id| Class {
            kind,
            ..blank(
                id,
                *arena,
                class_class.package,
                kind.name().as_bytes(),
                Supertypes::new(arena, id, None, &[], role),
            )
        });
        vm().method_area.primitives[kind as usize].set(class);
        classes.push(class);
    }
    for class in classes {
        make_mirror(thread, class)?;
    }
    Ok(())
}
