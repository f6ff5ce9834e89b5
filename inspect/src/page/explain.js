// One plain sentence on what an instruction is about to do with the values that it has.
//
// Results are read from the frame's next step, never computed here, so the page cannot disagree with the VM.

/**
 * @typedef {object} Situation
 * @property {Step} step
 * @property {Step | undefined} next absent if the instruction throws or the recording ends first
 * @property {Child[]} values the operands that it takes, bottom first
 * @property {Child} result what it leaves on top of the stack
 * @property {Child} local the local variable that it names
 * @property {Push | undefined} call the virtual one that it makes
 * @property {RegExpExecArray} match of its mnemonic
 *
 * @typedef {number | ((step: Step) => number)} Takes how many operands an instruction takes
 * @typedef {[mnemonics: RegExp, takes: Takes, sentence: (situation: Situation) => Child]} Rule
 */

/** @type {Record<string, string>} */
const OPERATORS = {
  add: '+', sub: '−', mul: '×', div: '/', rem: '%', shl: '<<', shr: '>>', ushr: '>>>', and: '&', or: '|', xor: '^',
  eq: '==', ne: '!=', lt: '<', ge: '>=', gt: '>', le: '<=',
};

/** @type {Record<string, string>} */
const TYPE_LETTERS = { i: 'int', l: 'long', f: 'float', d: 'double', b: 'byte', c: 'char', s: 'short' };

