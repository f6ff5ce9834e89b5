// The heap's use over the whole run. In a leak, the level that collections get it down to keeps rising.

const CHART = { width: 300, height: 40 };

/** @type {{x: (use: HeapUse) => number, most: number, shapes: string[]} | undefined} */
let chart;

/** @param {HeapUse[]} samples */
function planChart(samples) {
  const [first, last] = [samples[0].millis, samples[samples.length - 1].millis];
  const most = samples.reduce((largest, { used }) => Math.max(largest, used), 1);
  /** @param {HeapUse} use */
  const x = ({ millis }) => Math.round(((millis - first) * CHART.width) / Math.max(1, last - first));
  /** @param {HeapUse} use */
  const point = (use) => `${x(use)} ${Math.round(CHART.height * (1 - use.used / most))}`;
  const outline = [...new Set(samples.map(point))].join('L');
  const dots = [...new Set(samples.filter(({ collected }) => collected).map(point))].map((each) => `M${each}h0`).join('');
  return { x, most, shapes: [`M0 ${CHART.height}L${outline}V${CHART.height}z`, dots] };
}

/** @param {Scene} scene */
function showChart({ recording: { heapUse }, time }) {
  if (heapUse.values.length < 3) return;
  const { x, most, shapes: [area, dots] } = (chart ??= planChart(heapUse.values));
  const now = heapUse.at(time) ?? heapUse.values[0];
  const picture = fill(set(svg('svg'), { viewBox: `0 0 ${CHART.width} ${CHART.height}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' }),
    set(svg('path'), { class: 'area', d: area }), set(svg('path'), { class: 'dots', d: dots }),
    set(svg('path'), { class: 'cursor', d: `M${x(now)} 0v${CHART.height}` }));
  const figures = say('{0} now, {1} at most', '当前 {0}，最高 {1}', roundedBytes(now.used), roundedBytes(most));
  fill(byId('chart'), el('h3', el('span', t('Heap use over time', '堆用量随时间的变化')), el('small', figures)), picture);
}
