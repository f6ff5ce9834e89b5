//! Lowering the [vector loop](crate::loops::vectorize) that goes before a scalar one.
//!
//! The loop is a small function, a [kernel], which has all the vector registers to itself, and lies after the method's code.
//! The method hands it the words at the top of the stack, and takes the results of reductions from there:
//!
//! ```text
//! trips = (n - i) rounded down to whole vectors
//! if trips > 0 { words = [trips, &a[i], &b[i], k, sum]; kernel(); sum = words[4]; i += trips }
//! ```

mod kernel;
mod operations;

use runtime::Kind;

use self::kernel::{Kernel, WORD_BYTES, Word};
use super::memory::address_at;
use super::{Lowering, int};
use crate::graph::{Binary, Loop, NodeId, Type};
use crate::lir::{Base, Callee, Form, Input, Op};
use crate::loops::vectorize::{VectorLoop, access_of};
use crate::x86_64::Condition;

/// The share of a loop's runs that are too short for a vector.
const SHORT_RUNS: f32 = 0.1;

fn long(value: i64) -> Input {
    Input::Constant(Form::Long, value)
}

fn kind_of(form: Form) -> Kind {
    match form {
        Form::Int => Kind::Int,
        Form::Float => Kind::Float,
        Form::Double => Kind::Double,
        _ => Kind::Long,
    }
}

impl Lowering<'_> {
    /// Runs what trips it can below `limit`, and updates `entering`, the values of the loop's phis, to suit.
    pub(super) fn vector_loop(&mut self, plan: &VectorLoop, around: &Loop, limit: Input, entering: &mut [Input]) {
        let graph = self.graph;
        let Some(Kernel { code, words }) = kernel::make(graph, plan) else { return };
        let phis = &graph[around.header].phis;
        let place = |phi: NodeId| phis.iter().position(|&other| other == phi).expect("it is the loop's");
        let trips = self.vector_trips(plan, entering[place(plan.counter.phi)], limit);
        let [run, skip, done] = [1.0 - SHORT_RUNS, SHORT_RUNS, 1.0].map(|share| self.new_block(share));
        let (test, inputs) = self.compare_integers(Condition::GREATER, trips, long(0));
        self.leave(Op::Branch(test), &inputs, &[run, skip]);
        self.switch_to(skip);
        self.leave(Op::Jump, entering, &[done]);

        self.switch_to(run);
        self.write_words(&words, plan, phis, entering, trips);
        self.push(Op::Call(Callee::Kernel(self.function.kernels.len())), &[]);
        self.function.kernels.push(code);
        let mut leaving = entering.to_vec();
        for &(phi, step) in plan.followers.iter().chain(&[(plan.counter.phi, 1)]) {
            let mut distance = if step == 1 { trips } else { self.operate(Binary::Mul, trips, long(step)) };
            if graph[phi].ty == Type::Int {
                distance = self.truncate(distance);
            }
            leaving[place(phi)] = self.operate(Binary::Add, distance, entering[place(phi)]);
        }
        for reduction in &plan.reductions {
            let number = words.iter().position(|&word| word == Word::Value(reduction.phi)).expect("it has a word");
            let form = self.form_of(reduction.phi);
            let load = Op::Load(kind_of(form), address_at(Base::Outgoing, number * WORD_BYTES));
            leaving[place(reduction.phi)] = Input::Anywhere(self.compute(load, form, &[]));
        }
        self.leave(Op::Jump, &leaving, &[done]);
        self.go_on_with_phis(done, entering);
    }

    /// How many trips from `first` can be made in whole vectors, as a `long`. It may be negative.
    fn vector_trips(&mut self, plan: &VectorLoop, first: Input, limit: Input) -> Input {
        let [first, limit] = [first, limit].map(|value| self.extend(value));
        let distance = self.operate(Binary::Sub, limit, first);
        let mut trips = self.operate(Binary::And, distance, long(-(plan.lanes as i64)));
        for arrays in &plan.distinct {
            let [first, second] = arrays.map(|array| self.in_form(array, Form::Address));
            let (are_same, mut inputs) = self.compare_integers(Condition::EQUAL, first, second);
            inputs.extend([long(0), trips]);
            trips = Input::Anywhere(self.compute(Op::Select(are_same), Form::Long, &inputs));
        }
        trips
    }

    fn write_words(&mut self, words: &[Word], plan: &VectorLoop, phis: &[NodeId], entering: &[Input], trips: Input) {
        let graph = self.graph;
        // For now the nodes stand for their values on the first trip. The scalar loop defines them afresh.
        let mut of_scalar_loop = Vec::new();
        for (&phi, &first) in phis.iter().zip(entering) {
            let first = self.demand_register(first).value();
            of_scalar_loop.push(std::mem::replace(&mut self.values[phi], first));
        }
        for &node in &graph[plan.counter.body].nodes {
            if graph[node].ty == Type::Int && !plan.work.contains(&node) {
                self.lower(node);
            }
        }
        for (number, &word) in words.iter().enumerate() {
            let value = self.word_value(word, plan, trips);
            let store =
                Op::Store(kind_of(self.function.form_of(value)), address_at(Base::Outgoing, number * WORD_BYTES));
            let value = self.storable(value);
            self.push(store, &[value]);
        }
        self.function.outgoing_words = self.function.outgoing_words.max(words.len());
        for (&phi, value) in phis.iter().zip(of_scalar_loop) {
            self.values[phi] = value;
        }
    }

    fn word_value(&mut self, word: Word, plan: &VectorLoop, trips: Input) -> Input {
        match word {
            Word::Trips => trips,
            Word::Value(node) => self.input(node),
            Word::LaneNumbers => long(i64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7])),
            Word::Lanes => int(plan.lanes as i64),
            Word::Address(node) => {
                let access = access_of(self.graph, node).expect("it is a load or a store");
                let (address, inputs) = self.address_of(access, &self.graph[node].inputs[..2]);
                Input::Anywhere(self.compute(Op::AddressOf(address), Form::Long, &inputs))
            }
        }
    }
}
