//! `Method.invoke` and `Constructor.newInstance`, once the JDK has checked the caller's access.

use runtime::{Class, ClassId, JavaResult, Kind, MethodId, Object, Slot, Thread, Thrown};
use runtime::{boxing, execution, heap, known, linking};
use smallvec::SmallVec;

use super::{illegal_argument, members, values};

known! {
    INVOCATION_TARGET_EXCEPTION = "java/lang/reflect/InvocationTargetException" {}
    INSTANTIATION_EXCEPTION = "java/lang/InstantiationException" {}
    ILLEGAL_ACCESS_EXCEPTION = "java/lang/IllegalAccessException" {}
}

/// An instance on which no constructor has run.
pub(crate) fn instantiate(thread: &Thread, class: ClassId) -> JavaResult<Object> {
    if known::CLASS.is(class) {
        return Err(thread.throw(&ILLEGAL_ACCESS_EXCEPTION, class));
    }
    if !class.is_instantiable() {
        return Err(thread.throw(&INSTANTIATION_EXCEPTION, class));
    }
    heap::new_instance(thread, class)
}

pub(crate) fn invoke(
    thread: &Thread,
    reflected: Object,
    receiver: Option<Object>,
    arguments: Option<Object>,
) -> JavaResult<Option<Object>> {
    let method = members::method_of(reflected);
    method.class.initialize(thread)?;
    let receiver = (!method.is_static()).then(|| thread.non_null(receiver)).transpose()?;
    let selected = match receiver {
        None => method,
        Some(receiver) if receiver.is_instance_of(method.class) => {
            linking::select(thread, receiver.class(), method).map_err(|_| wrap_pending(thread))?
        }
        Some(_) => return Err(illegal_argument(thread, "object is not an instance of declaring class")),
    };
    boxing::wrap(thread, method.result, call(thread, reflected, selected, receiver, arguments)?)
}

pub(crate) fn construct(thread: &Thread, reflected: Object, arguments: Option<Object>) -> JavaResult<Object> {
    let constructor = members::method_of(reflected);
    let object = instantiate(thread, constructor.class)?;
    call(thread, reflected, constructor, Some(object), arguments).map(|_| object)
}

fn call(
    thread: &Thread,
    reflected: Object,
    method: MethodId,
    receiver: Option<Object>,
    arguments: Option<Object>,
) -> JavaResult<Slot> {
    let types = members::parameter_types(reflected);
    if arguments.map_or(0, Object::length) != types.length() {
        return Err(illegal_argument(thread, "wrong number of arguments"));
    }
    // Only a failure makes a safepoint from here to the call, so the list needs no root.
    let mut slots: SmallVec<[Slot; 16]> = receiver.into_iter().map(Slot::from).collect();
    let types = types.elements::<Option<Object>>().flatten().map(Class::of_mirror);
    for (class, argument) in types.zip(arguments.into_iter().flat_map(Object::elements::<Option<Object>>)) {
        slots.push(match class.kind() {
            Kind::Reference if argument.is_none_or(|argument| argument.is_instance_of(class)) => argument.into(),
            Kind::Reference => return Err(values::mismatch(thread)),
            wanted => values::unbox(thread, argument).and_then(|(kind, it)| values::widen(thread, it, kind, wanted))?,
        });
    }
    execution::call(thread, method, &slots).map_err(|_| wrap_pending(thread))
}

fn wrap_pending(thread: &Thread) -> Thrown {
    let cause = thread.take_exception();
    thread.throw_made(|| INVOCATION_TARGET_EXCEPTION.construct(thread, "(Ljava/lang/Throwable;)V", &[cause.into()]))
}
