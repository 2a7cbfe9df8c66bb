"""Tables as spreadsheets and analysis tools save them, and DataFrames."""

import csv
import json
import subprocess
import sys
import zipfile
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import FormatError, PitchspotError
from pitchspot.events import COLUMNS, Events
from pitchspot.formats import read_events, read_labels, table, write_events

CLEAN = "video_id,time,event,score\nMünchen_Köln,754.125,play,0.9\nMünchen_Köln,760.5,throwin,0.8\n"
SAVED = {
    "windows": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "spelled": CLEAN.replace("play", "pass").replace("throwin", "Throw-in").encode(),
    "with suffix": CLEAN.replace("Köln", "Köln.MP4").encode(),
}


def read(tmp_path, text, **options):
    (tmp_path / "game.csv").write_text(text, encoding="utf-8", newline="")
    return read_events(tmp_path / "game.csv", **options)


def rows(events, *names):
    return events.table[list(names)].values.tolist()


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_saved_another_way_scores_as_the_clean_one(command, saved):
    Path("saved.txt").write_bytes(SAVED[saved])
    Path("late.csv").write_text(
        CLEAN.replace("754.125", "754.345"), encoding="utf-8"
    )  # hits at 3 tolerances of 5
    assert json.loads(command("evaluate", "saved.txt", "late.csv", "--json").stdout)[
        "score"
    ] == pytest.approx(0.8)


@pytest.mark.parametrize(
    "word", ["keeper\u2019s ball", "España", "Genève", "Brøndby", "Málaga", "à", "£5", "Þór"]
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_one_accent_in_a_short_file_is_read_right(tmp_path, word, encoding):
    (tmp_path / "a.csv").write_bytes(f"video_id,time,event,note\r\nm,1.0,play,{word}\r\n".encode(encoding))
    assert rows(read_events(tmp_path / "a.csv"), "note") == [[word]]


def test_excel_is_told_of_accents_and_plain_text_stays_plain(tmp_path):
    for name, start in (("Köln", b"\xef\xbb\xbfvideo_id"), ("Bonn", b"video_id")):
        write_events(Events.from_rows([(name, 1, "play")]), tmp_path / "a.csv")
        assert (tmp_path / "a.csv").read_bytes().startswith(start)
        assert read_events(tmp_path / "a.csv").video_ids == [name]


def test_writing_needs_no_library_for_encodings(tmp_path):
    program = (
        "import sys; sys.modules['bs4'] = None; from pitchspot import Events, formats;"
        "formats.write_events(Events.from_rows([('a', 1, 'play')]), 'a.csv')"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert len(read_events(tmp_path / "a.csv")) == 1


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "labels.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(FormatError, match=r"labels\.xlsx: is a workbook: save it as CSV"):
        read_labels(tmp_path / "labels.xlsx")


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["12:34:00", "45:10:00"], "line 2: the time 12:34:00 .* write 12m34s"),
        (["00:05:00", "12:34:00"], "line 3: the time 12:34:00"),
        (["0:12:34", "45:10:00"], "line 3: the time 45:10:00"),
        (["1", "-5"], "line 3: the time -5 s is before the start"),
        (["1e12"], "line 2: .*above the limit of 24 hours"),
        (["soon"], "line 2: .*not a time"),
        ([""], "line 2: the time is empty"),
        (["2025-03-01 15:00:04"], "its times are dates"),
        (["1.5", "03.04.2025"], "line 3: the time '03.04.2025' is not a number"),
        (["00:12:34:10"], "line 2: .*counts frames"),
    ],
)
def test_an_impossible_time_is_refused_with_its_line(tmp_path, times, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, "video_id,time,event\n" + "".join(f"m,{time},play\n" for time in times))


def test_whole_minutes_are_times_too(tmp_path):
    events = read(tmp_path, "video_id,time,event\nm,1:05:00,play\nm,4:00:00,play\nm,4:00:07,play\n")
    assert rows(events, "time") == [[3900], [14400], [14407]]


