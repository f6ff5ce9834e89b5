//! Placing fields: instance fields after the superclass's, with no needless gap, and static ones in the mirror.
//!
//! Fields that are marked `@Contended` come last, each group with padding on both sides, so that threads which write
//! different ones do not fight over a cache line. A class that is marked has padding round all of its own fields.

use std::cmp::Reverse;

use classfile::attribute::{Attributes, ElementValue};
use gc::Strength;

use super::creation::Blueprint;
use crate::arena::IdSlice;
use crate::method_area::{Layout, STATICS_OFFSET, Shape};
use crate::{Field, Kind, Object, vm};

/// What is made of `@Contended`.
#[derive(Clone, Copy, Debug)]
pub struct Contended {
    pub is_enabled: bool,
    /// Whether only the JDK's own classes may use it.
    pub is_restricted: bool,
    /// A multiple of eight. Processors fetch cache lines in pairs.
    pub padding: u32,
}

pub(super) fn empty() -> Layout {
    Layout {
        reference_bits: 0,
        far_references: IdSlice::default(),
        instance_size: Object::HEADER_SIZE,
        static_references: 0,
        mirror_size: STATICS_OFFSET,
        shape: Shape::Plain,
        element_kind: Kind::Void,
        element_shift: 0,
    }
}

pub(super) fn of_array(element_kind: Kind) -> Layout {
    let shape = if element_kind == Kind::Reference { Shape::ReferenceArray } else { Shape::PrimitiveArray };
    Layout { shape, element_kind, element_shift: element_kind.size().ilog2() as u8, ..empty() }
}

/// Gives each of `fields` its offset.
pub(super) fn lay_out(blueprint: &Blueprint, fields: &mut [Field]) -> Layout {
    let mut layout = blueprint.superclass.map_or_else(empty, |superclass| superclass.layout);
    let own_shape = if blueprint.loader.is_boot() { special_shape(blueprint.name) } else { None };
    layout.shape = own_shape.unwrap_or(layout.shape);

    let (mut statics, mut instance): (Vec<&mut Field>, Vec<&mut Field>) =
        fields.iter_mut().partition(|field| field.is_static());
    statics.sort_by_key(|field| (field.kind != Kind::Reference, Reverse(field.kind.size())));
    layout.static_references = statics.iter().filter(|field| field.kind == Kind::Reference).count() as u32;
    layout.mirror_size = place(&mut statics, STATICS_OFFSET);
    instance.sort_by_key(|field| Reverse(field.kind.size()));
    layout.instance_size = place_instance_fields(blueprint, &mut instance, layout.instance_size);

    let is_referent = |field: &Field| own_shape.is_some() && field.name() == "referent";
    let mut far = Vec::new();
    for field in instance.iter().filter(|field| field.kind == Kind::Reference && !is_referent(field)) {
        match 1u64.checked_shl(field.offset / 4) {
            Some(bit) => layout.reference_bits |= bit,
            None => far.push(field.offset),
        }
    }
    if !far.is_empty() {
        layout.far_references = blueprint.arena.add_all([&*layout.far_references, &far].concat().into_iter());
    }
    layout
}

/// As [`place`], but with the padding that `@Contended` asks for.
fn place_instance_fields(blueprint: &Blueprint, fields: &mut [&mut Field], mut end: u32) -> u32 {
    let Contended { is_enabled, is_restricted, padding } = vm().options.contended;
    if !is_enabled || is_restricted && !blueprint.is_privileged() {
        return place(fields, end);
    }
    let is_class_padded = contention_group(blueprint, blueprint.file.attributes()).is_some();
    let mut plain = Vec::with_capacity(fields.len());
    let mut groups: Vec<(&[u8], Vec<&mut Field>)> = Vec::new();
    for field in fields {
        let declared = blueprint.file.field(field.index.into());
        let Some(name) = declared.and_then(|declared| contention_group(blueprint, declared.attributes())) else {
            plain.push(&mut **field);
            continue;
        };
        // A field with no group's name is a group by itself.
        match groups.iter_mut().find(|(other, _)| *other == name && !name.is_empty()) {
            Some((_, members)) => members.push(field),
            None => groups.push((name, vec![field])),
        }
    }
    if is_class_padded {
        end += padding;
    }
    end = place(&mut plain, end);
    for (_, members) in &mut groups {
        end = place(members, end + padding);
    }
    if is_class_padded || !groups.is_empty() {
        end += padding;
    }
    end
}

/// The value of the `@Contended` among `attributes`, if there is one.
fn contention_group<'a>(blueprint: &'a Blueprint, attributes: Attributes) -> Option<&'a [u8]> {
    let text = |index| blueprint.file.pool().utf8(index).ok().map(|text| text.as_bytes());
    let annotations = attributes.runtime_visible_annotations().ok()??;
    let contended =
        annotations.iter().find(|it| text(it.descriptor) == Some(b"Ljdk/internal/vm/annotation/Contended;"))?;
    match contended.elements[..] {
        [(_, ElementValue::Constant { tag: b's', index })] => text(index),
        _ => Some(b""),
    }
}

fn special_shape(name: &[u8]) -> Option<Shape> {
    Some(match name {
        b"java/lang/Class" => Shape::Mirror,
        b"java/lang/ref/Reference" => Shape::Reference(Strength::Weak),
        b"java/lang/ref/SoftReference" => Shape::Reference(Strength::Soft),
        b"java/lang/ref/FinalReference" => Shape::Reference(Strength::Final),
        b"java/lang/ref/PhantomReference" => Shape::Reference(Strength::Phantom),
        _ => return None,
    })
}

/// Places `fields` in order from `end`, each aligned to its size, and returns the new end. Later fields fill the gap
/// that aligning an earlier one has left.
fn place(fields: &mut [&mut Field], mut end: u32) -> u32 {
    let mut gap = end..end;
    for field in fields {
        let size = field.kind.size() as u32;
        // The gap ends on a boundary larger than any later field, and those come largest first.
        if gap.len() >= size as usize {
            gap.end -= size;
            field.offset = gap.end;
            continue;
        }
        field.offset = end.next_multiple_of(size);
        if field.offset > end {
            gap = end..field.offset;
        }
        end = field.offset + size;
    }
    end
}
