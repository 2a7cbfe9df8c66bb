import numpy as np

from pitchspot.events import COLUMNS, Events, Labels


def test_missing_columns_get_defaults_and_empty_tables_work():
    events = Events.concat([Events(), Events.from_rows([("b", 2, "play"), ("a", 3, "play")])])
    assert tuple(events.table) == COLUMNS
    assert events.sorted().table[["video_id", "score"]].values.tolist() == [["a", 1], ["b", 1]]
    assert len(Events().above(0.5).sorted()) == len(Events.from_rows([])) == 0


def test_labelled_time_is_closed_and_a_video_without_intervals_is_labelled_throughout():
    labels = Labels(Events.from_rows([("whole", 1, "play")]), [("part", 1, 5), ("part", 2, 3)])
    times = [0.999, 1, 4, 5, 5.001]
    events = Events.from_rows(
        [(video, time, "play") for video in ("part", "whole", "other") for time in times]
    )
    np.testing.assert_array_equal(labels.covers(events).reshape(3, 5), [[0, 1, 1, 1, 0], [1] * 5, [0] * 5])
    assert labels.of_videos(["part", "other"]).video_ids == ["part"]
