import shutil

import pytest
from videos import numbered_video

OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
EVENTS = """video_id,time,event,score,x,y
match,2.0,play,0.9,0.25,0.75
match,6.0,challenge,0.4,0.5,0.5
match,10.0,play,0.8,,
match,14.0,throwin,0.7,0.9,0.1
match,18.0,play,0.2,0.1,0.2
"""


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """Twenty seconds whose frames spell their numbers, in a folder whose name needs quoting in an address."""
    return numbered_video(tmp_path_factory.mktemp("videos") / "Köln #1 100%" / "match.mp4", 500, audio=True)


@pytest.fixture(scope="session")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.csv"
    path.write_text(EVENTS)
    return path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def visit(browser):
    """Open a page from disk. A script error, or a request for anything but a local file, fails the test."""
    context, faults = browser.new_context(viewport={"width": 1100, "height": 800}), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or faults.append(r.url))

    def visit(folder):
        page = context.new_page()
        page.goto((folder / "index.html").as_uri())
        return page

    yield visit
    context.close()
    assert faults == []
