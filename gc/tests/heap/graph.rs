//! The model: an object graph in ordinary memory that says exactly what each collection must do.

use std::collections::{BTreeMap, BTreeSet};

use gc::{CollectionKind, Ref, Strength};

use crate::objects::{Kind, Shape};

#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    New,
    Aged,
    Old,
}

pub struct Node {
    pub shape: Shape,
    /// The memory that it takes, rounding included.
    pub bytes: usize,
    pub fill: u8,
    /// The slots that are not null.
    pub edges: BTreeMap<usize, Ref>,
    pub age: Age,
    pub is_pinned: bool,
}

/// Every object that no collection has freed yet, reachable or not.
#[derive(Default)]
pub struct Graph {
    pub nodes: BTreeMap<Ref, Node>,
}

impl Graph {
    pub fn bytes(&self) -> usize {
        self.nodes.values().map(|node| node.bytes).sum()
    }

    /// Drops the dead nodes, clears referents, and returns the pending references.
    pub fn collect(&mut self, kind: CollectionKind, mut roots: Vec<Ref>) -> BTreeSet<(Ref, Strength)> {
        if !kind.frees_old() {
            for (&object, node) in self.nodes.iter().filter(|(_, node)| node.age == Age::Old) {
                roots.push(object);
                roots.extend(node.edges.values());
            }
        }
        let mut live = BTreeSet::new();
        let mut pending = BTreeSet::new();
        loop {
            self.reach(roots, &mut live, kind);
            let unreached = self.unreached_referents(&live);
            roots = Vec::new();
            let finalizing = unreached.iter().any(|&(_, strength)| strength == Strength::Final);
            for (reference, strength) in unreached {
                let node = self.nodes.get_mut(&reference).unwrap();
                match strength {
                    Strength::Phantom if finalizing => continue,
                    Strength::Final => {
                        roots.push(node.edges[&0]);
                        node.shape.kind = Kind::Record;
                    }
                    _ => drop(node.edges.remove(&0)),
                }
                pending.insert((reference, strength));
            }
            if !finalizing {
                break;
            }
        }
        self.nodes.retain(|object, _| live.contains(object));
        pending
    }

    /// What `roots` keep alive without help from a finalizer.
    pub fn strongly_reachable(&self, roots: Vec<Ref>) -> BTreeSet<Ref> {
        let mut live = BTreeSet::new();
        self.reach(roots, &mut live, CollectionKind::Full);
        live
    }

    /// What `work` leads to by edges of any strength.
    pub fn connected(&self, mut work: Vec<Ref>) -> BTreeSet<Ref> {
        let mut found = BTreeSet::new();
        while let Some(object) = work.pop() {
            if found.insert(object) {
                work.extend(self.nodes[&object].edges.values());
            }
        }
        found
    }

    /// Follows the objects to their new addresses.
    pub fn relocate(&mut self, address_of: impl Fn(Ref) -> Ref) {
        for (object, mut node) in std::mem::take(&mut self.nodes) {
            node.edges.values_mut().for_each(|target| *target = address_of(*target));
            assert!(self.nodes.insert(address_of(object), node).is_none(), "two objects were moved to one cell");
        }
    }

    fn reach(&self, mut work: Vec<Ref>, live: &mut BTreeSet<Ref>, kind: CollectionKind) {
        while let Some(object) = work.pop() {
            if live.insert(object) {
                let Node { shape, edges, .. } = &self.nodes[&object];
                let kept = shape.kind == Kind::KeptSoft && kind != CollectionKind::FullClearingSoft;
                let first_strong = if kept || shape.kind.strength().is_none() { 0 } else { 1 };
                work.extend(edges.range(first_strong..).map(|(_, &target)| target));
            }
        }
    }

    fn unreached_referents(&self, live: &BTreeSet<Ref>) -> Vec<(Ref, Strength)> {
        let unreached = |&reference: &Ref| {
            let node = &self.nodes[&reference];
            let strength = node.shape.kind.strength()?;
            (!live.contains(node.edges.get(&0)?)).then_some((reference, strength))
        };
        live.iter().filter_map(unreached).collect()
    }
}
