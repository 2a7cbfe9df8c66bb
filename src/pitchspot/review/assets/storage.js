// Where the work is kept, and how work that version 1 of the page kept is read.

/** One JSON value in local storage, which a browser may refuse to give or to fill. */
class Stored {
  #text = null;

  constructor(key, version = 2) {
    this.key = `pitchspot-review-${version}:${key}`;
  }

  /** Whether another tab has written since this one last read or wrote. */
  get stale() {
    try {
      return localStorage.getItem(this.key) !== this.#text;
    } catch {
      return false;
    }
  }

  read() {
    try {
      this.#text = localStorage.getItem(this.key);
      return JSON.parse(this.#text) ?? {};
    } catch {
      return {};
    }
  }

  /** Returns whether the value was kept. */
  write(value) {
    try {
      const text = JSON.stringify(value);
      localStorage.setItem(this.key, text);
      this.#text = text;
      return true;
    } catch {
      return false;
    }
  }
}

/**
 * Version 1 kept one review for each list of events, and named an event by its place in that list.
 * Append what `saved` has not yet taken from such a review. The old copy is left as it is.
 */
function takeVersion1(saved, { key, events }, pageEvents) {
  const { log = [], watched = [] } = new Stored(key, 1).read();
  if (key in saved.taken && log.length <= saved.taken[key]) return;
  if (!log.length && !watched.length) return;
  const onPage = new Map(pageEvents.map((event) => [event.id, event]));
  const unplaced = { score: null, x: null, y: null };

  function eventOf({ id, add }) {
    if (typeof id === "number") return (events ?? pageEvents)[id];
    const [, label, time] = /^true (.*) (\S+) \d+$/s.exec(id) ?? [];
    if (label) return onPage.get(id) ?? { ...unplaced, id, label, time: +time };
    return add ? { ...unplaced, ...add, id: `${id} ${key}`, added: true } : saved.known[`${id} ${key}`];
  }

  for (const edit of log.slice(saved.taken[key] ?? 0)) {
    const event = "id" in edit && eventOf(edit);
    if (event) {
      saved.known[event.id] ??= event;
      saved.log.push({ ids: [event.id], set: edit.set ?? { status: "accepted" }, adds: "add" in edit });
    } else if (edit.stretch) saved.log.push({ stretches: [edit.stretch] });
    else if ("half" in edit) saved.log.push(edit);
  }
  saved.watched = Spans.union([...saved.watched, ...watched]);
  saved.taken[key] = log.length;
}
