// Where each object's card goes. Cards sit in columns, and one that is on show never moves.

/** @typedef {{column: number, row: number, rows: number}} Place rows include the gap below the card */

/** How many rows further down a card would rather go than one column further from where it belongs. */
const ROWS_PER_COLUMN = 7;

class HeapLayout {
  /** @type {Map<number, Place>} where each card was last, so that stepping back finds it there again */
  #remembered = new Map();
  /** @type {Map<number, Place>} */
  places = new Map();

  /** @param {number} columns */
  constructor(columns) {
    this.columns = columns;
  }

  /** @param {{id: number, parent: number | undefined, rows: number}[]} cards `rows` is the most that one ever needs */
  arrange(cards) {
    const staying = cards.flatMap(({ id, rows }) => {
      const place = this.places.get(id);
      return place && place.rows >= rows ? [/** @type {const} */ ([id, place])] : [];
    });
    this.places = new Map(staying);
    for (const { id, rows } of cards) {
      const place = this.#remembered.get(id);
      if (!this.places.has(id) && place && place.rows >= rows && this.#isFree(place)) this.places.set(id, place);
    }
    for (const { id, parent, rows } of cards) {
      if (this.places.has(id)) continue;
      const place = this.#bestPlace(rows, parent === undefined ? undefined : this.places.get(parent));
      this.places.set(id, place);
      this.#remembered.set(id, place);
    }
  }

  /** @param {Place} place */
  #isFree({ column, row, rows }) {
    for (const other of this.places.values()) {
      if (other.column === column && other.row < row + rows && row < other.row + other.rows) return false;
    }
    return true;
  }

  /**
   * The free place nearest to the right of the card that points here, or else to the top left, where the frames are.
   * @param {number} rows
   * @param {Place | undefined} parent
   */
  #bestPlace(rows, parent) {
    const ideal = parent ? { column: Math.min(parent.column + 1, this.columns - 1), row: parent.row } : { column: 0, row: 0 };
    const tops = Array.from({ length: this.columns }, (_, column) => [{ column, row: 0 }, { column, row: ideal.row }]);
    const bottoms = [...this.places.values()].map((other) => ({ column: other.column, row: other.row + other.rows }));
    /** @param {Place} place */
    const cost = ({ column, row }) => row + Math.abs(row - ideal.row) / 2 + Math.abs(column - ideal.column) * ROWS_PER_COLUMN;
    const candidates = [...tops.flat(), ...bottoms].map((corner) => ({ ...corner, rows }));
    return /** @type {Place} */ (candidates.sort((a, b) => cost(a) - cost(b)).find((place) => this.#isFree(place)));
  }
}
