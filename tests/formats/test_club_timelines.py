"""Sportscode XML as other tools write it."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from pitchspot.events import Events
from pitchspot.formats import read_events, write_events
from pitchspot.metrics import choose_labels, evaluate


def instance(code, start=10, end=16, more=""):
    return f"<instance><ID>1</ID><start>{start}</start><end>{end}</end><code>{code}</code>{more}</instance>"


def label(text, group=None, more=""):
    return f"<label>{f'<group>{group}</group>' if group else ''}<text>{text}</text>{more}</label>"


def timeline(path, *instances, encoding="utf-8", head=""):
    path.write_bytes(
        f"{head}<file><ALL_INSTANCES>{''.join(instances)}</ALL_INSTANCES></file>".encode(encoding)
    )
    return path


def rows(events, *names):
    return events.table[list(names)].values.tolist()


def labels_in(element):
    return [(found.findtext("group"), found.findtext("text")) for found in element.iter("label")]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Give & go", "Give & go"),
        ("R&D &amp; &#246; &copy;", "R&D & ö &copy;"),
        ("Passes <5m", "Passes <5m"),
        ("<![CDATA[a & <b>]]>", "a & <b>"),
        ("Sh\x10o&#1;t", "Shot"),
    ],
)
def test_what_exporters_leave_unescaped(tmp_path, written, name):
    assert read_events(timeline(tmp_path / "a.xml", instance(written))).classes == [name]


@pytest.mark.parametrize(
    ("name", "encoding", "declared"),
    [
        ("Posesión", "cp1252", None),
        ("Posesión", "cp1252", "UTF-8"),
        ("Posesión", "utf-8", "UTF-16"),
        ("Posesión", "utf-16", "UTF-8"),
        ("Posesión", "utf-16-le", None),
        ("Гол", "cp1251", "windows-1251"),
        ("シュート", "shift_jis", "Shift_JIS"),
    ],
)
def test_encodings(tmp_path, name, encoding, declared):
    head = f'\n<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    assert read_events(
        timeline(tmp_path / "a.xml", instance(name), encoding=encoding, head=head)
    ).classes == [name]


def test_tags_in_any_case_clocks_and_a_lead_before_the_video(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<File xmlns="urn:x"><All_Instances><Instance><Start>-4</Start><End>0:06</End><Code>Kick off</Code>'
        "</Instance></All_Instances></File>"
    )
    assert rows(read_events(tmp_path / "a.xml"), "time", "event") == [[1, "Kick off"]]


def test_one_bad_instance_costs_only_itself(command):
    timeline(Path("a.xml"), instance("Pass"), instance("Shot", 42, 40), instance("Pass", 50, 56))
    done = command("export", "a.xml", "-o", "o.csv")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "a.xml, instance 2: this Shot ends at 40 s, before its start at 42 s" in done.stderr
    assert rows(read_events("o.csv"), "time") == [[13], [53]]
    assert command("evaluate", "a.xml", "o.csv").returncode == 1


def test_labels_spans_and_rows_survive_a_trip_through_csv(command):
    more = label("A", "Team") + label(7, "Player") + label(9, "Player") + label("Left wing")
    offsets = instance("Offsets", 2, 5, label("First half start", "Offset"))
    timeline(
        Path("a.xml"),
        offsets,
        instance("Build up", 10, 50, f"{more}<free_text>Good</free_text><pos_x>52.5</pos_x>"),
    )
    assert "First half start at 0:02.00" in command("export", "a.xml", "-o", "o.csv").stderr
    columns = "time", "event", "team", "Player", "Ungrouped", "free_text"
    assert rows(read_events("o.csv"), *columns) == [[30, "Build up", "A", "7 | 9", "Left wing", "Good"]]

    command("export", "o.csv", "-o", "o.xml")
    (again,) = ElementTree.parse("o.xml").iter("instance")
    kept = [again.findtext(tag) for tag in ("code", "start", "end", "free_text", "pos_x")]
    assert kept == ["Build up", "10.000", "50.000", "Good", "52.5"]
    assert labels_in(again)[2:] == [("Team", "A"), ("Player", "7"), ("Player", "9"), (None, "Left wing")]
    command("export", "o.csv", "-o", "o.xml", "--lead", 1)
    assert [ElementTree.parse("o.xml").findtext(f".//{tag}") for tag in ("start", "end")] == [
        "29.000",
        "50.000",
    ]


def test_a_label_s_click_is_the_event_s_time(tmp_path):
    more = label("Short pass", more="<click_time>38.2</click_time>") + label("high", "Confidence")
    events = read_events(timeline(tmp_path / "a.xml", instance("No. 9", 30, 40, more)))
    assert rows(events, "time", "event", "Ungrouped", "score (own)") == [
        [38.2, "No. 9", "Short pass", "high"]
    ]


TEAMS = Events(
    {
        "video_id": "m",
        "time": [5, 6, 7, 8],
        "event": ["play", "play", "shot", "play"],
        "team": ["red", "white", "red", ""],
    }
)


def test_each_team_and_class_has_a_row(tmp_path):
    write_events(TEAMS, tmp_path / "m.xml")
    tree = ElementTree.parse(tmp_path / "m.xml")
    assert [row.findtext("code") for row in tree.iter("row")] == [
        "play",
        "red pass",
        "red shot",
        "white pass",
    ]
    assert read_events(tmp_path / "m.xml").table.equals(TEAMS.table)

    written = (tmp_path / "m.xml").read_text()
    as_0_2_0_wrote_it = written.replace(" pass<", " play<")
    with_fixed_spaces = written.replace(" class<", "&#160;class<").replace("red ", "red&#160;")
    for text in (as_0_2_0_wrote_it, with_fixed_spaces):
        (tmp_path / "m.xml").write_text(text)
        assert read_events(tmp_path / "m.xml").table.equals(TEAMS.table)


def test_export_takes_one_team(command):
    write_events(TEAMS, "m.csv")
    assert command("export", "m.csv", "-o", "m.vtt", "--team", "Red").returncode == 0
    assert [line for line in Path("m.vtt").read_text().splitlines() if "(" in line] == [
        "red pass (1.00)",
        "red shot (1.00)",
    ]
    refused = command("export", "m.csv", "-o", "m.vtt", "--team", "blue")
    assert refused.returncode == 2 and "has no team 'blue'; it has red, white" in refused.stderr


def test_export_gives_rows_the_club_s_names(command):
    write_events(TEAMS, "m.csv")
    assert command("export", "m.csv", "-o", "m.xml", "--rename", "pass=Pase,shot=Tiro").returncode == 0
    codes = [row.findtext("code") for row in ElementTree.parse("m.xml").iter("row")]
    assert codes == ["Pase", "red Pase", "red Tiro", "white Pase"]
    assert command("export", "m.csv", "-o", "m.xml", "--rename", "pass").returncode == 2


def test_a_class_without_events_is_left_out_with_a_note(command):
    write_events(TEAMS, "m.csv")
    done = command("export", "m.csv", "-o", "o.csv", "--classes", "Shots,throw-in")
    assert done.returncode == 0 and "has no event of class throw-in" in done.stderr
    assert read_events("o.csv").classes == ["shot"]


def test_a_club_s_timeline_scores_the_one_video_on_its_own_classes(tmp_path):
    path = timeline(tmp_path / "coded by Sam.xml", instance("Pass"), instance("Goal", 20, 30))
    assert choose_labels(path)[1] == "dfl"
    assert evaluate(path, Events.from_rows([("match", 13, "play", 0.9)])).per_class == {"Goal": 0, "Pass": 1}
