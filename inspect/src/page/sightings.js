// An index of the values that turn up in a recording: new on top of the operand stack, or in a local that has just been set.

/** A value of one of these kinds is searched for whole. Anything else may be a part of a string or of a class's name. */
const WHOLE_VALUE = /^(-?[\d.]+(e-?\d+)?[lf]?|'.'|true|false|null)$/;

class Sightings {
  /** @type {Map<string, Moment[]>} by the unparsed values */
  #steps = new Map();
  /** @type {Map<Instruction | undefined, number | undefined>} */
  #localsWritten = new Map();
  #lastTop = '';

  /**
   * @param {Moment} moment a step
   * @param {string} line
   */
  add(moment, line) {
    const { previous } = moment;
    const instruction = previous?.kind === 'step' && previous.frame === moment.frame ? instructionOf(previous) : undefined;
    if (!this.#localsWritten.has(instruction)) this.#localsWritten.set(instruction, localWritten(instruction));
    const slot = this.#localsWritten.get(instruction);
    const end = line.indexOf('],"locals":');
    const top = line[end - 1] === '[' ? '' : line.slice(line.lastIndexOf('{"type":', end), end);
    const isNewTop = !(instruction && top === this.#lastTop);
    const value = slot === undefined ? (isNewTop ? top : '') : valueInLine(line, 'locals', slot);
    if (value !== '') entry(this.#steps, value, () => []).push(moment);
    this.#lastTop = top;
  }

  /** @param {string} wanted */
  of(wanted) {
    const needle = wanted.replace(/^"(.*)"$/s, '$1').toLowerCase();
    const isWhole = WHOLE_VALUE.test(needle);
    // Most values are passed over without being parsed. Characters and booleans are stored as numbers.
    const stored = isWhole ? needle.replace(/^('.'|true|false)$|(?<=\d)[lf]$/, '') : needle;
    const clue = JSON.stringify(stored).slice(1, -1);
    /** @param {Value} value */
    const matches = (value) => {
      if (/^'.'$/.test(wanted)) return ['int', 'char'].includes(value.type) && value.value === wanted.charCodeAt(1);
      const texts = [value.text, valueText(value), objectId(value) === undefined ? String(value.value) : undefined];
      return texts.some((text) => (isWhole ? text?.toLowerCase() === needle : text?.toLowerCase().includes(needle)));
    };
    /** @type {Moment[]} */
    const found = [];
    for (const [json, steps] of this.#steps) {
      if (json.toLowerCase().includes(clue) && matches(JSON.parse(json))) for (const step of steps) found.push(step);
    }
    return found;
  }
}
