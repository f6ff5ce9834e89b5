//! Native methods that a library implements: finding them by name, `RegisterNatives`, and calling them.

use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::fmt::Write;
use std::sync::atomic::Ordering::{Acquire, Release};

use classfile::JavaStr;
use runtime::arch::DynamicCall;
use runtime::method_area::external_signature;
use runtime::release::Release::{Jdk17, Jdk21, Jdk25};
use runtime::tools::{self, Notice};
use runtime::{
    Body, ClassId, JavaResult, Kind, MethodId, Object, Slot, Thread, Unrooted, execution, known, linking, strings, vm,
};

use super::entry::{FromC, Status, Text};
use super::handles::with_local_frame;
use super::{Handle, OK};
use crate::state::installation;

known! {
    CLASS_LOADER = "java/lang/ClassLoader" {
        method FIND_NATIVE = "findNative" "(Ljava/lang/ClassLoader;Ljava/lang/String;)J";
        method FIND_RESTRICTED_NATIVE = "findNative"
            "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    }
}

/// The [`NativeFn`](runtime::NativeFn) of every native method that the VM does not implement.
///
/// # Safety
/// The slots are the method's arguments, which have roots.
pub(crate) unsafe fn call_library_method(thread: &Thread, method: MethodId, slots: &[Slot]) -> JavaResult<Slot> {
    let function = match method.library_function.load(Acquire) {
        0 => bind(thread, method, find(thread, method)?),
        function => function,
    };
    with_local_frame(thread, || {
        let mut call = <DynamicCall>::default();
        call.push_word(std::ptr::from_ref(thread).expose_provenance() as u64);
        if method.is_static() {
            call.push_word(Handle::local(thread, Some(&method.class.mirror())).word());
        }
        for (kind, slot) in execution::arguments(&method, slots) {
            match kind {
                Kind::Reference => {
                    // SAFETY: by this function's contract.
                    let object = slot.get::<Option<Unrooted>>().map(|object| unsafe { object.object() });
                    call.push_word(Handle::local(thread, object).word());
                }
                _ => call.push(kind, slot),
            }
        }
        // SAFETY: the library has named or registered the function as this method, so these are its parameters.
        let returned = thread.in_native_code(|| unsafe { call.call(thread, function) });
        thread.check_exception()?;
        Ok(match method.result {
            // SAFETY: a method that returns an object gives a valid handle, unless it throws.
            Kind::Reference => unsafe { Handle::from_word(returned.word()).object() }.map(Object::unrooted).into(),
            kind => returned.slot(kind),
        })
    })
}

#[cold]
/// Gives `method` its function, or the one that an agent wants in its place, and says which.
fn bind(thread: &Thread, method: MethodId, function: usize) -> usize {
    let function = Cell::new(function);
    tools::notify(thread, || Notice::Binding { method, function: &function });
    method.library_function.store(function.get(), Release);
    function.get()
}

/// The method's name and, if agents have wrapped it under a prefix, the name of each wrapper, from the innermost.
pub(crate) fn unprefixed_names(method: &MethodId) -> Vec<JavaStr<'_>> {
    let mut names = vec![method.name()];
    for prefix in vm().tools.native_prefixes().iter().rev() {
        let stripped = names[names.len() - 1].as_bytes().strip_prefix(prefix.as_slice());
        let wrapper = stripped.and_then(|name| method.class.declared_method(name, method.descriptor().as_bytes()));
        if let Some(name) = stripped.filter(|_| wrapper.is_some_and(|it| it.body() != Body::Native)) {
            names.push(JavaStr::new(name));
        }
    }
    names
}

fn find(thread: &Thread, method: MethodId) -> JavaResult<usize> {
    for name in unprefixed_names(&method) {
        if let Some(function) = find_named(thread, method, name)? {
            return Ok(function);
        }
    }
    Err(thread.throw(&known::UNSATISFIED_LINK_ERROR, format_args!("'{}'", method.external_name())))
}

