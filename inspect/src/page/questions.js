// Asking the recording when something ran or changed.
//
// A question is a list of words, so that an element and a link can carry it:
//
//   line CLASS NUMBER    instruction CLASS METHOD PC    local CLASS METHOD SLOT NAME    static CLASS INDEX
//   field ID LIST INDEX    object ID    value TEXT    output TEXT

/**
 * @typedef {(string | number)[]} Question
 * @typedef {{title: () => Child, moments: number[]}} Answer the indices of the moments are in order
 */

/**
 * Makes a click on `element` ask a question.
 * @template {Element} E
 * @param {E} element
 * @param {Question} question
 */
function asking(element, ...question) {
  return set(element, { 'data-ask': JSON.stringify(question) });
}

/**
 * @param {Recording} recording
 * @param {Question} question
 * @returns {Answer | undefined}
 */
function answer(recording, [kind, first, second, third, fourth]) {
  const place = { class: String(first), method: String(second) };
  switch (kind) {
    case 'line':
      return answered(() => say('Line {0} runs', '第 {0} 行执行', second), runsOfLine(recording, place.class, Number(second)));
    case 'instruction':
      return answered(() => say('pc {0} of {1} runs', '{1} 的 pc {0} 执行', third, code(methodTitle(place))),
        recording.method(place)?.steps.filter(({ pc }) => pc === third) ?? []);
    case 'local':
      return answered(() => say('{0} is set', '{0} 被赋值', fourth ? code(fourth) : say('Local {0}', '局部变量 {0}', third)),
        storesOfLocal(recording, place, Number(third), String(fourth)));
    case 'static':
      return changesOfStatic(recording, place.class, Number(second));
    case 'field':
      return changesOfField(recording, Number(first), String(second), Number(third));
    case 'object':
      return answered(() => say('{0} changes', '{0} 发生变化', idTag(Number(first))), historyOf(recording, Number(first)));
    case 'value':
      return answered(() => say('{0} turns up', '出现 {0}', code(first)), recording.sightings.of(String(first)));
    case 'output':
      return answered(() => say('{0} is in the output', '输出中出现 {0}', code(first)), printingsOf(recording, String(first)));
    default:
      return undefined;
  }
}

/**
 * @param {() => Child} title
 * @param {Moment[]} moments
 * @returns {Answer}
 */
function answered(title, moments) {
  const indices = Int32Array.from(moments, (moment) => moment.index).sort();
  return { title, moments: [...indices].filter((index, place) => index !== indices[place - 1]) };
}

/**
 * The moments that show what happened at `times`, without what came before the recording began or after it ended.
 * @param {Recording} recording
 * @param {number[]} times
 */
function momentsShowing(recording, times) {
  const first = recording.begin ? recording.moments[0].time : 0;
  return times.filter((time) => time >= first && time < recording.lines.length).map((time) => recording.momentAt(time));
}

/**
 * A file's classes share its lines.
 * @param {Recording} recording
 * @param {string} className
 * @param {number} line
 */
function runsOfLine(recording, className, line) {
  const source = recording.classes.get(className)?.definition.source;
  const classes = [...recording.classes.values()].filter(({ definition }) => definition.source === source);
  const methods = classes.flatMap((record) => [...record.methods.values()]);
  return methods.filter(({ definition }) => definition.code.some((instruction) => instruction.line === line))
    .flatMap(({ steps }) => steps.filter((step) => step.startsLine && lineOf(step) === line));
}

/**
 * The steps that follow a store, or that begin a frame with the variable as a parameter.
 * @param {Recording} recording
 * @param {{class: string, method: string}} place
 * @param {number} slot
 * @param {string} name since variables share slots
 */
function storesOfLocal(recording, place, slot, name) {
  const method = recording.method(place);
  const stores = new Set(method?.definition.code.filter((each) => localWritten(each) === slot).map(({ pc }) => pc));
  /** @type {Map<number, boolean>} by the pc that follows */
  const isInScope = new Map();
  return (method?.steps ?? []).filter((step) => {
    const { previous } = step;
    const isEntry = step.frame?.moments.values[0] === step;
    if (!isEntry && !(previous?.kind === 'step' && previous.frame === step.frame && stores.has(previous.pc))) return false;
    return entry(isInScope, step.pc, () => {
      /** @type {Value | undefined} */
      const local = recording.event(step.time).locals[slot];
      return local !== undefined && local.type !== 'unset' && (local.name ?? '') === name;
    });
  });
}

/** @param {Instruction | undefined} instruction */
function localWritten(instruction) {
  return instruction && /^(.store(_\d)?|iinc)$/.test(instruction.op) ? operandNumbers(instruction)[0] : undefined;
}

/**
 * @param {Recording} recording
 * @param {string} className
 * @param {number} index
 */
function changesOfStatic(recording, className, index) {
  const { times, values } = recording.classes.get(className)?.statics ?? new Series();
  const changes = times.filter((_, count) => count > 0 && values[count - 1][index]?.value !== values[count][index]?.value);
  const name = `${simpleName(className)}.${values[0]?.[index]?.name}`;
  return answered(() => say('{0} changes', '{0} 发生变化', code(name)), momentsShowing(recording, changes));
}

/**
 * @param {Recording} recording
 * @param {number} id
 * @param {string} list the key under which its versions have the field
 * @param {number} index
 */
function changesOfField(recording, id, list, index) {
  const { times } = recording.objects.get(id).versions;
  const texts = times.map((time) => valueInLine(recording.lines[time], list, index));
  const changes = times.filter((_, count) => count > 0 && texts[count] !== texts[count - 1]);
  const name = JSON.parse(texts.findLast((text) => text !== '') ?? '{}').name;
  const isEntry = recording.contents(id, Infinity)?.shape === 'map';
  const label = name === undefined ? `[${isEntry ? index >> 1 : index}]` : `.${name}`;
  return answered(() => say('{0} changes', '{0} 发生变化', [idTag(id), code(label)]), momentsShowing(recording, changes));
}

/**
 * @param {Recording} recording
 * @param {number} id
 */
function historyOf(recording, id) {
  const { versions, writes, lost, owners, freed } = recording.objects.get(id);
  return momentsShowing(recording, [...versions.times, ...writes.times, ...lost.times, ...owners.times, freed]);
}

/**
 * @param {Recording} recording
 * @param {string} wanted which may be spread over several writes
 */
function printingsOf(recording, wanted) {
  const needle = wanted.toLowerCase();
  let tail = '';
  return momentsShowing(recording, recording.output.times.filter((_, index) => {
    const text = tail + recording.output.values[index].text.toLowerCase();
    tail = text.slice(Math.max(0, text.length - needle.length + 1));
    return text.includes(needle);
  }));
}
