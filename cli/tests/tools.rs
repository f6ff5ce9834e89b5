//! `--javap`, `--verify` and `--hexdump` as a user runs them, with the installed JDK's `javap` as the reference.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use classfile::build::ClassBuilder;
use classfile::bytecode::Instruction;
use classfile::{Constant, Kind, MethodFlags, Version};
use tempfile::{TempDir, tempdir};
use zip::write::SimpleFileOptions;

const JAVA_17: Version = Version { major: 61, minor: 0 };

fn jdk_tool(name: &str, folder: &Path, arguments: &[&str]) -> String {
    let tool = natives::Jdk::find().unwrap().home().join("bin").join(name);
    let flags = ["-J-Dfile.encoding=UTF-8", "-J-Duser.language=en", "-J-Duser.country=US", "-J-XX:TieredStopAtLevel=1"];
    let output = Command::new(tool).args(flags).args(arguments).current_dir(folder).env("LC_ALL", "C.UTF-8").output();
    succeeded(output.unwrap())
}

fn cortado(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_cortado")).args(arguments).current_dir(folder).output().unwrap()
}

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Checks for one line on standard error that names `cause`, and gives standard output.
#[track_caller]
fn fails(folder: &Path, arguments: &[&str], status: i32, cause: &str) -> String {
    let output = cortado(folder, arguments);
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains(cause) && error.lines().count() == 1, "{arguments:?}: {error}");
    assert_eq!(output.status.code(), Some(status), "{arguments:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str) {
    for (number, (our_line, their_line)) in ours.lines().zip(theirs.lines()).enumerate() {
        assert_eq!(our_line, their_line, "line {}", number + 1);
    }
    assert_eq!(ours.len(), theirs.len());
}

#[track_caller]
fn assert_lists_as_javap(folder: &Path, arguments: &[&str]) {
    let ours = succeeded(cortado(folder, &[&["--javap"], arguments].concat()));
    assert_same_lines(&ours, &jdk_tool("javap", folder, arguments));
}

/// The folder into which `tools/*.java` are compiled, and the class files there.
static SAMPLE: LazyLock<(PathBuf, Vec<String>)> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools-sample");
    let _ = fs::remove_dir_all(&folder);
    let options = ["-g", "-parameters", "-nowarn", "-encoding", "UTF-8", "--module-version", "1.2", "-d"];
    let rest = [folder.to_str().unwrap(), "Showcase.java", "module-info.java"];
    jdk_tool("javac", &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools"), &[&options[..], &rest].concat());
    let names = fs::read_dir(folder.join("sample")).unwrap().map(|file| file.unwrap().file_name());
    let files = names.map(|name| format!("sample/{}", name.display())).chain(["module-info.class".into()]).collect();
    (folder, files)
});

fn write_jar(path: &Path, entries: &[(&str, &[u8])]) {
    let mut jar = zip::ZipWriter::new(File::create(path).unwrap());
    for (name, bytes) in entries {
        jar.start_file(*name, SimpleFileOptions::default().compression_level(Some(3))).unwrap();
        jar.write_all(bytes).unwrap();
    }
    jar.finish().unwrap();
}

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn subclass(name: &str, superclass: &str) -> Vec<u8> {
    let mut class = ClassBuilder::new(JAVA_17, name);
    class.set_superclass(superclass);
    class.finish().unwrap()
}

#[test]
fn javap_matches_with_each_option() {
    let (folder, files) = &*SAMPLE;
    for options in ["-v -p", "-v", "-package", "-c -public", "-l -protected -sysinfo", "-c -l -s -private -constants"] {
        let arguments: Vec<_> = options.split(' ').chain(files.iter().map(String::as_str)).collect();
        assert_lists_as_javap(folder, &arguments);
    }
}

#[test]
fn javap_matches_on_classes_of_the_jdk() {
    let classes = ["java.lang.String", "java/lang/Math", "java.util.Map.Entry", "java.util.stream.Collectors"];
    assert_lists_as_javap(Path::new("."), &[&["-v", "-p"], &classes[..]].concat());
    assert_lists_as_javap(Path::new("."), &["-v", "--module", "java.base", "module-info"]);
}

#[test]
fn javap_spells_numbers_as_the_jdk_does() {
    let mut class = ClassBuilder::new(JAVA_17, "Numbers");
    let mut bits = 1u64;
    for step in 0..3000 {
        bits = bits.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let short: f64 = format!("{}e{}", bits >> 54, step % 60 - 25).parse().unwrap();
        for value in [f64::from_bits(bits), short, 2f64.powi(step % 2040 - 1020), (bits >> (step % 64)) as f64] {
            class.pool().add(Constant::Double(value));
            class.pool().add(Constant::Float(value as f32));
        }
        class.pool().add(Constant::Float(f32::from_bits((bits >> 32) as u32)));
    }
    let folder = folder_with(&[("Numbers.class", &class.finish().unwrap())]);
    assert_lists_as_javap(folder.path(), &["-v", "Numbers"]);
}

