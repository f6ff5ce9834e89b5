// An object's card: its size, and what is written on it.

const MOST_CELLS_PER_ROW = 4;
const CHARACTERS_PER_ROW = 21;
/** A title, and a row of facts. */
const HEADING_ROWS = 2;

/** @type {Map<ObjectRecord, {rows: number, cellsPerRow: number}>} */
const cardSizes = new Map();

/**
 * The size of a card at its wordiest, which leaves a collection room to grow where it is.
 * @param {Recording} recording
 * @param {ObjectRecord} object
 */
function sizeOfCard({ lines }, object) {
  return entry(cardSizes, object, () => {
    const { times } = object.versions;
    /** @param {(line: string) => number} measure */
    const greatest = (measure) => times.reduce((a, b) => (measure(lines[b]) > measure(lines[a]) ? b : a));
    const samples = new Set([greatest((line) => line.length), times[times.length - 1]]);
    if (/"shape":"(list|map)"/.test(lines[times[0]])) {
      samples.add(greatest((line) => numberAfter(line, line.lastIndexOf('"length":'), '"length":') ?? 0));
    }
    /** @type {Contents[]} */
    const versions = [...samples].map((time) => JSON.parse(lines[time]));
    let widest = 1;
    if (isTabular(versions[0])) {
      const values = [...versions.flatMap(({ slots }) => slots), ...object.writes.values.map(({ value }) => value)];
      for (const value of values) widest = Math.max(widest, valueText(value).length);
    }
    const cellsPerRow = Math.max(1, Math.min(MOST_CELLS_PER_ROW, Math.floor(CHARACTERS_PER_ROW / (widest + 1))));
    return { rows: Math.max(...versions.map((contents) => rowsOf(contents, cellsPerRow))), cellsPerRow };
  });
}

/** @param {Contents} contents */
function isTabular(contents) {
  return contents.shape === 'array' && (contents.slots[0]?.type ?? 'reference') !== 'reference';
}

/**
 * The elements or entries that a card lists, and how many more there are.
 * @param {Contents} contents
 */
function elementCounts({ shape, slots, length }) {
  // The first few say enough about an array that is mostly out of sight and all one value so far.
  const isBlank = shape === 'array' && Number(length) > slots.length && slots.every((slot) => !Number(slot.value));
  const listed = shape === 'map' ? slots.length / 2 : isBlank ? MOST_CELLS_PER_ROW : slots.length;
  return { listed, more: Math.max(0, (length ?? 0) - listed) };
}

/**
 * @param {Contents} contents
 * @param {number} cellsPerRow
 */
function rowsOf(contents, cellsPerRow) {
  const { listed, more } = elementCounts(contents);
  const body = isTabular(contents) ? Math.ceil(listed / cellsPerRow) : listed;
  const extras = Number(contents.text !== undefined) + (contents.fields?.length ?? 0) + Number(more > 0 || contents.length === 0);
  return HEADING_ROWS + body + extras;
}

/** @param {Contents} contents */
function typeTitle({ shape, class: className, length }) {
  return shape === 'array' ? simpleName(className).replace('[]', `[${length}]`) : simpleName(className);
}

/**
 * @param {Scene} scene
 * @param {ObjectRecord} object
 * @param {Contents} contents
 */
function isOld({ moment, time }, object, contents) {
  return contents.old || object.promoted < time || (object.promoted === time && moment.phase === 'move');
}

/**
 * How an object stands with the collector.
 * @param {Scene} scene
 * @param {ObjectRecord} object
 */
function reachOf({ moment: { phase }, time }, object) {
  if (object.freed < time || (object.freed === time && (phase === 'sweep' || phase === 'move'))) return 'swept';
  return object.lost.at(time) || (object.freed === time && phase === 'mark') ? 'garbage' : 'live';
}

/**
 * What the current phase of a collection does to an object that it keeps.
 * @param {Scene} scene
 * @param {ObjectRecord} object
 * @param {Contents} contents
 */
