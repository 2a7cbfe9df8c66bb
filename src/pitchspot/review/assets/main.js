// Builds the page from the data that `pitchspot review` wrote into it.

function startReview(data) {
  const work = new Work(data);
  const view = new View(work);
  const player = new Player($("video"), data.video, (span) => work.watch(span));
  const thumbnails = new Thumbnails(data.video);
  new EventList(view, thumbnails, (event) => actions.pick(event));
  const timeline = new Timeline(view, player, (event) => actions.pick(event));
  const actions = makeActions({ work, view, player, timeline });

  function render() {
    renderProgress(view);
    renderFilters(view);
    renderVerdict(view, actions);
    renderPlayback(view, player);
  }

  function loadVideo(url) {
    $("no-video").hidden = true;
    player.video.src = url;
    // Reading a match's index takes a while, so the thumbnails wait for the first picture.
    player.video.addEventListener("loadeddata", () => (thumbnails.video.src = url), { once: true });
    player.show(view.selected?.time ?? 0);
  }

  document.title = `${data.video.id} · pitchspot review`;
  document.body.style.setProperty("--aspect", data.video.aspect);
  $("video-name").textContent = data.video.id;
  $("duration").textContent = ` / ${formatTime(data.video.duration)}`;

  view.onChange(batched(render));
  player.onChange(() => renderPlayback(view, player));
  bindKeys(actions);
  $("picture").addEventListener("click", actions.clickPicture);
  $("min-score").addEventListener("input", ({ target }) => view.set({ minScore: target.valueAsNumber }));
  $("video").addEventListener("error", () => ($("no-video").hidden = false));
  $("video-file").addEventListener("change", ({ target }) => loadVideo(URL.createObjectURL(target.files[0])));

  view.set({ selectedId: (view.selected ?? view.shown[0])?.id ?? null });
  loadVideo(data.video.url);
}

startReview(JSON.parse($("data").textContent));
