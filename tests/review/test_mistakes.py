import cv2
import numpy as np

from pitchspot.events import Events, Labels
from pitchspot.metrics import Evaluator
from pitchspot.review.mistakes import CAPTION_ROWS, TILE, worst_mistakes, write_sheet
from pitchspot.video import write_video

LABELS = Labels(Events.from_rows([("a", time, "play") for time in (1, 2, 3)]), [("a", 0, 5)])
FOUND = Events.from_rows(
    [
        ("a", 1.1, "play", 0.9, 0.1, 0.1),  # a hit
        ("a", 2.1, "play", 0.2, 0.25, 0.5),  # too weak
        ("a", 3.6, "play", 0.6, 0.1, 0.1),
        ("a", 4.2, "play", 0.8, 0.75, 0.5),
        ("a", 4.8, "play", 0.3, 0.1, 0.1),  # false, but under the threshold
        ("a", 5.5, "play", 0.99, 0.1, 0.1),  # not in labelled time
    ]
)


def test_the_worst_mistakes_come_first():
    worst = worst_mistakes(Evaluator(LABELS), FOUND, 0.5, 5)
    assert worst[["mistake", "time", "score"]].to_numpy().tolist() == [
        ["missed", 3, 0],
        ["missed", 2, 0.2],
        ["false", 4.2, 0.8],
        ["false", 3.6, 0.6],
    ]
    assert len(worst_mistakes(Evaluator(LABELS), FOUND, 0.5, 1)) == 2


def test_a_strip_shows_its_mistakes_place_and_moment(tmp_path):
    frames = np.zeros((150, 180, 320, 3), np.uint8)
    frames[49:52, :, :160, 0] = frames[104:107, :, 160:, 2] = 255
    write_video(tmp_path / "a.mp4", frames)
    write_sheet(
        worst_mistakes(Evaluator(LABELS), FOUND, 0.5, 5), {"a": tmp_path / "a.mp4"}, tmp_path / "s.png"
    )
    sheet, row = cv2.imread(str(tmp_path / "s.png"))[..., ::-1] > 200, TILE[1] + CAPTION_ROWS
    left, right = sheet[2 * row - 50, TILE[0] // 2 :: TILE[0]], sheet[row - 50, TILE[0] // 2 :: TILE[0]]
    assert np.argwhere(left).tolist() == [[2, 0]]
    assert np.argwhere(right).tolist() == [[7, 2]]


def test_the_command_scores_and_draws(cli, tmp_path):
    write_video(tmp_path / "a.mp4", np.zeros((25, 90, 160, 3), np.uint8))
    (tmp_path / "labels.csv").write_text("video_id,time,event\na,0.5,play\n")
    result = cli("mistakes", tmp_path, "-o", tmp_path / "sheet.jpg")
    assert result.returncode == 0, result.stderr
    assert "0.000" in result.stdout
    assert "1 of them" in result.stderr
    assert cv2.imread(str(tmp_path / "sheet.jpg")).shape[0] == TILE[1] + CAPTION_ROWS
