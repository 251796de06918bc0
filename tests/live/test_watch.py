"""Watching files and HTTP cameras."""

import json
import logging
import traceback

import numpy as np
import pytest
from typer.testing import CliRunner

import jvad
from jvad.cli.app import app
from jvad.video.files import VideoFile
from tests.live.cameras import PASSWORD, http_camera, sending, sending_jpegs
from tests.yard_model import RUN_S, SETTINGS, eventful, quiet, yard_model


@pytest.fixture(autouse=True)
def _room_for_whole_videos(monkeypatch):
    """So that a busy machine drops no frames."""
    monkeypatch.setattr("jvad.video.feed._BACKLOG_S", 60)


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


def test_an_http_stream_gives_the_scores_and_events_of_a_scan(tmp_path):
    video = eventful(tmp_path / "v.ts", b_frames=2)
    run = jvad.scan(video, model=yard_model())
    with http_camera(sending(video)) as url:
        options = {"scores": tmp_path / "live.csv", "clips": tmp_path / "clips", "pre_roll_s": 3}
        start, end = jvad.watch(url, yard_model(), end=9.5, **options)
    np.testing.assert_allclose(
        table(tmp_path / "live.csv")[:80], table(run.path / "scores/v.csv")[:80], atol=1e-4
    )
    (event,) = run.events
    assert (start.type, end.type, start.event.start_frame) == ("start", "end", event.start_frame)
    assert (end.event.end_frame, end.event.reason) == (event.end_frame, event.reason)
    assert list((tmp_path / "clips").iterdir()) == [end.clip]
    # The pre-roll, the event, and the quiet in which it was found to be over.
    expected_s = 3 + event.end_s - event.start_s + 2
    assert VideoFile("clip", end.clip).info.duration_s == pytest.approx(expected_s, abs=0.4)


def test_a_lost_stream_is_reconnected_and_time_runs_on(tmp_path, caplog):
    caplog.set_level(logging.INFO, "jvad")
    video, alerts = eventful(tmp_path / "v.ts", duration_s=5.5), []
    with http_camera(sending(video)) as url:
        for alert in jvad.watch(url, yard_model()):
            alerts.append(alert)
            if len(alerts) == 4:
                break
    assert [alert.type for alert in alerts] == ["start", "end"] * 2
    first, second = alerts[1].event, alerts[3].event
    assert (first.end_frame, second.start_frame) == (54, first.start_frame + 55)
    assert second.start_s > first.start_s + 5.5
    assert "Reconnecting" in caplog.text and PASSWORD not in caplog.text + repr(alerts)


def test_a_camera_that_never_comes_back_does_not_outlast_the_end(tmp_path, caplog):
    answers = [sending(quiet(tmp_path / "v.ts", duration_s=1))]
    with http_camera(lambda h: answers.pop()(h) if answers else h.send_error(503)) as url:
        assert not list(jvad.watch(url, yard_model(), end=3))
    assert "Reconnecting" in caplog.text and PASSWORD not in caplog.text


def test_a_camera_with_no_timestamps_is_timed_by_arrival(tmp_path):
    with http_camera(sending_jpegs(quiet(tmp_path / "v.avi", codec="mjpeg"))) as url:
        list(jvad.watch(url, yard_model(), end=3, scores=tmp_path / "live.csv"))
    assert 10 < len(table(tmp_path / "live.csv")) < 60  # FFmpeg's guess of 25 a second gives 75


def test_the_command_prints_a_json_line_at_each_end_of_an_event(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    model = yard_model().save(tmp_path / "model").path
    result = CliRunner().invoke(app, ["watch", str(eventful(tmp_path / "v.mp4")), "--model", model])
    start, end = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, start["type"], start["end_s"], end["type"]) == (
        0,
        "start",
        None,
        "end",
    )
    assert (end["start_s"], end["end_s"]) == pytest.approx(RUN_S, abs=0.8)


def test_a_fit_learns_from_the_stream_and_stores_no_password(tmp_path):
    with http_camera(sending(quiet(tmp_path / "v.ts", b_frames=2))) as url:
        model = jvad.fit(url, tmp_path / "model", end=12, settings=SETTINGS)  # two connections
        with pytest.raises(jvad.InputError, match="--end"):
            jvad.fit(url)
    assert model.record.footage_s == pytest.approx(12, abs=0.5)
    assert PASSWORD not in (tmp_path / "model/model.json").read_text()
    assert jvad.scan(eventful(tmp_path / "v.mp4"), model=model).events


def test_refusals_show_no_password(tmp_path):
    with http_camera(lambda handler: handler.send_error(403)) as url:
        attempts = {
            "Forbidden": lambda: list(jvad.watch(url, yard_model())),
            "live stream": lambda: jvad.scan(url, tmp_path / "run"),
            "a stream is rtsp": lambda: list(jvad.watch(url.replace("http", "ftp"), yard_model())),
            "or a device": lambda: list(jvad.watch(url.replace("://", ":/"), yard_model())),
            r"http\(s\)": lambda: jvad.fit(url.removeprefix("http://"), end=5),
        }
        for words, attempt in attempts.items():
            with pytest.raises(jvad.InputError, match=words) as refusal:
                attempt()
            assert PASSWORD not in "".join(traceback.format_exception(refusal.value))


def test_a_scores_file_is_never_overwritten(tmp_path):
    (tmp_path / "scores.csv").touch()
    with pytest.raises(jvad.InputError, match="exists"):
        jvad.watch(quiet(tmp_path / "v.mp4"), yard_model(), scores=tmp_path / "scores.csv")
