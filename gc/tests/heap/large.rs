//! What only a large heap does: marking on several threads, and giving back the pages of its cards.

use gc::CollectionKind::{Full, Young};
use gc::Config;

use crate::mutator::Mutator;
use crate::objects::{Kind, Shape, load, store};

const MIB: usize = 1 << 20;

#[test]
fn several_threads_mark_what_one_would() {
    const COUNT: usize = 300_000;
    let outcomes = [1, 4].map(|threads| {
        let config = Config { initial_bytes: 96 * MIB, marking_threads: Some(threads), ..Config::with_max(96 * MIB) };
        let mut mutator = Mutator::new(config);
        let table = mutator.allocate_root(Shape { kind: Kind::Array, slots: COUNT, data_bytes: 0 }).unwrap();
        for index in 0..COUNT {
            // Each has a child of its own, which every hundredth holds weakly, and shares another object with others.
            let kind = if index % 100 == 0 { Kind::Weak } else { Kind::Record };
            let parent = mutator.allocate(Shape { kind, slots: 2, data_bytes: 0 }).unwrap();
            store(table, index, Some(parent));
            store(parent, 0, Some(mutator.allocate(Shape::record(0, 8)).unwrap()));
            store(parent, 1, load(table, index * 7919 % (index + 3).min(COUNT)));
        }
        assert!(mutator.collections.is_empty());
        let collection = mutator.collect(Full);
        let parents = (0..COUNT).map(|index| load(table, index).unwrap());
        assert!(
            parents.clone().chain(parents.filter_map(|it| load(it, 0))).all(|it| collection.survivor(it).is_some())
        );
        assert_eq!(collection.pending.len(), COUNT / 100);
        collection.used_after
    });
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
fn a_store_is_seen_however_long_its_card_has_been_clean() {
    let mut mutator = Mutator::new(Config::with_max(512 * MIB));
    let holders = [(); 12].map(|()| {
        // These pages are never touched.
        let padding = mutator.heap.allocate_in_pause(16 * MIB, |_| ()).unwrap();
        Shape::record(0, 0).initialise(padding, 0);
        mutator.roots.push(padding);
        mutator.allocate_root(Shape::record(1, 40_000)).unwrap()
    });
    for round in 0..60 {
        let (holder, young) = (holders[round % holders.len()], mutator.allocate(Shape::record(0, 8)).unwrap());
        store(holder, 0, Some(young));
        assert_eq!(mutator.collect(Young).survivor(young), Some(young), "in round {round}");
    }
}
