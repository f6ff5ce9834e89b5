//! Finding deadlocks. A thread waits for at most one lock, which has at most one owner; a deadlock is a cycle of those.

use runtime::threads::NUMBER;
use runtime::{JavaResult, Reference, Thread, heap, known};
use rustc_hash::FxHashMap;

use super::snapshot::{self, Locks, Snapshot};

/// A `Thread[]` of those that wait for one another in a cycle, or null if there are none.
pub(super) fn find(thread: &Thread, with_synchronizers: bool) -> JavaResult<Reference> {
    let all: Vec<Snapshot> = snapshot::of_all(thread, Locks::None, |_| 0).into_values().collect();
    let mut members = among(&all, with_synchronizers).concat();
    if members.is_empty() {
        return Ok(None);
    }
    members.sort_by_key(|member| member.id);
    heap::collect_array(thread, known::THREAD.get(thread)?, members, |member| Ok(&member.object)).map(Some)
}

/// In each, a thread waits for the next.
pub(super) fn among(all: &[Snapshot], with_synchronizers: bool) -> Vec<Vec<&Snapshot>> {
    let by_id: FxHashMap<i64, &Snapshot> = all.iter().map(|seen| (seen.id, seen)).collect();
    let stuck = all.iter().filter(|seen| seen.is_blocked() || with_synchronizers && seen.is_parked());
    let waits_for = stuck.filter_map(|seen| Some((seen.id, NUMBER.get(seen.lock_owner.as_ref()?))));
    cycles(waits_for.collect()).into_iter().map(|cycle| cycle.iter().map(|id| by_id[id]).collect()).collect()
}

/// The cycles of two or more, in a graph where each node has at most one successor.
fn cycles(mut next: FxHashMap<i64, i64>) -> Vec<Vec<i64>> {
    next.retain(|node, successor| node != successor);
    let mut starts: Vec<i64> = next.keys().copied().collect();
    starts.sort_unstable();
    let mut cycles = Vec::new();
    for start in starts {
        // Each edge is followed once. The path ends at a node that has none left, which closes a cycle if it is on it.
        let path: Vec<i64> = std::iter::successors(Some(start), |node| next.remove(node)).collect();
        let (end, before) = path.split_last().expect("the path has its start");
        cycles.extend(before.iter().position(|node| node == end).map(|first| before[first..].to_vec()));
    }
    cycles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_members_of_cycles_are_found() {
        let edges = [(1, 2), (2, 3), (3, 2), (4, 4), (5, 6), (7, 8), (8, 9), (9, 7), (10, 3)];
        assert_eq!(cycles(edges.into_iter().collect()), [vec![2, 3], vec![7, 8, 9]]);
    }
}
