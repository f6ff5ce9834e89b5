// Where each way of stepping leads, and how a link names a moment.

/** @typedef {'instruction' | 'line' | 'over' | 'call' | 'mark' | 'all'} Stride */

/**
 * The index of the moment that one `stride` leads to, or of the first or last one if there is no such moment.
 * @param {Recording} recording
 * @param {number} from
 * @param {Stride} stride
 * @param {number} direction 1 or -1
 */
function move(recording, from, stride, direction) {
  const { moments } = recording;
  const start = moments[from];
  /** @type {Record<Stride, (moment: Moment) => boolean>} */
  const stops = {
    instruction: () => true,
    line: (moment) => startsLine(recording, moment),
    over: (moment) => isLevelWith(start, moment) && startsLine(recording, moment),
    call: (moment) => moment.kind === 'push' || (moment.kind === 'step' && changesFrame(moment)),
    mark: (moment) => markOf(moment) !== undefined,
    all: () => false,
  };
  let index = from + direction;
  while (index > 0 && index < moments.length - 1 && !stops[stride](moments[index])) index += direction;
  return Math.max(0, Math.min(moments.length - 1, index));
}

/** @param {Moment} moment */
function changesFrame(moment) {
  return moment.frame !== moment.previous?.frame;
}

/**
 * Whether `moment` is in the thread of `start`, and no deeper in its stack.
 * @param {Moment} start
 * @param {Moment} moment
 */
function isLevelWith(start, moment) {
  return !start.frame || (moment.thread === start.thread && (moment.frame?.depth ?? 0) <= start.frame.depth);
}

/**
 * Whether `moment` is its frame's first step on a line. Without line numbers, every step is.
 * @param {Recording} recording
 * @param {Moment} moment
 */
function startsLine(recording, moment) {
  if (moment.kind !== 'step' || !moment.frame) return false;
  const before = recording.stepMoment(moment.frame, moment.time - 1);
  const line = recording.sourceLine(moment);
  return !before || line === undefined || line !== recording.sourceLine(before);
}

/**
 * What the timeline marks at `moment`, if anything. An exception is marked where its search begins.
 * @param {Moment} moment
 */
function markOf(moment) {
  if (moment.kind === 'collect') return 'collection';
  return moment.kind === 'search' && moment.previous?.kind !== 'search' ? 'exception' : undefined;
}

/**
 * `#step=12` is the twelfth step, and `#step=12.1` the first stop between it and the next.
 * @param {Recording} recording
 * @param {number} index
 */
function linkTo(recording, index) {
  const { step } = recording.moments[index];
  const offset = index - firstMomentOf(recording, step);
  return `#step=${step}${offset > 0 ? `.${offset}` : ''}`;
}

/**
 * The index of the moment nearest to the one that `link` names. With no link, the replay opens at the first step.
 * @param {Recording} recording
 * @param {string} link
 */
function follow(recording, link) {
  const [, step = 1, offset = 0] = /^#step=(\d+)(?:\.(\d+))?$/.exec(link) ?? [];
  return Math.min(recording.moments.length - 1, firstMomentOf(recording, Number(step)) + Number(offset));
}

/**
 * @param {Recording} recording
 * @param {number} step
 */
function firstMomentOf(recording, step) {
  const index = recording.moments.findIndex((moment) => moment.step >= step);
  return index < 0 ? recording.moments.length - 1 : index;
}
