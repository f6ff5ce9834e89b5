// Where the replay is, and drawing that.

/** Browsers refuse a page that rewrites its address too often. */
const ADDRESS_DELAY_MS = 150;

class Player {
  index = 0;
  /** @type {Frame | undefined} a frame that the user clicked, until the next move */
  #chosen;
  #unfolded = 0;
  /** @type {number | undefined} */
  #playTimer;
  /** @type {number | undefined} */
  #addressTimer;

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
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

  draw() {
    const { recording, index } = this;
    const moment = recording.moments[index];
    const { time } = moment;
    let focus = this.#chosen ?? moment.frame;
    while (focus && !recording.stepMoment(focus, time)) focus = focus.caller;
    const since = recording.moments[index - 1]?.time ?? -1;
    const scene = { recording, moment, time, since, focus, step: focus && recording.step(focus, time) };

    const [label, sentence] = headline(recording, moment);
    set(byId('headline'), { 'data-kind': moment.kind });
    fill(byId('op'), label);
    fill(byId('sentence'), sentence);
    fill(byId('notice'), shortfall(recording));
    showPosition(recording, index);
    showSource(scene);
    showBytecode(scene);
    showThreads(scene, {
      unfolded: this.#unfolded,
      unfold: () => this.#change(() => this.#unfolded++),
      choose: (frame) => this.#change(() => (this.#chosen = frame)),
    });
    showTlabs(scene);
    showHeap(scene);
    showInterned(scene);
    showClasses(scene);
    showLog(scene);
    showOutput(scene);
    drawArrows();
  }

  /** @param {() => void} change */
  #change(change) {
    change();
    this.draw();
  }

  /** @param {number} index */
  #show(index) {
    [this.index, this.#chosen, this.#unfolded] = [index, undefined, 0];
    this.draw();
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, '', linkTo(this.recording, index)), ADDRESS_DELAY_MS);
  }
}
