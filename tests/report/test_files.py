"""What the report writes beside the page, read back without a browser."""

import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import pytest

import jvad
from jvad.events.calibration import Calibration
from jvad.events.rules import EventConfig
from jvad.report import annotate, write_report
from jvad.report.drawing import AMBER
from jvad.report.media import write_media
from jvad.report.outline import outline
from jvad.report.sensitivity import sensitivity
from jvad.report.spans import threshold
from jvad.store.layout import VideoFiles
from jvad.store.run import Run
from jvad.video.region import Region
from tests.planted_run import BOX, GROUND, HEIGHT, OBJECT, WIDTH, Planted, planted_run

CENTRE = (BOX[1] + BOX[3] // 2, BOX[0] + BOX[2] // 2)


def decoded(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def has_box(picture):
    edge = picture[BOX[1], BOX[0] + 4 : BOX[0] + 20].mean(axis=0)
    return edge[0] - edge[2] > (AMBER[0] - AMBER[2]) / 4


def test_outline_keeps_every_peak_and_breaks_at_gaps():
    times, scores = np.arange(100_001.0), np.zeros(100_001)
    scores[[7, 54_321, 100_000]] = 3, 2, 1
    kept_times, kept = outline(times, scores, 100, gaps=[(20_000, 30_000)])
    assert len(kept) <= 101
    assert (np.diff(kept_times) > 0).all()
    assert kept_times[kept > 0].tolist() == [7, 54_321, 100_000]
    assert kept_times[np.isnan(kept)].tolist() == [25_000]


def test_pictures_show_the_event_and_the_place_without_it(reported):
    event = reported.events[0]
    media = write_media(reported, sensitivity(reported).events, clips=20)[event]
    still, usual = (cv2.imread(reported.path / name, 0) for name in (media.still, media.usual))
    assert (still[CENTRE], usual[CENTRE]) == pytest.approx((OBJECT, GROUND), abs=8)
    clip = decoded(reported.path / media.clip)
    present = clip[:, *CENTRE, 1] > 200
    assert np.flatnonzero(present).tolist() == list(range(15, 45))  # after 1.5 s of lead
    assert [has_box(picture) for picture in clip] == present.tolist()


def test_a_long_event_gets_ten_seconds_about_its_peak(tmp_path):
    run = planted_run(tmp_path, [Planted("long", [(10, 390, 9.0)], frames=400)])
    assert write_media(run, run.events, clips=1)[run.events[0]].clip_span == (15, 25)


def test_each_stop_shows_what_a_new_threshold_would(reported):
    control = sensitivity(reported)
    for stop, rate in enumerate((0.001, 0.01, 0.1, 0.3, 1, 3, 10, 30, 100)):
        shown = [event.peak_frame for event in control.events if control.first_stop[event] <= stop]
        assert shown == [event.peak_frame for event in reported.at_rate(rate).events]


def test_an_uncalibrated_run_says_so_and_offers_no_rate(tmp_path):
    videos = [Planted("a", [(10, 12, 9.0), (60, 61, 8.0)])]
    run = planted_run(tmp_path, videos, calibrations=[Calibration()])
    assert "Uncalibrated" in write_report(run).read_text()
    assert [stop.label for stop in sensitivity(run).stops] == ["the top 1", "uncalibrated"]


def test_a_run_far_below_every_threshold_still_offers_its_highest_moment(tmp_path):
    control = sensitivity(planted_run(tmp_path, [Planted("a", [(40, 44, 2.0)])]))
    (event,) = control.events
    assert (event.peak_frame, control.first_stop[event]) == (42, len(control.stops) - 1)
    assert control.stops[-1].thresholds["a"] < 2 < control.stops[-2].thresholds["a"]


def test_plots_are_well_formed_whatever_the_name(reported):
    for video in reported.videos:
        plot = ElementTree.parse(reported.path / "plots" / f"{video.name}.svg")
        assert video.name in plot.getroot().itertext()


def test_the_papers_rule_is_drawn_with_its_own_threshold(tmp_path):
    events = EventConfig(rule="fixed")
    run = planted_run(tmp_path, [Planted("a", [(10, 19, 20.0)])], events=events)
    scores = run.scores("a")
    assert threshold(run, "a") == pytest.approx((scores.min() + scores.max()) / 2)
    write_report(run)
    assert "Regularity" in (run.path / "plots" / "a.svg").read_text()


def test_a_new_threshold_removes_only_our_unused_files(tmp_path):
    run = planted_run(tmp_path, [Planted("a", [(10, 19, 9.0), (60, 69, 8.0)])])
    write_report(run)
    (run.path / "clips" / "mine.mp4").write_text("keep")
    (run.path / "plots" / "mine.svg").write_text("keep")
    jvad.rethreshold(run, clips=1)
    assert len(list((run.path / "clips").glob("a_*.mp4"))) == 1
    assert [path.read_text() for path in run.path.glob("*/mine.*")] == ["keep", "keep"]


def test_clips_outlive_the_footage(tmp_path):
    run = planted_run(tmp_path, [Planted("a", [(10, 19, 9.0)])])
    page = write_report(run).read_text()
    (clip,) = run.path.glob("clips/*.mp4")
    shutil.rmtree(tmp_path / "footage")
    assert clip.name in page
    assert clip.name in write_report(run).read_text()
    assert clip.exists()


def test_changed_footage_is_not_shown_as_if_it_had_been_scanned(tmp_path):
    run = planted_run(tmp_path, [Planted("a", [(10, 19, 9.0)]), Planted("b")])
    shutil.copy(tmp_path / "footage" / "b.mp4", tmp_path / "footage" / "a.mp4")
    assert "moved or changed" in write_report(run).read_text()
    assert not list(run.path.glob("clips/a_*"))


def test_one_frame_and_a_wall_clock(tmp_path):
    run = planted_run(tmp_path, [Planted("a", [(0, 0, 9.0)], frames=1)])
    started = replace(run.videos[0], started_at=datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC))
    run = Run(run.path, replace(run.record, videos=[started]))
    assert "2026-05-04 03:02:01 UTC" in write_report(run).read_text()
    assert len(decoded(annotate(run)[0])) == 1


def test_annotated_video_has_boxes_only_in_events_and_a_strip(tmp_path):
    run = planted_run(tmp_path, [Planted("a", [(20, 29, 9.0)])])
    frames = decoded(annotate(run)[0])
    assert len(frames) == 100
    assert np.flatnonzero([has_box(frame) for frame in frames]).tolist() == list(range(20, 30))
    cursor = frames[:, HEIGHT + 1 :, :, 2].min(axis=1).argmax(axis=1)
    assert cursor == pytest.approx(np.linspace(0, 159, 100), abs=3)


def test_a_methods_own_pictures_go_below_its_maps(tmp_path):
    run = planted_run(tmp_path, [Planted("a", [(20, 49, 9.0)])], maps=True)
    (path := VideoFiles(run.path, "a").explanation).parent.mkdir()
    np.savez(path, Reconstruction=np.full((6, 16, 16), 200, np.uint8), Error=np.eye(8)[None])
    write_report(run)
    sheet = cv2.imread(run.path / "plots" / "a.png")
    assert sheet.shape[:2] == (4 * 274 + 4, 4 * 364 + 4)
    assert (sheet[2 * 274 + 150, 3 * 364 + 150] == 200).all()


def test_results_display_in_a_notebook(reported, hostile_name):
    cell = reported._repr_html_()
    assert hostile_name not in cell
    assert "&lt;img src=x" in cell
    assert cell.count("data:image/jpeg") == cell.count("data:image/svg") == 3
    cell = jvad.evaluate(np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1]))._repr_html_()
    assert "75.0" in cell
    assert "data:image/png" in cell


def test_the_suggested_refit_keeps_the_crop(tmp_path):
    run = planted_run(tmp_path, [Planted("yard", [(10, 30, 9.0)])])
    crop = Region.parse("7,11,101,53", (), WIDTH, HEIGHT).crop
    page = write_report(Run(run.path, replace(run.record, crop=crop))).read_text()
    suggested = re.search(r"jvad fit .* --crop (\S+) ", page)[1]
    assert Region.parse(suggested, (), WIDTH, HEIGHT).crop == crop
