//! `--explain-jit`: what became of each call and each `new` in a compiled method, by source line.

use std::fmt::Write;

use runtime::MethodId;

use crate::graph::{Graph, Note, Op, Order, Reason, SiteId};
use crate::history::Target;

/// `Shop.total`, which is what a pattern is looked for in.
pub fn name(method: MethodId) -> String {
    format!("{}.{}", method.class, method.name())
}

fn line(method: MethodId, pc: u32) -> String {
    method.line_number(pc).map_or_else(|| format!("offset {pc}"), |line| format!("line {line}"))
}

pub fn title(Target { method, loop_pc }: Target) -> String {
    name(method) + &loop_pc.map_or_else(String::new, |pc| format!(" from its loop at {}", line(method, pc)))
}

pub fn compilation(target: Target, graph: &Graph, order: &Order, bytes: usize) -> String {
    let nodes = || order.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]);
    let made: Vec<_> = nodes().filter_map(|node| Some((node.site?, node.op.allocated_class()?))).collect();
    let mut text = format!("compiled {} to {bytes} bytes", title(target));
    for &(site, note) in &graph.notes {
        let fate = match note {
            Note::Inlined(method) => format!("inlined {}", name(method)),
            Note::Intrinsic(method) => format!("replaced {} with the compiler's own code", name(method)),
            Note::Called(method, reason) => format!("called {}: {reason}", name(method)),
            Note::Allocates(class) => {
                let escapes = graph.notes.iter().filter_map(|&(origin, note)| match note {
                    Note::Escapes(at, cause) if origin == site && made.contains(&(at, class)) => {
                        Some(escape(graph, at, cause))
                    }
                    _ => None,
                });
                let fate = match escapes.collect::<indexmap::IndexSet<_>>() {
                    places if !places.is_empty() => {
                        format!("in the heap, only {}", Vec::from_iter(places).join("; and "))
                    }
                    _ if made.contains(&(site, class)) => {
                        "in the heap, as escape analysis did not take it on".to_owned()
                    }
                    _ => "scalars, as it never escapes".to_owned(),
                };
                format!("new {}: {fate}", type_name(class))
            }
            Note::Escapes(..) => continue,
        };
        let indent = 2 * std::iter::successors(Some(site), |&site| graph[site].caller).count();
        let _ = write!(text, "\n{:indent$}{}: {fate}", "", line(graph[site].method, graph[site].pc));
    }
    text
}

fn type_name(class: runtime::ClassId) -> String {
    class.component.map_or_else(|| class.to_string(), |component| type_name(component) + "[]")
}

fn escape(graph: &Graph, at: SiteId, cause: Op) -> String {
    let cause = match cause {
        Op::Call(_) | Op::Helper(_) | Op::Address => "it goes to code that is not inlined",
        Op::Store(_) | Op::CompareAndSwap(_) | Op::Exchange(_) => "a store needs it",
        Op::Load(_) => "it is read at an index that varies",
        Op::Return => "it is returned",
        Op::SetException => "it is thrown",
        Op::Jump | Op::Select => "paths meet that disagree about it",
        _ => "its identity matters",
    };
    format!("at {} of {}, where {cause}", line(graph[at].method, graph[at].pc), name(graph[at].method))
}

/// With no reason, the failure is of some guard from `pc` on.
pub fn deoptimization(target: Target, method: MethodId, pc: u32, reason: Option<Reason>) -> String {
    let why = match reason {
        None => "a check from there on failed",
        Some(Reason::Exception) => "an exception was thrown",
        Some(Reason::Untaken) => "a path was taken for the first time",
        Some(Reason::Class) => "a new class was met",
        Some(Reason::Null) => "null was met for the first time",
        Some(Reason::Overridden) => "a subclass has been loaded",
        Some(Reason::Unresolved) => "something had yet to be linked",
        Some(Reason::Hoisted) => "a check that was moved before the loop failed",
        Some(Reason::Intrinsic) => "the arguments were unusual",
        Some(Reason::OutOfMemory) => "the heap was full",
    };
    format!("deoptimised {} at {} of {}: {why}", title(target), line(method, pc), name(method))
}
