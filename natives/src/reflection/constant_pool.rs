//! `jdk.internal.reflect.ConstantPool`, through which the JDK's annotation parser reads a class's constants, and
//! libraries find the method behind a lambda.
//!
//! Its `constantPoolOop` is the class's mirror. As in HotSpot, no access to a member is checked.

use classfile::{Constant, ConstantPool, JavaStr, MemberKind, MemberRef, NameAndType};
use runtime::{ClassId, JavaResult, Object, Reference, Rooted, Thread, heap, known, linking, strings};

use super::{illegal_argument, members};

known! {
    CONSTANT_POOL = "jdk/internal/reflect/ConstantPool" {
        field CONSTANT_POOL_CLASS: Reference = "constantPoolOop";
    }
    RUNTIME_EXCEPTION = "java/lang/RuntimeException" {}
}

/// An accessor for the constants of one variant.
macro_rules! number {
    ($variant:ident) => {
        |thread: &Thread, _: &Object, class: ClassId, index: i32| {
            read(thread, &class, index, |pool, index| match pool.get(index) {
                Ok(Constant::$variant(value)) => Some(value),
                _ => None,
            })
        }
    };
}

natives! {
    "java/lang/Class" {
        "getConstantPool" "()Ljdk/internal/reflect/ConstantPool;" => pool_of,
    }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" "(Ljava/lang/Object;)I" => |_: &Object, class| size(class),
        "getTagAt0" "(Ljava/lang/Object;I)B" => tag,
        "getIntAt0" "(Ljava/lang/Object;I)I" => number!(Integer),
        "getLongAt0" "(Ljava/lang/Object;I)J" => number!(Long),
        "getFloatAt0" "(Ljava/lang/Object;I)F" => number!(Float),
        "getDoubleAt0" "(Ljava/lang/Object;I)D" => number!(Double),
        "getUTF8At0" "(Ljava/lang/Object;I)Ljava/lang/String;" => text,
        "getStringAt0" "(Ljava/lang/Object;I)Ljava/lang/String;" => string,
        "getClassAt0" "(Ljava/lang/Object;I)Ljava/lang/Class;" => class::<true>,
        "getClassAtIfLoaded0" "(Ljava/lang/Object;I)Ljava/lang/Class;" => class::<false>,
        "getMethodAt0" "(Ljava/lang/Object;I)Ljava/lang/reflect/Member;" => method::<true>,
        "getMethodAtIfLoaded0" "(Ljava/lang/Object;I)Ljava/lang/reflect/Member;" => method::<false>,
        "getFieldAt0" "(Ljava/lang/Object;I)Ljava/lang/reflect/Field;" => field::<true>,
        "getFieldAtIfLoaded0" "(Ljava/lang/Object;I)Ljava/lang/reflect/Field;" => field::<false>,
        "getMemberRefInfoAt0" "(Ljava/lang/Object;I)[Ljava/lang/String;" => member_parts,
        "getClassRefIndexAt0" "(Ljava/lang/Object;I)I" => class_index,
        "getNameAndTypeRefIndexAt0" "(Ljava/lang/Object;I)I" => name_and_type_index,
        "getNameAndTypeRefInfoAt0" "(Ljava/lang/Object;I)[Ljava/lang/String;" => name_and_type_parts,
    }
}

fn pool_of(thread: &Thread, class: ClassId) -> JavaResult<Reference> {
    if class.reflected().is_none() {
        return Ok(None);
    }
    let pool = heap::new_instance(thread, CONSTANT_POOL.get(thread)?)?;
    CONSTANT_POOL_CLASS.set(&pool, Some(class.mirror()));
    Ok(Some(pool))
}

fn size(class: ClassId) -> i32 {
    class.reflected().map_or(0, |file| file.pool().count().into())
}

