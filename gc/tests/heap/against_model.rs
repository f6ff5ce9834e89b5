//! Random programs, run on the heap and on the [model](crate::graph), which must agree after every collection.

use std::collections::{BTreeMap, BTreeSet};

use gc::{CollectionKind, Config, Heap, Marker, Ref, Strength, Tlab};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::graph::{Graph, Node, cell_bytes};
use crate::objects::{self, Kind, Layout, Shape};

const TLABS: usize = 3;
const ROOTS: usize = 12;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn collections_keep_exactly_what_the_model_keeps(config in config(), steps in prop::collection::vec(step(), 0..400)) {
        let heap = Heap::new(config).unwrap();
        let mut world = World::new(&heap);
        steps.into_iter().for_each(|step| world.perform(step));
        world.collect(CollectionKind::Young);
        world.roots.fill(None);
        world.collect(CollectionKind::Full);
        prop_assert_eq!(heap.usage().used, 0);
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// Allocates `count` objects whose first slots name `target`. The last becomes a root.
    Allocate {
        tlab: usize,
        shape: Shape,
        count: usize,
        target: Index,
        root: usize,
    },
    Store {
        object: Index,
        slot: Index,
        target: Option<Index>,
    },
    Fill {
        object: Index,
        ends: [Index; 2],
        target: Index,
    },
    SetRoot {
        root: usize,
        target: Option<Index>,
    },
    DropTlab(usize),
    Collect(CollectionKind),
}

fn config() -> impl Strategy<Value = Config> {
    let stress = prop_oneof![3 => Just(None), 1 => (1usize..64 << 10).prop_map(Some)];
    (select(&[2 << 20, 3 << 20, 64 << 20]), stress, any::<bool>()).prop_map(|(max, stress_bytes, verify)| Config {
        stress_bytes,
        verify,
        marking_threads: None,
        ..Config::with_max(max)
    })
}

fn shape() -> impl Strategy<Value = Shape> {
    use Kind::*;
    let special = select(&[Instance, KeptSoft, StaleSoft, Weak, Final, Phantom]);
    let large_data = prop_oneof![8_100usize..8_300, 8_300usize..70_000, 70_000usize..1_200_000];
    prop_oneof![
        6 => (0usize..4, 0usize..9).prop_map(|(slots, data_bytes)| Shape::record(slots, data_bytes)),
        6 => (special, 1usize..4).prop_map(|(kind, slots)| Shape { kind, slots, data_bytes: 4 }),
        2 => (0usize..300, 0usize..3_000).prop_map(|(slots, data_bytes)| Shape::record(slots, data_bytes)),
        2 => prop_oneof![0usize..600, 600usize..20_000].prop_map(|slots| Shape { kind: Array, slots, data_bytes: 0 }),
        1 => large_data.prop_map(|data_bytes| Shape::record(2, data_bytes)),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    use CollectionKind::*;
    let index = any::<Index>;
    let target = || prop::option::weighted(0.8, index());
    let count = prop_oneof![9 => Just(1), 1 => 2usize..60];
    prop_oneof![
        20 => (0..TLABS, shape(), count, index(), 0..ROOTS)
            .prop_map(|(tlab, shape, count, target, root)| Step::Allocate { tlab, shape, count, target, root }),
        25 => (index(), index(), target()).prop_map(|(object, slot, target)| Step::Store { object, slot, target }),
        1 => (index(), [index(), index()], index()).prop_map(|(object, ends, target)| Step::Fill { object, ends, target }),
        5 => (0..ROOTS, target()).prop_map(|(root, target)| Step::SetRoot { root, target }),
        1 => (0..TLABS).prop_map(Step::DropTlab),
        3 => select(&[Young, Young, Young, Full, FullClearingSoft]).prop_map(Step::Collect),
    ]
}

struct World<'a> {
    heap: &'a Heap,
    tlabs: [Tlab; TLABS],
    graph: Graph,
    roots: [Option<Ref>; ROOTS],
}

