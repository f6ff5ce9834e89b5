//! `jsr` and `ret` (JVMS §4.10.2.5). A local that a subroutine never touches keeps, for each
//! caller, the type that it had at the call.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::error::Checked;
use super::frame::Frame;
use super::inference::{Flow, State};
use super::method::Body;
use super::types::Type;

/// The subroutines that every path to an instruction is inside, outermost first.
#[derive(Clone, Default)]
pub(super) struct Active(Vec<(u16, Touched)>);

/// A bit for each local that has been used since a subroutine was entered.
#[derive(Clone, Default)]
struct Touched(Vec<u64>);

#[derive(Default)]
pub(super) struct Subroutine {
    /// The state at each call so far, by the offset that it returns to.
    calls: BTreeMap<u32, State>,
    /// Its one `ret`, once reached: the offset, the frame, and what was touched on the way.
    exit: Option<Rc<(u32, Frame, Touched)>>,
}

impl Touched {
    fn contains(&self, slot: usize) -> bool {
        self.0.get(slot / 64).is_some_and(|word| word >> (slot % 64) & 1 != 0)
    }

    /// Adds the bits of one word, and tells whether any was new.
    fn add(&mut self, position: usize, bits: u64) -> bool {
        self.0.resize(self.0.len().max(position + 1), 0);
        let word = &mut self.0[position];
        std::mem::replace(word, *word | bits) & bits != bits
    }

    fn add_all(&mut self, other: &Self) -> bool {
        other.0.iter().enumerate().fold(false, |is_new, (position, &bits)| self.add(position, bits) | is_new)
    }
}

impl Active {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// The words of memory that it takes.
    pub fn size(&self) -> usize {
        self.0.iter().map(|(_, touched)| 4 + touched.0.len()).sum()
    }

    /// Notes the use of a local, and tells whether that is news.
    pub fn touch(&mut self, slot: usize) -> bool {
        self.0.iter_mut().fold(false, |is_new, (_, touched)| touched.add(slot / 64, 1 << (slot % 64)) | is_new)
    }

    /// Keeps the subroutines that both are inside, and tells whether anything changed.
    pub fn join(&mut self, other: &Self) -> bool {
        if self.is_empty() {
            return false;
        }
        let others: BTreeMap<_, _> = other.0.iter().map(|(entry, touched)| (entry, touched)).collect();
        let mut has_changed = false;
        self.0.retain_mut(|(entry, touched)| {
            let shared = others.get(entry);
            has_changed |= shared.is_none_or(|more| touched.add_all(more));
            shared.is_some()
        });
        has_changed
    }
}

impl Body<'_, '_> {
    /// Follows a `jsr`, whose return address is already on the stack.
    pub fn call(&mut self, flow: &mut Flow, active: Active, entry: u16, return_to: u32) -> Checked {
        require!(active.0.iter().all(|(inside, _)| *inside != entry), "Recursive call to jsr entry");
        let mut inner = active.clone();
        inner.0.push((entry, Touched::default()));
        let call = State { frame: self.frame.clone(), active };
        self.forget_unconstructed()?;
        self.reach(flow, entry.into(), &inner, None)?;

        self.keep(call.frame.size() + call.active.size())?;
        let subroutine = flow.subroutines.entry(entry).or_default();
        subroutine.calls.insert(return_to, call.clone());
        match subroutine.exit.clone() {
            Some(exit) => self.resume(flow, return_to, call, &exit.1, &exit.2),
            None => Ok(()),
        }
    }

    /// Follows a `ret` to every caller.
    pub fn return_from(&mut self, flow: &mut Flow, active: Active, slot: u16) -> Checked {
        let found = self.frame.local(slot.into());
        let Type::ReturnAddress(entry) = found else {
            return Err(self.context.unexpected("Bad local variable type", "a return address", found));
        };
        let inside = active.0.into_iter().find(|(inside, _)| *inside == entry);
        require!(inside.is_some(), "Illegal return from subroutine");
        self.forget_unconstructed()?;
        let exit = Rc::new((self.pc, self.frame.clone(), inside.unwrap_or_default().1));
        self.keep(exit.1.size())?;

        let subroutine = flow.subroutines.entry(entry).or_default();
        let earlier = subroutine.exit.replace(exit.clone());
        require!(earlier.is_none_or(|earlier| earlier.0 == self.pc), "Multiple returns to single jsr");
        for (return_to, call) in subroutine.calls.clone() {
            self.resume(flow, return_to, call, &exit.1, &exit.2)?;
        }
        Ok(())
    }

    /// An object that is not yet constructed can pass neither into a subroutine nor out of one.
    fn forget_unconstructed(&mut self) -> Checked {
        self.replace(|slot| matches!(slot, Type::Uninitialized(_)), Type::Top)
    }

    /// Continues after a call, with what the subroutine has made of its frame.
    fn resume(&mut self, flow: &mut Flow, at: u32, mut call: State, exit: &Frame, touched: &Touched) -> Checked {
        let length = call.frame.locals.len().max(exit.locals.len());
        self.context.spend(length + call.frame.size() + call.active.size() + call.active.depth() * touched.0.len())?;
        let local = |slot| if touched.contains(slot) { exit.local(slot) } else { call.frame.local(slot) };
        let is_split = |slot| local(slot).is_wide() && local(slot + 1) != Type::Half;
        let locals = (0..length).map(|slot| if is_split(slot) { Type::Top } else { local(slot) }).collect();
        self.adopt(exit)?;
        self.frame.locals = Rc::new(locals);
        for (_, outer) in &mut call.active.0 {
            outer.add_all(touched);
        }
        self.reach(flow, at, &call.active, None)
    }
}
