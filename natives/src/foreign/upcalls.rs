//! Calls from C to Java. Each function pointer is a [stub](super::stubs) that owns an [`Upcall`].

use std::ffi::c_void;
use std::sync::{Arc, LazyLock};

use runtime::heap::Global;
use runtime::linking::Adapter;
use runtime::threads::CurrentThread;
use runtime::{JavaResult, KnownField, Object, Reference, Slot, Thread, exceptions, execution, known};
use smallvec::SmallVec;

use super::{buffer_offsets, storages, stubs};
use crate::arch::{Registers, Storage};
use crate::jni;

known! {
    CALL_REGS = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        field ARGUMENTS: Reference = "argRegs";
        field RESULTS: Reference = "retRegs";
    }
}

struct Upcall {
    /// A method handle that takes and returns only primitives, and throws nothing.
    handle: Global,
    arguments: Box<[Storage]>,
    results: Box<[Storage]>,
}

pub(super) fn prepare(thread: &Thread, handle: &Object, _abi: &Object, convention: &Object) -> JavaResult<i64> {
    let read = |field: &KnownField<Reference>| {
        let array = thread.non_null(field.get(convention))?;
        storages(thread, &array)
    };
    let arguments = read(&ARGUMENTS)?;
    let results = read(&RESULTS)?;
    let upcall = Arc::new(Upcall { handle: Global::new(handle), arguments, results });
    let stub = stubs::allocate(entry as *const () as usize, Arc::as_ptr(&upcall).expose_provenance());
    let stub =
        stub.map_err(|error| thread.throw(&known::OUT_OF_MEMORY_ERROR, format_args!("no upcall stub: {error}")))?;
    std::mem::forget(upcall);
    Ok(stub as i64)
}

pub(super) fn free(stub: i64) -> bool {
    // SAFETY: the stub came from `prepare`, which gave it the `Upcall`; its arena frees it once.
    drop(unsafe { Arc::from_raw(stubs::release(stub as usize) as *const Upcall) });
    true
}

#[unsafe(naked)]
unsafe extern "C" fn entry() {
    receive_call!(receive)
}

/// # Safety
/// The caller is native code, which has passed the upcall's arguments in `registers` and from `stack` upwards.
unsafe extern "C" fn receive(upcall: *const Upcall, registers: &mut Registers, stack: *const u64) {
    let Some(thread) = Thread::current().or_else(attach) else {
        runtime::fatal(format_args!("cannot attach the thread of an upcall"));
    };
    thread.running(|| {
        // SAFETY: the stub holds one count. The call takes another, since it may close the stub's arena.
        let upcall = unsafe {
            Arc::increment_strong_count(upcall);
            Arc::from_raw(upcall)
        };
        // SAFETY: by this function's contract, and no id outlives the call.
        if unsafe { thread.with_pins(|| upcall.run(&thread, registers, stack)) }.is_err() {
            let thrown = thread.take_exception().as_deref().map(exceptions::describe).unwrap_or_default();
            runtime::fatal(format_args!("an upcall cannot pass {} on to its C caller", thrown.escape_debug()));
        }
    });
}

impl Upcall {
    /// # Safety
    /// As for [`receive`].
    unsafe fn run(&self, thread: &Thread, registers: &mut Registers, stack: *const u64) -> JavaResult<()> {
        let mut buffer = [0_u64; 4];
        let buffer_address = buffer.as_mut_ptr().expose_provenance() as u64;
        let mut arguments = SmallVec::<[Slot; 16]>::from_slice(&[self.handle.unrooted().into()]);
        // SAFETY: the handle has a root.
        let method = unsafe { Adapter::InvokeBasic.target(thread, &arguments) }?;
        for (&storage, &kind) in self.arguments.iter().zip(&method.argument_kinds()[1..]) {
            let bits = match storage {
                Storage::Register(register) => registers[register],
                // SAFETY: by this function's contract.
                Storage::Stack(word) => unsafe { stack.add(word).read() },
                _ => buffer_address,
            };
            arguments.push(Slot::narrowed(kind, bits));
        }
        // SAFETY: they are the handle and then primitives, as the method has them.
        let result = unsafe { execution::call_unchecked(thread, method, arguments) }?;
        for (storage, offset) in buffer_offsets(&self.results) {
            if let Storage::Register(register) = storage {
                registers[register] = if self.results.len() == 1 { result.bits() } else { buffer[offset / 8] };
            }
        }
        Ok(())
    }
}

/// Makes a thread that C code started a daemon thread of the VM, until it ends.
fn attach() -> Option<CurrentThread> {
    extern "C" fn detach(_: *mut c_void) {
        jni::detach();
    }
    // Unlike a thread-local of Rust's, a key has its destructor run again if another's destructor makes an upcall.
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: the call only fills the key in.
        let status = unsafe { libc::pthread_key_create(&mut key, Some(detach)) };
        if status == 0 { Some(key) } else { None }
    });
    // SAFETY: the key exists. Any value but null has its destructor run.
    unsafe { libc::pthread_setspecific((*KEY)?, std::ptr::dangling()) };
    jni::attach_as_daemon();
    Thread::current()
}
