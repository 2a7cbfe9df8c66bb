// Times as people read them.

const HALF_S = 45 * 60;

/** 754.5 is "12:34.50" with two decimals. Minutes run past 60, as they do in a match. */
function formatTime(seconds, decimals = 0) {
  const ticks = 10 ** decimals;
  const whole = Math.floor(Math.abs(seconds) * ticks + 1e-6);
  const rest = ((whole % (60 * ticks)) / ticks).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${seconds < 0 && whole ? "−" : ""}${Math.floor(whole / (60 * ticks))}:${rest}`;
}

/** The time of the frame nearest to `time`. Every time on the page is shown as its frame's. */
function frameTime(time, { fps, duration }) {
  return clamp(Math.round(time * fps), 0, Math.round(duration * fps) - 1) / fps;
}

/** 0 or 1; null until a kick-off is marked. */
function halfAt(time, kickOffs) {
  if (kickOffs[1] !== null && (time >= kickOffs[1] || kickOffs[0] === null)) return 1;
  return kickOffs[0] === null ? null : 0;
}

/** The match clock at a time in the video, such as "12:34" or "45+1:10"; null until a kick-off is marked. */
function matchClock(time, kickOffs, decimals = 0) {
  const half = halfAt(time, kickOffs);
  if (half === null) return null;
  const played = time - kickOffs[half];
  if (played >= HALF_S) return `${45 * (half + 1)}+${formatTime(played - HALF_S, decimals)}`;
  return formatTime(half * HALF_S + played, decimals);
}

/** When an event is, by the match clock if there is one. */
function whenIs({ time }, { kickOffs, data }) {
  const shown = frameTime(time, data.video);
  return matchClock(shown, kickOffs) ?? formatTime(shown, 2);
}
