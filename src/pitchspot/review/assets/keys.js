// The keyboard: one table gives the bindings, the help and the buttons' tooltips.

/** For each group: [action, description, ...keys]. */
const KEYS = {
  Watch: [
    ["next", "Next event", "↓", "J"],
    ["previous", "Previous event", "↑", "K"],
    ["nextUndecided", "Next undecided event", "N"],
    ["replay", "Replay the event", "Enter"],
    ["playPause", "Play or pause", "Space"],
    ["stepBack", "Back a frame", "←"],
    ["stepForward", "Forward a frame", "→"],
    ["skipBack", "Back a second", "Shift+←"],
    ["skipForward", "Forward a second", "Shift+→"],
    ["speed", "Change speed", "S"],
    ["magnify", "Magnify the event", "Z"],
    ["toggleBall", "Show or hide the ball", "B"],
  ],
  Correct: [
    ["accept", "Accept, and go on", "A"],
    ["reject", "Reject, and go on", "R"],
    ["acceptAll", "Accept all that are listed", "Shift+A"],
    ["nextClass", "Change the class", "C", "1–9"],
    ["newClass", "New class", "Shift+C"],
    ["nextTeam", "Change the team", "X"],
    ["nameTeam", "Rename the team", "Shift+X"],
    ["nextOutcome", "Complete or lost", "O"],
    ["noOutcome", "Outcome unknown", "Shift+O"],
    ["nudgeBack", "A frame earlier", ","],
    ["nudgeForward", "A frame later", "."],
    ["moveHere", "Move to this frame", "T"],
    ["place", "Place it with a click", "P"],
    ["stopPlacing", "Leave it where it is", "Esc"],
    ["add", "Add an event here", "E"],
    ["markStretch", "Start or end a reviewed stretch", "M"],
    ["undo", "Undo", "U", "Ctrl+Z"],
    ["redo", "Redo", "Shift+U", "Ctrl+Shift+Z"],
  ],
  Page: [
    ["nextClassFilter", "One class at a time", "F"],
    ["lowerThreshold", "Lower the score filter", "["],
    ["raiseThreshold", "Raise the score filter", "]"],
    ["nextTab", "Next tab of the list", "V"],
    ["zoomIn", "Zoom in", "+", "="],
    ["zoomOut", "Zoom out", "-"],
    ["zoomAll", "Whole video", "0"],
    ["kickOff", "Kick-off is here", "H"],
    ["secondHalf", "Second half starts here", "Shift+H"],
    ["exportLabels", "Export labels", "Ctrl+S"],
    ["help", "These keys", "?"],
  ],
};
const KEY_NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", " ": "Space", Escape: "Esc" };
// Holding a key must not pass verdicts on events that nobody has seen.
const REPEATABLE = /^(next|previous|(step|skip|nudge)(Back|Forward)|zoom(In|Out)|(lower|raise)Threshold)$/;
// Nor must a double click, which is one press of these. A desktop counts on through a steady run of clicks.
const FLURRY_MS = 250;
const SINGLE_CLICK = /^(accept|reject|acceptAll|add|place|markStretch|nextTeam|nextOutcome|exportLabels)$/;

/** A key press as the table spells it. Shift and AltGr are left out where they only choose the symbol. */
function keyName({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const symbol = /^[^\p{L} ]$/u.test(key);
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  if (altKey && /^[[\]]$/.test(key)) return name;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}${shiftKey && !symbol ? "Shift+" : ""}${name}`;
}

function bindKeys(actions) {
  const bindings = Object.values(KEYS).flat();
  addEventListener("keydown", (press) => {
    const name = keyName(press);
    const forControl = press.target.matches("input") ? /[←→↑↓]/ : press.target.matches("button") && /Space|Enter/;
    if (forControl && forControl.test(name)) return press.repeat && name === "Enter" && press.preventDefault();
    if ($("help").open && name !== "Ctrl+S") return;
    if (/^[1-9]$/.test(name)) return press.repeat || actions.setClass(name - 1);
    const [action] = bindings.find(([, , ...keys]) => keys.includes(name)) ?? [];
    if (!action) return;
    press.preventDefault();
    if (!press.repeat || REPEATABLE.test(action)) actions[action]();
  });

  for (const button of document.querySelectorAll("[data-action]")) {
    const [, description, key] = bindings.find(([action]) => action === button.dataset.action) ?? [];
    if (key) button.title = `${description} (${key})`;
    let lastClick = 0;
    button.addEventListener("click", ({ detail, timeStamp }) => {
      const doubled = detail === 2 || (detail > 2 && timeStamp - lastClick < FLURRY_MS);
      lastClick = timeStamp;
      if (!doubled || !SINGLE_CLICK.test(button.dataset.action)) actions[button.dataset.action]();
    });
  }
  // A control that the mouse used gives the keys back to the page.
  addEventListener("click", ({ detail }) => detail && !$("help").open && document.activeElement.blur());

  for (const [group, rows] of Object.entries(KEYS)) {
    const lines = rows.map(([, description, ...keys]) =>
      element("div", {}, element("span", {}, description), ...keys.map((key) => element("kbd", {}, key))),
    );
    $("key-table").append(element("section", {}, element("h2", {}, group), ...lines));
  }
}
