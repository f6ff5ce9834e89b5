//! One frame: its locals, hearing of its end, and ending it early.

use classfile::FieldType;
use natives::jni::Handle;
use runtime::threads::{JavaThread, StoppedWorld, ThreadKey};
use runtime::tools::Departure;
use runtime::{JavaType, JavaValue, Kind, MethodId, Reference, StackFrame, Thread};

use super::traces::count;
use crate::entry::{FromC, Out, Target, handle};
use crate::environment::{Environment, agents};
use crate::error::{Error, Result, require};

/// A type of which the interface can read and write a local, or force a result.
pub(crate) trait Local: JavaType + FromC {
    fn into_c(self, thread: &Thread) -> Self::Raw;
}

macro_rules! primitive_locals {
    ($($type:ty),*) => {$(
        impl Local for $type {
            fn into_c(self, _: &Thread) -> $type {
                self
            }
        }
    )*};
}

primitive_locals!(i32, i64, f32, f64);

impl Local for Reference {
    fn into_c(self, thread: &Thread) -> Handle {
        handle(thread, self)
    }
}

fn place(depth: i32, local: i32) -> Result<(usize, usize)> {
    Ok((count(depth)?, usize::try_from(local).or(Err(Error::InvalidSlot))?))
}

fn frame_at(target: JavaThread, depth: usize) -> Result<StackFrame> {
    target.innermost_frames(depth + 1).get(depth).copied().ok_or(Error::NoMoreFrames)
}

/// The type that the table of variables gives a local there, if the method has that table.
fn declared_type(StackFrame { method, pc }: &StackFrame, local: usize) -> Result<Option<FieldType<'_>>> {
    let rows = method.code().and_then(|code| code.local_variables().ok()).unwrap_or_default();
    if rows.is_empty() {
        return Ok(None);
    }
    let row =
        rows.iter().find(|row| usize::from(row.slot) == local && (row.start..=row.start + row.length).contains(pc));
    let descriptor = method.file().pool().utf8(row.ok_or(Error::InvalidSlot)?.descriptor);
    Ok(descriptor.ok().and_then(|descriptor| FieldType::parse(descriptor.as_bytes())))
}

/// Whether an object is of a class or an interface by that name. It loads nothing, as the world is stopped.
fn is_named_type(class: runtime::ClassId, declared: FieldType) -> bool {
    match declared {
        FieldType::Primitive(primitive) => class.kind() == primitive.into(),
        FieldType::Array(_) => class.component.zip(declared.component()).is_some_and(|(it, of)| is_named_type(it, of)),
        FieldType::Object(name) => class.ancestry().chain(class.all_interfaces()).any(|it| it.name() == name),
    }
}

fn fits(value: &JavaValue, declared: Option<FieldType>) -> Result {
    let misfit =
        value.object().zip(declared).is_some_and(|(object, declared)| !is_named_type(object.class(), declared));
    require(!misfit, Error::TypeMismatch)
}

/// Ends the innermost frame of a thread that is suspended, or is the caller.
fn depart(thread: &Thread, target: &Target, departure: Departure, kind: Option<Kind>) -> Result {
    target.change(thread, |world: &StoppedWorld, target| {
        require(target.is_suspended() || target.key() == thread.key(), Error::ThreadNotSuspended)?;
        let method: MethodId = frame_at(target, 0)?.method;
        if let Departure::Return(value) = &departure {
            require(method.code().is_some(), Error::OpaqueFrame)?;
            require(Some(method.result.widened()) == kind, Error::TypeMismatch)?;
            fits(value, method.signature().result())?;
        }
        // SAFETY: the value has just been checked.
        unsafe { target.request_departure(world, &departure) }?;
        if matches!(departure, Departure::Pop) {
            let height = target.frame_count() - 1;
            agents().environments().into_iter().for_each(|env| _ = env.take_frame_pop(target.key(), height));
        }
        Ok(())
    })
}

impl Environment {
    /// Says whether it has asked for the end of the frame at `height`, and forgets that.
    pub(crate) fn take_frame_pop(&self, thread: ThreadKey, height: usize) -> bool {
        let mut state = self.state.lock();
        let Some(own) = state.threads.get_mut(&thread) else { return false };
        let was_awaited = own.awaited_frames.contains(&height);
        own.awaited_frames.retain(|&other| other < height);
        was_awaited
    }
}

pub(crate) fn cancel_frame_pops(env: &Environment, target: JavaThread) {
    env.take_frame_pop(target.key(), 0);
    let awaits = |env: &&Environment| {
        env.state.lock().threads.get(&target.key()).is_some_and(|it| !it.awaited_frames.is_empty())
    };
    if !agents().environments().iter().any(awaits) {
        target.cancel_pop_notices();
    }
}

in_vm! {
    [ACCESS_LOCAL_VARIABLES]
    fn get_local<T: Local>(_, thread, target: Target, depth: i32, local: i32, result: Out<T::Raw>) {
        let (depth, local) = place(depth, local)?;
        let value = target.examine(thread, |target| Ok(target.local(depth, local, T::KIND)?))?;
        result.set(value.get::<T>().into_c(thread))
    }

    [ACCESS_LOCAL_VARIABLES] fn get_local_instance(_, thread, target: Target, depth: i32, result: Out<Handle>) {
        let depth = count(depth)?;
        result.set(handle(thread, target.examine(thread, |target| Ok(target.receiver(depth)?))?.get()))
    }

    [ACCESS_LOCAL_VARIABLES] fn set_local<T: Local>(_, thread, target: Target, depth: i32, local: i32, value: T) {
        let (place, value) = (place(depth, local)?, value.into());
        target.change(thread, |world, target| {
            let frame = frame_at(target, place.0)?;
            fits(&value, declared_type(&frame, place.1)?)?;
            // SAFETY: the value fits the variable's type. Without a table of those, the agent vouches for that.
            Ok(unsafe { target.set_local(world, place, T::KIND, &value) }?)
        })
    }

    [FRAME_POP_EVENTS] fn notify_frame_pop(env, thread, target: Target, depth: i32) {
        let depth = count(depth)?;
        target.change(thread, |world, target| {
            require(target.is_suspended() || target.key() == thread.key(), Error::ThreadNotSuspended)?;
            let height = target.request_pop_notice(world, depth)?;
            let mut state = env.state.lock();
            let awaited = &mut state.threads.entry(target.key()).or_default().awaited_frames;
            require(!awaited.contains(&height), Error::Duplicate)?;
            awaited.push(height);
            Ok(())
        })
    }

    [FRAME_POP_EVENTS] fn clear_all_frame_pops(env, thread, target: Target) {
        target.examine(thread, |target| {
            cancel_frame_pops(env, target);
            Ok(())
        })
    }

    [POP_FRAME] fn pop_frame(_, thread, target: Target) {
        depart(thread, &target, Departure::Pop, None)
    }

    [FORCE_EARLY_RETURN] fn force_early_return<T: Local>(_, thread, target: Target, value: T) {
        depart(thread, &target, Departure::Return(value.into()), Some(T::KIND))
    }

    [FORCE_EARLY_RETURN] fn force_early_return_void(_, thread, target: Target) {
        depart(thread, &target, Departure::Return(0.into()), Some(Kind::Void))
    }
}
