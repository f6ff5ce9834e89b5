// The locks that are held or wanted, and a deadlock drawn as its circle.

const LOCKS_SHOWN = 8;

/** @param {Scene} scene */
function showLocks({ recording, time }) {
  /** @type {Map<number, {lock: Value, blocked: string[], waiting: string[]}>} */
  const locks = new Map();
  /** @param {Value} lock */
  const rowOf = (lock) => entry(locks, Number(lock.value), () => ({ lock, blocked: [], waiting: [] }));
  for (const thread of recording.threads.values()) {
    const wait = waitOf(recording, thread, time);
    if (wait) rowOf(wait.lock)[wait.action === 'blocked' ? 'blocked' : 'waiting'].push(threadTitle(thread));
  }
  for (const { owners } of recording.objects.locks) {
    const change = owners.at(time);
    if (change?.owner !== undefined) rowOf(change.object);
  }
  const circle = deadlockAt(recording, time);
  // The circle says all about its own locks.
  for (const { wants } of circle ?? []) if (locks.get(Number(wants.value))?.blocked.length === 1) locks.delete(Number(wants.value));
  const rows = [...locks.values()].slice(0, LOCKS_SHOWN).map(({ lock, blocked, waiting }) => {
    const owner = ownerOf(recording, lock, time)?.owner;
    const row = el('p.lock', chip(lock), ' ',
      el('span.owner', owner === undefined ? t('is free', '空闲') : say('is held by {0}', '由 {0} 持有', code(owner))),
      blocked.length > 0 && el('span.warning', say('; wanted by {0}', '；{0} 想要获取', listed(blocked.map(code)))),
      waiting.length > 0 && say('; {0} in wait()', '；{0} 在 wait() 中', listed(waiting.map(code))));
    return set(row, { 'data-lock': lock.value ?? undefined });
  });
  const title = circle ? el('h3.warning', t('Deadlock', '死锁')) : el('h3', t('Locks', '锁'));
  fill(byId('locks'), (circle || rows.length > 0) && [title, circle && drawCircle(circle), rows, locks.size > rows.length && '⋯']);
}

/** @param {{thread: ThreadRecord, wants: Value}[]} circle */
function drawCircle(circle) {
  const [across, down] = [36, 34];
  const nodes = circle.flatMap(({ thread, wants }) => [clipped('span.node', threadTitle(thread)), el('span.node', idTag(Number(wants.value)))]);
  const marks = nodes.flatMap((node, index) => {
    const angle = Math.PI * (1 + (2 * index) / nodes.length);
    const between = angle + Math.PI / nodes.length;
    const words = index % 2 === 0 ? t('wants', '想要') : t('held by', '持有者');
    const [arrow, label] = [el('span.pointer', '➤'), el('small', words)];
    /** @type {(element: HTMLElement, at: number, scale: number) => void} */
    const put = (element, at, scale) => {
      element.style.left = `${50 + across * scale * Math.cos(at)}%`;
      element.style.top = `${50 + down * scale * Math.sin(at)}%`;
    };
    put(node, angle, 1);
    put(arrow, between, 1);
    put(label, between, 1.5);
    // The picture is twice as wide as it is high.
    arrow.style.rotate = `${Math.atan2(down * Math.cos(between), -2 * across * Math.sin(between))}rad`;
    return [node, arrow, nodes.length <= 6 && label];
  });
  return set(el('div.circle', marks), { role: 'img', 'aria-label': t('Each thread wants a lock that the next one holds', '每个线程都想要下一个线程持有的锁') });
}
