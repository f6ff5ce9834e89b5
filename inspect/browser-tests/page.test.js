// The page's controls, its languages, and recordings that are odd, hostile or large.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, test } from 'node:test';
import vm from 'node:vm';
import { cardsOf, layoutFaults, rowsOf, screen, screens, times } from './screen.js';
import { javaFiles, openStudio } from './support.js';

const studio = await openStudio([...javaFiles('programs'), ...javaFiles('../../examples')]);
after(() => studio.close());
const simple = await studio.record('Test');

test('stepping by line, over calls and by call, both ways', () => studio.visit(simple, async (page) => {
  const steps = async (...keys) => (await screens(page, keys)).slice(1).map(({ link }) => link.replace('#step=', '')).join(' ');
  assert.equal(await steps(...times(7, 'ArrowDown')), '5 7 10 12 15 21 24');
  assert.equal(await steps(...times(7, 'ArrowUp')), '21 15 12 10 7 5 1');
  assert.equal(await steps(...times(3, 'Shift+ArrowDown'), ...times(3, 'Shift+ArrowUp')), '12 21 24 21 12 1');
  assert.equal(await steps(...times(6, 'Shift+ArrowRight'), 'Shift+ArrowLeft'), '5 6.1 7 11 15 20 15');
  assert.equal(await steps('End', 'ArrowRight', 'Home', 'ArrowLeft'), '24.1 24.1 1 0.1');
}));

test('buttons, real keys, playing and links', () => studio.visit(simple, async (page) => {
  assert.equal((await screen(page)).op, 'iadd');
  await page.getByRole('button', { name: 'Next instruction' }).click();
  await page.keyboard.press('PageDown');
  await page.waitForURL(/#step=20&/);
  await page.evaluate(() => (location.hash = '#step=6.1&view=full'));
  await page.waitForSelector('#headline[data-kind=push]');
  await page.getByRole('button', { name: 'Test.main' }).click();
  assert.equal((await screen(page)).line.trim(), 'Number number = new Number(1);');
  await page.selectOption('#speed', '30×');
  await page.click('#play');
  await page.waitForSelector('#headline[data-kind=end]');
  assert.equal(await page.getAttribute('#play', 'aria-pressed'), 'false');
}, { link: '#step=18&view=full' }));

test('the browser chooses the language and the theme, and buttons change them', () => studio.visit(simple, async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal((await screen(page)).sentence, '弹出两个值，计算 1 + 2，再压入结果 3。');
  assert.equal(await page.textContent('.classes h2'), '方法区');
  assert.equal(await background(), 'rgb(23, 18, 15)');
  await page.click('#language');
  await page.click('#theme');
  assert.equal(await page.textContent('.classes h2'), 'Method area');
  assert.equal(await background(), 'rgb(243, 236, 226)');
}, { link: '#step=18&view=full', locale: 'zh-TW', colorScheme: 'dark' }));

test('the map of the process adds up, in both languages', () => studio.visit(simple, async (page) => {
  await page.getByRole('button', { name: 'The process’s memory' }).click();
  const sizes = (await page.locator('#memory td.kib').allInnerTexts()).map((text) => Number(text.replaceAll(',', '')));
  assert.equal(sizes.pop(), sizes.reduce((sum, size) => sum + size));
  assert.match(await page.innerText('#memory [data-area=methods]'), /Method area\s+0*40000000-0*80000000\s+[1-9]/);
  await page.click('#language');
  assert.equal(await page.textContent('#memory [data-area=methods] th'), '方法区');
}));

test('every opcode has one rule, with a sentence in each language', () => {
  const read = (file) => fs.readFileSync(new URL(file, import.meta.url), 'utf8');
  const table = read('../../classfile/src/bytecode/opcode.rs').matchAll(/^\s*0x\w\w \w+ "(\w+)"/gm);
  const mnemonics = [...table].map(([, mnemonic]) => mnemonic);
  assert.equal(mnemonics.length, 202);
  for (const [language, letters] of [['en', /[a-z]{3}/], ['zh', /\p{Script=Han}/u]]) {
    const context = vm.createContext({ navigator: { languages: [language] }, chip: () => '7', code: () => '7' });
    for (const file of ['format', 'words', 'explain']) vm.runInContext(read(`../src/page/${file}.js`), context);
    // `wide` is traced as the instruction that it widens.
    for (const op of mnemonics.filter((mnemonic) => mnemonic !== 'wide')) {
      const values = Array(4).fill({ type: 'int', value: 7 });
      const step = { event: 'step', op, pc: 0, operand: op.startsWith('invoke') ? 'A.b(I)V' : '1 2', stack: values, locals: values };
      const parts = [context.explain(step, step)].flat(Infinity).filter((part) => part !== false);
      assert.equal(vm.runInContext(`RULES.filter(([rule]) => rule.test('${op}')).length`, context), 1, op);
      assert.ok(!parts.includes(undefined), op);
      assert.match(parts.join(''), letters, op);
    }
  }
});

test('a program’s strings stay text, and an uncaught exception leaves a whole page', async () => {
  await studio.visit(await studio.record('Hostile'), async (page) => {
    const seen = await screens(page, times(40, 'ArrowRight'));
    const sentences = seen.map(({ sentence }) => sentence).join('\n');
    for (const text of ['</script><img src=x onerror=alert(1)>', '{0} $& {{script}}', '"event":"step"', '\\u202e\\u001b[31m\\u0000\\n�']) {
      assert.ok(sentences.includes(text), text);
    }
    assert.ok(seen.at(-1).output.startsWith('</script><img src=x onerror=alert(1)>\\u202e\\u001b[31m'));
    assert.match(seen.at(-1).output, /Exception in thread "<b>main<\/b>"/);
    assert.match(seen.at(-1).sentence, /status 1/);
    await screen(page, '[');
    assert.match(await page.textContent('#source'), /<img src=x onerror=alert\(1\)><!-- \{\{recording\}\}/);
    assert.equal(await page.locator('img').count(), 0);
    assert.deepEqual(await layoutFaults(page), []);
  });
});