LONGOMATCH = (
    "CATEGORY: Pass\nName;Time;Start;Stop;Team;Player;Long\n"
    "Pass 001;0:05,200;0:04,200;0:08,200;Home;7 | 9;1\n\n"
    "CATEGORY: Corner\nName;Time;Start;Stop;Team;Player\n\n"
    "CATEGORY: Goal\nName;Time;Start;Stop;Team;Player;Score\nGoal 001;;1:00:10,000;1:00:20,000;Away;;1\n"
)


def test_longomatch_has_a_table_for_each_class(tmp_path):
    events = read(tmp_path, LONGOMATCH, need_scores=True)
    assert rows(events, "video_id", "time", "event", "team", "Player", "clip_start") == [
        ["game", 5.2, "Pass", "Home", "7 | 9", "4.200"],
        ["game", 3615, "Goal", "Away", "", "3610.000"],
    ]
    assert events.table["Long"][0] == events.table["Score (own)"][1] == "1"


@pytest.mark.parametrize(
    "text",
    [
        "Timeline,Start time,Duration,Row,Instance number,Team,Player\nA v B,10,6,Pass,1,Red,7\n",
        "ID;start;end;code;team;Player;half;x;y\n1;10;16;Pass;Red;7;1;52,5;34\n",
        "Name,Position,Duration,Team,Player\nPass,10000,6000,Red,7\n",
        "Category\tStart\tClick\tEnd\tTeam\tPlayer\nPass\t00:00:08\t00:00:13\t00:00:14\tRed\t7\n",
        "Action,Start Time [s],End Time [s],Team name,Player,Score\nPass,10,16,Red,7,1-0\n",
        ",time (ms),type,team,Player\n0,13000,Pass,Red,7\n",
        "Timeline,Start time,Duration,Row,Time,Event,Game,Team,Player\nA v B,10,6,Pass,Early,,,Red,7\n",
        "Min,Sec,Event,Team,Player\n0,13,Pass,Red,7\n",
        "frame,label,team,Player\n325,Pass,Red,7\n",
    ],
)
def test_the_lists_that_analysis_tools_export(tmp_path, text):
    events = read(tmp_path, text, fps=25)
    assert rows(events, "time", "event", "team", "Player", "score") == [[13, "Pass", "Red", "7", 1]]
    assert events.table["x"].isna().all() and not read_labels(tmp_path / "game.csv", fps=25).named


def test_a_span_that_ends_before_it_starts_costs_only_itself(tmp_path, caplog):
    assert rows(read(tmp_path, "start,end,code\n42,40,Shot\n-2,6,Pass\n"), "time") == [[2]]
    assert f"{tmp_path / 'game.csv'} line 2: 42 s to 40 s is no stretch of a video; left out" in caplog.text
    assert not read_labels(tmp_path / "game.csv").intact


@pytest.mark.parametrize("name", ["feed.csv", "feed.xml"])
def test_a_span_from_before_the_video_is_no_fault(command, name):
    spans = [(-900, -894, "team set up"), (-2, 4, "pass")]
    instance = "<instance><start>{}</start><end>{}</end><code>{}</code></instance>"
    Path("feed.csv").write_text("start,end,code\n" + "".join("{},{},{}\n".format(*one) for one in spans))
    Path("feed.xml").write_text(
        f"<file><ALL_INSTANCES>{''.join(instance.format(*one) for one in spans)}</ALL_INSTANCES></file>"
    )
    done = command("export", name, "-o", "out.csv")
    assert done.returncode == 0 and "left out 1 from before the video: team set up" in done.stderr
    assert rows(read_events("out.csv"), "time", "event") == [[1, "pass"]]


def test_minutes_and_seconds_in_two_columns(tmp_path):
    assert rows(read(tmp_path, "minute,seconds,event\n12,34.5,pass\n"), "time") == [[754.5]]
    assert rows(read(tmp_path, "minute,seconds,event\n12,754.5,pass\n"), "time") == [[754.5]]


def test_a_decimal_comma_is_not_taken_for_the_start_of_a_note(tmp_path):
    with pytest.raises(FormatError, match="line 2: has 5 cells"):
        read(tmp_path, "video_id,time,event,note\nm,1,5,play,good\n")


def test_a_clock_that_restarts_at_half_time_is_refused(tmp_path):
    text = "time,event,period\n10,pass,1H\n2600,pass,1H\n{},pass,2H\n"
    assert len(read(tmp_path, text.format(2900))) == 3
    with pytest.raises(FormatError, match="times start again in period 2"):
        read(tmp_path, text.format(15))


