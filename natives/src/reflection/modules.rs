//! Telling the VM of the module graph, which Java code has resolved, and listing the boot loader's packages.

use classfile::JavaStr;
use runtime::method_area::{Audience, ModuleDefinition, PackageId, dotted, java_base};
use runtime::{
    JavaResult, Loader, LoaderId, Module, ModuleId, Object, Reference, Rooted, Thread, heap, known, strings, vm,
};

use super::illegal_argument;
use crate::state::{installation, state};

natives! {
    "java/lang/Module" {
        "defineModule0" "(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V" => define,
        "addReads0" "(Ljava/lang/Module;Ljava/lang/Module;)V" => add_reads,
        "addExports0" "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V" =>
            |thread: &Thread, from, package, to| {
                add_export(thread, from, package, Audience::Module(record(thread, to)?))
            },
        "addExportsToAll0" "(Ljava/lang/Module;Ljava/lang/String;)V" =>
            |thread: &Thread, from, package| add_export(thread, from, package, Audience::Everyone),
        "addExportsToAllUnnamed0" "(Ljava/lang/Module;Ljava/lang/String;)V" =>
            |thread: &Thread, from, package| add_export(thread, from, package, Audience::AllUnnamed),
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0" "(Ljava/lang/Module;)V" =>
            |thread: &Thread, module| vm().boot_loader().unnamed_module().bind(thread, module),
        "getSystemPackageNames" "()[Ljava/lang/String;" => boot_packages,
        "getSystemPackageLocation" "(Ljava/lang/String;)Ljava/lang/String;" => boot_package_location,
    }
}

fn record(thread: &Thread, module: &Object) -> JavaResult<ModuleId> {
    Module::of(module).ok_or_else(|| illegal_argument(thread, "the module has not been defined"))
}

fn define(
    thread: &Thread,
    module: &Object,
    open: bool,
    version: Option<&Object>,
    location: Option<&Object>,
    packages: Option<&Object>,
) -> JavaResult<()> {
    let name = thread.non_null(known::MODULE_NAME.get(module))?;
    let name = strings::to_rust(&name);
    let loader = Loader::of(known::MODULE_LOADER.get(module).as_deref());
    let packages = packages.into_iter().flat_map(Object::elements::<Reference>).flatten();
    let packages: Vec<Vec<u8>> = packages.map(|package| strings::to_internal_name(&package)).collect();
    let is_reserved = |package: &&Vec<u8>| *package == b"java" || package.starts_with(b"java/");
    if !loader.is_privileged()
        && let Some(object) = loader.object()
        && let Some(package) = packages.iter().find(is_reserved)
    {
        let class = object.class();
        let package = dotted(package);
        let message =
            format_args!("Class loader (instance of): {class} tried to define prohibited package name: {package}");
        return Err(illegal_argument(thread, message));
    }
    let guard = thread.lock(&state().defining_module);
    if let Some(clash) = find_clash(loader, &name, &packages) {
        drop(guard);
        return Err(thread.throw(&known::ILLEGAL_STATE_EXCEPTION, clash));
    }
    let [version, location] = [version, location].map(|text| text.map(strings::to_rust));
    Module::define(thread, module, ModuleDefinition { open, version, location }, packages).map(drop)
}

/// Why `loader` cannot have one more module of that name and those packages.
fn find_clash(loader: LoaderId, name: &str, packages: &[Vec<u8>]) -> Option<String> {
    // Only the boot layer, whose names are distinct, has modules in the boot loader. It starts with `java.base`, whose
    // packages are in use by then.
    if loader.is_boot() && java_base().object().is_none() {
        return None;
    }
    if !loader.is_boot() && loader.packages().iter().any(|package| package.module().name() == Some(name)) {
        return Some(format!("Module {name} is already defined"));
    }
    let taken = packages.iter().find_map(|package| loader.find_package(package))?;
    let owner = taken.module().name().map_or("the unnamed module".into(), |other| format!("another module, {other},"));
    Some(format!("Package {taken} for module {name} is already in {owner} defined to the class loader"))
}

/// Null stands for every unnamed module.
fn add_reads(thread: &Thread, from: &Object, to: Option<&Object>) -> JavaResult<()> {
    let to = to.map(|to| record(thread, to)).transpose()?;
    record(thread, from).map(|from| from.add_reads(to.map_or(Audience::AllUnnamed, Audience::Module)))
}

fn add_export(thread: &Thread, from: &Object, package: &Object, audience: Audience) -> JavaResult<()> {
    let from = record(thread, from)?;
    let name = strings::to_internal_name(package);
    match from.loader.find_package(&name).filter(|package| package.module() == from) {
        Some(package) => package.add_export(audience),
        None if from.name().is_none() => {}
        None => return Err(illegal_argument(thread, format_args!("Package {} not found in {from}", dotted(&name)))),
    }
    Ok(())
}

/// Those that have a location. The JDK makes no `Package` of any other, such as a proxy's.
fn boot_packages(thread: &Thread) -> JavaResult<Rooted> {
    let mut packages = vm().boot_loader().packages();
    packages.retain(|&package| location_of(package).is_some());
    let name = |package: PackageId| strings::from_java_str(thread, JavaStr::new(package.name()));
    heap::collect_array(thread, known::STRING.get(thread)?, packages, name)
}

fn boot_package_location(thread: &Thread, name: &Object) -> JavaResult<Reference> {
    let location = vm().boot_loader().find_package(&strings::to_internal_name(name)).and_then(location_of);
    location.map(|location| strings::new(thread, &location)).transpose()
}

/// Where the classes of a boot package come from, once one has been defined.
fn location_of(package: PackageId) -> Option<String> {
    if !package.has_classes() {
        return None;
    }
    match package.module().definition() {
        Some(module) => module.location.clone(),
        None => installation().boot_path.location_of(package.name()),
    }
}
