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
