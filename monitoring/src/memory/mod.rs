//! The heap and the method area, as `java.lang.management` shows them.

pub(crate) mod beans;
pub(crate) mod notifications;
pub(crate) mod pools;
