//! What the builder asks of the verifier: how deep a method's stack gets, and its frames.

use std::collections::HashMap;

use super::constraints::Marks;
use super::context::{Context, Mode};
use super::error::Checked;
use super::method::Body;
use super::types::Type;
use super::{Hierarchy, VerifyError};
use crate::attribute::VerificationType;
use crate::bytecode::Instruction;
use crate::{ClassFile, JavaString, release};

/// A frame as a `StackMapTable` lists it: one entry for each value, and no `Top` at the end of the locals.
pub(crate) struct StoredFrame {
    pub offset: u32,
    pub locals: Vec<VerificationType>,
    pub stack: Vec<VerificationType>,
}

pub(crate) struct Shape {
    pub max_stack: u16,
    /// The locals that the method starts with.
    pub entry: Vec<VerificationType>,
    /// The frame at each target of a jump or a handler, if the version has a use for them.
    pub frames: Vec<StoredFrame>,
}

/// Infers the shape of the methods at these positions, in a class that has passed the format checks.
///
/// `intern` gives the index of the `Class` constant with a name.
pub(crate) fn shapes<H: Hierarchy>(
    class: &ClassFile<'_>,
    positions: &[usize],
    hierarchy: &mut H,
    mut intern: impl FnMut(JavaString) -> u16,
) -> Result<Vec<Shape>, VerifyError<H::Error>> {
    Context::run(class, hierarchy, |context| {
        let mut shapes = Vec::new();
        for method in positions.iter().filter_map(|&position| context.class.method(position)) {
            if let Some(mut body) = Body::new(context, method)? {
                shapes.push(body.shape(&mut intern).map_err(|stop| body.locate(stop))?);
            }
        }
        Ok(shapes)
    })
}

impl Body<'_, '_> {
    fn shape(&mut self, intern: &mut dyn FnMut(JavaString) -> u16) -> Checked<Shape> {
        let has_jsr = self.code.bytecode.instructions().any(|next| matches!(next, Ok((_, Instruction::Jsr(_)))));
        let needs_frames = self.context.major >= release::JAVA_6 && !has_jsr;
        self.context.mode = if needs_frames { Mode::Compute } else { Mode::Measure };
        self.enter()?;
        let entry = self.frame.locals.clone();
        let mut states = self.infer()?.states;
        states.retain(|&offset, _| needs_frames && self.marks[offset as usize].contains(Marks::TARGET));

        let names = &self.context.names;
        let mut classes = HashMap::new();
        let mut store = |slots: &[Type]| -> Vec<VerificationType> {
            let length = slots.iter().rposition(|slot| !matches!(slot, Type::Top | Type::Half)).map_or(0, |at| at + 1);
            let values = (0..length).filter(|&at| at == 0 || !slots[at - 1].is_wide());
            let stored = values.map(|at| match slots[at] {
                Type::Top | Type::Half | Type::ReturnAddress(_) => VerificationType::Top,
                Type::Int => VerificationType::Integer,
                Type::Float => VerificationType::Float,
                Type::Long => VerificationType::Long,
                Type::Double => VerificationType::Double,
                Type::Null => VerificationType::Null,
                Type::UninitializedThis => VerificationType::UninitializedThis,
                Type::Uninitialized(offset) => VerificationType::Uninitialized(offset),
                class @ Type::Reference(depth, element) => VerificationType::Object(
                    *classes.entry(class).or_insert_with(|| intern(names.class_name(depth, element))),
                ),
            });
            stored.collect()
        };
        let entry = if states.is_empty() { Vec::new() } else { store(&entry) };
        let frames = states.into_iter().map(|(offset, state)| StoredFrame {
            offset,
            locals: store(&state.frame.locals),
            stack: store(&state.frame.stack),
        });
        Ok(Shape { max_stack: self.deepest as u16, entry, frames: frames.collect() })
    }
}
