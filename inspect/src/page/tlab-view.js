// Each thread's TLABs: the runs of cells that it allocates from by bumping a pointer.

const TLABS_SHOWN = 5;
const MOST_CELLS_DRAWN = 32;
const DIGITS_PER_BAR = 24;

/** @param {Scene} scene */
function showTlabs({ recording, time, since }) {
  // A collection takes back every TLAB.
  const retired = recording.collections.changedAt(time - 1);
  const all = [...recording.threads.values()].flatMap((thread) => [...thread.tlabs.values()].map((series) => (
    { thread, series, used: series.changedAt(time) })));
  const recent = all.filter(({ used }) => used > retired).sort((a, b) => b.used - a.used).slice(0, TLABS_SHOWN);
  const rows = all.filter((each) => recent.includes(each)).map(({ thread, series, used }) =>
    set(tlabRow(thread, series.upTo(time, MOST_CELLS_DRAWN)), { 'data-fresh': used > since }));
  fill(byId('tlabs'), rows.length > 0 && [el('h3', t('TLABs: each thread bumps its own pointer', 'TLAB：每个线程移动自己的分配指针')), rows]);
}

/**
 * @param {ThreadRecord} thread
 * @param {Allocate[]} allocations its latest of one size class
 */
function tlabRow(thread, allocations) {
  const { cell, used, capacity } = /** @type {Tlab} */ (allocations[allocations.length - 1].tlab);
  const inRun = allocations.slice(Math.max(0, allocations.findLastIndex(({ tlab }) => tlab?.refilled)));
  const ids = new Map(inRun.map(({ tlab, value }) => [tlab?.used, Number(value.value)]));
  const cells = Array.from({ length: capacity / cell > MOST_CELLS_DRAWN ? 0 : capacity / cell }, (_, index) => {
    const id = ids.get((index + 1) * cell);
    if (id === undefined) return el('span');
    const fits = (String(id).length * capacity) / cell <= DIGITS_PER_BAR;
    return set(el(`span.${hueOf(id)}`, fits && id), { 'data-ref': id, title: `#${id}` });
  });
  const filled = el('div.filled');
  filled.style.width = `${(100 * used) / capacity}%`;
  const owner = clipped('span', `${threadTitle(thread)} · ${byteCount(cell)}`,
    t(`${threadTitle(thread)}’s cells of ${cell} bytes`, `${threadTitle(thread)} 的 ${cell} 字节单元`));
  return el('div.tlab', owner, el('div.bar', filled, cells), el('small', `${grouped(used)} / ${byteCount(capacity)}`));
}
