//! How large the heap may grow, and how large it starts: as given, or as a share of memory by HotSpot's rules.

use runtime::control_group;
use runtime::flags::{Flag, Flags};

/// A machine counts as small if half of its memory is less than this.
const SMALL_HEAP: usize = 125 << 20;

pub struct HeapSize {
    max: Option<usize>,
    initial: Option<usize>,
    /// What the percentages are taken of, in place of the memory that is really there.
    memory: Option<usize>,
    max_percent: f64,
    /// Replaces `max_percent` on a small machine.
    small_max_percent: f64,
    initial_percent: f64,
}

impl HeapSize {
    pub fn of(flags: &Flags) -> HeapSize {
        HeapSize {
            max: flags.given_size(Flag::MaxHeapSize),
            initial: flags.given_size(Flag::InitialHeapSize),
            memory: flags.given_size(Flag::MaxRAM),
            max_percent: flags.percent(Flag::MaxRAMPercentage),
            small_max_percent: flags.percent(Flag::MinRAMPercentage),
            initial_percent: flags.percent(Flag::InitialRAMPercentage),
        }
    }

    /// The largest and the initial size, in bytes.
    pub fn choose(&self, ignore_container: bool) -> (usize, usize) {
        let memory = std::cell::LazyCell::new(|| {
            let limit = || if ignore_container { None } else { control_group::memory_limit() };
            self.memory.unwrap_or_else(|| runtime::os::physical_memory().min(limit().unwrap_or(usize::MAX)))
        });
        let share = |percent: f64| (*memory as f64 * percent / 100.0) as usize;
        let max = self.max.unwrap_or_else(|| {
            let on_small_machine = Some(share(self.small_max_percent)).filter(|&max| max < SMALL_HEAP);
            let max = on_small_machine.unwrap_or(share(self.max_percent).max(SMALL_HEAP));
            // The heap reserves a multiple of its size, and the method area, code and stacks need addresses too.
            let addressable = (runtime::os::address_space_limit() / 16).min(runtime::os::data_limit() / 2);
            max.min(addressable).min(gc::MAX_HEAP_BYTES).max(self.initial.unwrap_or(0))
        });
        (
            max,
            self.initial
                .unwrap_or_else(|| if self.initial_percent > 0.0 { share(self.initial_percent).min(max) } else { 0 }),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_is_a_share_of_memory_unless_it_is_given() {
        let with = |mib: usize| HeapSize { memory: Some(mib << 20), ..HeapSize::of(&Flags::default()) };
        let cases = [
            (with(4000), (1000, 0)),
            (with(400), (125, 0)),
            (with(200), (100, 0)),
            (with(1 << 20), (gc::MAX_HEAP_BYTES >> 20, 0)),
            (HeapSize { small_max_percent: 10.0, ..with(200) }, (20, 0)),
            (HeapSize { max_percent: 62.5, initial_percent: 10.0, ..with(4000) }, (2500, 400)),
            (HeapSize { max: Some(64 << 20), max_percent: 75.0, initial_percent: 50.0, ..with(4000) }, (64, 64)),
            (HeapSize { initial: Some(2000 << 20), ..with(4000) }, (2000, 2000)),
        ];
        for (size, expected) in cases {
            let (max, initial) = size.choose(false);
            assert_eq!((max >> 20, initial >> 20), expected);
        }
    }
}
