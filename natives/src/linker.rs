//! Finding the implementation of a native method.

use crate::table::ClassNatives;

/// Every module's `natives!` table. A class may be in several.
static TABLES: &[&[ClassNatives]] = &[];
