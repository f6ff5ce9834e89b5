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
  fill(byId('threads'), shown.map((thread) => threadBox(scene, thread)), scene.isSimple && staticBoxes(scene),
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
    else if (place === 1) frames.push(foldedFrames(folded));
  }
  const title = el('h3', clipped('span', threadTitle(thread)), el('small', threadStatus(scene, thread)));
  return set(el('div.thread', title, carrierLine(scene, thread), heldLocks(scene, thread), frames),
    { 'aria-current': thread === scene.moment.thread && 'true', 'data-thread': thread.id });
}

/**
 * Where the frames of a virtual thread are.
 * @param {Scene} scene
 * @param {ThreadRecord} thread
 */
function carrierLine({ time }, thread) {
  const mount = thread.mounts.at(time);
  if (!mount || thread.ended <= time) return false;
  return el('h4.carrier', mount.action === 'mounted'
    ? say('on {0}', '挂载于 {0}', clipped('code', mount.carrier))
    : t('unmounted: its frames are in the heap', '已卸载：栈帧在堆中'));
}

/** @param {number} count */
function foldedFrames(count) {
  return set(el('button.fold', t(`⋯ ${grouped(count)} more frames`, `⋯ 另有 ${grouped(count)} 个栈帧`)), { 'data-unfold': true });
}

/**
 * @param {Scene} scene
 * @param {ThreadRecord} thread
 */
function heldLocks({ recording, time }, thread) {
  const held = [...recording.objects.locks].filter(({ owners }) => owners.at(time)?.by === thread.id);
  return held.length > 0 && el('h4.holds', say('holds {0}', '持有锁 {0}', listed(held.map(({ id }) => idTag(id)))));
}

/**
 * @param {Scene} scene
 * @param {ThreadRecord} thread
 */
function threadStatus({ recording, time }, thread) {
  if (thread.ended <= time) {
    return thread.uncaught ? say('ended by {0}', '因 {0} 而终止', idTag(Number(thread.uncaught.value))) : t('ended', '已结束');
  }
  const wait = waitOf(recording, thread, time);
  if (wait) return [`${monitorAction(wait.action)} `, idTag(Number(wait.lock.value))];
  const depth = thread.top.at(time)?.depth;
  return depth ? counted(depth, 'frame', '个栈帧') : t('not in watched code', '不在被观察的代码中');
}

/**
 * @param {Scene} scene
 * @param {Frame} frame
 * @param {boolean} isTop
 */
function frameBox(scene, frame, isTop) {
  const { recording, time, isSimple } = scene;
  const { push } = frame;
  const [step, place] = [recording.step(frame, time), recording.place(frame, time)];
  const where = place && (isSimple && place.line ? t(`line ${place.line}`, `第 ${place.line} 行`) : `pc ${place.pc}`);
  const note = push.kind === 'watched' || place
    ? el('span.pc', where ?? 'pc 0')
    : el('span.badge', push.kind === 'native' ? t('native', '本地方法') : t('unwatched', '未观察'));
  const title = el(place ? 'button.title' : 'div.title', wrapped('span', methodTitle(push), `${push.class}.${push.method}`), note);
  const isFocus = frame === scene.focus;
  const box = el('div.frame', title, step && [localRows(scene, frame, step, isTop), !isSimple && operandRows(scene, frame, step, isTop)],
    step && isFocus && !isSimple && frameLinks(scene, frame));
  return set(box, { 'data-kind': push.kind, 'data-depth': frame.depth, 'data-focus': isFocus });
}

/**
 * The rest of a frame (JVMS §2.6): where it returns to, and whose constant pool its instructions mean.
 * @param {Scene} scene
 * @param {Frame} frame
 */
function frameLinks({ recording, time }, { push, caller }) {
  const call = caller && recording.place(caller, time);
  const next = call && caller.method?.definition.code.find(({ pc }) => pc > call.pc);
  // An initialiser is run for an instruction that has yet to be carried out.
  const pc = push.method.startsWith('<clinit>') ? call?.pc : next?.pc;
  const target = call ? `${memberName(`${call.class}.${call.method}`)}, pc ${pc}` : t('unwatched code', '未观察的代码');
  const pool = set(el('button', clipped('span', simpleName(push.class), push.class)), { 'data-pool': push.class });
  return el('div.links', el('h4', t('returns to', '返回地址')), clipped('span.return', target), el('h4', t('constant pool', '常量池')), pool);
}

/**
 * @param {Scene} scene
 * @param {Frame} frame
 * @param {Step} step
 * @param {boolean} isTop
 */
function localRows({ recording, moment, isSimple }, frame, step, isTop) {
  const before = moment.frame === frame ? stepAtLineStart(recording, frame, moment.time) : step;
  const hasNames = step.locals.some(({ name }) => name !== undefined);
  const rows = step.locals.flatMap((value, slot) => {
    if (value.type === 'half' || (isSimple && (hasNames ? value.name === undefined : value.type === 'unset'))) return [];
    const index = !(isSimple && hasNames) && el('span.index', isWide(value) && !isSimple ? [slot, el('br'), slot + 1] : slot);
    const row = slotRow([index, clipped('span', value.name ?? '')], value, value.type !== 'unset' && differs(before?.locals[slot], value));
    set(row, { 'data-wide': isWide(value) && !isSimple, 'data-slot': slot });
    return [asking(row, 'local', step.class, step.method, slot, value.name ?? '')];
  });
  return rows.length > 0 && [isTop && !isSimple && el('h4', t('locals', '局部变量表')), el('div.locals', rows)];
}

/**
 * The step with which `frame` last began a line, before `time`.
 * @param {Recording} recording
 * @param {Frame} frame
 * @param {number} time
 * @returns {Step | undefined}
 */
function stepAtLineStart(recording, { moments }, time) {
  let index = moments.countAt(time - 1) - 1;
  while (index >= 0 && !moments.values[index].startsLine) index--;
  return index < 0 ? undefined : recording.event(moments.times[index]);
}

/**
 * @param {Scene} scene
 * @param {Frame} frame
 * @param {Step} step
 * @param {boolean} isTop
 */
function operandRows({ recording, moment }, frame, step, isTop) {
  const isRunning = moment.kind === 'step' && moment.frame === frame;
  const before = isRunning ? recording.step(frame, moment.time - 1) : step;
  const kept = before ? before.stack.length - operandsTaken(before) : 0;
  const taken = step.stack.length - operandsTaken(step);
  const isCalling = !isTop || (moment.kind === 'search' && moment.frame === frame && step.op.startsWith('invoke'));
  const operands = step.stack.map((value, index) => set(
    slotRow(value.type === 'reference' ? t('ref', '引用') : value.type, value,
      isRunning && (index >= kept || differs(before?.stack[index], value))),
    { 'data-wide': isWide(value), [isCalling ? 'data-passed' : 'data-taken']: index >= taken }));
  const words = step.stack.length + step.stack.filter(isWide).length;
  const room = isTop ? Math.min(EMPTY_OPERAND_ROWS, frame.method?.definition.max_stack ?? 0) : 0;
  const vacant = Array.from({ length: Math.max(0, room - words) }, () => el('div.vacant'));
  return operands.length + vacant.length > 0 && [el('h4', t('operand stack', '操作数栈')), el('div.operands', operands, vacant)];
}
