import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import COLUMNS, Events, Labels
from pitchspot.formats import dfl, read_events, read_labels, table, write_events

CLEAN = "video_id,time,event\n007,753,start\n007,754.125,play\n007,756,end\n"
SAVED_OTHERWISE = {
    "excel": "\ufeffvideo_id;time;event\r\n007;753;start\r\n007;754,125;play\r\n007;756;end\r\n;;\r\n",
    "tabs": CLEAN.replace(",", "\t"),
    "titled": "Labels, first half\n\n" + CLEAN,
    "typed": "Video ID, Time (s), Event\n007, 12:33, START\n\n007 , 12:34.125, Play\n007, 12m36s, End",
    "reordered": 'event,notes,time,video_id\nend,,756,007\nplay,"a, b",754.125,007\nstart,,753,007\n',
    "joined": CLEAN.replace("007,756", "video_id,time,event\n007,756"),
}


@pytest.mark.parametrize("text", [CLEAN, *SAVED_OTHERWISE.values()], ids=["clean", *SAVED_OTHERWISE])
def test_labels_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    labels = read_labels(tmp_path / "a.csv")
    assert labels.events.table.iloc[:, :3].values.tolist() == [["007", 754.125, "play"]]
    assert labels.spans("007").tolist() == [[753, 756]]
    assert len(read_events(tmp_path / "a.csv")) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video_id,event\na,play", "no column time"),
        ("video_id,time,time,event\n", "two time columns"),
        ("video_id,time,event\n\na,soon,play", "line 3: 'soon' is not a time"),
        ('video_id,time,event\na,"1,234",play', "line 2: .*ambiguous"),
        ("video_id,time,event\na,1,5,play", "line 2: has 4 cells"),
        ('video_id,time,event\na,1,"play\na,2,play\n', "line 2: a quote is never closed"),
        ("video_id,time,event\na,1,start\na,3,start\na,4,end", "line 2: this start in a has no end"),
        ("video_id,time,event\na,1,end\na,3,start", "line 2: this end in a has no start"),
        ("video_id,time,event,x,y\na,1,play,640,360", "line 2: x is 640"),
        pytest.param("," * 70_000, "line above the limit", id="long line"),
    ],
)
def test_bad_labels_are_refused_with_the_line_and_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(FormatError, match=f"a.csv.*{message}"):
        read_labels(tmp_path / "a.csv")


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(table.MAX_CSV_BYTES + 1)
    with pytest.raises(FormatError, match="limit of 256 MiB"):
        read_events(tmp_path / "a.csv")


def test_accents_are_one_name_however_they_are_stored(tmp_path):
    (tmp_path / "a.csv").write_text(
        "video_id,time,event\nK\xf6ln,1,play\nKo\u0308ln,2,play", encoding="utf-8"
    )
    assert read_labels(tmp_path / "a.csv").video_ids == ["K\xf6ln"]


names = st.text("=+-@'\",;a1 é", min_size=1, max_size=5).filter(lambda name: name == name.strip())


@given(names, names)
def test_names_stay_text_in_a_spreadsheet_and_read_back(tmp_path_factory, video_id, event):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_events(Events.from_rows([(video_id, 1.5, event, 0.25, 0.5, 0.75)]), path)
    _, row = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    assert not any(cell.startswith(tuple("=+-@")) for cell in row)
    assert read_events(path).table.iloc[:, :6].values.tolist() == [[video_id, 1.5, event, 0.25, 0.5, 0.75]]


def test_written_labels_read_back(tmp_path):
    labels = Labels(
        Events.from_rows([("a", 1, "play", 1, 0.5, 0.25)]), [("a", 1, 2), ("a", 2, 3), ("b", 0, 1)]
    )
    dfl.write_labels(labels, tmp_path / "train.csv")
    again = read_labels(tmp_path / "train.csv")
    assert again.intervals.drop(columns="source").equals(labels.intervals)
    assert again.events.table[[*COLUMNS[:6], "source"]].values.tolist() == [
        ["a", 1, "play", 1, 0.5, 0.25, f"{tmp_path / 'train.csv'} line 3"]
    ]


def test_an_unknown_output_format_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="cannot tell the format"):
        write_events(Events(), tmp_path / "a.docx")
