//! Classes on disk: in jars, in folders and in a JDK. It needs the feature `library`.
//!
//! ```no_run
//! use classfile::library::Library;
//! use classfile::{ClassFile, verify::verify};
//!
//! let mut library = Library::default();
//! library.add_jdk("/usr/lib/jvm/default-java")?.add("app.jar")?.add("target/classes")?;
//! let bytes = library.read("com/example/Main")?.ok_or("no such class")?;
//! verify(&ClassFile::parse(&bytes)?, &mut library)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod image;

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use zip::ZipArchive;
use zip::result::ZipError;

use crate::verify::{Hierarchy, LoadError, LoadedClass, Outlines};
use crate::{JavaStr, JavaString, NameAndType};
use image::Image;

/// A compressed file may claim any size.
const MAX_CLASS_BYTES: u64 = 256 << 20;

/// A [`Hierarchy`] over places that are searched in the order in which they were added.
///
/// It follows neither a jar's `Class-Path` nor its versions for later releases.
#[derive(Default)]
pub struct Library {
    places: Vec<(PathBuf, Place)>,
    outlines: Outlines,
}

enum Place {
    Folder,
    Jar(ZipArchive<BufReader<File>>),
    Image(Image),
}

fn in_file(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn read_limited(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match file.take(MAX_CLASS_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=MAX_CLASS_BYTES => Ok(bytes),
        _ => Err(io::Error::other(format!("a class file is over {} MiB", MAX_CLASS_BYTES >> 20))),
    }
}

impl Library {
    /// Adds a jar, or a folder of classes.
    pub fn add(&mut self, path: impl AsRef<Path>) -> io::Result<&mut Self> {
        self.open(path.as_ref(), |path| {
            if fs::metadata(path)?.is_dir() {
                return Ok(Place::Folder);
            }
            Ok(Place::Jar(ZipArchive::new(BufReader::new(File::open(path)?))?))
        })
    }

    /// Adds the classes of the JDK in the folder `home`, which are in its `lib/modules`.
    pub fn add_jdk(&mut self, home: impl AsRef<Path>) -> io::Result<&mut Self> {
        self.open(&home.as_ref().join("lib/modules"), |path| Image::open(path).map(Place::Image))
    }

    fn open(&mut self, path: &Path, open: impl FnOnce(&Path) -> io::Result<Place>) -> io::Result<&mut Self> {
        self.places.push((path.to_owned(), open(path).map_err(|error| in_file(path, error))?));
        Ok(self)
    }

    /// The class file of a class such as `java/lang/String`.
    pub fn read(&mut self, name: &str) -> io::Result<Option<Vec<u8>>> {
        read(&mut self.places, name)
    }
}

fn read(places: &mut [(PathBuf, Place)], name: &str) -> io::Result<Option<Vec<u8>>> {
    // No name may lead out of a folder.
    if name.contains(['.', '\\', ':', '\0']) || name.starts_with('/') {
        return Ok(None);
    }
    let file = format!("{name}.class");
    for (path, place) in places {
        let found = match place {
            Place::Folder => match File::open(path.join(&file)) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                opened => opened.and_then(read_limited),
            },
            Place::Jar(jar) => match jar.by_name(&file) {
                Err(ZipError::FileNotFound) => continue,
                entry => entry.map_err(io::Error::from).and_then(read_limited),
            },
            Place::Image(image) => match image.read(name) {
                None => continue,
                Some(bytes) => bytes,
            },
        };
        return found.map(Some).map_err(|error| in_file(path, error));
    }
    Ok(None)
}

impl Hierarchy for Library {
    type Class = LoadedClass;
    type Error = LoadError;

    fn load(&mut self, name: JavaStr<'_>) -> Result<LoadedClass, LoadError> {
        let mut find = |name: &str| {
            read(&mut self.places, name).map_err(|error| LoadError::Unreadable(name.into(), error.to_string()))
        };
        self.outlines.load(name, &mut find)
    }

    fn name(&self, class: &LoadedClass) -> JavaString {
        self.outlines.name(class)
    }

    fn superclass(&self, class: &LoadedClass) -> Option<LoadedClass> {
        self.outlines.superclass(class)
    }

    fn is_interface(&self, class: &LoadedClass) -> bool {
        self.outlines.is_interface(class)
    }

    fn is_protected(&self, class: &LoadedClass, member: NameAndType<'_>) -> Option<bool> {
        self.outlines.is_protected(class, member)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.places.iter().map(|(path, _)| path)).finish()
    }
}
