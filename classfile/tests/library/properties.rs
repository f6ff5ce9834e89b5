//! Seeded properties: what is built reads back as it was meant, and no damage makes anything panic.

use classfile::build::ClassBuilder;
use classfile::bytecode::{Condition, IfOperands, Instruction};
use classfile::verify::verify;
use classfile::{ClassFile, Constant, FieldFlags, JavaString, Kind, Version};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::exercise::{exercise, reassemble};
use crate::programs::{Program, Random};
use crate::{class_path, jdk, subject};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() }
}

fn instructions<'a>(class: &'a ClassFile<'a>) -> Vec<(u32, Instruction<'a>)> {
    class.method(0).unwrap().code().unwrap().unwrap().bytecode.instructions().map(Result::unwrap).collect()
}

fn any_instruction() -> impl Strategy<Value = Instruction<'static>> {
    use Instruction::*;
    let kind = || select(&[Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference]);
    let slot = || prop_oneof![0..6_u16, 250..260_u16, 0..65533_u16];
    prop_oneof![
        prop_oneof![-200..200, -40_000..40_000, any::<i32>()].prop_map(IntConstant),
        prop_oneof![-1..3_i64, any::<i64>()].prop_map(LongConstant),
        prop_oneof![select(&[0.0, -0.0, 1.0, 2.0]), any::<u32>().prop_map(f32::from_bits)].prop_map(FloatConstant),
        prop_oneof![select(&[0.0, -0.0, 1.0, 2.0]), any::<u64>().prop_map(f64::from_bits)].prop_map(DoubleConstant),
        (kind(), slot()).prop_map(|(kind, slot)| Load { kind, slot }),
        (kind(), slot()).prop_map(|(kind, slot)| Store { kind, slot }),
        (slot(), prop_oneof![-130..130_i16, any::<i16>()]).prop_map(|(slot, amount)| Increment { slot, amount }),
        slot().prop_map(Ret),
    ]
}

