//! Samples of the calls that compiled code still makes, from which its method is *tuned*: compiled again, with those
//! calls inlined.
//!
//! The interpreter's profile stops once a method is compiled, and mixes all of its callers: `key.equals` in `HashMap` has
//! met every kind of key. A sample is fresh, and knows which calls were inlined on the way to it:
//!
//! ```text
//! Shop.total at 12 > HashMap.get at 2 > HashMap.getNode at 57     Long 61, String 0
//! Shop.total at 40                                                no receiver 67
//! ```

use runtime::{ClassId, MethodId, StackFrame, UnloadedRecords};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A method is tuned at most this often. The calls that one tuning lays bare are sampled for the next.
pub const MAX_TUNINGS: u8 = 2;
/// A call that has met more classes than this is not worth a test for any of the later ones.
const MAX_RECEIVERS: usize = 8;

/// A call, with the inlined calls that lead to it before it.
pub type CallPath = SmallVec<[StackFrame; 4]>;

/// The samples of the code of one method.
#[derive(Default)]
pub struct CallSamples {
    /// How often the method has been tuned.
    pub tunings: u8,
    calls: FxHashMap<CallPath, SampledCall>,
}

#[derive(Clone, Default)]
pub struct SampledCall {
    pub count: u32,
    pub receivers: SmallVec<[(ClassId, u32); 2]>,
}

impl CallSamples {
    pub fn add(&mut self, path: CallPath, receiver: Option<ClassId>) {
        let SampledCall { count, receivers } = self.calls.entry(path).or_default();
        *count = count.saturating_add(1);
        let Some(receiver) = receiver else { return };
        if let Some((_, count)) = receivers.iter_mut().find(|(class, _)| *class == receiver) {
            *count = count.saturating_add(1);
        } else if receivers.len() < MAX_RECEIVERS {
            receivers.push((receiver, 1));
        }
    }

    /// The call's samples, if there are enough to go by.
    pub fn of_busy_call(&self, path: &[StackFrame]) -> Option<&SampledCall> {
        const FEWEST: u32 = 3;
        self.calls.get(path).filter(|call| call.count >= FEWEST)
    }

    pub fn forget(&mut self, unloaded: &UnloadedRecords) {
        self.calls.retain(|path, _| !path.iter().any(|frame| unloaded.has(frame.method)));
        for call in self.calls.values_mut() {
            call.receivers.retain(|(class, _)| !unloaded.has(*class));
        }
    }
}

/// By the compiled method.
pub type SamplesByMethod = FxHashMap<MethodId, CallSamples>;
