"""`pitchspot report`, read back from its HTML."""

import base64
import re

import browsers
import cv2
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner
from videos import damage, encode, number_of, numbered, numbered_video

import pitchspot
from pitchspot.cli.app import app
from pitchspot.coverage import NOTE, work_folder
from pitchspot.errors import UsageError
from pitchspot.review.names import SHIRTS

HEADER = "video_id,time,event,score,x,y,team,outcome,end_time"
# White has the ball for 6 s and then 2 s; red for 3 s and then 6 s.
MATCH = [
    "2,play,0.9,,,white,complete,3",
    "4,play,0.9,,,white,complete,5",
    "6,play,0.9,,,White,lost,8",
    "9,play,0.9,,,red,complete,10",
    "11,shot,0.9,,,red,,",
    "12,play,0.3,,,red,complete,13",
    "14,challenge,0.9,,,,,",
    "22,throwin,0.9,,,red,,",
    "24,play,0.9,,,red,,",
    "26,play,0.9,,,red,lost,28",
    "30,shot,0.9,0.5,0.5,white,,",
    "35,play,0.9,,,,,",
]
REVIEWED = {"rows": [f"{row},0" for row in MATCH], "header": f"{HEADER},undecided"}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Forty seconds, at five frames a second."""
    return numbered_video(tmp_path_factory.mktemp("video") / "match .mp4", 200, fps=5)


@pytest.fixture
def report(video, tmp_path):
    def run(rows, *options, header=HEADER, videos=(video,), status=0):
        (events := tmp_path / "e.csv").write_text(
            "\n".join([header, *(f"match,{row}" for row in rows)]), "utf-8"
        )
        arguments = ["report", *videos, events, "-o", tmp_path / "report.html", *options]
        assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == status
        return BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")

    return run


def words(page, selector):
    return [" ".join(node.get_text(" ").split()) for node in page.select(selector)]


def figures(page):
    return {words(row, "h3 span")[0]: words(row, "b") for row in page.select(".figure")}


def frames_in(page, selector):
    jpegs = (base64.b64decode(image["src"].partition(",")[2]) for image in page.select(f"{selector} img"))
    return [number_of(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0)) for jpeg in jpegs]


def test_the_figures_by_team_and_half(report):
    page = report(
        REVIEWED["rows"], "--first-half", "0:01-0:15", "--second-half", "20s", header=REVIEWED["header"]
    )
    assert words(page, ".sides bdi") == ["red", "white"]
    assert figures(page) == {
        "Possession": ["53%", "47%"],
        "Passes": ["3", "3"],
        "Pass completion": ["50%", "67%"],
        "Shots": ["1", "1"],
        "Throw-ins": ["1", "0"],
        "Challenges": ["1"],
    }
    assert {"and 1 with no team", "1 with no known outcome"} <= set(words(page, ".figure small"))
    assert words(page, "#halves tbody tr")[:4] == [
        "Possession 33% 67% 75% 25%",
        "Passes 1 3 2 0",
        "Pass completion 100% 67% 0% \N{EN DASH}",
        "Shots 1 0 0 1",
    ]
    assert words(page, "#standing b") == ["Reviewed."]
    assert words(page, "#shots figcaption") == ["0:10 red", "45:10 white"]
    assert words(page, "#moves h3") == ["white 3 passes in 6 s, from 0:01, ending in a lost pass"]
    assert (frames_in(page, "#shots")[0], frames_in(page, "#moves")) == (55, [10, 20, 30])
    bars = "".join(bar["class"][0][0] for bar in page.select("#momentum rect"))  # of 2 s: red is first
    assert bars == "sssffffs"


def test_an_unreviewed_report_leaves_out_the_figures_that_a_model_gets_wrong(report):
    page = report(MATCH)
    assert words(page, "#standing b") == ["Not reviewed."]
    assert list(figures(page)) == ["Passes", "Shots", "Throw-ins", "Challenges"]
    assert "played more passes" in words(page, "#momentum p")[0]
    assert "".join(bar["class"][0][0] for bar in page.select("#momentum rect")) == "sssfff"


def test_named_teams_keep_their_kits_and_stand_in_the_title_s_order(report):
    page = report(MATCH, "--teams", "Sevilla=red,Real Madrid=white", "--title", "Sevilla v Real Madrid")
    assert words(page, ".sides bdi") == ["Sevilla", "Real Madrid"]
    assert page.body["style"] == f"--first: {SHIRTS['red']}; --second: {SHIRTS['white']}"
    assert "Sevilla had no move of 3 passes or more." in words(page, "#moves p")


def test_a_report_is_made_from_python(video, tmp_path):
    found = pd.DataFrame({"video_id": "match", "time": [12.0], "event": "shot", "score": 0.9, "team": "red"})
    path = pitchspot.report(video, found, tmp_path / "r.html", teams={"Rovers": "red"}, second_half=10)
    assert words(BeautifulSoup(path.read_text("utf-8"), "html.parser"), "#shots figcaption") == [
        "45:02 Rovers"
    ]


def test_without_teams_or_outcomes_it_counts_what_there_is_and_says_what_is_missing(report):
    page = report(
        [row.rsplit(",", 5)[0] for row in MATCH if "shot" not in row], header="video_id,time,event,score"
    )
    assert figures(page) == {"Passes": ["7"], "Throw-in": ["1"], "Challenge": ["1"]}
    assert words(page, "h2") == ["Tempo", "Longest runs of passes"]
    assert all(part in words(page, "#gaps")[0] for part in ("no teams", "no maps", "no shots"))


@pytest.mark.parametrize(
    ("teams", "said"),
    [
        ("aaaaa", "only one team, a"),
        ("aabbc", "Events of c are counted as having no team"),
        ("ab", "Only 40%"),
    ],
)
def test_odd_teams_are_explained(report, teams, said):
    page = report([f"{time},play,0.9,,,{teams[time : time + 1]},," for time in range(5)])
    assert said in words(page, "#gaps")[0]


def test_no_events_give_a_page_that_says_so(report):
    assert words(report([]), "h2") == words(report(MATCH, "--min-score", 1), "h2") == ["Nothing to report"]


@pytest.mark.parametrize(
    ("rows", "title", "said"),
    [
        (["2,play,,", "30,play,,"], "Tagged events.", "does not say"),
        (["1,start,,", "2,play,,", "39,end,,"], "Reviewed.", "Only events that were accepted"),
        (["1,start,,", "2,play,,0", "3,end,,"], "Reviewed.", "Only events that were accepted"),
        (["1,start,,", "2,play,,7", "39,end,,"], "Partly reviewed.", "7 events were left undecided"),
        (['2,play,,"1,075"'], "Partly reviewed.", "1,075 events were left undecided"),
        (["2,play,,7.0"], "Partly reviewed.", "Only the 1 accepted"),
        (["19,start,,", "20,play,,", "21,end,,"], "Partly reviewed.", "cover 2 s of these 40 s"),
        (["1,start,,", "2,play,by score,0", "30,play,,0", "31,end,,"], "Partly reviewed.", "Of 2 events, 1 "),
    ],
)
def test_it_says_whether_its_events_were_reviewed(report, rows, title, said):
    page = report(rows, header="video_id,time,event,accepted,undecided")
    assert words(page, "#standing b") == [title] and said in words(page, "#standing")[0]
    assert ("trusted" in page.select_one("#standing")["class"]) == (title == "Reviewed.")


def test_one_verdict_a_minute_is_no_review_of_a_match(report, tmp_path):
    video = numbered_video(tmp_path / "match.mp4", 600, fps=1)
    rows = [
        f"{time + offset},{name}"
        for time in range(30, 600, 60)
        for offset, name in ((-0.3, "start"), (0, "play"), (0.3, "end"))
    ]
    page = report(rows, header="video_id,time,event", videos=[video])
    assert words(page, "#standing b") == ["Partly reviewed."]
    assert "cover 6 s of these 10 min" in words(page, "#standing")[0]


def test_a_stretch_is_not_reported_as_the_whole(report):
    rows = [f"{time},play,0.9,0:00.00 to 0:10.00" for time in (2, 4)]
    page = report(rows, "--first-half", 0, "--second-half", 20, header="video_id,time,event,score,covers")
    assert words(page, ".about")[0].startswith("10 s of video") and "0:10" in words(page, "#standing")[0]
    assert words(page, "#halves thead th") == ["1st half"] and len(page.select("#momentum .unscored")) == 2


def test_the_review_page_s_kick_offs_give_the_halves_and_the_clock(report):
    rows = ["0.5,shot,1,\N{MINUS SIGN}0:02", "5.5,shot,1,0:02", "8,shot,1,0:05", "30,shot,2,45:09"]
    page = report(rows, header="video_id,time,event,half,match_clock")
    assert words(page, "#shots figcaption") == ["0:02", "0:05", "45:09"]
    assert (
        words(page, "#halves tbody tr") == ["Shots 2 1"] and "outside the halves" in words(page, "#gaps")[0]
    )


@pytest.mark.parametrize(
    "options",
    [
        ["--first-half", "20-10"],
        ["--second-half", "50"],
        ["--first-half", "1-30", "--second-half", "20"],
        ["-o", "r.pdf"],
        ["--min-score", "2"],
        ["--min-score", "nan"],
    ],
)
def test_halves_that_cannot_be_and_other_outputs_are_refused(report, options):
    with pytest.raises(UsageError):
        report(MATCH, *options)


def test_partial_events_and_damaged_video_are_on_the_page(report, tmp_path):
    work_folder(tmp_path / "e.csv").mkdir()
    (work_folder(tmp_path / "e.csv") / NOTE).write_text("0:20 to 0:40")
    video = damage(numbered_video(tmp_path / "match.mp4", 100), keyframe=2)
    page = report(["1,shot,0.9,,,,,", "2,shot,0.9,,,,,", "9,shot,0.9,,,,,"], videos=[video], status=1)
    assert all(part in words(page, "#standing")[0] for part in ("partial", "could not be used"))
    assert frames_in(page, "#shots") == [50] and "damaged" in words(page, "#shots")[0]


def test_chapters_are_joined_and_turned(report, tmp_path):
    videos = [
        encode(tmp_path / name, (np.rot90(numbered(first + n), 2) for n in range(25)))
        for name, first in (("match.mp4", 0), ("match_2.mp4", 25))
    ]
    assert frames_in(report(["1.4,shot,0.9,,,,,"], "--join", "--rotate", 180, videos=videos), "#shots") == [
        35
    ]
    with pytest.raises(UsageError, match="--join"):
        report([], videos=videos)


def test_the_ring_is_on_the_event_even_at_the_edge(report, tmp_path):
    pictures = np.zeros((5, 180, 320), np.uint8)
    pictures[:, 8:28, 294:314] = 255
    page = report(["0.1,shot,0.9,0.95,0.1,,,"], videos=[encode(tmp_path / "match.mp4", pictures)])
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(page.img["src"].partition(",")[2]), np.uint8), 0)
    down, across = 100 * np.argwhere(picture > 128).mean(axis=0) / picture.shape
    ring = [float(part.split()[1].rstrip("%")) for part in page.select_one(".picture i")["style"].split(";")]
    assert ring == pytest.approx([across, down], abs=1)


def test_names_stay_text_and_the_page_fits_a_phone_and_needs_nothing_else(report, tmp_path):
    first, second, title = (
        "<img src=x onerror=alert(1)>",
        "{{ 7 * 7 }} &amp; '" + "long" * 20,
        "</title><script>x</script>",
    )
    rows = [row.replace("red", first).replace("white", second).replace("challenge", "<b>x") for row in MATCH]
    page = report(rows, "--title", title, "--second-half", 20)
    assert (words(page, ".sides bdi"), words(page, "h1")) == ([first, second], [title]) and "<b>x" in figures(
        page
    )
    assert not page.select("script, [onerror]")
    with browsers.chromium() as new_profile:
        tab = new_profile().open(tmp_path / "report.html")
        tab.resize(360, 640)
        assert tab.js("document.documentElement.scrollWidth") == 360
        assert tab.js("[...document.images].map((image) => image.naturalWidth > 0)") == [True, True]
        assert tab.profile.faults == []


def test_club_names_are_whole_and_a_short_report_prints_on_one_page(report, tmp_path):
    rows = [
        row.replace("red", "Riverside Athletic").replace("white", "Wolverhampton Wanderers")
        for row in REVIEWED["rows"]
    ]
    report(
        [row for row in rows if "White" not in row],
        "--first-half",
        0,
        "--second-half",
        20,
        header=REVIEWED["header"],
    )
    with browsers.chromium() as new_profile:
        tab = new_profile().open(tmp_path / "report.html")
        for width in (390, 794, 1280):
            tab.resize(width, 800)
            assert tab.js(
                """[...document.querySelectorAll(".team")].every((name) => {
                    const room = name.closest("th, h2, h3, p, figure").getBoundingClientRect();
                    const cut = [name, name.lastChild].some((part) => part.scrollWidth > part.clientWidth);
                    return name.getBoundingClientRect().right <= room.right + 1 && !cut;
                })"""
            )
        assert len(re.findall(rb"/Type\s*/Page\b", tab.page.pdf(format="A4"))) == 1
