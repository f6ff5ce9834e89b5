// Sentences for what happens between instructions: the log's lines, and the headline where the replay stops.

/**
 * The headline: a short label and a sentence.
 * @param {Scene} scene
 * @param {HeapPlan} heap
 * @returns {[string, Child]}
 */
function headline(scene, heap) {
  const { recording, moment } = scene;
  /** @type {Step | Push | Search | Collect | Link | Monitor | Mount | Write | End} */
  const event = recording.event(moment.time);
  switch (event.event) {
    case 'step':
      if (scene.isSimple && event.line !== undefined) return [t(`line ${event.line}`, `第 ${event.line} 行`), narrateLine(recording, moment, event)];
      return [event.op, explain(event, recording.outcome(moment), recording.dispatches.get(moment))];
    case 'push':
      return event.kind === 'native'
        ? [t('native', '本地方法'), say('{0} is native: it runs as machine code, and has no bytecode to step through.',
          '{0} 是本地方法：它以机器码运行，没有可单步执行的字节码。', code(methodTitle(event)))]
        : [t('call', '调用'), say('{0} gets a frame and runs. It is not watched, so it shows as one call.',
          '{0} 获得栈帧并开始运行。它未被观察，因此只显示为一次调用。', code(methodTitle(event)))];
    case 'search':
      return [t('exception', '异常'), narrateSearch(event)];
    case 'collect':
      return narratePhase(event, moment.phase, heap);
    case 'link':
      return event.step === 'prepared'
        ? [t('preparation', '准备'), say('{0} is loaded and prepared: its fields get their offsets, and its static fields start as zero or null.',
          '{0} 已加载并完成准备：字段获得偏移量，静态字段的初值为零或 null。', code(simpleName(event.class)))]
        : [t('verification', '验证'), say('{0} is verified: on every path, each instruction finds operands of the types that it needs.',
          '{0} 通过验证：在任何路径上，每条指令都能得到所需类型的操作数。', code(simpleName(event.class)))];
    case 'monitor':
      return narrateBlocking(recording, moment, event);
    case 'mount':
      return narrateMount(recording, event);
    case 'write':
      return [t('lost update', '更新丢失'), say('{0} has stored {2} in {3}. But {1} wrote there after {4} had read it, and that update is lost.',
        '{0} 把 {2} 存入了 {3}。但在 {4} 读取之后 {1} 曾写入那里，那次更新丢失了。',
        threadName(recording, event.thread), threadName(recording, event.overwrites), chip(event.value), writeTarget(event),
        threadName(recording, event.thread))];
    case 'end':
      return [t('end', '结束'), narrateEnd(recording)];
  }
}

/**
 * @param {Recording} recording
 * @param {Mount} mount
 * @returns {[string, Child]}
 */
function narrateMount(recording, { thread, action, carrier }) {
  const parts = [threadName(recording, thread), code(carrier)];
  return action === 'mounted'
    ? [t('mount', '挂载'), say('The virtual thread {0} is mounted on {1}, and runs on that thread’s stack.',
      '虚拟线程 {0} 被挂载到 {1} 上，在该线程的栈上运行。', ...parts)]
    : [t('unmount', '卸载'), say('{0} is unmounted: its frames are copied to the heap, and {1} is free to carry another.',
      '{0} 被卸载：它的栈帧被复制到堆中，{1} 可以去承载别的虚拟线程了。', ...parts)];
}

/**
 * @param {Recording} recording
 * @param {number | undefined} id
 */
function threadName(recording, id) {
  return code(threadTitle(recording.threads.get(id ?? 0)));
}

/**
 * @param {Recording} recording
 * @param {Moment} moment
 * @param {Step} step
 */
function narrateLine(recording, moment, step) {
  const parts = [code(methodTitle(step)), step.line];
  const thread = recording.threads.size > 1 && say(' The thread is {0}.', '当前线程是 {0}。', threadName(recording, step.thread));
  if (moment.frame?.moments.values[0] === moment) return [say('{0} is called, and begins at line {1}.', '{0} 被调用，从第 {1} 行开始。', ...parts), thread];
  return moment.startsLine
    ? [say('{0} is about to run line {1}.', '{0} 即将执行第 {1} 行。', ...parts), thread]
    : [say('{0} is in the middle of line {1}.', '{0} 正在执行第 {1} 行。', ...parts), thread];
}

/**
 * @param {Recording} recording
 * @param {Moment} moment
 * @param {Monitor} monitor
 * @returns {[string, Child]}
 */
function narrateBlocking(recording, { thread, time }, monitor) {
  const owner = ownerOf(recording, monitor.object, time)?.owner;
  const parts = [threadName(recording, monitor.thread), chip(monitor.object), owner === undefined ? t('another thread', '另一个线程') : code(owner)];
  if (thread && circleThrough(recording, thread, time)) {
    return [t('deadlock', '死锁'), say('{0} wants {1}, which {2} holds. That closes a circle, in which no thread can ever go on.',
      '{0} 想要 {2} 持有的 {1}。这样就形成了一个环，其中的线程都无法再继续。', ...parts)];
  }
  return [t('blocked', '阻塞'), say('{0} wants {1}, and must wait until {2} lets go of it.', '{0} 想要 {1}，必须等到 {2} 释放它。', ...parts)];
}

