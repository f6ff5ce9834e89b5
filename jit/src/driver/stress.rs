//! `-XX:+StressAsyncDeopt`: a thread that keeps stopping the world, to deoptimise frames of the others at random.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use runtime::{Compiler, threads};

use crate::state::engine;

const STACK_BYTES: usize = 1 << 20;
/// Short, so that even a short program is stopped in many places.
const MIN_REST: Duration = Duration::from_micros(100);
/// It rests this many times as long as it has kept the world stopped, so that the program still gets on.
const REST_FOR_EACH_PAUSE: u32 = 4;
/// One Java frame in so many is chosen.
const ODDS: u64 = 4;

pub fn spawn() -> std::io::Result<()> {
    threads::spawn_os_thread("Deoptimiser", STACK_BYTES, disturb).map(drop)
}

fn disturb() {
    let thread = threads::attach_current();
    let thread = thread.unwrap_or_else(|error| runtime::fatal(format_args!("the stress mode cannot start: {error}")));
    let dice = RandomState::new();
    let mut rolls = 0u64;
    let mut is_chosen = |_| {
        rolls += 1;
        dice.hash_one(rolls).is_multiple_of(ODDS)
    };
    loop {
        let pause = thread.stop_the_world(|world| {
            let start = Instant::now();
            for victim in world.threads() {
                engine().deoptimize(world, victim, &mut is_chosen);
            }
            start.elapsed()
        });
        thread.blocking(|| std::thread::sleep(MIN_REST.max(pause * REST_FOR_EACH_PAUSE)));
    }
}
