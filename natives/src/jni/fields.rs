//! Finding, reading and writing fields.

use std::sync::atomic::Ordering;

use classfile::JavaStr;
use runtime::Kind;
use runtime::tools::{self, Needs, Notice};
use runtime::{ClassId, FieldId, JavaResult, JavaType, JavaValue, Object, Place, Thread, known, linking};

use super::Handle;
use super::entry::{Env, FromC, IntoC, Text};

/// A type that JNI has accessors for.
pub(crate) trait FieldValue: JavaType + FromC + IntoC {}

impl<T: JavaType + FromC + IntoC> FieldValue for T {}

fn find(thread: &Thread, class: ClassId, name: &[u8], descriptor: &[u8], is_static: bool) -> JavaResult<FieldId> {
    class.initialize(thread)?;
    // A field of the other sort does not hide the one that is wanted.
    let mut candidates = class.ancestry().filter_map(|class| linking::lookup_field(class, name, descriptor));
    let name = JavaStr::new(name);
    let descriptor = JavaStr::new(descriptor);
    let field = candidates.find(|field| field.is_static() == is_static).ok_or_else(|| match is_static {
        true => thread.throw(&known::NO_SUCH_FIELD_ERROR, name),
        false => thread.throw(&known::NO_SUCH_FIELD_ERROR, format_args!("{class}.{name} {descriptor}")),
    })?;
    field.class.initialize(thread).map(|()| field)
}

fn load<T: JavaType>(place: Place) -> T {
    // SAFETY: what a field refers to is alive.
    unsafe { JavaValue::from_slot(T::KIND, place.load(T::KIND, Ordering::Acquire)) }.get()
}

/// Tells a debugger of the use of a field. Only then is this a safepoint.
fn report(thread: &Thread, field: FieldId, object: Option<&Object>, value: Option<&JavaValue>) {
    if tools::needs(Needs::FIELDS)
        && let Some(at) = thread.find_in_stack(Some)
    {
        tools::notify(thread, || Notice::FieldUsed { at, field, object, value });
    }
}

fn store(place: Place, field: FieldId, value: JavaValue, kind: Kind) -> JavaResult<()> {
    place.store(kind, value.slot(), if field.is_volatile() { Ordering::SeqCst } else { Ordering::Release });
    Ok(())
}

/// A number in the object of a local reference is read without entering the VM, since that object does not move.
pub(crate) unsafe extern "C" fn get_field<T: FieldValue>(env: Env, object: Handle, field: usize) -> <T as IntoC>::Raw {
    // SAFETY: JNI requires the caller's own `JNIEnv`, a valid handle, and a field of this type and of the object.
    unsafe {
        if T::KIND != Kind::Reference
            && !tools::needs(Needs::NOTICES)
            && let Some((object, field)) = object.local_object().zip(FieldId::from_bits(field as u32))
        {
            return load::<T>(Place::at(object.address() + field.offset as usize)).into_c(env.thread());
        }
        get_field_running::<T>(env, object, field)
    }
}

entries! {
    fn get_field_id(thread, class: ClassId, name: Text, descriptor: Text) -> FieldId {
        find(thread, class, name, descriptor, false)
    }

    fn get_static_field_id(thread, class: ClassId, name: Text, descriptor: Text) -> FieldId {
        find(thread, class, name, descriptor, true)
    }

    [Any] fn get_field_running<T: FieldValue>(thread, object: &Object, field: FieldId) -> T {
        report(thread, field, Some(object), None);
        // SAFETY: JNI requires a field of this type, and of the object or class.
        Ok(load(unsafe { object.field(field.offset) }))
    }

    [Any] fn set_field<T: FieldValue>(thread, object: &Object, field: FieldId, value: T) {
        let value = value.into();
        report(thread, field, Some(object), Some(&value));
        // SAFETY: JNI requires a field of this type, and of the object or class.
        store(unsafe { object.field(field.offset) }, field, value, T::KIND)
    }

    [Any] fn get_static_field<T: FieldValue>(thread, _class: Handle, field: FieldId) -> T {
        report(thread, field, None, None);
        // SAFETY: JNI requires a field of this type, and of the object or class.
        Ok(load(unsafe { field.static_place() }))
    }

    [Any] fn set_static_field<T: FieldValue>(thread, _class: Handle, field: FieldId, value: T) {
        let value = value.into();
        report(thread, field, None, Some(&value));
        // SAFETY: JNI requires a field of this type, and of the object or class.
        store(unsafe { field.static_place() }, field, value, T::KIND)
    }
}
