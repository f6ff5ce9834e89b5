//! Where boot classes come from besides the JDK's image: `--patch-module` and `-Xbootclasspath/a`.
//!
//! The JDK's Java code reads the same paths for resources, and for the modules of the other loaders.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use classfile::JavaStr;
use parking_lot::{Mutex, RwLock};
use runtime::BootClass;
use rustc_hash::FxHashMap;
use zip::ZipArchive;

use super::{Image, Launch};

/// A larger file is cut short here, and so refused as malformed.
const LARGEST_CLASS: u64 = 64 << 20;

pub(crate) struct BootPath {
    patches: Vec<(String, Vec<Entry>)>,
    /// An agent may add to them.
    appended: RwLock<Vec<Entry>>,
    /// The entry that gave each package of the appended path its first class.
    locations: Mutex<FxHashMap<Vec<u8>, String>>,
}

/// A folder or a jar. As on a class path, one that cannot be read holds no classes.
struct Entry {
    path: PathBuf,
    jar: Option<Mutex<ZipArchive<BufReader<File>>>>,
}

impl BootPath {
    pub(crate) fn open(launch: &Launch) -> BootPath {
        let entries = |path: &OsStr| std::env::split_paths(path).map(Entry::open).collect::<Vec<_>>();
        BootPath {
            patches: launch.patches.iter().map(|(module, path)| (module.clone(), entries(path))).collect(),
            appended: RwLock::new(launch.boot_class_path.iter().flat_map(|path| entries(path)).collect()),
            locations: Mutex::default(),
        }
    }

    pub(super) fn append(&self, path: &Path) {
        self.appended.write().push(Entry::open(path.to_owned()));
    }

    /// Searches the module's patch, and then the image.
    pub(crate) fn read_from_module(&self, image: &Image, name: &[u8], module: &str) -> Option<BootClass> {
        let patch = self.patches.iter().find(|(patched, _)| patched == module);
        if let Some(class) = patch.and_then(|(_, entries)| search(entries, name)) {
            return Some(class);
        }
        Some(BootClass { bytes: image.read(module, &[name, b".class"].concat())?, location: None })
    }

    /// For a class that is in no module.
    pub(crate) fn read_appended(&self, name: &[u8]) -> Option<BootClass> {
        let class = search(&self.appended.read(), name)?;
        let package = &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
        self.locations.lock().entry(package.to_vec()).or_insert(class.location.clone()?);
        Some(class)
    }

    /// The folder or jar of a package on the appended path, once a class has been read from it.
    pub(crate) fn location_of(&self, package: &[u8]) -> Option<String> {
        self.locations.lock().get(package).cloned()
    }
}

fn search(entries: &[Entry], class: &[u8]) -> Option<BootClass> {
    entries.iter().find_map(|entry| entry.read(&format!("{}.class", JavaStr::new(class).to_str())))
}

pub fn is_jar(path: &Path) -> bool {
    Entry::open(path.to_owned()).jar.is_some()
}

impl Entry {
    fn open(path: PathBuf) -> Entry {
        let file = if path.is_file() { File::open(&path).ok() } else { None };
        Entry { jar: file.and_then(|file| ZipArchive::new(BufReader::new(file)).ok()).map(Mutex::new), path }
    }

    fn read(&self, file: &str) -> Option<BootClass> {
        let mut bytes = Vec::new();
        let mut read_all = |reader: &mut dyn Read| reader.take(LARGEST_CLASS).read_to_end(&mut bytes).ok();
        match &self.jar {
            Some(jar) => read_all(&mut jar.lock().by_name(file).ok()?),
            None => read_all(&mut File::open(self.path.join(file.trim_start_matches('/'))).ok()?),
        }?;
        Some(BootClass { bytes, location: Some(self.path.to_string_lossy().into()) })
    }
}
