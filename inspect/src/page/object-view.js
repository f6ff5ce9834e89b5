// An opened card: what keeps the object alive, and its bytes.

/** runtime/src/heap/object.rs lays objects out. */
const OFFSETS = { lock: 4, length: 8, elements: 16 };
/** @type {Record<string, number>} */
const ELEMENT_BYTES = { B: 1, Z: 1, C: 2, S: 2, I: 4, F: 4, J: 8, D: 8 };
const REFERENCE_BYTES = 4;
const PATH_LINKS_SHOWN = 8;

/** @typedef {{offset: number, size: number, label: string, kind: string, value?: Child}} Stretch of an object's bytes */

/** @param {Scene} scene */
function showInspector(scene) {
  const { recording, time, inspected: id } = scene;
  if (id === undefined) return;
  const [object, contents] = [recording.objects.get(id), recording.contents(id, time)];
  fill(byId('inspected'), idTag(id), contents && clipped('b', typeTitle(contents), contents.class));
  const reach = reachOf(scene, object);
  if (reach === 'swept') return fill(byId('object'), el('p.empty', t('It has been swept.', '它已被清除。')));
  if (!contents) return fill(byId('object'), el('p.empty', t('The recording has not looked inside it yet.', '记录尚未查看它的内容。')));
  const { memory, array } = contents;
  const hasMoved = object.moved <= time && object.moved > object.versions.changedAt(time);
  const garbage = el('p', t('Nothing does. The next collection that looks at it will sweep it.', '没有。下一次检查到它的回收会将它清除。'));
  fill(byId('object'),
    el('h3', t('What keeps it alive', '是什么让它存活')), reach === 'garbage' ? garbage : el('ol.path', pathTo(scene, id)),
    el('h3', el('span', t('Its bytes', '它的字节')), el('small', byteCount(memory.size), !hasMoved && ` @ ${memory.address}`)),
    bytesTable(memory, contents.shape === 'array' ? arrayStretches(contents.class, memory, contents.slots) : fieldStretches(recording, contents)),
    array && [el('h3', el('span', t('Its array of bytes', '它的 byte 数组')), el('small', byteCount(array.size))),
      bytesTable(array, arrayStretches('[B', array, []))]);
}

/**
 * From a root to the object.
 * @param {Scene} scene
 * @param {number} target
 */
function pathTo(scene, target) {
  const { recording, time } = scene;
  /** @type {Child[]} */
  const links = [];
  const seen = new Set();
  /** @type {number | undefined} */
  let id = target;
  while (id !== undefined && !seen.has(id)) {
    seen.add(id);
    const root = scene.roots().get(id);
    /** @type {Keeper | undefined} */
    const keeper = root ? undefined : recording.objects.get(id).keepers.at(time);
    const isShown = links.length < PATH_LINKS_SHOWN || keeper?.by === undefined;
    links.push(isShown && pathLink(scene, id, keeper));
    if (root) links.push(rootName(root));
    else if (keeper?.by === undefined) links.push(keeperName(keeper));
    id = keeper?.by;
  }
  const skipped = links.filter((link) => link === false).length;
  if (skipped > 0) links.splice(links.indexOf(false), skipped, t(`⋯ ${grouped(skipped)} more`, `⋯ 另有 ${grouped(skipped)} 个`));
  return links.reverse().map((link) => el('li', link));
}

/**
 * An object, with the field or the unnumbered objects that lead to it.
 * @param {Scene} scene
 * @param {number} id
 * @param {Keeper | undefined} keeper
 */
function pathLink({ recording, time }, id, keeper) {
  const [contents, holder] = [id, keeper?.by].map((each) => (each === undefined ? undefined : recording.contents(each, time)));
  const field = [...holder?.slots ?? [], ...holder?.fields ?? []].find((slot) => objectId(slot) === id)?.name;
  const through = keeper?.through.toReversed().map(simpleName).join(' → ');
  return [field !== undefined ? [code(`.${field}`), ' '] : through && el('span.through', visible(through), ' → '),
    contents ? chip({ type: 'reference', value: id, class: contents.class, text: contents.shape === 'opaque' ? contents.text : undefined }) : idTag(id)];
}

/** @param {Root} root */
function rootName({ frame, class: className, name }) {
  if (!frame) return say('the static field {0}', '静态字段 {0}', code(`${simpleName(className ?? '')}.${name}`));
  const method = code(methodTitle(frame.push));
  return name === undefined ? say('a slot of {0}', '{0} 的一个槽位', method) : say('{0} in {1}', '{1} 中的 {0}', code(name), method);
}

