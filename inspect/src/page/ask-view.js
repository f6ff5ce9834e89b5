// The answer to a question: a bar that leads from one of its moments to the next, and their marks on the timeline.

/**
 * @param {Answer | undefined} found
 * @param {number} index of the current moment
 */
function showAnswer(found, index) {
  byId('answer').hidden = !found;
  if (!found) return;
  const { title, moments } = found;
  const place = moments.indexOf(index) + 1;
  const count = moments.length === 0 ? t('never', '从未发生') : counted(moments.length, 'time', '次');
  fill(byId('question'), title(), t(': ', '：'), el('b', count), place > 0 && moments.length > 1 &&
    t(`. This is number ${grouped(place)}.`, `，这是第 ${grouped(place)} 次`));
  set(byId('earlier'), { 'aria-disabled': String(!(moments[0] < index)) });
  set(byId('later'), { 'aria-disabled': String(!(moments[moments.length - 1] > index)) });
}

/**
 * @param {Recording} recording
 * @param {Answer | undefined} found
 */
function markAnswer({ moments }, found) {
  const last = Math.max(1, moments.length - 1);
  const columns = new Set(found?.moments.map((index) => Math.round((index * TIMELINE_COLUMNS) / last)));
  const path = set(svg('path'), { d: [...columns].map((column) => `M${column} 0v1`).join('') });
  fill(set(byId('hits'), { viewBox: `0 0 ${TIMELINE_COLUMNS} 1` }), path);
}
