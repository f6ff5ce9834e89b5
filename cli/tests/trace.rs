//! The trace and the recording: a golden trace for each lesson, the JSON format, and the ways in which a run can end.

mod support;

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};
use support::{compile, compile_text, cortado, examples, run};

fn parse(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn json_trace(folder: &Path, arguments: &[&str]) -> Vec<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let option = format!("--trace-file={}", file.path().display());
    run(cortado().current_dir(folder).args(["--trace-format=json", &option]).args(arguments));
    parse(&std::fs::read_to_string(file).unwrap())
}

fn events<'a>(lines: &'a [Value], event: &'a str) -> impl Iterator<Item = &'a Value> {
    lines.iter().filter(move |line| line["event"] == event)
}

/// The lines in a page. Gzip's first bytes are `H4sI` in base64.
fn recording(page: &Path) -> Vec<Value> {
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.trim_end().ends_with("</html>"));
    let payload = page[page.find(">H4sI").unwrap() + 1..].split('<').next().unwrap();
    let mut lines = String::new();
    for part in payload.lines() {
        let compressed = base64::engine::general_purpose::STANDARD.decode(part).unwrap();
        flate2::read::GzDecoder::new(&compressed[..]).read_to_string(&mut lines).unwrap();
    }
    parse(&lines)
}

fn program(body: &str) -> tempfile::TempDir {
    compile_text(
        "Main",
        &format!(
            "import java.util.*; class Main {{ public static void main(String[] args) throws Exception {{ {body} }} }}"
        ),
    )
}

/// Leaves out what depends on the JDK's build or on the machine, and the middle of a long trace. Each thread's lines
/// are put together.
fn portable(trace: &str) -> String {
    let of_the_jdk = |line: &str| line.contains("resolved: java.") && !line.contains("loaded class");
    let by_chance = |line: &str| line.contains("collection freed") || line.contains("monitor of Thread#");
    let mut threads = std::collections::BTreeMap::<&str, Vec<&str>>::new();
    let mut thread = "";
    for line in trace.lines().filter(|line| !by_chance(line)) {
        thread = line.strip_prefix("== thread ").map_or(thread, |rest| rest.split(' ').next().unwrap());
        if line != format!("== thread {thread}") {
            threads.entry(thread).or_default().push(if of_the_jdk(line) {
                line.split(" => ").next().unwrap()
            } else {
                line
            });
        }
    }
    let mut lines: Vec<&str> = threads.into_values().flatten().collect();
    // A collection that comes by chance takes the TLABs back.
    if trace.contains("collection freed") {
        for line in &mut lines {
            *line = line.split_once(", in ").map_or(line, |(allocation, _)| allocation);
        }
    }
    let kept = if lines.len() > 1000 { [&lines[..60], &["..."], &lines[lines.len() - 30..]].concat() } else { lines };
    kept.join("\n") + "\n"
}

#[test]
fn each_lesson_has_its_golden_trace() {
    let lessons = std::fs::read_dir(examples().join("lessons")).unwrap().map(|entry| entry.unwrap().path());
    // Which of its threads comes first is left to chance.
    let lessons = lessons.filter(|source| !source.ends_with("Deadlock.java"));
    for source in lessons.chain([examples().join("Test.java")]) {
        let name = source.file_stem().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(&source).unwrap();
        let lowest_jdk = text.lines().find_map(|line| line.strip_prefix("//! jdk = "));
        if lowest_jdk.is_some_and(|lowest| support::jdk().feature() < lowest.parse().unwrap()) {
            continue;
        }
        // The other lessons' classes differ with the release of `javac`.
        if lowest_jdk.is_none() && support::jdk().feature() > 17 {
            continue;
        }
        let options = text.lines().filter_map(|line| line.strip_prefix("//! vm = "));
        let options: Vec<String> =
            options.flat_map(|list| serde_json::from_str::<Vec<String>>(list).unwrap()).collect();
        let classes = compile(&source, &["-g".to_owned()]);
        let outcome = run(cortado().current_dir(&classes).args(options).args(["--trace", name]));
        assert_eq!(outcome.status, Some(0), "{name}");

        let (actual, golden) =
            (portable(&outcome.stderr), format!("{}/tests/traces/{name}.trace", env!("CARGO_MANIFEST_DIR")));
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(&golden, &actual).unwrap();
        }
        let expected = std::fs::read_to_string(&golden).unwrap_or_default();
        for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
            assert_eq!(actual, expected, "line {} of {name}; BLESS=1 records it again", number + 1);
        }
        assert_eq!(actual.len(), expected.len(), "{name}");
    }
}

