//! Listing and changing modules, and adding to where the built-in loaders search.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use classfile::JavaStr;
use natives::jni::Handle;
use natives::state::installation;
use runtime::{ClassId, JavaValue, KnownMethod, Loader, Reference, Rooted, Thread};
use runtime::{execution, known, linking, method_area, strings};
use rustc_hash::FxHashSet;

use crate::entry::{Out, give_objects, handle, with_thread_if_live};
use crate::error::{Error, Result, require};

known! {
    MODULES = "jdk/internal/module/Modules" {
        method ADD_READS = "addReads" "(Ljava/lang/Module;Ljava/lang/Module;)V";
        method ADD_EXPORTS = "addExports" "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V";
        method ADD_OPENS = "addOpens" "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V";
        method ADD_USES = "addUses" "(Ljava/lang/Module;Ljava/lang/Class;)V";
        method ADD_PROVIDES = "addProvides" "(Ljava/lang/Module;Ljava/lang/Class;Ljava/lang/Class;)V";
    }
}

fn module(object: Reference) -> Result<JavaValue> {
    let object = object.ok_or(Error::NullPointer)?;
    require(known::MODULE.has_instance(&object), Error::InvalidModule).map(|()| object.into())
}

fn change(thread: &Thread, method: &KnownMethod, arguments: &[JavaValue]) -> Result {
    let is_refused = || thread.catch(&known::ILLEGAL_ARGUMENT_EXCEPTION).is_some();
    method
        .call(thread, arguments)
        .map(drop)
        .map_err(|_| if is_refused() { Error::IllegalArgument } else { Error::Internal })
}

fn share(thread: &Thread, method: &KnownMethod, from: Reference, package: &CStr, to: Reference) -> Result {
    let package = strings::from_java_str(thread, JavaStr::new(package.to_bytes()))?;
    change(thread, method, &[module(from)?, package.into(), module(to)?])
}

/// Those of each loader that has a class, and of its parents.
fn all_modules() -> FxHashSet<Rooted> {
    let mut loaders = FxHashSet::from_iter([natives::system_loader()]);
    loaders.extend(method_area::all_classes().iter().map(|class| class.loader));
    for object in Vec::from_iter(loaders.iter().filter_map(|loader| loader.object())) {
        let parents = std::iter::successors(Some(object), |child| known::LOADER_PARENT.get(child));
        loaders.extend(parents.map(|parent| Loader::of(Some(&parent))));
    }
    loaders.iter().flat_map(|loader| loader.modules()).filter_map(|module| module.object()).collect()
}

/// Has a property list one more path, before the JDK reads it.
fn append_to_property(name: &str, path: &OsStr) {
    let present = natives::vm_property(name.as_ref()).filter(|present| !present.is_empty());
    let parts: Vec<&OsStr> = present.as_deref().into_iter().chain([path]).collect();
    natives::set_vm_property(name.as_ref(), &parts.join(OsStr::new(":")));
}

fn append_to_system_loader(thread: &Thread, jar: &OsStr) -> Result {
    require(natives::is_jar(jar.as_ref()), Error::IllegalArgument)?;
    let loader = natives::system_loader().object().ok_or(Error::WrongPhase)?;
    let append =
        linking::lookup_method(loader.class(), b"appendToClassPathForInstrumentation", b"(Ljava/lang/String;)V");
    let append = append.filter(|method| !method.is_static()).ok_or(Error::ClassLoaderUnsupported)?;
    let path = natives::jni::platform_text::platform_string(thread, jar)?;
    execution::call(thread, append, &[loader.into(), path.into()]).or(Err(Error::Internal)).map(drop)
}

in_vm! {
    fn get_all_modules(_, thread, count: Out<i32>, list: Out<*mut Handle>) {
        give_objects(thread, count, list, all_modules())
    }

    fn get_named_module(_, thread, loader: Reference, package: &CStr, result: Out<Handle>) {
        require(loader.as_ref().is_none_or(|it| known::CLASS_LOADER.has_instance(it)), Error::IllegalArgument)?;
        let module = Loader::of(loader.as_deref()).find_package(package.to_bytes()).map(|package| package.module());
        result.set(handle(thread, module.filter(|module| module.name().is_some()).and_then(|module| module.object())))
    }

    fn add_module_reads(_, thread, from: Reference, to: Reference) {
        change(thread, &ADD_READS, &[module(from)?, module(to)?])
    }

    fn add_module_exports(_, thread, from: Reference, package: &CStr, to: Reference) {
        share(thread, &ADD_EXPORTS, from, package, to)
    }

    fn add_module_opens(_, thread, from: Reference, package: &CStr, to: Reference) {
        share(thread, &ADD_OPENS, from, package, to)
    }

    fn add_module_uses(_, thread, user: Reference, service: ClassId) {
        change(thread, &ADD_USES, &[module(user)?, service.mirror().into()])
    }

    fn add_module_provides(_, thread, provider: Reference, service: ClassId, class: ClassId) {
        change(thread, &ADD_PROVIDES, &[module(provider)?, service.mirror().into(), class.mirror().into()])
    }

    fn is_modifiable_module(_, _, object: Reference, result: Out<bool>) {
        module(object)?;
        result.set(true)
    }
}

anywhere! {
    fn add_to_bootstrap_class_loader_search(_, path: &CStr) {
        let path = OsStr::from_bytes(path.to_bytes());
        with_thread_if_live(|thread| {
            match thread {
                Some(_) => require(natives::is_jar(path.as_ref()), Error::IllegalArgument)?,
                None => append_to_property("jdk.boot.class.path.append", path),
            }
            installation().append_to_boot_path(path.as_ref());
            Ok(())
        })
    }

    fn add_to_system_class_loader_search(_, path: &CStr) {
        let path = OsStr::from_bytes(path.to_bytes());
        with_thread_if_live(|thread| match thread {
            Some(thread) => append_to_system_loader(thread, path),
            None => {
                append_to_property("java.class.path", path);
                Ok(())
            }
        })
    }
}
