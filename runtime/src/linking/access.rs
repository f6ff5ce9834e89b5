//! Access control (JVMS §5.4.4).

use classfile::{ClassFlags, MethodFlags};

use super::resolve_class;
use crate::method_area::{Label, PackageId, describe_places};
use crate::{ClassId, JavaResult, Thread, Thrown, exceptions, known};

/// The JDK's generated reflection accessors may touch anything.
fn is_exempt(accessor: ClassId) -> bool {
    known::MAGIC_ACCESSOR.if_loaded().is_some_and(|magic| accessor.is_subtype_of(magic))
}

/// Whether the classes of `package` may name `class`, which is no array.
fn is_accessible_from(package: PackageId, class: ClassId) -> bool {
    let is_exported = || package.module().reads(class.module()) && class.package.is_exported_to(package.module());
    class.package == package || class.is_primitive() || class.flags.contains(ClassFlags::PUBLIC) && is_exported()
}

pub(crate) fn check_class_access(thread: &Thread, accessor: ClassId, class: ClassId) -> JavaResult<()> {
    let class = class.element_class();
    if is_accessible_from(accessor.package, class) || is_exempt(accessor) {
        return Ok(());
    }
    let places = describe_places(class, accessor);
    let message = module_fault(&accessor.into(), class)
        .unwrap_or_else(|| format!("failed to access class {class} from class {accessor} ({places})"));
    Err(thread.throw(&known::ILLEGAL_ACCESS_ERROR, message))
}

/// `class` is about to be defined, and `parent` is its `superclass` or one of its interfaces.
pub(super) fn check_supertype_access(
    thread: &Thread,
    class: &Label,
    superclass: Option<ClassId>,
    parent: ClassId,
) -> JavaResult<()> {
    let may_extend = if superclass.is_some_and(is_exempt) {
        // Only the loaders that the JDK makes for its accessors may extend the class that exempts them.
        class.package.module().loader.object().is_none_or(|loader| known::ACCESSOR_LOADER.is(loader.class()))
    } else {
        is_accessible_from(class.package, parent)
    };
    if may_extend {
        return Ok(());
    }
    let role = if parent.is_interface() { "superinterface" } else { "superclass" };
    let is_abstract = !parent.is_interface() && parent.flags.contains(ClassFlags::ABSTRACT);
    let modifier = if is_abstract { "abstract " } else { "" };
    let places = describe_places(class.clone(), parent);
    let message = match module_fault(class, parent) {
        Some(fault) => format!("{role} access check failed: {fault}"),
        None => format!("class {} cannot access its {modifier}{role} {parent} ({places})", class.name),
    };
    Err(thread.throw(&known::ILLEGAL_ACCESS_ERROR, message))
}

/// Why modules keep a public class from `accessor`.
fn module_fault(Label { name: accessor, package }: &Label, class: ClassId) -> Option<String> {
    if !class.flags.contains(ClassFlags::PUBLIC) {
        return None;
    }
    let from = package.module().name_and_id();
    let to = class.module().name_and_id();
    let reason = match package.module().reads(class.module()) {
        true => format!("{to} does not export {} to {from}", class.package),
        false => format!("{from} does not read {to}"),
    };
    Some(format!("class {accessor} (in {from}) cannot access class {class} (in {to}) because {reason}"))
}

/// A field or method, as access control sees it. Both have their access flags in the same bits.
pub(super) struct Member {
    pub owner: ClassId,
    pub flags: MethodFlags,
    /// The class that the symbolic reference names.
    pub referenced: ClassId,
}

impl Member {
    pub(super) fn is_accessible_to(&self, thread: &Thread, accessor: ClassId) -> JavaResult<bool> {
        let Member { owner, flags, referenced } = *self;
        if flags.contains(MethodFlags::PUBLIC) || accessor == owner || is_exempt(accessor) {
            return Ok(true);
        }
        if flags.contains(MethodFlags::PRIVATE) {
            return are_nestmates(thread, accessor, owner);
        }
        let related = accessor.is_subtype_of(referenced) || referenced.is_subtype_of(accessor) || referenced == owner;
        let inherits = !accessor.is_interface() && accessor.is_subtype_of(owner);
        Ok(accessor.package == owner.package
            || flags.contains(MethodFlags::PROTECTED) && inherits && (flags.contains(MethodFlags::STATIC) || related))
    }

    /// `description` is "field C.f" or "method 'void C.m()'".
    pub(super) fn throw_inaccessible(&self, thread: &Thread, accessor: ClassId, description: &str) -> Thrown {
        let modifiers = [
            (MethodFlags::ABSTRACT, "abstract "),
            (MethodFlags::PROTECTED, "protected "),
            (MethodFlags::PRIVATE, "private "),
        ];
        let modifiers: String =
            modifiers.iter().filter(|(flag, _)| self.flags.contains(*flag)).map(|(_, word)| *word).collect();
        let places = describe_places(accessor, self.owner);
        let mut faults = Vec::new();
        if self.flags.contains(MethodFlags::PRIVATE) {
            for class in [accessor, self.owner] {
                match claimed_host(thread, class) {
                    Ok(claim) => faults.extend(claim.err()),
                    Err(thrown) => return thrown,
                }
            }
        }
        let faults = if faults.is_empty() { String::new() } else { format!(", ({})", faults.join(", ")) };
        let message = format_args!("class {accessor} tried to access {modifiers}{description} ({places}){faults}");
        thread.throw(&known::ILLEGAL_ACCESS_ERROR, message)
    }
}

pub fn are_nestmates(thread: &Thread, first: ClassId, second: ClassId) -> JavaResult<bool> {
    Ok(first == second || nest_host(thread, first)? == nest_host(thread, second)?)
}

/// The host of the class's nest. A class whose claim does not hold is its own host.
pub fn nest_host(thread: &Thread, class: ClassId) -> JavaResult<ClassId> {
    if let Some(host) = class.nest_host.get() {
        return Ok(host);
    }
    Ok(class.nest_host.set_if_none(claimed_host(thread, class)?.unwrap_or(class)))
}

/// The host that the class names, or itself if it names none. The error says why the claim does not hold.
fn claimed_host(thread: &Thread, class: ClassId) -> JavaResult<Result<ClassId, String>> {
    let file = class.file().filter(|file| file.version().major >= 55 && !class.is_hidden());
    let claim = file.and_then(|file| {
        let index = file.attributes().nest_host().ok()??;
        Some((index, file.pool().class_name(index).ok()?))
    });
    let Some((index, name)) = claim else { return Ok(Ok(class)) };
    let host = match resolve_class(thread, class.original(), index) {
        Ok(host) => host,
        Err(thrown) => {
            let error = exceptions::describe(&*thread.catch_unless(&known::VIRTUAL_MACHINE_ERROR).ok_or(thrown)?);
            return Ok(Err(format!("Nest host resolution of {class} with host {name} failed: {error}")));
        }
    };
    let fault = match (host.package == class.package, lists_member(host, class)) {
        (true, true) => return Ok(Ok(host)),
        (true, false) => "current type is not listed as a nest member",
        (false, _) => "types are in different packages",
    };
    let [member, host] = [class, host].map(|class| format!("{class} (loader: {})", class.loader.name_and_id()));
    Ok(Err(format!("Type {member} is not a nest member of type {host}: {fault}")))
}

fn lists_member(host: ClassId, class: ClassId) -> bool {
    host.file().filter(|file| file.version().major >= 55).is_some_and(|file| {
        let mut members = file.attributes().nest_members().ok().flatten().unwrap_or_default();
        members.any(|index| file.pool().class_name(index).is_ok_and(|name| name == class.name()))
    })
}
