// Measures recordings of 100,000 steps: their size, how long they take to open, and how long a jump or a search takes to be drawn.
//
// Each page is opened afresh several times and makes the same jumps, and each time is the median of those visits.

import fs from 'node:fs';
import { javaFiles, openStudio } from './support.js';

const JUMPS = 50;
const VISITS = 5;
const QUESTIONS = [
  ['line', 'Workloads', 9], ['line', 'Workloads', 24], ['local', 'Workloads', 'sort([I)V', 2, 'j'], ['object', 5], ['field', 5, 'slots', 20],
  ['output', 'group 7'], ['value', '17'], ['value', 'group'], ['value', 'Workloads'],
];

/** Jumps to `fraction` of the timeline, if given, and waits for the picture. Returns the milliseconds since it began. */
async function drawn(fraction) {
  const start = fraction === undefined ? 0 : performance.now();
  const scrubber = document.querySelector('#scrubber');
  if (fraction !== undefined) {
    scrubber.value = Math.floor(fraction * scrubber.max);
    scrubber.dispatchEvent(new Event('input'));
  }
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}

/** Asks a question, as a link would, and waits for the picture. */
async function answered(question) {
  const start = performance.now();
  history.replaceState(null, '', `#${new URLSearchParams({ step: 50_000, view: 'full', ask: JSON.stringify(question) })}`);
  dispatchEvent(new Event('hashchange'));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}

/** The milliseconds to open the page, and then those of each jump and each search. */
async function measure(page) {
  await page.evaluate(() => history.replaceState(null, '', '#view=full'));
  await page.reload();
  await page.waitForSelector('#op:not(:empty)');
  const times = [await page.evaluate(drawn)];
  // Multiples of the golden ratio spread evenly, and each lands far from the last.
  for (let jump = 1; jump <= JUMPS; jump++) times.push(await page.evaluate(drawn, (jump * 0.618034) % 1));
  for (const question of QUESTIONS) times.push(await page.evaluate(answered, question));
  return times;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const studio = await openStudio(javaFiles('programs'));
console.log('| program | page | opening | median jump | slowest jump | slowest search |\n| --- | --- | --- | --- | --- | --- |');
for (const workload of ['sort', 'collections', 'objects', 'deep']) {
  const recording = await studio.record('Workloads', { options: ['-Xss16m'], args: [workload], traced: false });
  const size = `${(fs.statSync(recording.file).size / 1e6).toFixed(1)} MB`;
  const visits = [];
  while (visits.length < VISITS) visits.push(await studio.visit({ file: recording.file }, measure));
  const [opening, ...rest] = visits[0].map((_, index) => median(visits.map((times) => times[index])));
  const [jumps, searches] = [rest.slice(0, JUMPS), rest.slice(JUMPS)];
  const figures = [opening, median(jumps), Math.max(...jumps), Math.max(...searches)].map((time) => `${Math.round(time)} ms`);
  console.log(`| ${[workload, size, ...figures].join(' | ')} |`);
}
await studio.close();
