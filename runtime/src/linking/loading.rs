//! Finding the class that a name means to a loader (JVMS §5.3).

use classfile::{FieldType, JavaStr};

use super::{Definition, constraints, define_class, dormant, package_access};
use crate::method_area::{java_base, primitive_class};
use crate::threads::monitor;
use crate::{BootClass, Class, ClassId, JavaResult, LoaderId, ModuleId, Object, Thread, Thrown, known, strings, vm};

/// The class of that internal name, or `NoClassDefFoundError`.
pub fn load_class(thread: &Thread, loader: LoaderId, name: &[u8]) -> JavaResult<ClassId> {
    let cause = match find_class(thread, loader, name) {
        Ok(Some(class)) => return Ok(class),
        Ok(None) => None,
        Err(thrown) => Some(thread.catch(&known::CLASS_NOT_FOUND_EXCEPTION).ok_or(thrown)?),
    };
    Err(thread.throw_with_cause(&known::NO_CLASS_DEF_FOUND_ERROR, JavaStr::new(name), cause.as_deref()))
}

/// The class that a name in `user` means.
pub fn load_class_for(thread: &Thread, user: ClassId, name: &[u8]) -> JavaResult<ClassId> {
    let class = load_class(thread, user.loader, name)?;
    package_access::check_for(thread, user, class)?;
    Ok(class)
}

/// The class of a field, parameter or result in `user`, where `None` is `void`.
pub fn load_type(thread: &Thread, user: ClassId, field_type: Option<FieldType>) -> JavaResult<ClassId> {
    match field_type.and_then(FieldType::class_name) {
        Some(name) => load_class_for(thread, user, name.as_bytes()),
        None => Ok(primitive_class(field_type.map_or(crate::Kind::Void, Into::into))),
    }
}

/// The class of that internal name. If there is none the answer is `None`, or whatever a user-defined loader throws.
pub fn find_class(thread: &Thread, loader: LoaderId, name: &[u8]) -> JavaResult<Option<ClassId>> {
    if let Some(class) = loader.find_loaded(name) {
        return Ok(Some(class));
    }
    if name.starts_with(b"[") {
        return find_array_class(thread, loader, name);
    }
    if thread.is_passive() {
        return Err(Thrown::silent());
    }
    match loader.object() {
        None => find_boot_class(thread, name),
        Some(object) => ask_loader(thread, loader, &object, name),
    }
}

fn find_array_class(thread: &Thread, loader: LoaderId, name: &[u8]) -> JavaResult<Option<ClassId>> {
    let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
    let element = match FieldType::parse(name).and(FieldType::parse(&name[dimensions..])) {
        Some(FieldType::Primitive(primitive)) => Some(primitive_class(primitive.into())),
        Some(FieldType::Object(element)) if !element.as_bytes().starts_with(b"[") => {
            find_class(thread, loader, element.as_bytes())?
        }
        _ => None,
    };
    element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(thread))).transpose()
}

pub(super) fn package_name(class_name: &[u8]) -> &[u8] {
    &class_name[..class_name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn find_boot_class(thread: &Thread, name: &[u8]) -> JavaResult<Option<ClassId>> {
    if let Some(class) = dormant::wake_boot_class(thread, name)? {
        return Ok(Some(class));
    }
    let module = boot_module_of(name);
    let module_name = module.as_ref().and_then(|module| module.name());
    let Some(BootClass { bytes, location }) = vm().natives.read_boot_class(name, module_name) else { return Ok(None) };
    let is_of_jdk = location.is_none();
    let source = location.unwrap_or_else(|| source_in_image(module_name));
    let definition =
        Definition { name: Some(name), source: Some(&source), may_race: true, is_of_jdk, ..Definition::default() };
    define_class(thread, vm().boot_loader(), &bytes, definition).map(Some)
}

fn boot_module_of(class_name: &[u8]) -> Option<ModuleId> {
    let known = vm().boot_loader().find_package(package_name(class_name)).map(|package| package.module());
    // Its packages are not listed until it has been defined.
    known.or(Some(java_base()).filter(|base| base.object().is_none()))
}

pub(super) fn source_in_image(module: Option<&str>) -> String {
    format!("jrt:/{}", module.unwrap_or("java.base"))
}

fn ask_loader(thread: &Thread, loader: LoaderId, object: &Object, name: &[u8]) -> JavaResult<Option<ClassId>> {
    let binary_name: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
    let binary_name = strings::from_java_str(thread, JavaStr::new(&binary_name))?;
    let call = move || match loader.find_loaded(name) {
        Some(class) => Ok(Some(class.mirror())),
        None => known::LOADER_LOAD_CLASS.call(thread, &[object.into(), binary_name.into()]).map(|result| result.get()),
    };
    // A loader that has not declared itself parallel capable relies on the VM to ask it one thing at a time.
    let mirror = if known::LOADER_PARALLEL_LOCKS.get(object).is_some() {
        call()?
    } else {
        monitor::enter(thread, object);
        let mirror = call();
        monitor::release(thread, object);
        mirror?
    };
    let Some(mirror) = mirror else { return Ok(None) };
    let class = Class::of_mirror(&mirror);
    // `int.class` goes by the name "int", yet no name in a class file can mean it. Nor can one mean a hidden class.
    if class.name().as_bytes() != name || class.is_primitive() || class.is_hidden() {
        return Ok(None);
    }
    if class.loader != loader && class.is_collectable() && loader.find_loaded(name).is_none() {
        // A loader whose answer is refused may be asked again and again, and must not keep each of them.
        constraints::check_constraints(thread, loader, class)?;
        loader.keep_alive(thread, &mirror)?;
    }
    match constraints::record(thread, loader, class)? {
        recorded if recorded == class => Ok(Some(class)),
        _ => Err(constraints::duplicate(thread, loader, class)),
    }
}
