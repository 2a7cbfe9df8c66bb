// Drawing the timeline: a ruler, the labelled time, and for each class its score curve and its events.

const RULER_HEIGHT = 24;
const TICK_STEPS_S = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];

/** A cleared canvas, sharp on any screen, whose width stands for the time from `start` to `end`. */
class Sheet {
  constructor(canvas, start, end) {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this, { start, end, width, height, pen: canvas.getContext("2d") });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    this.pen.font = `11px ${style.fontFamily}`;
    const names = ["panel", "line", "text", "muted", "good", "bad", "warn"];
    this.theme = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  }

  x(time) {
    return ((time - this.start) / (this.end - this.start)) * this.width;
  }

  ink(colour, alpha = 1) {
    this.pen.fillStyle = this.pen.strokeStyle = colour;
    this.pen.globalAlpha = alpha;
    return this.pen;
  }

  spans(spans, top, height, colour, alpha) {
    const pen = this.ink(colour, alpha);
    for (const [start, end] of spans) pen.fillRect(this.x(start), top, this.x(end) - this.x(start), height);
  }

  /** Ticks on the match clock in the halves, and on the video's time outside them. */
  ruler(halves) {
    const step = TICK_STEPS_S.find((step) => this.x(step) - this.x(0) > 70) ?? TICK_STEPS_S.at(-1);
    const decimals = step < 1 ? 1 : 0;
    const known = halves.filter(Boolean);
    const outside = Spans.subtract([[0, Infinity]], known).map(([from, to]) => [0, from && from + step / 2, to]);
    for (const [origin, from, to] of [...known.map(([from, to]) => [from, from, to]), ...outside]) {
      const last = (Math.min(to - 0.8 * step, this.end) - origin) / step;
      for (let tick = Math.ceil((Math.max(from, this.start - step) - origin) / step); tick <= last; tick++) {
        const time = origin + tick * step;
        const x = Math.round(this.x(time));
        this.ink(this.theme.line, 0.7).fillRect(x, 6, 1, this.height);
        const clock = matchClock(time + 1e-9, halves, decimals);
        this.ink(this.theme.muted, clock || !known.length ? 1 : 0.5).fillText(clock ?? formatTime(time, decimals), x + 6, 15);
      }
    }
  }

  /** Each column of pixels shows the highest score in its time, so no peak is lost when zoomed out. */
  curve({ values, rate }, floor, height, colour) {
    const pen = this.ink(colour, 0.25);
    const rowsPerColumn = ((this.end - this.start) * rate) / this.width;
    for (let x = 0; x < this.width; x++) {
      const row = this.start * rate + x * rowsPerColumn;
      const [before, after] = [values[Math.floor(row)] ?? 0, values[Math.ceil(row)] ?? 0];
      let peak = before + (row % 1) * (after - before);
      for (let i = Math.ceil(row); i < Math.min(row + rowsPerColumn, values.length); i++) peak = Math.max(peak, values[i]);
      if (peak > 2) pen.fillRect(x, floor, 1, (-peak / 255) * height);
    }
  }

  /** A pin as high as its score. Its head is hollow until accepted; a miss has a diamond. */
  pin(event, floor, height, colour, { head, selected }) {
    const [x, y] = [this.x(event.time), floor - clamp(event.score ?? 1, 0.1, 1) * height];
    const rejected = event.status === "rejected";
    const marked = { miss: this.theme.warn, "false alarm": this.theme.bad }[event.mark];
    const pen = this.ink(rejected ? this.theme.muted : (marked ?? colour), rejected ? 0.5 : 1);
    const radius = event.mark === "miss" ? 5 : 3.5;
    pen.lineWidth = 1.5;
    pen.fillRect(x - 0.6, y, 1.2, floor - y);
    if (!head && !selected) return;
    pen.beginPath();
    if (rejected) {
      for (const side of [-3, 3]) {
        pen.moveTo(x - side, y - 3);
        pen.lineTo(x + side, y + 3);
      }
    } else if (event.mark === "miss") {
      for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + dx * radius, y + dy * radius);
      pen.closePath();
    } else pen.arc(x, y, radius, 0, 2 * Math.PI);
    if (event.status === "undecided") pen.fillStyle = this.theme.panel;
    pen.fill();
    pen.stroke();
    if (!selected) return;
    pen.beginPath();
    pen.arc(x, y, radius + 3.5, 0, 2 * Math.PI);
    this.ink(this.theme.text).stroke();
  }
}

function drawLanes(sheet, { work, shown, selected }, curves, { lanes, laneHeight, player }) {
  const floors = new Map(lanes.flatMap((classes, lane) => classes.map((label) => [label, RULER_HEIGHT + (lane + 1) * laneHeight - 1])));
  const height = laneHeight - 9;
  sheet.spans(work.labelled, RULER_HEIGHT, sheet.height, sheet.theme.good, 0.1);
  sheet.ruler(work.halves);
  sheet.spans(work.labelled, RULER_HEIGHT - 3, 3, sheet.theme.good, 1);
  if (work.opened !== null) sheet.spans([[work.opened, player.time]], RULER_HEIGHT - 3, 3, sheet.theme.warn, 1);
  for (const [label, floor] of floors) {
    sheet.ink(sheet.theme.line).fillRect(0, floor, sheet.width, 1);
    if (curves.has(label)) sheet.curve(curves.get(label), floor, height, work.colour(label));
  }
  const events = shown.slice(firstFrom(shown, sheet.start), firstFrom(shown, sheet.end + 1e-6));
  const head = events.length < sheet.width / 5;
  for (const event of events.filter(({ label }) => floors.has(label))) {
    sheet.pin(event, floors.get(event.label), height, work.colour(event.label), { head, selected: event === selected });
  }
}

/** The whole video in one strip, with a frame around the part that the lanes show. */
function drawOverview(sheet, { work, shown }, [start, end]) {
  const ticks = new Map(shown.map((event) => [Math.round(sheet.x(event.time)), event.label]));
  for (const [x, label] of ticks) sheet.ink(work.colour(label), 0.6).fillRect(x, 6, 1, 8);
  sheet.spans(work.labelled, sheet.height - 3, 3, sheet.theme.good, 1);
  const pen = sheet.ink(sheet.theme.text, 0.08);
  pen.roundRect(sheet.x(start) + 0.5, 0.5, Math.max(3, sheet.x(end) - sheet.x(start) - 1), sheet.height - 1, 4);
  pen.fill();
  sheet.ink(sheet.theme.muted).stroke();
}
