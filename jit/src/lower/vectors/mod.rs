//! Lowering the [vector loop](crate::loops::vectorize) that goes before a scalar one.
//!
//! Cranelift's vectors stop at 128 bits, so the loop is a small function of our own making, a [kernel], which lies after
//! the method's code. The method hands it a block of words, and takes the results of reductions from there:
//!
//! ```text
//! trips = (n - i) rounded down to whole vectors
//! if trips > 0 { words = [trips, &a[i], &b[i], k, sum]; kernel(words); sum = words[4]; i += trips }
//! ```

mod kernel;
mod x86_64;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};

use self::kernel::{Kernel, WORD_BYTES, Word};
use super::{Lowering, calls, machine_type};
use crate::graph::{Loop, NodeId, Type};
use crate::loops::vectorize::{VectorLoop, access_of};

/// Tells the name of a kernel from that of a helper.
pub(super) const KERNEL_NAMESPACE: u32 = 1;
/// A cache line.
const KERNEL_ALIGNMENT: usize = 64;

/// Puts `kernel` after a method's `code`, and fills in the distance of the call that is at this `offset`.
pub(super) fn append_kernel(code: &mut Vec<u8>, kernel: &[u8], offset: usize) {
    code.resize(code.len().next_multiple_of(KERNEL_ALIGNMENT), 0);
    let field = offset..offset + size_of::<u32>();
    let distance = (code.len() - field.end) as u32;
    code[field].copy_from_slice(&distance.to_le_bytes());
    code.extend(kernel);
}

impl Lowering<'_> {
    /// Runs what trips it can below `limit`, and updates `entering`, the values of the loop's phis, to suit.
    pub(super) fn vector_loop(&mut self, plan: &VectorLoop, around: &Loop, limit: Value, entering: &mut [Value]) {
        let graph = self.graph;
        let Some(Kernel { code, words }) = kernel::make(graph, plan) else { return };
        let phis = &graph[around.header].phis;
        let place = |phi: NodeId| phis.iter().position(|&other| other == phi).expect("it is the loop's");
        let trips = self.vector_trips(plan, entering[place(plan.counter.phi)], limit);
        let run = self.new_block();
        let done = self.new_block();
        let unchanged: Vec<ir::BlockArg> = entering.iter().map(|&value| value.into()).collect();
        let has_none = self.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, trips, 0);
        self.ins().brif(has_none, done, &unchanged, run, &[]);

        self.switch_to(run);
        // For the words, the nodes stand for their values on the first trip. The scalar loop defines them afresh.
        let of_scalar_loop: Vec<_> =
            phis.iter().zip(&*entering).map(|(&phi, &it)| self.values[phi].replace(it)).collect();
        self.lower_indices(plan);
        let block = self.scratch_slot((words.len() * WORD_BYTES) as u32);
        for (number, &word) in words.iter().enumerate() {
            let value = self.word_value(word, plan, trips);
            self.ins().stack_store(types::I64, value, block, (number * WORD_BYTES) as i32);
        }
        for (&phi, value) in phis.iter().zip(of_scalar_loop) {
            self.values[phi] = value;
        }
        let address = self.ins().stack_addr(types::I64, block, 0);
        self.call_kernel(code, address);

        let mut leaving = entering.to_vec();
        for &(phi, step) in plan.followers.iter().chain(&[(plan.counter.phi, 1)]) {
            let mut distance = self.ins().imul_imm_s(trips, step);
            if graph[phi].ty == Type::Int {
                distance = self.ins().ireduce(types::I32, distance);
            }
            leaving[place(phi)] = self.ins().iadd(entering[place(phi)], distance);
        }
        for reduction in &plan.reductions {
            let number = words.iter().position(|&word| word == Word::Value(reduction.phi)).expect("it has a word");
            let ty = machine_type(graph[reduction.phi].ty);
            leaving[place(reduction.phi)] = self.load_at(ty, address, number * WORD_BYTES);
        }
        self.jump(done, &leaving);

        self.switch_to(done);
        let dfg = &mut self.cursor.func.dfg;
        for value in entering {
            *value = dfg.append_block_param(done, dfg.value_type(*value));
        }
    }

    /// How many trips from `first` can be made in whole vectors, as a `long`. It may be negative.
    fn vector_trips(&mut self, plan: &VectorLoop, first: Value, limit: Value) -> Value {
        let [first, limit] = [first, limit].map(|value| self.ins().sextend(types::I64, value));
        let distance = self.ins().isub(limit, first);
        let mut trips = self.ins().band_imm_s(distance, -(plan.lanes as i64));
        for arrays in &plan.distinct {
            let [first, second] = arrays.map(|array| self.address(array));
            let none = self.constant(Type::Long, 0);
            let are_same = self.ins().icmp(IntCC::Equal, first, second);
            trips = self.ins().select(are_same, none, trips);
        }
        trips
    }

    fn lower_indices(&mut self, plan: &VectorLoop) {
        let graph = self.graph;
        for &node in &graph[plan.counter.body].nodes {
            if graph[node].ty == Type::Int && !plan.work.contains(&node) {
                self.lower(node);
            }
        }
    }

    fn word_value(&mut self, word: Word, plan: &VectorLoop, trips: Value) -> Value {
        match word {
            Word::Trips => trips,
            Word::Value(node) => self.value(node),
            Word::LaneNumbers => self.constant(Type::Long, i64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7])),
            Word::Lanes => self.constant(Type::Int, plan.lanes as i64),
            Word::Address(node) => {
                let access = access_of(self.graph, node).expect("it is a load or a store");
                let (base, displacement) = self.place(access, &self.graph[node].inputs[..2]);
                self.ins().iadd_imm_s(base, i64::from(displacement))
            }
        }
    }

    fn call_kernel(&mut self, code: Vec<u8>, words: Value) {
        let name = ir::UserExternalName::new(KERNEL_NAMESPACE, self.kernels.len() as u32);
        self.kernels.push(code);
        let kernel = self.import_function(name, calls::signature([Type::Long], Type::Void));
        self.ins().call(kernel, &[words]);
    }
}
