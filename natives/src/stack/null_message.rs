//! The message of a `NullPointerException` that an instruction threw (JEP 358), word for word as HotSpot has it.

use classfile::attribute::Code;
use classfile::bytecode::{ElementKind, FieldOp, Instruction, InvokeKind};
use classfile::{ConstantPool, JavaStr, MethodDescriptor};
use runtime::bytecode::effect;
use runtime::method_area::dotted;
use runtime::{Kind, MethodId, StackFrame};
use rustc_hash::FxHashMap;

use super::operand_sources::{self, State};

/// How many fields and arrays an expression goes back through.
const MAX_STEPS: u32 = 5;
/// How deeply its indices nest.
const MAX_NESTING: u32 = 32;

/// `None` if the instruction in progress dereferences nothing, as when the program made the exception itself.
pub(super) fn describe(StackFrame { method, pc }: StackFrame) -> Option<String> {
    let code = method.code()?;
    let pool = method.file().pool();
    let (instruction, _) = code.bytecode.decode_at(pc).ok()?;
    let action = failed_action(pool, instruction)?;
    // The null reference is the deepest of the instruction's operands.
    let depth = usize::from(effect(pool, instruction)?.popped - 1);
    let states = operand_sources::analyze(pool, &code, pc).unwrap_or_default();
    let cause = Expressions { method, pool, code: &code, states }.cause(pc, depth);
    Some(format!("Cannot {action}{}", cause.unwrap_or_default()))
}

fn failed_action(pool: &ConstantPool, instruction: Instruction) -> Option<String> {
    let element_name = |element| if element == ElementKind::Byte { "byte/boolean" } else { Kind::from(element).name() };
    let member_name = |index| pool.member_ref(index).ok().map(|member| member.name);
    Some(match instruction {
        Instruction::ArrayLoad(element) => format!("load from {} array", element_name(element)),
        Instruction::ArrayStore(element) => format!("store to {} array", element_name(element)),
        Instruction::ArrayLength => "read the array length".into(),
        Instruction::Throw => "throw exception".into(),
        Instruction::MonitorEnter => "enter synchronized block".into(),
        Instruction::MonitorExit => "exit synchronized block".into(),
        Instruction::Field { op: FieldOp::GetField, index } => format!("read field \"{}\"", member_name(index)?),
        Instruction::Field { op: FieldOp::PutField, index } => format!("assign field \"{}\"", member_name(index)?),
        Instruction::Invoke { kind, index } if kind != InvokeKind::Static && member_name(index)? != "<init>" => {
            format!("invoke \"{}\"", method_name(pool, index)?)
        }
        _ => return None,
    })
}

fn class_name(name: JavaStr) -> String {
    match name.as_bytes() {
        b"java/lang/Object" => "Object".into(),
        b"java/lang/String" => "String".into(),
        name => dotted(name),
    }
}

fn method_name(pool: &ConstantPool, index: u16) -> Option<String> {
    // HotSpot shortens a parameter's type by its prefix, so `StringBuilder` too loses its package.
    let shorten = |name: String| match name.strip_prefix("java.lang.") {
        Some(simple) if simple.starts_with("Object") || simple.starts_with("String") => simple.to_owned(),
        _ => name,
    };
    let method = pool.member_ref(index).ok()?;
    let parameters = MethodDescriptor::parse(method.descriptor.as_bytes())?.parameters();
    let parameters: Vec<String> = parameters.map(|parameter| shorten(parameter.to_string())).collect();
    Some(format!("{}.{}({})", class_name(method.class), method.name, parameters.join(", ")))
}

/// Turns operands back into the Java expressions that they came from.
struct Expressions<'a> {
    method: MethodId,
    pool: &'a ConstantPool<'a>,
    code: &'a Code<'a>,
    states: FxHashMap<u32, State>,
}

impl Expressions<'_> {
    /// The instruction that pushed the slot at `depth` for the one at `pc`, with its offset.
    fn source(&self, pc: u32, depth: usize) -> Option<(u32, Instruction<'_>)> {
        let source = self.states.get(&pc)?.source(depth)?;
        Some((source, self.code.bytecode.decode_at(source).ok()?.0))
    }

    fn cause(&self, pc: u32, depth: usize) -> Option<String> {
        let is_call = matches!(self.source(pc, depth)?.1, Instruction::Invoke { .. });
        let introduction = if is_call { "the return value of " } else { "" };
        Some(format!(" because {introduction}\"{}\" is null", self.operand(pc, depth, MAX_STEPS, MAX_NESTING)?))
    }

    fn operand(&self, pc: u32, depth: usize, steps: u32, nesting: u32) -> Option<String> {
        let fewer_steps = steps.checked_sub(1)?;
        let less_nesting = nesting.checked_sub(1)?;
        let (source, instruction) = self.source(pc, depth)?;
        Some(match instruction {
            Instruction::Null => "null".into(),
            Instruction::IntConstant(value) => value.to_string(),
            Instruction::Load { slot, .. } => self.local(source, slot, self.states.get(&pc)?),
            Instruction::ArrayLoad(ElementKind::Int | ElementKind::Reference) => {
                let array = self.operand(source, 1, fewer_steps, nesting).unwrap_or_else(|| "<array>".into());
                let index = self.operand(source, 0, steps, less_nesting).unwrap_or_else(|| "...".into());
                format!("{array}[{index}]")
            }
            Instruction::Field { op, index } => {
                let field = self.pool.member_ref(index).ok()?;
                let holder = match op.is_static() {
                    true => Some(class_name(field.class)),
                    false => self.operand(source, 0, fewer_steps, nesting),
                };
                holder.map_or_else(|| field.name.to_string(), |holder| format!("{holder}.{}", field.name))
            }
            Instruction::Invoke { index, .. } => method_name(self.pool, index)?,
            _ => return None,
        })
    }

    fn local(&self, pc: u32, slot: u16, state: &State) -> String {
        let variables = self.code.local_variables().unwrap_or_default();
        let variable = variables.iter().find(|it| it.slot == slot && (it.start..=it.start + it.length).contains(&pc));
        if let Some(name) = variable.and_then(|variable| self.pool.utf8(variable.name).ok()) {
            return name.to_string();
        }
        if state.has_written(slot) {
            return format!("<local{slot}>");
        }
        match self.parameter_number(slot) {
            Some(0) => "this".into(),
            Some(number) => format!("<parameter{number}>"),
            None => format!("<local{slot}>"),
        }
    }

    /// Which parameter arrives in the local `slot`: from one, with zero for the receiver.
    fn parameter_number(&self, slot: u16) -> Option<usize> {
        let first = usize::from(self.method.is_static());
        let mut end = 0;
        for (number, kind) in (first..).zip(self.method.argument_kinds()) {
            end += kind.slots();
            if slot < end {
                return Some(number);
            }
        }
        None
    }
}