#[test]
fn the_steps_of_test_are_those_of_its_bytecode() {
    let lines = json_trace(&examples(), &["Test"]);
    assert_eq!(lines[0], json!({"event": "trace", "version": 1}));
    let steps: Vec<&Value> = events(&lines, "step").collect();
    let main = steps.iter().filter(|step| step["class"] == "Test" && step["method"] == "main([Ljava/lang/String;)V");
    let (pcs, depths): (Vec<_>, Vec<_>) =
        main.map(|step| (step["pc"].as_u64().unwrap(), step["stack"].as_array().unwrap().len())).unzip();
    assert_eq!(pcs, [0, 3, 4, 5, 8, 9, 10, 11, 14, 15, 18, 19, 22]);
    assert_eq!(depths, [0, 1, 2, 3, 1, 0, 1, 2, 1, 0, 1, 2, 0]);
    let mut methods: Vec<&str> = steps.iter().map(|step| &step["method"].as_str().unwrap()[..3]).collect();
    methods.dedup();
    assert_eq!(methods, ["mai", "<in", "mai", "add", "mai"]);
    assert_eq!(
        *steps.iter().find(|step| step["op"] == "iadd").unwrap(),
        &json!({
            "event": "step", "thread": 1, "class": "Number", "method": "add(I)I", "pc": 5, "op": "iadd", "line": 9,
            "stack": [{"type": "int", "value": 1}, {"type": "int", "value": 2}],
            "locals": [{"type": "reference", "value": 2, "class": "Number", "name": "this"}, {"type": "int", "value": 2, "name": "other"}],
        })
    );
    assert_eq!(events(&lines, "output").map(|line| line["text"].as_str().unwrap()).collect::<String>(), "3\n");
    assert_eq!(lines, json_trace(&examples(), &["Test"]));
}

#[test]
fn a_pattern_reaches_into_the_jdk_even_where_that_is_hot() {
    let classes = program(
        "List<Integer> all = new ArrayList<>(); for (int i = 0; i < 20_000; i++) new Stack<Integer>().empty(); all.add(1);",
    );
    let lines = json_trace(classes.path(), &["--watch=java.util.Sta*::empty", "-XX:+StressJit", "Main"]);
    assert!(events(&lines, "step").all(|step| step["class"] == "java.util.Stack" && step["method"] == "empty()Z"));
    assert_eq!(events(&lines, "step").filter(|step| step["pc"] == 0).count(), 20_000);
}

#[test]
fn frames_balance_through_unwatched_code_and_exceptions() {
    let classes = program(
        "try { List.of(1).forEach(x -> { synchronized (args) { Integer.parseInt(\"x\"); } }); } catch (Exception e) {}",
    );
    let lines = json_trace(classes.path(), &["Main"]);
    let mut stack = Vec::new();
    for line in &lines {
        match line["event"].as_str().unwrap() {
            "push" => stack.push(&line["method"]),
            "pop" => assert_eq!(stack.pop(), Some(&line["method"])),
            "step" | "search" => assert_eq!(stack.last(), Some(&&line["method"])),
            _ => {}
        }
    }
    assert!(stack.is_empty() && events(&lines, "step").all(|step| step["class"] == "Main"));
    assert_eq!(events(&lines, "pop").filter(|pop| pop["exception"].is_object()).count(), 3);
    assert_eq!(events(&lines, "monitor").map(|line| &line["action"]).collect::<Vec<_>>(), ["entered", "released"]);
}

#[test]
fn a_programs_text_cannot_drive_the_terminal() {
    let trace =
        run(cortado().current_dir(program("String s = \"\\033[2J\\n\\u009b\";").path()).args(["--trace", "Main"]))
            .stderr;
    assert!(trace.contains("\\u{1b}[2J\\n\\u{9b}") && !trace.contains(['\u{1b}', '\u{9b}']), "{trace}");
}

#[test]
fn a_recording_shows_what_unwatched_code_has_changed() {
    let classes = program(
        "List<String> list = new ArrayList<>(); Map<String, Object> map = new TreeMap<>(); map.put(\"b\", list); map.put(\"a\", 7); list.add(\"x\");",
    );
    run(cortado().current_dir(&classes).args(["--record=run.html", "Main"]));
    let lines = recording(&classes.path().join("run.html"));
    let texts = |shape: &str| {
        let last = events(&lines, "object").filter(|object| object["shape"] == shape).last().unwrap();
        last["slots"].as_array().unwrap().iter().map(|slot| slot["text"].as_str().unwrap_or("-")).collect::<Vec<_>>()
    };
    assert_eq!((texts("list"), texts("map")), (vec!["x"], vec!["a", "7", "b", "-"]));
    assert!(events(&lines, "definition").next().unwrap()["source"].as_str().unwrap().contains("class Main"));
}