/**
 * @param {Collect} collection
 * @param {Phase | undefined} phase
 * @param {HeapPlan} heap
 * @returns {[string, Child]}
 */
function narratePhase(collection, phase, { cards }) {
  const drawn = new Set(cards.map(({ object }) => object.id));
  /** @param {number[]} ids */
  const named = (ids = []) => (ids.length <= 4 && ids.every((id) => drawn.has(id)) ? listed(ids.map(idTag)) : counted(ids.length, 'object', '个对象'));
  const { kind, freed, moved, promoted } = collection;
  if (phase === 'roots') {
    return [t('roots', '根'), say('{0}. It starts from the roots: the slots of every frame, and the static fields.',
      '{0}。回收从根出发：每个栈帧的槽位，以及静态字段。', collectionCause(collection))];
  }
  if (phase === 'mark') {
    return [t('mark', '标记'), kind === 'full'
      ? t('It follows every arrow from there, and marks each object that it reaches.', '从根沿着每个箭头前进，标记到达的每个对象。')
      : t('It follows the arrows, and marks the young objects that it reaches. Old ones are taken to be alive.', '沿着箭头标记到达的新生对象；老年对象一律视为存活。')];
  }
  if (phase === 'sweep') {
    return [t('sweep', '清除'), freed.length === 0
      ? t('What has no mark is swept: none of the recorded objects, this time.', '没有标记的对象被清除：这一次不包括任何已记录的对象。')
      : say('What has no mark is swept, and its room is free again: {0}.', '没有标记的对象被清除，空间得以重用：{0}。', named(freed))];
  }
  return [moved ? t('move', '移动') : t('promote', '晋升'), [
    moved && say('Moved out of sparse blocks, with every reference mended: {0}. ', '从稀疏的块中移出，并修正所有引用：{0}。', named(moved)),
    promoted && say('Old from now on, so that young collections pass them by: {0}.', '从此成为老年对象，新生代回收不再检查：{0}。', named(promoted)),
  ]];
}

/** @param {Collect} collection */
function collectionCause({ kind, requested }) {
  const name = kind === 'full' ? t('full collection', '整堆回收') : t('young collection', '新生代回收');
  return say('{0} a {1}', '{0}一次{1}', requested ? t('The program asks for', '程序请求') : t('Lack of room starts', '空间不足，触发'), name);
}

/** @param {Recording} recording */
function narrateEnd({ end, steps }) {
  if (end?.reason === 'returned') return t('The watched call has returned, and the program runs on.', '被观察的调用已返回，程序继续运行。');
  if (end?.reason === 'uncaught') return t('Nothing has caught the exception, and its thread ends.', '异常没有被捕获，它的线程随之结束。');
  if (end?.reason !== 'exit') return t('The recording ends here.', '记录到此为止。');
  if (steps === 0) {
    return say('No watched code ran, so there is nothing to step through. {0} chooses which classes are watched.',
      '没有运行任何被观察的代码，因此没有可回放的步骤。可用 {0} 选择要观察的类。', code('--watch'));
  }
  const total = counted(steps, 'step', '步');
  return say('The program has ended with status {1}, after {0}.', '程序已结束，退出状态为 {1}，共 {0}。', total, end.status);
}

/**
 * What to say throughout a recording that has only a part of its run.
 * @param {Recording} recording
 */
function shortfall({ begin, end, steps }) {
  if (begin?.skipped) return say('These are the last steps, after {0} that were not kept.', '这是最后的若干步，之前的 {0}未保留。', counted(begin.skipped, 'step', '步'));
  return end?.reason === 'limit' && say('Recording reached its limit after {0}, and the program ran on. See {1}.',
    '记录在 {0}后达到上限并停止，程序继续运行。参见 {1}。', counted(steps, 'step', '步'), code('--record-limit'));
}

/** @param {Search} search */
function narrateSearch(search) {
  const parts = [code(methodTitle(search)), chip(search.exception), search.pc, search.handler];
  return search.handler === undefined
    ? say('{0} has no handler for {1} at pc {2}, so its frame is popped.',
      '{0} 的异常表在 pc {2} 处没有能处理 {1} 的表项，因此它的栈帧出栈。', ...parts)
    : say('{0} has a handler for {1} at pc {2}: clear the operand stack and jump to pc {3}.',
      '{0} 的异常表在 pc {2} 处能处理 {1}：清空操作数栈，跳转到 pc {3}。', ...parts);
}

/** @param {string} state */
function classState(state) {
  /** @type {Record<string, string>} */
  const words = {
    loaded: t('loaded', '已加载'),
    prepared: t('prepared', '已准备'),
    verified: t('verified', '已验证'),
    linked: t('linked', '已链接'),
    initializing: t('initialising', '正在初始化'),
    initialized: t('initialised', '已初始化'),
    failed: t('failed', '初始化失败'),
  };
  return words[state] ?? state;
}

