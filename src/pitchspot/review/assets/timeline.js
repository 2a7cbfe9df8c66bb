// The timeline's window on the video: zooming, panning, scrubbing and picking.

const FIRST_WINDOW_S = 90;
const NARROWEST_WINDOW_S = 2;
const PICK_REACH_PX = 7;

class Timeline {
  #followed = null;

  #draw = batched(() => {
    const inSight = [this.start, this.start + this.length];
    drawLanes(new Sheet($("lanes"), ...inSight), this.view, this.curves, this.laneHeight);
    drawOverview(new Sheet($("overview"), 0, this.duration), this.view, inSight);
  }, requestAnimationFrame);

  constructor(view, player, onPick) {
    Object.assign(this, { view, player, onPick });
    const { video, curves } = view.work.data;
    this.duration = video.duration;
    [this.start, this.length] = [0, Math.min(video.duration, FIRST_WINDOW_S)];
    this.curves = new Map(curves.map(({ label, rate, base64 }) => [label, { rate, values: decodeBytes(base64) }]));

    onDrag($("lanes"), (pointer) => this.#point(pointer));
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

  get laneHeight() {
    return clamp(Math.floor((0.14 * innerHeight) / this.view.work.classes.length), 16, 42);
  }

  render() {
    const { work } = this.view;
    const names = work.classes.map((label) => element("span", { className: "name", title: label }, label));
    $("lane-names").replaceChildren(...names.map((name) => tinted(name, work.colour(name.title))));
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
    this.#placePlayhead();
  }

  #placePlayhead() {
    $("playhead").style.left = `${(100 * (this.player.time - this.start)) / this.length}%`;
  }

  #timeAt(offsetX) {
    return this.start + clamp(offsetX / $("lanes").clientWidth, 0, 1) * this.length;
  }

  #point({ type, offsetX, offsetY }) {
    const time = this.#timeAt(offsetX);
    const label = this.view.work.classes[Math.floor((offsetY - RULER_HEIGHT) / this.laneHeight)];
    const reach = (PICK_REACH_PX / $("lanes").clientWidth) * this.length;
    const distance = (event) => Math.abs(event.time - time);
    if (type === "pointerdown") {
      const near = this.view.shown.filter((event) => event.label === label && distance(event) <= reach);
      this.picked = near.sort((a, b) => distance(a) - distance(b))[0];
      if (this.picked) this.onPick(this.picked);
    }
    if (!this.picked) this.player.show(time);
  }

  #wheel(wheel) {
    wheel.preventDefault();
    const sideways = wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
    const pixels = wheel.deltaX || wheel.deltaY;
    if (sideways) this.#look(this.start + (pixels / $("lanes").clientWidth) * this.length, this.length);
    else this.zoom(Math.exp(wheel.deltaY / 400), this.#timeAt(wheel.offsetX));
  }
}

function decodeBytes(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}
