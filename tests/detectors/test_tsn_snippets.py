from dataclasses import dataclass

import numpy as np
import pytest

from jvad.detectors.tsn.learning import LearningConfig
from jvad.detectors.tsn.snippets import (
    SnippetConfig,
    draw_crop,
    draw_snippets,
    snippet_positions,
    video_batches,
)

SMALL = SnippetConfig(4, 3, width=16, height=16, uncropped_width=24, uncropped_height=20)


@dataclass
class Ramp:
    """Red counts the columns, green the rows, and blue is the picture's position."""

    runs: list[range]

    def pictures(self, positions):
        position, row, column = np.meshgrid(positions, range(20), range(24), indexing="ij")
        return np.stack([10 * column, 10 * row, position], axis=-1).astype(np.uint8)


def draws(function, *arguments, count=300):
    generator = np.random.default_rng(0)
    return [function(*arguments, generator) for _ in range(count)]


def test_each_snippet_comes_from_anywhere_in_its_own_segment():
    positions = np.array(draws(snippet_positions, [range(22)], SMALL))
    assert (np.diff(positions, axis=2) == 1).all()
    for segment in range(4):
        assert set(positions[:, segment, 0]) == set(range(5 * segment, 5 * segment + 5))


def test_no_snippet_crosses_a_cut():
    positions = np.array(draws(snippet_positions, [range(4), range(4, 6), range(6, 10)], SMALL))
    assert set(positions[..., 0].ravel()) == {0, 1, 6, 7}


def test_a_video_shorter_than_a_snippet_repeats_its_last_frame():
    (positions,) = draws(snippet_positions, [range(1), range(1, 3)], SMALL, count=1)
    assert positions.tolist() == [[1, 2, 2]] * 4


def test_crops_at_the_papers_size():
    scales = (1.0, 0.875, 0.75, 0.65625)
    config = SnippetConfig(16, 6, 0, 224, 224, 340, 256, scales)
    crops = draws(draw_crop, config, count=1000)
    sides = [256, 224, 192, 168]
    pairs = {(sides[i], sides[j]) for i in range(4) for j in range(4) if abs(i - j) <= 1}
    assert {(crop.width, crop.height) for crop in crops} == pairs
    places = {(crop.left, crop.top) for crop in crops if crop.width == crop.height == 224}
    assert places == {(0, 0), (116, 0), (0, 32), (116, 32), (58, 16)}
    assert np.mean([crop.flipped for crop in crops]) == pytest.approx(0.5, abs=0.06)


def test_all_of_a_videos_snippets_get_the_same_crop_and_flip():
    drawn = np.array(draws(draw_snippets, Ramp([range(40)]), SMALL, count=20)).astype(int)
    assert drawn.shape == (20, 4, 3, 16, 16, 3)
    assert (drawn[..., :2] == drawn[:, :1, :1, ..., :2]).all()
    assert set(np.sign(drawn[:, 0, 0, 0, -1, 0] - drawn[:, 0, 0, 0, 0, 0])) == {-1, 1}


@pytest.mark.parametrize(("balanced", "share"), [(True, 0.5), (False, 0.1)])
def test_batches_pair_videos_with_their_labels(balanced, share):
    videos = [Ramp([range(200, 220)]), *[Ramp([range(20)])] * 9]
    learning = LearningConfig(batch_videos=5, balanced=balanced)
    batches = video_batches(videos, np.array([1] + [0] * 9), SMALL, learning, seed=0)
    drawn = [next(batches) for _ in range(40)]
    assert all(((b.snippets[:, 0, 0, 0, 0, 2] >= 200) == b.labels).all() for b in drawn)
    assert np.mean([batch.labels for batch in drawn]) == pytest.approx(share, abs=0.04)
