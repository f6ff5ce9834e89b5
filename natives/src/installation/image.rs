//! The JDK's `lib/modules`, read through its own libjimage, which always matches the file's format.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use super::{Jdk, JdkError, Library};

type File = NonNull<c_void>;
type Open = unsafe extern "C" fn(path: *const c_char, error: &mut i32) -> Option<File>;
type PackageToModule = unsafe extern "C" fn(File, package: *const c_char) -> *const c_char;
type FindResource = unsafe extern "C" fn(File, *const c_char, *const c_char, *const c_char, size: &mut i64) -> i64;
type GetResource = unsafe extern "C" fn(File, location: i64, buffer: *mut u8, size: i64) -> i64;

/// libjimage builds `/module/name` in a buffer of 4096 bytes.
const LONGEST_PATH: usize = 4000;

/// The classes and resources of the JDK's modules. It stays open for the rest of the run.
pub struct Image {
    file: File,
    package_to_module: PackageToModule,
    find_resource: FindResource,
    get_resource: GetResource,
}

// SAFETY: libjimage only reads its mapping of an open image.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Image {
    pub fn open(jdk: &Jdk) -> Result<Image, JdkError> {
        // Java code asks libjimage for the mapping by this very name.
        Image::open_in(&jdk.java_home().join("lib"))
    }

    /// The image in a JDK's `lib` folder.
    pub(crate) fn open_in(lib: &Path) -> Result<Image, JdkError> {
        let library_path = lib.join("libjimage.so");
        let modules = lib.join("modules");
        let damaged = |reason| JdkError::Damaged { file: library_path.clone(), reason };
        let library = Library::open(&library_path).map_err(damaged)?;
        let path = CString::new(modules.as_os_str().as_bytes()).expect("the path of a file has no NUL");
        // SAFETY: the types are those of the JDK's `jimage.hpp`, and the path is terminated.
        unsafe {
            let file = library.function::<Open>(c"JIMAGE_Open").map_err(damaged)?(path.as_ptr(), &mut 0);
            Ok(Image {
                file: file.ok_or(JdkError::Damaged { file: modules, reason: "it is not a module image".into() })?,
                package_to_module: library.function(c"JIMAGE_PackageToModule").map_err(damaged)?,
                find_resource: library.function(c"JIMAGE_FindResource").map_err(damaged)?,
                get_resource: library.function(c"JIMAGE_GetResource").map_err(damaged)?,
            })
        }
    }

    /// The contents of a file of `module`, such as `java/lang/Object.class` of `java.base`.
    pub fn read(&self, module: &str, name: &[u8]) -> Option<Vec<u8>> {
        if module.len() + name.len() > LONGEST_PATH {
            return None;
        }
        let module = CString::new(module).ok()?;
        let name = CString::new(name).ok()?;
        let mut size = 0;
        // SAFETY: the strings are terminated.
        let location =
            unsafe { (self.find_resource)(self.file, module.as_ptr(), c"9.0".as_ptr(), name.as_ptr(), &mut size) };
        if location == 0 {
            return None;
        }
        let mut contents = vec![0; size as usize];
        // SAFETY: the location is this image's, and the buffer has the resource's size.
        unsafe { (self.get_resource)(self.file, location, contents.as_mut_ptr(), size) };
        Some(contents)
    }

    /// The module that holds a package, such as `java/lang`.
    pub fn module_of(&self, package: &[u8]) -> Option<&str> {
        if package.len() > LONGEST_PATH {
            return None;
        }
        let package = CString::new(package).ok()?;
        // SAFETY: the name is terminated; the result is null, or a string in the image, which is never closed.
        unsafe {
            (self.package_to_module)(self.file, package.as_ptr())
                .as_ref()
                .and_then(|name| CStr::from_ptr(name).to_str().ok())
        }
    }

    /// The class file of a class, such as `java/lang/Object`, from whichever module holds it.
    pub(crate) fn read_class(&self, name: &[u8]) -> Option<Vec<u8>> {
        let package = &name[..name.iter().rposition(|&byte| byte == b'/')?];
        self.read(self.module_of(package)?, &[name, b".class"].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_found_in_their_modules() {
        let image = Image::open(&Jdk::find().unwrap()).unwrap();
        assert_eq!(image.module_of(b"java/sql"), Some("java.sql"));
        assert_eq!(image.read_class(b"java/sql/Date").unwrap()[..4], [0xca, 0xfe, 0xba, 0xbe]);
        assert_eq!(image.read("java.base", b"java/sql/Date.class"), None);
        for absent in [&b"java/lang/Absent"[..], b"no/such/Package", b"Unnamed", b"java/lang/\0", &[b'/'; 70_000]] {
            assert_eq!(image.read_class(absent), None);
        }
    }
}
