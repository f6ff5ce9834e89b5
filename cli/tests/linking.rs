//! Classes that no compiler would make, run on Cortado and on `java`: both must throw the same error in the same words.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use classfile::build::{ClassBuilder, CodeBuilder};
use classfile::bytecode::FieldOp::{self, *};
use classfile::bytecode::Instruction::*;
use classfile::bytecode::InvokeKind::{self, *};
use classfile::bytecode::StackOp;
use classfile::{ClassFile, ClassFlags as C, FieldFlags as F, Kind, MemberKind, MethodFlags as M, Version};
use support::{Outcome, compile, cortado, jdk_tool, run};
use tempfile::TempDir;

const OBJECT: &str = "java/lang/Object";
const RESULT: &str = "()Ljava/lang/Object;";

type Class = ClassBuilder<'static>;

/// A folder of classes for each case, and how each case's outcome must start.
struct Cases {
    root: TempDir,
    runner: TempDir,
    expected: Vec<(&'static str, &'static str)>,
}

impl Cases {
    fn new() -> Self {
        let runner = compile(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/linking/Runner.java"), &[]);
        Self { root: TempDir::new().unwrap(), runner, expected: Vec::new() }
    }

    fn add(&mut self, name: &'static str, outcome: &'static str, classes: Vec<Class>) -> &mut Self {
        self.expected.push((name, outcome));
        self.write("", classes)
    }

    /// Gives the last case classes that another loader defines.
    fn with_library(&mut self, classes: Vec<Class>) {
        self.write("lib", classes);
    }

    fn write(&mut self, subfolder: &str, classes: Vec<Class>) -> &mut Self {
        let folder = self.root.path().join(self.expected.last().unwrap().0).join(subfolder);
        fs::create_dir_all(&folder).unwrap();
        for bytes in classes.into_iter().map(|class| class.finish().unwrap()) {
            let name = ClassFile::parse(&bytes).unwrap().name().unwrap().to_string().replace('/', ".");
            fs::write(folder.join(name + ".class"), bytes).unwrap();
        }
        self
    }

    /// Changes the bytes of the last case's `Main`.
    fn damaged(&mut self, damage: impl FnOnce(&mut Vec<u8>)) {
        let file = self.root.path().join(self.expected.last().unwrap().0).join("Main.class");
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
    }

    fn run(&self, mut vm: Command, names: impl IntoIterator<Item = &'static str>) -> Outcome {
        run(vm.current_dir(&self.root).arg("-cp").arg(self.runner.path()).arg("Runner").args(names))
    }

    fn check(&self) {
        let [ours, theirs] = [cortado(), jdk_tool("java")].map(|vm| {
            let outcome = self.run(vm, self.expected.iter().map(|&(name, _)| name));
            assert_eq!(outcome.stdout.lines().count(), self.expected.len(), "{outcome:?}");
            outcome.stdout
        });
        for (line, (name, outcome)) in theirs.lines().zip(&self.expected) {
            assert!(line.replacen("java.lang.", "", 1).starts_with(&format!("{name}: {outcome}")), "java says {line}");
        }
        let pairs = ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs);
        let differences: String =
            pairs.map(|(ours, theirs)| format!("\ncortado: {ours}\njava:    {theirs}\n")).collect();
        assert!(differences.is_empty(), "{differences}");
    }
}

fn class(name: &str, parent: &str, interfaces: &[&str]) -> Class {
    let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, name);
    interfaces.iter().fold(class.set_superclass(parent), |class, &interface| class.add_interface(interface));
    class.add_method(M::PUBLIC, "<init>", "()V").set_code(|code| {
        code.emit(Load { kind: Kind::Reference, slot: 0 }).invoke(Special, parent, "<init>", "()V").emit(Return(None));
    });
    class
}

fn plain(name: &str) -> Class {
    class(name, OBJECT, &[])
}

