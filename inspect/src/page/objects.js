// An index of a recording's objects: what the VM has said of each, and during which spans of time it has a card.
//
// An object has a card while anything *pins* it. One that watched code made, or that has contents to show, is pinned for good.
// Any other, such as a string, reads well in a field. It is pinned only while a slot, a static field or a lock holds it, and
// if it becomes garbage by leaving one of those.

/**
 * @typedef {object} ObjectRecord
 * @property {number} id
 * @property {Series<number>} versions the times of its `object` events
 * @property {Series<Write>} writes
 * @property {Series<boolean>} lost whether it is unreachable
 * @property {Series<Keeper>} keepers
 * @property {Series<LockChange>} owners
 * @property {number} allocated by watched code
 * @property {number} interned
 * @property {number} promoted
 * @property {number} moved last
 * @property {number} freed
 * @property {number} pins
 * @property {Span | undefined} span its latest
 * @property {number} unpinnedAt the step at which that ended
 *
 * @typedef {{object: ObjectRecord, from: number, to: number}} Span `to` is the first time without the card
 */

/** Grey cards make way for newer ones. */
const GARBAGE_CARDS = 24;

class Objects {
  /** @type {Map<number, ObjectRecord>} */
  #records = new Map();
  /** @type {Span[]} in the order of their beginnings */
  spans = [];
  /** @type {Series<Value>} */
  interned = new Series();
  /** @type {Series<number>} the objects that changed or were lost */
  touched = new Series();
  /** @type {Set<ObjectRecord>} */
  locks = new Set();
  /** @type {Series<number>} how many objects are garbage and have made way */
  omitted = new Series();
  /** @type {Set<ObjectRecord>} oldest first */
  #grey = new Set();
  /** @type {Set<ObjectRecord>} */
  #madeWay = new Set();
  /** @type {Map<string, Value[]>} */
  #statics = new Map();
  #steps = 0;

