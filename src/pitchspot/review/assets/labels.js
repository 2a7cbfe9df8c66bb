// From verdicts to DFL labels. Training takes all labelled time without an event for background,
// so time is labelled only where there is evidence that it was reviewed.

const REPLAY_S = 1.5; // an event is played from this long before it to this long after
const MOMENT_S = 0.3; // a verdict speaks for this much on each side, played or not
const DOUBT_S = 0.5; // an undecided event leaves this much on each side unlabelled
const SLIVER_S = 0.1; // what doubt leaves of a span is dropped if it is shorter

const around = ({ time }, reach) => [time - reach, time + reach];

/** What was watched around each verdict and what was marked as reviewed, less the undecided events. */
function labelledSpans({ events, watched, stretches }, duration) {
  const decided = events.filter((event) => event.status !== "undecided");
  const replayed = Spans.intersect(watched, decided.map((event) => around(event, REPLAY_S)));
  const reviewed = [...replayed, ...decided.map((event) => around(event, MOMENT_S)), ...stretches];
  // A true event that the model found is asked about once, as the model's event.
  const doubts = events.filter((event) => event.status === "undecided" && !("foundAt" in event));
  const accepted = decided.filter((event) => event.status === "accepted");
  const pieces = Spans.subtract(reviewed, doubts.map((event) => doubtAround(event, accepted)));
  const sure = pieces.filter(([start, end]) => end - start >= SLIVER_S);
  // However tightly doubt hems it in, an accepted event lies in labelled time.
  return Spans.intersect([...sure, ...accepted.map((event) => around(event, 0.002))], [[0, duration]]);
}

/** The doubt around an undecided event stops half way to an accepted one. */
function doubtAround({ time }, accepted) {
  const next = firstFrom(accepted, time);
  return [
    Math.max(time - DOUBT_S, (time + (accepted[next - 1]?.time ?? -Infinity)) / 2),
    Math.min(time + DOUBT_S, (time + (accepted[next]?.time ?? Infinity)) / 2),
  ];
}

/** A CSV cell that a spreadsheet shows as text; pitchspot's readers take the apostrophe off again. */
function textCell(text) {
  const inert = /^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return /[",;\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function labelsCsv(videoId, { events, labelled }) {
  const rows = [
    ...labelled.map(([time]) => ({ time, label: "start" })),
    ...events.filter((event) => event.status === "accepted"),
    ...labelled.map(([, time]) => ({ time, label: "end" })),
  ].sort((a, b) => a.time - b.time);
  const lines = rows.map(({ time, label, x, y }) =>
    [textCell(videoId), time.toFixed(3), textCell(label), "", x?.toFixed(4), y?.toFixed(4)].join(","),
  );
  return ["video_id,time,event,event_attributes,x,y", ...new Set(lines), ""].join("\n");
}
