//! Inlining: which calls, and how.
//!
//! A callee is parsed in a [`Scope`] of its own, with the arguments as its first locals, and its returns meet at a
//! merge. Each state in it links to the caller's state at the call, so deoptimisation rebuilds both frames, and a stack
//! trace shows both.

use std::rc::Rc;

use runtime::{Body, MethodId, MethodTraits, StackFrame, known, vm};

use super::frame::Scope;
use super::{Parser, Source};
use crate::graph::{NodeId, Note, Op};
use crate::history::{CallPath, SampledCall};

/// Sizes of a callee's bytecode. One this small takes no more room than the call.
const TRIVIAL: usize = 12;
const SMALL: usize = 40;
const LARGE: usize = 325;
/// How often a call must run, for each call of the compiled method, to be worth a small or a large callee.
const WARM: f32 = 0.02;
const HOT: f32 = 0.25;
/// The least that a call is taken to run for each call of its own method, if that has a stale profile.
const AFTER_SURPRISE: f32 = 0.1;
/// A call that runs this often has twice the room.
const IN_LOOP: f32 = 8.0;
/// How often it must have run in all. A method that is compiled for one long loop has many calls that ran once.
const RUNS_FOR_SMALL: u32 = 10;
const RUNS_FOR_LARGE: u32 = 100;
/// Sizes of the graph, past which only smaller callees are inlined.
const ROOM_FOR_RECURSION: usize = 150;
const ROOM_FOR_LARGE: usize = 900;
const ROOM_FOR_SMALL: usize = 2000;
const ROOM_FOR_TRIVIAL: usize = 10_000;
/// A callee whose own graph had more nodes is better called.
const COMPILED_LARGE: usize = 300;
/// A tuned method has this many times the room, and a call that its samples show to be busy has more still.
const TUNED_ROOM: usize = 2;
const BUSY_ROOM: usize = 3;
/// Methods that must be inlined do not count towards the first.
const MAX_DEPTH: usize = 12;
const MAX_FORCED_DEPTH: usize = 60;
/// How many activations of a method may be inlined into it.
const MAX_RECURSION: usize = 1;

const TOO_DEEP: &str = "the inlining is too deep";
const NO_ROOM: &str = "the caller has grown too large";

fn require(condition: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(otherwise) }
}

fn is_forced(method: MethodId) -> bool {
    method.traits.intersects(MethodTraits::FORCE_INLINE | MethodTraits::LAMBDA_FORM)
}

