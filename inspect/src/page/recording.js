// An index of a recording: for each thread, frame and class, the lines at which it changed.
//
// Steps and objects' contents are most of a recording, and are parsed only when they are shown.

/**
 * A place where the replay can stop: before an instruction, at an event that is worth a look, or at the end.
 * @typedef {object} Moment
 * @property {'step' | 'push' | 'search' | 'collect' | 'link' | 'blocked' | 'mount' | 'lost' | 'end'} kind
 * @property {number} index among all moments
 * @property {number} time
 * @property {number} step how many steps have been reached, this one included
 * @property {ThreadRecord | undefined} thread
 * @property {Frame | undefined} frame the top one of that thread
 * @property {Moment | undefined} previous in that thread
 * @property {number} since when that thread last began a line, before this
 * @property {number} pc of a step
 * @property {boolean} startsLine whether it is its frame's first step on a line, this time round
 * @property {Phase | undefined} phase of a collection
 *
 * @typedef {'roots' | 'mark' | 'sweep' | 'move'} Phase
 *
 * @typedef {object} Frame
 * @property {Push} push
 * @property {MethodRecord | undefined} method if its class has a definition
 * @property {number} depth
 * @property {Frame | undefined} caller
 * @property {Series<Moment>} moments its steps, and the searches of its exception table
 *
 * @typedef {object} ThreadRecord
 * @property {number} id
 * @property {string | undefined} name
 * @property {number} born
 * @property {number} ended
 * @property {Value | undefined} uncaught
 * @property {Series<Frame | undefined>} top
 * @property {Series<Monitor>} monitors
 * @property {Series<Mount>} mounts only a virtual thread has any
 * @property {Map<number, Series<Allocate>>} tlabs by size class
 * @property {Moment | undefined} last
 *
 * @typedef {object} MethodRecord
 * @property {MethodDefinition} definition
 * @property {Map<number, Instruction>} instructions by pc
 * @property {Moment[]} steps
 *
 * @typedef {object} ClassRecord
 * @property {Definition} definition
 * @property {Map<string, MethodRecord>} methods
 * @property {number} born
 * @property {Series<string>} state
 * @property {Series<Value[]>} statics
 * @property {Map<number, {time: number, event: Resolve}>} resolved
 */

const EVENT_KEY = '{"event":"';
const LOGGED = new Set(['push', 'pop', 'class', 'link', 'resolve', 'intern', 'allocate', 'write', 'collect', 'search', 'monitor',
  'thread', 'mount', 'compile', 'deoptimize']);
const PARSED_LINES_KEPT = 50_000;

class Recording {
  /** @type {Moment[]} */
  moments = [];
  /** @type {Map<number, ThreadRecord>} */
  threads = new Map();
  objects = new Objects();
  sightings = new Sightings();
  /** @type {Map<string, ClassRecord>} */
  classes = new Map();
  /** @type {Map<string, Layout>} */
  layouts = new Map();
  /** @type {Map<string, string[]>} */
  vtables = new Map();
  /** @type {Map<Moment, Push>} the virtual calls that steps make */
  dispatches = new Map();
  /** @type {Series<Output>} */
  output = new Series();
  /** @type {Series<Collect>} */
  collections = new Series();
  /** @type {Series<HeapUse>} */
  heapUse = new Series();
  /** @type {(Code | Guard)[]} */
  compilations = [];
  /** @type {Series<number>} the times of the events that the log tells of */
  log = new Series();
  /** @type {Begin | undefined} */
  begin;
  /** @type {End | undefined} */
  end;
  steps = 0;
  /** @type {Map<number, TraceEvent>} */
  #parsed = new Map();

