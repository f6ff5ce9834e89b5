//! The options that start agents.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use natives::{Agent, Launch};

use super::{modules, owned, split_at_equals};

/// Applies `option` if it is one of these, and says whether it was.
pub fn apply(launch: &mut Launch, option: &OsStr) -> Result<bool, String> {
    let with_options = |text: &[u8], is_path: bool| {
        let (library, options) = split_at_equals(OsStr::from_bytes(text));
        Agent { library: library.into(), is_path, options: options.map(Into::into) }
    };
    let agent = match option.as_bytes() {
        bytes if let Some(rest) = bytes.strip_prefix(b"-agentlib:") => with_options(rest, false),
        bytes if let Some(rest) = bytes.strip_prefix(b"-agentpath:") => with_options(rest, true),
        bytes if let Some(rest) = bytes.strip_prefix(b"-javaagent:") => {
            modules::apply(launch, "--add-modules=java.instrument".as_ref())?;
            Agent { library: "instrument".into(), is_path: false, options: Some(owned(rest)) }
        }
        bytes if let Some(rest) = bytes.strip_prefix(b"-Xrun") => {
            let mut parts = rest.splitn(2, |&byte| byte == b':').map(owned);
            Agent { library: parts.next().unwrap_or_default(), is_path: false, options: parts.next() }
        }
        _ => return Ok(false),
    };
    if agent.library.is_empty() {
        return Err(format!("{} names no agent", option.display()));
    }
    launch.agents.push(agent);
    Ok(true)
}
