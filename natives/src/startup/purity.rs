//! Seeing to it that a boot which is to be saved takes in nothing that could be different in another run.
//!
//! Java code learns of the world only through native methods and system properties, so an observer looks at each use of
//! those. Whatever it does not know to be harmless, or to be [put right](super::resuming) later, keeps the boot from being saved.
//! So an update of the JDK can make runs slower, but not wrong.

use std::sync::Arc;

use parking_lot::Mutex;
use runtime::events::{Event, FrameView, Observer};
use runtime::{ClassId, FieldId, JavaValue, MethodId, Slot, Thread, known, strings};

use super::variable;

/// The native methods of these classes only compute, or work on classes and objects.
const PURE_CLASSES: [&str; 20] = [
    "java/lang/Class",
    "java/lang/ClassLoader",
    "java/lang/Double",
    "java/lang/Float",
    "java/lang/Math",
    "java/lang/Module",
    "java/lang/Object",
    "java/lang/String",
    "java/lang/StringUTF16",
    "java/lang/Throwable",
    "java/lang/invoke/MethodHandleNatives",
    "java/lang/ref/Finalizer",
    "java/lang/ref/PhantomReference",
    "java/lang/ref/Reference",
    "java/lang/reflect/Array",
    "java/security/AccessController",
    "java/util/concurrent/atomic/AtomicLong",
    "jdk/internal/misc/CDS",
    "jdk/internal/reflect/Reflection",
    "jdk/internal/misc/Unsafe",
];
/// But for these.
const IMPURE_METHODS: [&str; 4] = ["allocateMemory0", "getLoadAverage0", "park", "wait0"];

const PURE_METHODS: [&str; 21] = [
    "java/io/FileDescriptor.getHandle",
    "java/lang/System.arraycopy",
    "java/lang/System.identityHashCode",
    "java/lang/System.setErr0",
    "java/lang/System.setIn0",
    "java/lang/System.setOut0",
    "java/lang/Thread.currentCarrierThread",
    "java/lang/Thread.currentThread",
    "java/lang/Thread.ensureMaterializedForStackWalk",
    // It is an address in Rust's allocations, which are saved.
    "java/lang/Thread.getNextThreadIdOffset",
    "java/lang/Thread.isAlive",
    "java/lang/Thread.setPriority0",
    "jdk/internal/loader/BootLoader.setBootLoaderUnnamedModule0",
    "jdk/internal/misc/PreviewFeatures.isPreviewEnabled",
    "jdk/internal/misc/Signal.findSignal0",
    "jdk/internal/misc/VM.initialize",
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor.newInstance0",
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor.invoke0",
    "jdk/internal/reflect/NativeConstructorAccessorImpl.newInstance0",
    "jdk/internal/reflect/NativeMethodAccessorImpl.invoke0",
    "jdk/internal/vm/ContinuationSupport.isSupported0",
];

/// Native methods, each with a class under whose code its answer is put right later, or is thrown away.
const MENDED: [(&str, &str); 13] = [
    ("java/io/FileDescriptor.getAppend", "java/io/FileDescriptor"),
    ("java/io/UnixFileSystem.canonicalize0", "jdk/internal/loader/URLClassPath"),
    ("java/io/UnixFileSystem.getBooleanAttributes0", "jdk/internal/loader/URLClassPath"),
    ("java/lang/Runtime.availableProcessors", "java/util/concurrent/ConcurrentHashMap"),
    ("java/lang/Runtime.maxMemory", "jdk/internal/misc/VM"),
    ("java/lang/System.nanoTime", "java/lang/ClassLoader"),
    ("java/lang/System.nanoTime", "java/util/ImmutableCollections"),
    ("java/lang/Thread.start0", "java/lang/System"),
    ("java/lang/Thread.start0", "java/lang/ref/Finalizer"),
    ("java/lang/Thread.start0", "java/lang/ref/Reference"),
    ("java/lang/Thread.start0", "jdk/internal/ref/CleanerFactory"),
    ("jdk/internal/util/SystemProps$Raw.platformProperties", "java/lang/System"),
    ("jdk/internal/util/SystemProps$Raw.vmProperties", "java/lang/System"),
];

/// They change the process, and are called again. None takes an object.
const REPEATED: [&str; 3] = ["initIDs", "initNative", "handle0"];

/// Properties that only choose among ways to the same string.
const TUNING: &str = "java.lang.invoke.stringConcat";

