"""The imbalanced deep forest on footage: its cells, its labels, and a planted event."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import jvad
from jvad.config import build_config, read_recipe
from jvad.data.labels import ANOMALOUS, NORMAL, Labels, Span, VideoLabels
from jvad.detectors.imdf import ImdfConfig
from jvad.detectors.imdf.cells import cut_cells, mask_shares
from jvad.video.chunks import Clip
from jvad.video.region import Region
from jvad.video.stills import ArrayVideo
from tests.detectors.walkway import FPS, RUN, assert_finds_the_runner, walkway

TINY = {
    "motion": {"every_frames": 1},
    "cells": {"size_px": 16},
    "forest.scanning": {"windows_px": [8], "forest.trees": 4},
    "forest.cascade": {"pairs": 1, "max_levels": 1},
}
FOOTAGE = {f"video{seed}": walkway(seed, runner=True, frames=60) for seed in range(3)}
SPANS = VideoLabels((Span(RUN[0], RUN[-1]),), rest=NORMAL)


@dataclass
class ArrayMasks:
    masks: np.ndarray
    frame_count: int = 60

    def at(self, frames):
        return self.masks[frames]


def fit(labels_of, **options):
    labels = Labels(
        "labels", {name: labels_of(masks) for name, (_, masks) in FOOTAGE.items()}, None
    )
    videos = {name: video for name, (video, _) in FOOTAGE.items()}
    return jvad.fit(videos, method="imdf", labels=labels, fps=FPS, **{"settings": TINY} | options)


@pytest.fixture(scope="module")
def from_masks():
    return fit(lambda masks: replace(SPANS, masks=ArrayMasks(masks)))


def scan_a_runner(model):
    video, masks = walkway(9, runner=True)
    run = jvad.scan({"runner": video}, model=model, fps=FPS, maps=True)
    assert_finds_the_runner(run, "runner", masks)
    return run


def test_it_learns_a_runner_from_masks(from_masks):
    (event,) = scan_a_runner(from_masks).events
    assert (event.start_frame, event.end_frame) == pytest.approx((RUN[0], RUN[-1]), abs=4)


def test_from_spans_alone_it_blames_the_runner_and_not_the_walkers_beside():
    maps = scan_a_runner(fit(lambda _: SPANS)).maps("runner")[RUN.start : RUN.stop]
    assert np.mean(maps[:, 3].max(axis=1) > 0.5) > 0.8
    assert np.mean(maps[:, [0, 1, 5]] > 0.5) < 0.02


def test_it_can_judge_whole_frames():
    settings = TINY | {"cells": {"size_px": 64, "whole_frame": True}}
    model = fit(lambda _: SPANS, settings=settings)
    run = jvad.scan({"runner": walkway(9, runner=True)[0]}, model=model, fps=FPS, maps=True)
    assert run.maps("runner").shape[1:] == (1, 1)
    assert run.scores("runner")[RUN].mean() > run.scores("runner")[: RUN.start].mean()


def test_its_explanation_marks_flagged_cells_only(from_masks):
    video = walkway(9, runner=True)[0]

    def marked(frames):
        clip = Clip(ArrayVideo("video", frames, FPS))
        (pictures,) = from_masks.views[0].detector.explain(clip).values()
        return (pictures[..., 0] != pictures[..., 2]).any()

    assert marked(video[RUN])
    assert not marked(video[:1].repeat(9, axis=0))


@pytest.mark.parametrize(
    ("labels", "cure"),
    [
        (VideoLabels(rest=NORMAL), "(?s)labelled anomalous.*Add anomalous"),
        (VideoLabels(SPANS.spans), "(?s)labelled normal.*Add normal"),
        (VideoLabels.of_whole(ANOMALOUS), "(?s)in which frames.*--method arnet"),
    ],
)
def test_labels_that_cannot_teach_it_are_refused_with_the_cure(labels, cure, tmp_path):
    with pytest.raises(jvad.InputError, match=cure):
        fit(lambda _: labels, out=tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_cells_come_in_reading_order_and_still_ones_are_left_out():
    config = build_config(ImdfConfig, TINY)
    numbers = np.kron(np.arange(6).reshape(2, 3), np.ones((16, 16))).astype(np.uint8)
    cells, moving = cut_cells(np.dstack([numbers, numbers % 2])[None], config)
    assert np.flatnonzero(moving).tolist() == [1, 3, 5]
    assert [np.unique(cell).tolist() for cell in cells] == [[1], [3], [5]]


def test_masks_are_cropped_as_the_pictures_are():
    mask = np.zeros((40, 40), bool)
    mask[20:25, 20:40] = True
    lower_half = Clip(
        ArrayVideo("video", np.zeros((1, 40, 40), np.uint8), FPS), region=Region((0, 0.5, 1, 0.5))
    )
    assert mask_shares(mask, lower_half, rows=2, columns=2).tolist() == [[0, 0.5], [0, 0]]


def test_the_paper_recipe_sees_every_cell_of_still_frames():
    recipe = read_recipe("paper", "imdf")
    assert recipe.pop("method") == "imdf"
    config = build_config(ImdfConfig, recipe)
    assert (config.cells.channels, config.motion.min_moving_share) == (("grey",), 0)
