// Asking a recording, recording a part of a run, and the views of the collector, of layouts and of the compiler.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { stopAtLine } from './expected.js';
import { cardsOf, choose, layoutFaults, screen, screens, times } from './screen.js';
import { javaFiles, openStudio } from './support.js';

const lessons = javaFiles('../../examples/lessons').filter((file) => /(Dispatch|Deadlock|Leak|LostUpdate)\.java$/.test(file));
const studio = await openStudio([...javaFiles('programs'), ...javaFiles('../../examples/compiler'), ...lessons]);
after(() => studio.close());

const texts = async (page, selector) => (await page.locator(selector).allTextContents()).map((text) => text.replace(/#\d+/g, ''));

async function search(page, kind, text) {
  await page.selectOption('#sought', kind);
  await page.fill('#wanted', text);
  await page.press('#wanted', 'Enter');
  return screen(page);
}

test('a line, an instruction and a variable say when they ran or changed', async () => {
  await studio.visit(await studio.record('Loop', { traced: false }), async (page) => {
    await page.getByText('hits++').click();
    assert.equal((await screen(page)).question, 'Line 7 runs: 1 time');
    assert.equal((await page.getAttribute('#hits path', 'd')).match(/M/g).length, 1);
    await page.click('#later');
    const found = await screen(page);
    assert.deepEqual([found.line.trim(), found.threads[1].frames[0].locals[1][2]], ['hits++;', '500']);

    await page.locator('#bytecode .row', { hasText: 'irem' }).click();
    assert.match((await screen(page)).question, /^pc \d+ of Loop.main\(String\[\]\) runs: 1,200 times$/);
    assert.equal((await screen(page, 'N')).op, 'irem');

    await page.locator('.locals .slot', { hasText: 'hits' }).click();
    const [asked, next] = await screens(page, ['n']);
    assert.deepEqual([asked.question, next.threads[1].frames[0].changed], ['hits is set: 2 times', ['hits']]);
    assert.equal((await screen(page, 'Escape')).question, undefined);

    assert.equal((await search(page, 'step', '1,234')).link, '#step=1234');
    assert.ok((await search(page, 'value', '500')).threads[1].frames[0].stack.includes('500'));
    assert.match((await search(page, 'value', '123456')).question, /never$/);
    assert.match((await search(page, 'output', ' 1')).output, / 1\n$/);
  });
});

test('a field, a static field and an object say when they changed', async () => {
  const recording = await studio.record('Locks');
  await studio.visit(recording, async (page) => {
    await screen(page, stopAtLine(recording, '        mine++;'));
    await page.locator('.card .slot', { hasText: 'mine' }).click();
    assert.match((await screen(page)).question, /^#\d+\.mine changes: 2 times/);
    assert.deepEqual(cardsOf(await screen(page, 'n'), 'Locks')[0].rows, ['mine2']);
    await page.locator('#classes .slot', { hasText: 'count' }).click();
    assert.equal((await screen(page)).question, 'Locks.count changes: 42 times');
    await page.locator('.card .title', { hasText: /Locks$/ }).click();
    assert.equal(cardsOf(await screen(page, ...times(20, 'n')), 'Locks')[0].reach, 'garbage');
  });
});

test('a recording can begin at the nth call, with its callers on show', async () => {
  const options = ['--watch-from=Workloads::dive#9000', '-Xss16m', '--record-limit=20'];
  await studio.visit(await studio.record('Workloads', { options, args: ['deep'], traced: false }), async (page) => {
    const [{ frames, status }] = Object.values((await screen(page)).threads);
    assert.deepEqual([status, frames[0].locals[1][2], frames.at(-1).kind], ['9,001 frames', '1001', 'unwatched']);
    await page.getByRole('button', { name: 'Workloads.main' }).click();
    assert.match((await screen(page)).line, /case "deep"/);
  });
});

test('a recording can keep the last steps before an uncaught exception', async () => {
  await studio.visit(await studio.record('Hostile', { options: ['--watch-last=4'] }), async (page) => {
    const [first, last] = await screens(page, ['End']);
    assert.match(first.notice, /^These are the last steps, after \d+ steps/);
    assert.deepEqual([first.op, first.threads[1].frames[0].locals[1][1]], ['dup', 'placeholders']);
    assert.deepEqual([last.link.split('.')[0], last.sentence], ['#step=4', 'Nothing has caught the exception, and its thread ends.']);
  });
});

test('a leak grows on the chart, a collection has phases, and a path says what keeps an object', async () => {
  await studio.visit(await studio.record('Leak'), async (page) => {
    const phases = (await screens(page, [']', ']', ...times(3, 'ArrowRight')])).slice(2);
    assert.deepEqual(phases.map(({ op }) => op).slice(0, 3), ['roots', 'mark', 'sweep']);
    assert.deepEqual(phases.slice(0, 2).map((shown) => cardsOf(shown, 'ArrayList')[0].badges), [['root'], ['marked']]);
    const ages = (shown) => cardsOf(shown, 'byte[500000]').filter(({ reach }) => reach === 'live').map(({ facts }) => facts.split(' ').at(-1));
    assert.deepEqual([ages(phases[0]), ages(phases[3])], [['old', 'old', 'young', 'young'], times(4, 'old')]);

    const levels = (await page.getAttribute('#chart .dots', 'd')).match(/\d+(?=h0)/g).map(Number).slice(-4);
    assert.ok(levels.length === 4 && levels.every((level, index) => index === 0 || level < levels[index - 1]), `${levels}`);

    await page.locator('.card .slot .id').first().click();
    assert.deepEqual(await texts(page, '.path li'), ['the static field Leak.RECEIPTS', 'ArrayList', 'Object[] → byte[]']);
  });
});

test('an opened card has its bytes, and a call its vtable', async () => {
  const recording = await studio.record('Poly');
  await studio.visit(recording, async (page) => {
    await screen(page, stopAtLine(recording, 'a.speak();'), 'ArrowRight');
    assert.deepEqual(await texts(page, '#handlers h3'), ['The vtable of Poly$Dog']);
    assert.match((await texts(page, '[data-verdict=taken]'))[0], /^\d+Poly\$Dog.speak\(\)$/);
    await screen(page, 'ArrowRight');
    assert.deepEqual(await texts(page, '.links :not(h4, button)'), ['Poly.main, pc 12', 'Poly$Dog']);
    await page.click('[data-pool]');
    assert.match(await page.textContent('[data-class="Poly$Dog"] .loader'), /^loader: app · extends Poly\$Animal$/);

    await page.click('.locals [data-ref]');
    assert.deepEqual((await texts(page, '.stretch b')).sort(), ['Animal.name', 'Dog.name', 'b', 'class id', 'id', 'lock word', 'padding']);
    await page.locator('.stretch', { hasText: 'Dog.name' }).locator('.id').click();
    assert.deepEqual(await texts(page, '.bytes:last-child .stretch:has-text("[0]") .hex'), ['64']);
    assert.deepEqual(await texts(page, '.path li'), ['this in Poly$Dog.speak()', 'Poly$Dog', '.Dog.name "d"']);
  });
});

test('a deadlock is drawn as its circle', async () => {
  await studio.visit(await studio.record('Deadlock'), async (page) => {
    await page.click('[data-mark=deadlock]');
    const { cards } = await screen(page);
    const nodes = (await page.locator('.circle .node').allTextContents()).map((text) => cards[text.slice(1)]?.title ?? text);
    assert.match(nodes.join(' '), /^(Ann Spoon Bo Cup|Bo Cup Ann Spoon)$/);
  });
});

const escapes = await studio.record('Escapes', { traced: false });

test('the compiler’s view has each allocation’s fate, and a guard with its frames', () => studio.visit(escapes, async (page) => {
  await page.getByRole('button', { name: 'Compiler' }).click();
  const fates = {};
  for (const method of ['split', 'indexed', 'rarelyKept']) {
    await page.selectOption('#compiled', `Escapes.${method}(int)`);
    fates[method] = await texts(page, '.decision:has-text("new ") .badge');
    assert.match(await page.textContent('#warming'), /^interpreted2,000 callscompiled/);
  }
  assert.deepEqual(fates, { split: ['scalars'], indexed: ['stack'], rarelyKept: ['heap'] });
  assert.ok((await texts(page, '[data-outcome=inlined] b')).some((subject) => subject.includes('Point.y')));

  await page.locator('#compiled-source .row', { hasText: '100 / (3000 - i)' }).click();
  const linked = await Promise.all(['#compiled-bytecode', '#graph', '#machine'].map((pane) => texts(page, `${pane} [aria-current]`)));
  assert.deepEqual(linked.map((rows, index) => rows.some((row) => row.includes(['idiv', 'Div', 'idiv'][index]))), [true, true, true]);

  await page.click('.stage[data-kind=guard]');
  assert.match(await page.textContent('#sentence'), /^A guard at line \d+ of Escapes.rarelyKept\(int\) fails/);
  assert.deepEqual(await texts(page, '.rebuilt .operands .value'), ['100', '0']);
}));

test('on a phone each view fits, with the sentence in sight and buttons for a finger', async () => {
  const settings = { viewport: { width: 360, height: 740 } };
  await studio.visit(await studio.record('LostUpdate'), async (page) => {
    for (const link of ['#step=120&object=2&ask=["object",2]', '#step=120&view=full&lang=zh', '#step=120&view=full']) {
      await choose(page, link);
      assert.deepEqual(await layoutFaults(page), []);
    }
    await page.locator('#tlabs').scrollIntoViewIfNeeded();
    const boxes = (selector) => page.$$eval(selector, (all) => all.map((each) => each.getBoundingClientRect()).filter(({ height }) => height > 0));
    const [[sentence], bars, buttons] = await Promise.all(['#sentence', '.bar', 'nav button, #marks button'].map(boxes));
    assert.ok(sentence.top >= 0 && sentence.bottom < 200);
    assert.ok(bars.length > 0 && bars.every(({ width }) => width > 100));
    assert.ok(buttons.every(({ width, height }) => width >= 24 && height >= 24));
  }, settings);
  await studio.visit(escapes, async (page) => assert.deepEqual(await layoutFaults(page), []), { ...settings, link: '#view=compiler' });
});
