// Where each way of stepping leads, and how a link names a moment.

/** @typedef {'instruction' | 'event' | 'line' | 'over' | 'call' | 'mark' | 'all'} Stride */

/**
 * The index of the moment that one `stride` leads to, or of the first step or the last moment if there is no such moment.
 * @param {Recording} recording
 * @param {number} from
 * @param {Stride} stride
 * @param {number} direction 1 or -1
 * @returns {number}
 */
function move(recording, from, stride, direction) {
  const { moments } = recording;
  const start = moments[from];
  /** @type {Record<Stride, (moment: Moment) => boolean>} */
  const stops = {
    instruction: () => true,
    event: (moment) => moment.startsLine || ['search', 'collect', 'blocked', 'mount', 'lost'].includes(moment.kind),
    line: (moment) => moment.startsLine,
    over: (moment) => moment.startsLine && isLevelWith(start, moment),
    call: (moment) => moment.kind === 'push' || (moment.kind === 'step' && moment.frame !== moment.previous?.frame),
    mark: (moment) => markOf(recording, moment) !== undefined,
    all: () => false,
  };
  for (let index = from + direction; index >= 0 && index < moments.length; index += direction) {
    if (stops[stride](moments[index])) return index;
  }
  // A thread that has no more lines hands over to the one that runs next.
  const outermost = stride === 'over' && direction > 0 && start.thread?.last;
  if (outermost) return move(recording, Math.max(from, outermost.index), 'line', direction);
  return direction > 0 ? moments.length - 1 : Math.min(from, firstMomentOf(recording, 1));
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
 * What the timeline marks at `moment`, if anything. An exception is marked where its search begins.
 * @param {Recording} recording
 * @param {Moment} moment
 * @returns {Mark | undefined}
 */
function markOf(recording, { kind, phase, previous, thread, time }) {
  if (phase === 'roots') return 'collection';
  if (kind === 'lost') return 'lost';
  if ((kind === 'blocked' || kind === 'push') && thread && circleThrough(recording, thread, time)) return 'deadlock';
  return kind === 'search' && previous?.kind !== 'search' ? 'exception' : undefined;
}

/**
 * `12` is the twelfth step, and `12.1` the first stop between it and the next.
 * @param {Recording} recording
 * @param {number} index
 */
function momentName(recording, index) {
  const { step } = recording.moments[index];
  const offset = index - firstMomentOf(recording, step);
  return `${step}${offset > 0 ? `.${offset}` : ''}`;
}

/**
 * The index of the moment nearest to the one that is so named, or else of the first step.
 * @param {Recording} recording
 * @param {string} name
 */
function momentNamed(recording, name) {
  const [, step = 1, offset = 0] = /^(\d+)(?:\.(\d+))?$/.exec(name) ?? [];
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
