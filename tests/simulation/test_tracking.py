"""Real tracks, stood in for by a simulated match whose every contact is known."""

import csv
from pathlib import Path

import numpy as np
import pytest

from pitchspot.errors import FormatError
from pitchspot.formats import read_labels
from pitchspot.simulation import simulate_match
from pitchspot.simulation.aims import CLOSE_AIMS, Fixtures
from pitchspot.simulation.match import KINDS, PLAYERS, TEAM_SIZE
from pitchspot.simulation.reenactment import load_real, reenact, training_passage
from pitchspot.simulation.tracking import read_tracking

REAL = Path(__file__).parents[3] / "shared" / "tracking"
SECONDS, CORNER = 310, np.array([52.5, 34, 0])
HEADER = ["time", "event_type", "player_id", "tackle_winner", "tackle_loser"]
TYPES = {"play": "Play", "throwin": "ThrowIn", "shot": "ShotAtGoal", "challenge": "TacklingGame"}


@pytest.fixture(scope="module")
def truth():
    return simulate_match(4, SECONDS)


@pytest.fixture(scope="module")
def logged(truth):
    """Arrays with a tracker's jitter and the players in another order, and the rows of the log."""
    rng = np.random.default_rng(0)
    ball, order = truth.ball[: SECONDS * 50 : 2], rng.permutation(PLAYERS)
    arrays = {
        "time": np.arange(len(ball)) / 25,
        "ball": ball + CORNER + rng.normal(0, 0.04, ball.shape),
        "alive": (np.abs(ball[:, :2]) < CORNER[:2]).all(axis=1),
        "players": truth.people[: SECONDS * 50 : 2, order, :2] + CORNER[:2],
        "player_id": order.astype(str),
        "team_id": order // TEAM_SIZE,
        "keeper": order % TEAM_SIZE == 0,
    }
    rows = []
    for contact in (contact for contact in truth.contacts if contact.label in TYPES):
        gaps = np.linalg.norm(
            truth.people[truth.tick(contact.time), :PLAYERS, :2] - contact.point[:2], axis=1
        )
        nearest = gaps.reshape(2, TEAM_SIZE).argmin(axis=1) + np.array([0, TEAM_SIZE])
        own, other = nearest[contact.team], nearest[1 - contact.team]
        rows.append([contact.time, TYPES[contact.label], own, own, other])
    return arrays, rows


