//! Linking a native method: to its entry in a table if the VM implements it, and otherwise to a library, through JNI.

use std::ffi::c_void;
use std::sync::atomic::Ordering;

use runtime::release::Release;
use runtime::{BootClass, JavaResult, MethodId, NativeFn, Natives, Object, SimpleDowncall, Thread, known};

use crate::installation::{Installation, Jdk, JdkError, Launch};
use crate::state::{JdkNatives, Monitoring, State};
use crate::table::{Index, Table};
use crate::{foreign, invoke, jni, lang, reflection, signals, stack, startup, threads, unsafe_access};

/// Every `natives!` table of this crate.
pub static TABLES: &[Table] = &[
    foreign::NATIVES,
    invoke::NATIVES,
    lang::checksums::NATIVES,
    lang::internals::NATIVES,
    lang::math::NATIVES,
    lang::object::NATIVES,
    lang::references::NATIVES,
    lang::system::NATIVES,
    reflection::arrays::NATIVES,
    reflection::assertions::NATIVES,
    reflection::calls::NATIVES,
    reflection::class::NATIVES,
    reflection::constant_pool::NATIVES,
    reflection::loading::NATIVES,
    reflection::members::NATIVES,
    reflection::modules::NATIVES,
    reflection::nesting::NATIVES,
    signals::NATIVES,
    stack::access_control::NATIVES,
    stack::callers::NATIVES,
    stack::frame_info::NATIVES,
    stack::traces::NATIVES,
    stack::walker::NATIVES,
    startup::properties::NATIVES,
    threads::lifecycle::NATIVES,
    threads::shutdown::NATIVES,
    threads::virtual_threads::NATIVES,
    threads::waiting::NATIVES,
    unsafe_access::memory::NATIVES,
    unsafe_access::objects::NATIVES,
    unsafe_access::scopes::NATIVES,
];

impl JdkNatives {
    /// Opens the JDK's image and its core library.
    pub fn new(jdk: Jdk, launch: &Launch, monitoring: Box<dyn Monitoring>) -> Result<JdkNatives, JdkError> {
        let installation = Installation::open(jdk, launch)?;
        let mut index = Index::default();
        index.add(TABLES, installation.jdk.feature());
        index.add(monitoring.tables(), installation.jdk.feature());
        Ok(JdkNatives { installation, index, monitoring, state: State::new() })
    }
}

impl Natives for JdkNatives {
    fn release(&self) -> Release {
        self.installation.jdk.release()
    }

    fn previews_are_enabled(&self) -> bool {
        self.installation.launch.enable_preview
    }

    fn read_boot_class(&self, name: &[u8], module: Option<&str>) -> Option<BootClass> {
        match module {
            Some(module) => self.installation.boot_path.read_from_module(self.installation.image(), name, module),
            None => self.installation.boot_path.read_appended(name),
        }
    }

    fn link(&self, _: &Thread, method: MethodId) -> JavaResult<NativeFn> {
        // It takes any descriptor, so no table can list it.
        if known::METHOD_HANDLE.is(method.class) && method.name() == "linkToNative" {
            return Ok(foreign::link_to_native);
        }
        let in_tables = jni::unprefixed_names(&method).into_iter().find_map(|name| self.index.find(method, name));
        let Some(function) = in_tables else { return Ok(jni::call_library_method) };
        if let Some(pure) = lang::math::pure_function(method) {
            method.library_function.store(pure, Ordering::Release);
        }
        Ok(function)
    }

    fn simple_downcall(&self, entry_point: &Object) -> Option<SimpleDowncall> {
        foreign::simple_downcall(entry_point)
    }

    fn jni_functions(&self) -> *const c_void {
        jni::functions()
    }
}

#[cfg(test)]
mod tests {
    use super::TABLES;
    use crate::table::assert_tables_fit_the_jdk;

    #[test]
    fn each_entry_fits_one_native_method_of_the_jdk() {
        assert_tables_fit_the_jdk(TABLES);
    }
}
