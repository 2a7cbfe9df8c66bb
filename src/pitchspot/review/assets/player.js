// The video: exact seeking, replays of an event, and a record of what was really played.

const SPEEDS = [1, 0.5, 0.25, 2];
const LONGEST_FLIGHT_S = 6;
// A busy Chromium can keep the old picture through a seek that closely follows loading or playing. So a second
// seek is made then, this share of a frame away.
const NUDGE = 0.1;

/** Where to seek for the frame nearest to `time`: its middle, so that rounding cannot land on the one before. */
function frameMiddle(time, info) {
  return frameTime(time, info) + 0.5 / info.fps;
}

/** A replay follows a pass until it has arrived. */
function replayEnd({ time, endTime }) {
  return clamp((endTime ?? time) + MOMENT_S, time + REPLAY_S, time + LONGEST_FLIGHT_S);
}

const inReplay = (time, event) => time >= event.time - REPLAY_S - 0.1 && time <= replayEnd(event) + 0.1;

class Player extends Observable {
  #replaying = null; // the event to come back to when its replay ends
  #played = null; // the span played since the last seek or pause
  #queued = null; // where to seek once the running seek has ended
  #animation = 0;

  constructor(video, info, onWatched) {
    super();
    Object.assign(this, { video, info, onWatched });
    video.addEventListener("play", () => this.#tick());
    video.addEventListener("pause", () => this.#report());
    video.addEventListener("ended", () => this.#replaying && this.show(this.#replaying.time));
    video.addEventListener("seeked", () => this.#seek());
    video.addEventListener("loadeddata", () => {
      this.#queued ??= video.currentTime + NUDGE / info.fps;
      this.#seek();
    });
    for (const type of ["pause", "seeked", "ratechange", "loadedmetadata"]) {
      video.addEventListener(type, () => this.changed());
    }
    document.addEventListener("visibilitychange", () => document.hidden && video.pause());
    addEventListener("pagehide", () => this.#report());
  }

  /** The time of the frame on show, or on its way. */
  get time() {
    const { fps, duration } = this.info;
    return Math.min(Math.floor(this.#position * fps + 1e-3), Math.round(duration * fps) - 1) / fps;
  }

  get #position() {
    return this.#queued ?? this.video.currentTime;
  }

  /** Count what has been played up to now as watched, and play on. */
  flush() {
    const end = this.#played?.[1];
    this.#report();
    if (end !== undefined) this.#played = [end, end];
  }

  /** Pause at `time`. */
  show(time) {
    this.#report();
    this.#replaying = null;
    const middle = frameMiddle(time, this.info);
    if (!this.video.paused) {
      this.video.pause();
      this.#queued = middle + NUDGE / this.info.fps;
      this.#seek();
    }
    this.#queued = middle;
    this.#seek();
    this.changed();
  }

  /** Going frame by frame counts as watching; skipping does not. */
  step(frames) {
    const from = this.time;
    this.show(from + frames / this.info.fps);
    if (Math.abs(frames) === 1) this.onWatched([from, this.time].sort((a, b) => a - b));
  }

  /** Play the seconds around an event, then rest on its frame. */
  replay(event) {
    this.show(event.time - REPLAY_S);
    this.#replaying = event;
    this.#play();
  }

  playPause() {
    this.#replaying = null;
    if (this.video.paused) this.#play();
    else this.video.pause();
  }

  nextSpeed() {
    this.video.playbackRate = SPEEDS[(SPEEDS.indexOf(this.video.playbackRate) + 1) % SPEEDS.length];
  }

  /** One seek at a time: Chromium never ends a seek that is left and then asked for again. */
  #seek() {
    if (this.#queued === null || this.video.seeking) return;
    this.video.currentTime = this.#queued;
    this.#queued = null;
  }

  #play() {
    // The promise is rejected whenever a quick next key interrupts it; a broken video has its own message.
    this.video.play().catch(() => {});
  }

  #tick() {
    cancelAnimationFrame(this.#animation);
    if (this.video.paused) return;
    const now = this.#position;
    // A jump means that the page stalled, and nobody saw the time between.
    if (this.#played && Math.abs(now - this.#played[1]) > 1) this.#report();
    this.#played = [this.#played?.[0] ?? now, now];
    if (this.#replaying && now >= replayEnd(this.#replaying)) this.show(this.#replaying.time);
    this.changed();
    this.#animation = requestAnimationFrame(() => this.#tick());
  }

  #report() {
    const played = this.#played;
    this.#played = null;
    if (played && played[1] > played[0]) this.onWatched(played);
  }
}
