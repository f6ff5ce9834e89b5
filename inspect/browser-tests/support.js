// Recording Java programs with Cortado, and opening their pages in headless Chromium.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import { assertNoGreySurvives, assertRealOwners } from './invariants.js';

const run = promisify(execFile);
const here = path.dirname(fileURLToPath(import.meta.url));

function setting(name) {
  return process.env[name] ?? assert.fail(`${name} is not set; \`cargo xtask browser\` sets it`);
}

/** Whether the JDK is as new as the file's `//! jdk` asks. */
function suitsJdk(source) {
  const release = /^JAVA_VERSION="(\d+)/m.exec(fs.readFileSync(path.join(setting('JAVA_HOME'), 'release'), 'utf8'))[1];
  return Number(/^\/\/! jdk = (\d+)/m.exec(fs.readFileSync(source, 'utf8'))?.[1] ?? 0) <= Number(release);
}

/** The Java files in a folder, which is named from this one, but for those that need a later JDK. */
export function javaFiles(folder) {
  const names = fs.readdirSync(path.join(here, folder)).filter((name) => name.endsWith('.java'));
  return names.map((name) => path.join(here, folder, name)).filter(suitsJdk);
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
    folder,
    javac,

    /** Runs `main` with its `//! vm` options. `trace` is the JSON trace of that same run. */
    async record(main, { options = [], args = [], traced = true, input = '', launch = ['-cp', folder, main] } = {}) {
      const [file, traceFile] = ['html', 'jsonl'].map((ending) => path.join(folder, `${recordings}.${ending}`));
      recordings++;
      const source = fs.readFileSync(launch.length === 1 ? launch[0] : path.join(folder, `${main}.java`), 'utf8');
      const own = JSON.parse(/^\/\/! vm = (.*)/m.exec(source)?.[1] ?? '[]');
      const tracing = traced ? ['--trace-format=json', `--trace-file=${traceFile}`] : [];
      const command = [...own, ...options, `--record=${file}`, ...tracing, ...launch, ...args];
      const env = { ...process.env, LC_ALL: 'C.UTF-8' };
      const running = run(setting('CORTADO'), command, { env, timeout: 300_000 });
      running.child.stdin.end(input);
      const outcome = await running.catch((failure) => failure);
      assert.ok(fs.existsSync(file), `no page was written: ${outcome.stderr || outcome}`);
      const trace = traced ? fs.readFileSync(traceFile, 'utf8').trimEnd().split('\n').map((line) => JSON.parse(line)) : [];
      return { file, source, trace, stdout: outcome.stdout, stderr: outcome.stderr, isChecked: false };
    },

    /** Calls `use` with the open page, which must raise no error, ask for nothing from outside and keep the invariants. */
    async visit(recording, use, { link = '#view=full', ...settings } = {}) {
      const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, locale: 'en-US', ...settings });
      const address = pathToFileURL(recording.file).href;
      const complaints = [];
      page.on('pageerror', (error) => complaints.push(error.stack));
      page.on('console', (message) => complaints.push(message.text()));
      page.on('request', (request) => request.url().startsWith(address) || complaints.push(request.url()));
      try {
        await page.goto(address + link);
        await page.waitForSelector('#op:not(:empty), #notice:not(:empty)');
        const result = await use(page);
        if (recording.isChecked === false) {
          recording.isChecked = true;
          await assertNoGreySurvives(page);
          await assertRealOwners(page, recording.trace);
        }
        return result;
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
