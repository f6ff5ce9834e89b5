//! Random methods, sound or nearly so, that between them use every rule of the verifier.

use classfile::build::{ClassBuilder, CodeBuilder, Label};
use classfile::bytecode::{Bytecode, Condition, FieldOp, Format, IfOperands, Instruction, InvokeKind, Opcode};
use classfile::{FieldFlags, Kind, MemberKind, MethodFlags, Primitive, Version};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const PARENT: &str = "java/io/FilterInputStream";
const LABELS: usize = 4;
const SLOTS: usize = 7;
#[rustfmt::skip]
const CLASSES: [&str; 16] = [
    "Subject", PARENT, "java/lang/Object", "java/lang/String", "java/lang/Integer", "java/lang/Number",
    "java/lang/Runnable", "java/io/Serializable", "java/lang/Error", "Absent", "[I", "[Z", "[[I", "[Ljava/lang/String;",
    "[Ljava/lang/Object;", "[Ljava/lang/Runnable;",
];
const FIELDS: [(&str, &str, &str); 4] = [
    ("Subject", "own", "I"),
    ("Subject", "inherited", "I"),
    (PARENT, "in", "Ljava/io/InputStream;"),
    ("Subject", "wide", "J"),
];
const METHODS: [(MemberKind, &str, &str, &str); 9] = [
    (MemberKind::Method, "Subject", "<init>", "()V"),
    (MemberKind::Method, PARENT, "<init>", "(Ljava/io/InputStream;)V"),
    (MemberKind::Method, "java/lang/Object", "<init>", "()V"),
    (MemberKind::Method, "java/lang/Object", "clone", "()Ljava/lang/Object;"),
    (MemberKind::Method, PARENT, "finalize", "()V"),
    (MemberKind::Method, "java/lang/Number", "longValue", "()J"),
    (MemberKind::Method, "java/io/Closeable", "close", "()V"),
    (MemberKind::InterfaceMethod, "java/lang/Runnable", "run", "()V"),
    (MemberKind::InterfaceMethod, "java/io/Closeable", "close", "()V"),
];

pub struct Random(TestRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Each step draws its instructions from a seed of its own, so it stays the same when others come and go.
#[derive(Clone, Debug)]
pub struct Program {
    major: u16,
    is_constructor: bool,
    steps: Vec<u64>,
    /// The step that each label is before.
    labels: [usize; LABELS],
}

impl Program {
    pub fn new(random: &mut Random) -> Self {
        let major = random.pick(&[48, 49, 49, 50, 52, 61]);
        Self { major, is_constructor: random.below(3) == 0, steps: Vec::new(), labels: [0; LABELS] }
    }

    pub fn mutate(&self, random: &mut Random) -> Self {
        let mut next = self.clone();
        for _ in 0..=random.below(2) {
            let at = random.below(next.steps.len() + 1);
            match random.below(8) {
                0 => next.labels[random.below(LABELS)] = at,
                1 if at < next.steps.len() => drop(next.steps.remove(at)),
                _ => next.steps.insert(at, random.0.next_u64()),
            }
        }
        next
    }

    /// With `computed` false, the code is taken on trust and gets no frames.
    pub fn class(&self, computed: bool) -> ClassBuilder<'static> {
        let mut class = ClassBuilder::new(Version { major: self.major, minor: 0 }, "Subject");
        class.set_superclass(PARENT).add_interface("java/lang/Runnable").add_field(FieldFlags::empty(), "own", "I");
        let (name, result) = if self.is_constructor { ("<init>", "V") } else { ("m", "Ljava/lang/Number;") };
        let descriptor = format!("(ILjava/lang/String;J){result}");
        class.add_method(MethodFlags::PUBLIC, name, descriptor.as_str()).set_code(|code| {
            let labels = [(); LABELS].map(|()| code.label());
            let bind = |code: &mut CodeBuilder<'_>, at| {
                for (&label, _) in labels.iter().zip(self.labels).filter(|(_, step)| self.steps.len().min(*step) == at)
                {
                    code.bind(label);
                }
            };
            for (at, &seed) in self.steps.iter().enumerate() {
                bind(code, at);
                step(code, &mut Random::new(seed), &labels);
            }
            bind(code, self.steps.len());
            code.emit(Instruction::Null).emit(Instruction::Throw);
            if !computed {
                code.assume_limits(8, SLOTS as u16);
            }
        });
        class
    }
}

