//! What native libraries get from each release: the JNI versions, the search for a method, and some `JVM_*` functions.

use runtime::release::Release::*;
use runtime::{JavaResult, JavaValue, KnownClass, MethodId, Rooted, Thread, known, strings};

use crate::installation;
use crate::library::Library;

known! {
    CLASS_LOADER = "java/lang/ClassLoader" {
        method FIND_NATIVE = "findNative" "(Ljava/lang/ClassLoader;Ljava/lang/String;)J";
        method FIND_RESTRICTED_NATIVE = "findNative"
            "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    }
}

static DIRECT_BYTE_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");

/// The versions of JNI that the JDK has, oldest first.
pub(crate) fn jni_versions() -> &'static [i32] {
    const ALL: &[i32] = &[
        0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 0x9_0000, 0xa_0000, 0x13_0000, 0x14_0000, 0x15_0000,
        0x18_0000,
    ];
    let feature = installation().jdk.feature() as i32;
    &ALL[..ALL.partition_point(|version| version >> 16 <= feature)]
}

/// The address of `symbol` among the libraries of the method's loader, or zero. JDK 25 also checks native access.
pub(crate) fn find_native(thread: &Thread, method: MethodId, symbol: &str) -> JavaResult<usize> {
    let (loader, symbol) = (method.class.loader.object().into(), strings::new(thread, symbol)?.into());
    let address = match installation().jdk.release() {
        Jdk17 | Jdk21 => FIND_NATIVE.call(thread, &[loader, symbol]),
        Jdk25 => {
            let name = strings::intern_java_str(thread, method.name())?;
            FIND_RESTRICTED_NATIVE.call(thread, &[loader, method.class.mirror().into(), symbol, name.into()])
        }
    };
    address.map(|address| address.get::<i64>() as usize)
}

/// JNI's `NewDirectByteBuffer`.
pub(crate) fn new_direct_buffer(thread: &Thread, address: i64, capacity: i32) -> JavaResult<Rooted> {
    let (descriptor, capacity): (_, JavaValue) = match installation().jdk.release() {
        Jdk17 => ("(JI)V", capacity.into()),
        Jdk21 | Jdk25 => ("(JJ)V", i64::from(capacity).into()),
    };
    DIRECT_BYTE_BUFFER.construct(thread, descriptor, &[address.into(), capacity])
}

/// From JDK 21 libjimage asks for it, to read a compressed image.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> Option<Library> {
    Library::open(&installation().jdk.lib("libzip.so")).ok()
}

/// JDK 25's libraries ask whether they are part of the executable.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}
