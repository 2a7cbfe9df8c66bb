// The accepted events as a DFL label file, with every column that they came with.

/** A CSV cell that a spreadsheet shows as text; pitchspot's readers take the apostrophe off again. */
function textCell(text) {
  const inert = /^'*[=+\-@\t\r]/.test(text) && !/^[+-]\d+([.,]\d+)?$/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** An event's cells after its class, by column. Those with nothing in them are left out. */
function cellsOf(event, { kickOffs, data }) {
  const cells = new Map([
    ["x", event.x?.toFixed(4)],
    ["y", event.y?.toFixed(4)],
    ["team", event.team],
    ["outcome", event.outcome],
  ]);
  const movedPastArrival = event.time > (event.endTime ?? Infinity);
  if (!movedPastArrival) {
    cells.set("end_time", event.endTime?.toFixed(3)).set("end_x", event.endX?.toFixed(4)).set("end_y", event.endY?.toFixed(4));
  }
  for (const [column, text] of event.more ?? []) cells.set(column, text);
  const time = frameTime(event.time, data.video);
  const half = halfAt(time, kickOffs);
  if (half !== null) cells.set("half", `${half + 1}`).set("match_clock", matchClock(time, kickOffs));
  if (event.inBulk) cells.set("accepted", "by score");
  else if (cells.get("accepted") === "by score") cells.delete("accepted");
  return new Map([...cells].filter(([, text]) => text));
}

function labelsCsv(work) {
  const { events, labelled, data } = work;
  const marker = (label) => (time) => ({ time, label, cells: new Map() });
  // An apostrophe tells a class that is only called start or end from the rows that bound labelled time.
  const row = (event) => ({ time: event.time, label: event.label.replace(/^'*(start|end)$/i, "'$&"), cells: cellsOf(event, work) });
  const rows = [
    ...labelled.map(([start]) => start).map(marker("start")),
    ...events.filter(({ status }) => status === "accepted").map(row),
    ...labelled.map(([, end]) => end).map(marker("end")),
  ].sort((a, b) => a.time - b.time);
  const used = new Set(rows.flatMap(({ cells }) => [...cells.keys()]));
  const ours = ["team", "outcome", "end_time", "end_x", "end_y"].filter((column) => used.has(column));
  const columns = [...new Set(["event_attributes", "x", "y", ...ours, ...used])];
  const lines = [
    ["video_id", "time", "event", ...columns],
    ...rows.map(({ time, label, cells }) => [data.video.id, time.toFixed(3), label, ...columns.map((column) => cells.get(column) ?? "")]),
  ].map((line) => `${line.map(textCell).join(",")}\n`);
  const text = [...new Set(lines)].join("");
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text; // Excel needs the mark to read accents
}
