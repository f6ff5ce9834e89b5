//! Lowering the allocation of objects [on the stack](crate::passes::stack).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use runtime::heap::FrameObjects;
use runtime::{ClassId, Object};

use super::{Lowering, TRUSTED};
use crate::graph::{FramePlace, Helper, Node, Type};

/// A larger object is zeroed by a loop.
const STRAIGHT_BYTES: usize = 16 * FramePlace::UNIT;

impl Lowering<'_> {
    /// Takes the frame's room for a `direction` of 1, and gives it back for -1.
    pub(super) fn move_frame_top(&mut self, direction: i64) {
        if !self.graph.frame_places.is_empty() {
            let top = self.load_from_thread(types::I64, FrameObjects::TOP_OFFSET);
            let thread = self.thread();
            let bytes = self.graph.frame_bytes() as i64;
            let moved = self.ins().iadd_imm_s(top, direction * bytes);
            self.ins().store(TRUSTED, moved, thread, FrameObjects::TOP_OFFSET as i32);
        }
    }

    /// Gives the object's address. It is in the heap after all if there is no room.
    pub(super) fn allocate_in_frame(&mut self, class: ClassId, place: FramePlace, node: &Node) -> Value {
        let length = node.inputs.first().copied();
        let varying = length.filter(|&length| self.graph.constant(length).is_none()).map(|length| self.value(length));
        let full = self.new_cold_block();
        let (done, object) = self.new_block_with(types::I64);
        let in_heap = if varying.is_some() { self.new_block() } else { self.new_cold_block() };
        if let Some(length) = varying {
            let longest = (place.bytes - Object::ELEMENTS_OFFSET as usize) >> class.element_shift();
            let longest = self.constant(Type::Int, longest as i64);
            self.leave_if(IntCC::UnsignedGreaterThan, length, longest, in_heap);
        }
        let [top, capacity] = [FrameObjects::TOP_OFFSET, FrameObjects::CAPACITY_OFFSET]
            .map(|offset| self.load_from_thread(types::I64, offset));
        self.leave_if(IntCC::UnsignedGreaterThan, top, capacity, full);
        let start = self.load_from_thread(types::I64, FrameObjects::START_OFFSET);
        let end = self.ins().iadd(start, top);
        let below = self.graph.frame_bytes() - place.offset;
        let cell = self.ins().iadd_imm_s(end, -(below as i64));
        self.zero(cell, place.bytes, varying.map(|length| (length, class.element_shift().into())));
        self.write_header(cell, class, length);
        self.jump(done, &[cell]);

        self.switch_to(full);
        self.leave_unless_zero(capacity, in_heap);
        self.call_helper(Helper::ProvideFrameObjects, &[], None);
        self.jump(in_heap, &[]);

        self.switch_to(in_heap);
        let is_cold = self.cursor.func.layout.is_cold(in_heap);
        let was_cold = std::mem::replace(&mut self.is_cold, is_cold);
        let made = self.allocate(class, length, node);
        self.is_cold = was_cold;
        self.jump(done, &[made]);
        self.switch_to(done);
        object
    }

    /// Zeroes `bytes`, or only an array's header and its `elements`: a length, and the shift that makes it bytes.
    fn zero(&mut self, cell: Value, bytes: usize, elements: Option<(Value, i64)>) {
        let zero = self.constant(Type::Long, 0);
        let zeros = self.ins().splat(types::I64X2, zero);
        if elements.is_none() && bytes <= STRAIGHT_BYTES {
            for at in (0..bytes).step_by(FramePlace::UNIT) {
                self.ins().store(TRUSTED, zeros, cell, at as i32);
            }
            return;
        }
        let size = match elements {
            None => self.constant(Type::Long, bytes as i64),
            Some((length, shift)) => {
                let length = self.ins().uextend(types::I64, length);
                let contents = self.ins().ishl_imm_u(length, shift);
                self.ins().iadd_imm_u(contents, i64::from(Object::ELEMENTS_OFFSET))
            }
        };
        let end = self.ins().iadd(cell, size);
        let (again, at) = self.new_block_with(types::I64);
        let done = self.new_block();
        self.jump(again, &[cell]);
        self.switch_to(again);
        self.ins().store(TRUSTED, zeros, at, 0);
        let next = self.ins().iadd_imm_u(at, FramePlace::UNIT as i64);
        let goes_on = self.ins().icmp(IntCC::UnsignedLessThan, next, end);
        self.ins().brif(goes_on, again, &[next.into()], done, &[]);
        self.switch_to(done);
    }
}