  /** @param {string[]} lines */
  constructor(lines) {
    this.lines = lines;
    lines.forEach((line, time) => this.#index(line, time));
    if (!this.end) throw new Error('it has no end');
  }

  /**
   * @param {number} time
   * @returns {any} the caller knows from the index which kind of event it is
   */
  event(time) {
    if (this.#parsed.size > PARSED_LINES_KEPT) this.#parsed.clear();
    return entry(this.#parsed, time, () => JSON.parse(this.lines[time]));
  }

  /**
   * The first moment that shows what happened at `time`.
   * @param {number} time
   */
  momentAt(time) {
    let [low, high] = [0, this.moments.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.moments[middle].time < time) low = middle + 1;
      else high = middle;
    }
    return this.moments[low];
  }

  /**
   * The step that `frame` had got to by `time`.
   * @param {Frame} frame
   * @param {number} time
   */
  stepMoment(frame, time) {
    let index = frame.moments.countAt(time) - 1;
    while (index >= 0 && frame.moments.values[index].kind !== 'step') index--;
    return index < 0 ? undefined : frame.moments.values[index];
  }

  /**
   * @param {Frame} frame
   * @param {number} time
   * @returns {Step | undefined}
   */
  step(frame, time) {
    const moment = this.stepMoment(frame, time);
    return moment && this.event(moment.time);
  }

  /**
   * Where `frame` is in its code, if that can be shown. A caller from before the watching began has no steps.
   * @param {Frame} frame
   * @param {number} time
   * @returns {CodePlace | undefined}
   */
  place(frame, time) {
    const { push, method } = frame;
    return this.step(frame, time) ?? (method && push.pc !== undefined ? { ...push, pc: push.pc } : undefined);
  }

  /**
   * What came of the step at `moment`: its frame's next step, or the search for the exception that it threw.
   * @param {Moment} moment
   * @returns {Step | Search | undefined}
   */
  outcome({ frame, time }) {
    const next = frame?.moments.values[frame.moments.countAt(time)];
    return next && this.event(next.time);
  }

  /** @param {{class: string, method: string}} place */
  method(place) {
    return this.classes.get(place.class)?.methods.get(place.method);
  }

  /**
   * An object as it was last seen.
   * @param {number} id
   * @param {number} time
   * @returns {Contents | undefined}
   */
  contents(id, time) {
    const seen = this.objects.get(id).versions.at(time);
    return seen === undefined ? undefined : this.event(seen);
  }

  /**
   * @param {string} line
   * @param {number} time
   */
  #index(line, time) {
    const kind = line.slice(EVENT_KEY.length, line.indexOf('"', EVENT_KEY.length));
    if (kind === 'step') return this.#indexStep(line, time);
    if (kind === 'object') return this.objects.addVersion(line, time);
    const event = JSON.parse(line);
    if (event.thread !== undefined) this.#indexOfThread(event, time, this.#thread(event.thread, time));
    this.#indexEvent(event, time);
    this.objects.index(event, time, this.steps);
    if (LOGGED.has(kind)) this.log.add(time, time);
  }

  /**
   * @param {string} line
   * @param {number} time
   */
  #indexStep(line, time) {
    const thread = this.#thread(numberAfter(line, line.lastIndexOf('"thread":'), '"thread":') ?? 0, time);
    const frame = thread.top.values.at(-1);
    const before = frame?.moments.values.at(-1);
    this.steps++;
    const moment = this.#addMoment('step', time, thread);
    moment.pc = numberAfter(line, line.indexOf('"pc":'), '"pc":') ?? 0;
    const sourceLine = lineOf(moment);
    // Without line numbers, every step starts a line.
    moment.startsLine = before?.kind !== 'step' || sourceLine === undefined || sourceLine !== lineOf(before) || moment.pc <= before.pc;
    frame?.method?.steps.push(moment);
    this.sightings.add(moment, line);
  }

