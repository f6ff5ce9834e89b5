// Recording Java programs with Cortado, and opening their pages in headless Chromium.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';

const run = promisify(execFile);
const here = path.dirname(fileURLToPath(import.meta.url));

function setting(name) {
  return process.env[name] ?? assert.fail(`${name} is not set; \`cargo xtask browser\` sets it`);
}

/** The Java files in a folder, which is named from this one. */
export function javaFiles(folder) {
  const names = fs.readdirSync(path.join(here, folder)).filter((name) => name.endsWith('.java'));
  return names.map((name) => path.join(here, folder, name));
}

/** Compiles `sources`, and starts a browser. */
export async function openStudio(sources) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cortado-replay-'));
  for (const source of sources) fs.copyFileSync(source, path.join(folder, path.basename(source)));
  const javac = path.join(setting('JAVA_HOME'), 'bin/javac');
  const [browser] = await Promise.all([
    chromium.launch({ executablePath: setting('CHROMIUM'), args: ['--disable-gpu', '--disable-quic'] }),
    run(javac, ['-J-XX:TieredStopAtLevel=1', '-g', '-encoding', 'UTF-8', '-d', folder, ...sources]),
  ]);
  let recordings = 0;

  return {
    /** Runs `main` with its `//! vm` options. `trace` is the JSON trace of that same run. */
    async record(main, { options = [], args = [], traced = true } = {}) {
      const [file, traceFile] = ['html', 'jsonl'].map((ending) => path.join(folder, `${recordings}.${ending}`));
      recordings++;
      const source = fs.readFileSync(path.join(folder, `${main}.java`), 'utf8');
      const own = JSON.parse(/^\/\/! vm = (.*)/m.exec(source)?.[1] ?? '[]');
      const tracing = traced ? ['--trace-format=json', `--trace-file=${traceFile}`] : [];
      const command = [...own, ...options, `--record=${file}`, ...tracing, '-cp', folder, main, ...args];
      const env = { ...process.env, LC_ALL: 'C.UTF-8' };
      const outcome = await run(setting('CORTADO'), command, { env, timeout: 300_000 }).catch((failure) => failure);
      assert.ok(fs.existsSync(file), `no page was written: ${outcome.stderr || outcome}`);
      const trace = traced ? fs.readFileSync(traceFile, 'utf8').trimEnd().split('\n').map((line) => JSON.parse(line)) : [];
      return { file, source, trace, stdout: outcome.stdout };
    },

    /** Calls `use` with the open page, which must raise no error and ask for nothing from outside. */
    async visit({ file }, use, { link = '', ...settings } = {}) {
      const page = await browser.newPage({ viewport: { width: 1366, height: 700 }, locale: 'en-US', ...settings });
      const address = pathToFileURL(file).href;
      const complaints = [];
      page.on('pageerror', (error) => complaints.push(error.stack));
      page.on('console', (message) => complaints.push(message.text()));
      page.on('request', (request) => request.url().startsWith(address) || complaints.push(request.url()));
      try {
        await page.goto(address + link);
        await page.waitForSelector('#op:not(:empty), #notice:not(:empty)');
        return await use(page);
      } finally {
        await page.close();
        assert.deepEqual(complaints, []);
      }
    },

    async close() {
      await browser.close();
      fs.rmSync(folder, { recursive: true });
    },
  };
}

/** Presses each of `keys`, and returns what the page shows at first and after each. */
export function screens(page, keys = []) {
  return page.evaluate((keys) => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const text = (selector, root = document) => root.querySelector(selector)?.textContent;
    const slots = (selector, root) => all(`${selector} > .value`, root).map((value) => value.textContent);
    const read = () => ({
      link: document.querySelector('#position').hash,
      kind: document.querySelector('#headline').dataset.kind,
      op: text('#op'),
      sentence: text('#sentence'),
      notice: text('#notice'),
      line: text('#source [aria-current] .text'),
      pc: text('#bytecode [aria-current] .number'),
      threads: Object.fromEntries(all('.thread').map((thread) => [thread.dataset.thread, {
        status: text('h3 small', thread),
        folded: text('.fold', thread),
        frames: all('.frame', thread).map((frame) => ({
          kind: frame.dataset.kind,
          title: text('.title > span', frame),
          pc: text('.pc', frame),
          locals: all('.locals .slot', frame).map((slot) => [slot.dataset.slot, text('.label .clipped', slot), text('.value', slot)]),
          stack: slots('.operands .slot', frame),
        })),
      }])),
      cards: Object.fromEntries(all('.card').map((card) => [card.dataset.id, {
        title: text('b', card),
        reach: card.dataset.reach,
        place: `${card.style.left} ${card.style.top}`,
        rows: all('.slot, .cell, .text, .more', card).map((row) => row.textContent),
      }])),
      arrows: all('[data-arrow]').map((arrow) => arrow.dataset.arrow).sort(),
      tlabs: all('.tlab').map((tlab) => `${text('span', tlab)}: ${text('small', tlab)}`),
      classes: Object.fromEntries(all('.class').map((box) => [box.dataset.class, {
        state: box.dataset.state,
        statics: all('.slot', box).map((slot) => slot.textContent),
        direct: all('.constant:has(.direct)', box).map((row) => Number(row.dataset.index)),
        isOpen: box.querySelector('[aria-expanded=true]') !== null,
      }])),
      interned: slots('#interned'),
      output: text('#output'),
    });
    return [read(), ...keys.map((name) => {
      dispatchEvent(new KeyboardEvent('keydown', { key: name.replace('Shift+', ''), shiftKey: name.startsWith('Shift+') }));
      return read();
    })];
  }, keys);
}

/** What the page shows after `keys`. */
export async function screen(page, ...keys) {
  return (await screens(page, keys)).at(-1);
}

export function times(count, key) {
  return Array(count).fill(key);
}

/** What spills out of its box or lies over a card. */
export function layoutFaults(page) {
  return page.evaluate(() => {
    const boxes = document.querySelectorAll('html, header, #headline, section, .pane, .frame, .class');
    const spilling = [...boxes].filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.id || box.className);
    const cards = [...document.querySelectorAll('.card')].map((card) => card.getBoundingClientRect());
    const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const isTooTall = document.documentElement.scrollHeight > innerHeight;
    return [...spilling, ...(isTooTall ? ['height'] : []), ...cards.filter((a) => cards.some((b) => overlap(a, b))).map(() => 'card')];
  });
}
