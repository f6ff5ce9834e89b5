//! `--explain-jit`: what became of each call and each `new` in a compiled method, by source line.

use std::fmt::Write;

use runtime::{ClassId, MethodId};

use crate::graph::{Graph, Note, Op, Order, Reason, SiteId};
use crate::target::Target;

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

/// An allocation that is left in the code.
struct Made {
    site: SiteId,
    class: ClassId,
    is_in_frame: bool,
}

pub fn compilation(target: Target, graph: &Graph, order: &Order, bytes: usize) -> String {
    let made: Vec<Made> = (order.blocks.iter().flat_map(|&block| &graph[block].nodes))
        .filter_map(|node| {
            let is_in_frame = graph.frame_places.contains_key(node);
            Some(Made { site: graph[*node].site?, class: graph[*node].op.allocated_class()?, is_in_frame })
        })
        .collect();
    let mut text = format!("compiled {} to {bytes} bytes", title(target));
    for &(site, note) in &graph.notes {
        let fate = match note {
            Note::Inlined(method) => format!("inlined {}", name(method)),
            Note::Intrinsic(method) => format!("replaced {} with the compiler's own code", name(method)),
            Note::Called(method, reason) => format!("called {}: {reason}", name(method)),
            Note::Allocates(class) => {
                format!("new {}: {}", type_name(class), allocation(graph, &made, site, class))
            }
            Note::Escapes(..) => continue,
        };
        let indent = 2 * std::iter::successors(Some(site), |&site| graph[site].caller).count();
        let _ = write!(text, "\n{:indent$}{}: {fate}", "", line(graph[site].method, graph[site].pc));
    }
    text
}

/// What has become of the `new` at `site`.
fn allocation(graph: &Graph, made: &[Made], site: SiteId, class: ClassId) -> String {
    let fates = [true, false].into_iter().filter_map(|is_in_frame| {
        let is_made = |at| made.iter().any(|it| (it.site, it.class, it.is_in_frame) == (at, class, is_in_frame));
        let escapes = graph.notes.iter().filter_map(|&(origin, note)| match note {
            Note::Escapes(at, cause) if origin == site && is_made(at) => Some(escape(graph, at, cause)),
            _ => None,
        });
        let places = Vec::from_iter(escapes.collect::<indexmap::IndexSet<_>>()).join("; and ");
        Some(match (is_in_frame, places.is_empty()) {
            (_, true) if !is_made(site) => return None,
            (true, true) => "on the stack, as it dies with its frame but cannot be split".to_owned(),
            (true, false) => format!("on the stack, as it dies with its frame but is needed whole {places}"),
            (false, true) if !graph.drops_objects => "in the heap, as escape analysis is off".to_owned(),
            (false, true) => {
                "in the heap, as it cannot be split, and is large, rare or may outlive its frame".to_owned()
            }
            (false, false) => format!("in the heap, only {places}"),
        })
    });
    fates
        .reduce(|first, second| first + "; and " + &second)
        .unwrap_or_else(|| "scalars, as it never escapes".to_owned())
}

fn type_name(class: ClassId) -> String {
    class.component.map_or_else(|| class.to_string(), |component| type_name(component) + "[]")
}

fn escape(graph: &Graph, at: SiteId, cause: Op) -> String {
    let cause = match cause {
        Op::Call(_) | Op::Helper(_) | Op::Address => "it goes to code that is not inlined",
        Op::Store(_) | Op::CompareAndSwap(_) | Op::Exchange(_) => "a store needs it",
        Op::Load(_) => "it is used at an index that varies",
        Op::Return => "it is returned",
        Op::SetException => "it is thrown",
        Op::Jump | Op::Select => "paths meet that disagree about it",
        _ => "its identity matters",
    };
    format!("at {} of {}, where {cause}", line(graph[at].method, graph[at].pc), name(graph[at].method))
}

pub fn deoptimization(target: Target, method: MethodId, pc: u32, reason: Reason) -> String {
    let why = match reason {
        Reason::Exception => "an exception was thrown",
        Reason::Untaken => "a path was taken for the first time",
        Reason::Class => "a new class was met",
        Reason::Null => "null was met for the first time",
        Reason::Overridden => "a subclass has been loaded",
        Reason::Unresolved => "something had yet to be linked",
        Reason::Hoisted => "a check that was moved before the loop failed",
        Reason::Merged => "the loop began with null, or with an object of another class",
        Reason::Intrinsic => "the arguments were unusual",
        Reason::Fault => "a mapped file had been truncated",
        Reason::OutOfMemory => "the heap was full",
    };
    format!("deoptimised {} at {} of {}: {why}", title(target), line(method, pc), name(method))
}
