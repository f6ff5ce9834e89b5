//! Renaming classes, packages, modules and members wherever a class file names them.
//!
//! A constant such as a `Class` or a `Methodref` means one thing, so it is changed where it is and no code has to move. A
//! `Utf8` or a `NameAndType` may be shared by several things, so each use gets one of its own.

use std::borrow::Cow;

use super::references::{Relinker, Role};
use super::{BuildError, ClassBuilder, PoolBuilder};
use crate::signature::{ClassSignature, MethodSignature, TypeSignature};
use crate::verify::VerifyError;
use crate::{ClassFile, Constant, FieldType, MethodDescriptor};

/// New names for old. Each method is given old names, spelt as in a class file, and returns `None` for no change.
///
/// [`Renames`](super::Renames) is one that is made of rules.
pub trait Remapper {
    /// For a class such as `java/util/Map$Entry`. It is never an array's.
    fn class(&self, _name: &str) -> Option<String> {
        None
    }

    /// For a package such as `java/util`, in a module's declaration.
    fn package(&self, _name: &str) -> Option<String> {
        None
    }

    /// For a module such as `java.base`.
    fn module(&self, _name: &str) -> Option<String> {
        None
    }

    /// For a field, a record component or an enum constant. `owner` is the class that a reference names, which may
    /// only inherit it.
    fn field(&self, _owner: &str, _name: &str, _descriptor: &str) -> Option<String> {
        None
    }

    /// For a method but a constructor or an initialiser. For an annotation's element, `descriptor` is only `()`.
    fn method(&self, _owner: &str, _name: &str, _descriptor: &str) -> Option<String> {
        None
    }

    /// For a string in the code, in a constant field or in an annotation.
    fn string(&self, _text: &str) -> Option<String> {
        None
    }

    /// Writes `class` with the new names. If none applies, it comes back byte for byte.
    ///
    /// An attribute that the JVMS does not define is left as it is, and so are all constants, the old names among them.
    fn remap(&self, class: &ClassFile<'_>) -> Result<Vec<u8>, BuildError> {
        class.check_format().map_err(VerifyError::Format)?;
        let mut builder = ClassBuilder::edit(class);
        let old = std::mem::replace(&mut builder.pool, PoolBuilder::new());
        let this = old.class_name(class.this_class()).unwrap_or_default().to_str();
        let mut mapping = Mapping { remapper: self, old: &old, new: old.clone(), this: &this, has_changed: false };
        for index in 1..old.count() {
            mapping.constant(index);
        }
        let mut change = |index, role| mapping.reference(index, role);
        let mut relinker = Relinker::new(&old, &mut change);
        relinker.class(&mut builder)?;
        builder.compacts_pool = relinker.unknown.is_none() && mapping.has_changed;
        builder.pool = mapping.new;
        builder.finish()
    }
}

struct Mapping<'m, R: ?Sized> {
    remapper: &'m R,
    old: &'m PoolBuilder,
    new: PoolBuilder,
    this: &'m str,
    has_changed: bool,
}

