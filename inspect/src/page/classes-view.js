// The method area: classes with their statics and constant pools, and the interned strings.

const CLASSES_SHOWN = 60;
const CLASSES_OPEN = 3;
const INTERNED_SHOWN = 60;

/** @type {Map<string, boolean>} the classes that the user has opened or closed */
const openedByHand = new Map();

/** @param {Scene} scene */
function showClasses(scene) {
  const { recording, time, since, step } = scene;
  const known = [...recording.classes.values()].filter((record) => record.born <= time);
  const current = known.find((record) => record.definition.class === step?.class);
  const shown = known.filter((record, index) => record === current || index >= known.length - CLASSES_SHOWN);
  const constant = step && recording.method(step)?.code.find(({ pc }) => pc === step.pc)?.constant;
  fill(byId('classes'), shown.length < known.length && el('div.gap', '⋯'), shown.map((record) => {
    const isOpen = openedByHand.get(record.definition.class) ?? (record === current || known.length <= CLASSES_OPEN);
    const state = record.state.at(time);
    const title = el('button.title', clipped('b', simpleName(record.definition.class), record.definition.class),
      state && set(el('span.badge', classState(state)), { 'data-changed': state !== record.state.at(since) }));
    const box = el('div.class', set(title, { 'aria-expanded': String(isOpen) }), staticRows(scene, record),
      isOpen && constantPool(scene, record, record === current ? constant : undefined));
    return set(box, { 'data-class': record.definition.class, 'data-state': state, 'data-focus': record === current });
  }));
}

/**
 * @param {Scene} scene
 * @param {ClassRecord} record
 */
function staticRows({ recording, time, since }, record) {
  const [fields, before] = [recording.statics(record, time), recording.statics(record, since)];
  return fields.length > 0 && [
    el('h4', t('static fields', '静态字段')),
    fields.map((field, index) => slotRow(clipped('span', field.name ?? ''), field, differs(before[index], field))),
  ];
}

/** @type {Map<ClassRecord, Constant[]>} */
const pools = new Map();

/**
 * The constants that the class's instructions name, or that get resolved in this recording. The rest are the names and
 * descriptors that these are made of.
 * @param {ClassRecord} record
 */
function constantsInUse({ definition, resolved }) {
  const named = new Set(definition.methods.flatMap((method) => method.code.map((instruction) => instruction.constant)));
  return definition.constants.filter(({ index }) => named.has(index) || resolved.has(index));
}

/**
 * @param {Scene} scene
 * @param {ClassRecord} record
 * @param {number | undefined} current the index of the constant that the next instruction uses
 */
function constantPool({ time, since }, record, current) {
  const pool = entry(pools, record, () => constantsInUse(record));
  const rows = windowed(pool, pool.findIndex(({ index }) => index === current), ({ index, kind, text, lazy }) => {
    const resolution = record.resolved.get(index);
    const direct = resolution && resolution.time <= time ? resolution : undefined;
    const row = el('div.constant', el('span.index', `#${index}`), wrapped('span', briefly(text), `${kind} ${text}`),
      direct ? el('span.direct', directReference(direct.event, wrapped)) : lazy && el('small', t('symbolic', '符号引用')));
    return set(row, { 'data-index': index, 'data-symbolic': lazy && !direct, 'aria-current': index === current && 'true',
      'data-changed': direct && direct.time > since });
  });
  return pool.length > 0 && [el('h4', t('constant pool', '运行时常量池')), rows];
}

/** @param {Scene} scene */
function showInterned({ recording, time, since }) {
  const strings = recording.interned.upTo(time, INTERNED_SHOWN).flatMap((value) => {
    const { interned, freed } = /** @type {ObjectRecord} */ (recording.objects.get(Number(value.value)));
    return freed < time ? [] : [set(chip(value), { 'data-changed': interned > since })];
  });
  fill(byId('interned'), recording.interned.countAt(time) > INTERNED_SHOWN && '⋯',
    strings.length > 0 ? strings : el('span.empty', t('none yet', '暂无')));
}