fn descriptor_of(class: &str) -> String {
    if class.starts_with('[') { class.to_owned() } else { format!("L{class};") }
}

fn step(code: &mut CodeBuilder<'_>, random: &mut Random, labels: &[Label]) {
    use Instruction::*;
    let (label, class, slot) = (random.pick(labels), random.pick(&CLASSES), random.below(SLOTS) as u16);
    let kind = random.pick(&[Kind::Reference, Kind::Reference, Kind::Reference, Kind::Int, Kind::Long, Kind::Double]);
    let [first, second] = [(); 2].map(|()| code.label());
    match random.below(24) {
        0..=3 => {
            let simple: Vec<_> = Opcode::ALL.iter().filter(|opcode| opcode.format() == Format::None).collect();
            code.emit(Bytecode::new(&[*random.pick(&simple) as u8]).decode_at(0).unwrap().0)
        }
        4 => code.emit(Bytecode::new(&[Opcode::Pop as u8 + random.below(9) as u8]).decode_at(0).unwrap().0),
        5 | 6 => code.emit(Load { kind, slot }),
        7 => code.emit(Store { kind, slot }),
        8 => code.emit(random.pick(&[Null, IntConstant(1), LongConstant(7), Return(None), NewArray(Primitive::Byte)])),
        9 => code.emit(Null).emit_class(CheckCast, class),
        10 => code.emit(Null).emit_class(CheckCast, class).emit(Store { kind: Kind::Reference, slot }),
        11 => code.emit_class(random.pick(&[New, NewReferenceArray, CheckCast, InstanceOf]), class),
        12 => code.emit_class(New, random.pick(&CLASSES[..3])).emit(Stack(classfile::bytecode::StackOp::Dup)),
        13 => {
            let (holder, name, descriptor) = random.pick(&FIELDS);
            let op = random.pick(&[FieldOp::GetField, FieldOp::PutField, FieldOp::GetStatic, FieldOp::PutStatic]);
            code.field(op, holder, name, descriptor)
        }
        14 => code.field(FieldOp::PutStatic, "Subject", "sink", descriptor_of(class).as_str()),
        15 | 16 => {
            let (member, holder, name, descriptor) = random.pick(&METHODS);
            let index = code.pool().member(member, holder, name, descriptor);
            let usual = if member == MemberKind::Method { InvokeKind::Virtual } else { InvokeKind::Interface };
            let kind = random.pick(&[usual, usual, InvokeKind::Special, InvokeKind::Special, InvokeKind::Static]);
            code.emit(Invoke { kind, index })
        }
        17 => code.emit(IntConstant(0)).branch(Condition::Eq, IfOperands::IntAndZero, label),
        18 => code.branch(Condition::Ne, random.pick(&[IfOperands::References, IfOperands::ReferenceAndNull]), label),
        19 => code.emit(IntConstant(0)).switch([(0, first), (random.pick(&[1, 9]), label)], first).bind(first),
        20 => code.catch(first..label, random.pick(&[None, None, Some(class)]), random.pick(labels)).bind(first),
        21 => code
            .jsr(first)
            .goto(second)
            .bind(first)
            .emit(Store { kind: Kind::Reference, slot })
            .emit(Ret(slot))
            .bind(second),
        22 => code.jsr(label),
        _ if random.below(2) == 0 => code.emit(Ret(slot)),
        _ => code.goto(label),
    };
}
