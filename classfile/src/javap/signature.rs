//! Descriptors (JVMS §4.3) and generic signatures (§4.7.9.1), turned into Java's syntax.
//!
//! Every descriptor is also a signature, so one reader serves both. Names keep their slashes.

/// How deep type arguments may nest. Reading them recurses.
const MAX_DEPTH: u32 = 256;

const OBJECT: &str = "java/lang/Object";

pub(super) struct MethodType {
    /// `<T, U>`, or nothing.
    pub type_parameters: String,
    pub parameters: Vec<String>,
    pub result: String,
    pub throws: Vec<String>,
}

pub(super) fn field(text: &str) -> Option<String> {
    let mut reader = Reader { rest: text, shows_object: false };
    let java = reader.whole_type()?;
    reader.rest.is_empty().then_some(java)
}

/// A bound of `Object` is left out unless `shows_object`.
pub(super) fn method(text: &str, shows_object: bool) -> Option<MethodType> {
    let mut reader = Reader { rest: text, shows_object };
    let type_parameters = reader.type_parameters()?;
    if !reader.eat('(') {
        return None;
    }
    let parameters = reader.types_while(|reader| !reader.eat(')'))?;
    let result = reader.whole_type()?;
    let throws = reader.types_while(|reader| reader.eat('^'))?;
    reader.rest.is_empty().then_some(MethodType { type_parameters, parameters, result, throws })
}

/// What follows the name in a class's declaration.
pub(super) fn class(text: &str, is_interface: bool, shows_object: bool) -> Option<String> {
    let mut reader = Reader { rest: text, shows_object };
    let mut declaration = reader.type_parameters()?;
    let superclass = reader.whole_type()?;
    let interfaces = reader.types_while(|reader| !reader.rest.is_empty())?;
    let is_lone_type = declaration.is_empty() && interfaces.is_empty();
    if (is_lone_type || !is_interface) && reader.shows(&superclass) {
        declaration += &format!(" extends {superclass}");
    }
    if !interfaces.is_empty() {
        declaration += if is_interface { " extends " } else { " implements " };
        declaration += &interfaces.join(", ");
    }
    Some(declaration)
}

struct Reader<'a> {
    rest: &'a str,
    shows_object: bool,
}

impl<'a> Reader<'a> {
    fn shows(&self, supertype: &str) -> bool {
        self.shows_object || supertype != OBJECT
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    /// The text before the first of `ends`, which is left unread.
    fn until(&mut self, ends: &[char]) -> Option<&'a str> {
        let (name, rest) = self.rest.split_at(self.rest.find(ends)?);
        self.rest = rest;
        Some(name)
    }

    fn types_while(&mut self, more: impl Fn(&mut Self) -> bool) -> Option<Vec<String>> {
        let mut types = Vec::new();
        while more(self) {
            types.push(self.whole_type()?);
        }
        Some(types)
    }

    fn type_parameters(&mut self) -> Option<String> {
        if !self.eat('<') {
            return Some(String::new());
        }
        let mut parameters = Vec::new();
        while !self.eat('>') {
            let name = self.until(&[':'])?;
            self.eat(':');
            let class_bound = if self.rest.starts_with(':') { None } else { Some(self.whole_type()?) };
            let mut bounds = Vec::from_iter(class_bound.filter(|bound| self.shows(bound)));
            bounds.extend(self.types_while(|reader| reader.eat(':'))?);
            let keyword = if bounds.is_empty() { "" } else { " extends " };
            parameters.push([name, keyword, &bounds.join(" & ")].concat());
        }
        Some(format!("<{}>", parameters.join(", ")))
    }

    fn whole_type(&mut self) -> Option<String> {
        let mut java = String::new();
        self.append_type(&mut java, 0).map(|()| java)
    }

    fn append_type(&mut self, java: &mut String, depth: u32) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        let element = self.rest.trim_start_matches('[');
        let dimensions = self.rest.len() - element.len();
        let letter = *element.as_bytes().first()?;
        self.rest = element.get(1..)?;
        match letter {
            b'L' => self.append_class(java, depth)?,
            b'T' => {
                *java += self.until(&[';'])?;
                self.eat(';');
            }
            b'*' => java.push('?'),
            b'+' | b'-' => {
                *java += if letter == b'+' { "? extends " } else { "? super " };
                self.append_type(java, depth + 1)?;
            }
            b'V' => *java += "void",
            _ => *java += crate::Primitive::from_letter(letter)?.name(),
        }
        *java += &"[]".repeat(dimensions);
        Some(())
    }

    fn append_class(&mut self, java: &mut String, depth: u32) -> Option<()> {
        loop {
            *java += self.until(&[';', '<'])?;
            if self.eat(';') {
                return Some(());
            }
            self.eat('<');
            let mut separator = "<";
            while !self.eat('>') {
                *java += std::mem::replace(&mut separator, ", ");
                self.append_type(java, depth + 1)?;
            }
            java.push('>');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_types_read_as_java() {
        assert_eq!(field("[La/B<+TT;*>.C<[[I>;").unwrap(), "a/B<? extends T, ?>.C<int[][]>[]");
        assert_eq!(class("<T::LA;:LB;>Ljava/lang/Object;LC;", false, false).unwrap(), "<T extends A & B> implements C");
    }

    #[test]
    fn malformed_and_too_deep_signatures_are_refused() {
        for text in ["", "[", "La", "La<", "II", "é", &"La<".repeat(20_000), &"+".repeat(60_000)] {
            assert_eq!(field(text), None);
        }
    }
}
