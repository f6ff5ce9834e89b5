//! Native methods that are written in Rust, and the `natives!` macro that lists them.
//!
//! They are found before any library's, and cost no JNI transition: each runs as a running thread.

mod check;
mod conversion;

pub use check::assert_tables_fit_the_jdk;
pub use conversion::{Argument, Native, Outcome, Signature};
use runtime::{MethodId, NativeFn};
use rustc_hash::FxHashMap;

/// Declares a module's `NATIVES`, which its crate's `TABLES` must list.
///
/// Each implementation is a function or closure. It takes `&Thread` if it needs it, then the receiver if there is one,
/// then the parameters; it may leave the last ones out. See [`Argument`] and [`Outcome`] for the types.
///
/// ```text
/// natives! {
///     "java/lang/Object" {
///         "hashCode" "()I" => Object::identity_hash,
///         "notify" "()V" => |thread: &Thread, this: &Object| monitor::notify(thread, this, 1),
///     }
/// }
/// ```
///
/// A class may be followed by the releases that declare the methods: `[17]`, `[17..=21]` or `[21..]`. A range that takes
/// in the newest release is left open, so that the next release is checked against it too.
#[macro_export]
macro_rules! natives {
    ($($class:literal $([$releases:pat])? { $($name:literal $descriptor:literal => $function:expr),* $(,)? })*) => {
        pub(crate) static NATIVES: $crate::table::Table = &[$($crate::table::ClassNatives {
            class: $class,
            is_in_release: |_feature| {
                $(let $releases = _feature else { return false };)?
                true
            },
            methods: &[$($crate::table::NativeMethod {
                name: $name,
                descriptor: $descriptor,
                function: |thread, _, slots| {
                    let function = $function;
                    // SAFETY: the slots are the method's arguments, and a test checks the function against its descriptor.
                    unsafe { $crate::table::Native::call(function, thread, slots) }
                },
                signature: $crate::table::Signature::of(&$function),
            }),*],
        }),*];
    };
}

/// What one use of `natives!` lists.
pub type Table = &'static [ClassNatives];

pub struct ClassNatives {
    pub class: &'static str,
    /// Whether the release of that number declares these methods.
    pub is_in_release: fn(u32) -> bool,
    pub methods: &'static [NativeMethod],
}

pub struct NativeMethod {
    pub name: &'static str,
    pub descriptor: &'static str,
    pub function: NativeFn,
    /// The check compares it with the JDK's declaration.
    pub signature: Signature,
}

/// The methods of many tables, by their class. A class may be in several.
#[derive(Default)]
pub(crate) struct Index {
    by_class: FxHashMap<&'static [u8], Vec<&'static [NativeMethod]>>,
}

impl Index {
    /// Those of other releases come last, but count: a method may have been ported back.
    pub(crate) fn add(&mut self, tables: &[Table], feature: u32) {
        for is_in_release in [true, false] {
            for natives in tables.iter().copied().flatten().filter(|it| (it.is_in_release)(feature) == is_in_release) {
                self.by_class.entry(natives.class.as_bytes()).or_default().push(natives.methods);
            }
        }
    }

    /// `name` is the one that the JDK has given the method.
    pub(crate) fn find(&self, method: MethodId, name: classfile::JavaStr) -> Option<NativeFn> {
        if !method.class.loader.is_boot() {
            return None;
        }
        let mut natives = self.by_class.get(method.class.name().as_bytes())?.iter().copied().flatten();
        let found = natives.find(|native| name == native.name && method.descriptor() == native.descriptor)?;
        Some(found.function)
    }
}
