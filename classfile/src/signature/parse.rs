//! Reading a signature. An error's offset counts from the start of its text.

use std::str::FromStr;

use super::{ClassPart, ClassSignature, ClassType, MethodSignature, TypeArgument, TypeParameter, TypeSignature};
use crate::{Error, ErrorKind, Primitive, Result};

/// Reading, printing and dropping a type all recurse.
const MAX_DEPTH: u32 = 256;

struct Reader<'t> {
    length: usize,
    rest: &'t str,
}

fn whole<T>(text: &str, read: impl FnOnce(&mut Reader<'_>) -> Result<T>) -> Result<T> {
    let mut reader = Reader { length: text.len(), rest: text };
    let value = read(&mut reader)?;
    if reader.rest.is_empty() { Ok(value) } else { reader.invalid("the end of the signature") }
}

impl FromStr for TypeSignature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        whole(text, |reader| reader.any_type(0))
    }
}

impl FromStr for ClassSignature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        whole(text, |reader| {
            let (type_parameters, superclass) = (reader.type_parameters()?, reader.class(0)?);
            let interfaces = reader.repeat(|reader| !reader.rest.is_empty(), |reader| reader.class(0))?;
            Ok(Self { type_parameters, superclass, interfaces })
        })
    }
}

impl FromStr for MethodSignature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        whole(text, |reader| {
            let type_parameters = reader.type_parameters()?;
            reader.expect('(', "the parameters")?;
            let parameters = reader.repeat(|reader| !reader.eat(')'), |reader| reader.any_type(0))?;
            let result = if reader.eat('V') { None } else { Some(reader.any_type(0)?) };
            let throws = reader.repeat(|reader| reader.eat('^'), |reader| reader.any_type(0))?;
            Ok(Self { type_parameters, parameters, result, throws })
        })
    }
}

impl Reader<'_> {
    fn invalid<T>(&self, expected: &'static str) -> Result<T> {
        Err(Error::new(self.length - self.rest.len(), ErrorKind::Invalid(expected)))
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char, what: &'static str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.invalid(what) }
    }

    fn repeat<T>(&mut self, more: impl Fn(&mut Self) -> bool, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while more(self) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    /// What is between `<` and `>`, which is at least one item, if those are there.
    fn bracketed<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat('<') {
            return Ok(Vec::new());
        }
        let mut items = vec![read(self)?];
        items.extend(self.repeat(|reader| !reader.eat('>'), read)?);
        Ok(items)
    }

    fn name(&mut self) -> Result<String> {
        let (name, rest) =
            self.rest.split_at(self.rest.find(['.', ';', '[', '<', '>', ':']).unwrap_or(self.rest.len()));
        self.rest = rest;
        if name.is_empty() { self.invalid("a name") } else { Ok(name.to_owned()) }
    }

    fn type_parameters(&mut self) -> Result<Vec<TypeParameter>> {
        self.bracketed(|reader| {
            let name = reader.name()?;
            reader.expect(':', "a type parameter's bound")?;
            let class_bound = if reader.rest.starts_with([':', '>']) { None } else { Some(reader.any_type(0)?) };
            let interface_bounds = reader.repeat(|reader| reader.eat(':'), |reader| reader.any_type(0))?;
            Ok(TypeParameter { name, class_bound, interface_bounds })
        })
    }

    fn any_type(&mut self, depth: u32) -> Result<TypeSignature> {
        if depth > MAX_DEPTH {
            return self.invalid("types nested at most 256 deep");
        }
        if self.eat('[') {
            return Ok(TypeSignature::Array(Box::new(self.any_type(depth + 1)?)));
        }
        if self.eat('T') {
            let name = self.name()?;
            return self.expect(';', "the end of a type variable").map(|()| TypeSignature::Variable(name));
        }
        match self.rest.bytes().next().and_then(Primitive::from_letter) {
            Some(primitive) => {
                self.rest = &self.rest[1..];
                Ok(TypeSignature::Primitive(primitive))
            }
            None => self.class(depth).map(TypeSignature::Class),
        }
    }

    fn class(&mut self, depth: u32) -> Result<ClassType> {
        self.expect('L', "a type")?;
        let part = |reader: &mut Self| {
            Ok(ClassPart { name: reader.name()?, arguments: reader.bracketed(|it| it.argument(depth + 1))? })
        };
        let (outer, inner) = (part(self)?, self.repeat(|reader| reader.eat('.'), part)?);
        self.expect(';', "the end of a class type").map(|()| ClassType { outer, inner })
    }

    fn argument(&mut self, depth: u32) -> Result<TypeArgument> {
        if self.eat('*') {
            Ok(TypeArgument::Any)
        } else if self.eat('+') {
            self.any_type(depth).map(TypeArgument::Extends)
        } else if self.eat('-') {
            self.any_type(depth).map(TypeArgument::Super)
        } else {
            self.any_type(depth).map(TypeArgument::Exactly)
        }
    }
}
