//! The classes, fields and methods of the JDK that the runtime names.
//!
//! Each is a `static` that finds its target on first use. Other crates declare their own with [`known!`](crate::known!).

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, Release};

use classfile::FieldType;

use crate::Assignable;
use crate::arena::{AtomicId, Outlasting};
use crate::{Class, ClassId, Field, FieldId, JavaResult, JavaType, JavaValue, Method, MethodId, Object, Place};
use crate::{Reference, Rooted, Thread, execution, linking, vm};

type Cached<T> = Outlasting<AtomicId<T>>;

const fn nothing_cached<T>() -> Cached<T> {
    // SAFETY: nothing that can be unloaded is cached.
    unsafe { Outlasting::new(AtomicId::none()) }
}

/// Declares known classes, each with the members that the VM uses.
///
/// ```
/// runtime::known! {
///     pub INTEGER = "java/lang/Integer" {
///         field INTEGER_VALUE: i32 = "value";
///         method INTEGER_VALUE_OF = "valueOf" "(I)Ljava/lang/Integer;";
///     }
/// }
/// ```
#[macro_export]
macro_rules! known {
    ($($visibility:vis $class:ident = $name:literal {
        $(field $field:ident: $type:ty = $field_name:literal;)*
        $(method $method:ident = $method_name:literal $descriptor:literal;)*
    })*) => {$(
        $visibility static $class: $crate::KnownClass = $crate::KnownClass::new($name);
        $($visibility static $field: $crate::KnownField<$type> = $crate::KnownField::new(&$class, $field_name);)*
        $($visibility static $method: $crate::KnownMethod = $crate::KnownMethod::new(&$class, $method_name, $descriptor);)*
    )*};
}

/// A class of the boot loader.
pub struct KnownClass {
    name: &'static str,
    class: Cached<Class>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> KnownClass {
        KnownClass { name, class: nothing_cached() }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The class, loaded if need be.
    #[inline]
    pub fn get(&self, thread: &Thread) -> JavaResult<ClassId> {
        self.if_loaded().map_or_else(|| linking::load_class(thread, vm().boot_loader(), self.name.as_bytes()), Ok)
    }

    /// The class, loaded and initialised if need be.
    pub fn initialized(&self, thread: &Thread) -> JavaResult<ClassId> {
        let class = self.get(thread)?;
        class.initialize(thread).map(|()| class)
    }

    #[inline]
    pub fn if_loaded(&self) -> Option<ClassId> {
        self.class.get().or_else(|| self.find())
    }

    #[cold]
    fn find(&self) -> Option<ClassId> {
        vm().boot_loader().find_loaded(self.name.as_bytes()).inspect(|&class| self.class.set(class))
    }

    /// Whether `class` is this very class.
    #[inline]
    pub fn is(&self, class: ClassId) -> bool {
        match self.class.get() {
            Some(known) => known == class,
            None => class.loader.is_boot() && class.name().as_bytes() == self.name.as_bytes(),
        }
    }

    /// Whether `object` is an instance of this very class.
    #[inline]
    pub fn is_class_of(&self, object: &Object) -> bool {
        self.is(object.class_record().id())
    }

    /// Whether `object` is an instance of this class or a subclass.
    #[inline]
    pub fn has_instance(&self, object: &Object) -> bool {
        self.if_loaded().is_some_and(|class| object.is_instance_of(class))
    }

    /// `new`, with the constructor of the given descriptor.
    pub fn construct(&self, thread: &Thread, descriptor: &str, arguments: &[JavaValue]) -> JavaResult<Rooted> {
        let class = self.initialized(thread)?;
        let constructor = class.declared_method(b"<init>", descriptor.as_bytes());
        let constructor = constructor.unwrap_or_else(|| self.lacks(format_args!("<init>{descriptor}")));
        execution::construct(thread, constructor, arguments)
    }

    fn lacks(&self, member: std::fmt::Arguments) -> ! {
        crate::fatal(format_args!("this JDK is not supported: its {} has no {member}", self.name))
    }
}

/// A field of a [`KnownClass`], declared there or injected by the VM: see `linking/injection.rs`.
///
/// Each access panics unless the object has the field, and the field can hold the value.
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    field: Cached<Field>,
    /// A class whose instances the field has been found to take, which saves working that out again.
    accepted: Cached<Class>,
    value: PhantomData<fn() -> T>,
}