fn find_named(thread: &Thread, method: MethodId, name: JavaStr) -> JavaResult<Option<usize>> {
    let names = symbol_names(method.class.name(), name, method.descriptor());
    let symbols = || names.iter().filter_map(|name| CString::new(name.as_str()).ok());
    // libjava is needed long before Java code can load a library.
    if method.class.loader.is_boot()
        && let Some(function) = symbols().find_map(|symbol| installation().libjava.symbol(&symbol))
    {
        return Ok(Some(function.addr().get()));
    }
    if known::CLASS_LOADER.if_loaded().is_some_and(|class| class.is_initialized()) {
        for name in &names {
            let function = find_in_loader(thread, method, name)?;
            if function != 0 {
                return Ok(Some(function));
            }
        }
    }
    Ok(symbols().find_map(|symbol| vm().tools.find_symbol(&symbol)))
}

/// The address of `symbol` among the libraries of the method's loader, or zero. JDK 25 also checks native access.
fn find_in_loader(thread: &Thread, method: MethodId, symbol: &str) -> JavaResult<usize> {
    let loader = method.class.loader.object().into();
    let symbol = strings::new(thread, symbol)?.into();
    let address = match vm().release {
        Jdk17 | Jdk21 => FIND_NATIVE.call(thread, &[loader, symbol])?,
        Jdk25 => {
            let name = strings::intern_java_str(thread, method.name())?;
            FIND_RESTRICTED_NATIVE.call(thread, &[loader, method.class.mirror().into(), symbol, name.into()])?
        }
    };
    Ok(address.get::<i64>() as usize)
}

/// The short name, and the long one that tells overloads apart.
fn symbol_names(class: JavaStr, method: JavaStr, descriptor: JavaStr) -> [String; 2] {
    let short = format!("Java_{}_{}", mangle(class.utf16()), mangle(method.utf16()));
    let parameters = mangle(descriptor.utf16().skip(1).take_while(|&unit| unit != b')'.into()));
    let long = format!("{short}__{parameters}");
    [short, long]
}

fn mangle(units: impl Iterator<Item = u16>) -> String {
    let mut mangled = String::new();
    for unit in units {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => mangled.push(byte.into()),
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").expect("a string takes any text"),
        }
    }
    mangled
}

/// A `JNINativeMethod`.
#[repr(C)]
pub(crate) struct Registration {
    name: *const c_char,
    descriptor: *const c_char,
    function: usize,
}

fn register(thread: &Thread, class: ClassId, name: &[u8], descriptor: &[u8], function: usize) -> JavaResult<()> {
    let is_wrapped = |method: &MethodId| {
        method.descriptor().as_bytes() == descriptor && unprefixed_names(method).contains(&JavaStr::new(name))
    };
    let found = linking::lookup_method(class, name, descriptor).map(|named| match named.body() {
        Body::Native => named,
        _ => named.class.methods().filter(|method| method.body() == Body::Native).find(is_wrapped).unwrap_or(named),
    });
    let problem = match found {
        Some(method) if method.body() == Body::Native => {
            bind(thread, method, function);
            return Ok(());
        }
        Some(_) => "is not declared as native",
        None => "name or signature does not match",
    };
    let method = external_signature(format_args!("{class}.{}", JavaStr::new(name)), descriptor);
    Err(thread.throw(&known::NO_SUCH_METHOD_ERROR, format_args!("Method '{method}' {problem}")))
}

entries! {
    fn register_natives(thread, class: ClassId, registrations: *const Registration, count: i32) -> Status {
        for index in 0..count.max(0) as usize {
            // SAFETY: JNI requires `count` entries, each with terminated strings.
            unsafe {
                let entry = &*registrations.add(index);
                let name = Text::from_c(thread, entry.name)?;
                let descriptor = Text::from_c(thread, entry.descriptor)?;
                register(thread, class, name, descriptor, entry.function)?;
            }
        }
        Ok(OK)
    }

    fn unregister_natives(_, class: ClassId) -> Status {
        for method in class.methods() {
            method.library_function.store(0, Release);
        }
        Ok(OK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_mangled_as_the_specification_says() {
        let [class, method, descriptor] =
            ["a/b_c/D$E", "fé", "(I[Ljava/lang/String;)J"].map(|s| JavaStr::new(s.as_bytes()));
        let short = "Java_a_b_1c_D_00024E_f_000e9";
        assert_eq!(
            symbol_names(class, method, descriptor),
            [short.to_owned(), format!("{short}__I_3Ljava_lang_String_2")]
        );
    }
}
