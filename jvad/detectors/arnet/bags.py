"""Labelled videos as bags of clip features, and batches of them in a few padded shapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jvad.detectors.arnet.scaling import fit_scaling, scaled
from jvad.errors import require

_SHORTEST_PADDING = 8
_CLIPS_READ_AT_ONCE = 1024
_SAMPLED_CLIPS = 16_384


@dataclass(frozen=True)
class Bag:
    """One example: clips of which some are anomalous, or none."""

    name: str
    anomalous: bool
    # Gives [clip, crop, width]. A file is opened for each use: there may be more than can be open.
    open: Callable[[], np.ndarray]
    clips: np.ndarray  # which of those belong to the example, in order


class Draw(NamedTuple):
    """A batch. Each row pairs an anomalous bag with a normal one, so every device gets both."""

    bag: np.ndarray  # [pair, 2]
    vectors: np.ndarray  # [pair, 2, clip]: clip * crops + crop, counted within the bag
    lengths: np.ndarray  # [pair, 2]
    longest: np.ndarray  # [pair], the same in each: the batch's greatest length


class Bags:
    """Draws batches, and reads their features: standardised, if `components` is given."""

    def __init__(
        self, bags: Sequence[Bag], pairs: int, max_clips: int, components: int | None = None
    ) -> None:
        self.bags, self._pairs, self._max_clips = bags, pairs, max_clips
        anomalous = np.array([bag.anomalous for bag in bags], bool)
        self._classes = np.flatnonzero(anomalous), np.flatnonzero(~anomalous)
        require(all(map(len, self._classes)), "arnet needs anomalous and normal examples.")
        shapes = [bag.open().shape for bag in bags]
        self.stored_width = shapes[0][-1]
        self.scaling = fit_scaling(self._sample(), components) if components else {}
        self.width = self.scaling["projection"].shape[1] if components else self.stored_width
        self._crops = np.array([shape[1] for shape in shapes])
        self._lengths = np.array([len(bag.clips) for bag in bags])
        self._starts = np.r_[0, np.cumsum(self._lengths * self._crops)]

    @property
    def size_bytes(self) -> int:
        return 4 * self.width * int(self._starts[-1])

    def draw(self, generator: np.random.Generator) -> Draw:
        chosen = np.stack(
            [generator.choice(c, self._pairs, replace=len(c) < self._pairs) for c in self._classes],
            axis=1,
        )
        whole = self._lengths[chosen]
        lengths = np.minimum(whole, self._max_clips)
        padded = padded_length(int(lengths.max()), self._max_clips)
        places = np.minimum(np.arange(padded), lengths[..., None] - 1)
        clips = places.copy()
        # Any stretch of a normal video is normal, but an anomalous one must be covered end to end.
        clips[:, 1] += generator.integers(whole[:, 1] - lengths[:, 1] + 1)[:, None]
        low, high = ((places[:, 0] + end) * whole[:, :1] // lengths[:, :1] for end in (0, 1))
        clips[:, 0] = generator.integers(low, high)
        crops = self._crops[chosen][..., None]
        vectors = clips * crops + generator.integers(crops)
        return Draw(chosen, vectors, lengths.astype(np.int32), np.full(self._pairs, lengths.max()))

    def rows(self, draw: Draw) -> np.ndarray:
        """Where a batch's vectors are in `table`."""
        return (self._starts[draw.bag][..., None] + draw.vectors).astype(np.int32)

    def table(self) -> np.ndarray:
        """Every vector of every bag, [vector, width]."""
        table = np.empty((self._starts[-1], self.width), np.float32)
        filled = 0
        for bag in self.bags:
            for first in range(0, len(bag.clips), _CLIPS_READ_AT_ONCE):
                stored = bag.open()[bag.clips[first : first + _CLIPS_READ_AT_ONCE]]
                rows = scaled(self.scaling, stored.astype(np.float32)).reshape(-1, self.width)
                table[filled : filled + len(rows)] = rows
                filled += len(rows)
        return table

    def read(self, draw: Draw) -> np.ndarray:
        """A batch's vectors from their files, [pair, 2, clip, width]."""
        features = np.empty((*draw.vectors.shape, self.stored_width), np.float32)
        for place, index in np.ndenumerate(draw.bag):
            clips, crops = np.divmod(draw.vectors[place], self._crops[index])
            features[place] = self.bags[index].open()[self.bags[index].clips[clips], crops]
        return scaled(self.scaling, features)

    def _sample(self) -> np.ndarray:
        """Vectors spread evenly over each bag, so that a long one does not outweigh the rest."""
        bags = self.bags[:: -(-len(self.bags) // _SAMPLED_CLIPS)]
        each = _SAMPLED_CLIPS // len(bags)
        parts = [bag.open()[bag.clips[:: -(-len(bag.clips) // each)], 0] for bag in bags]
        return np.concatenate(parts, dtype=np.float32)


def padded_length(clips: int, max_clips: int) -> int:
    """The next power of two, so that a fit compiles a few shapes and not one for each length."""
    return min(max(1 << (clips - 1).bit_length(), _SHORTEST_PADDING), max_clips)
