//! Finding the native methods that the VM implements itself.

use runtime::{MethodId, NativeFn, known};
use rustc_hash::FxHashMap;

use crate::table::{ClassNatives, NativeMethod};

/// Every module's `natives!` table. A class may be in several.
static TABLES: &[&[ClassNatives]] = &[
    crate::assertions::NATIVES,
    crate::checksums::NATIVES,
    crate::foreign::NATIVES,
    crate::invoke::NATIVES,
    crate::lang::internals::NATIVES,
    crate::lang::math::NATIVES,
    crate::lang::object::NATIVES,
    crate::lang::system::NATIVES,
    crate::lang::thread::NATIVES,
    crate::launcher::NATIVES,
    crate::modules::NATIVES,
    crate::management::NATIVES,
    crate::management::memory::NATIVES,
    crate::management::notifications::NATIVES,
    crate::management::threads::NATIVES,
    crate::properties::NATIVES,
    crate::reflection::arrays::NATIVES,
    crate::reflection::class::NATIVES,
    crate::reflection::constant_pool::NATIVES,
    crate::reflection::loading::NATIVES,
    crate::reflection::members::NATIVES,
    crate::reflection::nesting::NATIVES,
    crate::releases::classes::NATIVES,
    crate::releases::features::NATIVES,
    crate::releases::stacks::NATIVES,
    crate::releases::threads::NATIVES,
    crate::signals::NATIVES,
    crate::stack::callers::NATIVES,
    crate::stack::traces::NATIVES,
    crate::stack::walker::NATIVES,
    crate::unsafe_access::memory::NATIVES,
    crate::unsafe_access::objects::NATIVES,
];

fn classes() -> impl Iterator<Item = &'static ClassNatives> {
    TABLES.iter().copied().flatten()
}

pub(crate) struct Linker {
    by_class: FxHashMap<&'static [u8], Vec<&'static [NativeMethod]>>,
}

impl Linker {
    pub(crate) fn new() -> Linker {
        let mut by_class = FxHashMap::<_, Vec<_>>::default();
        classes().for_each(|natives| by_class.entry(natives.class.as_bytes()).or_default().push(natives.methods));
        Linker { by_class }
    }

    pub(crate) fn find(&self, method: MethodId) -> Option<NativeFn> {
        if known::METHOD_HANDLE.is(method.class) && method.name() == "linkToNative" {
            return Some(crate::foreign::link_to_native);
        }
        let tables = self.by_class.get(method.class.name().as_bytes()).filter(|_| method.class.loader.is_boot())?;
        let matches = |native: &&NativeMethod| method.name() == native.name && method.descriptor() == native.descriptor;
        tables.iter().copied().flatten().find(matches).map(|native| native.function)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use classfile::{ClassFile, MethodDescriptor, MethodFlags};
    use runtime::Kind;

    use super::*;
    use crate::{Image, Jdk};

    #[test]
    fn each_entry_fits_one_native_method_of_the_jdk() {
        let jdk = Jdk::find().unwrap();
        let image = Image::open(&jdk).unwrap();
        let mut seen = HashSet::new();
        for natives in classes().filter(|it| it.releases.is_empty() || it.releases.contains(&jdk.feature())) {
            let bytes = image.read_class(natives.class.as_bytes()).expect(natives.class);
            let class = ClassFile::parse(&bytes).unwrap();
            for native in natives.methods {
                let label = format!("{}.{}{}", natives.class, native.name, native.descriptor);
                assert!(seen.insert(label.clone()), "{label} is listed twice");
                let declared = class
                    .methods()
                    .find(|m| m.name().unwrap() == native.name && m.descriptor().unwrap() == native.descriptor);
                let flags = declared.expect(&label).flags();
                let is_replaced = known::REPLACED_METHODS.contains(&(natives.class, native.name));
                // It is written in Java from 17.0.9 on.
                let was_native = label == "java/lang/Thread.isAlive()Z";
                assert!(flags.contains(MethodFlags::NATIVE) || is_replaced || was_native, "{label}");

                let descriptor = MethodDescriptor::parse(native.descriptor.as_bytes()).unwrap();
                let receiver = (!flags.contains(MethodFlags::STATIC)).then_some(Kind::Reference);
                let kinds: Vec<Kind> = receiver.into_iter().chain(descriptor.parameters().map(Kind::from)).collect();
                let (parameters, result) = (native.signature)();
                assert!(kinds.starts_with(&parameters), "{label} takes {parameters:?}");
                let declared_result = descriptor.result().map_or(Kind::Void, Kind::from);
                assert!(result.is_none_or(|result| result == declared_result), "{label} returns {result:?}");
            }
        }
    }
}
