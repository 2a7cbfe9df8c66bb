// What is drawn on the picture: the ring on the event, the arrow to where a pass arrived, and the ball.

const RING_FADE_S = 0.7;
const BALL = { trailS: 0.5, longestStepS: 0.4, unseen: 0xffff };

/** The ball's track, from milliseconds and places in ten-thousandths of the picture. */
class BallTrack {
  constructor({ times, places }) {
    const [milliseconds, xy] = [new Uint32Array(decodeBytes(times).buffer), new Uint16Array(decodeBytes(places).buffer)];
    this.rows = Array.from(milliseconds, (ms, row) => {
      return { time: ms / 1000, place: xy[2 * row] === BALL.unseen ? null : [xy[2 * row] / 1e4, xy[2 * row + 1] / 1e4] };
    });
  }

  /** [x, y], or null where the ball was not seen. */
  at(time) {
    const row = firstFrom(this.rows, time - 1e-3);
    const [before, after] = [this.rows[row - 1], this.rows[row]];
    if (after?.time <= time + 1e-3) return after.place;
    if (!before?.place || !after?.place || after.time - before.time > BALL.longestStepS) return null;
    const share = (time - before.time) / (after.time - before.time);
    return before.place.map((value, axis) => value + share * (after.place[axis] - value));
  }

  /** Its places up to `time`, newest first, as far back as it was seen. */
  trail(time) {
    const places = [];
    for (let back = 0, place; back <= BALL.trailS && (place = this.at(time - back)); back += 0.05) places.push(place);
    return places;
  }
}

function renderOverlay({ work, selected, settings, placing }, { time }, ball) {
  const { aspect } = work.data.video;
  const point = ([x, y]) => [100 * aspect * x, 100 * y]; // the drawing is 100 units high
  const show = (id, shown) => $(id).toggleAttribute("hidden", !shown);
  const placed = selected && selected.x !== null;
  const [left, top] = (placed ? [selected.x, selected.y] : [0.5, 0.5]).map((share) => `${100 * share}%`);
  $("picture").style.transformOrigin = `${left} ${top}`;
  $("picture").classList.toggle("placing", placing);

  const ringed = placed && inReplay(time, selected);
  show("ring", ringed);
  if (ringed) {
    Object.assign($("ring").style, { left, top, opacity: Math.max(0.35, 1 - Math.abs(time - selected.time) / RING_FADE_S) });
    const caption = [selected.label, selected.team].filter(Boolean).join(" · ");
    tinted($("ring"), work.colour(selected.label)).firstElementChild.textContent = caption;
  }

  const arrow = ringed && Number.isFinite(selected.endX) && arrowPath(point([selected.x, selected.y]), point([selected.endX, selected.endY]));
  show("arrow", arrow);
  if (arrow) {
    for (const path of $("arrow").children) path.setAttribute("d", arrow);
    tinted($("arrow"), selected.outcome === "lost" ? "#ff6f7d" : "#ffffff").dataset.outcome = selected.outcome ?? "";
  }

  const trail = ball && settings.ball ? ball.trail(time).map(point) : [];
  show("ball", trail.length);
  if (!trail.length) return;
  $("ball-trail").setAttribute("points", trail.join(" "));
  $("ball-spot").setAttribute("cx", trail[0][0]);
  $("ball-spot").setAttribute("cy", trail[0][1]);
}

/** A line from the ring's edge with a head at `to`; null if there is no room for one. */
function arrowPath(from, to) {
  const [angle, length] = [Math.atan2(to[1] - from[1], to[0] - from[0]), Math.hypot(to[0] - from[0], to[1] - from[1])];
  const along = ([x, y], distance, turn = 0) => [x + distance * Math.cos(angle + turn), y + distance * Math.sin(angle + turn)];
  return length < 1 ? null : `M${along(from, Math.min(6.5, length / 3))} L${to} M${along(to, -3, 0.45)} L${to} L${along(to, -3, -0.45)}`;
}
