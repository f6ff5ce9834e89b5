//! The `DiagnosticCommand` bean, which has an operation for each command.

use natives::natives;
use runtime::release::Release;
use runtime::{JavaResult, JavaValue, Object, Reference, Rooted, Thread, heap, known, strings, vm};

use super::{COMMANDS, Command, Failure, Form, Parameter};

known! {
    INFO = "com/sun/management/internal/DiagnosticCommandInfo" {}
    PARAMETER_INFO = "com/sun/management/internal/DiagnosticCommandArgumentInfo" {}
    ARRAYS = "java/util/Arrays" {
        method AS_LIST = "asList" "([Ljava/lang/Object;)Ljava/util/List;";
    }
}

natives! {
    "com/sun/management/internal/DiagnosticCommandImpl" {
        "getDiagnosticCommands" "()[Ljava/lang/String;" => |thread: &Thread| -> JavaResult<Rooted> {
            heap::collect_array(thread, known::STRING.get(thread)?, COMMANDS, |command| strings::new(thread, command.name))
        },
        "getDiagnosticCommandInfo" "([Ljava/lang/String;)[Lcom/sun/management/internal/DiagnosticCommandInfo;" => infos,
        "executeDiagnosticCommand" "(Ljava/lang/String;)Ljava/lang/String;" => |thread: &Thread, _: &Object, line: &Object| {
            strings::new(thread, &thrown(thread, super::run(thread, &strings::to_rust(line)))?)
        },
        // Its listeners hear of new commands, and there are never any.
        "setNotificationEnabled" "(Z)V" => || (),
    }
}

fn thrown<T>(thread: &Thread, outcome: Result<T, Failure>) -> JavaResult<T> {
    outcome.map_err(|failure| match failure {
        Failure::Refused(reason) => thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, reason),
        Failure::Thrown(thrown) => thrown,
    })
}

fn texts(thread: &Thread, texts: &[&str]) -> JavaResult<Vec<JavaValue>> {
    texts.iter().map(|text| Ok(strings::new(thread, text)?.into())).collect()
}

fn infos(thread: &Thread, _: &Object, names: &Object) -> JavaResult<Rooted> {
    heap::collect_array(thread, INFO.get(thread)?, Vec::from_iter(names.elements::<Reference>()), |name| {
        let command = thrown(thread, Command::named(&strings::to_rust(&*thread.non_null(name)?)))?;
        let parameters = command.parameters.iter().enumerate();
        let parameters =
            heap::collect_array(thread, PARAMETER_INFO.get(thread)?, parameters, |it| parameter_info(thread, it))?;
        let mut arguments = texts(thread, &[command.name, command.effect, command.impact.describe()])?;
        // JDK 25 has no permissions.
        if vm().release < Release::Jdk25 {
            arguments
                .extend(texts(thread, &["java.lang.management.ManagementPermission", command.impact.permission()])?);
            arguments.push(JavaValue::NULL);
        }
        let descriptor = format!("({}ZLjava/util/List;)V", "Ljava/lang/String;".repeat(arguments.len()));
        arguments.extend([true.into(), AS_LIST.call(thread, &[parameters.into()])?]);
        INFO.construct(thread, &descriptor, &arguments)
    })
}

/// Those that are known by their place come first.
fn parameter_info(thread: &Thread, (place, parameter): (usize, &Parameter)) -> JavaResult<Rooted> {
    let mut arguments = texts(thread, &[parameter.name, parameter.effect, parameter.type_name()])?;
    arguments.push(JavaValue::NULL);
    arguments.extend([parameter.form == Form::Required, parameter.is_option(), false].map(JavaValue::from));
    arguments.push((place as i32).into());
    PARAMETER_INFO.construct(thread, &format!("({}ZZZI)V", "Ljava/lang/String;".repeat(4)), &arguments)
}
