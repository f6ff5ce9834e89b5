//! Stack traces, of one thread and of many at one moment.

use natives::jni::Handle;
use runtime::{Rooted, StackFrame, Thread, threads};

use super::location_of;
use crate::entry::{Out, Target, allocate_bytes, handle};
use crate::environment::agents;
use crate::error::{Error, Result};
use crate::threads::{state_of, targets_in};

/// A `jvmtiFrameInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct FrameInfo {
    method: usize,
    location: i64,
}

/// A `jvmtiStackInfo`.
#[repr(C)]
pub(crate) struct StackInfo {
    thread: Handle,
    state: i32,
    frames: *mut FrameInfo,
    frame_count: i32,
}

fn describe(frame: StackFrame) -> FrameInfo {
    FrameInfo { method: agents().id_of(frame.method), location: location_of(frame) }
}

pub(super) fn count(number: i32) -> Result<usize> {
    usize::try_from(number).or(Err(Error::IllegalArgument))
}

/// The agent frees the answer as one block, so the frames follow the records.
fn stacks_of(thread: &Thread, objects: Vec<Rooted>, most: usize) -> Result<*mut StackInfo> {
    let stacks: Vec<(i32, Vec<FrameInfo>)> = thread.stop_the_world(|world| {
        let stack = |object: &Rooted| {
            let target = world.java_thread(object);
            let frames = target.map(|target| target.innermost_frames(most)).unwrap_or_default();
            (state_of(object, target), frames.into_iter().map(describe).collect())
        };
        objects.iter().map(stack).collect()
    });
    let frame_bytes: usize = stacks.iter().map(|(_, frames)| size_of_val(&frames[..])).sum();
    let records = allocate_bytes(stacks.len() * size_of::<StackInfo>() + frame_bytes)?.cast::<StackInfo>();
    let mut frames = records.wrapping_add(stacks.len()).cast::<FrameInfo>();
    for (index, (object, (state, own))) in objects.into_iter().zip(stacks).enumerate() {
        let record = StackInfo { thread: handle(thread, Some(object)), state, frames, frame_count: own.len() as i32 };
        // SAFETY: the block has room for each record, and after those for each frame.
        unsafe {
            records.add(index).write(record);
            frames.copy_from_nonoverlapping(own.as_ptr(), own.len());
            frames = frames.add(own.len());
        }
    }
    Ok(records)
}

in_vm! {
    fn get_frame_count(_, thread, target: Target, result: Out<i32>) {
        result.set(target.examine(thread, |target| Ok(target.frame_count() as i32))?)
    }

    fn get_frame_location(_, thread, target: Target, depth: i32, method: Out<usize>, location: Out<i64>) {
        let depth = count(depth)?;
        let frames = target.examine(thread, |target| Ok(target.innermost_frames(depth + 1)))?;
        let frame = describe(*frames.get(depth).ok_or(Error::NoMoreFrames)?);
        method.set(frame.method).and(location.set(frame.location))
    }

    /// A negative `start` counts from the outermost frame.
    fn get_stack_trace(_, thread, target: Target, start: i32, most: i32, buffer: Out<FrameInfo>, result: Out<i32>) {
        let most = count(most)?;
        let needed = usize::try_from(start).map_or(usize::MAX, |start| start + most.max(1));
        let frames = target.examine(thread, |target| Ok(target.innermost_frames(needed)))?;
        let first = usize::try_from(start).ok().or(frames.len().checked_add_signed(start as isize));
        let first = first.filter(|&first| first == 0 || first < frames.len()).ok_or(Error::IllegalArgument)?;
        let wanted = &frames[first..frames.len().min(first + most)];
        // SAFETY: the buffer has room for `most`.
        unsafe { buffer.fill(wanted.iter().copied().map(describe)) };
        result.set(wanted.len() as i32)
    }

    fn get_all_stack_traces(_, thread, most: i32, result: Out<*mut StackInfo>, thread_count: Out<i32>) {
        let all = threads::all();
        thread_count.set(all.len() as i32)?;
        result.set(stacks_of(thread, all, count(most)?)?)
    }

    fn get_thread_list_stack_traces(_, thread, length: i32, list: *const Handle, most: i32, result: Out<*mut StackInfo>) {
        // SAFETY: the specification requires that of the arguments.
        let objects = unsafe { targets_in(list, length) }?.into_iter().map(|target| Ok(target?.0));
        result.set(stacks_of(thread, objects.collect::<Result<_>>()?, count(most)?)?)
    }
}
