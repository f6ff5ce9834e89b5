// What the page should show at each stop, worked out by plainly replaying the JSON trace from its first line.

import assert from 'node:assert/strict';

const FRAMES_NEVER_FOLDED = 6;

/** One entry for each place where the replay stops. */
export function stops(trace) {
  const [tops, classes, held, monitorEvents, freed, found] = [new Map(), new Map(), new Map(), new Map(), new Set(), []];
  let [steps, output] = [0, ''];
  const stop = (event, kind = event.event) => found.push({
    index: found.length, event, kind, steps, output, tops: new Map(tops), classes: structuredClone(classes), freed: new Set(freed),
    held: new Map(held), monitorEvents: new Map(monitorEvents),
  });
  for (const event of trace) {
    const top = tops.get(event.thread);
    if (event.event === 'push') tops.set(event.thread, { push: event, caller: top, depth: (top?.depth ?? 0) + 1 });
    if (event.event === 'pop') tops.set(event.thread, top.caller);
    if (event.event === 'step') tops.set(event.thread, { ...top, step: event });
    if (event.event === 'step') steps++;
    if (event.event === 'class' || event.event === 'link') {
      classes.set(event.class, { direct: [], ...classes.get(event.class), state: event.state ?? event.step });
    }
    if (event.event === 'resolve') classes.get(event.class).direct.push(event.index);
    if (event.event === 'output' || event.event === 'input') output += event.text;
    if (event.event === 'monitor') {
      const [ids, id] = [held.get(event.thread) ?? [], event.object.value];
      if (event.action === 'entered') held.set(event.thread, [...ids, id]);
      if (event.action === 'released' && ids.includes(id)) held.set(event.thread, ids.toSpliced(ids.lastIndexOf(id), 1));
      monitorEvents.set(event.thread, (monitorEvents.get(event.thread) ?? 0) + 1);
    }

    if (['step', 'search', 'link', 'mount'].includes(event.event) || (event.event === 'push' && event.kind !== 'watched')) stop(event);
    if (event.action === 'blocked') stop(event, 'blocked');
    if (event.overwrites !== undefined) stop(event, 'lost');
    if (event.event === 'collect') {
      for (let phase = 0; phase < (event.moved || event.promoted ? 4 : 3); phase++) stop(event);
      event.freed.forEach((id) => freed.add(id));
    }
  }
  stop({ event: 'end' });
  return found;
}

/** The index of the stop at which the line that has `text` first begins. */
export function stopAtLine({ trace, source }, text) {
  const line = source.split('\n').findIndex((each) => each.includes(text)) + 1;
  const found = stops(trace).find(({ event }) => event.event === 'step' && event.line === line);
  return (found ?? assert.fail(`no step is on the line with ${text}`)).index;
}

function assertValue(shown, { type, value, text }) {
  if (type === 'boolean') return assert.equal(shown, String(Boolean(value)));
  if (type !== 'reference') return assert.equal(shown, type === 'long' ? `${value}L` : String(value ?? ''));
  if (value === null) return assert.equal(shown, 'null');
  assert.ok(shown.endsWith(`#${value}`) && shown.includes(text ?? ''), `${shown} is not object ${value}`);
}

function assertFrame(shown, { push, step }) {
  assert.equal(shown.kind, push.kind);
  assert.ok(shown.title.startsWith(`${push.class.split('.').at(-1)}.${push.method.split('(')[0]}(`), shown.title);
  if (!step) return;
  assert.equal(shown.pc, `pc ${step.pc}`);
  assert.equal(shown.stack.length, step.stack.length);
  step.stack.forEach((value, index) => assertValue(shown.stack[index], value));
  assert.equal(shown.locals.length, step.locals.filter((local) => local.type !== 'half').length);
  for (const [slot, name, value] of shown.locals) {
    assert.equal(name, step.locals[slot].name ?? '');
    assertValue(value, step.locals[slot]);
  }
}

/** Checks one of `screens` against one of `stops`. */
export function assertShows(shown, stop, source) {
  const { event } = stop;
  assert.equal(shown.kind, stop.kind);
  assert.match(shown.link, new RegExp(`^#step=${stop.steps}${event.event === 'step' ? '$' : '\\b'}`));
  assert.equal(shown.output, stop.output);
  assert.doesNotMatch(shown.sentence, /^$|undefined|\{\d\}/);
  if (event.event === 'step') {
    assert.deepEqual([shown.op, shown.pc, shown.line], [event.op, String(event.pc), source.split('\n')[event.line - 1]]);
    for (const { type, value } of [...event.stack, ...event.locals]) {
      if (type === 'reference' && value !== null) assert.equal(shown.cards[value]?.reach, 'live', `object ${value}`);
    }
  }
  for (const [thread, top] of stop.tops) {
    const { frames, folded } = shown.threads[thread];
    assert.equal(frames.length + Number(folded?.replace(/\D/g, '') ?? 0), top?.depth ?? 0);
    for (let frame = top, index = 0; frame && index < FRAMES_NEVER_FOLDED; frame = frame.caller) assertFrame(frames[index++], frame);
  }
  assert.deepEqual(Object.keys(shown.cards).filter((id) => stop.freed.has(Number(id))), []);
  assert.deepEqual(Object.keys(shown.classes), [...stop.classes.keys()]);
  for (const [name, { state, direct }] of stop.classes) {
    assert.equal(shown.classes[name].state, state);
    if (shown.classes[name].isOpen) assert.deepEqual(new Set(shown.classes[name].direct), new Set(direct));
  }
}

/** Checks that no card moves from one screen to the next. */
export function assertStill(screens) {
  screens.slice(1).forEach((now, index) => {
    for (const [id, { place }] of Object.entries(screens[index].cards)) {
      if (now.cards[id]) assert.equal(now.cards[id].place, place, `object ${id} moved at ${now.link}`);
    }
  });
}
