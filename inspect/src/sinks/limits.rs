//! Sinks that pass on only some of the steps to another: the first so many, or the last.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;

use super::{Cut, Sink};
use crate::record::{Keeper, Line, Record, Scalar, Text, Value};

/// Of the writes to the output and the samples of the heap that come before the steps that are kept.
const EARLIER_SAMPLES: usize = 1000;

pub(crate) struct FirstSteps {
    sink: Box<dyn Sink>,
    limit: u64,
    steps: u64,
}

impl FirstSteps {
    pub(crate) fn new(sink: Box<dyn Sink>, limit: u64) -> FirstSteps {
        FirstSteps { sink, limit, steps: 0 }
    }
}

impl Sink for FirstSteps {
    fn write(&mut self, line: &Line) -> io::Result<bool> {
        self.steps += u64::from(line.record.is_step());
        if line.record.is_step() && self.steps > self.limit {
            return self.cut(Cut::Limit(self.limit)).map(|()| false);
        }
        self.sink.write(line)
    }

    fn cut(&mut self, why: Cut) -> io::Result<()> {
        self.sink.cut(why)
    }

    fn finish(&mut self, status: i32) -> io::Result<()> {
        self.sink.finish(status)
    }

    fn is_replay(&self) -> bool {
        self.sink.is_replay()
    }

    fn name(&self) -> String {
        self.sink.name()
    }
}

/// It holds the latest lines back, until a thread ends with an exception or the run ends. A line that has grown too old is
/// folded into the [`Past`], which sets the scene for the others.
pub(crate) struct LastSteps {
    sink: Box<dyn Sink>,
    limit: u64,
    /// `None` once they have been passed on.
    held: Option<Held>,
}

#[derive(Default)]
struct Held {
    past: Past,
    lines: VecDeque<Line>,
    steps: u64,
}

impl LastSteps {
    pub(crate) fn new(sink: Box<dyn Sink>, limit: u64) -> LastSteps {
        LastSteps { sink, limit, held: Some(Held::default()) }
    }