/// Methods that read properties at their first call, each with its class and the static field that is cleared so that
/// the next call counts as the first.
const LAZY_READERS: [(&str, &str, &str); 3] = [
    ("getFormatLocale", "java/util/Locale", "defaultFormatLocale"),
    ("checkInitted", "jdk/internal/reflect/ReflectionFactory", "initted"),
    ("config", "jdk/internal/reflect/ReflectionFactory", "config"),
];

known! {
    PROPERTIES = "java/util/Properties" {}
}

/// What the observer has seen. Ids are kept as bits, and are those of the boot loader's classes.
#[derive(Default)]
pub(super) struct Findings {
    /// Whether the JDK is running code that a program would have run only later, if at all.
    pub(super) is_ahead: bool,
    /// Why the boot cannot be saved.
    pub(super) objections: Vec<String>,
    pub(super) repeated_calls: Vec<(u32, Vec<u64>)>,
    /// Classes that have been initialised ahead, and have read a property that a program could have set first.
    pub(super) premature: Vec<u32>,
    /// The static fields of lazy readers that have done the same.
    pub(super) premature_fields: Vec<u32>,
}

#[derive(Clone, Default)]
pub struct Purity(pub(super) Arc<Mutex<Findings>>);

impl Observer for Purity {
    fn is_watcher(&self) -> bool {
        true
    }

    fn watches(&self, class: ClassId, method: Option<MethodId>) -> bool {
        let reads =
            |method: MethodId| ["containsKey", "get", "getProperty", "remove"].iter().any(|&it| method.name() == it);
        PROPERTIES.is(class) && method.is_none_or(reads)
    }

    fn observe(&self, thread: &Thread, event: &Event) {
        match event {
            Event::NativeCalled { method, arguments } => self.0.lock().note_call(thread, *method, arguments),
            Event::Step(FrameView { pc: 0, locals, .. }) => {
                let name = locals[1].object().filter(|name| known::STRING.is_class_of(name));
                self.0.lock().note_read(thread, &name.map(strings::to_rust).unwrap_or_default());
            }
            _ => {}
        }
    }
}

impl Findings {
    fn note_call(&mut self, thread: &Thread, method: MethodId, arguments: &[JavaValue]) {
        let (class, name) = (method.class.name().to_str(), method.name().to_str());
        if PURE_CLASSES.contains(&&*class) && !IMPURE_METHODS.contains(&&*name) || name == "registerNatives" {
            return;
        }
        let full_name = format!("{class}.{name}");
        let is_under =
            |class: &str| thread.find_in_stack(|frame| (frame.method.class.name() == class).then_some(())).is_some();
        if REPEATED.contains(&&*name) && method.is_static() {
            self.repeated_calls.push((method.bits(), arguments.iter().map(JavaValue::slot).map(Slot::bits).collect()));
        } else if !PURE_METHODS.contains(&&*full_name)
            && !MENDED.iter().any(|&(native, caller)| native == full_name && is_under(caller))
        {
            self.object(thread, format!("calls {full_name}"));
        }
    }

    fn note_read(&mut self, thread: &Thread, name: &str) {
        if !self.is_ahead {
            if !variable::shapes_the_boot(name) && !variable::REPLACED.contains(&name) {
                self.object(thread, format!("reads {name}"));
            }
            return;
        }
        if name.starts_with(TUNING) {
            return;
        }
        let frames = thread.java_thread().frames();
        if let Some(field) = frames.iter().find_map(|frame| field_of_lazy_reader(frame.method)) {
            return self.premature_fields.push(field.bits());
        }
        let Some(initializer) = frames.iter().position(|frame| frame.method.name() == "<clinit>") else {
            return self.object(thread, format!("reads {name} ahead of the program"));
        };
        // It keeps what it has read for that class in a table of its own.
        let is_dumper = |class: &ClassId| class.name() == "jdk/internal/util/ClassFileDumper";
        let helpers = frames[..initializer].iter().map(|frame| frame.method.class).filter(is_dumper);
        self.premature.extend(helpers.chain([frames[initializer].method.class]).map(ClassId::bits));
    }

    fn object(&mut self, thread: &Thread, deed: String) {
        let callers: Vec<String> =
            thread.java_thread().innermost_frames(8).iter().map(|it| it.method.to_string()).collect();
        self.objections.push(format!("it {deed}, under {}", callers.join(" < ")));
    }
}

fn field_of_lazy_reader(method: MethodId) -> Option<FieldId> {
    let &(.., field) =
        LAZY_READERS.iter().find(|&&(name, class, _)| method.name() == name && method.class.name() == class)?;
    method.class.fields().find(|other| other.name() == field)
}