/** @param {string} action of a `monitor` event */
function monitorAction(action) {
  /** @type {Record<string, string>} */
  const words = {
    blocked: t('is blocked on', '阻塞于'),
    entered: t('locks', '锁定'),
    released: t('unlocks', '解锁'),
    waiting: t('waits on', '等待于'),
    woke: t('wakes on', '被唤醒于'),
  };
  return words[action] ?? action;
}

/**
 * What a constant was resolved to.
 * @param {Resolve} resolve
 */
function directReference({ direct, value }, draw = clipped) {
  if (value) return chip(value);
  const [pattern, english, chinese] = DIRECT_WORDS.find(([wording]) => wording.test(direct)) ?? [/^/, '', ''];
  const brief = direct.replace(/\S*\.\S*/g, (name) => (direct.startsWith('the code') ? memberName(name) : simpleName(name)));
  return draw('code', brief.replace(pattern, t(english, chinese)), direct);
}

/** @type {[wording: RegExp, english: string, chinese: string][]} the trace's words for a target, and the page's */
const DIRECT_WORDS = [
  [/^the loaded class (.*)/s, 'class $1', '已加载的类 $1'],
  [/^offset (\d+) in the class (.*)/s, 'offset $1 in $2', '$2 中偏移量 $1'],
  [/^offset/, 'offset', '偏移量'],
  [/^vtable slot/, 'vtable slot', '虚方法表槽位'],
  [/^slot (\d+) of the itable for (.*)/s, 'itable slot $1 of $2', '$2 的接口方法表槽位 $1'],
  [/^the code of (.*)/s, 'code of $1', '$1 的代码'],
  [/^a linked call site/, 'linked call site', '已链接的调用点'],
];

/**
 * A line of the log.
 * @param {Recording} recording
 * @param {TraceEvent} event
 * @returns {Child}
 */
function narrate(recording, event) {
  switch (event.event) {
    case 'push':
      return say('Push a frame for {0}', '{0} 的栈帧入栈', code(methodTitle(event)));
    case 'pop': {
      const method = code(methodTitle(event));
      if (event.exception) return say('{0} is ended by {1}', '{0} 因 {1} 而终止', method, chip(event.exception));
      if (event.value) return say('{0} returns {1}', '{0} 返回 {1}', method, chip(event.value));
      return say('{0} returns', '{0} 返回', method);
    }
    case 'class':
      return say('Class {0}: {1}', '类 {0}：{1}', code(event.class), classState(event.state));
    case 'link':
      return say('Class {0}: {1}', '类 {0}：{1}', code(event.class), classState(event.step));
    case 'compile':
      return event.loop === undefined
        ? say('{0} is compiled', '{0} 被编译', code(methodTitle(event)))
        : say('The loop at pc {1} of {0} is compiled', '{0} 中 pc {1} 处的循环被编译', code(methodTitle(event)), event.loop);
    case 'deoptimize':
      return say('{0} is deoptimised', '{0} 被去优化', code(methodTitle(event)));
    case 'resolve':
      return say('Resolve {0} to {1}', '把 {0} 解析为 {1}', clipped('code', briefly(event.symbolic), event.symbolic),
        directReference(event));
    case 'intern':
      return event.found
        ? say('{0} is found among the interned strings', '在字符串常量池中找到 {0}', chip(event.value))
        : say('{0} joins the interned strings', '{0} 加入字符串常量池', chip(event.value));
    case 'allocate':
      return say('Allocate {0}: {1} from {2}', '从{2}分配 {0}，占 {1}', chip(event.value), byteCount(event.size), allocatedFrom(event));
    case 'write':
      return [writeTarget(event), ' = ', chip(event.value),
        event.overwrites !== undefined && el('span.warning', t(' (an update is lost)', '（丢失了一次更新）'))];
    case 'collect':
      return collectionCause(event);
    case 'search':
      return narrateSearch(event);
    case 'monitor':
      return [threadName(recording, event.thread), ` ${monitorAction(event.action)} `, chip(event.object)];
    case 'mount':
      return event.action === 'mounted'
        ? say('{0} is mounted on {1}', '{0} 挂载到 {1}', threadName(recording, event.thread), code(event.carrier))
        : say('{0} is unmounted from {1}', '{0} 从 {1} 卸载', threadName(recording, event.thread), code(event.carrier));
    case 'thread':
      return event.action === 'started'
        ? say('Thread {0} starts', '线程 {0} 启动', threadName(recording, event.thread))
        : say('Thread {0} ends', '线程 {0} 结束', threadName(recording, event.thread));
    default:
      return event.event;
  }
}

/** @param {Allocate} allocation */
function allocatedFrom({ tlab }) {
  if (!tlab) return t('the shared heap', '共享堆');
  return tlab.refilled ? t('a fresh TLAB', '新的 TLAB ') : t('the TLAB', ' TLAB ');
}

/** @param {Write} write */
function writeTarget(write) {
  if (!write.object) return code(`${simpleName(write.class ?? '')}.${write.field}`);
  const field = write.declarer === undefined ? `.${write.field}` : `.${simpleName(write.declarer)}.${write.field}`;
  return [chip(write.object), code(write.field === undefined ? `[${write.index}]` : field)];
}
