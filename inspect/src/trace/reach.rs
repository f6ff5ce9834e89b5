//! Telling the replay which objects are garbage, and what keeps each of the others alive.
//!
//! Only a [search](Paths) from the VM's own roots can say. One is *due* whenever a reference may have gone: an object has left
//! the last slot that held it, a reference has been overwritten, or unwatched code has run. It ends as soon as it has found
//! all that was alive before, so it is short unless something has died.
//!
//! Searches are paid for from a *credit*, in objects reached, that grows with each step. So a long recording or a large heap is
//! searched less often. An object may then turn grey some steps late, but never early.

use runtime::heap::{Holder, Paths};
use runtime::threads::StoppedWorld;
use runtime::{Class, Object, Rooted, Unrooted, known};
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::Names;
use crate::record::{Keeper, Record};

const FIRST_CREDIT: i64 = 30_000_000;
const CREDIT_PER_STEP: i64 = 300;
/// A line of the recording costs about as much as reaching so many objects.
const KEEPER_COST: usize = 500;
/// Of the objects with no number between two that have one.
const MAX_THROUGH: usize = 8;

pub(super) struct Reach {
    /// How many slots of watched frames hold each object.
    slots: FxHashMap<u64, u32>,
    /// What watched code has made always has a card, so nothing is said of its slots.
    made: FxHashSet<u64>,
    lost: FxHashSet<u64>,
    keepers: FxHashMap<u64, Keeper>,
    is_due: bool,
    has_run_unwatched: bool,
    credit: i64,
}

impl Default for Reach {
    fn default() -> Reach {
        let (slots, made, lost, keepers) = Default::default();
        Reach { slots, made, lost, keepers, is_due: false, has_run_unwatched: false, credit: FIRST_CREDIT }
    }
}

impl Reach {
    pub(super) fn distrust(&mut self) {
        self.is_due = true;
    }

    pub(super) fn note_unwatched_code(&mut self) {
        self.is_due = true;
        self.has_run_unwatched = true;
    }

    pub(super) fn note_allocation(&mut self, id: u64) {
        self.made.insert(id);
    }

    /// A frame that held the objects `before` holds those `now`.
    pub(super) fn change_slots(
        &mut self,
        before: impl Iterator<Item = u64>,
        now: impl Iterator<Item = u64>,
    ) -> Vec<Record> {
        let (mut entered, mut left, mut found) = (Vec::new(), Vec::new(), Vec::new());
        for id in now {
            let count = self.slots.entry(id).or_default();
            *count += 1;
            if *count == 1 {
                entered.push(id);
            }
            // A weak reference or the table of interned strings has given it back, and with it all that it holds.
            if self.lost.remove(&id) {
                found.push(id);
                self.note_unwatched_code();
            }
        }
        for id in before {
            let count = self.slots.entry(id).or_insert(1);
            *count -= 1;
            if *count == 0 {
                self.slots.remove(&id);
                left.push(id);
                self.is_due = true;
            }
        }
        entered.retain(|id| !self.made.contains(id));
        left.retain(|id| !self.made.contains(id));
        let mut records = Vec::new();
        if !entered.is_empty() || !left.is_empty() {
            records.push(Record::Slots { entered, left });
        }
        if !found.is_empty() {
            records.push(Record::Reach { lost: Vec::new(), found, keepers: Vec::new() });
        }
        records
    }

    /// Counts a step, and says whether a search is to come before it.
    pub(super) fn wants_search(&mut self) -> bool {
        self.credit += CREDIT_PER_STEP;
        self.is_due && self.credit > 0
    }

    /// `starts` are the objects in the slots, and the classes on show. Paths from those mean most to the reader.
    pub(super) fn search(&mut self, world: &StoppedWorld, starts: &[Rooted], names: &Names) -> Option<Record> {
        let mut missing = names.all().len() - self.lost.len();
        // What was lost can come back unseen, through a weak reference. Only a whole search shows that it has not.
        let may_have_returned = std::mem::take(&mut self.has_run_unwatched) && !self.lost.is_empty();
        let is_last = |object| {
            missing -= usize::from(names.find(object).is_some_and(|id| !self.lost.contains(&id)));
            missing == 0 && !may_have_returned
        };
        let starts: Vec<&Object> = starts.iter().map(|start| &**start).collect();
        let paths = Paths::search(world, &starts, is_last);
        let (mut lost, mut found, mut keepers) = (Vec::new(), Vec::new(), Vec::new());
        for (object, id) in names.all() {
            if paths.find(object).is_none() {
                if self.lost.insert(id) {
                    lost.push(id);
                }
                continue;
            }
            if self.lost.remove(&id) {
                found.push(id);
            }
            if self.slots.contains_key(&id) {
                continue;
            }
            let keeper = keeper_of(object, id, &paths, names);
            if self.keepers.get(&id) != Some(&keeper) {
                self.keepers.insert(id, keeper.clone());
                keepers.push(keeper);
            }
        }
        self.is_due = false;
        self.credit -= (paths.count() + names.all().len() + KEEPER_COST * keepers.len()) as i64;
        lost.sort_unstable();
        if lost.is_empty() && found.is_empty() && keepers.is_empty() {
            None
        } else {
            Some(Record::Reach { lost, found, keepers })
        }
    }

    pub(super) fn forget(&mut self, freed: &[u64]) {
        for id in freed {
            self.made.remove(id);
            self.lost.remove(id);
            self.keepers.remove(id);
        }
        self.is_due = true;
    }
}

/// Goes back along the path to `object`, as far as one that has a number, or a root.
fn keeper_of(mut object: Unrooted, id: u64, paths: &Paths, names: &Names) -> Keeper {
    let mut keeper = Keeper { id, through: Vec::new(), by: None, root: None, name: None };
    while keeper.through.len() <= MAX_THROUGH
        && let Some((_, holder)) = paths.find(object)
    {
        match holder {
            Holder::Object(holder)
                if let Some((mirror, _)) = paths.find(holder).filter(|(it, _)| known::CLASS.is_class_of(it)) =>
            {
                return Keeper { root: Some("class"), name: Some(Class::of_mirror(mirror).to_string()), ..keeper };
            }
            Holder::Object(holder) if let Some(by) = names.find(holder) => return Keeper { by: Some(by), ..keeper },
            Holder::Object(holder) => {
                keeper.through.extend(paths.find(holder).map(|(it, _)| it.class().to_string()));
                object = holder;
            }
            Holder::Thread(thread) => {
                let name = super::threads::name_of(thread.java_object().as_deref());
                return Keeper { root: Some("thread"), name: Some(name), ..keeper };
            }
            Holder::Start | Holder::Vm => return Keeper { root: Some("vm"), ..keeper },
        }
    }
    keeper
}
