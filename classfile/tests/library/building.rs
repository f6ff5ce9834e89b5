//! What the builder does for its user, and how it reports misuse and the format's limits.

use classfile::build::{BuildError, ClassBuilder, CodeBuilder};
use classfile::bytecode::{Condition, IfOperands, Instruction::*, InvokeKind};
use classfile::verify::{LoadError, VerifyError, verify};
use classfile::{ClassFile, Constant, HandleKind, Kind, MemberKind, MethodFlags};

use crate::{class_path, jdk, subject};

fn refusal(write: impl FnOnce(&mut CodeBuilder<'_>)) -> String {
    subject(61, "()V", write).finish().unwrap_err().to_string()
}

#[test]
fn mistakes_are_reported_by_finish() {
    let unbound = refusal(|code| {
        let label = code.label();
        code.goto(label);
    });
    assert_eq!(unbound, "method m()V: a label is used, but never bound");
    let twice = refusal(|code| {
        let label = code.label();
        code.bind(label).bind(label);
    });
    assert!(twice.contains("bound twice"), "{twice}");
    assert!(refusal(|code| _ = code.emit(Goto(0))).contains("no original instruction"));
    assert!(refusal(|code| _ = code.emit(Negate(Kind::Reference))).contains("no instruction Negate(Reference)"));
    assert!(refusal(|code| _ = code.emit(Nop)).ends_with("Falling off the end of the code"));
    assert_eq!(
        refusal(|code| _ = code.emit(Null).emit(Negate(Kind::Int))),
        "Subject.m()V at offset 1 (ineg): Bad type on operand stack: expected int, found null"
    );
}

#[test]
fn the_limits_of_the_format_are_named() {
    assert!(refusal(|code| (0..65_536).for_each(|_| _ = code.emit(Nop))).ends_with("over 65535 bytes long"));
    assert!(refusal(|code| _ = code.string("é".repeat(32_768))).starts_with("65536 bytes of text"));
    let full = refusal(|code| (0..32_768).for_each(|value| _ = code.pool().add(Constant::Long(value))));
    assert_eq!(full, "the constant pool needs more than 65534 entries");
}

#[test]
fn a_hierarchy_is_needed_only_where_classes_meet() {
    let class = |major| {
        subject(major, "(ILjava/lang/Integer;Ljava/lang/Long;)Ljava/lang/Number;", |code| {
            let join = code.label();
            code.emit(Load { kind: Kind::Reference, slot: 1 }).emit(Load { kind: Kind::Int, slot: 0 });
            code.branch(Condition::Eq, IfOperands::IntAndZero, join).emit(Store { kind: Kind::Reference, slot: 0 });
            code.emit(Load { kind: Kind::Reference, slot: 2 }).bind(join).emit(Return(Some(Kind::Reference)));
        })
    };
    let missing = LoadError::NotFound("java/lang/Integer".into());
    assert_eq!(class(61).finish(), Err(BuildError::Unsound(VerifyError::Hierarchy(missing))));
    for bytes in [class(61).finish_with(&mut class_path()).unwrap(), class(49).finish().unwrap()] {
        verify(&ClassFile::parse(&bytes).unwrap(), &mut class_path()).unwrap();
    }
}

#[test]
fn dead_code_goes_with_its_handlers() {
    let builder = subject(61, "()V", |code| {
        let [start, end] = [(); 2].map(|()| code.label());
        code.line(1).emit(Return(None)).bind(start).line(2).emit(Nop).bind(end).emit(Throw).catch(
            start..end,
            None,
            end,
        );
    });
    let bytes = builder.finish().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let code = class.method(0).unwrap().code().unwrap().unwrap();
    assert_eq!((code.bytecode.as_bytes(), code.handlers().len()), (&[0xB1][..], 0));
    assert_eq!(code.line_numbers().unwrap().iter().map(|row| row.line).collect::<Vec<_>>(), [1]);
}

#[test]
fn tables_follow_rewritten_code() {
    let class = ClassFile::parse(&jdk::CLASSES["java/lang/ClassLoader"]).unwrap();
    let mut builder = ClassBuilder::edit(&class);
    for position in 0..class.methods().len() {
        builder.method(position).unwrap().rewrite_code(|code, instruction| _ = code.emit(Nop).emit(instruction));
    }
    let bytes = builder.finish_with(&mut class_path()).unwrap();
    let padded = ClassFile::parse(&bytes).unwrap();
    verify(&padded, &mut class_path()).unwrap();

    // Each offset in a table, as the number of original instructions before it.
    let places = |class: &ClassFile<'_>, stride: usize| -> Vec<usize> {
        let bodies = class.methods().filter_map(|method| method.code().unwrap());
        let of_body = |code: classfile::attribute::Code<'_>| -> Vec<usize> {
            let starts: Vec<u32> = code.bytecode.instructions().map(|next| next.unwrap().0).collect();
            let lines = code.line_numbers().unwrap().into_iter().map(|row| row.start);
            let variables = code.local_variables().unwrap().into_iter().map(|row| row.start + row.length);
            let offsets =
                code.handlers().flat_map(|row| [row.start, row.end, row.handler]).chain(lines).chain(variables);
            offsets.map(|offset| starts.partition_point(|&start| start < offset) / stride).collect()
        };
        bodies.flat_map(of_body).collect()
    };
    assert_eq!(places(&padded, 2), places(&class, 1));
}

#[test]
fn members_can_be_removed_and_call_sites_added() {
    let class = ClassFile::parse(&jdk::CLASSES["java/util/function/Function"]).unwrap();
    let bootstraps = |class: &ClassFile<'_>| class.attributes().bootstrap_methods().unwrap().unwrap().len();
    let mut builder = ClassBuilder::edit(&class);
    builder.method(0).unwrap().remove();
    assert!(builder.method(0).is_none());
    builder.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "added", "()V").set_code(|code| {
        let pool = code.pool();
        let member = pool.member(MemberKind::Method, "Linker", "link", "()V");
        let handle = pool.add(Constant::MethodHandle { kind: HandleKind::InvokeStatic, member });
        let (bootstrap, name_and_type) =
            (pool.bootstrap_method(handle, &[]), pool.name_and_type("run", "()Ljava/lang/Runnable;"));
        assert_eq!(pool.bootstrap_method(handle, &[]), bootstrap);
        let site = pool.add(Constant::InvokeDynamic { bootstrap, name_and_type });
        code.emit(InvokeDynamic(site))
            .invoke(InvokeKind::Interface, "java/lang/Runnable", "run", "()V")
            .emit(Return(None));
    });
    let bytes = builder.finish().unwrap();
    let edited = ClassFile::parse(&bytes).unwrap();
    verify(&edited, &mut class_path()).unwrap();
    assert_eq!(bootstraps(&edited), bootstraps(&class) + 1);
    assert_eq!(edited.method(0).unwrap().name(), class.method(1).unwrap().name());
}
