//! The checks that a class file must pass to become a class of a loader (JVMS §5.3.5), and the loading of its supertypes.
//!
//! They need no record of the class. A loader's arena only grows, so a definition that fails must leave nothing in it:
//! a program may probe for an optional class millions of times.

use classfile::{ClassFile, ClassFlags, JavaStr, MethodFlags};

use super::definition::incompatible;
use super::{Definition, access, constraints, load_class, loading, package_access, vtables};
use crate::method_area::{Label, PackageId, describe_place, dotted};
use crate::release::Release;
use crate::{ClassId, JavaResult, LoaderId, Thread, known, vm};

/// Each class lists its supertypes, so a chain costs the square of its length.
const MAX_LEVELS: u16 = 2048;

/// Where a class that has been admitted belongs.
pub(super) struct Admitted {
    pub package: PackageId,
    pub superclass: Option<ClassId>,
    pub interfaces: Vec<ClassId>,
    /// The length of the longest chain of supertypes above it.
    pub levels: u16,
}

impl Admitted {
    pub(super) fn parents(&self) -> impl Iterator<Item = ClassId> {
        self.superclass.iter().chain(&self.interfaces).copied()
    }
}

pub(super) fn admit(
    thread: &Thread,
    loader: LoaderId,
    file: &ClassFile,
    definition: &Definition,
) -> JavaResult<Admitted> {
    let own_name = file.name().map_err(|error| thread.throw(&known::CLASS_FORMAT_ERROR, error))?.as_bytes();
    let name = definition.name.unwrap_or(own_name);
    check_name(thread, loader, name, if definition.hidden.is_some() { name } else { own_name })?;
    if file.flags().contains(ClassFlags::MODULE) && file.version().major >= 53 {
        let message = format_args!("{} is not a class because access_flag ACC_MODULE is set", JavaStr::new(name));
        return Err(thread.throw(&known::NO_CLASS_DEF_FOUND_ERROR, message));
    }
    let (superclass, interfaces) = load_supertypes(thread, loader, file, name)?;
    let levels = superclass.iter().chain(&interfaces).map(|parent| parent.levels + 1).max().unwrap_or(0);
    let package = loader.package(loading::package_name(name), None);
    let admitted = Admitted { package, superclass, interfaces, levels };
    if definition.is_of_jdk {
        return Ok(admitted);
    }

    let class = Label { name: dotted(name), package };
    if levels > MAX_LEVELS {
        let message =
            format_args!("Cortado supports at most {MAX_LEVELS} levels of supertypes, and {} has more", class.name);
        return Err(thread.throw(&known::LINKAGE_ERROR, message));
    }
    check_sorts(thread, &class.name, &admitted)?;
    for parent in admitted.parents() {
        package_access::check(thread, loader, definition.protection_domain, parent)?;
        check_permitted(thread, &class, file.flags(), definition.hidden.is_none().then_some(name), parent)?;
        access::check_supertype_access(thread, &class, superclass, parent)?;
    }
    check_final_methods(thread, &class, file, superclass)?;
    if definition.hidden.is_none() && !definition.may_race {
        constraints::check_name_is_free(thread, loader, name, file.flags())?;
    }
    Ok(admitted)
}

fn check_name(thread: &Thread, loader: LoaderId, expected: &[u8], actual: &[u8]) -> JavaResult<()> {
    if expected != actual {
        let message = format_args!("{} (wrong name: {})", JavaStr::new(expected), JavaStr::new(actual));
        return Err(thread.throw(&known::NO_CLASS_DEF_FOUND_ERROR, message));
    }
    if actual.starts_with(b"java/") && !loader.is_privileged() {
        let message = format_args!("Prohibited package name: {}", dotted(loading::package_name(actual)));
        return Err(thread.throw(&known::SECURITY_EXCEPTION, message));
    }
    Ok(())
}

