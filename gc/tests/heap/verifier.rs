//! Verification catches the mistakes that a user of the heap can make.

use gc::{CollectionKind, Config, Ref};

use crate::mutator::Mutator;
use crate::objects::{self, Shape};

const PAIR: Shape = Shape::record(2, 0);

fn with_old_object() -> (Mutator, Ref) {
    let mut mutator = Mutator::new(Config { verify: true, ..Config::with_max(8 << 20) });
    let old = mutator.allocate_root(PAIR).unwrap();
    mutator.collect(CollectionKind::Full);
    (mutator, old)
}

fn freed_object(mutator: &mut Mutator) -> Ref {
    let object = mutator.allocate(PAIR).unwrap();
    mutator.collect(CollectionKind::Young);
    object
}

#[test]
#[should_panic(expected = "which is young, but the slot's card is clean")]
fn a_missing_barrier() {
    let (mut mutator, old) = with_old_object();
    objects::store_without_barrier(old, 1, mutator.allocate(Shape::record(0, 100)).ok());
    mutator.collect(CollectionKind::Young);
}

#[test]
#[should_panic(expected = "which is not an object")]
fn a_store_of_a_freed_object() {
    let (mut mutator, old) = with_old_object();
    objects::store(old, 0, Some(freed_object(&mut mutator)));
    mutator.collect(CollectionKind::Full);
}

#[test]
#[should_panic(expected = "which is not an object")]
fn a_store_of_an_integer() {
    let (mut mutator, old) = with_old_object();
    objects::store(old, 0, Ref::from_bits(42));
    mutator.collect(CollectionKind::Young);
}

#[test]
#[should_panic(expected = "the root")]
fn a_root_that_was_once_forgotten() {
    let (mut mutator, _) = with_old_object();
    let forgotten = freed_object(&mut mutator);
    mutator.roots.push(forgotten);
    mutator.collect(CollectionKind::Young);
}
