// An index of a recording: for each thread, frame, object and class, the lines at which it changed.
//
// Steps and objects' contents are most of a recording, and are parsed only when they are shown.

/**
 * A place where the replay can stop: before an instruction, at an event that is worth a look, or at the end.
 * @typedef {object} Moment
 * @property {'step' | 'push' | 'search' | 'collect' | 'end'} kind
 * @property {number} time
 * @property {number} step how many steps have been reached, this one included
 * @property {ThreadRecord | undefined} thread
 * @property {Frame | undefined} frame the top one of that thread
 * @property {Moment | undefined} previous in that thread
 *
 * @typedef {object} Frame
 * @property {number} time of its `push`
 * @property {string} kind
 * @property {number} depth
 * @property {Frame | undefined} caller
 * @property {Series<Moment>} moments its steps, and the searches of its exception table
 *
 * @typedef {object} ThreadRecord
 * @property {number} id
 * @property {string | undefined} name
 * @property {number} born
 * @property {number} ended
 * @property {Series<Frame | undefined>} top
 * @property {Series<Monitor>} monitors
 * @property {Map<number, Series<Allocate>>} tlabs by size class
 * @property {Moment | undefined} last
 *
 * @typedef {object} ObjectRecord
 * @property {number} id
 * @property {Allocate | undefined} allocation absent if unwatched code made it
 * @property {Series<number>} versions the times of its `object` events
 * @property {Series<Write>} writes
 * @property {Series<number>} given objects that were handed to it, which it may hold unseen
 * @property {Series<Monitor>} monitors
 * @property {number} escaped when unwatched code got hold of it
 * @property {number} interned
 * @property {number} freed
 *
 * @typedef {object} ClassRecord
 * @property {Definition} definition
 * @property {number} born
 * @property {Series<string>} state
 * @property {Series<number>} statics the times of its `statics` events
 * @property {Map<number, {time: number, event: Resolve}>} resolved
 */

// A quote inside a JSON string is escaped, so these match keys only.
const EVENT_KEY = /"event":"(\w+)"/;
const THREAD_KEY = /"thread":(\d+)/;
const KIND_KEY = /"kind":"(\w+)"/;
const ID_KEY = /"id":(\d+)/;
const LINE_KEY = /"line":(\d+)/;

/** Classes whose methods do not leave their receiver anywhere that the recording cannot see. */
const SELF_CONTAINED = /^java\.(util\.(?!Timer)[^.]+|lang\.(\w*String\w*|Object|Throwable))$/;
const PARSED_LINES_KEPT = 50_000;

class Recording {
  /** @type {Moment[]} */
  moments = [];
  /** @type {Map<number, ThreadRecord>} */
  threads = new Map();
  /** @type {Map<number, ObjectRecord>} */
  objects = new Map();
  /** @type {Map<string, ClassRecord>} */
  classes = new Map();
  /** @type {Series<ObjectRecord>} */
  allocated = new Series();
  /** @type {Series<Value>} */
  interned = new Series();
  /** @type {Series<Output>} */
  output = new Series();
  /** @type {Series<Collect>} */
  collections = new Series();
  /** @type {Series<number>} the times of the events that the log tells of */
  log = new Series();
  /** @type {End | undefined} */
  end;
  steps = 0;
  /** @type {Map<number, TraceEvent>} */
  #parsed = new Map();