fn load_supertypes(
    thread: &Thread,
    loader: LoaderId,
    file: &ClassFile,
    name: &[u8],
) -> JavaResult<(Option<ClassId>, Vec<ClassId>)> {
    if thread.defining.borrow().iter().any(|(other, other_name)| *other == loader && **other_name == *name) {
        return Err(thread.throw(&known::CLASS_CIRCULARITY_ERROR, JavaStr::new(name)));
    }
    let load = |index: u16| {
        let name = file.pool().class_name(index).map_err(|error| thread.throw(&known::CLASS_FORMAT_ERROR, error))?;
        load_class(thread, loader, name.as_bytes())
    };
    let load_all = || {
        let interfaces = file.interfaces().map(load).collect::<JavaResult<Vec<ClassId>>>()?;
        Ok((file.super_class().map(load).transpose()?, interfaces))
    };
    thread.defining.borrow_mut().push((loader, name.into()));
    let loaded = load_all();
    thread.defining.borrow_mut().pop();
    loaded
}

/// The interfaces must be interfaces, and the superclass a class that is not final.
fn check_sorts(thread: &Thread, name: &str, admitted: &Admitted) -> JavaResult<()> {
    if let Some(&other) = admitted.interfaces.iter().find(|other| !other.is_interface()) {
        let place = describe_place(other);
        let message = format_args!("class {name} can not implement {other}, because it is not an interface ({place})");
        return Err(incompatible(thread, message));
    }
    match admitted.superclass {
        Some(other) if other.is_interface() => {
            Err(incompatible(thread, format_args!("class {name} has interface {other} as super class")))
        }
        Some(other) if other.flags.contains(ClassFlags::FINAL) => {
            Err(incompatible(thread, format_args!("class {name} cannot inherit from final class {other}")))
        }
        _ => Ok(()),
    }
}

/// A sealed `parent` must list `class`, and be able to name it. A hidden class has no `name` by which to be listed.
fn check_permitted(
    thread: &Thread,
    class: &Label,
    flags: ClassFlags,
    name: Option<&[u8]>,
    parent: ClassId,
) -> JavaResult<()> {
    let Some(file) = parent.file().filter(|file| file.version().major >= 61) else { return Ok(()) };
    let Ok(Some(mut permitted)) = file.attributes().permitted_subclasses() else { return Ok(()) };
    let is_listed = permitted.any(|index| file.pool().class_name(index).is_ok_and(|it| Some(it.as_bytes()) == name));
    let is_visible = flags.contains(ClassFlags::PUBLIC) || parent.package == class.package;
    if is_listed && is_visible && parent.module() == class.package.module() {
        return Ok(());
    }
    let is_interface = flags.contains(ClassFlags::INTERFACE);
    Err(incompatible(thread, not_permitted(&class.name, is_interface, parent, is_listed)))
}

/// No method may override a final one. That holds for an interface too, whose superclass is `Object`.
fn check_final_methods(
    thread: &Thread,
    class: &Label,
    file: &ClassFile,
    superclass: Option<ClassId>,
) -> JavaResult<()> {
    let Some(superclass) = superclass else { return Ok(()) };
    for method in file.methods() {
        let (Ok(name), Ok(descriptor)) = (method.name(), method.descriptor()) else { continue };
        if method.flags().intersects(MethodFlags::STATIC | MethodFlags::PRIVATE) || name.as_bytes().starts_with(b"<") {
            continue;
        }
        for ancestor in superclass.ancestry() {
            if let Some(other) = ancestor.declared_method(name.as_bytes(), descriptor.as_bytes())
                && other.flags.contains(MethodFlags::FINAL)
                && vtables::is_virtual(&other)
                && vtables::can_override(class.package, other)
            {
                return Err(incompatible(thread, format_args!("class {} overrides final method {other}", class.name)));
            }
        }
    }
    Ok(())
}

/// The message for a class that a sealed `parent` does not permit, even if it `is_listed`.
fn not_permitted(class: &str, is_interface: bool, parent: ClassId, is_listed: bool) -> String {
    let (verb, sort) = match (parent.is_interface(), is_interface) {
        _ if !is_listed && vm().release >= Release::Jdk25 => {
            return format!(
                "Failed listed permitted subclass check: class {class} is not a permitted subclass of {parent}"
            );
        }
        (false, _) => ("inherit from", "class"),
        (true, false) => ("implement", "interface"),
        (true, true) => ("extend", "interface"),
    };
    format!("class {class} cannot {verb} sealed {sort} {parent}")
}
