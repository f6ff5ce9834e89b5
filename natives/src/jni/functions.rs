//! The table that a `JNIEnv` points to, in the order of `jni.h`.

use std::ffi::c_void;

use runtime::Reference;

use super::calls::{Array, List};
use super::{
    FunctionTable, arrays, calls, classes, exceptions, fields, handles, invocation, library_methods, objects, strings,
    versions,
};

/// Lays out the rows. One that starts with a list of types is repeated for each, which it knows as `T`.
macro_rules! function_table {
    (@ [] $done:tt) => { $done };
    (@ [for results: $($rest:tt)*] $done:tt) => {
        function_table!(@ [for [Reference, bool, i8, u16, i16, i32, i64, f32, f64, ()] $($rest)*] $done)
    };
    (@ [for values: $($rest:tt)*] $done:tt) => {
        function_table!(@ [for [Reference, bool, i8, u16, i16, i32, i64, f32, f64] $($rest)*] $done)
    };
    (@ [for primitives: $($rest:tt)*] $done:tt) => {
        function_table!(@ [for [bool, i8, u16, i16, i32, i64, f32, f64] $($rest)*] $done)
    };
    (@ [for [$($type:ty),*] $row:tt $($rest:tt)*] [$($done:tt)*]) => {
        function_table!(@ [$($rest)*] [$($done)* $({
            #[allow(dead_code, reason = "some functions serve every type")]
            type T = $type;
            function_table!(@row $row)
        },)*])
    };
    (@ [$row:tt $($rest:tt)*] [$($done:tt)*]) => { function_table!(@ [$($rest)*] [$($done)* function_table!(@row $row),]) };
    (@row [$($function:expr),* $(,)?]) => { &[$($function as *const ()),*] as &[*const ()] };
    ($($rows:tt)*) => { flatten(&function_table!(@ [$($rows)*] [])) };
}

const SLOTS: usize = 236;
const RESERVED: usize = 0;

const fn flatten(rows: &[&[*const ()]]) -> FunctionTable<SLOTS> {
    let mut table = [std::ptr::null(); SLOTS];
    let mut filled = 0;
    let mut row = 0;
    while row < rows.len() {
        table.split_at_mut(filled).1.split_at_mut(rows[row].len()).0.copy_from_slice(rows[row]);
        filled += rows[row].len();
        row += 1;
    }
    assert!(filled == SLOTS);
    FunctionTable(table)
}

static FUNCTIONS: FunctionTable<SLOTS> = function_table! {
    [RESERVED, RESERVED, RESERVED, RESERVED, versions::get_version]
    [classes::define_class, classes::find_class]
    [classes::from_reflected_method, classes::from_reflected_field, classes::to_reflected_method]
    [classes::get_superclass, classes::is_assignable_from, classes::to_reflected_field]
    [exceptions::throw, exceptions::throw_new, exceptions::exception_occurred]
    [exceptions::exception_describe, exceptions::exception_clear, exceptions::fatal_error]
    [handles::push_local_frame, handles::pop_local_frame, handles::new_global_ref, handles::delete_global_ref]
    [handles::delete_local_ref, handles::is_same_object, handles::new_local_ref, handles::ensure_local_capacity]
    [objects::alloc_object, calls::new_object_variadic, calls::new_object::<List>, calls::new_object::<Array>]
    [objects::get_object_class, objects::is_instance_of]

    [classes::get_method_id]
    for results: [calls::call_virtual_variadic::<T>, calls::call_virtual::<T, List>, calls::call_virtual::<T, Array>]
    for results: [
        calls::call_nonvirtual_variadic::<T>, calls::call_nonvirtual::<T, List>, calls::call_nonvirtual::<T, Array>
    ]
    [fields::get_field_id]
    for values: [fields::get_field::<T>]
    for values: [fields::set_field::<T>]

    [classes::get_static_method_id]
    for results: [calls::call_static_variadic::<T>, calls::call_static::<T, List>, calls::call_static::<T, Array>]
    [fields::get_static_field_id]
    for values: [fields::get_static_field::<T>]
    for values: [fields::set_static_field::<T>]

    [strings::new_string, strings::get_string_length, strings::get_string_chars, strings::release_string]
    [strings::new_string_utf, strings::get_string_utf_length, strings::get_string_utf_chars, strings::release_string]

    [arrays::get_array_length, arrays::new_object_array]
    [arrays::get_object_array_element, arrays::set_object_array_element]
    for primitives: [arrays::new_primitive_array::<T>]
    for primitives: [arrays::get_array_elements]
    for primitives: [arrays::release_array_elements]
    for primitives: [arrays::get_array_region]
    for primitives: [arrays::set_array_region]

    [library_methods::register_natives, library_methods::unregister_natives]
    [objects::monitor_enter, objects::monitor_exit, invocation::get_java_vm]
    [strings::get_string_region, strings::get_string_utf_region]
    [arrays::get_primitive_array_critical, arrays::release_primitive_array_critical]
    // GetStringCritical and its release: most strings are Latin-1, and must be copied anyway.
    [strings::get_string_chars, strings::release_string]
    [handles::new_weak_global_ref, handles::delete_global_ref, exceptions::exception_check]
    [objects::new_direct_byte_buffer, objects::get_direct_buffer_address, objects::get_direct_buffer_capacity]
    [handles::get_object_ref_type, classes::get_module]
    // JNI 21 and 24 added these.
    [objects::is_virtual_thread, strings::get_string_utf_length_as_long]
};

pub(crate) fn functions() -> *const c_void {
    FUNCTIONS.0.as_ptr().cast()
}
