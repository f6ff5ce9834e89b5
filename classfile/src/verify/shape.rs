//! What the builder asks of the verifier: how deep a method's stack gets, and its frames.

use hashbrown::HashMap;

use super::constraints::Marks;
use super::context::{Context, Mode};
use super::error::Checked;
use super::former::Former;
use super::method::Body;
use super::types::Type;
use super::{Hierarchy, VerifyError};
use crate::attribute::VerificationType;
use crate::pool::tag;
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

/// A method whose code is new.
pub(crate) struct Unshaped<'u> {
    pub position: usize,
    pub has_subroutines: bool,
    /// If it has been transformed: the `StackMapTable` that it had, and each offset then and now.
    pub frames: &'u [u8],
    pub moves: &'u [(u16, u16)],
}

/// Infers the shapes of methods in a class that has passed the format checks, and gives each with its position.
///
/// `intern` gives the index of the `Class` constant with a name.
pub(crate) fn shapes<H: Hierarchy>(
    class: &ClassFile<'_>,
    methods: &[Unshaped<'_>],
    hierarchy: &mut H,
    mut intern: impl FnMut(JavaString) -> u16,
) -> Result<Vec<(usize, Shape)>, VerifyError<H::Error>> {
    Context::run(class, hierarchy, |context| {
        let mut shapes = Vec::with_capacity(methods.len());
        let mut classes = Classes { indices: HashMap::new(), intern: &mut intern };
        for unshaped in methods {
            let Some(method) = context.class.method(unshaped.position) else { continue };
            if let Some(mut body) = Body::new(context, method)? {
                shapes.push((unshaped.position, body.shape(unshaped, &mut classes).map_err(|stop| body.locate(stop))?));
            }
        }
        Ok(shapes)
    })
}

/// The `Class` constants that frames name.
struct Classes<'c> {
    indices: HashMap<Type, u16>,
    intern: &'c mut dyn FnMut(JavaString) -> u16,
}

impl Classes<'_> {
    /// Nearly all that frames name are there already, and `intern` would first index the whole pool.
    fn add_those_of_the_pool(&mut self, context: &mut Context<'_>) -> Checked {
        for index in 1..context.pool.count() {
            if context.pool.tag(index) == tag::CLASS {
                self.indices.entry(context.class_type(index)?).or_insert(index);
            }
        }
        Ok(())
    }
}

impl<'c> Body<'c, '_> {
    fn shape(&mut self, method: &Unshaped<'c>, classes: &mut Classes<'_>) -> Checked<Shape> {
        let needs_frames = self.context.major >= release::JAVA_6 && !method.has_subroutines;
        self.context.mode = if needs_frames { Mode::Compute } else { Mode::Measure };
        self.context.evident_supertypes.clear();
        self.enter()?;
        let entry = self.frame.locals.clone();
        self.former = Former::new(method.frames, method.moves, entry.clone());
        let mut states = self.infer()?.states;
        states.retain(|&offset, _| needs_frames && self.marks[offset as usize].contains(Marks::TARGET));
        for (&offset, state) in &states {
            // A stored frame can say that `this` is unconstructed only by having it in a local.
            self.pc = offset;
            require!(
                !state.frame.is_unconstructed || state.frame.locals.contains(&Type::UninitializedThis),
                "No handler may cover, and no jump may cross, the call of super() or this(); Transform::exit keeps clear of it"
            );
        }

        if states.is_empty() {
            return Ok(Shape { max_stack: self.deepest as u16, entry: Vec::new(), frames: Vec::new() });
        }
        if classes.indices.is_empty() {
            classes.add_those_of_the_pool(self.context)?;
        }
        let names = &self.context.names;
        let mut store = |slots: &[Type]| -> Vec<VerificationType> {
            let length = slots
                .iter()
                .rposition(|slot| !matches!(slot, Type::Top | Type::Half | Type::Unjoined(_)))
                .map_or(0, |at| at + 1);
            let values = (0..length).filter(|&at| at == 0 || !slots[at - 1].is_wide());
            let stored = values.map(|at| match slots[at] {
                Type::Top | Type::Half | Type::ReturnAddress(_) | Type::Unjoined(_) => VerificationType::Top,
                Type::Int => VerificationType::Integer,
                Type::Float => VerificationType::Float,
                Type::Long => VerificationType::Long,
                Type::Double => VerificationType::Double,
                Type::Null => VerificationType::Null,
                Type::UninitializedThis => VerificationType::UninitializedThis,
                Type::Uninitialized(offset) => VerificationType::Uninitialized(offset),
                class @ Type::Reference(depth, element) => VerificationType::Object(
                    *classes.indices.entry(class).or_insert_with(|| (classes.intern)(names.class_name(depth, element))),
                ),
            });
            let mut list = Vec::with_capacity(length);
            list.extend(stored);
            list
        };
        let entry = store(&entry);
        let frames = states.into_iter().map(|(offset, state)| StoredFrame {
            offset,
            locals: store(&state.frame.locals),
            stack: store(&state.frame.stack),
        });
        Ok(Shape { max_stack: self.deepest as u16, entry, frames: frames.collect() })
    }
}
