//! `tableswitch` and `lookupswitch`: `a` is the key's slot, `b` the number of cases, and `c` a table's lowest key.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use runtime::Thread;

use crate::cell::{Handler, Ip, Next, dispatch};
use crate::frame::Fp;
use crate::profile::bump;

/// The data cells of a switch: a row for the default, and then one for each case in the order of their keys.
pub(crate) struct SwitchTable(Ip);

impl SwitchTable {
    pub(crate) const KEY: usize = 0;
    pub(crate) const TARGET: usize = 1;
    const COUNT: usize = 2;
    pub(crate) const ROW_WORDS: usize = 3;

    #[inline(always)]
    pub(crate) fn of(instruction: Ip) -> SwitchTable {
        SwitchTable(instruction.next())
    }

    #[inline(always)]
    pub(crate) fn count(&self, row: usize) -> &AtomicU32 {
        self.0.word(row * Self::ROW_WORDS + Self::COUNT)
    }

    /// The row of `key` among `cases`, or the default's.
    #[inline(always)]
    fn search(&self, key: i32, cases: usize) -> usize {
        let key_of = |row: usize| self.0.word(row * Self::ROW_WORDS + Self::KEY).load(Relaxed) as i32;
        let (mut low, mut high) = (0, cases);
        while low < high {
            let middle = (low + high).div_ceil(2);
            if key_of(middle) <= key { low = middle } else { high = middle - 1 }
        }
        if key_of(low) == key { low } else { 0 }
    }
}

fn switch<const DENSE: bool, const PROFILE: bool>(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let table = SwitchTable::of(ip);
    let key = fp.get::<i32>(ip.a());
    let cases = ip.b() as usize;
    let index = key.wrapping_sub(ip.c()) as u32 as usize;
    let row = match DENSE {
        true if index < cases => index + 1,
        true => 0,
        false => table.search(key, cases),
    };
    if PROFILE {
        bump(table.count(row));
    }
    dispatch(table.0.target_in(row * SwitchTable::ROW_WORDS + SwitchTable::TARGET), fp, thread)
}

pub(crate) fn handler_for(is_dense: bool, profile: bool) -> Handler {
    specialize!(switch [] is_dense, profile)
}
