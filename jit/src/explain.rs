//! `--explain-jit`: what became of each call and each `new` in a compiled method, by source line.

use std::fmt::Write;

use runtime::events::Decision;
use runtime::{ClassId, MethodId};

use crate::graph::{Graph, Note, Op, Order, Reason, SiteId};
use crate::target::Target;

/// `Shop.total`, which is what a pattern is looked for in.
pub fn name(method: MethodId) -> String {
    format!("{}.{}", method.class, method.name())
}

pub fn line(method: MethodId, pc: u32) -> String {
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
    let mut text = format!("compiled {} to {bytes} bytes", title(target));
    for Decision { outcome, subject, reason, origin } in decisions(graph, order) {
        let reason = reason.unwrap_or_default();
        let fate = match outcome {
            "inlined" => format!("inlined {subject}"),
            "intrinsic" => format!("replaced {subject} with the compiler's own code"),
            "called" => format!("called {subject}: {reason}"),
            _ => format!("new {subject}: {reason}"),
        };
        let indent = 2 * origin.len();
        let _ = write!(text, "\n{:indent$}{}: {fate}", "", line(origin[0].method, origin[0].pc));
    }
    text
}

pub fn decisions(graph: &Graph, order: &Order) -> Vec<Decision> {
    let made: Vec<Made> = (order.blocks.iter().flat_map(|&block| &graph[block].nodes))
        .filter_map(|node| {
            let is_in_frame = graph.frame_places.contains_key(node);
            Some(Made { site: graph[*node].site?, class: graph[*node].op.allocated_class()?, is_in_frame })
        })
        .collect();
    let mut decisions = Vec::new();
    for &(site, note) in &graph.notes {
        let (outcome, subject, reason) = match note {
            Note::Inlined(method) => ("inlined", name(method), None),
            Note::Intrinsic(method) => ("intrinsic", name(method), None),
            Note::Called(method, reason) => ("called", name(method), Some(reason.to_owned())),
            Note::Allocates(class) => {
                let [on_stack, in_heap] = [true, false].map(|is_in_frame| fate(graph, &made, site, class, is_in_frame));
                let (outcome, reason) = match (on_stack, in_heap) {
                    (Some(first), Some(second)) => ("heap", format!("{first}; and {second}")),
                    (None, Some(reason)) => ("heap", reason),
                    (Some(reason), None) => ("stack", reason),
                    (None, None) => ("scalars", "scalars, as it never escapes".to_owned()),
                };
                (outcome, type_name(class), Some(reason))
            }
            Note::Escapes(..) => continue,
        };
        decisions.push(Decision { outcome, subject, reason, origin: graph.origin(Some(site)) });
    }
    decisions
}

/// Why the `new` at `site` is made on the stack, or in the heap, if it is.
fn fate(graph: &Graph, made: &[Made], site: SiteId, class: ClassId, is_in_frame: bool) -> Option<String> {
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
        (false, true) => "in the heap, as it cannot be split, and is large, rare or may outlive its frame".to_owned(),
        (false, false) => format!("in the heap, only {places}"),
    })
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
    format!("deoptimised {} at {} of {}: {}", title(target), line(method, pc), name(method), why(reason))
}

pub fn why(reason: Reason) -> &'static str {
    match reason {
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
    }
}
