//! Making a valid, terminating program from a seed.
//!
//! Loops have fixed bounds and counters that nothing else writes, and a method calls only earlier ones, outside loops.
//! In a template, each `$` and letter stands for something to generate: see [`Generator::fill`].

use super::program::{Program, Statement};

const METHODS: usize = 3;
const MAX_NESTING: usize = 4;
const MAX_LOOPS: usize = 2;
const EXPRESSION_DEPTH: usize = 3;

#[rustfmt::skip]
const INT_LEAVES: &[&str] = &[
    "i0", "i1", "i2", "x", "b0", "c0", "s0", "p.i", "q.i", "p.b", "total", "pair[0]", "pair[1]", "ia.length", "0", "1", "-1",
    "2", "7", "31", "32", "255", "-128", "65536", "Integer.MAX_VALUE", "Integer.MIN_VALUE", "$K", "$K", "$K",
];
#[rustfmt::skip]
const INTS: &[&str] = &[
    "($I + $I)", "($I - $I)", "($I * $I)", "($I / ($I | 1))", "($I % ($I | 1))", "($I / 7)", "($I % 8)", "($I / -4)",
    "($I & $I)", "($I | $I)", "($I ^ $I)", "($I << $I)", "($I >> $I)", "($I >>> $I)", "(- $I)", "(~$I)", "((int) $L)",
    "((int) $D)", "((int) f0)", "((byte) $I)", "((char) $I)", "((short) $I)", "($B ? $I : $I)", "ia[$X]", "ib[$X]", "ba[$X]",
    "Math.min($I, $I)", "Math.max($I, $I)", "Math.abs($I)", "Integer.bitCount($I)", "Integer.rotateLeft($I, $I)",
    "Integer.numberOfLeadingZeros($I)", "Long.numberOfTrailingZeros($L)", "Long.compare($L, $L)", "shape.apply($I, $O)",
    "$O.bump($I)", "new Box($I).i", "Integer.valueOf($I).intValue()", "(i1++)", "(--i2)", "q.v", "\"cortado\".charAt($I & 3)",
];
const LONG_LEAVES: &[&str] =
    &["l0", "l1", "y", "p.l", "q.l", "0L", "-1L", "4294967296L", "Long.MIN_VALUE", "Long.MAX_VALUE"];