/** @type {Rule[]} */
const RULES = [
  [/^nop$/, 0, () => t('Do nothing.', '什么也不做。')],
  [/const_|ipush$/, 0, (s) => say('Push the constant {0} onto the operand stack.', '把常量 {0} 压入操作数栈。', s.result)],
  [/^ldc/, 0, (s) => say('Push {0}, from the constant pool.', '从常量池取出 {0}，压入操作数栈。', s.result)],
  [/^.load(_\d)?$/, 0, (s) => say('Push a copy of {0}, which holds {1}.', '把{0} 的值 {1} 复制到栈顶。', s.local, s.result)],
  [/^.store(_\d)?$/, 1, (s) => say('Pop {0} and store it in {1}.', '弹出 {0}，存入{1}。', s.values[0], s.local)],
  [/^iinc$/, 0, explainIncrement],
  [/^.aload$/, 2, (s) => say('Read element {1} of {0}, and push it: {2}.', '读取数组 {0} 中下标为 {1} 的元素 {2}，压入栈顶。',
    ...s.values, s.result)],
  [/^.astore$/, 3, (s) => say('Store {2} in element {1} of {0}.', '把 {2} 存入数组 {0} 中下标为 {1} 的位置。', ...s.values)],

  [/^pop(2?)$/, (step) => operandsIn(step, 0, step.op === 'pop' ? 1 : 2),
    (s) => say('Pop {0} and throw it away.', '弹出并丢弃 {0}。', listed(s.values))],
  [/^dup2?$/, copiedOperands, (s) => say('Push a second copy of {0}.', '复制栈顶的 {0}，再压入一份。', listed(s.values))],
  [/^dup2?_x/, (step) => copiedOperands(step) + operandsIn(step, copiedOperands(step), Number(step.op.at(-1))),
    explainCopyBelow],
  [/^swap$/, 2, (s) => say('Swap {0} and {1}.', '交换栈顶的 {0} 和 {1}。', ...s.values)],

  [/^[ilfd](add|sub|mul|div|rem|shl|shr|ushr|and|or|xor)$/, 2, (s) => say(
    'Pop two values, work out {0} {3} {1}, and push the result, {2}.', '弹出两个值，计算 {0} {3} {1}，再压入结果 {2}。',
    ...s.values, s.result, OPERATORS[s.match[1]])],
  [/^.neg$/, 1, (s) => say('Pop {0} and push its negative, {1}.', '弹出 {0}，压入它的相反数 {1}。', s.values[0], s.result)],
  [/^[ilfd]2(.)$/, 1, (s) => say('Pop {0}, convert it to {2}, and push {1}.', '弹出 {0}，转换为 {2}，再压入 {1}。',
    s.values[0], s.result, code(TYPE_LETTERS[s.match[1]]))],
  [/^[lfd]cmp[lg]?$/, 2, (s) => say('Compare {0} with {1}, and push {2} (−1 is less, 0 equal, 1 greater).',
    '比较 {0} 和 {1}，压入 {2}（−1 表示小于，0 表示等于，1 表示大于）。', ...s.values, s.result)],

  [/^if(eq|ne|lt|ge|gt|le)$/, 1, (s) => explainBranch(s, [s.values[0], ` ${OPERATORS[s.match[1]]} 0`])],
  [/^if_.cmp(..)$/, 2, (s) => explainBranch(s, [s.values[0], ` ${OPERATORS[s.match[1]]} `, s.values[1]])],
  [/^if(non)?null$/, 1, (s) => explainBranch(s, [s.values[0], s.match[1] ? ' != null' : ' == null'])],
  [/^goto/, 0, (s) => say('Jump to pc {0}.', '跳转到 pc {0}。', operandNumbers(s.step)[0])],
  [/^jsr/, 0, (s) => say('Push the return address and jump to the subroutine at pc {0}.',
    '压入返回地址，跳转到 pc {0} 处的子程序。', operandNumbers(s.step)[0])],
  [/^ret$/, 0, (s) => say('Leave the subroutine for the address in {0}.', '离开子程序，回到{0} 保存的地址。', s.local)],
  [/switch$/, 1, (s) => say('Pop {0}, look it up among the cases, and jump to pc {1}.',
    '弹出 {0}，在各个 case 中查找，跳转到 pc {1}。', s.values[0], s.next?.pc ?? '…')],
  [/^return$/, 0, () => t('Return with no value: this frame is popped.', '方法返回，没有返回值：当前栈帧出栈。')],
  [/^.return$/, 1, (s) => say('Pop this frame and hand {0} to the caller.', '当前栈帧出栈，把 {0} 交给调用者。', s.values[0])],

  [/^getstatic$/, 0, (s) => say('Push the static field {0}, which holds {1}.', '读取静态字段 {0} 的值 {1}，压入栈顶。',
    member(s), s.result)],
  [/^putstatic$/, 1, (s) => say('Pop {1} and store it in the static field {0}.', '弹出 {1}，存入静态字段 {0}。',
    member(s), s.values[0])],
  [/^getfield$/, 1, (s) => say('Pop {1} and push its field {0}, which holds {2}.', '弹出 {1}，压入其字段 {0} 的值 {2}。',
    fieldName(s), s.values[0], s.result)],
  [/^putfield$/, 2, (s) => say('Store {2} in the field {0} of {1}.', '把 {2} 存入 {1} 的字段 {0}。',
    fieldName(s), ...s.values)],

  [/^invokestatic$/, argumentCount, (s) => say('Call the static method {0}{1}.', '调用静态方法 {0}{1}。',
    member(s), passing(s.values))],
  [/^invokespecial$/, argumentCount, explainSpecialCall],
  [/^invoke(virtual|interface)$/, argumentCount, explainVirtualCall],
  [/^invokedynamic$/, argumentCount, (s) => say('Run the call site {0}{1}; a bootstrap method links it on first use.',
    '执行动态调用点 {0}{1}；它在首次使用时由引导方法链接。', member(s), passing(s.values))],

  [/^new$/, 0, (s) => say('Allocate one {0} with zeroed fields and push its reference; no constructor has run yet.',
    '在堆上分配一个 {0} 对象，字段全部清零，压入它的引用；此时构造方法尚未执行。', operandClass(s))],
  [/^a?newarray$/, 1, (s) => say('Pop the length {0}, allocate an array of {1}, and push its reference.',
    '弹出长度 {0}，分配一个 {1} 数组，压入它的引用。', s.values[0], operandClass(s))],
  [/^multianewarray$/, (step) => operandNumbers(step).at(-1) ?? 0, (s) => say(
    'Pop the lengths {0}, allocate an array of arrays, and push {1}.', '弹出各维的长度 {0}，分配多维数组，压入 {1}。',
    listed(s.values), s.result)],
  [/^arraylength$/, 1, (s) => say('Pop {0} and push its length, {1}.', '弹出 {0}，压入它的长度 {1}。', s.values[0], s.result)],
  [/^athrow$/, 1, (s) => say('Throw {0}: the search for a handler begins.', '抛出 {0}：开始查找异常处理器。', s.values[0])],
  [/^checkcast$/, 1, (s) => say('Check that {0} can be cast to {1}, and leave it on the stack.',
    '检查 {0} 能否转换为 {1}，并把它留在栈上。', s.values[0], operandClass(s))],
  [/^instanceof$/, 1, (s) => say('Pop {0} and push {2}: 1 means an instance of {1}, and 0 not.',
    '弹出 {0}，压入 {2}：1 表示它是 {1} 的实例，0 表示不是。', s.values[0], operandClass(s), s.result)],
  [/^monitorenter$/, 1, (s) => say('Take the monitor of {0}, waiting if another thread has it.',
    '获取 {0} 的监视器；若被其他线程持有则等待。', s.values[0])],
  [/^monitorexit$/, 1, (s) => say('Release the monitor of {0}.', '释放 {0} 的监视器。', s.values[0])],
];

/** @param {Step} step */
function ruleFor(step) {
  const rule = RULES.find(([mnemonics]) => mnemonics.test(step.op));
  if (!rule) throw new Error(`there is no instruction called ${step.op}`);
  return rule;
}

/**
 * How many operands `step` works on.
 * @param {Step} step
 */
function operandsTaken(step) {
  const [, takes] = ruleFor(step);
  return typeof takes === 'number' ? takes : takes(step);
}

