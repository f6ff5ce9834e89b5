// The method area: classes with their statics and constant pools, and the interned strings.

const CLASSES_SHOWN = 60;
const CLASSES_OPEN = 3;
const INTERNED_SHOWN = 60;
/** A longer pool is drawn only around the current constant, until the user asks for all of it. */
const CONSTANTS_DRAWN = 180;

/** @type {Map<string, boolean>} the classes that the user has opened or closed */
const openedByHand = new Map();

/** @param {Scene} scene */
function showClasses(scene) {
  const { recording, time, since, focus, place } = scene;
  const known = [...recording.classes.values()].filter((record) => record.born <= time);
  const current = known.find((record) => record.definition.class === place?.class);
  const shown = known.filter((record, index) => record === current || index >= known.length - CLASSES_SHOWN);
  const constant = place && focus?.method?.instructions.get(place.pc)?.constant;
  fill(byId('classes'), shown.length < known.length && el('div.gap', '⋯'), shown.map((record) => {
    const isOpen = openedByHand.get(record.definition.class) ?? (record === current || known.length <= CLASSES_OPEN);
    const state = record.state.at(time);
    const title = el('button.title', clipped('b', simpleName(record.definition.class), record.definition.class),
      state && set(el('span.badge', classState(state)), { 'data-changed': state !== record.state.at(since) }));
    const box = el('div.class', set(title, { 'aria-expanded': String(isOpen) }), isOpen && provenance(record.definition),
      staticRows(scene, record), isOpen && constantPool(scene, record, record === current ? constant : undefined));
    return set(box, { 'data-class': record.definition.class, 'data-state': state, 'data-focus': record === current });
  }));
}

/** @param {Definition} definition */
function provenance({ loader, super: superclass }) {
  const hasParent = superclass !== undefined && superclass !== 'java.lang.Object';
  return el('h4.loader', say('loader: {0}', '类加载器：{0}', clipped('span', loader)),
    hasParent && [' · extends ', clipped('span', simpleName(superclass), superclass)]);
}

/**
 * @param {Scene} scene
 * @param {ClassRecord} record
 */
function staticRows({ time, since }, { definition, statics }) {
  const [fields, before] = [statics.at(time) ?? [], statics.at(since) ?? []];
  return fields.length > 0 && [
    el('h4', t('static fields', '静态字段')),
    fields.map((field, index) =>
      asking(slotRow(clipped('span', field.name ?? ''), field, differs(before[index], field)), 'static', definition.class, index)),
  ];
}

/**
 * The simple view has no method area, so static fields go with the other variables.
 * @param {Scene} scene
 */
function staticBoxes(scene) {
  const owners = [...scene.recording.classes.values()].filter(({ statics }) => statics.at(scene.time)?.length);
  return owners.slice(-CLASSES_SHOWN).map((record) => el('div.statics',
    el('div.title', clipped('b', simpleName(record.definition.class), record.definition.class)), staticRows(scene, record)));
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
function constantPool({ time, since, unfolded }, record, current) {
  const pool = entry(pools, record, () => constantsInUse(record));
  // The window moves in large strides, so that most steps leave the rows in place.
  const stride = CONSTANTS_DRAWN / 3;
  const start = Math.max(0, Math.floor(pool.findIndex(({ index }) => index === current) / stride) - 1) * stride;
  const drawn = unfolded > 0 || pool.length <= CONSTANTS_DRAWN ? pool : pool.slice(start, start + CONSTANTS_DRAWN);
  const rows = drawn.map(({ index, kind, text, lazy, resolved }) => {
    const resolution = record.resolved.get(index);
    const direct = resolution && resolution.time <= time ? resolution : undefined;
    const note = lazy && el('small', resolved ? t('resolved', '已解析') : t('symbolic', '符号引用'));
    const row = el('div.constant', el('span.index', `#${index}`), wrapped('span', briefly(text), `${kind} ${text}`),
      direct ? el('span.direct', directReference(direct.event, wrapped)) : note);
    return set(row, { 'data-index': index, 'data-symbolic': lazy && !direct && !resolved, 'aria-current': index === current && 'true',
      'data-changed': direct && direct.time > since });
  });
  const more = drawn.length < pool.length && set(el('button.fold', t('⋯ all constants', '⋯ 全部常量')), { 'data-unfold': true });
  return pool.length > 0 && [el('h4.pool', t('constant pool', '运行时常量池')), rows, more];
}

/** @param {Scene} scene */
function showInterned({ recording, time, since }) {
  const strings = recording.objects.interned.upTo(time, INTERNED_SHOWN).flatMap((value) => {
    const { interned, freed } = recording.objects.get(Number(value.value));
    return freed < time ? [] : [set(chip(value), { 'data-changed': interned > since })];
  });
  fill(byId('interned'), recording.objects.interned.countAt(time) > INTERNED_SHOWN && '⋯',
    strings.length > 0 ? strings : el('span.empty', t('none yet', '暂无')));
}
