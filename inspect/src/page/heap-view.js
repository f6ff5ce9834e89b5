// The heap: which cards are on show, and drawing those that are in sight.

/** In rem. page.css gives a row the same height. */
const CARD = { row: 1.5, width: 11.5, gutter: 2.6 };
/** With no more cards than this, those out of sight are drawn too. */
const FEW_CARDS = 48;

/** @type {Map<number, Map<Span, Place>>} by the number of columns */
const heapLayouts = new Map();

function remInPixels() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}

/**
 * @typedef {{object: ObjectRecord, place: Place}} Card
 * @typedef {{cards: Card[], pitch: number, rem: number}} HeapPlan `pitch` is from one column to the next, in rem
 */

/**
 * @param {Scene} scene
 * @returns {HeapPlan}
 */
function planHeap({ recording, moment, time }) {
  const rem = remInPixels();
  const room = byId('heap').clientWidth / rem - CARD.gutter / 3;
  const columns = Math.max(1, Math.floor(room / (CARD.width + CARD.gutter)));
  /** @type {Card[]} */
  const cards = [];
  let bottom = 0;
  for (const [{ object, from, to }, place] of entry(heapLayouts, columns, () => layOutHeap(recording, columns))) {
    if (from > time) break;
    if (to <= time || object.versions.times[0] > time || (object.freed === time && moment.phase === 'move')) continue;
    cards.push({ object, place });
    bottom = Math.max(bottom, place.row + place.rows);
  }
  byId('cards').style.height = `${bottom * CARD.row}rem`;
  const omitted = recording.objects.omitted.at(time) ?? 0;
  fill(byId('census'), clipped('span', omitted > 0
    ? t(`${grouped(omitted)} more garbage objects not drawn`, `另有 ${grouped(omitted)} 个不可达对象未画出`)
    : counted(cards.length, 'object', '个对象')));
  return { cards, pitch: Math.min(room / columns, 1.6 * CARD.width), rem };
}

/**
 * The object that the reader should be looking at: one that is swept, has changed or is lost, or else the topmost operand.
 * @param {Scene} scene
 * @param {HeapPlan} plan
 */
function objectInPlay({ recording, moment, time, since, step }, { cards }) {
  if (moment.phase) return cards.findLast(({ object }) => object.freed === time)?.object.id;
  const { touched } = recording.objects;
  const operand = objectId(step?.stack.findLast((value) => objectId(value) !== undefined));
  const isFresh = touched.changedAt(time) > (operand === undefined ? since : moment.previous?.time ?? -1);
  return isFresh ? touched.at(time) : operand;
}

/**
 * @param {Scene} scene
 * @param {HeapPlan} plan
 */
function showHeap(scene, { cards, pitch, rem }) {
  const pane = byId('heap');
  const [top, height] = [pane.scrollTop, pane.clientHeight].map((pixels) => pixels / rem / CARD.row);
  /** @param {Card} card */
  const isNear = ({ place }) => place.row + place.rows > top - height / 4 && place.row < top + height * 1.25;
  fill(byId('cards'), (cards.length > FEW_CARDS ? cards.filter(isNear) : cards).map(({ object, place }) => {
    const contents = /** @type {Contents} */ (scene.recording.contents(object.id, scene.time));
    const rows = Math.min(place.rows - 1, rowsOf(contents, sizeOfCard(scene.recording, object).cellsPerRow));
    const element = set(objectCard(scene, object, contents), { 'aria-current': object.id === scene.inspected && 'true' });
    element.style.cssText = `left: ${CARD.gutter * 0.75 + place.column * pitch}rem; top: ${place.row * CARD.row}rem;
      width: ${pitch - CARD.gutter}rem; height: ${rows * CARD.row}rem`;
    return element;
  }));
}

/**
 * Scrolls the heap to the top of an object's card, if that is out of sight.
 * @param {HeapPlan} plan
 * @param {number | undefined} id
 */
function revealObject({ cards, rem }, id) {
  const [card, pane] = [cards.find(({ object }) => object.id === id), byId('heap')];
  if (!card) return;
  const [top, height] = [card.place.row, card.place.rows].map((rows) => rows * CARD.row * rem);
  const isInSight = top >= pane.scrollTop && top + Math.min(height, pane.clientHeight / 2) <= pane.scrollTop + pane.clientHeight;
  if (!isInSight) pane.scrollTop = top - Math.max(0, pane.clientHeight - height) / 2;
}
