"""Lists as event feeds, tagging tools and hand-typed sheets lay them out. The contents are made up."""

import json
from pathlib import Path

import pytest

from pitchspot.errors import FormatError
from pitchspot.formats import read_events, read_labels, write_events

# Each has a complete pass at 4 s, a lost one at 70 s and a shot at 80 s.
WITH_OUTCOMES = {
    "statsbomb": """period,timestamp,minute,second,type,play_pattern,team,position,duration,pass_outcome
1,00:00:04.000,0,4,Pass,Regular Play,A,Left Back,1.2,
1,00:01:10.000,1,10,Pass,Regular Play,A,Goalkeeper,2,Out
1,00:01:20.000,1,20,Shot,From Corner,B,Striker,0.4,""",
    "opta": """id,type_name,period_id,min,sec,team_id,outcome,x,y,timestamp
1,Pass,1,0,4,56,1,50.1,49.9,2019-08-09T20:00:04.120
2,Pass,1,1,10,56,0,30.5,12,2019-08-09T20:01:10.500
3,Shot,1,1,20,3,,88,40,2019-08-09T20:01:20.000""",
    "whoscored": """minute,second,teamId,x,y,expandedMinute,period,type,outcomeType,endX,endY
0,4,56,50,50,0,FirstHalf,Pass,Successful,40,44
1,10,56,30,12,1,FirstHalf,Pass,Unsuccessful,70,2
1,20,3,88,40,1,FirstHalf,Shot,,,""",
    "spadl": """period_id,time_seconds,team_id,start_x,start_y,end_x,end_y,type_name,result_name
1,4,1,52.5,34,40,30,pass,success
1,70,1,40,30,60,2,pass,fail
1,80,2,95,30,105,34,shot,""",
    "kloppy": """event_id,event_type,period_id,timestamp,team_id,coordinates_x,coordinates_y,result
1,PASS,1,0 days 00:00:04,a,0.5,0.5,COMPLETE
2,PASS,1,0 days 00:01:10,a,0.3,0.1,INCOMPLETE
3,SHOT,1,0 days 00:01:20,b,0.9,0.4,""",
    "dartfish": """Name,Position,Duration,Pass Outcome
Pass (1),2000,4000,Complete
Pass (2),68000,4000,Incomplete
Shot (1),78000,4000,""",
    "by hand": """Time;Score;Action;Successful?;X;Y
0:04;0-0;Pass;Y;35;60
1:10;0-0;Pass;n;52,5;71
1:20;1-0;Shot;;0,9;0,4""",
}
WITHOUT_OUTCOMES = {
    "metrica": """Team,Type,Period,Start Frame,Start Time [s],End Frame,End Time [s],From,To,End X,End Y
Home,PASS,1,100,4,150,6,Player2,Player5,0.33,0.2
Home,PASS,1,1750,70,0,0,Player5,,NaN,NaN
Home,SHOT,1,2000,80,2025,81,Player9,,1.01,0.5""",
    "a feed in frames": "type,start_frame,end_frame,start_x,end_x\npass,100,150,1,2\npass,1750,1800,3,4\n"
    "shot,2000,2025,5,6",
    "wyscout": "eventName,subEventName,teamId,matchPeriod,eventSec\nPass,Simple pass,1,1H,4\n"
    "Pass,Cross,1,1H,70\nShot,Shot,2,1H,80",
    "dartfish, with a blank": "Name,Position,Duration,Event\nPass (1),2000,4000,Pass\nPass (2),68000,4000,\n"
    "Shot (1),78000,4000,Shot",
    "thousands": "Name;Position;Duration\nPass (1);2.000;4.000\nPass (2);69.600;800\nShot (1);78 000;4.000",
    "counted names": "Name,Start,Stop\nPass 001,2,6\nPass 002,68,72\nShot 001,78,82",
    "boris, aggregated": """Subject,Behavior,Behavioral category,Behavior type,Start (s),Stop (s),Duration (s)
Home,pass,On the ball,POINT,4.000,4.000,NA
Home,pass,On the ball,POINT,70.000,NA,NA
Away,shot,On the ball,POINT,80.000,80.000,NA""",
    "boris, tabular": """Observation id,obs1
Observation date,2025-03-01 10:00:00

Time,Media file path,Total length,FPS,Subject,Behavior,Comment,Status
4.000,match.mp4,90.0,25.0,Home,pass,,POINT
70.000,match.mp4,90.0,25.0,Home,pass,,START
72.000,match.mp4,90.0,25.0,Home,pass,,STOP
80.000,match.mp4,90.0,25.0,Away,shot,,POINT""",
    "marks of the halves": "code,start,end\n1st Half,0,2700\nPass,-1,9\nPass,68,72\nShot,78,82\n2H,2800,2803",
    "milliseconds": "Label,Start (ms),End (ms)\npass,3000,5000\npass,69000,71000\nshot,79000,81000",
    "from and to": "From,To,Event\n0:03,0:05,pass\n1:09,1:11,pass\n1:19,1:21,shot",
    "players from and to": "Time,From,To,Event\n4,7,9,pass\n70,9,2,pass\n80,2,,shot",
    "minutes apart": "Start min,Start sec,Event\n0,4,pass\n1,10,pass\n1,20,shot",
    "a video named once": "Video,Time,Event\nmatch,4,pass\n,70,pass\n,80,shot",
}


