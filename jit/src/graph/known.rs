//! What the compiler knows of a value: the range of an `int`, or the class of a reference.

use runtime::{ClassId, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub min: i32,
    pub max: i32,
    /// The object, if there is one, is an instance of this.
    pub class: Option<ClassId>,
    /// …and of no subclass of it.
    pub exact: bool,
    pub non_null: bool,
}

impl Known {
    pub const ANY: Known = Known { min: i32::MIN, max: i32::MAX, class: None, exact: false, non_null: false };
    pub const NON_NULL: Known = Known { non_null: true, ..Known::ANY };
    pub const CONDITION: Known = Known { min: 0, max: 1, ..Known::ANY };

    /// Bounds that an `int` cannot hold mean that it may have wrapped around.
    pub fn range(min: i64, max: i64) -> Known {
        match (i32::try_from(min), i32::try_from(max)) {
            (Ok(min), Ok(max)) => Known { min, max, ..Known::ANY },
            _ => Known::ANY,
        }
    }

    pub fn of_kind(kind: Kind) -> Known {
        match kind {
            Kind::Boolean => Known::CONDITION,
            Kind::Byte => Known::range(i8::MIN.into(), i8::MAX.into()),
            Kind::Short => Known::range(i16::MIN.into(), i16::MAX.into()),
            Kind::Char => Known::range(0, u16::MAX.into()),
            _ => Known::ANY,
        }
    }

    /// Null, or an instance of `class`.
    pub fn instance(class: ClassId) -> Known {
        Known { class: Some(class), exact: crate::classes::has_no_subtypes(class), ..Known::ANY }
    }

    pub fn exactly(class: ClassId) -> Known {
        Known { class: Some(class), exact: true, ..Known::NON_NULL }
    }

    pub fn exact_class(&self) -> Option<ClassId> {
        if self.exact { self.class } else { None }
    }

    pub fn bounds(&self) -> (i64, i64) {
        (self.min.into(), self.max.into())
    }

    /// Both hold. Of two unrelated classes, the newer fact is kept.
    pub fn and(self, newer: Known) -> Known {
        let keeps_class = match (self.class, newer.class) {
            (Some(old), Some(new)) => self.exact || !newer.exact && old.is_subtype_of(new),
            (_, new) => new.is_none(),
        };
        let Known { class, exact, .. } = if keeps_class { self } else { newer };
        let non_null = self.non_null || newer.non_null;
        Known { min: self.min.max(newer.min), max: self.max.min(newer.max), class, exact, non_null }
    }

    /// One or the other holds.
    pub fn or(self, other: Known) -> Known {
        let class = match (self.class, other.class) {
            (Some(first), Some(second)) if first.is_subtype_of(second) => Some(second),
            (Some(first), Some(second)) if second.is_subtype_of(first) => Some(first),
            _ => None,
        };
        let exact = self.exact && other.exact && self.class == other.class;
        let non_null = self.non_null && other.non_null;
        Known { min: self.min.min(other.min), max: self.max.max(other.max), class, exact, non_null }
    }
}
