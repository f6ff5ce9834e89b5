//! `--javap`: its options, what an operand names, and the lines about the file above a verbose listing.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use classfile::javap::{self, Access, Options};
use sha2::{Digest, Sha256};

use super::class_path::{self, ClassPath, JdkClasses};
use super::jar::{self, Jar};
use super::source::Source;
use super::{Arguments, Console, Stop};

pub const USAGE: &str = "\
Usage: cortado --javap [OPTIONS] FILE|JAR|CLASS...

Lists classes as JDK 17's javap does.

  -c                  show the instructions
  -l                  show the tables of line numbers and local variables
  -s                  show descriptors
  -v, -verbose        show the constant pool, flags and every attribute
  -constants          show the values of constant fields
  -sysinfo            show the file's path, date, size and checksum
  -public, -protected, -package, -p, -private
                      show members down to this access (default: -package)
  -cp, -classpath, --class-path PATH
                      find classes by name here, after the JDK's own (default: $CLASSPATH, or .)
  -m, --module NAME   find classes by name in this module of the JDK instead
";

pub fn run(arguments: &mut Arguments<'_>, console: &mut Console) -> Result<(), Stop> {
    let mut options = Options::default();
    let mut access = None;
    let mut path = None;
    let mut module = None;
    let operands = arguments.parse(|option, arguments| {
        let mut restrict = |level| match access.replace(level) {
            Some(other) if other != level => Err(Stop::Usage(format!("{option} contradicts an earlier option"))),
            _ => Ok(()),
        };
        match option {
            "-c" => options.code = true,
            "-l" => options.lines = true,
            "-s" => options.descriptors = true,
            "-v" | "-verbose" => options.verbose = true,
            "-constants" => options.constants = true,
            "-sysinfo" => options.file_header = true,
            "-public" => restrict(Access::Public)?,
            "-protected" => restrict(Access::Protected)?,
            "-package" => restrict(Access::Package)?,
            "-p" | "-private" => restrict(Access::Private)?,
            _ if let Some(value) = arguments.value(option, class_path::OPTIONS)? => path = Some(value),
            _ if let Some(value) = arguments.value(option, &["-m", "--module"])? => module = Some(value),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    options.access = access.unwrap_or_default();
    options.escape_controls = io::stdout().is_terminal();

    let mut finder = Finder::new(path, module, console);
    for operand in operands {
        let file = Path::new(operand);
        if !(Jar::is_name_of_one(file) && file.is_file()) {
            list(finder.find(operand), options, console)?;
        } else if let Some(classes) = console.check(Jar::open(file).and_then(Jar::classes)) {
            if classes.len() == 0 {
                console.report(format_args!("warning: {} holds no class files", file.display()));
            }
            for source in classes {
                list(source, options, console)?;
            }
        }
    }
    Ok(())
}

pub(super) struct Finder {
    jdk: JdkClasses,
    module: Option<String>,
    path: ClassPath,
}

impl Finder {
    pub(super) fn new(path: Option<OsString>, module: Option<OsString>, console: &mut Console) -> Finder {
        Finder {
            jdk: JdkClasses::new(),
            module: module.map(|name| name.to_string_lossy().into_owned()),
            path: ClassPath::open(ClassPath::parts(path), console),
        }
    }

    /// The one class that an operand names: by a URL, by a path, or by its name.
    pub(super) fn find(&mut self, operand: &OsStr) -> Result<Source, String> {
        let text = operand.to_string_lossy();
        let file = Path::new(operand);
        let not_found = |excuse| format!("class not found: {text}{excuse}");
        if let Some((jar, entry)) = text.strip_prefix("jar:").and_then(|url| url.split_once("!/")) {
            let source = Jar::open(&jar::path_of_url(jar))?.find(entry).ok_or_else(|| not_found(String::new()))??;
            return Ok(Source { address: text.into_owned(), ..source });
        }
        if text.starts_with("file:") {
            return Source::file(&jar::path_of_url(&text));
        }
        let found = match text.strip_prefix("jrt:/").and_then(|url| url.strip_suffix(".class")?.split_once('/')) {
            Some((module, name)) => self.jdk.find(Some(module), name).map(Ok),
            None if text.ends_with(".class") || file.is_absolute() => return Source::file(file),
            None => self.by_name(text.replace('.', "/")),
        };
        match found {
            Some(source) => source,
            None if file.is_file() => Source::file(file),
            None if Jar::is_name_of_one(file) => Err(format!("{text}: no such jar")),
            None => Err(not_found(self.module.as_ref().map_or(self.jdk.excuse(), |name| format!(" in module {name}")))),
        }
    }

    /// Looks for `a/b/C`, and then for the nested classes `a/b$C` and `a$b$C`.
    fn by_name(&mut self, mut name: String) -> Option<Result<Source, String>> {
        while !name.starts_with('/') {
            if let Some(found) = self.jdk.find(self.module.as_deref(), &name) {
                return Some(Ok(found));
            }
            if self.module.is_none()
                && let Some(found) = self.path.find(&name)
            {
                return Some(found);
            }
            let slash = name.rfind('/')?;
            name.replace_range(slash..=slash, "$");
        }
        None
    }
}

fn list(source: Result<Source, String>, options: Options, console: &mut Console) -> io::Result<()> {
    let Some(source) = console.check(source) else { return Ok(()) };
    let Some(class) = console.check(source.parse()) else { return Ok(()) };
    if options.verbose || options.file_header {
        file_header(&source, options, &mut console.out)?;
    }
    if let Some(fault) = javap::write(&class, options, &mut console.out)? {
        console.fail(source.damaged(&fault));
    }
    Ok(())
}

fn file_header(source: &Source, options: Options, out: &mut impl Write) -> io::Result<()> {
    match options.escape_controls {
        true => writeln!(out, "Classfile {}", super::escape_controls(&source.address)),
        false => writeln!(out, "Classfile {}", source.address),
    }?;
    match source.modified {
        Some(date) => writeln!(out, "  Last modified {}; size {} bytes", date.format("%b %-d, %Y"), source.bytes.len()),
        None => writeln!(out, "  Size {} bytes", source.bytes.len()),
    }?;
    let checksum: String = Sha256::digest(&source.bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    writeln!(out, "  SHA-256 checksum {checksum}")
}
