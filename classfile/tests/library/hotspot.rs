//! Our verdicts beside HotSpot's, on damaged classes and on random code. `HOTSPOT_ROUNDS` multiplies the cases.

use std::process::Command;
use std::{env, fs};

use classfile::bytecode::Instruction;
use classfile::verify::{Hierarchy, LoadError, SlotType, VerifyError, method_types, verify};
use classfile::{ClassFile, ClassFlags, JavaStr, JavaString, NameAndType};

use crate::programs::{Program, Random};
use crate::{class_path, jdk};

/// The JDK's classes as a class with a loader of its own sees them.
struct FromOutside<H>(H);

impl<H: Hierarchy> Hierarchy for FromOutside<H> {
    type Class = H::Class;
    type Error = H::Error;

    fn load(&mut self, name: JavaStr<'_>) -> Result<H::Class, H::Error> {
        self.0.load(name)
    }

    fn name(&self, class: &H::Class) -> JavaString {
        self.0.name(class)
    }

    fn superclass(&self, class: &H::Class) -> Option<H::Class> {
        self.0.superclass(class)
    }

    fn is_interface(&self, class: &H::Class) -> bool {
        self.0.is_interface(class)
    }

    fn is_protected(&self, class: &H::Class, member: NameAndType<'_>) -> Option<bool> {
        self.0.is_protected(class, member)
    }

    fn shares_loader(&self, _: &H::Class) -> bool {
        false
    }
}

