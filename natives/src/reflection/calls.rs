//! `Method.invoke` and `Constructor.newInstance`, once the JDK has checked the caller's access.

use runtime::{Class, ClassId, JavaResult, JavaValue, Kind, MethodId, Object, Reference, Rooted, Thread, Thrown};
use runtime::{boxing, execution, heap, known, linking};
use smallvec::SmallVec;

use super::{illegal_argument, members, values};

known! {
    INVOCATION_TARGET_EXCEPTION = "java/lang/reflect/InvocationTargetException" {}
    INSTANTIATION_EXCEPTION = "java/lang/InstantiationException" {}
    ILLEGAL_ACCESS_EXCEPTION = "java/lang/IllegalAccessException" {}
}

natives! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" [17..=21] {
        "invoke0" "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => invoke,
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" [17..=21] {
        "newInstance0" "(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;" => construct,
    }
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" [21..] {
        "invoke0" "(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => invoke,
    }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" [21..] {
        "newInstance0" "(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;" => construct,
    }
}

/// An instance on which no constructor has run.
pub(crate) fn instantiate(thread: &Thread, class: ClassId) -> JavaResult<Rooted> {
    if known::CLASS.is(class) {
        return Err(thread.throw(&ILLEGAL_ACCESS_EXCEPTION, class));
    }
    if !class.is_instantiable() {
        return Err(thread.throw(&INSTANTIATION_EXCEPTION, class));
    }
    heap::new_instance(thread, class)
}

fn invoke(
    thread: &Thread,
    reflected: &Object,
    receiver: Option<&Object>,
    arguments: Option<&Object>,
) -> JavaResult<Reference> {
    let method = members::method_of(reflected);
    method.class.initialize(thread)?;
    let receiver = if method.is_static() { None } else { Some(thread.non_null(receiver)?) };
    let selected = match receiver {
        None => method,
        Some(receiver) if receiver.is_instance_of(method.class) => {
            linking::select(thread, receiver.class(), method).map_err(|_| wrap_pending(thread))?
        }
        Some(_) => return Err(illegal_argument(thread, "object is not an instance of declaring class")),
    };
    boxing::wrap(thread, method.result, call(thread, reflected, selected, receiver, arguments)?)
}

fn construct(thread: &Thread, reflected: &Object, arguments: Option<&Object>) -> JavaResult<Rooted> {
    let constructor = members::method_of(reflected);
    let object = instantiate(thread, constructor.class)?;
    call(thread, reflected, constructor, Some(&object), arguments).map(|_| object)
}

fn call(
    thread: &Thread,
    reflected: &Object,
    method: MethodId,
    receiver: Option<&Object>,
    arguments: Option<&Object>,
) -> JavaResult<JavaValue> {
    let types = members::parameter_types(reflected);
    if arguments.map_or(0, Object::length) != types.length() {
        return Err(illegal_argument(thread, "wrong number of arguments"));
    }
    let mut values: SmallVec<[JavaValue; 8]> = receiver.into_iter().map(JavaValue::from).collect();
    let types = types.elements::<Reference>().flatten().map(|mirror| Class::of_mirror(&mirror));
    for (class, argument) in types.zip(arguments.into_iter().flat_map(Object::elements::<Reference>)) {
        values.push(match class.kind() {
            Kind::Reference if argument.as_ref().is_none_or(|it| it.is_instance_of(class)) => argument.into(),
            Kind::Reference => return Err(values::mismatch(thread)),
            wanted => {
                let (kind, primitive) = values::unbox(thread, argument.as_deref())?;
                JavaValue::Primitive(values::widen(thread, primitive, kind, wanted)?)
            }
        });
    }
    // SAFETY: each argument has been checked, and no safepoint comes after the result.
    unsafe {
        let result = execution::call_unchecked(thread, method, values.iter().map(JavaValue::slot));
        result.map(|result| JavaValue::from_slot(method.result, result)).map_err(|_| wrap_pending(thread))
    }
}

fn wrap_pending(thread: &Thread) -> Thrown {
    let cause = thread.take_exception();
    thread.throw_made(|| INVOCATION_TARGET_EXCEPTION.construct(thread, "(Ljava/lang/Throwable;)V", &[cause.into()]))
}
