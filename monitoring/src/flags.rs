//! The VM's flags, as `HotSpotDiagnosticMXBean` and the JDK's tools read and set them.

use std::ffi::OsStr;

use natives::jni::platform_text::platform_string;
use natives::natives;
use runtime::flags::{Access, Flag, Origin, Value};
use runtime::{JavaResult, Kind, Object, Reference, Rooted, Thread, boxing, heap, known, strings, vm};

known! {
    FLAG = "com/sun/management/internal/Flag" {}
    ORIGIN = "com/sun/management/VMOption$Origin" {
        method ORIGIN_NAMED = "valueOf" "(Ljava/lang/String;)Lcom/sun/management/VMOption$Origin;";
    }
}

natives! {
    "com/sun/management/internal/Flag" {
        "getInternalFlagCount" "()I" => || Flag::all().len() as i32,
        "getFlags" "([Ljava/lang/String;[Lcom/sun/management/internal/Flag;I)I" => fill,
        "getAllFlagNames" "()[Ljava/lang/String;" => |thread: &Thread| -> JavaResult<Rooted> {
            heap::collect_array(thread, known::STRING.get(thread)?, Flag::all(), |flag| strings::new(thread, flag.describe().name))
        },
        "setBooleanValue" "(Ljava/lang/String;Z)V" => set_from_java::<bool>,
        "setLongValue" "(Ljava/lang/String;J)V" => set_from_java::<i64>,
        "setDoubleValue" "(Ljava/lang/String;D)V" => set_from_java::<f64>,
        "setStringValue" "(Ljava/lang/String;Ljava/lang/String;)V" =>
            |thread: &Thread, name: &Object, value: &Object| set_from_java(thread, name, strings::to_rust(value)),
    }
}

/// Changes a flag of the running VM. The error is for the user.
pub(crate) fn set(name: &str, text: &OsStr, origin: Origin) -> Result<(), String> {
    let flag = Flag::named(name).ok_or_else(|| format!("flag {name} does not exist"))?;
    if flag.describe().access != Access::Live {
        return Err(format!("flag {name} cannot be changed while the VM runs"));
    }
    vm().flags.set(flag, flag.parse(text).map_err(|what| format!("flag {name} needs {what}"))?, origin);
    Ok(())
}

fn set_from_java<T: ToString>(thread: &Thread, name: &Object, value: T) -> JavaResult<()> {
    let outcome = set(&strings::to_rust(name), value.to_string().as_ref(), Origin::Management);
    outcome.map_err(|problem| thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, problem))
}

/// Puts in `result` those of `names` that exist, or else all, and gives their number.
fn fill(thread: &Thread, names: Option<&Object>, result: &Object) -> JavaResult<i32> {
    let flags: Vec<Option<Flag>> = match names {
        Some(names) => names.elements::<Reference>().map(|name| Flag::named(&strings::to_rust(&*name?))).collect(),
        None => Flag::all().map(Some).collect(),
    };
    for (index, flag) in flags.iter().enumerate().take(result.length()) {
        result.set_element(index, flag.map(|flag| to_java(thread, flag)).transpose()?);
    }
    Ok(flags.iter().flatten().count() as i32)
}

fn to_java(thread: &Thread, flag: Flag) -> JavaResult<Rooted> {
    let (value, origin) = vm().flags.get(flag);
    let value = match value {
        Value::Switch(is_on) => boxing::wrap(thread, Kind::Boolean, is_on.into())?,
        Value::Number(number) => boxing::wrap(thread, Kind::Long, number.into())?,
        Value::Percent(percent) => boxing::wrap(thread, Kind::Double, percent.into())?,
        Value::Text(text) => Some(platform_string(thread, &text)?),
    };
    let origin = match origin {
        Origin::Default => "DEFAULT",
        Origin::CommandLine => "VM_CREATION",
        Origin::Ergonomic => "ERGONOMIC",
        Origin::Management => "MANAGEMENT",
        Origin::Attach => "ATTACH_ON_DEMAND",
    };
    let origin = ORIGIN_NAMED.call(thread, &[strings::new(thread, origin)?.into()])?;
    let (name, is_live) = (strings::new(thread, flag.describe().name)?, flag.describe().access == Access::Live);
    let descriptor = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    FLAG.construct(thread, descriptor, &[name.into(), value.into(), is_live.into(), is_live.into(), origin])
}
