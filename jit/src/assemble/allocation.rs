//! The machine code that makes an object: by bumping through the thread's [`Tlab`], whose cells are already zero, or in the
//! frame's room [on the stack](crate::passes::stack).

use gc::{SizeClass, Tlab};
use runtime::heap::FrameObjects;
use runtime::{ClassId, Object, Thread, Unrooted};

use super::Writer;
use super::calls::in_thread;
use super::moves::register;
use crate::classes;
use crate::graph::{BoxCache, FramePlace, Helper};
use crate::lir::{Form, NewObject, Place, Placed};
use crate::x86_64::opcodes::*;
use crate::x86_64::{Condition, FLOAT_SCRATCH, Label, Memory, Register, SCRATCH, Size};

/// A larger object on the stack is zeroed by a loop.
const STRAIGHT_BYTES: usize = 16 * FramePlace::UNIT;
const ARRAY_HEADER_BYTES: usize = Object::ELEMENTS_OFFSET as usize;

impl Writer<'_> {
    pub(super) fn allocate(&mut self, NewObject { class, place, cache }: NewObject, it: &Placed) {
        let [slow, made, done] = self.new_labels();
        let length = if class.is_array() { Some(it.inputs[0]) } else { None };
        if let Some(cache) = cache {
            self.share_box(cache, it, done);
        }
        match place {
            Some(place) => self.take_from_frame(class, place, length, it, [slow, made]),
            None => self.take_from_tlab(class, length, it, slow),
        }
        self.write_header(class, length, it.output);
        self.out.place(made);
        if let Some(BoxCache { class, .. }) = cache {
            let field = classes::instance_fields(class).next().expect("a box has a field");
            self.store(self.input_form(it, 0), Memory::at(it.output, field.offset as i32), it.inputs[0]);
        }
        self.out.place(done);
        self.out_of_line(slow, |this| {
            if let Some(length) = length {
                this.pass_second_argument(length);
            }
            this.out.load_constant(SCRATCH, class.bits().into());
            this.call_helper_for(if length.is_some() { Helper::AllocateArray } else { Helper::Allocate }, it);
            this.out.two(MOV, Size::Long, it.output, SCRATCH);
            this.out.two(TEST, Size::Long, SCRATCH, SCRATCH);
            this.out.jump_if(Condition::NOT_EQUAL, made);
            let failed = if it.instruction.exit.is_some() { this.exit(it, false) } else { this.unwind_label() };
            this.out.jump(failed);
        });
    }

    /// Goes to `done` with the JDK's own box, if it has one for the value.
    fn share_box(&mut self, BoxCache { cache, length, .. }: BoxCache, it: &Placed, done: Label) {
        let size = self.input_form(it, 0).size();
        let unshared = self.out.new_label();
        self.out.two(LEA, size, SCRATCH, Memory::at(register(it.inputs[0]), -BoxCache::LOWEST as i32));
        self.out.with_constant(CMP, size, SCRATCH, length as i32);
        self.out.skip_if(Condition::ABOVE_OR_EQUAL, unshared);
        self.out.load_constant(it.output, cache.address() as i64);
        let elements = Memory::at(it.output, ARRAY_HEADER_BYTES as i32);
        self.out.two(MOV, Size::Int, it.output, elements.indexed(SCRATCH, size_of::<Unrooted>().ilog2() as u8));
        self.out.shift(SHL, Size::Long, it.output, gc::REF_SHIFT as u8);
        self.out.jump(done);
        self.out.place(unshared);
    }

    fn write_header(&mut self, class: ClassId, length: Option<Place>, object: Register) {
        self.out.store_constant(Size::Int, Memory::at(object, Object::CLASS_OFFSET as i32), class.bits() as i32);
        if let Some(length) = length {
            self.store(Form::Int, Memory::at(object, Object::LENGTH_OFFSET as i32), length);
        }
    }

    fn take_from_tlab(&mut self, class: ClassId, length: Option<Place>, it: &Placed, slow: Label) {
        let bytes = match length {
            None => class.instance_size(),
            Some(Place::Constant(length)) => ARRAY_HEADER_BYTES + ((length as usize) << class.element_shift()),
            Some(length) => return self.take_for_array(class, register(length), it, slow),
        };
        let Some(size_class) = SizeClass::of(bytes) else { return self.out.jump(slow) };
        let top = in_thread(Thread::TLAB_OFFSET + Tlab::top_offset(size_class));
        self.out.two(MOV, Size::Long, it.output, top);
        self.out.two(LEA, Size::Long, SCRATCH, Memory::at(it.output, size_class.cell_bytes() as i32));
        self.bump(top, in_thread(Thread::TLAB_OFFSET + Tlab::end_offset(size_class)), slow);
    }

    /// The new top is in the scratch register.
    fn bump(&mut self, top: Memory, end: Memory, slow: Label) {
        self.out.two(CMP, Size::Long, SCRATCH, end);
        self.out.jump_if(Condition::ABOVE, slow);
        self.out.two(MOV_STORE, Size::Long, SCRATCH, top);
    }

    /// Looks the size class up, and so finds its words at that distance past those of the first.
    fn take_for_array(&mut self, class: ClassId, length: Register, it: &Placed, slow: Label) {
        let run = it.temporary;
        let longest = (gc::MAX_SMALL_BYTES - ARRAY_HEADER_BYTES) >> class.element_shift();
        self.out.with_constant(CMP, Size::Int, length, longest as i32);
        self.out.jump_if(Condition::ABOVE, slow);
        let rounded = (ARRAY_HEADER_BYTES + (1 << gc::REF_SHIFT) - 1) as i32;
        self.out.two(LEA, Size::Int, run, Memory::scaled(length, class.element_shift(), rounded));
        self.out.shift(SHR, Size::Int, run, gc::REF_SHIFT as u8);
        self.out.load_constant(SCRATCH, gc::SIZE_CLASS_TABLE.as_ptr().expose_provenance() as i64);
        self.out.two(MOVZX_BYTE, Size::Int, run, Memory::at(SCRATCH, 0).indexed(run, 0));
        self.out.shift(SHL, Size::Int, run, Tlab::RUN_BYTES.ilog2() as u8);
        let first = SizeClass::of(1).expect("the smallest size has a class");
        let [top, end, cell_bytes] = [Tlab::top_offset, Tlab::end_offset, Tlab::cell_bytes_offset]
            .map(|offset| in_thread(Thread::TLAB_OFFSET + offset(first)).indexed(run, 0));
        self.out.two(MOV, Size::Long, it.output, top);
        self.out.two(MOV, Size::Long, SCRATCH, cell_bytes);
        self.out.two(ADD, Size::Long, SCRATCH, it.output);
        self.bump(top, end, slow);
    }

    /// Takes the frame's room with `ADD`, and gives it back with `SUB`.
    pub(super) fn move_frame_top(&mut self, opcode: Opcode) {
        if self.function.object_bytes > 0 {
            let bytes = self.function.object_bytes as i32;
            self.out.with_constant(opcode, Size::Long, in_thread(FrameObjects::TOP_OFFSET), bytes);
        }
    }

    /// The object is in the heap after all if there is no room.
    fn take_from_frame(
        &mut self,
        class: ClassId,
        place: FramePlace,
        length: Option<Place>,
        it: &Placed,
        labels: [Label; 2],
    ) {
        let [slow, made] = labels;
        let [full, in_heap] = self.new_labels();
        let capacity = in_thread(FrameObjects::CAPACITY_OFFSET);
        let varying = length.filter(|length| !matches!(length, Place::Constant(_))).map(register);
        if let Some(length) = varying {
            let longest = (place.bytes - ARRAY_HEADER_BYTES) >> class.element_shift();
            self.out.with_constant(CMP, Size::Int, length, longest as i32);
            self.out.jump_if(Condition::ABOVE, in_heap);
        }
        self.out.two(MOV, Size::Long, it.output, in_thread(FrameObjects::TOP_OFFSET));
        self.out.two(CMP, Size::Long, it.output, capacity);
        self.out.jump_if(Condition::ABOVE, full);
        self.out.two(ADD, Size::Long, it.output, in_thread(FrameObjects::START_OFFSET));
        self.out.with_constant(SUB, Size::Long, it.output, (self.function.object_bytes - place.offset) as i32);
        self.zero(it.output, place.bytes, varying.map(|length| (length, class.element_shift())));
        self.out_of_line(full, |this| {
            this.out.with_constant(CMP, Size::Long, capacity, 0);
            this.out.skip_if(Condition::NOT_EQUAL, in_heap);
            this.call_helper(Helper::ProvideFrameObjects);
            this.out.place(in_heap);
            this.take_from_tlab(class, length, it, slow);
            this.write_header(class, length, it.output);
            this.out.jump(made);
        });
    }

    /// Zeroes `bytes`, or only an array's header and its `elements`: a length, and the shift that makes it bytes.
    fn zero(&mut self, object: Register, bytes: usize, elements: Option<(Register, u8)>) {
        const UNIT: i32 = FramePlace::UNIT as i32;
        self.load(Form::Double, FLOAT_SCRATCH, Place::Constant(0));
        match elements {
            None if bytes <= STRAIGHT_BYTES => {
                for offset in (0..bytes as i32).step_by(FramePlace::UNIT) {
                    self.out.two(MOVUPS_STORE, Size::Int, FLOAT_SCRATCH, Memory::at(object, offset));
                }
                return;
            }
            None => self.out.load_constant(SCRATCH, bytes as i64),
            Some((length, shift)) => {
                self.out.two(
                    LEA,
                    Size::Int,
                    SCRATCH,
                    Memory::scaled(length, shift, ARRAY_HEADER_BYTES as i32 + UNIT - 1),
                );
                self.out.with_constant(AND, Size::Int, SCRATCH, -UNIT);
            }
        }
        let again = self.out.here();
        self.out.two(MOVUPS_STORE, Size::Int, FLOAT_SCRATCH, Memory::at(object, -UNIT).indexed(SCRATCH, 0));
        self.out.with_constant(SUB, Size::Int, SCRATCH, UNIT);
        self.out.jump_if(Condition::NOT_EQUAL, again);
    }
}