/// A form in which NaNs equal themselves, zeros keep their signs, and numbers in the pool are looked up.
fn exactly(class: &ClassFile<'_>, instruction: Instruction<'_>) -> String {
    use Instruction::*;
    match instruction {
        FloatConstant(value) => format!("float {:x}", value.to_bits()),
        DoubleConstant(value) => format!("double {:x}", value.to_bits()),
        LoadConstant(index) => match class.pool().get(index).unwrap() {
            Constant::Integer(value) => exactly(class, IntConstant(value)),
            Constant::Long(value) => exactly(class, LongConstant(value)),
            Constant::Float(value) => exactly(class, FloatConstant(value)),
            Constant::Double(value) => exactly(class, DoubleConstant(value)),
            other => format!("{other:?}"),
        },
        other => format!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn instructions_read_back(written in vec(any_instruction(), 1..400)) {
        let bytes = subject(49, "()V", |code| {
            written.iter().fold(code.assume_limits(0, 0), |code, &instruction| code.emit(instruction));
        }).finish().unwrap();
        let class = ClassFile::parse(&bytes).unwrap();
        let read: Vec<_> = instructions(&class).into_iter().map(|(_, read)| exactly(&class, read)).collect();
        prop_assert_eq!(read, written.iter().map(|&written| exactly(&class, written)).collect::<Vec<_>>());
    }

    #[test]
    fn members_and_text_read_back(fields in btree_map("[^.;\\[/]{1,12}", vec(any::<u16>(), 0..20), 0..30)) {
        let mut builder = ClassBuilder::new(Version { major: 61, minor: 0 }, "Subject");
        for (name, units) in &fields {
            let mut field = builder.add_field(FieldFlags::STATIC, name.as_str(), "Ljava/lang/String;");
            let value = field.pool().string(JavaString::from_utf16(units.iter().copied()));
            field.set_attribute("ConstantValue", value.to_be_bytes().into());
        }
        let bytes = builder.finish().unwrap();
        let class = ClassFile::parse(&bytes).unwrap();
        let read = class.fields().map(|field| {
            let value = class.pool().string(field.attributes().constant_value().unwrap().unwrap()).unwrap();
            (field.name().unwrap().to_string(), value.utf16().collect::<Vec<_>>())
        });
        prop_assert!(read.eq(fields));
    }

    /// Block `n` pushes `n`, branches on it, and is then padded.
    #[test]
    fn jumps_reach_their_labels_however_far(blocks in vec((any::<Index>(), prop_oneof![0..4_usize, 9000..10_900_usize]), 1..7)) {
        let bytes = subject(61, "()V", |code| {
            let labels: Vec<_> = blocks.iter().map(|_| code.label()).collect();
            for (number, (target, padding)) in blocks.iter().enumerate() {
                code.bind(labels[number]).emit(Instruction::IntConstant(number as i32));
                code.branch(Condition::Lt, IfOperands::IntAndZero, *target.get(&labels));
                (0..*padding).fold(&mut *code, |code, _| code.emit(Instruction::Nop));
            }
            code.emit(Instruction::Return(None));
        }).finish().unwrap();
        let class = ClassFile::parse(&bytes).unwrap();
        verify(&class, &mut class_path()).unwrap();
        let read = instructions(&class);
        let starts: Vec<_> = (0..read.len()).filter(|&at| matches!(read[at].1, Instruction::IntConstant(_))).collect();
        for (&start, (wanted, _)) in starts.iter().zip(&blocks) {
            let taken = match (read[start + 1].1, read[start + 2].1) {
                (Instruction::If { condition: Condition::Lt, target, .. }, _) => Some(target),
                (Instruction::If { condition: Condition::Ge, target, .. }, Instruction::Goto(far)) => {
                    (target == read[start + 3].0).then_some(far)
                }
                _ => None,
            };
            prop_assert_eq!(taken, Some(read[*wanted.get(&starts)].0));
        }
    }

    #[test]
    fn switches_send_each_key_its_way(
        keys in prop_oneof![btree_set(-9..9, 0..18), btree_set(any::<i32>(), 0..9), btree_set(i32::MAX - 3..=i32::MAX, 1..4)],
        padding in 0..4,
    ) {
        let bytes = subject(61, "(I)I", |code| {
            let (cases, default): (Vec<_>, _) = (keys.iter().rev().map(|&key| (key, code.label())).collect(), code.label());
            (0..padding).fold(&mut *code, |code, _| code.emit(Instruction::Nop));
            code.emit(Instruction::Load { kind: Kind::Int, slot: 0 }).switch(cases.clone(), default);
            for (key, label) in cases {
                code.bind(label).emit(Instruction::IntConstant(key)).emit(Instruction::Return(Some(Kind::Int)));
            }
            code.bind(default).emit(Instruction::Null).emit(Instruction::Throw);
        }).finish().unwrap();
        let class = ClassFile::parse(&bytes).unwrap();
        verify(&class, &mut class_path()).unwrap();
        let read = instructions(&class);
        let Instruction::Switch(switch) = read[padding as usize + 1].1 else { panic!("no switch in {read:?}") };
        let cases: Vec<_> = switch.cases().filter(|&(_, target)| target != switch.default_target()).collect();
        prop_assert!(cases.iter().map(|(key, _)| key).eq(&keys));
        for (key, target) in cases {
            let (_, first) = read.iter().find(|(offset, _)| *offset == target).unwrap();
            prop_assert_eq!(exactly(&class, *first), exactly(&class, Instruction::IntConstant(key)));
        }
    }

    #[test]
    fn built_code_is_a_fixed_point_of_reassembly(seed: u64) {
        let (mut random, mut class_path) = (Random::new(seed), class_path());
        let mut program = Program::new(&mut random);
        for _ in 0..40 {
            let next = program.mutate(&mut random);
            let Ok(bytes) = next.class(true).finish_with(&mut class_path) else { continue };
            let class = ClassFile::parse(&bytes).unwrap();
            prop_assert!(reassemble(&class).finish_with(&mut class_path).unwrap() == bytes);
            program = next;
        }
    }
}

#[test]
fn no_damage_makes_anything_panic() {
    let originals: Vec<_> = jdk::CLASSES.values().filter(|bytes| bytes.len() < 6000).collect();
    let class_path = std::cell::RefCell::new(class_path());
    let damage = (any::<Index>(), vec(any::<(Index, u8)>(), 1..4), prop::option::weighted(0.1, any::<Index>()));
    proptest!(seeded(20_000), |((which, changes, cut) in damage, major in select(&[45, 49, 50, 61]))| {
        let mut bytes = which.get(&originals).to_vec();
        bytes[7] = major;
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(cut.map_or(bytes.len(), |cut| cut.index(bytes.len())));
        exercise(&bytes, &mut *class_path.borrow_mut());
    });
}
