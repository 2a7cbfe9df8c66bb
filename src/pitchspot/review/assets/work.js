// The analyst's work: a log of edits over the model's events, kept in the browser's storage.
// The present state is always the log played from the start, so undo is dropping its last entry.

const STORAGE_PREFIX = "pitchspot-review-1";

/** One JSON value in local storage, which a browser may refuse to give or to fill. */
class Stored {
  constructor(key) {
    this.key = `${STORAGE_PREFIX}:${key}`;
  }

  read() {
    try {
      return JSON.parse(localStorage.getItem(this.key)) ?? {};
    } catch {
      return {};
    }
  }

  write(value) {
    try {
      localStorage.setItem(this.key, JSON.stringify(value));
    } catch {
      toast("This browser is not saving your work. Export the labels before you close the page.", 10);
    }
  }
}

/**
 * An edit is one of: {id, set} changes an event; {id, add} makes one;
 * {stretch} marks a span as reviewed; {half, time} marks a kick-off.
 */
class Work extends Observable {
  #undone = [];

  constructor(data) {
    super();
    this.data = data;
    this.stored = new Stored(data.key);
    this.#load();
    // The same review in another tab must not be overwritten by this one's older copy.
    addEventListener("storage", ({ key }) => key === this.stored.key && this.#load());
  }

  apply(edit) {
    this.log.push(edit);
    this.#undone = [];
    this.#commit();
  }

  /** Add an accepted event, and return its id. */
  add(time, label) {
    const id = `added ${this.log.length}`;
    this.apply({ id, add: { time, label } });
    return id;
  }

  /** Take back the last edit and return it, if there is one. */
  undo() {
    return this.#move(this.log, this.#undone);
  }

  redo() {
    return this.#move(this.#undone, this.log);
  }

  erase() {
    [this.log, this.#undone, this.watched] = [[], [], []];
    this.#commit();
  }

  watch(span) {
    this.watched = Spans.union([...this.watched, span.map((time) => +time.toFixed(3))]);
    this.#commit();
  }

  colour(label) {
    return this.data.palette[this.classes.indexOf(label) % this.data.palette.length];
  }

  #move(from, to) {
    if (!from.length) return null;
    to.push(from.pop());
    this.#commit();
    return to.at(-1);
  }

  #load() {
    ({ log: this.log = [], watched: this.watched = [] } = this.stored.read());
    this.#replay();
  }

  #commit() {
    this.stored.write({ log: this.log, watched: this.watched });
    this.#replay();
  }

  #replay() {
    this.byId = new Map(this.data.events.map((event) => [event.id, { ...event, status: "undecided" }]));
    this.stretches = [];
    this.kickOffs = [null, null];
    const classes = new Set(this.data.classes);
    for (const { id, add, set, stretch, half, time } of this.log) {
      if (add) this.byId.set(id, { id, score: null, x: null, y: null, status: "accepted", ...add });
      else if (set) Object.assign(this.byId.get(id) ?? {}, set);
      else if (stretch) this.stretches.push(stretch);
      else this.kickOffs[half] = time;
      if ((add ?? set)?.label) classes.add((add ?? set).label);
    }
    this.classes = [...classes];
    this.events = [...this.byId.values()].sort((a, b) => a.time - b.time);
    this.labelled = labelledSpans(this, this.data.video.duration);
    this.changed();
  }
}
