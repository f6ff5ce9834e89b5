//! The questions whose answers may take loading a class: what fits where, and what two types share.

use super::context::{Context, Mode};
use super::error::Checked;
use super::hierarchy::Handle;
use super::types::{Name, Type};
use crate::{ClassFlags, JavaStr, NameAndType};

/// What asking the hierarchy about one class costs, in steps.
const STEPS_PER_QUESTION: usize = 16;

fn package(name: JavaStr<'_>) -> &[u8] {
    let name = name.as_bytes();
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

impl Context<'_> {
    pub fn load(&mut self, name: Name) -> Checked<Handle> {
        if let Some(class) = *self.names.class(name) {
            return Ok(class);
        }
        let class = self.loader.load(self.names.text(name)).inspect_err(|_| self.missing = name)?;
        Ok(*self.names.class(name).insert(class))
    }

    fn name_of(&mut self, class: Handle) -> Checked<Name> {
        let name = self.loader.name(class).into_bytes();
        self.spend(name.len())?;
        Ok(self.names.intern(name))
    }

    fn is_interface(&mut self, name: Name) -> Checked<bool> {
        if name == self.this {
            return Ok(self.class.flags().contains(ClassFlags::INTERFACE));
        }
        let class = self.load(name)?;
        Ok(self.loader.is_interface(class))
    }

    /// Searches a class and then its superclasses. The class being verified is passed over: it is
    /// never loaded, since it may have no name that a loader knows.
    fn search(
        &mut self,
        name: Name,
        mut is_wanted: impl FnMut(&mut Self, Handle) -> Checked<bool>,
    ) -> Checked<Option<Handle>> {
        let first = if name == self.this { self.parent } else { Some(name) };
        let mut next = first.map(|name| self.load(name)).transpose()?;
        while let Some(class) = next {
            self.spend(STEPS_PER_QUESTION)?;
            if is_wanted(self, class)? {
                return Ok(Some(class));
            }
            next = self.loader.superclass(class);
        }
        Ok(None)
    }

    fn is_subclass(&mut self, from: Name, to: Name) -> Checked<bool> {
        let found = if to == self.this {
            self.search(from, |context, class| Ok(context.name_of(class)? == to && context.loader.shares_loader(class)))
        } else {
            let target = self.load(to)?;
            self.search(from, |_, class| Ok(class == target))
        };
        Ok(found?.is_some())
    }

    /// Whether a value of type `from` may be used as a `to`.
    #[inline]
    pub fn fits(&mut self, from: Type, to: Type) -> Checked<bool> {
        match (from, to) {
            _ if from == to => Ok(true),
            (_, Type::Top) | (Type::Null, Type::Reference(..)) | (Type::Reference(..), Type::OBJECT) => Ok(true),
            (Type::Reference(..), Type::Reference(..)) if !self.is_strict() => Ok(true),
            (Type::Reference(from_depth, from), Type::Reference(to_depth, to)) => {
                self.element_fits(from, to, from_depth.checked_sub(to_depth))
            }
            _ => Ok(false),
        }
    }

    /// Whether an array with `extra` more dimensions than the target, which may be none, fits its element.
    fn element_fits(&mut self, from: Name, to: Name, extra: Option<u8>) -> Checked<bool> {
        match extra {
            None => Ok(false),
            _ if to.primitive().is_some() => Ok(false),
            Some(0) if from.primitive().is_some() => Ok(false),
            _ if to == Name::OBJECT => Ok(true),
            // Inference takes an array of primitives for a plain object, and so it fits every interface.
            Some(1) if self.mode == Mode::Infer && from.primitive().is_some() => self.is_interface(to),
            // Every object fits every interface: `invokeinterface` finds out at run time.
            Some(0) => Ok(self.is_interface(to)? || self.is_subclass(from, to)?),
            Some(_) => Ok(self.is_interface(to)? && matches!(to, Name::CLONEABLE | Name::SERIALIZABLE)),
        }
    }

    /// The most exact type that both fit.
    pub fn join(&mut self, first: Type, second: Type) -> Checked<Type> {
        // The element of an array of primitives has nothing in common with any other, but the array is an object.
        let as_objects = |depth: u8, element: Name| match element.primitive() {
            Some(_) => (depth - 1, Name::OBJECT),
            None => (depth, element),
        };
        Ok(match (first, second) {
            _ if first == second => first,
            (Type::Unjoined(_), Type::Null | Type::Reference(..) | Type::Unjoined(_)) => first,
            (Type::Null | Type::Reference(..), Type::Unjoined(_)) => second,
            // HotSpot keeps the type that came first if the other fits it, as anything does an interface.
            _ if self.mode == Mode::Infer && self.fits(second, first)? => first,
            (Type::Null, other @ Type::Reference(..)) | (other @ Type::Reference(..), Type::Null) => other,
            (Type::Reference(first_depth, first), Type::Reference(second_depth, second)) => {
                let (first, second) = (as_objects(first_depth, first), as_objects(second_depth, second));
                match if first.0 <= second.0 { (first, second) } else { (second, first) } {
                    (low, high) if low.0 == high.0 => Type::Reference(low.0, self.common_class(low.1, high.1)?),
                    ((depth, element @ (Name::CLONEABLE | Name::SERIALIZABLE)), _) => Type::Reference(depth, element),
                    ((depth, _), _) => Type::Reference(depth, Name::OBJECT),
                }
            }
            _ => Type::Top,
        })
    }

    fn common_class(&mut self, first: Name, second: Name) -> Checked<Name> {
        if first == Name::OBJECT || second == Name::OBJECT || self.mode == Mode::Measure {
            return Ok(Name::OBJECT);
        }
        if self.is_interface(first)? || self.is_interface(second)? {
            return Ok(Name::OBJECT);
        }
        for (one, other) in [(first, second), (second, first)] {
            if self.is_subclass(one, other)? {
                return Ok(other);
            }
        }
        let shared = self.search(first, |context, ancestor| {
            Ok(context.search(second, |_, class| Ok(class == ancestor))?.is_some())
        })?;
        shared.map_or(Ok(Name::OBJECT), |class| self.name_of(class))
    }

    /// Whether `member`, as found from `holder`, is a protected member that a superclass in
    /// another run-time package declares (JVMS §4.10.1.8).
    pub fn is_protected_elsewhere(&mut self, holder: Type, member: NameAndType<'_>) -> Checked<bool> {
        let Type::Reference(0, holder) = holder else { return Ok(false) };
        if holder == self.this || !self.is_strict() || !self.is_named_like_a_superclass(holder)? {
            return Ok(false);
        }
        if !self.is_subclass(self.this, holder)? {
            return Ok(false);
        }
        let mut is_protected = None;
        let declarer = self.search(holder, |context, class| {
            context.spend(member.name.as_bytes().len() + member.descriptor.as_bytes().len())?;
            is_protected = context.loader.is_protected(class, member);
            Ok(is_protected.is_some())
        })?;
        let (Some(class), Some(true)) = (declarer, is_protected) else { return Ok(false) };
        let name = self.name_of(class)?;
        Ok(!self.loader.shares_loader(class) || package(self.names.text(name)) != package(self.names.text(self.this)))
    }

    /// Asked of nearly every field and method that is used, so it must not load that class.
    pub fn is_named_like_a_superclass(&mut self, name: Name) -> Checked<bool> {
        if self.superclasses.is_empty() {
            self.search(self.this, |context, class| {
                let name = context.name_of(class)?;
                context.superclasses.push(name);
                Ok(false)
            })?;
        }
        self.spend(self.superclasses.len())?;
        Ok(self.superclasses.contains(&name))
    }

    /// Whether a protected member may be reached through an object of this type.
    pub fn may_reach_protected_through(&mut self, object: Type) -> Checked<bool> {
        // An interface's superclass is `Object`, but not every `Object` that fits it is one of its own.
        Ok((object != Type::OBJECT) && self.fits(object, self.this_type())?)
    }
}