  /**
   * @param {TraceEvent} event
   * @param {number} time
   * @param {ThreadRecord} thread
   */
  #indexOfThread(event, time, thread) {
    const top = thread.top.values.at(-1);
    switch (event.event) {
      case 'push': {
        const call = top?.moments.values.at(-1);
        if (call && event.dispatch) this.dispatches.set(call, event);
        thread.top.add(time, { push: event, method: this.method(event), depth: (top?.depth ?? 0) + 1, caller: top, moments: new Series() });
        return event.kind !== 'watched' && this.#addMoment('push', time, thread);
      }
      case 'pop':
        return thread.top.add(time, top?.caller);
      case 'link':
      case 'search':
        return this.#addMoment(event.event, time, thread);
      case 'allocate':
        return event.tlab && entry(thread.tlabs, event.tlab.cell, () => new Series()).add(time, event);
      case 'write':
        return event.overwrites !== undefined && this.#addMoment('lost', time, thread);
      case 'collect':
        this.collections.add(time, event);
        for (const phase of phasesOf(event)) this.#addMoment('collect', time, thread).phase = phase;
        return;
      case 'monitor':
        thread.monitors.add(time, event);
        return event.action === 'blocked' && this.#addMoment('blocked', time, thread);
      case 'mount':
        thread.mounts.add(time, event);
        return this.#addMoment('mount', time, thread);
      case 'thread':
        // A virtual thread has no name unless it is given one.
        thread.name = event.name || undefined;
        thread.uncaught = event.exception;
        if (event.action === 'ended') thread.ended = time;
    }
  }

  /**
   * @param {TraceEvent} event
   * @param {number} time
   */
  #indexEvent(event, time) {
    switch (event.event) {
      case 'definition':
        return entry(this.classes, event.class, () => classRecord(event, time));
      case 'class':
        return this.classes.get(event.class)?.state.add(time, event.state);
      case 'link':
        return this.classes.get(event.class)?.state.add(time, event.step);
      case 'statics':
        return this.classes.get(event.class)?.statics.add(time, event.fields);
      case 'resolve': {
        const resolved = this.classes.get(event.class)?.resolved;
        return resolved && entry(resolved, event.index, () => ({ time, event }));
      }
      case 'layout':
        return this.layouts.set(event.class, event);
      case 'vtable':
        return this.vtables.set(event.class, event.methods);
      case 'output':
      case 'input':
        return this.output.add(time, event);
      case 'heap':
        return this.heapUse.add(time, event);
      case 'code':
      case 'guard':
        return this.compilations.push(event);
      case 'begin':
        return this.#beginAfresh(event);
      case 'end': {
        this.end = event;
        // After `System.exit` or the limit, there is still a frame to show.
        const thread = this.moments.at(-1)?.thread;
        return this.#addMoment('end', time, thread?.top.at(time) && thread);
      }
    }
  }

  /**
   * What came before only sets the scene.
   * @param {Begin} begin
   */
  #beginAfresh(begin) {
    [this.begin, this.moments, this.log, this.sightings, this.steps] = [begin, [], new Series(), new Sightings(), 0];
    for (const thread of this.threads.values()) [thread.last, thread.tlabs] = [undefined, new Map()];
    for (const { methods } of this.classes.values()) for (const method of methods.values()) method.steps = [];
  }

  /**
   * @param {Moment['kind']} kind
   * @param {number} time
   * @param {ThreadRecord | undefined} thread
   */
  #addMoment(kind, time, thread) {
    const [frame, previous] = [thread?.top.values.at(-1), thread?.last];
    const before = previous ?? this.moments.at(-1);
    const since = before?.startsLine ? before.time : before?.since ?? time - 1;
    /** @type {Moment} */
    const moment = {
      kind, index: this.moments.length, time, step: this.steps, thread, frame, previous, since, pc: 0, startsLine: false, phase: undefined,
    };
    this.moments.push(moment);
    if (thread) thread.last = moment;
    if (kind === 'step' || kind === 'search') frame?.moments.add(time, moment);
    return moment;
  }

  /**
   * @param {number} id
   * @param {number} born
   */
  #thread(id, born) {
    return entry(this.threads, id, () => ({
      id, name: undefined, born, ended: Infinity, uncaught: undefined, top: new Series(), monitors: new Series(), tlabs: new Map(),
      mounts: new Series(), last: undefined,
    }));
  }
}

/**
 * @param {Definition} definition
 * @param {number} born
 * @returns {ClassRecord}
 */
function classRecord(definition, born) {
  const methods = new Map(definition.methods.map((method) => {
    const instructions = new Map(method.code.map((instruction) => [instruction.pc, instruction]));
    return [method.method, { definition: method, instructions, steps: [] }];
  }));
  const state = new Series();
  state.add(born, definition.state);
  return { definition, methods, born, state, statics: new Series(), resolved: new Map() };
}

/** @param {Moment} moment a step */
function instructionOf({ frame, pc }) {
  return frame?.method?.instructions.get(pc);
}

/** @param {Moment} moment a step */
function lineOf(moment) {
  return instructionOf(moment)?.line;
}

/**
 * @param {Collect} collection
 * @returns {Phase[]}
 */
function phasesOf({ moved, promoted }) {
  return moved || promoted ? ['roots', 'mark', 'sweep', 'move'] : ['roots', 'mark', 'sweep'];
}
