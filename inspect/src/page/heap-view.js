// The heap: a card for each object on show.

/** In rem. page.css gives a row the same height. */
const CARD = { row: 1.5, width: 11.5, gutter: 2.6 };
const CELLS_PER_ROW = 4;

let heapLayout = new HeapLayout(0);
/** @type {Map<number, number>} */
const mostRows = new Map();

function remInPixels() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}

/** @param {Scene} scene */
function showHeap(scene) {
  const { recording, moment, time, focus } = scene;
  const pane = byId('heap');
  const room = pane.clientWidth / remInPixels() - CARD.gutter / 3;
  const columns = Math.max(1, Math.floor(room / (CARD.width + CARD.gutter)));
  if (columns !== heapLayout.columns) heapLayout = new HeapLayout(columns);
  const pitch = Math.min(room / columns, 1.6 * CARD.width);

  const { shown, omitted } = surveyHeap(recording, moment, focus);
  const cards = shown.map((object) => {
    const contents = /** @type {Contents} */ (recording.contents(object.id, time));
    return { ...object, contents, rows: 1 + Math.max(rowsOf(contents), rowsToReserve(recording, object.id)) };
  });
  heapLayout.arrange(cards);
  const elements = cards.map(({ id, reach, contents }) => {
    const { column, row } = /** @type {Place} */ (heapLayout.places.get(id));
    const card = set(objectCard(scene, contents, reach), { 'data-column': column });
    Object.assign(card.style, { left: `${CARD.gutter * 0.75 + column * pitch}rem`, top: `${row * CARD.row}rem`,
      width: `${pitch - CARD.gutter}rem` });
    return card;
  });
  const bottom = Math.max(0, ...[...heapLayout.places.values()].map((place) => place.row + place.rows));
  fill(byId('cards'), elements).style.height = `${bottom * CARD.row}rem`;
  fill(byId('census'), omitted > 0 && t(`${grouped(omitted)} more objects not drawn`, `另有 ${grouped(omitted)} 个对象未画出`));

  const operand = objectId(scene.step?.stack.findLast((value) => objectId(value) !== undefined));
  reveal(pane, pane.querySelector('[data-changed], [data-reach=swept]') ?? cardOf(operand)?.firstElementChild);
}

/** @param {number | undefined} id */
function cardOf(id) {
  return byId('cards').querySelector(`.card[data-id="${id}"]`);
}

/**
 * The height of an object at its wordiest, which leaves a collection room to grow where it is.
 * @param {Recording} recording
 * @param {number} id
 */
function rowsToReserve(recording, id) {
  return entry(mostRows, id, () => {
    const versions = recording.objects.get(id)?.versions.values ?? [];
    const longest = versions.reduce((a, b) => (recording.lines[b].length > recording.lines[a].length ? b : a));
    return rowsOf(recording.event(longest));
  });
}

/** @param {Contents} contents */
function isTabular(contents) {
  return contents.shape === 'array' && !['reference', 'long', 'double'].includes(contents.slots[0]?.type ?? 'reference');
}

/**
 * The elements or entries that a card lists, and how many more there are.
 * @param {Contents} contents
 */
function elementCounts({ shape, slots, length }) {
  // The first few say enough about an array that is mostly out of sight and all one value so far.
  const isBlank = shape === 'array' && Number(length) > slots.length && slots.every((slot) => !slot.value);
  const listed = shape === 'map' ? slots.length / 2 : isBlank ? CELLS_PER_ROW : slots.length;
  return { listed, more: Math.max(0, (length ?? 0) - listed) };
}

/** @param {Contents} contents */
function rowsOf(contents) {
  const { listed, more } = elementCounts(contents);
  const body = isTabular(contents) ? Math.ceil(listed / CELLS_PER_ROW) : listed;
  return 1 + Number(contents.text !== undefined) + body + Number(more > 0 || contents.length === 0);
}

/**
 * @param {Scene} scene
 * @param {Contents} contents
 * @param {Reach} reach
 */
function objectCard({ recording, moment, time, since }, contents, reach) {
  const { id } = contents;
  const object = /** @type {ObjectRecord} */ (recording.objects.get(id));
  const state = object.freed === time ? 'swept' : reach;
  const isLocked = ['entered', 'woke'].includes(object.monitors.upTo(time).findLast(({ action }) => action !== 'blocked')?.action ?? '');
  const [badge] = [
    state === 'swept' && t('swept', '清除'),
    moment.kind === 'collect' && state === 'live' && t('marked', '已标记'),
    state === 'garbage' && t('garbage', '不可达'),
    isLocked && t('locked', '已锁定'),
    object.interned <= time && t('interned', '常量池'),
  ].filter(Boolean);
  const typeName = contents.shape === 'array'
    ? simpleName(contents.class).replace('[]', `[${contents.length}]`)
    : simpleName(contents.class);
  const title = el('div.title', idTag(id), clipped('b', typeName, `${contents.class}, ${byteCount(contents.size)}`),
    badge ? (typeName.length < 12 || isLocked) && el('span.badge', badge) : typeName.length < 10 && el('small', byteCount(contents.size)));
  const body = cardBody(contents, recording.contents(id, since) ?? contents);
  const card = el(`div.card.${hueOf(id)}`, set(title, { 'data-long': typeName.length > 15 }), body);
  return set(card, { 'data-id': id, 'data-reach': state, 'data-shape': contents.shape });
}

/**
 * @param {Contents} contents
 * @param {Contents} before
 */
function cardBody(contents, before) {
  const { shape, slots, text } = contents;
  const { listed, more } = elementCounts(contents);
  /** @param {number} index */
  const isChanged = (index) => differs(before.slots[index], slots[index]);
  const indices = Array.from({ length: listed }, (_, index) => index);
  const rows = indices.map((index) => {
    if (isTabular(contents)) {
      const shown = valueText(slots[index]);
      return set(clipped('span.cell', shown, `[${index}] = ${shown}`), { 'data-changed': isChanged(index) });
    }
    if (shape === 'map') return slotRow(chip(slots[2 * index]), slots[2 * index + 1], isChanged(2 * index + 1));
    const label = shape === 'fields' ? clipped('span', slots[index].name ?? '') : el('span.index', index);
    return slotRow(label, slots[index], isChanged(index));
  });
  return [
    text !== undefined && set(clipped('div.text', valueText({ type: 'reference', class: contents.class, text })),
      { 'data-changed': text !== before.text }),
    isTabular(contents) ? el('div.cells', rows) : rows,
    more > 0 && el('div.more', t(`⋯ ${grouped(more)} more`, `⋯ 另有 ${grouped(more)} 个`)),
    contents.length === 0 && el('div.more', t('empty', '空')),
  ];
}