#[test]
fn the_program_runs_on_past_the_limit() {
    let classes = program("long sum = 0; for (int i = 0; i < 50_000_000; i++) sum += i; System.out.println(sum);");
    let outcome =
        run(cortado().current_dir(&classes).args(["-Xbatch", "--record=run.html", "--record-limit=50", "Main"]));
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(0), "1249999975000000\n"));
    assert!(outcome.stderr.contains("stopped after 50 steps"), "{}", outcome.stderr);
    let lines = recording(&classes.path().join("run.html"));
    assert_eq!(events(&lines, "step").count(), 50);
    let end = events(&lines, "end").next().unwrap();
    assert_eq!(json!([end["event"], end["reason"], end["steps"]]), json!(["end", "limit", 50]));
    assert!(events(&lines, "code").next().unwrap()["loop"].is_number());
}

#[test]
fn every_way_out_leaves_a_whole_page() {
    let classes = program(
        "if (args[0].equals(\"exit\")) System.exit(7); if (args[0].equals(\"throw\")) throw new Error();
         System.out.println(); Thread.sleep(600_000);",
    );
    let final_status = || recording(&classes.path().join("run.html")).last().unwrap()["status"].clone();
    for (way, status) in [("exit", 7), ("throw", 1)] {
        assert_eq!(run(cortado().current_dir(&classes).args(["--record=run.html", "Main", way])).status, Some(status));
        assert_eq!(final_status(), status);
    }
    // A background job inherits an ignored SIGINT, which `java` and Cortado both leave so.
    let mut waiting = Command::new("env");
    waiting.args([
        "--default-signal=INT",
        env!("CARGO_BIN_EXE_cortado"),
        "-cp",
        ".",
        "--record=run.html",
        "Main",
        "wait",
    ]);
    let mut child = waiting.current_dir(&classes).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    run(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    assert_eq!((child.wait().unwrap().code(), final_status()), (Some(130), json!(130)));
}

#[test]
fn a_trace_that_cannot_be_written_says_so() {
    let refusals = [
        ("--record=no/such/run.html", "cannot write the page no/such/run.html"),
        ("--record=/dev/null", "not an ordinary file"),
        ("--trace-file=.", "cannot write the trace to ."),
        ("--trace-format=xml", "text or json"),
        ("--record-limit=9", "without --record"),
        ("--watch=Test", "without --trace"),
        ("--record", "--record=run.html"),
        ("--trace-limit=0", "above zero"),
        ("--watch-from=Test", "names no call"),
        ("--watch-last=5", "without --trace"),
        ("--interleave=x", "whole number"),
        ("--source-path=.", "without --record"),
        ("--source-encoding=Klingon", "Klingon"),
    ];
    for (option, words) in refusals {
        let outcome = run(cortado().current_dir(examples()).args([option, "Test"]));
        assert!(
            outcome.status == Some(1) && outcome.stdout.is_empty() && outcome.stderr.contains(words),
            "{outcome:?}"
        );
    }
    let full = run(cortado().current_dir(examples()).args(["--trace-file=/dev/full", "Test"]));
    assert_eq!((full.status, full.stdout.as_str(), full.stderr.lines().count()), (Some(0), "3\n", 1));
    assert!(full.stderr.contains("No space left"), "{}", full.stderr);
}

#[test]
fn a_pattern_that_matches_nothing_says_how_to_write_it() {
    for (pattern, advice) in [("--watch=Number.add", "`::` before a method"), ("--watch=ArrayList", "with its package")]
    {
        let outcome = run(cortado().current_dir(examples()).args(["--trace", pattern, "Test"]));
        assert!(outcome.stdout == "3\n" && outcome.stderr.contains(advice), "{outcome:?}");
    }
}

#[test]
fn the_text_shows_characters_and_compiled_loops() {
    let classes =
        program("char letter = 'A'; long sum = 0; for (int i = 0; i < 9_000_000; i++) sum += i; new ArrayList<>();");
    let trace = |option| run(cortado().current_dir(&classes).args(["-Xbatch", "--trace", option, "Main"])).stderr;
    assert!(trace("--trace-limit=5").contains("letter='A'"));
    assert!(trace("--watch=java.util.Stack").contains("== compiled the loop at"));
}

const FIB: &str = "class Fib {
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    static int last(int n) { return twice(n) / (n - 7); }
    static int twice(int n) { return 2 * n; }
    public static void main(String[] args) {
        for (int i = 0; i < 300_000; i++) twice(i);
        System.out.println(fib(args.length == 0 ? 32 : 1));
        last(7);
    }
}";

