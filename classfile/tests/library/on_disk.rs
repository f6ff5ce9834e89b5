//! Finding classes in jars, folders and JDKs.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use classfile::library::Library;
use classfile::verify::{Hierarchy, LoadError, verify};
use classfile::{ClassFile, JavaStr};

use crate::{compile, jdk};

#[test]
fn a_program_verifies_from_a_jar_a_folder_and_the_jdk() {
    let (classes, folder) = (compile("old/Shop.java"), tempfile::tempdir().unwrap());
    let mut jar = zip::ZipWriter::new(File::create(folder.path().join("a.jar")).unwrap());
    fs::create_dir(folder.path().join("old")).unwrap();
    for (position, (name, bytes)) in classes.iter().enumerate() {
        if position % 2 == 0 {
            jar.start_file(format!("{name}.class"), zip::write::SimpleFileOptions::default()).unwrap();
            jar.write_all(bytes).unwrap();
        } else {
            fs::write(folder.path().join(format!("{name}.class")), bytes).unwrap();
        }
    }
    jar.finish().unwrap();
    let mut library = Library::default();
    library.add_jdk(jdk::home()).unwrap().add(folder.path().join("a.jar")).unwrap().add(&folder).unwrap();
    for (name, bytes) in classes.iter().chain(jdk::CLASSES.iter().filter(|(name, _)| name.starts_with("java/util/"))) {
        assert_eq!(library.read(name).unwrap().as_ref(), Some(bytes), "{name}");
    }
    for bytes in classes.values() {
        verify(&ClassFile::parse(bytes).unwrap(), &mut library).unwrap();
    }
    assert_eq!(library.load(JavaStr::new(b"old/Absent")), Err(LoadError::NotFound("old/Absent".into())));
    assert_eq!(library.read("old/../old/Shop$Cup").unwrap(), None);

    let refusal = library.add(folder.path().join(format!("{}.class", classes.keys().nth(1).unwrap()))).unwrap_err();
    assert!(refusal.to_string().contains(".class: "), "{refusal}");
    fs::create_dir(folder.path().join("lib")).unwrap();
    fs::write(folder.path().join("lib/modules"), [7; 100]).unwrap();
    assert!(library.add_jdk(&folder).unwrap_err().to_string().contains("not a JDK's module image"));
}

#[test]
fn a_compressed_image_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("jdk");
    let mut jlink = Command::new(jdk::home().join("bin/jlink"));
    assert!(
        jlink
            .args(["--add-modules=java.base", "--compress=2", "--output"])
            .arg(&home)
            .output()
            .unwrap()
            .status
            .success()
    );
    let object = Library::default().add_jdk(home).unwrap().read("java/lang/Object").unwrap();
    assert_eq!(object.as_ref(), jdk::CLASSES.get("java/lang/Object"));
}
