// Which objects can be reached at a moment, and which of them the heap's picture shows.
//
// The recording sees only part of the heap, so an object with no path from a root is called garbage only if it was
// never handed to code that could have kept it.

/**
 * @typedef {'live' | 'held' | 'garbage'} Reach
 * @typedef {{id: number, reach: Reach, parent: number | undefined, contents: Contents | undefined}} Shown
 */

const LIVE_CARDS = 48;
const LOOSE_CARDS = 24;

/** @type {Map<Moment, number[]>} */
const stepRoots = new Map();

/**
 * @param {Recording} recording
 * @param {Moment} moment
 * @param {Frame | undefined} focus the frame whose objects come first
 * @returns {{shown: Shown[], omitted: number}} nearest first
 */
function surveyHeap(recording, moment, focus) {
  const { time } = moment;
  /** @type {Map<number, Shown>} */
  const found = new Map();
  /** @type {Set<number>} strings and boxes, which read well in place, get a card only where their identity matters */
  const prominent = new Set();

  /**
   * @param {(number | undefined)[]} roots
   * @param {Reach} reach
   */
  function trace(roots, reach) {
    /** @type {Shown[]} */
    const queue = [];
    /** @type {(id: number | undefined, parent?: number) => void} */
    const visit = (id, parent) => {
      if (id === undefined || found.has(id) || (recording.objects.get(id)?.freed ?? -1) < time) return;
      const shown = { id, reach, parent, contents: recording.contents(id, time) };
      found.set(id, shown);
      queue.push(shown);
    };
    for (const root of roots) visit(root);
    for (const { id, contents } of queue) for (const slot of contents?.slots ?? []) visit(objectId(slot), id);
    return queue;
  }

  /** @type {(number | undefined)[]} */
  const near = focus ? [...frameRoots(recording, focus, time)] : [];
  if (moment.kind === 'search') near.unshift(objectId(recording.event(time).exception));
  const roots = [...near, ...slotRoots(recording, moment)];
  for (const id of roots) if (id !== undefined) prominent.add(id);
  const live = [...trace(near, 'live'), ...trace(roots, 'live'), ...trace(constantRoots(recording, time), 'live')];

  const allocated = recording.allocated.upTo(time).filter((object) => object.freed >= time).reverse();
  const held = trace(allocated.filter((object) => object.escaped <= time).map((object) => object.id), 'held');
  for (let keepers = [...live, ...held]; keepers.length > 0; ) {
    keepers = trace(keepers.flatMap(({ id }) => heldUnseen(recording, id, time)), 'held');
    for (const kept of keepers) held.push(kept);
  }
  const garbage = trace(allocated.map((object) => object.id), 'garbage');

  /** @param {Shown} shown */
  const hasCard = ({ id, reach, contents }) => {
    if (!contents) return false;
    if (prominent.has(id) || recording.objects.get(id)?.allocation) return true;
    return contents.text === undefined && (reach !== 'held' || contents.shape !== 'opaque');
  };
  const [reached, loose] = [live.filter(hasCard), [...garbage, ...held].filter(hasCard)];
  const shown = [...reached.slice(0, LIVE_CARDS), ...loose.slice(0, LOOSE_CARDS)];
  return { shown, omitted: reached.length + loose.length - shown.length };
}

/**
 * @param {Recording} recording
 * @param {Frame} frame
 * @param {number} time
 */
function frameRoots(recording, frame, time) {
  const moment = recording.stepMoment(frame, time);
  if (!moment) return [];
  // Parsing each frame once, and none that holds no reference, keeps a stack overflow quick.
  return entry(stepRoots, moment, () => {
    if (!recording.lines[moment.time].includes('"reference"')) return [];
    /** @type {Step} */
    const step = JSON.parse(recording.lines[moment.time]);
    return [...step.locals, ...step.stack].flatMap((value) => objectId(value) ?? []);
  });
}

/**
 * What the frames of every thread and the static fields refer to.
 * @param {Recording} recording
 * @param {Moment} moment
 */
function slotRoots(recording, { time, thread: current }) {
  /** @type {(number | undefined)[]} */
  const roots = [];
  const others = [...recording.threads.values()].filter((thread) => thread !== current);
  for (const thread of [current, ...others]) {
    for (let frame = thread?.top.at(time); frame; frame = frame.caller) {
      for (const id of frameRoots(recording, frame, time)) roots.push(id);
    }
  }
  return roots.concat([...recording.classes.values()].flatMap((each) => recording.statics(each, time).map(objectId)));
}

/**
 * What resolved constants refer to. The table of interned strings is no root: it holds them weakly.
 * @param {Recording} recording
 * @param {number} time
 */
function constantRoots(recording, time) {
  const constants = [...recording.classes.values()].flatMap((record) => [...record.resolved.values()]);
  return constants.filter((constant) => constant.time <= time).map((constant) => objectId(constant.event.value));
}

/**
 * The objects that were handed to object `id`, unless all that it holds is on show.
 * @param {Recording} recording
 * @param {number} id
 * @param {number} time
 */
function heldUnseen(recording, id, time) {
  const given = recording.objects.get(id)?.given;
  if (!given?.countAt(time)) return [];
  const contents = recording.contents(id, time);
  const isWhole = contents?.length === undefined ? contents?.text !== undefined : contents.length <= ELEMENTS_RECORDED;
  return isWhole ? [] : given.upTo(time);
}
