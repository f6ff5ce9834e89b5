// The source and the bytecode of the frame in focus.

/**
 * What every view draws from.
 * @typedef {object} Scene
 * @property {Recording} recording
 * @property {Moment} moment
 * @property {number} time
 * @property {number} since the time of the moment before
 * @property {Frame | undefined} focus the watched frame whose code is shown
 * @property {Step | undefined} step where that frame is
 * @property {number} unfolded how many times the user has asked for more frames
 * @property {boolean} isAllOutput whether the user has asked for all of it
 */

const KEYWORDS = 'abstract assert boolean break byte case catch char class continue default do double else enum ' +
  'extends false final finally float for if implements import instanceof int interface long native new null package ' +
  'private protected public record return short static super switch synchronized this throw throws transient true ' +
  'try var void volatile while yield';
const TOKEN = new RegExp([
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/.source,
  /(?<literal>"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\b\d[\w.]*)/.source,
  `(?<keyword>\\b(?:${KEYWORDS.replaceAll(' ', '|')})\\b)`,
].join('|'), 'g');
/** A longer listing is drawn only around the current row. */
const ROWS_DRAWN = 180;

/** @type {Map<Definition, [kind: string, text: string][][]>} */
const colouredSources = new Map();

/**
 * Each line of `source`, as runs of one colour.
 * @param {string} source
 */
function colourSource(source) {
  /** @type {[kind: string, text: string][][]} */
  const lines = [[]];
  /** @type {(kind: string, text: string) => void} */
  const add = (kind, text) => text.split('\n').forEach((piece, index) => {
    if (index > 0) lines.push([]);
    if (piece) lines[lines.length - 1].push([kind, visible(piece.replaceAll('\t', '    '))]);
  });
  let end = 0;
  for (const token of source.matchAll(TOKEN)) {
    add('plain', source.slice(end, token.index));
    add(Object.keys(token.groups ?? {}).find((kind) => token.groups?.[kind]) ?? 'plain', token[0]);
    end = token.index + token[0].length;
  }
  add('plain', source.slice(end).trimEnd());
  return lines;
}

/**
 * Draws the rows around row `current`. The window moves in large strides, so that most steps leave the rows in place.
 * @template T
 * @param {T[]} rows
 * @param {number} current
 * @param {(row: T, index: number) => Child} draw
 */
function windowed(rows, current, draw) {
  const stride = ROWS_DRAWN / 3;
  const start = rows.length <= ROWS_DRAWN ? 0 : Math.max(0, Math.floor(current / stride) - 1) * stride;
  const drawn = rows.slice(start, start + ROWS_DRAWN).map((row, index) => draw(row, start + index));
  return [start > 0 && el('div.gap', '⋯'), drawn, start + ROWS_DRAWN < rows.length && el('div.gap', '⋯')];
}

/** @param {Scene} scene */
function showSource({ recording, step }) {
  const definition = step && recording.classes.get(step.class)?.definition;
  const pane = byId('source');
  fill(byId('file'), clipped('span', definition?.file ?? ''));
  if (!step || definition?.source === undefined) {
    const missing = t('The source was not found, so only the bytecode is shown.', '未找到源文件，因此只显示字节码。');
    fill(pane, el('p.empty', step ? missing : noFrame()));
    return;
  }
  const lines = entry(colouredSources, definition, () => colourSource(definition.source ?? ''));
  fill(pane, windowed(lines, step.line ?? 0, (runs, index) => {
    const indent = /^ */.exec(runs[0]?.[1] ?? '')?.[0] ?? '';
    const words = runs.map(([kind, run], place) => el(`span.${kind}`, breakable(place === 0 ? run.slice(indent.length) : run)));
    const text = el('span.text', el('span.indent', indent), el('span.words', words));
    return set(el('div.row', el('span.number', index + 1), text), { 'aria-current': index + 1 === step.line && 'step' });
  }));
}

function noFrame() {
  return t('No watched code is running.', '当前没有正在运行的被观察代码。');
}

/** @param {Scene} scene */
function showBytecode({ recording, moment, focus, step }) {
  const method = step && recording.method(step);
  const [pane, table] = [byId('bytecode'), byId('handlers')];
  fill(byId('method'), step && clipped('span', methodTitle(step), `${step.class}.${step.method}`));
  if (!step || !method) {
    fill(pane, el('p.empty', noFrame()));
    fill(table);
    return;
  }
  const current = method.code.findIndex((instruction) => instruction.pc === step.pc);
  const rows = windowed(method.code, current, ({ pc, op, operand, line, constant }, index) => {
    const row = el('div.row', el('span.number', pc), el('b', op), constant !== undefined && el('span.index', `#${constant}`),
      operand !== undefined && wrapped('span', briefly(operand), operand));
    return set(row, { 'aria-current': index === current && 'step', 'data-same-line': line !== undefined && line === step.line });
  });
  const search = moment.kind === 'search' && moment.frame === focus ? recording.event(moment.time) : undefined;
  fill(table, method.handlers.length > 0 && exceptionTable(method, step, search));
  fill(pane, rows);
}

/**
 * @param {MethodDefinition} method
 * @param {Step} step
 * @param {Search | undefined} search the one that is looking through this table
 */
function exceptionTable(method, { pc }, search) {
  const covering = method.handlers.filter((row) => row.start <= pc && pc < row.end);
  const taken = covering.find((row) => row.handler === search?.handler);
  const passed = search ? covering.slice(0, taken && covering.indexOf(taken)) : [];
  return [el('h3', t('Exception table', '异常表')), method.handlers.map((row) => {
    const caught = clipped('span', row.class ? simpleName(row.class) : t('any', '任意异常'), row.class);
    const verdict = row === taken ? 'taken' : passed.includes(row) ? 'passed' : covering.includes(row) && 'covers';
    return set(el('div.row', el('span.range', `[${row.start}, ${row.end})`), caught, el('span', `→ ${row.handler}`)),
      { 'data-verdict': verdict });
  })];
}
