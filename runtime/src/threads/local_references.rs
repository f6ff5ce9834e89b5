//! JNI's local references: a stack of frames of slots. A deleted slot is reused by its own frame, so adding and deleting
//! take constant time in any order, and a frame is as large as the most references that it has held at once.

use crate::{Object, Unrooted};

#[derive(Default)]
pub struct LocalReferences {
    slots: Vec<Slot>,
    /// A thread that native code has attached makes references before it has any other frame.
    innermost: Frame,
    /// Each with what has pushed the frame that follows it.
    outer: Vec<(Frame, Pusher)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Used(Unrooted),
    /// With the next free slot of the frame.
    Free(u32),
}

/// Ends a list of free slots.
const NO_SLOT: u32 = u32::MAX;

/// One word, since each call of a native method moves it twice.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Frame {
    start: u32,
    first_free: u32,
}

impl Default for Frame {
    fn default() -> Frame {
        Frame { start: 0, first_free: NO_SLOT }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
enum Pusher {
    Call,
    /// Only such a frame may native code pop.
    NativeCode,
}

impl LocalReferences {
    /// Gives the number of the reference's slot.
    #[inline]
    pub fn add(&mut self, object: &Object) -> usize {
        self.add_unrooted(object.unrooted())
    }

    #[inline]
    fn add_unrooted(&mut self, object: Unrooted) -> usize {
        if self.innermost.first_free == NO_SLOT {
            self.slots.push(Slot::Used(object));
            return self.slots.len() - 1;
        }
        let index = self.innermost.first_free as usize;
        if let Slot::Free(next) = std::mem::replace(&mut self.slots[index], Slot::Used(object)) {
            self.innermost.first_free = next;
        }
        index
    }

    /// Does nothing unless the slot still holds `object`.
    pub fn delete(&mut self, index: usize, object: Unrooted) {
        if self.slots.get(index) != Some(&Slot::Used(object)) {
            return;
        }
        let frame = if index >= self.innermost.start as usize {
            &mut self.innermost
        } else {
            let after = self.outer.partition_point(|(frame, _)| frame.start as usize <= index);
            &mut self.outer[after - 1].0
        };
        self.slots[index] = Slot::Free(std::mem::replace(&mut frame.first_free, index as u32));
    }

    /// Begins the frame of a call of native code, and gives what [`LocalReferences::end_call`] needs.
    #[inline]
    pub fn begin_call(&mut self) -> usize {
        self.push(Pusher::Call);
        self.outer.len() - 1
    }

    /// Ends that frame, and any that the native code has pushed and not popped.
    #[inline]
    pub fn end_call(&mut self, depth: usize) {
        while self.outer.len() > depth {
            self.pop();
        }
    }

    /// `PushLocalFrame`.
    pub fn push_frame(&mut self) {
        self.push(Pusher::NativeCode);
    }

    /// `PopLocalFrame`.
    pub fn pop_frame(&mut self) {
        if matches!(self.outer.last(), Some((_, Pusher::NativeCode))) {
            self.pop();
        }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Unrooted> {
        self.slots.iter().filter_map(|&slot| match slot {
            Slot::Used(object) => Some(object),
            Slot::Free(_) => None,
        })
    }

    #[inline]
    fn push(&mut self, pusher: Pusher) {
        self.outer.push((self.innermost, pusher));
        self.innermost = Frame { start: self.slots.len() as u32, first_free: NO_SLOT };
    }

    #[inline]
    fn pop(&mut self) {
        self.slots.truncate(self.innermost.start as usize);
        self.innermost = self.outer.pop().map(|(frame, _)| frame).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_reused_by_its_own_frame_alone() {
        let [first, second, third] = [1, 2, 3].map(|bits| Unrooted::from_bits(bits).unwrap());
        let bits = |references: &LocalReferences| references.objects().map(Unrooted::bits).collect::<Vec<_>>();
        let mut references = LocalReferences::default();
        let call = references.begin_call();
        assert_eq!([references.add_unrooted(first), references.add_unrooted(second)], [0, 1]);
        references.push_frame();
        references.delete(0, first);
        references.delete(0, first);
        references.delete(1, third);
        assert_eq!(references.add_unrooted(third), 2);
        references.pop_frame();
        references.pop_frame();
        assert_eq!(bits(&references), [2]);
        assert_eq!([references.add_unrooted(third), references.add_unrooted(first)], [0, 2]);
        references.push_frame();
        references.end_call(call);
        assert_eq!(bits(&references), [0; 0]);
    }
}
