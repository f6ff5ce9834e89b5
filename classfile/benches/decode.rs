//! Times decoding and rewriting the JDK's `java.base`, here and with noak and ASM: `cargo bench -p classfile`.
//!
//! Both sides do the same work: each constant with its text checked, each member, each attribute
//! with its rows, and each instruction with its cases. They take turns, and each one's best round counts.

#[path = "../tests/support/decode.rs"]
mod decode;
#[path = "../tests/support/jdk.rs"]
mod jdk;

use std::process::Command;
use std::time::{Duration, Instant};

use classfile::ClassFile;
use classfile::build::{ClassBuilder, Transform};
use classfile::verify::{ClassPath, Hierarchy, LoadError, verify};
use decode::keep;
use noak::error::DecodeError;
use noak::reader::attributes::{AttributeContent, RawInstruction, StackMapFrame};
use noak::reader::cpool::ConstantPool;
use noak::reader::{Attribute, Class};

const ROUNDS: usize = 30;

fn main() {
    let classes: Vec<&[u8]> = jdk::CLASSES.values().map(Vec::as_slice).collect();
    let size: usize = classes.iter().map(|bytes| bytes.len()).sum();
    let instructions: usize = classes.iter().map(|bytes| decode::everything(bytes).unwrap()).sum();
    assert_eq!(instructions, classes.iter().map(|bytes| with_noak(bytes).unwrap()).sum());
    println!("{} classes, {size} bytes, {instructions} instructions", classes.len());

    type Job<'a> = (&'a str, &'a mut dyn FnMut(&[u8]));
    let mut class_path = ClassPath::new(|name| jdk::CLASSES.get(name).cloned());
    let mut superclasses = ClassPath::new(|name| jdk::CLASSES.get(name).cloned());
    let mut jobs: [Job; 6] = [
        ("decode everything", &mut |bytes| keep(decode::everything(bytes).unwrap())),
        ("decode everything with noak", &mut |bytes| keep(with_noak(bytes).unwrap())),
        ("check the format", &mut |bytes| ClassFile::parse(bytes).unwrap().check_format().unwrap()),
        ("verify", &mut |bytes| verify(&ClassFile::parse(bytes).unwrap(), &mut class_path).unwrap()),
        ("write back", &mut |bytes| keep(ClassBuilder::edit(&ClassFile::parse(bytes).unwrap()).finish().unwrap())),
        ("rewrite with new frames", &mut |bytes| keep(rewrite(bytes, &mut superclasses))),
    ];
    let mut best = [Duration::MAX; 6];
    for _ in 0..ROUNDS {
        for ((_, job), best) in jobs.iter_mut().zip(&mut best) {
            let start = Instant::now();
            classes.iter().for_each(|bytes| job(bytes));
            *best = start.elapsed().min(*best);
        }
    }
    for ((name, _), time) in jobs.iter().zip(best.map(|time| time.as_secs_f64())) {
        println!("{name:28} {:7.1} ms {:7.0} MB/s", time * 1e3, size as f64 / 1e6 / time);
    }
    println!("decoding takes {:.2} of noak's time", best[0].div_duration_f64(best[1]));
    let asm = with_asm();
    println!("rewriting takes {:.2} of ASM's {:.1} ms", best[5].div_duration_f64(asm), asm.as_secs_f64() * 1e3);
}

fn rewrite(bytes: &[u8], hierarchy: &mut impl Hierarchy<Error = LoadError>) -> Vec<u8> {
    struct Identity;
    impl Transform for Identity {}

    let class = ClassFile::parse(bytes).unwrap();
    let mut builder = ClassBuilder::edit(&class);
    builder.transform_code(&mut Identity);
    builder.finish_with(hierarchy).unwrap()
}

/// The best round of `Asm.java`, with the jar that `ASM_JAR` names, or else Debian's.
fn with_asm() -> Duration {
    let jar = std::env::var("ASM_JAR").unwrap_or("/usr/share/java/asm.jar".into());
    let mut java = Command::new(jdk::home().join("bin/java"));
    java.args(["-XX:+UseSerialGC", "-Xms1g", "-cp", &jar, concat!(env!("CARGO_MANIFEST_DIR"), "/benches/Asm.java")]);
    let output = java.arg(ROUNDS.to_string()).output().unwrap();
    assert!(
        output.status.success(),
        "ASM did not run; install libasm-java: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Duration::from_nanos(String::from_utf8_lossy(&output.stdout).trim().parse().unwrap())
}

fn with_noak(bytes: &[u8]) -> Result<usize, DecodeError> {
    let class = Class::new(bytes)?;
    let pool = class.pool();
    pool.iter().for_each(keep);
    rows(class.interfaces())?;
    let mut instructions = attributes(pool, class.attributes())?;
    for field in class.fields() {
        let field = field?;
        keep((field.access_flags(), pool.get(field.name())?, pool.get(field.descriptor())?));
        instructions += attributes(pool, field.attributes())?;
    }
    for method in class.methods() {
        let method = method?;
        keep((method.access_flags(), pool.get(method.name())?, pool.get(method.descriptor())?));
        instructions += attributes(pool, method.attributes())?;
    }
    Ok(instructions)
}

fn rows<T>(rows: impl IntoIterator<Item = Result<T, DecodeError>>) -> Result<(), DecodeError> {
    rows.into_iter().try_for_each(|row| row.map(keep))
}

fn attributes<'a>(
    pool: &ConstantPool<'a>,
    list: impl IntoIterator<Item = Result<Attribute<'a>, DecodeError>>,
) -> Result<usize, DecodeError> {
    let mut instructions = 0;
    for attribute in list {
        // To noak, an attribute that the JVMS does not define is an error.
        let Ok(content) = attribute?.read_content(pool) else { continue };
        match content {
            AttributeContent::Code(code) => {
                for next in code.raw_instructions() {
                    match next? {
                        (_, RawInstruction::LookupSwitch(switch)) => switch.pairs().for_each(keep),
                        (_, RawInstruction::TableSwitch(switch)) => switch.pairs().for_each(keep),
                        other => keep(other),
                    }
                    instructions += 1;
                }
                code.exception_handlers().for_each(keep);
                attributes(pool, code.attributes())?;
            }
            AttributeContent::StackMapTable(table) => {
                for frame in table.iter() {
                    match frame?.1 {
                        StackMapFrame::Append { locals } => rows(locals)?,
                        StackMapFrame::Full { locals, stack } => rows(locals.chain(stack))?,
                        change => keep(change),
                    }
                }
            }
            AttributeContent::Record(record) => {
                for component in record.components() {
                    attributes(pool, component?.attributes())?;
                }
            }
            AttributeContent::BootstrapMethods(table) => {
                table.methods().into_iter().try_for_each(|row| rows(row?.arguments()))?;
            }
            AttributeContent::LineNumberTable(table) => rows(table.lines())?,
            AttributeContent::LocalVariableTable(table) => rows(table.locals())?,
            AttributeContent::LocalVariableTypeTable(table) => rows(table.locals())?,
            AttributeContent::Exceptions(table) => rows(table.exceptions())?,
            AttributeContent::NestMembers(table) => rows(table.classes())?,
            AttributeContent::PermittedSubclasses(table) => rows(table.classes())?,
            AttributeContent::InnerClasses(table) => rows(table.classes())?,
            AttributeContent::MethodParameters(table) => rows(table.parameters())?,
            AttributeContent::RuntimeVisibleAnnotations(table) => rows(table.annotations())?,
            AttributeContent::RuntimeInvisibleAnnotations(table) => rows(table.annotations())?,
            content => keep(content),
        }
    }
    Ok(instructions)
}