function collectorNote(scene, object, contents) {
  const { recording, moment, time } = scene;
  /** @type {Collect} */
  const { kind, moved } = recording.event(time);
  if (moment.phase === 'roots') return scene.roots().has(object.id) && t('root', '根');
  if (moment.phase === 'move') return moved?.includes(object.id) ? t('moved', '已移动') : object.promoted === time && t('promoted', '已晋升');
  return kind === 'young' && isOld(scene, object, contents) ? t('skipped', '跳过') : t('marked', '已标记');
}

/**
 * @param {Scene} scene
 * @param {ObjectRecord} object
 * @param {Contents} contents
 */
function objectCard(scene, object, contents) {
  const { recording, moment, time, since } = scene;
  const { id } = object;
  const reach = reachOf(scene, object);
  const owner = object.owners.at(time)?.owner;
  const note = moment.phase && reach === 'live' && collectorNote(scene, object, contents);
  const badges = [
    reach === 'swept' && el('span.badge', t('swept', '清除')),
    reach === 'garbage' && el('span.badge', t('garbage', '不可达')),
    note && el('span.badge.collector', note),
    owner !== undefined && set(el('span.badge.owner', lockIcon(), clipped('span', owner)), { title: t('Locked', '已锁定') }),
  ].filter(Boolean);
  if (badges.length === 0 && object.interned <= time) badges.push(el('span.badge', t('interned', '常量池')));
  const age = isOld(scene, object, contents) ? t('old', '老年') : t('young', '新生');
  const title = typeTitle(contents);
  const size = contents.memory.size < 100_000 ? byteCount(contents.memory.size) : roundedBytes(contents.memory.size);
  const card = el(`div.card.${hueOf(id)}`,
    set(el('button.title', idTag(id), clipped('b', title, contents.class)), { 'data-ref': id, 'data-long': title.length > 15 }),
    el('div.facts', el('small', size, badges.length < 2 && ` · ${age}`), badges),
    cardBody(contents, recording.contents(id, since) ?? contents, sizeOfCard(recording, object).cellsPerRow));
  return set(card, { 'data-id': id, 'data-reach': reach, 'data-shape': contents.shape, 'data-marked': Boolean(note) });
}

function lockIcon() {
  return fill(set(svg('svg'), { viewBox: '0 0 10 12' }), set(svg('path'), { d: 'M1 5h8v6H1zM3 5V3a2 2 0 0 1 4 0v2' }));
}

/**
 * @param {Contents} contents
 * @param {Contents} before
 * @param {number} cellsPerRow
 */
function cardBody(contents, before, cellsPerRow) {
  const { id, shape, slots, text } = contents;
  const { listed, more } = elementCounts(contents);
  const fields = contents.fields?.map((field, index) =>
    asking(slotRow(clipped('span', field.name ?? ''), field, differs(before.fields?.[index], field)), 'field', id, 'fields', index));
  const rows = Array.from({ length: listed }, (_, place) => {
    const index = shape === 'map' ? 2 * place + 1 : place;
    const [value, isChanged] = [slots[index], differs(before.slots[index], slots[index])];
    if (isTabular(contents)) {
      const cell = clipped('span.cell', valueText(value), `[${index}] = ${valueText(value)}`);
      return asking(set(cell, { 'data-changed': isChanged }), 'field', id, 'slots', index);
    }
    const label = shape === 'map' ? chip(slots[index - 1]) : shape === 'fields' ? clipped('span', value.name ?? '') : el('span.index', index);
    return asking(slotRow(label, value, isChanged), 'field', id, 'slots', index);
  });
  return [
    text !== undefined && set(clipped('div.text', valueText({ type: 'reference', class: contents.class, text })),
      { 'data-changed': text !== before.text }),
    fields,
    isTabular(contents) ? set(el('div.cells', rows), { 'data-columns': cellsPerRow }) : rows,
    more > 0 && el('div.more', t(`⋯ ${grouped(more)} more`, `⋯ 另有 ${grouped(more)} 个`)),
    contents.length === 0 && el('div.more', t('empty', '空')),
  ];
}
