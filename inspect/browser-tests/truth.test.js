// That what the page says of objects, locks and sources is so.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { stopAtLine, stops } from './expected.js';
import { cardsOf, choose, layoutFaults, rowsOf, screen, screens, times } from './screen.js';
import { javaFiles, openStudio } from './support.js';

const studio = await openStudio(javaFiles('programs'));
after(() => studio.close());

/** Calls `use` with a function that goes to the first run of the line that has some text. */
async function visitLines(main, use, settings) {
  const recording = await studio.record(main, settings);
  await studio.visit(recording, (page) => use((text, ...keys) => screen(page, stopAtLine(recording, text), ...keys), page, recording));
}

const reaches = (shown, title) => cardsOf(shown, title).map(({ reach }) => reach);

/** The texts of the elements that are too narrow for them. */
function clippedTexts(page, selector) {
  return page.$$eval(selector, (all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent));
}

test('what only the JDK’s objects hold is live', () => visitLines('Each', async (at) => {
  const inLoop = await at('System.out.println(d.name)');
  assert.deepEqual([reaches(inLoop, 'ArrayList'), reaches(inLoop, 'Each$Dog')], [['live'], ['live', 'live']]);
  assert.deepEqual(reaches(await at('pq.add(new Dog("A"))'), 'Each$1'), ['live']);
  const late = await at('Worker w =');
  assert.deepEqual(reaches(late, 'RuntimeException'), ['live']);
  assert.deepEqual(rowsOf(late, 'Each$Pack'), ['legs8', 'empty']);
  assert.deepEqual((await at('x = 5; y = 6;', 'ArrowDown')).threads[1].frames[0].changed, ['x', 'y']);
}));

test('the JDK’s holders show their contents', () => visitLines('Hold', async (at) => {
  assert.deepEqual(reaches(await at('WeakReference<P> w'), 'HashMap'), ['live']);
  assert.deepEqual(rowsOf(await at('WeakReference<P> w', 'Shift+ArrowDown'), 'WeakReference'), ['referentHold$P']);
  const shown = await at('List<Integer> un');
  assert.deepEqual(['AtomicInteger', 'ConcurrentHashMap', 'Optional', 'WeakReference'].map((title) => rowsOf(shown, title)),
    [['value6'], ['"a"-1'], ['valueHold$P'], ['referentnull']]);
  assert.deepEqual(rowsOf(shown, 'ImmutableCollections$SetN').map((row) => row.slice(1)).sort(), ['"a"', '"b"', '"c"']);
}));

