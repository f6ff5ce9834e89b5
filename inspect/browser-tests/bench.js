// Measures recordings of 100,000 steps: their size, how long they take to open, and how long a jump takes to be drawn.
//
// Each time is given by the clock, and as the processor time of the page's thread, which other work does not stretch.

import fs from 'node:fs';
import { javaFiles, openStudio } from './support.js';

const JUMPS = 50;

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

async function measure(page) {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  // Processor time is counted from here, so the page is opened again.
  await page.reload();
  await page.waitForSelector('#op:not(:empty)');
  const [clock, processor] = [[], []];
  for (let [jump, used] = [0, 0]; jump <= JUMPS; jump++) {
    // Multiples of the golden ratio spread evenly, and each lands far from the last.
    clock.push(await page.evaluate(drawn, jump === 0 ? undefined : (jump * 0.618034) % 1));
    const { metrics } = await session.send('Performance.getMetrics');
    const total = 1000 * metrics.find(({ name }) => name === 'ThreadTime').value;
    processor.push(total - used);
    used = total;
  }
  const [byClock, byProcessor] = [clock, processor].map(([opening, ...jumps]) =>
    [opening, jumps.sort((a, b) => a - b)[JUMPS / 2], jumps.at(-1)].map(Math.round));
  return byClock.map((time, index) => `${time} (${byProcessor[index]})`);
}

const studio = await openStudio(javaFiles('programs'));
console.log('Milliseconds by the clock (and of processor time)\n');
console.log('| program | page | opening | median jump | slowest jump |\n| --- | --- | --- | --- | --- |');
for (const workload of ['sort', 'collections', 'objects', 'deep']) {
  const recording = await studio.record('Workloads', { options: ['-Xss16m'], args: [workload], traced: false });
  const size = `${(fs.statSync(recording.file).size / 1e6).toFixed(1)} MB`;
  console.log(`| ${[workload, size, ...await studio.visit(recording, measure)].join(' | ')} |`);
}
await studio.close();
