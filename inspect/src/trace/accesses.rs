//! The reads and writes that steps make, and the updates that they lose.
//!
//! The interpreter does not say when one succeeds. That shows at the frame's next step.
//!
//! An update is *lost* if a thread reads a variable, another writes it, and the first then writes it without reading again.

use classfile::bytecode::Instruction;
use runtime::events::FrameView;
use runtime::heap::Global;
use runtime::{FieldId, JavaValue, Kind, MethodId, Object, Slot};
use rustc_hash::FxHashMap;

use super::{State, snapshots};
use crate::record::Record;

/// What a step does to a field or an element, unless it throws. Its objects are operands, and so are alive until then.
pub(super) struct Access {
    holder: Option<Global>,
    part: Part,
    /// `None` for a read.
    written: Option<Written>,
}

enum Part {
    /// The index of its constant.
    Field(u16),
    Element(i32),
}

enum Written {
    Object(Global),
    /// A primitive, or null.
    Bits(Slot),
}

impl Written {
    fn new(value: &JavaValue) -> Written {
        value.object().map_or(Written::Bits(value.slot()), |object| Written::Object(Global::new(object)))
    }

    /// What a variable of `kind` makes of it.
    fn stored_as(&self, kind: Kind) -> JavaValue {
        match self {
            Written::Object(object) => object.root().into(),
            Written::Bits(slot) => JavaValue::Primitive(Slot::narrowed(
                kind,
                if kind == Kind::Boolean { slot.bits() & 1 } else { slot.bits() },
            )),
        }
    }
}

impl Access {
    pub(super) fn of(frame: &FrameView) -> Option<Access> {
        let below = |slots: u16| &frame.stack[frame.stack.len() - usize::from(slots)];
        // The slots of the value that is written, if any.
        let (part, width, is_static) = match frame.instruction {
            Instruction::ArrayLoad(_) => (Part::Element(below(1).slot().get()), 0, false),
            Instruction::ArrayStore(element) => {
                let width = element.kind().slots();
                (Part::Element(below(width + 1).slot().get()), width, false)
            }
            Instruction::Field { op, index } => {
                let descriptor = frame.method.file().pool().member_ref(index).ok()?.descriptor;
                let width = if op.is_put() { Kind::of_descriptor(descriptor.as_bytes()).slots() } else { 0 };
                (Part::Field(index), width, op.is_static())
            }
            _ => return None,
        };
        let above_holder = width + u16::from(matches!(part, Part::Element(_)));
        let holder = if is_static { None } else { Some(Global::new(below(above_holder + 1).object()?)) };
        Some(Access { holder, part, written: if width == 0 { None } else { Some(Written::new(below(width))) } })
    }
}

/// The number of its object, if it has one, and its field or index.
type Variable = (Option<u64>, Option<FieldId>, Option<i32>);

/// For each variable, the threads that have read it since they last wrote it, each with any other that has written it since.
#[derive(Default)]
pub(super) struct Readers(FxHashMap<Variable, Vec<(u32, Option<u32>)>>);

impl Readers {
    fn read(&mut self, variable: Variable, thread: u32) {
        let readers = self.0.entry(variable).or_default();
        readers.retain(|&(reader, _)| reader != thread);
        readers.push((thread, None));
    }

    /// Gives the thread whose update is lost.
    fn write(&mut self, variable: Variable, thread: u32) -> Option<u32> {
        let readers = self.0.get_mut(&variable)?;
        let own = readers.extract_if(.., |&mut (reader, _)| reader == thread).next();
        for (_, overtaker) in readers {
            *overtaker = Some(thread);
        }
        own?.1
    }

    /// `freed` is in order.
    pub(super) fn forget(&mut self, freed: &[u64]) {
        self.0.retain(|(object, ..), _| object.is_none_or(|id| freed.binary_search(&id).is_err()));
    }
}

impl State {
    /// `access` is one of `method`, and has succeeded.
    pub(super) fn settle(&mut self, method: MethodId, access: &Access) -> Option<()> {
        let holder: Option<&Object> = access.holder.as_deref();
        let (field, index, kind) = match access.part {
            Part::Element(index) => (None, Some(index), holder?.class().element_kind()),
            Part::Field(constant) => method.version().resolved_field(constant).map(|it| (Some(it), None, it.kind))?,
        };
        let variable = (holder.map(|holder| self.names.id(holder)), field, index);
        let Some(written) = &access.written else {
            if field.is_none_or(|field| !field.is_final()) {
                self.readers.read(variable, self.current);
            }
            return Some(());
        };
        let owner = field.filter(|field| field.is_static()).map(|field| field.class);
        if let Some(owner) = owner.filter(|owner| owner.is_watched()) {
            self.snapshots.use_class(owner);
            self.snapshots.distrust();
        }
        if kind == Kind::Reference {
            self.reach.distrust();
        }
        let is_hidden = |&field: &FieldId| {
            holder.is_some_and(|it| snapshots::is_hidden_among(field, snapshots::instance_fields(it.class())))
        };
        let record = Record::Write {
            object: holder.map(|holder| self.names.object(holder)),
            value: self.names.value(kind, &written.stored_as(kind)),
            class: owner.map(|owner| self.names.class(owner)),
            field: field.map(|field| field.name().to_string()),
            index,
            declarer: field.filter(is_hidden).map(|field| self.names.class(field.class)),
            overwrites: self.readers.write(variable, self.current),
        };
        self.emit(record);
        if let Some(holder) = holder {
            self.snapshots.distrust_object(holder);
            self.update_snapshots([holder.root()].into_iter());
        }
        Some(())
    }
}
