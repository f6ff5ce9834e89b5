//! What the runtime knows of the JDK that it runs on: which release it is, and the classes and members that the VM names.

pub mod known;
pub mod release;
