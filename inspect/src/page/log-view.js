// The two panes that only grow: the log of events, and the program's output.

const EVENTS_SHOWN = 16;
const OUTPUT_SHOWN = { writes: 100, characters: 5000 };

/** @param {Scene} scene */
function showLog({ recording, moment, time }) {
  const since = recording.moments[moment.index - 1]?.time ?? -1;
  const lines = recording.log.upTo(time, EVENTS_SHOWN).map((at) => {
    const event = recording.event(at);
    return set(el('p', narrate(recording, event)), { 'data-event': event.event, 'data-fresh': at > since });
  });
  fill(byId('log'), lines);
}

/** @param {Scene} scene */
function showOutput({ recording, time, isAllOutput }) {
  /** @type {Output[]} newest first, with neighbours of one stream joined */
  const runs = [];
  let room = isAllOutput ? Infinity : OUTPUT_SHOWN.characters;
  const writes = recording.output.upTo(time, isAllOutput ? Infinity : OUTPUT_SHOWN.writes);
  for (const written of writes.reverse()) {
    const [text, later] = [room > 0 ? written.text.slice(-room) : '', runs.at(-1)];
    room -= written.text.length;
    if (later && later.stream === written.stream) later.text = text + later.text;
    else runs.push({ ...written, text });
  }
  const pieces = runs.reverse().map(({ stream, text }) =>
    set(el('span', text.replaceAll('\r\n', '\n').replace(/[^\n\t]+/g, visible)), { 'data-stream': stream ?? 'in' }));
  const isCut = room < 0 || writes.length < recording.output.countAt(time);
  fill(byId('output'), isCut && set(el('button.fold', t('⋯ earlier output', '⋯ 更早的输出')), { 'data-earlier': true }), pieces);
}
