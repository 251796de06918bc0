"""However footage is cut into chunks and blocks, each frame sees the same things."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from jvad.detectors.scored import Scored
from jvad.detectors.smoothing import moving_mean, smoothed
from jvad.events.evidence import EVIDENCE
from jvad.video.chunks import Chunk, Clip, Picture, Timeline
from jvad.video.source import Span
from jvad.video.stills import ArrayVideo
from jvad.video.windows import Window, blocks

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)
# The sizes of the chunks of each unbroken stretch.
stretches = st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=5), min_size=1, max_size=4)
windows = st.builds(
    Window, st.integers(0, 5), st.integers(0, 5), st.integers(1, 7), st.integers(1, 6)
)


def numbered(sizes):
    """Each stretch as a list of chunks of consecutive numbers."""
    start = 0
    for stretch in sizes:
        edges = start + np.r_[0, np.cumsum(stretch)]
        yield [np.arange(a, b) for a, b in pairwise(edges)]
        start = edges[-1]


@seeded
@given(stretches, windows)
def test_each_window_comes_once_and_never_crosses_a_cut(sizes, window):
    reach, chunks, expected = np.arange(-window.before, window.after + 1), [], []
    for parts in numbered(sizes):
        chunks += [Chunk(part, part, part / 10, not i) for i, part in enumerate(parts)]
        whole = np.concatenate(parts)
        expected += [
            (n, (n + reach).clip(*whole[[0, -1]]).tolist()) for n in whole[:: window.stride]
        ]
    found = list(blocks(chunks, window))
    assert all(len(block.data) == len(block.times) == window.length for block in found)
    assert sum(block.fresh for block in found) == len(sizes)
    assert expected == [
        (number, block.data[window.before + i * window.stride + reach].tolist())
        for block in found
        for i, number in enumerate(block.frames)
    ]


@seeded
@given(stretches, st.sampled_from([0.05, 0.1, 0.35, 5.0]))
def test_smoothing_a_stream_equals_smoothing_each_stretch_whole(sizes, reach_s):
    pieces, expected = [], []
    for parts in numbered(sizes):
        for index, part in enumerate(parts):
            rows = np.zeros(len(part), EVIDENCE)
            rows["frame"], rows["time_s"], rows["score"] = part, part / 10, np.sin(part)
            pieces.append(Scored(rows, part[:, None, None], not index))
        whole = np.concatenate(parts)
        expected.append(moving_mean(whole / 10, np.sin(whole), reach_s))
    found = list(smoothed(pieces, reach_s))
    scores = np.concatenate([piece.rows["score"] for piece in found])
    np.testing.assert_allclose(scores, np.concatenate(expected), atol=1e-6)
    assert sum(piece.fresh for piece in found) == len(sizes)
    assert all((p.maps[p.rows["map"], 0, 0] == p.rows["frame"]).all() for p in found)


@seeded
@given(st.sets(st.integers(0, 70), min_size=2, max_size=6), st.integers(1, 40), st.integers(1, 4))
def test_chunk_size_changes_neither_the_frames_nor_the_cuts(edges, size, step):
    bounds = list(pairwise(sorted(edges)))[::2]
    video = ArrayVideo("v", np.arange(60, dtype=np.uint8).reshape(-1, 1, 1), fps=10)
    clip, timeline = Clip(video, tuple(Span(a / 10, b / 10) for a, b in bounds)), Timeline()
    chunks = list(clip.chunks(Picture(1, 1, max_fps=10 / step), size, timeline))
    wanted = [range(a, min(b, 60)) for a, b in bounds if a < 60]
    assert [number for number, _ in timeline.frames] == [n for part in wanted for n in part]
    assert [n for c in chunks for n in c.data.ravel()] == [n for p in wanted for n in p[::step]]
    assert [c.frames[0] for c in chunks if c.fresh] == [part[0] for part in wanted]
    assert all(len(chunk.data) <= size for chunk in chunks)
