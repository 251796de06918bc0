"""Motion fields, and the reservoir that they are sampled into."""

import numpy as np
import pytest

from jvad.detectors.motion_fields import VELOCITY, MotionConfig, motion_fields, moving_pixels
from jvad.detectors.reservoir import Reservoir
from jvad.video.chunks import Chunk
from tests.detectors.walkway import HEIGHT, walkway


def fields_of(video, fps):
    numbers = np.arange(len(video))
    chunks = motion_fields([Chunk(video, numbers, numbers / fps, True)], MotionConfig())
    return np.concatenate([chunk.data for chunk in chunks])


@pytest.mark.parametrize("fps", [10, 25])
def test_velocity_is_in_picture_heights_a_second_even_at_the_ends(fps):
    still = walkway(0)[0][0]
    fields = fields_of(np.stack([np.roll(still, 2 * i, axis=1) for i in range(5)]), fps)
    for frame in fields:
        velocity = np.median(frame[..., VELOCITY][moving_pixels(frame)], axis=0)
        assert velocity * HEIGHT / fps == pytest.approx([2, 0], abs=0.2)


def test_still_ground_and_a_lone_frame_have_no_motion():
    video = walkway(0, frames=3)[0]
    assert not fields_of(video, 10)[:, 92:, :, VELOCITY].any()
    assert not fields_of(video[:1], 10)[..., 1:].any()


@pytest.mark.parametrize(
    ("size", "expected"),
    [((360, 240), (352, 256)), ((1920, 1080), (384, 224)), ((20, 9), (32, 32))],
)
def test_pictures_are_whole_cells_of_bounded_area(size, expected):
    picture = MotionConfig().picture(*size, step_px=32)
    assert (picture.width, picture.height) == expected


def test_a_reservoir_samples_early_and_late_rows_alike_and_keeps_their_order():
    reservoir = Reservoir(1000, np.random.default_rng(0))
    for rows in np.arange(50_000).reshape(-1, 100):
        reservoir.add(rows, -rows)
    rows, negated = reservoir.arrays()
    assert len(rows) == len(reservoir) == 1000
    assert np.all(np.diff(rows) > 0)
    np.testing.assert_array_equal(rows, -negated)
    assert np.bincount(rows // 10_000) == pytest.approx([200] * 5, abs=50)


def test_rows_added_together_stay_together():
    reservoir = Reservoir(40, np.random.default_rng(0))
    for frame in range(100):
        reservoir.add(np.full(8, frame), together=True)
    assert np.unique(reservoir.arrays()[0], return_counts=True)[1].tolist() == [8] * 5
