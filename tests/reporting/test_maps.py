"""The report's pass map, shot map and thirds."""

import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from videos import numbered_video

import pitchspot
from pitchspot.events import Events
from pitchspot.review.names import SHIRTS

PLACES = ["pitch_x", "pitch_y", "end_pitch_x", "end_pitch_y"]
HALVES = {"first_half": 0, "second_half": 599}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return numbered_video(tmp_path_factory.mktemp("video") / "match.mp4", 1200, fps=1)


def attacks(team, start, to_the_right):
    """Three passes up one wing, one from each third, then a shot. The last pass arrives out of sight."""
    kicks = [("play", 10, 8, 40, 12), ("play", 40, 12, 80, 10), ("play", 80, 10, np.nan, np.nan)]
    for step, (name, *places) in enumerate([*kicks, ("shot", 94, 30, np.nan, np.nan)]):
        places = places if to_the_right else np.subtract((105, 68, 105, 68), places)
        row = {"video_id": "match", "time": start + 3 * step, "event": name, "score": 0.9, "team": team}
        yield row | dict(zip(PLACES, places, strict=True))


def match():
    """Twenty attacks each. The teams change ends at 600 s."""
    return Events(
        [
            row
            for number in range(40)
            for row in attacks(("red", "white")[number % 2], 30 * number, (number % 2 == 0) == (number < 20))
        ]
    )


def sides(video, events, folder, **options):
    page = pitchspot.report(video, events, folder / "report.html", **options).read_text("utf-8")
    return BeautifulSoup(page, "html.parser").select("#maps article")


def texts(side, selector):
    return [" ".join(node.get_text(" ").split()) for node in side.select(selector)]


def shafts(side):
    """Each drawn pass's start and end; a dot has no end."""
    found = (
        re.search(r"M([\d.]+) ([\d.]+)L([\d.]+) ([\d.]+)", path["d"])
        for path in side.select(".pass :last-child")
    )
    return {line and tuple(map(float, line.groups())) for line in found}


def test_each_team_attacks_to_the_right_in_its_kit_whichever_end_it_plays_from(video, tmp_path):
    maps = sides(video, match(), tmp_path, teams="Rovers=red,United=white", **HALVES)
    for side, team, kit in zip(maps, ("Rovers", "United"), ("red", "white"), strict=True):
        assert texts(side, "h3") == [f"{team} attacking left to right"] and SHIRTS[kit] in side["style"]
        assert shafts(side) == {(10, 8, 40, 12), (40, 12, 80, 10), None}
        assert {(float(dot["cx"]), float(dot["cy"])) for dot in side.select(".shot-map circle")} == {(94, 30)}
        assert texts(side, ".thirds text") == ["33%", "Own", "33%", "Middle", "33%", "Final"]


def test_the_change_of_ends_is_found_without_the_halves(video, tmp_path):
    for side in sides(video, match(), tmp_path):
        assert shafts(side) == {(10, 8, 40, 12), (40, 12, 80, 10), None} and len(side.select(".pass")) > 50


def test_a_map_says_how_many_events_had_a_place(video, tmp_path):
    events = match()
    events.table.loc[[0, 1, 3], PLACES] = np.nan
    red, _ = sides(video, events, tmp_path, **HALVES)
    assert texts(red, "figcaption span")[:2] == ["58 of 60 had a place", "19 of 20 had a place"]
    assert len(red.select(".pass")) == 58


def test_without_teams_places_are_as_the_camera_sees_them(video, tmp_path):
    (side,) = sides(video, Events(list(attacks("", 0, False))), tmp_path)
    assert texts(side, "h3") == ["Both teams as the camera sees it"] and (95, 60, 65, 56) in shafts(side)
    assert texts(side, ".thirds .name") == ["Left", "Middle", "Right"]


def test_a_reviewed_map_tells_lost_passes(video, tmp_path):
    table = match().table.assign(undecided=0)
    table.loc[1, "outcome"] = "lost"
    assert [len(side.select(".lost")) for side in sides(video, Events(table), tmp_path)] == [1, 0]


def test_no_places_give_no_maps(video, tmp_path):
    assert sides(video, Events(match().table.drop(columns=PLACES)), tmp_path) == []


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(0, 25), st.sampled_from([{}, HALVES, {"second_half": 1100}]))
def test_any_events_give_a_page_with_no_unknown_number_in_it(video, tmp_path_factory, seed, count, halves):
    rng = np.random.default_rng(seed)

    def some(*choices):
        return rng.choice(rng.choice(choices, rng.integers(1, len(choices) + 2)), count)

    table = {"video_id": ["match"] * count, "time": rng.uniform(0, rng.choice([40, 1200]), count)}
    table |= {"event": some("play", "shot", "CROSS", "challenge"), "team": some("red", "Rovers", "x", "")}
    table |= {
        "outcome": some("lost", "complete", ""),
        "score": some(0.9, 1.0),
        "undecided": some("", "0", "9"),
    }
    table |= {name: some(np.nan, -9, 20, 200) for name in PLACES} | {"covers": some("", "0:05 to 0:30")}
    path = pitchspot.report(video, Events(table), tmp_path_factory.mktemp("page") / "report.html", **halves)
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"base64,[^\"]*", "", path.read_text("utf-8")))