  /** @param {string[]} lines */
  constructor(lines) {
    this.lines = lines;
    lines.forEach((line, time) => this.#index(line, time));
    const time = lines.length;
    // After `System.exit` or the limit, there is still a frame to show.
    const thread = this.moments.at(-1)?.thread;
    const frame = thread?.top.at(time);
    this.moments.push({ kind: 'end', time, step: this.steps, thread: frame && thread, frame, previous: undefined });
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
   * What came of the step at `moment`: its frame's next step, or the search for the exception that it threw.
   * @param {Moment} moment
   * @returns {Step | Search | undefined}
   */
  outcome({ frame, time }) {
    const next = frame?.moments.values[frame.moments.countAt(time)];
    return next && this.event(next.time);
  }

  /** @param {Moment} moment a step */
  sourceLine(moment) {
    return LINE_KEY.exec(this.lines[moment.time])?.[1];
  }

  /** @param {{class: string, method: string}} place */
  method(place) {
    return this.classes.get(place.class)?.definition.methods.find((method) => method.method === place.method);
  }

  /**
   * An object as it was last seen, with the writes made to it since.
   * @param {number} id
   * @param {number} time
   * @returns {Contents | undefined}
   */
  contents(id, time) {
    const object = this.objects.get(id);
    // An exception is first looked at where it is caught, but it is the same while it searches for that place.
    const seen = object?.versions.at(time) ?? (this.#isThrown(id, time) ? object?.versions.values[0] : undefined);
    if (!object || seen === undefined) return undefined;
    /** @type {Contents} */
    const contents = this.event(seen);
    const writes = object.writes.values.slice(object.writes.countAt(seen), object.writes.countAt(time));
    if (writes.length === 0 || !['fields', 'array'].includes(contents.shape)) return contents;
    const slots = [...contents.slots];
    for (const write of writes) {
      const named = slots.flatMap((slot, index) => (slot.name === write.field ? [index] : []));
      // A field that hides another of the same name cannot be told from it here, so it waits for the next look.
      const index = write.index ?? (named.length === 1 ? named[0] : Infinity);
      if (index < slots.length) slots[index] = { ...write.value, name: slots[index].name };
    }
    return { ...contents, slots };
  }

  /**
   * @param {ClassRecord} record
   * @param {number} time
   * @returns {Value[]}
   */
  statics(record, time) {
    const seen = record.statics.at(time);
    return seen === undefined ? [] : this.event(seen).fields;
  }

  /**
   * @param {number} id
   * @param {number} time
   */
  #isThrown(id, time) {
    return this.lines[time]?.startsWith('{"event":"search"') && objectId(this.event(time).exception) === id;
  }

  /**
   * @param {string} line
   * @param {number} time
   */
  #index(line, time) {
    const kind = EVENT_KEY.exec(line)?.[1];
    if (kind === 'object') return this.#object(Number(ID_KEY.exec(line)?.[1])).versions.add(time, time);
    if (kind === 'end') this.end = JSON.parse(line);
    const threadId = THREAD_KEY.exec(line)?.[1];
    const thread = threadId === undefined ? undefined : this.#thread(Number(threadId), time);
    if (kind === 'step' && thread) {
      this.steps++;
      return this.#addMoment('step', time, thread);
    }
    if (kind === 'push' && thread) this.#indexPush(KIND_KEY.exec(line)?.[1] ?? '', time, thread);
    else if (kind === 'pop' && thread) this.#indexPop(time, thread);
    else this.#indexEvent(JSON.parse(line), time, thread);
    if (!['trace', 'definition', 'statics', 'output', 'end'].includes(kind ?? '')) this.log.add(time, time);
  }

  /**
   * @param {string} kind
   * @param {number} time
   * @param {ThreadRecord} thread
   */
  #indexPush(kind, time, thread) {
    const caller = thread.top.values.at(-1);
    thread.top.add(time, { time, kind, depth: (caller?.depth ?? 0) + 1, caller, moments: new Series() });
    if (kind === 'watched') return;
    this.#addMoment('push', time, thread);
    const call = caller && this.step(caller, time);
    if (!call) return;
    const operands = topOperands(call, argumentCount(call));
    const receiver = operands.length > parameterTypes(call.operand ?? '').length ? operands.shift() : undefined;
    for (const operand of operands) this.#handOver(operand, receiver, time);
    if (objectId(receiver) === undefined || receiver?.uninitialized) return;
    if (!SELF_CONTAINED.test(this.event(time).class)) this.#handOver(receiver, undefined, time);
  }

