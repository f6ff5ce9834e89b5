//! Lowering the [vector loop](crate::loops::vectorize) that goes before a scalar one.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use rustc_hash::FxHashMap;

use super::arithmetic::arithmetic;
use super::{Lowering, TRUSTED, machine_type};
use crate::graph::{Binary, BlockId, Loop, NodeId, Op, Type, Unary};
use crate::loops::vectorize::{Reduction, VECTOR_BYTES, VectorLoop};

/// A loop that usually has this many vectors' worth of trips does [`UNROLLED`] in each of its own.
const LONG: usize = 16;
const UNROLLED: usize = 4;

type Vectors = FxHashMap<NodeId, Value>;

fn vector_type(ty: Type, element_bytes: usize) -> ir::Type {
    let lane = if ty.is_floating() {
        machine_type(ty)
    } else {
        ir::Type::int_with_byte_size(element_bytes as u16).expect("an element takes 1, 2, 4 or 8 bytes")
    };
    lane.by((VECTOR_BYTES / element_bytes) as u32).expect("the lanes fill a vector")
}

impl Lowering<'_> {
    /// Runs what trips it can below `limit`, and updates `entering`, the values of the loop's phis, to suit.
    pub(super) fn vector_loop(&mut self, plan: &VectorLoop, around: &Loop, limit: Value, entering: &mut [Value]) {
        let graph = self.graph;
        let lanes = VECTOR_BYTES / plan.element_bytes;
        let copies = if around.trips >= (LONG * lanes) as f32 { UNROLLED } else { 1 };
        let place =
            |phi: NodeId| graph[around.header].phis.iter().position(|&other| other == phi).expect("it is the loop's");
        let mut vectors = self.splat_invariants(plan, around.header);
        let last = self.last_start(plan, limit, lanes * copies);
        let mut first = vec![self.ins().sextend(types::I64, entering[place(plan.counter.phi)])];
        for &Reduction { phi, next } in &plan.reductions {
            // Zero changes no sum; and taking a value twice changes no other reduction.
            let is_sum = matches!(graph[next].op, Op::Binary(Binary::Add | Binary::Xor));
            let neutral = if is_sum { self.constant(graph[phi].ty, 0) } else { entering[place(phi)] };
            first.push(self.ins().splat(vector_type(graph[phi].ty, plan.element_bytes), neutral));
        }
        let header = self.new_block();
        let done = self.new_block();
        let dfg = &mut self.cursor.func.dfg;
        let current: Vec<Value> =
            first.iter().map(|&value| dfg.append_block_param(header, dfg.value_type(value))).collect();
        self.jump(header, &first);
        self.switch_to(header);
        self.leave_if(IntCC::SignedGreaterThan, current[0], last, done);
        let counter = self.ins().ireduce(types::I32, current[0]);
        let mut next = current.clone();
        let places = self.vector_places(plan, counter);
        for copy in 0..copies {
            vectors.extend(plan.reductions.iter().zip(&next[1..]).map(|(reduction, &value)| (reduction.phi, value)));
            for &node in &plan.work {
                self.vector_node(node, plan, &places, copy, &mut vectors);
            }
            for (reduction, value) in plan.reductions.iter().zip(&mut next[1..]) {
                *value = vectors[&reduction.next];
            }
        }
        next[0] = self.ins().iadd_imm_u(current[0], (lanes * copies) as i64);
        self.jump(header, &next);

        self.switch_to(done);
        entering[place(plan.counter.phi)] = self.ins().ireduce(types::I32, current[0]);
        for (&Reduction { phi, next }, &vector) in plan.reductions.iter().zip(&current[1..]) {
            let Op::Binary(op) = graph[next].op else { unreachable!("a reduction is binary") };
            for lane in 0..lanes {
                let part = self.ins().extractlane(vector, lane as u8);
                entering[place(phi)] = arithmetic(self.ins(), op, false, entering[place(phi)], part);
            }
        }
    }

    /// The last value of the counter, as a `long`, from which `trips` more may run together.
    fn last_start(&mut self, plan: &VectorLoop, limit: Value, trips: usize) -> Value {
        let limit = self.ins().sextend(types::I64, limit);
        let mut last = self.ins().iadd_imm_s(limit, -(trips as i64));
        for arrays in &plan.distinct {
            let [first, second] = arrays.map(|array| self.address(array));
            let never = self.constant(Type::Long, i64::MIN);
            let are_same = self.ins().icmp(IntCC::Equal, first, second);
            last = self.ins().select(are_same, never, last);
        }
        last
    }

    fn splat_invariants(&mut self, plan: &VectorLoop, header: BlockId) -> Vectors {
        let graph = self.graph;
        let mut vectors = Vectors::default();
        for node in plan.work.iter().map(|&node| &graph[node]) {
            let operands = match node.op {
                Op::Load(_) | Op::Store(_) => &node.inputs[2..],
                Op::Binary(Binary::Shl | Binary::Shr | Binary::Ushr) => &node.inputs[..1],
                _ => &node.inputs[..],
            };
            for &operand in
                operands.iter().filter(|&&operand| graph[operand].block != header && !plan.work.contains(&operand))
            {
                let ty = vector_type(graph[operand].ty, plan.element_bytes);
                let mut value = self.value(operand);
                if plan.element_bytes < 4 {
                    value = self.ins().ireduce(ty.lane_type(), value);
                }
                vectors.insert(operand, self.ins().splat(ty, value));
            }
        }
        vectors
    }

    /// The address and displacement of each access, on the trip with this `counter`.
    fn vector_places(&mut self, plan: &VectorLoop, counter: Value) -> FxHashMap<NodeId, (Value, i32)> {
        let graph = self.graph;
        let phi = plan.counter.phi;
        // The scalar loop, which comes later, defines these nodes afresh.
        let scalar_counter = self.values[phi].replace(counter);
        let indices = graph[plan.counter.body]
            .nodes
            .iter()
            .filter(|&&node| graph[node].ty == Type::Int && !plan.work.contains(&node));
        for &index in indices {
            self.lower(index);
        }
        let place = |&id: &NodeId| match graph[id].op {
            Op::Load(access) | Op::Store(access) => Some((id, self.place(access, &graph[id].inputs[..2]))),
            _ => None,
        };
        let places = plan.work.iter().filter_map(place).collect();
        self.values[phi] = scalar_counter;
        places
    }

    fn vector_node(
        &mut self,
        id: NodeId,
        plan: &VectorLoop,
        places: &FxHashMap<NodeId, (Value, i32)>,
        copy: usize,
        vectors: &mut Vectors,
    ) {
        let node = &self.graph[id];
        let place = || (places[&id].0, places[&id].1 + (copy * VECTOR_BYTES) as i32);
        let operand = |index: usize| vectors[&node.inputs[index]];
        let is_floating = node.ty.is_floating();
        let value = match node.op {
            Op::Load(_) => self.ins().load(vector_type(node.ty, plan.element_bytes), TRUSTED, place().0, place().1),
            Op::Store(_) => {
                self.ins().store(TRUSTED, operand(2), place().0, place().1);
                return;
            }
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::Ushr)) => {
                let count = self.value(node.inputs[1]);
                arithmetic(self.ins(), op, false, operand(0), count)
            }
            Op::Binary(op) => arithmetic(self.ins(), op, is_floating, operand(0), operand(1)),
            Op::Unary(Unary::ToByte | Unary::ToShort) => operand(0),
            Op::Unary(op) => self.unary_within_type(op, is_floating, operand(0)),
            op => unreachable!("{op:?} has no lanes"),
        };
        vectors.insert(id, value);
    }
}
