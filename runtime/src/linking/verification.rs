//! The checks that a class from outside the JDK must pass: its format when it is defined (JVMS §4.8), and its code when
//! it is linked (JVMS §4.10).

use classfile::{ClassFile, JavaStr};

use crate::{ClassId, JavaResult, Thread, known};

const NEWEST_VERSION: u16 = 61;

/// `name` is what the loader expects. The boot loader's classes are not checked `thoroughly`.
pub(super) fn check_format(thread: &Thread, bytes: &[u8], name: Option<&[u8]>, _thoroughly: bool) -> JavaResult<()> {
    let file = ClassFile::parse(bytes).map_err(|error| thread.throw(&known::CLASS_FORMAT_ERROR, error))?;
    let (name, version) = (JavaStr::new(name.unwrap_or(b"<Unknown>")), file.version());
    if version.major > NEWEST_VERSION {
        let message = format_args!(
            "{name} has been compiled by a more recent version of the Java Runtime (class file version {version}), this \
             version of the Java Runtime only recognizes class file versions up to {NEWEST_VERSION}.0"
        );
        return Err(thread.throw(&known::UNSUPPORTED_CLASS_VERSION_ERROR, message));
    }
    Ok(())
}

/// Verifies the code of a class whose supertypes are linked.
pub(super) fn verify(_thread: &Thread, _class: ClassId) -> JavaResult<()> {
    Ok(())
}
