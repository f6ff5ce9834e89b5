// The two panes that only grow: the log of events, and the program's output.

const EVENTS_SHOWN = 40;
const OUTPUT_SHOWN = 20_000;

/** @param {Scene} scene */
function showLog({ recording, time, since }) {
  const lines = recording.log.upTo(time, EVENTS_SHOWN).map((at) => {
    const event = recording.event(at);
    return set(el('p', narrate(recording, event)), { 'data-event': event.event, 'data-fresh': at > since });
  });
  const pane = fill(byId('log'), lines);
  pane.scrollTop = pane.scrollHeight;
}

/** @param {Scene} scene */
function showOutput({ recording, time }) {
  /** @type {Output[]} newest first, with neighbours of one stream joined */
  const runs = [];
  let [index, room] = [recording.output.countAt(time), OUTPUT_SHOWN];
  while (index > 0 && room > 0) {
    const written = recording.output.values[--index];
    const [text, later] = [written.text.slice(-room), runs.at(-1)];
    room -= written.text.length;
    if (later?.stream === written.stream) later.text = text + later.text;
    else runs.push({ ...written, text });
  }
  const pieces = runs.reverse().map(({ stream, text }) => set(el('span', text.replace(/[^\n\t]+/g, visible)), { 'data-stream': stream }));
  const pane = fill(byId('output'), (index > 0 || room < 0) && '⋯\n', pieces);
  pane.scrollTop = pane.scrollHeight;
}
