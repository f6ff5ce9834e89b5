//! A [`Remapper`] that is made of rules.

use hashbrown::{HashMap, HashSet};

use super::Remapper;
use crate::{ClassFile, MethodFlags, Result};

/// Rules for renaming. Classes and packages may be spelt with dots or with slashes.
///
/// ```
/// use classfile::build::{Remapper, Renames};
///
/// let mut renames = Renames::default();
/// renames.rename_package("com.google", "shaded.google").rename_class("app.Main", "app.Start");
/// assert_eq!(renames.class("com/google/common/Lists").unwrap(), "shaded/google/common/Lists");
/// assert_eq!(renames.class("app/Main$1").unwrap(), "app/Start$1");
/// assert_eq!(renames.class("com/googlecode/Other"), None);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Renames {
    packages: HashMap<String, String>,
    classes: HashMap<String, String>,
    modules: HashMap<String, String>,
    /// By their old names: each one's class, descriptor and new name.
    members: HashMap<String, Vec<[String; 3]>>,
    outlines: HashMap<String, Outline>,
    changes_strings: bool,
}

#[derive(Clone, Debug)]
struct Outline {
    supertypes: Vec<String>,
    /// The names and descriptors of its members that override nothing, and so hide what a supertype has.
    hiding: HashSet<[String; 2]>,
}

fn slashed(name: &str) -> String {
    name.trim_end_matches(['.', '/']).replace('.', "/")
}

/// Applies the rule for the longest start of `name` that ends before a `separator`, or for all of it.
fn by_prefix(rules: &HashMap<String, String>, name: &str, separator: char) -> Option<String> {
    let mut ends = [name.len()].into_iter().chain(name.rmatch_indices(separator).map(|(end, _)| end));
    ends.find_map(|end| Some([rules.get(&name[..end])?, &name[end..]].concat()))
}

impl Renames {
    /// Moves a package, and all below it.
    pub fn rename_package(&mut self, old: &str, new: &str) -> &mut Self {
        self.packages.insert(slashed(old), slashed(new));
        self
    }

    /// Renames a class, and the classes nested in it. It comes before any rule for its package.
    pub fn rename_class(&mut self, old: &str, new: &str) -> &mut Self {
        self.classes.insert(slashed(old), slashed(new));
        self
    }

    /// Renames a module.
    pub fn rename_module(&mut self, old: &str, new: &str) -> &mut Self {
        self.modules.insert(old.to_owned(), new.to_owned());
        self
    }

    /// Renames the field or method that `owner` declares. All of these are old names.
    ///
    /// For the subclasses that inherit or override it, each class of the program must be [added](Self::add_class).
    pub fn rename_member(&mut self, owner: &str, old: &str, descriptor: &str, new: &str) -> &mut Self {
        self.members.entry_ref(old).or_default().push([slashed(owner), descriptor.to_owned(), new.to_owned()]);
        self
    }

    /// Also changes each string that is the name of a renamed class or package, or the path of a resource in one. That
    /// keeps `Class.forName` and `getResource` working.
    pub fn rename_in_strings(&mut self) -> &mut Self {
        self.changes_strings = true;
        self
    }

    /// Notes what a class extends and declares.
    pub fn add_class(&mut self, class: &ClassFile<'_>) -> Result<&mut Self> {
        let supertypes =
            class.interfaces().chain(class.super_class()).map(|index| Ok(class.pool().class_name(index)?.to_string()));
        let methods =
            class.methods().filter(|method| method.flags().intersects(MethodFlags::STATIC | MethodFlags::PRIVATE));
        let members =
            class.fields().map(|it| (it.name(), it.descriptor())).chain(methods.map(|it| (it.name(), it.descriptor())));
        let hiding = members.map(|(name, descriptor)| Ok([name?.to_string(), descriptor?.to_string()]));
        let outline =
            Outline { supertypes: supertypes.collect::<Result<_>>()?, hiding: hiding.collect::<Result<_>>()? };
        self.outlines.insert(class.name()?.to_string(), outline);
        Ok(self)
    }

    fn member(&self, owner: &str, name: &str, descriptor: &str) -> Option<String> {
        let rules = self.members.get(name)?;
        let key = [name.to_owned(), descriptor.to_owned()];
        let (mut pending, mut seen) = (vec![owner], HashSet::new());
        while let Some(class) = pending.pop() {
            // An annotation's element comes without its result.
            if let Some([.., new]) =
                rules.iter().find(|[declarer, whole, _]| declarer == class && whole.starts_with(descriptor))
            {
                return Some(new.clone());
            }
            if let Some(outline) = self.outlines.get(class).filter(|it| seen.insert(class) && !it.hiding.contains(&key))
            {
                pending.extend(outline.supertypes.iter().map(String::as_str));
            }
        }
        None
    }
}

impl Remapper for Renames {
    fn class(&self, name: &str) -> Option<String> {
        by_prefix(&self.classes, name, '$').or_else(|| {
            let (package, simple_name) = name.rsplit_once('/')?;
            let moved = format!("{}/{simple_name}", self.package(package)?);
            Some(moved.trim_start_matches('/').to_owned())
        })
    }

    fn package(&self, name: &str) -> Option<String> {
        by_prefix(&self.packages, name, '/')
    }

    fn module(&self, name: &str) -> Option<String> {
        self.modules.get(name).cloned()
    }

    fn field(&self, owner: &str, name: &str, descriptor: &str) -> Option<String> {
        self.member(owner, name, descriptor)
    }

    fn method(&self, owner: &str, name: &str, descriptor: &str) -> Option<String> {
        self.member(owner, name, descriptor)
    }

    fn string(&self, text: &str) -> Option<String> {
        if !self.changes_strings || text.contains(char::is_whitespace) {
            return None;
        }
        let path = text.trim_start_matches('/');
        let rename = |name: &str| by_prefix(&self.classes, name, '$').or_else(|| self.package(name));
        if text.contains('/') {
            return Some([&text[..text.len() - path.len()], &rename(path)?].concat());
        }
        // A lone word is too likely to be something else.
        rename(&text.replace('.', "/")).filter(|_| text.contains('.')).map(|name| name.replace('/', "."))
    }
}
