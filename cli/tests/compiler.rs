//! What the compiler does to a program, as its options show it: inlining, escape analysis, loops and the code cache.

mod support;

use std::sync::LazyLock;

use classfile::build::ClassBuilder;
use classfile::bytecode::{BinaryOp, Condition, IfOperands, Instruction};
use classfile::{Kind, MethodFlags, Version};
use support::{Outcome, compile, compile_text, cortado, examples, run};
use tempfile::TempDir;

const SOURCE: &str = "import java.util.function.*;
public class Hot {
    record Point(int x, int y) {}
    static final IntUnaryOperator TWICE = x -> x * 2;
    static Point kept;
    static int splits(int i) {
        Point point = new Point(i, TWICE.applyAsInt(i));
        Integer boxed = point.y();
        synchronized (point) { if (i % 1000 != 0) return point.x() + boxed; }
        kept = point; return 3 * i;
    }
    static int sum(int[] values, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += values[i];
        return sum;
    }
    public static void main(String[] args) {
        long total = 0;
        for (int i = 0; i < 3_000_000; i++) total += splits(i);
        int[] values = new int[100];
        for (int i = 0; i < 5000; i++) total += sum(values, 100);
        try { sum(values, 101); } catch (ArrayIndexOutOfBoundsException e) { total++; }
        System.out.println(total + \" \" + kept);
    }
}";

fn hot(options: &[&str]) -> Outcome {
    static CLASSES: LazyLock<TempDir> = LazyLock::new(|| compile_text("Hot", SOURCE));
    let outcome = run(cortado().arg("-Xbatch").args(options).arg("-cp").arg(CLASSES.path()).arg("Hot"));
    assert!(outcome.stdout.ends_with("13499995500001 Point[x=2999000, y=5998000]\n"), "{}", outcome.stderr);
    outcome
}

#[test]
fn the_explanation_gives_each_call_and_allocation_by_line() {
    let report = hot(&["--explain-jit=Hot.s"]).stderr;
    for expected in [
        "compiled Hot.splits to ",
        "  line 7: new Hot$Point: in the heap, only at line 10 of Hot.splits, where a store needs it\n",
        "inlined Hot.lambda$static$0",
        "  line 8: new java.lang.Integer: scalars, as it never escapes",
        "deoptimised Hot.sum at line 14 of Hot.sum: a check that was moved before the loop failed",
    ] {
        assert!(report.contains(expected), "no {expected:?} in:\n{report}");
    }
    assert!(!report.contains("Hot.main"), "{report}");
}

#[test]
fn escape_analysis_saves_nearly_all_the_allocation() {
    // Each collection stands for 1 MiB, and the objects would take over 100.
    let collections = |switch| hot(&[switch, "-XX:StressGC=1024", "-verbose:gc"]).stdout.lines().count() - 1;
    let (with, without) = (collections("-XX:+DoEscapeAnalysis"), collections("-XX:-DoEscapeAnalysis"));
    assert!(with < 10 && without > 40, "{with} and {without} collections");
}

#[test]
fn what_cannot_be_split_but_dies_with_its_frame_takes_no_heap() {
    let source = "public class Frames {
        static class Sum { long total; void add(int n) { if (n > 0) { total += n; add(n - 1); } } }
        static int indexed(int i) { int[] counts = new int[12]; counts[i % 12] = i; return counts[i % 7]; }
        static long passed(int i) { Sum sum = new Sum(); sum.add(5 + i % 3); return sum.total; }
        static int hashed(int i) { int[] counts = new int[3]; return i % 500 == 0 ? 0 : counts.hashCode() >>> 31; }
        public static void main(String[] args) {
            Long total = 0L;
            for (int i = 0; i < 2_000_000; i++) total += indexed(i) + passed(i) + (i < 5000 ? hashed(i) : 0);
            System.out.println(total);
        } }";
    let classes = compile_text("Frames", source);
    let [with, without] = ["-XX:+DoEscapeAnalysis", "-XX:-DoEscapeAnalysis"].map(|switch| {
        let options = ["-Xbatch", switch, "-XX:StressGC=1024", "-verbose:gc", "--explain-jit=Frames."];
        run(cortado().current_dir(&classes).args(options).arg("Frames"))
    });
    assert_eq!(with.stdout.lines().last(), without.stdout.lines().last());
    // Each line stands for 1 MiB, and the smaller kind of object alone would take 30.
    assert!(with.stdout.lines().count() < 10 && without.stdout.lines().count() > 140, "{with:?}");
    for expected in
        ["line 3: new int[]: on the stack", "line 4: new Frames$Sum: on the stack", "line 5: new int[]: in the heap"]
    {
        assert!(with.stderr.contains(expected), "no {expected:?} in:\n{}", with.stderr);
    }
}

