//! Folding must never change a value, whatever the operands turn out to be.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Emitter;
use crate::graph::{Binary, Graph, Known, NodeId, Op, Relation, Type, Unary};

/// What a node of type `int` is when the parameter is `x`.
fn run(graph: &Graph, node: NodeId, x: i32) -> i32 {
    let input = |index: usize| run(graph, graph[node].inputs[index], x);
    match graph[node].op {
        Op::Const(bits) => bits as i32,
        Op::Parameter(_) => x,
        Op::Binary(op) => java(op, input(0), input(1)),
        Op::Unary(Unary::Negate) => input(0).wrapping_neg(),
        Op::Compare(relation) => holds(relation, input(0), input(1)).into(),
        op => panic!("{op:?} was not asked for"),
    }
}

fn java(op: Binary, a: i32, b: i32) -> i32 {
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.wrapping_div(b),
        Binary::Rem => a.wrapping_rem(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a.wrapping_shl(b as u32),
        Binary::Shr => a.wrapping_shr(b as u32),
        Binary::Ushr => (a as u32).wrapping_shr(b as u32) as i32,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        op => panic!("{op:?} was not asked for"),
    }
}

fn holds(relation: Relation, a: i32, b: i32) -> bool {
    match relation {
        Relation::Equal => a == b,
        Relation::Less => a < b,
        _ => (a as u32) < b as u32,
    }
}

fn int() -> impl Strategy<Value = i32> {
    prop_oneof![-4..9, prop::sample::select(&[i32::MIN, i32::MAX, 16, 31, 32, 255, 1 << 30][..]), any::<i32>()]
}

fn binary() -> impl Strategy<Value = Binary> {
    use Binary::*;
    prop::sample::select(&[Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr, Min, Max][..])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn folded_arithmetic_keeps_its_value_and_its_range(
        [x, low, high] in [int(), int(), int()],
        steps in prop::collection::vec((binary(), int(), any::<bool>()), 1..5),
        relation in prop::sample::select(&[Relation::Equal, Relation::Less, Relation::Below][..]),
        bound in int(),
    ) {
        let mut out = Emitter::new(Graph::default());
let mut node = out.append(Op::Parameter(0), Type::Int, &[], None);
let mut expected = x;
        out.graph[node].known = Known::range(low.min(x).into(), high.max(x).into());
        for (op, constant, swapped) in steps {
            let other = out.int(constant);
            let ([a, b], [left, right]) =
                if swapped { ([constant, expected], [other, node]) } else { ([expected, constant], [node, other]) };
            if b != 0 || !matches!(op, Binary::Div | Binary::Rem) {
node = out.binary(op, left, right);
expected = java(op, a, b);
            }
            prop_assert_eq!(run(&out.graph, node, x), expected);
            prop_assert!((out.known(node).min..=out.known(node).max).contains(&expected));
        }
        let limit = out.int(bound);
        let test = out.compare(relation, node, limit).node;
        prop_assert_eq!(run(&out.graph, test, x) != 0, holds(relation, expected, bound));
    }
}
