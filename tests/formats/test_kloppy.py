import sys
from datetime import timedelta

import pandas as pd
import pytest

import pitchspot

kloppy = pytest.importorskip("kloppy.domain")

COLUMNS = "time", "event", "team", "outcome", "end_time", "pitch_x", "pitch_y", "end_pitch_x", "end_pitch_y"
ROWS = [
    (5, "play", "red", "complete", 6, 10, 10, 20, 20),
    *((70 + second, "play", "red", "complete", 71 + second, 40, 17, 75, 34) for second in range(5)),
    (80, "throwin", "white", "lost", None, 60, 0, None, None),
    (81, "challenge", None, None, None, None, None, None, None),
    (3620, "shot", "red", None, None, 11, 34, None, None),
    (3630, "press", "white", None, None, None, None, None, None),
]
TABLE = pd.DataFrame(ROWS, columns=COLUMNS).assign(video_id="match", score=0.9)


def test_events_keep_their_kinds_times_teams_and_places():
    dataset = pitchspot.to_kloppy(TABLE, first_half="1:00", second_half="60:00", home="White")
    table = dataset.to_df()
    assert table["event_type"].tolist() == [*["PASS"] * 6, "DUEL", "SHOT", "GENERIC:press"]
    assert table["period_id"].tolist() == [1] * 7 + [2] * 2
    assert table["timestamp"].dt.total_seconds().tolist() == [10, 11, 12, 13, 14, 20, 21, 20, 30]
    first, throw = dataset[0], dataset[5]
    assert (first.team.name, first.result.value, first.receive_timestamp) == (
        "red",
        "COMPLETE",
        timedelta(0, 11),
    )
    assert (first.coordinates, first.receiver_coordinates) == (kloppy.Point(40, 17), kloppy.Point(75, 34))
    assert (throw.result.value, table["set_piece_type"][5]) == ("INCOMPLETE", "THROW_IN")
    assert [team.name for team in dataset.metadata.teams] == ["white", "red"] and first.raw_event[
        "score"
    ] == 0.9


def test_kloppy_turns_and_scales_the_pitch_rightly():
    dataset = pitchspot.to_kloppy(TABLE, first_half="1:00", second_half="60:00")
    assert dataset.metadata.orientation == kloppy.Orientation.HOME_AWAY
    (shot,) = dataset.transform(to_orientation="STATIC_HOME_AWAY").find_all("shot")
    assert (shot.coordinates.x, shot.coordinates.y) == pytest.approx((94, 34))
    place = dataset.transform(to_coordinate_system="secondspectrum")[
        0
    ].coordinates  # from the middle, y upwards
    assert (place.x, place.y) == pytest.approx((-12.5, 17))


def test_a_clip_without_halves_teams_or_events():
    bare = pitchspot.to_kloppy(TABLE[["video_id", "time", "event"]])
    assert (len(bare.to_df()), bare[0].timestamp, bare[0].coordinates) == (10, timedelta(0, 5), None)
    assert bare.metadata.orientation == kloppy.Orientation.NOT_SET
    assert not len(pitchspot.to_kloppy(TABLE[:0]))


def test_what_does_not_fit_is_named(monkeypatch):
    both = pd.concat([TABLE, TABLE[:1].assign(video_id="other")])
    assert len(pitchspot.to_kloppy(both, video_id="other")) == 1
    with pytest.raises(pitchspot.PitchspotError, match="choose with video_id from match, other"):
        pitchspot.to_kloppy(both)
    with pytest.raises(pitchspot.PitchspotError, match="the events have red, white"):
        pitchspot.to_kloppy(TABLE, home="blue")
    monkeypatch.delitem(sys.modules, "pitchspot.formats.kloppy_dataset")
    monkeypatch.setitem(sys.modules, "kloppy", None)
    with pytest.raises(pitchspot.PitchspotError, match="pip install kloppy"):
        pitchspot.to_kloppy(TABLE)
