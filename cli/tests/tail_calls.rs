//! No handler of the interpreter grows the native stack.
//!
//! A handler ends by calling the next one, and only the optimiser turns that call into a jump. Where it did not, a long
//! loop over that one instruction would overflow the stack. Running programs would try only some of the several hundred
//! handlers, so this reads the machine code of them all, with the `objdump` that comes with the linker.

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use support::{builds, run};

const HANDLERS: &str = "interp::handlers::";

#[test]
fn every_handler_jumps_to_the_next() {
    for build in builds() {
        let code = Code::of(&build);
        assert_eq!(code.calls_that_grow_the_stack(), [""; 0], "in {}", build.display());
        let chained = code.chained().len();
        assert!(chained > 200, "only {chained} handlers in {} jump on; is it optimised?", build.display());
    }
}

#[test]
fn each_way_to_grow_the_stack_is_noticed() {
    let listing = "\
0010 <interp::handlers::jumps>:
  10:\tmov    0x10(%rdi),%rax
  14:\tjmp    *%rax
0020 <interp::handlers::calls_the_next>:
  20:\tmov    0x10(%rdi),%rax
  24:\tcall   *%rax
0030 <interp::handlers::hands_over>:
  30:\tjne    10 <interp::handlers::jumps>
0040 <interp::handlers::calls_a_handler>:
  40:\tcall   30 <interp::handlers::hands_over>
0050 <interp::handlers::calls_through_the_got>:
  50:\tcall   *0x8aa(%rip)        # 900 <_DYNAMIC+0x100>
0060 <interp::handlers::calls_the_runtime>:
  60:\tmov    0x8a1(%rip),%r14        # 908 <_DYNAMIC+0x108>
  67:\tcall   *%r14
  6a:\tcall   *0x20(%r8)
";
    let code = Code { functions: parse(listing), got: BTreeMap::from([(0x900, 0x10), (0x908, 0x5000)]) };
    let expected = ["calls_the_next at 24", "calls_a_handler at 40", "calls_through_the_got at 50"];
    assert_eq!(code.calls_that_grow_the_stack(), expected.map(|fault| format!("{HANDLERS}{fault}")));
}

struct Code {
    /// The handlers and their helpers, by address.
    functions: BTreeMap<u64, Function>,
    /// The global offset table: the address that each of its words will hold.
    got: BTreeMap<u64, u64>,
}

struct Function {
    name: String,
    instructions: Vec<Instruction>,
}

struct Instruction {
    address: u64,
    mnemonic: String,
    operands: String,
    /// The address that an operand relative to `%rip` comes to.
    memory: Option<u64>,
}

/// Where a call or a jump goes.
enum Target {
    Known(u64),
    /// To an address that was loaded from memory, as a cell's handler is.
    NextHandler,
    /// Through a jump table or a trait object's vtable, or into a shared library.
    Other,
}

impl Code {
    fn of(build: &Path) -> Code {
        let tool = |name: &str, options: &[&str]| {
            let outcome = run(Command::new(name).args(options).arg(build));
            assert_eq!(outcome.status, Some(0), "{name} failed: {}", outcome.stderr);
            outcome.stdout
        };
        let mut extents = Vec::new();
        for symbol in tool("nm", &["--demangle", "--print-size", "--defined-only"]).lines() {
            if let [start, size, "t" | "T", name] = symbol.split(' ').collect::<Vec<_>>()[..]
                && name.starts_with(HANDLERS)
            {
                extents.push(hex(start).unwrap()..hex(start).unwrap() + hex(size).unwrap());
            }
        }
        let start = extents.iter().map(|extent| extent.start).min().expect("the build has its symbols");
        let end = extents.iter().map(|extent| extent.end).max().unwrap();
        let bounds = [format!("--start-address={start}"), format!("--stop-address={end}")];
        let mut functions =
            parse(&tool("objdump", &["-d", "--demangle", "--no-show-raw-insn", &bounds[0], &bounds[1]]));
        functions.retain(|address, _| extents.iter().any(|extent| extent.start == *address));

        let mut got = BTreeMap::new();
        for relocation in tool("objdump", &["--dynamic-reloc"]).lines() {
            if let [word, "R_X86_64_RELATIVE", value] = relocation.split_whitespace().collect::<Vec<_>>()[..] {
                got.insert(hex(word).unwrap(), hex(value.trim_start_matches("*ABS*+0x")).unwrap());
            }
        }
        Code { functions, got }
    }

