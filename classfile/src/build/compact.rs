//! Leaving out the constants that nothing refers to. The others keep their order, so each `ldc` still reaches its own.

use super::output::{Unwritable, Written};
use super::references::{Relinker, parts};
use super::{ClassBuilder, PoolBuilder};
use crate::Constant;

/// Which constants and which bootstrap methods are in use.
struct Marks {
    constants: Vec<bool>,
    bootstraps: Vec<bool>,
}

fn mark(pool: &PoolBuilder, mut pending: Vec<u16>) -> Written<Marks> {
    let mut marks =
        Marks { constants: vec![false; pool.count().into()], bootstraps: vec![false; pool.bootstraps.len()] };
    while let Some(index) = pending.pop() {
        let missing = || Unwritable(format!("#{index} is no constant, or lacks its bootstrap method"));
        let mut constant = pool.get(index).ok_or_else(missing)?;
        if std::mem::replace(&mut marks.constants[usize::from(index)], true) {
            continue;
        }
        let (indices, bootstrap) = parts(&mut constant);
        pending.extend(indices.into_iter().map(|index| *index));
        if let Some(position) = bootstrap.map(|position| usize::from(*position))
            && !std::mem::replace(marks.bootstraps.get_mut(position).ok_or_else(missing)?, true)
        {
            pending.extend(&pool.bootstraps[position]);
        }
    }
    Ok(marks)
}

/// For each position, the sum of the `sizes` before it.
fn numbers(sizes: impl Iterator<Item = u16>) -> Vec<u16> {
    sizes.scan(0, |next: &mut u16, size| Some(std::mem::replace(next, next.wrapping_add(size)))).collect()
}

impl ClassBuilder<'_> {
    /// Runs once all code is in attributes.
    pub(super) fn compact(&mut self) -> Written {
        self.pool.check()?;
        self.remove_attribute("BootstrapMethods");
        let old = std::mem::replace(&mut self.pool, PoolBuilder::new());
        let mut used = Vec::new();
        let mut note = |index, _| *used.push_mut(index);
        let mut relinker = Relinker::new(&old, &mut note);
        relinker.class(self)?;
        if let Some(name) = relinker.unknown {
            return Err(Unwritable(format!(
                "the pool cannot be compacted, since the attribute {name} may refer to it"
            )));
        }
        let marks = mark(&old, used)?;

        let size = |index: u16| match old.get(index) {
            None if index == 0 => 1,
            _ if !marks.constants[usize::from(index)] => 0,
            Some(Constant::Long(_) | Constant::Double(_)) => 2,
            _ => 1,
        };
        let new_indices = numbers((0..old.count()).map(size));
        let new_positions = numbers(marks.bootstraps.iter().map(|&is_used| is_used.into()));
        let renumbered = |index: u16| new_indices[usize::from(index)];
        for mut constant in
            (0..old.count()).filter(|&index| marks.constants[usize::from(index)]).filter_map(|index| old.get(index))
        {
            let (indices, bootstrap) = parts(&mut constant);
            for index in indices {
                *index = renumbered(*index);
            }
            if let Some(position) = bootstrap {
                *position = new_positions[usize::from(*position)];
            }
            self.pool.append(constant);
        }
        let rows = old.bootstraps.iter().zip(&marks.bootstraps).filter(|(_, is_used)| **is_used);
        self.pool.set_bootstraps(rows.map(|(row, _)| row.iter().copied().map(renumbered).collect()).collect());
        Relinker::new(&old, &mut |index, _| renumbered(index)).class(self)?;
        self.store_bootstraps()
    }
}