  /** @param {number} id */
  get(id) {
    return entry(this.#records, id, () => ({
      id, versions: new Series(), writes: new Series(), lost: new Series(), keepers: new Series(), owners: new Series(),
      allocated: Infinity, interned: Infinity, promoted: Infinity, moved: -1, freed: Infinity, pins: 0, span: undefined, unpinnedAt: -1,
    }));
  }

  /**
   * @param {string} line an `object` event
   * @param {number} time
   */
  addVersion(line, time) {
    const object = this.get(numberAfter(line, line.indexOf('"id":'), '"id":') ?? 0);
    if (object.versions.times.length > 0) this.touched.add(time, object.id);
    else if (!line.includes('"shape":"opaque"')) this.#pin(object, time);
    object.versions.add(time, time);
  }

  /**
   * @param {TraceEvent} event
   * @param {number} time
   * @param {number} steps so far
   */
  index(event, time, steps) {
    this.#steps = steps;
    switch (event.event) {
      case 'allocate':
        this.#of(event.value).allocated = time;
        return this.#pin(this.#of(event.value), time);
      case 'intern':
        if (this.#of(event.value).interned === Infinity) this.interned.add((this.#of(event.value).interned = time), event.value);
        return;
      case 'write':
        return event.object && this.#of(event.object).writes.add(time, event);
      case 'thread':
        return event.exception && this.#pin(this.#of(event.exception), time);
      case 'slots':
        for (const id of event.entered) this.#pin(this.get(id), time);
        for (const id of event.left) this.#unpin(this.get(id), time);
        return;
      case 'statics':
        for (const field of event.fields) if (objectId(field) !== undefined) this.#pin(this.#of(field), time);
        for (const field of this.#statics.get(event.class) ?? []) if (objectId(field) !== undefined) this.#unpin(this.#of(field), time);
        return this.#statics.set(event.class, event.fields);
      case 'lock':
        return this.#indexLock(event, time);
      case 'reach':
        for (const id of event.lost) this.#lose(this.get(id), time);
        for (const id of event.found) this.#find(this.get(id), time);
        for (const keeper of event.keepers) this.get(keeper.id).keepers.add(time, keeper);
        return;
      case 'collect':
        return this.#indexCollection(event, time);
    }
  }

  /** @param {Value} value */
  #of(value) {
    return this.get(Number(value.value));
  }

  /**
   * @param {LockChange} change
   * @param {number} time
   */
  #indexLock(change, time) {
    const object = this.#of(change.object);
    if (change.owner !== undefined) this.#pin(object, time);
    if (object.owners.values.at(-1)?.owner !== undefined) this.#unpin(object, time);
    object.owners.add(time, change);
    this.locks.add(object);
  }

  /**
   * @param {Collect} collection
   * @param {number} time
   */
  #indexCollection({ freed, promoted = [], moved = [] }, time) {
    for (const id of promoted) this.get(id).promoted = time;
    for (const id of moved) this.get(id).moved = time;
    for (const object of freed.map((id) => this.get(id))) {
      object.freed = time;
      this.#close(object, time + 1);
      this.#grey.delete(object);
      this.#madeWay.delete(object);
    }
    this.omitted.add(time + 1, this.#madeWay.size);
  }

  /**
   * @param {ObjectRecord} object
   * @param {number} time
   */
  #lose(object, time) {
    object.lost.add(time, true);
    if (object.span && object.unpinnedAt === this.#steps) object.span.to = Infinity;
    if (object.span?.to !== Infinity) return;
    this.touched.add(time, object.id);
    this.#grey.add(object);
    if (this.#grey.size <= GARBAGE_CARDS) return;
    const [oldest] = this.#grey;
    this.#grey.delete(oldest);
    this.#close(oldest, time);
    this.omitted.add(time, this.#madeWay.add(oldest).size);
  }

  /**
   * @param {ObjectRecord} object
   * @param {number} time
   */
  #find(object, time) {
    object.lost.add(time, false);
    this.#grey.delete(object);
    if (this.#madeWay.delete(object)) this.omitted.add(time, this.#madeWay.size);
    if (object.pins > 0) this.#open(object, time);
    else this.#close(object, time);
  }

  /**
   * @param {ObjectRecord} object
   * @param {number} time
   */
  #pin(object, time) {
    object.pins++;
    this.#open(object, time);
  }

  /**
   * @param {ObjectRecord} object
   * @param {number} time
   */
  #unpin(object, time) {
    if (--object.pins > 0 || object.freed < time) return;
    this.#close(object, time);
    object.unpinnedAt = this.#steps;
  }

  /**
   * @param {ObjectRecord} object
   * @param {number} time
   */
  #open(object, time) {
    // On its way from one frame to another, it keeps its place.
    if (object.span && object.unpinnedAt === this.#steps) object.span.to = Infinity;
    if (object.span?.to !== Infinity) this.spans.push((object.span = { object, from: time, to: Infinity }));
    object.unpinnedAt = -1;
  }

  /**
   * @param {ObjectRecord} object
   * @param {number} time
   */
  #close(object, time) {
    if (object.span?.to === Infinity) object.span.to = time;
    object.unpinnedAt = -1;
  }
}

/**
 * A slot or a static field that holds an object.
 * @typedef {{frame?: Frame, thread?: ThreadRecord, class?: string, name: string | undefined}} Root
 */

/**
 * The roots on show, by the numbers of their objects. Those of the top frames of the current thread come first.
 * @param {Recording} recording
 * @param {Moment} moment
 */
function rootsAt(recording, { time, thread: current }) {
  /** @type {Map<number | undefined, Root>} */
  const roots = new Map();
  for (const thread of new Set([current, ...recording.threads.values()])) {
    for (let frame = thread?.top.at(time); frame; frame = frame.caller) {
      const step = recording.step(frame, time);
      if (!step) continue;
      for (const value of [...step.locals, ...step.stack]) entry(roots, objectId(value), () => ({ frame, thread, name: value.name }));
    }
  }
  for (const { definition, statics } of recording.classes.values()) {
    for (const value of statics.at(time) ?? []) entry(roots, objectId(value), () => ({ class: definition.class, name: value.name }));
  }
  return roots;
}
