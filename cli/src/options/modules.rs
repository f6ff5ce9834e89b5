//! The options that shape the module graph. Java code builds the graph, and reads them from system properties.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use natives::Launch;

use super::split_at_equals;

/// Each option with its property. One that ends in a dot is numbered, since its option may be repeated.
const OPTIONS: [(&str, &str); 11] = [
    ("--module-path", "jdk.module.path"),
    ("--upgrade-module-path", "jdk.module.upgrade.path"),
    ("--limit-modules", "jdk.module.limitmods"),
    ("--add-modules", "jdk.module.addmods."),
    ("--add-reads", "jdk.module.addreads."),
    ("--add-exports", "jdk.module.addexports."),
    ("--add-opens", "jdk.module.addopens."),
    ("--patch-module", "jdk.module.patch."),
    ("--enable-native-access", "jdk.module.enable.native.access."),
    ("--illegal-native-access", "jdk.module.illegal.native.access"),
    ("--sun-misc-unsafe-memory-access", "sun.misc.unsafe.memory.access"),
];

pub fn takes_value(name: &str) -> bool {
    OPTIONS.iter().any(|(option, _)| *option == name)
}

/// The option that alone may set the property `name`, if there is one.
pub fn option_for(name: &str) -> Option<&'static str> {
    let is_set_by = |property: &str| match name.strip_prefix(property.trim_end_matches('.')) {
        Some(rest) => property.starts_with("jdk.module.") && (rest.is_empty() || rest.starts_with('.')),
        None => false,
    };
    OPTIONS.iter().find(|(_, property)| is_set_by(property)).map(|&(option, _)| option)
}

/// Applies `argument` if it is one of these options, and says whether it was. Its value follows `=`.
pub fn apply(launch: &mut Launch, argument: &OsStr) -> Result<bool, String> {
    let (name, value) = split_at_equals(argument);
    let Some(&(option, property)) = OPTIONS.iter().find(|(option, _)| name == *option) else { return Ok(false) };
    let value = value.filter(|value| !value.is_empty()).ok_or_else(|| format!("{option} needs a value after it"))?;
    if option == "--patch-module" {
        let (module, Some(path)) = split_at_equals(value) else {
            return Err(format!("{} has no path; write {option} MODULE=PATH", argument.display()));
        };
        launch.patches.push((module.to_string_lossy().into(), path.into()));
    }
    // The latest of its kind has the highest number.
    let number_of =
        |name: &OsStr| str::from_utf8(name.as_bytes().strip_prefix(property.as_bytes())?).ok()?.parse::<u32>().ok();
    let next =
        || launch.properties.iter().rev().find_map(|(name, _)| number_of(name)).map_or(0, |last| u64::from(last) + 1);
    let name = if property.ends_with('.') { format!("{property}{}", next()) } else { property.to_owned() };
    launch.properties.push((name.into(), value.into()));
    Ok(true)
}
