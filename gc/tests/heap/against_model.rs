//! Random programs, run on the heap and on the [model](crate::graph), which must agree after every collection.
//!
//! The model says exactly what a young or a full collection keeps. Concurrent marking may also keep what has died while
//! it ran, so for a remark the model gives bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gc::{Collection, CollectionKind, Config, Heap, Marker, Ref, SizeClass, Strength, Tlab};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::graph::{Age, Graph, Node};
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
    /// One round of concurrent marking.
    Mark,
    /// Copies a slot to another object, and clears it: the way to hide an object from concurrent marking.
    Transfer {
        from: Index,
        slot: Index,
        to: Index,
    },
    Shrink,
}

fn config() -> impl Strategy<Value = Config> {
    let stress = prop_oneof![3 => Just(None), 1 => (1usize..64 << 10).prop_map(Some)];
    // With no time at all, only a remark that is asked for can end marking that has anything left to do.
    let pause_goal = select(vec![Duration::ZERO, Duration::from_secs(1000)]);
    let switches = (any::<bool>(), prop::bool::weighted(0.1), prop::bool::weighted(0.7));
    (select(&[2 << 20, 3 << 20, 64 << 20]), stress, pause_goal, switches).prop_map(
        |(max, stress_bytes, pause_goal, (verify, stress_moving, stress_marking))| Config {
            stress_bytes,
            verify,
            pause_goal,
            stress_moving,
            stress_marking,
            ..Config::with_max(max)
        },
    )
}

fn shape() -> impl Strategy<Value = Shape> {
    use Kind::*;
    let special = select(&[Instance, KeptSoft, StaleSoft, Weak, Final, Phantom]);
    let large_data = prop_oneof![32_700usize..32_900, 3_000usize..70_000, 70_000usize..1_200_000];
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
        5 => select(&[Young, Young, Young, StartMarking, StartMarking, Remark]).prop_map(Step::Collect),
        1 => select(&[Full, Compacting, FullClearingSoft]).prop_map(Step::Collect),
        6 => Just(Step::Mark),
        8 => (index(), index(), index()).prop_map(|(from, slot, to)| Step::Transfer { from, slot, to }),
        1 => Just(Step::Shrink),
    ]
}

struct World<'a> {
    heap: &'a Heap,
    tlabs: [Tlab; TLABS],
    graph: Graph,
    roots: [Option<Ref>; ROOTS],
    /// What nothing has led to since concurrent marking began.
    condemned: BTreeSet<Ref>,
}