/// What `select` makes of the constant at `index`. It gives nothing for a constant of the wrong type.
fn read<'a, T>(
    thread: &Thread,
    class: &'a ClassId,
    index: i32,
    select: impl FnOnce(&'a ConstantPool<'a>, u16) -> Option<T>,
) -> JavaResult<T> {
    let file = match class.reflected() {
        Some(file) if (1..size(*class)).contains(&index) => file,
        _ => return Err(illegal_argument(thread, "Constant pool index out of bounds")),
    };
    select(file.pool(), index as u16).ok_or_else(|| illegal_argument(thread, "Wrong type at constant pool index"))
}

/// The entry after a `long` or `double` has zero.
fn tag(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<i8> {
    read(thread, &class, index, |pool, index| Some(pool.get(index).map_or(0, |_| pool.tag(index) as i8)))
}

fn text(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<Rooted> {
    strings::from_java_str(thread, read(thread, &class, index, |pool, index| pool.utf8(index).ok())?)
}

fn string(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<Rooted> {
    strings::intern_java_str(thread, read(thread, &class, index, |pool, index| pool.string(index).ok())?)
}

/// Unless it `LOADS`, it gives null for a class that the loader has yet to be asked for.
fn class<const LOADS: bool>(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<Option<ClassId>> {
    let name = read(thread, &class, index, |pool, index| pool.class_name(index).ok())?;
    if LOADS || class.original().pool.is_resolved(index as u16) {
        return super::reflected_class(thread, class, index as u16).map(Some);
    }
    Ok(class.loader.find_loaded(name.as_bytes()))
}

fn member<'a>(
    thread: &Thread,
    class: &'a ClassId,
    index: i32,
    is_wanted: fn(MemberKind) -> bool,
) -> JavaResult<MemberRef<'a>> {
    read(thread, class, index, |pool, index| pool.member_ref(index).ok().filter(|member| is_wanted(member.kind)))
}

fn method<const LOADS: bool>(thread: &Thread, this: &Object, user: ClassId, index: i32) -> JavaResult<Reference> {
    let member = member(thread, &user, index, |kind| kind != MemberKind::Field)?;
    let Some(owner) = class::<LOADS>(thread, this, user, member.class_index.into())? else { return Ok(None) };
    match linking::lookup_method(owner, member.name.as_bytes(), member.descriptor.as_bytes()) {
        Some(method) => members::reflect_method(thread, method).map(Some),
        None => Err(thread.throw(&RUNTIME_EXCEPTION, "Unable to look up method in target class")),
    }
}

fn field<const LOADS: bool>(thread: &Thread, this: &Object, user: ClassId, index: i32) -> JavaResult<Reference> {
    let member = member(thread, &user, index, |kind| kind == MemberKind::Field)?;
    let Some(owner) = class::<LOADS>(thread, this, user, member.class_index.into())? else { return Ok(None) };
    match linking::lookup_field(owner, member.name.as_bytes(), member.descriptor.as_bytes()) {
        Some(field) => members::reflect_field(thread, field).map(Some),
        None => Err(thread.throw(&RUNTIME_EXCEPTION, "Unable to look up field in target class")),
    }
}

fn member_parts(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<Rooted> {
    let member = member(thread, &class, index, |_| true)?;
    string_array(thread, &[member.class, member.name, member.descriptor])
}

fn class_index(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<i32> {
    Ok(member(thread, &class, index, |_| true)?.class_index.into())
}

fn name_and_type_index(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<i32> {
    read(thread, &class, index, |pool, index| match pool.get(index).ok()? {
        Constant::Fieldref { name_and_type, .. }
        | Constant::Methodref { name_and_type, .. }
        | Constant::InterfaceMethodref { name_and_type, .. }
        | Constant::InvokeDynamic { name_and_type, .. } => Some(name_and_type.into()),
        _ => None,
    })
}

fn name_and_type_parts(thread: &Thread, _: &Object, class: ClassId, index: i32) -> JavaResult<Rooted> {
    let NameAndType { name, descriptor } = read(thread, &class, index, |pool, index| pool.name_and_type(index).ok())?;
    string_array(thread, &[name, descriptor])
}

fn string_array(thread: &Thread, texts: &[JavaStr]) -> JavaResult<Rooted> {
    heap::collect_array(thread, known::STRING.get(thread)?, texts, |&text| strings::from_java_str(thread, text))
}
