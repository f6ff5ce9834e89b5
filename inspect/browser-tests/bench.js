// Measures recordings of 100,000 steps: their size, how long they take to open, and how long a jump takes.

import fs from 'node:fs';
import { javaFiles, openStudio } from './support.js';

const JUMPS = 50;

const studio = await openStudio(javaFiles('programs'));
console.log('| program | page | opens in | median jump | slowest jump |\n| --- | --- | --- | --- | --- |');
for (const workload of ['sort', 'collections', 'objects', 'deep']) {
  const recording = await studio.record('Workloads', { options: ['-Xss16m'], args: [workload], traced: false });
  const [opened, jumps] = await studio.visit(recording, (page) => page.evaluate(async (count) => {
    const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    await painted();
    const [opened, jumps, scrubber] = [performance.now(), [], document.querySelector('#scrubber')];
    for (let jump = 1; jump <= count; jump++) {
      const start = performance.now();
      // Multiples of the golden ratio spread evenly, and each lands far from the last.
      scrubber.value = Math.floor(((jump * 0.618034) % 1) * scrubber.max);
      scrubber.dispatchEvent(new Event('input'));
      await painted();
      jumps.push(performance.now() - start);
    }
    return [opened, jumps.sort((a, b) => a - b)];
  }, JUMPS));
  const figures = [`${(fs.statSync(recording.file).size / 1e6).toFixed(1)} MB`, `${(opened / 1000).toFixed(2)} s`,
    `${jumps[JUMPS / 2].toFixed(0)} ms`, `${jumps.at(-1).toFixed(0)} ms`];
  console.log(`| ${workload} | ${figures.join(' | ')} |`);
}
await studio.close();
