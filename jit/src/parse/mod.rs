//! The parser: from a method's bytecode and profile to a graph, inlining as it goes.
//!
//! It runs the bytecode abstractly, with nodes in place of values, so loads and stores of locals leave no trace. What
//! the profile has never seen becomes a guard. For `x = a[i]; kept = x; return 10 / x;`:
//!
//! ```text
//! Guard a != null      [at iaload: a, i]
//! Guard i below Length [at iaload: a, i]
//! x = Load a[i]
//! Store kept, x                                  a visible effect
//! Guard x != 0         [at idiv: 10, x]
//! Return Div 10 x
//! ```
//!
//! A guard deoptimises to a *checkpoint*, in brackets: the first state that was needed after the latest visible effect.
//! The interpreter then does again what has happened since, which nobody can have seen, and meets the unusual case
//! itself. So the guards between two effects share one state and one piece of machine code.

mod bytecode;
mod calls;
mod confinement;
mod control;
mod exceptions;
mod fields;
mod flow;
mod frame;
mod inlining;
mod instructions;
mod intrinsics;
mod objects;

use std::rc::Rc;

use runtime::bytecode::LockedLocals;
use runtime::tools::{self, Needs};
use runtime::{Body, JavaValue, Kind, MethodId, Object, Profile, Thread, Unrooted, vm};
use rustc_hash::FxHashMap;

use crate::emit::{Condition, Emitter};
use crate::graph::{Access, Graph, Known, NodeId, Note, Op, Ordering, Reason, Type};
use crate::history::History;
use crate::target::Target;
use bytecode::Bytecode;
pub use confinement::confines;
use flow::Flow;
use frame::{Checkpoint, Scope};

/// Compiling a larger graph would take longer than it could repay.
const MAX_NODES: usize = 60_000;
const MAX_STATE_SLOTS: usize = 1_000_000;

pub struct Parsed {
    pub graph: Graph,
    /// Native methods that the code may call through a table, and that have an intrinsic to be compiled from.
    pub wanted_natives: Vec<MethodId>,
    /// Those whose code the graph stands for.
    pub methods: Vec<MethodId>,
}

/// A method that can be parsed.
struct Source {
    code: Bytecode,
    flow: Flow,
    profile: Profile,
    locked_locals: LockedLocals,
}

impl Source {
    fn new(thread: &Thread, method: MethodId, entry: Option<u32>) -> Result<Source, &'static str> {
        let code = Bytecode::new(method)?;
        let flow = Flow::new(&code, entry.map(|pc| code.index_of(pc)))?;
        let locked_locals = if code.enters_monitors { method.locked_locals() } else { LockedLocals::default() };
        Ok(Source { code, flow, profile: vm().interpreter.profile(thread, method).unwrap_or_default(), locked_locals })
    }
}

struct Parser<'a> {
    thread: &'a Thread,
    history: &'a History,
    /// False once the target has been compiled so often that profiles are no longer believed.
    speculates: bool,
    /// Whether earlier code has shown the method to be among the hottest, and has sampled its calls.
    is_tuned: bool,
    /// Whether a debugger is to hear of each exception, so that all are left to the interpreter.
    reports_exceptions: bool,
    out: Emitter,
    scope: Scope,
    /// The scopes into which the current one is inlined, outermost first.
    callers: Vec<Scope>,
    checkpoint: Option<Checkpoint>,
    sources: FxHashMap<MethodId, Result<Rc<Source>, &'static str>>,
    /// Of bytecode.
    sizes: FxHashMap<MethodId, usize>,
    /// What was stored in the final fields of objects that this graph makes.
    final_values: FxHashMap<(NodeId, u32), NodeId>,
    /// For each constant array that came from a `@Stable` field, how many of its dimensions are stable.
    stable_arrays: FxHashMap<NodeId, u8>,
    /// The methods that intrinsics have replaced.
    replaced: Vec<MethodId>,
    wanted_natives: Vec<MethodId>,
}

/// The objects that the graph names are [pinned](Object::pin) by `thread`. The error says why it cannot be made.
pub fn parse(
    thread: &Thread,
    history: &History,
    target: Target,
    speculates: bool,
    is_tuned: bool,
) -> Result<Parsed, &'static str> {
    let method = target.method;
    if method.body() == Body::Native {
        let graph = intrinsics::native_body(method).ok_or("it is native")?;
        return Ok(Parsed { graph, wanted_natives: Vec::new(), methods: vec![method] });
    }
    let mut out = Emitter::new(Graph::default());
    let scope = Scope::new(method, Rc::new(Source::new(thread, method, target.loop_pc)?), out.dead());
    let mut parser = Parser {
        thread,
        history,
        speculates,
        is_tuned,
        out,
        scope,
        callers: Vec::new(),
        checkpoint: None,
        sources: FxHashMap::default(),
        sizes: FxHashMap::default(),
        final_values: FxHashMap::default(),
        stable_arrays: FxHashMap::default(),
        replaced: Vec::new(),
        reports_exceptions: tools::needs(Needs::EXCEPTIONS),
        wanted_natives: Vec::new(),
    };
    match target.loop_pc {
        Some(_) => parser.enter_at_loop(),
        None => parser.enter_at_start(),
    }
    parser.parse_scope();
    parser.finish_throwing();
    if parser.is_too_large() {
        return Err("it is too large");
    }
    let methods = parser.sources.into_keys().chain(parser.replaced).chain([method]).collect();
    Ok(Parsed { graph: parser.out.graph, wanted_natives: parser.wanted_natives, methods })
}

