//! The lines of a trace. Their JSON form is a promise: `docs/trace.md` describes it, and keys may only be added.

use std::sync::Arc;

use serde::Serialize;

pub(crate) const FORMAT_VERSION: u32 = 1;

/// Names recur on every line, so they are shared.
pub(crate) type Text = Arc<str>;

#[derive(Clone, Serialize)]
pub(crate) struct Line {
    #[serde(flatten)]
    pub record: Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<u32>,
}

/// Declares structures and variants whose optional keys, marked `?`, are left out when they are `None`.
macro_rules! records {
    (
        enum $enum:ident { $($variant:ident { $($key:ident: $type:ty),* $(; $($(#[$meta:meta])* $optional:ident?: $inner:ty),*)? })* }
        $(struct $name:ident { $($field:ident: $field_type:ty),* $(; $($optional_field:ident?: $field_inner:ty),*)? })*
    ) => {
        #[derive(Clone, Serialize)]
        #[serde(tag = "event", rename_all = "lowercase")]
        pub(crate) enum $enum {$(
            $variant { $($key: $type,)* $($(#[serde(skip_serializing_if = "Option::is_none")] $(#[$meta])* $optional: Option<$inner>,)*)? },
        )*}
        $(
            #[derive(Clone, PartialEq, Serialize)]
            pub(crate) struct $name {
                $(pub $field: $field_type,)*
                $($(#[serde(skip_serializing_if = "Option::is_none")] pub $optional_field: Option<$field_inner>,)*)?
            }
        )*
    };
}

records! {
    enum Record {
        Trace { version: u32 }
        Step { class: Text, method: Text, pc: u32, op: &'static str, stack: Vec<Value>, locals: Vec<Value>; operand?: Text, line?: u16 }
        Push { class: Text, method: Text, kind: &'static str; pc?: u32, line?: u16, dispatch?: Dispatch }
        Pop { class: Text, method: Text; value?: Value, exception?: Value }
        Class { class: Text, state: &'static str }
        Link { class: Text, step: &'static str }
        Resolve { class: Text, index: u16, symbolic: String, direct: String; value?: Value }
        Intern { value: Value, found: bool }
        Allocate { value: Value, size: usize; tlab?: Tlab }
        Write { value: Value; object?: Value, class?: Text, field?: String, index?: i32, declarer?: Text, overwrites?: u32 }
        Collect { kind: &'static str, requested: bool, freed: Vec<u64>; aged?: Vec<u64>, promoted?: Vec<u64>, moved?: Vec<u64> }
        Search { class: Text, method: Text, pc: u32, exception: Value; handler?: u32 }
        Monitor { action: &'static str, object: Value }
        Thread { action: &'static str, name: String; exception?: Value, r#virtual?: bool }
        Mount { action: &'static str, carrier: String }
        Compile { class: Text, method: Text, size: usize; r#loop?: u32 }
        Deoptimize { class: Text, method: Text; r#loop?: u32 }
        Output { stream: &'static str, text: String }
        Input { text: String }
        Begin { ; call?: u64, skipped?: u64 }

        Definition { class: Text, state: &'static str, loader: String, constants: Vec<Constant>, methods: Vec<Method>; #[serde(rename = "super")] superclass?: Text, file?: String, source?: String, unreadable?: &'static str }
        Statics { class: Text, fields: Vec<Value> }
        Layout { class: Text, id: u32, fields: Vec<Field> }
        Vtable { class: Text, methods: Vec<String> }
        Object { id: u64, class: Text, shape: Shape, slots: Vec<Value>, old: bool, memory: Memory; fields?: Vec<Value>, array?: Memory, text?: String, length?: usize }
        Slots { entered: Vec<u64>, left: Vec<u64> }
        Reach { lost: Vec<u64>, found: Vec<u64>, keepers: Vec<Keeper> }
        Lock { object: Value; owner?: String, by?: u32 }
        Heap { millis: u64, used: usize, collected: bool }
        Code { class: Text, method: Text, millis: u64, size: usize, tuned: bool, calls: u32, counts: Vec<(u32, u32)>, decisions: Vec<Decision>, graph: Vec<CodeLine>, machine: Vec<CodeLine>; r#loop?: u32 }
        Guard { class: Text, method: Text, millis: u64, reason: &'static str, at: Place, frames: Vec<Rebuilt>; r#loop?: u32 }
        End { reason: &'static str, steps: u64; status?: i32, memory?: Vec<Region> }
    }
    struct Value { r#type: &'static str; value?: Scalar, name?: Text, class?: Text, text?: String, uninitialized?: bool }
    struct Region { area: &'static str, addresses: String, kib: usize; name?: String }
    struct Tlab { cell: usize, used: usize, capacity: usize, refilled: bool }
    struct Constant { index: u16, kind: &'static str, text: String, lazy: bool, resolved: bool }
    struct Method { method: String, r#static: bool, native: bool, max_stack: u16, code: Vec<Instruction>, handlers: Vec<Handler> }
    struct Instruction { pc: u32, op: &'static str; operand?: Text, line?: u16, constant?: u16 }
    struct Handler { start: u32, end: u32, handler: u32; class?: String }
    struct Dispatch { receiver: Text, slot: u32; interface?: Text }
    struct Field { name: String, class: Text, r#type: &'static str, offset: u32, size: usize }
    struct Memory { address: String, size: usize, bytes: String }
    struct Keeper { id: u64, through: Vec<String>; by?: u64, root?: &'static str, name?: String }
    struct Place { class: String, method: String, pc: u32; line?: u16 }
    struct CodeLine { text: String; pc?: u32, line?: u16, inlined?: String }
    struct Decision { outcome: &'static str, subject: String, depth: usize; line?: u16, reason?: String }
    struct Rebuilt { at: Place, locals: Vec<Value>, stack: Vec<Value> }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Scalar {
    Null,
    Number(i64),
    Text(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    Fields,
    Array,
    List,
    Map,
    Opaque,
}

impl Record {
    /// Whether only a recording has it.
    pub(crate) fn is_for_replay(&self) -> bool {
        use Record::*;
        self.outlasts_steps()
            || matches!(self, Statics { .. } | Layout { .. } | Vtable { .. } | Object { .. } | End { .. })
            || matches!(self, Slots { .. } | Reach { .. } | Lock { .. })
    }

    /// Whether a recording that has all its steps still takes it.
    pub(crate) fn outlasts_steps(&self) -> bool {
        matches!(self, Record::Definition { .. } | Record::Heap { .. } | Record::Code { .. } | Record::Guard { .. })
    }

    pub(crate) fn is_step(&self) -> bool {
        matches!(self, Record::Step { .. })
    }
}

impl Value {
    pub(crate) fn new(r#type: &'static str, value: Option<Scalar>) -> Value {
        Value { r#type, value, name: None, class: None, text: None, uninitialized: None }
    }

    pub(crate) fn named(self, name: Option<Text>) -> Value {
        Value { name, ..self }
    }
}
