//! The graph before and after each pass that needs no classes. `BLESS=1` records the files in `golden/` anew.
//!
//! Escape analysis needs a VM, so its cases are Java programs: see `escape/golden/`.

use std::path::Path;

use runtime::Kind;

use super::*;
use crate::emit::{Condition, Edge, Emitter};
use crate::graph::{Access, Binary, Known, NodeId, Op, Reason, Relation, Type};
use crate::loops::vectorize;

struct Method {
    out: Emitter,
    arrays: [NodeId; 2],
    count: NodeId,
}

impl Method {
    /// `(int[] a, int[] b, int count)`, whose body is `for (int i = 0; i < count; i++) sum = body(i, sum)`.
    fn looping(body: impl FnOnce(&mut Method, NodeId, NodeId) -> NodeId) -> Graph {
        let mut out = Emitter::new(Graph::default());
        let mut parameter = |index, ty| out.append(Op::Parameter(index), ty, &[], None);
        let arrays = [0, 1].map(|index| parameter(index, Type::Ref));
        let count = parameter(2, Type::Int);
        let mut values = [out.int(0); 2];
        let header = out.begin_loop(&mut values, |_| Some(Known::ANY), u64::MAX, None);
        let goes_on = out.less(values[0], count);
        let [inside, outside] = out.branch(goes_on, 0.99).map(Option::unwrap);
        out.enter(inside);
        let mut method = Method { out, arrays, count };
        let sum = body(&mut method, values[0], values[1]);
        let Method { mut out, .. } = method;
        let next = out.binary_with(Binary::Add, values[0], 1);
        out.run(Op::Poll, &[]);
        out.repeat_loop(&header, &[next, sum], None);
        out.enter(outside);
        out.finish(Op::Return, &[values[1]], None);
        out.graph
    }

    fn checked(&mut self, array: usize, index: NodeId) -> [NodeId; 2] {
        let is_null = self.out.is_zero(self.arrays[array]);
        self.out.guard(!is_null, Reason::Exception, None);
        let length = self.out.length(self.arrays[array]);
        let is_inside = self.out.compare(Relation::Below, index, length);
        self.out.guard(is_inside, Reason::Exception, None);
        [self.arrays[array], index]
    }

    fn load(&mut self, array: usize, index: NodeId) -> NodeId {
        let address = self.checked(array, index);
        self.out.load(Access::element(Kind::Int), &address, Known::ANY)
    }

    fn store(&mut self, array: usize, index: NodeId, value: NodeId) {
        let address = self.checked(array, index);
        self.out.store(Access::element(Kind::Int), &address, value, None);
    }

    /// `condition ? value() : otherwise`
    fn when(&mut self, condition: Condition, otherwise: NodeId, value: impl FnOnce(&mut Method) -> NodeId) -> NodeId {
        let [holds, fails] = self.out.branch(condition, 0.9).map(Option::unwrap);
        self.out.enter(holds);
        let value = value(self);
        let skipping = Edge { block: fails, values: vec![otherwise], state: None, site: None };
        let edges = self.out.leave(vec![value], None).into_iter().chain([skipping]).collect();
        self.out.merge(edges).unwrap()[0]
    }
}

fn golden(name: &str, mut graph: Graph, pass: impl FnOnce(&mut Graph, &Order)) {
    let before = graph.to_string();
    let order = Order::new(&graph);
    pass(&mut graph, &order);
    graph.verify(&Order::new(&graph), name);
    let actual = format!("{before}\n=>\n\n{graph}");
    let path = format!("src/passes/golden/{name}.txt");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(&path, &actual).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == actual, "{name} has become:\n{actual}");
}

fn simplified(mut graph: Graph) -> Graph {
    let order = Order::new(&graph);
    copy::simplify(&mut graph, &order)
}

/// `sum += a[i + 1] * b[0]`
fn scaled_sum() -> Graph {
    Method::looping(|method, i, sum| {
        let next = method.out.binary_with(Binary::Add, i, 1);
        let zero = method.out.int(0);
        let element = method.load(0, next);
        let scale = method.load(1, zero);
        let product = method.out.binary(Binary::Mul, element, scale);
        method.out.binary(Binary::Add, sum, product)
    })
}

