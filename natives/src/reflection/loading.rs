//! Finding and defining classes for Java code: `Class.forName`, and the natives of `ClassLoader`.

use classfile::JavaStr;
use runtime::linking::{self, Definition, Hidden};
use runtime::{ClassId, JavaResult, Loader, LoaderId, Object, Reference, Thread, known, strings, vm};

use super::class::protection_domain;

/// The flags of `Lookup.defineClass` and `Lookup.defineHiddenClass`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

known! {
    CLASS_LOADER = "java/lang/ClassLoader" {
        field SYSTEM_LOADER: Reference = "scl";
    }
    BUFFER = "java/nio/Buffer" {
        field BUFFER_ADDRESS: i64 = "address";
    }
}

natives! {
    "java/lang/Class" {
        "forName0" "(Ljava/lang/String;ZLjava/lang/ClassLoader;Ljava/lang/Class;)Ljava/lang/Class;" => for_name,
    }
    "java/lang/ClassLoader" {
        "registerNatives" "()V" => || (),
        "findBootstrapClass" "(Ljava/lang/String;)Ljava/lang/Class;" => find_boot_class,
        "findLoadedClass0" "(Ljava/lang/String;)Ljava/lang/Class;" => find_loaded_class,
        "defineClass0"
            "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;[BIILjava/security/ProtectionDomain;ZI\
              Ljava/lang/Object;)Ljava/lang/Class;" => define_by_lookup,
        "defineClass1"
            "(Ljava/lang/ClassLoader;Ljava/lang/String;[BIILjava/security/ProtectionDomain;Ljava/lang/String;)\
             Ljava/lang/Class;" => define_from_array,
        "defineClass2"
            "(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/nio/ByteBuffer;IILjava/security/ProtectionDomain;\
              Ljava/lang/String;)Ljava/lang/Class;" => define_from_buffer,
    }
}

/// The loader of the application's classes, or the boot loader while the JDK boots.
pub fn system_loader() -> LoaderId {
    Loader::of(SYSTEM_LOADER.get_static().as_deref())
}

/// Whether an internal name may be put to a loader. The linker looks at an array's own syntax.
fn is_plausible(name: &[u8]) -> bool {
    let is_part = |part: &[u8]| !part.is_empty() && !part.contains(&b';') && !part.contains(&b'[');
    let parts = || name.strip_suffix(b"/").unwrap_or(name).split(|&byte| byte == b'/');
    name.len() <= u16::MAX.into() && (name.starts_with(b"[") || parts().all(is_part))
}

fn for_name(
    thread: &Thread,
    name: &Object,
    initialize: bool,
    loader: Option<&Object>,
    caller: Option<ClassId>,
) -> JavaResult<ClassId> {
    if strings::utf16(name).any(|unit| unit == b'/'.into()) {
        return Err(thread.throw(&known::CLASS_NOT_FOUND_EXCEPTION, strings::to_rust(name)));
    }
    let name = strings::to_internal_name(name);
    let found = if is_plausible(&name) { linking::find_class(thread, Loader::of(loader), &name)? } else { None };
    let class = found.ok_or_else(|| thread.throw(&known::CLASS_NOT_FOUND_EXCEPTION, JavaStr::new(&name)))?;
    linking::package_access::check(thread, Loader::of(loader), caller.and_then(protection_domain).as_deref(), class)?;
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class)
}

fn find_loaded_class(thread: &Thread, loader: Option<&Object>, name: Option<&Object>) -> JavaResult<Option<ClassId>> {
    let (loader, Some(name)) = (Loader::of(loader), name.map(strings::to_internal_name)) else { return Ok(None) };
    if let Some(class) = loader.find_loaded(&name) {
        return Ok(Some(class));
    }
    let is_loading = || {
        let caller = thread.find_in_stack(|frame| {
            Some(frame.method).filter(|it| !it.name().as_bytes().starts_with(b"findLoadedClass"))
        });
        caller.is_some_and(|method| method.class.loader.is_boot() && method.name().as_bytes().starts_with(b"loadClass"))
    };
    linking::wake_as_sought(thread, loader, &name, is_loading)
}