fn interface(name: &str, parents: &[&str]) -> Class {
    let mut class = class(name, OBJECT, parents);
    class.set_flags(C::PUBLIC | C::INTERFACE | C::ABSTRACT).method(0).unwrap().remove();
    class
}

/// Ways to add to a class in the middle of an expression.
trait With: Sized {
    fn with(self, change: impl FnOnce(&mut Class)) -> Class;

    fn flags(self, flags: C) -> Class {
        self.with(|class| _ = class.set_flags(flags))
    }

    fn f(self, flags: F, descriptor: &str) -> Class {
        self.with(|class| _ = class.add_field(flags, "f", descriptor))
    }

    /// A method `m` that returns null, if it has code.
    fn m(self, flags: M, descriptor: &str) -> Class {
        self.with(|class| {
            let mut method = class.add_method(flags, "m", descriptor);
            if !flags.intersects(M::ABSTRACT | M::NATIVE) {
                method.set_code(|code| _ = code.emit(Null).emit(Return(Some(Kind::Reference))));
            }
        })
    }

    /// An attribute that holds a class, after a count of one if it is a list.
    fn naming(self, attribute: &str, name: &str) -> Class {
        self.with(|class| {
            let count: &[u8] = if attribute == "NestHost" { &[] } else { &[0, 1] };
            let index = class.pool().class(name);
            class.set_attribute(attribute, [count, &index.to_be_bytes()].concat());
        })
    }

