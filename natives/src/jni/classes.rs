//! Finding and defining classes, finding methods, and converting between ids and `java.lang.reflect`'s objects.

use classfile::JavaStr;
use runtime::linking::{self, Definition};
use runtime::{Class, ClassId, FieldId, JavaResult, Loader, MethodId, Object, Reference, Rooted, Thread, known};

use super::entry::Text;
use crate::reflection::class::superclass;
use crate::reflection::loading::system_loader;
use crate::reflection::members;

known! {
    NATIVE_LIBRARIES = "jdk/internal/loader/NativeLibraries" {
        method GET_FROM_CLASS = "getFromClass" "()Ljava/lang/Class;";
    }
}

/// The native method's class; in `JNI_OnLoad`, the class which loads the library.
fn current_class(thread: &Thread) -> JavaResult<Option<ClassId>> {
    match thread.find_in_stack(|frame| Some(frame.method.class)) {
        Some(class) if NATIVE_LIBRARIES.is(class) => {
            let from: Reference = GET_FROM_CLASS.call(thread, &[])?.get();
            Ok(Some(from.as_deref().map_or(class, Class::of_mirror)))
        }
        class => Ok(class),
    }
}

fn find_method(
    thread: &Thread,
    class: ClassId,
    name: &[u8],
    descriptor: &[u8],
    is_static: bool,
) -> JavaResult<MethodId> {
    class.initialize(thread)?;
    let method = match name {
        b"<init>" | b"<clinit>" => class.declared_method(name, descriptor),
        _ => linking::lookup_method(class, name, descriptor),
    };
    let missing = || thread.throw(&known::NO_SUCH_METHOD_ERROR, JavaStr::new(name));
    method.filter(|method| method.is_static() == is_static).ok_or_else(missing)
}

entries! {
    fn find_class(thread, name: Option<Text>) -> ClassId {
        let name = name.ok_or_else(|| thread.throw(&known::NO_CLASS_DEF_FOUND_ERROR, "No class name given"))?;
        // HotSpot takes a descriptor too, and libraries have come to pass them.
        let name = name.strip_prefix(b"L").and_then(|rest| rest.strip_suffix(b";")).unwrap_or(name);
        let class = match current_class(thread)? {
            Some(user) => linking::load_class_for(thread, user, name)?,
            None => linking::load_class(thread, system_loader(), name)?,
        };
        class.initialize(thread).map(|()| class)
    }


    fn define_class(thread, name: Option<Text>, loader: Option<&Object>, bytes: *const u8, length: i32) -> ClassId {
        // SAFETY: JNI requires `length` bytes there.
        let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(bytes, length as usize) } } else { &[] };
        linking::define_class(thread, Loader::of(loader), bytes, Definition { name, ..Definition::default() })
    }

    fn get_superclass(_, class: ClassId) -> Option<ClassId> {
        Ok(superclass(class))
    }

    fn is_assignable_from(_, class: ClassId, target: ClassId) -> bool {
        Ok(class.is_subtype_of(target))
    }

    fn get_module(_, class: ClassId) -> Reference {
        Ok(known::CLASS_MODULE.get(&class.mirror()))
    }

    fn get_method_id(thread, class: ClassId, name: Text, descriptor: Text) -> MethodId {
        find_method(thread, class, name, descriptor, false)
    }

    fn get_static_method_id(thread, class: ClassId, name: Text, descriptor: Text) -> MethodId {
        find_method(thread, class, name, descriptor, true)
    }

    fn from_reflected_method(thread, reflected: &Object) -> MethodId {
        let method = members::method_of(reflected);
        method.class.initialize(thread).map(|()| method)
    }

    fn from_reflected_field(thread, reflected: &Object) -> FieldId {
        let field = members::field_of(reflected);
        field.class.initialize(thread).map(|()| field)
    }

    fn to_reflected_method(thread, _class: Option<ClassId>, method: MethodId) -> Rooted {
        members::reflect_method(thread, method)
    }

    fn to_reflected_field(thread, _class: Option<ClassId>, field: FieldId) -> Rooted {
        members::reflect_field(thread, field)
    }
}