#[rustfmt::skip]
const LONGS: &[&str] = &[
    "($L + $L)", "($L - $L)", "($L * $L)", "($L / ($L | 1))", "($L % 1000003)", "($L & $L)", "($L ^ $L)", "($L << $I)",
    "($L >> $I)", "($L >>> $I)", "((long) $I)", "((long) $I)", "((long) $D)", "la[$X]", "Math.max($L, $L)", "($B ? $L : $L)",
    "Math.multiplyHigh($L, $L)", "Long.reverseBytes($L)",
];
const DOUBLE_LEAVES: &[&str] = &["d0", "z", "((double) f0)", "0.0", "-0.0", "0.1", "1e308", "Double.NaN"];
#[rustfmt::skip]
const DOUBLES: &[&str] = &[
    "($D + $D)", "($D - $D)", "($D * $D)", "($D / $D)", "(- $D)", "((double) $I)", "((double) $L)", "da[$X]", "Math.sqrt($D)",
    "Math.min($D, $D)", "Math.abs($D)", "Math.floor($D)", "((double) ((float) $D * f0))",
];
#[rustfmt::skip]
const CONDITIONS: &[&str] = &[
    "(i0 < $I)", "(i1 >= $I)", "(x == $I)", "(($I & i2) != 0)", "(l0 > $L)", "(d0 < $D)", "(!(z >= $D))", "(x > 100)",
    "(x < 0)", "(p == q)", "(p.next != null)", "(any instanceof Box)", "(shape instanceof Shift)", "($B && $B)", "($B || $B)",
];
const CONDITION_LEAVES: &[&str] = &["(x > 6)", "((i0 & 1) == 0)", "(i1 < i2)"];
const OBJECTS: &[&str] = &["p", "p", "p", "q", "q", "new Box($I)", "($B ? p : q)"];
const INDICES: &[&str] = &["$K", "$K", "$K", "$K", "$K + 1", "$I & 31", "$I & 31", "39 - $K", "3"];
#[rustfmt::skip]
const SIMPLE: &[&str] = &[
    "i0 = $I;", "i1 += $I;", "i2 ^= $I;", "i0 -= $I;", "l0 = $L;", "l1 += $L;", "d0 = $D;", "f0 += $D;", "b0 += $I;",
    "c0 >>>= $I;", "s0 *= $I;", "total += $I;", "ia[$X] = $I;", "ib[$X] += $I;", "la[$X] = $L;", "ba[$X] += $I;", "da[$X] = $D;",
    "pair[$I & 1] = $I;", "pair[0] += $I;", "$O.i = $I;", "$O.l += $L;", "p.b = (byte) $I;", "q.v = $I;", "p = $O;", "q = $O;",
    "p = new Box($I);", "p.next = $O;", "if ($B) Box.escaped = $O;", "if (p.next != null) p = p.next;", "shape = Shape.of($I);",
    "any = $B ? shape : $O;", "if ($B) i0 += ((Box) any).i;", "if ($B) i1 += p.next.i;", "if ($B) i2 += $I / $I;",
    "if ($B) i0 += ia[$I];", "if ($B && $B) throw new IllegalStateException();", "if ($B && $B) return $L + p.i;",
    "System.arraycopy(ia, $I & 7, ib, $I & 7, $I & 31);", "Arrays.fill(ba, (byte) $I);", "if ($B) ib = ib.clone();",
    "v = v.plus($I);", "v = $B ? Value.ZERO : new Value($I, $L);", "if ($B) w = v;", "v = $B ? v.plus($I) : w;", "any = v;",
    "i1 += v.i() + (v == w ? 1 : 0);", "boxed += $I;", "p = $B ? new Box($I) : new Box($I);", "l1 ^= v.l() + boxed;",
    "i0 += Support.mix(new Box($I), pair, $I & 7);", "i1 ^= Support.mix($O, new int[] {$I, x, $I}, 6);",
    "{ int[] t = new int[1 + ($I & 127)]; t[x & 3] = $I; if ($B && $B) pair = t; i2 += t[t.length - 1] + t[0]; }",
    "Support.pause();", "synchronized ($O) { Support.pause(); }",
    "Support.collectIfDue();", "{ Box t = $O; synchronized (t) { Support.collectIfDue(); i2 += Thread.holdsLock(t) ? t.i : 1; } }",
    "{ Box t = new Box($I); var r = new WeakReference<>(t); Support.collectIfDue(); i0 += r.get() == t ? t.i : 1; }",
    "{ Box t = new Box($I); var r = new WeakReference<>(t); t = null; if (Support.collectIfDue() && r.get() != null) total++; }",
];
/// Bodies of the kind that become vector loops.
#[rustfmt::skip]
const ELEMENTWISE: &[&str] = &[
    "ia[$K] = ib[$K] * 3 + i1;", "ib[$K + 1] = ia[$K] ^ x;", "i0 += ib[$K];", "la[$K] += l0;", "da[$K] = da[$K] * z + d0;",
    "ba[$K] = (byte) (ba[$K] + i2);", "ia[$K] = $K;", "l1 += ia[$K];", "ia[$K] >>= i2;", "i1 = Math.max(i1, ib[$K]);",
    "i2 = i2 * 31 + ia[$K];", "d0 += da[$K];", "ia[$K + 1] += ia[$K];", "l0 ^= la[ib[$K] & 63];",
];
#[rustfmt::skip]
const LOOPS: &[&str] = &[
    "for (int $N = 0; $N < ia.length - 1; $N++) {", "for (int $N = 0; $N < 5; $N++) {", "for (int $N = 38; $N >= 0; $N--) {",
    "for (int $N = x & 7; $N <= (x & 63); $N++) {", "for (int $N = 1; $N < 39; $N += 3) {", "for (int $N = 20; $N > x % 3; $N -= 2) {",
    "for (int $N = 0; $N != (x & 15); $N++) {",
];

