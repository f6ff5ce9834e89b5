// Scrolling each pane to where the action is.

/**
 * @param {Scene} scene
 * @param {HeapPlan} heap
 * @param {boolean} isNewFrame
 */
function followAction(scene, heap, isNewFrame) {
  followCode();
  const [threads, classes] = [byId('threads'), byId('classes')];
  if (threads.firstElementChild?.hasAttribute('aria-current')) threads.scrollTop = 0;
  else reveal(threads, threads.querySelector('[aria-current] .frame'));
  const news = [...classes.querySelectorAll('[data-changed]')].at(-1) ?? classes.querySelector('[aria-current]');
  reveal(classes, news ?? (isNewFrame ? classes.querySelector('[data-focus] .title') : null));
  for (const pane of ['interned', 'log', 'output'].map(byId)) pane.scrollTop = pane.scrollHeight;
  revealObject(heap, objectInPlay(scene, heap));
}

function followCode() {
  for (const pane of ['source', 'bytecode'].map(byId)) reveal(pane, pane.querySelector('[aria-current]'));
  const table = byId('handlers');
  reveal(table, table.querySelector('[data-verdict=taken]') ?? table.querySelector('[data-verdict]'));
}

/**
 * Scrolls `pane`, and nothing around it, so that `element` is in view.
 * @param {HTMLElement} pane
 * @param {Element | null | undefined} element
 */
function reveal(pane, element) {
  if (!element) return;
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  const margin = Math.min(inner.height, pane.clientHeight / 12);
  if (inner.top >= outer.top + margin && inner.bottom <= outer.top + pane.clientHeight - margin) return;
  pane.scrollTop += inner.top - outer.top - Math.max(0, (pane.clientHeight - inner.height) / 3);
}