test('an uncaught exception has a card', () => visitLines('Hostile', async (_, page) => {
  const shown = await screen(page, 'End');
  assert.match(rowsOf(shown, 'IllegalStateException')[0], /^<\/script>/);
  assert.match(shown.threads[1].status, /^ended by #\d+$/);
}));

test('what the JDK made turns grey, and is then swept', () => visitLines('Gc', async (at, page) => {
  for (const [line, isIt] of [['s = null;', (card) => card.rows[0] === '"a0"'], ['copy = null;', (card) => card.title === 'int[2]']]) {
    const states = [await at(`        ${line}`), await screen(page, 'ArrowDown'), await screen(page, ']', 'ArrowRight', 'ArrowRight')];
    assert.deepEqual(states.map(({ cards }) => Object.values(cards).find(isIt).reach), ['live', 'garbage', 'swept']);
    for (const [, id] of states[2].sentence.matchAll(/#(\d+)/g)) assert.equal(states[2].cards[id].reach, 'swept');
  }
}));

test('a read shows what the panel shows, and a joined thread is not locked', () => visitLines('Race', async (at, page, { trace }) => {
  const all = stops(trace);
  const reads = all.filter(({ event }) => event.op === 'getstatic' && event.operand.includes('unsafe'));
  const [, ...seen] = await screens(page, reads.filter((_, index) => index % 10 === 0).map(({ index }) => index));
  for (const { sentence, classes } of seen) assert.equal(`unsafe${/holds (\d+)/.exec(sentence)[1]}`, classes.Race.statics[0]);
  assert.deepEqual(cardsOf(await at('System.out.println'), 'Thread').map(({ owner }) => owner), [undefined, undefined]);

  const lastLine = all.findLast(({ event }) => event.op === 'return' && event.method === 'work()V');
  const next = await screen(page, lastLine.index, 'Shift+ArrowDown');
  assert.match(next.line, /join|println/);
}));

test('each kind of lock names its owner', () => visitLines('Locks', async (at) => {
  const inStatic = await at('static synchronized void inc()');
  assert.deepEqual([cardsOf(inStatic, 'Class')[0].owner, inStatic.locks[0].replace(/#\d+/, '')], ['main', 'Locks.class is held by main']);
  assert.equal(cardsOf(await at('        mine++;'), 'Locks')[0].owner, 'main');
  const holding = await at('rl.unlock()');
  assert.deepEqual([cardsOf(holding, 'ReentrantLock')[0].owner, holding.threads[1].holds.length], ['main', 1]);
  assert.equal(cardsOf(await at('Thread a ='), 'ReentrantLock')[0].owner, undefined);
}));

test('a blocked thread says whom it waits for', () => visitLines('Sync', async (_, page, { trace }) => {
  const { index } = stops(trace).find(({ kind }) => kind === 'blocked');
  assert.match((await screen(page, index)).locks.find((row) => row.startsWith('Sync')), /^Sync.class#\d+ is held by Thread-\d; wanted by Thread-\d$/);
  assert.equal(await page.locator('.lane').count(), 3);
}, { options: ['--interleave=1'] }));

test('each array of a grid is allocated in a TLAB', () => visitLines('Md', async (_, page, { trace }) => {
  const made = trace.filter(({ event }) => event === 'allocate');
  assert.deepEqual(made.map(({ value, tlab }) => `${value.class} ${tlab !== undefined}`).sort(), [...times(4, '[I true'), '[[I true']);
  assert.equal(cardsOf(await screen(page, 'End'), 'int[3]').length, 2);
}));

test('the interned strings are the program’s own', () => visitLines('Pool', async (at) => {
  const shown = await at('int[][] grid');
  assert.deepEqual(shown.interned.map((string) => string.replace(/#\d+$/, '')), ['"const"', '"Hello world"', '"java"', '"ja"', '"va"']);
  assert.deepEqual(Object.values(shown.cards).find(({ rows }) => rows[0] === '"const"').badges, ['interned']);
}));

test('a class, a hidden field and a size are what they seem', () => visitLines('Poly', async (at) => {
  const shown = await at('synchronized (a)');
  assert.match(shown.threads[1].frames[0].locals[3][2], /^Poly\$Dog\.class#/);
  assert.deepEqual(rowsOf(shown, 'Poly$Dog'), ['Animal.name"a"', 'Dog.name"d"', 'id0L', 'b0']);
  assert.equal(cardsOf(shown, 'Poly$Dog')[0].facts, '32 B · young');
}));

test('marks and sizes are whole, beside long titles', () => visitLines('Reach', async (at, page) => {
  const [card] = cardsOf(await at('System.gc()', ']', 'ArrowRight'), 'ConcurrentHashMap');
  assert.deepEqual([card.badges, /^\d+ B · young$/.test(card.facts)], [['marked'], true]);
  assert.deepEqual(await clippedTexts(page, '.facts, .facts *'), []);
  assert.deepEqual(await layoutFaults(page), []);
}));

test('the view goes to an object among many, and wide numbers can be read', () => visitLines('Big', async (at, page, recording) => {
  const isInSight = (selector) => page.$eval(selector, (card) => {
    const [box, pane] = [card, card.closest('.pane')].map((each) => each.getBoundingClientRect());
    return box.top >= pane.top && box.top < pane.bottom;
  });
  await at('victim = null', 'ArrowDown');
  assert.ok(await isInSight('.card[data-reach=garbage]'));
  assert.equal(await page.locator('.card[data-id="1"]').count(), 0);
  await page.click('.locals [data-ref="1"]');
  assert.ok(await isInSight('.card[data-id="1"]'));

  await at('System.out.println("line');
  await page.locator('.locals .slot', { hasText: 'sieve' }).locator('.id').click();
  assert.equal(rowsOf(await screen(page), 'int[100]')[31], '3100000');
  assert.deepEqual(await clippedTexts(page, '.cell'), []);

  // The same picture by another way, and in another tab.
  await choose(page, '#view=full');
  await at('head = new Node', ...times(30, 'ArrowDown'));
  await page.click('#language');
  await page.click('#theme');
  await page.getByRole('button', { name: 'Big.main' }).click();
  const [link, picture] = [await page.getAttribute('#position', 'href'), await screen(page)];
  assert.match(link, /frame=1\.1&lang=zh&theme=dark/);
  await studio.visit({ file: recording.file }, async (other) => assert.deepEqual(await screen(other), picture), { link });
}));

test('what was typed is in the output', async () => {
  const file = path.join(studio.folder, 'elsewhere/Greet.java');
  fs.mkdirSync(path.dirname(file));
  fs.writeFileSync(file, `class Greet {${'\r\n'.repeat(300)}
    public static void main(String[] args) {
        String who = new java.util.Scanner(System.in).nextLine();
        System.out.println("hello " + who);
    }
} // the last line`);
  const recording = await studio.record('Greet', { launch: [file], input: '世界\n' });
  await studio.visit(recording, async (page) => {
    const shown = await screen(page, stopAtLine(recording, 'println'));
    assert.deepEqual([shown.line.trim(), shown.threads[1].frames[0].locals[1][1]], ['System.out.println("hello " + who);', 'who']);
    assert.deepEqual(await page.$$eval('#source .number', (numbers) => [numbers[0], numbers.at(-1)].map((each) => each.textContent)), ['1', '306']);
    assert.equal((await screen(page, 'End')).output, '世界\nhello 世界\n');
    assert.equal(await page.textContent('[data-stream=in]'), '世界\n');
  });
});

test('a source is found on its path, and read in its encoding', async () => {
  const [sources, classes] = ['gbk', 'gbk-classes'].map((name) => path.join(studio.folder, name));
  fs.mkdirSync(sources);
  const text = Buffer.concat([Buffer.from('class Md { public static void main(String[] a) {} } // '), Buffer.from('c4e3bac3', 'hex')]);
  fs.writeFileSync(path.join(sources, 'Md.java'), text);
  execFileSync(studio.javac, ['-J-XX:TieredStopAtLevel=1', '-encoding', 'GBK', '-d', classes, path.join(sources, 'Md.java')]);
  const shownWith = async (...options) => {
    const recording = await studio.record('Md', { options, launch: ['-cp', classes, 'Md'] });
    return [await studio.visit(recording, (page) => page.textContent('#source')), recording.stderr].join('\n');
  };
  assert.match(await shownWith(), /was not found. --source-path/);
  assert.match(await shownWith(`--source-path=${sources}`), /another encoding.*\n.*Md.java, which is not in UTF-8/);
  assert.match(await shownWith(`--source-path=${sources}`, '--source-encoding=GBK'), /你好\n$/);
});