#[test]
fn copying_uses_the_counters_range_and_drops_a_constant_phi() {
    let graph = Method::looping(|method, i, sum| {
        let half = method.out.binary_with(Binary::Div, i, 2);
        method.store(0, half, sum);
        sum
    });
    golden("copy", graph, |graph, _| *graph = simplified(std::mem::take(graph)));
}

#[test]
fn an_unused_load_goes_and_its_checks_stay() {
    let graph = Method::looping(|method, i, _| {
        method.load(0, i);
        i
    });
    golden("dead_code", graph, dead_code::remove);
}

#[test]
fn a_loop_that_only_counts_becomes_a_product() {
    let graph = Method::looping(|method, _, sum| method.out.binary_with(Binary::Add, sum, 3));
    golden("empty_loops", graph, |graph, order| {
        assert!(empty_loops::skip(graph, order));
        *graph = simplified(std::mem::take(graph));
    });
}

#[test]
fn invariant_checks_and_loads_leave_the_loop() {
    golden("hoist", simplified(scaled_sum()), |graph, order| hoist::hoist_invariants(graph, order, &|_, _| true));
}

#[test]
fn nothing_is_hoisted_past_an_invariant_branch() {
    let graph = Method::looping(|method, _, sum| {
        let is_null = method.out.is_zero(method.arrays[0]);
        method.when(!is_null, sum, |method| method.load(0, method.count))
    });
    golden("hoist_barred", simplified(graph), |graph, order| hoist::hoist_invariants(graph, order, &|_, _| true));
}

#[test]
fn an_invariant_branch_chooses_between_two_loops() {
    let mut graph = simplified(Method::looping(|method, i, sum| {
        let is_null = method.out.is_zero(method.arrays[0]);
        method.when(!is_null, sum, |method| method.load(0, i))
    }));
    let order = Order::new(&graph);
    hoist::hoist_invariants(&mut graph, &order, &|_, _| true);
    golden("unswitch", graph, |graph, order| {
        *graph = simplified(peel_and_unswitch::remove_invariant_tests(graph, order, &|_, _| true).unwrap());
    });
}

#[test]
fn a_range_check_is_made_once_for_the_last_trip() {
    let mut graph = simplified(scaled_sum());
    let order = Order::new(&graph);
    hoist::hoist_invariants(&mut graph, &order, &|_, _| true);
    golden("range_checks", graph, |graph, order| {
        range_checks::remove_from_counted_loops(graph, order, &|_, _| true);
        *graph = simplified(std::mem::take(graph));
    });
}

#[test]
fn a_short_loop_gets_one_before_it_that_makes_four_trips_at_a_time() {
    let mut graph = simplified(Method::looping(|method, i, hash| {
        let element = method.load(0, i);
        let scaled = method.out.binary_with(Binary::Mul, hash, 31);
        method.out.binary(Binary::Add, scaled, element)
    }));
    let order = Order::new(&graph);
    hoist::hoist_invariants(&mut graph, &order, &|_, _| true);
    range_checks::remove_from_counted_loops(&mut graph, &order, &|_, _| true);
    golden("unroll", simplified(graph), |graph, order| {
        *graph = unroll::unroll_short_loops(graph, order).unwrap();
    });
}

#[test]
fn a_loop_is_vectorised_unless_a_trip_needs_the_one_before() {
    let plan = |graph| {
        let (graph, order) = optimize(graph, false, &|_, _| true);
        vectorize::plan(&graph, &order, &order.loops[0]).map(|plan| (plan.reductions.len(), plan.distinct.len()))
    };
    let shifting = |target| {
        Method::looping(|method, i, sum| {
            let value = method.load(0, i);
            let next = method.out.binary_with(Binary::Add, i, 1);
            method.store(target, next, value);
            sum
        })
    };
    assert_eq!([scaled_sum(), shifting(1), shifting(0)].map(plan), [Some((1, 0)), Some((0, 1)), None]);
}
