// The analyst's work on one video: a log of edits, kept in the browser's storage.
// The present state is always the log played from the start, so undo is dropping its last entry.
// A copy is kept of each event that the log names, so the work outlives the list of events it was done on.

const SAME_EVENT_S = 0.2; // two runs of a model may time one event this far apart
const COPY_AFTER = { edits: 100, ms: 15 * 60 * 1000 }; // the most work that the browser alone may hold

const blankWork = () => ({ log: [], undone: [], watched: [], known: {}, taken: {} });
const isTrueEvent = (event) => event.id.startsWith("true ");

/**
 * An edit is one of: {ids, set} changes events, and makes them if it `adds`; {opened} begins a stretch;
 * {stretches} ends it, with the spans that count as reviewed; {half, time} marks a kick-off;
 * {team, name} renames a team.
 * Its `doubts` are the undecided events beside it, which must keep their time unlabelled on any later page.
 */
class Work extends Observable {
  unsaved = false;
  onCopyDue = () => {};

  constructor(data) {
    super();
    this.data = data;
    this.stored = new Stored(data.key);
    this.saved = { ...blankWork(), ...this.stored.read() };
    for (const review of data.earlier) takeVersion1(this.saved, review, data.events);
    this.#replay();
    addEventListener("storage", () => this.#catchUp());
    addEventListener("beforeunload", (leaving) => this.unsaved && leaving.preventDefault());
  }

  get watched() {
    return this.saved.watched;
  }

  /** Change these events by `set`, as one step. */
  edit(events, set) {
    const near = events.map((event) => around(event, REPLAY_S));
    this.#apply({ ids: events.map(({ id }) => id), set }, near);
  }

  /** Add an accepted event, and return its id. */
  add(time, label) {
    const id = `added ${time} ${Math.random().toString(36).slice(2)}`;
    const event = { id, time, label, score: null, x: null, y: null, added: true };
    this.#apply({ ids: [id], set: { status: "accepted" }, adds: true }, [around(event, REPLAY_S)], event);
    return id;
  }

  openStretch(time) {
    this.#apply({ opened: time });
  }

  closeStretch(stretches) {
    this.#apply({ stretches }, stretches);
  }

  markKickOff(half, time) {
    this.#apply({ half, time });
  }

  renameTeam(team, name) {
    this.#apply({ team, name });
  }

  /** Note that a file now holds all of this. */
  copied() {
    this.#change((saved) => (saved.uncopied = { edits: 0 }));
  }

  /** Take back the last edit and return it, if there is one. */
  undo() {
    return this.#change(({ log, undone }) => log.length && undone[undone.push(log.pop()) - 1]);
  }

  redo() {
    return this.#change(({ log, undone }) => undone.length && log[log.push(undone.pop()) - 1]);
  }

  /** Put other work, or none, in the place of this. */
  replace({ log, undone, watched, known } = blankWork()) {
    this.#change((saved) => Object.assign(saved, { log, undone, watched, known }));
  }

  watch(span) {
    const rounded = span.map((time) => +time.toFixed(3));
    this.#change((saved) => (saved.watched = Spans.union([...saved.watched, rounded])));
  }

  colour(label) {
    return this.data.palette[this.classes.indexOf(label) % this.data.palette.length];
  }

  teamColour(team) {
    const { shirts, teamPalette } = this.data;
    const shirt = this.teams.get(team) || team.toLowerCase();
    return Object.hasOwn(shirts, shirt) ? shirts[shirt] : teamPalette[[...this.teams.keys()].indexOf(team) % teamPalette.length];
  }

  #apply(edit, reviewed = [], added = null) {
    const reach = Spans.union(reviewed.map(([start, end]) => [start - DOUBT_S, end + DOUBT_S]));
    const near = reach.flatMap(([start, end]) => this.events.slice(firstFrom(this.events, start), firstFrom(this.events, end)));
    const edited = new Set(edit.ids);
    const doubts = near.filter((event) => isDoubt(event) && !edited.has(event.id)).map(({ id }) => id);
    const sources = this.sources;
    this.#change((saved) => {
      for (const id of [...edited, ...doubts]) saved.known[id] = sources.get(id) ?? added;
      const { edits = saved.log.length, since = Date.now() } = saved.uncopied ?? {};
      saved.uncopied = { edits: edits + 1, since };
      saved.log.push(doubts.length ? { ...edit, doubts } : edit);
      saved.undone = [];
    });
    const { edits, since } = this.saved.uncopied;
    if (edits >= COPY_AFTER.edits || Date.now() - since >= COPY_AFTER.ms) this.onCopyDue();
  }

  #change(job) {
    this.#catchUp();
    const result = job(this.saved);
    this.unsaved = !this.stored.write(this.saved);
    this.#replay();
    return result;
  }

  /** The same review in another tab must not be overwritten by this one's older copy. */
  #catchUp() {
    if (!this.stored.stale || this.unsaved) return;
    const saved = this.stored.read();
    if (!saved.log) return; // the site's data was cleared, and the next edit saves all of this again
    this.saved = saved;
    this.#replay();
  }

  #replay() {
    const { log, known } = this.saved;
    const named = new Set(log.flatMap(({ ids = [], doubts = [] }) => [...ids, ...doubts]));
    this.sources = new Map(this.data.events.map((event) => [event.id, event]));
    const carried = [...named].filter((id) => !this.sources.has(id));
    for (const id of carried) this.sources.set(id, known[id]);
    this.byId = new Map([...this.sources].map(([id, event]) => [id, { ...event, status: "undecided" }]));

    [this.stretches, this.opened] = [[], null];
    const [classes, marked] = [new Set(this.data.classes), [...this.data.halves]];
    this.teams = new Map(this.data.teams); // each with its kit's colour, if that is known
    for (const id of carried) this.byId.get(id).team = this.#enlist(this.byId.get(id).team);
    for (const { ids, set, opened, stretches, half, time, team, name } of log) {
      const change = set?.team ? { ...set, team: this.#enlist(set.team) } : set;
      if (ids) for (const id of ids) applyEdit(this.byId.get(id), change, this.data.challenges);
      else if (stretches) this.stretches.push(...stretches);
      else if (name) this.#rename(this.#enlist(team), name);
      else if (opened === undefined) marked[half] = [time];
      if (stretches || opened !== undefined) this.opened = opened ?? null;
      for (const id of ids ?? []) classes.add(this.byId.get(id).label);
    }
    this.events = [...this.byId.values()].sort((a, b) => a.time - b.time);
    this.#dropRepeats(named, carried);
    for (const event of this.events) {
      classes.add(event.label);
      dropStale(event);
    }
    this.classes = [...classes];
    this.halves = halvesOf(marked, this.events);
    this.labelled = labelledSpans(this, this.data.video.duration);
    const unlisted = this.data.unlisted.filter((id) => !this.byId.has(id));
    this.undecided = this.events.filter(isDoubt).length + unlisted.length + this.data.undecided;
    this.changed();
  }

  /** A team's name on this page. Earlier work may call it by its kit; any other is a new team. */
  #enlist(team) {
    if (!team || this.teams.has(team)) return team;
    const [wearer] = [...this.teams].find(([, kit]) => kit === team) ?? [];
    if (!wearer) this.teams.set(team, null);
    return wearer ?? team;
  }

  #rename(team, name) {
    for (const event of this.byId.values()) if (event.team === team) event.team = name;
    if (name !== team && this.teams.has(name)) this.teams.delete(team);
    else this.teams = new Map([...this.teams].map(([other, kit]) => [other === team ? name : other, kit]));
  }

  /** One pass has one row, however many lists have named it. The row that was worked on stays. */
  #dropRepeats(named, carried) {
    const { byId, events, sources } = this;
    const drop = (repeat, event) => {
      byId.delete(repeat.id);
      if (repeat.truth) Object.assign(event, { truth: repeat.truth, mark: repeat.mark });
    };
    const untouchedNear = ({ time, label }, reach) =>
      events
        .slice(firstFrom(events, time - reach), firstFrom(events, time + reach))
        .filter((other) => other.label === label && !named.has(other.id) && byId.has(other.id) && !isTrueEvent(other))
        .sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time))[0];

    for (const event of carried.map((id) => byId.get(id))) {
      if (!this.data.hasTruth) delete event.mark;
      if (byId.has(event.foundBy)) byId.get(event.foundBy).truth = event.id;
      // Its place in the other list, or its corrected place if this list is the export of the work.
      const repeat = (!event.added && untouchedNear(sources.get(event.id), SAME_EVENT_S)) || untouchedNear(event, 1e-3);
      if (repeat) drop(repeat, event);
    }
    for (const event of events) {
      const truth = byId.has(event.id) && byId.get(event.truth);
      if (!truth) continue;
      if (truth.status === "accepted" && event.status !== "accepted") byId.delete(event.id);
      else if (event.status === "accepted") byId.delete(truth.id);
      else truth.finder = event;
    }
    this.events = events.filter(({ id }) => byId.has(id));
  }
}