def save(folder, arrays, rows, header=HEADER, encoding="utf-8", delimiter=","):
    folder.mkdir(exist_ok=True)
    np.savez(folder / "match.npz", **arrays)
    with open(folder / "match_events.csv", "w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory, logged):
    return save(tmp_path_factory.mktemp("tracks"), *logged)


def found(wanted, contacts, labels):
    """The share of `wanted` contacts with such a label that have one of `contacts` within 0.2 s."""
    first, second = ([c.time for c in each if c.label in labels] for each in (wanted, contacts))
    return np.mean(np.abs(np.subtract.outer(first, second)).min(axis=1) < 0.2)


def test_tracks_give_back_the_events_and_the_receptions_that_no_log_has(truth, folder):
    match = reenact(folder, np.random.default_rng(0), 0, SECONDS)
    for labels, share in ((["play"], 0.9), (["challenge"], 0.9), (["throwin"], 0.9), (["reception"], 0.7)):
        assert found(truth.contacts, match.contacts, labels) > share
    assert found(match.contacts, truth.contacts, KINDS) > 0.8  # few are made up
    for contact in (contact for contact in match.contacts if contact.event):
        team = match.people[match.tick(contact.time), :PLAYERS, :2].reshape(2, TEAM_SIZE, 2)[contact.team]
        assert np.linalg.norm(team - contact.point[:2], axis=1).min() < 1.4


def test_a_pass_that_the_log_lacks_is_never_taught_as_no_pass(tmp_path, logged):
    arrays, rows = logged
    dropped = [row for row in rows if row[1] == "Play"][::2]
    doubts = load_real(save(tmp_path, arrays, [row for row in rows if row not in dropped]))[0].doubts
    assert np.mean([((doubts[:, 0] < row[0]) & (row[0] < doubts[:, 1])).any() for row in dropped]) > 0.8
    fixtures, rng = Fixtures(0, None, tmp_path), np.random.default_rng(0)
    aims = [aim for _ in range(500) if len((aim := fixtures.aim(rng, CLOSE_AIMS)).match.doubts)]
    assert len(aims) > 30
    assert not any(start < aim.time < end for aim in aims for start, end in aim.match.doubts)


def test_training_passages_are_mirrored_and_know_nothing_of_the_last_four_minutes(tmp_path, folder, logged):
    arrays, rows = logged
    moved = arrays["players"] + (arrays["time"] >= SECONDS - 240)[:, None, None]
    other, ends = save(tmp_path, arrays | {"players": moved}, rows), set()
    first, second = (
        [training_passage(source, np.random.default_rng(seed), 10) for seed in range(20)]
        for source in (folder, other)
    )
    for passage, again in zip(first, second, strict=True):
        np.testing.assert_array_equal(passage.people, again.people)
        ends.add(np.sign(passage.people[0, 0, 0]))
    assert ends == {-1, 1}


def test_simulate_films_the_held_out_minutes(cli, tmp_path, folder, truth):
    options = "--tracking", folder, "--matches", 1, "--size", "160x90"
    result = cli("simulate", tmp_path / "data", *options, "--seconds", 12)
    assert result.returncode == 0, result.stderr
    times = read_labels(tmp_path / "data" / "train.csv").events.table["time"].to_numpy() + SECONDS - 240
    assert len(times)
    assert np.abs(times[:, None] - [c.time for c in truth.contacts if c.event]).min(axis=1).max() < 0.3
    assert "only 240 s" in cli("simulate", tmp_path / "more", *options, "--seconds", 241).stderr


def test_a_log_saved_by_a_spreadsheet_reads_the_same(tmp_path, folder, logged):
    arrays, rows = logged
    rows = [[str(time).replace(".", ","), *rest] for time, *rest in rows]
    save(tmp_path, arrays, rows, [f"{name.title()} " for name in HEADER], "utf-16", ";")
    assert read_tracking(tmp_path).events == read_tracking(folder).events


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("time", lambda time: time * 1000, "from 5 to 130 minutes"),
        ("time", lambda time: time + (time > 9), "no gaps"),
        ("ball", lambda ball: ball[:, :2], r"ball must have the shape \(7750, 3\)"),
        ("ball", lambda ball: ball * np.nan, "every place must be given"),
        ("players", lambda players: players * 100, "in metres"),
        ("players", lambda players: players.astype(object), "allow_pickle"),
        ("keeper", np.zeros_like, "each with one keeper"),
        ("player_id", lambda names: np.char.add(names, "x"), r"line 2: the player '\d+' has no track"),
    ],
)
def test_bad_tracks_are_refused_with_the_file_and_the_cause(tmp_path, logged, name, spoil, message):
    arrays, rows = logged
    with pytest.raises(FormatError, match=f"match.*{message}"):
        read_tracking(save(tmp_path, arrays | {name: spoil(arrays[name])}, rows))


def test_missing_and_broken_files_are_refused(tmp_path, logged):
    arrays, rows = logged
    with pytest.raises(FormatError, match="holds no NAME"):
        read_tracking(tmp_path)
    with pytest.raises(FormatError, match="no Play"):
        read_tracking(save(tmp_path, arrays, []))
    with pytest.raises(FormatError, match="alive is not"):
        read_tracking(save(tmp_path, {name: arrays[name] for name in arrays if name != "alive"}, rows))
    (tmp_path / "match.npz").write_bytes(b"not an archive")
    with pytest.raises(FormatError, match="cannot be unpacked"):
        read_tracking(tmp_path)


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the real tracks")
def test_inferred_receptions_agree_with_those_of_a_benchmark():
    with open(REAL / "idsse_4min_events.csv", newline="") as file:
        frames = [float(row["receive_frame_id"]) for row in csv.DictReader(file) if row["receive_frame_id"]]
    ours = [10_000 + 2 * contact.row for contact in load_real(REAL)[0].contacts]
    assert np.mean(np.abs(np.subtract.outer(frames, ours)).min(axis=1) <= 5) > 0.85
