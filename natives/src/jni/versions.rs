//! Which versions of JNI each release of the JDK has.

use runtime::release::Release;

use crate::state::installation;

/// The major version is in the upper half.
const ALL: &[i32] =
    &[0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 0x9_0000, 0xa_0000, 0x13_0000, 0x14_0000, 0x15_0000, 0x18_0000];

/// A release has all the earlier versions too.
pub fn newest_in(release: Release) -> i32 {
    match release {
        Release::Jdk17 => 0xa_0000,
        Release::Jdk21 => 0x15_0000,
        Release::Jdk25 => 0x18_0000,
    }
}

pub(super) extern "C" fn get_version() -> i32 {
    newest_in(installation().jdk.release())
}

pub(crate) fn is_supported(version: i32) -> bool {
    version <= get_version() && ALL.contains(&version)
}
