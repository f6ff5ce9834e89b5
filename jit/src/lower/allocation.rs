//! Lowering allocation: bumping through the thread's [`Tlab`], whose cells are already zero.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use gc::{SizeClass, Tlab};
use runtime::{ClassId, Object, Thread, Unrooted};

use super::safepoints::Position;
use super::{Lowering, TRUSTED};
use crate::graph::{BoxCache, Helper, Node, NodeId, Reason, Type};

impl Lowering<'_> {
    /// Gives the box's address.
    pub(super) fn box_value(&mut self, BoxCache { class, cache, length }: BoxCache, node: &Node) -> Value {
        let ty = self.graph[node.inputs[0]].ty;
        let value = self.value(node.inputs[0]);
        let shared = self.new_block();
        let (done, boxed) = self.new_block_with(types::I64);
        let lowest = self.constant(ty, BoxCache::LOWEST);
        let count = self.constant(ty, length.into());
        let index = self.ins().isub(value, lowest);
        self.leave_if(IntCC::UnsignedLessThan, index, count, shared);
        let object = self.allocate(class, None, node);
        let field = crate::classes::instance_fields(class).next().expect("a box has a field");
        self.ins().store(TRUSTED, value, object, field.offset as i32);
        self.jump(done, &[object]);
        self.switch_to(shared);
        let index = if ty == Type::Int { self.ins().uextend(types::I64, index) } else { index };
        let offset = self.ins().ishl_imm_u(index, i64::from(size_of::<Unrooted>().ilog2()));
        let array = self.constant(Type::Long, cache.address() as i64);
        let element = self.ins().iadd(offset, array);
        let reference = self.ins().uload32(TRUSTED, element, Object::ELEMENTS_OFFSET as i32);
        let address = self.decode(reference);
        self.jump(done, &[address]);
        self.switch_to(done);
        boxed
    }

    /// Gives the object's address.
    pub(super) fn allocate(&mut self, class: ClassId, length: Option<NodeId>, node: &Node) -> Value {
        let slow = self.new_cold_block();
        let (done, object) = self.new_block_with(types::I64);
        let size = match length.map(|length| self.graph.constant(length)) {
            None => Some(class.instance_size()),
            Some(fixed) => fixed
                .map(|length| Object::ELEMENTS_OFFSET as usize + ((length as u32 as usize) << class.element_shift())),
        };
        let cell = match (size.and_then(SizeClass::of), length) {
            (Some(size_class), _) => Some(self.bump(None, size_class, slow)),
            (None, Some(length)) => Some(self.bump_for_array(class, length, slow)),
            (None, None) => None,
        };
        if let Some(cell) = cell {
            self.write_header(cell, class, length);
        }
        self.jump(if cell.is_some() { done } else { slow }, cell.as_slice());

        self.switch_to(slow);
        let mut arguments = vec![self.constant(Type::Int, class.bits().into())];
        arguments.extend(length.map(|length| self.value(length)));
        let helper = if length.is_some() { Helper::AllocateArray } else { Helper::Allocate };
        let made = self.ask_preserving(helper, &arguments, Position::of(node));
        let failed = if node.state.is_some() { self.exit(Reason::OutOfMemory, node) } else { self.unwind_block() };
        let is_null = self.ins().icmp_imm_u(IntCC::Equal, made, 0);
        self.ins().brif(is_null, failed, &[], done, &[made.into()]);
        self.switch_to(done);
        object
    }

    pub(super) fn write_header(&mut self, cell: Value, class: ClassId, length: Option<NodeId>) {
        let header = self.constant(Type::Int, class.bits().into());
        self.ins().store(TRUSTED, header, cell, Object::CLASS_OFFSET as i32);
        if let Some(length) = length.map(|length| self.value(length)) {
            self.ins().store(TRUSTED, length, cell, Object::LENGTH_OFFSET as i32);
        }
    }

    /// Takes a cell of `size_class`, or of the class whose words lie `shift` bytes past those of that one.
    fn bump(&mut self, shift: Option<Value>, size_class: SizeClass, slow: ir::Block) -> Value {
        let thread = self.thread();
        let run = shift.map_or(thread, |shift| self.ins().iadd(thread, shift));
        let top = Thread::TLAB_OFFSET + Tlab::top_offset(size_class);
        let cell = self.load_at(types::I64, run, top);
        let size = match shift {
            Some(_) => self.load_at(types::I64, run, Thread::TLAB_OFFSET + Tlab::cell_bytes_offset(size_class)),
            None => self.constant(Type::Long, size_class.cell_bytes() as i64),
        };
        let next = self.ins().iadd(cell, size);
        let end = self.load_at(types::I64, run, Thread::TLAB_OFFSET + Tlab::end_offset(size_class));
        self.leave_if(IntCC::UnsignedGreaterThan, next, end, slow);
        self.ins().store(TRUSTED, next, run, top as i32);
        cell
    }

    fn bump_for_array(&mut self, class: ClassId, length: NodeId, slow: ir::Block) -> Value {
        let length = self.value(length);
        let header = Object::ELEMENTS_OFFSET as usize;
        let longest = self.constant(Type::Int, ((gc::MAX_SMALL_BYTES - header) >> class.element_shift()) as i64);
        self.leave_if(IntCC::UnsignedGreaterThan, length, longest, slow);
        let bytes = self.ins().ishl_imm_u(length, i64::from(class.element_shift()));
        let rounded = self.ins().iadd_imm_u(bytes, (header + (1 << gc::REF_SHIFT) - 1) as i64);
        let granules = self.ins().ushr_imm_u(rounded, i64::from(gc::REF_SHIFT));
        let granules = self.ins().uextend(types::I64, granules);
        let table = self.constant(Type::Long, gc::SIZE_CLASS_TABLE.as_ptr().expose_provenance() as i64);
        let entry = self.ins().iadd(table, granules);
        let index = self.ins().uload8(types::I64, TRUSTED, entry, 0);
        let shift = self.ins().ishl_imm_u(index, i64::from(Tlab::RUN_BYTES.ilog2()));
        self.bump(Some(shift), SizeClass::of(1).expect("the smallest size has a class"), slow)
    }
}
