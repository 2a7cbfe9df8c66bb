import pytest

from pitchspot.formats.matches import by_match, choose_videos

IDS = [
    "1606b0e6_0",
    "1606b0e6_1",
    "efl/game/1_224p",
    "efl/game/2_224p",
    "efl/other/720p",
    "match_0",
    "match_1",
]


def test_halves_stay_together():
    assert by_match(IDS) == [IDS[:2], IDS[2:4], IDS[4:5], IDS[5:6], IDS[6:]]


def test_a_name_is_a_video_a_match_or_a_folder():
    assert choose_videos(["1606b0e6_1", "game"], IDS, "--val") == IDS[1:4]
    assert choose_videos(["1606b0e6", "efl/"], IDS, "--val") == IDS[:5]


@pytest.mark.parametrize(
    "halves",
    [
        ("city_h1", "city_h2"),
        ("city 1st half", "city 2nd half"),
        ("CityFirstHalf", "CitySecondHalf"),
        ("city-half1-720p", "city-half2-720p"),
        ("city/Half 1", "city/Half 2"),
        ("city (1)", "city (2)"),
        ("city_1", "city_2"),
        ("city 1. Halbzeit", "city 2. Halbzeit"),
        ("city_1H", "city_2H"),
    ],
)
def test_halves_stay_together_however_they_are_named(halves):
    utd = [name.replace("ity", "utd") for name in halves]
    assert by_match([*halves, *utd]) == [list(halves), utd]


@pytest.mark.parametrize(
    "names", [("match1", "match2", "x"), ("day_1", "day_2"), ("m_1", "m_2", "m_3"), ("north 1", "north 3")]
)
def test_numbered_matches_stay_apart(names):
    assert by_match(names) == [[name] for name in names]
