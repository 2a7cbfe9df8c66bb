import numpy as np
import pandas as pd
import pytest

from pitchspot import Events
from pitchspot.pitch.ends import attacks_right


def half(rng, start, red_goes_right, passes=400):
    """Passes that gain five metres on average, as real ones do, and a few shots."""
    teams = rng.choice(["red", "blue"], passes)
    way = np.where((teams == "red") == red_goes_right, 1, -1)
    is_shot = rng.random(passes) < 0.03
    x = np.where(is_shot, 52.5 + 38 * way, rng.uniform(20, 85, passes))
    return pd.DataFrame(
        {"video_id": "match", "time": start + 6.0 * np.arange(passes), "team": teams, "truth": way > 0}
        | {"event": np.where(is_shot, "shot", "play"), "pitch_x": x, "pitch_y": rng.uniform(0, 68, passes)}
        | {"end_pitch_x": x + way * rng.normal(5, 15, passes)}
    )


@pytest.mark.parametrize("break_s", [0, 900])
@pytest.mark.parametrize("seed", range(3))
def test_teams_change_ends_with_or_without_a_break(seed, break_s):
    rng = np.random.default_rng(seed)
    table = pd.concat([half(rng, 0, True), half(rng, 2400 + break_s, False)]).sample(frac=1, random_state=0)
    ways = attacks_right(table)
    known = ~np.isnan(ways)
    assert known.mean() > 0.9
    assert (ways[known] == table["truth"][known]).mean() > 0.99


def test_the_way_is_unknown_from_a_few_passes_or_without_teams_or_places():
    table = half(np.random.default_rng(0), 0, True)
    for unsure in (table[:3], table.assign(team=""), table.assign(pitch_x=np.nan), Events().table):
        assert np.isnan(attacks_right(unsure)).all()
