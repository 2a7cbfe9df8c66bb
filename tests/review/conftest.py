import browsers
import pytest
from videos import numbered_video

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


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("browser")) as new_profile:
        yield new_profile


@pytest.fixture
def visit(browser):
    """Open a folder's page from disk, with storage that is this test's own. A script error fails the test."""
    profile = browser()
    yield lambda folder: profile.open(folder / "index.html")
    profile.close()
    assert profile.faults == []