fn find_boot_class(thread: &Thread, name: Option<&Object>) -> JavaResult<Option<ClassId>> {
    let name = name.map(strings::to_internal_name).filter(|name| is_plausible(name));
    name.map_or(Ok(None), |name| linking::find_class(thread, vm().boot_loader(), &name))
}

/// A copy, so that no other thread can change the class between its checks and its use.
fn copy_range(thread: &Thread, array: &Object, start: i32, length: i32) -> JavaResult<Vec<u8>> {
    let range = array.bytes().get(start as usize..).and_then(|rest| rest.get(..length as usize));
    range.map(<[u8]>::to_vec).ok_or_else(|| {
        let end = i64::from(start) + i64::from(length);
        let size = array.length();
        let message = format_args!("Array region {start}..{end} out of bounds for length {size}");
        thread.throw(&known::ARRAY_INDEX_EXCEPTION, message)
    })
}

fn define(
    thread: &Thread,
    loader: Option<&Object>,
    name: Option<&Object>,
    bytes: &[u8],
    protection_domain: Option<&Object>,
    source: Option<&Object>,
) -> JavaResult<ClassId> {
    let name = name.map(strings::to_internal_name);
    let source = source.map(strings::to_rust);
    let definition =
        Definition { name: name.as_deref(), source: source.as_deref(), protection_domain, ..Definition::default() };
    linking::define_class(thread, Loader::of(loader), bytes, definition)
}

#[allow(clippy::too_many_arguments, reason = "they are the Java method's")]
pub(crate) fn define_from_array(
    thread: &Thread,
    loader: Option<&Object>,
    name: Option<&Object>,
    array: &Object,
    start: i32,
    length: i32,
    domain: Option<&Object>,
    source: Option<&Object>,
) -> JavaResult<ClassId> {
    define(thread, loader, name, &copy_range(thread, array, start, length)?, domain, source)
}

#[allow(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_from_buffer(
    thread: &Thread,
    loader: Option<&Object>,
    name: Option<&Object>,
    buffer: &Object,
    start: i32,
    length: i32,
    domain: Option<&Object>,
    source: Option<&Object>,
) -> JavaResult<ClassId> {
    let first = (BUFFER_ADDRESS.get(buffer) + i64::from(start)) as *const u8;
    let mut bytes = vec![0; length as usize];
    let copy = bytes.as_mut_ptr();
    // SAFETY: `ClassLoader.defineClass` passes a direct buffer, with its position and what remains after that.
    unsafe { thread.access_mapped(move || first.copy_to_nonoverlapping(copy, length as usize)) }?;
    define(thread, loader, name, &bytes, domain, source)
}

#[allow(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_by_lookup(
    thread: &Thread,
    _loader: Option<&Object>,
    lookup: ClassId,
    name: Option<&Object>,
    array: &Object,
    start: i32,
    length: i32,
    protection_domain: Option<&Object>,
    initialize: bool,
    flags: i32,
    class_data: Option<&Object>,
) -> JavaResult<ClassId> {
    let nest_host = if flags & NESTMATE != 0 { Some(linking::nest_host(thread, lookup)?) } else { None };
    let hidden = Hidden { nest_host, strong: flags & STRONG != 0, privileged: flags & VM_ANNOTATIONS != 0 };
    let name = name.map(strings::to_internal_name);
    let source = lookup.to_string();
    let definition = Definition {
        name: name.as_deref(),
        source: Some(&source),
        protection_domain,
        class_data,
        hidden: (flags & HIDDEN != 0).then_some(hidden),
        ..Definition::default()
    };
    let class = linking::define_class(thread, lookup.loader, &copy_range(thread, array, start, length)?, definition)?;
    if initialize {
        class.initialize(thread)?;
    } else {
        class.link(thread)?;
    }
    Ok(class)
}
