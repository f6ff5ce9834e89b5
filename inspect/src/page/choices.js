// What the user has chosen to look at. All of it is in the page's address, so that a link gives the same picture.

/**
 * @typedef {object} Choices each is absent until it is made
 * @property {string} [step] the name of a moment
 * @property {string} [view] `full` or `compiler`
 * @property {string} [frame] a thread's number and a depth, as in `1.2`
 * @property {string} [object] the number of the opened card
 * @property {string} [ask] a question, in JSON
 * @property {string} [code] the index of a compilation
 * @property {string} [line] picked in the compiler's view
 * @property {string} [lang]
 * @property {string} [theme]
 */

/** @type {Record<keyof Choices, RegExp>} anyone can write a link, so what does not fit is left out */
const CHOICES = {
  step: /^\d+(\.\d+)?$/, view: /^(full|compiler)$/, frame: /^\d+\.\d+$/, object: /^\d+$/, ask: /^\[.*\]$/s, code: /^\d+$/,
  line: /^\d+$/, lang: /^(en|zh)$/, theme: /^(light|dark)$/,
};

/**
 * @param {string} link
 * @returns {Choices}
 */
function choicesIn(link) {
  const given = new URLSearchParams(link.slice(1));
  return Object.fromEntries(Object.entries(CHOICES).flatMap(([key, form]) => {
    const value = given.get(key);
    return value !== null && form.test(value) ? [[key, value]] : [];
  }));
}

/** @param {Choices} choices */
function linkFor(choices) {
  const keys = /** @type {(keyof Choices)[]} */ (Object.keys(CHOICES));
  return `#${new URLSearchParams(keys.flatMap((key) => (choices[key] === undefined ? [] : [[key, choices[key]]])))}`;
}

/**
 * @param {string | undefined} json
 * @returns {Question}
 */
function questionIn(json) {
  try {
    return JSON.parse(json ?? '[]').map((/** @type {unknown} */ word) => (typeof word === 'number' ? word : String(word)));
  } catch {
    return [];
  }
}
