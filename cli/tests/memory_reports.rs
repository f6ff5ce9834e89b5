//! `--stats` and heap dumps. The dumps are read by the crate `jvm-hprof`, which was written for HotSpot's.

mod support;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use jvm_hprof::heap_dump::{FieldValue, SubRecord};
use jvm_hprof::{Id, IdSize, parse_hprof};
use support::{Outcome, command, compile_text, cortado, run};
use tempfile::TempDir;

const HOARD: &str = r#"import java.lang.management.ManagementFactory;
import java.nio.*;
public class Hoard {
    static class Base { short tag = -2; }
    static class Coin extends Base { long value; double weight = 1.5; Coin next; }
    static int[] numbers = new int[300_000];
    static Object direct;
    public static void main(String[] arguments) throws Exception {
        Coin[] purse = new Coin[50_000];
        for (int i = 0; i < purse.length; i++) {
            purse[i] = new Coin();
            purse[i].value = i;
            if (i > 0) purse[i].next = purse[i - 1];
        }
        for (int i = 0; i < numbers.length; i++) numbers[i] = i;
        for (String word : arguments) try {
            switch (word) {
                case "fill" -> direct = new long[1 << 24];
                case "exit" -> {
                    direct = ByteBuffer.allocateDirect(3 << 20);
                    Thread.currentThread().setName("odd\033name");
                    System.gc();
                    System.out.println(new java.util.Scanner(new java.io.File("/proc/self/status")).findWithinHorizon("(?<=VmRSS:).*(?=kB)", 0));
                    System.exit(purse.length / 10_000);
                }
                default -> ManagementFactory.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class).dumpHeap(word, true);
            }
        } catch (Throwable problem) { System.out.println(problem); }
        System.out.println(purse.length);
    }
}"#;

fn hoard(mut vm: Command, folder: &TempDir, line: &str) -> Outcome {
    static CLASSES: LazyLock<Vec<(std::ffi::OsString, Vec<u8>)>> = LazyLock::new(|| {
        let classes = compile_text("Hoard", HOARD);
        let files = fs::read_dir(&classes).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
    });
    CLASSES.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    run(vm.current_dir(folder).args(line.split(' ')))
}

#[test]
fn the_statistics_add_up() {
    let outcome = hoard(cortado(), &TempDir::new().unwrap(), "--stats Hoard exit");
    let text = &outcome.stderr;
    let number = |line: &str| line.split_whitespace().next().unwrap().parse::<usize>().unwrap();
    let row = |title: &str| number(text.lines().find(|line| line.contains(title)).expect(title));
    assert_eq!(outcome.status, Some(5), "{outcome:?}");
    let parts = text.lines().skip(2).take_while(|line| !line.ends_with("resident in all"));
    assert_eq!(parts.map(number).sum::<usize>(), row("resident in all"), "{text}");
    assert!(row("resident in all").abs_diff(number(&outcome.stdout)) < row("resident in all") / 4, "{outcome:?}");
    assert_eq!(row("direct buffers") >> 10, 3, "{text}");
    assert!(row("heap: old") > (50_000 * 32 + 300_000 * 4) >> 10, "{text}");
    for title in ["method area", "interned strings", "JVM stack: odd\\u{1b}name", "method stack: Finalizer", "  full"] {
        assert!(row(title) > 0, "{title} in {text}");
    }
    assert!(text.contains("     50000     1600000  Hoard$Coin\n"), "{text}");
}