/** @param {Keeper | undefined} keeper */
function keeperName(keeper) {
  if (keeper?.root === 'class') return say('the class {0}', '类 {0}', code(simpleName(keeper.name ?? '')));
  if (keeper?.root === 'thread') return say('the thread {0}', '线程 {0}', code(keeper.name));
  if (keeper?.root === 'vm') return t('the VM', '虚拟机');
  return keeper ? '⋯' : t('(the path has not been searched for yet)', '（尚未查找其路径）');
}

/**
 * The little-endian word at `offset`.
 * @param {Bytes} memory
 * @param {number} offset
 */
function wordAt({ bytes }, offset) {
  return parseInt(bytes.slice(2 * offset, 2 * offset + 8).match(/../g)?.reverse().join('') ?? '0', 16);
}

/**
 * @param {string} className
 * @param {Bytes} memory
 * @returns {Stretch[]}
 */
function headerStretches(className, memory) {
  const lock = wordAt(memory, OFFSETS.lock) === 0 ? t('free', '空闲') : t('a lock or a hash', '锁或哈希');
  return [
    { offset: 0, size: 4, label: t('class id', '类编号'), kind: 'header', value: clipped('span', simpleName(className)) },
    { offset: OFFSETS.lock, size: 4, label: t('lock word', '锁字'), kind: 'header', value: clipped('span', lock) },
  ];
}

/**
 * @param {Recording} recording
 * @param {Contents} contents
 * @returns {Stretch[]}
 */
function fieldStretches(recording, { class: className, memory, slots, fields = [] }) {
  const declared = recording.layouts.get(className)?.fields ?? [];
  return [...headerStretches(className, memory), ...declared.map(({ name, class: owner, offset, size }) => {
    const isHidden = declared.some((other) => other.name === name && other.class !== owner);
    const label = isHidden ? `${owner.replace(/^.*[.$]/s, '')}.${name}` : name;
    const value = [...slots, ...fields].find((slot) => slot.name === label);
    return { offset, size, label, kind: 'field', value: value && chip(value) };
  })];
}

/**
 * @param {string} className
 * @param {Bytes} memory
 * @param {Value[]} elements the first ones, where they are known
 * @returns {Stretch[]}
 */
function arrayStretches(className, memory, elements) {
  const [length, size] = [wordAt(memory, OFFSETS.length), ELEMENT_BYTES[className.slice(1)] ?? REFERENCE_BYTES];
  const stretches = headerStretches(className, memory);
  stretches.push({ offset: OFFSETS.length, size: 4, label: 'length', kind: 'header', value: length });
  // Bytes go eight to a row.
  const perRow = size === 1 ? 8 : 1;
  for (let index = 0; index < length && OFFSETS.elements + index * size < memory.bytes.length / 2; index += perRow) {
    const count = Math.min(perRow, length - index);
    const label = count > 1 ? `[${index}–${index + count - 1}]` : `[${index}]`;
    const value = perRow === 1 && elements[index] && chip(elements[index]);
    stretches.push({ offset: OFFSETS.elements + index * size, size: count * size, label, kind: 'field', value });
  }
  return stretches;
}

/**
 * What no stretch covers is padding.
 * @param {Bytes} memory
 * @param {Stretch[]} stretches
 */
function bytesTable({ size, bytes }, stretches) {
  const known = bytes.length / 2;
  /** @type {Stretch[]} */
  const rows = [];
  let end = 0;
  for (const stretch of [...stretches.filter(({ offset }) => offset < known).sort((a, b) => a.offset - b.offset), undefined]) {
    const next = stretch?.offset ?? (known < size ? end : size);
    if (next > end) rows.push({ offset: end, size: next - end, label: t('padding', '填充'), kind: 'padding' });
    if (stretch) rows.push(stretch);
    if (stretch) end = stretch.offset + stretch.size;
  }
  const drawn = rows.map(({ offset, size: width, label, kind, value }) => {
    const digits = bytes.slice(2 * offset, 2 * (offset + width)).match(/../g)?.join(' ');
    return set(el('div.stretch', el('span.index', offset), clipped('b', label), el('span.meaning', value), el('span.hex', digits)), { 'data-kind': kind });
  });
  return el('div.bytes', drawn, known < size && el('p.empty', t(`⋯ ${byteCount(size - end)} more`, `⋯ 另有 ${byteCount(size - end)}`)));
}
