//! A generated program: a tree of statements, any of which can be left out and leave it valid.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub opening: String,
    pub body: Vec<Statement>,
    pub closing: String,
}

impl Statement {
    pub fn simple(text: String) -> Statement {
        Statement { opening: text, body: Vec::new(), closing: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub name: String,
    /// Each may call those before it. The last is the one that is run.
    pub methods: Vec<Vec<Statement>>,
}

const LOCALS: &str = "int i0 = x, i1 = x * 3 + 1, i2 = 5; long l0 = y, l1 = -x; double d0 = z; float f0 = x;
        byte b0 = (byte) x; char c0 = (char) y; short s0 = (short) (x * 999);
        int[] ia = new int[40], ib = (x & 8) == 0 ? ia : table; long[] la = new long[40]; byte[] ba = new byte[40];
        double[] da = new double[40]; int[] pair = {x, 2};
        Box p = new Box(x), q = shared; Shape shape = Shape.of(x); Object any = p;
        Value v = new Value(x, y), w = Value.ZERO; Long boxed = y;";
const RESULT: &str = "i0 + 3L * i1 + 5L * i2 + l0 * 7 + l1 + Double.doubleToLongBits(d0) + Float.floatToIntBits(f0) + b0 + c0
            + s0 + Arrays.hashCode(ia) + Arrays.hashCode(ib) + Arrays.hashCode(la) + Arrays.hashCode(ba) + Arrays.hashCode(da)
            + pair[0] - pair[1] + Box.hash(p) + (p == q ? 1 : 0) + total + v.l() + w.i() + boxed";

impl Program {
    /// The program without the statement that is `index`th in reading order, if there are that many.
    pub fn without(&self, mut index: usize) -> Option<Program> {
        fn remove(block: &mut Vec<Statement>, index: &mut usize) -> bool {
            (0..block.len()).any(|position| match index.checked_sub(1) {
                None => {
                    block.remove(position);
                    true
                }
                Some(rest) => {
                    *index = rest;
                    remove(&mut block[position].body, index)
                }
            })
        }
        let mut smaller = self.clone();
        smaller.methods.iter_mut().any(|method| remove(method, &mut index)).then_some(smaller)
    }
}

fn write_block(f: &mut fmt::Formatter<'_>, block: &[Statement], indent: usize) -> fmt::Result {
    for Statement { opening, body, closing } in block {
        writeln!(f, "{:indent$}{opening}", "")?;
        write_block(f, body, indent + 4)?;
        if !closing.is_empty() {
            writeln!(f, "{:indent$}{closing}", "")?;
        }
    }
    Ok(())
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PARAMETERS: &str = "int x, long y, double z, Box shared";
        writeln!(f, "import java.lang.ref.WeakReference;\nimport java.util.Arrays;\n")?;
        writeln!(f, "public class {} implements Support.Program {{", self.name)?;
        writeln!(f, "    static final int[] table = new int[44];\n    static int total;")?;
        for (index, method) in self.methods.iter().enumerate() {
            writeln!(f, "\n    static long m{index}({PARAMETERS}) {{\n        {LOCALS}")?;
            write_block(f, method, 8)?;
            writeln!(f, "        return {RESULT};\n    }}")?;
        }
        let last = self.methods.len() - 1;
        writeln!(f, "\n    public long run({PARAMETERS}) {{\n        return m{last}(x, y, z, shared);\n    }}\n}}")
    }
}
