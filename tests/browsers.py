"""The installed Chromium and Firefox behind one small interface, with real keys and a real mouse.

Playwright drives Chromium. It needs a build of its own for Firefox, so that is driven by WebDriver BiDi.
"""

import base64
import itertools
import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

PATIENCE_S = 90  # only a failing test waits this long
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
OLDEST_FIREFOX = 153  # the long-term release before it, 140, lacks BiDi's download commands
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "media.autoplay.default": 0,
    "media.cubeb.force_null_context": True,  # there may be no sound card
    "browser.download.alwaysOpenPanel": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.ipc.keepProcessesAlive.file": 1,  # starting one for each test would take most of its time
    "dom.ipc.keepProcessesAlive.web": 1,
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
}
_BIDI_KEYS = {"Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009", "Alt": "\ue00a", "Escape": "\ue00c"}
_BIDI_KEYS |= {
    "Space": " ",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


def until(test, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := test()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return result


class Profile:
    """Tabs that share their storage. `faults` are script errors, and requests that leave the disk."""

    def __init__(self):
        self.faults, self.questions, self.reply = [], [], False


class Tab:
    def js(self, expression):
        return json.loads(self._evaluate(f"(async () => JSON.stringify(await ({expression}) ?? null))()"))

    def wait(self, expression):
        return until(lambda: self.js(expression), expression)

    def text(self, selector):
        return self.js(f"document.querySelector({selector!r}).textContent")

    def box(self, selector):
        return self.js(f"document.querySelector({selector!r}).getBoundingClientRect()")

    def press(self, keys):
        """Keys such as `a Shift+H Control+s`."""
        self._press([re.split(r"(?<=\w)\+", key) for key in keys.split()])

    def click(self, selector, x=0.5, y=0.5, count=1):
        """At this share of the element, whatever lies on top of it."""
        box = self.box(selector)
        self._click(round(box["x"] + x * box["width"]), round(box["y"] + y * box["height"]), count)

    def drag(self, selector, start, end, y):
        """Sideways, between these shares of the element."""
        box = self.box(selector)
        across = [round(box["x"] + share * box["width"]) for share in (start, (start + end) / 2, end)]
        self._drag(across, round(box["y"] + y * box["height"]))

    def screenshot(self, selector="html"):
        """In grey."""
        return cv2.imdecode(np.frombuffer(self.png(self.box(selector)), np.uint8), cv2.IMREAD_GRAYSCALE)

    def resize(self, width, height):
        self._resize(width, height)
        self.wait(f"innerWidth === {width} && innerHeight === {height}")
        self.drawn()

    def drawn(self):
        self.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    @contextmanager
    def answering(self, reply):
        """Give `reply` (True, False or text) to the question that the block makes the page ask."""
        asked, self.profile.reply = len(self.profile.questions), reply
        yield
        until(lambda: self.js("true") and len(self.profile.questions) > asked, "a question")
        self.drawn()
        self.profile.reply = False


class ChromiumTab(Tab):
    def __init__(self, profile, page):
        self.profile, self.page = profile, page
        self._evaluate, self.reload, self.close = page.evaluate, page.reload, page.close
        self.choose, self.front = page.set_input_files, page.bring_to_front

    def _press(self, chords):
        for chord in chords:
            self.page.keyboard.press("+".join(chord))

    def _click(self, x, y, count):
        self.page.mouse.click(x, y, click_count=count)

    def _drag(self, across, y):
        self.page.mouse.move(across[0], y)
        self.page.mouse.down()
        for x in across[1:]:
            self.page.mouse.move(x, y)
        self.page.mouse.up()

    def _resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def png(self, box):
        return self.page.screenshot(
            clip={key: box[key] for key in ("x", "y", "width", "height")},
            full_page=box["bottom"] > self.page.viewport_size["height"] + 1,
        )

    def download(self, begin, path):
        with self.page.expect_download() as download:
            begin()
        download.value.save_as(path)
        return path


class ChromiumProfile(Profile):
    def __init__(self, browser):
        super().__init__()
        self.context = context = browser.new_context(viewport={"width": 1100, "height": 800})
        self.close = context.close
        context.set_default_timeout(1000 * PATIENCE_S)
        context.on("weberror", lambda error: self.faults.append(error.error))
        context.on(
            "request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or self.faults.append(r.url)
        )
        context.on("dialog", lambda dialog: self._answer(dialog))

    def _answer(self, dialog):
        dialog.accept(str(self.reply)) if self.reply else dialog.dismiss()
        self.questions.append(dialog.message)

    def open(self, path):
        page = self.context.new_page()
        page.goto(path.as_uri())
        return ChromiumTab(self, page)


@contextmanager
def chromium(_folder=None):
    """Yield a function that makes a new Profile."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE_FLAGS)
        yield lambda: ChromiumProfile(browser)


class Bidi:
    """Commands in turn. Events that come meanwhile go to `on_event`."""

    def __init__(self, socket):
        self.socket, self.numbers, self.on_event = socket, itertools.count(), lambda method, details: None

    def post(self, method, **params):
        self.socket.send(
            json.dumps({"id": (number := next(self.numbers)), "method": method, "params": params})
        )
        return number

    def __call__(self, method, **params):
        number = self.post(method, **params)
        while (message := json.loads(self.socket.recv(PATIENCE_S))).get("id") != number:
            if message["type"] == "event":
                self.on_event(message["method"], message["params"])
        assert message["type"] == "success", message
        return message["result"]


class FirefoxTab(Tab):
    def __init__(self, profile, context):
        self.profile, self.context = profile, context

    def _do(self, method, **params):
        return self.profile.bidi(method, context=self.context, **params)

    def _script(self, expression):
        target = {"context": self.context}
        answer = self.profile.bidi("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return answer["result"]

    def _evaluate(self, expression):
        return self._script(expression)["value"]

    def _press(self, chords):
        actions = [
            {"type": kind, "value": _BIDI_KEYS.get(key, key)}
            for chord in chords
            for kind, keys in (("keyDown", chord), ("keyUp", chord[::-1]))
            for key in keys
        ]
        self._do("input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def _click(self, x, y, count):
        clicks = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        actions = [{"type": "pointerMove", "x": x, "y": y}, *clicks]
        self._do("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])
        self._do("input.releaseActions")  # so that the next click does not count as this one's second
        for detail in range(2, count + 1):  # Firefox would count them by the clock
            click = f"new MouseEvent('click', {{ bubbles: true, detail: {detail} }})"
            self.js(f"document.elementFromPoint({x}, {y}).dispatchEvent({click})")

    def _drag(self, across, y):
        first, *moves = ({"type": "pointerMove", "x": x, "y": y} for x in across)
        actions = [first, {"type": "pointerDown", "button": 0}, *moves, {"type": "pointerUp", "button": 0}]
        self._do("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])
        self._do("input.releaseActions")

    def _resize(self, width, height):
        self._do("browsingContext.setViewport", viewport={"width": width, "height": height})

    def png(self, box):
        clip = {"type": "box"} | {key: box[key] for key in ("x", "y", "width", "height")}
        return base64.b64decode(
            self._do("browsingContext.captureScreenshot", origin="document", clip=clip)["data"]
        )

    def reload(self):
        self._do("browsingContext.reload", wait="complete")

    def front(self):
        self._do("browsingContext.activate")

    def close(self):
        self._do("browsingContext.close")

    def choose(self, selector, path):
        element = {"sharedId": self._script(f"document.querySelector({selector!r})")["sharedId"]}
        self._do("input.setFiles", element=element, files=[str(path)])

    def download(self, begin, path):
        begin()
        until(lambda: self.js("true") and self.profile.downloads, "a download")
        return shutil.move(self.profile.downloads.pop(), path)


class FirefoxProfile(Profile):
    def __init__(self, bidi):
        super().__init__()
        self.bidi, self.downloads, self._asking = bidi, [], None
        self.id = bidi("browser.createUserContext")["userContext"]
        bidi("browsingContext.setViewport", viewport={"width": 1100, "height": 800}, userContexts=[self.id])
        bidi.on_event = self._hear

    def _hear(self, method, details):
        if method == "log.entryAdded" and details["type"] == "javascript" and details["level"] == "error":
            self.faults.append(details["text"])
        elif method == "browsingContext.downloadEnd":
            self.downloads.append(details["filepath"])
        elif method == "browsingContext.userPromptClosed":
            self.questions.append(self._asking)
        elif method == "browsingContext.userPromptOpened":
            self._asking, text = (
                details["message"],
                {"userText": self.reply} if isinstance(self.reply, str) else {},
            )
            self.bidi.post(
                "browsingContext.handleUserPrompt",
                context=details["context"],
                accept=bool(self.reply),
                **text,
            )

    def open(self, path):
        tab = FirefoxTab(
            self, self.bidi("browsingContext.create", type="tab", userContext=self.id)["context"]
        )
        tab._do("browsingContext.navigate", url=path.as_uri(), wait="complete")
        return tab

    def close(self):
        self.bidi("browser.removeUserContext", userContext=self.id)


@contextmanager
def firefox(folder):
    """As `chromium`. Its profile and downloads go in `folder`."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no firefox on PATH")
    connect = pytest.importorskip("websockets.sync.client").connect
    settings = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in FIREFOX_SETTINGS.items()
    )
    (folder / "user.js").write_text("".join(settings))
    command = [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    with (
        (log := folder / "log.txt").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            address = until(lambda: re.search(r"BiDi listening on (ws://\S+)\n", log.read_text()), "Firefox")[
                1
            ]
            with connect(f"{address}/session", max_size=None, proxy=None, ping_interval=None) as socket:
                bidi = Bidi(socket)
                wanted = {"alwaysMatch": {"unhandledPromptBehavior": "ignore"}}
                version = bidi("session.new", capabilities=wanted)["capabilities"]["browserVersion"]
                if int(version.partition(".")[0]) < OLDEST_FIREFOX:
                    pytest.skip(f"Firefox {version} is too old to report its downloads")
                events = ["downloadEnd", "userPromptOpened", "userPromptClosed"]
                bidi(
                    "session.subscribe",
                    events=["log.entryAdded", *(f"browsingContext.{name}" for name in events)],
                )
                bidi(
                    "browser.setDownloadBehavior",
                    downloadBehavior={"type": "allowed", "destinationFolder": str(folder)},
                )
                yield lambda: FirefoxProfile(bidi)
        finally:
            process.terminate()
