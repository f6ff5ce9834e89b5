//! Linking a class (JVMS §5.4): verifying it, imposing its loading constraints, and adding it to the hierarchy that
//! compiled code reasons about.

use std::sync::atomic::Ordering::SeqCst;

use super::{constraints, dormant, selection, verification, vtables};
use crate::events::{self, Event};
use crate::method_area::ClassState;
use crate::tools::{self, Notice};
use crate::{Class, ClassId, JavaResult, MethodId, Thread, Thrown, vm};

impl Class {
    /// Links the class, after its supertypes. Threads may race to do so; a failure leaves it unlinked.
    pub fn link(&self, thread: &Thread) -> JavaResult<()> {
        if self.state() != ClassState::Loaded {
            return Ok(());
        }
        if thread.is_passive() {
            return Err(Thrown::silent());
        }
        thread.check_native_stack()?;
        for parent in self.superclass.iter().chain(self.interfaces()) {
            parent.link(thread)?;
        }
        if !self.loader.is_boot() {
            if !dormant::was_made_ahead(self.id) {
                verification::verify(thread, self.id, self.original().file(), self.known_file.get().copied())?;
            }
            constrain_overrides(thread, self.id)?;
        }
        let changing = thread.lock(&vm().linker.hierarchy);
        if self.state() == ClassState::Loaded {
            if !self.is_interface() {
                join_hierarchy(self.id);
            }
            if !self.loader.is_boot() {
                events::report_of(thread, self, || Event::Verified { class: self.id });
            }
            self.set_state(ClassState::Linked);
            self.report_state(thread, ClassState::Linked);
            drop(changing);
            tools::notify(thread, || Notice::ClassPrepared(self.id));
        }
        Ok(())
    }
}

/// JVMS §5.4.2.
fn constrain_overrides(thread: &Thread, class: ClassId) -> JavaResult<()> {
    let impose = |new: MethodId, old: MethodId| {
        constraints::impose(thread, new.descriptor().as_bytes(), constraints::Reason::Override { class, new, old })
    };
    for (new, old) in vtables::overrides(&class) {
        impose(new, old)?;
    }
    if class.is_interface() {
        return Ok(());
    }
    for declared in class.all_interfaces().flat_map(|interface| interface.methods()) {
        if declared.slot().is_some()
            && let Ok(implementation) = selection::implementation(class, declared)
        {
            impose(implementation, declared)?;
        }
    }
    Ok(())
}

/// Compiled code tests these flags after it has got hold of a receiver, so they are set before there can be one.
fn join_hierarchy(class: ClassId) {
    if let Some(superclass) = class.superclass {
        superclass.has_subclass.store(true, SeqCst);
    }
    for (_, old) in vtables::overrides(&class) {
        old.overridden.store(true, SeqCst);
    }
}
