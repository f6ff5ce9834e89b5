// The source and the bytecode of the frame in focus.

const KEYWORDS = 'abstract assert boolean break byte case catch char class continue default do double else enum ' +
  'extends false final finally float for if implements import instanceof int interface long native new null package ' +
  'private protected public record return short static super switch synchronized this throw throws transient true ' +
  'try var void volatile while yield';
const TOKEN = new RegExp([
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/.source,
  /(?<literal>"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\b\d[\w.]*)/.source,
  `(?<keyword>\\b(?:${KEYWORDS.replaceAll(' ', '|')})\\b)`,
].join('|'), 'g');
/** In a longer listing, the browser lays out only the rows that are in sight. */
const ROWS_LAID_OUT = 400;

/** @type {Map<Definition | MethodDefinition, HTMLElement>} each is drawn once, and only its marks change */
const listings = new Map();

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
 * A row for each line of a class's source.
 * @param {Definition} definition
 */
function sourceRows({ source }) {
  return colourSource(source ?? '').map((runs, index) => {
    const indent = /^ */.exec(runs[0]?.[1] ?? '')?.[0] ?? '';
    const words = runs.map(([kind, run], place) => el(`span.${kind}`, breakable(place === 0 ? run.slice(indent.length) : run)));
    const text = el('span.text', el('span.indent', indent), el('span.words', words));
    return set(el('div.row', el('span.number', index + 1), text), { 'data-line': index + 1 });
  });
}

/** @param {Instruction} instruction */
function instructionRow({ pc, op, operand, line, constant }) {
  const row = el('div.row', el('span.number', pc), el('b', op), constant !== undefined && el('span.index', `#${constant}`),
    operand !== undefined && wrapped('span', briefly(operand), operand));
  return set(row, { 'data-pc': pc, 'data-line': line });
}

/**
 * Puts a listing in `pane`, with no row marked.
 * @param {HTMLElement} pane
 * @param {Definition | MethodDefinition} subject
 * @param {() => HTMLElement[]} drawRows
 */
function showListing(pane, subject, drawRows) {
  const listing = entry(listings, subject, () => {
    const rows = drawRows();
    return set(el('div.listing', rows), { 'data-long': rows.length > ROWS_LAID_OUT });
  });
  if (pane.firstChild !== listing) pane.replaceChildren(listing);
  for (const row of listing.querySelectorAll('[aria-current], [data-same-line]')) set(row, { 'aria-current': false, 'data-same-line': false });
  return listing;
}

/** @param {Scene} scene */
function showSource({ recording, moment, place }) {
  // Before the first step and after the last, the reader still has the program to look at.
  const hasCode = (/** @type {Moment} */ each) => each.frame?.method !== undefined;
  const nearest = place ?? (moment.step === 0 ? recording.moments.find(hasCode) : recording.moments.findLast(hasCode))?.frame?.push;
  const definition = nearest && recording.classes.get(nearest.class)?.definition;
  const pane = byId('source');
  fill(byId('file'), clipped('span', definition?.file ?? ''));
  if (definition?.source === undefined) return pane.replaceChildren(el('p.empty', place ? noSource(definition) : noFrame()));
  const listing = showListing(pane, definition, () =>
    sourceRows(definition).map((row, index) => asking(row, 'line', definition.class, index + 1)));
  listing.children[(place?.line ?? 0) - 1]?.setAttribute('aria-current', 'step');
}

/** @param {Definition | undefined} definition */
function noSource(definition) {
  if (definition?.unreadable === 'size') return t('The source is too large to be shown.', '源文件太大，无法显示。');
  if (definition?.unreadable === 'encoding') {
    return say('The source is in another encoding. Name that with an option such as {0}.',
      '源文件使用了其他编码。请用 {0} 这样的选项指明。', code('--source-encoding=GBK'));
  }
  return say('The source was not found. {0} says where it is.', '未找到源文件。可用 {0} 指明其位置。', code('--source-path'));
}

function noFrame() {
  return t('No watched code is running.', '当前没有正在运行的被观察代码。');
}

/** @param {Scene} scene */
function showBytecode({ recording, moment, focus, place }) {
  const method = focus?.method?.definition;
  const [pane, table] = [byId('bytecode'), byId('handlers')];
  fill(byId('method'), place && clipped('span', methodTitle(place), `${place.class}.${place.method}`));
  if (!place || !method) {
    pane.replaceChildren(el('p.empty', noFrame()));
    fill(table);
    return;
  }
  const listing = showListing(pane, method, () =>
    method.code.map((instruction) => asking(instructionRow(instruction), 'instruction', place.class, place.method, instruction.pc)));
  for (const row of listing.querySelectorAll(`[data-line="${place.line}"]`)) set(row, { 'data-same-line': true });
  listing.querySelector(`[data-pc="${place.pc}"]`)?.setAttribute('aria-current', 'step');
  const search = moment.kind === 'search' && moment.frame === focus ? recording.event(moment.time) : undefined;
  const call = moment.frame === focus ? recording.dispatches.get(moment) : undefined;
  fill(table, call ? dispatchTable(recording, call) : method.handlers.length > 0 && exceptionTable(method, place, search));
}

/**
 * How the receiver's class leads to the method of `call`.
 * @param {Recording} recording
 * @param {Push} call
 */
function dispatchTable(recording, call) {
  const { receiver, slot, interface: declarer } = /** @type {Dispatch} */ (call.dispatch);
  /** @type {(index: number, method: string) => HTMLElement} */
  const row = (index, method) => set(el('div.row', el('span.number', index), clipped('span', briefly(method), method)),
    { 'data-verdict': index === slot && 'taken' });
  if (declarer !== undefined) {
    const title = say('The itable of {0} for {1}', '{0} 中 {1} 的接口方法表', simpleName(receiver), simpleName(declarer));
    return [el('h3', title), row(slot, `${call.class}.${call.method}`)];
  }
  const methods = recording.vtables.get(receiver) ?? [];
  return [el('h3', say('The vtable of {0}', '{0} 的虚方法表', simpleName(receiver))), methods.map((method, index) => row(index, method))];
}

/**
 * @param {MethodDefinition} method
 * @param {CodePlace} place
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
