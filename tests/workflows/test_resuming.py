"""The same command again gives what an unbroken run gives, and never anything stale."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest

import jvad
from jvad.store import writing
from jvad.store.files import locked
from jvad.workflows.scan_video import VideoScan
from tests.yard_model import SETTINGS, eventful, quiet, results, yard_model


@pytest.fixture
def footage(tmp_path):
    for seed in range(3):
        (quiet if seed else eventful)(tmp_path / "footage" / f"day/{seed}.mp4", seed, 8)
    return tmp_path / "footage"


@pytest.fixture
def scored(monkeypatch):
    """The names of the videos that get scored."""
    names, score = [], VideoScan.__call__
    monkeypatch.setattr(
        VideoScan, "__call__", lambda *args: names.append(args[1].name) or score(*args)
    )
    return names


def scan(inputs, out, **options):
    return jvad.scan(inputs, out, report=False, **(options or {"model": yard_model()}))


@pytest.mark.parametrize(
    "fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")]
)
def test_an_interrupted_scan_resumes_to_the_same_result(tmp_path, footage, monkeypatch, fault):
    lines, calls = writing.score_lines, iter(range(1000))

    def failing(rows):
        if next(calls) >= 9:
            raise fault
        return lines(rows)

    with monkeypatch.context() as patch, pytest.raises(type(fault)):
        patch.setattr(writing, "score_lines", failing)
        scan(footage, tmp_path / "run")
    with pytest.raises(jvad.InputError, match="did not finish"):
        jvad.Run.open(tmp_path / "run")
    assert results(scan(footage, tmp_path / "run").path) == results(
        scan(footage, tmp_path / "b").path
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_scan_resumes_to_the_same_result(tmp_path, footage, scored):
    for copy in range(24):
        os.link(footage / "day/0.mp4", footage / f"{copy}.mp4")
    model, out = yard_model().save(tmp_path / "model").path, tmp_path / "run"
    command = [sys.executable, "-m", "jvad", "scan", footage, "--out", out, "--model", model]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(list(out.glob("evidence/videos/*.json"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    scan(footage, out, model=model)
    assert 0 < len(scored) <= 24
    assert results(out) == results(scan(footage, tmp_path / "unbroken", model=model).path)


def test_only_new_changed_and_spoilt_videos_are_scored_again(tmp_path, footage, scored):
    out = tmp_path / "run"
    first = scan(footage, out, settings=SETTINGS).record.model_fingerprint
    scored.clear()
    scan(footage, out, settings=SETTINGS)
    assert not scored
    quiet(footage / "new.mp4")
    eventful(footage / "day/1.mp4")
    (out / "evidence/frames/day/2.npy").write_bytes(b"")
    run = scan(footage, out, settings=SETTINGS)
    assert sorted(scored) == ["day/1", "day/2", "new"]
    assert (run.record.model_fingerprint, len(run.scores("day/1"))) == (first, 100)
    (footage / "day/0.mp4").unlink()
    scan(footage, out, settings=SETTINGS)
    assert not [name for name in results(out) if "day/0" in name]


@pytest.mark.parametrize(
    "change",
    [
        {"settings": {**SETTINGS, "smooth_s": 0.2}},
        {"end": 5},
        {"ignore": "0,0,20,20"},
        {"maps": True},
    ],
)
def test_changed_options_leave_nothing_stale(tmp_path, footage, change):
    before = results(scan(footage, tmp_path / "run", settings=SETTINGS).path)
    changed = scan(footage, tmp_path / "run", **{"settings": SETTINGS, **change})
    options = {key: value for key, value in change.items() if key != "settings"}
    fresh = scan(footage, tmp_path / "fresh", model=changed.path / "model", **options)
    assert results(changed.path) == results(fresh.path) != before


def test_a_refit_that_is_interrupted_shows_nothing_of_the_old_model(tmp_path, footage, monkeypatch):
    out = tmp_path / "run"
    before = results(scan(footage, out, settings=SETTINGS).path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(VideoScan, "__call__", lambda *_: 1 / 0)
        scan(footage, out, settings={**SETTINGS, "smooth_s": 0.2})
    assert results(out) == {}
    assert results(scan(footage, out, settings=SETTINGS).path) == before


@pytest.mark.parametrize("overwritten", [False, True])
def test_the_events_and_clips_of_lost_footage_are_archived(tmp_path, footage, overwritten):
    first = jvad.scan(footage, tmp_path / "run", model=yard_model())
    events, scores = first.events_of("day/0"), first.scores("day/0")
    clips = {path.name: path.read_bytes() for path in (first.path / "clips").glob("day-0_*.mp4")}
    (footage / "day/0.mp4").unlink()
    if overwritten:
        quiet(footage / "day/0.mp4", 5, 8)
    for _ in range(2):
        assert not jvad.scan(footage, first.path, model=yard_model()).events
    (folder,) = (first.path / "archive").iterdir()
    archive = jvad.rethreshold(folder)
    assert events and archive.events == events
    assert archive.scores("day/0").tolist() == scores.tolist()
    assert clips and all((folder / "clips" / name).read_bytes() == clips[name] for name in clips)
    assert any(name in (folder / "report.html").read_text() for name in clips)


def test_refit_learns_from_the_files_added_since(tmp_path, footage):
    first = scan(footage, tmp_path / "run", settings=SETTINGS).record.model_fingerprint
    quiet(footage / "new.mp4", 9)
    run = scan(footage, tmp_path / "run", settings=SETTINGS, refit=True)
    assert run.record.model_fingerprint != first
    assert jvad.load(run.path / "model").record.footage_s == pytest.approx(32)


def test_bad_input_leaves_an_earlier_run_whole(tmp_path, footage):
    before = results(scan(footage, tmp_path / "run").path)
    with pytest.raises(jvad.InputError):
        scan(footage, tmp_path / "run", model=yard_model(), labels=tmp_path / "missing.csv")
    assert results(jvad.Run.open(tmp_path / "run").path) == before


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "model.json", "scores/a.csv"])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, footage, name):
    (theirs := tmp_path / "theirs" / name).parent.mkdir(parents=True)
    theirs.write_text('{"mine": 1}')
    for write in (scan, jvad.fit):
        with pytest.raises(jvad.InputError, match="holds other files"):
            write(footage, tmp_path / "theirs")
    assert [path for path in (tmp_path / "theirs").rglob("*") if path.is_file()] == [theirs]
    assert theirs.read_text() == '{"mine": 1}'


def test_a_damaged_record_is_replaced_and_a_newer_one_is_not(tmp_path, footage, scored):
    record = scan(footage, tmp_path / "run").path / "run.json"
    record.write_text(record.read_text()[:200])
    assert scan(footage, tmp_path / "run").complete and len(scored) == 3
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(jvad.InputError, match="newer jvad"):
        scan(footage, tmp_path / "run")


def test_two_scans_cannot_write_to_one_folder(tmp_path, footage):
    with locked(tmp_path / "run"), pytest.raises(jvad.InputError, match="another jvad"):
        scan(footage, tmp_path / "run")


def test_a_run_inside_its_own_footage_does_not_scan_its_clips(footage):
    scan(footage, footage / "run")
    quiet(footage / "run/clips/clip.mp4")
    assert len(scan(footage, footage / "run").videos) == 3
