// The timeline: the stack's depth over the whole run, with a mark at each collection and exception.

const PROFILE_COLUMNS = 600;
const MARKS_PER_KIND = 60;

/**
 * @param {Recording} recording
 * @param {(index: number) => void} goTo
 */
function buildTimeline({ moments }, goTo) {
  const last = Math.max(1, moments.length - 1);
  const columns = Math.min(PROFILE_COLUMNS, last);
  const depths = Array(columns).fill(0);
  /** @type {Map<string, HTMLElement>} */
  const marks = new Map();
  moments.forEach((moment, index) => {
    const column = Math.floor((index * columns) / last);
    if (column < columns) depths[column] = Math.max(depths[column], moment.frame?.depth ?? 0);
    const kind = markOf(moment);
    if (kind) entry(marks, `${kind} ${Math.round((index * MARKS_PER_KIND) / last)}`, () => markButton(kind, index / last, () => goTo(index)));
  });
  const height = Math.max(3, ...depths);
  const outline = depths.map((depth) => `V${height - depth}h1`).join('');
  fill(set(byId('profile'), { viewBox: `0 0 ${columns} ${height}` }), set(svg('path'), { d: `M0 ${height}${outline}V${height}z` }));
  byId('marks').append(...marks.values());

  const scrubber = /** @type {HTMLInputElement} */ (set(byId('scrubber'), { max: moments.length - 1 }));
  scrubber.addEventListener('input', () => goTo(scrubber.valueAsNumber));
}

/**
 * @param {'collection' | 'exception'} kind
 * @param {number} fraction of the way through the run
 * @param {() => void} onClick
 */
function markButton(kind, fraction, onClick) {
  const [english, chinese] = kind === 'collection' ? ['A collection', '垃圾回收'] : ['An exception', '异常'];
  const button = set(el(`button.mark.${kind}`), { 'data-label': english, 'data-zh-label': chinese, tabindex: -1 });
  button.style.left = `${100 * fraction}%`;
  button.addEventListener('click', onClick);
  return button;
}

/**
 * @param {Recording} recording
 * @param {number} index
 */
function showPosition(recording, index) {
  const { step } = recording.moments[index];
  /** @type {HTMLInputElement} */ (byId('scrubber')).valueAsNumber = index;
  const total = grouped(recording.steps);
  const position = fill(byId('position'), say('step {0} of {1}', '第 {0} / {1} 步', el('b', grouped(step)), total));
  // A width that does not change keeps the timeline still under the pointer.
  set(position, { href: linkTo(recording, index) }).style.minWidth = `${2 * total.length + 8}ch`;
}
