"""The one windower: chunks of any size in, overlapping blocks of one shape out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jvad.video.chunks import Chunk


@dataclass(frozen=True)
class Window:
    """Each result is for one item, and sees `before` items behind it and `after` ahead."""

    before: int = 0
    after: int = 0
    stride: int = 1  # items from one result to the next
    batch: int = 16  # results a block; never changes a result

    @property
    def length(self) -> int:
        """Items in a block."""
        return self.before + (self.batch - 1) * self.stride + 1 + self.after


class Block(NamedTuple):
    """Result i is for `data[before + i * stride]`. Past a cut, the edge item is repeated."""

    data: np.ndarray  # [window.length, ...]
    times: np.ndarray  # [window.length]; padding repeats the edge's time too
    frames: np.ndarray  # the frame number of each real result; a last block has under `batch`
    centre_times: np.ndarray  # and its time
    fresh: bool  # the first block after a cut

    def as_chunk(self, results: np.ndarray) -> Chunk:
        """A result for each window, less those of the padding, as a stream to window again."""
        return Chunk(results[: len(self.frames)], self.frames, self.centre_times, self.fresh)


def blocks(chunks: Iterable[Chunk], window: Window) -> Iterator[Block]:
    """Every window once, in order. No window reaches across a cut."""
    held: list[np.ndarray] = []  # data, frames and times, from the next block's first item on
    overshoot, fresh = 0, True  # a stride longer than the window can step past what has come
    advance = window.batch * window.stride

    def drain(finished: bool) -> Iterator[Block]:
        nonlocal held, overshoot, fresh
        while held and len(held[0]) >= (window.before + 1 if finished else window.length):
            data, frames, times = held
            centres = slice(window.before, window.before + advance, window.stride)
            data, padded_times = (_extended(array, window.length) for array in (data, times))
            yield Block(data, padded_times, frames[centres], times[centres], fresh)
            overshoot, fresh = max(advance - len(frames), 0), False
            held = [array[advance:] for array in held]

    for chunk in chunks:
        arrays = (chunk.data, chunk.frames, chunk.times)
        if chunk.fresh or not held:
            yield from drain(finished=True)
            held = [array[:1].repeat(window.before, axis=0) for array in arrays]
            overshoot, fresh = 0, True
        held = [np.concatenate([a, b[overshoot:]]) for a, b in zip(held, arrays, strict=True)]
        overshoot = max(overshoot - len(chunk.data), 0)
        yield from drain(finished=False)
    yield from drain(finished=True)


def _extended(array: np.ndarray, length: int) -> np.ndarray:
    if len(array) >= length:
        return array[:length]
    return np.concatenate([array, array[-1:].repeat(length - len(array), axis=0)])
