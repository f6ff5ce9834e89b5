// Building elements. Every string becomes a text node, so nothing that a program says can become markup.

/**
 * @typedef {Node | string | number | undefined | false | Children} Child
 * @typedef {{length: number, [index: number]: Child}} Children an array, spelt so that the type can refer to itself
 */

/**
 * @param {string} description a tag, then classes after dots: `div.frame.current`
 * @param {...Child} children
 */
function el(description, ...children) {
  const [tag, ...classes] = description.split('.');
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(' ');
  append(element, children);
  return element;
}

/**
 * @param {ParentNode} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child !== undefined && child !== false && child !== '') parent.append(child instanceof Node ? child : String(child));
}

/**
 * Gives `element` new children. Old elements are changed to equal the new ones, which saves laying them out again and keeps
 * the keyboard's focus; so a child must carry no listener of its own.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
function fill(element, ...children) {
  const fresh = document.createDocumentFragment();
  append(fresh, children);
  patch(element, fresh);
  return element;
}

/**
 * @param {Node} parent
 * @param {Node} model
 */
function patch(parent, model) {
  const [olds, news] = [[...parent.childNodes], [...model.childNodes]];
  news.forEach((node, index) => {
    const old = olds[index];
    if (!old) parent.appendChild(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof HTMLElement && node instanceof HTMLElement && old.tagName === node.tagName) imitate(old, node);
    else old.replaceWith(node);
  });
  for (const old of olds.slice(news.length)) old.remove();
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} model
 */
function imitate(element, model) {
  for (const name of element.getAttributeNames()) if (!model.hasAttribute(name)) element.removeAttribute(name);
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) === value) continue;
    // The content security policy forbids the attribute, but not the property.
    if (name === 'style') element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  patch(element, model);
}

/**
 * Sets attributes. One that is `undefined` or `false` is left out.
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number | boolean | undefined>} attributes
 */
function set(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) element.removeAttribute(key);
    else element.setAttribute(key, value === true ? '' : String(value));
  }
  return element;
}

/**
 * An element that ends in an ellipsis where it does not fit, and so has all its text as a tooltip.
 * @param {string} description
 * @param {string} text
 */
function clipped(description, text, tooltip = text) {
  return set(el(`${description}.clipped`, visible(text)), { title: visible(tooltip) });
}

/**
 * Like `clipped`, but it first takes a few lines.
 * @param {string} description
 * @param {string} text
 */
function wrapped(description, text, tooltip = text) {
  return set(el(`${description}.wrapped`, breakable(visible(text))), { title: visible(tooltip) });
}

/**
 * `text`, allowed to break after a dot or an opening parenthesis.
 * @param {string} text
 */
function breakable(text) {
  return text.split(/(?<=[.(])(?!\))/).map((piece, index) => [index > 0 && el('wbr'), piece]);
}

/**
 * `text` with escapes for the characters that would be invisible or would reorder their neighbours.
 * @param {string} text
 */
function visible(text) {
  /** @type {Record<string, string>} */
  const short = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) =>
    short[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** @param {string} tag */
function svg(tag) {
  return document.createElementNS('http://www.w3.org/2000/svg', tag);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
