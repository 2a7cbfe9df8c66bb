// Sets of time, as lists of [start, end] in seconds. Results are sorted and never overlap.

const Spans = {
  union(spans) {
    const merged = [];
    for (const [start, end] of [...spans].sort((a, b) => a[0] - b[0])) {
      const last = merged.at(-1);
      if (last && start <= last[1] + 1e-3) last[1] = Math.max(last[1], end);
      else if (end > start) merged.push([start, end]);
    }
    return merged;
  },

  intersect(first, second) {
    const [a, b, both] = [Spans.union(first), Spans.union(second), []];
    for (let i = 0, j = 0; i < a.length && j < b.length; ) {
      const [start, end] = [Math.max(a[i][0], b[j][0]), Math.min(a[i][1], b[j][1])];
      if (end > start) both.push([start, end]);
      if (a[i][1] < b[j][1]) i++;
      else j++;
    }
    return both;
  },

  subtract(spans, holes) {
    const edges = [-Infinity, ...Spans.union(holes).flat(), Infinity];
    const between = [];
    for (let i = 0; i < edges.length; i += 2) between.push([edges[i], edges[i + 1]]);
    return Spans.intersect(spans, between);
  },

  length: (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0),
};

/** The index of the first of `events`, which are in time order, at or after `time`. */
function firstFrom(events, time) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (events[middle].time < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
