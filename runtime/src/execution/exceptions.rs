//! Throwing: a Java exception is an `Err`, and the throwable waits on the thread, where the collector sees it.
//!
//! The messages of the exceptions that instructions throw are HotSpot's, since programs print them.

use std::fmt::Display;

use crate::{ClassId, KnownClass, Object, Reference, Rooted, Thread, backtrace, heap, known, strings, vm};

/// Proof that an exception is pending.
#[derive(Debug)]
pub struct Thrown(());

pub type JavaResult<T> = Result<T, Thrown>;

impl Thrown {
    /// What a [passive](Thread::set_passive) thread gets in place of an exception.
    pub(crate) fn silent() -> Thrown {
        Thrown(())
    }
}

impl Thread {
    #[inline]
    pub fn pending_exception(&self) -> Reference {
        // SAFETY: the thread keeps it alive.
        self.exception.get().map(|pending| unsafe { pending.root() })
    }

    /// Catches the pending exception.
    #[inline]
    pub fn take_exception(&self) -> Reference {
        self.pending_exception().inspect(|_| self.exception.set(None))
    }

    /// Catches the pending exception if it is an instance of `class`.
    pub fn catch(&self, class: &KnownClass) -> Reference {
        self.pending_exception().filter(|pending| class.has_instance(pending)).and_then(|_| self.take_exception())
    }

    /// Catches the pending exception unless it is an instance of `class`.
    pub fn catch_unless(&self, class: &KnownClass) -> Reference {
        if class.has_instance(&*self.pending_exception()?) { None } else { self.take_exception() }
    }

    /// `Err` if code that cannot return one, being native or compiled, has left an exception pending.
    #[inline]
    pub fn check_exception(&self) -> JavaResult<()> {
        self.exception.get().map_or(Ok(()), |_| Err(Thrown(())))
    }

    /// `athrow`.
    #[inline]
    pub fn throw_object(&self, throwable: &Object) -> Thrown {
        assert!(known::THROWABLE.has_instance(throwable), "only a Throwable is thrown");
        Thread::assert_running();
        self.exception.set(Some(throwable.unrooted()));
        Thrown(())
    }

    /// Throws a new exception with a message, or whatever making it throws.
    #[cold]
    pub fn throw(&self, class: &KnownClass, message: impl Display) -> Thrown {
        self.throw_with_cause(class, message, None)
    }

    #[cold]
    pub(crate) fn throw_with_cause(&self, class: &KnownClass, message: impl Display, cause: Option<&Object>) -> Thrown {
        self.throw_made(|| {
            let message = message.to_string();
            vm().require_exceptions(class, &message);
            let message = strings::new(self, &message)?;
            let throwable = class.construct(self, "(Ljava/lang/String;)V", &[message.into()])?;
            if cause.is_some() {
                known::THROWABLE_CAUSE.set(&throwable, cause);
            }
            Ok(throwable)
        })
    }

    /// Throws a new exception with no message.
    #[cold]
    pub fn throw_plain(&self, class: &KnownClass) -> Thrown {
        self.throw_made(|| {
            vm().require_exceptions(class, "");
            class.construct(self, "()V", &[])
        })
    }

    /// Throws what `make` returns, in place of any pending exception.
    pub fn throw_made(&self, make: impl FnOnce() -> JavaResult<Rooted>) -> Thrown {
        if self.is_passive() {
            return Thrown::silent();
        }
        self.take_exception();
        make().map_or_else(|thrown| thrown, |throwable| self.throw_object(&throwable))
    }

    /// Whether it is binding a scoped value, or undoing that. An overflow then would leave the binding in place, so these few
    /// calls may go past the stack's limit. Having made the binding proves no room for them: a deoptimised frame is larger.
    #[cold]
    pub fn is_rebinding(&self) -> bool {
        const MOST_CALLS: usize = 6;
        let mut calls = 0;
        let verdict = self.find_in_stack(|frame| {
            calls += 1;
            let class = frame.method.class.name();
            if calls > MOST_CALLS || class == "jdk/internal/vm/ScopedValueContainer" {
                return Some(false);
            }
            (class == "java/lang/ScopedValue$Carrier" && frame.method.name() == "runWith").then_some(true)
        });
        verdict == Some(true)
    }

    /// Runs no constructor, as there is no stack for one.
    #[cold]
    pub fn throw_stack_overflow(&self) -> Thrown {
        self.throw_made(|| {
            let Some(class) = known::STACK_OVERFLOW_ERROR.if_loaded() else {
                crate::fatal(format_args!("the stack is too small to start the JDK; raise -Xss"));
            };
            let error = heap::allocate_instance(self, class)?;
            backtrace::fill(self, &error).map(|()| error)
        })
    }

    /// Throws `NullPointerException` for `None`. The JDK asks for its message later, if at all.
    #[inline]
    pub fn non_null<T>(&self, reference: Option<T>) -> JavaResult<T> {
        reference.ok_or_else(|| self.throw_null_pointer())
    }

    #[cold]
    pub fn throw_null_pointer(&self) -> Thrown {
        self.throw_plain(&known::NULL_POINTER_EXCEPTION)
    }

    #[cold]
    pub fn throw_division_by_zero(&self) -> Thrown {
        self.throw(&known::ARITHMETIC_EXCEPTION, "/ by zero")
    }

    #[cold]
    pub fn throw_array_index(&self, index: i32, length: usize) -> Thrown {
        self.throw(&known::ARRAY_INDEX_EXCEPTION, format_args!("Index {index} out of bounds for length {length}"))
    }

    #[cold]
    pub fn throw_array_store(&self, element: ClassId) -> Thrown {
        self.throw(&known::ARRAY_STORE_EXCEPTION, element)
    }

    #[cold]
    pub fn throw_class_cast(&self, from: ClassId, to: ClassId) -> Thrown {
        let places = crate::method_area::describe_places(from, to);
        self.throw(&known::CLASS_CAST_EXCEPTION, format_args!("class {from} cannot be cast to class {to} ({places})"))
    }
}

/// A throwable's class and message, read without running Java code.
pub fn describe(throwable: &Object) -> String {
    match known::THROWABLE_MESSAGE.get(throwable) {
        Some(message) => format!("{}: {}", throwable.class(), strings::to_rust(&message)),
        None => throwable.class().to_string(),
    }
}