impl Parser<'_> {
    /// How often the current instruction runs for each call of the compiled method.
    fn frequency(&self) -> f32 {
        let invocations = self.scope.source.profile.invocations;
        match self.site_profile() {
            Some(profile) => {
                let share = profile.count as f32 / invocations.max(1) as f32;
                self.scope.frequency * if self.is_profile_stale() { share.max(AFTER_SURPRISE) } else { share }
            }
            None if invocations == 0 => self.scope.frequency,
            None => 0.0,
        }
    }

    /// What earlier code has met at the current call, if it has often made it. That is the compiled method's own code or,
    /// within a callee that was not inlined then, the callee's.
    pub(super) fn busy_call(&self) -> Option<SampledCall> {
        if !self.is_tuned {
            return None;
        }
        let path: CallPath = self.scopes().map(|scope| StackFrame { method: scope.method, pc: scope.pc }).collect();
        let mut starts = self.scopes().enumerate().filter(|&(depth, scope)| depth == 0 || scope.is_busy);
        starts.find_map(|(depth, _)| self.history.busy_call(&path[depth..]))
    }

    /// A method's profile all but stops once it is compiled, so a path that it took later has run more than that shows.
    fn is_profile_stale(&self) -> bool {
        self.history.has_deoptimized(self.scope.method)
    }

    pub(super) fn would_inline(&mut self, method: MethodId, arguments: &[NodeId], share: f32) -> bool {
        super::intrinsics::is_candidate(method) || self.source_to_inline(method, arguments, share).is_ok()
    }

    /// The error says why the method is not to be inlined.
    pub(super) fn source_to_inline(
        &mut self,
        method: MethodId,
        arguments: &[NodeId],
        share: f32,
    ) -> Result<Rc<Source>, &'static str> {
        require(method.body() == Body::Bytecode, "it has no bytecode")?;
        require(!method.traits.contains(MethodTraits::DONT_INLINE), "the JDK forbids inlining it")?;
        let changes_thread = method.traits.contains(MethodTraits::CHANGES_CURRENT_THREAD);
        require(!changes_thread || self.may_change_thread(), "it changes the current thread")?;
        require(!method.must_be_interpreted(), "it is being watched")?;
        self.weigh(method, arguments, share)?;
        self.sources.entry(method).or_insert_with(|| Source::new(self.thread, method, None).map(Rc::new)).clone()
    }

    fn weigh(&mut self, method: MethodId, arguments: &[NodeId], share: f32) -> Result<(), &'static str> {
        let measure = || method.code().map_or(usize::MAX, |code| code.bytecode.as_bytes().len());
        let size = *self.sizes.entry(method).or_insert_with(measure);
        let active = || self.scopes().map(|scope| scope.method);
        let nodes = self.out.graph.nodes.len();
        require(self.callers.len() < MAX_FORCED_DEPTH, TOO_DEEP)?;
        require(nodes < ROOM_FOR_TRIVIAL, NO_ROOM)?;
        if is_forced(method) {
            return Ok(());
        }
        // The same lambda or wrapper on another object that is known here is no recursion.
        let has_known_receiver =
            !method.is_static() && matches!(self.out.graph[arguments[0]].op, Op::New(_) | Op::Const(_));
        let repeats = active().filter(|&other| other == method).count();
        let is_busy = self.busy_call().is_some();
        let generosity = match (is_busy, self.is_tuned) {
            (true, _) => BUSY_ROOM,
            (false, true) => TUNED_ROOM,
            (false, false) => 1,
        };
        let depth = active().filter(|&other| !is_forced(other) && !other.class.is_hidden()).count();
        let is_deep = depth > MAX_DEPTH && !is_busy;
        let extra = if has_known_receiver { 2 } else { usize::from(size <= SMALL && nodes < ROOM_FOR_RECURSION) };
        require(repeats <= MAX_RECURSION + extra, "it is recursive")?;
        require(!is_deep || size <= TRIVIAL, TOO_DEEP)?;
        let is_throwable = || known::THROWABLE.if_loaded().is_some_and(|class| method.class.is_subtype_of(class));
        require(!(method.is_constructor() && is_throwable()), "inlining saves little beside making an exception")?;
        require(size <= LARGE, "it is too large")?;
        let (needed, runs, room) = match size {
            _ if size <= TRIVIAL => (0.0, 0, ROOM_FOR_TRIVIAL),
            _ if size <= SMALL => (WARM, RUNS_FOR_SMALL, ROOM_FOR_SMALL),
            _ => (HOT, RUNS_FOR_LARGE, ROOM_FOR_LARGE),
        };
        let frequency = self.frequency() * share;
        let has_run = self.site_profile().is_none_or(|profile| profile.count >= runs.min(vm().options.hot_calls));
        require(
            is_busy || frequency >= needed && (has_run || size <= SMALL && self.is_profile_stale()),
            "it is seldom called here",
        )?;
        require(nodes < room * if frequency >= IN_LOOP { generosity + 1 } else { generosity }, NO_ROOM)?;
        // A wrapper is inlined all the same, and then calls what made it large.
        let is_compiled_large = repeats == 0 && self.history.compiled_size(method) > COMPILED_LARGE * generosity;
        require(!is_compiled_large || size <= TRIVIAL && frequency >= WARM, "its own compiled code is large")
    }

    pub(super) fn inline(
        &mut self,
        method: MethodId,
        source: Rc<Source>,
        arguments: &[NodeId],
        share: f32,
    ) -> Option<NodeId> {
        self.note(Note::Inlined(method));
        if method.is_synchronized() {
            self.checkpoint_if_protected();
        }
        let mut callee = Scope::new(method, source, self.out.dead());
        callee.entry = Some(self.out.block());
        callee.caller_state = Some(self.state_here(self.scope.top));
        callee.caller_site = self.scope.site;
        callee.is_busy = self.busy_call().is_some();
        callee.frequency = (self.frequency() * share).max(if callee.is_busy { HOT * 2.0 } else { 0.0 });
        self.callers.push(std::mem::replace(&mut self.scope, callee));
        self.move_to(0);
        self.begin_method(arguments);
        self.parse_scope();

        let returns = std::mem::take(&mut self.scope.returns);
        let mut returned = None;
        if let Some(result) = self.join(returns) {
            self.release_method_lock();
            returned = self.leave(result);
        }
        let exception = self.join_throws();
        self.scope = self.callers.pop().expect("the caller was pushed above");
        self.out.site = self.scope.site;
        if let Some(exception) = exception {
            self.throw(exception);
        }
        self.join(returned.into_iter().collect()).map(|result| result[0])
    }
}
