//! `jdk.internal.reflect.ConstantPool`, through which the JDK's annotation parser reads a class's constants.
//!
//! Its `constantPoolOop` is the class's mirror. Only the accessors that the JDK itself uses exist.

use classfile::Constant;
use runtime::{ClassId, JavaResult, Object, Thread, heap, known, strings};

use super::illegal_argument;

known! {
    CONSTANT_POOL = "jdk/internal/reflect/ConstantPool" {
        field CONSTANT_POOL_CLASS: Option<Object> = "constantPoolOop";
    }
}

/// An accessor for the constants of one variant.
macro_rules! accessor {
    ($variant:ident) => {
        |thread: &Thread, _: Object, class: ClassId, index: i32| {
            read(
                thread,
                &class,
                index,
                |constant| if let Constant::$variant(value) = constant { Some(value) } else { None },
            )
        }
    };
}

natives! {
    "java/lang/Class" {
        "getConstantPool" "()Ljdk/internal/reflect/ConstantPool;" => pool_of,
    }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" "(Ljava/lang/Object;)I" => |_: Object, class| size(class),
        "getIntAt0" "(Ljava/lang/Object;I)I" => accessor!(Integer),
        "getLongAt0" "(Ljava/lang/Object;I)J" => accessor!(Long),
        "getFloatAt0" "(Ljava/lang/Object;I)F" => accessor!(Float),
        "getDoubleAt0" "(Ljava/lang/Object;I)D" => accessor!(Double),
        "getUTF8At0" "(Ljava/lang/Object;I)Ljava/lang/String;" => text,
    }
}

fn pool_of(thread: &Thread, class: ClassId) -> JavaResult<Option<Object>> {
    if class.file().is_none() {
        return Ok(None);
    }
    let pool = heap::new_instance(thread, CONSTANT_POOL.get(thread)?)?;
    CONSTANT_POOL_CLASS.set(pool, Some(class.mirror()));
    Ok(Some(pool))
}

fn size(class: ClassId) -> i32 {
    class.file().map_or(0, |file| file.pool().count().into())
}

fn read<'a, T>(
    thread: &Thread,
    class: &'a ClassId,
    index: i32,
    select: impl FnOnce(Constant<'a>) -> Option<T>,
) -> JavaResult<T> {
    if !(1..size(*class)).contains(&index) {
        return Err(illegal_argument(thread, "Constant pool index out of bounds"));
    }
    let constant = class.file().and_then(|file| file.pool().get(index as u16).ok());
    constant.and_then(select).ok_or_else(|| illegal_argument(thread, "Wrong type at constant pool index"))
}

fn text(thread: &Thread, _: Object, class: ClassId, index: i32) -> JavaResult<Object> {
    let text =
        read(thread, &class, index, |constant| if let Constant::Utf8(text) = constant { Some(text) } else { None })?;
    strings::from_java_str(thread, text)
}
