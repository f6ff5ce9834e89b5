//! The checks that a class from outside the JDK must pass: its format when it is defined (JVMS §4.8), and its code when
//! it is linked (JVMS §4.10). The `classfile` crate judges; this module loads classes for it, and throws.

use classfile::verify::{self, CodeError, Hierarchy, Mismatch, VerifyError};
use classfile::{ClassFile, ClassFlags, ErrorKind, FieldFlags, JavaStr, JavaString, MethodFlags, NameAndType, Version};

use super::load_class_for;
use super::transcript::{self, Recorder};
use crate::experience::{self, KnownFile};
use crate::{ClassId, JavaResult, Thread, Thrown, known, vm};

const OLDEST_VERSION: u16 = 45;
/// From Java 12 on, a minor version can only mark the use of preview features.
const FIRST_WITH_PREVIEW: u16 = 56;
const PREVIEW: u16 = 0xFFFF;

/// `name` is what the loader expects. What the JDK generates for the boot loader is not checked `thoroughly`.
pub(super) fn check_format<'a>(
    thread: &Thread,
    bytes: &'a [u8],
    name: Option<&[u8]>,
    thoroughly: bool,
) -> JavaResult<(ClassFile<'a>, Option<KnownFile>)> {
    let name = JavaStr::new(name.unwrap_or(b"<Unknown>"));
    // The version comes first, since a newer format may not even parse.
    if let [0xCA, 0xFE, 0xBA, 0xBE, a, b, c, d, ..] = *bytes
        && let Some(objection) =
            objection_to(Version { minor: u16::from_be_bytes([a, b]), major: u16::from_be_bytes([c, d]) }, name)
    {
        return Err(thread.throw(&known::UNSUPPORTED_CLASS_VERSION_ERROR, objection));
    }
    let checked = ClassFile::parse(bytes).and_then(|file| {
        // A module descriptor is refused for being one, however it is formed.
        let is_module = file.flags().contains(ClassFlags::MODULE) && file.version().major >= 53;
        if !thoroughly || is_module {
            return Ok((file, None));
        }
        let known = experience::check_once(bytes, || file.check_format())?;
        Ok((file, known))
    });
    checked.map_err(|error| throw_malformed(thread, &error, name))
}

fn objection_to(version: Version, name: JavaStr) -> Option<String> {
    let Version { major, minor } = version;
    let newest = vm().release.class_file_version();
    let subject = format_args!("{name} (class file version {version})");
    Some(match (major, minor) {
        (..OLDEST_VERSION, _) => format!("{subject} was compiled with an invalid major version"),
        _ if major > newest => format!(
            "{name} has been compiled by a more recent version of the Java Runtime (class file version {version}), this \
             version of the Java Runtime only recognizes class file versions up to {newest}.0"
        ),
        (..FIRST_WITH_PREVIEW, _) | (_, 0) => return None,
        (_, PREVIEW) if major == newest && vm().natives.previews_are_enabled() => return None,
        (_, PREVIEW) if major == newest => {
            format!("Preview features are not enabled for {subject}. Try running with '--enable-preview'")
        }
        (_, PREVIEW) => format!(
            "{subject} was compiled with preview features that are unsupported. This version of the Java Runtime only \
             recognizes preview features for class file version {newest}.{PREVIEW}"
        ),
        _ => format!("{subject} was compiled with an invalid non-zero minor version"),
    })
}

fn throw_malformed(thread: &Thread, error: &classfile::Error, name: JavaStr) -> Thrown {
    let message = match error.kind() {
        ErrorKind::Illegal => error.message(),
        ErrorKind::Truncated(_) => "Truncated class file".to_owned(),
        ErrorKind::Magic(found) => format!("Incompatible magic value {found} in class file {name}"),
        ErrorKind::ConstantTag(found) => format!("Unknown constant tag {found} in class file {name}"),
        ErrorKind::ExtraBytes => format!("Extra bytes at the end of class file {name}"),
        _ => format!("Malformed class file {name}: {error}"),
    };
    thread.throw(&known::CLASS_FORMAT_ERROR, message)
}

/// Verifies the code of a class whose supertypes are linked.
pub(super) fn verify(thread: &Thread, class: ClassId, file: &ClassFile, known: Option<KnownFile>) -> JavaResult<()> {
    // The accessors that reflection generates break the rules on purpose.
    if class.ancestry().any(|ancestor| known::MAGIC_ACCESSOR.is(ancestor)) {
        return Ok(());
    }

    let mut hierarchy = LoadedClasses { thread, verified: class };
    let verdict = match known {
        None => verify::verify(file, &mut hierarchy),
        Some(known) => {
            if let Some(earlier) = known.transcript()
                && transcript::agrees(&mut hierarchy, &earlier)?
            {
                return Ok(());
            }
            let mut recorder = Recorder::new(hierarchy);
            verify::verify(file, &mut recorder).map(|()| known.keep_transcript(recorder.into_transcript()))
        }
    };
    verdict.map_err(|error| match error {
        VerifyError::Format(error) => throw_malformed(thread, &error, class.name()),
        VerifyError::Code(error) => thread.throw(&known::VERIFY_ERROR, details(&error)),
        VerifyError::Hierarchy(thrown) => thrown,
    })
}

/// The message of a `VerifyError`, laid out as HotSpot's is.
fn details(error: &CodeError) -> String {
    let CodeError { class, method, offset, opcode, reason, mismatch, .. } = error;
    let opcode = opcode.map_or("<illegal>", |opcode| opcode.mnemonic());
    let mut message = format!("{reason}\nException Details:\n  Location:\n    {class}.{method} @{offset}: {opcode}\n");
    if let Some(Mismatch { expected, found }) = mismatch {
        message += &format!("  Reason:\n    Expected {expected}, found {found}\n");
    }
    message
}

/// The classes that the loader of the `verified` one sees. That loader keeps alive all that it has asked for.
struct LoadedClasses<'t> {
    thread: &'t Thread,
    verified: ClassId,
}

impl Hierarchy for LoadedClasses<'_> {
    type Class = ClassId;
    type Error = Thrown;

    fn load(&mut self, name: JavaStr) -> JavaResult<ClassId> {
        load_class_for(self.thread, self.verified, name.as_bytes())
    }

    fn name(&self, class: &ClassId) -> JavaString {
        class.name().into()
    }

    fn superclass(&self, class: &ClassId) -> Option<ClassId> {
        class.superclass
    }

    fn is_interface(&self, class: &ClassId) -> bool {
        class.is_interface()
    }

    fn is_protected(&self, class: &ClassId, member: NameAndType) -> Option<bool> {
        let (name, descriptor) = (member.name.as_bytes(), member.descriptor.as_bytes());
        if descriptor.starts_with(b"(") {
            class.declared_method(name, descriptor).map(|method| method.flags.contains(MethodFlags::PROTECTED))
        } else {
            class.declared_field(name, descriptor).map(|field| field.flags.contains(FieldFlags::PROTECTED))
        }
    }

    fn shares_loader(&self, class: &ClassId) -> bool {
        class.loader == self.verified.loader
    }

    fn is_verifying_hidden_class(&self) -> bool {
        self.verified.is_hidden()
    }
}
