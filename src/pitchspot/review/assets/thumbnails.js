// Pictures of events, cropped from a second, unseen copy of the video as the list asks for them.
// So the page needs no pass over the match before it opens, and a moved or added event gets a true picture.

const THUMBNAIL = { width: 192, height: 112, shareOfFrame: 0.18, kept: 500, restMs: 80 };

class Thumbnails {
  #pictures = new Map(); // least recently used first
  #queue = [];
  #drawing = null;
  #timer = 0;

  constructor(info) {
    this.info = info;
    this.video = element("video", { muted: true, preload: "auto" });
    this.video.addEventListener("emptied", () => (this.#drawing = null));
    this.video.addEventListener("canplay", () => this.#next());
    this.video.addEventListener("seeked", () => this.#draw());
  }

  /** The event's canvas, which is blank until `want` has had time to fill it. */
  canvas(event) {
    const key = [event.id, event.time, event.x, event.y].join();
    const canvas = this.#pictures.get(key) ?? element("canvas", { width: 0, height: 0 });
    this.#pictures.delete(key);
    this.#pictures.set(key, canvas);
    if (this.#pictures.size > THUMBNAIL.kept) this.#pictures.delete(this.#pictures.keys().next().value);
    return canvas;
  }

  /** Draw these events, in order, once the list has come to rest: decoding would slow its scrolling. */
  want(events) {
    this.#queue = [];
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#queue = events;
      this.#next();
    }, THUMBNAIL.restMs);
  }

  #next() {
    if (this.#drawing || this.video.readyState < HTMLMediaElement.HAVE_CURRENT_DATA) return;
    this.#drawing = this.#queue.find((event) => !this.canvas(event).width);
    if (this.#drawing) this.video.currentTime = frameMiddle(this.#drawing.time, this.info);
  }

  #draw() {
    const { x, y } = this.#drawing;
    const { videoWidth, videoHeight } = this.video;
    const { width, height, shareOfFrame } = THUMBNAIL;
    const span = x === null ? videoWidth : Math.max(videoWidth, videoHeight) * shareOfFrame;
    const scale = Math.max(width / span, width / videoWidth, height / videoHeight);
    const [fullWidth, fullHeight] = [videoWidth * scale, videoHeight * scale];
    const left = clamp((x ?? 0.5) * fullWidth - width / 2, 0, fullWidth - width);
    const top = clamp((y ?? 0.5) * fullHeight - height / 2, 0, fullHeight - height);
    const canvas = Object.assign(this.canvas(this.#drawing), { width, height });
    canvas.getContext("2d").drawImage(this.video, -left, -top, fullWidth, fullHeight);
    this.#drawing = null;
    this.#next();
  }
}
