//! One compilation, from a request to code in the cache.

use std::cell::RefCell;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use runtime::method_area;
use runtime::tools::{self, Notice};
use runtime::{Thread, events, heap};
use runtime::{linking, threads};

use crate::code::CodeCache;
use crate::code::Sources;
use crate::code::{Code, Provenance};
use crate::graph::{Graph, Order, Site};
use crate::history::MAX_TUNINGS;
use crate::machine::MachineCode;
use crate::parse::{Parsed, confines, parse};
use crate::state::{Jit, Task, dependencies, report};
use crate::target::Target;
use crate::{assemble, explain, listing, lower, passes, registers};

/// From this many earlier compilations on, a target speculates no more.
pub const STOP_SPECULATING: u32 = 7;
/// Dead code is looked for, which stops the world, each time that this much has been compiled.
const SWEEP_BYTES: usize = 4 << 20;
const SWEEP_BYTES_WHEN_FULL: usize = 32 << 10;

const MOST_EXPLAINED: usize = 20;

pub struct Translated {
    graph: Graph,
    order: Order,
    machine: MachineCode,
    sources: Sources,
}

impl Jit {
    /// The error says why the target stays interpreted.
    pub(super) fn compile(&self, thread: &Thread, task: &Task) -> Result<Arc<Code>, String> {
        let &Task { target, earlier, ref replaced } = task;
        let start = Instant::now();
        let cache = self.cache().ok_or("there is no code cache")?;
        if !target.method.class.pin() || !target.method.unpinned_version().pin() {
            return Err("its class has been unloaded".to_owned());
        }
        let tunings = self.history.tunings(target.method).max(replaced.as_ref().map_or(0, |code| code.tunings + 1));
        let Translated { graph, order, machine, sources } =
            self.recovery.guarded(thread, target, || self.translate(thread, target, earlier, tunings))?;
        let dependencies = dependencies::of(thread, &graph, &sources);
        let is_shown = events::is_code_shown(target.method);
        let shown = is_shown.then(|| listing::list(thread, target, &graph, &order, &machine, replaced.is_some()));
        if self.prints_assembly(target) {
            report(&listing::assembly(target, &listing::disassemble(&graph, &machine)));
        }
        let written = self.written.fetch_add(machine.bytes.len(), Relaxed);
        if written > SWEEP_BYTES || written > SWEEP_BYTES_WHEN_FULL && !cache.has_room(machine.bytes.len()) {
            self.written.store(0, Relaxed);
            for code in cache.sweep(thread, |code| self.queue.is_current(code)) {
                let (method_bits, address) = (code.target.method.bits(), code.addresses.start);
                tools::notify(thread, || Notice::CodeFreed { method_bits, address });
            }
        }
        let provenance = Provenance { target, dependencies, sources, has_loops: !order.loops.is_empty(), tunings };
        let code = cache.add(machine, provenance).ok_or("the code cache is full")?;
        self.dependents.add(&code);
        let nodes = size_of(&graph, &order);
        if tunings > 0 {
            self.history.note_tunings(target.method, tunings);
        } else if target.loop_pc.is_none() {
            self.history.note_size(target.method, nodes);
        }
        self.log(format_args!(
            "{} {target} (#{}): {nodes} nodes, {} bytes, {} us",
            if replaced.is_some() { "tuned" } else { "compiled" },
            earlier + 1,
            code.addresses.len(),
            start.elapsed().as_micros()
        ));
        self.announce_code(thread, target, code.addresses.len(), shown.as_ref());
        tools::notify(thread, || Notice::Compiled { method: target.method, addresses: code.addresses.clone() });
        if self.explains(target) {
            report(&explain::compilation(target, &graph, &order, code.addresses.len()));
        }
        if let Some(mut map) = self.perf_map.as_ref() {
            let _ = writeln!(map, "{:x} {:x} {target}", code.addresses.start, code.addresses.len());
        }
        Ok(code)
    }

    /// Compiles afresh what has code in use, only to say what becomes of it. The caller is a new thread.
    pub(super) fn explain_installed(&self, pattern: &str) -> std::io::Result<Vec<String>> {
        let thread = threads::attach_current()?;
        thread.set_passive(true);
        let texts = linking::without_redefinition(&thread, || {
            let mut codes = self.cache.get().and_then(Option::as_ref).map(CodeCache::all).unwrap_or_default();
            codes.retain(|code| {
                self.queue.is_current(code)
                    && code.target.method.class.pin()
                    && explain::name(code.target.method).contains(pattern)
            });
            let explain = |code: &Arc<Code>| match self.translate(&thread, code.target, 0, code.tunings) {
                Ok(it) => explain::compilation(code.target, &it.graph, &it.order, it.machine.bytes.len()),
                Err(reason) => format!("would not compile {} now: {reason}", explain::title(code.target)),
            };
            let mut texts = Vec::from_iter(codes.iter().take(MOST_EXPLAINED).map(explain));
            if codes.len() > MOST_EXPLAINED {
                texts.push(format!("{} more have that in their names", codes.len() - MOST_EXPLAINED));
            }
            texts
        });
        // SAFETY: neither the record nor an id is used again.
        unsafe { thread.detach() };
        Ok(texts)
    }

    pub(super) fn translate(
        &self,
        thread: &Thread,
        target: Target,
        earlier: u32,
        tunings: u8,
    ) -> Result<Translated, String> {
        let speculates = earlier < STOP_SPECULATING;
        let Parsed { graph, wanted_natives, methods } = parse(thread, &self.history, target, speculates, tunings > 0)?;
        for method in wanted_natives {
            self.queue.request(Target { method, loop_pc: None });
        }
        let may_assume = |site: &Site, reason| speculates && !self.history.has_failed(site.method, site.pc, reason);
        // Code that has overdrawn the heap must not be replaced by code that will do so again.
        // A debugger may ask for any object that a frame has.
        let escape_analysis = self.options.escape_analysis && !heap::is_overdrawn() && !tools::is_debugging();
        let (mut graph, order) = thread.blocking(|| passes::optimize(graph, escape_analysis, &may_assume));
        let borrowers = RefCell::new(Vec::new());
        if escape_analysis {
            passes::stack::place_objects(&mut graph, &order, &|method, local, class| {
                confines(thread, method, local, class).map(|methods| borrowers.borrow_mut().extend(methods)).is_some()
            });
        }
        let must_fail = self.options.fail_on.as_ref().is_some_and(|text| target.to_string().contains(text));
        assert!(!must_fail, "-XX:FailCompilation asks for this");
        let is_listed = self.prints_assembly(target) || events::is_code_shown(target.method);
        let machine = thread.blocking(|| {
            graph.verify(&order, "stack allocation");
            if self.options.print_graph.as_ref().is_some_and(|pattern| target.to_string().contains(pattern)) {
                report(&format!("{target}\n{graph:#}"));
            }
            let probes = lower::Probes {
                samples_calls: tunings < MAX_TUNINGS,
                fails_guards: self.options.stress_deopt,
                shows_locals: tools::is_debugging(),
            };
            let function = lower::lower(&graph, &order, target, probes)?;
            let mut machine = assemble::assemble(&graph, &function, &registers::allocate(&function), is_listed)?;
            machine.exits.frames = function.recipes.into();
            Ok::<_, &str>(machine)
        })?;
        let sources =
            Sources { epoch: method_area::epoch(), methods: methods.into(), borrowers: borrowers.take().into() };
        Ok(Translated { graph, order, machine, sources })
    }
}

fn size_of(graph: &Graph, order: &Order) -> usize {
    order.blocks.iter().map(|&block| graph[block].nodes.len()).sum()
}
