// The compiler: each method's way from the interpreter to machine code and back, and that code beside what it was made from.

/** @type {Record<string, string>} why a guard failed: the VM's words, and the Chinese */
const GUARD_REASONS = {
  'an exception was thrown': '抛出了异常',
  'a path was taken for the first time': '第一次走到某条路径',
  'a new class was met': '遇到了新的类',
  'null was met for the first time': '第一次遇到 null',
  'a subclass has been loaded': '加载了子类',
  'something had yet to be linked': '有内容尚未链接',
  'a check that was moved before the loop failed': '移到循环之前的检查失败了',
  'the loop began with null, or with an object of another class': '循环开始时的值是 null 或其他类的对象',
  'the arguments were unusual': '参数不同寻常',
  'a mapped file had been truncated': '映射的文件被截断了',
  'the heap was full': '堆已满',
};

/** @type {Record<string, [english: string, chinese: string]>} */
const OUTCOMES = {
  inlined: ['inlined', '已内联'], intrinsic: ['intrinsic', '内建实现'], called: ['called', '保留调用'],
  heap: ['heap', '堆上分配'], stack: ['stack', '栈上分配'], scalars: ['scalars', '标量替换'],
};

/** @type {{chosen: Code | Guard, isChinese: boolean} | undefined} */
let compilerDrawn;

/**
 * @param {Recording} recording
 * @param {number} index among its compilations
 * @param {number | undefined} line the one that the user has picked
 */
function showCompiler(recording, index, line) {
  const { compilations } = recording;
  const chosen = compilations[index];
  const history = compilations.filter((each) => each.class === chosen.class && each.method === chosen.method);
  const isNew = compilerDrawn?.chosen !== chosen || compilerDrawn.isChinese !== isChinese;
  if (isNew) {
    compilerDrawn = { chosen, isChinese };
    // A guard belongs to the code that was made last before it.
    const compiled = /** @type {Code | undefined} */ (history.slice(0, history.indexOf(chosen) + 1)
      .findLast((each) => each.event === 'code' && each.loop === chosen.loop));
    showCompiledMethods(compilations, chosen);
    showWarming(compilations, history, chosen);
    showCompiledCode(recording, chosen, compiled);
    fill(byId('outcome-title'), chosen.event === 'guard' ? t('Frames rebuilt', '重建的栈帧') : t('Calls and allocations', '调用与分配'));
    fill(byId('outcome'), chosen.event === 'guard' ? rebuiltFrames(chosen) : decisionRows(chosen));
  }
  set(byId('headline'), { 'data-kind': chosen.event });
  fill(byId('op'), chosen.event === 'guard' ? t('deoptimised', '去优化') : t('compiled', '已编译'));
  fill(byId('sentence'), narrateCompiler(chosen));
  markLine(line ?? (chosen.event === 'guard' ? chosen.frames.map(({ at }) => at).findLast((at) => at.method === chosen.method)?.line : undefined));
}

/** @param {Code | Guard} event */
function narrateCompiler(event) {
  const method = code(methodTitle(event));
  if (event.event === 'guard') {
    return say('A guard at line {1} of {0} fails, as {2}. The interpreter takes over, in {3} rebuilt from the machine code’s registers.',
      '{0} 第 {1} 行的守卫失败：{2}。解释器接手，并根据机器码的寄存器重建 {3}。', code(methodTitle(event.at)), event.at.line ?? '?',
      t(event.reason, GUARD_REASONS[event.reason] ?? event.reason), counted(event.frames.length, 'frame', '个栈帧'));
  }
  const hint = t('Click a line to follow it across.', '点击某一行，可在各栏中对照查看。');
  if (event.loop !== undefined) {
    return say('The loop at pc {1} of {0} is hot, and becomes {2} of machine code while it runs. {3}',
      '{0} 中 pc {1} 处的循环很热，在运行中被编译为 {2} 的机器码。{3}', method, event.loop, byteCount(event.size), hint);
  }
  return event.tuned
    ? say('{0} is among the hottest methods, and is compiled again with more care: {1}. {2}',
      '{0} 是最热的方法之一，因此被更精细地重新编译：{1}。{2}', method, byteCount(event.size), hint)
    : say('After {1} in the interpreter, {0} becomes {2} of machine code. {3}',
      '在解释器中被调用 {1}后，{0} 被编译为 {2} 的机器码。{3}', method, counted(event.calls, 'call', '次'), byteCount(event.size), hint);
}

/**
 * @param {(Code | Guard)[]} compilations
 * @param {Code | Guard} chosen
 */
function showCompiledMethods(compilations, chosen) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  compilations.forEach((each, index) => entry(firsts, `${each.class}.${each.method}`, () => index));
  const menu = /** @type {HTMLSelectElement} */ (byId('compiled'));
  fill(menu, [...firsts.values()].map((index) => set(el('option', visible(methodTitle(compilations[index]))), { value: index })));
  menu.value = String(firsts.get(`${chosen.class}.${chosen.method}`));
}

