// How values, slots and names are drawn, wherever they appear.

const HUES = 6;

/**
 * A value as Java would write it. A reference reads as its object's text, or else its class.
 * @param {Value} value
 */
function valueText(value) {
  switch (value.type) {
    case 'reference':
      if (value.value === null) return 'null';
      if (value.text === undefined) return simpleName(value.class ?? '');
      if (value.class === 'java.lang.Class') return `${simpleName(value.text)}.class`;
      return /^java\.lang\.String/.test(value.class ?? '') ? `"${value.text}"` : value.text;
    case 'long':
      return `${value.value}L`;
    case 'float':
      return /\d$/.test(String(value.value)) ? `${value.value}f` : String(value.value);
    case 'boolean':
      return String(Boolean(value.value));
    case 'char':
      return `'${String.fromCharCode(Number(value.value))}'`;
    case 'returnAddress':
      return `pc ${value.value}`;
    case 'half':
    case 'unset':
      return '';
    default:
      return String(value.value);
  }
}

/**
 * An object's number and its arrows share a colour.
 * @param {number} id
 */
function hueOf(id) {
  return `hue${id % HUES}`;
}

/** @param {number} id */
function idTag(id) {
  return set(el(`span.id.${hueOf(id)}`, `#${id}`), { 'data-ref': id });
}

/** @param {Value} value */
function chip(value) {
  const id = objectId(value);
  const text = valueText(value);
  const tooltip = id === undefined ? `${value.class ?? value.type} ${text}` : `${value.class} #${id} ${value.text ?? ''}`;
  const element = el('span.value', clipped('span', text, tooltip), id !== undefined && idTag(id));
  return set(element, {
    'data-type': value.type, 'data-null': value.value === null, 'data-raw': value.uninitialized,
    'data-word': value.text !== undefined,
  });
}

/**
 * A name from the program, inside a sentence.
 * @param {string | number | undefined} text
 */
function code(text) {
  return clipped('code', String(text));
}

/**
 * A row that holds one value. If that is a reference, an arrow starts here.
 * @param {Child} label
 * @param {Value} value
 * @param {boolean} isChanged
 */
function slotRow(label, value, isChanged) {
  const row = el('div.slot', el('span.label', label), chip(value));
  return set(row, { 'data-to': objectId(value), 'data-changed': isChanged });
}

/**
 * @param {Value | undefined} before
 * @param {Value} now
 */
function differs(before, now) {
  return before?.value !== now.value;
}

/** @param {ThreadRecord | undefined} thread */
function threadTitle(thread) {
  return thread?.name ?? t(`thread ${thread?.id}`, `线程 ${thread?.id}`);
}

/** @param {number} count */
function byteCount(count) {
  return `${grouped(count)} B`;
}

/** @param {number} bytes */
function roundedBytes(bytes) {
  return bytes >= 1 << 20 ? `${(bytes / (1 << 20)).toFixed(1)} MiB` : `${grouped(Math.round(bytes / 1024))} KiB`;
}
