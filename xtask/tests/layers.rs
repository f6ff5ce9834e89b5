//! The layers of `jit` and `natives`: no circle of imports among a crate's folders and top-level files.
//!
//! Sources are read as tokens, so a path counts wherever it is written, in a `use`, an expression or a macro, and
//! nothing in a comment or a string does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Stands for what `lib.rs` itself defines. It declares all the modules, so to reach up to it closes a circle.
const ROOT: &str = "lib";

#[test]
fn no_imports_run_in_a_circle() {
    for name in ["jit", "natives"] {
        let imports = Imports::of(&read_crate(name));
        if let Some(circle) = imports.find_circle() {
            panic!("the modules of `{name}` import one another in a circle: {}", circle.join(" -> "));
        }
    }
}

#[test]
fn no_stage_of_the_compiler_uses_another() {
    let stages = ["parse", "passes", "lower", "registers", "assemble", "code"];
    let Imports(imports) = Imports::of(&read_crate("jit"));
    for stage in stages {
        assert!(
            ["graph", "lir", "machine"].iter().any(|&data| imports[stage].contains(data)),
            "`{stage}` was not read"
        );
        for other in stages {
            assert!(!imports[stage].contains(other), "`{stage}` uses `{other}`, and not just the data that it gives");
        }
    }
}

#[test]
fn each_way_to_write_an_import_closes_a_circle() {
    for (path, text) in [
        ("low/mod.rs", "use crate::high::Thing;"),
        ("low/mod.rs", "use crate::{other, high::{self, Thing}};"),
        ("low/mod.rs", "use {crate::high as alias};"),
        ("low/mod.rs", "fn f() { crate::high::go(); }"),
        ("low/mod.rs", "use super::high;"),
        ("low/inner.rs", "use super::super::high;"),
        ("low/inner.rs", "use super::{sibling, super::high};"),
        ("low/mod.rs", "mod tests { use super::super::high; }"),
        ("low/mod.rs", "macro_rules! go { () => { $crate::high::go() } }"),
        ("low/mod.rs", "fn f() { high_macro!(); }"),
        ("low/mod.rs", "use crate::Exported;"),
        ("low/mod.rs", "use crate::Renamed;"),
    ] {
        assert_eq!(circle_with(path, text).as_deref(), Some("high -> low -> high"), "{path}: {text}");
    }
    for text in ["fn f() { crate::defined_in_lib(); }", "use crate::*;"] {
        assert_eq!(circle_with("low/mod.rs", text).as_deref(), Some("high -> low -> lib -> high"), "{text}");
    }
}

#[test]
fn what_only_looks_like_an_import_closes_none() {
    for (path, text) in [
        ("low/mod.rs", "//! See [`crate::high`].\n// use crate::high;\nconst S: &str = \"crate::high\";"),
        ("low/mod.rs", "pub(crate) fn f() {} pub(super) use crate::{low::inner, other::{high}};"),
        ("low/mod.rs", "mod tests { use super::high; }"),
        ("low/inner.rs", "use super::high;"),
        ("low/mod.rs", "fn f(high_macro: u8) -> bool { high_macro != 0 }"),
    ] {
        assert_eq!(circle_with(path, text), None, "{path}: {text}");
    }
}

/// The circle, if any, once a file is added to a crate in which `high` uses `low`.
fn circle_with(path: &str, text: &str) -> Option<String> {
    let sources = [
        Source::new("lib.rs", "mod high; mod low; mod other; pub use high::{Exported, inner::Thing as Renamed};"),
        Source::new("high.rs", "use crate::low; macro_rules! high_macro { () => {} }"),
        Source::new("other.rs", ""),
        Source::new(path, text),
    ];
    Some(Imports::of(&sources).find_circle()?.join(" -> "))
}

struct Source {
    /// The folder or top-level file that it is part of.
    module: String,
    /// How many `super`s lead from it to the crate's root.
    depth: usize,
    tokens: Vec<TokenTree>,
}

impl Source {
    /// `path` starts from the crate's `src`.
    fn new(path: &str, text: &str) -> Source {
        let segments: Vec<&str> = path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
        let depth = if segments == [ROOT] { 0 } else { segments.len() };
        Source { module: segments[0].to_owned(), depth, tokens: trees(text.parse().expect(path)) }
    }
}

fn read_crate(name: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
    let mut sources = Vec::new();
    let mut pending = vec![root.clone()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let relative = path.strip_prefix(&root).unwrap().to_str().unwrap();
            sources.push(Source::new(relative, &fs::read_to_string(&path).unwrap()));
        }
    }
    sources
}

/// For each top-level module, the others that it uses.
struct Imports(BTreeMap<String, BTreeSet<String>>);

