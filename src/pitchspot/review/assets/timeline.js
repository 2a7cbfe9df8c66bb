// The timeline's window on the video: zooming, panning, scrubbing and picking.

const FIRST_WINDOW_S = 90;
const NARROWEST_WINDOW_S = 2;
const PICK_REACH_PX = 7;
const DRAG_PX = 4;
const LANE_HEIGHT = { least: 16, most: 42, shareOfWindow: 0.14 };

class Timeline {
  #followed = null;
  #pressedAt = null; // until the press becomes a drag

  #draw = batched(() => {
    if (!$("lanes").clientWidth) return;
    const inSight = [this.start, this.start + this.length];
    drawLanes(new Sheet($("lanes"), ...inSight), this.view, this.curves, this);
    drawOverview(new Sheet($("overview"), 0, this.duration), this.view, inSight);
  }, requestAnimationFrame);

  constructor(view, player, onPick) {
    Object.assign(this, { view, player, onPick });
    const { video, curves } = view.work.data;
    this.duration = video.duration;
    [this.start, this.length] = [0, Math.min(video.duration, FIRST_WINDOW_S)];
    this.curves = new Map(curves.map(({ label, rate, base64 }) => [label, { rate, values: decodeBytes(base64) }]));

    onDrag($("lanes"), (pointer) => this.#drag(pointer));
    $("lanes").addEventListener("click", (pointer) => this.#pressedAt !== null && this.#click(pointer));
    onDrag($("overview"), ({ offsetX }) => {
      this.#look((offsetX / $("overview").clientWidth) * this.duration - this.length / 2, this.length);
    });
    $("lanes").addEventListener("wheel", (wheel) => this.#wheel(wheel), { passive: false });
    addEventListener("resize", () => this.render());
    new ResizeObserver(() => this.#draw()).observe($("lanes"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw());
    view.onChange(batched(() => this.render()));
    player.onChange(() => this.#follow());
  }

  /** The classes in each lane: one each if there is room, or else those that the filter lists, or all in one. */
  get lanes() {
    const { work, settings } = this.view;
    const room = Math.max(4, (LANE_HEIGHT.shareOfWindow * innerHeight) / LANE_HEIGHT.least);
    const listed = work.classes.filter((label) => !settings.hidden.includes(label));
    const apart = [work.classes, listed].find((classes) => classes.length && classes.length <= room);
    return apart?.map((label) => [label]) ?? [listed];
  }

  get laneHeight() {
    const { least, most, shareOfWindow } = LANE_HEIGHT;
    return clamp(Math.floor((shareOfWindow * innerHeight) / this.lanes.length), least, most);
  }

  render() {
    const { work } = this.view;
    const names = this.lanes.map((classes) => {
      const [title, colour] = classes.length === 1 ? [classes[0], work.colour(classes[0])] : [`${classes.length} classes`, "var(--muted)"];
      return tinted(element("span", { className: "name", title }, title), colour);
    });
    $("lane-names").replaceChildren(...names);
    $("lane-names").style.cssText = `--ruler-height: ${RULER_HEIGHT}px; --lane-height: ${this.laneHeight}px`;
    this.#draw();
  }

  /** Scale the window's length by `factor`, keeping the time `anchor` where it is. */
  zoom(factor, anchor = clamp(this.player.time, this.start, this.start + this.length)) {
    const length = Math.min(Math.max(this.length * factor, NARROWEST_WINDOW_S), this.duration);
    this.#look(anchor - ((anchor - this.start) * length) / this.length, length);
  }

  #look(start, length) {
    [this.start, this.length] = [clamp(start, 0, this.duration - length), length];
    this.#draw();
    this.#placePlayhead();
  }

  /** Turn the page when the playhead moves out of sight; leave a window that was panned away from a still one. */
  #follow() {
    const { time } = this.player;
    const outside = time < this.start || time > this.start + this.length;
    if (outside && time !== this.#followed) this.#look(time - this.length / 5, this.length);
    this.#followed = time;
    if (this.view.work.opened !== null) this.#draw();
    this.#placePlayhead();
  }

  #placePlayhead() {
    $("playhead").style.left = `${(100 * (this.player.time - this.start)) / this.length}%`;
  }

  #timeAt(offsetX) {
    return this.start + clamp(offsetX / $("lanes").clientWidth, 0, 1) * this.length;
  }

  #drag({ type, offsetX }) {
    if (type === "pointerdown") this.#pressedAt = offsetX;
    else if (Math.abs(offsetX - this.#pressedAt) > DRAG_PX) this.#pressedAt = null;
    if (this.#pressedAt === null) this.player.show(this.#timeAt(offsetX));
  }

  /** A pin plays its event. Elsewhere the video goes to that time, and an event that is on show there is selected. */
  #click({ offsetX, offsetY }) {
    const { shown, selected } = this.view;
    const time = this.#timeAt(offsetX);
    const classes = this.lanes[Math.floor((offsetY - RULER_HEIGHT) / this.laneHeight)] ?? [];
    const reach = (PICK_REACH_PX / $("lanes").clientWidth) * this.length;
    const distance = (event) => Math.abs(event.time - time);
    const near = shown.filter((event) => distance(event) <= reach).sort((a, b) => distance(a) - distance(b));
    const pin = near.find((event) => classes.includes(event.label));
    if (pin) return this.onPick(pin);
    if (near.length && distance(near[0]) <= REPLAY_S && distance(selected) > MOMENT_S) this.view.select(near[0].id);
    this.player.show(time);
  }

  #wheel(wheel) {
    wheel.preventDefault();
    const sideways = wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
    const pixels = wheel.deltaX || wheel.deltaY;
    if (sideways) this.#look(this.start + (pixels / $("lanes").clientWidth) * this.length, this.length);
    else this.zoom(Math.exp(wheel.deltaY / 400), this.#timeAt(wheel.offsetX));
  }
}
