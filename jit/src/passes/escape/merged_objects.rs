//! Choosing the phis that escape analysis treats as objects of their own, so that `z = z.plus(c)` in a loop, or
//! `a ? new P(1) : new P(2)`, allocates nothing.
//!
//! ```text
//! v = Phi (New P {x: 1}) (New P {x: 2})        v is the virtual P {x: Phi 1 2}
//! ```
//!
//! Such a *merged object* takes over the fields of each input that it *owns*: one that nothing can reach afterwards but
//! through the phi, so that nobody can tell that the two are not one object. Any other input must be of an immutable
//! class. The phi copies its fields, which is safe as they never change, and keeps it as its *original*, so that its
//! identity is not lost.

use cranelift_entity::EntitySet;
use indexmap::IndexSet;
use runtime::ClassId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::classes;
use crate::graph::{BlockId, BoxCache, Graph, NodeId, Nulls, Op, Order, Reason, SiteId, Species, Type};
use crate::passes::MayAssume;

/// A phi's *web* is itself and the phis that lead to it. One with a larger web than this is left alone.
const MAX_PHIS: usize = 8;

pub struct MergedObject {
    pub class: ClassId,
    pub cache: Option<BoxCache>,
    pub species: Option<Species>,
    pub is_immutable: bool,
    /// Where the objects are allocated that it may be.
    pub sites: Vec<SiteId>,
    pub owned: Vec<NodeId>,
}

#[derive(Clone, Copy)]
struct Use {
    /// `None` for a state.
    user: Option<NodeId>,
    is_first_input: bool,
    /// For a phi, the block that its edge comes from.
    block: BlockId,
}

/// What reaches a phi, through other phis.
struct Sources {
    phi: NodeId,
    class: ClassId,
    allocations: Vec<NodeId>,
    /// The phis of loops that are entered with a value which may be null or of another class.
    doubtful: Vec<NodeId>,
}

/// Adds the guards that the choice needs, before the loops for which `may_assume` allows them.
pub fn choose(graph: &mut Graph, order: &Order, may_assume: MayAssume) -> FxHashMap<NodeId, MergedObject> {
    let phis = order.blocks.iter().flat_map(|&block| &graph[block].phis).filter(|&&phi| graph[phi].ty == Type::Ref);
    let candidates: Vec<_> = phis.filter_map(|&phi| Sources::of(graph, order, phi, may_assume)).collect();
    let mut chosen = FxHashMap::default();
    if candidates.is_empty() {
        return chosen;
    }
    let survey = Survey::new(graph, order);
    let mut doubtful = IndexSet::new();
    for sources in candidates {
        let Sources { phi, class, .. } = sources;
        let owned: Vec<_> = graph[phi].inputs.iter().copied().filter(|&input| survey.is_owned(input, phi)).collect();
        let is_immutable = survey.is_immutable(class);
        let owns_all = owned.len() == graph[phi].inputs.len() && sources.doubtful.is_empty();
        let gains = owns_all || is_immutable && !owned.is_empty();
        // An array's class does not say how many slots it has. A stored phi could be held by a virtual object, by its
        // number, and in a loop that number means another object on each trip.
        if gains && !class.is_array() && !survey.is_stored(phi) {
            let cache = if let Op::Box(cache) = graph[sources.allocations[0]].op { Some(cache) } else { None };
            let species = sources.allocations.iter().find_map(|&allocation| match graph[allocation].op {
                Op::BoxVector(species) => Some(species),
                _ => None,
            });
            let sites = sources.allocations.iter().filter_map(|&allocation| graph[allocation].site).collect();
            chosen.insert(phi, MergedObject { class, cache, species, is_immutable, sites, owned });
            doubtful.extend(sources.doubtful.into_iter().map(|phi| (phi, class)));
        }
    }
    for (phi, class) in doubtful {
        let preheader = graph[graph[phi].block].predecessors[0];
        let entering = graph[phi].inputs[0];
        let fits = graph.add_before_exit(preheader, Op::InstanceOf(class, Nulls::Fail), Type::Int, &[entering]);
        let guard = graph.add_before_exit(preheader, Op::Guard(true, Reason::Merged), Type::Void, &[fits]);
        graph[guard].state = graph.exit(preheader).state;
        graph[guard].site = graph.exit(preheader).site;
    }
    chosen
}

impl Sources {
    /// `None` unless some are allocations, and all are objects of just their class.
    fn of(graph: &Graph, order: &Order, phi: NodeId, may_assume: MayAssume) -> Option<Sources> {
        let web = web_of(graph, phi)?;
        let inputs = web.iter().flat_map(|&member| &graph[member].inputs).copied();
        let allocations: Vec<NodeId> = inputs.filter(|&input| graph[input].op.allocated_class().is_some()).collect();
        let class = graph[*allocations.first()?].op.allocated_class()?;
        let mut doubtful = Vec::new();
        for member in web {
            let block = graph[member].block;
            for (edge, &input) in graph[member].inputs.iter().enumerate() {
                let known = graph[input].known;
                if graph[input].op == Op::Phi || known.non_null && known.exact_class() == Some(class) {
                    continue;
                }
                // A guard can make sure of the value, but only before a loop is there a state for one.
                let site = graph.exit(graph[block].predecessors[0]).site?;
                let enters_loop = edge == 0 && order.loop_headed_by(block).is_some();
                // The guard is an `instanceof`, which proves the exact class only if that has no subtypes. An input
                // that floats is a constant, and one that has got this far would fail the guard every time.
                let can_guard = classes::has_no_subtypes(class) && !graph[input].op.floats();
                if !(enters_loop && can_guard && may_assume(&graph[site], Reason::Merged)) {
                    return None;
                }
                doubtful.push(member);
            }
        }
        Some(Sources { phi, class, allocations, doubtful })
    }
}