#[test]
fn a_fault_that_recurs_loses_its_trace_unless_that_is_forbidden() {
    let source = "public class Faults { public static void main(String[] args) {
        int traced = 0;
        for (int i = 0; i < 40_000; i++) try { args[i] = null; } catch (RuntimeException e) { traced += e.getStackTrace().length; }
        System.out.print(traced);
    } }";
    let classes = compile_text("Faults", source);
    let [omitted, kept] = ["-XX:+OmitStackTraceInFastThrow", "-XX:-OmitStackTraceInFastThrow"].map(|switch| {
        let options = ["-Xbatch", "-XX:CompileThreshold=100", switch, "Faults"];
        run(cortado().current_dir(&classes).args(options)).stdout.parse::<u32>().unwrap()
    });
    assert!((5000..20_000).contains(&omitted) && kept == 40_000, "{omitted} and {kept}");
}

fn lesson(options: &[&str]) -> String {
    static CLASSES: LazyLock<TempDir> = LazyLock::new(|| compile(&examples().join("compiler/Escapes.java"), &[]));
    run(cortado().current_dir(&*CLASSES).arg("-Xbatch").args(options).arg("Escapes")).stderr
}

/// Each Java file beside the pass is a case. It ends with a comment that has the graph of its method `test`, without and
/// with escape analysis. `BLESS=1` records that anew, or for the first time.
#[test]
fn escape_analysis_gives_the_golden_graphs() {
    const FOOT: &str = "/* Without escape analysis:";
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../jit/src/passes/escape/golden");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let classes = compile(&path, &[]);
        let [without, with] = ["-XX:-DoEscapeAnalysis", "-XX:+DoEscapeAnalysis"].map(|switch| {
            let options = ["-Xbatch", switch, &format!("-XX:PrintGraph={name}.test"), name];
            let outcome = run(cortado().current_dir(&classes).args(options));
            assert!(outcome.status == Some(0) && outcome.stderr.contains("b0:"), "{name}: {}", outcome.stderr);
            let words = outcome.stderr.split(' ').map(|word| match word.parse::<u32>() {
                // A constant object is shown by its address, and so is a class or a method.
                _ if word.starts_with('@') => "@object",
                Ok(address) if address > 1 << 24 => "@id",
                _ => word,
            });
            words.collect::<Vec<_>>().join(" ")
        });
        let expected = std::fs::read_to_string(&path).unwrap();
        let program = expected.split(FOOT).next().unwrap().trim_end();
        let actual = format!("{program}\n\n{FOOT}\n\n{without}With it:\n\n{with}*/\n");
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(&path, &actual).unwrap();
        } else {
            assert!(actual == expected, "{name} has become this, which BLESS=1 records:\n{actual}");
        }
    }
}

