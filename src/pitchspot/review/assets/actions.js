// Everything the analyst can do. Keys and buttons call these by name.

const WORK_FILE = { format: "pitchspot-review", version: 3 }; // version 2 could not rename a team

/** The item after `item`, going round; the first if `item` is not there. */
const after = (items, item) => items[(items.indexOf(item) + 1) % items.length];

function makeActions({ work, view, player, timeline }) {
  const { video, key } = work.data;
  const undecided = (event) => event.status === "undecided";

  function pick(event) {
    if (!event) return;
    view.select(event.id);
    player.replay(event);
  }

  function nextUndecided() {
    const event = view.neighbour(1, undecided) ?? view.shown.find(undecided);
    if (event) pick(event);
    else toast("Every event in the list has a verdict.");
  }

  function changeThreshold(change) {
    view.set({ minScore: +clamp(view.settings.minScore + change, 0, 1).toFixed(2) });
  }

  function readWork(text) {
    try {
      const file = JSON.parse(text);
      const whole = file.work.log.concat(file.work.undone).every(({ ids = [], doubts = [] }) => [...ids, ...doubts].every((id) => file.work.known[id].id));
      return whole && Array.isArray(file.work.watched) && file.format === WORK_FILE.format && [2, 3].includes(file.version) && file;
    } catch {
      return null;
    }
  }

  function saveWork() {
    download(`${video.id}.review.json`, JSON.stringify({ ...WORK_FILE, key, work: work.saved }), "application/json");
    work.copied();
  }

  function replaceWork(other) {
    if (work.saved.log.length) saveWork();
    work.replace(other);
  }

  work.onCopyDue = () => {
    saveWork();
    toast(`Saved a copy of your work to your downloads, as ${video.id}.review.json.`, 5);
  };

  return {
    ...makeCorrections({ work, view, player }, nextUndecided),
    pick,
    nextUndecided,
    next: () => pick(view.neighbour(1)),
    previous: () => pick(view.neighbour(-1)),
    replay: () => view.selected && player.replay(view.selected),
    playPause: () => player.playPause(),
    stepBack: () => player.step(-1),
    stepForward: () => player.step(1),
    skipBack: () => player.step(-video.fps),
    skipForward: () => player.step(video.fps),
    speed: () => player.nextSpeed(),
    magnify: () => ($("magnify").ariaPressed = $("picture").classList.toggle("magnified")),
    toggleBall: () => (work.data.ball ? view.set({ ball: !view.settings.ball }) : toast("Give pitchspot review a --ball file to see the ball.")),

    lowerThreshold: () => changeThreshold(-0.05),
    raiseThreshold: () => changeThreshold(0.05),
    nextTab: () => view.set({ tab: after(Object.keys(view.tabs), view.settings.tab) }),
    zoomIn: () => timeline.zoom(0.5),
    zoomOut: () => timeline.zoom(2),
    zoomAll: () => timeline.zoom(Infinity),
    toggleTimeline: () => ($("toggle-timeline").ariaPressed = document.body.classList.toggle("with-timeline")),
    help: () => $("help").showModal(),

    /** Show each class alone in turn, then all of them again. */
    nextClassFilter() {
      const shown = work.classes.filter((label) => !view.settings.hidden.includes(label));
      const only = work.classes[shown.length === 1 ? work.classes.indexOf(shown[0]) + 1 : 0];
      view.set({ hidden: only === undefined ? [] : work.classes.filter((label) => label !== only) });
    },

    exportLabels() {
      $("help").close();
      player.show(player.time); // counts what is playing now as watched
      const open = work.opened === null ? "" : ` The stretch from ${formatTime(work.opened)} is still open, and counts once M ends it.`;
      if (!work.labelled.length) return toast(`Nothing is reviewed yet.${open || " Accept or reject an event first."}`, 6);
      const name = `${video.id}.labels.csv`;
      const accepted = work.events.filter(({ status }) => status === "accepted");
      const left = work.undecided ? `, without the ${work.undecided} undecided, so a report will say "Partly reviewed"` : "";
      download(name, labelsCsv(work), "text/csv");
      toast(`Exported ${accepted.length} accepted as ${name}${left}.${open}${missingKickOff(work)}`, 10);
    },

    saveWork,
    chooseWork: () => $("work-file").click(),

    async openWork(chosen) {
      const file = readWork(await chosen.text());
      $("help").close();
      if (!file) return toast(`${chosen.name} is not a copy of a review.`, 6);
      if (file.key !== key && !confirm(`${chosen.name} is a review of another video file. Open it all the same?`)) return;
      if (work.saved.log.length && !confirm(`Replace the work on this page with ${chosen.name}?`)) return;
      replaceWork(file.work);
      toast(`Opened ${chosen.name}.`);
    },

    startOver() {
      if (confirm("Erase every verdict and correction for this video? A copy goes to your downloads first.")) replaceWork();
    },
  };
}
