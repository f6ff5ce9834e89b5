//! The tracer's lines about the compiler. They belong to no thread, and may come after the last step, when no id can be kept.

use runtime::events::{CodeLine, CodeListing, Deoptimization, RebuiltView};
use runtime::{JavaValue, Kind, MethodId, StackFrame};

use super::frames::MethodView;
use super::{State, listing, values};
use crate::record::{self, Place, Rebuilt, Record, Scalar, Text, Value};

fn names(method: MethodId) -> (Text, Text) {
    (method.class.to_string().into(), listing::method_name(method).into())
}

fn place(StackFrame { method, pc }: StackFrame) -> Place {
    Place { class: method.class.to_string(), method: listing::method_name(method), pc, line: method.line_number(pc) }
}

/// The line of the compiled method itself.
fn outer_line(origin: &[StackFrame]) -> Option<u16> {
    origin.last().and_then(|at| at.method.line_number(at.pc))
}

fn code_lines(lines: &[CodeLine]) -> Vec<record::CodeLine> {
    let describe = |CodeLine { text, origin }: &CodeLine| record::CodeLine {
        text: text.clone(),
        pc: origin.last().map(|at| at.pc),
        line: outer_line(origin),
        inlined: origin
            .first()
            .filter(|_| origin.len() > 1)
            .map(|at| format!("{}.{}", at.method.class, at.method.name())),
    };
    lines.iter().map(describe).collect()
}

/// Its objects get no numbers.
fn rebuilt(frame: &RebuiltView) -> Rebuilt {
    let describe =
        |kind: Kind, slot: &Option<JavaValue>| match slot.as_ref().map(|value| (value.object(), value.slot())) {
            None => Value::new("unset", None),
            Some((None, bits)) => Value::plain(kind, bits),
            Some((Some(object), _)) => Value {
                class: Some(object.class().to_string().into()),
                text: values::word(object),
                ..Value::new("reference", Some(Scalar::Text(String::new())))
            },
        };
    let view = MethodView::new(frame.at.method, Text::default());
    let [locals, stack] = view.slots(frame.at.pc, [&frame.locals, &frame.stack], describe);
    Rebuilt { at: place(frame.at), locals, stack }
}

impl State {
    pub(super) fn compile(
        &mut self,
        compiled: MethodId,
        r#loop: Option<u32>,
        size: usize,
        listing: Option<&CodeListing>,
    ) {
        let (class, method) = names(compiled);
        self.announce(Record::Compile { class: class.clone(), method: method.clone(), size, r#loop });
        let Some(listing) = listing else { return };
        self.define(compiled.class);
        let decisions = listing.decisions.iter().map(|it| record::Decision {
            outcome: it.outcome,
            subject: it.subject.clone(),
            depth: it.origin.len() - 1,
            line: outer_line(&it.origin),
            reason: it.reason.clone(),
        });
        self.announce(Record::Code {
            class,
            method,
            r#loop,
            millis: self.millis(),
            size,
            tuned: listing.is_tuned,
            calls: listing.calls,
            counts: listing.counts.clone(),
            decisions: decisions.collect(),
            graph: code_lines(&listing.graph),
            machine: code_lines(&listing.machine),
        });
    }

    pub(super) fn deoptimize(&mut self, compiled: MethodId, r#loop: Option<u32>, details: Option<&Deoptimization>) {
        let (class, method) = names(compiled);
        self.announce(Record::Deoptimize { class: class.clone(), method: method.clone(), r#loop });
        if let Some(&Deoptimization { guard, reason, ref frames }) = details {
            let frames = frames.iter().map(rebuilt).collect();
            self.announce(Record::Guard {
                class,
                method,
                r#loop,
                millis: self.millis(),
                reason,
                at: place(guard),
                frames,
            });
        }
    }
}
