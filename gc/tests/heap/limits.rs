//! The heap's size: running out, growing, shrinking, and shapes that strain the collector.

use gc::{CollectionKind, Config, CreateError, Heap, MAX_HEAP_BYTES, OutOfMemory};

use crate::mutator::Mutator;
use crate::objects::{self, Kind, Shape};

const MIB: usize = 1 << 20;
const KIB_OBJECT: Shape = Shape::record(1, 1012);

#[test]
fn impossible_sizes_are_refused() {
    for max in [0, MIB, MAX_HEAP_BYTES + 1, usize::MAX] {
        assert!(matches!(Heap::new(Config::with_max(max)), Err(CreateError::MaxOutOfRange)));
    }
    let config = Config { initial_bytes: 9 * MIB, ..Config::with_max(8 * MIB) };
    assert!(matches!(Heap::new(config), Err(CreateError::InitialAboveMax)));

    let mut mutator = Mutator::new(Config::with_max(8 * MIB));
    for bytes in [8 * MIB + 1, MAX_HEAP_BYTES, usize::MAX - 8] {
        assert_eq!(mutator.allocate(Shape::record(0, bytes)), Err(OutOfMemory));
    }
}

#[test]
fn the_whole_heap_can_be_filled_and_then_filled_with_another_size() {
    let mut mutator = Mutator::new(Config::with_max(8 * MIB));
    for bytes in [16, 64 << 10, 128, 8 * MIB, 32 << 10] {
        mutator.roots.clear();
        while mutator.allocate_root(Shape::record(0, bytes - 8)).is_ok() {}
        assert_eq!(mutator.roots.len() * bytes, 8 * MIB, "objects of {bytes} bytes");
        assert_eq!(mutator.collections.last(), Some(&CollectionKind::FullClearingSoft));
    }
}

#[test]
fn the_last_free_cells_are_found() {
    let mut mutator = Mutator::new(Config::with_max(2 * MIB));
    let shape = Shape::record(0, 56);
    while mutator.allocate_root(shape).is_ok() {}
    let mut freed = [20_000, 9_000, 3].map(|index| mutator.roots.remove(index));
    let mut found = freed.map(|_| mutator.allocate_root(shape).unwrap());
    freed.sort();
    found.sort();
    assert_eq!(found, freed);
    assert_eq!(mutator.allocate(shape), Err(OutOfMemory));
}

#[test]
fn soft_referents_go_only_when_memory_is_out() {
    let mut mutator = Mutator::new(Config::with_max(8 * MIB));
    let soft = mutator.allocate_root(Shape { kind: Kind::KeptSoft, slots: 1, data_bytes: 0 }).unwrap();
    let cached = mutator.allocate(Shape::record(0, 5 * MIB)).unwrap();
    objects::store(soft, 0, Some(cached));
    for _ in 0..10 {
        mutator.allocate(Shape::record(0, 2 * MIB)).unwrap();
    }
    assert_eq!(objects::load(soft, 0), Some(cached));
    mutator.allocate(Shape::record(0, 5 * MIB)).unwrap();
    assert_eq!(objects::load(soft, 0), None);
}

#[test]
fn scattered_survivors_do_not_keep_a_large_object_out() {
    let mut mutator = Mutator::new(Config::with_max(16 * MIB));
    while mutator.allocate_root(KIB_OBJECT).is_ok() {}
    mutator.roots = mutator.roots.iter().copied().step_by(512).collect();
    mutator.allocate(Shape::record(0, 14 * MIB)).unwrap();
    assert!(mutator.heap.usage().committed <= 16 * MIB);
}

#[test]
fn the_heap_follows_the_live_data() {
    let mut mutator = Mutator::new(Config::with_max(1024 * MIB));
    for _ in 0..200 << 10 {
        mutator.allocate(KIB_OBJECT).unwrap();
    }
    assert!(mutator.heap.usage().committed <= 40 * MIB);
    assert!(mutator.collections.iter().all(|&kind| kind == CollectionKind::Young));

    for _ in 0..128 << 10 {
        mutator.allocate_root(KIB_OBJECT).unwrap();
    }
    assert!(mutator.heap.usage().committed >= 128 * MIB);
    mutator.roots.clear();
    assert!(mutator.collect(CollectionKind::Full).committed <= 50 * MIB);
}

#[test]
fn old_garbage_is_collected_long_before_the_maximum() {
    let mut mutator = Mutator::new(Config::with_max(1024 * MIB));
    mutator.roots = vec![mutator.allocate(KIB_OBJECT).unwrap(); 16 << 10];
    for index in (0..16 << 10).cycle().take(400 << 10) {
        mutator.roots[index] = mutator.allocate(KIB_OBJECT).unwrap();
        assert!(mutator.heap.usage().committed <= 100 * MIB);
    }
}

#[test]
fn stress_collects_after_the_stated_amount_and_sometimes_in_full() {
    let mut mutator = Mutator::new(Config { stress_bytes: Some(16 << 10), ..Config::with_max(64 * MIB) });
    for _ in 0..1024 {
        mutator.allocate(KIB_OBJECT).unwrap();
    }
    assert!((48..=80).contains(&mutator.collections.len()), "{} collections", mutator.collections.len());
    assert!(mutator.collections.contains(&CollectionKind::Full));
}

#[test]
fn a_long_list_needs_no_deep_stack() {
    let mut mutator = Mutator::new(Config::with_max(64 * MIB));
    for _ in 0..1_000_000 {
        let link = mutator.allocate(Shape::record(2, 0)).unwrap();
        objects::store(link, 0, mutator.roots.pop());
        mutator.roots.push(link);
    }
    assert_eq!(mutator.collect(CollectionKind::Full).used_after, 16_000_000);
}
