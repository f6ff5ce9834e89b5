//! Going on from a [saved](super::saving) boot: putting right all that belongs to this run.
//!
//! Each step makes up for a row of [`purity`](super::purity)'s tables.

use runtime::os::clocks;
use runtime::{JavaResult, JavaValue, MethodId, Object, Reference, Slot, Thread, execution, known, strings, threads};

use crate::state::{Groups, state};
use crate::{host, signals};

known! {
    pub(super) SYSTEM = "java/lang/System" {
        field SYSTEM_PROPERTIES: Reference = "props";
        method CREATE_PROPERTIES = "createProperties" "(Ljava/util/Map;)Ljava/util/Properties;";
    }
    pub(super) VM = "jdk/internal/misc/VM" {
        field SAVED_PROPERTIES: Reference = "savedProps";
        field INIT_LEVEL: i32 = "initLevel";
        method SAVE_PROPERTIES = "saveProperties" "(Ljava/util/Map;)V";
    }
    SYSTEM_PROPS = "jdk/internal/util/SystemProps" {
        method INIT_PROPERTIES = "initProperties" "()Ljava/util/Map;";
    }
    VERSION_PROPS = "java/lang/VersionProps" {
        method ADD_VERSION = "init" "(Ljava/util/Map;)V";
    }
    MAP = "java/util/Map" {
        method GET = "get" "(Ljava/lang/Object;)Ljava/lang/Object;";
        method REMOVE = "remove" "(Ljava/lang/Object;)Ljava/lang/Object;";
    }
    CLASS_LOADERS = "jdk/internal/loader/ClassLoaders" {
        method APP_LOADER = "appClassLoader" "()Ljava/lang/ClassLoader;";
    }
    BUILTIN_LOADER = "jdk/internal/loader/BuiltinClassLoader" {
        field CLASS_PATH: Reference = "ucp";
    }
    URL_CLASS_PATH = "jdk/internal/loader/URLClassPath" {}
    FILE_DESCRIPTOR = "java/io/FileDescriptor" {
        field IN: Reference = "in";
        field OUT: Reference = "out";
        field ERR: Reference = "err";
        field APPENDS: bool = "append";
        method GET_APPEND = "getAppend" "(I)Z";
    }
    IMMUTABLE_COLLECTIONS = "java/util/ImmutableCollections" {
        field SALT: i64 = "SALT32L";
        field IS_REVERSED: bool = "REVERSE";
    }
    CONCURRENT_MAP = "java/util/concurrent/ConcurrentHashMap" {
        field PROCESSOR_COUNT: i32 = "NCPU";
    }
}

/// The natives' part of a saved VM.
pub(super) struct SavedBoot {
    pub(super) groups: Groups,
    pub(super) main_thread: &'static Object,
    /// The boot has called `start` on these.
    pub(super) held_threads: Vec<&'static Object>,
    /// The bits of each static method, and of its arguments.
    pub(super) repeated_calls: Vec<(u32, Vec<u64>)>,
    pub(super) properties: Vec<Property>,
}

/// A property that the boot was given.
pub(super) struct Property {
    pub(super) name: &'static Object,
    pub(super) value: &'static Object,
    pub(super) is_placeholder: bool,
    /// The JDK hides some from programs.
    pub(super) is_removed: bool,
}

/// Leaves the JDK as [`build_module_graph`](super::boot::build_module_graph) would. It says false if this run has other
/// properties than the boot was saved for.
pub(super) fn resume(thread: &Thread, boot: &SavedBoot) -> JavaResult<bool> {
    state().groups.get_or_init(|| boot.groups);
    thread.bind(boot.main_thread);
    signals::start();
    for (method, arguments) in &boot.repeated_calls {
        // SAFETY: it is a method of the boot loader's, which has been called with these numbers before.
        unsafe {
            let method = MethodId::from_bits(*method).expect("it has been called");
            execution::call_unchecked(thread, method, arguments.iter().copied().map(Slot::from_bits))?;
        }
    }
    if !renew_properties(thread, &boot.properties)? {
        return Ok(false);
    }
    for (number, stream) in (0..).zip([&IN, &OUT, &ERR]) {
        let appends: bool = GET_APPEND.call(thread, &[JavaValue::from(number)])?.get();
        APPENDS.set(&*thread.non_null(stream.get_static())?, appends);
    }
    PROCESSOR_COUNT.set_static(host::processor_count());
    reshuffle_sets();
    for held in &boot.held_threads {
        threads::start(thread, held)?;
    }
    Ok(true)
}

pub(super) fn look_up(thread: &Thread, map: &Object, name: &Object) -> JavaResult<Reference> {
    Ok(GET.call(thread, &[map.into(), name.into()])?.get())
}

/// Has the JDK work the properties out again, as the first phase of its boot does.
fn renew_properties(thread: &Thread, saved: &[Property]) -> JavaResult<bool> {
    let all = INIT_PROPERTIES.call(thread, &[])?;
    ADD_VERSION.call(thread, std::slice::from_ref(&all))?;
    let map = thread.non_null(all.object())?;
    for property in saved {
        match look_up(thread, map, property.name)? {
            Some(value) if property.is_placeholder => strings::overwrite(property.value, &value),
            Some(value) if strings::utf16(&value).eq(strings::utf16(property.value)) => {}
            _ => return Ok(false),
        }
    }
    // It refuses at any other level.
    let level = INIT_LEVEL.get_static();
    INIT_LEVEL.set_static(0);
    SAVED_PROPERTIES.set_static(Reference::None);
    SAVE_PROPERTIES.call(thread, &[map.into()])?;
    INIT_LEVEL.set_static(level);

    let public = CREATE_PROPERTIES.call(thread, &[map.into()])?;
    for removed in saved.iter().filter(|property| property.is_removed) {
        REMOVE.call(thread, &[public.clone(), removed.name.into()])?;
    }
    SYSTEM_PROPERTIES.set_static(public.object());

    let get = |name| look_up(thread, map, &*strings::new(thread, name)?);
    let class_path = get("java.class.path")?;
    let is_empty = class_path.as_ref().is_none_or(|path| strings::utf16(path).len() == 0);
    // An empty one is the working folder, unless a module is run.
    let class_path = if is_empty && get("jdk.module.main")?.is_some() { None } else { class_path };
    let entries = URL_CLASS_PATH.construct(thread, "(Ljava/lang/String;Z)V", &[class_path.into(), false.into()])?;
    set_class_path(thread, Some(&entries))?;
    Ok(true)
}

/// That of the application's class loader.
pub(super) fn set_class_path(thread: &Thread, entries: Option<&Object>) -> JavaResult<()> {
    CLASS_PATH.set(thread.non_null(APP_LOADER.call(thread, &[])?.object())?, entries);
    Ok(())
}

/// `Set.of` and `Map.of` iterate in another order in each run. No table depends on it. This is the JDK's own formula.
fn reshuffle_sets() {
    const SLICE_OF_PI: i64 = 0x243F_6A88_85A3_08D3;
    let salt = SLICE_OF_PI.wrapping_mul(clocks::nano_time()) >> 16 & 0xFFFF_FFFF;
    SALT.set_static(salt);
    IS_REVERSED.set_static(salt & 1 == 0);
}
