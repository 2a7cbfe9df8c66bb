// The list of events. Only the rows in sight exist, so its length costs nothing.

const ROW_HEIGHT = 68;
const SPARE_ROWS = 4;

class EventList {
  #rows = new Map();
  #revealed = null;

  constructor(view, thumbnails, onPick) {
    Object.assign(this, { view, thumbnails, onPick });
    $("rows").style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    $("list").addEventListener("scroll", () => this.#fill());
    new ResizeObserver(() => this.render()).observe($("list"));
    view.onChange(batched(() => this.render()));
  }

  render() {
    const { shown, selected, work } = this.view;
    $("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
    $("empty").hidden = shown.length > 0;
    $("empty").textContent = work.events.length ? "No event passes the filters." : "No events yet. Press E to add one.";
    // The list stays where it was scrolled to, until the selected row or the list around it changes.
    const index = shown.indexOf(selected);
    const place = [selected?.id, index, shown.length, $("list").clientHeight].join();
    if (place !== this.#revealed) this.#reveal(index);
    this.#revealed = place;
    this.#fill();
  }

  /** Scroll no further than it takes to show a row and, where there is room, its two neighbours. */
  #reveal(index) {
    if (index < 0) return;
    const { scrollTop, clientHeight } = $("list");
    const [top, margin] = [index * ROW_HEIGHT, clamp((clientHeight - ROW_HEIGHT) / 2, 0, ROW_HEIGHT)];
    $("list").scrollTop = clamp(scrollTop, top + ROW_HEIGHT + margin - clientHeight, top - margin);
  }

  #fill() {
    const { scrollTop, clientHeight } = $("list");
    const top = Math.floor(scrollTop / ROW_HEIGHT);
    const first = Math.max(0, top - SPARE_ROWS);
    const events = this.view.shown.slice(first, top + Math.ceil(clientHeight / ROW_HEIGHT) + SPARE_ROWS);
    const rows = new Map(events.map(({ id }) => [id, this.#rows.get(id) ?? this.#newRow(id)]));
    for (const [id, row] of this.#rows) if (!rows.has(id)) row.remove();
    this.#rows = rows;
    events.forEach((event, offset) => this.#describe(rows.get(event.id), event, first + offset));
    this.thumbnails.want(events.slice(top - first));
  }

  #newRow(id) {
    const row = $("row").content.firstElementChild.cloneNode(true);
    // The list may shift at the first click of two, and bring another row under the second.
    row.addEventListener("click", ({ detail }) => detail < 2 && this.onPick(this.view.work.byId.get(id)));
    return $("rows").appendChild(row);
  }

  #describe(row, event, index) {
    const { work, selected, shown } = this.view;
    const look = [index, shown.length, event === selected].join();
    if (row.event === event && row.look === look) return;
    Object.assign(row, { event, look, ariaSelected: event === selected, ariaPosInSet: index + 1, ariaSetSize: shown.length });
    Object.assign(row.dataset, { status: event.status, mark: event.mark ?? "" });
    tinted(row, work.colour(event.label)).style.top = `${index * ROW_HEIGHT}px`;

    const part = (selector) => row.querySelector(selector);
    part(".thumbnail").replaceChildren(this.thumbnails.canvas(event));
    part(".name").textContent = part(".name").title = event.label;
    part(".when").textContent = whenIs(event, work);
    part(".team").textContent = part(".team").title = event.team ?? "";
    if (event.team) tinted(part(".team"), work.teamColour(event.team));
    part(".outcome").textContent = event.outcome === "lost" ? "lost" : "";
    part(".mark").textContent = event.mark ?? "";
    part(".score").hidden = event.score === null;
    part(".score span").textContent = event.score === null ? "" : formatScore(event.score);
    part(".score i").style.width = `${100 * clamp(event.score, 0, 1)}%`;
    part(".status").ariaLabel = event.status;
    part(".status use").setAttribute("href", `#icon-${event.status}`);
  }
}
