// Builds the page from the data that `pitchspot review` wrote into it.

const SAME_LENGTH_S = 2; // sound may run on after the last picture

function startReview(data) {
  const work = new Work(data);
  const view = new View(work);
  const player = new Player($("video"), data.video, (span) => work.watch(span));
  const thumbnails = new Thumbnails(data.video);
  const ball = data.ball && new BallTrack(data.ball);
  new EventList(view, thumbnails, (event) => actions.pick(event));
  const timeline = new Timeline(view, player, (event) => actions.pick(event));
  const actions = makeActions({ work, view, player, timeline });

  function renderMoment() {
    // A place belongs to the event's own frames.
    if (!player.video.paused || !(Math.abs(player.time - view.selected?.time) <= MOMENT_S)) view.setPlacing(false);
    renderPlayback(view, player);
    renderOverlay(view, player, ball);
  }

  function render() {
    renderProgress(view);
    renderFilters(view);
    renderVerdict(view, actions);
    renderMoment();
  }

  function loadVideo(url) {
    $("no-video").hidden = true;
    player.video.src = url;
    // Reading a match's index takes a while, so the thumbnails wait for the first picture.
    player.video.addEventListener("loadeddata", () => (thumbnails.video.src = url), { once: true });
    player.show(view.selected?.time ?? 0);
  }

  function chooseVideo(file) {
    const other = !data.video.sizes.includes(file.size);
    const warning = `${file.name} is not the file that this page was made for, ${data.video.name}, so the events may not fit it.`;
    if (other && !confirm(`${warning} Use it all the same?`)) return;
    notice("file", other && warning);
    loadVideo(URL.createObjectURL(file));
  }

  function checkLength() {
    const { duration } = player.video;
    const warning = `This video lasts ${formatTime(duration)}, but the page was made for one of ${formatTime(data.video.duration)}.`;
    notice("length", Number.isFinite(duration) && Math.abs(duration - data.video.duration) > SAME_LENGTH_S && warning);
  }

  function onFile(input, take) {
    input.addEventListener("change", () => {
      const [file] = input.files;
      input.value = ""; // so that the same file can be chosen again
      if (file) take(file);
    });
  }

  document.title = `${data.video.id} · pitchspot review`;
  document.body.style.setProperty("--aspect", data.video.aspect);
  $("drawing").setAttribute("viewBox", `0 0 ${100 * data.video.aspect} 100`);
  $("video-name").textContent = data.video.id;
  $("duration").textContent = ` / ${formatTime(data.video.duration)}`;
  data.notes.forEach((note, index) => notice(`note ${index}`, note));

  view.onChange(batched(render));
  view.onMoved = (event) => player.show(event.time);
  player.onChange(renderMoment);
  bindKeys(actions);
  $("picture").addEventListener("click", actions.clickPicture);
  $("min-score").addEventListener("input", ({ target }) => view.set({ minScore: target.valueAsNumber }));
  $("video").addEventListener("error", () => ($("no-video").hidden = false));
  $("video").addEventListener("loadedmetadata", checkLength);
  onFile($("video-file"), chooseVideo);
  onFile($("work-file"), actions.openWork);

  view.changed();
  loadVideo(data.video.url);
}

startReview(JSON.parse($("data").textContent));
