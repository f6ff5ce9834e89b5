//! What the verifier tells its caller, which classes it asks for, and its limits. `hotspot` tests its rules.

use std::cell::RefCell;

use classfile::build::{ClassBuilder, CodeBuilder};
use classfile::bytecode::{FieldOp, Instruction::*, Opcode};
use classfile::verify::{ClassPath, Hierarchy, LoadError, SlotType, VerifyError, method_types, verify};
use classfile::{ClassFile, JavaStr, Kind, Version};

use crate::{class_path, jdk, subject};

fn verdict(class: ClassBuilder<'_>) -> Result<(), VerifyError<LoadError>> {
    verify(&ClassFile::parse(&class.finish().unwrap()).unwrap(), &mut class_path())
}

fn returns_argument(major: u16, descriptor: &str) -> ClassBuilder<'static> {
    subject(major, descriptor, |code| {
        code.emit(Load { kind: Kind::Reference, slot: 0 }).emit(Return(Some(Kind::Reference)));
    })
}

#[test]
fn an_error_says_where_and_which_types() {
    for major in [49, 50, 61] {
        let Err(VerifyError::Code(error)) = verdict(returns_argument(major, "([I)Ljava/lang/Number;")) else {
            panic!()
        };
        assert_eq!((&*error.class, &*error.method), ("Subject", "m([I)Ljava/lang/Number;"));
        assert_eq!((error.offset, error.opcode), (1, Some(Opcode::Areturn)));
        let mismatch = error.mismatch.unwrap();
        assert_eq!((&*mismatch.expected, &*mismatch.found), ("java/lang/Number", "[I"));
    }
}

#[test]
fn classes_are_loaded_only_when_needed() {
    let asked_for = |descriptor| {
        let asked = RefCell::new(Vec::new());
        let mut class_path = ClassPath::new(|name| {
            asked.borrow_mut().push(name.to_owned());
            jdk::CLASSES.get(name).cloned()
        });
        let bytes = returns_argument(61, descriptor).finish().unwrap();
        let outcome = verify(&ClassFile::parse(&bytes).unwrap(), &mut class_path);
        (outcome, asked.take()[1..].join(" "))
    };
    assert_eq!(asked_for("(LAbsent;)LAbsent;"), (Ok(()), "".into()));
    assert_eq!(asked_for("([LAbsent;)[Ljava/lang/Object;"), (Ok(()), "".into()));
    assert_eq!(asked_for("(LAbsent;)Ljava/lang/Runnable;"), (Ok(()), "java/lang/Runnable".into()));
    let missing = Err(VerifyError::Hierarchy(LoadError::NotFound("Absent".into())));
    assert_eq!(asked_for("(LAbsent;)Ljava/lang/Void;"), (missing, "java/lang/Void Absent".into()));
}

#[test]
fn a_class_path_refuses_cycles_and_names_that_lead_elsewhere() {
    let mut class_path = ClassPath::new(|name| {
        assert!(matches!(name, "A" | "B"), "asked for {name}");
        let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, name);
        class.set_superclass(if name == "A" { "B" } else { "A" });
        class.finish().ok()
    });
    assert_eq!(class_path.load(JavaStr::new(b"A")), Err(LoadError::Circular("A".into())));
    for name in ["../A", "/A"] {
        assert_eq!(class_path.load(JavaStr::new(name.as_bytes())), Err(LoadError::NotFound(name.into())));
    }
}

#[test]
fn a_subroutine_leaves_each_caller_its_own_locals() {
    let class = subject(49, "()V", |code| {
        let subroutine = code.label();
        for (value, kind) in [(LongConstant(1), Kind::Long), (Null, Kind::Reference)] {
            code.emit(value).emit(Store { kind, slot: 0 }).jsr(subroutine);
            code.emit(Load { kind, slot: 0 }).emit(Store { kind, slot: 0 });
        }
        code.emit(Return(None)).bind(subroutine).emit(Store { kind: Kind::Reference, slot: 2 }).emit(Ret(2));
    });
    let bytes = class.finish().unwrap();
    let types = method_types(&ClassFile::parse(&bytes).unwrap(), 0, &mut class_path()).unwrap().unwrap();
    let locals = |offset| types.at(offset).unwrap().locals().cloned().collect::<Vec<_>>();
    assert_eq!(locals(5), [SlotType::Long, SlotType::SecondHalf, SlotType::ReturnAddress(15)]);
    assert_eq!(locals(12)[0], SlotType::Null);
    assert!(types.at(3).is_none());
}

#[test]
fn every_instruction_of_a_real_class_has_types() {
    let (class, mut class_path) = (ClassFile::parse(&jdk::CLASSES["java/util/HashMap"]).unwrap(), class_path());
    for (position, method) in class.methods().enumerate() {
        let (types, code) =
            (method_types(&class, position, &mut class_path).unwrap().unwrap(), method.code().unwrap().unwrap());
        let frames = code.bytecode.instructions().map(|next| types.at(next.unwrap().0).unwrap());
        assert_eq!(frames.map(|frame| frame.stack().len()).max(), Some(code.max_stack.into()));
    }
}

fn assert_too_complex(major: u16, write: impl FnOnce(&mut CodeBuilder<'_>)) {
    let class = subject(major, "()V", |code| write(code.assume_limits(u16::MAX, u16::MAX)));
    let error = verdict(class).unwrap_err().to_string();
    assert!(error.contains("too complex to verify"), "{error}");
}

#[test]
fn frames_that_would_fill_memory_are_refused() {
    assert_too_complex(49, |code| {
        code.emit(Null).emit(Store { kind: Kind::Reference, slot: 65_000 });
        for _ in 0..20_000 {
            let next = code.label();
            code.goto(next).bind(next);
        }
        code.emit(Return(None));
    });
    assert_too_complex(49, |code| {
        for _ in 0..15_000 {
            let nested = code.label();
            code.jsr(nested).bind(nested).emit(Store { kind: Kind::Reference, slot: 0 });
        }
        code.emit(Return(None));
    });
    assert_too_complex(61, |code| {
        // One full frame of 60,000 tops, then frames that each drop one.
        let header = [&[0x75, 0x30, 255, 0, 0, 0xEA, 0x60][..], &[0; 60_002]].concat();
        code.set_attribute("StackMapTable", [header, [250, 0, 0].repeat(29_999)].concat());
        (0..30_000).for_each(|_| _ = code.emit(Nop));
    });
}

#[test]
fn handlers_that_would_take_hours_are_refused() {
    assert_too_complex(49, |code| {
        let [start, end] = [(); 2].map(|()| code.label());
        code.emit(Null).emit(Store { kind: Kind::Reference, slot: 60_000 }).bind(start);
        for _ in 0..10_000 {
            code.emit(Null).emit(Store { kind: Kind::Reference, slot: 0 }).catch(start..end, None, end);
            code.emit(IntConstant(0)).emit(Store { kind: Kind::Int, slot: 0 });
        }
        code.emit(Return(None)).bind(end).emit(Throw);
    });
}

#[test]
fn a_long_descriptor_is_read_once_however_often_it_is_used() {
    let class = subject(61, "()V", |code| {
        let index =
            code.pool().member(classfile::MemberKind::Field, "Subject", "f", format!("L{};", "x".repeat(65_000)));
        (0..16_000).for_each(|_| _ = code.emit(Null).emit(Field { op: FieldOp::PutStatic, index }));
        code.emit(Return(None));
    });
    assert_eq!(verdict(class), Ok(()));
}
