// What is on show: the filters and the selected event. They survive a reload too.

/** The tabs above the list, each with its test of an event. */
const STATUS_TABS = {
  All: () => true,
  "To do": (event) => event.status === "undecided",
  Accepted: (event) => event.status === "accepted",
  Rejected: (event) => event.status === "rejected",
};
const TRUTH_TABS = {
  All: STATUS_TABS.All,
  "To do": STATUS_TABS["To do"],
  Hits: (event) => event.outcome === "hit",
  Misses: (event) => event.outcome === "miss",
  "False alarms": (event) => event.outcome === "false alarm",
};

class View extends Observable {
  constructor(work) {
    super();
    this.work = work;
    this.tabs = work.data.hasTruth ? TRUTH_TABS : STATUS_TABS;
    this.stored = new Stored(`${work.data.key}:view`);
    this.settings = { hidden: [], minScore: 0, tab: "All", selectedId: null, ...this.stored.read() };
    if (!(this.settings.tab in this.tabs)) this.settings.tab = "All";
    work.onChange(() => this.#filter());
    this.#filter();
  }

  get selected() {
    return this.work.byId.get(this.settings.selectedId);
  }

  set(settings) {
    this.stored.write(Object.assign(this.settings, settings));
    this.#filter();
  }

  /**
   * The nearest shown event after (+1) or before (-1) the selected one that passes `test`.
   * The selected event itself need not be shown. With none selected, the search starts at `time`.
   */
  neighbour(direction, time, test = () => true) {
    const { events } = this.work;
    const shown = new Set(this.shown);
    const from = this.selected ? events.indexOf(this.selected) : firstFrom(events, time) - (direction > 0);
    for (let i = from + direction; events[i]; i += direction) {
      if (shown.has(events[i]) && test(events[i])) return events[i];
    }
    return null;
  }

  #filter() {
    const { hidden, tab } = this.settings;
    this.confident = this.work.events.filter((event) => this.#passesScore(event));
    this.wanted = this.confident.filter((event) => !hidden.includes(event.label));
    this.shown = this.wanted.filter(this.tabs[tab]);
    this.changed();
  }

  /** Accepted events always pass. A true event becomes a miss once the threshold hides the event that found it. */
  #passesScore(event) {
    const { minScore } = this.settings;
    const passes = (score) => minScore === 0 || score === null || score >= minScore;
    return event.status === "accepted" || ("foundAt" in event ? !passes(event.foundAt) : passes(event.score));
  }
}