#[test]
fn watching_can_begin_at_a_call_and_ends_with_it() {
    let classes = compile_text("Fib", FIB);
    // Its callee has been compiled by then.
    let lines = json_trace(classes.path(), &["-Xbatch", "--watch-from=Fib::last", "Fib"]);
    let mut methods: Vec<_> = events(&lines, "step").map(|step| step["method"].as_str().unwrap()).collect();
    methods.dedup();
    assert_eq!(methods, ["last(I)I", "twice(I)I", "last(I)I"]);
    let caller = events(&lines, "push").next().unwrap();
    assert_eq!(
        json!([caller["method"], caller["kind"], caller["line"]]),
        json!(["main([Ljava/lang/String;)V", "unwatched", 8])
    );

    let lines = json_trace(classes.path(), &["--watch-from=Fib::fib#30", "Fib"]);
    let calls = events(&lines, "step").filter(|step| step["pc"] == 0);
    assert_eq!(Vec::from_iter(calls.map(|step| step["locals"][0]["value"].as_i64().unwrap())), [3, 2, 1, 0, 1]);
    let outcome = run(cortado().current_dir(&classes).args(["--trace", "--watch-from=Fib::last#2", "Fib"]));
    assert!(outcome.stderr.contains("waited for call 2 of Fib::last, and there were 1"), "{outcome:?}");
}

#[test]
fn a_trace_can_keep_its_first_steps_or_its_last() {
    let classes = compile_text("Fib", FIB);
    assert_eq!(events(&json_trace(classes.path(), &["--trace-limit=12", "Fib"]), "step").count(), 12);
    let lines = json_trace(classes.path(), &["--watch-last=3", "--watch=Fib::last", "Fib", "short"]);
    let begin = lines.iter().position(|line| line["event"] == "begin").unwrap();
    assert_eq!(Vec::from_iter(events(&lines[begin..], "step").map(|step| &step["op"])), ["bipush", "isub", "idiv"]);
    assert_eq!(lines.last().unwrap()["exception"]["class"], "java.lang.ArithmeticException");
}

#[test]
fn a_seed_gives_the_same_race_on_each_run() {
    let classes = compile(&examples().join("lessons/LostUpdate.java"), &[]);
    let order = |seed| {
        let lines = json_trace(classes.path(), &[seed, "LostUpdate"]);
        assert!(events(&lines, "write").any(|write| write["overwrites"].is_number()));
        Vec::from_iter(events(&lines, "step").map(|step| json!([step["thread"], step["pc"]])))
    };
    assert_eq!(order("--interleave=2"), order("--interleave=2"));
    assert_ne!(order("--interleave=2"), order("--interleave=4"));
}

#[test]
fn a_virtual_thread_is_traced_whichever_carrier_it_has() {
    if support::jdk().feature() < 21 {
        return;
    }
    let classes = program(
        r#"Object lock = new Object();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            int number = i;
            threads.add(Thread.ofVirtual().name("v" + i).start(() -> {
                for (int round = 0; round < 3; round++) synchronized (lock) { Thread.yield(); }
                java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
                if (number == 7) throw new IllegalStateException();
            }));
        }
        for (Thread thread : threads) thread.join();"#,
    );
    let lines = json_trace(classes.path(), &["Main"]);
    let started = Vec::from_iter(events(&lines, "thread").filter(|line| line["virtual"] == true));
    assert_eq!(started.len(), 40);
    for start in started {
        let own = Vec::from_iter(lines.iter().filter(|line| line["thread"] == start["thread"]));
        let count = |key: &str, value: &str| own.iter().filter(|line| line[key] == value).count();
        assert_eq!((count("action", "entered"), count("action", "released")), (3, 3));
        assert_eq!(count("event", "push"), count("event", "pop"));
        assert_eq!(count("action", "mounted"), count("action", "unmounted") + 1);
        let mut is_mounted = false;
        for line in &own {
            match line["event"].as_str().unwrap() {
                "mount" => is_mounted = line["action"] == "mounted",
                "step" => assert!(is_mounted),
                _ => {}
            }
        }
        let end = own.last().unwrap();
        assert_eq!((&end["action"], end["exception"].is_object()), (&json!("ended"), start["name"] == "v7"));
    }
}
