// Arrows from slots and fields to the cards of their objects. They run between the columns of cards, and cross a
// column only through a gap, so that none covers a word.

/**
 * @typedef {{left: number, right: number, top: number, bottom: number}} Box
 * @typedef {{left: number, right: number, cards: Box[]}} Column
 */

function drawArrows() {
  const layer = byId('arrows');
  const origin = layer.getBoundingClientRect();
  const heap = byId('heap').getBoundingClientRect();
  const rem = remInPixels();
  /** @type {Map<string | null, DOMRect>} */
  const cards = new Map();
  /** @type {Map<number, Column>} */
  const columns = new Map();
  for (const card of byId('cards').children) {
    const box = card.getBoundingClientRect();
    cards.set(card.getAttribute('data-id'), box);
    entry(columns, box.left, () => ({ left: box.left, right: box.right, cards: [] })).cards.push(box);
  }

  const shapes = [...document.querySelectorAll('#run [data-to]:not([data-passed])')].map((slot) => {
    const id = slot.getAttribute('data-to');
    const [target, pane] = [cards.get(id), slot.closest('.pane')?.getBoundingClientRect()];
    if (!target || !pane?.width) return undefined;
    const row = slot.getBoundingClientRect();
    const owner = (slot.closest('.card, .frame, .class, .statics') ?? slot).getBoundingClientRect();
    const [fromY, toY] = [(row.top + row.bottom) / 2, target.top + (CARD.row * rem) / 2];
    const isBeside = pane.top < heap.bottom && heap.top < pane.bottom;
    if (!isBeside || fromY < pane.top || fromY > pane.bottom || toY < heap.top || toY > heap.bottom) return undefined;
    const isGarbage = slot.closest('[data-reach=garbage], [data-reach=swept]');
    const arrow = set(svg('g'), { class: isGarbage ? 'faded' : hueOf(Number(id)), 'data-arrow': id ?? undefined });
    arrow.append(...arrowShapes(owner, fromY, target, toY, [...columns.values()], rem));
    return arrow;
  });
  fill(set(layer, { viewBox: `${origin.left} ${origin.top} ${origin.width} ${origin.height}` }), shapes);
}

/**
 * @param {Box} owner what holds the slot
 * @param {number} fromY
 * @param {Box} target
 * @param {number} toY
 * @param {Column[]} columns
 * @param {number} rem
 */
function arrowShapes(owner, fromY, target, toY, columns, rem) {
  const isLoop = Math.abs(owner.left - target.left) < 1;
  const isRightward = target.left > owner.right;
  const direction = isRightward ? 1 : -1;
  const startX = isRightward || isLoop ? owner.right : owner.left;
  const tipX = isRightward ? target.left : target.right;
  const endX = tipX - direction * 0.5 * rem;
  let [x, y, path] = [startX, fromY, `M${startX} ${fromY}`];
  /** @type {(nextX: number, nextY: number) => void} */
  const curveTo = (nextX, nextY) => {
    const bend = isLoop ? x + Math.min(2.6 * rem, 1.4 * rem + Math.abs(nextY - y) / 9) : (x + nextX) / 2;
    path += `C${bend} ${y} ${bend} ${nextY} ${nextX} ${nextY}`;
    [x, y] = [nextX, nextY];
  };
  const crossed = columns.filter(({ left, right }) => left > Math.min(startX, tipX) && right < Math.max(startX, tipX));
  for (const column of crossed.sort((a, b) => direction * (a.left - b.left))) {
    const [near, far] = isRightward ? [column.left, column.right] : [column.right, column.left];
    // Arrows that share a gap keep apart by where they come from.
    const passage = gapNear(column, toY, (0.45 + ((fromY / rem) % 3) / 5) * rem);
    curveTo(near, passage);
    path += `H${(x = far)}`;
  }
  curveTo(endX, toY);
  return [
    set(svg('path'), { d: path }),
    set(svg('circle'), { cx: startX, cy: fromY, r: 0.2 * rem }),
    set(svg('polygon'), { points: `${tipX},${toY} ${endX},${toY - 0.28 * rem} ${endX},${toY + 0.28 * rem}` }),
  ];
}

/**
 * `y` if the column has no card there, or else the height just below the card that is in the way.
 * @param {Column} column
 * @param {number} y
 * @param {number} clearance
 */
function gapNear(column, y, clearance) {
  const obstacle = column.cards.find((card) => card.top - 3 < y && y < card.bottom + 3);
  return obstacle ? obstacle.bottom + clearance : y;
}
