//! The `intrinsics!` macro that lists intrinsics, and finding a method's row.

use std::sync::LazyLock;

use runtime::MethodId;
use rustc_hash::FxHashMap;

use super::TABLES;
use crate::graph::NodeId;
use crate::parse::Parser;

/// Declares a module's `INTRINSICS`, which [`TABLES`] must list.
///
/// A row names a method of [`Parser`], which is given the [`Call`] and then whatever the row has in brackets.
///
/// ```text
/// intrinsics! {
///     "java/lang/Math" | "java/lang/StrictMath" {
///         "abs" "(I)I" => unary(Abs),
///         "pow" "(DD)D" => power,
///     }
/// }
/// ```
///
/// A class may be followed by the releases that declare the methods: `[17]`, `[17..=21]` or `[21..]`. A range that
/// takes in the newest release is left open, so that the next release is checked against it too.
macro_rules! intrinsics {
    ($($($class:literal)|+ $([$releases:pat])? {
        $($name:literal $descriptor:literal => $function:ident $(($($extra:expr),*))?,)*
    })*) => {
        pub(super) static INTRINSICS: super::table::Table = &[$(super::table::Group {
            classes: &[$($class),+],
            #[cfg(test)]
            is_in_release: |_feature| {
                $(let $releases = _feature else { return false };)?
                true
            },
            rows: &[$(super::table::Row {
                name: $name,
                descriptor: $descriptor,
                expand: |parser, call| parser.$function(call $($(, $extra)*)?),
            }),*],
        }),*];
    };
}
pub(super) use intrinsics;

/// What one use of `intrinsics!` lists.
pub(super) type Table = &'static [Group];

/// Methods that each of `classes` declares.
pub(super) struct Group {
    pub classes: &'static [&'static str],
    #[cfg(test)]
    pub is_in_release: fn(u32) -> bool,
    pub rows: &'static [Row],
}

pub(super) struct Row {
    pub name: &'static str,
    pub descriptor: &'static str,
    /// Gives the result, which is dead for `void`; or `None`, before any effect, to leave the method to be called or
    /// inlined.
    pub expand: fn(&mut Parser, Call) -> Option<NodeId>,
}

/// A call that an intrinsic may replace.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub method: MethodId,
    /// A receiver is first, and has been checked not to be null.
    pub arguments: &'a [NodeId],
}

impl Call<'_> {
    pub fn unpack<const COUNT: usize>(self) -> [NodeId; COUNT] {
        self.arguments.try_into().expect("the row's descriptor has so many parameters")
    }
}

/// A class, a name and a descriptor.
type Key<'a> = [&'a [u8]; 3];

static INDEX: LazyLock<FxHashMap<Key, &Row>> = LazyLock::new(|| {
    let mut index = FxHashMap::default();
    for group in TABLES.iter().copied().flatten() {
        for class in group.classes {
            for row in group.rows {
                index.insert([class, row.name, row.descriptor].map(str::as_bytes), row);
            }
        }
    }
    index
});

pub(super) fn find(method: MethodId) -> Option<&'static Row> {
    if !method.class.loader.is_boot() {
        return None;
    }
    let index: &FxHashMap<Key, &Row> = &INDEX;
    index.get(&[method.class.name().as_bytes(), method.name().as_bytes(), method.descriptor().as_bytes()]).copied()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use classfile::ClassFile;
    use natives::{Image, Jdk};

    use super::TABLES;

    /// A row that fits nothing would go unnoticed, since its method would still run, only more slowly.
    #[test]
    fn each_entry_fits_one_method_of_the_jdk() {
        let jdk = Jdk::find().unwrap();
        let image = Image::open(&jdk).unwrap();
        let mut seen = HashSet::new();
        for group in TABLES.iter().copied().flatten() {
            if !(group.is_in_release)(jdk.feature()) {
                continue;
            }
            for name in group.classes {
                let bytes = image.read("java.base", format!("{name}.class").as_bytes()).expect(name);
                let class = ClassFile::parse(&bytes).unwrap();
                for row in group.rows {
                    let label = format!("{name}.{}{}", row.name, row.descriptor);
                    let is_declared = class.methods().any(|method| {
                        method.name().unwrap() == row.name && method.descriptor().unwrap() == row.descriptor
                    });
                    assert!(is_declared, "{label} is not declared");
                    assert!(seen.insert(label.clone()), "{label} is listed twice");
                }
            }
        }
    }
}
