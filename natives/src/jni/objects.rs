//! Allocating and testing objects, their monitors, and direct buffers.

use std::cell::RefCell;

use runtime::heap::GlobalRoot;
use runtime::threads::monitor;
use runtime::{ClassId, Object, Thread, known};

use super::OK;
use crate::entry::Status;
use crate::reflection::calls::instantiate;

known! {
    BUFFER = "java/nio/Buffer" {
        field ADDRESS: i64 = "address";
        field CAPACITY: i32 = "capacity";
    }
    DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
}

thread_local! {
    /// An entry for each `MonitorEnter` that has not been matched.
    static ENTERED: RefCell<Vec<GlobalRoot>> = const { RefCell::new(Vec::new()) };
}

/// Leaves the monitors that a detaching thread still holds.
pub(super) fn release_monitors(thread: &Thread) {
    for root in ENTERED.try_with(RefCell::take).unwrap_or_default() {
        root.get().map(|object| monitor::release(thread, object));
        root.release();
    }
}

entries! {
    fn alloc_object(thread, class: ClassId) -> Object {
        instantiate(thread, class)
    }

    fn get_object_class(_, object: Object) -> ClassId {
        Ok(object.class())
    }

    fn is_virtual_thread(_, object: Option<Object>) -> bool {
        Ok(object.is_some_and(runtime::release::is_virtual_thread))
    }

    fn is_instance_of(_, object: Option<Object>, class: ClassId) -> bool {
        Ok(object.is_none_or(|object| object.is_instance_of(class)))
    }

    fn monitor_enter(thread, object: Object) -> Status {
        monitor::enter(thread, object);
        // Only a thread that is already ending has no list.
        let _ = ENTERED.try_with(|entered| entered.borrow_mut().push(GlobalRoot::strong(object)));
        Ok(OK)
    }

    fn monitor_exit(thread, object: Object) -> Status {
        let _ = ENTERED.try_with(|entered| {
            let index = entered.borrow().iter().rposition(|root| root.get() == Some(object));
            index.map(|index| entered.borrow_mut().remove(index).release())
        });
        monitor::exit(thread, object).map(|()| OK)
    }

    fn new_direct_byte_buffer(thread, address: i64, capacity: i64) -> Object {
        let too_large = |_| thread.throw(&known::ILLEGAL_ARGUMENT_EXCEPTION, format_args!("capacity {capacity} is not an int"));
        crate::releases::libraries::new_direct_buffer(thread, address, i32::try_from(capacity).map_err(too_large)?)
    }

    fn get_direct_buffer_address(_, buffer: Option<Object>) -> i64 {
        Ok(buffer.filter(|&buffer| DIRECT_BUFFER.has_instance(buffer)).map_or(0, |buffer| ADDRESS.get(buffer)))
    }

    fn get_direct_buffer_capacity(_, buffer: Option<Object>) -> i64 {
        Ok(buffer.filter(|&buffer| DIRECT_BUFFER.has_instance(buffer)).map_or(-1, |buffer| CAPACITY.get(buffer).into()))
    }
}
