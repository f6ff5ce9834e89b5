//! The helper that samples a call, and asks for the code that has made very many to be tuned.

use std::sync::atomic::Ordering::Relaxed;

use runtime::Thread;

use super::Argument;
use crate::code;
use crate::history::CallPath;
use crate::state::engine;

/// How many samples a tuning goes by, unless that is more than the calls that it waits for.
const SAMPLES: u32 = 128;
/// Each further tuning waits this many times as long.
const SLOWDOWN: u32 = 8;
/// The request is repeated after so many more samples, which tells the queue how pressing it is.
const REPEAT: u32 = 32;

pub(super) extern "sysv64" fn sample_call(thread: &Thread, receiver: Option<Argument>) {
    let jit = engine();
    let spacing = jit.options.tune_threshold.div_ceil(SAMPLES);
    // An even spacing could keep step with a loop, and see just one of its calls.
    thread.compiled.calls_before_sample.set(thread.compiled.roll_dice() % (2 * spacing - 1));

    let cache = jit.cache().expect("compiled code has called");
    // SAFETY: the helper's stub has recorded its own frame.
    let frame = unsafe { code::frames(cache, thread.pc_register.frame()) }.next().expect("compiled code has called");
    let mut path: CallPath = frame.java_frames().collect();
    path.reverse();
    jit.history.note_call(path, receiver.map(|receiver| receiver.class()));

    let code = frame.code();
    let wanted = jit.options.tune_threshold / spacing * SLOWDOWN.pow(code.tunings.into());
    let taken = code.samples.fetch_add(1, Relaxed);
    if taken >= wanted && (taken - wanted).is_multiple_of(REPEAT) {
        jit.queue.request_tuning(code);
        if jit.options.waits() {
            thread.blocking(|| jit.queue.wait_for(code.target));
        }
    }
}