    /// The method `run`, which returns what `write` leaves on the stack.
    fn runs(self, write: impl FnOnce(&mut CodeBuilder<'_>)) -> Class {
        self.with(|class| {
            class.add_method(M::PUBLIC | M::STATIC, "run", RESULT).set_code(|code| {
                write(code);
                code.emit(Return(Some(Kind::Reference))).assume_limits(4, 1);
            });
        })
    }
}

impl With for Class {
    fn with(mut self, change: impl FnOnce(&mut Class)) -> Class {
        change(&mut self);
        self
    }
}

fn main_class(write: impl FnOnce(&mut CodeBuilder<'_>)) -> Class {
    plain("Main").runs(write)
}

fn new(name: &str) -> impl FnOnce(&mut CodeBuilder<'_>) {
    move |code| _ = code.emit_class(New, name).emit(Stack(StackOp::Dup)).invoke(Special, name, "<init>", "()V")
}

/// Calls `m` of `holder` on a new `receiver`. A holder whose name starts with I is taken for an interface.
fn call(receiver: &str, kind: InvokeKind, holder: &str) -> impl FnOnce(&mut CodeBuilder<'_>) {
    move |code| {
        new(receiver)(code);
        let member = if holder.starts_with('I') { MemberKind::InterfaceMethod } else { MemberKind::Method };
        let index = code.pool().member(member, holder, "m", RESULT);
        code.emit(Invoke { kind, index });
    }
}

fn access(op: FieldOp, holder: &str, descriptor: &str) -> impl FnOnce(&mut CodeBuilder<'_>) {
    move |code| {
        new(holder)(code);
        code.emit(if op.is_put() { Null } else { Nop }).field(op, holder, "f", descriptor).emit(Null);
    }
}

const CHANGE: &str = "IncompatibleClassChangeError";
const ACCESS: &str = "IllegalAccessError";

#[test]
fn formats_and_versions() {
    let (mut cases, sound) = (Cases::new(), || vec![main_class(|code| _ = code.string("fine"))]);
    let replace = |old: &'static str, new: &'static [u8]| {
        move |bytes: &mut Vec<u8>| {
            let at = bytes.windows(old.len()).position(|text| text == old.as_bytes()).unwrap();
            bytes[at..at + new.len()].copy_from_slice(new);
        }
    };
    let version = |major: u16, minor: u16| {
        move |bytes: &mut Vec<u8>| bytes[4..8].copy_from_slice([minor, major].map(u16::to_be_bytes).as_flattened())
    };
    cases.add("sound", "gives fine", sound());
    cases.add("magic", "ClassFormatError", sound()).damaged(|bytes| bytes[0] = 0);
    cases.add("tag", "ClassFormatError", sound()).damaged(|bytes| bytes[10] = 99);
    cases.add("cut", "ClassFormatError", sound()).damaged(|bytes| bytes.truncate(40));
    cases.add("extra", "ClassFormatError", sound()).damaged(|bytes| bytes.push(0));
    cases.add("text", "ClassFormatError", sound()).damaged(replace("fine", b"\xFF"));
    cases.add("name", "ClassFormatError", sound()).damaged(replace("run", b"r.n"));
    cases.add("descriptor", "ClassFormatError", sound()).damaged(replace(RESULT, b"()Q"));
    cases.add("no code", "ClassFormatError", sound()).damaged(replace("Code", b"Coda"));
    cases.add("wrong name", "NoClassDefFoundError", sound()).damaged(replace("Main", b"Moin"));
    cases.add("oldest", "gives fine", sound()).damaged(version(45, 3));
    for (name, major, minor) in [("44", 44, 0), ("62", 62, 0), ("61.1", 61, 1), ("preview", 61, !0), ("stale", 60, !0)]
    {
        cases.add(name, "UnsupportedClassVersionError", sound()).damaged(version(major, minor));
    }
    cases.check();
}

#[test]
fn verification() {
    let mut cases = Cases::new();
    let passes = |value: &'static str, parameter: &'static str| {
        main_class(move |code| {
            code.emit(Null).emit_class(CheckCast, value);
            code.invoke(Static, "Main", "m", format!("(L{parameter};)Ljava/lang/Object;"));
        })
        .m(M::STATIC, &format!("(L{parameter};)Ljava/lang/Object;"))
    };
    cases.add("int", "VerifyError", vec![main_class(|code| _ = code.emit(IntConstant(1)))]);
    cases.add("empty", "VerifyError", vec![main_class(|_| {})]);
    cases.add("unconstructed", "VerifyError", vec![main_class(|code| _ = code.emit_class(New, OBJECT))]);
    cases.add("subclass", "gives null", vec![passes("B", "A"), plain("A"), class("B", "A", &[])]);
    cases.add("superclass", "VerifyError", vec![passes("A", "B"), plain("A"), class("B", "A", &[])]);
    cases.add("needed", "NoClassDefFoundError", vec![passes("Absent", "A"), plain("A")]);
    cases.add("not needed", "gives null", vec![passes("Absent", "I"), interface("I", &[])]);
    cases.add("bad parent", "VerifyError", vec![class("Main", "A", &[]), plain("A").runs(|_| {})]);
    // The two loaders' classes named A are unrelated.
    cases
        .add("namesake", "VerifyError", vec![passes("B", "A"), plain("A")])
        .with_library(vec![plain("A"), class("B", "A", &[])]);
    let (child, parent) = (class("Main", "A", &[]).runs(call("A", Virtual, "A")), plain("A").m(M::PROTECTED, RESULT));
    cases.add("same package", "gives null", vec![child.clone(), parent.clone()]);
    cases.add("other loader", "VerifyError", vec![child]).with_library(vec![parent]);
    cases.check();
}

#[test]
fn supertypes() {
    let mut cases = Cases::new();
    let (extends, implements) = (|name| class("Main", name, &[]), |name| class("Main", OBJECT, &[name]));
    cases.add("missing", "NoClassDefFoundError", vec![extends("A")]);
    cases.add("circle", "ClassCircularityError", vec![extends("A"), class("A", "Main", &[])]);
    cases.add("extends interface", CHANGE, vec![extends("I"), interface("I", &[])]);
    cases.add("implements class", CHANGE, vec![implements("A"), plain("A")]);
    cases.add("final class", CHANGE, vec![extends("A"), plain("A").flags(C::FINAL)]);
    cases.add("final method", CHANGE, vec![extends("A").m(M::PUBLIC, RESULT), plain("A").m(M::FINAL, RESULT)]);
    cases.add("sealed class", CHANGE, vec![extends("A"), plain("A").naming("PermittedSubclasses", "B")]);
    cases.add(
        "sealed interface",
        CHANGE,
        vec![implements("I"), interface("I", &[]).naming("PermittedSubclasses", "B")],
    );
    cases.add("hidden class", ACCESS, vec![extends("p/A"), plain("p/A").flags(C::ABSTRACT)]);
    cases.add(
        "hidden interface",
        ACCESS,
        vec![implements("p/I"), interface("p/I", &[]).flags(C::INTERFACE | C::ABSTRACT)],
    );
    cases.add("other loader", ACCESS, vec![extends("A")]).with_library(vec![plain("A").flags(C::SUPER)]);
    cases.check();
}

#[test]
fn classes_and_fields() {
    const TYPE: &str = "LT;";
    let mut cases = Cases::new();
    let field = |op, flags| vec![main_class(access(op, "A", TYPE)), plain("A").f(flags, TYPE)];
    cases.add("no class", "NoClassDefFoundError", vec![main_class(new("A"))]);
    cases.add(
        "no element",
        "NoClassDefFoundError",
        vec![main_class(|code| _ = code.emit_class(LoadConstant, "[[LA;"))],
    );
    let mirror = main_class(|code| _ = code.emit_class(New, "java/lang/Class").emit(Null));
    cases.add("mirror", "IllegalAccessError", vec![mirror]);
    cases.add("abstract", "InstantiationError", vec![main_class(new("A")), plain("A").flags(C::ABSTRACT)]);
    cases.add("hidden", ACCESS, vec![main_class(new("p/A")), plain("p/A").flags(C::SUPER)]);
    cases.add("no field", "NoSuchFieldError", vec![main_class(access(GetField, "A", "I")), plain("A")]);
    cases.add("static", CHANGE, field(GetField, F::STATIC));
    cases.add("not static", CHANGE, field(GetStatic, F::PUBLIC));
    cases.add("private", ACCESS, field(GetField, F::PRIVATE));
    cases.add("final", ACCESS, field(PutField, F::FINAL));
    cases.add("static final", ACCESS, field(PutStatic, F::STATIC | F::FINAL));
    cases.add("own final", ACCESS, vec![main_class(access(PutField, "Main", TYPE)).f(F::FINAL, TYPE)]);
    cases.add("protected", ACCESS, vec![main_class(access(GetField, "p/A", TYPE)), plain("p/A").f(F::PROTECTED, TYPE)]);
    let guest = main_class(access(GetField, "A", TYPE)).naming("NestHost", "A");
    cases.add(
        "nestmate",
        "gives null",
        vec![guest.clone(), plain("A").f(F::PRIVATE, TYPE).naming("NestMembers", "Main")],
    );
    cases.add("not listed", ACCESS, vec![guest, plain("A").f(F::PRIVATE, TYPE)]);
    let stray = main_class(access(GetField, "A", TYPE)).naming("NestHost", "Absent");
    cases.add("no host", ACCESS, vec![stray, plain("A").f(F::PRIVATE, TYPE)]);
    cases.check();
}

#[test]
fn methods() {
    let mut cases = Cases::new();
    let method = |kind, flags| vec![main_class(call("A", kind, "A")), plain("A").m(flags, RESULT)];
    let declares = |name, flags| interface(name, &[]).m(M::PUBLIC | flags, RESULT);
    let through =
        |name, receiver: Class| vec![main_class(call("A", Interface, name)), receiver, declares("I", M::ABSTRACT)];
    let implementor = || class("A", OBJECT, &["I"]);
    cases.add("no method", "NoSuchMethodError", vec![main_class(call("A", Virtual, "A")), plain("A")]);
    let unconstructable = class("B", "A", &[]).with(|class| class.method(0).unwrap().remove());
    cases.add("no constructor", "NoSuchMethodError", vec![main_class(new("B")), plain("A"), unconstructable]);
    cases.add("static", CHANGE, method(Virtual, M::STATIC));
    cases.add("not static", CHANGE, method(Static, M::PUBLIC));
    cases.add("private", ACCESS, method(Virtual, M::PRIVATE));
    cases.add("abstract", "AbstractMethodError", method(Virtual, M::ABSTRACT));
    cases.add("native", "UnsatisfiedLinkError", method(Virtual, M::NATIVE));
    cases.add("as class", CHANGE, vec![main_class(call(OBJECT, Static, "J")), declares("J", M::STATIC)]);
    cases.add("as interface", CHANGE, vec![main_class(call("I", Interface, "I")), plain("I").m(M::PUBLIC, RESULT)]);
    cases.add(
        "static in interface",
        CHANGE,
        vec![main_class(call("A", Interface, "I")), implementor(), declares("I", M::STATIC)],
    );
    cases.add("not implemented", CHANGE, through("I", plain("A")));
    cases.add("left out", "AbstractMethodError", through("I", implementor()));
    cases.add("weaker", ACCESS, through("I", implementor().m(M::PROTECTED, RESULT)));
    cases.add("made private", "AbstractMethodError", through("I", implementor().m(M::PRIVATE, RESULT)));
    cases.add("made abstract", "AbstractMethodError", through("I", implementor().m(M::PUBLIC | M::ABSTRACT, RESULT)));
    let inherits = vec![main_class(call("A", Virtual, "A")), implementor(), declares("I", M::ABSTRACT)];
    cases.add("inherited abstract", "AbstractMethodError", inherits);
    let hides = vec![
        main_class(call("B", Virtual, "A")),
        plain("A").m(M::PUBLIC, RESULT),
        class("B", "A", &[]).m(M::PUBLIC | M::ABSTRACT, RESULT),
    ];
    cases.add("abstract again", "AbstractMethodError", hides);
    let both =
        |main| vec![main, class("A", OBJECT, &["I", "I2"]), declares("I", M::empty()), declares("I2", M::empty())];
    cases.add("two defaults", CHANGE, both(main_class(call("A", Virtual, "A"))));
    cases.add("two for super", CHANGE, both(class("Main", "A", &[]).runs(call("Main", Special, "A"))));
    let child = class("Main", "A", &[]).runs(call("Main", Special, "A"));
    cases.add("abstract super", "AbstractMethodError", vec![child, plain("A").m(M::ABSTRACT, RESULT)]);
    let reabstracted = vec![
        class("Main", "B", &[]).runs(call("Main", Special, "A")),
        class("B", "A", &["I2"]),
        class("A", OBJECT, &["I"]),
        declares("I", M::empty()),
        interface("I2", &["I"]).m(M::PUBLIC | M::ABSTRACT, RESULT),
    ];
    cases.add("default made abstract for super", "AbstractMethodError", reabstracted);
    let calls_itself = main_class(|code| {
        let index = code.pool().member(MemberKind::InterfaceMethod, "I", "run", RESULT);
        code.emit(Invoke { kind: Static, index });
    });
    let stranger = vec![calls_itself, declares("I", M::empty()).runs(call("A", Special, "I")), plain("A")];
    cases.add("receiver of another interface", ACCESS, stranger);
    let notifies = interface("I", &[]).with(|class| _ = class.add_method(M::PUBLIC | M::ABSTRACT, "notify", "()V"));
    cases.add("final in an interface", CHANGE, vec![main_class(new("A")), class("A", OBJECT, &["I"]), notifies]);
    cases.check();
}

#[test]
fn loader_constraints() {
    const GIVES_T: &str = "()LT;";
    let mut cases = Cases::new();
    // Each loader has a class T of its own, and loads it when one of its classes is initialised.
    let loads_t = |class: Class| {
        class.with(|class| {
            class
                .add_method(M::STATIC, "<clinit>", "()V")
                .set_code(|code| _ = code.emit_class(LoadConstant, "T").emit(Return(None)));
        })
    };
    let library = || vec![loads_t(plain("A")).m(M::PUBLIC, GIVES_T).f(F::PUBLIC, "LT;"), plain("T")];
    let calls = |code: &mut CodeBuilder<'_>| {
        new("A")(code);
        code.invoke(Virtual, "A", "m", GIVES_T);
    };
    cases
        .add("field", "LinkageError", vec![loads_t(main_class(access(GetField, "A", "LT;"))), plain("T")])
        .with_library(library());
    cases.add("method", "LinkageError", vec![loads_t(main_class(calls)), plain("T")]).with_library(library());
    cases.add("unused", "gives null", vec![main_class(calls), plain("T")]).with_library(library());
    let later = main_class(|code| {
        calls(code);
        code.emit_class(LoadConstant, "T");
    });
    cases.add("later", "LinkageError", vec![later, plain("T")]).with_library(library());
    let makes_b = || {
        loads_t(main_class(|code| {
            new("A")(code);
            new("B")(code);
        }))
    };
    cases
        .add("override", "LinkageError", vec![makes_b(), class("B", "A", &[]).m(M::PUBLIC, GIVES_T), plain("T")])
        .with_library(library());
    let with_interface =
        || library().into_iter().chain([interface("I", &[]).m(M::PUBLIC | M::ABSTRACT, GIVES_T)]).collect();
    cases
        .add("implement", "LinkageError", vec![makes_b(), class("B", OBJECT, &["I"]).m(M::PUBLIC, GIVES_T), plain("T")])
        .with_library(with_interface());
    let through = main_class(|code| {
        new("A")(code);
        code.invoke(Interface, "I", "m", GIVES_T);
    });
    cases.add("interface method", "LinkageError", vec![loads_t(through), plain("T")]).with_library(with_interface());
    cases.check();
}

/// `Main` calls `m` on the last of a chain of classes or interfaces, each of which declares it again.
fn chain(length: usize, of_interfaces: bool) -> Vec<Class> {
    let names: Vec<String> = (1..=length).map(|level| format!("T{level}")).collect();
    let parents = [None].into_iter().chain(names.iter().map(|name| Some(name.as_str())));
    let links = names.iter().zip(parents).map(|(name, parent)| match of_interfaces {
        true => interface(name, parent.as_slice()).m(M::PUBLIC, RESULT),
        false => class(name, parent.unwrap_or(OBJECT), &[]).m(M::empty(), RESULT),
    });
    let last = names.last().unwrap().as_str();
    let leaf = if of_interfaces { class("A", OBJECT, &[last]) } else { class("A", last, &[]) };
    let main = main_class(|code| {
        // From the top down, so that loading does not recurse.
        names.iter().for_each(|name| _ = code.emit_class(LoadConstant, name.as_str()).emit(Stack(StackOp::Pop)));
        new("A")(code);
        code.invoke(Virtual, "A", "m", RESULT);
    });
    links.chain([leaf, main]).collect()
}

#[test]
fn deep_hierarchies_work_up_to_the_limit() {
    let mut cases = Cases::new();
    cases.add("classes", "gives null", chain(500, false)).add("interfaces", "gives null", chain(500, true)).check();

    cases.add("deepest", "", chain(2047, false)).add("too deep", "", chain(2048, false));
    let printed = cases.run(cortado(), ["deepest", "too deep"]).stdout;
    let refusal = "java.lang.LinkageError: Cortado supports at most 2048 levels of supertypes, and A has more";
    assert_eq!(printed, format!("deepest: gives null\ntoo deep: {refusal}\n"));
}
