// The actions that change labels. Each is one step of undo.

const MARKERS = ["start", "end"]; // the rows that bound labelled time, so no class may take their names

function makeCorrections({ work, view, player }, nextUndecided) {
  const { video } = work.data;
  const describe = (event) => `${event.label} at ${whenIs(event, work)}`;

  /** The event of this class on the frame at `time`, other than `but`. */
  function occupant(time, label, but) {
    const near = work.events.slice(firstFrom(work.events, time - 1), firstFrom(work.events, time + 1));
    const onFrame = (event) => frameTime(event.time, video) === frameTime(time, video);
    return near.find((event) => event !== but && event.label === label && onFrame(event) && !event.finder);
  }

  /** Correcting an undecided event also accepts it; a rejected one stays rejected. Returns whether it was done. */
  function correct(set) {
    const event = view.selected;
    if (!event) return false;
    const { time, label } = { ...event, ...set };
    const other = ("time" in set || "label" in set) && occupant(time, label, event);
    if (other?.status === "accepted") return toast(`There is already a ${describe(other)}.`);
    const rejected = event.status === "rejected";
    if (!("time" in set) && !inReplay(player.time, event)) {
      player.show(event.time);
      toast(`Changed the ${describe(event)}, which was selected. U takes it back.`, 5);
    }
    work.edit([event], rejected ? set : { ...set, status: "accepted", inBulk: false });
    if (rejected) toast("Changed, but still rejected. Press A to accept it.");
    return true;
  }

  function decide(status) {
    const event = view.selected;
    if (!event) return;
    const unseen = !inReplay(player.time, event);
    if (event.status !== status || event.inBulk) work.edit([event], { status, inBulk: false });
    nextUndecided();
    if (unseen) toast(`The ${describe(event)} was selected, and is ${status}. U takes it back.`, 5);
  }

  function moveTo(time) {
    if (correct({ time: +frameTime(time, video).toFixed(3), moved: true })) player.show(view.selected.time);
  }

  const setClass = (label) => label && correct({ label });

  function ask(question, known, answer = "") {
    const name = prompt(question, answer)?.trim();
    return name && (known.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name);
  }

  function askForClass() {
    const label = ask("Name of the new class", work.classes);
    return MARKERS.includes(label?.toLowerCase()) ? toast(`"${label}" has a meaning of its own in a label file.`) : label;
  }

  function newTeam() {
    const team = view.selected && ask("Name of the new team", [...work.teams.keys()]);
    if (team) correct({ team });
  }

  /** Every event of the selected event's team follows. Another team's name makes one of the two. */
  function nameTeam() {
    const team = view.selected?.team;
    if (!team) return newTeam();
    const name = ask(`New name for ${team}`, [...work.teams.keys()].filter((other) => other !== team), team);
    if (!name || name === team) return;
    work.renameTeam(team, name);
    toast(`Every event of ${team} is now of ${name}.`);
  }

  function startPlacing() {
    player.show(view.selected.time);
    view.setPlacing(true);
  }

  function markKickOff(half) {
    const [first, second] = work.halves.map((span) => span?.[0]).with(half, player.time);
    if (second <= first) return toast("The second half must start after the first.");
    work.markKickOff(half, player.time);
    toast(`The ${half ? "second" : "first"} half starts at ${formatTime(player.time, 2)}.${missingKickOff(work)}`, 6);
  }

  function whatWas({ ids, set, adds, opened, stretches, team }) {
    if (team) return `renaming ${team}`;
    if (!ids) return stretches ? "ending a stretch" : opened === undefined ? "marking a kick-off" : "starting a stretch";
    const corrects = Object.keys(set).some((key) => key !== "status" && key !== "inBulk");
    const verb = adds ? "adding" : corrects ? "correcting" : set.status === "accepted" ? "accepting" : "rejecting";
    return `${verb} ${ids.length > 1 ? `${ids.length} events` : `the ${describe(work.byId.get(ids[0]) ?? work.saved.known[ids[0]])}`}`;
  }

  /** Say what undo or redo has just changed, and show its event. */
  function revisit(edit, done) {
    if (!edit) return;
    const event = edit.ids?.length === 1 && work.byId.get(edit.ids[0]);
    if (event) {
      view.select(event.id);
      player.show(event.time);
    }
    toast(`${done} ${whatWas(edit)}.`);
  }

  return {
    accept: () => decide("accepted"),
    reject: () => decide("rejected"),
    setClass: (index) => setClass(work.classes[index]),
    nextClass: () => setClass(after(work.classes, view.selected?.label)),
    newClass: () => view.selected && setClass(askForClass()),
    setTeam: (team) => correct({ team }),
    nameTeam,
    nextOutcome: () => correct({ outcome: after(["complete", "lost"], view.selected?.outcome) }),
    noOutcome: () => correct({ outcome: null }),
    nudgeBack: () => view.selected && moveTo(view.selected.time - 1 / video.fps),
    nudgeForward: () => view.selected && moveTo(view.selected.time + 1 / video.fps),
    moveHere: () => moveTo(player.time),
    place: () => view.selected && (view.placing ? view.setPlacing(false) : startPlacing()),
    stopPlacing: () => view.setPlacing(false),
    undo: () => revisit(work.undo(), "Undid"),
    redo: () => revisit(work.redo(), "Redid"),
    kickOff: () => markKickOff(0),
    secondHalf: () => markKickOff(1),

    /** The other team. While there is no other, ask for its name. */
    nextTeam() {
      const team = after([...work.teams.keys()], view.selected?.team);
      if (team && team !== view.selected?.team) correct({ team });
      else newTeam();
    },

    acceptAll() {
      const events = acceptable(view);
      const which = `${events.length} undecided ${events.length === 1 ? "event" : "events"}`;
      const question = `Accept the ${which} in the list, with scores of ${formatScore(view.settings.minScore)} or more, unseen?`;
      if (!events.length || !confirm(question)) return;
      work.edit(events, { status: "accepted", inBulk: true });
      toast(`Accepted ${which}. U takes it back.`);
    },

    add() {
      const time = +player.time.toFixed(3);
      player.show(time);
      const shown = work.classes.filter((label) => !view.settings.hidden.includes(label));
      const label = shown.includes(view.selected?.label) ? view.selected.label : (shown[0] ?? askForClass());
      if (!label) return;
      const other = occupant(time, label);
      view.select(other?.id ?? work.add(time, label));
      if (other) return toast(`There is already a ${describe(other)}, and it is selected.`);
      startPlacing();
      toast(`Added ${label}. A number key changes its class.`);
    },

    /** A click plays or pauses, unless the page has just asked for the event's place. */
    clickPicture({ clientX, clientY }) {
      if (!view.placing) return player.playPause();
      const { left, top, width, height } = $("picture").getBoundingClientRect();
      const [x, y] = [(clientX - left) / width, (clientY - top) / height].map((share) => +clamp(share, 0, 1).toFixed(4));
      view.setPlacing(false);
      toast(`Placed the ${describe(view.selected)}.`);
      correct({ x, y });
    },

    markStretch() {
      if (work.opened === null) {
        work.openStretch(player.time);
        return toast("Watch on, add every event that is missing, then mark the end.", 5);
      }
      player.flush();
      const [start, end] = [work.opened, player.time].sort((a, b) => a - b);
      const played = playedParts([start, end], work.watched);
      const skipped = end - start - Spans.length(played);
      work.closeStretch(played);
      const span = `${formatTime(start)} to ${formatTime(end)}`;
      if (skipped < 0.5) toast(`Marked ${span} as reviewed.`);
      else toast(`Of ${span}, ${formatTime(Math.round(skipped))} was not played, and stays unlabelled.`, 6);
    },
  };
}
