// The events of a recording, as docs/trace.md describes them, and how to read the names in them.

/**
 * @typedef {{type: string, value?: number | string | null, name?: string, class?: string, text?: string,
 *   uninitialized?: boolean}} Value
 * @typedef {{pc: number, op: string, operand?: string, line?: number, constant?: number}} Instruction
 * @typedef {{start: number, end: number, handler: number, class?: string}} Handler
 * @typedef {{method: string, static: boolean, native: boolean, max_stack: number, code: Instruction[],
 *   handlers: Handler[]}} MethodDefinition
 * @typedef {{index: number, kind: string, text: string, lazy: boolean, resolved: boolean}} Constant
 * @typedef {{cell: number, used: number, capacity: number, refilled: boolean}} Tlab
 * @typedef {{area: string, name?: string, addresses: string, kib: number}} Region
 * @typedef {{thread: number, class: string, method: string}} InMethod
 * @typedef {{class: string, method: string, pc: number, line?: number}} CodePlace
 * @typedef {{receiver: string, slot: number, interface?: string}} Dispatch
 * @typedef {{name: string, class: string, type: string, offset: number, size: number}} Field
 * @typedef {{address: string, size: number, bytes: string}} Bytes
 * @typedef {{id: number, through: string[], by?: number, root?: string, name?: string}} Keeper
 * @typedef {{text: string, pc?: number, line?: number, inlined?: string}} CodeLine
 * @typedef {{outcome: string, subject: string, depth: number, line?: number, reason?: string}} Decision
 * @typedef {{class: string, method: string, loop?: number, millis: number}} OfCompiled
 *
 * @typedef {InMethod & Instruction & {event: 'step', stack: Value[], locals: Value[]}} Step
 * @typedef {InMethod & {event: 'push', kind: string, pc?: number, line?: number, dispatch?: Dispatch}} Push
 * @typedef {InMethod & {event: 'pop', value?: Value, exception?: Value}} Pop
 * @typedef {InMethod & {event: 'search', pc: number, exception: Value, handler?: number}} Search
 * @typedef {{event: 'class', class: string, state: string}} ClassChange
 * @typedef {{event: 'link', class: string, step: string}} Link
 * @typedef {{event: 'resolve', class: string, index: number, symbolic: string, direct: string, value?: Value}} Resolve
 * @typedef {{event: 'intern', value: Value, found: boolean}} Intern
 * @typedef {{event: 'allocate', thread: number, value: Value, size: number, tlab?: Tlab}} Allocate
 * @typedef {{event: 'write', thread: number, value: Value, object?: Value, class?: string, field?: string,
 *   index?: number, declarer?: string, overwrites?: number}} Write
 * @typedef {{event: 'collect', kind: string, requested: boolean, freed: number[], aged?: number[], promoted?: number[],
 *   moved?: number[]}} Collect
 * @typedef {{event: 'monitor', thread: number, action: string, object: Value}} Monitor
 * @typedef {{event: 'thread', thread: number, action: string, name: string, exception?: Value, virtual?: boolean}} ThreadChange
 * @typedef {{event: 'mount', thread: number, action: string, carrier: string}} Mount
 * @typedef {{event: 'compile' | 'deoptimize', class: string, method: string, size?: number, loop?: number}} Compile
 * @typedef {{event: 'output' | 'input', stream?: string, text: string}} Output
 * @typedef {{event: 'begin', call?: number, skipped?: number}} Begin
 * @typedef {{event: 'definition', class: string, state: string, loader: string, super?: string, file?: string,
 *   source?: string, unreadable?: string, constants: Constant[], methods: MethodDefinition[]}} Definition
 * @typedef {{event: 'statics', class: string, fields: Value[]}} Statics
 * @typedef {{event: 'layout', class: string, id: number, fields: Field[]}} Layout
 * @typedef {{event: 'vtable', class: string, methods: string[]}} Vtable
 * @typedef {{event: 'object', id: number, class: string, shape: string, slots: Value[], old: boolean, memory: Bytes,
 *   fields?: Value[], array?: Bytes, text?: string, length?: number}} Contents
 * @typedef {{event: 'slots', entered: number[], left: number[]}} Slots
 * @typedef {{event: 'reach', lost: number[], found: number[], keepers: Keeper[]}} Reach
 * @typedef {{event: 'lock', object: Value, owner?: string, by?: number}} LockChange
 * @typedef {{event: 'heap', millis: number, used: number, collected: boolean}} HeapUse
 * @typedef {OfCompiled & {event: 'code', size: number, tuned: boolean, calls: number, counts: [number, number][],
 *   decisions: Decision[], graph: CodeLine[], machine: CodeLine[]}} Code
 * @typedef {OfCompiled & {event: 'guard', reason: string, at: CodePlace,
 *   frames: {at: CodePlace, locals: Value[], stack: Value[]}[]}} Guard
 * @typedef {{event: 'end', reason: string, steps: number, status?: number, memory?: Region[]}} End
 *
 * @typedef {Step | Push | Pop | Search | ClassChange | Link | Resolve | Intern | Allocate | Write | Collect | Monitor |
 *   ThreadChange | Mount | Compile | Output | Begin | Definition | Statics | Layout | Vtable | Contents | Slots | Reach |
 *   LockChange | HeapUse | Code | Guard | End} TraceEvent
 */

