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

/** @param {Player} player */
function connectControls(player) {
  for (const button of document.querySelectorAll('[data-stride]')) {
    const stride = /** @type {Stride} */ (button.getAttribute('data-stride'));
    button.addEventListener('click', () => player.step(stride, Number(button.getAttribute('data-direction'))));
  }
  byId('play').addEventListener('click', () => player.togglePlaying());
  byId('theme').addEventListener('click', () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    style.colorScheme = isDark ? 'light' : 'dark';
  });
  byId('language').addEventListener('click', () => {
    isChinese = !isChinese;
    translateFixedWords();
    showMemory(player.recording);
    player.draw(true);
  });

  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLSelectElement) return;
    const motion = KEYS[`${event.shiftKey ? 'Shift ' : ''}${event.key}`];
    if (motion) player.step(...motion);
    else if (event.key === ' ') player.togglePlaying();
    else return;
    event.preventDefault();
  });
  addEventListener('hashchange', () => player.goTo(follow(player.recording, location.hash)));
  addEventListener('resize', () => player.draw(true));
  addEventListener('scroll', () => player.afterScroll(), { capture: true });
  addEventListener('click', ({ target }) => target instanceof Element && player.click(target));
}

async function openReplay() {
  translateFixedWords();
  fill(byId('sentence'), t('Opening the recording…', '正在打开记录…'));
  const recording = new Recording(await decodeLines(byId('recording').textContent ?? ''));
  const player = new Player(recording);
  const [mainClass] = recording.classes.keys();
  if (mainClass) document.title = `${visible(mainClass)} · Cortado`;
  buildTimeline(recording, (index) => player.goTo(index));
  translateFixedWords();
  showMemory(recording);
  player.rehearse();
  connectControls(player);
  player.goTo(follow(recording, location.hash));
}

openReplay().catch((error) => {
  fill(byId('sentence'));
  fill(byId('notice'), say('This recording cannot be read; the file may be damaged. {0}', '无法读取这份记录，文件可能已损坏。{0}', code(error)));
});
