//! The VM's side of the installed JDK: finding it, booting it, JNI, and the native methods that it leaves to the VM.
//!
//! Nothing here knows which engine runs a method.

mod image;
mod jdk;
mod library;

pub use image::Image;
pub use jdk::{Jdk, JdkError};
