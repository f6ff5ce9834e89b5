// Where each card goes. Cards sit in columns, and their places are worked out once for the whole recording, as if each
// were allocated when its span begins and freed when that ends. So a card never moves, however a moment is reached.

/**
 * @typedef {{column: number, row: number, rows: number}} Place rows include the gap below the card
 * @typedef {{start: number, end: number}} Gap of rows
 */

/** How many rows further down a card would rather go than one column further from where it belongs. */
const ROWS_PER_COLUMN = 7;
const GAPS_TRIED = 16;

/**
 * A place for each of the recording's spans.
 * @param {Recording} recording
 * @param {number} columnCount
 */
function layOutHeap(recording, columnCount) {
  const { spans } = recording.objects;
  /** @type {Gap[][]} */
  const columns = Array.from({ length: columnCount }, () => [{ start: 0, end: Infinity }]);
  const endings = spans.filter(({ to }) => to < Infinity).sort((a, b) => b.to - a.to);
  /** @type {Map<Span, Place>} */
  const places = new Map();
  /** @type {Map<number | undefined, Place>} of the cards on show, by their objects */
  const shown = new Map();
  for (const span of spans) {
    while (endings.length > 0 && endings[endings.length - 1].to <= span.from) {
      const ended = /** @type {Span} */ (endings.pop());
      const place = places.get(ended);
      if (place) giveBack(columns[place.column], place);
      if (place) shown.delete(ended.object.id);
    }
    if (span.to <= span.from || span.object.versions.times.length === 0) continue;
    const parent = shown.get(span.object.keepers.values[0]?.by);
    const place = takePlace(columns, 1 + sizeOfCard(recording, span.object).rows, parent);
    places.set(span, place);
    shown.set(span.object.id, place);
  }
  return places;
}

/**
 * The free place nearest to the right of the card that points here, or else to the top left, where the frames are.
 * @param {Gap[][]} columns
 * @param {number} rows
 * @param {Place | undefined} parent
 * @returns {Place}
 */
function takePlace(columns, rows, parent) {
  const ideal = parent ? { column: Math.min(parent.column + 1, columns.length - 1), row: parent.row } : { column: 0, row: 0 };
  let best = { cost: Infinity, column: 0, row: 0, gap: columns[0][0] };
  columns.forEach((gaps, column) => {
    for (const gap of gaps.length > GAPS_TRIED ? [...gaps.slice(0, GAPS_TRIED), gaps[gaps.length - 1]] : gaps) {
      for (const row of [gap.start, ideal.row]) {
        const cost = row + 2 * Math.abs(row - ideal.row) + Math.abs(column - ideal.column) * ROWS_PER_COLUMN;
        if (row >= gap.start && row + rows <= gap.end && cost < best.cost) best = { cost, column, row, gap };
      }
    }
  });
  const { column, row, gap } = best;
  const rest = [{ start: gap.start, end: row }, { start: row + rows, end: gap.end }].filter(({ start, end }) => start < end);
  columns[column].splice(columns[column].indexOf(gap), 1, ...rest);
  return { column, row, rows };
}

/**
 * @param {Gap[]} gaps
 * @param {Place} place
 */
function giveBack(gaps, { row, rows }) {
  const index = gaps.findIndex(({ start }) => start >= row + rows);
  const [above, below] = [gaps[index - 1], gaps[index]];
  const [joinsAbove, joinsBelow] = [above?.end === row, below.start === row + rows];
  const joined = { start: joinsAbove ? above.start : row, end: joinsBelow ? below.end : row + rows };
  gaps.splice(joinsAbove ? index - 1 : index, Number(joinsAbove) + Number(joinsBelow), joined);
}
