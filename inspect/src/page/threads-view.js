// Each thread's stack of frames, with their locals and operand stacks.

const THREADS_SHOWN = 8;
const TOP_FRAMES = 6;
const BOTTOM_FRAMES = 2;
const FRAMES_PER_UNFOLDING = 25;
const EMPTY_OPERAND_ROWS = 6;

/** @param {Scene} scene */
function showThreads(scene) {
  const { recording, moment, time } = scene;
  const born = [...recording.threads.values()].filter((thread) => thread.born <= time);
  /** @param {ThreadRecord} thread */
  const rank = (thread) => (thread === moment.thread ? 0 : thread.top.at(time) ? 1 : 2);
  const shown = born.sort((a, b) => rank(a) - rank(b)).slice(0, THREADS_SHOWN).sort((a, b) => a.id - b.id);
  const rest = born.length - shown.length;
  fill(byId('threads'), shown.map((thread) => threadBox(scene, thread)),
    rest > 0 && el('p.empty', say('and {0} more', '以及另外 {0}', t(grouped(rest), counted(rest, 'thread', '个线程')))));
}

/**
 * @param {Scene} scene
 * @param {ThreadRecord} thread
 */
function threadBox(scene, thread) {
  const top = thread.top.at(scene.time);
  const folded = (top?.depth ?? 0) - TOP_FRAMES - BOTTOM_FRAMES - scene.unfolded * FRAMES_PER_UNFOLDING;
  /** @type {Child[]} */
  const frames = [];
  for (let frame = top; frame; frame = frame.caller) {
    const place = frame.depth - BOTTOM_FRAMES;
    if (folded < 2 || place < 1 || place > folded) frames.push(frameBox(scene, frame, frame === top));
    else if (place === 1) frames.push(el('button.fold', t(`⋯ ${grouped(folded)} more frames`, `⋯ 另有 ${grouped(folded)} 个栈帧`)));
  }
  const title = el('h3', clipped('span', threadTitle(thread)), el('small', threadStatus(scene, thread)));
  return set(el('div.thread', title, frames),
    { 'aria-current': thread === scene.moment.thread && 'true', 'data-thread': thread.id });
}

/**
 * @param {Scene} scene
 * @param {ThreadRecord} thread
 */
function threadStatus({ time }, thread) {
  if (thread.ended <= time) return t('ended', '已结束');
  const monitor = thread.monitors.at(time);
  if (monitor?.action === 'blocked' || monitor?.action === 'waiting') {
    return [`${monitorAction(monitor.action)} `, idTag(Number(monitor.object.value))];
  }
  const depth = thread.top.at(time)?.depth;
  return depth ? counted(depth, 'frame', '个栈帧') : t('not in watched code', '不在被观察的代码中');
}

/**
 * @param {Scene} scene
 * @param {Frame} frame
 * @param {boolean} isTop
 */
function frameBox(scene, frame, isTop) {
  const { recording, time } = scene;
  /** @type {Push} */
  const push = recording.event(frame.time);
  const step = recording.step(frame, time);
  const note = frame.kind === 'watched'
    ? el('span.pc', `pc ${step?.pc ?? 0}`)
    : el('span.badge', frame.kind === 'native' ? t('native', '本地方法') : t('unwatched', '未观察'));
  const title = el(step ? 'button.title' : 'div.title', wrapped('span', methodTitle(push), `${push.class}.${push.method}`), note);
  const box = el('div.frame', title, step && frameSlots(scene, frame, step, isTop));
  return set(box, { 'data-kind': frame.kind, 'data-depth': frame.depth, 'data-focus': frame === scene.focus });
}

/**
 * @param {Scene} scene
 * @param {Frame} frame
 * @param {Step} step
 * @param {boolean} isTop
 */
function frameSlots({ recording, moment }, frame, step, isTop) {
  const isRunning = moment.kind === 'step' && moment.frame === frame;
  const before = isRunning ? recording.step(frame, moment.time - 1) : step;
  const locals = step.locals.map((value, slot) => value.type !== 'half' && set(
    slotRow([el('span.index', isWide(value) ? [slot, el('br'), slot + 1] : slot), clipped('span', value.name ?? '')],
      value, value.type !== 'unset' && differs(before?.locals[slot], value)),
    { 'data-wide': isWide(value), 'data-slot': slot }));

  const kept = before ? before.stack.length - operandsTaken(before) : 0;
  const taken = step.stack.length - operandsTaken(step);
  const isCalling = !isTop || (moment.kind === 'search' && moment.frame === frame && step.op.startsWith('invoke'));
  const operands = step.stack.map((value, index) => set(
    slotRow(value.type === 'reference' ? t('ref', '引用') : value.type, value,
      isRunning && (index >= kept || differs(before?.stack[index], value))),
    { 'data-wide': isWide(value), [isCalling ? 'data-passed' : 'data-taken']: index >= taken }));
  const words = step.stack.length + step.stack.filter(isWide).length;
  const room = isTop ? Math.min(EMPTY_OPERAND_ROWS, recording.method(step)?.max_stack ?? 0) : 0;
  const vacant = Array.from({ length: Math.max(0, room - words) }, () => el('div.vacant'));

  return [
    locals.length > 0 && [isTop && el('h4', t('locals', '局部变量表')), el('div.locals', locals)],
    operands.length + vacant.length > 0 &&
      [el('h4', t('operand stack', '操作数栈')), el('div.operands', operands, vacant)],
  ];
}
