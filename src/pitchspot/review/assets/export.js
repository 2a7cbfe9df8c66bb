// The accepted events as a DFL label file, with every column that they came with.

/** A CSV cell that a spreadsheet shows as text; pitchspot's readers take the apostrophe off again. */
function textCell(text) {
  const inert = /^'*[=+\-@\t\r]/.test(text) && !/^[+-]\d+([.,]\d+)?$/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** An event's cells after its class, by column. Those with nothing in them are left out. */
function cellsOf(event, { halves, teams, undecided, data }) {
  const cells = new Map([["team", event.team], ["outcome", event.outcome], ...(event.more ?? []), ...data.video.cells]);
  for (const [column, [field, decimals]] of Object.entries(data.numbers)) cells.set(column, event[field]?.toFixed(decimals));
  const [time, kit] = [frameTime(event.time, data.video), teams.get(event.team)];
  cells.set("kit", kit !== event.team && kit);
  if (halves.some(Boolean)) cells.set("half", `${halfAt(time, halves) || ""}`).set("match_clock", matchClock(time, halves));
  if (event.inBulk) cells.set("accepted", "by score");
  else if (cells.get("accepted") === "by score") cells.delete("accepted");
  // That nothing is left to decide speaks for the match only if a model has looked at it, and it is known how much.
  cells.set("undecided", (undecided || data.searched) && `${undecided}`);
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
  const ours = ["team", "outcome", ...Object.keys(data.numbers)].filter((column) => used.has(column));
  const columns = [...new Set(["event_attributes", "x", "y", ...ours, ...used])];
  const lines = [
    ["video_id", "time", "event", ...columns],
    ...rows.map(({ time, label, cells }) => [data.video.id, time.toFixed(3), label, ...columns.map((column) => cells.get(column) ?? "")]),
  ].map((line) => `${line.map(textCell).join(",")}\n`);
  const text = [...new Set(lines)].join("");
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text; // Excel needs the mark to read accents
}
