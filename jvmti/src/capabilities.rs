//! Capabilities: what an agent must ask for before it may use a part of the interface.

use std::sync::atomic::Ordering::Relaxed;

use runtime::release::Release;
use runtime::tools::{self, Needs};
use runtime::{events, vm};

use crate::entry::{Out, with_thread_if_live};
use crate::environment::{Phase, agents};
use crate::error::{Error, require};

bitflags::bitflags! {
    /// The bit fields of a `jvmtiCapabilities`, named without `can_`, `get_` and `generate_`.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Can: u64 {
        const TAG_OBJECTS = 1 << 0;
        const FIELD_MODIFICATION_EVENTS = 1 << 1;
        const FIELD_ACCESS_EVENTS = 1 << 2;
        const BYTECODES = 1 << 3;
        const SYNTHETIC_ATTRIBUTE = 1 << 4;
        const OWNED_MONITOR_INFO = 1 << 5;
        const CURRENT_CONTENDED_MONITOR = 1 << 6;
        const MONITOR_INFO = 1 << 7;
        const POP_FRAME = 1 << 8;
        const REDEFINE_CLASSES = 1 << 9;
        const SIGNAL_THREAD = 1 << 10;
        const SOURCE_FILE_NAME = 1 << 11;
        const LINE_NUMBERS = 1 << 12;
        const SOURCE_DEBUG_EXTENSION = 1 << 13;
        const ACCESS_LOCAL_VARIABLES = 1 << 14;
        const MAINTAIN_ORIGINAL_METHOD_ORDER = 1 << 15;
        const SINGLE_STEP_EVENTS = 1 << 16;
        const EXCEPTION_EVENTS = 1 << 17;
        const FRAME_POP_EVENTS = 1 << 18;
        const BREAKPOINT_EVENTS = 1 << 19;
        const SUSPEND = 1 << 20;
        const REDEFINE_ANY_CLASS = 1 << 21;
        const CURRENT_THREAD_CPU_TIME = 1 << 22;
        const THREAD_CPU_TIME = 1 << 23;
        const METHOD_ENTRY_EVENTS = 1 << 24;
        const METHOD_EXIT_EVENTS = 1 << 25;
        const ALL_CLASS_HOOK_EVENTS = 1 << 26;
        const COMPILED_METHOD_LOAD_EVENTS = 1 << 27;
        const MONITOR_EVENTS = 1 << 28;
        const VM_OBJECT_ALLOC_EVENTS = 1 << 29;
        const NATIVE_METHOD_BIND_EVENTS = 1 << 30;
        const GARBAGE_COLLECTION_EVENTS = 1 << 31;
        const OBJECT_FREE_EVENTS = 1 << 32;
        const FORCE_EARLY_RETURN = 1 << 33;
        const OWNED_MONITOR_STACK_DEPTH_INFO = 1 << 34;
        const CONSTANT_POOL = 1 << 35;
        const SET_NATIVE_METHOD_PREFIX = 1 << 36;
        const RETRANSFORM_CLASSES = 1 << 37;
        const RETRANSFORM_ANY_CLASS = 1 << 38;
        const RESOURCE_EXHAUSTION_HEAP_EVENTS = 1 << 39;
        const RESOURCE_EXHAUSTION_THREADS_EVENTS = 1 << 40;
        const EARLY_VMSTART = 1 << 41;
        const EARLY_CLASS_HOOK_EVENTS = 1 << 42;
        const SAMPLED_OBJECT_ALLOC_EVENTS = 1 << 43;
        const SUPPORT_VIRTUAL_THREADS = 1 << 44;
    }
}

impl Can {
    /// `docs/agents.md` lists them.
    const MISSING: Can = Can::VM_OBJECT_ALLOC_EVENTS
        .union(Can::SAMPLED_OBJECT_ALLOC_EVENTS)
        .union(Can::RESOURCE_EXHAUSTION_THREADS_EVENTS)
        .union(Can::EARLY_VMSTART)
        .union(Can::EARLY_CLASS_HOOK_EVENTS);

    /// These need [`Needs::DEBUGGING`], so as in HotSpot the first agent to want one must ask while the VM starts.
    const DEBUGGING: Can = Can::FIELD_MODIFICATION_EVENTS
        .union(Can::FIELD_ACCESS_EVENTS)
        .union(Can::POP_FRAME)
        .union(Can::ACCESS_LOCAL_VARIABLES)
        .union(Can::SINGLE_STEP_EVENTS)
        .union(Can::EXCEPTION_EVENTS)
        .union(Can::FRAME_POP_EVENTS)
        .union(Can::BREAKPOINT_EVENTS)
        .union(Can::METHOD_ENTRY_EVENTS)
        .union(Can::METHOD_EXIT_EVENTS)
        .union(Can::FORCE_EARLY_RETURN);

    fn potential() -> Can {
        let mut potential = Can::all() - Can::MISSING;
        potential.set(Can::SUPPORT_VIRTUAL_THREADS, vm().release >= Release::Jdk21);
        if agents().phase() != Phase::OnLoad && !tools::is_debugging() {
            potential -= Can::DEBUGGING;
        }
        potential
    }
}

/// A `jvmtiCapabilities`. Its second half is unused.
type Raw = [u32; 4];

fn read(raw: &Raw) -> Can {
    Can::from_bits_truncate(u64::from(raw[1]) << 32 | u64::from(raw[0]))
}

fn raw(can: Can) -> Raw {
    [can.bits() as u32, (can.bits() >> 32) as u32, 0, 0]
}

anywhere! {
    fn get_potential_capabilities(_, result: Out<Raw>) {
        result.set(raw(Can::potential()))
    }

    fn get_capabilities(env, result: Out<Raw>) {
        result.set(raw(env.capabilities()))
    }

    fn add_capabilities(env, wanted: Out<Raw>) {
        let wanted = read(&wanted.get());
        require(Can::potential().contains(wanted), Error::NotAvailable)?;
        if wanted.intersects(Can::DEBUGGING) {
            if events::has_watcher() {
                runtime::fatal(format_args!("a debugger cannot be used together with --trace or --record"));
            }
            tools::set_need(Needs::DEBUGGING, true);
        }
        if wanted.intersects(Can::DEBUGGING | Can::SUPPORT_VIRTUAL_THREADS) && !tools::needs(Needs::TRANSITIONS) {
            tools::set_need(Needs::TRANSITIONS, true);
            with_thread_if_live(|thread| {
                thread.inspect(|thread| tools::recompile_all(thread));
                Ok(())
            })?;
        }
        if wanted.intersects(Can::REDEFINE_CLASSES | Can::RETRANSFORM_CLASSES) {
            tools::set_need(Needs::REDEFINITION, true);
        }
        env.capabilities.fetch_or(wanted.bits(), Relaxed);
        Ok(())
    }

    fn relinquish_capabilities(env, unwanted: Out<Raw>) {
        env.capabilities.fetch_and(!read(&unwanted.get()).bits(), Relaxed);
        Ok(())
    }
}
