//! A method's body with its offsets fixed: what a [`CodeBuilder`](super::CodeBuilder) makes, and what a transform starts from.

use std::borrow::Cow;
use std::ops::Range;

use super::output::{AttributeList, Output, Unwritable, Written, write_attribute};
use super::{Label, PoolBuilder, stack_map};
use crate::attribute::{ExceptionHandler, LineNumber, LocalVariable, Target, TypeAnnotation};
use crate::parse::{self, Parsed, bytes, u2, u4};
use crate::table::Row;
use crate::verify::Shape;
use crate::{JavaStr, Table, model};

pub(super) const LINES: &str = "LineNumberTable";
/// Of descriptors, and of generic signatures.
pub(super) const VARIABLES: [&str; 2] = ["LocalVariableTable", "LocalVariableTypeTable"];
pub(super) const ANNOTATIONS: [&str; 2] = ["RuntimeVisibleTypeAnnotations", "RuntimeInvisibleTypeAnnotations"];
const FRAMES: &str = "StackMapTable";

/// Which use of a type in a method's code is annotated (JVMS table 4.7.20-B).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeTarget<Place = Label> {
    /// The type of a local variable, which is in each of these slots for a range of code.
    LocalVariable(Vec<(Range<Place>, u16)>),
    /// The type that a handler catches, by its position among those that have been added.
    Catch(usize),
    /// The type in the expression at an instruction.
    Instruction(Place),
    /// The type at this position in a cast, or among the type arguments of a call.
    TypeArgument(Place, u8),
}

#[derive(Clone)]
pub(super) struct CodeAnnotation<Place> {
    pub target_type: u8,
    pub target: CodeTarget<Place>,
    /// Its type path and the annotation itself, as they are stored.
    pub rest: Vec<u8>,
}

/// A table is `None` if the code has no such attribute, which is not the same as an empty one.
#[derive(Clone, Default)]
pub(super) struct Body<'a> {
    /// `max_stack` and `max_locals`, if they are not to be computed.
    pub limits: Option<(u16, u16)>,
    pub locals: usize,
    pub code: Cow<'a, [u8]>,
    pub handlers: Vec<ExceptionHandler>,
    pub lines: Option<Vec<LineNumber>>,
    pub variables: [Option<Vec<LocalVariable>>; 2],
    pub annotations: [Option<Vec<CodeAnnotation<u32>>>; 2],
    pub other_attributes: AttributeList<'a>,
    pub has_subroutines: bool,
    /// The `StackMapTable` that the code was read with.
    pub former_frames: Cow<'a, [u8]>,
    /// If it has been transformed: the offset that each instruction, and the end, was read with, and where that is now.
    pub moves: Vec<(u16, u16)>,
}

/// `max_locals`, the code and the exception table.
fn header(input: &[u8]) -> Parsed<'_, (u16, &[u8], Table<'_, ExceptionHandler>)> {
    let (input, _) = u2("max_stack")(input)?;
    let (input, max_locals) = u2("max_locals")(input)?;
    let (input, length) = u4("the length of the code")(input)?;
    if length > u16::MAX.into() {
        return parse::invalid(input, "at most 65535 bytes of code");
    }
    let (input, code) = bytes(length as usize, "the code")(input)?;
    let (input, handlers) = Table::parse(input)?;
    Ok((input, (max_locals, code, handlers)))
}

fn read_rows<'a, T: Row<'a>>(table: &mut Option<Vec<T>>, contents: &'a [u8]) -> Written {
    table.get_or_insert_default().extend(parse::finish(contents, Table::<T>::parse(contents))?);
    Ok(())
}

fn code_annotation(input: &[u8]) -> Parsed<'_, CodeAnnotation<u32>> {
    let (after, TypeAnnotation { target_type, target, path, .. }) = TypeAnnotation::parse(input)?;
    let target = match target {
        Target::LocalVariable(rows) => {
            CodeTarget::LocalVariable(rows.map(|row| (row.start..row.start + row.length, row.slot)).collect())
        }
        Target::Catch(position) => CodeTarget::Catch(position.into()),
        Target::Offset(offset) => CodeTarget::Instruction(offset.into()),
        Target::TypeArgument { offset, argument } => CodeTarget::TypeArgument(offset.into(), argument),
        _ => return parse::invalid(input, "a type annotation whose target is in the code"),
    };
    let rest = input[path.offset_in(input) - 1..input.len() - after.len()].to_vec();
    Ok((after, CodeAnnotation { target_type, target, rest }))
}

