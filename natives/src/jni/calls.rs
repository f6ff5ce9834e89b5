//! Calling Java methods and constructors from native code, with arguments in an array, a `va_list` or `...`.

use runtime::{ClassId, JavaResult, JavaValue, Kind, MethodId, Object, Reference, Rooted, Slot, Thread, execution};

use super::Handle;
use super::entry::{FromC, IntoC};
use crate::arch::VaList;
use crate::reflection::calls::instantiate;

/// What a called method may return.
pub(crate) trait Returned: IntoC {
    fn from_value(value: JavaValue) -> Self;
}

macro_rules! returned {
    ($($type:ty),*) => {$(
        impl Returned for $type {
            fn from_value(value: JavaValue) -> Self {
                value.slot().get()
            }
        }
    )*};
}

returned!(bool, i8, u16, i16, i32, i64, f32, f64);

impl Returned for () {
    fn from_value(_: JavaValue) {}
}

/// Libraries call `void` methods as if they returned an object, and ignore the result.
impl Returned for Reference {
    fn from_value(value: JavaValue) -> Reference {
        if let JavaValue::Reference(reference) = value { reference } else { None }
    }
}

/// The arguments that native code passes. Whoever made the value has vouched that they fit the method.
pub(crate) trait Arguments: FromC {
    /// The next argument, in the low bits.
    ///
    /// # Safety
    /// There is one more, of this kind.
    unsafe fn next(&mut self, kind: Kind) -> u64;
}

/// A `const jvalue*`.
pub(crate) struct Array(*const u64);

/// A copy of a `va_list`, so that the caller's own can be used again.
pub(crate) struct List(VaList);

impl FromC for Array {
    type Raw = *const u64;

    unsafe fn from_c(_: &Thread, values: *const u64) -> JavaResult<Array> {
        Ok(Array(values))
    }
}

impl FromC for List {
    type Raw = *const VaList;

    unsafe fn from_c(_: &Thread, list: *const VaList) -> JavaResult<List> {
        // SAFETY: by this function's contract.
        Ok(List(unsafe { &*list }.clone()))
    }
}

impl Arguments for Array {
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        let mut bytes = [0; 8];
        let size = if kind == Kind::Reference { size_of::<Handle>() } else { kind.size() };
        // SAFETY: the union's member of this kind has been written, and the rest of it need not have been.
        unsafe {
            bytes.as_mut_ptr().copy_from_nonoverlapping(self.0.cast(), size);
            self.0 = self.0.add(1);
        }
        u64::from_le_bytes(bytes)
    }
}

impl Arguments for List {
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        // SAFETY: by this function's contract.
        let bits = unsafe { self.0.next(kind.is_floating()) };
        // C promotes a variadic `float` to `double`.
        if kind == Kind::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
    }
}

fn call(
    thread: &Thread,
    method: MethodId,
    receiver: Option<&Object>,
    mut source: impl Arguments,
) -> JavaResult<JavaValue> {
    let parameters = &method.argument_kinds()[receiver.iter().len()..];
    // SAFETY: JNI requires an argument for each parameter, and a valid handle for each reference.
    let arguments = parameters.iter().map(|&kind| unsafe {
        match kind {
            Kind::Reference => Handle::from_word(source.next(kind)).object().map(Object::unrooted).into(),
            _ => Slot::narrowed(kind, source.next(kind)),
        }
    });
    let arguments = receiver.map(|receiver| receiver.unrooted().into()).into_iter().chain(arguments);
    // SAFETY: JNI requires arguments of the right types, and no safepoint comes after the result.
    unsafe { execution::call_unchecked(thread, method, arguments).map(|it| JavaValue::from_slot(method.result, it)) }
}

entries! {
    fn call_virtual<R: Returned, A: Arguments>(thread, receiver: &Object, method: MethodId, arguments: A) -> R {
        call(thread, execution::dispatch(thread, method, Some(receiver))?, Some(receiver), arguments).map(R::from_value)
    }

    fn call_nonvirtual<R: Returned, A: Arguments>(thread, receiver: &Object, _class: Handle, method: MethodId, arguments: A) -> R {
        call(thread, method, Some(receiver), arguments).map(R::from_value)
    }

    fn call_static<R: Returned, A: Arguments>(thread, _class: Handle, method: MethodId, arguments: A) -> R {
        call(thread, execution::dispatch(thread, method, None)?, None, arguments).map(R::from_value)
    }

    fn new_object<A: Arguments>(thread, class: ClassId, constructor: MethodId, arguments: A) -> Rooted {
        let object = instantiate(thread, class)?;
        call(thread, constructor, Some(&object), arguments).map(|_| object)
    }
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_virtual_variadic<R: Returned>() {
    forward_variadic!(3, call_virtual::<R, List>)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_nonvirtual_variadic<R: Returned>() {
    forward_variadic!(4, call_nonvirtual::<R, List>)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_static_variadic<R: Returned>() {
    forward_variadic!(3, call_static::<R, List>)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn new_object_variadic() {
    forward_variadic!(3, new_object::<List>)
}