impl<T: JavaType> KnownField<T> {
    pub const fn new(class: &'static KnownClass, name: &'static str) -> KnownField<T> {
        KnownField { class, name, field: nothing_cached(), accepted: nothing_cached(), value: PhantomData }
    }

    /// The field itself. Its class must be loaded, as it is wherever an instance exists.
    #[inline]
    pub fn id(&self) -> FieldId {
        self.field.get().unwrap_or_else(|| self.find())
    }

    #[cold]
    fn find(&self) -> FieldId {
        let matches = |field: &FieldId| field.name().as_bytes() == self.name.as_bytes() && field.kind == T::KIND;
        let field = self.class.if_loaded().and_then(|class| class.all_fields().find(matches));
        let field = field.unwrap_or_else(|| self.class.lacks(format_args!("field {}", self.name)));
        self.field.set(field);
        field
    }

    #[inline]
    pub fn get(&self, object: &Object) -> T {
        // SAFETY: the place is only read, and what a live object refers to is alive.
        unsafe { JavaValue::from_slot(T::KIND, self.place(object).load(T::KIND, Relaxed)) }.get()
    }

    #[inline]
    pub fn set(&self, object: &Object, value: impl Assignable<T>) {
        let value = self.checked(value);
        // SAFETY: the value has been checked.
        unsafe { self.place(object) }.store(T::KIND, value.slot(), Release);
    }

    /// Stores `new` if the field holds `expected`, and says whether it did.
    pub fn compare_and_set(&self, object: &Object, expected: T, new: impl Assignable<T>) -> bool {
        let expected = expected.into();
        let new = self.checked(new);
        // SAFETY: the value has been checked.
        unsafe { self.place(object) }.compare_exchange(T::KIND, expected.slot(), new.slot()) == expected.slot()
    }

    pub fn get_static(&self) -> T {
        self.id().get_static().get()
    }

    pub fn set_static(&self, value: impl Assignable<T>) {
        let value = self.checked(value);
        // SAFETY: the value has been checked, and a class of the boot loader never dies.
        unsafe { self.id().static_place() }.store(T::KIND, value.slot(), Release);
    }

    /// # Safety
    /// As for [`Place::at`], but for the address.
    #[inline]
    pub unsafe fn place(&self, object: &Object) -> Place {
        let field = self.id();
        assert!(!field.is_static() && object.is_instance_of(field.class), "{object:?} has no field {field}");
        // SAFETY: it has the field.
        unsafe { object.field(field.offset) }
    }

    #[inline]
    fn checked(&self, value: impl Assignable<T>) -> JavaValue {
        let value = value.into();
        if let Some(object) = value.object() {
            Thread::assert_running();
            if !self.accepted.get().is_some_and(|class| object.is_instance_of(class)) {
                self.check_class(&value);
            }
        }
        value
    }

    #[cold]
    fn check_class(&self, value: &JavaValue) {
        let field = self.id();
        let declared = FieldType::parse(field.descriptor().as_bytes()).expect("the class has been checked");
        assert!(value.fits_declared(field.class, declared), "{field} cannot hold {value:?}");
        let named = declared.class_name().and_then(|name| vm().boot_loader().find_loaded(name.as_bytes()));
        let own = value.object().map(|object| object.class_record().id()).filter(|class| !class.is_collectable());
        if let Some(class) = named.or(own) {
            self.accepted.set(class);
        }
    }
}

/// A method that a [`KnownClass`] declares.
pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: Cached<Method>,
}

impl KnownMethod {
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { class, name, descriptor, method: nothing_cached() }
    }

    #[inline]
    pub fn id(&self, thread: &Thread) -> JavaResult<MethodId> {
        self.method.get().map_or_else(|| self.find(thread), Ok)
    }

    #[cold]
    fn find(&self, thread: &Thread) -> JavaResult<MethodId> {
        let method = self.class.get(thread)?.declared_method(self.name.as_bytes(), self.descriptor.as_bytes());
        let method = method.unwrap_or_else(|| self.class.lacks(format_args!("{}{}", self.name, self.descriptor)));
        self.method.set(method);
        Ok(method)
    }

    /// Calls it as Java code would: see [`execution::call_virtual`].
    pub fn call(&self, thread: &Thread, arguments: &[JavaValue]) -> JavaResult<JavaValue> {
        execution::call_virtual(thread, self.id(thread)?, arguments)
    }
}

