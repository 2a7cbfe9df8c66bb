// Which time counts as labelled. Training takes all labelled time without an event for background,
// so time is labelled only where there is evidence that it was reviewed.

const REPLAY_S = 1.5; // an event is played from this long before it to this long after
const MOMENT_S = 0.3; // a verdict speaks for this much on each side, played or not
const DOUBT_S = 0.5; // an undecided event leaves this much on each side unlabelled
const SLIVER_S = 0.1; // what doubt leaves of a span is dropped if it is shorter
const HICCUP_S = 0.25; // pausing and playing on can leave this much between two played spans

const around = ({ time }, reach) => [time - reach, time + reach];

// A true event that the model found is asked about once, as the model's event.
const isDoubt = (event) => event.status === "undecided" && !event.finder;

/** The parts of `stretch` that were played. */
function playedParts(stretch, watched) {
  const widened = watched.map(([start, end]) => [start - HICCUP_S / 2, end + HICCUP_S / 2]);
  return Spans.intersect([stretch], widened).map((span) => span.map((time) => +time.toFixed(3)));
}

/** What was watched around each verdict and what was marked as reviewed, less the undecided events. */
function labelledSpans({ events, watched, stretches }, duration) {
  const decided = events.filter((event) => event.status !== "undecided");
  const replayed = Spans.intersect(watched, decided.map((event) => around(event, REPLAY_S)));
  const reviewed = [...replayed, ...decided.map((event) => around(event, MOMENT_S)), ...stretches];
  const doubts = events.filter(isDoubt);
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
