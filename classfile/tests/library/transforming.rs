//! That the obvious way to instrument a method is a correct one, as the JDK's own VM runs it.

use std::sync::LazyLock;

use classfile::attribute::{Code, Target};
use classfile::build::{ClassBuilder, CodeBuilder, CodeTarget, Exit, Transform};
use classfile::bytecode::{Condition, FieldOp, IfOperands, Instruction, Instruction::*, InvokeKind::*, Opcode};
use classfile::model::{Annotation, Retention, TypeAnnotation};
use classfile::verify::verify;
use classfile::{ClassFile, Kind, MemberKind, MethodFlags};

use crate::{Classes, class_path, compile, jdk, run, subject};

static EXITS: LazyLock<Classes> = LazyLock::new(|| compile("Exits.java"));

fn edited(edit: impl FnOnce(&mut ClassBuilder<'_>)) -> Result<Classes, String> {
    let class = ClassFile::parse(&EXITS["Exits"]).unwrap();
    let mut builder = ClassBuilder::edit(&class);
    edit(&mut builder);
    let mut classes = EXITS.clone();
    classes.insert("Exits".into(), builder.finish().map_err(|error| error.to_string())?);
    Ok(classes)
}

fn position(name: &str) -> usize {
    ClassFile::parse(&EXITS["Exits"]).unwrap().methods().position(|method| method.name().unwrap() == name).unwrap()
}

fn code_of<'a>(class: &'a ClassFile<'a>, name: &str) -> Code<'a> {
    class.method(position(name)).unwrap().code().unwrap().unwrap()
}

fn print(code: &mut CodeBuilder<'_>, text: Instruction<'_>) {
    code.field(FieldOp::GetStatic, "java/lang/System", "out", "Ljava/io/PrintStream;").emit(text);
    code.invoke(Virtual, "java/io/PrintStream", "print", "(Ljava/lang/String;)V");
}

/// Prints one bracket at the start, and at each exit another that it has kept in a local.
pub struct Brackets(pub [&'static str; 2], pub u16);

impl Transform for Brackets {
    fn start(&mut self, code: &mut CodeBuilder<'_>) {
        let opening = code.pool().string(self.0[0]);
        print(code, LoadConstant(opening));
        self.1 = code.fresh_local(Kind::Reference);
        code.string(self.0[1]).emit(Store { kind: Kind::Reference, slot: self.1 });
    }

    fn exit(&mut self, code: &mut CodeBuilder<'_>, exit: Exit) {
        if exit == Exit::Throw {
            let mark = code.pool().string("!");
            print(code, LoadConstant(mark));
        }
        print(code, Load { kind: Kind::Reference, slot: self.1 });
    }
}

/// Adds a join before each instruction.
pub struct Diamonds;

impl Transform for Diamonds {
    fn instruction(&mut self, code: &mut CodeBuilder<'_>, instruction: Instruction<'_>) {
        let join = code.label();
        code.emit(IntConstant(0))
            .branch(Condition::Eq, IfOperands::IntAndZero, join)
            .emit(Nop)
            .bind(join)
            .emit(instruction);
    }
}

#[test]
fn each_call_starts_and_exits_once() {
    let classes = edited(|class| _ = class.transform_code(&mut Brackets(["(", ")"], 0))).unwrap();
    assert_eq!(
        run(&classes, "Exits"),
        "(()()()0 caught 1 ()(!)NumberFormatException (!)StringIndexOutOfBoundsException )"
    );
}

#[test]
fn transforms_chain_and_need_no_hierarchy() {
    struct Offsets(Vec<Option<u32>>);
    impl Transform for Offsets {
        fn instruction(&mut self, code: &mut CodeBuilder<'_>, instruction: Instruction<'_>) {
            self.0.push(code.emit(instruction).original_offset());
        }
    }
    let mut offsets = Offsets(Vec::new());
    let classes = edited(|class| {
        class
            .transform_code(&mut Brackets(["(", ")"], 0))
            .transform_code(&mut Diamonds)
            .transform_code(&mut Brackets(["[", "]"], 0));
        class.method(position("loopsToItsStart")).unwrap().transform_code(&mut offsets);
    });
    assert!(run(&classes.unwrap(), "Exits").starts_with("[([()][()][()]0 caught 1 [()][(!)!]NumberFormat"));
    offsets.0.dedup();
    assert_eq!(offsets.0, [None, Some(0), Some(1), Some(4), Some(7), Some(10), Some(11), None]);
}

/// Returns null in the place of any exception.
struct CatchAll;

impl Transform for CatchAll {
    fn end(&mut self, code: &mut CodeBuilder<'_>) {
        let (handler, all) = (code.label(), code.original_code());
        code.catch(all, None, handler).bind(handler).emit(Null);
        code.emit(if code.method_name() == "<init>" { Throw } else { Return(Some(Kind::Reference)) });
    }
}

#[test]
fn a_handler_nests_among_the_original_ones() {
    let around_all = edited(|class| _ = class.method(position("beginsWithTry")).unwrap().transform_code(&mut CatchAll));
    assert!(run(&around_all.unwrap(), "Exits").starts_with("0 caught 1"));

    let around_a_call = edited(|class| {
        class.method(position("beginsWithTry")).unwrap().rewrite_code(|code, instruction| {
            if !matches!(instruction, Invoke { kind: Static, .. }) {
                code.emit(instruction);
                return;
            }
            let [start, end, handler, after] = [(); 4].map(|()| code.label());
            code.catch(start..end, None, handler).bind(start).emit(instruction).bind(end).goto(after);
            code.bind(handler).string("inner").emit(Return(Some(Kind::Reference))).bind(after);
        });
    });
    assert!(run(&around_a_call.unwrap(), "Exits").starts_with("0 inner 1"));
}

#[test]
fn a_handler_over_a_whole_constructor_is_refused() {
    let refusal =
        edited(|class| _ = class.method(position("<init>")).unwrap().transform_code(&mut CatchAll)).unwrap_err();
    assert!(refusal.contains("No handler may cover"), "{refusal}");
}

#[test]
fn type_annotations_follow_their_instructions() {
    let targets = |classes: &Classes| -> Vec<String> {
        let class = ClassFile::parse(&classes["Exits"]).unwrap();
        let code = code_of(&class, "annotated");
        let opcode = |offset: u16| code.bytecode.opcode_at(offset.into()).unwrap();
        let annotations = code.attributes().runtime_visible_type_annotations().unwrap().unwrap();
        let describe = |target| match target {
            Target::Offset(offset) | Target::TypeArgument { offset, .. } => opcode(offset).to_string(),
            Target::Catch(row) => {
                class.pool().class_name(code.handlers().nth(row.into()).unwrap().catch_type).unwrap().to_string()
            }
            Target::LocalVariable(mut ranges) => {
                let range = ranges.next().unwrap();
                let variables = code.local_variables().unwrap();
                let named = variables
                    .iter()
                    .find(|row| (row.start, row.length, row.slot) == (range.start, range.length, range.slot));
                class.pool().utf8(named.unwrap().name).unwrap().to_string()
            }
            other => panic!("{other:?}"),
        };
        annotations.into_iter().map(|annotation| describe(annotation.target)).collect()
    };
    let moved =
        edited(|class| _ = class.transform_code(&mut Diamonds).transform_code(&mut Brackets(["(", ")"], 0))).unwrap();
    assert_eq!(targets(&moved), targets(&EXITS));
    assert_eq!(targets(&moved).len(), 6);
}

#[test]
fn new_code_can_be_annotated() {
    let builder = subject(61, "(Ljava/lang/Object;)I", |code| {
        let [start, test, end] = [(); 3].map(|()| code.label());
        code.bind(start).emit(Load { kind: Kind::Reference, slot: 0 }).bind(test).emit_class(InstanceOf, "A");
        code.emit(Return(Some(Kind::Int))).bind(end).variable(start..end, 0, "it", "Ljava/lang/Object;");
        code.variable_signature(start..end, 0, "it", "TT;");
        let target = CodeTarget::Instruction(test);
        code.annotate(
            Retention::Class,
            &TypeAnnotation { target_type: 0x43, target, path: Vec::new(), annotation: Annotation::new("LB;") },
        );
    });
    let bytes = builder.finish().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let attributes = class.method(0).unwrap().code().unwrap().unwrap().attributes();
    assert!(matches!(attributes.runtime_invisible_type_annotations().unwrap().unwrap()[0].target, Target::Offset(1)));
    assert_eq!(
        class.pool().utf8(attributes.local_variable_type_table().unwrap().unwrap().next().unwrap().descriptor).unwrap(),
        "TT;"
    );
}

#[test]
fn a_label_of_other_code_is_refused() {
    let mut foreign = None;
    subject(61, "()V", |code| foreign = Some(code.label()));
    let refusal = subject(61, "()V", |code| {
        let own = code.label();
        code.bind(own).goto(foreign.unwrap());
    });
    assert_eq!(refusal.finish().unwrap_err().to_string(), "method m()V: a label belongs to other code");
}

#[test]
fn a_call_finds_out_whether_its_class_is_an_interface() {
    let calling = |kind, class: &'static str| {
        subject(61, "()V", |code| _ = code.emit(Null).invoke(kind, class, "of", "()V").emit(Return(None)))
    };
    let kind_in = |bytes: Vec<u8>| {
        let class = ClassFile::parse(&bytes).unwrap();
        class.pool().indices().find_map(|index| class.pool().member_ref(index).ok()).unwrap().kind
    };
    assert_eq!(kind_in(calling(Static, "java/util/List").finish().unwrap()), MemberKind::InterfaceMethod);
    assert_eq!(kind_in(calling(Static, "java/util/EnumSet").finish().unwrap()), MemberKind::Method);
    assert_eq!(
        kind_in(calling(Static, "java/lang/Runnable").finish_with(&mut class_path()).unwrap()),
        MemberKind::InterfaceMethod
    );
    assert!(calling(Virtual, "java/util/List").finish().unwrap_err().to_string().contains("is an interface"));

    // The list that stands in for a hierarchy has all that this JDK needs.
    let listed = Vec::from_iter(include_str!("../../src/build/jdk_interfaces.txt").lines());
    for (name, bytes) in jdk::CLASSES.iter().filter(|(name, _)| name.starts_with("java/")) {
        let class = ClassFile::parse(bytes).unwrap();
        let is_called =
            class.methods().any(|method| method.flags().contains(MethodFlags::PUBLIC | MethodFlags::STATIC));
        if is_called && class.flags().contains(classfile::ClassFlags::PUBLIC | classfile::ClassFlags::INTERFACE) {
            assert!(listed.contains(&name.as_str()) || name.contains('$'), "{name}");
        }
    }
}

#[test]
fn debug_tables_can_be_removed_without_touching_the_code() {
    let names = |classes: Classes| -> Vec<String> {
        let class = ClassFile::parse(&classes["Exits"]).unwrap();
        verify(&class, &mut class_path()).unwrap();
        assert_eq!(code_of(&class, "joins").bytecode.opcode_at(0), Some(Opcode::Iload0));
        code_of(&class, "joins").attributes().map(|attribute| attribute.name().unwrap().to_string()).collect()
    };
    let without_lines =
        edited(|class| _ = class.method(position("joins")).unwrap().remove_attribute("LineNumberTable"));
    assert_eq!(names(without_lines.unwrap()), ["LocalVariableTable", "LocalVariableTypeTable", "StackMapTable"]);
    assert_eq!(names(edited(|class| _ = class.strip_debug().compact_pool()).unwrap()), ["StackMapTable"]);
    assert_eq!(
        names(edited(|class| _ = class.transform_code(&mut Identity).strip_debug()).unwrap()),
        ["StackMapTable"]
    );
}

pub struct Identity;

impl Transform for Identity {}
