"""A scan of recorder files: faults are listed, and none of them is taken for an event."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import jvad
from jvad.cli.app import app
from jvad.detectors.scene import Scene
from tests.recordings import FPS, join, record, ticks, truncate, wipe, yard
from tests.yard_model import RUN_S, eventful, quiet, yard_model


def scan(inputs, out=None, **options):
    return jvad.scan(inputs, out, model=yard_model(), **{"report": False, **options})


def assert_finds_only_the_run(run, name, later_s=0.0):
    (event,) = run.events_of(name)
    assert (event.start_s - later_s, event.end_s - later_s) == pytest.approx(RUN_S, abs=0.8)


def _variable(path, runs):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.07, 0.1, 0.2], 80)])
    return record(path / "v.mkv", yard(times, 1, runs), times)


def _wrong_rate(path, runs):
    return record(path / "v.mkv", yard(ticks(10), 1, runs), ticks(10), fps=50)


def _pause(path, runs):
    times = np.r_[ticks(8), 300 + ticks(3)]
    return record(path / "v.mp4", yard(times, 1, runs), times)


def _short_gap(path, runs):
    times = np.delete(ticks(12), range(85, 92))
    return record(path / "v.mp4", yard(times, 1, runs), times)


def _frozen(path, runs):
    shown = ticks(14)
    shown[80:92], shown[110:115] = shown[80], shown[110]
    return record(path / "v.mp4", yard(shown, 1, runs))


def _doubled(path, runs):
    return record(path / "v.mp4", yard(ticks(10), 1, runs).repeat(3, axis=0), fps=3 * FPS)


def _half_rate(path, runs):
    return record(path / "v.mp4", yard(ticks(10, FPS / 2), 1, runs).repeat(2, axis=0))


def _interlaced(path, runs):
    pictures = yard(ticks(10), 1, runs)
    pictures[:, 1::2] = yard(ticks(10) + 0.5 / FPS, 1, runs)[:, 1::2]
    return record(path / "v.ts", pictures, flags="+ildct+ilme")


def _joined(path, runs):
    larger = yard(ticks(4), 2).repeat(2, axis=1).repeat(2, axis=2)
    first = record(path / "a.ts", yard(ticks(8), 1, runs))
    return join(path / "v.ts", first, record(path / "b.ts", larger))


def _spliced(path, runs):
    return record(path / "v.mp4", np.r_[yard(ticks(8), 1, runs), yard(ticks(4), 2)])


def _mjpeg(path, runs):
    return record(path / "v.avi", yard(ticks(10), 1, runs), codec="mjpeg")


def _bare(path, runs):
    return record(path / "v.h264", yard(ticks(10), 1, runs), b_frames=2)


FAULTS = [
    *(_variable, _wrong_rate, _pause, _short_gap, _frozen, _doubled, _half_rate, _interlaced),
    *(_joined, _spliced, _mjpeg, _bare),
]


@pytest.mark.parametrize("make", FAULTS)
def test_a_quirk_is_no_event_and_hides_none(tmp_path, make):
    run = scan(make(tmp_path, [RUN_S]))
    assert run.complete
    assert_finds_only_the_run(run, "v")


def test_bad_files_are_listed_and_stop_nothing(tmp_path):
    footage, out = tmp_path / "footage", tmp_path / "run"
    wipe(eventful(footage / "damaged.mp4"), 12, 18)
    truncate(quiet(footage / "short.mkv"), 45)
    truncate(quiet(footage / "headless.mp4"), 45)
    (footage / "empty.avi").touch()
    (footage / "text.mp4").write_text("Not a video.\n" * 100)
    (footage / "link.mp4").symlink_to("nowhere")
    model = yard_model().save(tmp_path / "model").path
    result = CliRunner().invoke(
        app, ["scan", str(footage), "--out", str(out), "--model", str(model), "--no-report"]
    )
    assert result.exit_code == 3
    assert "damaged: not analysed from 0:01." in result.stdout
    videos = {
        video["name"]: video for video in json.loads((out / "run.json").read_text())["videos"]
    }
    assert {name: video["status"] for name, video in videos.items()} == {
        **dict.fromkeys(("damaged", "short"), "damaged"),
        **dict.fromkeys(("empty", "headless", "link", "text"), "skipped"),
    }
    assert videos["short"]["not_analysed"] == [
        {"start_s": pytest.approx(4.5), "end_s": pytest.approx(8), "cause": "the file is cut short"}
    ]
    run = jvad.Run.open(out)
    assert (len(run.scores("damaged")), len(run.events)) == (100, 1)
    assert_finds_only_the_run(run, "damaged")


def test_any_name_works_and_stays_text(tmp_path):
    names = ["a/cam 1", "b/cam 1", "=SUM(1)", "двор 門", "rtsp:x", "%03d", "n" * 245]
    for name in names:
        quiet(tmp_path / "footage" / f"{name}.mp4", duration_s=1)
    run = scan(tmp_path / "footage", tmp_path / "run")
    assert run.complete and {video.name for video in run.videos} == set(names)
    assert "\n'=SUM(1)," in (run.path / "videos.csv").read_text("utf-8")


def test_a_name_that_is_not_utf8_is_scanned_reported_and_found_again(tmp_path):
    folder = tmp_path / os.fsdecode(b"cam\xe9ra")
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    eventful(tmp_path / "v.mp4").rename(folder / os.fsdecode(b"caf\xe9.mp4"))
    (folder / os.fsdecode(b"vid\xe9.mp4")).touch()
    scan(folder, tmp_path / "run", report=True)
    run = jvad.Run.open(tmp_path / "run")
    assert [video.name for video in run.record.videos] == ["caf%E9", "vid%E9"]
    assert run.source("caf%E9").info.duration_s == pytest.approx(10)
    assert list((run.path / "clips").glob("*.mp4"))
    json.loads((run.path / "run.json").read_text("utf-8"))


def with_detector(kind):
    model = yard_model()
    detector = kind(model.config, model.views[0].detector.arrays)
    return replace(model, views=[replace(model.views[0], detector=detector)])


def test_scores_that_are_not_numbers_are_listed_not_written(tmp_path):
    class Failing(Scene):
        def score(self, carry, block):
            carry, scores = super().score(carry, block)
            times = np.resize(block.centre_times, len(scores.score))
            bad = np.where(times < 1.5, np.nan, np.inf)
            return carry, scores._replace(
                score=np.where((times < 1) | (times > 1.95), scores.score, bad)
            )

    run = jvad.scan(eventful(tmp_path / "v.mp4"), model=with_detector(Failing))
    (gap,) = run.video("v").not_analysed
    assert (gap.start_s, gap.end_s) == pytest.approx((1, 2))
    assert not run.complete and len(run.scores("v")) == 100 and np.isfinite(run.scores("v")).all()
    assert_finds_only_the_run(run, "v")


def test_a_report_gets_the_methods_own_pictures_of_the_strongest_event(tmp_path):
    class Explaining(Scene):
        def explain(self, clip):
            (span,) = clip.spans
            assert RUN_S[0] < (span.start_s + span.end_s) / 2 < RUN_S[1]
            return {"Frames": next(clip.chunks(self.picture)).data[:2]}

    inputs, out = [eventful(tmp_path / "v.mp4"), quiet(tmp_path / "q.mp4")], tmp_path / "run"
    run = jvad.scan(inputs, out, model=with_detector(Explaining), clips=0)
    assert (list(run.explanation("v")), run.explanation("q")) == (["Frames"], {})
    assert (out / "plots" / "v.png").exists()
    assert not jvad.scan(inputs, out, model=with_detector(Explaining), report=False).explanation(
        "v"
    )


def test_start_and_end_keep_the_whole_videos_numbers(tmp_path):
    run = scan(eventful(tmp_path / "v.mp4"), start="0:02", end=8)
    assert run.evidence("v")["frame"].tolist() == list(range(20, 80))
    assert_finds_only_the_run(run, "v")
    with pytest.raises(jvad.InputError, match="before --start"):
        scan(tmp_path / "v.mp4", start="1:00")


def test_an_ignored_lane_hides_its_event(tmp_path):
    assert not scan(eventful(tmp_path / "v.mp4"), ignore="0,46,128,26").events