  /**
   * @param {number} time
   * @param {ThreadRecord} thread
   */
  #indexPop(time, thread) {
    const caller = thread.top.values.at(-1)?.caller;
    thread.top.add(time, caller);
    if (caller?.kind === 'watched') return;
    /** @type {Pop} */
    const pop = this.event(time);
    this.#handOver(pop.value ?? pop.exception, undefined, time);
  }

  /**
   * @param {TraceEvent} event
   * @param {number} time
   * @param {ThreadRecord | undefined} thread
   */
  #indexEvent(event, time, thread) {
    switch (event.event) {
      case 'definition': {
        const record = { born: time, state: new Series(), statics: new Series(), resolved: new Map() };
        return entry(this.classes, event.class, () => ({ definition: event, ...record }));
      }
      case 'class':
        return this.classes.get(event.class)?.state.add(time, event.state);
      case 'statics':
        return this.classes.get(event.class)?.statics.add(time, time);
      case 'resolve': {
        const resolved = this.classes.get(event.class)?.resolved;
        return resolved && entry(resolved, event.index, () => ({ time, event }));
      }
      case 'intern': {
        const string = this.#object(Number(event.value.value));
        if (string.interned === Infinity) this.interned.add((string.interned = time), event.value);
        return;
      }
      case 'allocate': {
        const object = this.#object(Number(event.value.value));
        object.allocation = event;
        this.allocated.add(time, object);
        return thread && event.tlab && entry(thread.tlabs, event.tlab.cell, () => new Series()).add(time, event);
      }
      case 'write':
        return this.#indexWrite(event, time);
      case 'collect':
        for (const id of event.freed) this.#object(id).freed = time;
        this.collections.add(time, event);
        return thread && this.#addMoment('collect', time, thread);
      case 'search':
        return thread && this.#addMoment('search', time, thread);
      case 'monitor':
        thread?.monitors.add(time, event);
        return this.#object(Number(event.object.value)).monitors.add(time, event);
      case 'thread':
        if (thread) thread.name = event.name;
        if (thread && event.action === 'ended') thread.ended = time;
        return;
      case 'output':
        return this.output.add(time, event);
    }
  }

  /**
   * @param {Write} write
   * @param {number} time
   */
  #indexWrite(write, time) {
    const id = objectId(write.object);
    const isShown = id === undefined ? this.classes.has(write.class ?? '') : (write.index ?? 0) < ELEMENTS_RECORDED;
    if (id !== undefined && isShown) this.#object(id).writes.add(time, write);
    if (!isShown || (id !== undefined && !this.#object(id).allocation)) this.#handOver(write.value, write.object, time);
  }

  /**
   * Notes that `value` went where the recording may not see it: into `holder`, or to unwatched code at large.
   * @param {Value | undefined} value
   * @param {Value | undefined} holder
   * @param {number} time
   */
  #handOver(value, holder, time) {
    const [id, holderId] = [objectId(value), objectId(holder)];
    if (id === undefined) return;
    const keeper = holderId === undefined ? undefined : this.#object(holderId);
    if (keeper?.allocation) keeper.given.add(time, id);
    else this.#object(id).escaped = Math.min(time, this.#object(id).escaped);
  }

  /**
   * @param {Moment['kind']} kind
   * @param {number} time
   * @param {ThreadRecord} thread
   */
  #addMoment(kind, time, thread) {
    const frame = thread.top.values.at(-1);
    thread.last = { kind, time, step: this.steps, thread, frame, previous: thread.last };
    this.moments.push(thread.last);
    if (kind === 'step' || kind === 'search') frame?.moments.add(time, thread.last);
  }

  /**
   * @param {number} id
   * @param {number} born
   */
  #thread(id, born) {
    return entry(this.threads, id, () => ({
      id, name: undefined, born, ended: Infinity, top: new Series(), monitors: new Series(), tlabs: new Map(),
      last: undefined,
    }));
  }

  /** @param {number} id */
  #object(id) {
    return entry(this.objects, id, () => ({
      id, allocation: undefined, versions: new Series(), writes: new Series(), given: new Series(),
      monitors: new Series(), escaped: Infinity, interned: Infinity, freed: Infinity,
    }));
  }
}
