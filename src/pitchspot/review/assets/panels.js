// The parts of the page that only mirror state: progress, filters and toolbars.

/** Fill `parent` with buttons, keeping the keyboard's focus on the one in the same place. */
function setButtons(parent, buttons) {
  const look = buttons.map((button) => button.outerHTML).join();
  if (look === parent.look) return; // a button that is replaced while it is held down loses its click
  const focused = [...parent.children].indexOf(document.activeElement);
  parent.replaceChildren(...buttons);
  parent.look = look;
  buttons[focused]?.focus();
}

function chip(text, colour, note, pressed, onclick) {
  const name = element("span", { className: "name" }, text);
  return tinted(element("button", { className: "chip", title: text, ariaPressed: pressed, onclick }, name, note), colour);
}

/** What "Accept all" would accept: the model's undecided events that pass every filter. */
function acceptable({ shown, settings }) {
  const passes = ({ score, label }) => score !== null && +formatScore(score) >= settings.minScore && !settings.hidden.includes(label);
  return shown.filter((event) => event.status === "undecided" && passes(event));
}

/** Of every event, whatever the filters hide. */
function renderProgress({ work }) {
  const count = (status) => work.events.filter((event) => event.status === status).length;
  const decided = count("accepted") + count("rejected");
  const total = decided + work.undecided;
  const labelled = formatTime(Spans.length(work.labelled));
  $("progress-text").textContent = `${decided} of ${total} reviewed · ${labelled} labelled`;
  for (const status of ["accepted", "rejected"]) {
    $(`progress-${status}`).style.width = `${(100 * count(status)) / (total || 1)}%`;
  }
  $("undo").disabled = !work.saved.log.length;
  $("redo").disabled = !work.saved.undone.length;
  $("mark").ariaPressed = work.opened !== null;
  notice("storage", work.unsaved && "This browser is not saving your work. Before you close the page, press ? and save a copy.");
}

function renderFilters(view) {
  const { work, confident, wanted, settings } = view;
  const count = (events, test) => element("small", {}, events.filter(test).length);
  const chips = work.classes.map((label) => {
    const toggle = () => {
      const others = settings.hidden.filter((other) => other !== label);
      view.set({ hidden: settings.hidden.includes(label) ? others : [...others, label] });
    };
    const note = count(confident, (event) => event.label === label);
    return chip(label, work.colour(label), note, !settings.hidden.includes(label), toggle);
  });
  const tabs = Object.entries(view.tabs).map(([tab, test]) =>
    element("button", { ariaPressed: tab === settings.tab, onclick: () => view.set({ tab }) }, tab, count(wanted, test)),
  );
  setButtons($("class-filter"), chips);
  setButtons($("show-filter"), tabs);
  $("min-score").value = settings.minScore;
  $("min-score-text").textContent = formatScore(settings.minScore);
  const waiting = acceptable(view).length;
  Object.assign($("accept-all"), { disabled: !waiting, textContent: waiting ? `Accept all ${waiting}` : "Accept all" });
}

function renderVerdict({ work, selected, placing }, actions) {
  const classes = work.classes.map((label, index) => {
    const key = index < 9 ? element("kbd", {}, index + 1) : "";
    return chip(label, work.colour(label), key, label === selected?.label, () => actions.setClass(index));
  });
  const teams = [...work.teams.keys()].map((team) => chip(team, work.teamColour(team), "", team === selected?.team, () => actions.setTeam(team)));
  if (teams.length) teams.push(chip("No team", "var(--muted)", "", !selected?.team, () => actions.setTeam(null)));
  for (const [picker, chips] of [[$("class-picker"), classes], [$("team-picker"), teams]]) {
    setButtons(picker, chips);
    const pressed = chips.find((button) => button.isConnected && button.ariaPressed === "true");
    const lines = picker.closest(".chips");
    if (pressed) lines.scrollTop = clamp(lines.scrollTop, pressed.offsetTop + pressed.offsetHeight - lines.clientHeight, pressed.offsetTop);
  }
  $("verdict").disabled = !selected;
  $("next-team").hidden = work.teams.size > 1;
  Object.assign($("name-team"), { hidden: !work.teams.size, disabled: !selected?.team });
  $("outcome").firstChild.textContent = { complete: "Complete", lost: "Lost" }[selected?.outcome] ?? (selected?.outcome || "Outcome");
  $("outcome").dataset.outcome = selected?.outcome ?? "";
  $("event-time").textContent = selected ? formatTime(frameTime(selected.time, work.data.video), 2) : "–";
  $("place").ariaPressed = placing;
  $("accept").ariaPressed = selected?.status === "accepted";
  $("reject").ariaPressed = selected?.status === "rejected";
}

function renderPlayback({ work }, { time, video }) {
  const clock = matchClock(time, work.halves);
  $("video-time").textContent = formatTime(time, 2);
  Object.assign($("match-clock"), { hidden: clock === null, textContent: clock });
  $("play-icon").setAttribute("href", video.paused ? "#icon-play" : "#icon-pause");
  $("speed").textContent = `${video.playbackRate}×`;
}
