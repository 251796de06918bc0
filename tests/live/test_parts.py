"""The parts of watching that need no camera."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvad.events.evidence import EVIDENCE
from jvad.events.finding import find_events
from jvad.events.rules import EventConfig, Levels
from jvad.video.address import Address
from jvad.video.backlog import Backlog
from jvad.video.source import Frame, Gap
from jvad.workflows import watch_events
from jvad.workflows.watch_events import LiveEvents


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(1, 6)), min_size=1, max_size=14),
    st.sampled_from([0, 0.25, 1.0]),
    st.integers(1, 7),
    st.sampled_from([3, 4096]),
)
def test_live_events_are_those_of_a_scan(levels_held, gap_s, size, most_rows):
    scores = np.repeat(*zip(*levels_held, strict=True))
    rows = np.zeros(len(scores), EVIDENCE)
    rows["frame"], rows["time_s"], rows["score"] = (
        range(len(rows)),
        np.arange(len(rows)) / 8,
        scores,
    )
    rule = Levels(2.5, 1.5), EventConfig(gap_s=gap_s), ["odd"]
    live, changes = LiveEvents("v", *rule), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watch_events, "_MOST_ROWS", most_rows)
        for first in range(0, len(rows), size):
            changes += live.add(rows[first : first + size])
    changes += live.finish()
    offline = find_events("v", rows, *rule)
    assert changes[1::2] == [("end", event) for event in offline]
    assert [(kind, e.start_s) for kind, e in changes[::2]] == [
        ("start", e.start_s) for e in offline
    ]


def test_an_endless_event_holds_few_rows():
    live, rows = LiveEvents("v", Levels(2, 1), EventConfig(), ["odd"]), np.zeros(1000, EVIDENCE)
    for first in range(0, 50_000, len(rows)):
        rows["frame"] = first + np.arange(len(rows))
        rows["time_s"], rows["score"] = rows["frame"] / 10, 3 + (rows["frame"] == 7777)
        list(live.add(rows))
        assert len(live._rows) < 6000
    ((_, event),) = live.finish()
    assert (event.start_frame, event.peak_frame, event.end_frame) == (0, 7777, 49_999)


def test_a_stalled_reader_loses_whole_stretches_and_is_told():
    backlog = Backlog(capacity=4, period_s=0.01)
    for number in range(10):
        backlog.put(Frame(number, number / 100, None))
    backlog.close()
    gap, *frames = backlog
    assert replace(gap, end_s=round(gap.end_s, 6)) == Gap(
        0, 0.08, "8 frames dropped: scoring is too slow"
    )
    assert ([frame.number for frame in frames], backlog.dropped) == ([8, 9], 8)


def test_a_burst_loses_nothing_to_a_reader_faster_than_the_footage():
    backlog = Backlog(capacity=4, period_s=100)

    def burst():
        for number in range(30):
            backlog.put(Frame(number, 100.0 * number, None))
        backlog.close()

    threading.Thread(target=burst).start()
    assert [time.sleep(0.001) or frame.number for frame in backlog] == list(range(30))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:hunter2@cam:554/live", "rtsp://cam:554/live"),
        ("rtsp://me:hun@te/r?2#@cam/live", "rtsp://cam/live"),
        ("rtsp://me:hun/ter2@cam/live", "rtsp://cam/live"),
        ("http://cam/video.cgi?user=me&pwd=hunter2", "http://cam/video.cgi"),
        ("http://cam/video.cgi?user=me&password=hun@ter2", "http://cam/video.cgi"),
        ("rtsp://cam/user=me_password=hun@ter2_channel=1", "rtsp://cam/user=me_password=***"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_an_address_shows_no_password(url, shown):
    assert str(Address(url)) == repr(Address(url)) == shown