// A quote inside a JSON string is escaped, so a search for a quoted word and a colon finds only keys.

/**
 * The number that follows `key` in an unparsed line.
 * @param {string} line
 * @param {number} at where the key is, or -1
 * @param {string} key
 */
function numberAfter(line, at, key) {
  return at < 0 ? undefined : parseInt(line.slice(at + key.length, at + key.length + 16));
}

/**
 * The text of value number `index` of the list called `key`, in an unparsed line.
 * @param {string} line
 * @param {string} key
 * @param {number} index
 */
function valueInLine(line, key, index) {
  const opening = `"${key}":[`;
  let start = line.indexOf(opening);
  if (start < 0) return '';
  start += opening.length;
  for (let count = 0; ; count++) {
    if (line[start] !== '{') return '';
    const end = endOfValue(line, start);
    if (count === index) return line.slice(start, end);
    if (line[end] !== ',') return '';
    start = end + 1;
  }
}

const VALUE = /\{(?:"(?:[^"\\]|\\.)*"|[^"}])*\}/y;

/**
 * @param {string} line
 * @param {number} start of a value
 */
function endOfValue(line, start) {
  VALUE.lastIndex = start;
  return VALUE.test(line) ? VALUE.lastIndex : line.length;
}

/** @type {Record<string, string>} */
const PRIMITIVES = {
  B: 'byte', C: 'char', D: 'double', F: 'float', I: 'int', J: 'long', S: 'short', V: 'void', Z: 'boolean',
};

/**
 * The number of the object that `value` refers to, if it refers to one.
 * @param {Value | undefined} value
 */
function objectId(value) {
  return value?.type === 'reference' && typeof value.value === 'number' ? value.value : undefined;
}

/** @param {Value} value */
function isWide(value) {
  return value.type === 'long' || value.type === 'double';
}

/**
 * `String` for `java.lang.String`, and `int[]` for `[I`.
 * @param {string} className
 * @returns {string}
 */
function simpleName(className) {
  if (className.startsWith('[')) return `${descriptorName(className.slice(1))}[]`;
  return className.replace(/\/0x\w+$/, '').replace(/^.*[./]/s, '');
}

/** @param {string} descriptor of a field */
function descriptorName(descriptor) {
  return descriptor.length === 1 ? PRIMITIVES[descriptor] ?? descriptor : simpleName(descriptor.replace(/^L|;$/g, ''));
}

/**
 * The types of the parameters in the descriptor that ends `text`.
 * @param {string} text
 */
function parameterTypes(text) {
  const parameters = text.slice(text.lastIndexOf('(') + 1, text.lastIndexOf(')'));
  return (parameters.match(/\[*(?:L[^;]*;|[A-Z])/g) ?? []).map(descriptorName);
}

/**
 * `Number.add(int)` for the method `add(I)I` of `Number`.
 * @param {{class: string, method: string}} place
 */
function methodTitle(place) {
  // The JDK's adapter for an `invokedynamic` has a name that tells the reader nothing.
  if (place.class.startsWith('java.lang.invoke.') && place.method.startsWith('linkTo')) return 'invokedynamic';
  const methodName = place.method.slice(0, place.method.lastIndexOf('('));
  return `${simpleName(place.class)}.${methodName}(${parameterTypes(place.method).join(', ')})`;
}

/**
 * `System.out` for a constant that names that field, and `Number.add` for one that names that method.
 * @param {string} constant
 */
function memberName(constant) {
  return constant.replace(/[:(].*$/s, '').split('.').slice(-2).join('.');
}

/**
 * A constant or an operand without its packages, and with parameters as Java writes them.
 * @param {string} text
 */
function briefly(text) {
  if (/^"|^-?(\d|Infinity|NaN)/.test(text)) return text;
  if (text.includes('(')) return `${memberName(text)}(${parameterTypes(text).join(', ')})`;
  return text.includes(':') ? memberName(text) : simpleName(text);
}

/**
 * The numbers that an instruction carries, in its mnemonic (`iload_1`) or after it (`iinc 1 -1`).
 * @param {Instruction} instruction
 */
function operandNumbers(instruction) {
  const implied = /_(\d)$/.exec(instruction.op)?.[1];
  return ((implied ?? instruction.operand ?? '').match(/-?\d+/g) ?? []).map(Number);
}

/**
 * How many operands an instruction hands to the method that it calls.
 * @param {Instruction} instruction
 */
function argumentCount(instruction) {
  if (!instruction.op.startsWith('invoke')) return 0;
  const hasReceiver = instruction.op !== 'invokestatic' && instruction.op !== 'invokedynamic';
  return parameterTypes(instruction.operand ?? '').length + Number(hasReceiver);
}

/**
 * The top `count` operands of a step, bottom first.
 * @param {Step} step
 * @param {number} count
 */
function topOperands(step, count) {
  return step.stack.slice(Math.max(0, step.stack.length - count));
}