    /// The functions that go on with the next handler, themselves or by way of another.
    fn chained(&self) -> BTreeSet<u64> {
        let mut chained = BTreeSet::new();
        loop {
            let known = chained.len();
            for (&address, function) in &self.functions {
                if !self.chaining(function, "j", &chained).is_empty() {
                    chained.insert(address);
                }
            }
            if chained.len() == known {
                return chained;
            }
        }
    }

    fn calls_that_grow_the_stack(&self) -> Vec<String> {
        let chained = self.chained();
        let mut faults = Vec::new();
        for function in self.functions.values() {
            for call in self.chaining(function, "call", &chained) {
                faults.push(format!("{} at {call:x}", function.name));
            }
        }
        faults
    }

    /// The instructions whose mnemonics start with `prefix`, and that lead to the next handler or to one of `chained`.
    fn chaining(&self, function: &Function, prefix: &str, chained: &BTreeSet<u64>) -> Vec<u64> {
        let mut found = Vec::new();
        for (index, instruction) in function.instructions.iter().enumerate() {
            if !instruction.mnemonic.starts_with(prefix) {
                continue;
            }
            match self.target(instruction, &function.instructions[..index]) {
                Target::NextHandler => found.push(instruction.address),
                Target::Known(address) if chained.contains(&address) => found.push(instruction.address),
                _ => {}
            }
        }
        found
    }

    fn target(&self, instruction: &Instruction, before: &[Instruction]) -> Target {
        let through_got = |word| self.got.get(&word).map_or(Target::Other, |&address| Target::Known(address));
        let Some(operand) = instruction.operands.strip_prefix('*') else {
            return hex(&instruction.operands).map_or(Target::Other, Target::Known);
        };
        if let Some(word) = instruction.memory {
            return through_got(word);
        }
        if !operand.starts_with('%') {
            // A vtable's methods lie at an offset, after the drop glue, the size and the alignment. A cell starts with
            // its handler, and is the first argument.
            let is_cell = operand.starts_with('(') || operand.ends_with("(%rdi)");
            return if is_cell { Target::NextHandler } else { Target::Other };
        }
        let destination = format!(",{operand}");
        match before.iter().rfind(|earlier| earlier.operands.ends_with(&destination)) {
            Some(Instruction { mnemonic, memory: Some(address), .. }) if mnemonic == "lea" => Target::Known(*address),
            Some(Instruction { memory: Some(word), .. }) => through_got(*word),
            Some(Instruction { mnemonic, .. }) if mnemonic == "add" && instruction.mnemonic == "jmp" => Target::Other,
            _ => Target::NextHandler,
        }
    }
}

fn parse(listing: &str) -> BTreeMap<u64, Function> {
    let mut functions = BTreeMap::new();
    for line in listing.lines() {
        if let Some((address, name)) = line.strip_suffix(">:").and_then(|line| line.split_once(" <")) {
            functions.insert(hex(address).unwrap(), Function { name: name.to_owned(), instructions: Vec::new() });
        } else if let Some((address, text)) = line.split_once(":\t") {
            let mut words = text.split_whitespace().skip_while(|word| matches!(*word, "addr32" | "notrack"));
            let instruction = Instruction {
                address: hex(address.trim()).unwrap(),
                mnemonic: words.next().unwrap_or_default().to_owned(),
                operands: words.next().unwrap_or_default().to_owned(),
                memory: words.find_map(hex),
            };
            functions.values_mut().next_back().expect("code starts with a label").instructions.push(instruction);
        }
    }
    functions
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}
