//! `java.lang.reflect.Array`.

use runtime::{
    ClassId, JavaResult, JavaType, JavaValue, Kind, Object, Reference, Rooted, Slot, Thread, boxing, heap, known,
};

use super::{illegal_argument, values};

const MAX_DIMENSIONS: usize = 255;

natives! {
    "java/lang/reflect/Array" {
        "newArray" "(Ljava/lang/Class;I)Ljava/lang/Object;" =>
            |thread: &Thread, component, length| new_array(thread, component, &[length]),
        "multiNewArray" "(Ljava/lang/Class;[I)Ljava/lang/Object;" => new_multi_array,
        "getLength" "(Ljava/lang/Object;)I" =>
            |thread: &Thread, array| element_kind(thread, array).map(|_| array.length() as i32),
        "get" "(Ljava/lang/Object;I)Ljava/lang/Object;" => get_boxed,
        "getBoolean" "(Ljava/lang/Object;I)Z" => get::<bool>,
        "getByte" "(Ljava/lang/Object;I)B" => get::<i8>,
        "getChar" "(Ljava/lang/Object;I)C" => get::<u16>,
        "getShort" "(Ljava/lang/Object;I)S" => get::<i16>,
        "getInt" "(Ljava/lang/Object;I)I" => get::<i32>,
        "getLong" "(Ljava/lang/Object;I)J" => get::<i64>,
        "getFloat" "(Ljava/lang/Object;I)F" => get::<f32>,
        "getDouble" "(Ljava/lang/Object;I)D" => get::<f64>,
        "set" "(Ljava/lang/Object;ILjava/lang/Object;)V" => set_boxed,
        "setBoolean" "(Ljava/lang/Object;IZ)V" => set::<bool>,
        "setByte" "(Ljava/lang/Object;IB)V" => set::<i8>,
        "setChar" "(Ljava/lang/Object;IC)V" => set::<u16>,
        "setShort" "(Ljava/lang/Object;IS)V" => set::<i16>,
        "setInt" "(Ljava/lang/Object;II)V" => set::<i32>,
        "setLong" "(Ljava/lang/Object;IJ)V" => set::<i64>,
        "setFloat" "(Ljava/lang/Object;IF)V" => set::<f32>,
        "setDouble" "(Ljava/lang/Object;ID)V" => set::<f64>,
    }
}

fn new_array(thread: &Thread, component: ClassId, lengths: &[i32]) -> JavaResult<Rooted> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(thread.throw(&known::NEGATIVE_ARRAY_SIZE_EXCEPTION, negative));
    }
    let dimensions = component.name().as_bytes().iter().take_while(|&&byte| byte == b'[').count() + lengths.len();
    if component.kind() == Kind::Void || dimensions > MAX_DIMENSIONS {
        return Err(thread.throw_plain(&known::ILLEGAL_ARGUMENT_EXCEPTION));
    }
    let class = lengths.iter().try_fold(component, |class, _| class.array_class(thread))?;
    heap::new_multi_array(thread, class, lengths)
}

fn new_multi_array(thread: &Thread, element: ClassId, lengths: &Object) -> JavaResult<Rooted> {
    if !(1..=MAX_DIMENSIONS).contains(&lengths.length()) {
        return Err(thread.throw_plain(&known::ILLEGAL_ARGUMENT_EXCEPTION));
    }
    new_array(thread, element, &lengths.elements().collect::<Vec<i32>>())
}

fn element_kind(thread: &Thread, array: &Object) -> JavaResult<Kind> {
    let kind = array.class().component.map(|component| component.kind());
    kind.ok_or_else(|| illegal_argument(thread, "Argument is not an array"))
}

fn primitive_kind(thread: &Thread, array: &Object) -> JavaResult<Kind> {
    match element_kind(thread, array)? {
        Kind::Reference => Err(illegal_argument(thread, "Argument is not an array of primitive type")),
        kind => Ok(kind),
    }
}

fn checked_index(thread: &Thread, array: &Object, index: i32) -> JavaResult<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < array.length());
    index.ok_or_else(|| thread.throw_plain(&known::ARRAY_INDEX_EXCEPTION))
}

fn get_boxed(thread: &Thread, array: &Object, index: i32) -> JavaResult<Reference> {
    let kind = element_kind(thread, array)?;
    boxing::wrap(thread, kind, array.element(checked_index(thread, array, index)?))
}

fn get<T: JavaType>(thread: &Thread, array: &Object, index: i32) -> JavaResult<T> {
    let kind = primitive_kind(thread, array)?;
    let value = array.element(checked_index(thread, array, index)?).slot();
    Ok(JavaValue::Primitive(values::widen(thread, value, kind, T::KIND)?).get())
}

fn set_boxed(thread: &Thread, array: &Object, index: i32, value: Option<&Object>) -> JavaResult<()> {
    let kind = element_kind(thread, array)?;
    if kind != Kind::Reference {
        return store(thread, array, kind, index, values::unbox(thread, value)?);
    }
    let index = checked_index(thread, array, index)?;
    if value.zip(array.class().component).is_some_and(|(value, component)| !value.is_instance_of(component)) {
        return Err(illegal_argument(thread, "array element type mismatch"));
    }
    array.set_element(index, value);
    Ok(())
}

fn set<T: JavaType>(thread: &Thread, array: &Object, index: i32, value: T) -> JavaResult<()> {
    store(thread, array, primitive_kind(thread, array)?, index, (T::KIND, value.into().slot()))
}

fn store(thread: &Thread, array: &Object, kind: Kind, index: i32, (given, value): (Kind, Slot)) -> JavaResult<()> {
    let index = checked_index(thread, array, index)?;
    array.set_element(index, JavaValue::Primitive(values::widen(thread, value, given, kind)?));
    Ok(())
}
