import numpy as np
import pytest

from jvad.data.features import FeatureFile, StoredRegion
from jvad.errors import InputError
from jvad.video.chunks import Clip, Picture
from jvad.video.region import Region
from jvad.video.source import Span


@pytest.fixture
def saved(tmp_path):
    def save(array, **options):
        np.save(tmp_path / "video.npy", array)
        return FeatureFile("video", tmp_path / "video.npy", **options)

    return save


def test_a_clip_is_16_frames_and_its_first_holds_the_vector(saved):
    vectors = np.arange(12, dtype=np.float16).reshape(3, 4)
    file = saved(vectors, fps=8)
    np.testing.assert_allclose(file.timestamps(), np.arange(48) / 8)
    (chunk,) = Clip(file).chunks(Picture(1, 1))
    assert chunk.frames.tolist() == [0, 16, 32]
    np.testing.assert_array_equal(chunk.data, vectors[:, None].astype(np.float32), strict=True)


def test_clips_are_spread_evenly_over_a_given_length(saved):
    file = saved(np.ones((4, 2)), frame_count=10)
    assert [frame.number for frame in file.frames() if frame.render] == [0, 3, 5, 8]
    assert [frame.number for frame in file.frames()] == list(range(10))


def test_a_span_that_starts_inside_a_clip_gets_that_clip(saved):
    file = saved(np.arange(4.0)[:, None], fps=16)
    (chunk,) = Clip(file, (Span(1.5, 3.0),)).chunks(Picture(1, 1))
    assert (chunk.frames.tolist(), chunk.data.ravel().tolist()) == ([24, 32], [1, 2])
    assert file.clips_in([Span(1.5, 3.0)]).tolist() == [1, 2]


@pytest.mark.parametrize("shape", [(7, 10, 4), (10, 7, 4)])
def test_ten_crops_may_come_before_or_after_the_clips(saved, shape):
    assert saved(np.zeros(shape)).open().shape == (7, 10, 4)


@pytest.mark.parametrize(
    "array",
    [
        np.zeros(5),
        np.zeros((0, 4)),
        np.zeros((7, 3, 4)),
        np.zeros((2, 8, 8, 3)),
        np.zeros((4, 4), int),
    ],
)
def test_other_arrays_are_refused(saved, array):
    with pytest.raises(InputError, match=r"video\.npy: features are floats of shape"):
        saved(array).open()


def test_pickles_and_cut_files_are_refused(saved):
    file = saved(np.array([{}, {}]))
    with pytest.raises(InputError, match="cannot be read"):
        file.open()
    file = saved(np.zeros((50, 4)))
    file.path.write_bytes(file.path.read_bytes()[:-8])
    with pytest.raises(InputError, match="cannot be read"):
        file.open()


def test_more_clips_than_frames_are_refused(saved):
    with pytest.raises(InputError, match="32 clips cannot cover only 20 frames"):
        saved(np.zeros((32, 4)), frame_count=20).timestamps()


@pytest.mark.parametrize("ignore", [(0, 0, 4, 3), (5, 4, 15, 6)])
def test_a_region_is_stored_exactly(ignore):
    region = Region.parse((0, 0, 20, 10), [ignore], 30, 12)
    restored = StoredRegion.of(region).region
    assert restored.crop == region.crop
    np.testing.assert_array_equal(restored.ignored, region.ignored)