    /// Says whether the sink wants more.
    fn pass_on(&mut self) -> io::Result<bool> {
        let Some(Held { past, lines, .. }) = self.held.take() else { return Ok(true) };
        for line in past.into_lines(self.sink.is_replay()).iter().chain(&lines) {
            if !self.sink.write(line)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Sink for LastSteps {
    fn write(&mut self, line: &Line) -> io::Result<bool> {
        let Some(held) = &mut self.held else { return self.sink.write(line) };
        held.lines.push_back(line.clone());
        held.steps += u64::from(line.record.is_step());
        while held.steps > self.limit
            && let Some(oldest) = held.lines.pop_front()
        {
            held.steps -= u64::from(oldest.record.is_step());
            held.past.add(oldest);
        }
        if matches!(line.record, Record::Thread { exception: Some(_), .. }) {
            return self.cut(Cut::Uncaught).map(|()| false);
        }
        Ok(true)
    }

    fn cut(&mut self, why: Cut) -> io::Result<()> {
        if self.pass_on()? { self.sink.cut(why) } else { Ok(()) }
    }

    fn finish(&mut self, status: i32) -> io::Result<()> {
        self.pass_on()?;
        self.sink.finish(status)
    }

    fn is_replay(&self) -> bool {
        self.sink.is_replay()
    }

    fn name(&self) -> String {
        self.sink.name()
    }
}

/// What the lines so far have left behind.
#[derive(Default)]
struct Past {
    steps: u64,
    /// Those that stay true, such as of classes.
    lasting: Vec<Line>,
    samples: VecDeque<Line>,
    threads: BTreeMap<u32, PastThread>,
    objects: BTreeMap<u64, PastObject>,
    statics: BTreeMap<Text, Line>,
    in_slots: BTreeSet<u64>,
    lost: BTreeSet<u64>,
}

#[derive(Default)]
struct PastThread {
    start: Option<Line>,
    /// Each frame's `push`, and its latest step.
    frames: Vec<(Line, Option<Line>)>,
    monitor: Option<Line>,
    mount: Option<Line>,
}

#[derive(Default)]
struct PastObject {
    allocation: Option<Line>,
    contents: Option<Line>,
    interning: Option<Line>,
    lock: Option<Line>,
    keeper: Option<Keeper>,
}

impl Past {
    fn object(&mut self, value: &Value) -> &mut PastObject {
        let id = if let Some(Scalar::Number(id)) = value.value { id as u64 } else { 0 };
        self.objects.entry(id).or_default()
    }

    fn thread(&mut self, line: &Line) -> &mut PastThread {
        self.threads.entry(line.thread.unwrap_or_default()).or_default()
    }

    fn add(&mut self, line: Line) {
        match &line.record {
            Record::Step { .. } => {
                self.steps += 1;
                if let Some((_, step)) = self.thread(&line).frames.last_mut() {
                    *step = Some(line);
                }
            }
            Record::Push { .. } => self.thread(&line).frames.push((line, None)),
            Record::Pop { .. } => drop(self.thread(&line).frames.pop()),
            Record::Thread { action: "ended", .. } => drop(self.threads.remove(&line.thread.unwrap_or_default())),
            Record::Thread { .. } => self.thread(&line).start = Some(line.clone()),
            Record::Monitor { .. } => self.thread(&line).monitor = Some(line.clone()),
            Record::Mount { .. } => self.thread(&line).mount = Some(line.clone()),
            Record::Allocate { value, .. } => self.object(value).allocation = Some(line.clone()),
            Record::Intern { value, .. } => self.object(value).interning = Some(line.clone()),
            Record::Lock { object, .. } => self.object(object).lock = Some(line.clone()),
            &Record::Object { id, .. } => self.objects.entry(id).or_default().contents = Some(line),
            Record::Statics { class, .. } => drop(self.statics.insert(class.clone(), line)),
            Record::Slots { entered, left } => change(&mut self.in_slots, entered, left),
            Record::Reach { lost, found, keepers } => {
                change(&mut self.lost, lost, found);
                for keeper in keepers {
                    self.objects.entry(keeper.id).or_default().keeper = Some(keeper.clone());
                }
            }
            Record::Collect { freed, promoted, .. } => self.collect(freed, promoted.as_deref().unwrap_or_default()),
            Record::Output { .. } | Record::Input { .. } | Record::Heap { .. } => {
                self.samples.push_back(line);
                self.samples.drain(..self.samples.len().saturating_sub(EARLIER_SAMPLES));
            }
            Record::Write { .. } | Record::Search { .. } | Record::Link { .. } | Record::Begin { .. } => {}
            _ => self.lasting.push(line),
        }
    }

    fn collect(&mut self, freed: &[u64], promoted: &[u64]) {
        for id in freed {
            self.objects.remove(id);
            self.lost.remove(id);
        }
        for id in promoted {
            let contents = self.objects.get_mut(id).and_then(|object| object.contents.as_mut());
            if let Some(Line { record: Record::Object { old, .. }, .. }) = contents {
                *old = true;
            }
        }
    }

    /// A trace gets only the threads and their frames, since it would show the rest as if that had just happened.
    fn into_lines(self, is_replay: bool) -> Vec<Line> {
        let mut lines = self.lasting;
        lines.retain(|line| is_replay || matches!(line.record, Record::Trace { .. }));
        let mut monitors = Vec::new();
        for thread in self.threads.into_values() {
            lines.extend(thread.start);
            lines.extend(thread.frames.into_iter().flat_map(|(push, step)| [Some(push), step]).flatten());
            lines.extend(thread.mount);
            monitors.extend(thread.monitor);
        }
        let unattributed = |record| Line { record, thread: None };
        if is_replay {
            let mut keepers = Vec::new();
            for object in self.objects.into_values() {
                lines.extend([object.allocation, object.contents, object.interning, object.lock].into_iter().flatten());
                keepers.extend(object.keeper);
            }
            lines.extend(self.statics.into_values().chain(self.samples).chain(monitors));
            lines.push(unattributed(Record::Slots { entered: Vec::from_iter(self.in_slots), left: Vec::new() }));
            lines.push(unattributed(Record::Reach { lost: Vec::from_iter(self.lost), found: Vec::new(), keepers }));
        }
        if self.steps > 0 {
            lines.push(unattributed(Record::Begin { call: None, skipped: Some(self.steps) }));
        }
        lines
    }
}

fn change(set: &mut BTreeSet<u64>, added: &[u64], removed: &[u64]) {
    set.extend(added);
    for id in removed {
        set.remove(id);
    }
}