impl<'m, R: Remapper + ?Sized> Mapping<'m, R> {
    fn text(&self, index: u16) -> Cow<'m, str> {
        self.old.text(index).to_str()
    }

    fn class_name(&self, index: u16) -> Cow<'m, str> {
        self.old.class_name(index).unwrap_or_default().to_str()
    }

    /// The `Utf8` at `index`, or one with what `rename` makes of its text.
    fn renamed(&mut self, index: u16, rename: impl FnOnce(&Self, &str) -> Option<String>) -> u16 {
        let text = self.text(index);
        let Some(new) = rename(self, &text).filter(|new| *new != text) else { return index };
        self.has_changed = true;
        self.new.utf8(new)
    }

    fn constant(&mut self, index: u16) {
        let Some(old) = self.old.get(index) else { return };
        let mut new = old;
        match &mut new {
            Constant::Class { name } => *name = self.renamed(*name, Self::class_or_array),
            Constant::String { text } => *text = self.reference(*text, Role::Literal),
            Constant::MethodType { descriptor } => *descriptor = self.reference(*descriptor, Role::Descriptor),
            Constant::Module { name } => *name = self.renamed(*name, |this, name| this.remapper.module(name)),
            Constant::Package { name } => *name = self.renamed(*name, |this, name| this.remapper.package(name)),
            Constant::Fieldref { class, name_and_type }
            | Constant::Methodref { class, name_and_type }
            | Constant::InterfaceMethodref { class, name_and_type } => {
                *name_and_type = self.member(*class, *name_and_type)
            }
            Constant::Dynamic { name_and_type, .. } => {
                *name_and_type = self.name_and_type(*name_and_type, |_, _, _| None)
            }
            Constant::InvokeDynamic { bootstrap, name_and_type } => {
                let rename = |this: &Self, name: &str, descriptor: &str| this.lambda_name(*bootstrap, name, descriptor);
                *name_and_type = self.name_and_type(*name_and_type, rename);
            }
            // The others hold no names, or may be shared. A NaN would not equal itself below.
            _ => return,
        }
        if new != old {
            self.new.replace(index, new);
        }
    }

    fn reference(&mut self, index: u16, role: Role) -> u16 {
        if let Role::EnclosingMethod { class } = role {
            return self.member(class, index);
        }
        self.renamed(index, |this, text| match role {
            Role::Literal => this.remapper.string(text),
            Role::Descriptor => this.descriptor(text),
            Role::Signature => this.signature(text),
            Role::FieldName { descriptor } | Role::MethodName { descriptor } => {
                this.member_name(this.this, text, &this.text(descriptor))
            }
            Role::Element { annotation } => this.remapper.method(class_in(&this.text(annotation))?, text, "()"),
            Role::EnumConstant { descriptor } => {
                let descriptor = this.text(descriptor);
                this.remapper.field(class_in(&descriptor)?, text, &descriptor)
            }
            Role::SimpleName { class } => this.simple_name(&this.class_name(class), text),
            _ => None,
        })
    }

    fn member(&mut self, class: u16, name_and_type: u16) -> u16 {
        self.name_and_type(name_and_type, |this, name, descriptor| {
            this.member_name(&this.class_name(class), name, descriptor)
        })
    }

    fn name_and_type(&mut self, index: u16, rename: impl FnOnce(&Self, &str, &str) -> Option<String>) -> u16 {
        let Some(old @ Constant::NameAndType { name, descriptor }) = self.old.get(index) else { return index };
        let name = self.renamed(name, |this, name| rename(this, name, &this.text(descriptor)));
        let new = Constant::NameAndType { name, descriptor: self.reference(descriptor, Role::Descriptor) };
        if new == old { index } else { self.new.add(new) }
    }

    fn member_name(&self, owner: &str, name: &str, descriptor: &str) -> Option<String> {
        if !descriptor.starts_with('(') {
            self.remapper.field(owner, name, descriptor)
        } else if name.starts_with('<') || owner.starts_with('[') {
            None
        } else {
            self.remapper.method(owner, name, descriptor)
        }
    }

    /// A lambda's call site is named after the method that it implements, whose descriptor is the first argument.
    fn lambda_name(&self, bootstrap: u16, name: &str, descriptor: &str) -> Option<String> {
        let &[handle, method_type, ..] = &self.old.bootstraps.get(usize::from(bootstrap))?[..] else { return None };
        let Constant::MethodHandle { member, .. } = self.old.get(handle)? else { return None };
        let Constant::MethodType { descriptor: implemented } = self.old.get(method_type)? else { return None };
        self.old.member_ref(member).filter(|linker| linker.class == "java/lang/invoke/LambdaMetafactory")?;
        let FieldType::Object(interface) = MethodDescriptor::parse(descriptor.as_bytes())?.result()? else {
            return None;
        };
        self.remapper.method(&interface.to_str(), name, &self.text(implemented))
    }

    fn class_or_array(&self, name: &str) -> Option<String> {
        if name.starts_with('[') { self.descriptor(name) } else { self.remapper.class(name) }
    }

    fn descriptor(&self, descriptor: &str) -> Option<String> {
        let (mut new, mut rest) = (String::new(), descriptor);
        while let Some((before, from_name)) = rest.split_once('L') {
            let (name, after) = from_name.split_once(';')?;
            new.extend([before, "L", self.remapper.class(name).as_deref().unwrap_or(name), ";"]);
            rest = after;
        }
        Some(new + rest)
    }

    /// One that is malformed is left alone, as a VM does.
    fn signature(&self, text: &str) -> Option<String> {
        let rename = &|name: &str| self.remapper.class(name);
        if let Ok(mut signature) = text.parse::<TypeSignature>() {
            signature.rename_classes(rename);
            return Some(signature.to_string());
        }
        if let Ok(mut signature) = text.parse::<MethodSignature>() {
            signature.rename_classes(rename);
            return Some(signature.to_string());
        }
        let mut signature = text.parse::<ClassSignature>().ok()?;
        signature.rename_classes(rename);
        Some(signature.to_string())
    }

    /// What a nested class is called in the source.
    fn simple_name(&self, class: &str, simple_name: &str) -> Option<String> {
        let new = self.remapper.class(class)?;
        let unqualified = |name: &'_ str| name.rsplit('/').next().unwrap_or_default().to_owned();
        // A local class's name has a number before it.
        let is_kept = |before: &str| before.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('$');
        if unqualified(&new) == unqualified(class) || new.strip_suffix(simple_name).is_some_and(is_kept) {
            return None;
        }
        let last = new.rsplit(['$', '/']).next()?.trim_start_matches(|c: char| c.is_ascii_digit());
        (!last.is_empty()).then(|| last.to_owned())
    }
}

fn class_in(descriptor: &str) -> Option<&str> {
    descriptor.strip_prefix('L')?.strip_suffix(';')
}
