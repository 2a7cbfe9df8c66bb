// Times as people read them. The match clock follows the rules of match_clock.py.

const [HALF_S, INTERVAL_S, LONGEST_ADDED_S, SHORTEST_PAUSE_S, AFTER_LAST_S] = [45 * 60, 15 * 60, 10 * 60, 90, 10];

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

/** The first half's end: the first pause after 45 minutes that is longer than nearly all those before. */
function halfTime(kickOff, second, times) {
  const [due, limit] = [kickOff + HALF_S, second ?? Infinity];
  const edges = [kickOff, ...times.filter((time) => time > kickOff && time < due), due];
  const waits = Float64Array.from(edges.slice(1), (time, index) => time - edges[index]).sort();
  const pause = Math.max(SHORTEST_PAUSE_S, waits[Math.floor(0.99 * waits.length)]);
  let last = due - AFTER_LAST_S;
  for (const time of times) if (time > last && time < limit && time - last <= pause) last = time;
  if (last - due <= LONGEST_ADDED_S) return last + AFTER_LAST_S;
  return second === undefined ? due : Math.min(Math.max(due, limit - INTERVAL_S), last + AFTER_LAST_S);
}

/** Each half as [start, end], or null if it is not known. In `marked`, an end may be missing. */
function halvesOf([first, second], events) {
  const isLikely = ({ status, score }) => status === "accepted" || (status === "undecided" && (score ?? 1) >= 0.5);
  const end = first && (first[1] ?? halfTime(first[0], second?.[0], events.filter(isLikely).map(({ time }) => time)));
  return [first && [first[0], Math.min(end, second?.[0] ?? Infinity)], second && [second[0], second[1] ?? Infinity]];
}

/** 1 or 2; 0 outside the halves that are known. */
const halfAt = (time, halves) => halves.findLastIndex((half) => half && time >= half[0] - 1e-6 && time <= half[1]) + 1;

/** The match clock at a time in the video, such as "12:34" or "45+1:10"; null outside the halves. */
function matchClock(time, halves, decimals = 0) {
  const half = halfAt(time, halves);
  if (!half) return null;
  const played = time - halves[half - 1][0];
  if (played >= HALF_S - 1e-6) return `${45 * half}+${formatTime(played - HALF_S, decimals)}`;
  return formatTime((half - 1) * HALF_S + played, decimals);
}

/** When an event is, by the match clock if there is one. */
function whenIs({ time }, { halves, data }) {
  const shown = frameTime(time, data.video);
  return matchClock(shown, halves) ?? formatTime(shown, 2);
}

/** A sentence that asks for the kick-off that a whole match still lacks, or nothing. */
function missingKickOff({ halves: [first, second], data }) {
  if (first && !second && data.video.duration - first[1] > INTERVAL_S) return " Mark the second half's kick-off too, with Shift+H.";
  return second && !first && second[0] > INTERVAL_S ? " Mark the first half's kick-off too, with H." : "";
}