impl Imports {
    fn of(sources: &[Source]) -> Imports {
        let mut modules = BTreeMap::<&str, Mentions>::new();
        for source in sources {
            modules.entry(&source.module).or_default().scan(&source.tokens, source.depth);
        }
        let lib = sources.iter().find(|source| source.module == ROOT).expect("the crate is a library");
        let reexports = reexports(&lib.tokens);
        let home_of_macro = |name: &String| {
            let (&home, _) = modules.iter().find(|(_, mentions)| mentions.defined_macros.contains(name))?;
            Some(home)
        };
        let mut imports = BTreeMap::new();
        for (&module, mentions) in &modules {
            let mut used = BTreeSet::new();
            for name in &mentions.names_at_root {
                if modules.contains_key(name.as_str()) {
                    used.insert(name.as_str());
                } else if let Some(home) = reexports.get(name) {
                    used.insert(home);
                } else {
                    used.insert(home_of_macro(name).unwrap_or(ROOT));
                }
            }
            // `#[macro_use]` lets a macro be used with no path.
            used.extend(mentions.used_macros.difference(&mentions.defined_macros).filter_map(home_of_macro));
            if module == ROOT {
                used.extend(modules.keys());
            }
            // `lib.rs` may also re-export from another crate.
            used.retain(|&other| other != module && modules.contains_key(other));
            imports.insert(module.to_owned(), used.into_iter().map(str::to_owned).collect());
        }
        Imports(imports)
    }

    /// Its first module is also its last.
    fn find_circle(&self) -> Option<Vec<&str>> {
        let mut cleared = BTreeSet::new();
        self.0.keys().find_map(|module| self.search(module, &mut Vec::new(), &mut cleared))
    }

    /// Goes depth first from `module`, which `path` has led to. No circle can be reached from those that are `cleared`.
    fn search<'a>(
        &'a self,
        module: &'a str,
        path: &mut Vec<&'a str>,
        cleared: &mut BTreeSet<&'a str>,
    ) -> Option<Vec<&'a str>> {
        if let Some(start) = path.iter().position(|&earlier| earlier == module) {
            return Some([&path[start..], &[module]].concat());
        }
        if cleared.contains(module) {
            return None;
        }
        path.push(module);
        for used in &self.0[module] {
            if let Some(circle) = self.search(used, path, cleared) {
                return Some(circle);
            }
        }
        path.pop();
        cleared.insert(module);
        None
    }
}

/// What the files of one top-level module name.
#[derive(Default)]
struct Mentions {
    /// The `x` of each path that comes to `crate::x`.
    names_at_root: BTreeSet<String>,
    defined_macros: BTreeSet<String>,
    used_macros: BTreeSet<String>,
}

impl Mentions {
    /// `tokens` are in a module that is `depth` below the root.
    fn scan(&mut self, tokens: &[TokenTree], depth: usize) {
        use TokenTree::{Group, Ident, Punct};
        for (index, token) in tokens.iter().enumerate() {
            let before = &tokens[..index];
            match &tokens[index..] {
                [Group(group), ..] => {
                    let is_module = matches!(before, [.., Ident(keyword), Ident(_)] if keyword == "mod");
                    self.scan(&trees(group.stream()), depth + usize::from(is_module));
                }
                [_, _, Ident(name), ..] if is(token, "macro_rules") => {
                    self.defined_macros.insert(name.to_string());
                }
                [Ident(name), Punct(mark), Group(_), ..] if mark.as_char() == '!' => {
                    self.used_macros.insert(name.to_string());
                }
                path if is(token, "crate") || is(token, "super") => self.follow(path, depth),
                _ => {}
            }
        }
    }

    /// Follows the path that `tokens` begin with, from a module that is `depth` below the root.
    fn follow(&mut self, tokens: &[TokenTree], depth: usize) {
        match tokens {
            [first, colon, _, rest @ ..] if is(first, "crate") && is(colon, ":") => self.follow(rest, 0),
            [first, colon, _, rest @ ..] if is(first, "super") && is(colon, ":") => {
                self.follow(rest, depth.saturating_sub(1));
            }
            [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
                for branch in trees(group.stream()).split(|token| is(token, ",")) {
                    self.follow(branch, depth);
                }
            }
            [name, ..] if depth == 0 && !is(name, "crate") => {
                self.names_at_root.insert(name.to_string());
            }
            _ => {}
        }
    }
}

/// For each name that a `use` in `lib.rs` brings in, the module that it comes from.
fn reexports(lib: &[TokenTree]) -> BTreeMap<String, String> {
    let mut homes = BTreeMap::new();
    for item in lib.split(|token| is(token, ";")) {
        let Some(start) = item.iter().position(|token| is(token, "use")) else { continue };
        let mut names = identifiers(&item[start + 1..]).into_iter().filter(|name| name != "crate" && name != "self");
        let Some(home) = names.next() else { continue };
        for name in names {
            homes.insert(name, home.clone());
        }
    }
    homes
}

fn identifiers(tokens: &[TokenTree]) -> Vec<String> {
    let mut found = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Ident(name) => found.push(name.to_string()),
            TokenTree::Group(group) => found.extend(identifiers(&trees(group.stream()))),
            _ => {}
        }
    }
    found
}

fn trees(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

/// Whether the token is this word or mark.
fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}
