// What is on show: the filters and the selected event. They survive a reload too.
// The selected event is always in the list, so a verdict never falls on one that is out of sight.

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
  Hits: (event) => event.mark === "hit",
  Misses: (event) => event.mark === "miss",
  "False alarms": (event) => event.mark === "false alarm",
};

const formatScore = (score) => score.toFixed(2);

class View extends Observable {
  placing = false; // whether the next click on the picture places the selected event
  onMoved = () => {}; // told when the selection had to leave an event
  #time = 0; // of the event that was selected last

  constructor(work) {
    super();
    this.work = work;
    this.tabs = work.data.hasTruth ? TRUTH_TABS : STATUS_TABS;
    this.stored = new Stored(`${work.data.key}:view`);
    this.settings = { hidden: [], minScore: 0, tab: "All", selectedId: null, ball: true, ...this.#stored() };
    if (!(this.settings.tab in this.tabs)) this.settings.tab = "All";
    work.onChange(() => this.#filter(true));
    this.#filter(false);
  }

  get selected() {
    return this.work.byId.get(this.settings.selectedId);
  }

  select(id) {
    this.settings.selectedId = id;
    this.placing = false;
    this.#filter(true);
  }

  /** Change the filters. If they hide the selected event, the next one in the list takes its place. */
  set(settings) {
    Object.assign(this.settings, settings);
    this.#filter(false);
  }

  setPlacing(placing) {
    if (placing === this.placing) return;
    this.placing = placing;
    this.changed();
  }

  /** The nearest listed event after (+1) or before (-1) the selected one that passes `test`. */
  neighbour(direction, test = () => true) {
    const { shown } = this;
    for (let i = shown.indexOf(this.selected) + direction; shown[i]; i += direction) {
      if (test(shown[i])) return shown[i];
    }
    return null;
  }

  #stored() {
    const { data } = this.work;
    const earlier = data.earlier.map(({ key, events }) => {
      const settings = new Stored(`${key}:view`, 1).read();
      const { selectedId: id } = settings;
      const selectedId = typeof id === "number" ? (events ?? data.events)[id]?.id : id?.replace(/^added .*/, `$& ${key}`);
      return selectedId ? { ...settings, selectedId } : settings;
    });
    return Object.assign({}, ...earlier, this.stored.read());
  }

  /** With `keepSelected`, an event that was edited out of the filters stays listed until it is left. */
  #filter(keepSelected) {
    const { hidden, tab } = this.settings;
    const before = this.selected;
    const kept = (event) => keepSelected && event === before;
    const listed = (test) => (event) => kept(event) || test(event);
    this.confident = this.work.events.filter(listed((event) => this.#passesScore(event)));
    this.wanted = this.confident.filter(listed((event) => !hidden.includes(event.label)));
    this.shown = this.wanted.filter(listed(this.tabs[tab]));

    const moved = !this.shown.includes(before);
    if (moved) {
      const next = this.shown[firstFrom(this.shown, before?.time ?? this.#time)] ?? this.shown.at(-1);
      this.settings.selectedId = next?.id ?? null;
      this.placing = false;
    }
    this.#time = this.selected?.time ?? before?.time ?? this.#time;
    this.stored.write(this.settings);
    this.changed();
    if (moved && this.selected) this.onMoved(this.selected);
  }

  /** Accepted events always pass. A true event becomes a miss once the threshold hides the event that found it. */
  #passesScore(event) {
    const { minScore } = this.settings;
    if (event.finder) return !this.#passesScore(event.finder);
    return event.status === "accepted" || minScore === 0 || event.score === null || +formatScore(event.score) >= minScore;
  }
}
