// Where the replay is, and drawing that.

/** Browsers refuse a page that rewrites its address too often. */
const ADDRESS_DELAY_MS = 150;
const REHEARSALS = 4;

class Player {
  index = 0;
  /** @type {{frame?: Frame, unfolded?: number, isAllOutput?: boolean}} what the user has asked for since the last move */
  #asked = {};
  /** @type {{scene: Scene, heap: HeapPlan, scrolled: number} | undefined} */
  #drawn;
  /** @type {number | undefined} */
  #playTimer;
  /** @type {number | undefined} */
  #addressTimer;

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
  }

  /** Draws a few moments unseen, so that the first jump finds objects parsed, fonts loaded and this script compiled. */
  rehearse() {
    for (let part = 1; part <= REHEARSALS; part++) {
      this.index = Math.ceil((this.recording.moments.length * part) / REHEARSALS) - 1;
      this.draw();
    }
    [this.index, this.#drawn, heapLayout] = [0, undefined, new HeapLayout(0)];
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
    this.goTo(move(this.recording, this.index, stride, direction));
  }

  togglePlaying() {
    if (this.#playTimer !== undefined) return this.pause();
    const last = this.recording.moments.length - 1;
    const advance = () => {
      this.#show(this.index === last ? 0 : this.index + 1);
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
    const { recording, index } = this;
    const scene = this.#scene();
    const heap = planHeap(scene);
    const [label, sentence] = headline(recording, scene.moment);
    set(byId('headline'), { 'data-kind': scene.moment.kind });
    fill(byId('op'), label);
    fill(byId('sentence'), sentence);
    fill(byId('notice'), shortfall(recording));
    showPosition(recording, index);
    for (const show of [showSource, showBytecode, showThreads, showTlabs, showClasses, showInterned, showLog, showOutput]) {
      show(scene);
    }
    // Measuring only after all that lays the page out once.
    if (follows) followAction(scene, heap, this.#drawn?.scene.focus !== scene.focus);
    this.#drawn = { scene, heap, scrolled: NaN };
    this.afterScroll();
  }

  /** Fills in the cards that have come into sight, and moves the arrows with what they join. */
  afterScroll() {
    if (!this.#drawn) return;
    const { scrollTop } = byId('heap');
    if (this.#drawn.scrolled !== scrollTop) showHeap(this.#drawn.scene, this.#drawn.heap);
    this.#drawn.scrolled = scrollTop;
    drawArrows();
  }

  /**
   * Acts on a click inside the panels.
   * @param {Element} target
   */
  click(target) {
    /** @param {string} key */
    const around = (key) => target.closest(`[${key}]`)?.getAttribute(key) ?? '';
    if (around('data-ref')) return this.#findObject(Number(around('data-ref')));
    if (!target.closest('main button')) return;
    if (around('data-class')) openedByHand.set(around('data-class'), around('aria-expanded') !== 'true');
    else if (around('data-depth')) this.#asked.frame = this.#frameAt(Number(around('data-thread')), Number(around('data-depth')));
    else if (around('data-thread')) this.#asked.unfolded = (this.#asked.unfolded ?? 0) + 1;
    else this.#asked.isAllOutput = true;
    this.draw();
    if (this.#asked.frame) followCode();
  }

  /** @param {number} id */
  #findObject(id) {
    if (this.#drawn) revealObject(this.#drawn.heap, id);
    this.afterScroll();
    const flash = { boxShadow: ['0 0 0 0.6rem var(--accent)', '0 0 0 0 transparent'] };
    document.querySelector(`.card[data-id="${id}"]`)?.animate(flash, 900);
  }

  /**
   * @param {number} thread
   * @param {number} depth
   */
  #frameAt(thread, depth) {
    let frame = this.recording.threads.get(thread)?.top.at(this.recording.moments[this.index].time);
    while (frame && frame.depth > depth) frame = frame.caller;
    return frame;
  }

  /** @returns {Scene} */
  #scene() {
    const { recording, index } = this;
    const moment = recording.moments[index];
    const { time } = moment;
    const { frame = moment.frame, unfolded = 0, isAllOutput = false } = this.#asked;
    let focus = frame;
    while (focus && !recording.stepMoment(focus, time)) focus = focus.caller;
    const since = recording.moments[index - 1]?.time ?? -1;
    return { recording, moment, time, since, focus, step: focus && recording.step(focus, time), unfolded, isAllOutput };
  }

  /** @param {number} index */
  #show(index) {
    [this.index, this.#asked] = [index, {}];
    this.draw(true);
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, '', linkTo(this.recording, index)), ADDRESS_DELAY_MS);
  }
}
