// Reading what the page shows.

/** Presses each of `keys`, or jumps to it if it is a number, and returns what the page shows at first and after each. */
export function screens(page, keys = []) {
  return page.evaluate((keys) => {
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const text = (selector, root = document) => root.querySelector(selector)?.textContent;
    const slots = (selector, root) => all(`${selector} > .value`, root).map((value) => value.textContent);
    const read = () => ({
      link: document.querySelector('#position').hash.replace(/&.*/, ''),
      index: document.querySelector('#scrubber').valueAsNumber,
      question: text('#answer:not([hidden]) #question'),
      kind: document.querySelector('#headline').dataset.kind,
      op: text('#op'),
      sentence: text('#sentence'),
      notice: text('#notice'),
      line: text('#source [aria-current] .text'),
      pc: text('#bytecode [aria-current] .number'),
      threads: Object.fromEntries(all('.thread').map((thread) => [thread.dataset.thread, {
        status: text('h3 small', thread),
        name: text('h3 span', thread),
        carrier: text('.carrier', thread),
        holds: all('.holds .id', thread).map((tag) => Number(tag.dataset.ref)),
        folded: text('.fold', thread),
        frames: all('.frame', thread).map((frame) => ({
          kind: frame.dataset.kind,
          title: text('.title > span', frame),
          pc: text('.pc', frame),
          locals: all('.locals .slot', frame).map((slot) => [slot.dataset.slot, text('.label .clipped', slot), text('.value', slot)]),
          changed: all('.locals [data-changed] .label .clipped', frame).map((name) => name.textContent),
          stack: slots('.operands .slot', frame),
        })),
      }])),
      cards: Object.fromEntries(all('.card').map((card) => [card.dataset.id, {
        title: text('b', card),
        reach: card.dataset.reach,
        facts: text('.facts small', card),
        badges: all('.badge', card).map((badge) => badge.textContent),
        owner: text('.owner', card),
        place: `${card.style.left} ${card.style.top}`,
        rows: all('.slot, .cell, .text, .more', card).map((row) => row.textContent),
      }])),
      arrows: all('[data-arrow]').map((arrow) => arrow.dataset.arrow).sort(),
      tlabs: all('.tlab').map((tlab) => `${text('span', tlab)}: ${text('small', tlab)}`),
      classes: Object.fromEntries(all('.class').map((box) => [box.dataset.class, {
        state: box.dataset.state,
        statics: all('.slot', box).map((slot) => slot.textContent),
        direct: all('.constant:has(.direct)', box).map((row) => Number(row.dataset.index)),
        isOpen: box.querySelector('[aria-expanded=true]') !== null,
      }])),
      locks: all('.lock').map((row) => row.textContent),
      interned: slots('#interned'),
      output: text('#output'),
    });
    return [read(), ...keys.map((name) => {
      const scrubber = document.querySelector('#scrubber');
      if (typeof name === 'number') Object.assign(scrubber, { value: name }).dispatchEvent(new Event('input'));
      else dispatchEvent(new KeyboardEvent('keydown', { key: name.replace('Shift+', ''), shiftKey: name.startsWith('Shift+') }));
      return read();
    })];
  }, keys);
}

/** What the page shows after `keys`. */
export async function screen(page, ...keys) {
  return (await screens(page, keys)).at(-1);
}

/** Changes what the address chooses. */
export function choose(page, link) {
  return page.evaluate((link) => {
    history.replaceState(null, '', link);
    dispatchEvent(new Event('hashchange'));
  }, link);
}

export function cardsOf({ cards }, title) {
  return Object.values(cards).filter((card) => card.title === title);
}

/** The rows of the first card with this title, without objects' numbers. */
export function rowsOf(shown, title) {
  return cardsOf(shown, title)[0]?.rows.map((row) => row.replace(/#\d+/g, ''));
}

export function times(count, key) {
  return Array(count).fill(key);
}

/** What spills out of its box or lies over a card. */
export function layoutFaults(page) {
  return page.evaluate(() => {
    const boxes = document.querySelectorAll('html, header, #headline, #answer, section, .pane, .frame, .class, .facts');
    const spilling = [...boxes].filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.id || box.className);
    const cards = [...document.querySelectorAll('.card')].map((card) => card.getBoundingClientRect());
    const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const isTooTall = innerWidth > 760 && document.documentElement.scrollHeight > innerHeight;
    return [...spilling, ...(isTooTall ? ['height'] : []), ...cards.filter((a) => cards.some((b) => overlap(a, b))).map(() => 'card')];
  });
}
