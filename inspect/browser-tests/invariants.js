// What must hold on every page.

import assert from 'node:assert/strict';
import { stops } from './expected.js';
import { choose, screens, times } from './screen.js';

const MARKS_VISITED = 12;
const STEPS_VISITED = 40;

export async function assertNoGreySurvives(page) {
  await choose(page, '#view=full&lang=en');
  const count = await page.locator('[data-mark=collection]').count();
  if (count === 0) return;
  const starts = (await screens(page, times(Math.min(count + 2, MARKS_VISITED), ']'))).filter(({ sentence }) => sentence.includes('a full collection'));
  for (const { index, cards, link } of starts) {
    const [, swept] = await screens(page, [index + 2]);
    assert.equal(swept.op, 'sweep');
    for (const [id, { reach }] of Object.entries(cards)) {
      if (reach === 'garbage' && swept.cards[id]) assert.equal(swept.cards[id].reach, 'swept', `object ${id} at ${link}`);
    }
    assert.deepEqual(Object.values(swept.cards).filter(({ reach }) => reach === 'garbage'), []);
  }
}

/** At a thread's own step, the trace's `monitor` events say exactly which monitors it holds. */
export async function assertRealOwners(page, trace) {
  if (!trace.some(({ event }) => event === 'monitor') || trace.some(({ event }) => event === 'begin')) return;
  const latest = new Map();
  const telling = stops(trace).filter(({ event, monitorEvents }) => {
    const isFirst = event.event === 'step' && latest.get(event.thread) !== monitorEvents.get(event.thread);
    if (event.event === 'step') latest.set(event.thread, monitorEvents.get(event.thread));
    return isFirst;
  });
  const visited = telling.filter((_, index) => index < STEPS_VISITED / 2 || index >= telling.length - STEPS_VISITED / 2);
  const [, ...seen] = await screens(page, visited.map(({ index }) => index));
  seen.forEach(({ threads, cards, link }, place) => {
    const { event, held } = visited[place];
    const { holds, name } = threads[event.thread];
    const monitors = holds.filter((id) => !cards[id]?.title.endsWith('Lock'));
    assert.deepEqual(new Set(monitors), new Set(held.get(event.thread)), link);
    for (const id of monitors) assert.equal(cards[id].owner, name, link);
  });
}