impl World<'_> {
    fn new(heap: &Heap) -> World<'_> {
        World { heap, tlabs: Default::default(), graph: Graph::default(), roots: [None; _], condemned: BTreeSet::new() }
    }

    fn perform(&mut self, step: Step) {
        match step {
            Step::Allocate { tlab, shape, count, target, root } => {
                for _ in 0..count.min(1 + 100_000 / shape.bytes()) {
                    let Some(object) = self.allocate(tlab, shape) else { return };
                    if shape.slots > 0 {
                        let target = self.pick(target).unwrap();
                        self.store(object, 0, Some(target));
                        if shape.kind == Kind::Instance {
                            self.heap.pin(target);
                            self.graph.nodes.get_mut(&target).unwrap().is_pinned = true;
                        }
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
                self.pardon(vec![target]);
                objects::fill(object, slots.clone(), Some(target));
                self.graph.nodes.get_mut(&object).unwrap().edges.extend(slots.map(|slot| (slot, target)));
            }
            Step::SetRoot { root, target } => {
                self.roots[root] = target.and_then(|target| self.pick(target));
                self.pardon(self.roots[root].into_iter().collect());
            }
            Step::DropTlab(tlab) => self.tlabs[tlab] = Tlab::new(),
            Step::Collect(kind) => self.collect(kind),
            // SAFETY: no collection is running.
            Step::Mark => _ = unsafe { self.heap.mark_some(&Layout) },
            Step::Transfer { from, slot, to } => {
                let Some((from, first, count)) = self.pick_mutable(from) else { return };
                let Some((to, their_first, their_count)) = self.pick_mutable(to) else { return };
                self.store(to, their_first + slot.index(their_count), objects::load(from, first + slot.index(count)));
                self.store(from, first + slot.index(count), None);
            }
            Step::Shrink => self.heap.shrink(),
        }
    }

    fn pardon(&mut self, objects: Vec<Ref>) {
        if !self.condemned.is_empty() {
            self.condemned = &self.condemned - &self.graph.connected(objects);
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
        self.pardon(target.into_iter().collect());
        objects::store(object, slot, target);
        let edges = &mut self.graph.nodes.get_mut(&object).unwrap().edges;
        edges.remove(&slot);
        edges.extend(target.map(|target| (slot, target)));
    }

    fn allocate(&mut self, tlab: usize, shape: Shape) -> Option<Ref> {
        let (heap, mut last) = (self.heap, None);
        let large_objects = heap.allocations().large_objects;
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
            let share = |shape: Shape| shape.bytes().next_multiple_of(4096).max(256 << 10);
            let needed = share(shape) + self.graph.nodes.values().map(|node| share(node.shape)).sum::<usize>();
            assert!(needed > usage.max, "{needed} bytes would have fitted");
            return None;
        };
        let fill = self.graph.nodes.len() as u8 | 1;
        shape.initialise(object, fill);
        let bytes = match SizeClass::of(shape.bytes()) {
            Some(class) if heap.allocations().large_objects == large_objects => class.cell_bytes(),
            _ => shape.bytes().next_multiple_of(4096),
        };
        let previous = self
            .graph
            .nodes
            .insert(object, Node { shape, bytes, fill, edges: BTreeMap::new(), age: Age::New, is_pinned: false });
        assert!(previous.is_none(), "{object:?} was handed out twice");
        Some(object)
    }

    fn collect(&mut self, kind: CollectionKind) {
        self.tlabs.iter_mut().for_each(|tlab| self.heap.retire(tlab));
        let roots: Vec<Ref> = self.roots.iter().flatten().copied().collect();
        let report = |marker: &mut Marker<'_>| roots.iter().for_each(|&root| marker.keep(root));
        // SAFETY: there is one thread, its buffers are retired, and `store` passes the barrier.
        let mut collection = unsafe { self.heap.collect(kind, &Layout, report) };
        let kind = collection.kind;

        let before: BTreeSet<Ref> = self.graph.nodes.keys().copied().collect();
        let pending = if kind == CollectionKind::Remark {
            self.adopt_remark(&collection, roots.clone())
        } else {
            self.graph.collect(kind, roots.clone())
        };
        for object in before {
            let is_live = collection.survivor(object).is_some();
            assert_eq!(is_live, self.graph.nodes.contains_key(&object), "{object:?} after {kind}");
        }
        self.check_ages_and_pins(&collection, &roots);
        let address_of = |object| collection.survivor(object).unwrap();
        let pending = BTreeSet::from_iter(pending.into_iter().map(|(object, strength)| (address_of(object), strength)));
        self.graph.relocate(address_of);
        collection.pending.sort();
        assert_eq!(collection.pending, Vec::from_iter(pending));
        assert_eq!(collection.used_after, self.graph.bytes());

        match kind {
            CollectionKind::Young => self.condemned.retain(|object| self.graph.nodes.contains_key(object)),
            CollectionKind::StartMarking => self.condemned = self.graph.nodes.keys().copied().collect(),
            _ => self.condemned.clear(),
        }
        self.pardon(collection.pending.iter().map(|&(reference, _)| reference).chain(roots).collect());
        for (reference, _) in collection.pending.into_iter().filter(|&(_, strength)| strength == Strength::Final) {
            objects::set_kind(reference, Kind::Record);
        }
        self.check_contents();
    }

    /// Checks that a remark has stayed within its bounds, makes the graph agree with it, and returns what is pending.
    fn adopt_remark(&mut self, collection: &Collection, roots: Vec<Ref>) -> BTreeSet<(Ref, Strength)> {
        let is_live = |object| collection.survivor(object).is_some();
        let needed = self.graph.strongly_reachable(roots);
        assert_eq!(needed.iter().find(|&&object| !is_live(object)), None, "a reachable object was freed");
        self.pardon(collection.pending.iter().map(|&(reference, _)| reference).collect());
        assert_eq!(self.condemned.iter().find(|&&object| is_live(object)), None, "earlier garbage was kept");
        for &(reference, strength) in &collection.pending {
            let node = self.graph.nodes.get_mut(&reference).unwrap();
            assert!(node.shape.kind.strength() == Some(strength) && !needed.contains(&node.edges[&0]));
            match strength {
                Strength::Final => node.shape.kind = Kind::Record,
                _ => _ = node.edges.remove(&0),
            }
        }
        self.graph.nodes.retain(|&object, _| is_live(object));
        let mut targets = self.graph.nodes.values().flat_map(|node| node.edges.values());
        assert_eq!(targets.find(|&&target| !is_live(target)), None, "a survivor names a freed object");
        collection.pending.iter().copied().collect()
    }

    fn check_ages_and_pins(&mut self, collection: &Collection, roots: &[Ref]) {
        let ages = collection.aged_bytes > 0;
        assert!(!ages || collection.kind == CollectionKind::Young && !self.heap.is_marking());
        let mut aged_bytes = 0;
        for (&object, node) in &mut self.graph.nodes {
            let survivor = collection.survivor(object).unwrap();
            assert!(survivor == object || !(node.is_pinned || roots.contains(&object)), "{object:?} was pinned");
            node.age = if ages && node.age == Age::New { Age::Aged } else { Age::Old };
            assert_eq!(collection.is_old(survivor), node.age == Age::Old);
            aged_bytes += if node.age == Age::Aged { node.bytes } else { 0 };
        }
        assert_eq!(collection.aged_bytes, aged_bytes);
    }

    fn check_contents(&self) {
        for (&object, node) in &self.graph.nodes {
            assert!(node.shape.is_intact(object, node.fill), "{object:?} was overwritten");
            let edges = (0..node.shape.slots).filter_map(|slot| Some((slot, objects::load(object, slot)?)));
            assert!(edges.eq(node.edges.iter().map(|(&slot, &target)| (slot, target))), "the slots of {object:?}");
        }
    }
}
