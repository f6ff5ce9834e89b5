// The timeline: the stack's depth over the whole run, a lane for each thread, and marks at what is worth a look.

/** @typedef {'collection' | 'exception' | 'lost' | 'deadlock'} Mark */

const TIMELINE_COLUMNS = 600;
const MARKS_PER_KIND = 60;
const LANES_SHOWN = 8;

/** @type {Record<Mark, [english: string, chinese: string]>} */
const MARK_NAMES = {
  collection: ['A collection', '垃圾回收'],
  exception: ['An exception', '异常'],
  lost: ['A lost update', '丢失的更新'],
  deadlock: ['A deadlock', '死锁'],
};

/**
 * @param {Recording} recording
 * @param {(index: number) => void} goTo
 */
function buildTimeline(recording, goTo) {
  const { moments } = recording;
  const last = Math.max(1, moments.length - 1);
  const columns = Math.min(TIMELINE_COLUMNS, last);
  const depths = Array(columns).fill(0);
  /** @type {Map<ThreadRecord, Set<number>>} the columns in which each runs */
  const lanes = new Map();
  /** @type {Map<string, HTMLElement>} */
  const marks = new Map();
  for (const moment of moments) {
    const { index, thread, frame } = moment;
    const column = Math.floor((index * columns) / last);
    if (column < columns) depths[column] = Math.max(depths[column], frame?.depth ?? 0);
    if (thread) entry(lanes, thread, () => new Set()).add(column);
    const kind = markOf(recording, moment);
    if (kind) entry(marks, `${kind} ${Math.round((index * MARKS_PER_KIND) / last)}`, () => markButton(kind, index / last, () => goTo(index)));
  }
  const height = Math.max(3, ...depths);
  const outline = depths.map((depth) => `V${height - depth}h1`).join('');
  fill(set(byId('profile'), { viewBox: `0 0 ${columns} ${height}` }), set(svg('path'), { d: `M0 ${height}${outline}V${height}z` }));
  byId('marks').append(...marks.values());
  const shown = [...lanes].sort(([a], [b]) => a.id - b.id).slice(0, LANES_SHOWN);
  if (shown.length > 1) fill(byId('lanes'), shown.map(([thread, runs]) => lane(recording, thread, runs, columns)));

  const scrubber = /** @type {HTMLInputElement} */ (set(byId('scrubber'), { max: moments.length - 1 }));
  scrubber.addEventListener('input', () => goTo(scrubber.valueAsNumber));
}

/**
 * @param {Recording} recording
 * @param {ThreadRecord} thread
 * @param {Set<number>} runs
 * @param {number} columns
 */
function lane(recording, thread, runs, columns) {
  const { moments } = recording;
  const isBlocked = (/** @type {number} */ column) =>
    waitOf(recording, thread, moments[Math.floor((column * (moments.length - 1)) / columns)].time)?.action === 'blocked';
  const blocked = Array.from({ length: columns }, (_, column) => column).filter(isBlocked);
  const picture = fill(set(svg('svg'), { viewBox: `0 0 ${columns} 3`, preserveAspectRatio: 'none' }),
    set(svg('path'), { class: 'runs', d: [...runs].map((column) => `M${column} 0h1v3h-1z`).join('') }),
    set(svg('path'), { class: 'blocked', d: blocked.map((column) => `M${column} 1h1v1h-1z`).join('') }));
  return set(el(`div.lane.${hueOf(thread.id)}`, clipped('small', threadTitle(thread)), picture), { 'data-lane': thread.id });
}

/**
 * @param {Mark} kind
 * @param {number} fraction of the way through the run
 * @param {() => void} onClick
 */
function markButton(kind, fraction, onClick) {
  const [english, chinese] = MARK_NAMES[kind];
  const button = set(el('button', el(`i.mark.${kind}`)), { 'data-mark': kind, 'data-label': english, 'data-zh-label': chinese, tabindex: -1 });
  button.style.left = `${100 * fraction}%`;
  button.addEventListener('click', onClick);
  return button;
}

/**
 * @param {Recording} recording
 * @param {number} index
 * @param {string} link
 */
function showPosition(recording, index, link) {
  const { step } = recording.moments[index];
  /** @type {HTMLInputElement} */ (byId('scrubber')).valueAsNumber = index;
  const total = grouped(recording.steps);
  const position = fill(byId('position'), say('step {0} of {1}', '第 {0} / {1} 步', el('b', grouped(step)), total));
  // A width that does not change keeps the timeline still under the pointer.
  set(position, { href: link }).style.minWidth = `${2 * total.length + 8}ch`;
}
