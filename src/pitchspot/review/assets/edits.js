// What an edit does to an event. Whatever a correction hides comes back if it is corrected back.

const NO_ARRIVAL = { outcome: null, endTime: null, endX: null, endY: null, endPitchX: null, endPitchY: null };
const NO_PITCH_PLACE = { pitchX: null, pitchY: null };

/** A challenge goes nowhere, so the arrival that it had as a pass is put aside. */
function applyEdit(event, set, challenges) {
  const [was, is] = [event.label, set.label ?? event.label].map((label) => challenges.includes(label.toLowerCase()));
  if (is && !was) {
    const arrival = Object.fromEntries(Object.keys(NO_ARRIVAL).map((key) => [key, event[key]]));
    Object.assign(event, NO_ARRIVAL, { arrival });
  } else if (was && !is) Object.assign(event, event.arrival);
  // Only the model knows where a place in the picture lies on the pitch.
  if ("x" in set) Object.assign(event, NO_PITCH_PLACE, { placedAt: event.time });
  event.placedAt ??= event.time;
  Object.assign(event, set);
}

/** After the last edit: a place holds only near its own moment, and a pass arrives after it is played. */
function dropStale(event) {
  if (Math.abs(event.time - event.placedAt) > MOMENT_S) Object.assign(event, NO_PITCH_PLACE, event.moved && { x: null, y: null });
  if (event.time > (event.endTime ?? Infinity)) Object.assign(event, NO_ARRIVAL, { outcome: event.outcome });
}
