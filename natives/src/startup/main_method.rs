//! Calling `main`. From JDK 21 it may be an instance method, or take no arguments (JLS §12.1.4).

use runtime::release::Release::*;
use runtime::{ClassId, JavaResult, JavaValue, Object, Thread, execution, known, linking, vm};

/// A bit of `mainType`.
const WITHOUT_ARGUMENTS: i32 = 1;

known! {
    HELPER = "sun/launcher/LauncherHelper" {
        field MAIN_TYPE: i32 = "mainType";
        field TAKES_NOTHING: bool = "noArgMain";
    }
}

/// Calls the `main` that `LauncherHelper.checkAndLoadMain` has chosen in `class`, which is initialised.
pub(super) fn call(thread: &Thread, class: ClassId, arguments: &Object) -> JavaResult<()> {
    let takes_nothing = match vm().release {
        Jdk17 => false,
        Jdk21 => MAIN_TYPE.get_static() & WITHOUT_ARGUMENTS != 0,
        Jdk25 => TAKES_NOTHING.get_static(),
    };
    let find = |name: &str, descriptor: &str| {
        linking::lookup_method(class, name.as_bytes(), descriptor.as_bytes())
            .ok_or_else(|| thread.throw(&known::NO_SUCH_METHOD_ERROR, name))
    };
    let main = find("main", if takes_nothing { "()V" } else { "([Ljava/lang/String;)V" })?;
    let mut values: Vec<JavaValue> = Vec::new();
    if !main.is_static() {
        values.push(execution::construct(thread, find("<init>", "()V")?, &[])?.into());
    }
    if !takes_nothing {
        values.push(arguments.into());
    }
    execution::call_virtual(thread, main, &values).map(drop)
}
