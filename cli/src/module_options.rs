//! The options that shape the module graph. Java code builds the graph, and reads them from system properties.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use natives::Launch;

/// Each option with its property. One that ends in a dot is numbered, since its option may be repeated.
const OPTIONS: [(&str, &str); 7] = [
    ("--module-path", "jdk.module.path"),
    ("--upgrade-module-path", "jdk.module.upgrade.path"),
    ("--limit-modules", "jdk.module.limitmods"),
    ("--add-modules", "jdk.module.addmods."),
    ("--add-reads", "jdk.module.addreads."),
    ("--add-exports", "jdk.module.addexports."),
    ("--add-opens", "jdk.module.addopens."),
];

/// Applies `argument` if it is one of these options, and says whether it was. Its value follows `=`, or is next in `rest`.
pub fn apply(launch: &mut Launch, argument: &OsStr, rest: &mut impl Iterator<Item = OsString>) -> Result<bool, String> {
    let mut parts = argument.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    let name = parts.next().filter(|_| argument != "-p").unwrap_or("--module-path".as_ref());
    let Some(&(option, property)) = OPTIONS.iter().find(|(option, _)| name == *option) else { return Ok(false) };
    let value = parts.next().map(OsStr::to_owned).or_else(|| rest.next()).filter(|value| !value.is_empty());
    let value = value.ok_or_else(|| format!("{option} needs a value after it"))?;
    let earlier = launch.properties.iter().filter(|(name, _)| name.as_bytes().starts_with(property.as_bytes())).count();
    let number = if property.ends_with('.') { earlier.to_string() } else { String::new() };
    launch.vm_arguments.push([option.as_ref(), &*value].join(OsStr::new("=")));
    launch.properties.push((format!("{property}{number}").into(), value));
    Ok(true)
}
