// Times as people read them.

const HALF_S = 45 * 60;

/** 754.5 is "12:34.50" with two decimals. Minutes run past 60, as they do in a match. */
function formatTime(seconds, decimals = 0) {
  const ticks = 10 ** decimals;
  const whole = Math.floor(Math.abs(seconds) * ticks + 1e-6);
  const rest = ((whole % (60 * ticks)) / ticks).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${seconds < 0 && whole ? "−" : ""}${Math.floor(whole / (60 * ticks))}:${rest}`;
}

/** The match clock at a time in the video, such as "12:34" or "45+1:10"; null until a kick-off is marked. */
function matchClock(time, kickOffs) {
  const half = kickOffs[1] !== null && (time >= kickOffs[1] || kickOffs[0] === null) ? 1 : 0;
  if (kickOffs[half] === null) return null;
  const played = time - kickOffs[half];
  if (played >= HALF_S) return `${45 * (half + 1)}+${formatTime(played - HALF_S)}`;
  return formatTime(half * HALF_S + played);
}