/**
 * @param {(Code | Guard)[]} compilations
 * @param {(Code | Guard)[]} history of one method
 * @param {Code | Guard} chosen
 */
function showWarming(compilations, history, chosen) {
  fill(byId('warming'), history.map((event, place) => {
    const isInterpretedFirst = event.event === 'code' && (place === 0 || history[place - 1].event === 'guard');
    const rounds = event.event === 'code' ? Math.max(0, ...event.counts.map(([, count]) => count)) : 0;
    const work = event.event === 'code' && event.loop === undefined ? counted(event.calls, 'call', '次调用') : counted(rounds, 'round', '轮循环');
    const label = event.event === 'guard' ? t('guard fails', '守卫失败')
      : event.tuned ? t('tuned', '再次优化') : event.loop === undefined ? t('compiled', '已编译') : t('loop compiled', '循环已编译');
    const button = el('button.stage', el('b', label), el('small', `${grouped(event.millis)} ms`));
    return [isInterpretedFirst && el('span.stage', el('b', t('interpreted', '解释执行')), el('small', work)),
      set(button, { 'data-compilation': compilations.indexOf(event), 'data-kind': event.event, 'aria-pressed': String(event === chosen) })];
  }));
}

/**
 * @param {Recording} recording
 * @param {Code | Guard} chosen
 * @param {Code | undefined} compiled
 */
function showCompiledCode(recording, chosen, compiled) {
  const definition = recording.classes.get(chosen.class)?.definition;
  const instructions = recording.method(chosen)?.definition.code ?? [];
  const lines = instructions.flatMap(({ line }) => line ?? []).sort((a, b) => a - b);
  // The line before the first one most often has the method's name.
  const source = definition?.source === undefined
    ? el('p.empty', noSource(definition))
    : sourceRows(definition).slice(Math.max(0, lines[0] - 2), lines[lines.length - 1] + 1);
  const counts = new Map(compiled?.counts);
  const bytecode = instructions.map((instruction) => {
    const [row, count] = [instructionRow(instruction), counts.get(instruction.pc)];
    const title = t('How often the interpreter had run it', '解释器已执行它的次数');
    if (count !== undefined) row.append(set(el('small.count', `×${grouped(count)}`), { title }));
    return row;
  });
  /** @param {CodeLine[]} listing */
  const rows = (listing = []) => listing.map(({ text, line, inlined }, index) => {
    const origin = inlined !== undefined && inlined !== listing[index - 1]?.inlined && clipped('small.origin', memberName(inlined), inlined);
    return set(el('div.row', clipped('span', text), origin), { 'data-line': line, 'data-inlined': inlined !== undefined });
  });
  const panes = { 'compiled-source': source, 'compiled-bytecode': bytecode, graph: rows(compiled?.graph), machine: rows(compiled?.machine) };
  for (const [id, content] of Object.entries(panes)) {
    byId(id).replaceChildren(set(el('div.listing', content), { 'data-long': Array.isArray(content) && content.length > ROWS_LAID_OUT }));
    byId(id).scrollTop = 0;
  }
}

/** @param {Code} compiled */
function decisionRows({ decisions }) {
  if (decisions.length === 0) return el('p.empty', t('It calls nothing and allocates nothing.', '它没有调用，也没有分配。'));
  return decisions.map(({ outcome, subject, depth, line, reason }) => {
    const isAllocation = ['heap', 'stack', 'scalars'].includes(outcome);
    const row = el('div.row.decision', el('span.number', line), el('span.badge', t(...OUTCOMES[outcome])),
      clipped('b', `${'  '.repeat(depth)}${isAllocation ? 'new ' : ''}${subject}`),
      reason !== undefined && set(el('span.reason', visible(reason)), { lang: 'en' }));
    return set(row, { 'data-line': line, 'data-outcome': outcome });
  });
}

/** @param {Guard} guard */
function rebuiltFrames({ frames }) {
  return el('div.rebuilt', frames.map(({ at, locals, stack }) => {
    const named = locals.map((value, slot) => value.type !== 'half' && slotRow([el('span.index', slot), clipped('span', value.name ?? '')],
      value.type === 'unset' ? { type: 'reference', class: t('not needed', '不再需要'), value: '', uninitialized: true } : value, false));
    return el('div.frame', el('div.title', wrapped('span', methodTitle(at)), el('span.pc', `pc ${at.pc}`)), el('div.locals', named),
      stack.length > 0 && [el('h4', t('operand stack', '操作数栈')), el('div.operands', stack.map((value) => slotRow(value.type, value, false)))]);
  }));
}

/** @param {number | undefined} line */
function markLine(line) {
  for (const pane of byId('compiler').querySelectorAll('.pane')) {
    for (const row of pane.querySelectorAll('[aria-current]')) row.removeAttribute('aria-current');
    const rows = [...pane.querySelectorAll(`[data-line="${line}"]`)].map((row) => set(row, { 'aria-current': 'true' }));
    reveal(/** @type {HTMLElement} */ (pane), rows[0]);
  }
}
