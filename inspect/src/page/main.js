// Opens the recording, and connects the buttons and the keyboard to the player.

/** @type {Record<string, [Stride, number]>} */
const KEYS = {
  ArrowLeft: ['instruction', -1], ArrowRight: ['instruction', 1],
  PageUp: ['instruction', -1], PageDown: ['instruction', 1],
  ArrowUp: ['line', -1], ArrowDown: ['line', 1],
  'Shift ArrowUp': ['over', -1], 'Shift ArrowDown': ['over', 1],
  'Shift ArrowLeft': ['call', -1], 'Shift ArrowRight': ['call', 1],
  '[': ['mark', -1], ']': ['mark', 1],
  Home: ['all', -1], End: ['all', 1],
};

const SCROLLING_KEYS = ['ArrowUp', 'ArrowDown', 'PageUp', 'PageDown', 'Home', 'End', ' '];

/** @param {Player} player */
function connectButtons(player) {
  /** @type {(id: string, action: () => void) => void} */
  const onClick = (id, action) => byId(id).addEventListener('click', action);
  for (const button of document.querySelectorAll('[data-stride]')) {
    const stride = /** @type {Stride} */ (button.getAttribute('data-stride'));
    button.addEventListener('click', () => player.step(stride, Number(button.getAttribute('data-direction'))));
  }
  for (const tab of byId('views').children) {
    const view = tab.getAttribute('data-tab') ?? '';
    tab.addEventListener('click', () => player.choose({ view: view === 'simple' ? undefined : view }, true));
    if (view === 'compiler') set(tab, { hidden: player.recording.compilations.length === 0 });
  }
  onClick('play', () => player.togglePlaying());
  onClick('theme', () => {
    const current = player.choices.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
    player.choose({ theme: current === 'dark' ? 'light' : 'dark' });
  });
  onClick('language', () => player.choose({ lang: isChinese ? 'en' : 'zh' }, true));
  onClick('earlier', () => player.stepThroughAnswer(-1));
  onClick('later', () => player.stepThroughAnswer(1));
  onClick('forget', () => player.choose({ ask: undefined }));
  onClick('close', () => player.choose({ object: undefined }));
  byId('compiled').addEventListener('change', () => player.choose({ code: fieldValue('compiled'), line: undefined }));
  addEventListener('click', ({ target }) => target instanceof Element && player.click(target));
}

/** @param {string} id */
function fieldValue(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id)).value;
}

/** @param {Player} player */
function connectKeyboard(player) {
  // A pane that was reached with Tab scrolls. One that was only clicked in leaves the keys to the replay.
  let hasTabbed = false;
  addEventListener('pointerdown', () => (hasTabbed = false));
  addEventListener('keydown', (event) => {
    const { key, target } = event;
    hasTabbed ||= key === 'Tab';
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target === byId('wanted')) {
      if (key === 'Enter' && fieldValue('wanted').trim() !== '') player.search(fieldValue('sought'), fieldValue('wanted').trim());
      if (key === 'Escape') byId('wanted').blur();
      return;
    }
    const isScroller = target instanceof HTMLSelectElement || (hasTabbed && target instanceof Element && target.matches('.pane'));
    if ((isScroller && SCROLLING_KEYS.includes(key)) || (key === ' ' && target instanceof HTMLButtonElement)) return;
    const motion = KEYS[`${event.shiftKey ? 'Shift ' : ''}${key}`];
    if (motion) player.step(...motion);
    else if (key === ' ') player.togglePlaying();
    else if (key === 'n' || key === 'N') player.stepThroughAnswer(key === 'n' ? 1 : -1);
    else if (key === '/') byId('wanted').focus();
    else if (key === 'Escape' && !document.querySelector(':popover-open')) player.choose({ ask: undefined, object: undefined });
    else return;
    event.preventDefault();
  });
}

async function openReplay() {
  translateFixedWords();
  fill(byId('sentence'), t('Opening the recording…', '正在打开记录…'));
  const recording = new Recording(await decodeLines(byId('recording').textContent ?? ''));
  const player = new Player(recording);
  const [mainClass] = recording.classes.keys();
  if (mainClass) document.title = `${visible(mainClass)} · Cortado`;
  buildTimeline(recording, (index) => player.goTo(index));
  player.choices = choicesIn(location.hash);
  player.rehearse();
  connectButtons(player);
  connectKeyboard(player);
  addEventListener('hashchange', () => player.open(choicesIn(location.hash)));
  addEventListener('resize', () => player.draw(true));
  addEventListener('scroll', () => player.afterScroll(), { capture: true });
  player.open(player.choices);
}

openReplay().catch((error) => {
  fill(byId('sentence'));
  fill(byId('notice'), say('This recording cannot be read; the file may be damaged. {0}', '无法读取这份记录，文件可能已损坏。{0}', code(error)));
});
