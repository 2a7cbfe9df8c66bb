// Everything the analyst can do. Keys and buttons call these by name.

const MARKERS = ["start", "end"]; // the rows that bound labelled time, so no class may take their names

function makeActions({ work, view, player, timeline }) {
  const { video } = work.data;
  const undecided = (event) => event.status === "undecided";
  const after = (items, item) => items[(items.indexOf(item) + 1) % items.length];
  let stretchStart = null;

  function pick(event) {
    view.set({ selectedId: event.id });
    player.replay(event);
  }

  function go(direction) {
    const event = view.neighbour(direction, player.time);
    if (event) pick(event);
  }

  function nextUndecided() {
    const event = view.neighbour(1, player.time, undecided) ?? view.shown.find(undecided);
    if (event) pick(event);
    else toast("Every event in the list has a verdict.");
  }

  /** Correcting an event also accepts it. */
  function edit(set) {
    if (view.selected) work.apply({ id: view.selected.id, set: { status: "accepted", ...set } });
  }

  function decide(status) {
    if (!view.selected) return;
    if (view.selected.status !== status) edit({ status });
    nextUndecided();
  }

  function moveTo(time) {
    if (!view.selected) return;
    edit({ time: +clamp(time, 0, video.duration - 1 / video.fps).toFixed(3) });
    player.show(view.selected.time);
  }

  /** Show the event that undo or redo has just changed. */
  function revisit(change, done) {
    if (!change) return;
    const event = work.byId.get(change.id);
    if (event) {
      view.set({ selectedId: event.id });
      player.show(event.time);
    }
    toast(done, 1);
  }

  function askForClass() {
    const label = prompt("Name of the new class")?.trim();
    if (!label) return null;
    if (MARKERS.includes(label.toLowerCase())) return toast(`"${label}" has a meaning of its own in a label file.`);
    return work.classes.find((known) => known.toLowerCase() === label.toLowerCase()) ?? label;
  }

  function markKickOff(half) {
    work.apply({ half, time: player.time });
    toast(`The ${half ? "second" : "first"} half starts at ${formatTime(player.time, 2)}.`);
  }

  function changeThreshold(change) {
    view.set({ minScore: +clamp(view.settings.minScore + change, 0, 1).toFixed(2) });
  }

  return {
    pick,
    nextUndecided,
    next: () => go(1),
    previous: () => go(-1),
    replay: () => view.selected && player.replay(view.selected),
    playPause: () => player.playPause(),
    stepBack: () => player.step(-1),
    stepForward: () => player.step(1),
    skipBack: () => player.step(-video.fps),
    skipForward: () => player.step(video.fps),
    speed: () => player.nextSpeed(),
    magnify: () => ($("magnify").ariaPressed = $("picture").classList.toggle("magnified")),

    accept: () => decide("accepted"),
    reject: () => decide("rejected"),
    setClass: (index) => index < work.classes.length && edit({ label: work.classes[index] }),
    nextClass: () => edit({ label: after(work.classes, view.selected?.label) }),
    nudgeBack: () => moveTo(view.selected?.time - 1 / video.fps),
    nudgeForward: () => moveTo(view.selected?.time + 1 / video.fps),
    moveHere: () => moveTo(player.time),
    undo: () => revisit(work.undo(), "Undone"),
    redo: () => revisit(work.redo(), "Redone"),
    kickOff: () => markKickOff(0),
    secondHalf: () => markKickOff(1),

    newClass() {
      const label = view.selected && askForClass();
      if (label) edit({ label });
    },

    add() {
      const time = +player.time.toFixed(3);
      player.show(time);
      const shown = work.classes.filter((label) => !view.settings.hidden.includes(label));
      const label = shown.includes(view.selected?.label) ? view.selected.label : (shown[0] ?? askForClass());
      if (!label) return;
      view.set({ selectedId: work.add(time, label) });
      toast(`Added ${label}. A number key changes its class; a click places it.`);
    },

    /** A click places the selected event only on its own frames; at any other time it plays or pauses. */
    clickPicture({ clientX, clientY }) {
      if (!player.video.paused || !(Math.abs(player.time - view.selected?.time) <= MOMENT_S)) return player.playPause();
      const { left, top, width, height } = $("picture").getBoundingClientRect();
      edit({ x: +((clientX - left) / width).toFixed(4), y: +((clientY - top) / height).toFixed(4) });
    },

    markStretch() {
      if (stretchStart === null) {
        stretchStart = player.time;
        toast("Watch on, add every event that is missing, then mark the end.", 5);
      } else {
        const stretch = [stretchStart, player.time].sort((a, b) => a - b);
        stretchStart = null;
        work.apply({ stretch });
        toast(`Marked ${formatTime(stretch[0])} to ${formatTime(stretch[1])} as reviewed.`);
      }
      $("mark").ariaPressed = stretchStart !== null;
    },

    lowerThreshold: () => changeThreshold(-0.05),
    raiseThreshold: () => changeThreshold(0.05),
    nextTab: () => view.set({ tab: after(Object.keys(view.tabs), view.settings.tab) }),
    zoomIn: () => timeline.zoom(0.5),
    zoomOut: () => timeline.zoom(2),
    zoomAll: () => timeline.zoom(Infinity),
    help: () => $("help").showModal(),

    /** Show each class alone in turn, then all of them again. */
    nextClassFilter() {
      const shown = work.classes.filter((label) => !view.settings.hidden.includes(label));
      const only = work.classes[shown.length === 1 ? work.classes.indexOf(shown[0]) + 1 : 0];
      view.set({ hidden: only === undefined ? [] : work.classes.filter((label) => label !== only) });
    },

    exportLabels() {
      player.show(player.time); // counts what is playing now as watched
      if (!work.labelled.length) return toast("Nothing is reviewed yet. Accept or reject an event first.");
      const href = URL.createObjectURL(new Blob([labelsCsv(video.id, work)], { type: "text/csv" }));
      const download = `${video.id}.labels.csv`;
      element("a", { href, download }).click();
      toast(`Exported ${formatTime(Spans.length(work.labelled))} of labelled video as ${download}`, 6);
    },

    startOver() {
      if (confirm("Erase every verdict and correction on this page? This cannot be undone.")) work.erase();
    },
  };
}
