// Who holds each lock, who waits for it, and the circles that those make.

/** @typedef {{lock: Value, action: string}} Wait `action` is `blocked`, or `waiting` for a notification */

/**
 * What `thread` is held up by, if it is a lock.
 * @param {Recording} recording
 * @param {ThreadRecord} thread
 * @param {number} time
 * @returns {Wait | undefined}
 */
function waitOf(recording, thread, time) {
  const monitor = thread.monitors.at(time);
  if (monitor?.action === 'blocked' || monitor?.action === 'waiting') return { lock: monitor.object, action: monitor.action };
  // A `ReentrantLock` is Java code, so its wait shows as a call that has not returned.
  const { push, caller } = thread.top.at(time) ?? {};
  if (!caller || !push?.class.startsWith('java.util.concurrent.locks.') || !/^lock(Interruptibly)?\(/.test(push.method)) return undefined;
  const lock = recording.step(caller, time)?.stack.at(-1);
  const owner = lock && ownerOf(recording, lock, time);
  return lock && owner && owner.by !== thread.id ? { lock, action: 'blocked' } : undefined;
}

/**
 * @param {Recording} recording
 * @param {Value} lock
 * @param {number} time
 */
function ownerOf(recording, lock, time) {
  const change = recording.objects.get(Number(lock.value)).owners.at(time);
  return change?.owner === undefined ? undefined : change;
}

/**
 * The threads of a deadlock, each with the lock that it wants and that the next one holds.
 * @param {Recording} recording
 * @param {ThreadRecord} start one of them
 * @param {number} time
 */
function circleThrough(recording, start, time) {
  /** @type {{thread: ThreadRecord, wants: Value}[]} */
  const circle = [];
  /** @type {ThreadRecord | undefined} */
  let thread = start;
  while (thread && circle.every((link) => link.thread !== thread)) {
    const wait = waitOf(recording, thread, time);
    if (wait?.action !== 'blocked') return undefined;
    circle.push({ thread, wants: wait.lock });
    thread = recording.threads.get(ownerOf(recording, wait.lock, time)?.by ?? 0);
  }
  return thread === start && circle.length > 1 ? circle : undefined;
}

/**
 * @param {Recording} recording
 * @param {number} time
 */
function deadlockAt(recording, time) {
  for (const thread of recording.threads.values()) {
    const circle = circleThrough(recording, thread, time);
    if (circle) return circle;
  }
  return undefined;
}