impl World<'_> {
    fn new(heap: &Heap) -> World<'_> {
        World { heap, tlabs: Default::default(), graph: Graph::default(), roots: [None; _] }
    }

    fn perform(&mut self, step: Step) {
        match step {
            Step::Allocate { tlab, shape, count, target, root } => {
                for _ in 0..count.min(1 + 100_000 / shape.bytes()) {
                    let Some(object) = self.allocate(tlab, shape) else { return };
                    if shape.slots > 0 {
                        self.store(object, 0, self.pick(target));
                    }
                    self.roots[root] = Some(object);
                }
            }
            Step::Store { object, slot, target } => {
                let Some((object, first, count)) = self.pick_mutable(object) else { return };
                self.store(object, first + slot.index(count), target.and_then(|target| self.pick(target)));
            }
            Step::Fill { object, ends, target } => {
                let Some((object, first, count)) = self.pick_mutable(object) else { return };
                let ([a, b], target) = (ends.map(|end| first + end.index(count + 1)), self.pick(target).unwrap());
                let slots = a.min(b)..a.max(b).min(a.min(b) + 400);
                objects::fill(object, slots.clone(), Some(target));
                self.graph.nodes.get_mut(&object).unwrap().edges.extend(slots.map(|slot| (slot, target)));
            }
            Step::SetRoot { root, target } => {
                self.roots[root] = target.and_then(|target| self.pick(target));
            }
            Step::DropTlab(tlab) => self.tlabs[tlab] = Tlab::new(),
            Step::Collect(kind) => self.collect(kind),
        }
    }

    fn pick(&self, index: Index) -> Option<Ref> {
        self.graph.nodes.keys().nth(index.index(self.graph.nodes.len().max(1))).copied()
    }

    /// An object, the first of its slots that may change, and how many of them there are.
    fn pick_mutable(&self, index: Index) -> Option<(Ref, usize, usize)> {
        let object = self.pick(index)?;
        let shape = self.graph.nodes[&object].shape;
        let first = usize::from(shape.kind == Kind::Instance);
        (shape.slots > first).then(|| (object, first, shape.slots - first))
    }

    fn store(&mut self, object: Ref, slot: usize, target: Option<Ref>) {
        objects::store(object, slot, target);
        let edges = &mut self.graph.nodes.get_mut(&object).unwrap().edges;
        edges.remove(&slot);
        edges.extend(target.map(|target| (slot, target)));
    }

    fn allocate(&mut self, tlab: usize, shape: Shape) -> Option<Ref> {
        let (heap, mut last) = (self.heap, None);
        let allocated = heap.allocate(&mut self.tlabs[tlab], shape.bytes()).or_else(|_| {
            heap.allocate_in_pause(shape.bytes(), |kind| {
                last = Some(kind);
                self.collect(kind);
            })
        });
        let usage = heap.usage();
        assert!(usage.used <= usage.committed && usage.committed <= usage.max, "{usage:?}");
        let Ok(object) = allocated else {
            assert_eq!(last, Some(CollectionKind::FullClearingSoft));
            // At worst, each small object keeps a block to itself.
            let pinned = |shape| cell_bytes(shape).max(32 << 10);
            let needed = pinned(shape) + self.graph.nodes.values().map(|node| pinned(node.shape)).sum::<usize>();
            assert!(needed > usage.max, "{needed} bytes would have fitted");
            return None;
        };
        let fill = self.graph.nodes.len() as u8 | 1;
        shape.initialise(object, fill);
        let previous = self.graph.nodes.insert(object, Node { shape, fill, edges: BTreeMap::new(), old: false });
        assert!(previous.is_none(), "{object:?} was handed out twice");
        Some(object)
    }

    fn collect(&mut self, kind: CollectionKind) {
        self.tlabs.iter_mut().for_each(|tlab| self.heap.retire(tlab));
        let roots: Vec<Ref> = self.roots.iter().flatten().copied().collect();
        let report = |marker: &mut Marker<'_>| roots.iter().for_each(|&root| marker.keep(root));
        // SAFETY: there is one thread, its buffers are retired, and `store` passes the barrier.
        let mut collection = unsafe { self.heap.collect(kind, &Layout, report) };

        let before: BTreeSet<Ref> = self.graph.nodes.keys().copied().collect();
        let pending = self.graph.collect(kind, roots);
        for object in before {
            assert_eq!(self.heap.is_live(object), self.graph.nodes.contains_key(&object), "{object:?} after {kind}");
        }
        collection.pending.sort();
        assert_eq!(collection.pending, Vec::from_iter(pending));
        assert_eq!(collection.used_after, self.graph.bytes());
        for (reference, _) in collection.pending.into_iter().filter(|&(_, strength)| strength == Strength::Final) {
            objects::set_kind(reference, Kind::Record);
        }
        for (&object, node) in &self.graph.nodes {
            assert!(node.shape.is_intact(object, node.fill), "{object:?} was overwritten");
            let edges = (0..node.shape.slots).filter_map(|slot| Some((slot, objects::load(object, slot)?)));
            assert!(edges.eq(node.edges.iter().map(|(&slot, &target)| (slot, target))), "the slots of {object:?}");
        }
    }
}
