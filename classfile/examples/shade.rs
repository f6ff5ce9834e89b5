//! Moves a package of a jar, with its resources and services, and the strings that name them.
//!
//!     cargo run -p classfile --example shade -- in.jar out.jar com.google.common my.guava

mod jar;

use classfile::ClassFile;
use classfile::build::{Remapper, Renames};

const SERVICES: &str = "META-INF/services/";
const VERSIONS: &str = "META-INF/versions/";

fn main() -> jar::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output, old, new] = &arguments[..] else { return Err("usage: shade IN.jar OUT.jar OLD NEW".into()) };
    let mut renames = Renames::default();
    renames.rename_package(old, new).rename_in_strings();
    let renamed = |text: &str| renames.string(text).unwrap_or_else(|| text.to_owned());

    jar::rewrite(input, output, |name, bytes| {
        if let Some(service) = name.strip_prefix(SERVICES) {
            let providers: String = str::from_utf8(&bytes)?.lines().map(|line| renamed(line.trim()) + "\n").collect();
            return Ok((SERVICES.to_owned() + &renamed(service), providers.into_bytes()));
        }
        let path = name.strip_prefix(VERSIONS).and_then(|rest| rest.split_once('/')).map_or(name, |(_, path)| path);
        let moved = [&name[..name.len() - path.len()], renames.package(path).as_deref().unwrap_or(path)].concat();
        if name.ends_with(".class") {
            Ok((moved, renames.remap(&ClassFile::parse(&bytes)?)?))
        } else {
            Ok((moved, bytes))
        }
    })
}
