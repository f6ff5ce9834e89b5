//! Makes each method of a jar report how long it took, by calling `Timer.record(String method, long nanoseconds)`.
//!
//!     cargo run -p classfile --example timer -- in.jar out.jar
//!
//! The program then needs a public class `Timer` with that static method.

mod jar;

use classfile::build::{ClassBuilder, CodeBuilder, Exit, Transform};
use classfile::bytecode::{BinaryOp, Instruction::*, InvokeKind::Static};
use classfile::{ClassFile, Kind};

#[derive(Default)]
struct Timer {
    /// The local that holds the time at which the method began.
    slot: u16,
}

impl Transform for Timer {
    fn start(&mut self, code: &mut CodeBuilder<'_>) {
        self.slot = code.fresh_local(Kind::Long);
        code.invoke(Static, "java/lang/System", "nanoTime", "()J");
        code.emit(Store { kind: Kind::Long, slot: self.slot });
    }

    fn exit(&mut self, code: &mut CodeBuilder<'_>, _: Exit) {
        let method = format!("{}.{}", code.class_name(), code.method_name());
        code.string(method).invoke(Static, "java/lang/System", "nanoTime", "()J");
        code.emit(Load { kind: Kind::Long, slot: self.slot }).emit(Binary { op: BinaryOp::Sub, kind: Kind::Long });
        code.invoke(Static, "Timer", "record", "(Ljava/lang/String;J)V");
    }
}

fn main() -> jar::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output] = &arguments[..] else { return Err("usage: timer IN.jar OUT.jar".into()) };
    jar::rewrite(input, output, |name, bytes| {
        if !name.ends_with(".class") {
            return Ok((name.to_owned(), bytes));
        }
        let class = ClassFile::parse(&bytes)?;
        let mut builder = ClassBuilder::edit(&class);
        builder.transform_code(&mut Timer::default());
        Ok((name.to_owned(), builder.finish()?))
    })
}
