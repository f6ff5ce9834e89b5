//! Allocating and testing objects, their monitors, and direct buffers.

use runtime::release::Release::{Jdk17, Jdk21, Jdk25};
use runtime::threads::{self, monitor};
use runtime::{ClassId, Object, Rooted, known, vm};
use runtime::{JavaResult, Thread};

use super::OK;
use super::entry::Status;
use crate::reflection::calls::instantiate;

known! {
    BUFFER = "java/nio/Buffer" {
        field ADDRESS: i64 = "address";
        field CAPACITY: i32 = "capacity";
    }
    DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
    DIRECT_BYTE_BUFFER = "java/nio/DirectByteBuffer" {}
}

entries! {
    fn alloc_object(thread, class: ClassId) -> Rooted {
        instantiate(thread, class)
    }

    fn get_object_class(_, object: &Object) -> ClassId {
        Ok(object.class())
    }

    fn is_virtual_thread(_, object: Option<&Object>) -> bool {
        Ok(object.is_some_and(threads::is_virtual))
    }

    fn is_instance_of(_, object: Option<&Object>, class: ClassId) -> bool {
        Ok(object.is_none_or(|object| object.is_instance_of(class)))
    }

    fn monitor_enter(thread, object: &Object) -> Status {
        monitor::enter_for_library(thread, object);
        Ok(OK)
    }

    fn monitor_exit(thread, object: &Object) -> Status {
        monitor::exit_for_library(thread, object).map(|()| OK)
    }

    fn new_direct_byte_buffer(thread, address: i64, capacity: i64) -> Rooted {
        let Ok(capacity) = i32::try_from(capacity) else {
            return Err(thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, format_args!("capacity {capacity} is not an int")));
        };
        direct_buffer(thread, address, capacity)
    }

    fn get_direct_buffer_address(_, buffer: Option<&Object>) -> i64 {
        Ok(buffer.filter(|&buffer| DIRECT_BUFFER.has_instance(buffer)).map_or(0, |buffer| ADDRESS.get(buffer)))
    }

    fn get_direct_buffer_capacity(_, buffer: Option<&Object>) -> i64 {
        Ok(buffer.filter(|&buffer| DIRECT_BUFFER.has_instance(buffer)).map_or(-1, |buffer| CAPACITY.get(buffer).into()))
    }
}

/// A `ByteBuffer` over memory that stays its owner's.
pub fn direct_buffer(thread: &Thread, address: i64, capacity: i32) -> JavaResult<Rooted> {
    match vm().release {
        Jdk17 => DIRECT_BYTE_BUFFER.construct(thread, "(JI)V", &[address.into(), capacity.into()]),
        Jdk21 | Jdk25 => DIRECT_BYTE_BUFFER.construct(thread, "(JJ)V", &[address.into(), i64::from(capacity).into()]),
    }
}