test('collections read at a glance, and only what nothing can hold is garbage', async () => {
  await studio.visit(await studio.record('Containers'), async (page) => {
    const shown = await screen(page, 'End');
    const rows = (title) => rowsOf(shown, title);
    assert.deepEqual(rows('ArrayList'), ['0"one"', '12']);
    assert.deepEqual(rows('TreeMap'), ['"key"ArrayList']);
    assert.deepEqual(rows('StringBuilder'), ['"ab"']);
    assert.deepEqual(rows('char[2]'), ["'a'", "'b'"]);
    assert.deepEqual(cardsOf(shown, 'Containers$Item').map(({ reach }) => reach), ['live', 'garbage']);
    assert.match(shown.sentence, /status 3/);
  });
});

test('the limit is announced, and many objects are counted', async () => {
  const recording = await studio.record('Workloads', { options: ['--record-limit=5000'], args: ['objects'], traced: false });
  await studio.visit(recording, async (page) => {
    const [first, last] = await screens(page, ['End']);
    assert.match(first.notice, /limit after 5,000 steps/);
    assert.deepEqual([last.link, last.sentence], ['#step=5000.1', 'The recording ends here.']);
    assert.match(await page.textContent('#census'), /^\d{3} objects/);
    assert.deepEqual(Object.values(last.cards).filter(({ reach }) => reach !== 'live'), []);
    assert.deepEqual(await layoutFaults(page), []);
  });
});

test('earlier output and a class are a click away', async () => {
  const recording = await studio.record('Workloads', { options: ['--record-limit=4000'], args: ['collections'], traced: false });
  await studio.visit(recording, async (page) => {
    const { output: tail } = await screen(page, 'End');
    await page.click('#output .fold');
    const { output } = await screen(page);
    assert.ok(output.length > tail.length && recording.stdout.startsWith(output));

    await page.click('.class .title');
    assert.equal((await screen(page)).classes.Workloads.isOpen, false);
  });
});

test('ten thousand frames fold and unfold', async () => {
  const recording = await studio.record('Workloads', { options: ['-Xss16m'], args: ['deep'], traced: false });
  await studio.visit(recording, async (page) => {
    await screen(page, 'Shift+ArrowRight');
    const thread = async () => (await screen(page)).threads[1];
    assert.deepEqual([(await thread()).status, (await thread()).folded], ['10,002 frames', '⋯ 9,994 more frames']);
    await page.click('#threads .fold');
    assert.equal((await thread()).frames.length, 33);
  }, { link: '#step=70023&view=full' });
});

test('a recording with no steps says why', async () => {
  await studio.visit(await studio.record('Test', { options: ['--watch=Nothing'] }), async (page) => {
    assert.match((await screen(page, 'ArrowRight', 'ArrowUp', ' ', ']')).sentence, /^No watched code ran/);
  });
});

test('a damaged page says so', async () => {
  const file = `${simple.file}.damaged.html`;
  fs.writeFileSync(file, fs.readFileSync(simple.file, 'utf8').slice(0, -200));
  await studio.visit({ file }, async (page) => assert.match(await page.textContent('#notice'), /may be damaged/));
});

test('the first sight is simple, and steps by line', () => studio.visit(simple, async (page) => {
  assert.deepEqual(await page.locator('section:visible h2 > span:visible').allTextContents(), ['Source', 'Variables', 'Objects', 'Output']);
  const [first, second] = await screens(page, ['ArrowRight']);
  assert.match(first.sentence, /^Test.main\(String\[\]\) is called, and begins at line \d+\.$/);
  assert.equal(second.link, '#step=5');
  await page.getByRole('button', { name: 'Machine' }).click();
  assert.equal((await screen(page)).op, 'aload_0');
}, { link: '' }));

test('keys go to the control that has the focus', () => studio.visit(simple, async (page) => {
  const position = async () => (await screen(page)).link;
  await page.setViewportSize({ width: 1280, height: 520 });
  await page.focus('#source');
  await page.keyboard.press('Tab');
  await page.keyboard.press('ArrowDown');
  await page.waitForFunction(() => document.activeElement.scrollTop > 0);
  assert.equal(await position(), '#step=1');

  await page.getByRole('button', { name: 'Next instruction' }).press('Space');
  assert.deepEqual([await position(), await page.getAttribute('#play', 'aria-pressed')], ['#step=1.1', 'false']);

  await page.focus('#speed');
  await page.keyboard.press('ArrowRight');
  assert.deepEqual([await position(), await page.inputValue('#speed')], ['#step=1.2', '1200']);

  await screen(page, 'ArrowDown');
  await page.getByRole('button', { name: 'Test.main' }).press('Enter');
  assert.equal(await page.evaluate(() => document.activeElement.closest('.frame[data-focus]')?.dataset.depth), '1');
}));

test('a link that makes no sense opens the first step', () => studio.visit(simple, async (page) => {
  const { link, question } = await screen(page);
  assert.deepEqual([link, question], ['#step=1', undefined]);
}, { link: '#step=x&view=compiler&frame=9.9&object=99&ask=[{]&lang=fr&code=7' }));