#[test]
fn javap_matches_on_what_javac_does_not_write() {
    let mut class = ClassBuilder::new(Version { major: 49, minor: 0 }, "old/Odd");
    class.set_attribute("Vendor", (0..32).collect()).set_attribute("Synthetic", Vec::new());
    let id = class.pool().utf8("id").to_be_bytes();
    class.set_attribute("SourceID", id.into()).set_attribute("ModuleResolution", vec![0, 9]);
    class.set_attribute("SourceDebugExtension", "\nSMAP\r\n  é\n\n*E\n".into());
    for name in ["a b\t\"", "9", "a\u{1}", "²", "a\u{200d}"] {
        class.pool().name_and_type(name, "I");
    }
    class.add_method(MethodFlags::STATIC | MethodFlags::STRICT, "a-b", "()V").set_code(|code| {
        let subroutine = code.label();
        code.jsr(subroutine).emit(Instruction::Return(None)).bind(subroutine);
        code.emit(Instruction::Store { kind: Kind::Reference, slot: 300 }).emit(Instruction::Ret(300));
        code.set_attribute("CharacterRangeTable", vec![0, 1, 0, 0, 0, 3, 0, 0, 4, 9, 0, 0, 8, 1, 1, 0x21]);
        code.set_attribute("StackMap", vec![0, 1, 0, 4, 0, 2, 0, 6, 0, 0]);
    });
    let folder = folder_with(&[("Odd.class", &class.finish().unwrap())]);
    assert_lists_as_javap(folder.path(), &["-v", "-p", "Odd.class"]);
}

#[test]
fn javap_reads_jars() {
    let folder = folder_with(&[("lib é/readme", b"")]);
    let (first, second) = (subclass("a/B", "a/B$C"), subclass("a/B$C", "java/lang/Object"));
    write_jar(&folder.path().join("lib é/x.jar"), &[("a/B.class", &first), ("a/B$C.class", &second)]);
    for path in ["./lib é/x.jar", "absent:lib é/*"] {
        assert_lists_as_javap(folder.path(), &["-v", "-cp", path, "a.B", "a.B.C"]);
    }
    let whole = succeeded(cortado(folder.path(), &["--javap", "lib é/x.jar"]));
    assert_eq!(whole, "public class a.B extends a.B$C {\n}\npublic class a.B$C {\n}\n");
}

#[test]
fn verify_accepts_what_javac_writes() {
    let (folder, files) = &*SAMPLE;
    assert_eq!(succeeded(cortado(folder, &["--verify", "."])), format!("verified {} classes\n", files.len()));
}

#[test]
fn verify_names_the_method_the_instruction_and_the_types() {
    let mut class = ClassBuilder::new(JAVA_17, "Bad");
    class.add_method(MethodFlags::STATIC, "number", "()Ljava/lang/Integer;").set_code(|code| {
        code.string("one").emit(Instruction::Return(Some(Kind::Reference)));
    });
    let folder = folder_with(&[("Bad.class", &class.finish().unwrap())]);
    for part in ["Bad.number()", "offset 2 (areturn)", "expected java/lang/Integer, found java/lang/String"] {
        fails(folder.path(), &["--verify", "Bad.class"], 1, part);
    }
}

#[test]
fn verify_finds_the_classes_that_are_needed_or_says_which_is_missing() {
    let (child, parent) = (subclass("p/Child", "p/Parent"), subclass("p/Parent", "java/lang/Thread"));
    let folder =
        folder_with(&[("a/p/Child.class", &child), ("b/p/Child.class", &child), ("b/p/Parent.class", &parent)]);
    let folder = folder.path();
    write_jar(&folder.join("lib.jar"), &[("p/Parent.class", &parent)]);
    let manifest = b"Manifest-Version: 1.0\r\nClass-Path: li\r\n b.jar app.jar\r\n\r\n";
    write_jar(&folder.join("app.jar"), &[("META-INF/MANIFEST.MF", manifest), ("p/Child.class", &child)]);

    fails(folder, &["--verify", "a/p/Child.class"], 1, "class not found: p/Parent");
    for arguments in ["-cp b a/p/Child.class", "--class-path=lib.jar a", "b/p/Child.class", "app.jar"] {
        let arguments: Vec<_> = ["--verify"].into_iter().chain(arguments.split(' ')).collect();
        assert_eq!(succeeded(cortado(folder, &arguments)), "verified 1 class\n");
    }
}

