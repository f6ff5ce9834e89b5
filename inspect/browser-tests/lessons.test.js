// Steps through each lesson, forwards and back, and checks the page against the JSON trace of the same run.

import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { assertShows, assertStill, stops } from './expected.js';
import { cardsOf, layoutFaults, screen, screens, times } from './screen.js';
import { javaFiles, openStudio } from './support.js';

/** A longer lesson is stepped through near its start, its first exception and its end. */
const STOPS_PER_WALK = 40;
const LONGEST_WALKED_WHOLE = 400;

const sources = [...javaFiles('../../examples'), ...javaFiles('../../examples/lessons')];
const studio = await openStudio(sources);
after(() => studio.close());

const find = (seen, op, last = false) => seen[last ? 'findLast' : 'find']((each) => each.op === op);

/** Each lesson's point, checked on the screens of the forward walks. */
const POINTS = {
  Test(seen) {
    assert.equal(find(seen, 'putfield').sentence, 'Store 1 in the field value of Number#2.');
    assert.deepEqual(find(seen, 'getfield').cards[2].rows, ['value1']);
    assert.deepEqual(find(seen, 'getfield').arrows, ['1', '2', '2', '2']);
  },
  Addition(seen) {
    assert.equal(find(seen, 'iadd').sentence, 'Pop two values, work out 100 + 98, and push the result, 198.');
    assert.match(find(seen, 'if_icmpne').sentence, /^198 != 198 is false/);
  },
  WideSlots(seen) {
    assert.deepEqual(find(seen, 'dreturn').threads[1].frames[0].locals.map(([slot]) => slot), ['0', '2', '3', '5']);
  },
  Interning(seen) {
    assert.ok(seen.some((each) => each.threads[1].frames[0]?.kind === 'native'));
    assert.deepEqual(seen.at(-1).interned.map((string) => string.replace(/#\d+$/, '')), ['"a"', '"zq"']);
  },
  LazyLoading(seen) {
    assert.deepEqual(Object.keys(seen.at(-1).classes), ['LazyLoading', 'Coffee']);
    assert.deepEqual(seen.at(-1).classes.Coffee.statics, ['cups8']);
  },
  ExceptionDispatch(seen) {
    assert.match(find(seen, 'idiv').sentence, /This time it ends in ArithmeticException\.$/);
    assert.deepEqual(seen.filter(({ kind }) => kind === 'search').map(({ sentence }) => sentence.includes('has a handler')),
      [false, true, false, true]);
  },
  TwoTlabs(seen) {
    const beans = seen.at(-1).tlabs.filter((tlab) => tlab.includes('· 24 B'));
    assert.deepEqual(beans, ['main · 24 B: 72 / 240 B', 'worker · 24 B: 120 / 240 B']);
  },
  MarkAndSweep(seen) {
    const cycle = seen.map(({ cards }) => `${cards[3]?.reach} ${cards[4]?.reach}`);
    assert.deepEqual([...new Set(cycle)], ['undefined undefined', 'live undefined', 'live live', 'garbage garbage', 'swept swept']);
  },
  Dispatch(seen) {
    const calls = seen.filter(({ op }) => /^invoke(virtual|interface)$/.test(op)).map(({ sentence }) => sentence.replace(/^.*\. Slot \d+ /, ''));
    assert.deepEqual(calls, [
      'of its class’s vtable leads to Drink.milk.', 'of its class’s vtable leads to Latte.milk.', 'of its class’s itable leads to Drink.price.',
    ]);
    assert.deepEqual(seen.filter(({ kind, sentence }) => kind === 'link' && sentence.startsWith('Latte')).map(({ op }) => op), ['preparation', 'verification']);
  },
  LostUpdate(seen) {
    const losses = seen.filter(({ kind }) => kind === 'lost');
    assert.match(losses[0].sentence, /^(Ann|Bo) has stored \d in LostUpdate.cups. But (Ann|Bo) wrote there after \1 had read it/);
    const [cups, safeCups] = seen.at(-1).classes.LostUpdate.statics;
    assert.ok(Number(cups.at(-1)) < 8 && safeCups === 'safeCups8', `${cups} ${safeCups}`);
  },
  Deadlock(seen) {
    assert.match(find(seen, 'deadlock').sentence, /closes a circle/);
    assert.deepEqual(['Cup', 'Spoon'].map((title) => cardsOf(seen.at(-1), title)[0].owner), ['Ann', 'Bo']);
  },
  Mounting(seen) {
    const moves = seen.filter(({ kind }) => kind === 'mount');
    assert.deepEqual(moves.map(({ op, sentence }) => `${op} ${/Ann|Bo/.exec(sentence)}`),
      ['mount Ann', 'unmount Ann', 'mount Bo', 'unmount Bo', 'mount Ann', 'mount Bo']);
    const [ann, bo] = [moves[2].threads[2], moves[2].threads[3]];
    assert.deepEqual([ann.carrier, bo.carrier], ['unmounted: its frames are in the heap', 'on ForkJoinPool-1-worker-1']);
    assert.deepEqual(ann.frames[1].locals.at(-1), ['1', 'water', '288']);
  },
  Leak(seen) {
    const kept = seen.filter(({ op }) => op === 'sweep').map((shown) => cardsOf(shown, 'byte[500000]').filter(({ reach }) => reach === 'live').length);
    assert.deepEqual(kept, [2, 4, 6, 8]);
  },
  StackOverflow(seen) {
    assert.match(seen.find(({ kind }) => kind === 'search').threads[1].folded, /^⋯ [\d,]{3,} more frames$/);
  },
  FullHeap(seen) {
    assert.ok(seen.some(({ cards }) => Object.values(cards).filter(({ reach }) => reach === 'swept').length >= 6));
  },
};

/** The ranges of stops to walk through. */
function walks(expected) {
  if (expected.length <= LONGEST_WALKED_WHOLE) return [[0, expected.length]];
  const thrown = expected.findIndex(({ event }) => event.event === 'search');
  return [0, thrown - STOPS_PER_WALK / 2, expected.length - STOPS_PER_WALK].map((start) => [start, start + STOPS_PER_WALK]);
}

async function jump(page, index) {
  await page.locator('#scrubber').fill(String(index));
}

for (const lesson of sources.map((source) => path.basename(source, '.java'))) {
  test(lesson, async () => {
    const recording = await studio.record(lesson);
    const expected = stops(recording.trace);
    await studio.visit(recording, async (page) => {
      const seen = [];
      for (const [start, end] of walks(expected)) {
        await jump(page, start);
        const count = end - start - 1;
        const walk = await screens(page, [...times(count, 'ArrowRight'), ...times(count, 'ArrowLeft')]);
        walk.forEach((shown, index) => assertShows(shown, expected[start + count - Math.abs(count - index)], recording.source));
        assertStill(walk);
        seen.push(...walk.slice(0, count + 1));
      }
      POINTS[lesson](seen);
      assert.equal(seen.at(-1).output, recording.stdout);

      await jump(page, Math.floor(expected.length * 0.7));
      for (const [width, height] of [[1024, 768], [1920, 1080]]) {
        await page.setViewportSize({ width, height });
        await page.locator('#language').dispatchEvent('click');
        await screen(page, 'ArrowRight');
        assert.deepEqual(await layoutFaults(page), []);
      }
    });
  });
}