/// `phi` and the phis that lead to it, unless they are too many.
fn web_of(graph: &Graph, phi: NodeId) -> Option<IndexSet<NodeId>> {
    let mut web = IndexSet::from([phi]);
    let mut next = 0;
    while let Some(&member) = web.get_index(next) {
        web.extend(graph[member].inputs.iter().filter(|&&input| graph[input].op == Op::Phi));
        if web.len() > MAX_PHIS {
            return None;
        }
        next += 1;
    }
    Some(web)
}

/// How the graph uses its allocations and its phis of references.
struct Survey<'a> {
    graph: &'a Graph,
    uses: FxHashMap<NodeId, Vec<Use>>,
    /// A bit for each [location](crate::graph::Location) that this graph stores into other than to
    /// [initialise](Self::initialises) a new object. Raw stores, which have no location of their own, are not counted.
    changing: u64,
}

impl<'a> Survey<'a> {
    fn new(graph: &'a Graph, order: &Order) -> Survey<'a> {
        let mut uses = FxHashMap::<NodeId, Vec<Use>>::default();
        let mut note = |value: NodeId, user, is_first_input, block| {
            if graph[value].ty == Type::Ref
                && (graph[value].op == Op::Phi || graph[value].op.allocated_class().is_some())
            {
                uses.entry(value).or_default().push(Use { user, is_first_input, block });
            }
        };
        for &block in &order.blocks {
            for &phi in &graph[block].phis {
                let edges = graph[phi].inputs.iter().zip(&graph[block].predecessors);
                for (&input, &from) in edges {
                    note(input, Some(phi), false, from);
                }
            }
            let mut states = FxHashSet::default();
            for &node in &graph[block].nodes {
                for (at, &input) in graph[node].inputs.iter().enumerate() {
                    note(input, Some(node), at == 0, block);
                }
                let frames = graph[node].state.into_iter().flat_map(|state| graph.frames(state));
                let values = frames.take_while(|&frame| states.insert(frame)).flat_map(|frame| &graph[frame].values);
                for &value in values {
                    note(value, None, false, block);
                }
            }
        }
        let mut survey = Survey { graph, uses, changing: 0 };
        for &node in order.blocks.iter().flat_map(|&block| &graph[block].nodes) {
            if let Op::Store(access) = graph[node].op
                && access.location.index().is_some()
                && !survey.initialises(node)
            {
                survey.changing |= access.location.mask();
            }
        }
        survey
    }

    fn uses_of(&self, value: NodeId) -> impl Iterator<Item = Use> {
        self.uses.get(&value).into_iter().flatten().copied()
    }

    fn is_store(&self, user: Option<NodeId>) -> bool {
        user.is_some_and(|user| matches!(self.graph[user].op, Op::Store(_)))
    }

    /// Whether the store is into a new object, and runs before a merged object can have copied that object's fields.
    ///
    /// Fields are copied only on edges, so the order within the store's block does not matter: all of it has run by
    /// then. States do not count, since only deoptimisation reads them, and compiled code does not go on after that.
    /// This assumes that the store runs once for each object, as Java's rules for assigning a `final` field ensure.
    fn initialises(&self, store: NodeId) -> bool {
        let object = self.graph[store].inputs[0];
        let block = self.graph[store].block;
        let is_early = |it: Use| {
            it.user.is_some()
                && !(it.is_first_input && self.is_store(it.user))
                && !self.graph.dominates(block, it.block)
        };
        matches!(self.graph[object].op, Op::New(_)) && !self.uses_of(object).any(is_early)
    }

    /// `final` is not enough: a constructor sets those fields with ordinary stores, and may let `this` reach a phi
    /// first. A copy made there would miss them. Only the stores in this graph are checked.
    fn is_immutable(&self, class: ClassId) -> bool {
        classes::instance_fields(class).all(|field| {
            field.is_final() && self.graph.location_of(field).is_none_or(|it| it.mask() & self.changing == 0)
        })
    }

    /// Whether the value is put in a field or an element.
    fn is_stored(&self, value: NodeId) -> bool {
        self.uses_of(value).any(|it| self.is_store(it.user) && !it.is_first_input)
    }

    /// Whether `input` has no other name, and is dead once `phi` has it.
    fn is_owned(&self, input: NodeId, phi: NodeId) -> bool {
        let graph = self.graph;
        let is_alias = |user: NodeId| user != phi && matches!(graph[user].op, Op::Phi | Op::Select);
        if !self.uses.contains_key(&input)
            || self.is_stored(input)
            || self.uses_of(input).filter_map(|it| it.user).any(is_alias)
        {
            return false;
        }
        // The blocks that may run after the phi's, before the input is next defined.
        let mut after = EntitySet::<BlockId>::new();
        let mut pending = vec![graph[phi].block];
        while let Some(block) = pending.pop() {
            if block != graph[input].block && after.insert(block) {
                pending.extend(&graph[block].successors);
            }
        }
        !self.uses_of(input).any(|it| after.contains(it.block))
    }
}
