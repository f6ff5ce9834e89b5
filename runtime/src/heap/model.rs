//! Describing Java objects to the collector.

use gc::{ObjectModel, Strength, Visitor};

use super::{Object, Unrooted, totals, usage};
use crate::flags::Flag;
use crate::method_area::{STATICS_OFFSET, Shape};
use crate::threads::continuations;
use crate::{Class, JavaType, KnownClass, KnownField, known, vm};

pub(super) fn advance_soft_clock() {
    let millis = vm().heap.created.elapsed().as_millis() as i64;
    if known::SOFT_REFERENCE.if_loaded().is_some_and(|class| class.is_initialized()) {
        known::SOFT_REFERENCE_CLOCK.set_static(millis);
    }
}

/// The layout of Java objects, with what the collector's inner loop needs looked up beforehand.
pub(super) struct Model {
    referent_offset: u32,
    next_offset: u32,
    /// A soft reference that was last used before this is not worth its memory.
    soft_deadline: i64,
}

impl Model {
    /// Enough for any object but a `Reference`.
    pub(super) const PLAIN: Model = Model { referent_offset: 0, next_offset: 0, soft_deadline: 0 };

    pub(super) fn new() -> Model {
        fn offset<T: JavaType>(class: &KnownClass, field: &KnownField<T>) -> u32 {
            class.if_loaded().map_or(0, |_| field.id().offset)
        }
        let free_mib = (usage().max.saturating_sub(totals().used_after_last) >> 20) as i64;
        let soft_class = known::SOFT_REFERENCE.if_loaded().filter(|class| class.is_initialized());
        let clock = soft_class.map_or(0, |_| known::SOFT_REFERENCE_CLOCK.get_static());
        Model {
            referent_offset: offset(&known::REFERENCE, &known::REFERENCE_REFERENT),
            next_offset: offset(&known::REFERENCE, &known::REFERENCE_NEXT),
            soft_deadline: clock - free_mib * vm().flags.number(Flag::SoftRefLRUPolicyMSPerMB),
        }
    }

    /// Whether a final `Reference` has been enqueued, after which it holds its referent strongly.
    fn is_inactive(&self, reference: &Object) -> bool {
        // SAFETY: the caller has seen that it is a `Reference`.
        unsafe { reference.field(self.next_offset) }.get::<Option<Unrooted>>().is_some()
    }
}

// SAFETY: a class's layout lists exactly its reference fields, and a mirror's size and statics come from one layout.
unsafe impl ObjectModel for Model {
    #[inline(always)]
    fn scan(&self, object: gc::Ref, visitor: &mut impl Visitor) {
        // SAFETY: the collector scans only objects, and frees none meanwhile.
        let object = unsafe { Unrooted(object).object() };
        let (class, address) = (object.class_record(), object.address());
        if class.is_collectable() {
            visitor.implicit(class.unrooted_mirror().0);
        }
        let layout = &class.layout;
        let mut bits = layout.reference_bits;
        while bits != 0 {
            visitor.slot(address + 4 * bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        layout.far_references.iter().for_each(|&offset| visitor.slot(address + offset as usize));
        match layout.shape {
            Shape::Plain | Shape::PrimitiveArray => {}
            Shape::ReferenceArray => visitor.slots(address + Object::ELEMENTS_OFFSET as usize, object.length()),
            Shape::Mirror => {
                let count = Class::mirrored_by(object).layout.static_references;
                visitor.slots(address + STATICS_OFFSET as usize, count as usize);
            }
            Shape::Reference(Strength::Final) if self.is_inactive(object) => {
                visitor.slot(address + self.referent_offset as usize);
            }
            Shape::Reference(strength) => visitor.referent(address + self.referent_offset as usize, strength),
        }
    }

    fn has_fixed_targets(&self) -> bool {
        continuations::chunks_may_exist()
    }

    fn visit_fixed_targets(&self, object: gc::Ref, visit: &mut impl FnMut(gc::Ref)) {
        // SAFETY: the collector has found it alive.
        continuations::visit_fixed_objects(unsafe { Unrooted(object).object() }, &mut |target| visit(target.0));
    }

    fn keeps_soft_referent(&self, reference: gc::Ref) -> bool {
        // SAFETY: the collector has found it alive.
        known::SOFT_REFERENCE_TIMESTAMP.get(unsafe { Unrooted(reference).object() }) >= self.soft_deadline
    }
}
