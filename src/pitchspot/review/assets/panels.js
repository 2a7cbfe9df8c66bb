// The parts of the page that only mirror state: progress, filters, toolbars and the ring on the picture.

const RING_FADE_S = 0.7;

/** Fill `parent` with buttons, keeping the keyboard's focus on the one in the same place. */
function setButtons(parent, buttons) {
  const focused = [...parent.children].indexOf(document.activeElement);
  parent.replaceChildren(...buttons);
  buttons[focused]?.focus();
}

function classChip(work, label, note, pressed, onclick) {
  const name = element("span", { className: "name" }, label);
  const chip = element("button", { className: "chip", title: label, ariaPressed: pressed, onclick }, name, note);
  return tinted(chip, work.colour(label));
}

function renderProgress({ work, confident }) {
  const count = (status) => confident.filter((event) => event.status === status).length;
  const decided = confident.length - count("undecided");
  const labelled = formatTime(Spans.length(work.labelled));
  $("progress-text").textContent = `${decided} of ${confident.length} reviewed · ${labelled} labelled`;
  for (const status of ["accepted", "rejected"]) {
    $(`progress-${status}`).style.width = `${(100 * count(status)) / (confident.length || 1)}%`;
  }
  $("undo").disabled = !work.log.length;
}

function renderFilters(view) {
  const { work, confident, wanted, settings } = view;
  const count = (events, test) => element("small", {}, events.filter(test).length);
  const chips = work.classes.map((label) => {
    const on = !settings.hidden.includes(label);
    const hidden = on ? [...settings.hidden, label] : settings.hidden.filter((other) => other !== label);
    return classChip(work, label, count(confident, (event) => event.label === label), on, () => view.set({ hidden }));
  });
  const tabs = Object.entries(view.tabs).map(([tab, test]) =>
    element("button", { ariaPressed: tab === settings.tab, onclick: () => view.set({ tab }) }, tab, count(wanted, test)),
  );
  setButtons($("class-filter"), chips);
  setButtons($("show-filter"), tabs);
  $("min-score").value = settings.minScore;
  $("min-score-text").textContent = settings.minScore.toFixed(2);
}

function renderVerdict({ work, selected }, actions) {
  const chips = work.classes.map((label, index) => {
    const key = index < 9 ? element("kbd", {}, index + 1) : "";
    return classChip(work, label, key, label === selected?.label, () => actions.setClass(index));
  });
  setButtons($("class-picker"), chips);
  $("verdict").disabled = !selected;
  $("event-time").textContent = selected ? formatTime(selected.time, 2) : "–";
  $("accept").ariaPressed = selected?.status === "accepted";
  $("reject").ariaPressed = selected?.status === "rejected";
}

function renderPlayback({ work, selected }, { time, video }) {
  const clock = matchClock(time, work.kickOffs);
  $("video-time").textContent = formatTime(time, 2);
  Object.assign($("match-clock"), { hidden: clock === null, textContent: clock });
  $("play-icon").setAttribute("href", video.paused ? "#icon-play" : "#icon-pause");
  $("speed").textContent = `${video.playbackRate}×`;

  const placed = selected && selected.x !== null;
  const away = placed ? Math.abs(time - selected.time) : Infinity;
  const [left, top] = (placed ? [selected.x, selected.y] : [0.5, 0.5]).map((share) => `${100 * share}%`);
  $("picture").style.transformOrigin = `${left} ${top}`;
  $("ring").hidden = away > REPLAY_S + 0.1;
  if ($("ring").hidden) return;
  Object.assign($("ring").style, { left, top, opacity: Math.max(0.35, 1 - away / RING_FADE_S) });
  tinted($("ring"), work.colour(selected.label)).firstElementChild.textContent = selected.label;
}