/// Methods of the JDK whose bytecode the VM ignores, to run them as native methods: class and name.
pub const REPLACED_METHODS: &[(&str, &str)] = &[
    ("java/security/AccessController", "executePrivileged"),
    // From JDK 21 it is a loop over the bits, which counts on the VM to use the processor's instruction.
    ("java/lang/StrictMath", "sqrt"),
    ("java/lang/Math", "sin"),
    ("java/lang/Math", "cos"),
    ("java/lang/Math", "tan"),
    ("java/lang/Math", "exp"),
    ("java/lang/Math", "log"),
    ("java/lang/Math", "log10"),
    ("java/lang/Math", "pow"),
];

known! {
    pub OBJECT = "java/lang/Object" {}
    pub CLONEABLE = "java/lang/Cloneable" {}
    pub SERIALIZABLE = "java/io/Serializable" {}
    pub CLASS = "java/lang/Class" {
        field CLASS_ID: i32 = "vmClass";
        field CLASS_CONSTANTS: Reference = "vmConstants";
        field CLASS_VERSION: Reference = "vmVersion";
        field CLASS_PROTECTION_DOMAIN: Reference = "protectionDomain";
        field CLASS_SIGNERS: Reference = "signers";
        field CLASS_CLASS_LOADER: Reference = "classLoader";
        field CLASS_MODULE: Reference = "module";
        field CLASS_COMPONENT_TYPE: Reference = "componentType";
        field CLASS_DATA: Reference = "classData";
    }
    pub STRING = "java/lang/String" {
        field STRING_VALUE: Reference = "value";
        field STRING_CODER: i8 = "coder";
    }
    pub CLASS_LOADER = "java/lang/ClassLoader" {
        field LOADER_ID: i32 = "vmLoader";
        field LOADER_KEPT: Reference = "vmKept";
        field LOADER_PARALLEL_LOCKS: Reference = "parallelLockMap";
        field LOADER_PARENT: Reference = "parent";
        field LOADER_NAME: Reference = "name";
        field LOADER_NAME_AND_ID: Reference = "nameAndId";
        field LOADER_UNNAMED_MODULE: Reference = "unnamedModule";
        method LOADER_LOAD_CLASS = "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;";
    }
    pub MODULE = "java/lang/Module" {
        field MODULE_ID: i32 = "vmModule";
        field MODULE_NAME: Reference = "name";
        field MODULE_LOADER: Reference = "loader";
    }
    pub THREAD = "java/lang/Thread" {
        field THREAD_NAME: Reference = "name";
        field THREAD_EETOP: i64 = "eetop";
        field THREAD_INTERRUPTED: bool = "interrupted";
        method THREAD_RUN = "run" "()V";
        method THREAD_EXIT = "exit" "()V";
        method THREAD_DISPATCH_UNCAUGHT = "dispatchUncaughtException" "(Ljava/lang/Throwable;)V";
    }
    pub THROWABLE = "java/lang/Throwable" {
        field THROWABLE_MESSAGE: Reference = "detailMessage";
        field THROWABLE_CAUSE: Reference = "cause";
        field THROWABLE_BACKTRACE: Reference = "backtrace";
        field THROWABLE_CLASSES: Reference = "vmClasses";
        field THROWABLE_DEPTH: i32 = "depth";
    }
    pub REFERENCE = "java/lang/ref/Reference" {
        field REFERENCE_REFERENT: Reference = "referent";
        field REFERENCE_NEXT: Reference = "next";
        field REFERENCE_DISCOVERED: Reference = "discovered";
    }
    pub SOFT_REFERENCE = "java/lang/ref/SoftReference" {
        field SOFT_REFERENCE_CLOCK: i64 = "clock";
        field SOFT_REFERENCE_TIMESTAMP: i64 = "timestamp";
    }
    pub FINALIZER = "java/lang/ref/Finalizer" {
        method FINALIZER_REGISTER = "register" "(Ljava/lang/Object;)V";
    }
    pub JDK_VM = "jdk/internal/misc/VM" {
        field FINALIZER_BACKLOG: i32 = "finalRefCount";
    }
    pub MAGIC_ACCESSOR = "jdk/internal/reflect/MagicAccessorImpl" {}
    pub ACCESSOR_LOADER = "jdk/internal/reflect/DelegatingClassLoader" {}

    pub METHOD_HANDLE = "java/lang/invoke/MethodHandle" {
        field METHOD_HANDLE_FORM: Reference = "form";
    }
    pub VAR_HANDLE = "java/lang/invoke/VarHandle" {}
    pub LAMBDA_FORM = "java/lang/invoke/LambdaForm" {
        field LAMBDA_FORM_ENTRY: Reference = "vmentry";
    }
    pub MEMBER_NAME = "java/lang/invoke/MemberName" {
        field MEMBER_NAME_TARGET: i32 = "vmTarget";
    }
    pub METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {
        method FIND_METHOD_TYPE = "findMethodHandleType"
            "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
        method LINK_METHOD_HANDLE = "linkMethodHandleConstant"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
        method LINK_METHOD = "linkMethod"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
             Ljava/lang/invoke/MemberName;";
    }

    pub ABSTRACT_METHOD_ERROR = "java/lang/AbstractMethodError" {}
    pub ARITHMETIC_EXCEPTION = "java/lang/ArithmeticException" {}
    pub ARRAY_INDEX_EXCEPTION = "java/lang/ArrayIndexOutOfBoundsException" {}
    pub ARRAY_STORE_EXCEPTION = "java/lang/ArrayStoreException" {}
    pub CLASS_CAST_EXCEPTION = "java/lang/ClassCastException" {}
    pub CLASS_CIRCULARITY_ERROR = "java/lang/ClassCircularityError" {}
    pub CLASS_FORMAT_ERROR = "java/lang/ClassFormatError" {}
    pub CLASS_NOT_FOUND_EXCEPTION = "java/lang/ClassNotFoundException" {}
    pub CLONE_NOT_SUPPORTED_EXCEPTION = "java/lang/CloneNotSupportedException" {}
    pub ERROR = "java/lang/Error" {}
    pub EXCEPTION_IN_INITIALIZER_ERROR = "java/lang/ExceptionInInitializerError" {}
    pub ILLEGAL_ACCESS_ERROR = "java/lang/IllegalAccessError" {}
    pub ILLEGAL_ARGUMENT_EXCEPTION = "java/lang/IllegalArgumentException" {}
    pub ILLEGAL_MONITOR_STATE_EXCEPTION = "java/lang/IllegalMonitorStateException" {}
    pub ILLEGAL_STATE_EXCEPTION = "java/lang/IllegalStateException" {}
    pub INCOMPATIBLE_CLASS_CHANGE_ERROR = "java/lang/IncompatibleClassChangeError" {}
    pub INSTANTIATION_ERROR = "java/lang/InstantiationError" {}
    pub INTERNAL_ERROR = "java/lang/InternalError" {}
    pub INTERRUPTED_EXCEPTION = "java/lang/InterruptedException" {}
    pub LINKAGE_ERROR = "java/lang/LinkageError" {}
    pub NEGATIVE_ARRAY_SIZE_EXCEPTION = "java/lang/NegativeArraySizeException" {}
    pub NO_CLASS_DEF_FOUND_ERROR = "java/lang/NoClassDefFoundError" {}
    pub NO_SUCH_FIELD_ERROR = "java/lang/NoSuchFieldError" {}
    pub NO_SUCH_METHOD_ERROR = "java/lang/NoSuchMethodError" {}
    pub NULL_POINTER_EXCEPTION = "java/lang/NullPointerException" {}
    pub OUT_OF_MEMORY_ERROR = "java/lang/OutOfMemoryError" {}
    pub SECURITY_EXCEPTION = "java/lang/SecurityException" {}
    pub STACK_OVERFLOW_ERROR = "java/lang/StackOverflowError" {}
    pub UNSATISFIED_LINK_ERROR = "java/lang/UnsatisfiedLinkError" {}
    pub UNSUPPORTED_CLASS_VERSION_ERROR = "java/lang/UnsupportedClassVersionError" {}
    pub UNSUPPORTED_OPERATION_EXCEPTION = "java/lang/UnsupportedOperationException" {}
    pub VERIFY_ERROR = "java/lang/VerifyError" {}
    pub VIRTUAL_MACHINE_ERROR = "java/lang/VirtualMachineError" {}
}
