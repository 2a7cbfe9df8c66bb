// Small helpers for the page. Text only ever reaches the document as text nodes.

const $ = (id) => document.getElementById(id);

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tinted(node, colour) {
  node.style.setProperty("--colour", colour);
  return node;
}

/** Show a message over the video for a few seconds. */
function toast(message, seconds = 3) {
  $("toast").textContent = message;
  $("toast").className = "shown";
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("toast").className = ""), 1000 * seconds);
}

/** Show a message under the header until it is withdrawn with none. There is one for each `topic`. */
function notice(topic, message) {
  const line = [...$("notices").children].find(({ dataset }) => dataset.topic === topic);
  if (!message) line?.remove();
  else Object.assign(line ?? $("notices").appendChild(element("p", {})), { textContent: message }).dataset.topic = topic;
}

function download(name, text, type) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}

function decodeBytes(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Call `follow` when the pointer goes down on `node`, and at each move until it is released. */
function onDrag(node, follow) {
  node.addEventListener("pointerdown", (pointer) => {
    node.setPointerCapture(pointer.pointerId);
    follow(pointer);
  });
  node.addEventListener("pointermove", (pointer) => {
    if (node.hasPointerCapture(pointer.pointerId)) follow(pointer);
  });
}

/** A function that runs `job` once, when `schedule` says, however often it is called until then. */
function batched(job, schedule = queueMicrotask) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    schedule(() => {
      waiting = false;
      job();
    });
  };
}

/** Something that tells its listeners when it changes. */
class Observable {
  #listeners = [];

  onChange(listener) {
    this.#listeners.push(listener);
  }

  changed() {
    for (const listener of this.#listeners) listener();
  }
}