fn rounds() -> usize {
    env::var("HOTSPOT_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// The simple name of what a VM should throw, and the message.
fn our_verdict(bytes: &[u8], hierarchy: &mut impl Hierarchy<Error = LoadError>) -> String {
    match ClassFile::parse(bytes).map_err(VerifyError::Format).and_then(|class| verify(&class, hierarchy)) {
        Ok(()) => "Sound".to_owned(),
        Err(VerifyError::Format(error)) => format!("ClassFormatError {error}"),
        Err(VerifyError::Code(error)) => format!("VerifyError {error}"),
        Err(VerifyError::Hierarchy(error)) => format!("NoClassDefFoundError {error}"),
    }
}

fn hotspot_verdicts(cases: &[Vec<u8>]) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let framed = cases.iter().flat_map(|bytes| (bytes.len() as i32).to_be_bytes().into_iter().chain(bytes.clone()));
    fs::write(&file, framed.chain((-1_i32).to_be_bytes()).collect::<Vec<u8>>()).unwrap();
    let judge = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/library/Judge.java");
    let mut java = Command::new(jdk::home().join("bin/java"));
    let output = java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", judge]).arg(file.path()).output().unwrap();
    let verdicts: Vec<String> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
    assert_eq!(verdicts.len(), cases.len(), "{}", String::from_utf8_lossy(&output.stderr));
    verdicts
}

/// A known dispute: HotSpot refuses some old methods that have an unconstructed object on the stack at a `jsr`.
///
/// Both verifiers make that object unusable. HotSpot then objects to the unusable slot if the stack at the subroutine
/// changes after it was first visited, so its verdict depends on the order of its visits. Ours is safe either way, since
/// nothing can be done with the slot.
fn is_the_jsr_dispute(bytes: &[u8], theirs: &str, hierarchy: &mut impl Hierarchy<Error = LoadError>) -> bool {
    let class = ClassFile::parse(bytes).unwrap();
    // For version 50, the message may be that of its first attempt, with the `StackMapTable`.
    let is_of_first_attempt = class.version().major == 50 && theirs.contains("Expecting a stackmap frame");
    if !theirs.contains("Mismatched stack types") && !is_of_first_attempt {
        return false;
    }
    for (position, method) in class.methods().enumerate() {
        let Some(code) = method.code().unwrap() else { continue };
        let types = method_types(&class, position, hierarchy).unwrap().unwrap();
        for (pc, instruction) in code.bytecode.instructions().map(Result::unwrap) {
            if let Instruction::Jsr(_) = instruction
                && let Some(frame) = types.at(pc)
                && frame.stack().any(|slot| matches!(slot, SlotType::Uninitialized(_)))
            {
                return true;
            }
        }
    }
    false
}

/// The known disputes in which we refuse an old class that HotSpot's verifier by inference accepts.
fn is_known_strictness(bytes: &[u8], ours: &str) -> bool {
    let Ok(class) = ClassFile::parse(bytes) else { return false };
    let major = class.version().major;
    // For some malformed tables HotSpot falls back on inference, and we never do.
    let is_bad_table = major == 50 && ours.contains("StackMapTable format error");
    // It lets an unconstructed `this` be stored in a field of an interface's type.
    let stores_this = ours.contains("(putfield)") && ours.ends_with("found uninitializedThis");
    // Where a class meets an interface, it may not load the class, and so not miss it.
    let misses_class = ours.starts_with("NoClassDefFoundError");
    major <= 50 && (is_bad_table || stores_this || misses_class)
}

/// Asserts that both accept the same classes. Of a class with several faults, each may name another.
fn assert_agreement(cases: &[Vec<u8>]) {
    let mut hierarchy = FromOutside(class_path());
    let mut sound = 0;
    let mut refused = 0;
    let mut named_otherwise = 0;
    let mut jsr_disputes = 0;
    let mut stricter = 0;
    let mut disputes = Vec::new();
    for (number, (bytes, theirs)) in cases.iter().zip(hotspot_verdicts(cases)).enumerate() {
        let ours = our_verdict(bytes, &mut hierarchy);
        match [&ours, &theirs].map(|verdict| verdict.split(' ').next().unwrap()) {
            ["Sound", "Sound"] => sound += 1,
            // Before Java 5, HotSpot ignores this attribute's length and reads on. We read nothing outside it.
            [_, "Sound"] if ours.contains("InnerClasses attribute has wrong length") => {}
            ["Sound", "VerifyError"] if is_the_jsr_dispute(bytes, &theirs, &mut hierarchy) => jsr_disputes += 1,
            [_, "Sound"] if is_known_strictness(bytes, &ours) => stricter += 1,
            ["Sound", "ClassFormatError" | "VerifyError" | "NoClassDefFoundError"] | [_, "Sound"] => {
                disputes.push(format!("case {number}: we say {ours}, and HotSpot {theirs}"));
                fs::write(format!("{}/dispute-{number}.class", env!("CARGO_TARGET_TMPDIR")), bytes).unwrap();
            }
            [our_error, their_error @ ("ClassFormatError" | "VerifyError" | "NoClassDefFoundError")] => {
                refused += 1;
                named_otherwise += usize::from(our_error != their_error);
            }
            // The version, the package and the supertypes are the VM's concern.
            _ => {}
        }
    }
    println!(
        "of {} classes, both accept {sound} and refuse {refused}, {named_otherwise} with different errors; \
         of the known disputes, {jsr_disputes} are over `jsr` and we are stricter in {stricter}",
        cases.len()
    );
    assert!(disputes.is_empty(), "{} disputes, kept in target/tmp:\n{}", disputes.len(), disputes.join("\n"));
    assert!(sound.min(refused) > cases.len() / 20 && named_otherwise < refused / 50);
    // The known disputes are rare, so more of them are a new fault. One round is allowed none of the second kind.
    assert!(jsr_disputes <= cases.len() / 1000 && stricter <= cases.len() / 20_000);
}

#[test]
fn random_code_gets_the_same_verdict() {
    let (mut hierarchy, mut random, mut cases) = (FromOutside(class_path()), Random::new(1), Vec::new());
    for _ in 0..100 * rounds() {
        // Only a sound program is mutated further, so each case is at most a small change from one.
        let mut program = Program::new(&mut random);
        for _ in 0..150 {
            let next = program.mutate(&mut random);
            let Ok(bytes) = next.class(true).finish_with(&mut hierarchy).or_else(|_| next.class(false).finish()) else {
                continue;
            };
            if our_verdict(&bytes, &mut hierarchy) == "Sound" {
                program = next;
            }
            cases.push(bytes);
        }
    }
    assert_agreement(&cases);
}

#[test]
fn damaged_classes_get_the_same_verdict() {
    let (mut hierarchy, mut random) = (FromOutside(class_path()), Random::new(2));
    let is_public_api = |name: JavaStr<'_>| name.as_bytes().starts_with(b"java/");
    let mut originals: Vec<&Vec<u8>> = Vec::new();
    for bytes in jdk::CLASSES.values().filter(|bytes| bytes.len() < 3000) {
        let class = ClassFile::parse(bytes).unwrap();
        let mut supertypes = class.interfaces().chain(class.super_class());
        if supertypes.all(|index| is_public_api(class.pool().class_name(index).unwrap()))
            && !is_public_api(class.name().unwrap())
            && !class.flags().contains(ClassFlags::MODULE)
            && our_verdict(bytes, &mut hierarchy) == "Sound"
        {
            originals.push(bytes);
        }
    }
    let cases = (0..15_000 * rounds()).map(|_| {
        let mut bytes = random.pick(&originals).clone();
        bytes[7] = random.pick(&[45, 48, 49, 50, 51, 52, 55, 61, 61, 61]);
        // Most of a class is text, and most of what can go wrong comes after it.
        let start = random.pick(&[8, bytes.len() * 2 / 3]);
        let at = start + random.below(bytes.len() - start);
        let (bit, any) = (1 << random.below(8), random.below(256) as u8);
        let punctuation = random.pick(b"/;[<.()LV\0");
        bytes[at] =
            random.pick(&[bytes[at] ^ bit, bytes[at].wrapping_add(1), bytes[at].wrapping_sub(1), any, punctuation]);
        bytes
    });
    assert_agreement(&cases.collect::<Vec<_>>());
}
