//! How classes relate in the source: inner and enclosing classes, nests, and what a sealed class permits.

use runtime::linking::{are_nestmates, nest_host, resolve_class};
use runtime::{ClassId, JavaResult, Reference, Rooted, Thread, heap, known, strings};

use super::{attributes_since, class_array, text_at};

natives! {
    "java/lang/Class" {
        "getDeclaringClass0" "()Ljava/lang/Class;" => declaring_class,
        "getDeclaredClasses0" "()[Ljava/lang/Class;" => declared_classes,
        "getEnclosingMethod0" "()[Ljava/lang/Object;" => enclosing_method,
        "getSimpleBinaryName0" "()Ljava/lang/String;" =>
            |thread: &Thread, class: ClassId| class.own_inner_class().map_or(Ok(None), |row| text_at(thread, class, row.name)),
        "getNestHost0" "()Ljava/lang/Class;" => nest_host,
        "getNestMembers0" "()[Ljava/lang/Class;" => nest_members,
        "getPermittedSubclasses0" "()[Ljava/lang/Class;" => permitted_subclasses,
    }
    "jdk/internal/reflect/Reflection" {
        "areNestMates" "(Ljava/lang/Class;Ljava/lang/Class;)Z" => are_nestmates,
    }
}

fn declaring_class(thread: &Thread, class: ClassId) -> JavaResult<Option<ClassId>> {
    let Some(row) = class.own_inner_class().filter(|row| row.outer != 0) else { return Ok(None) };
    let outer = resolve_class(thread, class.original(), row.outer)?;
    check_member(thread, outer, class).map(|()| Some(outer))
}

/// A class is a member of another only if that one says so.
fn check_member(thread: &Thread, outer: ClassId, inner: ClassId) -> JavaResult<()> {
    for row in outer.inner_classes().filter(|row| outer.names(row.outer, outer) && outer.names(row.inner, inner)) {
        if resolve_class(thread, outer.original(), row.inner)? == inner {
            return Ok(());
        }
    }
    let message = format_args!("{outer} and {inner} disagree on InnerClasses attribute");
    Err(thread.throw(&known::INCOMPATIBLE_CLASS_CHANGE_ERROR, message))
}

fn declared_classes(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    let members = class.inner_classes().filter(|row| row.inner != 0 && class.names(row.outer, class));
    let members = members.map(|row| resolve_class(thread, class.original(), row.inner));
    class_array(thread, &members.collect::<JavaResult<Vec<_>>>()?)
}

/// The class, and the method's name and descriptor if it is in a method.
fn enclosing_method(thread: &Thread, class: ClassId) -> JavaResult<Reference> {
    let Some(enclosing) = attributes_since(&class, 5).and_then(|it| it.enclosing_method().ok()?) else {
        return Ok(None);
    };
    let parts = heap::new_array_of(thread, known::OBJECT.get(thread)?, 3)?;
    parts.set_element(0, Some(resolve_class(thread, class.original(), enclosing.class)?.mirror()));
    if let Some(method) = class.file().and_then(|file| file.pool().name_and_type(enclosing.method).ok()) {
        parts.set_element(1, Some(strings::intern_java_str(thread, method.name)?));
        parts.set_element(2, Some(strings::intern_java_str(thread, method.descriptor)?));
    }
    Ok(Some(parts))
}

/// The classes that the constants at `indices` name, without those that cannot be loaded.
fn loadable(thread: &Thread, class: ClassId, indices: impl Iterator<Item = u16>) -> JavaResult<Vec<ClassId>> {
    let mut classes = Vec::new();
    for index in indices {
        match resolve_class(thread, class.original(), index) {
            Ok(resolved) => classes.push(resolved),
            Err(thrown) => _ = thread.catch_unless(&known::VIRTUAL_MACHINE_ERROR).ok_or(thrown)?,
        }
    }
    Ok(classes)
}

fn nest_members(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    let host = nest_host(thread, class)?;
    let listed = attributes_since(&host, 11).and_then(|it| it.nest_members().ok()?).unwrap_or_default();
    let mut members = vec![host];
    for member in loadable(thread, host, listed)? {
        if nest_host(thread, member)? == host {
            members.push(member);
        }
    }
    class_array(thread, &members)
}

fn permitted_subclasses(thread: &Thread, class: ClassId) -> JavaResult<Reference> {
    let listed = attributes_since(&class, 17).and_then(|it| it.permitted_subclasses().ok()?);
    listed.map(|listed| class_array(thread, &loadable(thread, class, listed)?)).transpose()
}