#[test]
fn hexdump_shows_every_byte_once() {
    let (folder, files) = &*SAMPLE;
    for file in files {
        let mut bytes = Vec::new();
        for line in succeeded(cortado(folder, &["--hexdump", file])).lines() {
            assert_eq!(usize::from_str_radix(&line[..8], 16), Ok(bytes.len()));
            assert!(!line.contains(char::is_control), "{line:?}");
            let hex = line[10..].split("  ").next().unwrap();
            bytes.extend(hex.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()));
        }
        assert_eq!(bytes, fs::read(folder.join(file)).unwrap());
    }
}

#[test]
fn bad_input_gets_one_line() {
    let good = subclass("Good", "java/lang/Object");
    let future = [&good[..7], &[99], &good[8..]].concat();
    let files: [(_, &[u8]); _] =
        [("Text.class", b"hello"), ("Cut.class", &good[..20]), ("text.jar", b"hello"), ("Future.class", &future)];
    let folder = folder_with(&files);
    let folder = folder.path();
    File::create(folder.join("Huge.class")).unwrap().set_len(65 << 20).unwrap();
    for tool in ["--javap", "--verify", "--hexdump"] {
        fails(folder, &[tool, "Ab\x1bsent\n.class"], 1, "Ab\\u{1b}sent\\n.class: No such file");
        fails(folder, &[tool, "Text.class"], 1, "Text.class: not a class file");
        fails(folder, &[tool, "Cut.class"], 1, "Cut.class: damaged at offset");
        fails(folder, &[tool, "Huge.class"], 1, "larger than the limit of 64 MiB");
        fails(folder, &[tool, "-x", "Cut.class"], 2, "unknown option -x");
        fails(folder, &[tool], 2, "no class is named");
        assert!(succeeded(cortado(folder, &[tool, "--help"])).starts_with(&format!("Usage: cortado {tool}")));
    }
    fails(folder, &["--verify", "text.jar"], 1, "text.jar: not a jar");
    fails(folder, &["--verify", "Future.class"], 1, "version 99.0");
    fails(folder, &["--verify", "-cp"], 2, "-cp needs a value");
    fails(folder, &["--javap", "-p", "-public", "Cut"], 2, "-public contradicts");
    let listing = fails(folder, &["--javap", "no.Such", "Future"], 1, "class not found: no.Such");
    assert_eq!(listing, "public class Good {\n}\n");
}

#[test]
fn a_jar_cannot_inflate_without_bound() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("bomb.jar");
    write_jar(&path, &[("A.class", &vec![0; 1 << 20])]);
    let mut jar = fs::read(&path).unwrap();
    let size_in_directory = jar.windows(4).rposition(|magic| magic == b"PK\x01\x02").unwrap() + 24;
    for (declared, cause) in [(1u32 << 30, "over 100 times its size"), (10, "bomb.jar!/A.class: ")] {
        jar[size_in_directory..][..4].copy_from_slice(&declared.to_le_bytes());
        fs::write(&path, &jar).unwrap();
        fails(folder.path(), &["--javap", "bomb.jar"], 1, cause);
    }
    jar[size_in_directory..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    fs::write(&path, &jar).unwrap();
    fails(folder.path(), &["--javap", "-cp", "bomb.jar", "A"], 1, "larger than the limit");
}

/// Real classes that are cut short or have a byte changed, through the library for speed.
#[test]
fn damaged_classes_are_shown_up_to_their_fault() {
    let (folder, files) = &*SAMPLE;
    let mut options = classfile::javap::Options::default();
    (options.verbose, options.constants, options.escape_controls) = (true, true, true);
    options.access = classfile::javap::Access::Private;
    let mut random = 7u64;
    for file in files {
        let whole = fs::read(folder.join(file)).unwrap();
        for round in 0..300 {
            random = random.wrapping_mul(6364136223846793005).wrapping_add(1);
            let (mut bytes, place) = (whole.clone(), (random >> 40) as usize % whole.len());
            match round % 3 {
                0 => bytes.truncate(place),
                1 => bytes[place] = (random >> 32) as u8,
                _ => bytes[place] ^= 1,
            }
            let mut shown = Vec::new();
            let fault = classfile::hexdump::write(&bytes, &mut shown).unwrap();
            let class = classfile::ClassFile::parse(&bytes);
            assert!(fault.is_some() || class.as_ref().is_ok_and(|class| class.check_format().is_ok()));
            if let Some(fault) = fault {
                let last = str::from_utf8(&shown).unwrap().lines().last().unwrap();
                assert!(last.contains(&format!("^^ fault at offset {} ", fault.offset())), "{last}");
            }
            if let Ok(class) = class {
                classfile::javap::write(&class, options, &mut shown).unwrap();
            }
            assert!(!String::from_utf8(shown).unwrap().contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}

#[test]
fn hexdump_finds_a_class_by_its_name() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    let [by_name, by_file] =
        ["Test", "Test.class"].map(|operand| succeeded(cortado(&examples, &["--hexdump", operand])));
    assert_eq!(by_name, by_file);
}
