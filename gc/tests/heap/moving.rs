//! What moving objects is for, and when it is left undone.

use gc::CollectionKind::{Compacting, Full};
use gc::{Config, Ref};

use crate::mutator::Mutator;
use crate::objects::{Kind, Shape, load, store};

const MIB: usize = 1 << 20;

/// Makes `bytes` of objects, and returns a root that holds every `step`th.
fn keep_some(mutator: &mut Mutator, bytes: usize, shape: Shape, step: usize) -> Ref {
    let count = bytes / shape.bytes();
    let array = mutator.allocate_root(Shape { kind: Kind::Array, slots: count, data_bytes: 0 }).unwrap();
    for index in 0..count {
        store(array, index, Some(mutator.allocate(shape).unwrap()));
    }
    for index in (0..count).filter(|index| index % step != 0) {
        store(array, index, None);
    }
    array
}

#[test]
fn scattered_survivors_of_one_size_leave_room_for_the_next() {
    let mut mutator = Mutator::new(Config::with_max(12 * MIB));
    let shapes = [200, 300, 500, 900, 2_000, 5_000, 9_000, 20_000].map(|bytes| Shape::record(0, bytes));
    for (shape, array) in shapes.map(|shape| (shape, keep_some(&mut mutator, 6 * MIB, shape, 40))) {
        for index in (0..6 * MIB / shape.bytes()).step_by(40) {
            assert!(shape.is_intact(load(array, index).unwrap(), 0xab));
        }
    }
}

#[test]
fn sparse_blocks_are_emptied_only_once_the_program_has_left_them_alone() {
    let mut mutator = Mutator::new(Config::with_max(256 * MIB));
    keep_some(&mut mutator, 32 * MIB, Shape::record(0, 120), 8);
    let moved = [(); 3].map(|()| mutator.collect(Full).moved_bytes() / MIB);
    assert_eq!(moved, [0, 3, 0]);
    mutator.heap.shrink();
    assert!(mutator.heap.usage().committed < 6 * MIB);
}

#[test]
fn a_pinned_object_stays_until_it_dies() {
    let mut mutator = Mutator::new(Config { stress_moving: true, verify: true, ..Config::with_max(16 * MIB) });
    for shape in [Shape::record(0, 24), Shape::record(0, 100_000)] {
        let holder = mutator.allocate_root(Shape::record(2, 0)).unwrap();
        store(holder, 0, mutator.allocate(shape).ok());
        mutator.heap.pin(load(holder, 0).unwrap());
        store(holder, 1, mutator.allocate(shape).ok());
        let [pinned, free] = [0, 1].map(|slot| load(holder, slot).unwrap());
        let moved = mutator.collect(Compacting).survivor(free);
        assert_eq!([load(holder, 0), load(holder, 1)], [Some(pinned), moved]);
        assert!(moved != Some(free) && shape.is_intact(moved.unwrap(), 0xab));
        store(holder, 0, None);
        assert_eq!(mutator.collect(Compacting).survivor(pinned), None);
    }
}
