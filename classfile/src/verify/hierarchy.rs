//! How the verifier learns of other classes.

use std::hash::Hash;

use hashbrown::HashMap;

use super::VerifyError;
use super::error::{Checked, Stop};
use crate::{JavaStr, JavaString, NameAndType};

/// The other classes, as the class being verified sees them.
pub trait Hierarchy {
    /// A loaded class or interface. Two that have the same name may still differ, as in a VM.
    type Class: Clone + Eq + Hash;
    /// Why a class could not be loaded. It ends the verification, and comes back to the caller.
    type Error;

    /// Loads a class, with all its superclasses, by a name like `java/lang/String`. It is never an array's.
    fn load(&mut self, name: JavaStr<'_>) -> Result<Self::Class, Self::Error>;

    /// The name of a class.
    fn name(&self, class: &Self::Class) -> JavaString;

    /// The direct superclass, which only `java/lang/Object` lacks.
    fn superclass(&self, class: &Self::Class) -> Option<Self::Class>;

    /// Whether it is an interface.
    fn is_interface(&self, class: &Self::Class) -> bool;

    /// Whether a field or method is protected, or `None` if `class` itself declares no such member.
    fn is_protected(&self, class: &Self::Class, member: NameAndType<'_>) -> Option<bool>;

    /// Whether the loader that defined the class being verified defined `class` too.
    fn shares_loader(&self, _class: &Self::Class) -> bool {
        true
    }

    /// Whether the class being verified is hidden (JVMS §5.3.5), so that only its `this_class`
    /// constant names it, and its name anywhere else means another class.
    fn is_verifying_hidden_class(&self) -> bool {
        false
    }
}

/// A class that a [`Loader`] has met.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Handle(usize);

/// A [`Hierarchy`] without its types.
pub(super) trait Loader {
    fn load(&mut self, name: JavaStr<'_>) -> Checked<Handle>;
    fn name(&self, class: Handle) -> JavaString;
    fn superclass(&mut self, class: Handle) -> Option<Handle>;
    fn is_interface(&self, class: Handle) -> bool;
    fn is_protected(&self, class: Handle, member: NameAndType<'_>) -> Option<bool>;
    fn shares_loader(&self, class: Handle) -> bool;
}

pub(super) struct Erased<'h, H: Hierarchy> {
    hierarchy: &'h mut H,
    classes: Vec<H::Class>,
    handles: HashMap<H::Class, Handle>,
    error: Option<H::Error>,
}

impl<'h, H: Hierarchy> Erased<'h, H> {
    pub fn new(hierarchy: &'h mut H) -> Self {
        Self { hierarchy, classes: Vec::new(), handles: HashMap::new(), error: None }
    }

    /// Puts the hierarchy's own error back in its place.
    pub fn restore(self, stop: Stop) -> VerifyError<H::Error> {
        match *stop.0 {
            VerifyError::Format(error) => VerifyError::Format(error),
            VerifyError::Code(error) => VerifyError::Code(error),
            VerifyError::Hierarchy(()) => VerifyError::Hierarchy(self.error.expect("`load` keeps each error")),
        }
    }

    fn handle(&mut self, class: H::Class) -> Handle {
        *self.handles.entry(class).or_insert_with_key(|class| {
            self.classes.push(class.clone());
            Handle(self.classes.len() - 1)
        })
    }
}

impl<H: Hierarchy> Loader for Erased<'_, H> {
    fn load(&mut self, name: JavaStr<'_>) -> Checked<Handle> {
        match self.hierarchy.load(name) {
            Ok(class) => Ok(self.handle(class)),
            Err(error) => {
                self.error = Some(error);
                Err(Stop(Box::new(VerifyError::Hierarchy(()))))
            }
        }
    }

    fn name(&self, class: Handle) -> JavaString {
        self.hierarchy.name(&self.classes[class.0])
    }

    fn superclass(&mut self, class: Handle) -> Option<Handle> {
        self.hierarchy.superclass(&self.classes[class.0]).map(|parent| self.handle(parent))
    }

    fn is_interface(&self, class: Handle) -> bool {
        self.hierarchy.is_interface(&self.classes[class.0])
    }

    fn is_protected(&self, class: Handle, member: NameAndType<'_>) -> Option<bool> {
        self.hierarchy.is_protected(&self.classes[class.0], member)
    }

    fn shares_loader(&self, class: Handle) -> bool {
        self.hierarchy.shares_loader(&self.classes[class.0])
    }
}