def read(tmp_path, text, name="game.csv", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_events(tmp_path / name, **options)


@pytest.mark.parametrize("tool", WITH_OUTCOMES | WITHOUT_OUTCOMES)
def test_each_layout_gives_the_same_events_and_they_survive_export(tmp_path, tool):
    events = read(tmp_path, (WITH_OUTCOMES | WITHOUT_OUTCOMES)[tool], fps=25)
    write_events(events, tmp_path / "out.csv")
    for table in (events.table, read_events(tmp_path / "out.csv").table):
        assert table["time"].tolist() == [4, 70, 80]
        assert table["event"].str.lower().tolist() == ["pass", "pass", "shot"]
        assert table["outcome"].tolist() == (["complete", "lost", ""] if tool in WITH_OUTCOMES else [""] * 3)
        assert table[["x", "y", "end_x", "end_y", "pitch_x"]].isna().all(axis=None)
    assert read_labels(tmp_path / "game.csv", fps=25).intact and len(events.video_ids) == 1


def test_a_feed_s_end_is_the_arrival_and_its_places_stay_its_own(tmp_path):
    table = read(tmp_path, WITHOUT_OUTCOMES["metrica"]).table
    assert table["end_time"].fillna(-1).tolist() == [6, -1, 81]
    assert table["End X (own)"].tolist() == ["0.33", "NaN", "1.01"] and "clip_start" not in table


def test_places_are_ours_only_if_all_of_them_could_be(tmp_path):
    assert read(tmp_path, "Time,Event,X,Y\n4,pass,0.3,0.6").table[["x", "y"]].values.tolist() == [[0.3, 0.6]]
    table = read(tmp_path, "Time,Event,X,Y,Pitch X\n4,pass,1,60,35").table
    assert table[["X (own)", "Y (own)", "Pitch X (own)"]].values.tolist() == [["1", "60", "35"]]
    assert read(tmp_path, "time,event,pitch_x,pitch_y\n4,pass,35,60").table["pitch_y"][0] == 60


def test_a_feed_in_nested_json(tmp_path):
    row = {"videoTimestamp": "4.5", "type": {"primary": "pass"}, "team": {"id": 1, "name": "Rovers"}}
    row |= {"minute": 0, "second": 2, "location": {"x": 1, "y": 0}, "pass": {"accurate": False}}
    for content in ([row], {"events": [row]}):
        table = read(tmp_path, json.dumps(content), "game.json").table
        assert table[["video_id", "time", "event", "team", "outcome"]].values.tolist() == [
            ["game", 4.5, "pass", "Rovers", "lost"]
        ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a,,pass,1", "time"), ("a,2,,1", "event"), ("a,2,pass,", "score"), (",2,pass,1", "video_id")],
)
def test_a_blank_cell_costs_only_its_row(command, row, cause):
    Path("e.csv").write_text(f"video_id,time,event,score\na,1,pass,1\n{row}\nb,3,pass,1\n")
    Path("truth.csv").write_text("video_id,time,event\na,1,pass\nb,3,pass\n")
    done = command("evaluate", "truth.csv", "e.csv")
    assert (done.returncode, done.stdout.split()[-1]) == (1, "1.000")
    assert f"e.csv line 3: the {cause} is empty; left out" in done.stderr


def test_a_total_is_no_event_and_a_fixed_space_is_a_space(command):
    Path("a.csv").write_text("Name,Position,Duration\nPass\xa0(1),2000,4000\nTotal,2000,4000\n", "utf-8")
    done = command("export", "a.csv", "-o", "b.csv")
    assert done.returncode == 0 and "a.csv line 3: is a total" in done.stderr
    assert read_events("b.csv").table[["time", "event"]].to_numpy().tolist() == [[4, "Pass"]]


def test_classes_that_end_in_a_number_keep_it(tmp_path):
    assert read(tmp_path, "Name,Start,End\nZone 1,0,2\nZone 2,2,4\nZone 1,4,6").classes == [
        "Zone 1",
        "Zone 2",
    ]


def test_an_unknown_outcome_is_named_and_a_shot_keeps_its_word(tmp_path, caplog):
    text = (
        "time,event,outcome\n1,pass,Not complete\n2,pass,Hopeful\n3,shot,Blocked\n4,challenge,Lost\n5,pass,-1"
    )
    assert read(tmp_path, text).table["outcome"].tolist() == ["lost", "Hopeful", "Blocked", "lost", "-1"]
    assert "passes with the outcome '-1', 'Hopeful' count as neither" in caplog.text


@pytest.mark.parametrize("name", ["game.csv", "game.xml", "game.json"])
def test_nantes_is_a_team(tmp_path, name):
    events = read(tmp_path, "time,event,team\n1,pass,NAN\n2,pass,NaN\n3,pass,Nan\n4,pass,NA", "typed.csv")
    write_events(events, tmp_path / name)
    assert read_events(tmp_path / name).table["team"].tolist() == ["NAN", "", "Nan", ""]


def test_a_wide_header_over_short_rows_is_refused_at_once(tmp_path):
    header = ",".join(["time", "event", *(f"c{number}" for number in range(1990))])
    with pytest.raises(FormatError, match="fall short of its 1,992 columns by more than the limit"):
        read(tmp_path, header + "\n1,play" * 10_000)


def test_a_timeline_s_lead_before_the_video_and_its_marks_of_the_halves(tmp_path):
    spans = [(0, 3, "1H"), (-2, 4, "pass"), (7, 13, "pass"), (2700, 2703, "End of 1st half")]
    instances = "".join(
        f"<instance><start>{start}</start><end>{end}</end><code>{code}</code></instance>"
        for start, end, code in spans
    )
    events = read(tmp_path, f"<file><ALL_INSTANCES>{instances}</ALL_INSTANCES></file>", "game.xml")
    assert events.table[["time", "event"]].values.tolist() == [[1, "pass"], [10, "pass"]]
