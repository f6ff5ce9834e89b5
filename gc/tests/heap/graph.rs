//! The model: an object graph in ordinary memory that says exactly what each collection must do.

use std::collections::{BTreeMap, BTreeSet};

use gc::{CollectionKind, Ref, Strength};

use crate::objects::{Kind, Shape};

pub struct Node {
    pub shape: Shape,
    pub fill: u8,
    /// The slots that are not null.
    pub edges: BTreeMap<usize, Ref>,
    pub old: bool,
}

/// Every object that no collection has freed yet, reachable or not.
#[derive(Default)]
pub struct Graph {
    pub nodes: BTreeMap<Ref, Node>,
}

impl Graph {
    pub fn bytes(&self) -> usize {
        self.nodes.values().map(|node| cell_bytes(node.shape)).sum()
    }

    /// Drops the dead nodes, clears referents, and returns the pending references.
    pub fn collect(&mut self, kind: CollectionKind, mut roots: Vec<Ref>) -> BTreeSet<(Ref, Strength)> {
        if kind == CollectionKind::Young {
            for (&object, node) in self.nodes.iter().filter(|(_, node)| node.old) {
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
        self.nodes.values_mut().for_each(|node| node.old = true);
        pending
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

/// The memory that an object takes, rounding included.
pub fn cell_bytes(shape: Shape) -> usize {
    gc::SizeClass::of(shape.bytes()).map_or(shape.bytes().next_multiple_of(4096), gc::SizeClass::cell_bytes)
}
