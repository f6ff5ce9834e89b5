//! The interface's version, the system properties, the clocks, and what the VM does not have.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;

use runtime::os::clocks;
use runtime::vm;

use crate::entry::{Out, Text, give_list, give_text};
use crate::environment::{Phase, agents};
use crate::error::{self, Error, Result, require};

/// A version has this in its top bits, then the release's number, and then two bytes.
const INTERFACE: i32 = 0x3000_0000;

/// The kinds of a timer.
const TOTAL_CPU: i32 = 31;
const ELAPSED: i32 = 32;

/// A location is an offset in the bytecode.
const BYTECODE_OFFSETS: i32 = 1;

/// A `jvmtiTimerInfo`.
#[repr(C)]
pub(crate) struct TimerInfo {
    max_value: i64,
    may_skip_forward: bool,
    may_skip_backward: bool,
    kind: i32,
    reserved: [i64; 2],
}

fn timer(kind: i32) -> TimerInfo {
    TimerInfo { max_value: -1, may_skip_forward: false, may_skip_backward: false, kind, reserved: [0; 2] }
}

fn newest_version() -> i32 {
    INTERFACE | (vm().release.feature() as i32) << 16
}

pub(crate) fn is_supported(version: i32) -> bool {
    (INTERFACE + (1 << 16)..=newest_version()).contains(&version)
}

fn os_text(text: &CStr) -> &OsStr {
    OsStr::from_bytes(text.to_bytes())
}

anywhere! {
    fn get_version_number(_, result: Out<i32>) {
        result.set(newest_version())
    }

    fn get_error_name(_, code: i32, result: Out<Text>) {
        result.set(give_text(format!("JVMTI_ERROR_{}", error::name_of(code).ok_or(Error::IllegalArgument)?).as_bytes())?)
    }

    fn get_jlocation_format(_, result: Out<i32>) {
        result.set(BYTECODE_OFFSETS)
    }

    fn get_system_properties(_, count: Out<i32>, list: Out<*mut Text>) {
        let names = natives::vm_properties().into_keys().map(|name| give_text(name.as_bytes()));
        give_list(count, list, names.collect::<Result<Vec<_>>>()?)
    }

    fn get_system_property(_, name: &CStr, result: Out<Text>) {
        result.set(give_text(natives::vm_property(os_text(name)).ok_or(Error::NotAvailable)?.as_bytes())?)
    }

    fn set_system_property(_, name: &CStr, value: Option<&CStr>) {
        require(agents().phase() == Phase::OnLoad, Error::WrongPhase)?;
        require(natives::vm_property(os_text(name)).is_some(), Error::NotAvailable)?;
        if let Some(value) = value {
            natives::set_vm_property(os_text(name), os_text(value));
        }
        Ok(())
    }

    fn get_cpu_timer_info(_, result: Out<TimerInfo>) {
        result.set(timer(TOTAL_CPU))
    }

    fn get_timer_info(_, result: Out<TimerInfo>) {
        result.set(timer(ELAPSED))
    }

    fn get_time(_, result: Out<i64>) {
        result.set(clocks::nano_time())
    }

    fn get_available_processors(_, result: Out<i32>) {
        result.set(natives::host::processor_count())
    }

    /// Of functions, and of events: there are none.
    fn get_extensions(_, count: Out<i32>, list: Out<*mut *const c_void>) {
        give_list(count, list, [])
    }

    fn set_extension_event_callback(_) {
        Err(Error::IllegalArgument)
    }

    /// `docs/agents.md` lists the functions that lead here.
    fn not_available(_) {
        Err(Error::NotAvailable)
    }
}
