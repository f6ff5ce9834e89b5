//! Initialising a class, step by step as JVMS §5.5 has it.
//!
//! `<clinit>` must run once, and no other thread may use the class until it has. So the first thread to need the class
//! *claims* it, runs the initialiser with no lock held, and *releases* it with the outcome. Others wait for that.
//!
//! ```text
//! state           A                                   B
//! Linked          claims the class
//! Initializing    runs <clinit>                       needs the class, and waits
//!                 needs the class again, and goes on
//! Initialized     releases it                         wakes, and goes on
//! ```
//!
//! If the initialiser throws, the state becomes `Erroneous`. A gets the exception, in an `ExceptionInInitializerError`
//! unless it is an `Error`. B and all later users get a `NoClassDefFoundError`.
//!
//! # Why it is correct
//!
//! - **It runs once.** `Linked` is tested and replaced under one lock. That lock serves all classes, and is never held
//!   while Java code runs.
//! - **Its writes are seen.** The fast path takes no lock, but it reads the state with acquire ordering, and the state is
//!   stored with release ordering after the initialiser has returned.
//! - **Recursion ends.** The class records which thread has claimed it. That thread passes straight through, and may see
//!   fields that are not yet set, as the JVMS intends.
//!
//! Two threads whose initialisers need each other's classes wait for ever, as on any JVM. They count as stopped, so the rest
//! of the VM runs on.

use std::sync::atomic::Ordering::Relaxed;

use super::resolve_constant;
use crate::events::{self, Event};
use crate::method_area::{ClassState, Linkage, Site};
use crate::{Body, Class, ClassId, JavaResult, Object, Thread, Thrown, exceptions, execution, known, strings, vm};

impl Class {
    /// Returns once the class is initialised, or at once if this very thread is initialising it.
    #[inline]
    pub fn initialize(&self, thread: &Thread) -> JavaResult<()> {
        if self.is_initialized() { Ok(()) } else { self.initialize_slowly(thread) }
    }

    #[cold]
    fn initialize_slowly(&self, thread: &Thread) -> JavaResult<()> {
        if thread.is_passive() {
            return Err(Thrown::silent());
        }
        if self.is_being_initialized_by(thread) {
            return Ok(());
        }
        self.link(thread)?;
        thread.check_native_stack()?;
        match self.claim(thread) {
            ClassState::Initialized => return Ok(()),
            ClassState::Erroneous => return Err(self.throw_earlier_failure(thread)),
            _ => {}
        }
        self.report_state(thread, ClassState::Initializing);
        if self.run_steps(thread).is_ok() {
            self.release(thread, ClassState::Initialized);
            return Ok(());
        }
        let failure = &thread.take_exception().expect("an exception is pending");
        // The summary is only a help: without memory for it, later errors lack their cause.
        let _ = self.record_failure(thread, failure);
        self.release(thread, ClassState::Erroneous);
        Err(match known::ERROR.has_instance(failure) {
            true => thread.throw_object(failure),
            false => thread.throw_made(|| {
                known::EXCEPTION_IN_INITIALIZER_ERROR.construct(thread, "(Ljava/lang/Throwable;)V", &[failure.into()])
            }),
        })
    }

    /// Waits for any other thread that is initialising the class, and returns the state that it then finds. If that is
    /// `Linked`, the task is now this thread's.
    fn claim(&self, thread: &Thread) -> ClassState {
        let linker = &vm().linker;
        let id = thread.id();
        thread.blocking(|| {
            let mut guard = linker.initialization.lock();
            linker.initialized.wait_while(&mut guard, |()| self.state() == ClassState::Initializing);
            let found = self.state();
            if found == ClassState::Linked {
                self.initializer.store(id.bits(), Relaxed);
                self.set_state(ClassState::Initializing);
            }
            found
        })
    }

    pub(super) fn report_state(&self, thread: &Thread, state: ClassState) {
        events::report_of(thread, self, || Event::ClassChanged { class: self.id, state });
    }

    fn release(&self, thread: &Thread, state: ClassState) {
        self.report_state(thread, state);
        let _guard = vm().linker.initialization.lock();
        self.initializer.store(0, Relaxed);
        self.set_state(state);
        vm().linker.initialized.notify_all();
    }

    /// What the thread that has claimed the class does, with no lock held.
    fn run_steps(&self, thread: &Thread) -> JavaResult<()> {
        self.set_constant_fields(thread)?;
        self.initialize_supertypes(thread)?;
        if let Some(initializer) = self.declared_method(b"<clinit>", b"()V") {
            execution::call(thread, initializer, &[])?;
        }
        Ok(())
    }

    fn set_constant_fields(&self, thread: &Thread) -> JavaResult<()> {
        for field in self.fields().filter(|field| field.is_static()) {
            if let Some(index) = field.declaration().and_then(|declared| declared.attributes().constant_value().ok()?) {
                let (_, value) = resolve_constant(thread, self.original(), index)?;
                // SAFETY: the format's checks have matched the constant to the field's type.
                unsafe { field.static_place() }.store(field.kind, value.slot(), Relaxed);
            }
        }
        Ok(())
    }

    fn initialize_supertypes(&self, thread: &Thread) -> JavaResult<()> {
        if self.is_interface() {
            return Ok(());
        }
        if let Some(superclass) = self.superclass {
            superclass.initialize(thread)?;
        }
        initialize_interfaces(thread, self.id, &mut Vec::new())
    }

    /// Keeps a description of `failure`, not the object itself, which may hold on to anything.
    fn record_failure(&self, thread: &Thread, failure: &Object) -> JavaResult<()> {
        let name = thread.object().and_then(|object| known::THREAD_NAME.get(&object)).as_deref().map(strings::to_rust);
        let message =
            format!("Exception {} [in thread \"{}\"]", exceptions::describe(failure), name.unwrap_or_default());
        thread.throw(&known::EXCEPTION_IN_INITIALIZER_ERROR, message);
        let Some(summary) = &thread.catch(&known::EXCEPTION_IN_INITIALIZER_ERROR) else { return Ok(()) };
        for field in [&known::THROWABLE_BACKTRACE, &known::THROWABLE_CLASSES] {
            field.set(summary, field.get(failure));
        }
        known::THROWABLE_DEPTH.set(summary, known::THROWABLE_DEPTH.get(failure));
        self.keep_alive(thread, summary)?;
        self.original().pool.settle_linkage(Site::Initialization, Linkage::Failed(summary.unrooted()));
        Ok(())
    }

    fn throw_earlier_failure(&self, thread: &Thread) -> Thrown {
        let cause = match self.original().pool.linkage(Site::Initialization) {
            // SAFETY: the class keeps it alive.
            Some(Linkage::Failed(summary)) => Some(unsafe { summary.object() }),
            _ => None,
        };
        thread.throw_with_cause(
            &known::NO_CLASS_DEF_FOUND_ERROR,
            format_args!("Could not initialize class {self}"),
            cause,
        )
    }
}

/// Initialises the superinterfaces that declare a default method, depth first.
fn initialize_interfaces(thread: &Thread, class: ClassId, visited: &mut Vec<ClassId>) -> JavaResult<()> {
    for &interface in class.interfaces() {
        if visited.contains(&interface) {
            continue;
        }
        visited.push(interface);
        thread.check_native_stack()?;
        initialize_interfaces(thread, interface, visited)?;
        if interface.methods().any(|method| !method.is_static() && method.body() != Body::Abstract) {
            interface.initialize(thread)?;
        }
    }
    Ok(())
}
