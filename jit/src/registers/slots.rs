//! Where values are saved to their slots, and which of them share one.
//!
//! The walk saves a value wherever it loses its register. If those places together run more often than its definition, it
//! is saved just once, there, instead. So a loop pays nothing for a call on a rare path, and an invariant is not saved on
//! every trip.
//!
//! Two values share a slot if the stretches of the block order in which they are live do not overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;

use super::liveness::Liveness;
use crate::lir::{Allocation, Form, Function, Op, Place, Step, Value};

/// What a save on a path that hardly runs costs, in runs for each call of the method. It takes room.
const COLD_SAVE: f32 = 0.02;

#[derive(Clone, Default)]
struct Lifetime {
    /// By position in the order of the blocks.
    start: usize,
    end: usize,
    needs_slot: bool,
    /// Of the saves that the walk has asked for.
    cost: f32,
    is_saved_at_definition: bool,
}

pub(super) fn assign<'a>(function: &Function, liveness: &Liveness, mut steps: Vec<Vec<Step<'a>>>) -> Allocation<'a> {
    let mut lifetimes = measure(function, liveness);
    for (block, steps) in function.blocks.values().zip(&steps) {
        for step in steps {
            match step {
                &Step::Save { value, at_definition: false, .. } => {
                    lifetimes[value].needs_slot = true;
                    lifetimes[value].cost += block.frequency + COLD_SAVE;
                }
                Step::Shuffle(moves) => {
                    for it in moves {
                        if let Place::Slot(phi) = it.to {
                            lifetimes[phi].needs_slot = true;
                        }
                    }
                }
                _ => {}
            }
        }
    }
    // A definition comes before all else that is done with its value.
    for &block in &function.order {
        steps[block.as_u32() as usize].retain(|step| {
            let &Step::Save { value, at_definition, .. } = step else { return true };
            let lifetime = &mut lifetimes[value];
            if at_definition {
                lifetime.is_saved_at_definition =
                    lifetime.needs_slot && function.blocks[block].frequency <= lifetime.cost;
            }
            at_definition == lifetime.is_saved_at_definition
        });
    }

    let mut saved: Vec<_> = lifetimes.iter().filter(|(_, lifetime)| lifetime.needs_slot).collect();
    saved.sort_by_key(|(_, lifetime)| lifetime.start);
    let mut slots = SecondaryMap::new();
    let mut slot_count = 0;
    // Vectors share only with one another.
    let mut by_end = [BinaryHeap::new(), BinaryHeap::new()];
    for (value, lifetime) in saved {
        let form = function.form(value);
        let by_end = &mut by_end[usize::from(form == Form::Vector)];
        slots[value] = match by_end.peek() {
            Some(&Reverse((end, slot))) if end < lifetime.start => {
                by_end.pop();
                slot
            }
            _ => {
                slot_count += form.words();
                slot_count - form.words()
            }
        };
        by_end.push(Reverse((lifetime.end, slots[value])));
    }
    Allocation { steps, slots, slot_count }
}

fn measure(function: &Function, liveness: &Liveness) -> SecondaryMap<Value, Lifetime> {
    let mut lifetimes = SecondaryMap::<Value, Lifetime>::with_capacity(function.values.len());
    let mut position = 0;
    for &id in &function.order {
        let block = &function.blocks[id];
        for instruction in &block.instructions {
            position += 1;
            for value in instruction.read().chain(instruction.held()) {
                lifetimes[value].end = position;
            }
            if let Some(output) = instruction.output {
                lifetimes[output].start = position;
            }
        }
        for &(value, _) in &liveness.at_end[id] {
            lifetimes[value].end = position;
        }
        // A phi's slot is written by each jump that leads to it.
        if matches!(block.last().op, Op::Jump) {
            for &phi in &function.blocks[block.successors[0]].phis {
                let lifetime = &mut lifetimes[phi];
                if lifetime.start == 0 {
                    lifetime.start = position;
                }
                lifetime.end = position;
            }
        }
    }
    lifetimes
}
