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

/**
 * @typedef {Shown & {contents: Contents, before: Contents, place: Place}} Card
 * @typedef {{cards: Card[], pitch: number, rem: number}} HeapPlan `pitch` is from one column to the next, in rem
 */

/**
 * Chooses the objects to show, and their places.
 * @param {Scene} scene
 * @returns {HeapPlan}
 */
function planHeap({ recording, moment, time, since, focus }) {
  const rem = remInPixels();
  const room = byId('heap').clientWidth / rem - CARD.gutter / 3;
  const columns = Math.max(1, Math.floor(room / (CARD.width + CARD.gutter)));
  if (columns !== heapLayout.columns) heapLayout = new HeapLayout(columns);

  const { shown, omitted } = surveyHeap(recording, moment, focus);
  const sized = shown.map((object) => {
    const contents = /** @type {Contents} */ (object.contents);
    const rows = 1 + Math.max(rowsOf(contents), rowsToReserve(recording, object.id));
    return { ...object, contents, before: recording.contents(object.id, since) ?? contents, rows };
  });
  heapLayout.arrange(sized);
  const cards = sized.map((card) => ({ ...card, place: /** @type {Place} */ (heapLayout.places.get(card.id)) }));
  const bottom = Math.max(0, ...cards.map(({ place }) => place.row + place.rows));
  byId('cards').style.height = `${bottom * CARD.row}rem`;
  fill(byId('census'), omitted > 0 && t(`${grouped(omitted)} more objects not drawn`, `另有 ${grouped(omitted)} 个对象未画出`));
  return { cards: cards.sort((a, b) => a.id - b.id), pitch: Math.min(room / columns, 1.6 * CARD.width), rem };
}

/**
 * The object that the reader should be looking at: one that changed or is swept, or else the topmost operand.
 * @param {Scene} scene
 * @param {HeapPlan} plan
 */
function objectInPlay({ recording, time, step }, { cards }) {
  const changed = cards.find(({ id, contents, before }) => recording.objects.get(id)?.freed === time ||
    contents.text !== before.text || contents.slots.some((slot, index) => differs(before.slots[index], slot)));
  return changed?.id ?? objectId(step?.stack.findLast((value) => objectId(value) !== undefined));
}

/**
 * Draws the cards. Those that are far out of sight get their contents once they are scrolled to.
 * @param {Scene} scene
 * @param {HeapPlan} plan
 */
function showHeap(scene, { cards, pitch, rem }) {
  const [top, height] = [byId('heap').scrollTop, innerHeight].map((pixels) => pixels / rem / CARD.row);
  fill(byId('cards'), cards.map((card) => {
    const { column, row, rows } = card.place;
    const element = objectCard(scene, card, row + rows > top - height / 4 && row < top + height);
    element.style.cssText = `left: ${CARD.gutter * 0.75 + column * pitch}rem; top: ${row * CARD.row}rem;
      width: ${pitch - CARD.gutter}rem; height: ${rowsOf(card.contents) * CARD.row}rem`;
    return element;
  }));
}

/**
 * Scrolls the heap to the top of an object's card, if that is out of sight.
 * @param {HeapPlan} plan
 * @param {number | undefined} id
 */
function revealObject({ cards, rem }, id) {
  const [card, pane] = [cards.find((each) => each.id === id), byId('heap')];
  if (!card) return;
  const [top, height] = [card.place.row, rowsOf(card.contents)].map((rows) => rows * CARD.row * rem);
  const isInSight = top >= pane.scrollTop && top + Math.min(height, pane.clientHeight / 2) <= pane.scrollTop + pane.clientHeight;
  if (!isInSight) pane.scrollTop = top - Math.max(0, pane.clientHeight - height) / 2;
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
 * @param {Card} card
 * @param {boolean} isNear whether it is in sight, or nearly
 */
function objectCard({ recording, moment, time }, { id, reach, contents, before }, isNear) {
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
  const card = el(`div.card.${hueOf(id)}`,
    isNear && [set(title, { 'data-long': typeName.length > 15 }), cardBody(contents, before)]);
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