impl Parser<'_> {
    fn enter_at_start(&mut self) {
        let method = self.scope.method;
        let mut facts = Vec::new();
        if !method.is_static() {
            // The verifier does not enforce an interface.
            let receiver = if method.class.is_interface() { Known::ANY } else { Known::instance(method.class) };
            facts.push(receiver.and(Known::NON_NULL));
        }
        facts.extend(method.signature().parameters().map(|declared| self.declared(method.class, declared)));
        let mut arguments = Vec::new();
        for (index, (&kind, known)) in method.argument_kinds().iter().zip(facts).enumerate() {
            let parameter = self.out.append(Op::Parameter(index as u16), Type::of(kind), &[], None);
            self.out.graph[parameter].known = known;
            arguments.push(parameter);
        }
        self.move_to(0);
        self.out.run(Op::CheckStack, &[]);
        self.begin_method(&arguments);
        if !method.is_constructor()
            && let Some(result) = self.intrinsic(method, &arguments)
        {
            self.note(Note::Intrinsic(method));
            let results: &[NodeId] = if method.result == Kind::Void { &[] } else { &[result] };
            self.out.finish(Op::Return, results, None);
        }
    }

    fn enter_at_loop(&mut self) {
        let source = self.scope.source.clone();
        let start = source.flow.blocks[0].instructions.start;
        let locals = self.out.append(Op::Parameter(0), Type::Long, &[], None);
        if self.scope.method.is_synchronized() {
            let locked = self.out.append(Op::Parameter(1), Type::Ref, &[], None);
            self.out.graph[locked].known = Known::NON_NULL;
            self.scope.locked = Some(locked);
        }
        for local in (0..source.code.max_locals).filter(|&local| source.code.is_live(start, local)) {
            let kind = source.code.kind_of_local(start, local);
            let access = Access::raw(kind, (local * size_of::<runtime::Slot>()) as u32, Ordering::Plain);
            self.scope.slots[local] = self.out.load(access, &[locals], Known::ANY);
        }
        self.move_to(start);
    }

    fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.callers.iter().chain([&self.scope])
    }

    fn note(&mut self, note: Note) {
        if let Some(site) = self.scope.site
            && self.out.is_reachable()
        {
            self.out.graph.notes.push((site, note));
        }
    }

    fn is_too_large(&self) -> bool {
        self.out.graph.nodes.len() > MAX_NODES || self.out.state_slots > MAX_STATE_SLOTS
    }

    fn object_constant(&mut self, object: &Object) -> NodeId {
        object.pin();
        self.out.constant(Type::Ref, object.unrooted().bits().into())
    }

    /// For an object that a pinned class keeps alive.
    fn unrooted_constant(&mut self, object: Unrooted) -> NodeId {
        self.out.constant(Type::Ref, object.bits().into())
    }

    fn value_constant(&mut self, kind: Kind, value: &JavaValue) -> NodeId {
        match value.object() {
            Some(object) => self.object_constant(object),
            None => self.out.constant(Type::of(kind), value.slot().bits() as i64),
        }
    }

    /// What a descriptor in `user` says of a reference.
    fn declared(&self, user: runtime::ClassId, declared: classfile::FieldType) -> Known {
        let class = crate::classes::declared_class(user, declared).filter(|class| !class.is_primitive());
        class.map_or(Known::ANY, Known::instance)
    }

    /// Whether code may rest on a guard here for this reason.
    fn may_assume(&self, reason: Reason) -> bool {
        (self.speculates || reason == Reason::Exception)
            && !self.history.has_failed(self.scope.method, self.scope.pc, reason)
    }

    fn guard(&mut self, condition: Condition, reason: Reason) {
        if self.out.is_reachable() && self.out.decide(condition) != Some(true) {
            let state = self.checkpoint();
            self.out.guard(condition, reason, Some(state));
        }
    }

    fn deoptimize(&mut self, reason: Reason) {
        if self.out.is_reachable() {
            let state = self.checkpoint();
            self.out.finish(Op::Deoptimize(reason), &[], Some(state));
        }
    }

    /// What a reference has resolved to. If it has not, the interpreter takes over here.
    fn resolved<T>(&mut self, result: runtime::JavaResult<T>) -> Option<T> {
        if result.is_err() {
            self.deoptimize(Reason::Unresolved);
        }
        result.ok()
    }
}
