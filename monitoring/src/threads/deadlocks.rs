//! Finding deadlocks. A thread waits for at most one lock, which has at most one owner; a deadlock is a cycle of those.

use runtime::{JavaResult, Reference, Thread, heap, known};
use rustc_hash::FxHashMap;

use super::snapshot;

/// A `Thread[]` of those that wait for one another in a cycle, or null if there are none.
pub(super) fn find(thread: &Thread, with_synchronizers: bool) -> JavaResult<Reference> {
    let all = snapshot::of_all(thread, false, |_| 0);
    let mut waits_for = FxHashMap::default();
    for seen in all.values() {
        let is_stuck = seen.is_blocked() || with_synchronizers && seen.is_parked();
        if is_stuck && let Some(owner) = &seen.lock_owner {
            waits_for.insert(&seen.object, owner);
        }
    }
    let mut members = in_cycles(waits_for);
    if members.is_empty() {
        return Ok(None);
    }
    members.sort_by_key(|&member| snapshot::ID.get(member));
    heap::collect_array(thread, known::THREAD.get(thread)?, members, Ok).map(Some)
}

/// The nodes that lie on a cycle of two or more, in a graph where each has at most one successor.
fn in_cycles<T: Copy + Eq + std::hash::Hash>(mut next: FxHashMap<T, T>) -> Vec<T> {
    next.retain(|node, successor| node != successor);
    let mut members = Vec::new();
    for start in next.keys().copied().collect::<Vec<T>>() {
        // Each edge is followed once. The path ends at a node that has none left, which closes a cycle if it is on it.
        let path: Vec<T> = std::iter::successors(Some(start), |node| next.remove(node)).collect();
        let (end, before) = path.split_last().expect("the path has its start");
        members.extend(before.iter().skip_while(|&node| node != end));
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_members_of_cycles_are_deadlocked() {
        let edges = [(1, 2), (2, 3), (3, 2), (4, 1), (5, 6), (7, 7), (8, 9), (9, 10), (10, 8)];
        let mut members = in_cycles(edges.into_iter().collect());
        members.sort_unstable();
        assert_eq!(members, [2, 3, 8, 9, 10]);
    }
}
