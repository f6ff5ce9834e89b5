//! Load elimination. Each location has a version, which changes with each write, and is part of a load's identity.
//!
//! ```text
//! a = Load p.x          version 1 of x
//! Store q.y, 5          y is another location
//! b = Load p.x          still version 1, so it is a
//! Store q.x, 7          version 2, since q may be p. A load of q.x is now 7
//! ```
//!
//! A call or a lock writes every location. A merge keeps a version only if all its edges agree, and a loop's header
//! renews those that the loop writes. So two loads with one version have no write between them on any path.

use super::{Emitter, Key};
use crate::graph::{Access, BlockId, Known, Location, NodeId, Op, Ordering, StateId, Type};

#[derive(Clone)]
pub(super) struct Memory([u32; Location::COUNT]);

impl Default for Memory {
    fn default() -> Memory {
        Memory([0; Location::COUNT])
    }
}

impl Emitter {
    /// Forgets what the locations in the set `locations` hold.
    pub(super) fn overwrite(&mut self, mut locations: u64) {
        self.last_version += 1;
        let block = self.block();
        let Memory(versions) = &mut self.memory[block];
        if locations == u64::MAX {
            return versions.fill(self.last_version);
        }
        while locations != 0 {
            versions[locations.trailing_zeros() as usize] = self.last_version;
            locations &= locations - 1;
        }
    }

    /// Starts `block` with what all of its predecessors agree on.
    pub(super) fn inherit_memory(&mut self, block: BlockId) {
        self.last_version += 1;
        let predecessors = &self.graph[block].predecessors;
        let mut merged = self.memory[predecessors[0]].clone();
        for &other in &predecessors[1..] {
            for (version, &theirs) in merged.0.iter_mut().zip(&self.memory[other].0) {
                *version = if *version == theirs { theirs } else { self.last_version };
            }
        }
        self.memory[block] = merged;
    }

    fn load_key(&self, access: Access, address: &[NodeId]) -> Option<Key> {
        if access.ordering != Ordering::Plain {
            return None;
        }
        let version = self.memory[self.block()].0[access.location.index()?];
        Some(Key { version, ..Key::new(Op::Load(access), Type::of(access.kind), address) })
    }

    /// `declared` holds of whatever is ever stored there.
    pub fn load(&mut self, access: Access, address: &[NodeId], declared: Known) -> NodeId {
        let key = self.load_key(access, address);
        if let Some(earlier) = key.as_ref().and_then(|key| self.available(key)) {
            self.learn(earlier, declared);
            return earlier;
        }
        let node = self.append(Op::Load(access), Type::of(access.kind), address, None);
        self.graph[node].known = Known::of_kind(access.kind).and(declared);
        if let Some(key) = key {
            self.remember(key, node);
        }
        node
    }

    /// `value` has been [narrowed](Emitter::narrow).
    pub fn store(&mut self, access: Access, address: &[NodeId], value: NodeId, state: Option<StateId>) {
        let inputs: crate::graph::Inputs = address.iter().copied().chain([value]).collect();
        self.append(Op::Store(access), Type::Void, &inputs, state);
        self.assume_contents(access, address, value);
    }

    /// Records that a load from there would now give `value`.
    pub fn assume_contents(&mut self, access: Access, address: &[NodeId], value: NodeId) {
        if let Some(key) = self.load_key(access, address) {
            self.remember(key, value);
        }
    }
}
