//! What each instruction becomes.

use classfile::bytecode::{BinaryOp, Comparison, Instruction, StackOp};
use runtime::{Kind, linking};

use super::Parser;
use crate::graph::{Binary, Helper, NodeId, Op, Reason, Type, Unary};

impl Parser<'_> {
    /// Gives `None` where the path has ended early.
    pub(super) fn parse_instruction(&mut self, instruction: Instruction) -> Option<()> {
        let thread = self.thread;
        let version = self.scope.method.version();
        let value = match instruction {
            Instruction::Null => self.out.null(),
            Instruction::IntConstant(value) => self.out.int(value),
            Instruction::LongConstant(value) => self.out.long(value),
            Instruction::FloatConstant(value) => self.value_constant(Kind::Float, &value.into()),
            Instruction::DoubleConstant(value) => self.value_constant(Kind::Double, &value.into()),
            Instruction::LoadConstant(index) => {
                let (kind, value) = self.resolved(linking::resolve_constant(thread, version, index))?;
                self.value_constant(kind, &value)
            }
            Instruction::Load { slot, .. } => self.scope.slots[usize::from(slot)],
            Instruction::ArrayLoad(kind) => self.parse_array_load(kind.into()),
            Instruction::Binary { op, .. } => self.parse_binary(op),
            Instruction::Negate(_) => {
                let value = self.pop();
                self.out.unary(Unary::Negate, value)
            }
            Instruction::Convert { to, .. } => match (self.pop(), Kind::from(to)) {
                (value, to) if to.widened() != to => self.out.narrow(to, value),
                (value, to) => self.out.convert(Type::of(to), value),
            },
            Instruction::Compare(comparison) => {
                let for_nan = if matches!(comparison, Comparison::FloatLess | Comparison::DoubleLess) { -1 } else { 1 };
                let operands = self.pop_many(2);
                self.out.pure(Op::Sign(for_nan), Type::Int, &operands)
            }
            Instruction::New(index) => self.parse_new(index)?,
            Instruction::NewArray(primitive) => {
                let length = self.pop();
                self.new_array_of(runtime::method_area::primitive_class(primitive.into()), length)?
            }
            Instruction::NewReferenceArray(index) => {
                let component = self.resolved(linking::resolve_class(thread, version, index))?;
                let length = self.pop();
                self.new_array_of(component, length)?
            }
            Instruction::NewMultiArray { index, dimensions } => self.parse_new_multi_array(index, dimensions)?,
            Instruction::ArrayLength => {
                let array = self.pop_object();
                self.out.length(array)
            }
            Instruction::CheckCast(index) => self.parse_check_cast(index),
            Instruction::InstanceOf(index) => self.parse_instance_of(index),
            _ => return self.parse_statement(instruction),
        };
        self.push(value);
        Some(())
    }

    /// The instructions that do not simply push one value.
    fn parse_statement(&mut self, instruction: Instruction) -> Option<()> {
        match instruction {
            Instruction::Nop => {}
            Instruction::Store { slot, .. } => self.scope.slots[usize::from(slot)] = self.pop(),
            Instruction::Increment { slot, amount } => {
                let local = &mut self.scope.slots[usize::from(slot)];
                *local = self.out.binary_with(Binary::Add, *local, amount.into());
            }
            Instruction::ArrayStore(kind) => self.parse_array_store(kind.into()),
            Instruction::Stack(op) => self.shuffle(op),
            Instruction::If { condition, operands, target } => self.parse_if(condition, operands, target),
            Instruction::Goto(target) => self.goto(self.scope.source.code.index_of(target)),
            Instruction::Switch(switch) => self.parse_switch(switch),
            Instruction::Return(_) => self.parse_return(),
            Instruction::Field { op, index } => self.parse_field(op, index)?,
            Instruction::Invoke { kind, index } => {
                let call =
                    self.resolved(linking::resolve_call(self.thread, self.scope.method.version(), index, kind))?;
                self.parse_call(call, kind != classfile::bytecode::InvokeKind::Static)?;
            }
            Instruction::InvokeDynamic(index) => {
                let call =
                    self.resolved(linking::resolve_call_site(self.thread, self.scope.method, self.scope.pc, index))?;
                self.parse_call(call, false)?;
            }
            Instruction::Throw => {
                let exception = self.pop_object();
                if self.out.is_reachable() {
                    self.throw(exception);
                }
            }
            Instruction::MonitorEnter | Instruction::MonitorExit if !self.scope.method.has_structured_locks() => {
                let object = self.pop_object();
                let is_entering = matches!(instruction, Instruction::MonitorEnter);
                let helper = if is_entering { Helper::LockUnstructured } else { Helper::UnlockUnstructured };
                self.call_out(helper, &[object]);
            }
            Instruction::MonitorEnter => {
                let object = self.pop_object();
                self.checkpoint_if_protected();
                self.lock(object);
                self.after_lock(Some(self.scope.source.code.pc_of(self.scope.index + 1)));
            }
            Instruction::MonitorExit => {
                let object = self.pop();
                let is_null = self.out.is_zero(object);
                self.guard(!is_null, Reason::Exception);
                let state = self.checkpoint();
                self.out.append(Op::Unlock, Type::Void, &[object], Some(state));
                self.had_effect();
            }
            _ => unreachable!("{instruction:?} pushes a value, or is in no method that is compiled"),
        }
        Some(())
    }

    /// Pops a reference, and throws if it is null.
    fn pop_object(&mut self) -> NodeId {
        let object = self.pop();
        self.check_not_null(object);
        object
    }

    fn shuffle(&mut self, op: StackOp) {
        let (popped, pushed) = op.effect();
        let start = self.scope.top - popped;
        let old = self.scope.slots[start..self.scope.top].to_vec();
        for (place, &source) in pushed.iter().enumerate() {
            self.scope.slots[start + place] = old[source];
        }
        self.scope.top = start + pushed.len();
    }

    fn parse_binary(&mut self, op: BinaryOp) -> NodeId {
        let right = self.pop();
        let left = self.pop();
        let ty = self.out.ty(left);
        let op = match op {
            BinaryOp::Rem if ty.is_floating() => {
                let helper = if ty == Type::Float { Helper::FloatRemainder } else { Helper::DoubleRemainder };
                return self.out.pure(Op::Helper(helper), ty, &[left, right]);
            }
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        if matches!(op, Binary::Div | Binary::Rem) && !ty.is_floating() {
            let is_zero = self.out.is_zero(right);
            self.check(!is_zero, Helper::ThrowDivisionByZero, &[]);
        }
        self.out.binary(op, left, right)
    }
}
