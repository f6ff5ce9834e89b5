// Sentences for what happens between instructions: the log's lines, and the headline where the replay stops.

/**
 * The headline at `moment`: a short label and a sentence.
 * @param {Recording} recording
 * @param {Moment} moment
 * @returns {[string, Child]}
 */
function headline(recording, moment) {
  if (moment.kind === 'end') return [t('end', '结束'), narrateEnd(recording)];
  /** @type {Step | Push | Search | Collect} */
  const event = recording.event(moment.time);
  switch (event.event) {
    case 'step':
      return [event.op, explain(event, recording.outcome(moment))];
    case 'push':
      return event.kind === 'native'
        ? [t('native', '本地方法'), say('{0} is native: it runs as machine code, and has no bytecode to step through.',
          '{0} 是本地方法：它以机器码运行，没有可单步执行的字节码。', code(methodTitle(event)))]
        : [t('call', '调用'), say('{0} gets a frame and runs. It is not watched, so it shows as one call.',
          '{0} 获得栈帧并开始运行。它未被观察，因此只显示为一次调用。', code(methodTitle(event)))];
    case 'search':
      return [t('exception', '异常'), narrateSearch(event)];
    case 'collect':
      return [t('collection', '垃圾回收'), narrateCollection(event)];
  }
}

/** @param {Recording} recording */
function narrateEnd({ end, steps }) {
  if (end?.reason !== 'exit') return t('The recording ends here.', '记录到此为止。');
  if (steps === 0) {
    return say('No watched code ran, so there is nothing to step through. {0} chooses which classes are watched.',
      '没有运行任何被观察的代码，因此没有可回放的步骤。可用 {0} 选择要观察的类。', code('--watch'));
  }
  const total = counted(steps, 'step', '步');
  return say('The program has ended with status {1}, after {0}.', '程序已结束，退出状态为 {1}，共 {0}。', total, end.status);
}

/**
 * What to say throughout a recording that stops before its program does.
 * @param {Recording} recording
 */
function shortfall({ end, steps }) {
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

/** @param {Collect} collection */
function narrateCollection({ kind, requested, freed }) {
  const name = kind === 'full' ? t('full collection', '整堆回收') : t('young collection', '新生代回收');
  const cause = requested ? t('The program asks for', '程序请求') : t('Lack of room starts', '空间不足，触发');
  const swept = freed.length === 0
    ? t('none of the recorded objects is swept', '已记录的对象都没有被清除')
    : say(freed.length === 1 ? '{0} is swept' : '{0} are swept', '{0} 被清除',
      freed.length > 4 ? counted(freed.length, 'object', '个对象') : listed(freed.map(idTag)));
  return say('{0} a {1}: what the roots reach is marked, and {2}.', '{0}一次{1}：标记从根可达的对象，{2}。', cause, name, swept);
}

/** @param {string} state */
function classState(state) {
  /** @type {Record<string, string>} */
  const words = {
    loaded: t('loaded', '已加载'),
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
      return [writeTarget(event), ' = ', chip(event.value)];
    case 'collect':
      return narrateCollection(event);
    case 'search':
      return narrateSearch(event);
    case 'monitor':
      return [code(threadTitle(recording.threads.get(event.thread))), ` ${monitorAction(event.action)} `, chip(event.object)];
    case 'thread':
      return event.action === 'started'
        ? say('Thread {0} starts', '线程 {0} 启动', code(event.name))
        : say('Thread {0} ends', '线程 {0} 结束', code(event.name));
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
  return [chip(write.object), code(write.field === undefined ? `[${write.index}]` : `.${write.field}`)];
}
