//! Writes `Countdown.class` in the current folder. It counts down from 3, in a loop.
//!
//!     cargo run -p classfile --example generate && cortado Countdown

use std::error::Error;

use classfile::build::{ClassBuilder, CodeBuilder};
use classfile::bytecode::{Condition, FieldOp, IfOperands, Instruction::*, InvokeKind};
use classfile::{Kind, MethodFlags, Version};

const COUNTER: u16 = 1;

fn main() -> Result<(), Box<dyn Error>> {
    let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, "Countdown");
    class.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "main", "([Ljava/lang/String;)V").set_code(|code| {
        let (counter, again) = (Load { kind: Kind::Int, slot: COUNTER }, code.label());
        code.emit(IntConstant(3)).emit(Store { kind: Kind::Int, slot: COUNTER });
        code.bind(again);
        println(out(code).emit(counter), "(I)V");
        code.emit(Increment { slot: COUNTER, amount: -1 });
        code.emit(counter).branch(Condition::Gt, IfOperands::IntAndZero, again);
        println(out(code).string("Lift-off"), "(Ljava/lang/String;)V");
        code.emit(Return(None));
    });
    Ok(std::fs::write("Countdown.class", class.finish()?)?)
}

fn out<'c, 'b>(code: &'c mut CodeBuilder<'b>) -> &'c mut CodeBuilder<'b> {
    code.field(FieldOp::GetStatic, "java/lang/System", "out", "Ljava/io/PrintStream;")
}

fn println(code: &mut CodeBuilder<'_>, descriptor: &str) {
    code.invoke(InvokeKind::Virtual, "java/io/PrintStream", "println", descriptor);
}