/// The contents of a `Code` attribute, without its own attributes of this name.
pub(super) fn without_attribute(contents: &[u8], pool: &PoolBuilder, name: &str) -> Written<Vec<u8>> {
    let (rest, _) = header(contents).map_err(|failure| parse::locate(contents, failure))?;
    let mut attributes = AttributeList::parse(rest)?;
    attributes.remove(pool, name);
    let mut out = contents[..contents.len() - rest.len()].to_vec();
    attributes.write(&mut out)?;
    Ok(out)
}

impl<'a> Body<'a> {
    /// Reads the contents of a `Code` attribute.
    pub fn parse(contents: &'a [u8], pool: &PoolBuilder) -> Written<Self> {
        let (rest, (locals, code, handlers)) = header(contents).map_err(|failure| parse::locate(contents, failure))?;
        let mut body =
            Self { locals: locals.into(), code: code.into(), handlers: handlers.collect(), ..Self::default() };
        for (index, attribute) in AttributeList::parse(rest)?.0 {
            let name = pool.text(index).as_bytes();
            let among = |names: [&str; 2]| names.iter().position(|known| known.as_bytes() == name);
            if name == LINES.as_bytes() {
                read_rows(&mut body.lines, &attribute)?;
            } else if name == FRAMES.as_bytes() {
                body.former_frames = attribute;
            } else if let Some(which) = among(VARIABLES) {
                read_rows(&mut body.variables[which], &attribute)?;
            } else if let Some(which) = among(ANNOTATIONS) {
                let annotations = parse::counted("the number of annotations", code_annotation)(&attribute);
                body.annotations[which].get_or_insert_default().extend(parse::finish(&attribute, annotations)?);
            } else {
                body.other_attributes.0.push((index, attribute));
            }
        }
        Ok(body)
    }

    pub fn remove_attribute(&mut self, pool: &PoolBuilder, name: &str) {
        self.other_attributes.remove(pool, name);
        self.lines.take_if(|_| name == LINES);
        for which in 0..2 {
            self.variables[which].take_if(|_| name == VARIABLES[which]);
            self.annotations[which].take_if(|_| name == ANNOTATIONS[which]);
        }
    }

    /// The contents of the `Code` attribute. Until [`add_shape`](Self::add_shape), its stack has no limit.
    pub fn write(&self, pool: &mut PoolBuilder, argument_slots: usize) -> Written<Vec<u8>> {
        let mut out = Vec::with_capacity(self.expected_bytes());
        if let Some((max_stack, max_locals)) = self.limits {
            out.shorts([max_stack, max_locals]);
        } else {
            out.shorts([u16::MAX]);
            out.count(self.locals.max(argument_slots), "local variables")?;
        }
        out.extend((self.code.len() as u32).to_be_bytes());
        out.extend_from_slice(&self.code);
        out.count(self.handlers.len(), "exception handlers")?;
        for row in &self.handlers {
            out.shorts([row.start as u16, row.end as u16, row.handler as u16, row.catch_type]);
        }

        let count_at = out.len();
        out.shorts([0]);
        let mut count = 0;
        let others = self.other_attributes.0.iter().filter(|(name, _)| !self.supersedes(pool.text(*name)));
        for (name, contents) in others {
            write_attribute(&mut out, *name, contents)?;
            count += 1;
        }
        if let Some(lines) = &self.lines {
            write_table(&mut out, pool.name(LINES), lines, "line numbers", |row| [row.start as u16, row.line])?;
            count += 1;
        }
        for (name, variables) in VARIABLES.into_iter().zip(&self.variables) {
            let Some(variables) = variables else { continue };
            let row = |row: &LocalVariable| [row.start as u16, row.length as u16, row.name, row.descriptor, row.slot];
            write_table(&mut out, pool.name(name), variables, "local variables", row)?;
            count += 1;
        }
        for (name, annotations) in ANNOTATIONS.into_iter().zip(&self.annotations) {
            let Some(annotations) = annotations else { continue };
            write_attribute(&mut out, pool.name(name), &write_annotations(annotations)?)?;
            count += 1;
        }
        set_attribute_count(&mut out[count_at..], count)?;
        Ok(out)
    }

    fn expected_bytes(&self) -> usize {
        let (lines, variables) =
            (self.lines.iter().flatten().count(), self.variables.iter().flatten().flatten().count());
        64 + self.code.len() + 8 * self.handlers.len() + 4 * lines + 10 * variables + self.former_frames.len()
    }