/// Checks that the dump has what `Hoard.main` made, and that every reference in it leads somewhere.
fn check_dump(path: &Path) {
    let bytes = fs::read(path).unwrap();
    let records: Vec<_> = parse_hprof(&bytes).unwrap().records_iter().map(Result::unwrap).collect();
    let texts = records.iter().filter_map(|record| record.as_utf_8()).map(Result::unwrap);
    let texts: HashMap<Id, &[u8]> = texts.map(|text| (text.name_id(), text.text())).collect();
    let segments: Vec<_> = records.iter().filter_map(|record| record.as_heap_dump_segment()).collect();
    let parts = segments.iter().flat_map(|segment| segment.as_ref().unwrap().sub_records()).map(Result::unwrap);

    let (mut classes, mut defined, mut named, mut in_frames) = (HashMap::new(), HashSet::new(), Vec::new(), Vec::new());
    let (mut coins, mut purse, mut numbers) = (HashMap::new(), None, Vec::new());
    for part in parts {
        match part {
            SubRecord::Class(class) => {
                defined.insert(class.obj_id());
                named.extend(class.static_fields().filter_map(|field| reference(field.unwrap().value())));
                classes.insert(class.obj_id(), class);
            }
            SubRecord::Instance(instance) => {
                defined.insert(instance.obj_id());
                let (mut rest, mut values) = (*instance.fields(), HashMap::new());
                let ancestry = std::iter::successors(classes.get(&instance.class_obj_id()), |class| {
                    class.super_class_obj_id().map(|superclass| &classes[&superclass])
                });
                for field in ancestry.flat_map(|class| class.instance_field_descriptors()).map(Result::unwrap) {
                    let (after, value) = field.field_type().parse_value(rest, IdSize::U32).unwrap();
                    named.extend(reference(value));
                    values.insert(str::from_utf8(texts[&field.name_id()]).unwrap(), value);
                    rest = after;
                }
                assert!(rest.is_empty());
                if let [Some(&FieldValue::Long(value)), Some(FieldValue::Double(1.5)), Some(FieldValue::Short(-2))] =
                    ["value", "weight", "tag"].map(|name| values.get(name))
                {
                    coins.insert(instance.obj_id(), value);
                }
            }
            SubRecord::ObjectArray(array) => {
                defined.insert(array.obj_id());
                let elements: Vec<Id> = array.elements(IdSize::U32).filter_map(Result::unwrap).collect();
                named.extend(&elements);
                purse = purse.or((elements.len() == 50_000).then_some((array.obj_id(), elements)));
            }
            SubRecord::PrimitiveArray(array) => {
                defined.insert(array.obj_id());
                numbers.extend(array.ints().map(|ints| ints.map(Result::unwrap).eq(0..300_000)));
            }
            SubRecord::GcRootJavaStackFrame(root) => in_frames.push(root.obj_id()),
            _ => {}
        }
    }
    let (purse, elements) = purse.unwrap();
    assert!(elements.iter().map(|coin| coins[coin]).eq(0..50_000));
    assert!(in_frames.contains(&purse) && numbers.contains(&true));
    assert!(named.iter().chain(&in_frames).all(|id| defined.contains(id)));
    let mut loaded = records.iter().filter_map(|record| record.as_load_class()).map(Result::unwrap);
    assert!(loaded.any(|class| texts[&class.class_name_id()] == b"Hoard$Coin"));
    let mut frames = records.iter().filter_map(|record| record.as_stack_frame()).map(Result::unwrap);
    assert!(frames.any(|frame| texts[&frame.source_file_name_id()] == b"Hoard.java"));
}

fn reference(value: FieldValue) -> Option<Id> {
    if let FieldValue::ObjectId(id) = value { id } else { None }
}

#[test]
fn the_bean_dumps_the_heap_to_a_new_file() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("old.hprof"), "precious").unwrap();
    let outcome = hoard(cortado(), &folder, "Hoard new.hprof old.hprof absent/new.hprof");
    assert_eq!(
        outcome.stdout,
        "java.io.IOException: File exists\njava.io.IOException: No such file or directory\n50000\n"
    );
    assert_eq!(fs::read_to_string(folder.path().join("old.hprof")).unwrap(), "precious");
    check_dump(&folder.path().join("new.hprof"));
}

#[test]
fn the_first_error_dumps_the_heap() {
    let folder = TempDir::new().unwrap();
    let outcome =
        hoard(cortado(), &folder, "-Xmx32m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=. Hoard fill fill");
    let error = "java.lang.OutOfMemoryError: Java heap space";
    let [first, dumping, created, rest @ ..] = &outcome.stdout.lines().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!((*first, rest), (error, &[error, error, "50000"][..]));
    let name = dumping.strip_prefix("Dumping heap to ./java_pid").and_then(|rest| rest.strip_suffix(" ...")).unwrap();
    let file = folder.path().join(format!("java_pid{name}"));
    assert!(created.starts_with(&format!("Heap dump file created [{} bytes in ", file.metadata().unwrap().len())));
    check_dump(&file);
}

#[test]
fn a_dump_that_does_not_fit_leaves_no_file() {
    let (folder, mut shell) = (TempDir::new().unwrap(), command(Path::new("sh")));
    shell.args(["-c", "ulimit -f 1000 && exec \"$@\"", "sh"]).arg(cortado().get_program());
    let line = "-Xmx32m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=a.hprof Hoard fill b.hprof";
    let printed = hoard(shell, &folder, line).stdout;
    assert!(printed.contains("Unable to create a.hprof: File too large\n"), "{printed}");
    assert!(printed.ends_with("java.io.IOException: File too large\n50000\n"), "{printed}");
    assert!(!folder.path().join("a.hprof").exists() && !folder.path().join("b.hprof").exists());
}
