// Values that change over time. Time is the index of a line of the recording.

/**
 * Holds every value that something ever had, so that any time can be looked up without replaying what led to it.
 * @template T
 */
class Series {
  /** @type {number[]} */
  times = [];
  /** @type {T[]} */
  values = [];

  /**
   * @param {number} time no earlier than the last one added
   * @param {T} value
   */
  add(time, value) {
    this.times.push(time);
    this.values.push(value);
  }

  /**
   * How many values had been added by `time`.
   * @param {number} time
   */
  countAt(time) {
    let [low, high] = [0, this.times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.times[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * @param {number} time
   * @returns {T | undefined}
   */
  at(time) {
    return this.values[this.countAt(time) - 1];
  }

  /**
   * When the value that holds at `time` was added, or -1.
   * @param {number} time
   */
  changedAt(time) {
    return this.times[this.countAt(time) - 1] ?? -1;
  }

  /**
   * The last `limit` values added by `time`, oldest first.
   * @param {number} time
   */
  upTo(time, limit = Infinity) {
    const count = this.countAt(time);
    return this.values.slice(Math.max(0, count - limit), count);
  }
}

/**
 * What `map` holds for `key`, which is made first if need be.
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => NoInfer<V>} make
 * @returns {V}
 */
function entry(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}