/**
 * @param {Step} step
 * @param {Step | Search | undefined} outcome
 * @param {Push | undefined} call
 * @returns {Child}
 */
function explain(step, outcome, call) {
  const [mnemonics, , sentence] = ruleFor(step);
  const next = outcome?.event === 'step' ? outcome : undefined;
  const result = next?.stack.at(-1);
  const slot = operandNumbers(step)[0];
  const slotName = step.op.includes('store') ? next?.locals[slot]?.name : step.locals[slot]?.name;
  const words = sentence({
    step,
    next,
    call,
    values: topOperands(step, operandsTaken(step)).map(chip),
    result: result ? chip(result) : code('?'),
    local: slotName ? say('local {0}, {1}', '局部变量 {0} {1}', slot, code(slotName)) : say('local {0}', '局部变量 {0}', slot),
    match: /** @type {RegExpExecArray} */ (mnemonics.exec(step.op)),
  });
  if (outcome?.event !== 'search' || step.op === 'athrow') return words;
  const thrown = code(simpleName(outcome.exception.class ?? ''));
  return [words, el('span.warning', say(' This time it ends in {0}.', '这一次会抛出 {0}。', thrown))];
}

/**
 * How many operands fill `words` words of the stack, below its top `skipped` operands.
 * @param {Step} step
 * @param {number} skipped
 * @param {number} words 1 or 2
 */
function operandsIn(step, skipped, words) {
  return words === 2 && !isWide(step.stack[step.stack.length - 1 - skipped]) ? 2 : 1;
}

/** @param {Step} step */
function copiedOperands(step) {
  return operandsIn(step, 0, step.op.startsWith('dup2') ? 2 : 1);
}

/** @param {Situation} situation */
function explainCopyBelow({ step, values }) {
  const split = values.length - copiedOperands(step);
  return say('Copy {0} and slip the copy in under {1}.', '复制 {0}，把副本插到 {1} 的下面。',
    listed(values.slice(split)), listed(values.slice(0, split)));
}

/** @param {Situation} situation */
function explainIncrement({ step, next, local }) {
  const [slot, amount] = operandNumbers(step);
  return say('Add {0} to {1}, without the stack: {2} becomes {3}.', '不经过操作数栈，直接给{1} 加 {0}：{2} 变为 {3}。',
    amount, local, chip(step.locals[slot]), next?.locals[slot].type === 'int' ? chip(next.locals[slot]) : code('?'));
}

/**
 * @param {Situation} situation
 * @param {Child} test
 */
function explainBranch({ step, next }, test) {
  const [target] = operandNumbers(step);
  // A branch to the very next instruction gives no sign of which way it went.
  if (!next || target === step.pc + 3) return say('If {0}, jump to pc {1}.', '如果 {0}，就跳转到 pc {1}。', test, target);
  if (next.pc === target) return say('{0} is true, so jump to pc {1}.', '{0} 成立，因此跳转到 pc {1}。', test, target);
  return say('{0} is false, so go on without jumping to pc {1}.', '{0} 不成立，因此不跳转到 pc {1}，继续往下执行。', test, target);
}

/** @param {Situation} situation */
function explainSpecialCall(situation) {
  const [receiver, ...rest] = situation.values;
  const constructed = /^(.*)\.<init>$/s.exec(memberName(situation.step.operand ?? ''))?.[1];
  if (constructed) {
    return say('Run the constructor of {0} on {1}{2}.', '在 {1} 上执行 {0} 的构造方法{2}。',
      code(constructed), receiver, passing(rest));
  }
  return say('Call exactly {0} on {1}{2}, whatever overrides it.', '在 {1} 上直接调用 {0}{2}，不考虑方法重写。',
    member(situation), receiver, passing(rest));
}

/** @param {Situation} situation */
function explainVirtualCall(situation) {
  const { values: [receiver, ...rest], call } = situation;
  const parts = [member(situation), receiver, passing(rest)];
  if (!call?.dispatch) return say('Call {0} on {1}{2}.', '在 {1} 上调用 {0}{2}。', ...parts);
  const table = call.dispatch.interface === undefined ? t('vtable', '虚方法表') : t('itable', '接口方法表');
  return say('Call {0} on {1}{2}. Slot {3} of its class’s {4} leads to {5}.', '在 {1} 上调用 {0}{2}。其类的{4}槽位 {3} 指向 {5}。',
    ...parts, call.dispatch.slot, table, code(memberName(`${call.class}.${call.method}`)));
}

/** @param {Child[]} values */
function passing(values) {
  return values.length > 0 && say(', passing {0}', '，传入 {0}', listed(values));
}

/** @param {Situation} situation */
function member({ step }) {
  return code(memberName(step.operand ?? ''));
}

/** @param {Situation} situation */
function fieldName({ step }) {
  return code(memberName(step.operand ?? '').replace(/^.*\./s, ''));
}

/** @param {Situation} situation */
function operandClass({ step }) {
  return code(simpleName(step.operand ?? ''));
}