def test_every_column_survives_export(command):
    Path("in.csv").write_text(
        "video_id,time,event,score,x,y,Team,outcome,end_time,end_x,end_y,"
        "Pitch X,pitch_y,end_pitch_x,end_pitch_y,player,source,gain,note\n"
        "m,12.5,play,0.9,0.1,0.2,home,Complete,0:14,0.3,0.4,52.5,34,-1,68,007,veo,-2.5,=good, but late\n"
    )
    expected = ["12.500", "0.9", "0.1000", "0.2000", "home", "complete", "14.000", "0.3000", "0.4000"]
    expected += ["52.50", "34.00", "-1.00", "68.00"]
    for between in ("m.csv", "m.xml", "m.json"):
        assert command("export", "in.csv", "-o", between).returncode == 0
        assert command("export", between, "-o", "out.csv").returncode == 0
        header, row = csv.reader(Path("out.csv").read_text().splitlines())
        assert header == [*COLUMNS, "player", "Source", "gain", "note"]
        assert row.pop(2) == ("PASS" if between == "m.json" else "play")
        assert row == ["m", *expected, "007", "veo", "-2.5", "'=good, but late"]


def test_start_and_end_rows_survive_export_and_it_can_be_run_again(command):
    Path("labels.csv").write_text("video_id,time,event\nm,10,start\nm,11,play\nm,11.5,shot\nm,12,end\n")
    for _ in range(2):
        assert command("export", "labels.csv", "-o", "o.csv", "--classes", "pass").returncode == 0
    labels = read_labels("o.csv")
    assert (labels.spans("m").tolist(), labels.events.classes) == ([[10, 12]], ["play"])
    assert "no start and end rows" in command("export", "labels.csv", "-o", "o.xml").stderr


@given(st.text("=-'\",;a1 é\n", max_size=8).map(str.strip), st.sampled_from(["Start", "end", "'end", "play"]))
def test_any_note_and_a_class_called_start_read_back(tmp_path_factory, note, name):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    write_events(Events({"video_id": ["m", "m"], "time": [1, 2], "event": name, "note": note}), path)
    assert rows(read_events(path), "event", "note") == [[name, note]] * 2


def test_a_long_table_is_read_in_parts_that_keep_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK_CELLS", 6)
    text = "video_id,time,event\nm,0,start\n" + "".join(f"m,{n},play\n" for n in range(1, 6)) + "m,9,end\n"
    assert rows(read(tmp_path, text), "time") == [[1], [2], [3], [4], [5]]
    assert read_labels(tmp_path / "game.csv").spans("m").tolist() == [[0, 9]]
    with pytest.raises(FormatError, match="line 9"):
        read(tmp_path, text + "m,x,play\n")


def test_a_dataframe_is_read_as_its_csv_would_be(tmp_path):
    frame = pd.DataFrame(
        {
            "Video": 7,
            "Time": ["0:10", timedelta(seconds=11), 12],
            "Label": ["start", "Play", "end"],
            "team": None,
        }
    )
    labels = read_labels(frame)
    assert (rows(labels.events, "video_id", "time", "event", "team"), labels.spans("7").tolist()) == (
        [["7", 11, "play", ""]],
        [[10, 12]],
    )
    write_events(frame, tmp_path / "a.xml", lead="0:02", lag=0.5)
    assert rows(read_events(tmp_path / "a.xml"), "time", "clip_start", "clip_end") == [
        [11, "9.000", "11.500"]
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"video_id": ["a"], "event": ["play"]}), "the DataFrame: no column time"),
        (
            pd.DataFrame({"video_id": "a", "time": [1, "soon"], "event": "play"}),
            "the DataFrame row 1: .*not a time",
        ),
        (pd.DataFrame({"video_id": "a", "time": [1], "event": [["play"]]}), "row 0: the event is not text"),
        ([("a", 1, "play")], "a path, a DataFrame, Events or Labels, not list"),
        (None, "not NoneType"),
    ],
)
def test_python_is_refused_as_the_commands_are(source, message):
    with pytest.raises(PitchspotError, match=message):
        read_events(source)
