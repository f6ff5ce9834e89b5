//! Subtype tests (JVMS §6.5 `checkcast`), and the interface method tables, which are found by the same search.
//!
//! A class near the top of the hierarchy has a fixed place in the *display* of all its subclasses, so testing for it
//! is one comparison. Interfaces and deeper classes are *secondary*: they are searched for in a list, unless a bit
//! filter rules them out. Array classes other than `Object[]` are compared by their components.

use std::mem::offset_of;

use rustc_hash::FxHashSet;

use super::{Class, ClassId, Method, MethodId};
use crate::arena::IdSlice;
use crate::{Arena, AtomicId};

const DISPLAY_DEPTH: usize = 8;

/// The first part of every [`Class`], so its offsets are the class's.
#[repr(C)]
pub struct Supertypes {
    /// The last entry is always empty.
    display: [Option<ClassId>; DISPLAY_DEPTH + 1],
    /// This class's place in displays, or `DISPLAY_DEPTH`.
    depth: u32,
    /// The union of the [bits](Class::filter_bit) of the secondaries.
    filter: u64,
    /// It includes the class itself if that is secondary, and ends with an empty entry.
    secondaries: IdSlice<Secondary>,
}

#[repr(C)]
pub struct Secondary {
    class: Option<ClassId>,
    /// For an interface of a concrete class, what each [slot](Method::slot) selects. Entries are empty until
    /// [`select`](crate::linking::select) has filled them.
    methods: IdSlice<AtomicId<Method>>,
}

impl Secondary {
    /// A 32-bit [`ClassId`]; zero at the end of the list.
    pub const CLASS_OFFSET: usize = offset_of!(Secondary, class);
    /// The 32-bit address of an array of 32-bit [`MethodId`]s, each of which may be zero.
    pub const METHODS_OFFSET: usize = offset_of!(Secondary, methods);
}

impl Supertypes {
    pub const DISPLAY_OFFSET: usize = offset_of!(Supertypes, display);
    /// 32 bits: the class's index in a display. For one that has none, it is that of an entry which is always zero.
    pub const DEPTH_OFFSET: usize = offset_of!(Supertypes, depth);
    /// 64 bits.
    pub const FILTER_OFFSET: usize = offset_of!(Supertypes, filter);
    /// The 32-bit address of the first [`Secondary`].
    pub const SECONDARIES_OFFSET: usize = offset_of!(Supertypes, secondaries);

    /// The supertypes of `class`, which is not dereferenced. `primary` says whether it may have a place in displays.
    pub(crate) fn new(
        arena: &Arena,
        class: ClassId,
        parent: Option<ClassId>,
        interfaces: &[ClassId],
        Role { primary, concrete }: Role,
    ) -> Supertypes {
        let mut display = parent.map_or([None; _], |parent| parent.supertypes.display);
        let free = if primary { display.iter().position(Option::is_none) } else { None };
        let depth = free.unwrap_or(DISPLAY_DEPTH);
        if depth < DISPLAY_DEPTH {
            display[depth] = Some(class);
        }
        let mut seen = FxHashSet::default();
        let inherited = interfaces.iter().chain(&parent).flat_map(|direct| direct.secondaries());
        let mut secondaries: Vec<Secondary> = (inherited.filter(|&other| seen.insert(other)))
            .map(|other| {
                let slots = if concrete && other.is_interface() { other.methods.len() } else { 0 };
                Secondary { class: Some(other), methods: arena.add_empty_ids(slots) }
            })
            .collect();
        if depth == DISPLAY_DEPTH {
            secondaries.push(Secondary { class: Some(class), methods: arena.add_empty_ids(0) });
        }
        // An entry with no class ends the list.
        secondaries.push(Secondary { class: None, methods: arena.add_empty_ids(0) });
        let filter = secondaries.iter().filter_map(|entry| entry.class).fold(0, |bits, id| bits | filter_bit(id));
        Supertypes { display, depth: depth as u32, filter, secondaries: arena.add_all(secondaries.into_iter()) }
    }
}

pub(crate) struct Role {
    pub(crate) primary: bool,
    /// Whether the class can have instances, and so needs interface method tables.
    pub(crate) concrete: bool,
}

#[inline(always)]
fn filter_bit(class: ClassId) -> u64 {
    1 << (class.bits().wrapping_mul(0x9e37_79b9) >> 26)
}

impl Class {
    /// Whether a value of this class may be assigned to a variable of class `other`.
    #[inline(always)]
    pub fn is_subtype_of(&self, other: ClassId) -> bool {
        self.is_evidently_subtype_of(other) || other.display_index().is_none() && self.has_secondary(other)
    }

    /// The part of [`Class::is_subtype_of`] that needs no search: false means only "perhaps not".
    #[inline(always)]
    pub fn is_evidently_subtype_of(&self, other: ClassId) -> bool {
        self.id == other || self.supertypes.display.get(other.supertypes.depth as usize) == Some(&Some(other))
    }

    fn has_secondary(&self, other: ClassId) -> bool {
        match other.component {
            Some(wanted) => self.component.is_some_and(|component| component.is_subtype_of(wanted)),
            None => self.supertypes.filter & filter_bit(other) != 0 && self.secondary(other).is_some(),
        }
    }

    #[inline(always)]
    fn secondary(&self, class: ClassId) -> Option<&Secondary> {
        self.supertypes.secondaries.iter().find(|entry| entry.class == Some(class))
    }

    /// Where every subtype has this class in its display, if they do.
    #[inline(always)]
    pub fn display_index(&self) -> Option<usize> {
        Some(self.supertypes.depth as usize).filter(|&depth| depth < DISPLAY_DEPTH)
    }

    /// The bit that every subtype has in its filter, if this class is secondary and not an array class.
    pub fn filter_bit(&self) -> u64 {
        filter_bit(self.id)
    }

    fn secondaries(&self) -> impl Iterator<Item = ClassId> {
        self.supertypes.secondaries.iter().filter_map(|entry| entry.class)
    }

    /// Every interface that this class implements or this interface extends, directly or not.
    pub fn all_interfaces(&self) -> impl Iterator<Item = ClassId> {
        self.secondaries().filter(|&other| other != self.id && other.is_interface())
    }

    /// What a call of the interface method `method` selects, if that has been worked out.
    #[inline(always)]
    pub fn interface_method(&self, method: MethodId) -> Option<MethodId> {
        self.itable_entry(method)?.get()
    }

    #[inline(always)]
    pub(crate) fn itable_entry(&self, method: MethodId) -> Option<&AtomicId<Method>> {
        self.secondary(method.class)?.methods.get(method.slot()? as usize)
    }
}
