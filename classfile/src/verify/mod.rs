//! The bytecode verifier (JVMS §4.9, §4.10), which accepts and refuses what HotSpot does.
//!
//! Classes of version 50 and later are checked against their `StackMapTable`. Older ones have
//! their types inferred, `jsr` and `ret` included, and so does a class of version 50 that fails the
//! check. Other classes come in through a [`Hierarchy`], which is asked only for those that HotSpot
//! would load; [`ClassPath`] is one that needs no VM.
//!
//! Nothing here recurses. A class is refused as too complex if it needs more than 2²⁸ steps plus
//! 256 for each of its bytes, or if one method's frames hold more than 2²⁴ slots. A step is one
//! slot or handler looked at.

/// Refuses the code, with a formatted reason, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err($crate::verify::error::Stop::refused(format_args!($($reason)*)));
        }
    };
}

mod checking;
mod class_path;
mod constraints;
mod context;
mod error;
mod former;
mod frame;
mod hierarchy;
mod inference;
mod instructions;
mod members;
mod method;
mod shape;
mod subroutines;
mod subtyping;
mod types;
mod view;

#[cfg(feature = "library")]
pub(crate) use class_path::Outlines;
pub use class_path::{ClassPath, LoadError, LoadedClass};
pub use error::{CodeError, Mismatch, VerifyError};
pub use hierarchy::Hierarchy;
pub(crate) use shape::{Shape, StoredFrame, Unshaped, shapes};
pub use view::{FrameTypes, MethodTypes, SlotType};

use crate::{ClassFile, release};
use context::{Context, Mode};
use error::Checked;
use method::Body;

/// Makes the format checks, loads the direct supertypes, and verifies every method.
pub fn verify<H: Hierarchy>(class: &ClassFile<'_>, hierarchy: &mut H) -> Result<(), VerifyError<H::Error>> {
    class.check_format()?;
    for supertype in class.super_class().into_iter().chain(class.interfaces()) {
        hierarchy.load(class.pool().class_name(supertype)?).map_err(VerifyError::Hierarchy)?;
    }
    Context::run(class, hierarchy, |context| {
        by_version(context, |context| {
            for method in context.class.methods() {
                if let Some(mut body) = Body::new(context, method)? {
                    body.verify()?;
                }
            }
            Ok(())
        })
    })
}

/// Verifies the method at a position in [`ClassFile::methods`], and gives the type of each slot
/// before each of its instructions. There are none if there is no such method, or it has no code.
pub fn method_types<H: Hierarchy>(
    class: &ClassFile<'_>,
    position: usize,
    hierarchy: &mut H,
) -> Result<Option<MethodTypes>, VerifyError<H::Error>> {
    class.check_format()?;
    Context::run(class, hierarchy, |context| {
        let Some(method) = context.class.method(position) else { return Ok(None) };
        by_version(context, |context| Body::new(context, method)?.map(MethodTypes::record).transpose())
    })
}

/// Runs `job` in the mode that the class's version calls for.
fn by_version<'a, T>(context: &mut Context<'a>, job: impl Fn(&mut Context<'a>) -> Checked<T>) -> Checked<T> {
    if context.major >= release::JAVA_6 {
        context.mode = Mode::Check;
        let outcome = job(context);
        let is_refused = outcome.as_ref().is_err_and(|stop| *stop.0 != VerifyError::Hierarchy(()));
        if !is_refused || context.major > release::JAVA_6 || context.has_unreadable_table {
            return outcome;
        }
    }
    context.mode = Mode::Infer;
    job(context)
}
