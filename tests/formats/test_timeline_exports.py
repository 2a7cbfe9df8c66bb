"""Sportscode XML and WebVTT."""

from xml.etree import ElementTree

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events
from pitchspot.formats import read_events, write_events
from pitchspot.messages import one_line

EVENTS = Events.from_rows(
    [
        ("match", 3725.5, "<b>'a' & \"b\"</b> -->\n\nKöln", 0.5, None, None),
        ("match", 0.4, "=play", 0.91, 0.25, 0.75),
    ]
)


def test_kloppy_reads_sportscode_back(tmp_path):
    sportscode = pytest.importorskip("kloppy.sportscode")
    write_events(EVENTS, tmp_path / "match.xml")
    codes = sportscode.load(str(tmp_path / "match.xml")).codes
    assert [(c.code, c.start_timestamp.total_seconds(), c.end_timestamp.total_seconds()) for c in codes] == [
        ("=play", 0, 3.4),
        ("<b>'a' & \"b\"</b> --> Köln", 3722.5, 3728.5),
    ]
    assert codes[0].labels == {"Confidence": 0.91, "Event time": 0.4, "Picture x": 0.25, "Picture y": 0.75}


@given(
    name=st.text(min_size=1).filter(lambda name: one_line(name).strip()),
    milliseconds=st.integers(0, 10**7),
)
def test_any_name_and_time_survive_sportscode(tmp_path_factory, name, milliseconds):
    path = tmp_path_factory.getbasetemp() / "match.xml"
    write_events(Events.from_rows([("match", milliseconds / 1000, name, 0.5, 0.1, 0.2)]), path)
    (row,) = read_events(path).table.itertuples(index=False)
    assert row[:6] == ("match", milliseconds / 1000, one_line(name).strip(), 0.5, 0.1, 0.2)
    assert ElementTree.parse(path).findtext("ROWS/row/code") == one_line(name)


def test_an_instance_from_sportscode_itself_is_placed_at_its_middle(tmp_path):
    instance = "<instance><ID>7</ID><start>10</start><end>14,5</end><code>Ecke für</code></instance>"
    text = f"<file>\r<SESSION_INFO/>\r<ALL_INSTANCES>{instance}</ALL_INSTANCES></file>"
    (tmp_path / "match.xml").write_text(text, encoding="utf-16")
    (row,) = read_events(tmp_path / "match.xml").table.itertuples(index=False)
    assert row[:4] == ("match", 12.25, "Ecke für", 1.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video_id,time", "not Sportscode XML: syntax error"),
        ("<a>" * 40, "nested deeper than the limit"),
        ("<html/>", "no ALL_INSTANCES"),
        ('<!DOCTYPE file [<!ENTITY a "b">]><file><ALL_INSTANCES/></file>', "DOCTYPE"),
        (
            "<file><ALL_INSTANCES><instance><code>a</code></instance></ALL_INSTANCES></file>",
            "instance 1: needs",
        ),
    ],
)
def test_bad_xml_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.xml").write_text(text)
    with pytest.raises(FormatError, match=rf"bad\.xml.*{cause}"):
        read_events(tmp_path / "bad.xml")


def test_ffmpeg_reads_the_webvtt_cues(tmp_path):
    write_events(EVENTS, tmp_path / "match.vtt")
    with av.open(str(tmp_path / "match.vtt")) as container:
        cues = [(cue.pts, cue.duration, bytes(cue).decode()) for cue in container.demux() if cue.size]
    assert cues == [
        (0, 1400, "=play (0.91)"),
        (3_724_500, 2000, "&lt;b&gt;'a' &amp; \"b\"&lt;/b&gt; --&gt; Köln (0.50)"),
    ]


@pytest.mark.parametrize("name", ["both.xml", "both.vtt"])
def test_two_videos_do_not_share_a_timeline(tmp_path, name):
    with pytest.raises(UsageError, match="holds one video"):
        write_events(Events.from_rows([("a", 1, "play"), ("b", 2, "play")]), tmp_path / name)
    assert not (tmp_path / name).exists()
