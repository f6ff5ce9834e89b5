// The page's own words, in English and Chinese. Each pair is written where it is used, so that neither can go missing.

/** Chinese, if the browser ranks it above English. */
const BROWSER_LANGUAGE = /^zh\b/i.test(navigator.languages.find((language) => /^(zh|en)\b/i.test(language)) ?? '') ? 'zh' : 'en';
let isChinese = BROWSER_LANGUAGE === 'zh';

/**
 * @param {string} english
 * @param {string} chinese
 */
function t(english, chinese) {
  return isChinese ? chinese : english;
}

/**
 * A sentence whose `{0}`, `{1}` and so on are replaced by `parts`, which are never searched for more.
 * @param {string} english
 * @param {string} chinese
 * @param {...Child} parts
 * @returns {Child[]}
 */
function say(english, chinese, ...parts) {
  return t(english, chinese).split(/\{(\d)\}/).map((piece, index) => (index % 2 ? parts[Number(piece)] : piece));
}

const THOUSANDS = new Intl.NumberFormat('en');

/** @param {number} number */
function grouped(number) {
  return THOUSANDS.format(number);
}

/**
 * "3 frames".
 * @param {number} count
 * @param {string} english a noun whose plural ends in s
 * @param {string} chinese with its measure word
 */
function counted(count, english, chinese) {
  return t(`${grouped(count)} ${english}${count === 1 ? '' : 's'}`, `${grouped(count)} ${chinese}`);
}

/**
 * "a, b and c", with the tail of a long list counted.
 * @param {Child[]} items
 * @returns {Child[]}
 */
function listed(items, limit = 4) {
  const rest = grouped(items.length - limit + 1);
  const all = items.length > limit ? [...items.slice(0, limit - 1), t(`${rest} more`, `另外 ${rest} 个`)] : items;
  const joint = (/** @type {number} */ index) => (index === all.length - 1 ? t(' and ', ' 和 ') : t(', ', '、'));
  return all.map((item, index) => [index > 0 && joint(index), item]);
}

/** Puts the words of index.html, whose Chinese is in `data-zh` and `data-zh-label`, into the chosen language. */
function translateFixedWords() {
  document.documentElement.lang = t('en', 'zh-Hans');
  for (const element of document.querySelectorAll('[data-zh]')) {
    if (!(element instanceof HTMLElement)) continue;
    element.dataset.en ??= element.textContent ?? '';
    element.textContent = t(element.dataset.en, element.dataset.zh ?? '');
  }
  for (const element of document.querySelectorAll('[data-label]')) {
    const label = t(element.getAttribute('data-label') ?? '', element.getAttribute('data-zh-label') ?? '');
    set(element, { title: label, 'aria-label': label });
  }
}
