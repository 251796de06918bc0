import json

import jax
import numpy as np
import pytest

from jvad.data.sampling import Windows, training_batches, validation_batches
from jvad.data.shards import prepared_videos
from jvad.errors import InputError
from jvad.video.chunks import Clip, Picture
from jvad.video.source import Span
from jvad.video.stills import ArrayVideo
from jvad.workflows.prepare import cached_shards


@pytest.fixture
def clips(numbered):
    frames = numbered(60, step=1)
    return [
        Clip(ArrayVideo("cut", frames[:40], 10), (Span(0, 1.1), Span(3, 3.5))),
        Clip(ArrayVideo("short", frames[40:42], 10)),
        Clip(ArrayVideo("outside", frames[40:42], 10), (Span(5, 6),)),
        Clip(ArrayVideo("whole", frames[50:], 10)),
    ]


def take(batches, count):
    return np.stack([next(batches) for _ in range(count)])


def jittered(example, generator):
    return example + generator.random()


def test_windows_cover_every_run_and_cross_no_cut(clips):
    videos = prepared_videos(cached_shards(clips, Picture(8, 4)), "train")
    assert [video.picture_count for video in videos] == [16, 2, 0, 10]
    assert videos[0].timestamps()[10:12].tolist() == [1.0, 3.0]
    windows = Windows(videos, 4)
    assert windows[0].shape == (4, 4, 8)
    assert [windows[index][:, 0, 0].tolist() for index in range(len(windows))] == [
        list(range(start, start + 4)) for start in (*range(8), 30, 31, *range(50, 57))
    ]
    assert len(Windows(videos, 4, step=4)) == 5


def test_the_cache_is_reused_only_for_the_same_clips_and_picture(clips):
    entry = cached_shards(clips, Picture(8, 4))
    written = (entry / "jvad.json").stat().st_mtime_ns
    assert cached_shards(clips, Picture(8, 4)) == entry
    assert (entry / "jvad.json").stat().st_mtime_ns == written
    assert cached_shards(clips[1:], Picture(8, 4)) != entry
    in_colour = prepared_videos(cached_shards(clips, Picture(8, 4, colour=True)), "train")
    assert in_colour[0].pictures([0]).shape == (1, 4, 8, 3)


def test_each_epoch_shows_every_example_once_in_a_new_order():
    first, second = take(training_batches(range(10), 4, seed=0), 5).reshape(2, 10).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_the_seed_decides_the_order_and_the_augmentation():
    def draw(seed):
        return take(training_batches(range(10), 4, seed, jittered), 5)

    np.testing.assert_array_equal(draw(1), draw(1))
    assert len(np.unique(np.r_[draw(1), draw(2)] % 1)) == 40


def test_a_saved_position_resumes_on_another_number_of_hosts(monkeypatch):
    batches = training_batches(range(10), 4, 0, jittered)
    take(batches, 3)
    state = json.loads(json.dumps(batches.get_state()))
    expected, shares = take(batches, 4), []
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    for host in range(2):
        monkeypatch.setattr(jax, "process_index", lambda host=host: host)
        resumed = training_batches(range(10), 4, 0, jittered)
        resumed.set_state(state)
        shares.append(take(resumed, 4))
    np.testing.assert_array_equal(np.concatenate(shares, axis=1), expected)


def test_validation_batches_are_full_spread_and_the_same_each_time():
    batches = validation_batches(range(80), 4, 2, lambda number: {"x": number})
    for _ in range(2):
        assert [batch["x"].tolist() for batch in batches] == [[5, 15, 25, 35], [45, 55, 65, 75]]
    assert [batch.tolist() for batch in validation_batches(range(2), 4, 9)] == [[0, 0, 1, 1]]


def test_footage_with_no_window_is_refused():
    with pytest.raises(InputError, match="too short"):
        training_batches(Windows([], 4), 4, 0)