    /// Whether an attribute of this name is written from one of the tables, or is computed.
    fn supersedes(&self, name: JavaStr<'_>) -> bool {
        (self.limits.is_none() && name == FRAMES)
            || (self.lines.is_some() && name == LINES)
            || (0..2).any(|which| self.variables[which].is_some() && name == VARIABLES[which])
            || (0..2).any(|which| self.annotations[which].is_some() && name == ANNOTATIONS[which])
    }

    /// Completes what [`write`](Self::write) has given.
    pub fn add_shape(&self, contents: &mut Vec<u8>, pool: &mut PoolBuilder, shape: &Shape) -> Written {
        contents[..2].copy_from_slice(&shape.max_stack.to_be_bytes());
        if shape.frames.is_empty() {
            return Ok(());
        }
        let at = 10 + self.code.len() + 8 * self.handlers.len();
        let count = u16::from_be_bytes([contents[at], contents[at + 1]]);
        set_attribute_count(&mut contents[at..], usize::from(count) + 1)?;
        write_attribute(contents, pool.name(FRAMES), &stack_map::encode(shape)?)
    }
}

fn set_attribute_count(list: &mut [u8], count: usize) -> Written {
    let count = u16::try_from(count).map_err(|_| Unwritable(format!("{count} attributes are more than 65535")))?;
    list[..2].copy_from_slice(&count.to_be_bytes());
    Ok(())
}

/// Writes an attribute that holds only a table.
fn write_table<T, const WIDTH: usize>(
    out: &mut Vec<u8>,
    name: u16,
    rows: &[T],
    what: &str,
    numbers: impl Fn(&T) -> [u16; WIDTH],
) -> Written {
    out.shorts([name]);
    out.extend_from_slice(&((2 + 2 * WIDTH * rows.len()) as u32).to_be_bytes());
    out.count(rows.len(), what)?;
    for row in rows {
        out.extend_from_slice(numbers(row).map(u16::to_be_bytes).as_flattened());
    }
    Ok(())
}

fn write_annotations(annotations: &[CodeAnnotation<u32>]) -> Written<Vec<u8>> {
    let mut out = Vec::new();
    out.count(annotations.len(), "type annotations")?;
    for CodeAnnotation { target_type, target, rest } in annotations {
        out.push(*target_type);
        match *target {
            CodeTarget::LocalVariable(ref ranges) => {
                out.count(ranges.len(), "ranges of a variable")?;
                for (range, slot) in ranges {
                    out.shorts([range.start as u16, range.len() as u16, *slot]);
                }
            }
            CodeTarget::Catch(position) => out.shorts([position as u16]),
            CodeTarget::Instruction(offset) => out.shorts([offset as u16]),
            CodeTarget::TypeArgument(offset, argument) => {
                out.shorts([offset as u16]);
                out.push(argument);
            }
        }
        out.extend_from_slice(rest);
    }
    Ok(out)
}

impl<Place: Copy> CodeAnnotation<Place> {
    /// The same for other places and handlers, unless one of those is gone.
    pub fn moved<New>(
        &self,
        range: impl Fn(&Range<Place>) -> Option<Range<New>>,
        instruction: impl Fn(Place) -> Option<New>,
        handler: impl Fn(usize) -> Option<usize>,
    ) -> Option<CodeAnnotation<New>> {
        let target = match self.target {
            CodeTarget::LocalVariable(ref ranges) => {
                CodeTarget::LocalVariable(ranges.iter().filter_map(|(old, slot)| Some((range(old)?, *slot))).collect())
            }
            CodeTarget::Catch(position) => CodeTarget::Catch(handler(position)?),
            CodeTarget::Instruction(place) => CodeTarget::Instruction(instruction(place)?),
            CodeTarget::TypeArgument(place, argument) => CodeTarget::TypeArgument(instruction(place)?, argument),
        };
        Some(CodeAnnotation { target_type: self.target_type, target, rest: self.rest.clone() })
    }
}

impl CodeAnnotation<Label> {
    pub fn new(annotation: &model::TypeAnnotation<CodeTarget>, pool: &mut PoolBuilder) -> Written<Self> {
        let fits = match annotation.target {
            CodeTarget::LocalVariable(_) => 0x40..=0x41,
            CodeTarget::Catch(_) => 0x42..=0x42,
            CodeTarget::Instruction(_) => 0x43..=0x46,
            CodeTarget::TypeArgument(..) => 0x47..=0x4B,
        };
        let rest = super::attributes::after_target(annotation, fits, pool)?;
        Ok(Self { target_type: annotation.target_type, target: annotation.target.clone(), rest })
    }
}
