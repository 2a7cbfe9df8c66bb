import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import FormatError, WeightsError
from pitchspot.postprocess.events import events_of
from pitchspot.scores import LOST, SCORED, SKIPPED, Scores, blend, join, load_folder


def ramp(rows=101, rate=25.0, start=0.0, gain=1.0):
    """Scores that rise by a tenth each second."""
    curve = gain * (start + np.arange(rows) / rate) / 10
    return Scores("a", ("play",), rate, curve[:, None], start=start)


@given(st.sampled_from([25.0, 12.5, 10.0, 2.0]), st.floats(0.1, 0.9))
def test_members_of_any_rate_blend_without_a_sawtooth(rate, weight):
    members = [ramp(), ramp(int(4 * rate) + 1, rate, gain=0.5)]
    mixed = blend(members, [weight, 1 - weight])
    expected = mixed.times / 10 * (weight + (1 - weight) / 2)
    assert mixed.rate == 25
    np.testing.assert_allclose(mixed.probabilities[6:-6, 0], expected[6:-6], atol=1e-6)


def test_skipped_and_lost_spans_are_not_bridged():
    member = ramp()
    member.state[20:40] = SKIPPED
    member.state[61] = LOST
    mixed = blend([member])
    assert mixed.spans(SKIPPED) == [(20 / 25, 40 / 25)]
    assert mixed.spans(LOST) == [(61 / 25, 62 / 25)]
    assert not mixed.probabilities[mixed.state != SCORED].any()


def test_where_one_member_is_silent_the_other_keeps_its_level():
    mixed = blend([ramp(), ramp(rows=26, start=1.0)], [0.2, 0.8])
    np.testing.assert_allclose(mixed.probabilities[:, 0], mixed.times / 10, atol=1e-6)


def test_classes_are_matched_by_name_and_the_strongest_member_gives_the_position():
    one = Scores("a", ("x", "y"), 25, [[0.9, 0.1]], np.full((1, 2, 2), 0.25))
    other = Scores("a", ("y", "x"), 25, [[0.7, 0.1]], np.full((1, 2, 2), 0.75))
    mixed = blend([one, other])
    np.testing.assert_allclose(mixed.probabilities, [[0.5, 0.4]], atol=1e-6)
    assert mixed.positions[0, :, 0].tolist() == [0.25, 0.75]


def test_mismatched_classes_are_named():
    with pytest.raises(WeightsError, match="member 2 has classes PASS, but member 1 has play"):
        blend([ramp(), Scores("a", ("PASS",), 25, [[0.5]])])


def test_segments_join_with_the_time_between_them_skipped():
    whole = join([ramp(rows=25, start=3.0), ramp(rows=25, start=1.0)])
    scored = whole.state == SCORED
    assert whole.spans(SKIPPED) == [(2.0, 3.0)]
    np.testing.assert_allclose(whole.probabilities[scored, 0], whole.times[scored] / 10, atol=1e-6)


def test_empty_scores_blend():
    assert len(blend([ramp(rows=0), ramp(rows=0)])) == 0


def test_saved_scores_come_back(tmp_path):
    saved = replace(ramp(start=3.0), replays=[(4, np.float32(5.5))])
    saved.video_id = "league/1. Köln"
    saved.save_in(tmp_path)
    loaded = load_folder(tmp_path)["league/1. Köln"]
    assert (loaded.classes, loaded.rate, loaded.start, loaded.replays) == (("play",), 25, 3, ((4, 5.5),))
    np.testing.assert_array_equal(loaded.probabilities, saved.probabilities)
    np.testing.assert_array_equal(loaded.state, saved.state)


def test_scores_written_by_the_first_release_open():
    scores = Scores.load(Path(__file__).parent / "data" / "scores-version-1.npz")
    assert (scores.spans(SKIPPED), scores.spans(LOST)) == ([(2.36, 2.4)], [(2.4, 2.48)])
    (event,) = events_of(scores).table.itertuples(index=False)
    assert event[:6] == pytest.approx(("league/match", 2.16, "play", 0.9, 0.25, 0.25))


def test_the_rows_between_an_earlier_version_s_stride_are_filled(tmp_path):
    header = {"format_version": 2, "video_id": "a", "classes": ["play"], "rate": 25, "start": 0, "stride": 2}
    state = np.uint8([SCORED, SKIPPED, SCORED, SKIPPED, SKIPPED, SCORED, LOST, SCORED])
    curve = np.float32([[0.2], [0], [0.4], [0], [0], [0.1], [0], [0.3]])
    arrays = {"probabilities": curve, "positions": np.zeros((8, 1, 2)), "state": state}
    np.savez(tmp_path / "a.npz", header=json.dumps(header), **arrays)
    scores = Scores.load(tmp_path / "a.npz")
    assert scores.state.tolist() == [SCORED, SCORED, *state[2:]]
    assert scores.probabilities[:3, 0] == pytest.approx([0.2, 0.3, 0.4])


def test_auxiliary_arrays_and_the_cut_survive_cutting_joining_and_saving(tmp_path):
    whole = ramp()
    whole.auxiliary["ball/side"] = np.arange(303).reshape(101, 3)
    join([whole.between(2, 3), whole.between(1, 2)]).save(tmp_path / "part.npz")
    part = Scores.load(tmp_path / "part.npz")
    assert (part.start, part.cut, whole.between(3, 9).cut) == (1, True, False)
    np.testing.assert_array_equal(part.auxiliary["ball/side"], whole.auxiliary["ball/side"][25:75])


def test_a_class_is_the_mean_of_the_members_that_have_it():
    mixed = blend(
        [Scores("a", ("play",), 25, [[0.8]]), Scores("a", ("shot", "play"), 25, [[0.6, 0.4]])], [3, 1]
    )
    assert dict(mixed.to_frame().iloc[0]) == pytest.approx({"play": 0.7, "shot": 0.6})


def test_pickles_other_versions_and_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "pickle.npz", header=np.array({}, dtype=object))
    np.savez(tmp_path / "newer.npz", header=json.dumps({"format_version": 4}))
    (tmp_path / "text.npz").write_text("hello")
    causes = {"pickle": "not a file of", "newer": "version 4", "text": "not a file of", "gone": "No such"}
    for name, cause in causes.items():
        with pytest.raises(FormatError, match=f"{name}.npz: .*{cause}"):
            Scores.load(tmp_path / f"{name}.npz")