#[test]
fn the_trace_tells_of_the_users_compiled_methods() {
    let trace = lesson(&["--trace-format=json", "--watch=Escapes::main"]);
    let lines = trace.lines().filter(|line| !line.contains(r#""thread":"#)).skip(1);
    let told: Vec<String> = (lines.map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()))
        .filter(|line| line["class"] == "Escapes")
        .map(|line| format!("{} {}", line["event"].as_str().unwrap(), line["method"].as_str().unwrap()))
        .collect();
    assert_eq!(
        told,
        ["compile split(I)I", "compile indexed(I)I", "compile rarelyKept(I)I", "deoptimize rarelyKept(I)I"]
    );
}

#[test]
fn a_counted_loop_has_no_check_in_it_and_polls_sparsely() {
    let assembly = hot(&["-XX:+PrintAssembly"]).stderr;
    let is_listed = ["machine code of", "Hot.sum", "push rbp", "; line "].iter().all(|text| assembly.contains(text));
    assert!(is_listed, "{assembly}");
    let graphs = hot(&["-XX:PrintGraph=Hot.sum"]).stderr;
    let last = graphs.rsplit("Hot.sum([II)I\n").next().unwrap();
    let (before, inside) = last.split_once("Phi").unwrap();
    assert!(before.contains("Guard") && inside.contains("Load") && !inside.contains("Guard"), "{last}");
    assert!(inside.contains(" SparsePoll") && !inside.contains(" Poll"), "{last}");
}

#[test]
fn a_method_that_would_be_dear_to_compile_stays_interpreted() {
    let method = |name: &str, count: usize, statement: &dyn Fn(usize) -> String| {
        let locals: String = (0..count).map(|n| format!("long v{n} = a[0] + {n};")).collect();
        let statements: String = (0..count).map(statement).collect();
        let sum: String = (0..count).map(|n| format!("sum += v{n};")).collect();
        format!("static long {name}(int[] a) {{ {locals} {statements} long sum = 0; {sum} return sum; }}")
    };
    let checked = |n| format!("a[(int) v{n} & 7] = 0;");
    let methods =
        [method("few", 60, &checked), method("many", 600, &checked), method("wide", 2500, &|_| String::new())];
    let main = "int[] a = new int[8]; long sum = 0; for (int i = 0; i < 4100; i++) sum = few(a) + many(a) + wide(a);";
    let source = format!(
        "class Big {{ {} public static void main(String[] x) {{ {main} System.out.print(sum); }} }}",
        methods.concat()
    );
    let classes = compile_text("Big", &source);
    let outcome = run(cortado().current_dir(&classes).args(["-Xbatch", "--explain-jit=Big.", "Big"]));
    assert_eq!(outcome.stdout, "3305220");
    for line in ["compiled Big.few", "Big.many: it has too many live values", "Big.wide: it is too large"] {
        assert!(outcome.stderr.contains(line), "{}", outcome.stderr);
    }
}

#[test]
fn a_program_goes_on_when_the_compiler_fails() {
    let log = hot(&["-XX:FailCompilation=Hot.s", "-XX:StressGC=4096", "--explain-jit=Hot.main"]).stderr;
    let failures = ["splits(I)I", "sum([II)I"].map(|method| format!("failed on Hot.{method}, which stays interpreted"));
    assert!(failures.iter().all(|failure| log.contains(failure)) && log.contains("compiled Hot.main"), "{log}");
}

#[test]
fn a_program_goes_on_when_the_code_cache_is_full() {
    let log = hot(&["-XX:ReservedCodeCacheSize=16k", "-XX:CompileThreshold=20", "-XX:+PrintCompilation"]).stderr;
    assert!(log.contains("the code cache is full"), "{log}");
}

/// Each method is compiled while nothing waits. Then it waits once, for so long that the stress mode is sure to choose its
/// frames, and has little left to do afterwards.
const WAITING: &str = "import java.util.concurrent.Semaphore;
public class Waits {
    static final Object LOCK = new Object();
    static final Semaphore TAKEN = new Semaphore(0);
    static final RuntimeException FAILURE = new RuntimeException();
    static final java.util.function.IntConsumer[] PAUSES = {n -> {}, n -> {}, n -> {}, n -> {}, n -> sleep(), n -> {
        sleep(); throw FAILURE;
    }};
    static void sleep() { try { Thread.sleep(400); } catch (InterruptedException e) {} }
    static long returns(int how, long kept) { PAUSES[how].accept(0); return kept + 1; }
    static long unwinds(int how) { PAUSES[how].accept(0); return 1; }
    static long catches(int how, long kept) {
        try { PAUSES[how].accept(0); return 0; } catch (RuntimeException e) { return kept; }
    }
    static long recurses(int how, int depth) {
        if (depth > 0) return recurses(how, depth - 1) + depth;
        PAUSES[how].accept(0); return 0;
    }
    static long polls(long n) { synchronized (LOCK) { n++; } while (n % 3 != 0) n++; return n; }
    static long callsOn(int how) { synchronized (LOCK) { how++; } return relays(how) + 1; }
    static long relays(int how) { PAUSES[how].accept(0); return RELAYED; }
    static long initialises(long kept) { return kept + Slow.value; }
    static class Slow {
        static int value;
        static { for (int i = 0; i < 5000; i++) initialises(i); TAKEN.release(); sleep(); value = 5; }
    }
    static void meanwhile(Runnable action) { new Thread(action).start(); TAKEN.acquireUninterruptibly(); }
    static void holdLock() { meanwhile(() -> { synchronized (LOCK) { TAKEN.release(); sleep(); } }); }
    static void say(String step, long result) { System.err.println(\"= \" + step + \" \" + result); }
    public static void main(String[] args) {
        for (int i = 0; i < 5000; i++) {
            int how = i % 4;
            returns(how, i); unwinds(how); catches(how, i); recurses(how, 2); polls(i); callsOn(i % 3);
        }
        say(\"warm\", 0);
        say(\"returns\", returns(4, 1L << 40));
        try { unwinds(5); } catch (RuntimeException e) { say(\"unwinds\", e == FAILURE ? 1 : 0); }
        say(\"catches\", catches(5, 77));
        say(\"recurses\", recurses(4, 99));
        holdLock(); say(\"polls\", polls(0));
        holdLock(); say(\"callsOn\", callsOn(0));
        meanwhile(Slow::new); say(\"warm\", 0); say(\"initialises\", initialises(10));
    }
}";

#[test]
fn a_chosen_frame_leaves_at_its_next_return_or_poll() {
    // The call of so large a method is never inlined.
    let classes = compile_text("Waits", &WAITING.replace("RELAYED", &["how"; 200].join(" + ")));
    let options = ["-Xbatch", "-XX:+StressAsyncDeopt", "-XX:+PrintCompilation", "Waits"];
    let log = run(cortado().current_dir(&classes).args(options)).stderr;
    let (_, mut rest) = log.split_once("= warm 0\n").expect(&log);
    for (method, result, place, frames) in [
        ("returns", (1u64 << 40) + 1, "after a call", 1..=1),
        ("unwinds", 1, "after a call", 1..=1),
        ("catches", 77, "after a call", 1..=1),
        // One frame may stand for three.
        ("recurses", 4950, "after a call", 34..=100),
        ("polls", 3, "at a poll", 1..=1),
        ("callsOn", 201, "after a call", 1..=1),
        ("initialises", 15, "after a call", 1..=1),
    ] {
        let (step, after) = rest.split_once(&format!("= {method} {result}\n")).expect(rest);
        let step = step.rsplit_once("= warm 0\n").map_or(step, |(_, since)| since);
        let lines: Vec<_> =
            step.lines().filter(|line| line.contains(&format!("deoptimised Waits.{method}("))).collect();
        let are_requested =
            lines.iter().all(|line| line.contains(&format!(": on request, {place} in Waits.{method}(")));
        assert!(are_requested && frames.contains(&lines.len()), "{method}:\n{step}");
        rest = after;
    }
}

#[test]
fn counted_loops_leave_between_strips_and_are_entered_again() {
    let source = "public class Strips {
        static int vector(int[] a) { int sum = 0; for (int i = 0; i < a.length; i++) sum += a[i]; return sum; }
        static int unrolled(int[] a) { int sum = 0; for (int i = 0; i < a.length; i++) sum = sum * 31 + a[i]; return sum; }
        public static void main(String[] args) {
            int[] a = new int[1 << 20];
            java.util.Arrays.setAll(a, i -> i);
            // The loops' exits must be in the profile before they are compiled.
            for (int i = 0; i < 50; i++) { vector(new int[9]); unrolled(new int[9]); }
            var answers = new java.util.TreeSet<String>();
            for (long end = System.nanoTime() + 1_000_000_000; System.nanoTime() < end; ) answers.add(vector(a) + \" \" + unrolled(a));
            System.out.print(answers);
        } }";
    let classes = compile_text("Strips", source);
    let options = ["-Xbatch", "-XX:+StressAsyncDeopt", "-XX:+PrintCompilation", "Strips"];
    let Outcome { stdout, stderr: log, .. } = run(cortado().current_dir(&classes).args(options));
    let sum = |factor: i32| (0..1 << 20).fold(0i32, |sum, n| sum.wrapping_mul(factor).wrapping_add(n));
    assert_eq!(stdout, format!("[{} {}]", sum(1), sum(31)));
    for method in ["vector", "unrolled"] {
        // Two failures of a guard would have withdrawn the code.
        let exits = log.matches(&format!("deoptimised Strips.{method}([I)I: on request, at a poll")).count();
        let compilations = log.matches(&format!("compiled Strips.{method}([I)I (#")).count();
        assert!(exits > 2 && compilations == 1, "{method} has left {exits} times, in {compilations} compilations");
    }
}

/// Methods `(int x, int fuel)` whose blocks jump among themselves at random, as no Java source can.
fn tangles() -> Vec<u8> {
    let (mut class, mut seed) = (ClassBuilder::new(Version { major: 49, minor: 0 }, "Tangle"), 1u32);
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 16) as usize % bound
    };
    let (load, kind) = (|slot| Instruction::Load { kind: Kind::Int, slot }, Kind::Int);
    for size in 3..23 {
        class.add_method(MethodFlags::STATIC | MethodFlags::PUBLIC, format!("m{size}").as_str(), "(II)I").set_code(
            |code| {
                let (blocks, end): (Vec<_>, _) = ((0..size).map(|_| code.label()).collect(), code.label());
                for &block in &blocks {
                    code.bind(block).emit(load(0)).emit(Instruction::IntConstant(2 * below(9000) as i32 + 1));
                    code.emit(Instruction::Binary { op: BinaryOp::Mul, kind })
                        .emit(Instruction::Store { kind, slot: 0 });
                    code.emit(Instruction::Increment { slot: 1, amount: -1 });
                    code.emit(load(1)).branch(Condition::Lt, IfOperands::IntAndZero, end);
                    code.emit(load(0)).branch(Condition::Lt, IfOperands::IntAndZero, blocks[below(size)]);
                    code.goto(blocks[below(size)]);
                }
                code.bind(end).emit(load(0)).emit(Instruction::Return(Some(kind)));
            },
        );
    }
    class.finish().unwrap()
}

#[test]
fn loops_with_several_entries_are_compiled_from_the_start_and_from_within() {
    let driver = "public class Driver { public static void main(String[] args) throws Exception {
        for (int size = 3; size < 23; size++) {
            var method = Class.forName(\"Tangle\").getMethod(\"m\" + size, int.class, int.class);
            int hash = (int) method.invoke(null, 77, 20_000);
            for (int i = 0; i < 300; i++) hash = hash * 31 + (int) method.invoke(null, i * 7654321, 40);
            System.out.println(hash);
        } } }";
    let classes = compile_text("Driver", driver);
    std::fs::write(classes.path().join("Tangle.class"), tangles()).unwrap();
    let with = |options: &[&str]| run(cortado().args(options).arg("-cp").arg(classes.path()).arg("Driver"));
    let compiled = with(&["-Xbatch", "-XX:CompileThreshold=100", "--explain-jit=Tangle"]);
    assert_eq!(
        (compiled.stdout.lines().count(), &compiled.stdout),
        (20, &with(&["-Xint"]).stdout),
        "{}",
        compiled.stderr
    );
    assert!(
        compiled.stderr.contains("compiled Tangle.m22 to") && !compiled.stderr.contains("did not"),
        "{}",
        compiled.stderr
    );
}

/// The profile of `apply` is full of other classes before the loop begins, and the loop never ends its frame.
#[test]
fn tuning_inlines_what_a_shared_profile_hides() {
    let source = "import java.util.function.*;
    public class Shared {
        static int apply(IntUnaryOperator operator, int n) { return operator.applyAsInt(n); }
        static int wanted(int n) { return n * 31 + 7; }
        static IntUnaryOperator chosen = Shared::wanted;
        public static void main(String[] args) {
            IntUnaryOperator[] others = { n -> n + 1, n -> n + 2, n -> n + 3, n -> n + 4, n -> n + 5 };
            int n = 0;
            for (int i = 0; i < 5000; i++) n = apply(others[i % 5], n);
            System.out.print(repeat(n));
        }
        static int repeat(int n) { for (int i = 0; i < 1_000_000; i++) n = apply(chosen, n); return n; }
    }";
    let classes = compile_text("Shared", source);
    let expected = (0..1_000_000).fold(15_000i32, |n, _| n.wrapping_mul(31).wrapping_add(7)).to_string();
    let [tuned, untuned] = ["-XX:TuneThreshold=10000", "-XX:TuneThreshold=4000000000"].map(|threshold| {
        let outcome =
            run(cortado().current_dir(&classes).args(["-Xbatch", threshold, "--explain-jit=Shared.repeat", "Shared"]));
        assert_eq!(outcome.stdout, expected);
        outcome.stderr
    });
    assert!(
        tuned.contains("inlined Shared.wanted") && !untuned.contains("inlined Shared.wanted"),
        "{tuned}\n{untuned}"
    );
}
