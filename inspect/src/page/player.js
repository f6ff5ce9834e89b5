// Where the replay is, and drawing that.

/**
 * What every view draws from.
 * @typedef {object} Scene
 * @property {Recording} recording
 * @property {Moment} moment
 * @property {number} time
 * @property {number} since what has changed after this time is yellow
 * @property {Frame | undefined} focus the frame whose code is shown
 * @property {CodePlace | undefined} place where that frame is
 * @property {Step | undefined} step the same, with its slots, if it is watched
 * @property {() => Map<number | undefined, Root>} roots
 * @property {boolean} isSimple
 * @property {number | undefined} inspected the object whose card is open
 * @property {number} unfolded how many times the user has asked for more frames or constants
 * @property {boolean} isAllOutput whether the user has asked for all of it
 */

/** Browsers refuse a page that rewrites its address too often. */
const ADDRESS_DELAY_MS = 150;
const REHEARSALS = 2;

class Player {
  index = 0;
  /** @type {Choices} */
  choices = {};
  /** What the user has asked for since the last move. */
  #extra = { unfolded: 0, isAllOutput: false };
  /** @type {{ask: string | undefined, found: Answer | undefined}} */
  #answered = { ask: undefined, found: undefined };
  /** @type {{scene: Scene, heap: HeapPlan, scrolled: number} | undefined} */
  #drawn;
  /** @type {string | undefined} */
  #language;
  /** @type {number | undefined} */
  #playTimer;
  /** @type {number | undefined} */
  #addressTimer;

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
  }

  get view() {
    const { view = 'simple' } = this.choices;
    return view === 'compiler' && this.recording.compilations.length === 0 ? 'full' : view;
  }

  /** Draws a few moments unseen, so that the first jump finds fonts loaded and this script compiled. */
  rehearse() {
    for (let part = 1; part <= REHEARSALS; part++) {
      this.index = Math.ceil((this.recording.moments.length * part) / REHEARSALS) - 1;
      this.draw();
    }
  }

  /** @param {Choices} choices */
  open(choices) {
    this.pause();
    this.choices = choices;
    this.index = momentNamed(this.recording, choices.step ?? '');
    this.draw(true);
  }

  /** @param {Choices} choices */
  choose(choices, follows = false) {
    this.choices = { ...this.choices, ...choices };
    this.draw(follows);
  }

  /** @param {number} index of a moment */
  goTo(index) {
    this.pause();
    this.#show(index);
  }

  /**
   * @param {Stride} stride
   * @param {number} direction
   */
  step(stride, direction) {
    if (this.view !== 'compiler') return this.goTo(this.#after(stride, direction));
    const { length } = this.recording.compilations;
    const index = this.#compilation() + direction * (stride === 'all' ? length : 1);
    this.choose({ code: String(Math.max(0, Math.min(length - 1, index))), line: undefined });
  }

  /**
   * Goes to the next or the last moment that answers the question.
   * @param {number} direction
   */
  stepThroughAnswer(direction) {
    const moments = this.#answered.found?.moments ?? [];
    const index = direction > 0 ? moments.find((each) => each > this.index) : moments.findLast((each) => each < this.index);
    if (index !== undefined) this.goTo(index);
  }

  /**
   * @param {string} kind `value`, `output` or `step`
   * @param {string} text
   */
  search(kind, text) {
    if (kind === 'step') return this.goTo(momentNamed(this.recording, text.replace(/[,\s]/g, '')));
    const id = kind === 'value' ? /^#(\d+)$/.exec(text)?.[1] : undefined;
    this.choices = { ...this.choices, ask: JSON.stringify(id ? ['object', Number(id)] : [kind, text]), object: id ?? this.choices.object };
    const moments = this.#answer()?.moments ?? [];
    this.goTo(moments.find((each) => each > this.index) ?? moments[0] ?? this.index);
  }

  togglePlaying() {
    if (this.#playTimer !== undefined || this.view === 'compiler') return this.pause();
    const last = this.recording.moments.length - 1;
    const advance = () => {
      this.#show(this.index === last ? this.#after('all', -1) : this.#after('instruction', 1));
      this.#playTimer = setTimeout(advance, Number(/** @type {HTMLSelectElement} */ (byId('speed')).value));
      if (this.index === last) this.pause();
    };
    set(byId('play'), { 'aria-pressed': 'true' });
    advance();
  }

  pause() {
    clearTimeout(this.#playTimer);
    this.#playTimer = undefined;
    set(byId('play'), { 'aria-pressed': 'false' });
  }

  /** @param {boolean} follows whether to scroll each pane to where the action is */
  draw(follows = false) {
    const { recording, index, choices, view } = this;
    this.#applyChoices();
    const link = linkFor({ ...choices, step: momentName(recording, index) });
    showPosition(recording, index, link);
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, '', link), ADDRESS_DELAY_MS);
    showAnswer(this.#answer(), index);
    fill(byId('notice'), view !== 'compiler' && shortfall(recording));
    if (view === 'compiler') {
      this.#drawn = undefined;
      return showCompiler(recording, this.#compilation(), choices.line === undefined ? undefined : Number(choices.line));
    }
    const scene = this.#scene();
    const heap = planHeap(scene);
    const [label, sentence] = headline(scene, heap);
    set(byId('headline'), { 'data-kind': scene.moment.kind });
    fill(byId('op'), label);
    fill(byId('sentence'), sentence);
    for (const show of [showSource, showThreads, showLocks, showChart, showInspector, showOutput]) show(scene);
    if (!scene.isSimple) for (const show of [showBytecode, showTlabs, showClasses, showInterned, showLog]) show(scene);
    // Measuring only after all that lays the page out once.
    if (follows) followAction(scene, heap, this.#drawn?.scene.focus !== scene.focus);
    this.#drawn = { scene, heap, scrolled: NaN };
    this.afterScroll();
  }

  /** Draws the cards that have come into sight, and moves the arrows with what they join. */
  afterScroll() {
    if (!this.#drawn) return;
    const { scrollTop } = byId('heap');
    if (this.#drawn.scrolled !== scrollTop) showHeap(this.#drawn.scene, this.#drawn.heap);
    this.#drawn.scrolled = scrollTop;
    drawArrows();
  }

  /**
   * Acts on a click on something that the views have drawn.
   * @param {Element} target
   */
  click(target) {
    /** @param {string} key */
    const around = (key) => target.closest(`[data-${key}]`)?.getAttribute(`data-${key}`) ?? undefined;
    if (around('ref')) return this.#openObject(Number(around('ref')));
    if (around('compilation')) return this.choose({ code: around('compilation'), line: undefined });
    if (target.closest('#compiler .row')) return this.choose({ line: around('line') });
    if (around('ask')) return this.choose({ ask: around('ask') });
    if (around('pool')) return this.#openPool(around('pool') ?? '');
    if (around('unfold') !== undefined) this.#extra.unfolded++;
    else if (around('earlier') !== undefined) this.#extra.isAllOutput = true;
    else if (target.closest('.class > button.title')) openedByHand.set(around('class') ?? '', !target.closest('[aria-expanded=true]'));
    else if (target.closest('.frame > button.title')) this.choices.frame = `${around('thread')}.${around('depth')}`;
    else return;
    this.draw();
    if (this.choices.frame) followCode();
  }

  /** @param {number} id */
  #openObject(id) {
    this.choose({ object: String(id), ask: JSON.stringify(['object', id]) });
    if (this.#drawn) revealObject(this.#drawn.heap, id);
    this.afterScroll();
    flash(document.querySelector(`.card[data-id="${id}"]`));
    byId('inspected').scrollIntoView({ block: 'nearest' });
  }

  /** @param {string} className */
  #openPool(className) {
    openedByHand.set(className, true);
    this.choose({ object: undefined });
    const box = [...byId('classes').children].find((each) => each.getAttribute('data-class') === className);
    reveal(byId('classes'), box?.querySelector('.pool'));
    flash(box);
  }

  #applyChoices() {
    const { object, theme, lang = BROWSER_LANGUAGE } = this.choices;
    set(document.body, { 'data-view': this.view, 'data-inspecting': object !== undefined });
    for (const tab of byId('views').children) set(tab, { 'aria-pressed': String(tab.getAttribute('data-tab') === this.view) });
    document.documentElement.style.colorScheme = theme ?? '';
    if (lang === this.#language) return;
    [this.#language, isChinese] = [lang, lang === 'zh'];
    translateFixedWords();
    showMemory(this.recording);
  }

  #answer() {
    const { ask } = this.choices;
    if (ask !== this.#answered.ask) {
      this.#answered = { ask, found: answer(this.recording, questionIn(ask)) };
      markAnswer(this.recording, this.#answered.found);
    }
    return this.#answered.found;
  }

  /** At first, the one with the most to tell. */
  #compilation() {
    const { compilations } = this.recording;
    if (this.choices.code !== undefined) return Math.min(Number(this.choices.code), compilations.length - 1);
    const counts = compilations.map((each) => (each.event === 'code' ? each.decisions.length : 0));
    return counts.indexOf(counts.reduce((most, count) => Math.max(most, count)));
  }

  /**
   * The simple view has no instructions, so its smallest stride is a line or an event.
   * @param {Stride} stride
   * @param {number} direction
   */
  #after(stride, direction) {
    return move(this.recording, this.index, stride === 'instruction' && this.view === 'simple' ? 'event' : stride, direction);
  }

  /** @returns {Scene} */
  #scene() {
    const { recording, index, choices } = this;
    const moment = recording.moments[index];
    const { time, since } = moment;
    const [thread, depth] = choices.frame?.split('.').map(Number) ?? [];
    let focus = recording.threads.get(thread)?.top.at(time) ?? moment.frame;
    while (focus && (focus.depth > depth || !recording.place(focus, time))) focus = focus.caller;
    /** @type {Map<number | undefined, Root> | undefined} */
    let roots;
    return {
      recording, moment, time, since, focus, ...this.#extra,
      place: focus && recording.place(focus, time),
      step: focus && recording.step(focus, time),
      roots: () => (roots ??= rootsAt(recording, moment)),
      isSimple: this.view === 'simple',
      inspected: choices.object === undefined ? undefined : Number(choices.object),
    };
  }

  /** @param {number} index */
  #show(index) {
    [this.index, this.#extra] = [index, { unfolded: 0, isAllOutput: false }];
    this.choose({ frame: undefined }, true);
  }
}

/** @param {Element | null | undefined} element */
function flash(element) {
  element?.animate({ boxShadow: ['0 0 0 0.6rem var(--accent)', '0 0 0 0 transparent'] }, 900);
}