struct Generator {
    state: u64,
    method: usize,
    loops: usize,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator { state: seed, method: 0, loops: 0 };
    let methods = (0..METHODS).map(|method| {
        generator.method = method;
        generator.block(0, 6)
    });
    Program { name: format!("Seed{seed}"), methods: methods.collect() }
}

impl Generator {
    /// SplitMix64, written out so that a seed means the same program for ever.
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn pick(&mut self, templates: &[&str], depth: usize) -> String {
        let template = templates[self.below(templates.len())];
        self.fill(template, depth)
    }

    fn expression(&mut self, leaves: &[&str], others: &[&str], depth: usize) -> String {
        let is_leaf = depth == 0 || self.below(3) == 0;
        self.pick(if is_leaf { leaves } else { others }, depth.saturating_sub(1))
    }

    fn fill(&mut self, template: &str, depth: usize) -> String {
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            text += &match &part[..1] {
                "I" => self.expression(INT_LEAVES, INTS, depth),
                "L" => self.expression(LONG_LEAVES, LONGS, depth),
                "D" => self.expression(DOUBLE_LEAVES, DOUBLES, depth),
                "B" => self.expression(CONDITION_LEAVES, CONDITIONS, depth.min(2)),
                "O" => self.expression(&["p", "q"], OBJECTS, depth),
                "X" => self.pick(INDICES, depth),
                // The counter of the next loop, and that of the innermost.
                "N" => format!("k{}", self.loops),
                _ => self.loops.checked_sub(1).map_or("(x & 31)".to_owned(), |innermost| format!("k{innermost}")),
            };
            text += &part[1..];
        }
        text
    }

    fn block(&mut self, nesting: usize, most: usize) -> Vec<Statement> {
        (0..=self.below(most)).map(|_| self.statement(nesting)).collect()
    }

    fn statement(&mut self, nesting: usize) -> Statement {
        let choice = if nesting < MAX_NESTING { self.below(20) } else { 19 };
        let (opening, closing): (&[&str], &[&str]) = match choice {
            0..4 if self.loops < MAX_LOOPS => return self.counted_loop(nesting),
            4..6 => (&["if ($B) {"], &["}", "} else { i1 = $I; }", "} else { p = $O; }"]),
            6..8 => (
                &["try {"],
                &[
                    "} catch (RuntimeException e) { i0 += Support.code(e); }",
                    "} finally { l1 += $I; }",
                    "} catch (ArithmeticException e) { p.i++; }",
                ],
            ),
            8 => (&["synchronized ($O) {"], &["}"]),
            9 => (
                &[
                    "switch ($I % 5) { case 0: i2++; case 1:",
                    "switch ((int) $I) { case -1: i0--; break; case 255: case 1:",
                ],
                &["break; default: i1 ^= $I; }"],
            ),
            10..12 if self.loops == 0 && self.method > 0 => {
                let callee = self.below(self.method);
                return Statement::simple(self.fill(&format!("l0 += m{callee}($I, $L, $D, $O);"), 1));
            }
            12 if self.loops > 0 => return Statement::simple(self.pick(&["if ($B) break;", "if ($B) continue;"], 2)),
            _ => return Statement::simple(self.pick(SIMPLE, EXPRESSION_DEPTH)),
        };
        Statement { opening: self.pick(opening, 2), body: self.block(nesting + 1, 4), closing: self.pick(closing, 2) }
    }

    fn counted_loop(&mut self, nesting: usize) -> Statement {
        let opening = self.pick(LOOPS, 0);
        self.loops += 1;
        let body = match self.below(4) {
            0 => (0..=self.below(2)).map(|_| Statement::simple(self.pick(ELEMENTWISE, 0))).collect(),
            _ => self.block(nesting + 1, 4),
        };
        self.loops -= 1;
        Statement { opening, body, closing: "}".to_owned() }
    }
}
